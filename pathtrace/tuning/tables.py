"""The validation rows in floats, centred on the training means and weighted, with their errors (Lemma 10.2)."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, FloatArray
from pathtrace.arithmetic.designs import Design, Matrix
from pathtrace.arithmetic.rationals import floats, nearest_float
from pathtrace.certify.model import guarded
from pathtrace.certify.tuning import norms, table_error
from pathtrace.errors import InputError
from pathtrace.problems.base import Problem
from pathtrace.problems.centring import Means, shifted

_LARGEST = 1e120


class RoundedColumns(NamedTuple):
    """Floats, and a bound on the norm of each column's error."""

    values: FloatArray
    errors: FloatArray


class SplitTable(NamedTuple):
    """The table values − roots · meansᵀ, so that sparse values stay sparse. `lengths` adds the norms of both parts."""

    values: Matrix
    roots: FloatArray
    means: FloatArray
    lengths: FloatArray
    errors: FloatArray

    def times(self, rows: FloatArray) -> FloatArray:
        """The table times each row."""
        products = floats(rows @ self.values.T)
        return products - np.outer(rows @ self.means, self.roots) if self.means.any() else products

    def transposed_times(self, rows: FloatArray) -> FloatArray:
        return floats(rows @ self.values) - np.outer(rows @ self.roots, self.means)


class ValidationTable:
    """[X y], for the loss ‖Xz − y‖². Each row is multiplied by the root of its count times the share."""

    def __init__(self, problem: Problem, counts: ExactArray, share: float) -> None:
        self._problem = problem
        self._roots = np.sqrt(floats(counts) * share)
        training_weights = None if problem.sample is None else problem.sample.sample_weight
        given = [values for values in (counts, training_weights) if values is not None]
        self._is_moderate = all(np.isfinite(guarded(values)).all() for values in given)

        self._means, target_means = _training_means(problem)
        target = _centred(problem.validation.b[:, None], target_means)
        size = np.abs(target).max()
        if size and not 1 / _LARGEST < size < _LARGEST:
            raise InputError(f"b_val is of size {size:g}, so floats cannot hold its loss: rescale b and b_val")
        self.target = self._weighted(target, target_means)
        """y, as a table of one column."""

    @cached_property
    def dense(self) -> RoundedColumns:
        A = self._problem.validation.A
        values = np.eye(self._problem.theta_size) if A is None else A.toarray()
        X, errors = self._problem.basis.rounded_design(*self._weighted(_centred(values, self._means), self._means))
        return RoundedColumns(np.hstack([X, self.target.values]), np.append(errors, self.target.errors))

    @cached_property
    def split(self) -> SplitTable:
        """The same, for products with it."""
        A, means, roots = self._problem.validation.A, self._means, self._roots
        if A is None or not A.is_sparse or not self._problem.basis.is_identity:
            table, errors = self.dense
            return SplitTable(table, roots, np.zeros(len(errors)), norms(table), errors)
        from scipy.sparse import hstack

        X = (A.values() if means is None else shifted(A.values(), means.shift)) * roots[:, None]
        values = hstack([X, self.target.values], format="csr")
        rest = np.append(np.zeros(A.shape[1]) if means is None else means.rest, 0)
        lengths = norms(values) + norms(roots[:, None]) * np.abs(rest)
        return SplitTable(
            values, roots, rest, lengths, np.append(self._errors(lengths[:-1], means), self.target.errors)
        )

    def _weighted(self, centred: FloatArray, means: Means | None) -> RoundedColumns:
        """It writes over the centred columns."""
        table = np.multiply(centred, self._roots[:, None], out=centred)
        with np.errstate(all="ignore"):
            return RoundedColumns(table, self._errors(norms(table), means))

    def _errors(self, lengths: FloatArray, means: Means | None) -> FloatArray:
        errors = table_error(lengths, self._roots, np.zeros(1) if means is None else means.errors)
        return errors if self._is_moderate else np.nan * errors


def _training_means(problem: Problem) -> tuple[Means | None, Means | None]:
    """Those of A and of b, if there is an intercept."""
    sample = problem.sample
    if sample is None or not sample.intercept:
        return None, None
    A, b, weight = sample.training
    weights, mass = np.ones(len(b)) if weight is None else floats(weight), nearest_float(sample.mass)
    with np.errstate(all="ignore"):
        return Means.of(A, weights, mass), Means.of(Design(b[:, None], "b"), weights, mass)


def _centred(values: ExactArray, means: Means | None) -> FloatArray:
    """A new array."""
    if means is None:
        return np.array(floats(values))
    centred = floats(shifted(values, means.shift))
    centred -= means.rest
    return centred
