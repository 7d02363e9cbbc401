"""The active sets of a general program, and the exact law of each.

An *active set* gives each row a state, and is the general form's pattern. A row in state 0 is *tight*: rᵢ = 0. In
state +1 its dual is upperᵢ, and in state −1 lowerᵢ. The tight rows Z are independent, and Q is definite on their null
space, so

    Qx + D_Zᵀu_Z = −c − (Dᵀu over the other rows),  D_Z x = e_Z

has one solution, affine in t. It is optimal where the *slacks* are not negative. Slack 2i is upperᵢ − uᵢ for a tight
row and rᵢ in state +1. Slack 2i + 1 is uᵢ − lowerᵢ for a tight row and −rᵢ in state −1. So the slacks are numbered,
and a state changes beyond one, just as in the box form.
"""

import math
from copy import copy
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, IntArray
from pathtrace.arithmetic.elimination import SparseMatrix, completing_rows, independent_rows, solve_sparse
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fractions, integers
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.slacks import entry_of, side_of

# The state of a row that takes no part: one whose two slopes are equal, or an equality that others imply.
IDLE = 2

_CACHED_ENTRIES = 2**20


class Loads(NamedTuple):
    """All that varies. The solution of an active set is linear in these, column by column."""

    c: BigIntArray
    e: BigIntArray
    upper: BigIntArray
    lower: BigIntArray

    def times(self, matrix: BigIntArray) -> "Loads":
        """Combinations of the first columns, one for each column of the matrix."""
        return Loads(*(part[:, : len(matrix)] @ matrix for part in self))

    def beside(self, other: "Loads") -> "Loads":
        return Loads(*map(np.hstack, zip(self, other, strict=True)))


@dataclass(frozen=True, eq=False)
class ActiveLaw:
    """An active set's solution, with a column for each of the loads', as integers over one denominator."""

    x: BigIntArray
    u: BigIntArray
    r: BigIntArray
    slacks: BigIntArray
    """Those that are in use. An infinite slope has none."""
    numbers: IntArray
    """The number of each row of `slacks`."""
    denominator: int


class ActiveSets:
    """A general program in integers, over the unit cube of its domain. The loads' first columns are for (1, v).

    A direction that neither Q nor any row sees is held by an added row, which is tight and has no slopes.
    """

    def __init__(self, program: GeneralProgram) -> None:
        self.program, self.dimension = program, program.dimension
        self.infinite = program.infinite
        self.Q, q_unit = SparseMatrix.of(program.Q)
        self.D, d_unit = SparseMatrix.of(program.D)
        # Scaling the objective by q_unit and the rows by d_unit scales the slopes by the ratio of the two.
        slope_unit = Fraction(q_unit, d_unit)
        tables = (program.c, q_unit), (program.e, d_unit), (program.upper, slope_unit), (program.lower, slope_unit)
        loads, self._x_unit = integers(np.vstack([fractions(table) @ program.cube.T * unit for table, unit in tables]))
        self._u_unit = self._x_unit * slope_unit
        self._e_unit = self._x_unit * d_unit
        self.loads = Loads(*np.split(loads, len(program.c) + len(program.e) * np.arange(3)))
        self.first, unseen = self._first_set()
        self._hold(unseen)
        self._forget_laws()

    def _hold(self, entries: IntArray) -> None:
        """Add a tight row for each of these entries of x."""
        added = len(entries)
        self.D = self.D.with_unit_rows(entries)
        self.first = np.pad(self.first, (0, added))
        self.infinite = np.pad(self.infinite, [(0, added), (0, 0)])
        c, *by_row = self.loads
        zeros = np.zeros((added, c.shape[1]), dtype=object)
        self.loads = Loads(c, *(np.vstack([table, zeros]) for table in by_row))

    def _forget_laws(self) -> None:
        entries = sum(table.size for table in self.loads)
        self._laws = lru_cache(max(8, _CACHED_ENTRIES // entries))(self._solve)

    def with_loads(self, loads: Loads) -> "ActiveSets":
        other = copy(self)
        other.loads = loads
        other._forget_laws()
        return other

    @cached_property
    def flat(self) -> BigIntArray:
        """Columns that span the null space of Q."""
        seen = np.unique(self.Q.rows)
        unseen = np.setdiff1d(np.arange(self.Q.shape[0]), seen)
        is_diagonal = (self.Q.rows == self.Q.columns).all()
        among_seen = (
            np.zeros((len(seen), 0), dtype=object) if is_diagonal else null_columns(self.Q.dense(seen)[:, seen])
        )
        vectors = np.zeros((self.Q.shape[0], len(unseen) + among_seen.shape[1]), dtype=object)
        vectors[unseen, np.arange(len(unseen))] = 1
        vectors[seen, len(unseen) :] = among_seen
        return vectors

    def _first_set(self) -> tuple[IntArray, IntArray]:
        """An active set to start from, and the entries of x that it leaves undetermined.

        Independent equalities are tight, and as few other rows as will make Q definite on the null space.
        """
        is_equality = self.infinite.all(axis=1)
        is_linear = (self.loads.upper == self.loads.lower).all(axis=1) & ~self.infinite.any(axis=1)
        finite_side = np.where(self.infinite[:, 0], -1, 1)
        states = np.where(is_equality | is_linear, IDLE, finite_side).astype(np.int8)
        equalities = np.flatnonzero(is_equality)
        states[equalities[independent_rows(self.D.dense(equalities))]] = 0
        tight, loose = np.flatnonzero(states == 0), np.flatnonzero(abs(states) == 1)
        # An entry of x that Q holds by itself needs no row.
        is_held = np.array([list(row) == [j] for j, row in enumerate(self.Q.entries)])
        columns = np.flatnonzero(~is_held)
        known = np.vstack([self.Q.dense(columns), self.D.dense(tight)])[:, columns]
        # The loose rows are offered first, and then a unit row for each entry.
        offered = np.vstack([self.D.dense(loose)[:, columns], np.eye(len(columns), dtype=object)])
        needed = completing_rows(known, offered, self.D.dense(tight))
        is_loose_row = needed < len(loose)
        states[loose[needed[is_loose_row]]] = 0
        return states, columns[needed[~is_loose_row] - len(loose)]

    def is_active_set(self, states: IntArray) -> bool:
        """Whether the equations of these states have one solution."""
        try:
            self.law(states)
        except ZeroDivisionError:
            return False
        return True

    def law(self, states: IntArray) -> ActiveLaw:
        """Raises `ZeroDivisionError` if the states are not an active set."""
        return self._laws(states.tobytes())

    def _solve(self, key: bytes) -> ActiveLaw:
        states = np.frombuffer(key, dtype=np.int8)
        c, e, upper, lower = self.loads
        is_tight = states == 0
        u = np.where((states == 1)[:, None], upper, lower)
        u[is_tight] = 0
        x, tight_duals, denominator = self.respond(states, -c - self.D.T @ u, e[is_tight])
        u = u * denominator
        u[is_tight] = tight_duals
        r = self.D @ x - e * denominator

        numbers = np.flatnonzero(self.uses_slacks(states))
        rows, is_lower = entry_of(numbers), side_of(numbers) < 0
        # First each slack 2i, and minus each slack 2i + 1.
        slacks = r[rows]
        of_dual = np.flatnonzero(is_tight[rows])
        slopes = np.where(is_lower[of_dual, None], lower[rows[of_dual]], upper[rows[of_dual]])
        slacks[of_dual] = slopes * denominator - u[rows[of_dual]]
        slacks[is_lower] *= -1
        return ActiveLaw(x, u, r, slacks, numbers, denominator)

    def uses_slacks(self, states: IntArray) -> BoolArray:
        """For each row of one active set or of many, whether each of its two slacks is in use."""
        by_side = states[..., None]
        return ((by_side == 0) & ~self.infinite) | (by_side == (1, -1))

    def respond(
        self, states: IntArray, force: BigIntArray, offsets: BigIntArray
    ) -> tuple[BigIntArray, BigIntArray, int]:
        """Solve Qx + D_Zᵀy = force and D_Z x = offsets. Returns x, y and their denominator."""
        size = self.Q.shape[0]
        rows = [row.copy() for row in self.Q.entries]
        for place, tight in enumerate(np.flatnonzero(states == 0).tolist(), size):
            rows.append(self.D.entries[tight].copy())
            for column, entry in rows[-1].items():
                rows[column][place] = entry
        solution, denominator = solve_sparse(rows, np.vstack([force, offsets]))
        return solution[:size], solution[size:], denominator

    def primal(self, law: ActiveLaw) -> Quotient:
        """x in the program's own units, with a row on (1, v) for each entry."""
        return Quotient(law.x[:, : self.dimension + 1], law.denominator * self._x_unit)

    def dual(self, law: ActiveLaw) -> Quotient:
        """The same for u."""
        u = law.u[: len(self.program.D), : self.dimension + 1]
        return Quotient(u * self._u_unit.denominator, law.denominator * self._u_unit.numerator)

    def is_isolated(self, states: IntArray) -> bool:
        """Whether each tight row's dual lies strictly between its slopes, so that x is the only minimiser."""
        law = self.law(states)
        dual_slacks = law.slacks[states[entry_of(law.numbers)] == 0, : self.dimension + 1]
        return bool((dual_slacks != 0).any(axis=1).all())

    def free_sides(self, law: ActiveLaw) -> BoolArray:
        """For each row, whether rᵢ may be positive and whether negative, at a minimiser inside the law's cell.

        It may lie on one side of 0 just if the dual equals that side's slope.
        """
        width = self.dimension + 1
        slopes = np.stack([self.loads.upper[:, :width], self.loads.lower[:, :width]], axis=1)
        return (law.u[:, None, :width] == slopes * law.denominator).all(axis=2) & ~self.infinite

    def among_minimisers(self, states: IntArray) -> "ActiveSets":
        """The program for the least norm among the minimisers, inside this active set's cell.

        They are the x that keep Qx, and whose r is on the sides that the dual allows. A row with no such side must
        keep r = 0. That leaves a space of moves between minimisers, and whatever is orthogonal to it is an equality
        of the new program. Each row with one free side is an inequality.
        """
        program, law = self.program, self.law(states)
        row_count = len(program.D)
        sides = self.free_sides(law)[:row_count]
        has_side = np.asarray(sides.any(axis=1))
        moves = self.flat @ null_columns((self.D @ self.flat)[:row_count][~has_side])
        kept = null_columns(moves.T).T

        x = self.primal(law)
        D = np.vstack([program.D, kept], dtype=object)
        own_offsets = self.loads.e[:row_count] * Fraction(1, self._e_unit)
        e = np.vstack([own_offsets, kept @ x.numerators * Fraction(1, x.denominator)])
        infinite = np.vstack([~sides & has_side[:, None], np.ones((len(kept), 2), dtype=bool)])
        Q, no_slopes = np.diag(np.asarray(program.norm)), np.zeros_like(e)
        lo, hi = fractions(np.zeros(self.dimension)), fractions(np.ones(self.dimension))
        return ActiveSets(GeneralProgram(Q, 0 * x.numerators, D, e, no_slopes, no_slopes, infinite, lo, hi, len(Q)))


def null_columns(matrix: BigIntArray) -> BigIntArray:
    """Columns without common factors that span the null space of a matrix."""
    vectors = matrices.null_space(matrix)
    for vector in vectors:
        vector //= math.gcd(*vector)
    return vectors.T
