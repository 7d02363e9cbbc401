"""Polyhedral regions: their hyperplanes, interior points and, in two dimensions, polygons."""

from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.polygons import Line, clip, corners
from pathtrace.arithmetic.rationals import floats
from pathtrace.engines.polyhedra.polytopes import Polytopes
from pathtrace.enumeration.records import Cells
from pathtrace.frames.frame import Frame
from pathtrace.geometry.formulas import Polynomial, affine_monomials, polynomial
from pathtrace.geometry.laws import AffineGeometry
from pathtrace.geometry.tiles import Tiles

_BITS = 256


class FlatTiles(AffineGeometry, Tiles):
    def __init__(self, frame: Frame, cells: Cells) -> None:
        super().__init__(frame, cells)
        self._outlines: dict[int, tuple[Array, list[list[int]]]] = {}

    @cached_property
    def polytopes(self) -> Polytopes:
        return Polytopes(self.program)

    def equation(self, boundary: int) -> tuple[Polynomial, None]:
        terms: Any = self.equations[int(self.contacts(boundary)[0])]
        return polynomial(affine_monomials(self.frame.dimension), terms), None

    def interior(self, region: int) -> Array:
        pattern = self.record.patterns[region]
        centre = self._coordinates(self.polytopes.centre(pattern))
        rows = np.array([*(self.polytopes.inequalities(pattern) or {}), *self.polytopes.walls], dtype=object)
        if np.isfinite(floats(centre)).all():
            short = np.array([Fraction(value) for value in floats(centre)])
            if (rows @ np.append(1, (short - self.program.lo) / (self.program.hi - self.program.lo)) > 0).all():
                return short
        return centre

    def polygons(self, region: int) -> list[Array]:
        return [self._outline(region)[0].copy()] if self.frame.dimension == 2 else super().polygons(region)

    def _contact_lines(self, contact: int) -> list[Array]:
        points, slacks = self._outline(int(self.record.pairs[contact, 0]))
        return [points[[edge - 1, edge]] for edge, found in enumerate(slacks) if self.record.slacks[contact] in found]

    def _coordinates(self, in_cube: Array) -> Array:
        return self.program.lo + in_cube * (self.program.hi - self.program.lo)

    def _outline(self, region: int) -> tuple[Array, list[list[int]]]:
        """The corners, anticlockwise, and the slacks that vanish on the edge that ends at each."""
        if region not in self._outlines:
            exact = self.polytopes.inequalities(self.record.patterns[region]) or {}
            inequalities = {_shortened(line): slacks for line, slacks in exact.items()}
            # Only shortening can leave nothing, of a region far too thin to draw.
            edges = clip(self.polytopes.walls, inequalities) or clip(self.polytopes.walls, inequalities := exact)
            points = np.array([[Fraction(x, w), Fraction(y, w)] for w, x, y in corners(edges)])
            self._outlines[region] = floats(self._coordinates(points)), [inequalities.get(edge, []) for edge in edges]
        return self._outlines[region]


def _shortened(line: Line) -> Line:
    """The line to far more digits than the floats that are drawn. Its thousands of further bits only cost time."""
    excess = max(0, min(abs(term).bit_length() for term in line if term) - _BITS)
    return tuple(term >> excess for term in line)
