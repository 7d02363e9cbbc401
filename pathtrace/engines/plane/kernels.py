"""Which slacks bound a region within one slab of the elastic net's plane, in floats with certificates.

On the slab, |x| ≤ 1, slack j is aⱼ(x) + w bⱼ(x), for polynomials with known errors. It carries a boundary if, at some
x, every other slack is positive where it vanishes. It carries none if the slab can be cut into intervals on each
of which it keeps one sign, or another slack k is negative all along its curve: that is the sign of
(aₖbⱼ − aⱼbₖ) / bⱼ. Bisection finds one proof or the other, unless the data are tied or nearly so.
"""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.compiling import kernel, step
from pathtrace.arithmetic.horner import horner
from pathtrace.certify.model import rounding_error
from pathtrace.certify.polynomials import chord_error, convolution_error, range_radius, sum_error
from pathtrace.enumeration.verdicts import DOUBT, NO, YES

# These only say when to give up.
_FINEST = 2.0**-36
_MOST_INTERVALS = 1500


class SlabRoom(NamedTuple):
    errors: FloatArray  # of a and b, and then of their first two terms alone
    rivals: IntArray  # the slacks that may vanish within the region's hull
    stack: FloatArray  # intervals, as middle and half-width
    short: FloatArray
    long: FloatArray


def room_for(slacks: int, terms: int) -> SlabRoom:
    return SlabRoom(
        np.empty((slacks, 4)), np.empty(slacks, int), np.empty((48, 2)), np.empty(terms), np.empty(2 * terms - 1)
    )


@step
def _sizes(terms: FloatArray) -> tuple[float, float]:
    """Bounds on a polynomial and on its second derivative, for |x| ≤ 1."""
    size, bend = 0.0, 0.0
    for power in range(len(terms)):
        magnitude = abs(terms[power])
        size += magnitude
        bend += magnitude * (power * (power - 1))
    return size, bend


@step
def _range(terms: FloatArray, error: float, middle: float, half: float) -> tuple[float, float]:
    """An interval that holds the true function on middle ± half."""
    value, slope = horner(terms, middle)
    size, bend = _sizes(terms)
    radius = range_radius(error, slope, size, bend, half, len(terms))
    return value - radius, value + radius


@step
def _sign(terms: FloatArray, error: float, middle: float, half: float) -> int:
    least, most = _range(terms, error, middle, half)
    return 1 if least > 0 else -1 if most < 0 else 0


@step
def _sign_at(slack: FloatArray, errors: FloatArray, weight: float, middle: float, half: float, work: FloatArray) -> int:
    """The sign of a + weight · b on an interval, or 0."""
    size = 0.0
    for power in range(len(work)):
        work[power] = slack[0, power] + weight * slack[1, power]
        size += abs(slack[0, power]) + abs(weight * slack[1, power])
    return _sign(work, sum_error(errors[0], errors[1], weight, size), middle, half)


@step
def _sign_along(
    curve: FloatArray,
    errors: FloatArray,
    other: FloatArray,
    other_errors: FloatArray,
    x: float,
    half: float,
    work: FloatArray,
) -> int:
    """The sign of aₖbⱼ − aⱼbₖ on an interval, or 0."""
    terms = curve.shape[1]
    for power in range(len(work)):
        work[power] = 0.0
    for i in range(terms):
        for j in range(terms):
            work[i + j] += other[0, i] * curve[1, j] - curve[0, i] * other[1, j]
    error = 0.0
    for column in range(2):
        left, right = _sizes(other[column])[0], _sizes(curve[1 - column])[0]
        error += convolution_error(left, other_errors[column], right, errors[1 - column], terms)
    return _sign(work, error, x, half)


@step
def _around(weight: float) -> tuple[float, float]:
    """An interval that holds a weight which has been rounded once."""
    radius = rounding_error(weight, 3)
    return max(weight - radius, 0.0), weight + radius


@step
def _hull(slacks: FloatArray, errors: FloatArray, lo: float, hi: float) -> tuple[float, float]:
    """Weights between which the region lies, all over the slab."""
    for s in range(len(slacks)):
        most = _range(slacks[s, 0], errors[s, 0], 0.0, 1.0)[1]
        slope = _range(slacks[s, 1], errors[s, 1], 0.0, 1.0)[1]
        if slope > 0 and most < 0:  # as w ≥ 0, the slack is at most most + w · slope
            lo = max(lo, _around(-most / slope)[0])
        elif slope < 0 and most > 0:
            hi = min(hi, _around(-most / slope)[1])
    return lo, hi


@step
def _is_boundary_point(
    slacks: FloatArray, errors: FloatArray, j: int, x: float, lo: float, hi: float, work: FloatArray
) -> bool:
    """Whether slack j changes sign between two weights inside the box, at both of which all others are positive."""
    a, b = horner(slacks[j, 0], x)[0], horner(slacks[j, 1], x)[0]
    weight = -a / b
    size = _sizes(slacks[j, 0])[0] + abs(weight) * _sizes(slacks[j, 1])[0]
    # Any radius would do, as the signs are proved below. This one leaves them room to spare.
    radius = 4 * range_radius(sum_error(errors[j, 0], errors[j, 1], weight, size), 0.0, size, 4 * size, 0.0, len(work))
    below, above = weight - radius / abs(b), weight + radius / abs(b)
    if not (_around(lo)[1] < below and above < _around(hi)[0]):
        return False
    for s in range(len(slacks)):
        if s != j and _is_positive_by_far(slacks[s], errors[s], x, below, above):
            continue
        before = _sign_at(slacks[s], errors[s], below, x, 0.0, work)
        after = _sign_at(slacks[s], errors[s], above, x, 0.0, work)
        if (before * after != -1) if s == j else (before + after != 2):
            return False
    return True


@step
def _is_positive_by_far(slack: FloatArray, errors: FloatArray, x: float, below: float, above: float) -> bool:
    """A quick test from the first two terms, whose errors are errors[2:]."""
    a, b = slack[0, 0] + x * slack[0, 1] - errors[2], slack[1, 0] + x * slack[1, 1] - errors[3]
    return a + below * b > 0 and a + above * b > 0


@step
def _has_no_level_line(slack: FloatArray, errors: FloatArray, stack: FloatArray) -> bool:
    """Whether a and b have no common root in the slab, which would be a boundary ρ = const."""
    stack[0, 0], stack[0, 1], depth = 0.0, 1.0, 1
    while depth:
        depth -= 1
        x, half = stack[depth, 0], stack[depth, 1]
        if _sign(slack[1], errors[1], x, half) == 0 and _sign(slack[0], errors[0], x, half) == 0:
            if half < _FINEST:
                return False
            depth = _halve(stack, depth)
    return True


@step
def _halve(stack: FloatArray, depth: int) -> int:
    x, half = stack[depth, 0], stack[depth, 1] / 2
    stack[depth, 0], stack[depth, 1], stack[depth + 1, 0], stack[depth + 1, 1] = x + half, half, x - half, half
    return depth + 2


@step
def _strongest_objector(slacks: FloatArray, errors: FloatArray, rivals: IntArray, j: int, x: float, half: float) -> int:
    """The slack that is negative on curve j at x, and looks set to stay so longest; −1 if none is negative."""
    (a, da), (b, db) = horner(slacks[j, 0], x), horner(slacks[j, 1], x)
    weight = -a / b
    rise, best, reach = -(da + weight * db) / b, -1, 0.0
    for k in rivals:
        (a, da), (b, db) = horner(slacks[k, 0], x), horner(slacks[k, 1], x)
        depth = -(a + weight * b) - errors[k, 0] - abs(weight) * errors[k, 1]
        if k != j and depth > 0:
            change = abs(da + weight * db + rise * b) + half * (errors[k, 2] + abs(weight) * errors[k, 3])
            if depth > reach * change:
                best, reach = k, depth / change
    return best


@step
def _load(slacks: FloatArray, bounds: FloatArray, errors: FloatArray) -> bool:
    """Put beside each error that of the first two terms alone. Returns whether all is finite."""
    total = 0.0
    for s in range(len(slacks)):
        for column in range(2):
            terms = slacks[s, column]
            size = _sizes(terms)[0]
            errors[s, column] = bounds[s, column]
            errors[s, 2 + column] = chord_error(bounds[s, column], size, abs(terms[0]) + abs(terms[1]), len(terms))
            total += size + bounds[s, column]
    return total < np.inf


@step
def _is_excluded(slacks: FloatArray, room: SlabRoom, j: int, k: int, x: float, half: float) -> bool:
    """Whether slack k is negative all along curve j, on an interval."""
    side = _sign(slacks[j, 1], room.errors[j, 1], x, half)
    return side != 0 and side == -_sign_along(slacks[j], room.errors[j], slacks[k], room.errors[k], x, half, room.long)


@step
def _bisect(
    slacks: FloatArray, room: SlabRoom, rivals: int, j: int, hull: tuple[float, float], walls: tuple[float, float]
) -> tuple[int, float]:
    """The verdict on the graph of slack j, and for YES an x on it."""
    stack, errors = room.stack, room.errors
    stack[0, 0], stack[0, 1], depth, verdict = 0.0, 1.0, 1, NO
    for _ in range(_MOST_INTERVALS):
        if depth == 0:
            return verdict, 0.0
        depth -= 1
        x, half = stack[depth, 0], stack[depth, 1]
        side = _sign_at(slacks[j], errors[j], hull[0], x, half, room.short)
        if side != 0 and side == _sign_at(slacks[j], errors[j], hull[1], x, half, room.short):
            continue
        k = _strongest_objector(slacks, errors, room.rivals[:rivals], j, x, half)
        if k >= 0 and _is_excluded(slacks, room, j, k, x, half):
            continue
        if k < 0 and _is_boundary_point(slacks, errors, j, x, walls[0], walls[1], room.short):
            return YES if _has_no_level_line(slacks[j], errors[j], stack) else DOUBT, x
        if half < _FINEST:
            verdict = DOUBT
        else:
            depth = _halve(stack, depth)
    return DOUBT, 0.0


@kernel(work=lambda room, series, *_: 10 * series.size, batch=("series", "bounds", "verdicts", "boundary_points"))
def judge(
    room: SlabRoom,
    series: FloatArray,
    bounds: FloatArray,
    lo: float,
    hi: float,
    verdicts: IntArray,
    boundary_points: FloatArray,
) -> None:
    """A verdict on each slack of each pattern, for lo ≤ w ≤ hi, and for each YES an x on that boundary."""
    for item in range(len(series)):
        slacks, errors, rivals = series[item], room.errors, 0
        usable = _load(slacks, bounds[item], errors) and lo + hi < np.inf
        below, above = hull = _hull(slacks, errors, _around(lo)[0], _around(hi)[1])
        for s in range(len(slacks)):
            verdicts[item, s] = NO if usable else DOUBT
            clear = _is_positive_by_far(slacks[s], errors[s], -1.0, below, above)
            clear = clear and _is_positive_by_far(slacks[s], errors[s], 1.0, below, above)
            if usable and below <= above and not clear:
                room.rivals[rivals], rivals = s, rivals + 1
        for place in range(rivals):
            j = room.rivals[place]
            verdicts[item, j], boundary_points[item, j] = _bisect(slacks, room, rivals, j, hull, (lo, hi))
