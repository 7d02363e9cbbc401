"""Convex cells whose hyperplanes the record states, as the general form's does.

A region may be made of several cells, and the cells may leave an infeasible part of the domain uncovered.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.cubes import cube_walls, primitive
from pathtrace.arithmetic.rationals import floats, integers, ratios
from pathtrace.certify import shadow
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import rounding_error
from pathtrace.enumeration.records import Cells
from pathtrace.geometry import outlines
from pathtrace.geometry.answers import Equation, Facets, by_cell
from pathtrace.geometry.formulas import affine_monomials, polynomial
from pathtrace.geometry.interiors import point_inside
from pathtrace.geometry.shapes.base import Shapes
from pathtrace.programs.base import Program
from pathtrace.programs.points import Batch, Points

_ENTRIES_AT_ONCE = 2**22


class StatedShapes(Shapes):
    """Each contact gives a side to each of its cells. The sides of one cell follow each other."""

    def __init__(self, program: Program, record: Cells) -> None:
        assert record.planes is not None and record.labels is not None and record.regions is not None
        self._program, self._record = program, record
        self._planes, self._labels, self._regions = record.planes, record.labels, record.regions
        self._owners, self._side_labels, self._signs, self._others = record.sided_contacts().T
        self._starts = np.searchsorted(self._owners, np.arange(len(record.patterns) + 1))

    @cached_property
    def _rows(self) -> BigIntArray:
        """For each side, a row on (1, v) that is positive inside its cell."""
        return self._planes.rows[self._side_labels] * self._signs[:, None].astype(object)

    def _sides_of(self, cell: int) -> range:
        return range(self._starts[cell], self._starts[cell + 1])

    def facets(self, cell: int) -> Facets:
        beyond = defaultdict(list)
        for side in self._sides_of(cell):
            beyond[tuple(self._rows[side])].append(int(self._others[side]))
        return Facets(np.array(list(beyond), dtype=object).reshape(-1, self._program.dimension + 1), [*beyond.values()])

    def interior(self, cell: int) -> RationalArray:
        return point_inside(self._program, self.facets(cell).sides)

    def equation(self, contact: int) -> Equation:
        """Its first slope that is not 0 is positive."""
        row, _ = integers(self._planes.rows[self._labels[contact]] @ self._program.to_cube)
        first_slope = next(slope for slope in row[1:] if slope)
        terms = primitive(row if first_slope > 0 else -row)
        return Equation(polynomial(affine_monomials(self._program.dimension), terms))

    # Points

    def batches(self, points: Points) -> Iterable[Batch]:
        return by_cell(points, self.cells_at(points), self._record.patterns.__getitem__)

    def cells_at(self, points: Points) -> IntArray:
        """A cell of the first region whose closure holds the point. Balls find it, unless it is near a facet."""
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
        shadow.check("the cell at a point", lambda: list(map(self._exact_cell, points.all_exact())) == cells.tolist())
        return cells

    @cached_property
    def _rounded_rows(self) -> Ball:
        """A column for each side, scaled by a power of two."""
        sizes = np.array([max(map(abs, row)).bit_length() for row in self._rows], dtype=int)
        centre = ratios(self._rows, 1, -sizes[:, None])
        return Ball(centre.T, np.where(self._rows == 0, 0, rounding_error(centre, 1)).T)

    def _exact_cell(self, t: RationalArray) -> int:
        signs = np.sign(self._planes.rows @ self._program.in_cube(t)).astype(int)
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
            self._stroke(cell, self._rows[side], self._others[side])
            for cell in cells
            for side in self._sides_of(cell)
            if self._others[side] not in inside
        ]
        loops = outlines.loops(strokes) or [[start for start, _ in self._edges[cell].values()] for cell in cells]
        return [floats(self._program.from_cube(np.array(loop))) for loop in loops]

    def polylines(self, contacts: Sequence[int]) -> list[FloatArray]:
        """Each stroke runs anticlockwise around the lesser of its regions."""
        strokes = []
        for contact in contacts:
            cell, other = self._record.pairs[contact].tolist()
            row = self._planes.rows[self._labels[contact]] * int(self._planes.sides[contact])
            is_lesser = self._regions[cell] < self._regions[other]
            strokes.append(self._stroke(cell, row, other) if is_lesser else self._stroke(other, -row, cell))
        return [floats(self._program.from_cube(np.array(stroke))) for stroke in outlines.joined(strokes)]
