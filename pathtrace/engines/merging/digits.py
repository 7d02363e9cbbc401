"""Exact numbers as rows of digits, all multiples of one unit, for the merging kernels."""

from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import integers, magnitude
from pathtrace.certify.model import is_moderate
from pathtrace.engines.merging.kernels import DIGIT_BITS

_MASK = 2**DIGIT_BITS - 1


def to_digits(values: Array, spare: int) -> tuple[Array, Fraction]:
    """Signed digits and their unit. Each value is a multiple of 2^spare units, and the sum of all their sizes fits."""
    if values.dtype == object:
        (numerators, denominator), powers = integers(values), np.zeros(len(values), dtype=int)
        sizes, unit = abs(numerators), Fraction(1, denominator)
        width = sizes.max().bit_length()
    else:
        mantissas, exponents = np.frexp(np.abs(values))
        lowest = int(exponents[values != 0].min(initial=exponents.max()))
        sizes, unit = np.ldexp(mantissas, 53).astype(np.uint64), Fraction(2) ** (lowest - 53)
        powers = np.where(values != 0, exponents - lowest, 0)
        width = int(powers.max()) + 53
    width += len(values).bit_length()
    count = -(-(width + spare) // DIGIT_BITS)
    lift = count * DIGIT_BITS - width  # which fills the first digit, so that it tells most times apart
    digits = np.empty((count, len(values)), dtype=np.int64)
    for k in range(count):
        shifts = powers + (lift - k * DIGIT_BITS)
        up, down = (np.maximum(way, 0).astype(sizes.dtype) for way in (shifts, -shifts))
        digits[-1 - k] = (sizes << up >> down) & _MASK
    digits *= np.where(values < 0, -1, 1)
    return digits.T, unit / 2**lift


def to_floats(digits: Array, unit: Fraction) -> Array:
    """Positive numbers, rounded once for each digit and once more. Those that are not moderate become NaN."""
    total, exponent = np.zeros(len(digits)), magnitude(unit)
    with np.errstate(over="ignore"):
        for column in digits.T:
            total = total * 2.0**DIGIT_BITS + column
        total = np.ldexp(total * float(unit / Fraction(2) ** exponent), exponent)
    return np.where(is_moderate(total), total, np.nan)
