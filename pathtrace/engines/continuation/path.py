"""Continuation of the group lasso along a segment of weights, in floats.

Each group has a margin, which vanishes where the group turns on or off: its radius while it is active, and
α_g − ‖v_g‖ while it is not. Between knots the margins are analytic. A step is accepted when the cubic through their
values and slopes stays clear of zero by more than its estimated error. A knot is bracketed by Newton's method.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.engines.continuation.solver import GroupForm, Iterate, minimise
from pathtrace.errors import PathtraceError

Pattern = tuple[int, ...]

# Changes between which no weight moves by this share of itself are one knot.
RESOLUTION = 2.0**-30
# Where a weight reaches zero, θ is a limit from inside. It is taken at this share of the segment from the end.
_RIM, _SINGULAR_RIM = 2.0**-40, 2.0**-24
_WIDEST_BLUR = 2.0**-16
_LARGEST_RATIO = 3.0
_NEWTON_TRIES = 6
_SOLVES_A_GROUP = 2000


@dataclass(frozen=True)
class GroupPath:
    """`patterns[i]`, which has 1 for each active group, holds from `breaks[i]` to `breaks[i + 1]`, within [0, 1]."""

    breaks: tuple[float, ...]
    patterns: tuple[Pattern, ...]


@dataclass(frozen=True, eq=False)
class _Station:
    t: float
    point: Iterate
    pattern: Pattern
    margins: Array
    slopes: Array
    radius_slopes: Array


class _Turn(NamedTuple):
    """`pattern` holds from t on. Turns whose blurs overlap are one knot."""

    t: float
    pattern: Pattern
    blur: float


def rim(full_rank: bool) -> float:
    """How near to a zero weight one may go. With dependent columns, the ridge system is singular there."""
    return _RIM if full_rank else _SINGULAR_RIM


def follow(form: GroupForm, start: Array, end: Array, rim: float) -> GroupPath:
    """The active groups along start + t (end − start). A group whose weight is zero throughout is reported as 0."""
    walk = _Walk(form, start, end)
    first = walk.station(rim if np.any((start == 0) & (end > 0)) else 0.0)
    last = walk.station(1 - rim if np.any((end == 0) & (start > 0)) else 1.0)
    turns = [walk.turn(first, first), *walk.turns(first, last), walk.turn(last, last)]
    pieces = [turn for turn, after in pairwise(turns) if after.t - turn.t > turn.blur + after.blur] or turns[:1]
    knots = [turn for before, turn in pairwise(pieces) if turn.pattern != before.pattern]
    return GroupPath((0.0, *(turn.t for turn in knots), 1.0), tuple(turn.pattern for turn in (pieces[0], *knots)))


class _Walk:
    def __init__(self, form: GroupForm, start: Array, end: Array) -> None:
        self._form, self._start, self._end, self._change = form, start, end, end - start
        self._moving = start != end
        self._solves_left = _SOLVES_A_GROUP * len(start)

    def turns(self, first: _Station, last: _Station) -> Iterator[_Turn]:
        """Each change of the active groups, in order."""
        left, ahead, tries = first, [last], 0
        while ahead:
            right = ahead[-1]
            differ = left.pattern != right.pattern
            if right.t - left.t <= self.resolution(left.t) or (not differ and _is_clear(left, right)):
                if differ:
                    yield self.turn(left, right)
                    tries = 0
                left = ahead.pop()
                continue
            t = self._middle(left, right)
            if differ and (tries := tries + 1) % _NEWTON_TRIES:
                # A step of at least half the resolution passes the knot at last, and so closes the bracket.
                least = self.resolution(left.t) / 2
                t = min(max(_estimate(left, right, default=t), left.t + least), right.t - least)
            ahead.append(self.station(t, near=left if t - left.t <= right.t - t else right))

    def turn(self, left: _Station, right: _Station) -> _Turn:
        """The change between two close stations. Its place is unsure for as long as a radius takes to outgrow noise."""
        turning = left.point.active != right.point.active
        speeds = np.abs(np.where(left.point.active, left.slopes, right.slopes))[turning]
        noise = 2 * left.point.noise[turning]
        blur = np.max(noise / np.maximum(speeds, noise / _WIDEST_BLUR), initial=self.resolution(left.t))
        return _Turn(_estimate(left, right, default=left.t), right.pattern, float(blur))

    def station(self, t: float, near: _Station | None = None) -> _Station:
        """The minimiser at t, with its margins and their slopes."""
        self._solves_left -= 1
        if self._solves_left < 0:
            raise PathtraceError("rounding errors hide where the active groups change: standardize the columns")
        guess = None if near is None else np.maximum(near.point.radii + (t - near.t) * near.radius_slopes, 0.0)
        form = self._form
        point = minimise(form, self._alpha(t), guess)
        radii, v = point.slopes(self._change)
        lengths = (point.v * v) @ form.members / np.where(point.lengths > 0, point.lengths, 1.0)
        margins = np.where(point.active, form.curvatures * point.radii, point.alpha - point.lengths)
        slopes = np.where(point.active, form.curvatures * radii, self._change - lengths)
        return _Station(t, point, tuple(point.active.astype(int).tolist()), margins, slopes, radii)

    def resolution(self, t: float) -> float:
        """The distance from t within which knots are not told apart."""
        reach = np.min(self._alpha(t)[self._moving] / np.abs(self._change[self._moving]), initial=1.0)
        return float(max(RESOLUTION * reach, 8 * np.spacing(t)))

    def _alpha(self, t: float) -> Array:
        return (1 - t) * self._start + t * self._end

    def _middle(self, left: _Station, right: _Station) -> float:
        """The t at which the weight that changes by the largest factor is halfway there, on a logarithmic scale."""
        ratios = _ratios(left, right)
        share = 1 / (1 + np.sqrt(ratios[np.argmax(np.abs(np.log(ratios)))]))
        step = max(share * (right.t - left.t), np.spacing(left.t))
        return float(min(left.t + step, np.nextafter(right.t, 0)))


def _ratios(left: _Station, right: _Station) -> Array:
    penalised = left.point.penalised
    return right.point.alpha[penalised] / left.point.alpha[penalised]


def _is_clear(left: _Station, right: _Station) -> bool:
    """Whether no margin vanishes between two stations. A cubic lies within the hull of its four control points."""
    if np.abs(np.log(_ratios(left, right))).max() > np.log(_LARGEST_RATIO):
        return False
    width = right.t - left.t
    error = np.abs(right.margins - left.margins - width * (left.slopes + right.slopes) / 2)
    controls = np.minimum(left.margins + width * left.slopes / 3, right.margins - width * right.slopes / 3)
    noise = 4 * np.maximum(left.point.noise, right.point.noise)
    return bool(np.all((controls - error >= -noise)[left.point.penalised]))


def _estimate(left: _Station, right: _Station, default: float) -> float:
    """Newton's estimate of a knot between two stations, from whichever margin is nearest to vanishing."""
    turning = left.point.active != right.point.active
    estimates = []
    for station, sense in ((left, 1), (right, -1)):
        closing = turning & (sense * station.slopes < 0)
        distance = np.min(np.maximum(station.margins[closing], 0) / np.abs(station.slopes[closing]), initial=np.inf)
        estimates.append((distance, station.t + sense * distance))
    distance, t = min(estimates)
    return float(t) if distance <= right.t - left.t else default
