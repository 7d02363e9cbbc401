"""The proof for the elastic net's plane, where x stands for α₁ and y for α₂.

A slack is P(y) + x·Q(y), so on a line y = const each region is an interval, with ends on curves x = −P/Q. A line is
covered from wall to wall with such *spans*. As y moves, a span stays inside its region, and keeps some width, until a
slack or a wall meets one of its two curves, which is at a root of some PₖQⱼ − PⱼQₖ. So the spans of one line serve for
a whole slab of lines.

Boundaries are the curves between the spans of a slab, which are irreducible once P and Q are coprime, and the lines
between two slabs along which spans of different regions face each other.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpz_poly

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.verification.adjacency import Pair, TrueAdjacency, TrueBoundary, pair
from pathtrace.verification.faults import require_all_met, uncovered
from pathtrace.verification.laws import TrueLaw
from pathtrace.verification.roots import UnitInterval, UnitRoot, slabs


@dataclass(frozen=True, eq=False)
class LinearForm:
    """The function P(y) + x·Q(y), or the curve on which it vanishes."""

    P: fmpz_poly
    Q: fmpz_poly

    def cross(self, other: "LinearForm") -> fmpz_poly:
        """Q·Q′ times the distance in x from this curve to the other."""
        return self.P * other.Q - other.P * self.Q

    def is_left_of(self, other: "LinearForm", y: UnitRoot) -> bool:
        """Whether this curve comes strictly first on the line y, on which neither may have a pole."""
        return self is not other and y.sign_of(self.cross(other)) * y.sign_of(self.Q) * y.sign_of(other.Q) > 0


# x ≥ 0 and 1 − x ≥ 0
_LEFT_WALL = LinearForm(fmpz_poly([0]), fmpz_poly([1]))
_RIGHT_WALL = LinearForm(fmpz_poly([1]), fmpz_poly([-1]))


class Span(NamedTuple):
    """The part of a region between two curves."""

    region: int
    left: LinearForm
    right: LinearForm


class _SlackZero(NamedTuple):
    """Where, on one line, a slack falls to zero."""

    x: fmpq
    slack: LinearForm


def prove_plane(laws: Iterable[TrueLaw], patterns: IntArray) -> TrueAdjacency:
    """Prove that the regions of these laws cover the square, and that it needs each of them."""
    laid = slabs(_SpanFinder(laws, patterns).examine)
    require_all_met(len(patterns), (span.region for slab in laid for span in slab.finding))
    curves: dict[LinearForm, set[Pair]] = defaultdict(set)
    for slab in laid:
        for left, right in pairwise(slab.finding):
            curves[left.right].add(pair(left.region, right.region))
    boundaries = [TrueBoundary(pairs, curve=(curve.P, curve.Q)) for curve, pairs in curves.items()]
    for below, above in pairwise(laid):
        pairs = set(_facing(below.finding, above.finding, above.start))
        if pairs:
            boundaries.append(TrueBoundary(pairs, level=above.start))
    return TrueAdjacency(boundaries)


class _SpanFinder:
    """Covers lines with spans of the given regions. Each curve is made once, so equal curves are the same object."""

    def __init__(self, laws: Iterable[TrueLaw], patterns: IntArray) -> None:
        self._patterns = patterns
        self._interval = UnitInterval()
        self._curves: dict[tuple[tuple[int, ...], ...], LinearForm] = {}
        self._known_meetings: dict[tuple[int, LinearForm], list[UnitRoot]] = {}
        self._slacks = [[LinearForm(fmpz_poly(P), fmpz_poly(Q)) for P, Q in law.slacks.tolist()] for law in laws]

    def examine(self, y: fmpq) -> tuple[list[Span], list[list[UnitRoot]]]:
        """The spans of a line from left to right, and the roots at which they may stop being right."""
        spans = []
        x, left = fmpq(0), self._curve(_LEFT_WALL)
        region = 0
        while x < 1:
            region, end = self._advance(x, y, region)
            right = self._curve(end.slack)
            spans.append(Span(region, left, right))
            x, left = end.x, right
        return spans, [self._meetings(span.region, curve) for span in spans for curve in (span.left, span.right)]

    def _advance(self, x: fmpq, y: fmpq, near: int) -> tuple[int, _SlackZero]:
        """A region that runs on from (x, y) to the right, and where it ends. Those most like `near` are tried first."""
        unlike = np.count_nonzero(self._patterns != self._patterns[near], axis=1)
        for region in np.argsort(unlike, kind="stable").tolist():
            end = _end_of_span(self._slacks[region], x, y)
            if end is not None:
                return region, end
        raise uncovered(f"at {float(x):.6g} of the way along α₁ and {float(y):.6g} of the way along α₂")

    def _curve(self, slack: LinearForm) -> LinearForm:
        """The curve on which a slack vanishes, with P and Q coprime and the leading coefficient of Q positive."""
        common = slack.P.gcd(slack.Q) * (1 if slack.Q.leading_coefficient() > 0 else -1)
        P, Q = slack.P // common, slack.Q // common
        return self._curves.setdefault((tuple(P.coeffs()), tuple(Q.coeffs())), LinearForm(P, Q))

    def _meetings(self, region: int, curve: LinearForm) -> list[UnitRoot]:
        """The values of y at which a curve meets a wall, or a slack of a region."""
        if (region, curve) not in self._known_meetings:
            with_walls = [curve.cross(_LEFT_WALL), curve.cross(_RIGHT_WALL)]
            with_slacks = [curve.cross(slack) for slack in self._slacks[region]]
            # These share the region's determinant, and factoring is far quicker with that taken out.
            common = reduce(fmpz_poly.gcd, with_slacks, fmpz_poly()) or fmpz_poly([1])
            cofactors = [polynomial // common for polynomial in with_slacks]
            self._known_meetings[region, curve] = self._interval.roots([*with_walls, common, *cofactors])
        return self._known_meetings[region, curve]


def _end_of_span(slacks: list[LinearForm], x: fmpq, y: fmpq) -> _SlackZero | None:
    """The first zero of a falling slack or the right wall, or None if a slack is negative just to the right of x."""
    first = _SlackZero(fmpq(1), _RIGHT_WALL)
    for slack in slacks:
        constant, slope = slack.P(y), slack.Q(y)
        value = constant + x * slope
        if value < 0 or (value == 0 and slope < 0):
            return None
        if slope < 0 and -constant / slope < first.x:
            first = _SlackZero(-constant / slope, slack)
    return first


def _facing(below: list[Span], above: list[Span], y: UnitRoot) -> Iterator[Pair]:
    """The pairs of different regions that share a length of the line y, by merging the spans on its two sides.

    Two spans share a length if both start before the first of them ends. On the line itself a span may be one point.
    """
    i = j = 0
    while i < len(below) and j < len(above):
        lower, upper = below[i], above[j]
        end = lower.right if lower.right.is_left_of(upper.right, y) else upper.right
        if lower.region != upper.region and lower.left.is_left_of(end, y) and upper.left.is_left_of(end, y):
            yield pair(lower.region, upper.region)
        if end is lower.right:
            i += 1
        if end is upper.right:
            j += 1
