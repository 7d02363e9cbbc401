"""Upper bounds, over a whole domain, on sums of clipped losses with random signs, and on their spread.

One cover of the domain by boxes serves all draws of the signs. On each box, every instance's loss is an affine function
to within a radius. A box is halved while it may hold, for some draw, a sum well above the greatest seen.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import upward
from pathtrace.certify.tuning import half_width
from pathtrace.tuning.branching import Boxes, halved, joined_boxes, whole_bands
from pathtrace.tuning.envelopes import Envelopes
from pathtrace.tuning.estimates import overlapping
from pathtrace.tuning.instances import Instance

# These only steer: the terms kept of a series, the members bounded at once and for each instance in all, and the
# excess that is tolerated in a signed sum over √N, and in the spread over N.
_TERMS, _AT_ONCE, _BUDGET = 8, 100_000, 20_000
_SUM_EXCESS, _SPREAD_EXCESS = 0.012, 0.01
# Any slope may be tried. One that moves a loss by less than this share of the clip is taken to be 0.
_FLAT = 2.0**-60


class Suprema(NamedTuple):
    """With losses ℓ in units of the clip: sup Σ σᵢ(ℓᵢ − ½) for each draw, and sup Σ (ℓ₂ᵢ − ℓ₂ᵢ₊₁)²."""

    sums: Array
    spread: float


def suprema(instances: Sequence[Instance], signs: Array) -> Suprema:
    """Proven upper bounds, for a row of signs a draw."""
    count, tolerances = len(instances), np.full(len(signs) + 1, _SUM_EXCESS * len(instances) ** 0.5)
    tolerances[-1] = _SPREAD_EXCESS * count
    with np.errstate(all="ignore"):
        atlas = Envelopes(instances, _TERMS)
        fresh, seen, bounds, budget = whole_bands(atlas), -np.inf * tolerances, -np.inf * tolerances, _BUDGET * count
        while len(fresh.bands):
            budget -= len(fresh.members)
            groups = np.cumsum(fresh.counts) // _AT_ONCE
            found = [_assess(atlas, fresh.subset(groups == group), signs) for group in np.unique(groups)]
            boxes, uppers = joined_boxes(*(one[0] for one in found)), np.concatenate([one[1] for one in found])
            seen = np.max([seen, *(one[2] for one in found)], axis=0)
            is_open = (uppers > seen + tolerances).any(axis=1) & (budget > 0)
            bounds, fresh = (
                np.maximum(bounds, uppers[~is_open].max(axis=0, initial=-np.inf)),
                halved(boxes.subset(is_open)),
            )
    # Where floats say nothing, the range of the loss still does.
    return Suprema(np.fmin(bounds[:-1], count / 2), float(np.fmin(bounds[-1], count // 2)))


def _assess(atlas: Envelopes, boxes: Boxes, signs: Array) -> tuple[Boxes, Array, Array]:
    """The boxes without the members that miss them, an upper bound for each, and about the greatest value met."""
    total, count, level = len(boxes.counts), atlas.count, atlas.loss.clip or 1.0
    box = np.repeat(np.arange(total), boxes.counts)
    near = overlapping(atlas.patches, boxes.members, boxes.lows[box], boxes.highs[box])
    box, members, centres = box[near], boxes.members[near], (boxes.lows + boxes.highs) / 2
    group, halves = box * count + atlas.patches.owners[members], half_width(boxes.lows, centres, boxes.highs)
    found = atlas.enclose(members, boxes.lows[box], boxes.highs[box])
    weights, slopes = np.prod(found.halves + (halves[box] == 0), axis=1), np.zeros((total * count, halves.shape[1]))
    np.add.at(slopes, group, found.gradients * weights[:, None])
    slopes = np.nan_to_num(slopes / np.bincount(group, weights, total * count)[:, None])
    slopes[~(np.abs(slopes) / level * np.repeat(halves, count, axis=0) > _FLAT)] = 0
    where, ends = (members, boxes.lows[box], boxes.highs[box]), np.full((2, total * count), np.inf)
    least, most = (
        atlas.least(found, *where, slopes[group], centres[box]),
        atlas.least(-found, *where, -slopes[group], centres[box]),
    )
    meets = (least < np.inf) & (most < np.inf)
    np.minimum.at(ends[0], group[meets], least[meets])
    np.minimum.at(ends[1], group[meets], most[meets])
    # Where that says less than the range of the loss does, the range is used.
    is_vague = ~(-ends.sum(axis=0) < level)
    ends[:, is_vague], slopes[is_vague] = [[0], [-level]], 0
    # These ends may be far too small to multiply (Lemma 9.1), as where a loss is exactly 0. Dividing them is safe.
    lows, highs = Ball.of(ends[0]).over(level), Ball.of(-ends[1]).over(level)
    middles = (lows + highs).over(2) + Ball(np.zeros(total * count), (highs - lows).over(2).size)
    values = (middles - Ball.of(0.5)).arranged(lambda one: one.reshape(total, count))
    tilts = [
        Ball.of(slopes[:, c].reshape(total, count)).over(level) * Ball.of(halves[:, [c]])
        for c in range(halves.shape[1])
    ]

    draws, pairs = Ball.of(signs.T), (slice(0, count - 1, 2), slice(1, count, 2))
    sums, gaps = values @ draws, values[:, pairs[0]] - values[:, pairs[1]]
    reached = np.append(
        sums.ends[0].max(axis=0), (np.maximum(np.abs(gaps.centre) - gaps.radius, 0) ** 2).sum(axis=1).max()
    )
    for tilt in tilts:
        sums, gaps = _widened(sums, tilt @ draws), _widened(gaps, tilt[:, pairs[0]] - tilt[:, pairs[1]])
    spreads = upward((np.minimum(np.abs(gaps.centre) + gaps.radius, 1) ** 2).sum(axis=1))
    swings = np.zeros_like(halves)
    np.add.at(
        swings,
        box[meets],
        atlas.swings(members[meets], None, halves[box[meets]]) * (found.below + found.above)[meets, None],
    )
    left = boxes._replace(
        axes=swings.argmax(axis=1), counts=np.bincount(box[meets], minlength=total), members=members[meets]
    )
    return left, np.column_stack([sums.ends[1], spreads]), reached


def _widened(ball: Ball, move: Ball) -> Ball:
    """The ball, plus any multiple between −1 and 1 of a move."""
    return ball + Ball(np.zeros(move.centre.shape), np.nextafter(np.abs(move.centre) + move.radius, np.inf))
