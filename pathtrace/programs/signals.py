"""A signal's solution under one weight λ, from its groups: each lies at (its sum + λ · pull) / its size.

The *pull* on a group is the sign of the step after it, less that of the step before it.
"""

from fractions import Fraction
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, ExactArray, IntArray
from pathtrace.arithmetic.numbers import Arrangement
from pathtrace.arithmetic.rationals import integers
from pathtrace.certify.balls import Ball
from pathtrace.programs.structures import Structure, StructuredSolution


def groups_of(pattern: IntArray) -> tuple[IntArray, IntArray, IntArray]:
    """Each group's start, size and pull."""
    cuts = np.flatnonzero(pattern)
    starts = np.append(0, cuts + 1)
    return starts, np.diff(starts, append=len(pattern)), np.diff(pattern[cuts], prepend=0, append=0)


class Signal(Structure):
    """A = I and first differences. z is the steps of θ, and then θ₁."""

    def __init__(self, values: ExactArray) -> None:
        self.values = values

    def solution(self, pattern: IntArray, weights: Ball) -> StructuredSolution:
        return _SignalSolution(Ball.of(self.values), pattern, weights)

    def laws(self, patterns: IntArray) -> Ball:
        signal, found = Ball.of(self.values), []
        for starts, sizes, pulls in map(groups_of, patterns):
            levels = Ball.stacked([signal.sums(starts), Ball.of(pulls)]).over(sizes)
            found.append(levels[:, np.repeat(np.arange(len(sizes)), sizes)])
        return Ball.stacked(found)

    def vanishing_weight(self, pattern: IntArray, entry: int) -> Fraction:
        """The step closes when the two groups beside it reach one level."""
        starts, sizes, pulls = groups_of(pattern)
        left = int(np.searchsorted(starts, entry + 1)) - 1
        left_size, right_size = sizes[left : left + 2].tolist()
        left_pull, right_pull = pulls[left : left + 2].tolist()
        values, unit = integers(self.values[entry + 1 - left_size : entry + 1 + right_size])
        gap = values[left_size:].sum() * left_size - values[:left_size].sum() * right_size
        return Fraction(gap, unit * (left_pull * right_size - right_pull * left_size))


class _SignalSolution(StructuredSolution):
    def __init__(self, signal: Ball, pattern: IntArray, weights: Ball) -> None:
        self._signal, self._pattern, self._weights = signal, pattern, weights
        self._starts, self._sizes, self._pulls = groups_of(pattern)

    @cached_property
    def theta(self) -> Ball:
        totals = self._signal.sums(self._starts) + self._weights * Ball.of(self._pulls)
        return totals.over(self._sizes).arranged(lambda levels: np.repeat(levels, self._sizes, axis=-1))

    @cached_property
    def z(self) -> Ball:
        differences = self.theta[:, 1:] - self.theta[:, :-1]
        steps = differences.arranged(lambda values: np.where(self._pattern[:-1], values, 0))
        return steps.beside(self.theta[:, :1])

    @cached_property
    def u(self) -> Ball:
        """Within a group, the dual at the step before it plus the running sum of θ − b. At a step it is ± λ."""
        sizes = self._sizes
        places = np.arange(len(self._pattern)) - np.repeat(self._starts, sizes)
        at_steps = self._weights * Ball.of(self._pattern)
        sums = self.theta - self._signal + at_steps.arranged(_behind(1, places == 0))
        # Doubling the reach of each sum keeps the errors of one group out of the next.
        for reach in (2**power for power in range(int(sizes.max()).bit_length())):
            sums = sums + sums.arranged(_behind(reach, places >= reach))
        is_inner = places + 1 < np.repeat(sizes, sizes)
        return sums.arranged(_behind(0, is_inner)) + at_steps


def _behind(distance: int, wanted: BoolArray) -> Arrangement:
    """In each wanted place, the value that lies so far behind it. Elsewhere 0."""
    return lambda values: np.where(wanted, np.roll(values, distance, axis=-1), 0)
