"""The bases of a general program, and the exact law of each.

A *basis* gives each row a state. A row in state 0 is *tight*: rᵢ = 0. In state +1 its dual is upperᵢ, and in state −1
lowerᵢ. The tight rows Z are independent, and Q is definite on their null space, so

    Qx + D_Zᵀu_Z = −c − (Dᵀu over the other rows),  D_Z x = e_Z

has one solution, affine in t. It is optimal where the *slacks* are not negative. Slack 2i is upperᵢ − uᵢ for a tight
row and rᵢ in state +1. Slack 2i + 1 is uᵢ − lowerᵢ for a tight row and −rᵢ in state −1.
"""

import math
from copy import copy
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.elimination import SparseMatrix, completing_rows, independent_rows, solve_sparse
from pathtrace.arithmetic.rationals import fractions, integers
from pathtrace.programs.general import GeneralProgram

# The state of a row that takes no part: one whose two slopes are equal, or an equality that others imply.
IDLE = 2

_CACHED_ENTRIES = 2**20


class Loads(NamedTuple):
    """All that varies. The solution of a basis is linear in these, column by column."""

    c: Array
    e: Array
    upper: Array
    lower: Array

    def times(self, matrix: Array) -> "Loads":
        return Loads(*(part[:, : len(matrix)] @ matrix for part in self))

    def beside(self, other: "Loads") -> "Loads":
        return Loads(*map(np.hstack, zip(self, other, strict=True)))


@dataclass(frozen=True, eq=False)
class BasicLaw:
    """A basis's solution, as integers over one denominator. slacks[k] is the slack numbered places[k]."""

    x: Array
    u: Array
    r: Array
    slacks: Array
    places: Array
    denominator: int


class Bases:
    """A general program in integers, over the unit cube of its domain.

    A direction that neither Q nor any row sees is pinned by an added row, which is tight and has no slopes.
    """

    def __init__(self, program: GeneralProgram) -> None:
        self.program, self.dimension, cube = program, program.dimension, program.cube.T
        (self.Q, q_unit), (self.D, d_unit) = SparseMatrix.of(program.Q), SparseMatrix.of(program.D)
        slope_unit = Fraction(q_unit, d_unit)
        parts = (program.c, q_unit), (program.e, d_unit), (program.upper, slope_unit), (program.lower, slope_unit)
        loads, self._unit = integers(np.vstack([fractions(part) @ cube * unit for part, unit in parts]))
        self._dual_unit, self._row_unit, self.infinite = self._unit * slope_unit, self._unit * d_unit, program.infinite
        self.loads = Loads(*np.split(loads, len(program.c) + len(program.e) * np.arange(3)))
        self.first, pinned = self._first_basis()
        self.D = self.D.with_unit_rows(pinned)
        self.first, self.infinite = _padded(self.first, len(pinned)), _padded(self.infinite, len(pinned))
        self.loads = Loads(self.loads.c, *(_padded(part, len(pinned)) for part in self.loads[1:]))
        self._forget()

    def _forget(self) -> None:
        entries = sum(part.size for part in self.loads)
        self._laws = lru_cache(max(8, _CACHED_ENTRIES // entries))(self._solve_basis)

    def with_loads(self, loads: Loads) -> "Bases":
        other = copy(self)
        other.loads = loads
        other._forget()
        return other

    @cached_property
    def flat(self) -> Array:
        """A basis of the null space of Q, one vector a column."""
        seen = np.unique(self.Q.rows)
        unseen = np.setdiff1d(np.arange(self.Q.shape[0]), seen)
        is_diagonal = (self.Q.rows == self.Q.columns).all()
        hidden = np.zeros((len(seen), 0)) if is_diagonal else matrices.null_space(self.Q.dense(seen)[:, seen]).T
        vectors = np.zeros((self.Q.shape[0], len(unseen) + hidden.shape[1]), dtype=object)
        vectors[unseen, np.arange(len(unseen))] = 1
        for k, vector in enumerate(hidden.T):
            vectors[seen, len(unseen) + k] = vector // math.gcd(*vector)
        return vectors

    def _first_basis(self) -> tuple[Array, Array]:
        """Independent equalities, with as few other tight rows as will do; and the entries of x left to pin."""
        is_equality = self.infinite.all(axis=1)
        is_linear = (self.loads.upper == self.loads.lower).all(axis=1) & ~self.infinite.any(axis=1)
        states = np.where(is_equality | is_linear, IDLE, np.where(self.infinite[:, 0], -1, 1)).astype(np.int8)
        equalities = np.flatnonzero(is_equality)
        states[equalities[independent_rows(self.D.dense(equalities))]] = 0
        held, loose = np.flatnonzero(states == 0), np.flatnonzero(abs(states) == 1)
        # An entry of x that Q holds by itself needs no row.
        alone = np.array([list(row) == [j] for j, row in enumerate(self.Q.entries)])
        columns = np.flatnonzero(~alone)
        known = np.vstack([self.Q.dense(columns), self.D.dense(held)])[:, columns]
        offered = np.vstack([self.D.dense(loose)[:, columns], np.eye(len(columns), dtype=object)])
        needed = completing_rows(known, offered, self.D.dense(held))
        states[loose[needed[needed < len(loose)]]] = 0
        return states, columns[needed[needed >= len(loose)] - len(loose)]

    def is_basis(self, states: Array) -> bool:
        try:
            self.law(states)
        except ZeroDivisionError:
            return False
        return True

    def law(self, states: Array) -> BasicLaw:
        return self._laws(states.tobytes())

    def _solve_basis(self, key: bytes) -> BasicLaw:
        states, (c, e, upper, lower) = np.frombuffer(key, dtype=np.int8), self.loads
        tight = states == 0
        u = np.where((states == 1)[:, None], upper, lower)
        u[tight] = 0
        x, duals, denominator = self.respond(states, -c - self.D.T @ u, e[tight])
        u = u * denominator
        u[tight] = duals
        r = self.D @ x - e * denominator
        places = np.flatnonzero((tight[:, None] & ~self.infinite) | (states[:, None] == (1, -1)))
        rows, is_lower = places // 2, places % 2 == 1
        slacks, duals = r[rows], np.flatnonzero(tight[rows])
        slopes = np.where(is_lower[duals, None], lower[rows[duals]], upper[rows[duals]])
        slacks[duals] = slopes * denominator - u[rows[duals]]
        slacks[is_lower] *= -1
        return BasicLaw(x, u, r, slacks, places, denominator)

    def respond(self, states: Array, force: Array, offsets: Array) -> tuple[Array, Array, int]:
        """Solve Qx + D_Zᵀy = force and D_Z x = offsets. Returns x, y and their denominator."""
        rows, size = [row.copy() for row in self.Q.entries], self.Q.shape[0]
        for place, tight in enumerate(np.flatnonzero(states == 0).tolist(), size):
            rows.append(self.D.entries[tight].copy())
            for column, entry in rows[-1].items():
                rows[column][place] = entry
        solution, denominator = solve_sparse(rows, np.vstack([force, offsets]))
        return solution[:size], solution[size:], denominator

    def primal(self, law: BasicLaw) -> tuple[Array, int]:
        """x in the program's own units, as integers on (1, v) over a denominator."""
        return law.x[:, : self.dimension + 1], law.denominator * self._unit

    def dual(self, law: BasicLaw) -> tuple[Array, int]:
        """The same for u."""
        u = law.u[: len(self.program.D), : self.dimension + 1]
        return u * self._dual_unit.denominator, law.denominator * self._dual_unit.numerator

    def is_isolated(self, states: Array) -> bool:
        """Whether each tight row's dual lies strictly between its slopes, so that x is the only minimiser."""
        law = self.law(states)
        return bool((law.slacks[states[law.places // 2] == 0, : self.dimension + 1] != 0).any(axis=1).all())

    def free_sides(self, law: BasicLaw) -> Array:
        """For each row, whether rᵢ may be positive and whether negative, at a minimiser inside the basis's cell."""
        width = self.dimension + 1
        slopes = np.stack([self.loads.upper[:, :width], self.loads.lower[:, :width]], axis=1)
        return (law.u[:, None, :width] == slopes * law.denominator).all(axis=2) & ~self.infinite

    def among_minimisers(self, states: Array) -> "Bases":
        """The program for the least norm among the minimisers, inside this basis's cell.

        They are the x that keep Qx, and whose r is on the sides that the dual allows.
        """
        program, law = self.program, self.law(states)
        (x, unit), (size, rows) = self.primal(law), (len(program.Q), len(program.D))
        sides = self.free_sides(law)[:rows]
        # What is orthogonal to all moves between minimisers keeps its value.
        moves = self.flat @ kernel((self.D @ self.flat)[:rows][~sides.any(axis=1)])
        held = kernel(moves.T).T
        e = np.vstack([self.loads.e[:rows] * Fraction(1, self._row_unit), held @ x * Fraction(1, unit)])
        ends = fractions(np.zeros(self.dimension)), fractions(np.ones(self.dimension))
        infinite = np.vstack([~sides & sides.any(axis=1, keepdims=True), np.ones((len(held), 2), dtype=bool)])
        Q, D, zeros = np.diag(np.asarray(program.norm)), np.vstack([program.D, held]), np.zeros_like(e)
        return Bases(GeneralProgram(Q, 0 * x, D, e, zeros, zeros, infinite, *ends, size))


def kernel(matrix: Array) -> Array:
    """A basis of the null space of a matrix of integers, as columns without common factors."""
    vectors = matrices.null_space(matrix)
    for vector in vectors:
        vector //= math.gcd(*vector)
    return vectors.T


def _padded(values: Array, count: int) -> Array:
    return np.concatenate([values, np.zeros((count, *values.shape[1:]), dtype=values.dtype)])
