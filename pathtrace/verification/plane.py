"""The proof for the elastic net's plane, where x stands for α₁ and y for α₂.

A slack is P(y) + x·Q(y), so on a row y = const each cell is an interval, with ends on curves x = −P/Q. A row is tiled
from wall to wall with such *spans*. A span stays inside its cell, and keeps some width, until a slack or a wall meets
one of its two curves, which is at a root of some PₖQⱼ − PⱼQₖ. So one tiling serves for a whole strip of rows.

Boundaries are the curves between the spans of a strip, which are irreducible once P and Q are coprime, and the lines
between two strips along which spans of different regions overlap.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpz_poly

from pathtrace.arithmetic.arrays import Array
from pathtrace.verification.cells import Cell
from pathtrace.verification.census import Census, Frontier, Pair, pair, require_all_met, uncovered
from pathtrace.verification.roots import UnitInterval, UnitRoot, strips


@dataclass(frozen=True, eq=False)
class LinearForm:
    """The function P(y) + x·Q(y), or the curve on which it vanishes."""

    P: fmpz_poly
    Q: fmpz_poly

    def cross(self, other: "LinearForm") -> fmpz_poly:
        """Q·Q′ times the distance along a row from this curve to the other."""
        return self.P * other.Q - other.P * self.Q

    def is_left_of(self, other: "LinearForm", y: UnitRoot) -> bool:
        """Whether this curve comes first on the row y, on which neither may have a pole."""
        return self is not other and y.sign_of(self.cross(other)) * y.sign_of(self.Q) * y.sign_of(other.Q) > 0


class Span(NamedTuple):
    """The part of a region between two curves."""

    region: int
    left: LinearForm
    right: LinearForm


def survey_plane(cells: Iterable[Cell], patterns: Array) -> Census:
    """Prove that the cells tile the square."""
    layers = strips(_Plane(cells, patterns).examine)
    require_all_met(len(patterns), (span.region for layer in layers for span in layer.finding))
    curves: dict[LinearForm, set[Pair]] = defaultdict(set)
    for layer in layers:
        for left, right in pairwise(layer.finding):
            curves[left.right].add(pair(left.region, right.region))
    rows = (Frontier(set(_facing(a.finding, b.finding, b.start)), b.start) for a, b in pairwise(layers))
    graphs = (Frontier(pairs, curve=(form.P, form.Q)) for form, pairs in curves.items())
    return Census([*graphs, *(row for row in rows if row.pairs)])


class _Plane:
    """Tiles rows with the given cells. Each curve is made once, so equal curves are the same object."""

    def __init__(self, cells: Iterable[Cell], patterns: Array) -> None:
        self._patterns = patterns
        self._interval = UnitInterval()
        self._curves: dict[tuple[tuple[int, ...], ...], LinearForm] = {}
        self._limits: dict[tuple[int, LinearForm], list[UnitRoot]] = {}
        walls = [[[0], [1]], [[1], [-1]]]
        self._slacks = [[LinearForm(*map(fmpz_poly, row)) for row in walls + cell.slacks.tolist()] for cell in cells]
        self._left_wall = self._curve(self._slacks[0][0])

    def examine(self, y: fmpq) -> tuple[list[Span], list[list[UnitRoot]]]:
        """The spans of a row, and the roots at which they may stop being right."""
        spans, x, left, region = [], fmpq(0), self._left_wall, 0
        while x < 1:
            region, x, right = self._advance(x, y, region)
            spans.append(Span(region, left, right))
            left = right
        return spans, [self._meetings(span.region, curve) for span in spans for curve in (span.left, span.right)]

    def _advance(self, x: fmpq, y: fmpq, near: int) -> tuple[int, fmpq, LinearForm]:
        """A region whose cell runs on from (x, y) to the right, with the point and the curve at which it ends."""
        unlike = np.count_nonzero(self._patterns != self._patterns[near], axis=1)
        for region in np.argsort(unlike, kind="stable").tolist():
            if exits := _exits(self._slacks[region], x, y):
                end, slack = min(exits, key=lambda found: found[0])
                return region, end, self._curve(slack)
        raise uncovered(f"at {float(x):.6g} of the way along α₁ and {float(y):.6g} of the way along α₂")

    def _curve(self, slack: LinearForm) -> LinearForm:
        common = slack.P.gcd(slack.Q) * (1 if slack.Q.leading_coefficient() > 0 else -1)
        P, Q = slack.P // common, slack.Q // common
        return self._curves.setdefault((tuple(P.coeffs()), tuple(Q.coeffs())), LinearForm(P, Q))

    def _meetings(self, region: int, curve: LinearForm) -> list[UnitRoot]:
        """The rows on which a curve meets a wall or a slack of a region."""
        if (region, curve) not in self._limits:
            left, right, *others = map(curve.cross, self._slacks[region])
            # These share the region's determinant, and factoring is far quicker with that taken out.
            common = reduce(fmpz_poly.gcd, others, fmpz_poly()) or fmpz_poly([1])
            rest = (polynomial // common for polynomial in others)
            self._limits[region, curve] = self._interval.roots([left, right, common, *rest])
        return self._limits[region, curve]


def _exits(slacks: list[LinearForm], x: fmpq, y: fmpq) -> list[tuple[fmpq, LinearForm]]:
    """Where each falling slack reaches zero; nothing unless all of them are non-negative just to the right of x."""
    exits = []
    for slack in slacks:
        constant, slope = slack.P(y), slack.Q(y)
        if (constant + x * slope, slope) < (0, 0):
            return []
        if slope < 0:
            exits.append((-constant / slope, slack))
    return exits


def _facing(below: list[Span], above: list[Span], y: UnitRoot) -> Iterator[Pair]:
    """The pairs of different regions that share a length of the row y, by merging the tilings on its two sides."""
    i = j = 0
    while i < len(below) and j < len(above):
        lower, upper = below[i], above[j]
        end = lower.right if lower.right.is_left_of(upper.right, y) else upper.right
        if lower.region != upper.region and lower.left.is_left_of(end, y) and upper.left.is_left_of(end, y):
            yield pair(lower.region, upper.region)
        i, j = i + (end is lower.right), j + (end is upper.right)
