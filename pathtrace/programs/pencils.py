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
from pathtrace.arithmetic.elimination import SparseMatrix
from pathtrace.arithmetic.polynomials import Point
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fractions, integers
from pathtrace.programs.active_sets import ActiveSets, Loads, slack_numbers
from pathtrace.programs.rational import RationalProgram
from pathtrace.programs.slacks import entry_of, side_of

# This only steers. With at most so many entries in a row, on average, a sparse product is the quicker.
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
        """The active sets with all data held at their values at a point inside the domain. Units are not kept."""
        weights, unit = integers(fractions([fmpq(1), *point]))
        at_point = np.zeros((len(weights), self.sets.dimension + 1), dtype=object)
        at_point[:, 0] = weights
        loads = self.loads.times(at_point)
        c, e, upper, lower = loads.beside(self._tie_breakers) if breaks_ties else loads
        Q, _ = SparseMatrix.of(np.tensordot(weights, self.hessians, 1))
        return self.sets.with_hessian(Q, Loads(c * unit, e, upper * unit, lower * unit))

    def plain_sets_at(self, point: Point) -> ActiveSets:
        """The same without any norm, which may take other states."""
        weights, central = fractions([fmpq(1), *point]), self.program.central
        Q = (Quotient.of(weights) @ self.program.hessians.arranged(lambda layers: layers.swapaxes(0, 1))).fractions()
        tables = {
            name: np.outer(fractions(getattr(central, name)) @ weights, np.eye(1, len(weights), dtype=object))
            for name in Loads._fields
        }
        return ActiveSets(replace(central, Q=Q, norm=None, **tables))


class ReducedSet:
    """The tables of some states. Raises `ZeroDivisionError` if their tight rows depend on each other."""

    def __init__(self, pencil: Pencil, states: IntArray) -> None:
        self.pencil, self.states = pencil, states
        c, e, upper, lower = pencil.loads
        self.width, self._tight = pencil.dimension + 1, np.flatnonzero(states == 0)
        N, V, self._unit = _null_space_and_inverse(pencil.D[self._tight])
        self.size = N.shape[1]
        self._x = np.hstack([_times(V, e[self._tight]), N])
        self._slopes = np.where((states == 1)[:, None], upper, lower)
        self._slopes[self._tight] = 0

        gradients = [_times(self._x.T, Q).T for Q in pencil.hessians]
        for gradient, load in zip(gradients, (c + pencil.sets.D.T @ self._slopes).T, strict=True):
            gradient[:, 0] += self._unit * load
        projected = np.stack(np.hsplit(_times(np.hstack([N, V]).T, np.hstack(gradients)), self.width))
        self.equations: BigIntArray = projected[:, : self.size]
        self._tight_duals = -projected[:, self.size :]
        self.numbers = slack_numbers(states, pencil.sets.infinite)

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
        return Quotient(self._layered(self._x), self._unit * self.pencil.x_unit)

    @cached_property
    def u(self) -> Quotient:
        """For the program's own rows."""
        table, unit = self._constants(self._slopes * self._unit**2), self.pencil.u_unit
        table[:, self._tight] = self._tight_duals
        return Quotient(
            table[:, : len(self.pencil.program.central.D)] * unit.denominator, self._unit**2 * unit.numerator
        )

    @cached_property
    def slacks(self) -> BigIntArray:
        """A positive multiple of each slack in `numbers`."""
        _, e, upper, lower = self.pencil.loads
        rows, is_lower = entry_of(self.numbers), side_of(self.numbers) < 0
        is_dual = self.states[rows] == 0
        loose, tight = rows[~is_dual], rows[is_dual]
        r = _times(self.pencil.D[loose], self._x)
        r[:, : self.width] -= self._unit * e[loose]
        slopes = np.where(is_lower[is_dual, None], lower[tight], upper[tight])
        # First each slack 2i, and minus each slack 2i + 1.
        table = np.zeros((self.width, len(rows), self.width + self.size), dtype=object)
        table[0, ~is_dual] = r
        table[:, is_dual] = -self._tight_duals[:, np.searchsorted(self._tight, tight)]
        table[:, is_dual, 0] += slopes.T * self._unit**2
        table[:, is_lower] *= -1
        return table

    def unknowns_at(self, point: Point) -> tuple[BigIntArray, Quotient]:
        """A multiple of (1, t) and exactly (1, t, y). Raises `ZeroDivisionError` where the Hessian is singular."""
        weights, unit = integers(fractions([fmpq(1), *point]))
        equations = np.tensordot(weights, self.equations, 1)
        y, scale = matrices.solve(equations[:, self.width :], -equations[:, : self.width] @ weights[:, None])
        return weights, Quotient(np.append(weights * scale, y), unit * scale)

    def value_at(self, table: Quotient, point: Point) -> Quotient:
        """That of a table at the solution for one point."""
        weights, unknowns = self.unknowns_at(point)
        return Quotient(weights, weights[0]) @ (table @ unknowns)


def load_degree(table: BigIntArray, axes: list[int]) -> int:
    """The degree in some coordinates, numbered from 1, of the terms of a table that do not hold y."""
    is_counted = np.isin(np.arange(len(table)), axes).astype(int)
    has_term = (table[:, :, : len(table)] != 0).any(axis=1)
    return int(np.add.outer(is_counted, is_counted)[has_term].max(initial=0))


def slope_rank(table: BigIntArray, axes: list[int]) -> int:
    """The rank of all that those coordinates multiply y by. It bounds the degree in them of any minor on y."""
    slopes = np.vstack(list(table[axes, :, len(table) :]))
    return int(matrices.to_flint(slopes[(slopes != 0).any(axis=1)]).rank())


def _null_space_and_inverse(rows: BigIntArray) -> tuple[BigIntArray, BigIntArray, int]:
    """Integers N, V and n > 0 with rows @ N = 0 and rows @ V = n·I."""
    count, size = rows.shape
    echelon, unit, _ = matrices.to_flint(np.hstack([rows, np.eye(count, dtype=object)])).rref()
    table, unit = matrices.from_flint(echelon), int(unit) if count else 1
    divisor = math.gcd(unit, *table.flat) * (1 if unit > 0 else -1)
    table, unit = table // divisor, unit // divisor
    basic = (table != 0).argmax(axis=1)
    if (basic >= size).any():
        raise ZeroDivisionError("the tight rows depend on each other")
    free = np.setdiff1d(np.arange(size), basic)
    N, V = np.zeros((size, len(free)), dtype=object), np.zeros((size, count), dtype=object)
    N[free, np.arange(len(free))] = unit
    N[basic], V[basic] = -table[:, free], table[:, size:]
    return N, V, unit


def _times(left: BigIntArray, right: BigIntArray) -> BigIntArray:
    rows, columns = np.nonzero(left)
    if len(rows) > _FEW_ENTRIES * len(left):
        return matrices.product(left, right)
    return SparseMatrix((len(left), left.shape[1]), rows, columns, left[rows, columns]) @ right
