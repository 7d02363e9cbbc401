"""From the user's data to the Gram form in floats. The error of a column is a bound on the norm of its change."""

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray
from pathtrace.arithmetic.designs import Matrix, column_norms
from pathtrace.certify.model import gamma, is_moderate, upward


def lengths(columns: Matrix, roots: FloatArray | None = None) -> FloatArray:
    """The norms of the columns, once the rows are multiplied by `roots`. NaN where one is neither 0 nor moderate."""
    norms = column_norms(columns if roots is None else columns * roots[:, None])
    unsure = np.flatnonzero(~is_moderate(norms))
    norms[unsure] = np.where((columns[:, unsure] != 0).sum(axis=0), np.nan, 0.0)
    return norms


def weighting_error(weighted: FloatArray) -> FloatArray:
    """Lemma 2.1. The error of shifting columns, and multiplying rows by the roots of weights, from the new lengths."""
    return upward(gamma(4) * weighted)


def centring_error(relative: float, share: float, additions: int) -> float:
    """Lemma 2.2. The error in a product of two offsets, each at most `share` of its column's length."""
    inherited, sums = 2 * share * relative, 2 * share * gamma(additions + 4)
    subtraction = gamma(2)
    return upward(inherited + sums + subtraction)


def suffix_sum_error(errors: FloatArray, sums: FloatArray) -> FloatArray:
    """Lemma 2.3. The error in the sum of each column and all later ones, from their errors and the sums' lengths."""
    inherited = np.cumsum(errors[::-1])[::-1]
    additions = gamma(1) * np.append(np.cumsum(sums[-2::-1])[::-1], 0)
    return upward(inherited + additions)


def product_error(errors: FloatArray, columns: FloatArray, T: FloatArray) -> FloatArray:
    """Lemma 2.3. The error in the columns of AT, from the errors and the lengths of those of A."""
    inherited, products = errors @ np.abs(T), gamma(len(T) + 1) * (columns @ np.abs(T))
    return upward(inherited + products)


def gram_error(relative: float, additions: int) -> float:
    """Lemma 2.4. The error in inner products of columns, relative to their lengths, given that of the columns."""
    inherited, products = 2 * relative, gamma(additions + 6)
    return upward(inherited + products)


def factored_error(error: float, inflation: float, count: int) -> float:
    """Lemma 2.7. What stands for that error, where so many rows of Q are combined through its factor."""
    combining = 2 * inflation * gamma(count + 2)
    return upward(error + combining)


def nearest_error() -> float:
    """Lemma 2.4. The same, where each entry is the exact one rounded once."""
    return gamma(1)


def cancels(sizes: FloatArray, values: FloatArray) -> BoolArray:
    """Which sums are so much less than the sum of their terms' sizes that `penalty_error` does not cover them."""
    return sizes > 4 * np.abs(values)


def penalty_error(dimension: int) -> float:
    """Lemma 2.5. The relative error of a weight, or of ρ times the ridge, at a point with so many coordinates."""
    coordinates, factors = gamma(4 * (dimension + 3)), gamma(7)
    return coordinates + factors


def definite_margin(error: float, size: int) -> float:
    """Lemma 2.6. The share of its diagonal that a matrix must spare, for Cholesky's method to prove it definite."""
    data, factorisation = size * error, size * gamma(size + 3)
    return upward(data + factorisation)
