"""The cells of a rational program, which curves or surfaces bound. Cells of one region may overlap."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property

import numpy as np

from pathtrace.arithmetic.algebraic import rational
from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.polynomials import Point
from pathtrace.arithmetic.rationals import floats, fractions
from pathtrace.certify import shadow
from pathtrace.certify.balls import Ball
from pathtrace.enumeration.records import Cells
from pathtrace.errors import VerificationError
from pathtrace.geometry import sections
from pathtrace.geometry.answers import Equation, by_cell
from pathtrace.geometry.shapes.base import Shapes
from pathtrace.programs.points import Batch, Points
from pathtrace.programs.rational_cells import RationalCell, RationalCells
from pathtrace.programs.rational_laws import leading_term
from pathtrace.programs.slacks import flipped

# These only steer: how often a point moves on to another cell, how many points are tried for the inside of a cell,
# and how far a slack may be below 0 in a picture.
_MOST_HOPS, _TRIED_POINTS, _BLUR = 16, 512, 1e-7


class SurfaceShapes(Shapes):
    def __init__(
        self,
        cells: RationalCells,
        record: Cells,
        cell_of: Callable[[IntArray], RationalCell],
        inwards: Callable[[Point], list[Point]],
    ) -> None:
        assert record.surfaces is not None and record.regions is not None and record.walls is not None
        self._program, self._record, self._inwards = cells.program, record, inwards
        self._surfaces, self._regions = record.surfaces, record.regions
        self._cell = cache(lambda number: cell_of(record.patterns[number]))
        self._walls = record.walls.whole @ cells.pencil.loads.e[: len(cells.program.central.D)]
        self._may_jump = cells.may_jump
        self._sections, self._interiors = cache(self._find_sections), cache(self._find_interior)

    def equation(self, contact: int) -> Equation:
        slack = self._cell(int(self._record.pairs[contact, 0])).law.slacks.get(int(self._record.slacks[contact]))
        if slack is None or self._surfaces.factors[contact] >= len(slack.turning):
            raise VerificationError("a boundary is said to lie on a factor that its slack does not have")
        return Equation(dict(slack.turning[self._surfaces.factors[contact]].terms))

    def _on_cube(self, t: RationalArray | FloatArray) -> FloatArray:
        return floats((fractions(t) - self._program.lo) / (self._program.hi - self._program.lo))

    @cached_property
    def _scale(self) -> sections.Spacing:
        return sections.Spacing(self._program.lo, self._program.hi)

    def interior(self, cell: int) -> RationalArray:
        return self._interiors(cell)

    def _find_interior(self, cell: int) -> RationalArray:
        """The most central of some fixed points, which do not depend on the search. Failing those, the search's own."""
        shares = np.random.default_rng(0).uniform(0.02, 0.98, (_TRIED_POINTS, self._program.dimension))
        with np.errstate(all="ignore"):
            hits = shares[(self._cell(cell).estimated_slacks(self._scale.to_cube(shares)) > 0).all(axis=1)]
            best = hits[np.argsort(np.abs(hits - hits.sum(axis=0) / len(hits)).sum(axis=1))[:1]]
            rounded = self._in_coordinates(self._scale.to_cube(best))
        for t in fractions(rounded[np.isfinite(rounded).all(axis=1)]):
            is_within = (self._program.lo < t).all() and (t < self._program.hi).all()
            if is_within and self._cell(cell).is_strictly_optimal_at(tuple(map(rational, t))):
                return t
        return self._surfaces.inside[cell]

    # Points

    def batches(self, points: Points) -> Iterable[Batch]:
        return by_cell(points, self.cells_at(points), self._record.patterns.__getitem__)

    def cells_at(self, points: Points) -> IntArray:
        """Estimates find a likely cell, and balls prove it. All cells are tried for a point at which they do not."""
        with np.errstate(all="ignore"):
            v = points.in_cube()[:, 1:]
            cells = self._likely_cells(np.nan_to_num(v.centre))
            is_proved = np.zeros(len(points), dtype=bool)
            for cell, items in _groups(cells):
                slacks = self._cell(cell).slacks_at(v[items])
                is_proved[items] = (slacks.centre > slacks.radius).all(axis=1)
            (doubtful,) = np.nonzero(~is_proved)
            cells[doubtful] = list(self._cells_in_doubt(points[doubtful], v[doubtful]))
        everywhere = list(range(len(self._regions)))
        exact = (self._regions[self._exact_cell(t, everywhere)] for t in points[is_proved].all_exact())
        shadow.check("the cell at a point", lambda: list(exact) == self._regions[cells[is_proved]].tolist())
        return cells

    @cached_property
    def _numbers(self) -> dict[bytes, int]:
        return {pattern.tobytes(): number for number, pattern in enumerate(self._record.patterns)}

    def _likely_cells(self, v: FloatArray) -> IntArray:
        """Each point starts in the cell whose own point is nearest, and crosses the slacks that it violates most."""
        from scipy.spatial import KDTree

        inside = self._scale.from_cube(self._on_cube(self._surfaces.inside))
        cells, moving = KDTree(inside).query(self._scale.from_cube(v))[1], np.arange(len(v))
        for _ in range(_MOST_HOPS):
            before = cells.copy()
            for number, items in _groups(cells[moving]):
                cell = self._cell(number)
                beyond = np.array(
                    [number]
                    + [self._numbers.get(flipped(cell.states, slack).tobytes(), -1) for slack in cell.numbers.tolist()]
                )
                slacks = np.insert(np.nan_to_num(cell.estimated_slacks(v[moving[items]])), 0, 0, axis=1)
                cells[moving[items]] = beyond[np.where(beyond >= 0, slacks, 0).argmin(axis=1)]
            (moving,) = np.nonzero(cells != before)
        return cells

    def _cells_in_doubt(self, points: Points, v: Ball) -> Iterator[int]:
        holds, may_hold = np.zeros((2, len(points), len(self._regions)), dtype=bool)
        for cell in range(len(self._regions) if len(points) else 0):
            slacks = self._cell(cell).slacks_at(v)
            holds[:, cell] = (slacks.centre > slacks.radius).all(axis=1)
            may_hold[:, cell] = ~(slacks.centre < -slacks.radius).any(axis=1)
        for item, proved in enumerate(holds):
            candidates = np.flatnonzero(may_hold[item]).tolist()
            yield int(proved.argmax()) if proved.any() else self._exact_cell(points.exact(item), candidates)

    def _exact_cell(self, t: RationalArray, candidates: list[int]) -> int:
        """Where θ may jump, it is in the first of the regions that lie beside the point along any axis."""
        if (self._walls @ np.append(1, t) < 0).any():
            return -1
        point, candidates = tuple(map(rational, t)), sorted(candidates, key=self._regions.__getitem__)
        for cell in candidates:
            if self._cell(cell).is_strictly_optimal_at(point):
                return cell
        inwards = self._inwards(point)
        is_within = self._may_jump and (self._program.lo < t).all() and (t < self._program.hi).all()
        asides = [tuple(side * entry for entry in axis) for axis in inwards[1:] for side in (-1, 1)] * bool(is_within)
        for cell in candidates:
            for directions in (inwards, *([aside, *inwards] for aside in asides)):
                numerators = self._cell(cell).law.numerators.values()
                if all(leading_term(numerator, point, directions)[1] > 0 for numerator in numerators):
                    return cell
        raise VerificationError("a partition does not cover its domain")

    # Two dimensions

    def _find_sections(self, cells: tuple[int, ...], axis: int) -> list[sections.Scan]:
        """Along one axis, through each cell's own point and a point of each of its contacts among others."""
        is_touching = np.isin(self._record.pairs, cells).any(axis=1)
        known = self._on_cube(
            np.vstack([self._surfaces.inside[list(cells)], np.nan_to_num(self._surfaces.near[is_touching])])
        )
        with np.errstate(all="ignore"):
            return sections.rows_of([self._cell(cell).estimated_slacks for cell in cells], self._scale, known, axis)

    def _in_coordinates(self, v: FloatArray) -> FloatArray:
        lo, hi = floats(self._program.lo), floats(self._program.hi)
        return lo * (1 - v) + hi * v

    def polygons(self, cells: Sequence[int]) -> list[FloatArray]:
        found = list(map(self._in_coordinates, sections.outlines(self._sections(tuple(cells), 0))))
        return found or [np.tile(floats(self._surfaces.inside[cells[0]]), (3, 1))]

    def polylines(self, contacts: Sequence[int]) -> list[FloatArray]:
        return [self._in_coordinates(line) for contact in contacts for line in self._lines(contact)]

    def _lines(self, contact: int) -> list[FloatArray]:
        """The ends of sections that lie on the contact's slack, where the other cell holds too.

        If the two cells meet on several boundaries, a line goes to the one whose own point is nearest.
        """
        (cell, other), slack = self._record.pairs[contact].tolist(), self._record.slacks[contact]
        place = int(np.searchsorted(self._cell(cell).numbers, slack))

        def is_shared(v: FloatArray) -> BoolArray:
            return np.asarray((self._cell(other).estimated_slacks(v) > -_BLUR).all(axis=1))

        (rivals,) = np.nonzero(np.isin(self._record.pairs, (cell, other)).all(axis=1) & (self._record.slacks == slack))
        nearby = self._on_cube(np.nan_to_num(self._surfaces.near[rivals]))

        def is_own(line: FloatArray) -> bool:
            nearest = rivals[np.abs(line[:, None] - nearby).sum(axis=2).min(axis=0).argmin()]
            return bool(self._labels[nearest] == self._labels[contact])

        def length(lines: list[FloatArray]) -> float:
            return sum(np.linalg.norm(np.diff(self._scale.from_cube(line), axis=0), axis=1).sum() for line in lines)

        # Lines along one axis miss a boundary that runs along it.
        found = (sections.edges(self._sections((cell,), axis), place, axis, is_shared) for axis in range(2))
        return max((list(filter(is_own, lines)) for lines in found), key=length)

    @property
    def _labels(self) -> IntArray:
        assert self._record.labels is not None
        return self._record.labels


def _groups(cells: IntArray) -> Iterator[tuple[int, IntArray]]:
    """Each cell that is listed, with the places at which it is."""
    order = np.argsort(cells, kind="stable")
    distinct, starts = np.unique(cells[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)
