"""The geometry of a domain that has one dimension: cells between knots.

The record has a knot wherever the pattern changes. Those between two cells of one region are no boundary, and users
never see them. Here a variable `knot` counts all of the record's, and `index` or `boundary` only the others.
"""

from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.algebraic import Root, between
from pathtrace.arithmetic.arrays import FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.rationals import floats, fraction
from pathtrace.certify import shadow
from pathtrace.certify.balls import Ball, is_accurate
from pathtrace.certify.knots import stored_radius
from pathtrace.enumeration.records import Path
from pathtrace.geometry.answers import Equation, Facets, Interval, by_cell
from pathtrace.geometry.base import Geometry, Pieces
from pathtrace.geometry.formulas import polynomial
from pathtrace.geometry.laws.base import ExactRegionLaws
from pathtrace.programs.points import Points
from pathtrace.programs.solutions import Reader

# A share of a cell over which no float can tell that θ moves.
_INSTANT = Fraction(1, 2**64)


class PathGeometry(Geometry, Pieces):
    laws: ExactRegionLaws
    record: Path

    def __init__(self, laws: ExactRegionLaws, record: Path) -> None:
        super().__init__(laws, len(record.knots) + 1, record.regions, record.signs)
        self.record, self.walls = record, record.walls
        self.wall_count = 0 if record.walls is None else len(record.walls)
        self._boundary_knots: Sequence[int] = range(len(record.knots))
        if record.regions is not None:
            self._boundary_knots = np.flatnonzero(np.diff(record.regions)).tolist()
        self.boundary_count = len(self._boundary_knots)
        self._roots: dict[int, Root] = {}

    # The record's knots. Knot i ends cell i, so knot −1 is where the first cell starts.

    def _is_outer(self, knot: int) -> bool:
        return knot in (-1, self.cell_count - 1)

    def _root(self, knot: int) -> Root:
        if self._is_outer(knot):
            return Root.of(self.extent[knot >= 0])
        if knot not in self._roots:
            lo, hi = self._bracket(knot)

            def start() -> Root:
                is_near = knot == 0 or self._bracket(knot - 1)[1] >= lo
                return self._root(knot - 1) if is_near else Root.of(lo)

            self._roots[knot] = self.laws.find_knot(self.record, knot, (lo, hi), start)
        return self._roots[knot]

    def _bracket(self, knot: int) -> Interval:
        if knot in self.record.exact_knots:
            return self.record.exact_knots[knot], self.record.exact_knots[knot]
        if self._is_outer(knot):
            return self.extent[knot >= 0], self.extent[knot >= 0]
        (lo, hi), (low, high) = self.extent, (ends[knot] for ends in self._float_ends)
        below = max(lo, self.origin + Fraction(low)) if np.isfinite(low) else lo
        above = min(hi, self.origin + Fraction(high)) if np.isfinite(high) else hi
        return below, above

    @cached_property
    def _balls(self) -> Ball:
        """The knots less the origin."""
        return Ball(self.record.knots, stored_radius(self.record.knots, self.record.radii))

    @cached_property
    def _float_ends(self) -> tuple[FloatArray, FloatArray]:
        """Floats below and above each of those. The knots are in order, so both of these can be put in order too."""
        with np.errstate(all="ignore"):
            lows, highs = self._balls.ends
        return np.maximum.accumulate(lows), np.minimum.accumulate(highs[::-1])[::-1]

    @cached_property
    def _nearest_knots(self) -> FloatArray:
        """Each is within the laws' tolerance of itself."""
        if self.laws.are_quick:
            return np.array([float(self._root(knot)) for knot in range(self.cell_count - 1)])
        with np.errstate(all="ignore"):
            found = Ball.of(self.origin) + self._balls
            is_good = is_accurate(found.centre[:, None], found.radius[:, None], self.laws.knot_tolerance)[:, 0]
        knots = found.centre
        for knot in np.flatnonzero(~is_good).tolist():
            if not self._is_near(knot, knots[knot]):
                knots[knot] = float(self._root(knot))
        return np.clip(np.maximum.accumulate(knots), *floats(np.array(self.extent)))

    def _is_near(self, knot: int, guess: float) -> bool:
        """A radius is a worst case. The float may still be accurate, as points to each side of it can show."""
        if not np.isfinite(guess) or guess == 0:
            return False
        reach = abs(Fraction(guess)) * Fraction(self.laws.knot_tolerance)
        around = np.array([[Fraction(guess) - reach], [Fraction(guess) + reach]], dtype=object)
        before, after = self.cells_at(Points.at(self.program, np.clip(around, self.program.lo, self.program.hi)))
        return bool(before <= knot < after)

    # Pieces

    def _knot_after(self, piece: int) -> int:
        if piece == -1:
            return -1
        return self.cell_count - 1 if piece == self.boundary_count else self._boundary_knots[piece]

    def _on_boundaries(self, values: FloatArray) -> FloatArray:
        return values if self.boundary_count == len(values) else values[list(self._boundary_knots)]

    @cached_property
    def piece_regions(self) -> IntArray:
        if self.record.regions is None:
            return np.arange(self.region_count)
        return self.record.regions[[*self._boundary_knots, -1]]

    @property
    def extent(self) -> Interval:
        (lo, hi), known = self.program.ends, self.record.exact_knots
        return known.get(-1, lo), known.get(self.cell_count - 1, hi)

    @cached_property
    def knots(self) -> FloatArray:
        knots = self._on_boundaries(self._nearest_knots)
        knots.flags.writeable = False
        return knots

    @property
    def origin(self) -> Fraction:
        return self.record.anchor

    @cached_property
    def offsets(self) -> FloatArray:
        return self._on_boundaries(np.maximum.accumulate(self.record.knots))

    def exact_knot(self, index: int) -> Root:
        return self._root(self._knot_after(index))

    def bracket(self, index: int) -> Interval:
        return self._bracket(self._knot_after(index))

    @cached_property
    def jumps(self) -> list[Interval]:
        """θ jumps only along a direction without curvature, whose slope is affine in t. So the knot is rational."""
        found = []
        for knot in self._boundary_knots if self.may_jump else ():
            patterns = self.cell_pattern(knot), self.cell_pattern(knot + 1)
            if not self.laws.is_plainly_continuous(*patterns) and self.laws.jumps_between(*patterns, self._root(knot)):
                before, root, after = map(self._root, (knot - 1, knot, knot + 1))
                start, t, stop = between(before, root), fraction(root.lo), between(root, after)
                found.append((t - (t - start) * _INSTANT, t + (stop - t) * _INSTANT))
        return found

    def least_freedoms(self) -> FloatArray:
        signs = map(self.signs, self.piece_regions)
        spans = ((self.bracket(piece - 1)[0], self.bracket(piece)[1]) for piece in range(self.boundary_count + 1))
        return self.laws.least_freedoms(self.record, signs, spans)

    # Cells and boundaries

    def cell_pattern(self, cell: int) -> IntArray:
        return self.record.pattern(cell)

    def cell_interior(self, cell: int) -> RationalArray:
        clear = self._bracket(cell - 1)[1], self._bracket(cell)[0]
        t = self.laws.point_between(self.cell_pattern(cell), clear, lambda: (self._root(cell - 1), self._root(cell)))
        return np.array([t])

    def facets(self, cell: int) -> Facets:
        """For a cell whose ends are rational."""
        start, stop = (fraction(self._root(knot).lo) for knot in (cell - 1, cell))
        lo, hi = self.program.ends
        # Before the first cell lies the first wall, which is written −1, and after the last cell the last wall.
        before = [[cell - 1]] if start > lo else []
        after = [[cell + 1 if cell + 1 < self.cell_count else -self.wall_count]] if stop < hi else []
        return Facets(self.program.sides_between(start, stop), before + after)

    @cached_property
    def pairs(self) -> IntArray:
        pairs = np.column_stack([self.piece_regions[:-1], self.piece_regions[1:]])
        return pairs if self.record.regions is None else np.unique(np.sort(pairs, axis=1), axis=0)

    def pairs_on(self, boundary: int) -> IntArray:
        return np.sort(self.piece_regions[None, boundary : boundary + 2])

    def equation(self, boundary: int) -> Equation:
        root = self.exact_knot(boundary)
        terms = root.polynomial.coeffs()
        return Equation(polynomial(((power,) for power in range(len(terms))), terms), root)

    def level(self, boundary: int) -> Interval:
        knot = self._boundary_knots[boundary]
        offset = self.record.knots[knot]
        radius = float(stored_radius(offset, self.record.radii[knot]))
        if knot in self.record.exact_knots or not np.isfinite(radius):
            return fraction(self._root(knot).lo), fraction(self._root(knot).hi)
        centre = self.origin + Fraction(offset)
        return centre - Fraction(radius), centre + Fraction(radius)

    # Points

    def answer(self, points: Points, read: Reader, tolerance: float) -> FloatArray:
        return self.laws.answer(points, by_cell(points, self.cells_at(points), self.cell_pattern), read, tolerance)

    def cells_at(self, points: Points) -> IntArray:
        """Floats tell which knots are certainly before a point, and which certainly after. Few are left, if any."""
        with np.errstate(all="ignore"):
            lows, highs = points.offsets(self.origin)[:, 0].ends
        knot_lows, knot_highs = self._float_ends
        cells, last = np.searchsorted(knot_highs, lows), np.searchsorted(knot_lows, highs, side="right")
        for item in np.flatnonzero(cells < last).tolist():
            cells[item] = self._cell_among(points[[item]], range(cells[item], last[item]))
        exact = (self._exact_cell(points.exact(item)[0], range(self.cell_count - 1)) for item in range(len(points)))
        shadow.check("the cell at a point", lambda: list(exact) == cells.tolist())
        if self.wall_count:
            cells[points.are_outside(*(np.array([end]) for end in self.extent))] = -1
        return cells

    def _cell_among(self, point: Points, doubtful: range) -> int:
        cell = self.laws.cell_beside(self.record, doubtful.start, point) if len(doubtful) == 1 else None
        return self._exact_cell(point.exact(0)[0], doubtful) if cell is None else cell

    def _exact_cell(self, t: Fraction, doubtful: range) -> int:
        """On a knot, it is the cell of the earlier region."""
        cell = doubtful.start + bisect_left(doubtful, Root.of(t), key=self._root)
        if cell in doubtful and self.region_of(cell + 1) < self.region_of(cell) and self._root(cell) == Root.of(t):
            return cell + 1
        return cell
