"""Coordinates in which a thin flat cell is not thin.

With the cell's steepest margins themselves for coordinates, it fills much of a unit cube.
"""

from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, RationalArray
from pathtrace.arithmetic.rationals import fractions
from pathtrace.tuning.polytopes import least_value

# A margin becomes a coordinate if it varies so many times more over the cube than over the cell.
_GAIN = 4


def fitted_cube(sides: BigIntArray, margins: BigIntArray) -> RationalArray:
    """An exact matrix M such that each v with sides @ (1, v) ≥ 0 is (1, s) @ M for some s in the unit cube.

    `margins` has a column on (1, v) for each function that should not be much steeper on the cube than on the cell.
    The cube starts as the least box around the cell. Each later step leaves all but one coordinate as they are, and
    makes that one run from 0 to 1 over the cell, so the cube always holds the cell.
    """
    size = sides.shape[1] - 1
    matrix = identity = fractions(np.eye(size + 1))
    for axis in range(size):
        matrix, _ = _with_coordinate(matrix, sides, identity[axis + 1], axis)
    for _ in range(size):
        functions = matrix @ margins
        steepest = functions[:, abs(functions[1:]).sum(axis=0).argmax()]
        over_cube = abs(steepest[1:]).sum()
        if not over_cube:
            break
        tighter, over_cell = _with_coordinate(matrix, sides, steepest, int(abs(steepest[1:]).argmax()))
        if _GAIN * over_cell > over_cube:
            break
        matrix = tighter
    return matrix


def _with_coordinate(
    matrix: RationalArray, sides: BigIntArray, function: RationalArray, axis: int
) -> tuple[RationalArray, Fraction]:
    """Put for one coordinate a function of them all, scaled so that it runs from 0 to 1 over the cell.

    Returns the new matrix, and the length of the function's range.
    """
    rows = sides @ matrix.T
    least = least_value(function, rows)
    most = -least_value(-function, rows)
    # The old coordinate is (least + (most − least) · the new one − the function's other terms) / its own slope.
    column = -function
    column[0] += least
    column[axis + 1] = most - least
    change = fractions(np.eye(len(matrix)))
    change[:, axis + 1] = column / function[axis + 1]
    return change @ matrix, most - least
