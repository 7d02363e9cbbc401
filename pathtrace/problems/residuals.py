"""A sample's intercept and sums of squares at given θ, in either kind of `Numbers`."""

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, IntArray, RationalArray
from pathtrace.arithmetic.designs import Design
from pathtrace.arithmetic.numbers import Numbers, SameNumbers
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.slices import ExactMatrix
from pathtrace.certify.balls import Ball
from pathtrace.problems.sample import Sample, Validation

_Value = TypeVar("_Value")


class Residuals:
    """Given a row of θ for each point, the intercept and each sum of squares is a column.

    The rows may also be the terms of a polynomial. A column of `loads` then says how much of the constant each has.
    """

    def __init__(self, sample: Sample | None) -> None:
        self._given = sample
        self._has_intercept = sample is not None and sample.intercept
        self._known: dict[tuple[type, str], Any] = {}

    @property
    def _sample(self) -> Sample:
        assert self._given is not None, "only a problem that fits data asks about them"
        return self._given

    def intercept(self, theta: SameNumbers, loads: SameNumbers | None = None) -> SameNumbers:
        if not self._has_intercept:
            return theta[:, :1].arranged(np.zeros_like)
        means = self._means_like(theta)
        target_mean = means[-1:] if loads is None else loads * means[-1:]
        return target_mean - theta @ means[:-1, None]

    def training_squares(self, theta: SameNumbers) -> SameNumbers:
        residuals = self.training_residuals(theta)
        weights = self._sample.sample_weight
        if weights is None:
            return (residuals * residuals).sum()
        return (residuals * residuals * self._held(theta, "weights", lambda: theta.of(weights))).sum()

    def training_residuals(self, theta: SameNumbers, loads: SameNumbers | None = None) -> SameNumbers:
        return self._residuals(theta, loads, "training", self._sample.design, self._sample.b)

    def validation_residuals(
        self, validation: Validation, theta: SameNumbers, loads: SameNumbers | None = None
    ) -> SameNumbers:
        return self._residuals(theta, loads, "validation", validation.A, validation.b)

    def validation_scores(
        self, validation: Validation, theta: SameNumbers, loads: SameNumbers | None = None
    ) -> SameNumbers:
        """The predictions, which are exactly 0 where θ is and there is no intercept."""
        fitted = self._products(theta, "validation", validation.A)
        return fitted + self.intercept(theta, loads) if self._has_intercept else fitted

    def _residuals(
        self, theta: SameNumbers, loads: SameNumbers | None, name: str, A: Design | None, b: ExactArray
    ) -> SameNumbers:
        """b − Aθ − intercept. Taking the training means off A and b accounts for the intercept."""
        target = self._held(theta, f"{name} target", lambda: self._centred(theta, b, slice(-1, None)))
        target = target if loads is None else loads * target
        if A is not None and not A.is_sparse and type(theta) is not Quotient:
            # Centring comes first, so that columns which lie far from 0 keep their digits.
            design = self._held(theta, f"{name} design", lambda: self._centred(theta, A.toarray(), slice(-1)))
            return target - (design @ theta.arranged(np.transpose)).arranged(np.transpose)
        residuals = target - self._products(theta, name, A)
        return residuals + theta @ self._means_like(theta)[:-1, None] if self._has_intercept else residuals

    def _products(self, theta: SameNumbers, name: str, A: Design | None) -> SameNumbers:
        """Aθ, for each row of θ."""
        if A is None:
            return theta
        product = self._held(theta, f"{name} product", lambda: _product_with(A, is_exact=type(theta) is Quotient))
        return cast(SameNumbers, product(theta))

    def _means_like(self, like: SameNumbers) -> SameNumbers:
        return self._held(like, "means", lambda: like.of(self._means))

    def _centred(self, like: SameNumbers, values: ExactArray, columns: slice) -> SameNumbers:
        return like.of(values) - self._means_like(like)[columns] if self._has_intercept else like.of(values)

    def _held(self, like: SameNumbers, name: str, make: Callable[[], _Value]) -> _Value:
        """A constant, made once for each kind of numbers."""
        key = type(like), name
        if key not in self._known:
            self._known[key] = make()
        return self._known[key]

    def correlations(self, theta: Quotient, columns: IntArray | None = None) -> Quotient:
        """AᵀW times the residuals of one θ, exactly, without forming the Gram matrix.

        If θ is 0 outside some `columns`, the correlations of those alone may be asked for.
        """
        A, b, weights = self._exact
        if columns is not None:
            A, theta = ExactMatrix(self._sample.training.A.columns(columns)), theta[columns]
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


def _product_with(A: Design, *, is_exact: bool) -> Callable[[Any], Numbers]:
    """The function that takes rows of θ, in one kind of numbers, to the rows Aθ."""
    if is_exact:
        matrix = ExactMatrix(A)
        return lambda theta: matrix.times(theta.arranged(np.transpose)).arranged(np.transpose)
    values = A.values()
    if isinstance(values, np.ndarray):
        columns = Ball.of(values.T)
        return lambda theta: theta @ columns
    return lambda theta: theta.times_sparse(values.T)
