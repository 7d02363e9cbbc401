"""From a least-squares sample to the box form: Q = XᵀWX and c = XᵀWb, centred exactly, for X = AT."""

import math

import numpy as np

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, ExactArray, FloatArray, IntArray
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import floats, integers
from pathtrace.certify.forms import centring_error, gram_error, lengths, weighting_error
from pathtrace.certify.model import guarded, upward
from pathtrace.problems.basis import Basis
from pathtrace.problems.residuals import Residuals
from pathtrace.problems.sample import Sample
from pathtrace.programs.form import ExactForm, Form, RoundedForm

# Past this error, rounding the exact Gram matrix is worth its cost.
_USEFUL_ERROR = 1e-10
# Columns whose lengths are within so many powers of two of 1 can be multiplied before they are scaled.
_TAME = 30


class ExactGram:
    """Q and c as integers over `denominator`.

    With an intercept, m Q = m XᵀWX − ssᵀ and m c = m XᵀWb − s Σwb, for the total weight m and the columns' weighted
    sums s. That centres the data without dividing. Without one, the same formulas serve with m = 1 and s = 0.
    """

    def __init__(self, sample: Sample, basis: Basis) -> None:
        A, b, weight = sample.training
        numerators, a_unit = integers(A)
        target, b_unit = integers(b)
        self._X, t_unit = basis.exact_design(numerators)
        x_unit = a_unit * t_unit
        counts, w_unit = (np.ones(len(b), dtype=object), 1) if weight is None else integers(weight)
        self._weighted = self._X if weight is None else self._X * counts[:, None]
        self._mass = counts.sum() if sample.intercept else 1
        self._sums = self._weighted.sum(axis=0) if sample.intercept else np.zeros(sample.size, dtype=object)
        # Q is over x_unit², and c over x_unit · b_unit. These factors bring both to the least common multiple.
        common = math.gcd(x_unit, b_unit)
        self._scale, c_scale = b_unit // common, x_unit // common
        self.denominator = x_unit**2 * self._scale * w_unit * self._mass
        self.c = (self._mass * (target @ self._weighted) - self._sums * (target @ counts)) * c_scale
        self.diagonal = (self._mass * (self._X * self._weighted).sum(axis=0) - self._sums**2) * self._scale

    def rows(self, indices: IntArray) -> BigIntArray:
        products = matrices.product(self._weighted[:, indices].T, self._X)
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


def least_squares_form(sample: Sample, basis: Basis, penalised: BoolArray) -> Form:
    """½‖b − Aθ‖² + Σ wⱼ|zⱼ|, summed over the penalised entries, with no ridge."""
    ridge, profile = np.zeros(sample.size), penalised.astype(float)
    rows = int(sample.kept.sum())
    residuals = Residuals(sample)

    def excess(z: Quotient, pull: Quotient, rho: Quotient) -> Quotient:
        """c − Qz is Tᵀ times the correlations of A with the residuals."""
        correlations = residuals.correlations(basis.quotient_theta(z))
        numerators, unit = basis.exact_design(correlations.numerators[None])
        return Quotient(numerators[0], unit * correlations.denominator) - pull * Quotient.of(profile)

    return Form(
        lambda: ExactGram(sample, basis).form(ridge, profile),
        lambda: rounded_form(sample, basis, ridge, profile),
        penalised,
        min(sample.size, rows - sample.intercept),
        quick_excess=excess,
    )


def rounded_form(sample: Sample, basis: Basis, ridge: FloatArray, profile: FloatArray) -> RoundedForm | None:
    """The form from products of floats, or None where those would lose too much. The penalties are rounded already.

    Each column of X, and the target, comes with a bound on the length of its error. The worst of those, relative to its
    column's length, bounds the error of every product. Powers of two then scale each column to a length of at most 1.
    """
    A, b, weight = sample.training
    if A.dtype == object or b.dtype == object:
        return None
    if weight is not None and not np.isfinite(guarded(weight)).all():
        return None
    with np.errstate(all="ignore"):
        centred, centring_errors = _centred(floats(A), sample, weight)
        X, column_errors = basis.rounded_design(centred, centring_errors)
        target, target_error = _centred(floats(b)[:, None], sample, weight)
        norms = np.append(lengths(X), lengths(target))
        errors = np.append(column_errors, target_error)
        relative = np.where((norms == 0) & (errors == 0), 0, errors / norms)
        error = gram_error(np.max(relative), len(b))
    if not error < _USEFUL_ERROR:
        return None
    _, powers = np.frexp(upward(norms))
    exponents, level = powers[:-1].astype(int), int(powers[-1])
    scales = np.ldexp(1.0, -exponents)
    # Scaling by powers of two commutes with rounding. So it can wait, unless products would leave the range of floats.
    if np.abs(exponents).max() >= _TAME:
        X = X * scales
        scales = np.ones(len(scales))

    def compute_rows(indices: IntArray) -> FloatArray:
        if len(indices) < X.shape[1]:
            rows = (X[:, indices] * scales[indices]).T @ X
        else:
            rows = X.T @ X
            rows *= scales[:, None]
        return np.multiply(rows, scales, out=rows)

    diagonal = np.ldexp(norms[:-1], -exponents) ** 2
    c = np.ldexp(target[:, 0], -level) @ X * scales
    ridge = np.ldexp(ridge, -2 * exponents)
    profile = np.ldexp(profile, -exponents - level)
    return RoundedForm(compute_rows, diagonal, c, ridge, profile, exponents, level, error)


def _centred(values: FloatArray, sample: Sample, weight: ExactArray | None) -> tuple[FloatArray, FloatArray]:
    """The columns, centred and weighted, and a bound on the norm of each one's error."""
    if weight is None and not sample.intercept:
        return values, np.zeros(values.shape[1])
    shares = np.ones(len(values)) if weight is None else floats(weight)
    roots = np.sqrt(shares)
    errors: FloatArray = np.zeros(values.shape[1])
    if sample.intercept:
        # Any shift leaves the centred column as it is, so only the last mean has to be accurate.
        values = values - values[0]
        shifted = [lengths(values, roots)]
        for _ in range(2):
            values = values - shares @ values / shares.sum()
            shifted.append(lengths(values, roots))
        errors = centring_error(shifted, len(values))
    return values * roots[:, None], errors + weighting_error(lengths(values, roots))
