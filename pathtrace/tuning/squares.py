"""A problem's validation loss as a sum of squares ‖Xz − y‖², in floats with their errors, and in integers."""

from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
from flint import fmpz_mat

from pathtrace.arithmetic.arrays import BigIntArray, ExactArray, FloatArray, RationalArray
from pathtrace.arithmetic.matrices import from_flint, product, to_flint
from pathtrace.arithmetic.rationals import floats, fractions, integers, nearest_float
from pathtrace.certify.model import guarded
from pathtrace.certify.tuning import compression_error, table_error
from pathtrace.errors import InputError
from pathtrace.problems.base import Problem

_LARGEST = 1e120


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
        table, averaged = _centred(problem)
        size = np.abs(table[:, -1]).max()
        if size and not 1 / _LARGEST < size < _LARGEST:
            raise InputError(f"b_val is of size {size:g}, so floats cannot hold its loss: rescale b and b_val")
        self._counts = np.ones(len(table)) if weights is None else weights
        self._share = problem.loss_share(Fraction(len(table)) if weights is None else fractions(weights).sum())
        roots = np.sqrt(floats(self._counts) * nearest_float(self._share))
        self._table = table * roots[:, None]
        training_weights = None if problem.sample is None else problem.sample.sample_weight
        given = [values for values in (weights, training_weights) if values is not None]
        is_moderate = all(np.isfinite(guarded(values)).all() for values in given)
        with np.errstate(all="ignore"):
            self._errors = table_error(self._table, roots, averaged) if is_moderate else np.nan * table[0]

    def at(self, theta: FloatArray) -> FloatArray:
        """About the loss of each θ."""
        return ((theta @ self._table[:, :-1].T - self._table[:, -1]) ** 2).sum(axis=-1)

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
            training, unit = integers(_joined(A, b))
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
        X, errors = self.problem.basis.rounded_design(self._table[:, :-1], self._errors[:-1])
        table = np.column_stack([X, self._table[:, -1]])
        errors = np.append(errors, self._errors[-1])
        rows, width = table.shape
        if rows <= 2 * width:
            return table, errors
        Q, R = np.linalg.qr(table)
        return R, errors + compression_error(table, Q, R)


def _centred(problem: Problem) -> tuple[FloatArray, FloatArray]:
    """[A_val b_val] less the training means if there is an intercept, and the rows that were averaged."""
    table, sample = _validation(problem), problem.sample
    if sample is None or not sample.intercept:
        return floats(table), np.zeros((0, table.shape[1]))
    A, b, weight = sample.training
    training = _joined(A, b)
    if object in (table.dtype, training.dtype):
        table, training = fractions(table), fractions(training)
    # Taking off one row first keeps the digits of a column that lies far from 0.
    table, training = floats(table - training[0]), floats(training - training[0])
    means = np.average(training, axis=0, weights=None if weight is None else floats(weight))
    return table - means, training


def _validation(problem: Problem) -> ExactArray:
    A, b = problem.validation
    return _joined(np.eye(problem.theta_size) if A is None else A, b)


def _joined(A: ExactArray, b: ExactArray) -> ExactArray:
    return np.column_stack([fractions(A), fractions(b)] if object in (A.dtype, b.dtype) else [A, b])
