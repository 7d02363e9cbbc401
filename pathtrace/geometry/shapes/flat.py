"""The cells of the box form at a fixed ρ: polytopes, whose inequalities are their patterns' slacks."""

from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, RationalArray
from pathtrace.arithmetic.cubes import cube_walls
from pathtrace.arithmetic.polygons import Line, clip, corners
from pathtrace.arithmetic.rationals import floats
from pathtrace.engines.polyhedra.polytopes import Polytopes
from pathtrace.enumeration.records import Cells
from pathtrace.geometry.answers import Equation
from pathtrace.geometry.formulas import affine_monomials, polynomial
from pathtrace.geometry.interiors import point_inside
from pathtrace.geometry.shapes.box import BoxShapes
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import AffineLaws

_BITS = 256


class _Polygon(NamedTuple):
    corners: FloatArray
    """In the domain's coordinates, anticlockwise."""
    slacks: list[list[int]]
    """For each corner, the slacks that vanish on the edge that ends there."""


class FlatShapes(BoxShapes):
    def __init__(self, program: BoxProgram, record: Cells) -> None:
        super().__init__(program, record)
        self._polygons: dict[int, _Polygon] = {}

    @cached_property
    def _polytopes(self) -> Polytopes:
        return Polytopes(self.program)

    @cached_property
    def _laws(self) -> AffineLaws:
        return AffineLaws(self.program)

    def _inequalities(self, cell: int) -> dict[Line, list[int]]:
        return self._polytopes.inequalities(self.record.patterns[cell]) or {}

    def equation(self, contact: int) -> Equation:
        terms = self._laws.boundary(*self.slack_on(contact))
        return Equation(polynomial(affine_monomials(self.program.dimension), terms))

    def interior(self, cell: int) -> RationalArray:
        sides = np.array(list(self._inequalities(cell)), dtype=object)
        return point_inside(self.program, sides.reshape(-1, self.program.dimension + 1))

    def outlines(self, cell: int) -> list[FloatArray]:
        return [self._polygon(cell).corners.copy()]

    def lines(self, contact: int) -> list[FloatArray]:
        polygon, slack = self._polygon(int(self.record.pairs[contact, 0])), self.record.slacks[contact]
        return [polygon.corners[[edge - 1, edge]] for edge, slacks in enumerate(polygon.slacks) if slack in slacks]

    def _polygon(self, cell: int) -> _Polygon:
        if cell not in self._polygons:
            exact = self._inequalities(cell)
            inequalities = {_shortened(line): slacks for line, slacks in exact.items()}
            edges = clip(cube_walls(2), inequalities)
            if not edges:  # only shortening can leave nothing, of a region far too thin to draw
                inequalities = exact
                edges = clip(cube_walls(2), exact)
            in_cube = np.array([[Fraction(x, w), Fraction(y, w)] for w, x, y in corners(edges)])
            slacks = [inequalities.get(edge, []) for edge in edges]
            self._polygons[cell] = _Polygon(floats(self.program.from_cube(in_cube)), slacks)
        return self._polygons[cell]


def _shortened(line: Line) -> Line:
    """The line to far more digits than the floats that are drawn. Its thousands of further bits only cost time."""
    excess = max(0, min(abs(term).bit_length() for term in line if term) - _BITS)
    return tuple(term >> excess for term in line)
