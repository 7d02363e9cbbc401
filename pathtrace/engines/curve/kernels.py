"""The next knot along a segment on which ρ varies, in floats: the first root among polynomials with known errors."""

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.arithmetic.compiling import kernel, step
from pathtrace.arithmetic.horner import horner
from pathtrace.certify.model import upward
from pathtrace.certify.polynomials import fall_rate, slope_error

CLEAR, DOUBT = -1, -2
_MOST_STEPS = 400


@step
def _positive_for(room: float, slope: float, bend: float) -> float:
    """How far room + slope · h − bend · h² / 2 stays positive."""
    return 1.0 / fall_rate(room, slope, bend) if room > 0 else 0.0


@step
def _positive_on(
    slacks: FloatArray, errors: FloatArray, bends: FloatArray, start: float, stop: float, excepted: int
) -> bool:
    """Whether all slacks but one are positive on [start, stop]."""
    for s in range(len(slacks)):
        value, slope = horner(slacks[s], start)
        if s != excepted and not _positive_for(value - errors[s], slope, bends[s]) > stop - start:
            return False
    return True


positive_on = kernel(work=lambda slacks, *_: slacks.size)(_positive_on)


@kernel(work=lambda slacks, *_: 20 * slacks.size)
def march(slacks: FloatArray, errors: FloatArray, bends: FloatArray, x: float) -> tuple[int, float, float]:
    """From an x at which no slack is negative, find the first to change sign before x = 1.

    Returns it with a bracket in which it has one simple root and the others are positive; or CLEAR, or DOUBT.
    """
    count = slacks.shape[1]
    for _ in range(_MOST_STEPS):
        stride, nearest = np.inf, -1
        for s in range(len(slacks)):
            value, slope = horner(slacks[s], x)
            rising = slope - slope_error(errors[s], count)
            reach = max(
                _positive_for(value - errors[s], slope, bends[s]), rising / upward(bends[s]) if rising > 0 else 0
            )
            if not reach >= stride:
                stride, nearest = reach, s
        if x + stride > 1:
            return CLEAR, 1.0, 1.0
        value, slope = horner(slacks[nearest], x)
        if value < 4 * errors[nearest] and slope < 0:
            stop, error = x - 8 * errors[nearest] / slope, errors[nearest]
            falls = upward(slope_error(error, count) + bends[nearest] * (stop - x)) < -slope
            crosses = value > error and horner(slacks[nearest], stop)[0] < -error
            alone = stop < 1 and _positive_on(slacks, errors, bends, x, stop, nearest)
            return (nearest if falls and crosses and alone else DOUBT), x, stop
        if not stride > 0:
            break
        x += stride
    return DOUBT, x, x
