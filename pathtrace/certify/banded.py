"""The duals of a banded problem, from residuals that are computed in double-doubles.

Place j is measured in units of nⱼ, the root of the diagonal of H.
"""

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.certify.model import gamma, upward

# More than all underflows can lose. It can be divided by a moderate number, and does not underflow itself.
_FLOOR = 2.0**-600


def pair_error(high: FloatArray, size: FloatArray, terms: int) -> FloatArray:
    """Lemma 11.2. How far the high part is from a load less so many products, whose sizes add up to `size`."""
    rounding, arithmetic, underflow = gamma(1) * np.abs(high), gamma(terms + 6) * gamma(terms + 6) * size, _FLOOR
    return upward(rounding + arithmetic + underflow)


def band_energy(largest: FloatArray, count: int, least: float) -> FloatArray:
    """Lemma 11.3. The error of Dᵀu in the 2-norm, from the largest of so many scaled residuals."""
    return upward(np.sqrt(count / least) * largest)


def band_dual_error(value: FloatArray, energy: FloatArray, least: float, norms: FloatArray) -> FloatArray:
    """Lemma 11.3. The error of a dual, or of a weight plus or minus it, which has been rounded twice."""
    moved, rounding = energy / (np.sqrt(least) * norms), gamma(2) * np.abs(value)
    return upward(moved + rounding)


def band_primal_error(own: FloatArray, energy: FloatArray, norms: FloatArray | float) -> FloatArray:
    """Lemma 11.3. The error of an entry of Dθ, or with a norm of 1 of θ, given its `own` by Lemma 11.2."""
    moved = energy * norms
    return upward(own + moved)
