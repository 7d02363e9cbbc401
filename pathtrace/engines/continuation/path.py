"""Continuation of the group lasso along a segment of weights, in floats.

Each group has a slack, which vanishes where the group turns on or off: its radius while it is active, and
α_g − ‖v_g‖ while it is not. Between knots the slacks are analytic. A step is accepted when the cubic through their
values and slopes stays clear of zero by more than its estimated error. A knot is bracketed by Newton's method.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.errors import PathtraceError
from pathtrace.programs.group_solver import GroupForm, Iterate, minimise

Pattern = tuple[int, ...]

# Changes between which no weight moves by this share of itself are one knot.
RESOLUTION = 2.0**-30
_MOST_ERROR = 2.0**-16
_LARGEST_RATIO = 3.0
_NEWTON_TRIES = 6
_SOLVES_A_GROUP = 2000


@dataclass(frozen=True)
class GroupPath:
    """`patterns[i]`, which has 1 for each active group, holds from `breaks[i]` to `breaks[i + 1]`, within [0, 1]."""

    breaks: tuple[float, ...]
    patterns: tuple[Pattern, ...]


@dataclass(frozen=True, eq=False)
class _Solved:
    """The minimiser at one t, with the slacks of its groups and the derivatives in t of those and of the radii."""

    t: float
    point: Iterate
    pattern: Pattern
    slacks: FloatArray
    slopes: FloatArray
    radius_slopes: FloatArray


class _Change(NamedTuple):
    """`pattern` holds from t on. `error` is an estimate for t, and changes within their errors are one knot."""

    t: float
    pattern: Pattern
    error: float


def follow(form: GroupForm, start: FloatArray, end: FloatArray, rim: float) -> GroupPath:
    """The active groups along start + t (end − start). A group whose weight is zero throughout is reported as 0."""
    segment = _Segment(form, start, end)
    first = segment.solve(rim if np.any((start == 0) & (end > 0)) else 0.0)
    last = segment.solve(1 - rim if np.any((end == 0) & (start > 0)) else 1.0)
    changes = [segment.change(first, first), *segment.changes(first, last), segment.change(last, last)]
    # A change starts a piece only if the next is clearly later.
    starts = [one for one, after in pairwise(changes) if after.t - one.t > one.error + after.error] or changes[:1]
    knots = [one for before, one in pairwise(starts) if one.pattern != before.pattern]
    breaks = (0.0, *(knot.t for knot in knots), 1.0)
    patterns = (starts[0].pattern, *(knot.pattern for knot in knots))
    return GroupPath(breaks, patterns)


class _Segment:
    """The weights start + t (end − start), with a budget of solves."""

    def __init__(self, form: GroupForm, start: FloatArray, end: FloatArray) -> None:
        self._form = form
        self._start, self._end = start, end
        self._direction = end - start
        self._moving = start != end
        self._solves_left = _SOLVES_A_GROUP * len(start)

    def changes(self, first: _Solved, last: _Solved) -> Iterator[_Change]:
        """Each change of the active groups, in order.

        All is known up to `left`, and `ahead` is a stack of later points, with the nearest on top. The gap to that one
        is passed if it is clear or too narrow to matter, and is otherwise cut. Where the patterns differ, the cut is at
        Newton's estimate of the knot, but every few tries in the middle, so that the gap must close.
        """
        left = first
        ahead = [last]
        tries = 0
        while ahead:
            right = ahead[-1]
            differ = left.pattern != right.pattern
            if right.t - left.t <= self.resolution(left.t) or (not differ and _is_clear(left, right)):
                if differ:
                    yield self.change(left, right)
                    tries = 0
                left = ahead.pop()
                continue
            t = self._middle(left, right)
            tries += differ
            if differ and tries % _NEWTON_TRIES:
                # A step of at least half the resolution passes the knot at last, and so closes the bracket.
                least = self.resolution(left.t) / 2
                t = min(max(_estimate(left, right, default=t), left.t + least), right.t - least)
            ahead.append(self.solve(t, near=left if t - left.t <= right.t - t else right))

    def change(self, left: _Solved, right: _Solved) -> _Change:
        """The change between two close points. Its place is unsure for as long as a radius takes to outgrow noise."""
        turning = left.point.active != right.point.active
        speeds = np.abs(np.where(left.point.active, left.slopes, right.slopes))[turning]
        noise = 2 * left.point.noise[turning]
        error = np.max(noise / np.maximum(speeds, noise / _MOST_ERROR), initial=self.resolution(left.t))
        return _Change(_estimate(left, right, default=left.t), right.pattern, float(error))

    def solve(self, t: float, near: _Solved | None = None) -> _Solved:
        """The minimiser at t, with its slacks and their slopes."""
        self._solves_left -= 1
        if self._solves_left < 0:
            raise PathtraceError("rounding errors hide where the active groups change: standardize the columns")
        guess = None if near is None else np.maximum(near.point.radii + (t - near.t) * near.radius_slopes, 0.0)
        form = self._form
        point = minimise(form, self._alpha(t), guess)
        radius_slopes, v_slopes = point.slopes(self._direction)
        length_slopes = (point.v * v_slopes) @ form.members / np.where(point.lengths > 0, point.lengths, 1.0)
        slacks = np.where(point.active, form.curvatures * point.radii, point.alpha - point.lengths)
        slopes = np.where(point.active, form.curvatures * radius_slopes, self._direction - length_slopes)
        return _Solved(t, point, tuple(point.active.astype(int).tolist()), slacks, slopes, radius_slopes)

    def resolution(self, t: float) -> float:
        """The distance from t within which knots are not told apart."""
        reach = np.min(self._alpha(t)[self._moving] / np.abs(self._direction[self._moving]), initial=1.0)
        return float(max(RESOLUTION * reach, 8 * np.spacing(t)))

    def _alpha(self, t: float) -> FloatArray:
        return (1 - t) * self._start + t * self._end

    def _middle(self, left: _Solved, right: _Solved) -> float:
        """The t at which the weight that changes by the largest factor is halfway there, on a logarithmic scale."""
        ratios = _ratios(left, right)
        share = 1 / (1 + np.sqrt(ratios[np.argmax(np.abs(np.log(ratios)))]))
        step = max(share * (right.t - left.t), np.spacing(left.t))
        return float(min(left.t + step, np.nextafter(right.t, 0)))


def _ratios(left: _Solved, right: _Solved) -> FloatArray:
    """The factor by which each weight changes between two points."""
    penalised = left.point.penalised
    return right.point.alpha[penalised] / left.point.alpha[penalised]


def _is_clear(left: _Solved, right: _Solved) -> bool:
    """Whether no slack vanishes between two points. A cubic lies within the hull of its four control points."""
    if np.abs(np.log(_ratios(left, right))).max() > np.log(_LARGEST_RATIO):
        return False
    width = right.t - left.t
    error = np.abs(right.slacks - left.slacks - width * (left.slopes + right.slopes) / 2)
    controls = np.minimum(left.slacks + width * left.slopes / 3, right.slacks - width * right.slopes / 3)
    noise = 4 * np.maximum(left.point.noise, right.point.noise)
    return bool(np.all((controls - error >= -noise)[left.point.penalised]))


def _estimate(left: _Solved, right: _Solved, default: float) -> float:
    """Newton's estimate of a knot between two points, from whichever slack is nearest to vanishing."""
    turning = left.point.active != right.point.active
    estimates = []
    for end, sense in ((left, 1), (right, -1)):
        closing = turning & (sense * end.slopes < 0)
        distance = np.min(np.maximum(end.slacks[closing], 0) / np.abs(end.slopes[closing]), initial=np.inf)
        estimates.append((distance, end.t + sense * distance))
    distance, t = min(estimates)
    return float(t) if distance <= right.t - left.t else default
