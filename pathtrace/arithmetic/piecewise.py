"""Functions of one variable that are a quadratic between rational knots."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.numbers import SameNumbers

_Exact = Fraction | int


class Quadratic(NamedTuple):
    """constant + linear · r + bend · r²."""

    constant: _Exact = 0
    linear: _Exact = 0
    bend: _Exact = 0

    def at(self, r: _Exact) -> _Exact:
        return self.constant + r * (self.linear + self.bend * r)

    def slope_at(self, r: _Exact) -> _Exact:
        return self.linear + 2 * self.bend * r

    def is_nonnegative_on(self, start: _Exact | None, stop: _Exact | None) -> bool:
        """An end of None is infinite."""
        if stop is None and (self.bend, self.linear) < (0, 0):
            return False
        if start is None and (self.bend, -self.linear) < (0, 0):
            return False
        vertex = Fraction(-self.linear, 2 * self.bend) if self.bend else 0
        return all(self.at(r) >= 0 for r in (start, _clamped(vertex, start, stop), stop) if r is not None)


@dataclass(frozen=True)
class PiecewiseQuadratic:
    """pieces[j] holds between knots j − 1 and j. At a knot, the greater of its two pieces counts.

    So a sum of such functions is never less at a point than its limit from either side, and a lower bound on each open
    piece is a lower bound everywhere.
    """

    knots: tuple[_Exact, ...]
    pieces: tuple[Quadratic, ...]

    @classmethod
    def of(cls, knots: Sequence[_Exact], *pieces: Sequence[_Exact]) -> "PiecewiseQuadratic":
        """A knot at which nothing changes is dropped."""
        quadratics = [Quadratic(*terms) for terms in pieces]
        kept = [j for j in range(len(knots)) if quadratics[j] != quadratics[j + 1]]
        return cls(tuple(knots[j] for j in kept), (quadratics[0], *(quadratics[j + 1] for j in kept)))

    @cached_property
    def jumps(self) -> tuple[_Exact, ...]:
        """How the value changes across each knot, from left to right."""
        return tuple(right.at(knot) - left.at(knot) for knot, (left, right) in self._meetings())

    @cached_property
    def kinks(self) -> tuple[_Exact, ...]:
        """How the slope does."""
        return tuple(right.slope_at(knot) - left.slope_at(knot) for knot, (left, right) in self._meetings())

    @property
    def degree(self) -> int:
        return max((power for piece in self.pieces for power, term in enumerate(piece) if term), default=0)

    @cached_property
    def is_nonnegative(self) -> bool:
        return all(piece.is_nonnegative_on(*span) for piece, span in zip(self.pieces, self._spans, strict=True))

    @property
    def is_convex(self) -> bool:
        return not any(self.jumps) and min((*self.kinks, *(piece.bend for piece in self.pieces))) >= 0

    def __call__(self, r: SameNumbers) -> SameNumbers:
        """The value at an anchor, plus what each piece adds on the way from there to r.

        No term but a jump asks which piece holds r. So a ball that straddles any other knot stays narrow.
        """
        first, anchor = self._anchor
        total = r.of(np.array([self.pieces[first].at(anchor)], dtype=object)) + r.arranged(np.zeros_like)
        total = sum(self._rises(r, first, anchor), total)
        return sum(self._mirrored._rises(-r, len(self.knots) - first, -anchor), total)

    def _meetings(self) -> Iterator[tuple[_Exact, tuple[Quadratic, Quadratic]]]:
        return zip(self.knots, pairwise(self.pieces), strict=True)

    @property
    def _spans(self) -> list[tuple[_Exact | None, _Exact | None]]:
        return list(pairwise([None, *self.knots, None]))

    @cached_property
    def _mirrored(self) -> "PiecewiseQuadratic":
        """The same function of −r."""
        pieces = (piece._replace(linear=-piece.linear) for piece in reversed(self.pieces))
        return PiecewiseQuadratic(tuple(-knot for knot in reversed(self.knots)), tuple(pieces))

    @cached_property
    def _anchor(self) -> tuple[int, _Exact]:
        """A piece, and a point of it at which the value is small. Small values are then not differences of large."""
        places = [
            (number, point)
            for number, span in enumerate(self._spans)
            for point in (_clamped(0, *span), *span)
            if point is not None
        ]
        return min(places, key=lambda place: (abs(self.pieces[place[0]].at(place[1])), abs(place[1])))

    def _rises(self, r: SameNumbers, first: int, anchor: _Exact) -> Iterator[SameNumbers]:
        """Terms that add up to the change from the anchor to r, where r is to its right. Elsewhere they are 0."""

        def constant(value: _Exact) -> SameNumbers:
            return r.of(np.array([value], dtype=object))

        def past(point: _Exact) -> SameNumbers:
            return r - constant(point) if point else r

        for knot, jump in zip(self.knots[first:], self.jumps[first:], strict=True):
            if jump > 0:
                yield constant(jump) * past(knot).is_not_negative()
            elif jump < 0:
                yield constant(jump) * (constant(1) - (-past(knot)).is_not_negative())

        spans = zip((anchor, *self.knots[first:]), (*self.knots[first:], None), strict=True)
        for piece, (start, stop) in zip(self.pieces[first:], spans, strict=True):
            if start == stop or not (piece.linear or piece.bend):
                continue
            gone = past(start).positive_part()
            if stop is not None:
                gone = gone - past(stop).positive_part()
            slope = constant(piece.slope_at(start))
            yield gone * (slope + constant(piece.bend) * gone if piece.bend else slope)


def _clamped(r: _Exact, start: _Exact | None, stop: _Exact | None) -> _Exact:
    if start is not None and r < start:
        return start
    return stop if stop is not None and r > stop else r
