"""Exact products of a large matrix of floats with a vector of rationals, at the speed of BLAS.

The matrix and the vector are each cut into slices of short integers. A sum of products of those stays below 2⁵³, so
floats add it up without error, in any order.
"""

import math
from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, FloatArray
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import floats

_BITS = 22
# These only steer: Python's integers are as quick for a small matrix, and need less room than many slices.
_FEWEST_ENTRIES, _MOST_SLICES = 1024, 10


class ExactMatrix:
    """A matrix of exact numbers, held for products."""

    def __init__(self, values: ExactArray) -> None:
        self._slices: list[FloatArray] = []
        self._step = Fraction(1)
        if values.dtype == object or values.size < _FEWEST_ENTRIES or not self._cut(floats(values)):
            self._slices = []
            self._whole = Quotient.of(values)

    def _cut(self, values: FloatArray) -> bool:
        """Make the matrix the last step times Σ slices[k] · 2^(bits (count − 1 − k)), if few slices will do."""
        _, exponent = math.frexp(np.abs(values).max())
        if not _BITS * _MOST_SLICES - 1000 < exponent < 1000:
            return False
        rest = values.copy()
        while len(self._slices) < _MOST_SLICES:
            exponent -= _BITS
            self._slices.append(np.trunc(rest * 2.0**-exponent))
            rest -= self._slices[-1] * 2.0**exponent
            if not rest.any():
                self._step = Fraction(2) ** exponent
                return True
        return False

    def times(self, vector: Quotient, *, transposed: bool = False) -> Quotient:
        """The matrix, or its transpose, times a vector."""
        if not self._slices:
            return vector @ self._whole if transposed else self._whole @ vector
        # The vector is cut into limbs so short that a row of their products with a slice adds up to less than 2⁵³.
        bits = 53 - _BITS - len(vector.numerators).bit_length()
        sizes, signs = np.abs(vector.numerators), np.sign(vector.numerators).astype(float)
        shifts = np.arange(0, sizes.max().bit_length() + 1, bits).astype(object)
        limbs = ((sizes[:, None] >> shifts) & (2**bits - 1)).astype(float) * signs[:, None]
        total = np.zeros(1, dtype=object)
        for part in self._slices:
            products = (part.T if transposed else part) @ limbs
            total = (total << _BITS) + products.astype(np.int64).astype(object) @ (1 << shifts)
        return Quotient(total * self._step.numerator, vector.denominator * self._step.denominator)
