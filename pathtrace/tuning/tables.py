"""The validation rows in floats, centred on the training means and weighted, with their errors (Lemma 10.2)."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, FloatArray, IntArray
from pathtrace.arithmetic.designs import Design, Matrix, dense
from pathtrace.arithmetic.rationals import floats, nearest_float
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import guarded, upward
from pathtrace.certify.tuning import gram_rounding, norms, table_error
from pathtrace.errors import InputError
from pathtrace.problems.base import Problem
from pathtrace.problems.centring import Means, shifted

_LARGEST = 1e120
# This only steers: the rows for each column from which a table is tall.
_TALL = 4


class RoundedColumns(NamedTuple):
    """Floats, and a bound on the norm of each column's error."""

    values: FloatArray
    errors: FloatArray


class ResidualSummary(NamedTuple):
    """Of each r = table @ terms[law, p]: their products in a law, their norms, and that of tableᵀ r in z's units."""

    products: Ball
    sizes: FloatArray
    pulls: FloatArray


class SplitTable(NamedTuple):
    """The table values − roots · meansᵀ, so that sparse values stay sparse. `lengths` adds the norms of both parts."""

    values: Matrix
    roots: FloatArray
    means: FloatArray
    lengths: FloatArray
    errors: FloatArray

    def columns(self, chosen: IntArray) -> "SplitTable":
        return SplitTable(
            self.values[:, chosen], self.roots, self.means[chosen], self.lengths[chosen], self.errors[chosen]
        )

    def residuals(self, terms: FloatArray, units: FloatArray) -> ResidualSummary:
        z = terms.reshape(-1, len(units))
        rows = floats(z @ self.values.T)
        if self.means.any():
            rows -= np.outer(z @ self.means, self.roots)
        gradients = floats(rows @ self.values) - np.outer(rows @ self.roots, self.means)
        sizes, pulls = (norms(values.T).reshape(terms.shape[:2]) for values in (rows, gradients * units))
        rows = rows.reshape(*terms.shape[:2], -1)
        return ResidualSummary(Ball.of(rows @ rows.transpose(0, 2, 1)), sizes, pulls)


class GramTable(NamedTuple):
    """A tall table, by the products of its columns. No term of those was rounded more than `additions` times."""

    products: FloatArray
    additions: int
    lengths: FloatArray
    errors: FloatArray

    def columns(self, chosen: IntArray) -> "GramTable":
        return GramTable(self.products[chosen][:, chosen], self.additions, self.lengths[chosen], self.errors[chosen])

    def residuals(self, terms: FloatArray, units: FloatArray) -> ResidualSummary:
        gradients = (terms.reshape(-1, len(units)) @ self.products).reshape(terms.shape)
        bulks, count = upward(np.abs(terms) @ self.lengths), self.additions + 2 * len(units)
        products = Ball(gradients @ terms.transpose(0, 2, 1), gram_rounding(bulks[..., None], bulks[:, None], count))
        sizes = upward(np.sqrt(np.einsum("kpp->kp", products.size)))
        doubts = gram_rounding(bulks, norms((self.lengths * units)[:, None]), count)
        return ResidualSummary(products, sizes, norms((gradients * units).transpose(0, 2, 1)) + doubts)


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
        """It is stored by columns, and filled a block of rows at a time so that there is no second copy."""
        A, size = self._problem.validation.A, self._problem.theta_size
        A = Design(np.eye(size), "A_val") if A is None else A
        table = np.empty((len(A), size + 1), order="F")
        for rows, block in A.blocks():
            table[rows, :-1] = _centred(Design(block, A.name).toarray(), self._means)
        table[:, :-1], errors = self._problem.basis.rounded_design(*self._weighted(table[:, :-1], self._means))
        table[:, -1:] = self.target.values
        return RoundedColumns(table, np.append(errors, self.target.errors))

    @property
    def is_tall(self) -> bool:
        """Whether it is dense, and far larger than the products of its columns."""
        A = self._problem.validation.A
        return A is not None and not A.is_sparse and self._problem.basis.is_identity and len(A) > _TALL * A.shape[1]

    @cached_property
    def gram(self) -> GramTable:
        """For a tall table, which is never formed whole."""
        A = self._problem.validation.A
        assert A is not None
        products = np.zeros((A.shape[1] + 1,) * 2)
        for rows, block in A.blocks():
            X = _centred(dense(block), self._means) * self._roots[rows, None]
            table = np.hstack([X, self.target.values[rows]])
            products += table.T @ table
        lengths = norms(np.sqrt(products.diagonal())[None])
        errors = np.append(self._errors(lengths[:-1], self._means), self.target.errors)
        return GramTable(products, A.additions, lengths, errors)

    @cached_property
    def split(self) -> SplitTable:
        """The same, for products with it."""
        A, means, roots = self._problem.validation.A, self._means, self._roots
        if A is None or not A.is_sparse or not self._problem.basis.is_identity:
            table, errors = self.dense
            return SplitTable(table, roots, np.zeros(len(errors)), norms(table), errors)
        from scipy.sparse import hstack

        X = (A.values() if means is None else shifted(A.values(), means.shift)) * roots[:, None]
        values = hstack([X, self.target.values], format="csc")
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
