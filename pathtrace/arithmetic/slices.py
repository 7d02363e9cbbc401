"""Exact products of a large matrix of floats with vectors of rationals, at the speed of BLAS.

The matrix and the vectors are each cut into slices of short integers. A sum of products of those stays below 2⁵³, so
floats add it up without error, in any order. The matrix is cut a block at a time, and its slices are not kept.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, ExactArray, FloatArray, IntArray
from pathtrace.arithmetic.designs import Design, Matrix
from pathtrace.arithmetic.quotients import Quotient

# These only steer: Python's integers are as quick for a small matrix, and a row's count is cut into slices too.
_FEWEST_ENTRIES, _COUNT_BITS = 1024, 12


class ExactMatrix:
    """A matrix of exact numbers, held for products."""

    def __init__(self, design: Design) -> None:
        self._design = design

    def times(self, right: Quotient, *, transposed: bool = False) -> Quotient:
        """The matrix, or its transpose, times a vector or a matrix."""
        if not self._design.has_floats or math.prod(self._design.shape) < _FEWEST_ENTRIES:
            return (self._whole.arranged(np.transpose) if transposed else self._whole) @ right
        length, *others = right.numerators.shape
        bits = (53 - length.bit_length()) // 2
        limbs = _limbs(right.numerators.reshape(length, -1), bits)
        products = self._products(limbs.reshape(length, -1), bits, transposed)

        # Slice k times limb n, both counted from the top, has the place k + n. There are at most 2¹⁰ of each place.
        height, count = self._design.shape[transposed], limbs.shape[-1]
        places = np.zeros((height, limbs.shape[1], len(products) + count), dtype=np.int64)
        for k, product in enumerate(products):
            places[..., k + 1 : k + 1 + count] += product.reshape(height, -1, count).astype(np.int64)
        shifts = bits * np.arange(places.shape[-1])[::-1].astype(object)
        totals = (places.astype(object) @ (1 << shifts)).reshape(height, *others)
        step = Fraction(2) ** (self._exponent - bits * len(products))
        return Quotient(totals * step.numerator, right.denominator * step.denominator)

    @cached_property
    def _whole(self) -> Quotient:
        return Quotient.of(self._design.toarray())

    @cached_property
    def _exponent(self) -> int:
        return _exponent_of(self._design.stored)

    def _products(self, limbs: FloatArray, bits: int, transposed: bool) -> list[FloatArray]:
        """That of each slice with the limbs."""
        products: list[FloatArray] = []
        for rows, block in self._design.blocks() if limbs.any() else ():
            for k, part in enumerate(_slices(block, self._exponent, bits)):
                if k == len(products):
                    products.append(np.zeros((self._design.shape[transposed], limbs.shape[1])))
                if transposed:
                    products[k] += part.T @ limbs[rows]
                else:
                    products[k][rows] = part @ limbs
        return products


def _limbs(numbers: BigIntArray, bits: int) -> FloatArray:
    """The digits of each integer in base 2^bits, the first first. They have the integer's sign."""
    sizes, signs = np.abs(numbers), np.sign(numbers).astype(float)
    shifts = np.arange(0, sizes.max(initial=1).bit_length(), bits)[::-1].astype(object)
    return ((sizes[..., None] >> shifts) & (2**bits - 1)).astype(float) * signs[..., None]


def _slices(block: Matrix, exponent: int, bits: int) -> Iterator[Matrix]:
    """Matrices of integers below 2^bits. The block is the sum of each, k = 1, 2, …, times 2^(exponent − k · bits)."""
    part = block.copy()
    digits = part if isinstance(part, np.ndarray) else part.data
    rest = digits.copy()
    while rest.any():
        exponent -= bits
        np.trunc(np.ldexp(rest, -exponent, out=digits), out=digits)
        yield part
        rest -= np.ldexp(digits, exponent, out=digits)


def sums_of_runs(values: ExactArray, starts: IntArray) -> Quotient:
    """The sum of each run of a vector, from one start to the next."""
    if values.dtype == object:
        return Quotient.of(values).arranged(lambda numerators: np.add.reduceat(numerators, starts))
    bits, exponent = 53 - len(values).bit_length(), _exponent_of(values)
    totals = np.zeros(len(starts), dtype=object)
    for part in _slices(values, exponent, bits):
        totals = (totals << bits) + np.add.reduceat(part, starts).astype(np.int64).astype(object)
        exponent -= bits
    return Quotient(totals, 1) * Quotient.of([Fraction(2) ** exponent])


def sum_of_squares(values: ExactArray) -> Fraction:
    """That of a vector's entries, which are laid out as a square matrix."""
    side = math.isqrt(len(values)) + 1
    square = np.append(values, np.zeros(side**2 - len(values), dtype=values.dtype)).reshape(side, side)
    return Fraction(column_squares(Design(square, "b"), np.ones(side, dtype=object)).fractions().sum())


def column_squares(design: Design, counts: BigIntArray) -> Quotient:
    """The sum of the squares in each column, in which each row counts so many times."""
    if not design.has_floats:
        whole = Quotient.of(design.toarray())
        return Quotient(counts, 1) @ (whole * whole)
    count_bits = min(counts.max().bit_length(), _COUNT_BITS)
    limbs = _limbs(counts, count_bits)
    limb_places = 1 << count_bits * np.arange(limbs.shape[1])[::-1].astype(object)
    exponent, total = _exponent_of(design.stored), Quotient.of(np.zeros(design.shape[1]))
    for rows, block in design.blocks():
        bits = (53 - count_bits - block.shape[0].bit_length()) // 2
        parts = [part.copy() for part in _slices(block, exponent, bits)][::-1]
        used = [place for place, part in enumerate(parts) if abs(part).max()]
        sums = np.zeros(design.shape[1], dtype=object)
        for k, n in combinations_with_replacement(used, 2):
            products = ((parts[k] * parts[n]).T @ limbs[rows]).astype(np.int64).astype(object)
            sums += (products @ limb_places) << (bits * (k + n) + (k != n))
        total += Quotient(sums, 1) * Quotient.of([Fraction(4) ** (exponent - bits * len(parts))])
    return total


def _exponent_of(values: Matrix) -> int:
    """Every entry is below 2 to this."""
    return math.frexp(max(values.max(), -values.min()))[1]
