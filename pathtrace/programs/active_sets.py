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
from collections.abc import Sequence
from copy import copy
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, IntArray
from pathtrace.arithmetic.elimination import SparseMatrix, SparseRow, completing_rows, independent_rows, solve_sparse
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import integers
from pathtrace.programs.definiteness import is_clearly_definite
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.slacks import entry_of, side_of

# The state of a row that takes no part: one whose two slopes are equal, or an equality that others imply.
IDLE = 2

_CACHED_ENTRIES = 2**20
# With so few entries of x, leaving the bounds out of a system costs more than it saves.
_FEW_ENTRIES = 12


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


class ActiveLaw:
    """An active set's solution, with a column for each of the loads', as integers over one denominator."""

    def __init__(self, sets: "ActiveSets", states: IntArray) -> None:
        """Raises `ZeroDivisionError` if the states are not an active set."""
        self._sets, self._states = sets, states
        c, e, upper, lower = sets.loads
        is_tight = states == 0
        slopes = np.where((states == 1)[:, None], upper, lower)
        slopes[is_tight] = 0
        self._slopes = slopes
        self.x, self._tight_duals, self.denominator = sets.respond(states, -c - sets.D.T @ slopes, e[is_tight])

    @cached_property
    def u(self) -> BigIntArray:
        u = self._slopes * self.denominator
        u[self._states == 0] = self._tight_duals
        return u

    @cached_property
    def r(self) -> BigIntArray:
        return self._sets.D @ self.x - self._sets.loads.e * self.denominator

    @cached_property
    def numbers(self) -> IntArray:
        return slack_numbers(self._states, self._sets.infinite)

    @cached_property
    def slacks(self) -> BigIntArray:
        """A row for each of `numbers`."""
        rows, is_lower = entry_of(self.numbers), side_of(self.numbers) < 0
        _, _, upper, lower = self._sets.loads
        # First each slack 2i, and minus each slack 2i + 1.
        slacks = self.r[rows]
        of_dual = np.flatnonzero(self._states[rows] == 0)
        slopes = np.where(is_lower[of_dual, None], lower[rows[of_dual]], upper[rows[of_dual]])
        slacks[of_dual] = slopes * self.denominator - self.u[rows[of_dual]]
        slacks[is_lower] *= -1
        return slacks


class ActiveSets:
    """A general program in integers, over the unit cube of its domain. The loads' first columns are for (1, v).

    A direction that neither Q nor any row sees is held by an added row, which is tight and has no slopes.
    """

    def __init__(self, program: GeneralProgram) -> None:
        self.program, self.dimension = program, program.dimension
        self.infinite = program.infinite
        self.Q, q_unit = SparseMatrix.of(program.Q)
        self.D, self.d_unit = SparseMatrix.of(program.D)
        self._set_loads(q_unit)
        self._seen = np.flatnonzero(program.Q.diagonal())
        is_diagonal = len(self.Q.values) == len(self._seen)
        self._is_seen_definite = is_diagonal or is_clearly_definite(program.Q[np.ix_(self._seen, self._seen)])
        self.is_clearly_definite = self._is_seen_definite and len(self._seen) == len(program.Q)
        self.first, unseen = self._first_set()
        self._hold(unseen)
        self.entry_count = len(self.Q.values) + len(self.D.values)
        self.bounded = np.full(len(self.first), -1)
        """For each row, the entry of x that it bounds, or −1 if it has more entries than one."""
        is_bound = np.diff(self.D.starts) == 1
        self.bounded[is_bound] = self.D.columns[self.D.starts[:-1][is_bound]]
        self._forget_laws()

    def _set_loads(self, q_unit: int) -> None:
        """Scaling the objective by q_unit and the rows by d_unit scales the slopes by the ratio of the two."""
        program = self.program
        slope_unit = Fraction(q_unit, self.d_unit)
        tables = [Quotient.of(table) for table in (program.c, program.e, program.upper, program.lower)]
        units = Fraction(q_unit), Fraction(self.d_unit), slope_unit, slope_unit
        factors, common = integers(np.array(units) / [table.denominator for table in tables])
        cube = Quotient.of(program.cube.T)
        scaled = np.vstack([table.numerators * factor for table, factor in zip(tables, factors, strict=True)])
        loads = scaled @ cube.numerators
        divisor = math.gcd(common * cube.denominator, *loads.flat)
        self.x_unit: int = common * cube.denominator // divisor
        self.u_unit = self.x_unit * slope_unit
        self.loads = Loads(*np.split(loads // divisor, len(program.c) + len(program.e) * np.arange(3)))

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

    def with_hessian(self, Q: SparseMatrix, loads: Loads) -> "ActiveSets":
        """For a semidefinite Q that has the same null space."""
        other = self.with_loads(loads)
        other.Q, other.flat = Q, self.flat
        return other

    def with_ties_broken(self) -> "ActiveSets":
        """The same with one more column of loads, a relaxation that counts for less than any move within the domain.

        Its entries are large and unrelated, so that it leaves one optimal active set at a point, and cells do not
        overlap. It changes no law.
        """
        takes_part = (self.first != IDLE) & ~self.infinite.all(axis=1)
        takes_part[len(self.program.D) :] = False
        sizes = np.random.default_rng(0).integers(2**61, 2**62, (3, len(takes_part), 1)).astype(object)
        e, upper, lower = sizes * takes_part[:, None]
        has_no_upper, has_no_lower = self.infinite.T[:, :, None]
        no_force = 0 * self.loads.c[:, :1]
        relaxation = Loads(no_force, np.where(has_no_lower, -e, e), upper * ~has_no_upper, -lower * ~has_no_lower)
        return self.with_loads(self.loads.beside(relaxation))

    @property
    def breaks_ties(self) -> bool:
        return self.loads.c.shape[1] > self.dimension + 1

    @cached_property
    def flat(self) -> BigIntArray:
        """Columns that span the null space of Q."""
        seen = self._seen
        unseen = np.setdiff1d(np.arange(self.Q.shape[0]), seen)
        among_seen = np.zeros((len(seen), 0), dtype=object)
        if not self._is_seen_definite:
            among_seen = null_columns(self.Q.dense(seen)[:, seen])
        vectors = np.zeros((self.Q.shape[0], len(unseen) + among_seen.shape[1]), dtype=object)
        vectors[unseen, np.arange(len(unseen))] = 1
        vectors[seen, len(unseen) :] = among_seen
        return vectors

    @cached_property
    def flat_rates(self) -> BigIntArray:
        """How each of those changes r."""
        return self.D @ self.flat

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
        row_lengths = np.diff(self.Q.starts)
        columns = np.flatnonzero(row_lengths == 0 if self._is_seen_definite else row_lengths != 1)
        if not len(columns):
            return states, columns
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
        return ActiveLaw(self, np.frombuffer(key, dtype=np.int8))

    def respond(
        self, states: IntArray, force: BigIntArray, offsets: BigIntArray
    ) -> tuple[BigIntArray, BigIntArray, int]:
        """Solve Qx + D_Zᵀy = force and D_Z x = offsets. Returns x, y and their denominator.

        A tight bound fixes its entry of x, so the two are left out of the system. Its y then balances that entry.
        """
        tight = np.flatnonzero(states == 0)
        is_bound = self.bounded[tight] >= 0
        if len(force) <= _FEW_ENTRIES or not is_bound.any():
            solution, denominator = solve_sparse(self._system(range(len(force)), tight), np.vstack([force, offsets]))
            return solution[: len(force)], solution[len(force) :], denominator
        bounds, others = tight[is_bound], tight[~is_bound]
        fixed = self.bounded[bounds]
        (free,) = (np.bincount(fixed, minlength=len(force)) == 0).nonzero()
        if len(free) + len(fixed) > len(force):
            raise ZeroDivisionError("two bounds fix one entry")
        # Dividing by a bound's entry is multiplying by its reciprocal here, and putting `unit` in the denominator.
        entries = self.D.values[self.D.starts[bounds], None]
        unit = math.lcm(*entries.flat)
        reciprocals = unit // entries

        x, y = np.zeros_like(force), np.zeros((len(states), force.shape[1]), dtype=object)
        x[fixed] = offsets[is_bound] * reciprocals
        right = np.vstack([(force * unit - self.Q @ x)[free], offsets[~is_bound] * unit - (self.D @ x)[others]])
        solution, denominator = solve_sparse(self._system(free.tolist(), others), right)
        x *= denominator
        x[free], y[others] = solution[: len(free)], solution[len(free) :]
        unbalanced = force * (unit * denominator) - self.Q @ x - self.D.T @ y
        y *= unit
        y[bounds] = unbalanced[fixed] * reciprocals
        return x * unit, y[tight], denominator * unit**2

    def _system(self, free: Sequence[int], tight: IntArray) -> list[SparseRow]:
        """The rows of [[Q, Dᵀ], [D, 0]], for some entries of x and some rows of D."""
        places = {entry: place for place, entry in enumerate(free)}
        given = [self.Q.entries[entry] for entry in free] + [self.D.entries[row] for row in tight.tolist()]
        rows = [{places[column]: value for column, value in row.items() if column in places} for row in given]
        for place in range(len(free), len(rows)):
            for column, value in rows[place].items():
                rows[column][place] = value
        return rows

    def primal(self, law: ActiveLaw) -> Quotient:
        """x in the program's own units, with a row on (1, v) for each entry."""
        return Quotient(law.x[:, : self.dimension + 1], law.denominator * self.x_unit)

    def dual(self, law: ActiveLaw) -> Quotient:
        """The same for u."""
        u = law.u[: len(self.program.D), : self.dimension + 1]
        return Quotient(u * self.u_unit.denominator, law.denominator * self.u_unit.numerator)

    def has_no_choice(self, states: IntArray) -> bool:
        """Whether x is plainly the only minimiser: Q is definite, or each tight dual is strictly between its slopes."""
        if self.is_clearly_definite:
            return True
        law = self.law(states)
        dual_slacks = law.slacks[states[entry_of(law.numbers)] == 0, : self.dimension + 1]
        return bool((dual_slacks != 0).any(axis=1).all()) or not self.flat.size

    def free_sides(self, law: ActiveLaw) -> BoolArray:
        """For each row, whether rᵢ may be positive and whether negative, at a minimiser inside the law's cell.

        It may lie on one side of 0 just if the dual equals that side's slope.
        """
        width = self.dimension + 1
        slopes = np.stack([self.loads.upper[:, :width], self.loads.lower[:, :width]], axis=1)
        return (law.u[:, None, :width] == slopes * law.denominator).all(axis=2) & ~self.infinite


def slack_numbers(states: IntArray, infinite: BoolArray) -> IntArray:
    """The slacks that are in use. An infinite slope has none."""
    by_side = states[:, None]
    return np.flatnonzero(((by_side == 0) & ~infinite) | (by_side == (1, -1)))


def null_columns(matrix: BigIntArray) -> BigIntArray:
    """Columns without common factors that span the null space of a matrix."""
    vectors = matrices.null_space(matrix)
    for vector in vectors:
        vector //= math.gcd(*vector)
    return vectors.T
