"""Exact numbers as rows of digits, all multiples of one unit, for the merging kernels."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, ExactArray, FloatArray, IntArray
from pathtrace.arithmetic.rationals import integers, magnitude
from pathtrace.certify.model import is_moderate
from pathtrace.engines.merging.kernels import DIGIT_BITS

_MASK = 2**DIGIT_BITS - 1


class _Magnitudes(NamedTuple):
    """|valueᵢ| = sizesᵢ · 2^powersᵢ · unit, which is less than 2^width units."""

    sizes: IntArray | BigIntArray
    powers: IntArray
    unit: Fraction
    width: int


def _magnitudes(values: ExactArray) -> _Magnitudes:
    if values.dtype == object:
        numerators, denominator = integers(values)
        sizes = abs(numerators)
        return _Magnitudes(sizes, np.zeros(len(values), dtype=int), Fraction(1, denominator), sizes.max().bit_length())
    mantissas, exponents = np.frexp(np.abs(values))
    lowest = int(exponents[values != 0].min(initial=exponents.max()))
    powers = np.where(values != 0, exponents - lowest, 0)
    whole = np.ldexp(mantissas, 53).astype(np.uint64)
    return _Magnitudes(whole, powers, Fraction(2) ** (lowest - 53), int(powers.max()) + 53)


def to_digits(values: ExactArray, spare: int) -> tuple[IntArray, Fraction]:
    """Signed digits and their unit. Each value is a multiple of 2^spare units, and the sum of all their sizes fits."""
    sizes, powers, unit, width = _magnitudes(values)
    width += len(values).bit_length()
    count = math.ceil((width + spare) / DIGIT_BITS)
    lift = count * DIGIT_BITS - width  # which fills the first digit, so that it tells most times apart
    digits = np.empty((count, len(values)), dtype=np.int64)
    for k in range(count):
        # Shift the kth digit from the end into the lowest bits. Those that overflow a word are masked off anyway.
        shifts = powers + (lift - k * DIGIT_BITS)
        up = np.maximum(shifts, 0).astype(sizes.dtype)
        down = np.maximum(-shifts, 0).astype(sizes.dtype)
        digits[-1 - k] = np.right_shift(np.left_shift(sizes, up), down) & _MASK
    digits *= np.where(values < 0, -1, 1)
    return digits.T, unit / 2**lift


def to_floats(digits: IntArray, unit: Fraction) -> FloatArray:
    """Positive numbers, rounded once for each digit and once more. Those that are not moderate become NaN."""
    total = np.zeros(len(digits))
    exponent = magnitude(unit)
    with np.errstate(over="ignore"):
        for column in digits.T:
            total = total * 2.0**DIGIT_BITS + column
        total = np.ldexp(total * float(unit / Fraction(2) ** exponent), exponent)
    return np.where(is_moderate(total), total, np.nan)
