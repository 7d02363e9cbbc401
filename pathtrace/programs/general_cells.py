"""The patterns of a general program, and their exact laws.

A pattern is an active set. Where θ is to have the least norm, the states of a second program follow it. That program
chooses among the minimisers that go with the first's dual. If there is no choice, the later states are all `IDLE`.
Slacks are numbered through the whole pattern.

Many active sets may share that dual, each for one corner of the set of minimisers. Along a line, each gets cells of
its own. In more dimensions one of them stands for all, and only its dual counts, so that they do not cut up the cells.
"""

from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, IntArray
from pathtrace.arithmetic.elimination import independent_rows
from pathtrace.arithmetic.matrices import product
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fractions, integers
from pathtrace.programs.active_sets import IDLE, ActiveLaw, ActiveSets, null_columns
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.slacks import entry_of

_CACHED_CHOICES = 256


class Stage(NamedTuple):
    """One of the programs that a pattern has states for, and those states."""

    sets: ActiveSets
    states: IntArray

    @property
    def law(self) -> ActiveLaw:
        return self.sets.law(self.states)


class Minimisers:
    """The program for the least norm among the minimisers, inside one active set's cell.

    They are the x that keep Qx, and whose r is on the sides that the dual allows. A row with no such side must keep
    r = 0. So they are the active set's own x plus `moves` @ z, and each row with one free side is an inequality in z.
    """

    @staticmethod
    def of(first: Stage) -> "Minimisers | None":
        """None if no move changes the norm."""
        sets = first.sets
        if sets.has_no_choice(first.states):
            return None
        rows = slice(len(sets.program.D))
        sides = sets.free_sides(first.law)[rows]
        moves = product(sets.flat, null_columns(sets.flat_rates[rows][~sides.any(axis=1)]))
        return Minimisers(first, moves, sides) if (moves[sets.program.norm != 0] != 0).any() else None

    def __init__(self, first: Stage, moves: BigIntArray, sides: BoolArray) -> None:
        self._first, self._moves = first, moves
        sets, law = first.sets, first.law
        rows, columns = slice(len(sets.program.D)), slice(sets.dimension + 1)
        # All is in the units of the first law's numerators.
        norm, self._norm_unit = integers(np.asarray(sets.program.norm))
        weighted = self._moves.T * norm
        Q, c = product(weighted, self._moves), product(weighted, law.x[:, columns])
        D, e = (sets.D @ self._moves)[rows], -law.r[rows, columns]
        infinite, no_slopes = ~sides & sides.any(axis=1, keepdims=True), np.zeros_like(e)
        lo, hi = fractions(np.zeros(sets.dimension)), fractions(np.ones(sets.dimension))
        second = ActiveSets(GeneralProgram(Q, c, D, e, no_slopes, no_slopes, infinite, lo, hi, shown=0))
        self.sets = second.with_ties_broken() if sets.breaks_ties else second

    def primal(self, law: ActiveLaw) -> Quotient:
        """The first program's x, for a law of this one."""
        x, z = self._first.sets.primal(self._first.law), self.sets.primal(law)
        moved = x.numerators * z.denominator + product(self._moves, z.numerators)
        return Quotient(moved, x.denominator * z.denominator)

    def dual(self, law: ActiveLaw) -> Quotient:
        """The v for which norm · x + Dᵀv is orthogonal to the moves."""
        x, v = self._first.sets.primal(self._first.law), self.sets.dual(law)
        return Quotient(v.numerators * self._first.sets.d_unit, v.denominator * x.denominator * self._norm_unit)


class GeneralCells:
    """Raises `ZeroDivisionError` for a pattern whose states are not active sets."""

    def __init__(self, sets: ActiveSets, *, first_only: bool = False) -> None:
        self.sets, self.program = sets, sets.program
        self._has_norm = self.program.norm is not None and not first_only
        self._later_size = len(self.program.D) * self._has_norm
        self.size = len(sets.first) + self._later_size
        self._minimisers = lru_cache(_CACHED_CHOICES)(self._find_minimisers)

    def first(self, patterns: IntArray) -> IntArray:
        """The first program's states, for one pattern or many."""
        return patterns[..., : len(self.sets.first)]

    def pattern(self, states: IntArray, later: IntArray | None = None) -> IntArray:
        """The pattern of the first program's states and the second's, if there is one. It takes many of the former."""
        if later is None:
            later = np.full((*states.shape[:-1], self._later_size), IDLE, dtype=np.int8)
        return np.concatenate([states, later[..., : self._later_size]], axis=-1)

    def has_later_states(self, pattern: IntArray) -> bool:
        """Whether any is not `IDLE`. A pattern that has none may still have a second program, with no constraints."""
        return bool((pattern[len(self.sets.first) :] != IDLE).any())

    def minimisers(self, states: IntArray) -> Minimisers | None:
        """The second program, if the least norm is wanted and these first states may leave a choice."""
        return self._minimisers(states.tobytes()) if self._has_norm else None

    def _find_minimisers(self, key: bytes) -> Minimisers | None:
        return Minimisers.of(Stage(self.sets, np.frombuffer(key, dtype=np.int8)))

    def standing_for(self, states: IntArray) -> IntArray:
        """The first states that stand for all with this dual. Its rows at a slope are tight only as far as needed."""
        sets = self.sets
        if not self._has_norm or sets.dimension < 2 or sets.has_no_choice(states):
            return states
        may_rise, may_fall = sets.free_sides(sets.law(states)).T
        (at_slope,), standard = np.nonzero(may_rise != may_fall), states.copy()
        standard[at_slope] = np.where(may_rise[at_slope], 1, -1)
        offered = np.append(np.flatnonzero(standard == 0), at_slope)
        standard[offered[independent_rows(sets.flat_rates[offered])]] = 0
        return standard if self.minimisers(standard) else states

    def stages(self, pattern: IntArray) -> list[Stage]:
        states = self.first(pattern)
        stages = [Stage(self.sets, states)]
        if minimisers := self.minimisers(states):
            later = pattern[len(states) :]
            stages.append(Stage(minimisers.sets, np.append(later, minimisers.sets.first[len(later) :])))
        return stages

    def slacks(self, pattern: IntArray) -> tuple[IntArray, BigIntArray]:
        """In two or more dimensions, the numbers of the slacks that bound a cell, and a positive multiple of each."""
        first, *later = self.stages(pattern)
        numbers, slacks = first.law.numbers, first.law.slacks[:, : self.sets.dimension + 1]
        for second in later:
            of_duals = (first.states[entry_of(numbers)] == 0) & (slacks != 0).any(axis=1)
            numbers = np.append(numbers[of_duals], second.law.numbers + 2 * len(first.states))
            slacks = np.vstack([slacks[of_duals], second.law.slacks[:, : self.sets.dimension + 1]])
        return numbers, slacks

    def slack(self, pattern: IntArray, number: int) -> BigIntArray:
        """One of those, by its number."""
        numbers, slacks = self.slacks(pattern)
        return slacks[np.searchsorted(numbers, number)]

    def end(self, pattern: IntArray) -> Fraction:
        """Along a line, the first zero of a slack that falls, or 1 if none is before that."""
        top, bottom = 1, 1
        for stage in self.stages(pattern):
            for constant, slope in stage.law.slacks.tolist():
                if slope < 0 and constant * bottom < -slope * top:
                    top, bottom = constant, -slope
        return Fraction(top, bottom)

    def primal(self, pattern: IntArray) -> Quotient:
        """x, with a row on (1, v) for each entry."""
        return (self.minimisers(self.first(pattern)) or self.sets).primal(self.stages(pattern)[-1].law)

    def dual(self, pattern: IntArray) -> Quotient:
        """The same for u."""
        return self.sets.dual(self.sets.law(self.first(pattern)))

    def norm_dual(self, pattern: IntArray) -> Quotient:
        """The same for the second program's dual, which is 0 if there is none."""
        if minimisers := self.minimisers(self.first(pattern)):
            return minimisers.dual(self.stages(pattern)[-1].law)
        return Quotient(np.zeros((len(self.program.D), self.sets.dimension + 1), dtype=object), 1)

    def signs(self, pattern: IntArray) -> IntArray:
        """Those of r inside the cell. A row that takes no part has 0."""
        last = self.stages(pattern)[-1]
        is_nonzero = (last.law.r[:, : self.sets.dimension + 1] != 0).any(axis=1)
        return last.states * (is_nonzero & (last.states != IDLE))
