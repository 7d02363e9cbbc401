"""The error bounds behind a tuned loss's lower bound. Section 10 of docs/error-analysis.md proves them.

Losses span the whole range of floats, so underflow is not ruled out here. It is paid for, by `_UNDERFLOW` in a value
and by its square root in a norm. Overflow ends as NaN, or as a bound of −∞.
"""

from typing import TypeVar

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.arithmetic.compiling import step
from pathtrace.arithmetic.designs import Matrix, column_norms
from pathtrace.certify.model import gamma, upward

# The kernels take no polynomial with larger terms than VAST, and no tangent further out than FARTHEST.
VAST, FARTHEST = 2.0**900, 2.0**20
_UNDERFLOW, _UNDERFLOW_IN_NORM = 2.0**-1000, 2.0**-500

_Floats = TypeVar("_Floats", float, FloatArray)


def norms(columns: Matrix) -> FloatArray:
    """Lemma 10.1. At least the norm of each column, of a matrix or of a stack of them."""
    root = column_norms(columns)
    underflow = _UNDERFLOW_IN_NORM
    return upward(root + underflow)


def sharp_norms(columns: FloatArray) -> FloatArray:
    """Lemma 10.1. A divisor for each column that leaves it with a norm just below 1."""
    root = np.linalg.norm(columns, axis=0)
    rounding, underflow = gamma(len(columns) + 6) * root, _UNDERFLOW_IN_NORM
    return root + rounding + underflow


def average_error(sizes: FloatArray, additions: int) -> FloatArray:
    """Lemma 10.2. The error in the weighted mean of a shifted column, from the same mean of its entries' sizes."""
    return upward(gamma(additions + 6) * sizes)


def table_error(lengths: FloatArray, roots: FloatArray, mean_errors: FloatArray) -> FloatArray:
    """Lemma 10.2. The norm of the error in each column of (rows − shift − mean) · roots, from their lengths."""
    mean = mean_errors * norms(roots[:, None])
    rounding = gamma(8) * lengths
    return upward(mean + rounding)


def compression_error(table: FloatArray, Q: FloatArray, R: FloatArray) -> FloatArray:
    """Lemma 10.3. ‖table @ s‖ and ‖R @ s‖ differ by at most this @ |s|, whatever Q and R are."""
    size, lengths = norms(Q.reshape(-1, 1)), norms(R)
    missed = norms(table - Q @ R)
    skew = norms((Q.T @ Q - np.eye(len(R))).reshape(-1, 1)) * lengths
    rounding = (gamma(len(R)) * size + gamma(len(Q)) * size**2) * lengths
    return upward(missed + skew + rounding)


def misfit_error(terms: FloatArray, errors: FloatArray, table: FloatArray, table_errors: FloatArray) -> FloatArray:
    """Lemma 10.4. The residual's norm is within this @ (1, v) of that of the computed table @ (z, −1).

    z has terms[patch, entry, c, n] and errors[patch, entry, c].
    """
    sizes, lengths = np.zeros((len(terms), len(table_errors), terms.shape[2])), norms(table)
    sizes[:, :-1], sizes[:, -1, 0] = np.abs(terms) @ np.ones(terms.shape[-1]), 1
    solution = (lengths + table_errors)[:-1] @ errors
    data = table_errors @ sizes
    rounding = gamma(len(lengths) + 1) * lengths @ sizes
    underflow = _UNDERFLOW_IN_NORM + _UNDERFLOW * (lengths + table_errors).sum()
    return upward(solution + data + rounding + underflow)


def square_error(residuals: FloatArray, drifts: FloatArray, count: int) -> FloatArray:
    """Lemma 10.4. The error of the form got by squaring residuals[patch, row, (c, n)], of `count` powers each."""
    sizes = norms(residuals).reshape(*drifts.shape, count).sum(axis=-1)
    drift = sizes[:, :, None] * drifts[:, None]
    rounding = gamma(residuals.shape[1] + count) * sizes[:, :, None] * sizes[:, None]
    return upward(drift + rounding)


def folding_error(terms: FloatArray, errors: FloatArray) -> FloatArray:
    """Lemma 10.5. The error of p₀ + x p₁, for two series with terms[..., c, n] and errors[..., c]."""
    inherited = errors.sum(axis=-1)
    rounding = gamma(1) * np.abs(terms).sum(axis=(-2, -1))
    return upward(inherited + rounding)


def quotient_error(terms: FloatArray, above: FloatArray, below: FloatArray) -> FloatArray:
    """Lemma 10.5. How far each row of terms is from above / below for |x| ≤ 1, where the true divisor is at least 1.

    below[n, n + k] is the divisor's term k, so that terms @ below is their product.
    """
    sizes = np.abs(terms).sum(axis=-1)
    missed = np.abs(terms @ below - above).sum(axis=-1)
    rounding = gamma(len(below) + 2) * (np.abs(above).sum(axis=-1) + sizes * np.abs(below[0]).sum())
    underflow = _UNDERFLOW * (1 + sizes)
    return upward(missed + rounding + underflow)


def evaluation_error(terms: FloatArray, errors: FloatArray) -> FloatArray:
    """Lemma 10.6. The errors[..., c] of terms[..., c, n], with the kernels' rounding. NaN where they could overflow."""
    columns, count = terms.shape[-2:]
    sizes = (np.abs(terms).reshape(-1, count) @ np.arange(1.0, count + 1) ** 2).reshape(errors.shape)
    inherited = np.where(sizes + errors < VAST, errors, np.nan)
    rounding = gamma(4 * (count + columns + 3)) * sizes
    underflow = _UNDERFLOW
    return upward(inherited + rounding + underflow)


@step
def half_width(low: _Floats, centre: _Floats, high: _Floats) -> _Floats:
    """Lemma 10.6. centre ± this covers [low, high]."""
    width = np.maximum(high - centre, centre - low)
    rounding = gamma(4) * width
    return width + rounding


@step
def tangent_error(errors: FloatArray, touch: FloatArray, high: FloatArray) -> float:
    """Lemma 10.6. How far the true loss can lie below the computed tangent at `touch`, for 0 ≤ v ≤ high."""
    total = 0.0
    for c in range(len(errors)):
        row = errors[c, 0]
        for e in range(1, len(errors)):
            row += errors[c, e] * max(abs(touch[e - 1]), high[e - 1])
        total += row * (max(abs(touch[c - 1]), high[c - 1]) if c else 1.0)
    return 3 * total


@step
def tilt_error(tilted: float, size: int) -> float:
    """Lemma 10.6. The rounding in taking off a tilt, for tilted = Σ |tilt| (half + |centre − pivot|)."""
    rounding = gamma(2 * size + 6) * tilted
    underflow = _UNDERFLOW
    return upward(rounding + underflow)


def hull(most: FloatArray) -> tuple[FloatArray, FloatArray]:
    """A box around the v in the unit cube with most[patch] @ (1, v) ≥ 0, which Lemma 10.6 allows to be rounded."""
    size, slopes = most.shape[-1] - 1, most[..., 1:]
    lows, highs = np.zeros((len(most), size)), np.ones((len(most), size))
    for _ in range(min(size, 3)):
        gains = slopes * np.where(slopes > 0, highs[:, None], lows[:, None])
        limits = -(most[..., :1] + gains @ (1 - np.eye(size))) / slopes
        lows = np.fmax(lows, np.fmax.reduce(np.where(slopes > 0, limits, 0), axis=1) - _UNDERFLOW)
        highs = np.fmin(highs, np.fmin.reduce(np.where(slopes < 0, limits, 1), axis=1) + _UNDERFLOW)
    return lows, highs


@step
def lagrangian_error(magnitude: float, columns: int) -> float:
    """Lemma 10.7. The error of a Lagrangian's least value over the box, given the sum of its terms' magnitudes."""
    rounding = gamma(2 * columns + 4) * magnitude
    underflow = _UNDERFLOW
    return upward(rounding + underflow)


def mean_error(bounds: FloatArray, tilted: FloatArray | float = 0.0) -> FloatArray:
    """Lemma 10.8. The error of the mean of each row of bounds, whose tilts cancel only up to rounding."""
    count = bounds.shape[-1]
    rounding = gamma(count + 3) * np.abs(bounds).mean(axis=-1)
    tilts = gamma(count + 1) * tilted / count
    underflow = _UNDERFLOW
    return upward(rounding + tilts + underflow)


def reach(c: FloatArray, ridge: FloatArray, error: float) -> FloatArray:
    """Lemma 10.9. At least |zⱼ| wherever Σ ridgeⱼ zⱼ² ≤ cᵀz, for each true cⱼ within `error` of c[j]."""
    return upward(norms(((np.abs(c) + error) / np.sqrt(ridge))[:, None]) / np.sqrt(ridge))


def separation_error(
    table: FloatArray,
    errors: FloatArray,
    M: FloatArray,
    c: FloatArray,
    error: float,
    far: FloatArray,
    normal: FloatArray,
    point: FloatArray,
    price: float,
) -> float:
    """Lemma 10.9. Where zᵀMz ≤ cᵀz and |z| ≤ far, the residual's norm is above −normal·y − price pᵀMp less this."""
    far, size = np.append(far, 1), np.abs(point)
    lever = 2 * far[:-1] + size
    missed = np.abs(normal @ table[:, :-1] - price * (c - 2 * (M @ point))) @ far[:-1]
    data = errors @ far
    form = price * error * (far[:-1].sum() + size.sum() * lever.sum())
    rounding = gamma(len(table) + 2 * len(c) + 16) * (
        np.abs(normal) @ np.abs(table) @ far + price * (np.abs(c) @ far[:-1] + size @ np.abs(M) @ lever)
    )
    underflow = _UNDERFLOW * (1 + price) * (far.sum() + size.sum())
    return float(upward(missed + data + form + rounding + underflow))


def residual_drift(
    terms: FloatArray, units: FloatArray, reach: FloatArray, lengths: FloatArray, errors: FloatArray
) -> FloatArray:
    """Lemma 10.11. For the true z, how far the true table @ z is from the computed one plus table @ (the error in z).

    z has terms[law, p, entry], and the table's columns have these lengths and errors.
    """
    sizes = np.abs(terms)
    data = sizes @ errors + reach * norms((errors * units)[:, None])
    rounding = gamma(len(lengths) + 2) * (sizes @ lengths)
    underflow = _UNDERFLOW_IN_NORM + _UNDERFLOW * lengths.sum()
    return upward(data + rounding + underflow)


def product_noise(
    sizes: FloatArray, drifts: FloatArray, pulls: FloatArray, reach: FloatArray, span: FloatArray, rows: int
) -> FloatArray:
    """Lemma 10.11. The error of the product of residuals p and q of each law, as noise[law, p, q].

    Each residual has a norm, a drift, a `pull` that is the norm of tableᵀ times it, and the `reach` of its z. `span` is
    the table's Frobenius norm. The last three are in the units of z.
    """
    reached = drifts + reach * span
    solution = (pulls + gamma(rows + 3) * sizes * span)[:, :, None] * reach[:, None]
    drift = sizes[:, :, None] * drifts[:, None]
    second_order = reached[:, :, None] * reached[:, None]
    rounding = gamma(rows + 1) * sizes[:, :, None] * sizes[:, None]
    first_order = solution + drift
    return upward(first_order + first_order.transpose(0, 2, 1) + second_order + rounding)


def gram_rounding(left: FloatArray, right: FloatArray, count: int) -> FloatArray:
    """Lemma 10.11. The error of xᵀGz, for a table's computed Gram matrix G, from Σ lengths·|x| and Σ lengths·|z|."""
    rounding, underflow = gamma(count) * left * right, _UNDERFLOW
    return upward(rounding + underflow)


def dual_miss(clipped: FloatArray, radius: FloatArray, duals: FloatArray, penalty_error: float) -> FloatArray:
    """Lemma 10.12. How far a true excess is from a dual that is within the true weights, given what clipping took."""
    weights, underflow = penalty_error * np.abs(duals), _UNDERFLOW
    return upward(clipped + radius + weights + underflow)


def gap_ceiling(y: FloatArray, duals: FloatArray, weights: FloatArray) -> FloatArray:
    """Lemma 10.12. At least weights·|y| − duals·y, for the solution of corner i and the rest of corner k, as [i, k].

    Each array has a row for each corner and rectangle.
    """
    sizes = np.abs(y)
    computed = np.einsum("inj,knj->ikn", sizes, weights) - np.einsum("inj,knj->ikn", y, duals)
    magnitude = np.einsum("inj,knj->ikn", sizes, weights + np.abs(duals))
    rounding, underflow = gamma(y.shape[-1] + 1) * magnitude, _UNDERFLOW
    return upward(np.abs(computed) + rounding + underflow)


def interpolation_error(gaps: FloatArray, across: FloatArray, misses: FloatArray) -> FloatArray:
    """Lemma 10.12. The distance of the solution from the interpolant of four corners, two from each line."""
    pairs = gaps + gaps.transpose(1, 0, 2)
    own = np.einsum("iin->in", gaps).max(axis=0)
    along, between = np.maximum(pairs[0, 1], pairs[2, 3]), pairs[:2, 2:].max(axis=(0, 1))
    duality, bent = np.sqrt(own + along / 4 + between / 4), across / 4
    return upward(duality + bent + misses)


def dual_norm(
    v: FloatArray, pushed: FloatArray, radius: FloatArray, rest: FloatArray, curvatures: FloatArray
) -> FloatArray:
    """Lemma 10.12. The norm of a slope in the inverse of Q + diag(curvatures), from any v.

    Qv is within `radius` of `pushed`, and the slope is within `rest` of `pushed`.
    """
    doubt = (np.abs(v) * (radius + gamma(v.shape[1]) * np.abs(pushed))).sum(axis=1)
    within = np.abs((v * pushed).sum(axis=1)) + doubt
    beyond = ((rest + radius) ** 2 / curvatures).sum(axis=1)
    root, underflow = np.sqrt(within + beyond), _UNDERFLOW_IN_NORM**0.5
    return upward(root + underflow)


def projection_error(lengths: FloatArray, errors: FloatArray, rows: int) -> FloatArray:
    """Lemma 10.12. The error of each column's product with a unit vector, with room to sum those against a solution."""
    rounding, underflow = gamma(rows + len(lengths) + 1) * lengths, _UNDERFLOW
    return upward(errors + rounding + underflow)


def envelope_error(size: FloatArray, count: int) -> FloatArray:
    """Lemma 10.10. The rounding in an envelope made of so many terms, none of whose partial sums exceeds `size`."""
    rounding = gamma(2 * count + 32) * size
    underflow = _UNDERFLOW
    return upward(rounding + underflow)
