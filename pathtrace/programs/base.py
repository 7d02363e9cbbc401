"""What every program has: coordinates t that run over a box."""

from abc import ABC, abstractmethod
from fractions import Fraction
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, RationalArray
from pathtrace.arithmetic.rationals import integers


class Program(ABC):
    """A family of minimisations, one for each t with lo ≤ t ≤ hi. It is all that an engine sees of a problem."""

    lo: RationalArray
    hi: RationalArray

    @property
    def dimension(self) -> int:
        return len(self.lo)

    @property
    def ends(self) -> tuple[Fraction, Fraction]:
        """Along a line, the least and the greatest t."""
        return self.lo[0], self.hi[0]

    @property
    @abstractmethod
    def lighter_end(self) -> Fraction:
        """Along a line, the t at which the penalties are least. Knots crowd there."""

    @property
    def cube(self) -> RationalArray:
        """(1, t) = (1, v) @ cube, as v runs over the unit cube."""
        matrix = np.diag(np.append(1, self.hi - self.lo))
        matrix[0, 1:] = self.lo
        return matrix

    @cached_property
    def to_cube(self) -> RationalArray:
        """(1, v) = to_cube @ (1, t)."""
        matrix = np.diag(np.append(1, 1 / (self.hi - self.lo)))
        matrix[1:, 0] = -self.lo / (self.hi - self.lo)
        return matrix

    def in_cube(self, t: RationalArray) -> BigIntArray:
        """A positive multiple of one point's (1, v)."""
        return self._whole_to_cube @ integers(np.append(1, t))[0]

    @cached_property
    def _whole_to_cube(self) -> BigIntArray:
        return integers(self.to_cube)[0]

    def from_cube(self, v: RationalArray) -> RationalArray:
        """The t of each row of v."""
        return self.lo + v * (self.hi - self.lo)

    def sides_between(self, start: Fraction, stop: Fraction) -> BigIntArray:
        """Along a line, rows on (1, v) for t ≥ start and for t ≤ stop. An end of the domain gets no row."""
        lo, hi = self.ends
        first, last = Fraction(start - lo, hi - lo), Fraction(stop - lo, hi - lo)
        rows = [(-first.numerator, first.denominator)] if start > lo else []
        rows += [(last.numerator, -last.denominator)] if stop < hi else []
        return np.array(rows, dtype=object).reshape(-1, 2)
