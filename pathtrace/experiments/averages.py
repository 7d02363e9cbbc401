"""Upper bounds, over a whole domain, on sums of clipped losses with random signs, and on their spread.

One cover of the domain by boxes serves all draws of the signs. On each box, every instance's loss is an affine function
to within a radius. A box is halved while it may hold, for some draw, a sum well above the greatest seen.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import upward
from pathtrace.tuning.branching.boxes import Boxes, Members
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.patches.estimates import Tilt
from pathtrace.tuning.routes.envelopes.model import Enveloped, EnvelopeModel
from pathtrace.tuning.routes.envelopes.route import envelopes_of

# These only steer: the terms kept of a series, the members bounded at once and for each instance in all, and the
# excess that is tolerated in a signed sum over √N, and in the spread over N.
_TERMS, _AT_ONCE, _BUDGET = 8, 100_000, 20_000
_SUM_EXCESS, _SPREAD_EXCESS = 0.012, 0.01
# Any slope may be tried. One that moves a loss by less than this share of the clip is taken to be 0.
_FLAT = 2.0**-60


class Suprema(NamedTuple):
    """With losses ℓ in units of the clip: sup Σ σᵢ(ℓᵢ − ½) for each draw, and sup Σ (ℓ₂ᵢ − ℓ₂ᵢ₊₁)²."""

    sums: FloatArray
    spread: float


class _AffineLosses(NamedTuple):
    """On each box, each instance's ℓ − ½ is within values[box, instance] + Σ uₐ moves[a], for some |uₐ| ≤ 1.

    uₐ is the position along axis a, so all the instances share it.
    """

    values: Ball
    moves: list[Ball]


class _Assessed(NamedTuple):
    """Boxes, each with a row of upper bounds; and about the greatest values met. The spread follows the draws' sums."""

    boxes: Boxes
    uppers: FloatArray
    reached: FloatArray


def suprema(instances: Sequence[Instance], signs: FloatArray) -> Suprema:
    """Proven upper bounds, for a row of signs a draw. They are the greatest of those on the boxes that are not cut."""
    count = len(instances)
    tolerances = np.append(np.full(len(signs), _SUM_EXCESS * count**0.5), _SPREAD_EXCESS * count)
    reached, bounds = np.full((2, len(tolerances)), -np.inf)
    with np.errstate(all="ignore"):
        model = envelopes_of(instances, _TERMS)
        budget = _BUDGET * count // model.expense
        boxes = Boxes.whole_zones(model)
        while len(boxes.zones):
            budget -= len(boxes.members)
            batches = np.cumsum(boxes.counts) // _AT_ONCE
            found = [_assess(model, boxes.subset(batches == batch), signs) for batch in np.unique(batches)]
            uppers = np.concatenate([one.uppers for one in found])
            reached = np.max([reached, *(one.reached for one in found)], axis=0)
            is_open = (uppers > reached + tolerances).any(axis=1) & (budget > 0)
            bounds = np.maximum(bounds, uppers[~is_open].max(axis=0, initial=-np.inf))
            boxes = Boxes.joined([one.boxes for one in found]).subset(is_open).halved()
    # Where floats say nothing, the range of the loss still does.
    return Suprema(np.fmin(bounds[:-1], count / 2), float(np.fmin(bounds[-1], count // 2)))


def _assess(model: EnvelopeModel, boxes: Boxes, signs: FloatArray) -> _Assessed:
    """Bound the sums and the spread on each box, drop the members that miss it, and choose the axis to cut it across.

    Each instance gets one slope on each box. Whatever that is, bounds on the loss less the slope, over all of the
    instance's members, put the loss between two affine functions on the whole box.
    """
    shape = len(boxes.zones), model.count
    level = model.loss.clip or 1.0
    members = Members.of(model, boxes)
    enveloped = model.enclose(members.patches, boxes.lows[members.boxes], boxes.highs[members.boxes])
    slopes = _mean_slopes(boxes, members, enveloped, shape, level)

    tilt = Tilt(slopes.reshape(-1, slopes.shape[-1])[members.groups], boxes.centres[members.boxes])
    least = model.least(enveloped, tilt)
    least_negated = model.least(-enveloped, -tilt)
    meets = (least < np.inf) & (least_negated < np.inf)
    members = members.subset(meets)
    lows = members.least(least[meets], shape)
    highs = -members.least(least_negated[meets], shape)

    # Where that says less than the range of the loss does, the range is used.
    is_vague = ~(highs - lows < level)
    lows[is_vague] = 0
    highs[is_vague] = level
    slopes[is_vague] = 0
    uppers, reached = _bounds(_in_units(lows, highs, slopes, boxes.halves, level), signs)

    thickness = enveloped.envelope.below + enveloped.envelope.above
    axes = _axes(boxes, members, (enveloped.rates * thickness[:, None])[meets])
    return _Assessed(boxes.with_members(members)._replace(axes=axes), uppers, reached)


def _mean_slopes(
    boxes: Boxes, members: Members, enveloped: Enveloped, shape: tuple[int, int], level: float
) -> FloatArray:
    """For each box and instance, the mean of its members' gradients, weighted by the volume that each may fill."""
    halves = boxes.halves
    groups = shape[0] * shape[1]
    volumes = np.prod(enveloped.halves + (halves[members.boxes] == 0), axis=1)  # an axis of no width counts as 1
    totals = np.zeros((groups, halves.shape[1]))
    np.add.at(totals, members.groups, enveloped.envelope.gradients * volumes[:, None])
    slopes = np.nan_to_num(totals / np.bincount(members.groups, volumes, groups)[:, None]).reshape(*shape, -1)
    slopes[~(np.abs(slopes) / level * halves[:, None] > _FLAT)] = 0
    return slopes


def _in_units(
    lows: FloatArray, highs: FloatArray, slopes: FloatArray, halves: FloatArray, level: float
) -> _AffineLosses:
    """The losses in units of the level, given that lows ≤ loss − slopes @ δ ≤ highs for |δ| ≤ halves.

    The ends may be far too small to multiply (Lemma 9.1), as where a loss is exactly 0. Dividing them is safe.
    """
    low, high = Ball.of(lows).over(level), Ball.of(highs).over(level)
    between = (low + high).over(2) + Ball(np.zeros(lows.shape), (high - low).over(2).size)
    moves = [Ball.of(slopes[..., axis]).over(level) * Ball.of(halves[:, [axis]]) for axis in range(halves.shape[1])]
    return _AffineLosses(between - Ball.of(0.5), moves)


def _bounds(losses: _AffineLosses, signs: FloatArray) -> tuple[FloatArray, FloatArray]:
    """A row of upper bounds for each box, and about the greatest values at the boxes' centres.

    A signed sum of the losses, and a difference of two, are affine in u as well. Their moves are added up before their
    sizes are taken, so slopes that cancel cost nothing. A difference is at most 1, as each ℓ lies in [0, 1].
    """
    draws = Ball.of(signs.T)
    sums = losses.values @ draws
    differences = _in_pairs(losses.values)
    least_spreads = (np.maximum(np.abs(differences.centre) - differences.radius, 0) ** 2).sum(axis=1)
    reached = np.append(sums.ends[0].max(axis=0), least_spreads.max())
    for move in losses.moves:
        sums = _widened(sums, move @ draws)
        differences = _widened(differences, _in_pairs(move))
    spreads = upward((np.minimum(np.abs(differences.centre) + differences.radius, 1) ** 2).sum(axis=1))
    return np.column_stack([sums.ends[1], spreads]), reached


def _in_pairs(values: Ball) -> Ball:
    """Each even column less the next."""
    return values[:, :-1:2] - values[:, 1::2]


def _widened(ball: Ball, move: Ball) -> Ball:
    """The ball, plus any multiple between −1 and 1 of a move."""
    return ball + Ball(np.zeros(move.centre.shape), np.nextafter(np.abs(move.centre) + move.radius, np.inf))


def _axes(boxes: Boxes, members: Members, rates: FloatArray) -> IntArray:
    """The axis along which the members move most."""
    halves = boxes.halves
    swings = np.zeros_like(halves)
    np.add.at(swings, members.boxes, rates * halves[members.boxes])
    return swings.argmax(axis=1)
