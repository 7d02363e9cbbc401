"""Polytopes in the unit cube, exactly. Each is given by rows of integers that are positive on (1, v) inside it."""

import math

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, IntArray
from pathtrace.arithmetic.rationals import integers
from pathtrace.arithmetic.simplex import interior_point

HalfSpace = tuple[int, ...]


def primitive(row: BigIntArray) -> tuple[int, ...]:
    """The row divided by the greatest common divisor of its entries."""
    divisor = math.gcd(*row) or 1
    return tuple(entry // divisor for entry in row)


def negated(side: HalfSpace) -> HalfSpace:
    return tuple(-entry for entry in side)


def cube_walls(dimension: int) -> list[HalfSpace]:
    edges = np.eye(dimension + 1, dtype=int)
    return [tuple(row) for row in np.vstack([edges[1:], edges[0] - edges[1:]]).tolist()]


def cutting(rows: BigIntArray) -> IntArray:
    """The indices of the rows that are negative somewhere on the cube."""
    return np.flatnonzero(rows[:, 0] + np.minimum(rows[:, 1:], 0).sum(axis=1) < 0)


def point_within(needed: list[HalfSpace], others: BigIntArray) -> BigIntArray | None:
    """A homogeneous point at which all rows are positive. Each of the others joins only once it is violated."""
    rows = np.array(needed, dtype=object)
    while (found := interior_point(rows)) is not None:
        point = integers(np.append(1, found))[0]
        if not len(violated := np.flatnonzero(others @ point <= 0)):
            return point
        rows = np.vstack([rows, others[violated[: len(found)]]])
    return None
