"""The standard deviations of a standardised problem, from their definition in docs/definitions.md."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import reduce

import numpy as np
from flint import fmpz

from pathtrace.arithmetic.arrays import RationalArray
from pathtrace.arithmetic.rationals import integers
from pathtrace.verification.arguments import Arguments, optional


def deviations_of(arguments: Arguments, variances: list[Fraction]) -> RationalArray:
    """σ for each column, given its exact variance, which is 1 in place of 0.

    Columns whose true deviations have a rational ratio keep that ratio. Each such class has one `base`, whose root is
    rounded once, and each of its deviations is a rational multiple of that root.
    """
    if arguments["standardize"] == "rounded separately":
        return np.array([_rounded_root(variance) for variance in variances], dtype=object)
    spacings = _spacings(arguments, len(variances))
    sigma = np.empty(len(variances), dtype=object)
    for members in _classes(variances):
        if _whole(variances[members[0]]).is_square():
            base = Fraction(1)
        else:
            base = reduce(_gcd, (variances[j] / spacings[j] ** 2 for j in members))
        for j in members:
            sigma[j] = _rounded_root(base) * _exact_root(variances[j] / base)
    return sigma


def _spacings(arguments: Arguments, size: int) -> list[Fraction]:
    """For each column, the greatest common divisor of the differences between its entries in rows with a weight."""
    A = optional(arguments, "A")
    if A is None:
        A = np.eye(size)
    weights = optional(arguments, "sample_weight")
    if weights is not None:
        A = A[weights != 0]
    data, unit = integers(A)
    return [Fraction(math.gcd(*column) or unit, unit) for column in np.diff(data, axis=0).T]


def _classes(variances: list[Fraction]) -> Iterator[list[int]]:
    """The columns, in classes within which the ratio of any two variances is the square of a rational."""
    # Comparing all pairs is no more work than the Gram matrix was.
    waiting = {j: _whole(variance) for j, variance in enumerate(variances)}
    while waiting:
        first = next(iter(waiting.values()))
        members = [j for j, other in waiting.items() if (first * other).is_square()]
        yield members
        for j in members:
            del waiting[j]


def _whole(value: Fraction) -> fmpz:
    """An integer that is this number times a square."""
    return fmpz(value.numerator * value.denominator)


def _gcd(a: Fraction, b: Fraction) -> Fraction:
    """The greatest rational of which both are whole multiples."""
    return a / (a / b).numerator


def _exact_root(square: Fraction) -> Fraction:
    """The root of the square of a rational."""
    return Fraction(math.isqrt(square.numerator), math.isqrt(square.denominator))


def _rounded_root(square: Fraction) -> Fraction:
    """√square, rounded to the nearest number of 53 bits, with ties to even."""
    bits = square.numerator.bit_length() - square.denominator.bit_length()
    shift = Fraction(2) ** (64 - bits // 2)
    scaled = square * shift**2
    root = math.isqrt(math.floor(scaled))
    if root**2 != scaled:
        root |= 1  # it has over 53 bits, so an odd last bit can stand for everything that was cut off
    return Fraction(float(root)) / shift
