"""Open polytopes in the unit cube, as rows of integers that are positive on the homogeneous points (1, x)."""

from fractions import Fraction
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.polygons import clip, corners
from pathtrace.verification.feasibility import has_solution


class Solid:
    """The part of the cube where all `sides` are positive."""

    def __init__(self, sides: Array) -> None:
        one, *axes = np.eye(sides.shape[1], dtype=object)
        self.sides, self._walls = sides, np.array([*axes, *(one - axis for axis in axes)])
        self.rows = np.vstack([sides, self._walls])

    @cached_property
    def _corners(self) -> Array:
        if self.rows.shape[1] == 2:
            return np.array([[end.denominator, end.numerator] for end in interval(self.rows)], dtype=object)
        return np.array(corners(clip(list(map(tuple, self._walls)), map(tuple, self.sides))), dtype=object)

    def reaches(self, rows: Array) -> Array:
        """Whether each row is positive somewhere in the solid, which must not be empty."""
        if self.rows.shape[1] <= 3:
            return np.asarray((rows @ self._corners.T > 0).any(axis=1))
        possible = rows[:, 0] + np.maximum(rows[:, 1:], 0).sum(axis=1) > 0
        return np.array([may and self._reaches(row) for may, row in zip(possible, rows, strict=True)], dtype=bool)

    def _reaches(self, row: Array) -> bool:
        is_outer_side = (self.sides @ row < 0) & (on_hyperplane(self.sides, row) == 0).all(axis=1)
        return not is_outer_side.any() and has_interior(np.vstack([self.rows, row]))


def interval(rows: Array) -> tuple[Fraction, Fraction]:
    """On a line, the greatest lower bound and the least upper bound among the rows."""
    lower, upper = ([Fraction(-constant, slope) for constant, slope in rows if side * slope > 0] for side in (1, -1))
    return max(lower), min(upper)


def has_interior(rows: Array) -> bool:
    """Whether rows that bound a polytope are all positive at some point."""
    is_constant = (rows[:, 1:] == 0).all(axis=1)
    if (rows[is_constant, 0] <= 0).any():
        return False
    if rows.shape[1] == 2:
        lower, upper = interval(rows)
        return lower < upper
    return rows.shape[1] == 1 or has_solution(rows)


def on_hyperplane(rows: Array, plane: Array) -> Array:
    """Positive multiples of the rows where plane @ (1, x) = 0, with one coordinate eliminated."""
    last = np.flatnonzero(plane)[-1]
    return np.delete(
        rows * abs(plane[last]) - np.outer(rows[:, last], plane if plane[last] > 0 else -plane), last, axis=1
    )
