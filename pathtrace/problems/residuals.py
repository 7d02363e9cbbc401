"""A sample's intercept and sums of squares at given θ, in either kind of `Numbers`."""

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, RationalArray
from pathtrace.arithmetic.numbers import SameNumbers
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.slices import ExactMatrix
from pathtrace.problems.sample import Sample, Validation


class Residuals:
    """Given a row of θ for each point, the intercept and each sum of squares is a column.

    The rows may also be the terms of a polynomial. A column of `loads` then says how much of the constant each has.
    """

    def __init__(self, sample: Sample | None) -> None:
        self._given = sample
        self._has_intercept = sample is not None and sample.intercept
        # Each value is of the type in its key.
        self._known: dict[tuple[type, str], Any] = {}

    @property
    def _sample(self) -> Sample:
        assert self._given is not None, "only a problem that fits data asks about them"
        return self._given

    def intercept(self, theta: SameNumbers, loads: SameNumbers | None = None) -> SameNumbers:
        if not self._has_intercept:
            return theta[:, :1].arranged(np.zeros_like)
        means = self._held(theta, "means", lambda: theta.of(self._means))
        target_mean = means[-1:] if loads is None else loads * means[-1:]
        return target_mean - theta @ means[:-1, None]

    def training_squares(self, theta: SameNumbers) -> SameNumbers:
        residuals = self.training_residuals(theta)
        weights = self._sample.sample_weight
        if weights is None:
            return (residuals * residuals).sum()
        return (residuals * residuals * self._held(theta, "weights", lambda: theta.of(weights))).sum()

    def training_residuals(self, theta: SameNumbers, loads: SameNumbers | None = None) -> SameNumbers:
        return self._residuals(theta, loads, "training", self._sample.A, self._sample.b)

    def validation_residuals(
        self, validation: Validation, theta: SameNumbers, loads: SameNumbers | None = None
    ) -> SameNumbers:
        return self._residuals(theta, loads, "validation", validation.A, validation.b)

    def validation_scores(
        self, validation: Validation, theta: SameNumbers, loads: SameNumbers | None = None
    ) -> SameNumbers:
        """The predictions, which are exactly 0 where θ is and there is no intercept."""
        A = validation.A
        fitted = theta if A is None else theta @ self._held(theta, "scoring", lambda: theta.of(A.T))
        return fitted + self.intercept(theta, loads) if self._has_intercept else fitted

    def _residuals(
        self, theta: SameNumbers, loads: SameNumbers | None, name: str, A: ExactArray | None, b: ExactArray
    ) -> SameNumbers:
        """b − Aθ − intercept. Taking the training means off A and b accounts for the intercept."""
        target = self._held(theta, f"{name} target", lambda: self._centred(theta, b, slice(-1, None)))
        target = target if loads is None else loads * target
        if A is not None:
            design = self._held(theta, f"{name} design", lambda: self._centred(theta, A, slice(-1)))
            return target - (design @ theta.arranged(np.transpose)).arranged(np.transpose)
        if self._has_intercept:
            return target - theta + theta @ theta.of(self._means[:-1, None])
        return target - theta

    def _centred(self, like: SameNumbers, values: ExactArray, columns: slice) -> SameNumbers:
        return like.of(values) - like.of(self._means[columns]) if self._has_intercept else like.of(values)

    def _held(self, like: SameNumbers, name: str, make: Callable[[], SameNumbers]) -> SameNumbers:
        """A constant, made once for each kind of numbers."""
        key = type(like), name
        if key not in self._known:
            self._known[key] = make()
        return self._known[key]

    def correlations(self, theta: Quotient) -> Quotient:
        """AᵀW times the residuals of one θ, exactly, without forming the Gram matrix."""
        A, b, weights = self._exact
        residuals = b - A.times(theta)
        if self._has_intercept:
            residuals = residuals - (residuals * weights).sum() * Quotient.of([1 / self._sample.mass])
        return A.times(residuals * weights, transposed=True)

    @cached_property
    def _exact(self) -> tuple[ExactMatrix, Quotient, Quotient]:
        A, b, weights = self._sample.training
        return ExactMatrix(A), Quotient.of(b), Quotient.of(np.ones(len(b)) if weights is None else weights)

    @cached_property
    def _means(self) -> RationalArray:
        """Those of A's columns and then b's, exactly: data that are nearly centred have means far below rounding."""
        A, b, weights = self._exact
        sums = A.times(weights, transposed=True), (b * weights).sum()
        return np.concatenate([total.numerators * Fraction(1, total.denominator) for total in sums]) / self._sample.mass
