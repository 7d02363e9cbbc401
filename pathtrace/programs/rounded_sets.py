"""A general program in floats, and the laws of its active sets in balls.

The integers of `ActiveSets` are scaled by powers of two and rounded once. Entry j of x is divided by 2^columnsⱼ, and
row i is multiplied by 2^rowsᵢ, so that Q's diagonal and each row's largest entry are just below 1. All loads are then
divided by 2^level, so that none is above 1.
"""

import math
from copy import copy
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.elimination import SparseMatrix
from pathtrace.arithmetic.lanes import pad, padded
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import magnitude, split
from pathtrace.certify.balls import Ball
from pathtrace.certify.systems import entry_size, kept_from_zero
from pathtrace.programs import system_kernels
from pathtrace.programs.active_law_kernels import find_law
from pathtrace.programs.active_sets import ActiveSets, Loads
from pathtrace.programs.system_kernels import RoundedProgram, Rows, System

# These only steer. The inverse is dense, so it is kept for as many unknowns as the data's entries pay for. Past that,
# sparse exact elimination is as quick.
_ENTRIES_FOR_EACH_DATUM, _MOST_UNKNOWNS = 100, 2_000
_BALANCING_ROUNDS = 8


class RoundedLaw(NamedTuple):
    """An active set's solution in the rounded program's units, a row for each entry."""

    x: Ball
    u: Ball
    numbers: IntArray
    slacks: Ball


class RoundedSets:
    def __init__(self, sets: ActiveSets) -> None:
        self._sets, Q, D = sets, sets.Q, sets.D
        (q_mantissas, q_exponents), (d_mantissas, d_exponents) = split(Q.values), split(D.values)
        self._columns = _column_shifts(Q, q_exponents, D, d_exponents)
        d_exponents = d_exponents + self._columns[D.columns]
        self._rows = np.zeros(D.shape[0], dtype=int)
        filled = np.unique(D.rows)
        self._rows[filled] = -np.maximum.reduceat(d_exponents, D.starts[filled]) if len(filled) else 0
        q_exponents = q_exponents + self._columns[Q.rows] + self._columns[Q.columns]
        self._Q = _rounded_rows(Q, np.ldexp(q_mantissas, q_exponents))
        self._D = _rounded_rows(D, np.ldexp(d_mantissas, d_exponents + self._rows[D.rows]))
        self._set_loads(sets.loads)

    def of(self, sets: ActiveSets) -> "RoundedSets":
        """For active sets that differ from these in their loads alone."""
        other = copy(self)
        other._set_loads(sets.loads)
        return other

    def _set_loads(self, loads: Loads) -> None:
        mantissas, exponents = split(np.vstack(loads))
        exponents = exponents + np.concatenate([self._columns, self._rows, -self._rows, -self._rows])[:, None]
        self._level = int(exponents[mantissas != 0].max()) if mantissas.any() else 0
        values = kept_from_zero(np.ldexp(mantissas, exponents - self._level), mantissas)
        c, e, upper, lower = np.split(values, np.cumsum(list(map(len, loads[:-1]))))
        sets, width = self._sets, values.shape[1]
        slopes = np.hstack([upper, lower]).reshape(-1, width)
        rounded_loads = pad(c), pad(e), pad(slopes), np.asarray(slopes.any(axis=1)), int(width)
        self.program = RoundedProgram(
            self._Q, self._D, sets.bounded, sets.infinite.flatten(), *rounded_loads, sets.is_clearly_definite
        )

    def system(self) -> System:
        """Room in which one thread may solve."""
        entries, rows = len(self._columns), len(self._rows)
        affordable = math.isqrt(_ENTRIES_FOR_EACH_DATUM * self._sets.entry_count)
        room = min(entries + min(entries, rows), affordable, _MOST_UNKNOWNS)
        return system_kernels.system(entries, rows, self.program.width, room)

    def law(self, states: IntArray) -> RoundedLaw | None:
        """None unless floats prove the states an active set."""
        system, entries = self.system(), len(self._columns)
        solutions = padded(2, entries + len(states), self.program.width)
        count = find_law(self.program, system, states.copy(), solutions)
        if count < 0:
            return None
        found, slacks = (Ball(*balls[..., : self.program.width]) for balls in (solutions, system.slacks))
        return RoundedLaw(found[:entries], found[entries:], system.numbers[:count], slacks[:count])

    # From these units to others

    def primal(self, law: RoundedLaw) -> Ball:
        """x in the program's own units."""
        return rescaled(law.x, Fraction(self._sets.x_unit), self._level + self._columns[:, None])

    def dual(self, law: RoundedLaw) -> Ball:
        """The same for u."""
        return rescaled(law.u, self._sets.u_unit, self._level + self._rows[:, None])[: len(self._sets.program.D)]

    def weights_on_x(self, weights: FloatArray) -> Quotient:
        """Rows that do to the first entries of the program's own x what these do to the rounded program's."""
        shifts = (self._level + self._columns)[: weights.shape[1]]
        scales = [Fraction(2) ** -shift * self._sets.x_unit for shift in shifts.tolist()]
        return Quotient.of(weights) * Quotient.of(np.array(scales))

    def slack_exponents(self, states: IntArray) -> IntArray:
        """For each row, the power of two that takes its slacks from these units to those of the integers."""
        return self._level + np.where(states == 0, self._rows, -self._rows)


def rescaled(values: Ball, unit: Fraction, exponents: IntArray | int) -> Ball:
    """Divided by the unit, and times 2 to the exponents."""
    shift = magnitude(unit)
    return (values * Ball.of(Fraction(2) ** shift / unit)).shifted(exponents - shift)


def _rounded_rows(matrix: SparseMatrix, values: FloatArray) -> Rows:
    return Rows(matrix.starts.astype(np.uint32), matrix.columns.astype(np.uint32), values, entry_size(values))


def _column_shifts(Q: SparseMatrix, q_exponents: IntArray, D: SparseMatrix, d_exponents: IntArray) -> IntArray:
    """An entry that Q does not see is scaled so that the logarithms of D's entries have means of about 0."""
    height, width = D.shape
    on_diagonal = Q.rows == Q.columns
    shifts = np.zeros(width)
    shifts[Q.rows[on_diagonal]] = -q_exponents[on_diagonal] // 2
    is_unseen = np.diff(Q.starts) == 0

    def means(groups: IntArray, values: FloatArray, count: int) -> FloatArray:
        return np.bincount(groups, values, count) / np.bincount(groups, minlength=count).clip(1)

    for _ in range(_BALANCING_ROUNDS if is_unseen.any() else 0):
        by_row = means(D.rows, d_exponents + shifts[D.columns], height)
        shifts[is_unseen] = means(D.columns, by_row[D.rows] - d_exponents, width)[is_unseen]
    return shifts.round().astype(int)
