"""Coordinates in which a thin flat region is not thin.

Across a *sliver*, θ changes by an ordinary amount within a tiny distance. No box that is wider than the sliver has a
useful tangent, and no box's centre falls inside it. But in coordinates that are the steepest margins themselves, the
sliver fills much of a unit cube, and branch and bound treats it like any other region.
"""

from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.cubes import cube_walls
from pathtrace.arithmetic.rationals import fractions
from pathtrace.methods import solve_exactly
from pathtrace.programs.general import GeneralProgram

# A margin becomes a coordinate if it varies so many times more over the cube than over the region.
_GAIN = 4


def walled(sides: Array) -> Array:
    """A region's sides together with those of the unit cube."""
    return np.vstack([sides, np.array(cube_walls(sides.shape[1] - 1), dtype=object)])


def fitted_cube(sides: Array, margins: Array) -> Array:
    """An exact matrix M such that each v with sides @ (1, v) ≥ 0 is (1, s) @ M for some s in the unit cube.

    `margins` has a column on (1, v) for each function that should not be much steeper on the cube than on the region.
    """
    size = sides.shape[1] - 1
    matrix = fractions(np.eye(size + 1))
    for axis in range(size):
        matrix = _with_coordinate(matrix, sides, fractions(np.eye(size + 1)[axis + 1]), axis)[0]
    for _ in range(size):
        functions = matrix @ margins
        steepest = functions[:, abs(functions[1:]).sum(axis=0).argmax()]
        swing = abs(steepest[1:]).sum()
        if not swing:
            break
        tighter, length = _with_coordinate(matrix, sides, steepest, int(abs(steepest[1:]).argmax()))
        if _GAIN * length > swing:
            break
        matrix = tighter
    return matrix


def _with_coordinate(matrix: Array, sides: Array, function: Array, axis: int) -> tuple[Array, Fraction]:
    """Put for one coordinate a function of them all, scaled so that it runs from 0 to 1 over the region.

    Returns the new matrix, and the length of the function's range.
    """
    rows = sides @ matrix.T
    least, most = _least(function, rows), -_least(-function, rows)
    # The old coordinate is (least + (most − least) · the new one − the function's other terms) / its own slope.
    column = -function.copy()
    column[0] += least
    column[axis + 1] = most - least
    change = fractions(np.eye(len(matrix)))
    change[:, axis + 1] = column / function[axis + 1]
    return change @ matrix, most - least


def _least(function: Array, rows: Array) -> Fraction:
    """The least of function @ (1, s) where rows @ (1, s) ≥ 0."""
    size, no_slopes, no_ends = len(function) - 1, np.zeros((len(rows), 1), dtype=object), fractions([])
    infinite = np.tile([False, True], (len(rows), 1))
    tables = np.zeros((size, size)), function[1:, None], rows[:, 1:], -rows[:, :1], no_slopes, no_slopes
    return Fraction(function @ np.append(1, solve_exactly(GeneralProgram(*tables, infinite, no_ends, no_ends, 0))[0]))
