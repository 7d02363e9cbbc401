"""A *spline* encloses a continuous function of x ≥ 0 that is a convex quadratic between its knots."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.certify.balls import Ball


class Minima(NamedTuple):
    """For each piece: about where it is least, its value there, and a lower bound on all of it."""

    points: FloatArray
    values: Ball
    floors: FloatArray

    @property
    def best(self) -> int:
        """The piece whose value is proved least. A tie goes to the last."""
        ceilings = self.values.ends[1]
        return len(ceilings) - 1 - int(ceilings[::-1].argmin())


class Spline(NamedTuple):
    """From edges[i] to edges[i + 1], the function is within the ball Σ terms[p, i] xᵖ."""

    edges: FloatArray
    terms: Ball

    @classmethod
    def through(cls, knots: Ball, terms: Ball, start: float, stop: float) -> "Spline":
        """From start to stop, given the true knots in rising order, and the true terms of the pieces around them."""
        places = np.maximum.accumulate(knots.centre)
        knots = Ball(places, (knots - Ball.of(places)).size)
        first, last = np.searchsorted(places, start), np.searchsorted(places, stop, side="right")
        edges = np.concatenate([[start], places[first:last], [stop]])
        doubt = _doubt(knots, terms[:, 1:] - terms[:, :-1], edges)
        return cls(edges, terms[:, first : last + 1] + Ball(np.zeros((3, 1)), np.outer([1, 0, 0], doubt)))

    def plus(self, other: "Spline") -> "Spline":
        """The sum of two splines with the same ends."""
        edges = np.union1d(self.edges, other.edges)
        edges = edges if len(edges) > 1 else edges.repeat(2)
        return Spline(edges, self.terms[:, self._pieces(edges[:-1])] + other.terms[:, other._pieces(edges[:-1])])

    def _pieces(self, x: FloatArray) -> IntArray:
        return np.searchsorted(self.edges[1:-1], x, side="right")

    def minima(self) -> Minima:
        """A convex quadratic lies above its tangent at any point, and that tangent is least at an end."""
        terms, starts, stops = self.terms, self.edges[:-1], self.edges[1:]
        with np.errstate(all="ignore"):
            points = np.clip(np.nan_to_num(-terms.centre[1] / (2 * terms.centre[2]), nan=np.inf), starts, stops)
        x = Ball.of(points)
        values, slopes = value_at(terms, x), _slope(terms, x)
        at_starts, at_stops = (values + slopes * (Ball.of(ends) - x) for ends in (starts, stops))
        return Minima(points, values, np.minimum(at_starts.ends[0], at_stops.ends[0]))

    def last_within(self, level: float) -> float | None:
        """About the greatest x at which the function is at most the level, if there is one."""
        minima = self.minima()
        within = np.flatnonzero(minima.values.centre <= level)
        if not len(within):
            return None
        piece = within[-1]
        x, room = minima.points[piece], level - minima.values.centre[piece]
        _, linear, bend = self.terms.centre[:, piece]
        slope = max(linear + 2 * bend * x, 0)
        step = np.nan_to_num(2 * room / (slope + np.sqrt(slope**2 + 4 * bend * room)), nan=np.inf, posinf=np.inf)
        return float(min(x + step, self.edges[piece + 1]))


def mean_of(splines: Sequence[Spline]) -> Spline:
    """They are added in pairs, so that each piece takes part in few sums."""
    count = len(splines)
    while len(splines) > 1:
        sums = [one.plus(other) for one, other in zip(splines[::2], splines[1::2], strict=False)]
        splines = [*sums, *splines[2 * len(sums) :]]
    return Spline(splines[0].edges, splines[0].terms.over(count))


def value_at(terms: Ball, x: Ball) -> Ball:
    return terms[0] + x * (terms[1] + x * terms[2])


def _slope(terms: Ball, x: Ball) -> Ball:
    return terms[1] + Ball.of(2.0) * x * terms[2]


def knots_within(knots: Ball, starts: FloatArray, stops: FloatArray) -> tuple[IntArray, IntArray]:
    """For each interval, a range of knots. Those before it lie below the interval, and those after it above."""
    lows, highs = knots.ends
    first = np.searchsorted(np.maximum.accumulate(highs), starts)
    return first, np.searchsorted(np.minimum.accumulate(lows[::-1])[::-1], stops, side="right")


def _doubt(knots: Ball, changes: Ball, edges: FloatArray) -> FloatArray:
    """For each piece between the edges, a bound on the cost of having put the knots at their centres.

    The change of formula at a knot is 0 at the true knot. So within that knot's ball, counting the change or not
    differs by at most its slope times the ball's width. A piece is charged that for the knots that may reach it.
    """
    charges = (_slope(changes, knots) * Ball(0 * knots.radius, 2 * knots.radius)).radius
    first, last = knots_within(knots, edges[:-1], edges[1:])
    totals = Ball.of(np.append(0, charges)).cumsum()
    return np.maximum((totals[last] - totals[first]).ends[1], 0)
