"""Exact linear algebra, between NumPy's arrays of objects and FLINT's matrices."""

import numpy as np
from flint import fmpz_mat, nmod_mat

from pathtrace.arithmetic.rationals import Array, integers

_PRIME = 2**61 - 1


def to_flint(array: Array) -> fmpz_mat:
    """A matrix of integers, as FLINT's."""
    return fmpz_mat(*array.shape, array.ravel().tolist())


def from_flint(matrix: fmpz_mat) -> Array:
    """FLINT's matrix, as an array of Python integers."""
    return np.array(list(map(int, matrix.entries())), dtype=object).reshape(matrix.nrows(), matrix.ncols())


def product(left: Array, right: Array) -> Array:
    """The product of two matrices of integers."""
    return from_flint(to_flint(left) * to_flint(right))


def solve(matrix: Array, right: Array) -> tuple[Array, int]:
    """Integers X and n > 0 with matrix @ X = n · right. Raises ZeroDivisionError where the matrix is singular."""
    if not len(matrix):
        return right, 1
    numerators, denominator = to_flint(matrix).solve(to_flint(right)).numer_denom()
    return from_flint(numerators), int(denominator)


def dependent_columns(matrix: Array) -> list[int]:
    """A minimal set of linearly dependent columns of an exact array; empty where there is none.

    Columns that are independent modulo a prime are independent. So the slow work in integers is needed only for
    the few columns that the prime accuses, unless the accusation turns out false.
    """
    numerators = integers(matrix)[0]
    suspects = _first_null_vector(nmod_mat(to_flint(numerators), _PRIME))
    if not suspects:
        return []
    proved = [suspects[place] for place in _first_null_vector(to_flint(numerators[:, suspects]))]
    return proved or _first_null_vector(to_flint(numerators))


def _first_null_vector(matrix: fmpz_mat | nmod_mat) -> list[int]:
    """Its support, which is minimal because the basis comes from an echelon form."""
    basis, count = matrix.nullspace()
    return [row for row in range(basis.nrows()) if count and basis[row, 0] != 0]
