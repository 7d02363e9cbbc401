"""The standard deviations of a standardised problem, from their definition in docs/definitions.md."""

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
from flint import fmpz

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import integers


def deviations_of(arguments: Mapping[str, Any], variances: list[Fraction]) -> Array:
    """σ for each column, given its exact variance, which is 1 in place of 0."""
    if arguments["standardize"] == "rounded separately":
        return np.array([_rounded_root(variance) for variance in variances], dtype=object)
    A = np.eye(len(variances)) if arguments.get("A") is None else np.asarray(arguments["A"])
    if arguments.get("sample_weight") is not None:
        A = A[np.asarray(arguments["sample_weight"]) != 0]
    data, unit = integers(A)
    steps = [Fraction(math.gcd(*column) or unit, unit) for column in np.diff(data, axis=0).T]
    sigma = np.empty(len(variances), dtype=object)
    # Comparing all pairs is no more work than the Gram matrix was.
    kernels = {j: fmpz(variance.numerator * variance.denominator) for j, variance in enumerate(variances)}
    while kernels:
        kernel = next(iter(kernels.values()))
        members = [j for j, other in kernels.items() if (kernel * other).is_square()]
        base = Fraction(1) if kernel.is_square() else reduce(_gcd, (variances[j] / steps[j] ** 2 for j in members))
        for j in members:
            top, bottom = (variances[j] / base).as_integer_ratio()
            sigma[j] = _rounded_root(base) * Fraction(math.isqrt(top * bottom), bottom)
            del kernels[j]
    return sigma


def _gcd(a: Fraction, b: Fraction) -> Fraction:
    return a / (a / b).numerator


def _rounded_root(square: Fraction) -> Fraction:
    """√square, rounded to the nearest number of 53 bits, with ties to even."""
    shift = Fraction(2) ** (64 - (square.numerator.bit_length() - square.denominator.bit_length()) // 2)
    scaled = square * shift**2
    floor = math.isqrt(math.floor(scaled))
    # The floor has over 53 bits, so an odd last bit can stand for everything that was cut off.
    return Fraction(float(floor | (floor**2 != scaled))) / shift
