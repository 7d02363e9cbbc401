"""The *envelope* of a loss Σ wₖ φ(rₖ) on a box: two parallel affine functions between which it lies.

On the box each margin rₖ is affine to within a radius, so φ of it lies within a known distance of a tangent. A
clip is concave, and so lies above its chord. Lemma 10.10 has the proofs.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.arithmetic.piecewise import PiecewiseQuadratic
from pathtrace.arithmetic.rationals import floats, rounded_down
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
    terms = _terms(loss.phi, centres, radii, swings)

    weights, is_positive = np.abs(shares), shares > 0
    size = (weights * terms.sizes).sum(axis=1)
    error = envelope_error(size, shares.shape[1] + halves.shape[1] + 2 * len(loss.phi.knots))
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


def _terms(phi: PiecewiseQuadratic, a: FloatArray, radii: FloatArray, swings: FloatArray) -> _Terms:
    """φ of margins that are within `radii` of an affine function, and within `swings` of its central value a.

    φ is replaced by its tangent at a. A margin's radius moves that either way, by its slope times the radius. φ itself
    leaves the tangent in three ways, each of them up or down. A piece that the margin may reach bends away by its
    factor of r², times swing². A kink adds the change in slope, times how far the margin may go past it. A jump adds
    itself if it lies to the right of a, and otherwise its negative.
    """
    before, after = _down(phi.knots), -_down([-knot for knot in phi.knots])
    own = np.searchsorted(after, a, side="right")
    constant, linear, bend = floats(np.array(phi.pieces, dtype=object)).T[:, own]
    slopes = linear + 2 * bend * a
    reach = np.abs(a) + swings
    sizes = np.abs(constant) + 2 * reach * (np.abs(linear) + np.abs(bend) * reach)

    # The first axis of each of these is for downwards and upwards.
    bends, kinks, jumps = map(_falls_and_rises, ([piece.bend for piece in phi.pieces], phi.kinks, phi.jumps))
    steepest = bends[:, own]
    departures = np.abs(slopes) * radii + np.zeros_like(steepest)
    for knot in range(len(phi.knots)):
        is_ahead = own <= knot
        beyond = swings - np.where(is_ahead, before[knot] - a, a - after[knot])
        may_reach = beyond >= 0
        steepest = np.maximum(steepest, may_reach * bends[:, knot + is_ahead])
        departures += kinks[:, knot, None, None] * np.maximum(beyond, 0)
        departures += may_reach * np.where(is_ahead, jumps[:, knot, None, None], jumps[::-1, knot, None, None])
        sizes += may_reach * kinks[:, knot].sum() * swings
    below, above = departures + steepest * swings * swings
    return _Terms(constant + a * (linear + bend * a), slopes, below, above, sizes + below + above)


def _down(values: Sequence[Fraction | int]) -> FloatArray:
    return np.array([rounded_down(Fraction(value)) for value in values])


def _falls_and_rises(values: Sequence[Fraction | int]) -> FloatArray:
    """A row with the size of each negative value, and one with each positive. Both are rounded up."""
    return np.maximum([-_down(values), -_down([-value for value in values])], 0)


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
