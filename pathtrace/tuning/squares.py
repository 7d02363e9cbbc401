"""A problem's validation loss as a sum of squares ‖Xz − y‖², in floats with their errors, and in integers."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
from flint import fmpz_mat

from pathtrace.arithmetic.arrays import BigIntArray, ExactArray, FloatArray, RationalArray
from pathtrace.arithmetic.matrices import from_flint, product, to_flint
from pathtrace.arithmetic.rationals import fractions, integers, nearest_float
from pathtrace.certify.balls import Ball
from pathtrace.certify.tuning import compression_error, norms, product_noise, residual_drift
from pathtrace.problems.base import Problem
from pathtrace.programs.enclosures import EnclosedLaws
from pathtrace.tuning.tables import GramTable, SplitTable, ValidationTable


class _ExactTable(NamedTuple):
    """The loss is Σ counts · (rows @ (θ, 1))² / unit. Where `rows` has one column, scale · I stands before it."""

    rows: fmpz_mat
    scale: int
    counts: BigIntArray
    unit: int


class Squares:
    """`weights` count the validation rows."""

    def __init__(self, problem: Problem, weights: ExactArray | None) -> None:
        self.problem = problem
        rows = len(problem.validation.b)
        self._counts = np.ones(rows) if weights is None else weights
        self._share = problem.loss_share(Fraction(rows) if weights is None else fractions(weights).sum())
        self._table = ValidationTable(problem, self._counts, nearest_float(self._share))

    @property
    def at_zero(self) -> float:
        """About the loss of z = 0."""
        return float(np.sum(self._table.target.values**2))

    def at(self, z: FloatArray) -> FloatArray:
        """About the loss of each z."""
        table = self._table.dense.values
        return ((z @ table[:, :-1].T - table[:, -1]) ** 2).sum(axis=-1)

    def of_laws(self, laws: EnclosedLaws) -> Ball:
        """The loss of each law as a polynomial, with a row for each power and a column for each law (Lemma 10.11)."""
        return self._through(self._table.split, laws)

    def enclosures(self, laws: EnclosedLaws) -> Iterator[Ball]:
        """The same, the quickest first. A Gram matrix loses the digits by which the loss is below that of z = 0."""
        if self._table.is_tall:
            yield self._through(self._table.gram, laws)
        yield self.of_laws(laws)

    def _through(self, whole: SplitTable | GramTable, laws: EnclosedLaws) -> Ball:
        table, (count, powers, _) = whole.columns(np.append(laws.entries, -1)), laws.terms.shape
        terms, units = np.zeros((count, powers, len(table.errors))), np.append(laws.units, 0)
        terms[..., :-1] = laws.terms
        terms[:, 0, -1] = -1

        products, sizes, pulls = table.residuals(terms, units)
        drifts = residual_drift(terms, units, laws.reach, table.lengths, table.errors)
        span = norms((table.lengths * units)[:, None])
        noise = product_noise(sizes, drifts, pulls, laws.reach, span, len(self._counts))
        return _by_power(products + Ball(np.zeros(noise.shape), noise))

    def along(self, theta: Ball) -> Ball:
        """The same from balls around θ, which has a constant and a slope for each law."""
        count, _, size = theta.centre.shape
        rows, loads = (
            theta.arranged(lambda terms: terms.reshape(-1, size)),
            Ball.of(np.tile([[1.0], [0.0]], (count, 1))),
        )
        residuals = self.problem.residuals.validation_residuals(self.problem.validation, rows, loads)
        residuals = residuals.arranged(lambda values: values.reshape(count, 2, -1))
        weighted = residuals * Ball.of(self._counts)
        return _by_power(weighted @ residuals.arranged(lambda values: values.transpose(0, 2, 1))) * Ball.of(self._share)

    def exactly_at(self, theta: RationalArray) -> Fraction:
        column = integers(np.append(theta, 1))[0][:, None]
        square, unit = self._squares(column)
        return Fraction(square[0, 0], unit * column[-1, 0] ** 2)

    def form(self, z: BigIntArray, loads: BigIntArray) -> tuple[BigIntArray, int]:
        """Integers F and n with sᵀFs / n = ‖Xzs − y (loads @ s)‖², for a matrix z and a vector of integers."""
        theta, scale = self.problem.basis.exact_theta(z.T)
        form, unit = self._squares(np.vstack([theta.T, loads * scale]))
        return form, unit * scale**2

    def _squares(self, columns: BigIntArray) -> tuple[BigIntArray, int]:
        table, scale, counts, unit = self._exact_table
        if table.ncols() == 1:
            residuals = columns[:-1] * scale + from_flint(table) * columns[-1]
        else:
            residuals = from_flint(table * to_flint(columns))
        return product(residuals.T * counts, residuals), unit

    @cached_property
    def _exact_table(self) -> _ExactTable:
        """[A_val −b_val] in integers, centred as the intercept asks. An identity is left out, so a signal is cheap."""
        problem = self.problem
        is_identity = problem.validation.A is None and not problem.has_intercept
        table, scale = integers(problem.validation.b[:, None] if is_identity else _validation(problem))
        if problem.sample is not None and problem.has_intercept:
            A, b, weight = problem.sample.training
            training, unit = integers(_joined(A.toarray(), b))
            masses = integers(np.ones(len(b)) if weight is None else weight)[0]
            divisor = unit * masses.sum()  # that of the training means
            table = table * divisor - masses @ training * scale
            scale *= divisor
        table[:, -1] *= -1
        counts, unit = integers(self._counts)
        share = self._share
        return _ExactTable(to_flint(table), scale, counts * share.numerator, unit * share.denominator * scale**2)

    @cached_property
    def design(self) -> tuple[FloatArray, FloatArray]:
        """[X y] with few rows, and errors such that ‖[X y] s‖ is within errors @ |s| of the truth for every s."""
        table, errors = self._table.dense
        rows, width = table.shape
        if rows <= 2 * width:
            return table, errors
        Q, R = np.linalg.qr(table)
        return R, errors + compression_error(table, Q, R)


def _by_power(products: Ball) -> Ball:
    """From products[law, p, q] of the terms of a residual that is constant or affine, the terms of its square."""
    if products.centre.shape[1] == 1:
        return products[None, :, 0, 0]
    return Ball.stacked([products[:, 0, 0], products[:, 0, 1] + products[:, 1, 0], products[:, 1, 1]])


def _validation(problem: Problem) -> ExactArray:
    A, b = problem.validation
    return _joined(np.eye(problem.theta_size) if A is None else A.toarray(), b)


def _joined(A: ExactArray, b: ExactArray) -> ExactArray:
    return np.column_stack([fractions(A), fractions(b)] if object in (A.dtype, b.dtype) else [A, b])
