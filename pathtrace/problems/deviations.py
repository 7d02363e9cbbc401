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

from pathtrace.arithmetic.arrays import BigIntArray, ExactArray, RationalArray
from pathtrace.arithmetic.designs import Design
from pathtrace.arithmetic.rationals import integers
from pathtrace.problems.sample import Sample

# The value of `standardize` that rounds each column's root by itself, as files of format version 1 mean it.
SEPARATELY = "rounded separately"

# These only sort variances into buckets, within which the test is exact.
_PRIMES = [n for n in range(3, 100, 2) if all(n % k for k in range(3, n, 2))]


def deviations(sample: Sample, *, separately: bool = False) -> RationalArray:
    """σ for each column, as `Fraction`s. It is 0 for a constant column."""
    A, b, weight = sample.training
    counts, _ = integers(np.ones(len(b)) if weight is None else weight)
    spacings, variances = zip(*(_in_spacings(*column) for column in _columns(A, counts)), strict=True)
    if separately:
        return np.array(
            [rounded_root(v * spacing**2) for spacing, v in zip(spacings, variances, strict=True)], dtype=object
        )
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


def _columns(A: Design, counts: BigIntArray) -> Iterator[tuple[ExactArray, BigIntArray]]:
    """Each column's entries, and how much each counts. The zeros that a sparse column leaves out are one entry."""
    values = A.values()
    if isinstance(values, np.ndarray):
        yield from ((column, counts) for column in values.T)
        return
    by_column, mass = values.tocsc(), counts.sum()
    for start, stop in pairwise(by_column.indptr.tolist()):
        entries, own = by_column.data[start:stop], counts[by_column.indices[start:stop]]
        rest = np.array([mass - own.sum()], dtype=object)
        yield (np.append(entries, 0), np.append(own, rest)) if rest[0] else (entries, own)


def _in_spacings(column: ExactArray, counts: BigIntArray) -> tuple[Fraction, Fraction]:
    """A column's spacing, and its variance in units of that spacing."""
    numerators, unit = integers(column)
    offsets = numerators - numerators[0]
    spacing = math.gcd(*offsets) or 1
    mass = counts.sum()
    weighted = counts * offsets
    variance = Fraction(mass * (weighted @ offsets) - weighted.sum() ** 2, (mass * spacing) ** 2)
    return Fraction(spacing, unit), variance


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
