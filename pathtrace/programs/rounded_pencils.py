"""A rational program in floats, and the tables of an active set as `pencils.py` defines them, in balls.

The integers are scaled by powers of two and rounded once, as in `rounded_sets.py`. Each layer of a table has a row for
each of (1, t, y), and a column for each function.
"""

from fractions import Fraction
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, IntArray
from pathtrace.arithmetic.rationals import split
from pathtrace.certify.balls import Ball
from pathtrace.certify.tiles import sharp_product
from pathtrace.programs.pencils import Pencil, ReducedSet
from pathtrace.programs.rounded_sets import rescaled
from pathtrace.programs.slacks import entry_of, side_of
from pathtrace.programs.tiles import Axes, greatest, rounded


class RoundedPencil:
    """Entry j of x is divided by 2^(columnsⱼ + level), and the dual of row i by 2^(rowsᵢ + level)."""

    def __init__(self, pencil: Pencil) -> None:
        self.axes, self.columns = Axes(pencil.program), pencil.shifts
        layers = np.append(0, self.axes.exponents)
        mantissas, exponents = split(pencil.D)
        self.rows = -greatest(mantissas, exponents + self.columns, 1)
        self.D = rounded(mantissas, exponents + self.columns + self.rows[:, None])
        self.hessians = _scaled(pencil.hessians, layers[:, None, None] + np.add.outer(self.columns, self.columns))

        mantissas, exponents = split(np.vstack(pencil.loads))
        exponents = exponents + layers + np.concatenate([self.columns, self.rows, -self.rows, -self.rows])[:, None]
        self.level = int(greatest(mantissas, exponents, None))
        loads, size, count = rounded(mantissas, exponents - self.level), len(self.columns), len(self.rows)
        self.c, self.e = loads[:size], loads[size : size + count]
        # Upper and lower in turn, so that each has the number of its slack.
        self.slopes = loads[size + count + np.arange(2 * count).reshape(2, -1).T.ravel()]


class RoundedTables:
    def __init__(self, reduced: ReducedSet, pencil: RoundedPencil) -> None:
        self._reduced, self._pencil, states = reduced, pencil, reduced.states
        mantissas, exponents = split(reduced.N)
        exponents = exponents - pencil.columns[:, None]
        N = rounded(mantissas, exponents - greatest(mantissas, exponents, 0))
        shifts = -np.add.outer(pencil.columns, pencil.rows[reduced.tight]) - reduced.unit.bit_length()
        V = rescaled(_scaled(reduced.V, shifts), Fraction(reduced.unit), reduced.unit.bit_length())
        self._x = sharp_product(V, pencil.e[reduced.tight]).beside(N).arranged(np.transpose)
        in_use = pencil.slopes[2 * np.arange(len(states)) + (states != 1)]
        self._slopes = in_use.arranged(lambda values: np.where(states[:, None] != 0, values, 0))
        loads = pencil.c + sharp_product(pencil.D.arranged(np.transpose), self._slopes)
        projected = sharp_product(sharp_product(self._x, pencil.hessians) + self._constants(loads), N.beside(V))
        self.equations, self._tight_duals = projected[..., : reduced.size], -projected[..., reduced.size :]

    def _constants(self, loads: Ball) -> Ball:
        """The table of some affine functions of t."""
        later = len(self._x.centre) - 1
        return loads.arranged(lambda values: np.pad(values.T[:, None], [(0, 0), (0, later), (0, 0)]))

    def _layered(self, matrix: Ball) -> Ball:
        """The table of (1, t, y) @ matrix."""
        return matrix.arranged(lambda values: np.pad(values[None], [(0, self._reduced.width - 1), (0, 0), (0, 0)]))

    def _placed(self, table: Ball, places: IntArray, count: int) -> Ball:
        """With its functions at these places among so many, and 0 at the others."""
        order = np.full(count, len(places))
        order[places] = np.arange(len(places))
        return table.arranged(lambda values: np.pad(values, [(0, 0), (0, 0), (0, 1)])[..., order])

    @cached_property
    def slacks(self) -> Ball:
        """A positive multiple of each."""
        reduced, pencil = self._reduced, self._pencil
        rows = entry_of(reduced.numbers)
        (of_duals,), (of_r,) = np.nonzero(reduced.states[rows] == 0), np.nonzero(reduced.states[rows])
        r = self._layered(sharp_product(self._x, pencil.D[rows[of_r]].arranged(np.transpose))) - self._constants(
            pencil.e[rows[of_r]]
        )
        duals = self._tight_duals[..., np.searchsorted(reduced.tight, rows[of_duals])]
        room = self._constants(pencil.slopes[reduced.numbers[of_duals]]) - duals
        unsigned = self._placed(r, of_r, len(rows)) + self._placed(room, of_duals, len(rows))
        return Ball(unsigned.centre * side_of(reduced.numbers), unsigned.radius)

    @cached_property
    def x(self) -> Ball:
        """In the program's own units."""
        return rescaled(
            self._layered(self._x), Fraction(self._reduced.pencil.x_unit), self._pencil.level + self._pencil.columns
        )

    @cached_property
    def u(self) -> Ball:
        """The same, for the program's own rows."""
        reduced, pencil = self._reduced, self._pencil
        u = self._constants(self._slopes) + self._placed(self._tight_duals, reduced.tight, len(pencil.rows))
        return rescaled(u, reduced.pencil.u_unit, pencil.level + pencil.rows)[
            ..., : len(reduced.pencil.program.central.D)
        ]


def _scaled(numerators: BigIntArray, shifts: IntArray) -> Ball:
    mantissas, exponents = split(numerators)
    return rounded(mantissas, exponents + shifts)
