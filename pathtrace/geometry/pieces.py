"""The geometry of a one-dimensional domain: pieces between knots."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.algebraic import Root, between, roots
from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import floats, fraction
from pathtrace.certify import shadow
from pathtrace.certify.balls import OF_ENTRY, OF_VECTOR, Ball, is_accurate
from pathtrace.certify.knots import stored_radius
from pathtrace.engines.curve.tracer import ExactCurve
from pathtrace.engines.pointwise.answers import answers
from pathtrace.engines.pointwise.refining import entry_sign
from pathtrace.engines.pointwise.solutions import in_batches
from pathtrace.enumeration.records import Path
from pathtrace.frames.frame import Frame
from pathtrace.geometry.base import Geometry, Interval
from pathtrace.geometry.formulas import Polynomial, polynomial
from pathtrace.geometry.laws import AffineGeometry, RationalGeometry
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import AffineLaws, by_zero, on_line, zero_of
from pathtrace.programs.points import Points
from pathtrace.programs.solutions import Reader

_SMALL = 100


class Pieces(Geometry):
    program: BoxProgram
    record: Path

    def __init__(self, frame: Frame, path: Path) -> None:
        super().__init__(frame, path)
        self.origin = path.anchor
        self.boundary_count = len(path.knots)
        self.region_count = len(path.knots) + 1 if path.regions is None else int(path.regions.max()) + 1
        self._exact_knots: dict[int, Root] = {}

    @cached_property
    def piece_regions(self) -> Array:
        return np.arange(self.region_count) if self.record.regions is None else self.record.regions

    @cached_property
    def knots(self) -> Array:
        """Each is within 1e-9 of itself, or in a large form, where every check is a factorisation, within 1e-6."""
        tolerance = OF_VECTOR if self.program.form.size <= _SMALL or self.program.structure else OF_ENTRY
        with np.errstate(all="ignore"):
            found = Ball.of(self.origin) + self._enclosed_knots
            knots, accurate = found.centre, is_accurate(found.centre[:, None], found.radius[:, None], tolerance)[:, 0]
        for index in np.flatnonzero(~accurate).tolist():
            if not self._is_near(index, knots[index], tolerance):
                knots[index] = float(self.exact_knot(index))
        knots = np.clip(np.maximum.accumulate(knots), *floats([self.program.lo[0], self.program.hi[0]]))
        knots.flags.writeable = False
        return knots

    def _is_near(self, index: int, guess: float, tolerance: float) -> bool:
        """A radius is a worst case. The float may still be accurate, as points to each side of it can show."""
        if not np.isfinite(guess) or guess == 0:
            return False
        around = Fraction(guess) + abs(Fraction(guess)) * Fraction(tolerance) * np.array([[-1], [1]], dtype=object)
        before, after = self._pieces_at(Points.at(self.program, np.clip(around, self.program.lo, self.program.hi)))
        return bool(before <= index < after)

    @cached_property
    def _enclosed_knots(self) -> Ball:
        """Measured from the origin."""
        return Ball(self.record.knots, stored_radius(self.record.knots, self.record.radii))

    @cached_property
    def _ends(self) -> tuple[Array, Array]:
        """Floats below and above each knot, measured from the origin, and both in order."""
        with np.errstate(all="ignore"):
            lows, highs = self._enclosed_knots.ends
        return np.maximum.accumulate(lows), np.minimum.accumulate(highs[::-1])[::-1]

    @cached_property
    def offsets(self) -> Array:
        return np.maximum.accumulate(self.record.knots)

    def _first_piece(self, region: int) -> int:
        return region if self.record.regions is None else int(np.argmax(self.record.regions == region))

    def pattern(self, region: int) -> Array:
        return self.record.pattern(self._first_piece(region))

    @cached_property
    def pairs(self) -> Array:
        pairs = np.column_stack([self.piece_regions[:-1], self.piece_regions[1:]])
        return pairs if self.record.regions is None else np.unique(np.sort(pairs, axis=1), axis=0)

    def pairs_on(self, boundary: int) -> Array:
        return self.piece_regions[None, boundary : boundary + 2]

    def equation(self, boundary: int) -> tuple[Polynomial, Root]:
        knot = self.exact_knot(boundary)
        terms = knot.polynomial.coeffs()
        return polynomial(((power,) for power in range(len(terms))), terms), knot

    def exact_knot(self, index: int) -> Root:
        if index in (-1, self.boundary_count):
            return Root.of(self.program.lo[0] if index < 0 else self.program.hi[0])
        if index not in self._exact_knots:
            self._exact_knots[index] = self._find_knot(index)
        return self._exact_knots[index]

    @abstractmethod
    def _find_knot(self, index: int) -> Root: ...

    def _change(self, index: int) -> tuple[Array, int, int]:
        """The pattern beside a knot in which its first changed entry is not 0, that entry, and that piece."""
        pattern, entry = self.record.pattern(index), int(self.record.entries[self.record.starts[index]])
        return (pattern, entry, index) if pattern[entry] else (self.record.pattern(index + 1), entry, index + 1)

    def bracket(self, index: int) -> Interval:
        if index in (-1, self.boundary_count):
            return super().bracket(index)
        (lo,), (hi,), (low, high) = self.program.lo, self.program.hi, (ends[index] for ends in self._ends)
        below = max(lo, self.origin + Fraction(low)) if np.isfinite(low) else lo
        return below, min(hi, self.origin + Fraction(high)) if np.isfinite(high) else hi

    def level(self, boundary: int) -> Interval:
        offset = self.record.knots[boundary]
        if not np.isfinite(radius := float(stored_radius(offset, self.record.radii[boundary]))):
            return fraction(self.exact_knot(boundary).lo), fraction(self.exact_knot(boundary).hi)
        return self.origin + Fraction(offset) - Fraction(radius), self.origin + Fraction(offset) + Fraction(radius)

    def locate(self, points: Points) -> Array:
        return self.piece_regions[self._pieces_at(points)]

    def answer(self, points: Points, read: Reader, tolerance: float) -> Array:
        return answers(points, self._batches(points), read, tolerance)

    def _batches(self, points: Points) -> Iterator[tuple[Array, Array]]:
        pieces = self._pieces_at(points)
        order, size = np.argsort(pieces, kind="stable"), self.program.form.size
        for together in np.split(order, np.flatnonzero(np.diff(pieces[order])) + 1) if len(points) else ():
            pattern = self.record.pattern(pieces[together[0]])
            for items in in_batches(together, size):
                yield items, np.tile(pattern, (len(items) if self.program.is_curved else 1, 1))

    def _pieces_at(self, points: Points) -> Array:
        """The number of knots strictly before each point."""
        with np.errstate(all="ignore"):
            lows, highs = points.offsets(self.origin)[:, 0].ends
        pieces, last = np.searchsorted(self._ends[1], lows), np.searchsorted(self._ends[0], highs)
        for item in np.flatnonzero(pieces < last).tolist():
            pieces[item] = self._piece_among(points[[item]], range(pieces[item], last[item]))
        exact = (self._exact_piece(points[[item]], range(self.boundary_count)) for item in range(len(points)))
        shadow.check("the piece at a point", lambda: list(exact) == pieces.tolist())
        return pieces

    def _piece_among(self, point: Points, doubtful: range) -> int:
        """If one knot is in doubt, and one entry enters or leaves there, its sign tells the side (Lemma 9.5)."""
        index = doubtful.start
        changes = self.record.changes[self.record.starts[index] : self.record.starts[index + 1]]
        if len(doubtful) == 1 and np.abs(changes).sum() == 1 and not self.program.structure:
            pattern, entry, piece = self._change(index)
            if sign := entry_sign(point, pattern, entry):
                return piece if sign == pattern[entry] else 2 * index + 1 - piece
        return self._exact_piece(point, doubtful)

    def _exact_piece(self, point: Points, doubtful: range) -> int:
        return doubtful.start + bisect_left(doubtful, Root.of(point.exact(0)[0]), key=self.exact_knot)


class FlatPieces(AffineGeometry, Pieces):
    def least_freedoms(self) -> Array:
        if self.program.rho[0]:
            return super().least_freedoms()
        return self.record.support_sizes() + np.count_nonzero(self.without_held.free)

    def _find_knot(self, index: int) -> Root:
        if structure := self.program.structure:
            start, slope = self.program.weights[:, 0]
            return Root.of((structure.vanishing_weight(*self._change(index)[:2]) - start) / slope)
        slacks = AffineLaws(self.program)(self.record.pattern(index)).slacks
        return Root.of(zero_of(min(slacks[slacks[:, 1] < 0], key=by_zero)))

    def interior(self, region: int) -> Array:
        piece = self._first_piece(region)
        lo = self.bracket(piece - 1)[1] if piece else self.program.lo[0]
        hi = self.bracket(piece)[0] if piece < self.boundary_count else self.program.hi[0]
        ends = (Root.of(lo), Root.of(hi)) if lo < hi else (self.exact_knot(piece - 1), self.exact_knot(piece))
        return np.array([between(*ends)])


class CurvedPieces(RationalGeometry, Pieces):
    def least_freedoms(self) -> Array:
        """They fall as ρ grows, so each is taken a little beyond the piece's end with the larger ρ."""
        (lo, hi), knots = self.program.ends, list(map(self.bracket, range(self.boundary_count)))
        ends = [*(knot[1] for knot in knots), hi] if self.program.rho[1] > 0 else [lo, *(knot[0] for knot in knots)]
        return np.array(
            [self.freedom(region, np.array([t])) for region, t in zip(self.piece_regions, ends, strict=True)]
        )

    def _find_knot(self, index: int) -> Root:
        """The root of a slack that turns negative, within the knot's bracket and after the knot before it."""
        curve, pattern = ExactCurve(self.program), self.record.pattern(index)
        lo, hi = self.bracket(index)
        before = self.exact_knot(index - 1) if index == 0 or self.bracket(index - 1)[1] >= lo else Root.of(lo)
        slacks = [on_line(slack, self.program).numer() for slack in curve.laws(pattern).slacks]
        found = ((root, slack) for slack in slacks for root in roots(slack, Root.of(lo).lo, Root.of(hi).lo))
        return min(root for root, slack in found if before < root and root.sign_beside(slack, 1) < 0)

    def interior(self, region: int) -> Array:
        """A slack may touch zero inside the piece."""
        piece = self._first_piece(region)
        below, above = self.exact_knot(piece - 1), self.exact_knot(piece)
        touch = ExactCurve(self.program).first_root(self.record.pattern(piece), below, above, crossing=False)
        return np.array([between(below, touch)])
