"""The model of rounding that every error bound rests on.

A sum of n products, added in any order, is off by at most gamma(n) times the sum of their magnitudes. That fails
only on underflow, so inputs are scaled near 1, and any that stay far from it become NaN. Every certificate is a
comparison that NaN fails, which sends the step to exact arithmetic.
"""

from typing import overload

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, Floats, IntArray
from pathtrace.arithmetic.compiling import step
from pathtrace.arithmetic.numbers import ExactValues
from pathtrace.arithmetic.rationals import floats

# A little above 2^-53, so that n · UNIT also holds the terms of higher order.
UNIT = 1.01 * 2.0**-53
# More than 2^70 underflows can lose in all.
UNDERFLOW = 2.0**-1000

_LEAST_FLOAT = 2.0**-1074
_MODERATE = 2.0**300


@overload
def gamma(count: float) -> float: ...
@overload
def gamma(count: IntArray) -> FloatArray: ...
@step
def gamma(count: float | IntArray) -> float | FloatArray:
    """Lemma 1.1. The relative error of `count` roundings in a row."""
    return count * UNIT


@step
def upward(bound: Floats) -> Floats:
    """Lemma 1.2. A bound that was itself computed in floats, from terms that are not negative, made safe."""
    allowance = bound / 128
    return bound + allowance


def is_moderate(values: FloatArray) -> BoolArray:
    """Lemma 1.3. Which floats lie so near 1 that products of three of them neither overflow nor underflow."""
    sizes = np.abs(values)
    not_large, not_small = sizes < _MODERATE, sizes > 1 / _MODERATE
    return not_large & not_small


def guarded(values: ExactValues) -> FloatArray:
    """The nearest floats, with NaN for each non-zero number that is not moderate."""
    values = np.asarray(values)
    rounded = floats(values)
    return np.where(is_moderate(rounded) | (values == 0), rounded, np.nan)


@step
def rounding_error(value: Floats, count: int) -> Floats:
    """Lemma 1.4. How far a float is from the number that `count` roundings led to it, if the last may underflow."""
    relative, underflow = gamma(count) * np.abs(value), _LEAST_FLOAT
    return relative + underflow
