"""Exact linear algebra, between NumPy's arrays of objects and FLINT's matrices."""

import numpy as np
from flint import fmpz_mat, nmod_mat

from pathtrace.arithmetic.arrays import BigIntArray, ExactArray, IntArray
from pathtrace.arithmetic.rationals import integers

_PRIME = 2**61 - 1


def to_flint(array: BigIntArray | IntArray) -> fmpz_mat:
    """A matrix of integers, as FLINT's."""
    return fmpz_mat(*array.shape, array.ravel().tolist())


def from_flint(matrix: fmpz_mat) -> BigIntArray:
    """FLINT's matrix, as an array of Python integers."""
    return np.array(list(map(int, matrix.entries())), dtype=object).reshape(matrix.nrows(), matrix.ncols())


def product(left: BigIntArray, right: BigIntArray) -> BigIntArray:
    """The product of two matrices of integers."""
    return from_flint(to_flint(left) * to_flint(right))


def solve(matrix: BigIntArray, right: BigIntArray) -> tuple[BigIntArray, int]:
    """Integers X and n > 0 with matrix @ X = n · right. Raises ZeroDivisionError where the matrix is singular."""
    if not len(matrix):
        return right, 1
    numerators, denominator = to_flint(matrix).solve(to_flint(right)).numer_denom()
    return from_flint(numerators), int(denominator)


def null_space(matrix: BigIntArray, prime: int | None = None) -> BigIntArray:
    """Independent rows that span the null space, in integers or modulo a prime. Each has a minimal support."""
    whole = to_flint(matrix)
    columns, count = (nmod_mat(whole, prime) if prime else whole).nullspace()
    vectors = [[int(columns[j, k]) for j in range(matrix.shape[1])] for k in range(count)]
    return np.array(vectors, dtype=object).reshape(count, matrix.shape[1])


def dependent_columns(matrix: ExactArray) -> list[int]:
    """A minimal set of linearly dependent columns of an exact array; empty where there is none.

    Columns that are independent modulo a prime are independent. So the slow work in integers is needed only for
    the few columns that the prime accuses, unless the accusation turns out false.
    """
    numerators, _ = integers(matrix)
    suspects = _first_dependence(numerators, _PRIME)
    if not len(suspects):
        return []
    proved = suspects[_first_dependence(numerators[:, suspects])]
    return proved.tolist() or _first_dependence(numerators).tolist()


def _first_dependence(matrix: BigIntArray, prime: int | None = None) -> IntArray:
    """The support of the first null vector, if there is one."""
    return np.flatnonzero(null_space(matrix, prime)[:1])
