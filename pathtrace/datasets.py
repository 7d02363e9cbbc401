"""Synthetic instances."""

from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.rationals import magnitude
from pathtrace.errors import InputError
from pathtrace.limits import MAX_COLUMNS
from pathtrace.problems.elastic_net import ElasticNet
from pathtrace.problems.fused_lasso import FusedLasso

__all__ = ["elastic_net_gaussian", "fused_gaussian", "worst_case"]


def fused_gaussian(d: int, rng: np.random.Generator | int | None = None) -> FusedLasso:
    """3d Gaussian rows, coefficients that are constant in runs of three, unit noise, and as many validation rows."""
    _require_size(d, 2)
    draw = np.random.default_rng(rng).standard_normal
    A = draw((3 * d, d))
    theta = np.repeat(draw((d + 2) // 3), 3)[:d]
    b = A @ theta + draw(3 * d)
    A_val = draw((3 * d, d))
    return FusedLasso(A, b, A_val, A_val @ theta + draw(3 * d))


def elastic_net_gaussian(d: int, rng: np.random.Generator | int | None = None) -> ElasticNet:
    """2d Gaussian rows with correlation ½, Gaussian coefficients, unit noise, and as many validation rows."""
    _require_size(d, 1)
    draw = np.random.default_rng(rng).standard_normal
    A = draw((2 * d, d)) + draw((2 * d, 1))
    theta = draw(d)
    b = A @ theta + draw(2 * d)
    A_val = draw((2 * d, d)) + draw((2 * d, 1))
    return ElasticNet(A, b, A_val, A_val @ theta + draw(2 * d))


def worst_case(d: int) -> ElasticNet:
    """The instance of Mairal and Yu (2012), whose lasso path has (3^d + 1)/2 pieces.

    b is all ones. Column j of A holds 2aⱼ above the diagonal and aⱼ on it. a₁ = 1, and the next is the largest power
    of two below λ/(2j + 1), where λ is the smallest knot of ½‖b − Aθ‖² + λ‖θ‖₁ at size j.
    """
    _require_size(d, 1)
    scales = [Fraction(1)]
    while len(scales) < d:
        limit = _smallest_knot(scales) / (2 * len(scales) + 1)
        scale = Fraction(2) ** magnitude(limit)
        while scale >= limit:
            scale /= 2
        scales.append(scale)
    U = 2 * np.triu(np.ones((d, d), dtype=object), 1) + np.eye(d, dtype=object)
    return ElasticNet(U * scales, np.ones(d))


def _smallest_knot(scales: list[Fraction]) -> Fraction:
    """The last piece is θ = A⁻¹(b − λA⁻ᵀ sign(θ)), with A = U diag(a). It ends where an entry first vanishes."""
    rows, columns = np.indices((len(scales), len(scales)))
    # Each row of U⁻¹ reads 1, −2, 2, −2, … from the diagonal on.
    inverse_of_U = np.triu(np.where((columns - rows) % 2, -2, 2), 1) + (rows == columns)
    inverse = inverse_of_U.astype(object) / np.array(scales)[:, None]
    theta = inverse.sum(axis=1)
    slopes = inverse @ (np.sign(theta) @ inverse)
    return min(value / slope for value, slope in zip(theta, slopes, strict=True) if value * slope > 0)


def _require_size(d: int, least: int) -> None:
    if not isinstance(d, int | np.integer) or not least <= d <= MAX_COLUMNS:
        raise InputError(f"d must be an integer from {least} to {MAX_COLUMNS:,}, not {d!r}")
