"""From a least-squares sample to the engines' form: Q = XᵀWX and c = XᵀWb, centred exactly, for X = AT."""

import math

import numpy as np

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import Array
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
_TAME = 30


class ExactGram:
    """Q and c as integers over `denominator`."""

    def __init__(self, sample: Sample, basis: Basis) -> None:
        A, b, weight = sample.training
        (numerators, a_unit), (target, b_unit) = integers(A), integers(b)
        self._X, t_unit = basis.exact_design(numerators)
        counts, w_unit = (np.ones(len(b), dtype=object), 1) if weight is None else integers(weight)
        self._weighted = self._X if weight is None else self._X * counts[:, None]
        self._mass = counts.sum() if sample.intercept else 1
        self._sums = self._weighted.sum(axis=0) if sample.intercept else np.zeros(sample.size, dtype=object)
        x_unit = a_unit * t_unit
        common = math.gcd(x_unit, b_unit)
        self._scale, self.denominator = b_unit // common, x_unit**2 * (b_unit // common) * w_unit * self._mass
        self.c = (self._mass * (target @ self._weighted) - self._sums * (target @ counts)) * (x_unit // common)
        self.diagonal = (self._mass * (self._X * self._weighted).sum(axis=0) - self._sums**2) * self._scale

    def rows(self, indices: Array) -> Array:
        products = matrices.product(self._weighted[:, indices].T, self._X)
        return (self._mass * products - np.outer(self._sums[indices], self._sums)) * self._scale

    def form(self, ridge: Array, profile: Array, filled: Array | None = None) -> ExactForm:
        """The form with these penalties. A `filled` entry, whose column is zero, gets a 1 on the diagonal."""
        weights, weight_unit = integers(np.array([ridge, profile]))
        unit = math.lcm(self.denominator, weight_unit)
        scale, fill = unit // self.denominator, (0 * self.c if filled is None else filled.astype(object)) * unit

        def rows(indices: Array) -> Array:
            result = self.rows(indices) * scale
            result[np.arange(len(indices)), indices] += fill[indices]
            return result

        ridge, profile = weights * (unit // weight_unit)
        return ExactForm(rows, self.diagonal * scale + fill, self.c * scale, ridge, profile, unit)


def least_squares_form(sample: Sample, basis: Basis, penalised: Array) -> Form:
    """½‖b − Aθ‖² + Σ wⱼ|zⱼ|, summed over the penalised entries, with no ridge."""
    penalties, rows = (np.zeros(sample.size), penalised.astype(float)), int(sample.kept.sum())
    residuals = Residuals(sample)

    def excess(z: Quotient, pull: Quotient, rho: Quotient) -> Quotient:
        correlations = residuals.correlations(basis.theta(z))
        numerators, unit = basis.exact_design(correlations.numerators[None])
        return Quotient(numerators[0], unit * correlations.denominator) - pull * Quotient.of(penalties[1])

    return Form(
        lambda: ExactGram(sample, basis).form(*penalties),
        lambda: rounded_form(sample, basis, *penalties),
        penalised,
        min(sample.size, rows - sample.intercept),
        quick_excess=excess,
    )


def rounded_form(sample: Sample, basis: Basis, ridge: Array, profile: Array) -> RoundedForm | None:
    """The form from products of floats, or None where those would lose too much. The penalties are rounded already."""
    A, b, weight = sample.training
    if A.dtype == object or b.dtype == object or not (weight is None or np.isfinite(guarded(weight)).all()):
        return None
    with np.errstate(all="ignore"):
        X, errors = basis.rounded_design(*_centred(A, sample, weight))
        target, target_error = _centred(b[:, None], sample, weight)
        norms, errors = np.append(lengths(X), lengths(target)), np.append(errors, target_error)
        error = gram_error(np.max(np.where((norms == 0) & (errors == 0), 0, errors / norms)), len(b))
    if not error < _USEFUL_ERROR:
        return None
    exponents = np.frexp(upward(norms))[1].astype(int)
    exponents, level = exponents[:-1], int(exponents[-1])
    scales = np.ldexp(1.0, -exponents)
    # Scaling by powers of two commutes with rounding. So it can wait, unless products would leave the range of floats.
    X, scales = (X, scales) if np.abs(exponents).max() < _TAME else (X * scales, np.ones(len(scales)))

    def compute_rows(indices: Array) -> Array:
        if len(indices) < X.shape[1]:
            rows = (X[:, indices] * scales[indices]).T @ X
        else:
            rows = X.T @ X
            rows *= scales[:, None]
        return np.multiply(rows, scales, out=rows)

    diagonal, c = np.ldexp(norms[:-1], -exponents) ** 2, np.ldexp(target[:, 0], -level) @ X * scales
    penalties = np.ldexp(ridge, -2 * exponents), np.ldexp(profile, -exponents - level)
    return RoundedForm(compute_rows, diagonal, c, *penalties, exponents, level, error)


def _centred(values: Array, sample: Sample, weight: Array | None) -> tuple[Array, Array]:
    """The columns, centred and weighted, and a bound on the norm of each one's error."""
    if weight is None and not sample.intercept:
        return values, np.zeros(values.shape[1])
    shares = np.ones(len(values)) if weight is None else floats(weight)
    roots, errors = np.sqrt(shares), np.zeros(values.shape[1])
    if sample.intercept:
        # Any shift leaves the centred column as it is, so only the last mean has to be accurate.
        shifted = []
        for mean in (lambda v: v[0], lambda v: shares @ v / shares.sum(), lambda v: shares @ v / shares.sum()):
            values = values - mean(values)
            shifted.append(lengths(values, roots))
        errors = centring_error(shifted, len(values))
    return values * roots[:, None], errors + weighting_error(lengths(values, roots))
