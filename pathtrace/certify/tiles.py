"""The error of a power series for the solution of H(t) y = −f(t) on a tile. Section 14 of docs/error-analysis.md."""

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import guarded, upward

_DIGITS = 53
# Its square is far more than underflow can lose in a sum of squares.
_LEAST_LENGTH = 2.0**-250
# Lemma 14.2 holds while the swing and the defect are at most these.
MOST_SWING, _MOST_DEFECT = 0.4, 0.125


def exact_bits(count: int) -> int:
    """Lemma 14.4. How many leading bits two factors may have, if a sum of so many products is to be exact."""
    return (_DIGITS - count.bit_length()) // 2


def sharp_product(left: Ball, right: Ball) -> Ball:
    """A matrix product whose radius does not grow with the length of its sums."""
    bits = exact_bits(left.centre.shape[-1])
    (left_high, left_low), (right_high, right_low) = _split(left, -1, bits), _split(right, -2, bits)
    exact = Ball.of(left_high @ right_high)
    return exact + (Ball.of(left_high) @ right_low + left_low @ right)


def _split(values: Ball, axis: int, bits: int) -> tuple[FloatArray, Ball]:
    """The leading bits of each row or column, counted from its largest entry, and all the rest."""
    centres = guarded(values.centre)
    _, exponents = np.frexp(np.abs(centres).max(axis=axis, keepdims=True, initial=0))
    high = np.ldexp(np.rint(np.ldexp(centres, bits - exponents)), exponents - bits)
    return high, Ball(centres - high, values.radius)


def length(sizes: FloatArray) -> FloatArray:
    """Lemma 14.1. At least the Euclidean length of each row."""
    nominal, underflow = np.sqrt((sizes * sizes).sum(axis=-1)), _LEAST_LENGTH * sizes.any(axis=-1)
    return upward(nominal + underflow)


def swing(halves: FloatArray, distances: FloatArray) -> FloatArray:
    """Lemma 14.2. The share by which H can change on a tile, from its centre's distances to where H is indefinite."""
    return upward(np.where(halves > 0, halves / np.maximum(distances, 0), 0).max(axis=-1))


def series_error(residual: FloatArray, swing: FloatArray, defect: FloatArray) -> FloatArray:
    """Lemma 14.2. The length of W⁻¹ times the series' error, from that of Wᵀ times its residual."""
    least = (1 - swing) * (1 - defect)
    return upward(residual / np.where((swing <= MOST_SWING) & (defect <= _MOST_DEFECT), least, np.nan))


def function_error(radius: FloatArray, at_centre: FloatArray, moves: FloatArray, error: FloatArray) -> FloatArray:
    """Lemma 14.3. A radius, plus what that error adds to a(δ)ᵀy. The lengths are of Wᵀa(0), and of Wᵀ(a(δ) − a(0))."""
    central, moved = at_centre * error, moves * error
    return upward(radius + central + moved)
