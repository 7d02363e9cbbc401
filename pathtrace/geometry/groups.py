"""The geometry of a group lasso's active groups. θ* is not piecewise rational, so all of it is numerical.

Its boundaries are groups, and not knots or curves with equations. So neither exact geometry can hold it.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import NoReturn

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.rationals import floats, fractions
from pathtrace.enumeration.records import GroupMap
from pathtrace.errors import PathtraceError
from pathtrace.geometry.answers import Interval
from pathtrace.geometry.base import Geometry, Outlines, Pieces
from pathtrace.geometry.laws.base import RegionLaws
from pathtrace.programs.group_solver import Iterate, minimise
from pathtrace.programs.groups import GroupProgram, read_out, refuse
from pathtrace.programs.points import Points
from pathtrace.programs.solutions import Reader

# A point on a wall or a vertex may have a pattern of its own. It is located by a step this long towards the inside.
_NUDGE = 2.0**-24


class NumericalLaws(RegionLaws):
    program: GroupProgram

    def __init__(self, program: GroupProgram) -> None:
        self.program = program

    def formula(self, pattern: IntArray, names: Sequence[str]) -> NoReturn:
        refuse("formulas")


class GroupGeometry(Geometry):
    """There is one boundary for each group that turns on. θ is solved for at each point, and never interpolated."""

    program: GroupProgram
    record: GroupMap

    def __init__(self, laws: NumericalLaws, record: GroupMap) -> None:
        super().__init__(laws, len(record.patterns), None, None)
        self.record = record
        self._turns = np.not_equal(*record.patterns[record.pairs.T])
        self.groups = np.flatnonzero(self._turns.any(axis=0))
        self.boundary_count = len(self.groups)

    def cell_pattern(self, cell: int) -> IntArray:
        return self.record.patterns[cell]

    def cell_interior(self, cell: int) -> RationalArray:
        return fractions(self.record.points[cell])

    @property
    def pairs(self) -> IntArray:
        return self.record.pairs

    def pairs_on(self, boundary: int) -> IntArray:
        return self.pairs[self._turns[:, self.groups[boundary]]]

    def entry_on(self, boundary: int) -> int:
        return int(self.groups[boundary])

    def equation(self, boundary: int) -> NoReturn:
        refuse("polynomials for its boundaries")

    def level(self, boundary: int) -> None:
        return None

    def facets(self, cell: int) -> NoReturn:
        refuse("facets")

    def answer(self, points: Points, read: Reader, tolerance: float) -> FloatArray:
        """Each point starts from the solution at the one before."""
        program, alphas = self.program, self.alphas(points)
        theta, dual = np.empty((2, len(points), len(program.deviations)))
        radii = None
        for item, alpha in enumerate(alphas):
            found = self.minimiser(alpha, radii)
            theta[item], dual[item], radii = found.theta / program.deviations, found.v, found.radii
        return read_out(read, alphas * program.form.norms(theta * program.deviations), theta, dual)

    def alphas(self, points: Points) -> FloatArray:
        return self.program.alpha(floats(points.all_exact()))

    def minimiser(self, alpha: FloatArray, radii: FloatArray | None = None) -> Iterate:
        """Where a weight reaches zero, the limit from inside."""
        inner = self.program.alpha(self.record.points[0])
        if np.any((alpha == 0) & (inner > 0)):
            alpha = alpha + self.program.rim * (inner - alpha)
        return minimise(self.program.form, alpha, radii)


class GroupSegment(GroupGeometry, Pieces):
    def cells_at(self, points: Points) -> IntArray:
        return self.piece_regions[np.searchsorted(self.knots, floats(points.all_exact()[:, 0]))]

    @property
    def piece_regions(self) -> IntArray:
        return self.record.pieces

    @property
    def extent(self) -> Interval:
        return self.program.ends

    @property
    def knots(self) -> FloatArray:
        return self.record.breaks[1:-1].copy()

    @property
    def origin(self) -> Fraction:
        return Fraction(0)

    @property
    def offsets(self) -> FloatArray:
        return self.knots

    @property
    def jumps(self) -> list[Interval]:
        return []

    def exact_knot(self, index: int) -> NoReturn:
        refuse("exact knots")

    def bracket(self, index: int) -> NoReturn:
        refuse("exact knots")

    def least_freedoms(self) -> NoReturn:
        refuse("degrees of freedom")


class GroupPlane(GroupGeometry, Outlines):
    def polygons(self, region: int) -> list[FloatArray]:
        return self._lines(region)

    def polylines(self, boundary: int) -> list[FloatArray]:
        return self._lines(~self.groups[boundary])

    def _lines(self, owner: int) -> list[FloatArray]:
        return [self.record.lines[line].copy() for line in np.flatnonzero(self.record.owners == owner)]

    def cells_at(self, points: Points) -> IntArray:
        return np.array([self._region_at(alpha) for alpha in self.alphas(points)], dtype=int)

    def _region_at(self, alpha: FloatArray) -> int:
        for target in (alpha, *self.program.alpha(self.record.points)):
            active = self.minimiser(alpha + _NUDGE * (target - alpha)).active
            matches = (self.record.patterns == active).all(axis=1)
            if matches.any():
                return int(matches.argmax())
        raise PathtraceError(f"alpha = {alpha} is in a region too small for this map: trace a smaller domain around it")
