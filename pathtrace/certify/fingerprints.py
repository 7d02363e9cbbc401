"""A boundary's fingerprint, |a| / (|a| + |b|), where a and b are its slack at a point and along a direction."""

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.certify.model import gamma, upward


def fingerprint_error(total: FloatArray, error: FloatArray) -> FloatArray:
    """Lemma 7.3. Its error, from |a| + |b| and the sum of their errors, which must be less than half of that."""
    inherited, arithmetic = error / (total - error), gamma(3)
    return upward(inherited + arithmetic)
