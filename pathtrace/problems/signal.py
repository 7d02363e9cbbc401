"""The exact form of a signal (A = I, first differences), whose solves take O(n) operations and never form Q."""

import math
from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, ExactArray, IntArray
from pathtrace.arithmetic.rationals import integers
from pathtrace.programs.form import ExactForm, Response


class SignalForm(ExactForm):
    """Entry j < n − 1 is the step after point j, and the last is θ₁. So (Qz)ⱼ sums θ from the entry's start onward.

    An entry's start is the first point that it moves: j + 1 for a step, and 0 for θ₁.
    """

    def __init__(self, b: ExactArray) -> None:
        numerators, unit = integers(b)
        size = len(b)
        self._starts = np.roll(np.arange(size), -1)
        diagonal = (size - self._starts).astype(object) * unit
        ridge = np.zeros(size, dtype=object)
        profile = np.full(size, unit, dtype=object)
        profile[-1] = 0
        super().__init__(self._rows, diagonal, self._sums(numerators), ridge, profile, unit)

    def _rows(self, indices: IntArray) -> BigIntArray:
        """Qᵢⱼ counts the points that both entries move."""
        return (len(self.c) - np.maximum.outer(self._starts[indices], self._starts)).astype(object) * self.unit

    def _sums(self, theta: BigIntArray) -> BigIntArray:
        """For each entry, the sum of θ from its start onward."""
        return np.cumsum(theta[::-1], axis=0)[::-1][self._starts]

    def respond(self, support: IntArray, right: BigIntArray, rho: Fraction) -> Response:
        """The support, which ends with θ₁, cuts the points into groups, on each of which θ has one level.

        Each equation gives the sum of θ from the start of a group onward. So the difference of two neighbouring right
        sides is one group's size times its level, and z is the differences of the levels.
        """
        # Rolling brings θ₁ to the front, which puts the entries in order of their starts.
        starts, onward = np.roll(self._starts[support], 1), np.roll(right, 1, axis=0)
        zero = 0 * right[:1]
        sizes: IntArray = np.diff(starts, append=len(self.c))
        totals = -np.diff(onward, axis=0, append=zero)
        common = math.lcm(*set(sizes.tolist()))
        levels = totals * (common // sizes.astype(object))[:, None]
        z = np.roll(np.diff(levels, axis=0, prepend=zero), -1, axis=0)
        theta = np.repeat(levels, sizes, axis=0)
        return Response(z, self._sums(theta) * self.unit, common * self.unit)
