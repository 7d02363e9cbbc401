"""A trend filter's solution under one weight, from banded systems alone."""

from fractions import Fraction
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.arithmetic.rationals import fraction
from pathtrace.certify.balls import Ball
from pathtrace.programs.band import Band, BandLaws
from pathtrace.programs.band_duals import BandDuals, BandFloats
from pathtrace.programs.structures import Structure, StructuredSolution


class Trend(Structure):
    """A = I and a banded D. z is Dθ, and then the entries of θ at which no row of D starts."""

    def __init__(self, band: Band) -> None:
        self.band, self.exact_laws = band, BandLaws(band)

    @cached_property
    def floats(self) -> BandFloats:
        return BandFloats(self.band)

    def solution(self, pattern: IntArray, weights: Ball) -> StructuredSolution:
        return _TrendSolution(self, pattern, weights)

    def laws(self, patterns: IntArray) -> Ball:
        duals, found = BandDuals(self.floats), []
        for pattern in patterns:
            duals.solve(self.band.states(pattern))
            found.append(duals.theta())
        return Ball.stacked(found) * Ball.of([[self.floats.level], [self.floats.level / self.floats.unit]])

    def vanishing_weight(self, pattern: IntArray, entry: int) -> Fraction:
        constant, slope = self.exact_laws.slacks(self.band.states(pattern), self.band.starts[[entry]])[0]
        return -fraction(constant) / fraction(slope)


class _TrendSolution(StructuredSolution):
    def __init__(self, trend: Trend, pattern: IntArray, weights: Ball) -> None:
        self._band, self._floats, self._weights = trend.band, trend.floats, weights
        self._duals = BandDuals(trend.floats)
        self._duals.solve(trend.band.states(pattern))

    def _at_weights(self, law: Ball, unit: Fraction) -> Ball:
        """A law has a row for its constant and one for its slope, in the units of the floats."""
        scaled_weights = self._weights * Ball.of([1 / self._floats.unit])
        return (law[:1] + scaled_weights * law[1:]) * Ball.of([unit])

    @cached_property
    def theta(self) -> Ball:
        return self._at_weights(self._duals.theta(), self._floats.level)

    @cached_property
    def z(self) -> Ball:
        rows, others = np.split(self._band.places, [len(self._band.starts)])
        steps = self._at_weights(self._duals.steps()[:, rows], self._floats.level**2 / self._floats.unit)
        return steps.beside(self.theta[:, others])

    @cached_property
    def u(self) -> Ball:
        return self._at_weights(self._duals.duals()[:, self._band.places], self._floats.unit)
