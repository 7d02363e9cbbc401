"""Whether strict inequalities Rx > 0 have a solution, for a matrix R of integers.

By Gordan's theorem either there is such an x, or Rᵀy = 0 for some y ≥ 0 other than 0. Floats guess one of the two
witnesses, and integers check it. Where the guess fails, an exact simplex method decides.
"""

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.matrices import null_space
from pathtrace.arithmetic.rationals import integers


def has_solution(rows: Array) -> bool:
    """Whether some x makes every entry of rows @ x positive."""
    if not np.all(np.any(rows != 0, axis=1)):
        return False
    x, support = _guess(rows)
    if np.all(rows @ integers(x)[0] > 0):
        return True
    if any(np.all(y >= 0) or np.all(y <= 0) for y in null_space(rows[support].T)):
        return False
    return not _surrounds_origin(rows)


def _guess(rows: Array) -> tuple[Array, Array]:
    """The point of the rows' convex hull nearest to the origin, after scaling, and the rows that carry it."""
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


def _typical_entries(matrix: Array) -> Array:
    """The geometric mean of the non-zero entries of each column, kept well inside the range of floats."""
    present = matrix != 0
    return np.exp2((np.frexp(matrix)[1].sum(axis=0) / np.maximum(present.sum(axis=0), 1)).clip(-300, 0))


def _surrounds_origin(rows: Array) -> bool:
    """Whether Rᵀy = 0 and Σy = 1 for some y ≥ 0: phase one of the simplex method, fraction-free, by Bland's rule."""
    count, size = rows.shape
    table = np.zeros((size + 2, count + 1), dtype=object)
    table[:size, :count], table[size] = rows.T, 1
    table[-1] = table.sum(axis=0)
    basis, previous = list(range(-size - 1, 0)), 1
    while table[-1, -1] and len(improving := np.flatnonzero(table[-1, :-1] > 0)):
        column = improving[0]
        row = _leaving_row(table[:-1, -1], table[:-1, column], basis)
        pivot_row = table[row].copy()
        table = (pivot_row[column] * table - np.outer(table[:, column], pivot_row)) // previous
        table[row], basis[row], previous = pivot_row, column, pivot_row[column]
    return not table[-1, -1]


def _leaving_row(values: Array, rates: Array, basis: list[int]) -> int:
    best, *others = sorted(np.flatnonzero(rates > 0).tolist(), key=basis.__getitem__)
    for row in others:
        if values[row] * rates[best] < values[best] * rates[row]:
            best = row
    return best
