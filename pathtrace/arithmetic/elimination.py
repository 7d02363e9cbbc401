"""Sparse matrices of integers, and exact solves that use their zeros.

Gaussian elimination takes the pivots that change few entries (Markowitz's rule), which dispose of a tree, a band or
a slack variable in linear time. FLINT solves the dense core that is left.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_poly, fmpz, fmpz_mat, nmod_mat

from pathtrace.arithmetic.arrays import BigIntArray, ExactArray, IntArray
from pathtrace.arithmetic.matrices import from_flint, to_flint
from pathtrace.arithmetic.rationals import integers

# From a column to its entry, which is not 0.
SparseRow = dict[int, int]

_DENSE_SIZE = 32


@dataclass(frozen=True, eq=False)
class SparseMatrix:
    """values[k] stands at (rows[k], columns[k]), in order of rows."""

    shape: tuple[int, int]
    rows: IntArray
    columns: IntArray
    values: BigIntArray

    @classmethod
    def of(cls, matrix: ExactArray) -> tuple["SparseMatrix", int]:
        """An exact array times the least number that makes it whole, and that number."""
        rows, columns = np.nonzero(matrix)
        values, unit = integers(matrix[rows, columns])
        return cls((len(matrix), matrix.shape[1]), rows, columns, values), unit

    @cached_property
    def T(self) -> "SparseMatrix":
        order = np.argsort(self.columns, kind="stable")
        return SparseMatrix(self.shape[::-1], self.columns[order], self.rows[order], self.values[order])

    @cached_property
    def entries(self) -> list[SparseRow]:
        columns, values = self.columns.tolist(), self.values.tolist()
        stretches = (slice(*ends) for ends in pairwise(self.starts.tolist()))
        return [dict(zip(columns[row], values[row], strict=True)) for row in stretches]

    @cached_property
    def starts(self) -> IntArray:
        """Where each row starts among the values, and where the last one stops."""
        return np.searchsorted(self.rows, np.arange(self.shape[0] + 1))

    def __matmul__(self, right: BigIntArray) -> BigIntArray:
        """Rows of zeros on the right cost nothing."""
        result = np.zeros((self.shape[0], right.shape[1]), dtype=object)
        (needed,) = (right != 0).any(axis=1)[self.columns].nonzero()
        if len(needed):
            rows = self.rows[needed]
            firsts = np.append(0, 1 + (rows[1:] != rows[:-1]).nonzero()[0])
            result[rows[firsts]] = np.add.reduceat(self.values[needed, None] * right[self.columns[needed]], firsts)
        return result

    def __pow__(self, power: int) -> "SparseMatrix":
        """Entry by entry."""
        return SparseMatrix(self.shape, self.rows, self.columns, self.values**power)

    def dense(self, rows: IntArray) -> BigIntArray:
        """Some distinct rows, with their zeros."""
        places = np.full(self.shape[0], -1)
        places[rows] = np.arange(len(rows))
        is_wanted = places[self.rows] >= 0
        result = np.zeros((len(rows), self.shape[1]), dtype=object)
        result[places[self.rows[is_wanted]], self.columns[is_wanted]] = self.values[is_wanted]
        return result

    def with_unit_rows(self, columns: IntArray) -> "SparseMatrix":
        """The matrix above those rows of the identity."""
        height, width = self.shape
        return SparseMatrix(
            (height + len(columns), width),
            np.append(self.rows, height + np.arange(len(columns))),
            np.append(self.columns, columns),
            np.append(self.values, np.ones(len(columns), dtype=object)),
        )


def independent_rows(matrix: BigIntArray, prime: int | None = None) -> IntArray:
    """The indices of the rows that do not depend on earlier ones, in integers or modulo a prime."""
    if not matrix.size:
        return np.zeros(0, dtype=int)
    transposed = to_flint(matrix.T)
    echelon, *_, rank = (nmod_mat(transposed, prime) if prime else transposed).rref()
    pivots = []
    column = 0
    for row in range(rank):
        while not echelon[row, column]:
            column += 1
        pivots.append(column)
    return np.array(pivots, dtype=int)


def completing_rows(known: BigIntArray, offered: BigIntArray, independent: BigIntArray) -> IntArray:
    """The first offered rows that bring the known ones to full column rank, modulo a large prime.

    Rows that are independent modulo a prime are independent. The prime is one that keeps the `independent` rows so.
    """
    primes = (number for number in count(2**61 - 1, 2) if fmpz(number).is_prime())
    prime = next(prime for prime in primes if len(independent_rows(independent, prime)) == len(independent))
    chosen = independent_rows(np.vstack([known, offered]), prime) - len(known)
    return chosen[chosen >= 0]


def solve_sparse(rows: list[SparseRow], right: BigIntArray) -> tuple[BigIntArray, int]:
    """Integers X and n > 0 with rows @ X = n · right. The rows are used up. Raises ZeroDivisionError if singular."""
    size, width = right.shape
    if not size:
        return right, 1
    if size <= _DENSE_SIZE:
        matrix = fmpz_mat(size, size, [row.get(column, 0) for row in rows for column in range(size)])
        numerators, denominator = matrix.solve(to_flint(right)).numer_denom()
        return from_flint(numerators), int(denominator)
    system = _System(rows, right)
    system.eliminate()
    solution = system.solution()
    common = math.lcm(*{int(value.denom()) for value in solution})
    whole = [(value * common).numer() for value in solution]
    return np.array([[int(value[k]) for k in range(width)] for value in whole], dtype=object), common


class _Eliminated(NamedTuple):
    """x[column] = reciprocal · (right − Σ entry · x[place]), over the places of what is left of the pivot's row."""

    column: int
    reciprocal: fmpq
    row: SparseRow
    right: fmpq_poly


class _System:
    """Equations under elimination. A row of the right side is held as a polynomial, FLINT's quickest vector.

    `users` has, for each column that is left, the rows in which it is not 0.
    """

    def __init__(self, rows: list[SparseRow], right: BigIntArray) -> None:
        self.rows = dict(enumerate(rows))
        self.width = right.shape[1]
        self.right = list(map(fmpq_poly, right.tolist()))
        self.users: dict[int, set[int]] = {column: set() for column in self.rows}
        for index, row in self.rows.items():
            for column in row:
                self.users[column].add(index)
        self.pivots: list[_Eliminated] = []

    def eliminate(self) -> None:
        """Take the cheapest pivots first, while a pivot costs less than a line of the dense core would."""
        rows, users = self.rows, self.users
        allowance = 2  # how many entries a pivot may change
        while rows and allowance <= 2 * len(rows):
            before = len(rows)
            for index, row in list(rows.items()):
                if not row:
                    raise ZeroDivisionError("the matrix is singular")
                fewest, column = min([(len(users[column]), column) for column in row])
                if (len(row) - 1) * (fewest - 1) <= allowance:
                    self._pivot(index, column)
            if 8 * (before - len(rows)) < before:
                allowance *= 2

    def _pivot(self, index: int, column: int) -> None:
        """Take one row and one column out of the system, by subtracting that row from the column's other users."""
        rows, users, right = self.rows, self.users, self.right
        row = rows.pop(index)
        others = users.pop(column)
        pivot = row.pop(column)
        reciprocal = pivot if pivot in (1, -1) else 1 / fmpq(pivot)
        others.remove(index)
        for place in row:
            users[place].remove(index)
        for other in others:
            changed = rows[other]
            factor = changed.pop(column) * reciprocal
            if right[index]:
                right[other] -= right[index] * factor
            for place, entry in row.items():
                value = changed.get(place, 0) - factor * entry
                if value:
                    changed[place] = value
                    users[place].add(other)
                else:
                    del changed[place]
                    users[place].remove(other)
        self.pivots.append(_Eliminated(column, reciprocal, row, right[index]))

    def solution(self) -> list[fmpq_poly]:
        """Solve the core, and substitute back."""
        known = {}
        size = len(self.rows)
        if size:
            core = fmpq_mat(size, size, [row.get(column, 0) for row in self.rows.values() for column in self.users])
            right = fmpq_mat(size, self.width, [self.right[index][k] for index in self.rows for k in range(self.width)])
            known = dict(zip(self.users, map(fmpq_poly, core.solve(right).tolist()), strict=True))
        for column, reciprocal, row, value in reversed(self.pivots):
            for place, entry in row.items():
                value = value - known[place] * entry
            known[column] = value * reciprocal
        return [known[column] for column in range(len(known))]
