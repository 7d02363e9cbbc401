"""Certificates for strict linear inequalities in x ≥ 0, whose rows have entries of size at most 1.

Row i, as it is evaluated, is within errors[i] + growth[i] · Σx of the truth.
"""

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, Floats
from pathtrace.arithmetic.compiling import step
from pathtrace.certify.model import UNDERFLOW, gamma, upward


@step
def coefficient_error(data: float, width: int) -> float:
    """Lemma 5.1. The error or the growth of a row in so many variables, given the error of its entries."""
    arithmetic = gamma(width + 10)
    return upward(data + arithmetic)


@step
def row_error(error: Floats, growth: Floats, total: float) -> Floats:
    """Lemma 5.1. The error of a row at a point whose coordinates add up to `total`."""
    slopes = growth * total
    return upward(error + slopes)


@step
def refutation_error(multiplier: float, error: float, limit: float, count: int) -> float:
    """Lemma 5.2. What one row adds to the error of a combination's constant, or with a limit of 0, of its slopes."""
    size = abs(multiplier)
    data, arithmetic, underflow = size * error, size * gamma(count + 6) * (1 + abs(limit)), UNDERFLOW
    return upward(data + arithmetic + underflow)


@step
def cube_radius(size: float, error: float, width: int) -> float:
    """Lemma 5.4. A row's radius on the unit cube, from the sum of its entries' sizes and its constant's error."""
    arithmetic, underflow = gamma(2 * width + 4) * size, UNDERFLOW
    return upward(error + arithmetic + underflow)


def solution_reach(c: FloatArray, z: FloatArray, errors: FloatArray, inverse_diagonal: FloatArray) -> FloatArray:
    """Lemma 5.3. Bounds on the entries of every minimiser, from the unpenalised one, z, and its errors."""
    nominal = np.sqrt(np.abs(c) @ np.abs(z) * inverse_diagonal)
    unseen = np.sqrt(np.abs(c) @ errors * inverse_diagonal)
    return upward(nominal + unseen)
