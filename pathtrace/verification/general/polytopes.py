"""Open polytopes in the unit cube, as rows of integers that are positive on the homogeneous points (1, x)."""

import math
from fractions import Fraction
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, BoolArray
from pathtrace.arithmetic.polygons import clip, corners
from pathtrace.verification.feasibility import has_solution


class OpenPolytope:
    """The part of the cube where all `sides` are positive. `rows` are the sides, and then the cube's walls."""

    def __init__(self, sides: BigIntArray) -> None:
        self.sides = sides
        self._dimension = sides.shape[1] - 1
        one, *axes = np.eye(self._dimension + 1, dtype=object)
        self._walls = np.array([*axes, *(one - axis for axis in axes)])  # of a square, in anticlockwise order
        self.rows = np.vstack([sides, self._walls])

    @cached_property
    def _corners(self) -> BigIntArray:
        """In one or two dimensions, positive multiples of (1, x) at the corners."""
        if self._dimension == 1:
            return np.array([[end.denominator, end.numerator] for end in interval(self.rows)], dtype=object)
        edges = clip(list(map(tuple, self._walls)), map(tuple, self.sides))
        return np.array(corners(edges), dtype=object)

    def is_positive_somewhere(self, rows: BigIntArray) -> BoolArray:
        """Whether each row is positive at some point of the polytope, which must not be empty."""
        if self._dimension <= 2:
            return np.asarray((rows @ self._corners.T > 0).any(axis=1))
        most_on_cube = rows[:, 0] + np.maximum(rows[:, 1:], 0).sum(axis=1)
        return np.array([most > 0 and self._meets(row) for most, row in zip(most_on_cube, rows, strict=True)], bool)

    def _meets(self, row: BigIntArray) -> bool:
        """Whether the polytope meets the half-space row > 0. Most that it does not meet are beyond one of its sides."""
        is_opposite = (self.sides @ row < 0) & are_multiples(self.sides, row)
        return not is_opposite.any() and has_interior(np.vstack([self.rows, row]))


def interval(rows: BigIntArray) -> tuple[Fraction, Fraction]:
    """On a line, the greatest lower bound and the least upper bound among the rows."""
    lower = max(Fraction(-constant, slope) for constant, slope in rows if slope > 0)
    upper = min(Fraction(-constant, slope) for constant, slope in rows if slope < 0)
    return lower, upper


def has_interior(rows: BigIntArray) -> bool:
    """Whether rows that bound a polytope are all positive at some point."""
    is_constant = (rows[:, 1:] == 0).all(axis=1)
    if (rows[is_constant, 0] <= 0).any():
        return False
    dimension = rows.shape[1] - 1
    if dimension == 0:
        return True
    if dimension == 1:
        lower, upper = interval(rows)
        return lower < upper
    return has_solution(rows)


def on_hyperplane(rows: BigIntArray, plane: BigIntArray) -> BigIntArray:
    """Positive multiples of the rows where plane @ (1, x) = 0, with the plane's last coordinate eliminated."""
    last = np.flatnonzero(plane)[-1]
    if plane[last] < 0:
        plane = -plane
    eliminated = rows * plane[last] - np.outer(rows[:, last], plane)
    return np.delete(eliminated, last, axis=1)


def are_multiples(rows: BigIntArray, plane: BigIntArray) -> BoolArray:
    """Which rows vanish all over a hyperplane."""
    return (on_hyperplane(rows, plane) == 0).all(axis=1)


def face(rows: BigIntArray, plane: BigIntArray) -> BigIntArray:
    """The rows that cut a polytope's closure out of a hyperplane, in that hyperplane's own coordinates."""
    restricted = on_hyperplane(rows, plane)
    return restricted[(restricted != 0).any(axis=1)]


def primitive(row: BigIntArray) -> tuple[int, ...]:
    """A row with no common divisor. Two rows have the same one just when they are positive multiples of each other."""
    return tuple(row // (math.gcd(*row) or 1))
