"""An active set to start from at a point, where pivots alone could wander for long.

A first guess is optimal for a program that is relaxed enough. The relaxation is then taken away, along a line. All of
this only steers: whatever comes of it is an active set, from which pivots find the optimum.
"""

import math
from contextlib import suppress
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, FloatArray, IntArray
from pathtrace.arithmetic.elimination import independent_rows
from pathtrace.arithmetic.rationals import ratios
from pathtrace.engines.general import pivots
from pathtrace.engines.general.following import FloatLine, legs
from pathtrace.engines.general.pivots import Infeasible, Unbounded
from pathtrace.programs.active_sets import ActiveSets, Loads
from pathtrace.programs.general_cells import GeneralCells
from pathtrace.programs.rounded_sets import RoundedSets
from pathtrace.programs.slacks import entry_of

# With fewer entries in Q and D, exact steps are the quicker.
_FEWEST_ENTRIES = 256
_PRIME = 2**61 - 1
# The factors of a relaxation have so many bits, and are unequal, so that no two slacks reach 0 at once.
_FACTOR_BITS = 24


class Starter:
    """`sets` must not break ties. Points are homogeneous."""

    def __init__(self, sets: ActiveSets, *, exact: bool = False) -> None:
        self._sets, self.rounded = sets, RoundedSets(sets)
        self._uses_floats = not exact and sets.entry_count >= _FEWEST_ENTRIES

    def optimal_at(self, cells: GeneralCells, points: BigIntArray) -> IntArray:
        """An optimal pattern at p₀ + εp₁ + …, for points in columns. `cells` may break ties."""
        return pivots.optimal_pattern(cells, cells.pattern(self.nearly_optimal(points[:, 0])), pivots.at(points))

    def optimal_beside(self, cells: GeneralCells, point: BigIntArray) -> IntArray:
        """An optimal pattern just beside a point of the unit cube: towards its centre, and then along each edge."""
        width = len(point)
        centre, edges = np.append(2, np.ones(width - 1, dtype=object)), np.eye(width, width - 1, -1, dtype=object)
        return self.optimal_at(cells, np.column_stack([point, centre, edges]))

    def violations(self, point: BigIntArray) -> int:
        """How many slacks of the first guess are negative."""
        there = self._at(point)
        _, shortfalls = self._shortfalls(there, self._first_guess(there))
        return len(shortfalls)

    def nearly_optimal(self, point: BigIntArray) -> IntArray:
        there = self._at(point)
        states = self._first_guess(there)
        _, shortfalls = self._shortfalls(there, states)
        if not len(shortfalls) or shortfalls.max() == np.inf:
            return states
        line = there.with_loads(self._relaxed(there, states, shortfalls.max()).times(pivots.MIRROR))
        floats = FloatLine(line, self.rounded, anchor=1) if self._uses_floats else None
        with suppress(Infeasible, Unbounded):
            for leg in legs(GeneralCells(line, first_only=True), states, floats, _pivot):
                states = leg.patterns[-1]
        return states

    def _at(self, point: BigIntArray) -> ActiveSets:
        return self._sets.with_loads(self._sets.loads.times(point[:, None]))

    @cached_property
    def _vertex(self) -> IntArray:
        """The first active set, with as many bounds tight as can be. That keeps a large program's systems small."""
        sets, states = self._sets, self._sets.first.copy()
        (bounds,) = np.nonzero((sets.bounded >= 0) & (abs(states) == 1))
        if not len(bounds) or sets.entry_count < _FEWEST_ENTRIES:
            return states
        tight = sets.D.dense(np.flatnonzero(states == 0))
        needed = independent_rows(tight.T, _PRIME)
        bounds = bounds[~np.isin(sets.bounded[bounds], needed) & (len(needed) == len(tight))]
        nearest_first = bounds[np.argsort(np.abs(self.rounded.program.e[bounds, 0]), kind="stable")]
        states[nearest_first[np.unique(sets.bounded[nearest_first], return_index=True)[1]]] = 0
        return states

    def _first_guess(self, there: ActiveSets) -> IntArray:
        """That, with each loose kink on the side where it would be without any slopes."""
        states = self._vertex.copy()
        is_loose_kink = (abs(states) == 1) & ~there.infinite.any(axis=1)
        if is_loose_kink.any():
            no_slopes = np.zeros_like(there.loads.e)
            violated, _ = self._shortfalls(there.with_loads(Loads(*there.loads[:2], no_slopes, no_slopes)), states)
            rows = entry_of(violated)
            states[rows[is_loose_kink[rows]]] *= -1
        return states

    def _shortfalls(self, there: ActiveSets, states: IntArray) -> tuple[IntArray, FloatArray]:
        """The slacks that are negative, and about how far, in the units of the rounded program."""
        rounded = self.rounded.of(there)
        if self._uses_floats and (found := rounded.law(states)):
            is_negative = found.slacks.centre[:, 0] < -found.slacks.radius[:, 0]
            return found.numbers[is_negative].astype(int), -found.slacks.centre[is_negative, 0]
        law = there.law(states)
        (negative,) = np.nonzero(law.slacks[:, 0] < 0)
        rows = entry_of(law.numbers[negative])
        units = rounded.slack_exponents(states)[rows]
        return law.numbers[negative], ratios(-law.slacks[negative, 0], law.denominator, -units)

    def _relaxed(self, there: ActiveSets, states: IntArray, shortfall: float) -> Loads:
        """The loads at one point, beside what must be added to them to raise each slack by more than this.

        A tight row's slopes are moved apart, and another row's e is moved. Neither changes the solution.
        """
        exponents = self.rounded.of(there).slack_exponents(states) + math.frexp(shortfall)[1] + 1 - _FACTOR_BITS
        least = min(0, int(exponents.min()))
        factors = np.random.default_rng(0).integers(2**_FACTOR_BITS, 2 ** (_FACTOR_BITS + 1), (2, len(states)))
        above, below = (factors.astype(object) << (exponents - least).astype(object))[..., None]
        takes_part = np.arange(len(states)) < len(there.program.D)
        has_upper, has_lower = ((states == 0) & takes_part & ~there.infinite.T)[..., None]
        offsets = below * (states == -1)[:, None] - above * (states == 1)[:, None]
        relaxation = Loads(0 * there.loads.c, offsets, above * has_upper, -below * has_lower)
        return Loads(*(table << -least for table in there.loads)).beside(relaxation)


def _pivot(cells: GeneralCells, states: IntArray, probe: pivots.Probe) -> IntArray:
    return pivots.pivot(cells.sets, states, probe)
