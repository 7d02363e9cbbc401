"""A program's solution at some points, in balls of floats or in exact numbers.

A *reader* computes what is wanted from a solution, by arithmetic that `Ball` and `Quotient` both have. So each query
is written once, and serves both kinds of numbers.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.arithmetic.numbers import ExactValues, Numbers
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.certify.balls import Ball


class Solution:
    """z, u and ρ at some points, as one kind of numbers. `of` makes other exact numbers that kind."""

    of: Callable[[ExactValues], Numbers]

    # A subclass sets these three, or works each out when it is first read.

    @cached_property
    def z(self) -> Numbers:
        raise NotImplementedError

    @cached_property
    def u(self) -> Numbers:
        raise NotImplementedError

    @cached_property
    def rho(self) -> Numbers:
        raise NotImplementedError

    def theta(self, from_z: Callable[[Numbers], Numbers]) -> Numbers:
        return from_z(self.z)

    @property
    def penalty(self) -> Numbers:
        """The value of the terms that are not smooth, in the program's units."""
        return (self.z * self.u).sum()


class Given(Solution):
    """A solution that another engine has found, at ρ = 0."""

    def __init__(self, z: Numbers, u: Numbers, penalty: Numbers) -> None:
        self.z, self.u, self._penalty = z, u, penalty
        self.rho = penalty.arranged(np.zeros_like)
        self.of = z.of

    @property
    def penalty(self) -> Numbers:
        return self._penalty


Reader = Callable[[Solution], Numbers]


def enclosed(read: Reader, solution: Solution) -> Ball:
    """What is read from a solution in balls."""
    found = read(solution)
    assert isinstance(found, Ball)
    return found


def exactly(read: Reader, solution: Solution) -> Quotient:
    """What is read from a solution in exact numbers."""
    found = read(solution)
    assert isinstance(found, Quotient)
    return found


def nearest(read: Reader, solution: Solution) -> FloatArray:
    """The floats nearest to that."""
    return exactly(read, solution).nearest()
