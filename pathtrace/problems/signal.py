"""The exact form of a signal (A = I, first differences), whose solves take O(n) operations and never form Q."""

import math
from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import integers
from pathtrace.programs.form import ExactForm


class SignalForm(ExactForm):
    """Entry j < n − 1 is the step after point j, and the last is θ₁. So (Qz)ⱼ sums θ from the entry's start onward."""

    def __init__(self, b: Array) -> None:
        numerators, unit = integers(b)
        self._starts = np.roll(np.arange(len(b)), -1)
        weights = np.full(len(b), unit, dtype=object)
        diagonal, profile = (len(b) - self._starts).astype(object) * unit, np.append(weights[1:], 0 * weights[:1])
        super().__init__(self._rows, diagonal, self._sums(numerators), 0 * weights, profile, unit)

    def _rows(self, indices: Array) -> Array:
        return (len(self.c) - np.maximum.outer(self._starts[indices], self._starts)).astype(object) * self.unit

    def _sums(self, theta: Array) -> Array:
        return np.cumsum(theta[::-1], axis=0)[::-1][self._starts]

    def respond(self, support: Array, right: Array, rho: Fraction) -> tuple[Array, Array, int]:
        sizes: Array = np.diff(np.roll(self._starts[support], 1), append=len(self.c))
        common = math.lcm(*set(sizes.tolist()))
        levels = (
            -np.diff(np.roll(right, 1, axis=0), axis=0, append=0 * right[:1])
            * (common // sizes.astype(object))[:, None]
        )
        z = np.roll(np.diff(levels, axis=0, prepend=0 * right[:1]), -1, axis=0)
        return z, self._sums(np.repeat(levels, sizes, axis=0)) * self.unit, common * self.unit
