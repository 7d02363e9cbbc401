"""What geometries, their laws and their shapes answer with."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.algebraic import Root
from pathtrace.arithmetic.arrays import BigIntArray, IntArray
from pathtrace.arithmetic.polynomials import Ratios
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.errors import InfeasiblePointError
from pathtrace.geometry.formulas import Polynomial
from pathtrace.programs.points import Batch, Points

Interval = tuple[Fraction, Fraction]


class Equation(NamedTuple):
    """A boundary, exactly."""

    polynomial: Polynomial
    root: Root | None = None
    """The value of the last coordinate, if the boundary just fixes that."""


class Facets(NamedTuple):
    """The facets that a cell has inside the unit cube of the domain."""

    sides: BigIntArray
    """For each, a row on (1, v) that is positive inside the cell."""
    beyond: list[list[int]]
    """For each, the cells that it faces. −1 − k stands for the infeasible side of wall k."""


class AffineTheta(NamedTuple):
    """θ = (1, v) @ theta on a cell, for v in the unit cube of the domain."""

    theta: Quotient
    sides: BigIntArray | None
    """Rows on (1, v) that are not negative just on the cell, if its law gives them. Otherwise its `Facets` do."""


class Optimum(NamedTuple):
    """A cell's x, its dual u, and the dual v of the program for the least norm. Each entry is a row on the cube."""

    x: Quotient
    u: Quotient
    v: Quotient


class RationalOptimum(NamedTuple):
    """The same where the Hessian varies. Each entry is a quotient of polynomials in t."""

    x: Ratios
    u: Ratios
    v: Ratios


def require_feasible(points: Points, cells: IntArray) -> None:
    """Refuse points for which a search has found the cell −1."""
    if (cells < 0).any():
        raise InfeasiblePointError(tuple(points.exact(int((cells < 0).argmax()))))


def by_cell(points: Points, cells: IntArray, pattern_of: Callable[[int], IntArray]) -> Iterator[Batch]:
    """A batch for each cell that holds any of the points. Without points there is one, to tell an answer's width."""
    require_feasible(points, cells)
    order = np.argsort(cells, kind="stable")
    for items in np.split(order, np.flatnonzero(np.diff(cells[order])) + 1):
        cell = int(cells[items[0]]) if len(items) else 0
        yield items, pattern_of(cell)[None]
