"""A *zone* is a part of the domain with coordinates (v, x) of its own, where v fills a unit cube and |x| ≤ 1.

ρ depends on x alone, and grows with it. A slab is a zone, and so is any box within a zone.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, FloatArray, RationalArray
from pathtrace.arithmetic.rationals import fractions

Edge = tuple[RationalArray, RationalArray]
"""The rows (1, t) at x = −1 and at x = 1, for one v."""


@dataclass(frozen=True, eq=False)
class Zone:
    """(1, t) = (1, v) @ (middle + x · slope). The terms in v · x allow triangles."""

    middle: RationalArray
    slope: RationalArray

    @classmethod
    def between(cls, first: Edge, second: Edge) -> "Zone":
        """The zone of a plane that has these edges at v = 0 and at v = 1."""
        middles = [(end + start) * Fraction(1, 2) for start, end in (first, second)]
        slopes = [(end - start) * Fraction(1, 2) for start, end in (first, second)]
        return cls(np.array([middles[0], middles[1] - middles[0]]), np.array([slopes[0], slopes[1] - slopes[0]]))

    def edge(self, v: int) -> Edge:
        """In a plane, the edge at this v."""
        middle = self.middle[0] + v * self.middle[1]
        slope = self.slope[0] + v * self.slope[1]
        return middle - slope, middle + slope

    def coordinates(self, point: ExactArray) -> RationalArray:
        """The exact t of a point (v, x)."""
        exact = fractions(point)
        return (np.append(1, exact[:-1]) @ (self.middle + exact[-1] * self.slope))[1:]

    def terms_of(self, function: RationalArray) -> RationalArray:
        """(1, t) @ function as Σ terms[c, n] s_c xⁿ, where s = (1, v) and n is 0 or 1."""
        return np.column_stack([self.middle @ function, self.slope @ function])

    def in_coordinates(self, matrix: RationalArray) -> "Zone":
        """The zone that s fills, where (1, v) = (1, s) @ matrix."""
        return Zone(matrix @ self.middle, matrix @ self.slope)

    def part(self, low: FloatArray, high: FloatArray) -> "Zone":
        """The zone of the box low ≤ (v, x) ≤ high."""
        start, stop = fractions(low), fractions(high)
        matrix = np.diag(np.append(1, (stop - start)[:-1]))
        matrix[0, 1:] = start[:-1]
        centre = (start[-1] + stop[-1]) / 2
        half = (stop[-1] - start[-1]) / 2
        return Zone(self.middle + centre * self.slope, self.slope * half).in_coordinates(matrix)
