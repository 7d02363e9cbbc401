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


def null_space(matrix: Array) -> Array:
    """A basis of the null space of a matrix of integers, one vector a row."""
    whole = to_flint(matrix)
    if nmod_mat(whole, _PRIME).rank() == matrix.shape[1]:  # full rank modulo a prime proves full rank
        return np.zeros((0, matrix.shape[1]), dtype=object)
    basis, count = whole.nullspace()
    return from_flint(basis).T[:count]


def dependent_columns(matrix: Array) -> list[int]:
    """A minimal set of linearly dependent columns of an exact array; empty where there is none."""
    basis = null_space(integers(matrix)[0])
    return np.flatnonzero(basis[0]).tolist() if len(basis) else []
