"""Convex cells whose hyperplanes the record states, as the general form's does.

A region may be made of several cells, and the cells may leave an infeasible part of the domain uncovered.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.cubes import cube_walls, primitive
from pathtrace.arithmetic.rationals import floats, integers
from pathtrace.certify import shadow
from pathtrace.certify.balls import Ball
from pathtrace.engines.general.facets import rounded_rows
from pathtrace.enumeration.pattern_table import PatternTable
from pathtrace.enumeration.records import Cells
from pathtrace.geometry import outlines
from pathtrace.geometry.answers import Equation, Facets, by_cell
from pathtrace.geometry.formulas import affine_monomials, polynomial
from pathtrace.geometry.interiors import point_inside
from pathtrace.geometry.shapes.base import Shapes
from pathtrace.programs.base import Program
from pathtrace.programs.points import Batch, Points

_ENTRIES_AT_ONCE = 2**22
# These only steer. Solving at a point costs about as much as finding so many hyperplanes, or scanning so many sides.
_PLANES_FOR_A_SOLVE, _MOST_SCANNED_SIDES = 16, 2**18


class StatedShapes(Shapes):
    """Each contact gives a side to each of its cells. The sides of one cell follow each other."""

    def __init__(self, program: Program, record: Cells, solve: Callable[[BigIntArray], IntArray | bool]) -> None:
        """`solve` gives the pattern of a cell that holds a homogeneous point, or else whether it may be feasible."""
        assert record.planes is not None and record.labels is not None and record.regions is not None
        self._program, self._record, self._solve = program, record, solve
        self._points_located = 0
        self._planes, self._labels, self._regions = record.planes, record.labels, record.regions
        self._owners, self._side_labels, self._signs, self._others = record.sided_contacts().T
        self._starts = np.searchsorted(self._owners, np.arange(len(record.patterns) + 1))

    def _rows(self, sides: range) -> BigIntArray:
        """For each of these sides, a row on (1, v) that is positive inside its cell."""
        return self._planes.rows.at(self._side_labels[sides]) * self._signs[sides, None].astype(object)

    def _sides_of(self, cell: int) -> range:
        return range(self._starts[cell], self._starts[cell + 1])

    def facets(self, cell: int) -> Facets:
        beyond, sides = defaultdict(list), self._sides_of(cell)
        for row, other in zip(self._rows(sides).tolist(), self._others[sides].tolist(), strict=True):
            beyond[tuple(row)].append(other)
        return Facets(np.array(list(beyond), dtype=object).reshape(-1, self._program.dimension + 1), [*beyond.values()])

    def interior(self, cell: int) -> RationalArray:
        return point_inside(self._program, self.facets(cell).sides)

    def _plane(self, contact: int) -> BigIntArray:
        return self._planes.rows.at([self._labels[contact]])[0]

    def equation(self, contact: int) -> Equation:
        """Its first slope that is not 0 is positive."""
        row, _ = integers(self._plane(contact) @ self._program.to_cube)
        first_slope = next(slope for slope in row[1:] if slope)
        terms = primitive(row if first_slope > 0 else -row)
        return Equation(polynomial(affine_monomials(self._program.dimension), terms))

    # Points

    def batches(self, points: Points) -> Iterable[Batch]:
        return by_cell(points, self.cells_at(points), self._record.patterns.__getitem__)

    def cells_at(self, points: Points) -> IntArray:
        """A cell of the first region whose closure holds the point.

        Scanning all sides needs every hyperplane exactly, so a few points are located by solving at each.
        """
        self._points_located += len(points)
        is_few = self._points_located * _PLANES_FOR_A_SOLVE < len(self._planes.rows)
        if is_few or len(self._owners) > _MOST_SCANNED_SIDES:
            cells = np.array([self._solved_cell(points.exact(item)) for item in range(len(points))], dtype=int)
        else:
            cells = self._scanned_cells(points)
        shadow.check("the cell at a point", lambda: list(map(self._exact_cell, points.all_exact())) == cells.tolist())
        return cells

    @cached_property
    def _table(self) -> PatternTable:
        return PatternTable.of(self._record.patterns)

    def _solved_cell(self, t: RationalArray) -> int:
        """The cells whose closures hold a point are joined by facets that hold it."""
        point = self._program.in_cube(t)
        found = self._solve(point)
        if found is False:
            return -1
        first = -1 if isinstance(found, bool) or len(found) != self._table.width else self._table.find(found[None])[0]
        waiting, holding = [int(first)] * bool(first >= 0), set()
        while waiting:
            cell = waiting.pop()
            sides = self._sides_of(cell)
            depths = self._rows(sides) @ point
            if (depths >= 0).all():
                holding.add(cell)
                waiting += [
                    other for other in self._others[sides][depths == 0].tolist() if other >= 0 and other not in holding
                ]
        return min(holding, key=lambda cell: (self._regions[cell], cell)) if holding else self._exact_cell(t)

    def _scanned_cells(self, points: Points) -> IntArray:
        """Balls find the cell, unless the point is near a facet."""
        cells, is_certain = np.zeros(len(points), dtype=int), np.ones(len(points), dtype=bool)
        batch = 1 + _ENTRIES_AT_ONCE // max(1, len(self._owners))
        for start in range(0, len(points), batch) if len(self._owners) else ():
            chosen = slice(start, start + batch)
            with np.errstate(all="ignore"):
                ends = (points[chosen].in_cube() @ self._rounded_rows).ends
            # A point's depth in a cell is the least value of that cell's rows.
            least_depths, most_depths = np.minimum.reduceat(ends, self._starts[:-1], axis=2)
            is_in_none = most_depths.max(axis=1) < 0
            cells[chosen] = np.where(is_in_none, -1, least_depths.argmax(axis=1))
            is_certain[chosen] = is_in_none | (least_depths.max(axis=1) > 0)
        for item in np.flatnonzero(~is_certain).tolist():
            cells[item] = self._exact_cell(points.exact(item))
        return cells

    @cached_property
    def _rounded_rows(self) -> Ball:
        """A column for each side."""
        planes = rounded_rows(self._planes.rows.whole)[self._side_labels]
        return Ball((planes.centre * self._signs[:, None]).T, planes.radius.T)

    def _exact_cell(self, t: RationalArray) -> int:
        signs = np.sign(self._planes.rows.whole @ self._program.in_cube(t)).astype(int)
        is_violated = signs[self._side_labels] == -self._signs
        holding = np.setdiff1d(np.arange(len(self._regions)), self._owners[is_violated])
        return int(holding[self._regions[holding].argmin()]) if len(holding) else -1

    # Two dimensions

    @cached_property
    def _edges(self) -> list[outlines.Edges]:
        return [outlines.edges_of(self.facets(cell).sides) for cell in range(len(self._regions))]

    def _stroke(self, cell: int, row: BigIntArray, other: int) -> outlines.Stroke:
        """The part of a cell's edge that it shares with another cell, or with a wall."""
        edge = self._edges[cell][tuple(row)]
        return edge if other < 0 else outlines.overlap(edge, self._edges[other][tuple(-row)])

    def polygons(self, cells: Sequence[int]) -> list[FloatArray]:
        """A region that has a hole is given in convex parts."""
        walls, inside = cube_walls(2), set(cells)
        strokes = [edge for cell in cells for row, edge in self._edges[cell].items() if row in walls]
        strokes += [
            self._stroke(cell, row, other)
            for cell in cells
            for row, others in zip(*self.facets(cell), strict=True)
            for other in others
            if other not in inside
        ]
        loops = outlines.loops(strokes) or [[start for start, _ in self._edges[cell].values()] for cell in cells]
        return [floats(self._program.from_cube(np.array(loop))) for loop in loops]

    def polylines(self, contacts: Sequence[int]) -> list[FloatArray]:
        """Each stroke runs anticlockwise around the lesser of its regions."""
        strokes = []
        for contact in contacts:
            cell, other = self._record.pairs[contact].tolist()
            row = self._plane(contact) * int(self._planes.sides[contact])
            is_lesser = self._regions[cell] < self._regions[other]
            strokes.append(self._stroke(cell, row, other) if is_lesser else self._stroke(other, -row, cell))
        return [floats(self._program.from_cube(np.array(stroke))) for stroke in outlines.joined(strokes)]
