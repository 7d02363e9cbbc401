"""Whether strict inequalities Rx > 0 have a solution, for a matrix R of integers.

By Gordan's theorem either there is such an x, or Rᵀy = 0 for some y ≥ 0 other than 0, and never both. Floats guess
at each of the two, and integers check the guesses. Where both fail, an exact simplex method decides.
"""

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, FloatArray
from pathtrace.arithmetic.matrices import null_space
from pathtrace.arithmetic.rationals import integers


def has_solution(rows: BigIntArray) -> bool:
    """Whether some x makes every entry of rows @ x positive."""
    if not np.all(np.any(rows != 0, axis=1)):
        return False
    guess, support = _guess(rows)
    x, _ = integers(guess)
    if np.all(rows @ x > 0):
        return True
    if any(np.all(y >= 0) or np.all(y <= 0) for y in null_space(rows[support].T)):
        return False
    return not _surrounds_origin(rows)


def _guess(rows: BigIntArray) -> tuple[FloatArray, BoolArray]:
    """The point of the rows' convex hull nearest to the origin, after scaling, and the rows that carry it.

    If that point is not the origin, it is an x. If it is, those rows are the support of a y.
    """
    from scipy.optimize import nnls

    scaled = (rows / np.abs(rows).max(axis=1, keepdims=True)).astype(float)
    units = _typical_entries(scaled)
    scaled /= units
    scaled /= np.linalg.norm(scaled, axis=1, keepdims=True)
    try:
        y, _ = nnls(np.vstack([scaled.T, np.ones(len(rows))]), np.eye(len(units) + 1)[-1])
    except RuntimeError:  # out of iterations: any guess will do
        y = np.ones(len(rows))
    return y @ scaled / units, y > 0


def _typical_entries(matrix: FloatArray) -> FloatArray:
    """The geometric mean of the non-zero entries of each column, kept well inside the range of floats."""
    _, exponents = np.frexp(matrix)
    present = np.count_nonzero(matrix, axis=0)
    means = exponents.sum(axis=0) / np.maximum(present, 1)
    return np.exp2(means.clip(-300, 0))


def _surrounds_origin(rows: BigIntArray) -> bool:
    """Whether Rᵀy = 0 and Σy = 1 for some y ≥ 0, by phase one of the simplex method.

    The tableau has a row for each equation, with its right side last. Each equation starts with an artificial variable
    of its own, and the last row is their sum, which can be brought to 0 just when there is such a y. Pivots are
    fraction-free: every entry stays a minor of the first tableau, so each division is exact. Bland's rule cannot cycle.
    """
    count, size = rows.shape
    table = np.zeros((size + 2, count + 1), dtype=object)
    table[:size, :count] = rows.T
    table[size] = 1
    table[-1] = table.sum(axis=0)
    basic = list(range(-size - 1, 0))  # the variable of each row, where the artificial ones are negative
    previous_pivot = 1
    while table[-1, -1] != 0:
        improving = np.flatnonzero(table[-1, :-1] > 0)
        if not len(improving):
            return False
        column = improving[0]
        row = _leaving_row(table[:-1, -1], table[:-1, column], basic)
        pivot_row = table[row].copy()
        table = (pivot_row[column] * table - np.outer(table[:, column], pivot_row)) // previous_pivot
        table[row] = pivot_row
        basic[row] = column
        previous_pivot = pivot_row[column]
    return True


def _leaving_row(values: BigIntArray, rates: BigIntArray, basic: list[int]) -> int:
    """The row with the least value/rate among those whose rate is positive. A tie goes to the lowest variable."""
    best, *others = sorted(np.flatnonzero(rates > 0).tolist(), key=lambda row: basic[row])
    for row in others:
        if values[row] * rates[best] < values[best] * rates[row]:
            best = row
    return best
