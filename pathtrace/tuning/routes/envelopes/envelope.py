"""The *envelope* of a loss Σ wₖ φ(rₖ) on a box: two parallel affine functions between which it lies.

On the box each margin rₖ is affine to within a radius, so φ of it lies between a tangent and that tangent raised. A
clip is concave, and so lies above its chord. Lemma 10.10 has the proofs.
"""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.certify.model import upward
from pathtrace.certify.tuning import VAST, envelope_error
from pathtrace.problems.losses import Loss


class Envelope(NamedTuple):
    """value + gradient · δ − below ≤ loss ≤ value + gradient · δ + above, for each step δ from a box's centre."""

    values: FloatArray
    gradients: FloatArray
    below: FloatArray
    above: FloatArray

    def __neg__(self) -> "Envelope":
        return Envelope(-self.values, -self.gradients, below=self.above, above=self.below)


class _Terms(NamedTuple):
    """For a margin a + g·δ ± radius, value + slope · g·δ − below ≤ φ ≤ value + slope · g·δ + above."""

    values: FloatArray
    slopes: FloatArray
    below: FloatArray
    above: FloatArray
    sizes: FloatArray
    """At least each number that went into those."""


def envelope_of(loss: Loss, rows: FloatArray, shares: FloatArray, halves: FloatArray) -> Envelope:
    """The envelope on each box |δ| ≤ halves[box]. rows[box, k] has margin k's value, its gradient and its radius.

    It is the weighted sum of the terms' envelopes, in which a negative share swaps a term's two sides, widened by the
    sum's rounding. Where floats cannot hold it, it is 0 ± `VAST`.
    """
    centres, gradients, radii = rows[..., 0], rows[..., 1:-1], upward(rows[..., -1])
    swings = upward(np.einsum("ikc,ic->ik", np.abs(gradients), halves) + radii)
    terms = _terms(loss, centres, radii, swings)

    weights, is_positive = np.abs(shares), shares > 0
    size = (weights * terms.sizes).sum(axis=1)
    error = envelope_error(size, shares.shape[1] + halves.shape[1])
    found = Envelope(
        values=(shares * terms.values).sum(axis=1),
        gradients=np.einsum("ik,ikc->ic", shares * terms.slopes, gradients),
        below=(weights * np.where(is_positive, terms.below, terms.above)).sum(axis=1) + error,
        above=(weights * np.where(is_positive, terms.above, terms.below)).sum(axis=1) + error,
    )
    if loss.clip is not None:
        found = _clipped(found, halves, loss.clip, error)

    is_lost = ~(size + found.below + found.above < VAST)
    found.values[is_lost] = found.gradients[is_lost] = 0
    found.below[is_lost] = found.above[is_lost] = VAST
    return found


def _terms(loss: Loss, a: FloatArray, radii: FloatArray, swings: FloatArray) -> _Terms:
    """φ of margins that are within `radii` of an affine function, and within `swings` of its central value a.

    φ is replaced by its tangent at a. A margin's radius moves that either way, by its slope times the radius. φ itself
    leaves the tangent in three ways. A square rises above it by at most swing². A kink rises above it by the change in
    slope, times how far the margin may go past 0. A jump that the margin may cross takes φ down if a is on its right,
    and otherwise up.
    """
    left, right = np.array(loss.sides, dtype=float)
    jump, kink, _ = right - left
    side = (a >= 0).astype(int)  # 0 on the left, and 1 on the right, to which 0 belongs
    constant, linear, bend = np.array([left, right]).T[:, side]
    slopes = linear + 2 * bend * a

    by_radius = np.abs(slopes) * radii
    past_zero = np.maximum(swings - np.abs(a), 0)
    may_cross = np.where(side, past_zero > 0, swings >= -a)
    by_jump = jump * may_cross
    reach = np.abs(a) + swings
    return _Terms(
        values=constant + a * (linear + bend * a),
        slopes=slopes,
        below=by_radius + by_jump * side,
        above=by_radius + by_jump * (1 - side) + kink * past_zero + bend * swings**2,
        sizes=right[0] + 2 * right[1] * reach + 2 * right[2] * reach**2,
    )


def _clipped(found: Envelope, halves: FloatArray, level: float, error: FloatArray) -> Envelope:
    """From the envelope of L, that of min(L, H), for H the level.

    Take any λ in [0, 1]. Then min(L, H) − λL is at most `top` = (1 − λ)H. It is concave, so on L's range it is at least
    `bottom`, the lesser of its values at the two ends. So min(L, H) lies between λL + bottom and λL + top. λ is the
    slope of the chord, which makes those two closest.
    """
    swing = (np.abs(found.gradients) * halves).sum(axis=1)
    least = found.values - swing - found.below
    most = found.values + swing + found.above
    slope = np.clip((level - least) / (most - least), 0, 1)
    top = (1 - slope) * level
    bottom = np.minimum(np.minimum(least, level) - slope * least, np.minimum(most, level) - slope * most)
    return Envelope(
        values=slope * found.values + top,
        gradients=slope[:, None] * found.gradients,
        below=slope * found.below + (top - bottom) + 2 * error,
        above=slope * found.above + 2 * error,
    )
