"""Points at which a program is asked about.

A point is held as the numbers that were given, with an exact affine map to the program's coordinates. So an α is
never rounded into t: floats get the weights straight from it, and the exact step gets its exact t.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, ExactArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.rationals import fraction, fractions, nearest_float
from pathtrace.certify.balls import Ball
from pathtrace.certify.forms import cancels
from pathtrace.certify.model import guarded, rounding_error
from pathtrace.programs.base import Program
from pathtrace.programs.box import BoxProgram

Batch = tuple[IntArray, IntArray]
"""Some points, by their numbers, and their optimal patterns: one for each point, or one for all."""


@dataclass(frozen=True, eq=False)
class Placement:
    """(1, t) = (1, row) @ matrix, in `Fraction`s. Without a matrix, a row is t itself."""

    program: Program
    matrix: RationalArray | None = None

    def coordinates(self, row: ExactArray) -> RationalArray:
        return fractions(row) if self.matrix is None else np.append(1, fractions(row)) @ self.matrix[:, 1:]

    @cached_property
    def anchor(self) -> FloatArray:
        """Rows are measured from these floats. A line's lighter end lets small weights keep their digits."""
        program = self.program
        if program.dimension > 1:
            return np.zeros(program.dimension)
        end = fraction(program.lighter_end)
        row = end if self.matrix is None else (end - self.matrix[0, 1]) / self.matrix[1, 1]
        return np.nan_to_num([nearest_float(row)])

    def from_anchor(self, functions: RationalArray) -> RationalArray:
        """Affine functions of t, a column each, as functions of a row less the anchor."""
        functions = functions.copy() if self.matrix is None else self.matrix @ functions
        if self.anchor.any():
            functions[0] += fractions(self.anchor) @ functions[1:]
        return functions

    @property
    def box_program(self) -> BoxProgram:
        assert isinstance(self.program, BoxProgram)
        return self.program

    @cached_property
    def penalties(self) -> tuple[RationalArray, FloatArray]:
        """The box form's weights and then its ρ, exactly and rounded."""
        exact = self.from_anchor(np.column_stack([self.box_program.weights, self.box_program.rho]))
        return exact, guarded(exact)


@dataclass(frozen=True, eq=False)
class Points:
    """Rows of exact numbers, which a placement maps to within its program's limits."""

    placement: Placement
    rows: ExactArray

    @classmethod
    def at(cls, program: Program, t: ExactArray) -> "Points":
        return cls(Placement(program), t)

    @property
    def program(self) -> BoxProgram:
        """The program, for code that takes only the box form."""
        return self.placement.box_program

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, items: IntArray | slice | list[int]) -> "Points":
        return replace(self, rows=self.rows[items])

    def exact(self, item: int) -> RationalArray:
        """One point's t, as `Fraction`s."""
        return self.placement.coordinates(self.rows[item])

    def all_exact(self) -> RationalArray:
        return np.array([*map(self.exact, range(len(self)))], dtype=object).reshape(self.rows.shape)

    @cached_property
    def _steps(self) -> FloatArray:
        """The rows less the anchor, rounded once. NaN for a step that is not moderate."""
        anchor = fractions(self.placement.anchor) if self.rows.dtype == object else self.placement.anchor
        with np.errstate(over="ignore"):
            return guarded(self.rows - anchor)

    def offsets(self, origin: RationalArray | Fraction) -> Ball:
        """t − origin."""
        functions = fractions(np.eye(self.placement.program.dimension + 1)[:, 1:])
        functions[0] -= origin
        offsets = Ball.of(self.placement.from_anchor(functions))
        with np.errstate(all="ignore"):
            return offsets[0] + Ball(self._steps, rounding_error(self._steps, 1)) @ offsets[1:]

    def in_cube(self) -> Ball:
        """(1, v), for v in the unit cube of the domain."""
        program = self.placement.program
        v = self.offsets(program.lo) * Ball.of(1 / (program.hi - program.lo))
        return Ball(np.insert(v.centre, 0, 1, axis=1), np.insert(v.radius, 0, 0, axis=1))

    def are_outside(self, lo: RationalArray, hi: RationalArray) -> BoolArray:
        """Whether each point lies outside a box. It is worked out exactly unless floats prove that it does not."""
        with np.errstate(all="ignore"):
            (least_above_lo, _), (_, most_above_hi) = self.offsets(lo).ends, self.offsets(hi).ends
        outside = np.asarray(~((least_above_lo >= 0) & (most_above_hi <= 0)).all(axis=1))
        for item in np.flatnonzero(outside).tolist():
            t = self.exact(item)
            outside[item] = (t < lo).any() or (t > hi).any()
        return outside

    @cached_property
    def penalties(self) -> FloatArray:
        """The weights and then ρ, a row for each point, each within `penalty_error` or NaN (Lemma 2.5)."""
        exact, rounded = self.placement.penalties
        values = rounded[0] + self._steps @ rounded[1:]
        sizes = np.abs(rounded[0]) + np.abs(self._steps) @ np.abs(rounded[1:])
        for item in np.flatnonzero(cancels(sizes, values).any(axis=1)):
            values[item] = guarded(np.append(1, fractions(self.rows[item]) - fractions(self.placement.anchor)) @ exact)
        return guarded(values)

    @cached_property
    def rounded(self) -> tuple[FloatArray, FloatArray]:
        """The weights in the units of the rounded form, and ρ."""
        return self.program.rounded_weights(self.penalties[:, :-1]), self.penalties[:, -1]
