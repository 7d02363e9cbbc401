"""A program's solution at some points, in balls of floats or in exact numbers.

A *reader* computes what is wanted from a solution, by arithmetic that `Ball` and `Quotient` both have. So each query
is written once, and serves both kinds of numbers.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pathtrace.arithmetic.numbers import Numbers


class Solution:
    """z, u and ρ at some points, as one kind of numbers. `of` makes other exact numbers that kind."""

    z: Numbers
    u: Numbers
    rho: Numbers
    of: Callable[[Any], Numbers]

    def theta(self, from_z: Callable[[Numbers], Numbers]) -> Numbers:
        return from_z(self.z)

    @property
    def penalty(self) -> Numbers:
        """The value of the terms that are not smooth, in the program's units."""
        return (self.z * self.u).sum()


class Given(Solution):
    """A solution that another engine has found, at ρ = 0."""

    def __init__(self, z: Numbers, u: Numbers, penalty: Numbers) -> None:
        self.z, self.u, self.rho, self.of, self._penalty = z, u, penalty.arranged(np.zeros_like), z.of, penalty

    @property
    def penalty(self) -> Numbers:
        return self._penalty


Reader = Callable[[Solution], Numbers]
