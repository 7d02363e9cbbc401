"""The error bounds of the floats that queries return."""

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.certify.model import gamma, upward


def weight_radius(weights: FloatArray, penalty_error: float) -> FloatArray:
    """Lemma 9.3. The radius of a weight, or of ρ, at a point."""
    return upward(penalty_error * np.abs(weights))


def excess_radius(
    roots: FloatArray,
    y: FloatArray,
    penalties: FloatArray,
    error: float,
    penalty_error: float,
    loads: FloatArray | float = 1.0,
) -> FloatArray:
    """Lemma 9.3. The error in load · c − (Q + ρ ridge) y − sign · w.

    `penalties` is |ρ ridge y| + |sign · w|.
    """
    reach = roots * (loads + np.abs(y) @ roots)[:, None]
    data = error * reach
    rounding = gamma(np.count_nonzero(y, axis=1)[:, None] + 3) * reach
    weights = (penalty_error + gamma(3)) * penalties
    return upward(data + rounding + weights)


def eigenvalue_margin(size: int, error: float, penalty_error: float) -> float:
    """Lemma 9.4. How far below σ the least eigenvalue of a scaled block can be, if Cholesky's method takes σ off."""
    data, factorisation, ridge = size * error, size * gamma(size + 8), penalty_error
    return upward(data + factorisation + ridge)


def residual_length(residuals: FloatArray) -> FloatArray:
    """Lemma 9.5. A bound on the Euclidean norm of each row."""
    length, underflow = np.sqrt(np.einsum("ij,ij->i", residuals, residuals)), 2.0**-500
    return upward(length + underflow)


def primal_radius(length: FloatArray, conditions: FloatArray, norms: FloatArray, own: FloatArray) -> FloatArray:
    """Lemma 9.5. The radius of an entry of the support, whose estimate was rounded by at most `own`."""
    moved = length * conditions / norms
    return upward(moved + own)


def dual_radius(length: FloatArray, conditions: FloatArray, roots: FloatArray, own: FloatArray) -> FloatArray:
    """Lemma 9.5. The same for a dual off the support, whose estimate was evaluated with the error `own`."""
    moved = length * np.sqrt(conditions) * roots
    return upward(moved + own)
