"""Forms with so much structure that Q need not be formed, along the line of one common weight."""

from abc import ABC, abstractmethod
from fractions import Fraction

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.certify.balls import Ball


class StructuredSolution(ABC):
    """Balls around the solution of one pattern, with a row for each weight. Each is computed when it is asked for."""

    @property
    @abstractmethod
    def theta(self) -> Ball:
        """θ, which comes more accurately from the structure than from z."""

    @property
    @abstractmethod
    def z(self) -> Ball: ...

    @property
    @abstractmethod
    def u(self) -> Ball: ...


class Structure(ABC):
    """What solves the equations of a pattern in O(n) operations."""

    @abstractmethod
    def solution(self, pattern: IntArray, weights: Ball) -> StructuredSolution:
        """The solution of a pattern at a column of weights."""

    @abstractmethod
    def laws(self, patterns: IntArray) -> Ball:
        """θ for each pattern, as a row for its constant and a row for its slope in the weight."""

    @abstractmethod
    def vanishing_weight(self, pattern: IntArray, entry: int) -> Fraction:
        """The weight at which an entry of a pattern's support reaches 0."""
