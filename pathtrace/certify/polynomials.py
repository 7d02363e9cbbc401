"""Signs of functions on |x| ≤ 1 that are known as polynomials with an error.

The size of a polynomial is Σ|tₚ|, and its *bend* Σ p(p − 1)|tₚ|. They bound it and its second derivative.
"""

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.arithmetic.compiling import step
from pathtrace.certify.model import UNDERFLOW, gamma, upward


@step
def range_radius(error: float, slope: float, size: float, bend: float, half: float, count: int) -> float:
    """Lemma 6.1. How far the function can be, within ± half of a point, from the value that Horner's rule gives."""
    linear, curved = abs(slope) * half, 0.5 * bend * (half * half)
    arithmetic, underflow = gamma(2 * count + 1) * (2 * size + bend), UNDERFLOW
    return upward(error + linear + curved + arithmetic + underflow)


@step
def chord_error(error: float, size: float, leading: float, count: int) -> float:
    """Lemma 6.1. The error of the first two terms alone, whose sizes add up to `leading`."""
    rest, arithmetic, underflow = max(size - leading, 0.0), gamma(count + 6) * size, UNDERFLOW
    return upward(error + rest + arithmetic + underflow)


@step
def sum_error(a_error: float, b_error: float, weight: float, size: float) -> float:
    """Lemma 6.2. The error of a + weight · b, where the sizes of the two summands add up to `size`."""
    weighted, arithmetic = abs(weight) * b_error, gamma(2) * size
    return upward(a_error + weighted + arithmetic)


@step
def convolution_error(left: float, left_error: float, right: float, right_error: float, count: int) -> float:
    """Lemma 6.2. The error of a product of two polynomials of so many terms, from their sizes and errors."""
    first, second, both = left_error * right, left * right_error, left_error * right_error
    arithmetic = gamma(count + 2) * left * right
    return upward(first + second + both + arithmetic)


def segment_error(terms: FloatArray, errors: FloatArray, weight: float, rise: float) -> FloatArray:
    """Lemma 6.3. The error of each slack a + (weight + rise · x) b, from the terms and the errors of a and b."""
    count = terms.shape[-1]
    scales = np.array([1, abs(weight) + abs(rise)])
    series = errors @ scales
    arithmetic = gamma(6 * count + 16) * (np.abs(terms) @ np.arange(1, count + 1)) @ scales
    underflow = UNDERFLOW * scales.sum()
    return upward(series + arithmetic + underflow)


@step
def slope_error(error: float, count: int) -> float:
    """Lemma 6.3. The error of such a slack's derivative, where the slack has so many terms."""
    return upward((count + 1) * error)


@step
def fall_rate(room: float, slope: float, bend: float) -> float:
    """Lemma 6.4. A rate r such that room + slope · h − bend · h² / 2 is positive as long as hr ≤ 1."""
    root = np.hypot(slope, np.sqrt(2 * bend) * np.sqrt(room))
    return upward((root - slope) / (2 * room) if slope <= 0 else bend / (root + slope))
