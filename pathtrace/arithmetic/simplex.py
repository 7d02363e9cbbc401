"""Strict linear inequalities, decided exactly by the simplex method with integer pivoting."""

from fractions import Fraction

import numpy as np
from flint import fmpz_mat

from pathtrace.arithmetic.arrays import BigIntArray, RationalArray
from pathtrace.arithmetic.matrices import to_flint


def interior_point(rows: BigIntArray, *, deepest: bool = False) -> RationalArray | None:
    """An x ≥ 0 with rows @ (1, x) > 0, or None. The rows are integers, and their minimum must be bounded above.

    The method raises the depth, min(rows @ (1, x)), until it is positive or, with `deepest`, greatest.
    """
    count, width = rows.shape
    # Basic variable i is table[i] @ (nonbasic variables) / scale. The variables are numbered in the order 1, x, the
    # depth, and then each row's excess over the depth. The constant 1 stays in column 0.
    table = to_flint(np.column_stack([rows, np.full(count, -1, dtype=object)]))
    scale = 1
    nonbasic = list(range(width + 1))
    basic = list(range(width + 1, width + 1 + count))
    # The first pivot puts the depth for good in the row that is least at x = 0. Then no excess is negative.
    depth = min(range(count), key=lambda i: rows[i, 0])
    row, column, has_stalled = depth, width, deepest
    while True:
        table, scale = _pivot(table, scale, row, column)
        basic[row], nonbasic[column] = nonbasic[column], basic[row]
        rising = [j for j in range(1, width + 1) if table[depth, j] > 0]
        if not rising or (table[depth, 0] > 0 and not deepest):
            break
        steepest = max(rising, key=lambda j: table[depth, j])
        column = min(rising, key=nonbasic.__getitem__) if has_stalled else steepest  # Bland's rule cannot cycle
        others = sorted(set(range(count)) - {depth}, key=basic.__getitem__)
        row = _ratio_test(table, column, others)
        has_stalled |= table[row, 0] == 0
    if table[depth, 0] <= 0:
        return None
    values = {variable: Fraction(int(table[i, 0]), int(scale)) for i, variable in enumerate(basic) if variable < width}
    return np.array([values.get(variable, Fraction(0)) for variable in range(1, width)], dtype=object)


def _ratio_test(table: fmpz_mat, column: int, rows: list[int]) -> int:
    """The row that reaches 0 first as the column's variable grows, and the earliest of those that tie."""
    best, *others = (i for i in rows if table[i, column] < 0)
    for i in others:
        if table[i, 0] * table[best, column] > table[best, 0] * table[i, column]:
            best = i
    return best


def _pivot(table: fmpz_mat, scale: int, row: int, column: int) -> tuple[fmpz_mat, int]:
    """Exchange two variables across a negative entry. Every entry stays a minor, so the division is exact.

    With p the pivot, entry (i, j) becomes (table[i, column] · table[row, j] − p · table[i, j]) / scale, and the scale
    becomes −p. The two changes by `scale` below make that one formula right in the pivot's own row and column too.
    """
    pivot = table[row, column]
    down = [table[i, column] for i in range(table.nrows())]
    across = [table[row, j] for j in range(table.ncols())]
    down[row] += scale
    across[column] -= scale
    return (fmpz_mat(len(down), 1, down) * fmpz_mat(1, len(across), across) - table * pivot) / scale, -pivot
