"""The geometry of a group lasso's active groups. θ* is not piecewise rational, so all of it is numerical."""

from typing import NoReturn

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import floats, fractions
from pathtrace.engines.continuation.solver import Iterate, minimise
from pathtrace.engines.continuation.tracer import GroupAtlas, GroupProgram
from pathtrace.errors import InputError, PathtraceError
from pathtrace.frames.frame import Frame
from pathtrace.geometry.base import Geometry
from pathtrace.programs.points import Points
from pathtrace.programs.solutions import Reader

# A point on a wall or a vertex may have a pattern of its own. It is located by a step this long towards the inside.
_NUDGE = 2.0**-24


def refuse(what: str) -> NoReturn:
    raise InputError(f"the group lasso's path is not piecewise rational, and so has no {what}")


class ActiveGroups(Geometry):
    """There is one boundary for each group that turns on. θ is solved for at each point, and never interpolated."""

    program: GroupProgram
    record: GroupAtlas

    def __init__(self, frame: Frame, record: GroupAtlas) -> None:
        super().__init__(frame, record)
        self._turns = np.not_equal(*record.patterns[record.pairs.T])
        self.groups = np.flatnonzero(self._turns.any(axis=0))
        self.region_count, self.boundary_count = len(record.patterns), len(self.groups)

    def pattern(self, region: int) -> Array:
        return self.record.patterns[region]

    @property
    def pairs(self) -> Array:
        return self.record.pairs

    def pairs_on(self, boundary: int) -> Array:
        return self.pairs[self._turns[:, self.groups[boundary]]]

    def formula(self, region: int) -> NoReturn:
        refuse("formulas")

    def equation(self, boundary: int) -> NoReturn:
        refuse("polynomials for its boundaries")

    def interior(self, region: int) -> Array:
        return fractions(self.record.points[region])

    @property
    def knots(self) -> Array:
        return self.record.breaks[1:-1].copy() if self.frame.dimension == 1 else super().knots

    @property
    def piece_regions(self) -> Array:
        return self.record.pieces if self.frame.dimension == 1 else super().piece_regions

    def polygons(self, region: int) -> list[Array]:
        return self._lines(region) if self.frame.dimension == 2 else super().polygons(region)

    def polylines(self, boundary: int) -> list[Array]:
        return self._lines(~self.groups[boundary]) if self.frame.dimension == 2 else super().polylines(boundary)

    def _lines(self, owner: int) -> list[Array]:
        return [self.record.lines[line].copy() for line in np.flatnonzero(self.record.owners == owner)]

    def locate(self, points: Points) -> Array:
        if self.frame.dimension == 1:
            return self.piece_regions[np.searchsorted(self.knots, floats(points.all_exact()[:, 0]))]
        return np.array([self._region_at(alpha) for alpha in self._alphas(points)], dtype=int)

    def answer(self, points: Points, read: Reader, tolerance: float) -> Array:
        (theta, dual), radii = np.empty((2, len(points), self.problem.theta_size)), None
        for k, alpha in enumerate(alphas := self._alphas(points)):
            point = self._minimiser(alpha, radii)
            theta[k], dual[k], radii = point.theta / self.problem.deviations, point.v, point.radii
        return self.problem.read_out(read, alphas, theta, dual)

    def _alphas(self, points: Points) -> Array:
        return np.maximum(self.frame.alpha_at(floats(points.all_exact())), 0.0)

    def _minimiser(self, alpha: Array, radii: Array | None = None) -> Iterate:
        """Where a weight reaches zero, the limit from inside."""
        inner = self.program.alpha(self.record.points[0])
        if np.any((alpha == 0) & (inner > 0)):
            alpha = alpha + self.program.rim * (inner - alpha)
        return minimise(self.program.form, alpha, radii)

    def _region_at(self, alpha: Array) -> int:
        for target in (alpha, *self.program.alpha(self.record.points)):
            active = self._minimiser(alpha + _NUDGE * (target - alpha)).active
            if (matches := (self.record.patterns == active).all(axis=1)).any():
                return int(matches.argmax())
        raise PathtraceError(f"alpha = {alpha} is in a region too small for this map: trace a smaller domain around it")
