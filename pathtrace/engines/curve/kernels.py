"""The next knot along a segment on which ρ varies, in floats: the first root among polynomials with known errors."""

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.arithmetic.compiling import kernel, step
from pathtrace.arithmetic.horner import horner
from pathtrace.certify.model import upward
from pathtrace.certify.polynomials import fall_rate, slope_error

# What `march` returns in place of a slack: none changes sign in the rest of the slab, or floats cannot tell.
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


@step
def _stride(terms: FloatArray, error: float, bend: float, x: float) -> float:
    """How far beyond x a slack that is not negative at x stays so: it has room to fall, or it keeps rising."""
    value, slope = horner(terms, x)
    least_slope = slope - slope_error(error, len(terms))
    rises_for = least_slope / upward(bend) if least_slope > 0 else 0.0
    return max(_positive_for(value - error, slope, bend), rises_for)


@step
def _crosses_once(terms: FloatArray, error: float, bend: float, start: float, stop: float) -> bool:
    """Whether a slack is positive at `start`, negative at `stop`, and falls all the way between."""
    first, slope = horner(terms, start)
    last, _ = horner(terms, stop)
    falls = upward(slope_error(error, len(terms)) + bend * (stop - start)) < -slope
    return falls and first > error and last < -error


@kernel(work=lambda slacks, *_: 20 * slacks.size)
def march(slacks: FloatArray, errors: FloatArray, bends: FloatArray, x: float) -> tuple[int, float, float]:
    """From an x at which no slack is negative, find the first to change sign before x = 1.

    Returns it with a bracket in which it has one simple root and the others are positive; or CLEAR, or DOUBT. Each
    stride is one that every slack allows, so no root is passed. Near a simple root the strides close in as fast as
    Newton's, until the slack is within a few errors of 0. Twice that far is then beyond the root.
    """
    for _ in range(_MOST_STEPS):
        stride, nearest = np.inf, -1
        for s in range(len(slacks)):
            allowed = _stride(slacks[s], errors[s], bends[s], x)
            if not allowed >= stride:
                stride, nearest = allowed, s
        if x + stride > 1:
            return CLEAR, 1.0, 1.0
        value, slope = horner(slacks[nearest], x)
        if value < 4 * errors[nearest] and slope < 0:
            stop = x - 8 * errors[nearest] / slope
            crosses = _crosses_once(slacks[nearest], errors[nearest], bends[nearest], x, stop)
            is_alone = stop < 1 and _positive_on(slacks, errors, bends, x, stop, nearest)
            return (nearest if crosses and is_alone else DOUBT), x, stop
        if not stride > 0:
            break
        x += stride
    return DOUBT, x, x
