"""A rational program in integers, and the equations of an active set once its tight rows are solved for.

The columns of N span the null space of the tight rows, and V is a right inverse of them. Then x = V e(t) + N y, and the
gradient g = Q(t)x + c(t) + (Dᵀu over the other rows) gives the equations Nᵀg = 0 for y, and the tight duals −Vᵀg.
All of these are *tables*: Σ tₖ table[k] @ (1, t, y), with t₀ = 1. The block of the equations on y is the Hessian H(t).
"""

import math
from copy import copy
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import fmpq

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import BigIntArray, IntArray
from pathtrace.arithmetic.elimination import SparseMatrix, independent_rows
from pathtrace.arithmetic.polynomials import Point
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fractions, integers, magnitude, split
from pathtrace.programs.active_sets import ActiveSets, Loads, slack_numbers
from pathtrace.programs.rational import RationalProgram
from pathtrace.programs.slacks import entry_of, side_of
from pathtrace.programs.tiles import greatest

# This only steers. With at most so many entries in a column, a sparse product is the quicker.
_FEW_ENTRIES = 4


class Pencil:
    """The data, with a layer or a column for each of 1, t₁, t₂, … They give x times `x_unit`, and u times `u_unit`."""

    def __init__(self, program: RationalProgram) -> None:
        self.program, central = program, program.central
        self.dimension, self.hessians = program.dimension, program.hessians.numerators
        regularised = central.Q if central.norm is None else fractions(central.Q) + np.diag(fractions(central.norm))
        self.sets = ActiveSets(replace(central, Q=regularised, norm=None))
        self.D = self.sets.D.dense(np.arange(len(self.sets.first)))

        q_unit, d_unit = program.hessians.denominator, self.sets.d_unit
        slope_unit = Fraction(q_unit, d_unit)
        tables = central.c, central.e, central.upper, central.lower
        units = q_unit, d_unit, slope_unit, slope_unit
        loads, self.x_unit = integers(
            np.vstack([fractions(table) * unit for table, unit in zip(tables, units, strict=True)])
        )
        self.u_unit = self.x_unit * slope_unit
        c, *by_row = np.split(loads, len(central.c) + len(central.e) * np.arange(3))
        held = np.zeros((len(self.D) - len(central.D), self.dimension + 1), dtype=object)
        self.loads = Loads(c, *(np.vstack([table, held]) for table in by_row))

    @cached_property
    def shifts(self) -> IntArray:
        """For each entry of x, a power of two that brings Q's diagonal near 1, or else a typical one."""
        diagonal = fractions(self.program.central.Q.diagonal()) * self.program.hessians.denominator
        seen = [-magnitude(entry) // 2 for entry in diagonal if entry]
        shifts = np.full(len(diagonal), int(np.median(seen)))
        shifts[diagonal != 0] = seen
        return shifts

    @cached_property
    def regularised(self) -> "Pencil":
        """The same with one more coordinate ε, which weighs the norm. As ε falls to 0, x tends to the least norm."""
        norm, _ = integers(np.asarray(self.program.central.norm))
        other = copy(self)
        other.dimension += 1
        other.hessians = np.concatenate([self.hessians, np.diag(norm)[None]])
        other.loads = Loads(*(np.hstack([table, 0 * table[:, :1]]) for table in self.loads))
        return other

    @cached_property
    def _tie_breakers(self) -> Loads:
        return Loads(*(table[:, -1:] for table in self.sets.with_ties_broken().loads))

    def sets_at(self, point: Point, *, breaks_ties: bool = False) -> ActiveSets:
        """The active sets, in units of their own, with all data held at their values at one point."""
        weights, unit = integers(fractions([fmpq(1), *point]))
        at_point = np.zeros((len(weights), self.sets.dimension + 1), dtype=object)
        at_point[:, 0] = weights
        loads = self.loads.times(at_point)
        c, e, upper, lower = loads.beside(self._tie_breakers) if breaks_ties else loads
        Q, _ = SparseMatrix.of(np.tensordot(weights, self.hessians, 1))
        return self.sets.with_hessian(Q, Loads(c * unit, e, upper * unit, lower * unit))

    def solution_at(self, states: IntArray, point: Point) -> dict[str, Quotient]:
        """x and u, by those names, in the program's units. Raises `ZeroDivisionError` where the Hessian is singular."""
        law, (_, unit) = self.sets_at(point).law(states), integers(fractions(point))
        u = law.u[: len(self.program.central.D), 0] * self.u_unit.denominator
        x_unit, u_unit = law.denominator * unit * self.x_unit, law.denominator * unit**2 * self.u_unit.numerator
        return {"x": Quotient(law.x[:, 0], x_unit), "u": Quotient(u, u_unit)}

    def plain_sets_at(self, point: Point) -> ActiveSets:
        """The same without any norm, which may take other states."""
        weights, central = fractions([fmpq(1), *point]), self.program.central
        Q = (Quotient.of(weights) @ self.program.hessians.arranged(lambda layers: layers.swapaxes(0, 1))).fractions()
        held = np.outer(weights, np.eye(1, len(weights), dtype=object))
        c, e, upper, lower = (fractions(table) @ held for table in (central.c, central.e, central.upper, central.lower))
        return ActiveSets(replace(central, Q=Q, c=c, e=e, upper=upper, lower=lower, norm=None))


class ReducedSet:
    """N, V and the tables of some states. Raises `ZeroDivisionError` if their tight rows depend on each other."""

    def __init__(self, pencil: Pencil, states: IntArray) -> None:
        self.pencil, self.states, self.tight = pencil, states, np.flatnonzero(states == 0)
        self.N, self.V, self.unit = _null_space_and_inverse(pencil.D[self.tight], pencil.shifts)
        self.width, self.size = pencil.dimension + 1, self.N.shape[1]
        self.numbers = slack_numbers(states, pencil.sets.infinite)

    @cached_property
    def _x(self) -> BigIntArray:
        return np.hstack([_times(self.V, self.pencil.loads.e[self.tight]), self.N])

    @cached_property
    def _slopes(self) -> BigIntArray:
        _, _, upper, lower = self.pencil.loads
        return np.where((self.states == 1)[:, None], upper, lower) * (self.states != 0)[:, None]

    @cached_property
    def _projected_gradient(self) -> BigIntArray:
        gradients = [_times(self._x.T, Q).T for Q in self.pencil.hessians]
        for gradient, load in zip(
            gradients, (self.pencil.loads.c + self.pencil.sets.D.T @ self._slopes).T, strict=True
        ):
            gradient[:, 0] += self.unit * load
        return np.stack(np.hsplit(_times(np.hstack([self.N, self.V]).T, np.hstack(gradients)), self.width))

    @property
    def equations(self) -> BigIntArray:
        return self._projected_gradient[:, : self.size]

    @cached_property
    def _tight_duals(self) -> BigIntArray:
        return -self._projected_gradient[:, self.size :]

    def _constants(self, loads: BigIntArray) -> BigIntArray:
        """The table of some affine functions of t."""
        table = np.zeros((self.width, len(loads), self.width + self.size), dtype=object)
        table[:, :, 0] = loads.T
        return table

    def _layered(self, matrix: BigIntArray) -> BigIntArray:
        """The table of matrix @ (1, t, y)."""
        return np.concatenate([matrix[None], np.zeros((self.width - 1, *matrix.shape), dtype=object)])

    @cached_property
    def x(self) -> Quotient:
        return Quotient(self._layered(self._x), self.unit * self.pencil.x_unit)

    @cached_property
    def u(self) -> Quotient:
        """For the program's own rows."""
        table, unit = self._constants(self._slopes * self.unit**2), self.pencil.u_unit
        table[:, self.tight] = self._tight_duals
        return Quotient(
            table[:, : len(self.pencil.program.central.D)] * unit.denominator, self.unit**2 * unit.numerator
        )

    @cached_property
    def slacks(self) -> BigIntArray:
        """A positive multiple of each slack in `numbers`."""
        _, e, upper, lower = self.pencil.loads
        rows, is_lower = entry_of(self.numbers), side_of(self.numbers) < 0
        is_dual = self.states[rows] == 0
        loose, tight = rows[~is_dual], rows[is_dual]
        r = _times(self.pencil.D[loose], self._x)
        r[:, : self.width] -= self.unit * e[loose]
        slopes = np.where(is_lower[is_dual, None], lower[tight], upper[tight])
        # First each slack 2i, and minus each slack 2i + 1.
        table = np.zeros((self.width, len(rows), self.width + self.size), dtype=object)
        table[0, ~is_dual] = r
        table[:, is_dual] = -self._tight_duals[:, np.searchsorted(self.tight, tight)]
        table[:, is_dual, 0] += slopes.T * self.unit**2
        table[:, is_lower] *= -1
        return table


def load_degree(table: BigIntArray, axes: list[int]) -> int:
    """The degree in some coordinates, numbered from 1, of the terms of a table that do not hold y."""
    is_counted = np.isin(np.arange(len(table)), axes).astype(int)
    has_term = (table[:, :, : len(table)] != 0).any(axis=1)
    return int(np.add.outer(is_counted, is_counted)[has_term].max(initial=0))


def slope_rank(table: BigIntArray, axes: list[int]) -> int:
    """The rank of all that those coordinates multiply y by. It bounds the degree in them of any minor on y."""
    slopes = np.vstack(list(table[axes, :, len(table) :]))
    return int(matrices.to_flint(slopes[(slopes != 0).any(axis=1)]).rank())


def _null_space_and_inverse(rows: BigIntArray, shifts: IntArray) -> tuple[BigIntArray, BigIntArray, int]:
    """Integers N, V and n > 0 with rows @ N = 0 and rows @ V = n·I. A bound fixes its entry, and needs no solve."""
    count, size = rows.shape
    is_bound = np.count_nonzero(rows, axis=1) == 1
    (_, fixed), others = np.nonzero(rows[is_bound]), rows[~is_bound]
    rest = np.setdiff1d(np.arange(size), fixed)
    basic = rest[_basic_columns(others[:, rest], shifts[rest])]
    if len(rest) + len(fixed) > size or len(basic) < len(others):
        raise ZeroDivisionError("the tight rows depend on each other")
    solved, scale = matrices.solve(others[:, basic], np.hstack([others, np.eye(len(others), dtype=object)]))
    # Column j moves entry j by itself, and the basic entries so that the rows which are no bounds stay as they are.
    moves = np.diag(np.full(size, scale, dtype=object))
    moves[basic] = -solved[:, :size]
    entries = rows[is_bound, fixed]
    unit, V = math.lcm(*entries), np.zeros((size, count), dtype=object)
    V[:, is_bound] = moves[:, fixed] * (unit // entries)
    V[np.ix_(basic, ~is_bound)] = solved[:, size:] * unit
    return moves[:, np.setdiff1d(rest, basic)] * unit, V, scale * unit


def _basic_columns(rows: BigIntArray, shifts: IntArray) -> IntArray:
    """As many independent columns as there are. Pivoting in floats offers them in an order that keeps N small."""
    if not rows.size:
        return np.zeros(0, dtype=int)
    from scipy.linalg import qr

    mantissas, exponents = split(rows)
    exponents = exponents + shifts
    _, order = qr(np.ldexp(mantissas, exponents - greatest(mantissas, exponents, 1)[:, None]), mode="r", pivoting=True)
    first = order[: len(rows)]
    return first if len(independent_rows(rows[:, first].T)) == len(rows) else order[independent_rows(rows[:, order].T)]


def _times(left: BigIntArray, right: BigIntArray) -> BigIntArray:
    """FLINT takes the columns of the left that are full, and the rest is a sparse product."""
    is_entry = left != 0
    is_full = is_entry.sum(axis=0) > _FEW_ENTRIES
    rows, columns = np.nonzero(is_entry & ~is_full)
    sparse = SparseMatrix((len(left), left.shape[1]), rows, columns, left[rows, columns]) @ right
    return sparse + matrices.product(left[:, is_full], right[is_full]) if is_full.any() else sparse
