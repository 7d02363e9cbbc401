"""The next knot along a segment on which ρ varies, in floats: the first root among polynomials with known errors."""

import numpy as np

from pathtrace.arithmetic.compiling import kernel, step
from pathtrace.arithmetic.rationals import Array

CLEAR, DOUBT = -1, -2
_MOST_STEPS = 400


@step
def _horner(terms: Array, x: float) -> tuple[float, float]:
    value, slope = 0.0, 0.0
    for power in range(len(terms) - 1, -1, -1):
        value, slope = value * x + terms[power], slope * x + value
    return value, slope


@step
def _positive_for(room: float, slope: float, bend: float) -> float:
    """How far room + slope · h − bend · h² / 2 stays positive."""
    if not room > 0:
        return 0.0
    root = np.sqrt(slope**2 + 2 * bend * room)
    return 0.99 * (2 * room / (root - slope) if slope <= 0 else (root + slope) / bend)


@kernel
def positive_on(slacks: Array, errors: Array, bends: Array, start: float, stop: float, excepted: int) -> bool:
    """Whether all slacks but one are positive on [start, stop]."""
    for s in range(len(slacks)):
        value, slope = _horner(slacks[s], start)
        if s != excepted and not _positive_for(value - errors[s], slope, bends[s]) > stop - start:
            return False
    return True


@kernel
def march(slacks: Array, errors: Array, bends: Array, x: float) -> tuple[int, float, float]:
    """From an x at which no slack is negative, find the first to change sign before x = 1.

    Returns it with a bracket in which it has one simple root and the others are positive; or CLEAR, or DOUBT.
    An error is a series of as many terms, so its slope is at most about that number times its bound.
    """
    steepness = slacks.shape[1] + 4
    for _ in range(_MOST_STEPS):
        stride, nearest = np.inf, -1
        for s in range(len(slacks)):
            value, slope = _horner(slacks[s], x)
            rising = slope - steepness * errors[s]
            reach = max(
                _positive_for(value - errors[s], slope, bends[s]), 0.99 * rising / bends[s] if rising > 0 else 0
            )
            if not reach >= stride:
                stride, nearest = reach, s
        if x + stride > 1:
            return CLEAR, 1.0, 1.0
        value, slope = _horner(slacks[nearest], x)
        if value < 4 * errors[nearest] and slope < 0:
            stop, error = x - 8 * errors[nearest] / slope, errors[nearest]
            falls = slope + steepness * error + bends[nearest] * (stop - x) < 0
            crosses = value > error and _horner(slacks[nearest], stop)[0] < -error
            alone = stop < 1 and positive_on(slacks, errors, bends, x, stop, nearest)
            return (nearest if falls and crosses and alone else DOUBT), x, stop
        if not stride > 0:
            break
        x += stride
    return DOUBT, x, x
