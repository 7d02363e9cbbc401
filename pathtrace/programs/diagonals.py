"""Exact linear algebra on banded matrices, in FLINT's rationals.

A matrix is held by its diagonals: entry (i, i + k) is at [reach + k, i], for |k| ≤ reach. Entries that would lie
outside the matrix are 0, so a diagonal may be rolled round its end.
"""

import numpy as np
from flint import fmpq, fmpq_mat
from numpy.typing import NDArray

from pathtrace.arithmetic.algebraic import rational
from pathtrace.arithmetic.arrays import BigIntArray, ExactArray, IntArray
from pathtrace.arithmetic.matrices import from_flint

FmpqArray = NDArray[np.object_]
"""FLINT's rationals, among which may be Python's integers."""


def as_rationals(values: ExactArray) -> FmpqArray:
    distinct, which = np.unique(values, return_inverse=True)
    converted = np.array([rational(value) for value in distinct.tolist()], dtype=object)
    return converted[which].reshape(values.shape)


def whole(values: FmpqArray) -> tuple[BigIntArray, int]:
    """The same numbers as Python's integers over one denominator."""
    numerators, denominator = fmpq_mat(1, values.size, values.ravel().tolist()).numer_denom()
    return from_flint(numerators).reshape(values.shape), int(denominator)


def transposed(diagonals: FmpqArray) -> FmpqArray:
    reach = len(diagonals) // 2
    return np.array([np.roll(diagonals[reach - k], -k) for k in range(-reach, reach + 1)])


def times(diagonals: FmpqArray, x: FmpqArray) -> FmpqArray:
    """A banded matrix times the vectors along the last axis."""
    margin = np.zeros((*x.shape[:-1], len(diagonals) // 2), dtype=object)
    padded = np.concatenate([margin, x, margin], axis=-1)
    return np.sum([diagonal * padded[..., k : k + x.shape[-1]] for k, diagonal in enumerate(diagonals)], axis=0)


def substitute(upper: FmpqArray, right: FmpqArray) -> FmpqArray:
    """Solve an upper triangular system, for each row of `right`."""
    reach, size = len(upper) // 2, upper.shape[1]
    x = np.zeros((size + reach, len(right)), dtype=object)
    for i in reversed(range(size)):
        x[i] = (right[:, i] - upper[reach + 1 :, i] @ x[i + 1 : i + reach + 1]) / upper[reach, i]
    return x[:size].T


def substitute_forward(lower: FmpqArray, right: FmpqArray) -> FmpqArray:
    """Solve a lower triangular system, which is an upper one with its rows and columns in reverse."""
    return substitute(lower[::-1, ::-1], right[:, ::-1])[:, ::-1]


def eliminate(diagonals: FmpqArray, places: IntArray, right: FmpqArray) -> FmpqArray:
    """Solve a positive definite matrix's block on these places, which are in order, for each row of `right`.

    Gaussian elimination needs no exchange of rows for such a matrix, and so fills nothing outside the band.
    """
    reach = len(diagonals) // 2
    unknowns = places.tolist()
    x: dict[int, list[fmpq]] = dict(zip(unknowns, right.T.tolist(), strict=True))
    rows: dict[int, dict[int, fmpq]] = {}
    # Forward: clear each row to the left of its diagonal, with the rows above it.
    for i, entries in zip(unknowns, diagonals[:, places].T.tolist(), strict=True):
        row = {j: entry for j, entry in enumerate(entries, start=i - reach) if j in x}
        for j in [j for j in row if j < i]:
            factor = row.pop(j) / rows[j][j]
            for k in rows[j].keys() - {j}:
                row[k] -= factor * rows[j][k]
            x[i] = [own - factor * other for own, other in zip(x[i], x[j], strict=True)]
        rows[i] = row
    # Backward: substitute the unknowns to the right of the diagonal.
    for i, row in reversed(rows.items()):
        pivot = row.pop(i)
        for j, entry in row.items():
            x[i] = [own - entry * other for own, other in zip(x[i], x[j], strict=True)]
        x[i] = [own / pivot for own in x[i]]
    return np.array(list(x.values()), dtype=object).reshape(len(places), len(right)).T
