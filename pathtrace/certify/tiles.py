"""The error of a power series for the solution of H(t) y = −f(t) on a tile. Section 14 of docs/error-analysis.md."""

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.certify.model import upward

# Its square is far more than underflow can lose in a sum of squares.
_LEAST_LENGTH = 2.0**-250
# Lemma 14.2 holds while the swing and the defect are at most this.
MOST_SWING = 0.5


def length(sizes: FloatArray) -> FloatArray:
    """Lemma 14.1. At least the Euclidean length of each row."""
    nominal, underflow = np.sqrt((sizes * sizes).sum(axis=-1)), _LEAST_LENGTH
    return upward(nominal + underflow)


def swing(halves: FloatArray, distances: FloatArray) -> FloatArray:
    """Lemma 14.2. The share by which H can change on a tile, from its centre's distances to where H is indefinite."""
    return upward(np.where(halves > 0, halves / np.maximum(distances, 0), 0).max(axis=-1))


def series_error(residual: FloatArray, swing: FloatArray, defect: FloatArray) -> FloatArray:
    """Lemma 14.2. The length of W⁻¹ times the series' error, from that of Wᵀ times its residual."""
    least = (1 - swing) * (1 - defect)
    return upward(residual / np.where((swing <= MOST_SWING) & (defect <= MOST_SWING), least, np.nan))
