"""Polytopes in the unit cube, exactly. Each is given by rows of integers that are positive on (1, v) inside it."""

import math
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, IntArray
from pathtrace.arithmetic.rationals import integers
from pathtrace.arithmetic.simplex import interior_point

HalfSpace = tuple[int, ...]

# This only steers. Rows of so many bits still tell apart what floats cannot.
_SHORT_BITS = 80


def primitive(row: BigIntArray) -> tuple[int, ...]:
    """The row divided by the greatest common divisor of its entries."""
    divisor = math.gcd(*row) or 1
    return tuple(entry // divisor for entry in row)


def negated(side: HalfSpace) -> HalfSpace:
    return tuple(-entry for entry in side)


def cube_walls(dimension: int) -> list[HalfSpace]:
    """vᵢ > 0 for each i, and then 1 − vᵢ > 0. For a square, that order is anticlockwise."""
    identity = np.eye(dimension + 1, dtype=int)
    one, coordinates = identity[0], identity[1:]
    return [tuple(row) for row in np.vstack([coordinates, one - coordinates]).tolist()]


def cutting(rows: BigIntArray) -> IntArray:
    """The indices of the rows that are negative somewhere on the cube."""
    return np.flatnonzero(rows[:, 0] + np.minimum(rows[:, 1:], 0).sum(axis=1) < 0)


class PointSearch(NamedTuple):
    """A point (w, wv) in integers with w > 0, or None; and the indices of the rows that the search had to take in."""

    point: BigIntArray | None
    joined: list[int]


def search_within(needed: BigIntArray, others: BigIntArray) -> PointSearch:
    """Look for a point at which all rows are positive. The needed rows must bound the search, as the walls do.

    Few of the others matter, so each joins the linear program only once a point has violated it. If some of the rows
    have no point, neither have all.
    """
    joined: list[int] = []
    while True:
        found = interior_point(np.vstack([needed, others[joined]]) if joined else needed)
        if found is None:
            return PointSearch(None, joined)
        point, _ = integers(np.append(1, found))
        violated = np.flatnonzero(others @ point <= 0)
        if not len(violated):
            return PointSearch(point, joined)
        joined += violated[: len(found)].tolist()


def point_within(needed: list[HalfSpace], others: BigIntArray) -> BigIntArray | None:
    """A point as `search_within` finds it, or None.

    Long rows make slow pivots. So they are first rounded down, which only takes from the polytope since v ≥ 0, and
    then up, which only adds to it.
    """
    rows = np.array(needed, dtype=object)
    excess = np.array([[max(0, max(map(abs, row)).bit_length() - _SHORT_BITS)] for row in needed], dtype=object)
    if excess.any():
        point = search_within(rows >> excess, others).point
        if point is not None or search_within(-(-rows >> excess), others).point is None:
            return point
    return search_within(rows, others).point


def walled(sides: BigIntArray) -> BigIntArray:
    """A cell's sides together with those of the unit cube."""
    return np.vstack([sides, np.array(cube_walls(sides.shape[1] - 1), dtype=object)])
