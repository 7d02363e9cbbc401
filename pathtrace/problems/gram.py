"""From a least-squares sample to the box form: Q = XᵀWX and c = XᵀWb, centred exactly, for X = AT."""

import math

import numpy as np

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, ExactArray, IntArray
from pathtrace.arithmetic.designs import Design
from pathtrace.arithmetic.elimination import SparseMatrix
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import integers
from pathtrace.problems.basis import Basis
from pathtrace.problems.residuals import Residuals
from pathtrace.problems.rounding import rounded_form
from pathtrace.problems.sample import Sample
from pathtrace.programs.form import ExactForm, Form


class ExactGram:
    """Q and c as integers over `denominator`.

    With an intercept, m Q = m XᵀWX − ssᵀ and m c = m XᵀWb − s Σwb, for the total weight m and the columns' weighted
    sums s. That centres the data without dividing. Without one, the same formulas serve with m = 1 and s = 0.
    """

    def __init__(self, sample: Sample, basis: Basis) -> None:
        A, b, weight = sample.training
        target, b_unit = integers(b)
        counts, w_unit = (np.ones(len(b), dtype=object), 1) if weight is None else integers(weight)
        self._counts, self._mass = counts, counts.sum() if sample.intercept else 1
        self._columns, x_unit = _columns(A, basis)
        sums, loads = (self._columns @ np.column_stack([counts, counts * target])).T
        self._sums = sums * sample.intercept
        # Q is over x_unit², and c over x_unit · b_unit. These factors bring both to the least common multiple.
        common = math.gcd(x_unit, b_unit)
        self._scale, c_scale = b_unit // common, x_unit // common
        self.denominator = x_unit**2 * self._scale * w_unit * self._mass
        self.c = (self._mass * loads - self._sums * (target @ counts)) * c_scale
        squares = (self._columns**2 @ counts[:, None])[:, 0]
        self.diagonal = (self._mass * squares - self._sums**2) * self._scale

    def rows(self, indices: IntArray) -> BigIntArray:
        columns = self._columns
        if isinstance(columns, SparseMatrix):
            distinct, places = np.unique(indices, return_inverse=True)
            products = (columns @ (columns.dense(distinct) * self._counts).T).T[places]
        else:
            products = matrices.product(columns[indices] * self._counts, columns.T)
        return (self._mass * products - np.outer(self._sums[indices], self._sums)) * self._scale

    def form(self, ridge: ExactArray, profile: ExactArray, filled: BoolArray | None = None) -> ExactForm:
        """The form with these penalties. A `filled` entry, whose column is zero, gets a 1 on the diagonal."""
        penalties, penalty_unit = integers(np.array([ridge, profile], dtype=object))
        unit = math.lcm(self.denominator, penalty_unit)
        scale = unit // self.denominator
        fill = 0 * self.c if filled is None else filled.astype(object) * unit

        def rows(indices: IntArray) -> BigIntArray:
            result = self.rows(indices) * scale
            result[np.arange(len(indices)), indices] += fill[indices]
            return result

        whole_ridge, whole_profile = penalties * (unit // penalty_unit)
        return ExactForm(rows, self.diagonal * scale + fill, self.c * scale, whole_ridge, whole_profile, unit)


def _columns(A: Design, basis: Basis) -> tuple[BigIntArray | SparseMatrix, int]:
    """The columns of AT as rows of integers, and their denominator."""
    values = A.values()
    if isinstance(values, np.ndarray) or not basis.is_identity:
        numerators, a_unit = integers(Design(values, A.name).toarray())
        X, t_unit = basis.exact_design(numerators)
        return X.T, a_unit * t_unit
    entries = values.tocsc().tocoo()
    numerators, unit = integers(entries.data)
    return SparseMatrix(A.shape[::-1], entries.col, entries.row, numerators), unit


def least_squares_form(sample: Sample, basis: Basis, penalised: BoolArray) -> Form:
    """½‖b − Aθ‖² + Σ wⱼ|zⱼ|, summed over the penalised entries, with no ridge."""
    ridge, profile = np.zeros(sample.size), penalised.astype(float)
    rows = int(sample.kept.sum())
    residuals = Residuals(sample)

    def excess(z: Quotient, pull: Quotient, rho: Quotient, entries: IntArray | None) -> Quotient:
        """c − Qz is Tᵀ times the correlations of A with the residuals."""
        correlations = residuals.correlations(basis.quotient_theta(z))
        numerators, unit = basis.exact_design(correlations.numerators[None])
        whole = Quotient(numerators[0], unit * correlations.denominator) - pull * Quotient.of(profile)
        return whole if entries is None else whole[entries]

    return Form(
        lambda: ExactGram(sample, basis).form(ridge, profile),
        lambda: rounded_form(sample, basis, ridge, profile),
        penalised,
        min(sample.size, rows - sample.intercept),
        quick_excess=excess,
    )
