"""The standard deviations that standardising penalises: rational, within 2^-53 of the truth, and blind to units.

Variances whose ratio is the square of a rational form a class. One square root is rounded for each class, and every
deviation in it is an exact multiple of that root, so ties between its columns survive.

The root must not depend on the units or the order of the columns. A column's *spacing* is the largest rational that
divides all differences of its entries, and its variance in spacings has no unit. The number whose root is rounded is
the greatest common divisor of those variances over the class, or 1 for the class of squares, which are not rounded.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, RationalArray
from pathtrace.arithmetic.designs import Design, Matrix
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import integers
from pathtrace.arithmetic.slices import ExactMatrix, column_squares
from pathtrace.problems.sample import Sample

# The value of `standardize` that rounds each column's root by itself, as files of format version 1 mean it.
SEPARATELY = "rounded separately"

# This only steers.
_FEW_ROWS = 12
# These only sort variances into buckets, within which the test is exact.
_PRIMES = [n for n in range(3, 100, 2) if all(n % k for k in range(3, n, 2))]


def deviations(sample: Sample, *, separately: bool = False) -> RationalArray:
    """σ for each column, as `Fraction`s. It is 0 for a constant column."""
    A, b, weight = sample.training
    in_own_units = _variances(A, np.ones(len(b)) if weight is None else weight)
    if separately:
        return np.array(list(map(rounded_root, in_own_units)), dtype=object)
    spacings = _spacings(A)
    variances = in_own_units / spacings**2
    roots = {Fraction(0): Fraction(0)}
    for members in _classes({Fraction(1), *variances} - {Fraction(0)}):
        divisor = Fraction(math.gcd(*(v.numerator for v in members)), math.lcm(*(v.denominator for v in members)))
        base = Fraction(1) if 1 in members else divisor
        root = rounded_root(base)
        roots |= {variance: root * _floor_root(variance / base) for variance in members}
    return np.array(
        [spacing * roots[variance] for spacing, variance in zip(spacings, variances, strict=True)], dtype=object
    )


def rounded_root(value: Fraction) -> Fraction:
    """The square root, rounded to the 53 bits of a float."""
    # Scale by a power of four, so that the root's whole part has about 64 bits.
    shift = 64 - (value.numerator.bit_length() - value.denominator.bit_length()) // 2
    scaled = value * Fraction(4) ** shift
    root = math.isqrt(math.floor(scaled))
    # An odd last bit stands for the digits that follow, so that rounding again is right.
    return Fraction(float(2 * root + (root * root != scaled))) / Fraction(2) ** (shift + 1)


def _variances(A: Design, weights: ExactArray) -> RationalArray:
    counts, _ = integers(weights)
    sums, mass = ExactMatrix(A).times(Quotient(counts, 1), transposed=True), counts.sum()
    return (mass * column_squares(A, counts).fractions() - sums.fractions() ** 2) / mass**2


def _spacings(A: Design) -> RationalArray:
    """Each column's spacing, but for a power of two, which does not change how a root is rounded.

    A few rows of floats mostly have differences with no odd factor in common, and then no others need be read.
    """
    first, _ = integers(A[:_FEW_ROWS].toarray())
    divisors = np.gcd.reduce(first - first[0], axis=0)
    is_plain = np.array([A.has_floats and divisor.bit_count() == 1 for divisor in divisors])
    others = _distinct_entries(A.columns(np.flatnonzero(~is_plain)).values())
    return np.array([Fraction(1) if plain else _spacing(next(others)) for plain in is_plain])


def _spacing(entries: ExactArray) -> Fraction:
    numerators, unit = integers(entries)
    return Fraction(math.gcd(*numerators - numerators[0]) or 1, unit)


def _distinct_entries(values: Matrix) -> Iterator[ExactArray]:
    """Those of each column."""
    if isinstance(values, np.ndarray):
        yield from map(np.unique, values.T)
        return
    by_column = values.tocsc()
    for start, stop in pairwise(by_column.indptr.tolist()):
        zeros = np.zeros(int(stop - start < values.shape[0]))
        yield np.unique(np.append(by_column.data[start:stop], zeros))


def _classes(variances: set[Fraction]) -> list[list[Fraction]]:
    """The variances, grouped so that two are together just when their ratio is a square."""
    buckets: dict[tuple[int, ...], list[list[Fraction]]] = defaultdict(list)
    for variance in variances:
        bucket = buckets[tuple(_characters(variance.numerator * variance.denominator))]
        for members in bucket:
            ratio = variance / members[0]
            if _floor_root(ratio) ** 2 == ratio:
                members.append(variance)
                break
        else:
            bucket.append([variance])
    return [members for bucket in buckets.values() for members in bucket]


def _characters(number: int) -> Iterator[int]:
    """Legendre symbols, by Euler's criterion. Multiplying the number by a square changes none of them."""
    for prime in _PRIMES:
        while number % prime == 0:
            number //= prime
        yield pow(number % prime, prime // 2, prime)


def _floor_root(value: Fraction) -> Fraction:
    """The square root, if that is rational."""
    return Fraction(math.isqrt(value.numerator), math.isqrt(value.denominator))
