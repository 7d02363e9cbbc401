"""Searches that cut boxes in rounds, and drop those whose bound shows that they cannot hold a better point."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.tuning.branching.bounding import Bounded, bounded
from pathtrace.tuning.branching.boxes import NO_AXIS, Boxes
from pathtrace.tuning.patches.model import Candidate, LossModel

# These count members that are bounded.
_BUDGET, _BUDGET_A_PATCH = 1_000_000, 200
_FEWEST_A_ROUND, _MOST_A_ROUND = 4_000, 200_000


class Outcome(NamedTuple):
    """The best point found, the boxes that noise kept open, a lower bound on all the others, and the budget left."""

    best: Candidate
    blurred: Boxes
    bound: float
    budget: float

    @property
    def overall_bound(self) -> float:
        """A lower bound on all the zones."""
        return min(self.bound, self.blurred.bounds.min(initial=np.inf))


def default_budget(model: LossModel, dimension: int) -> int:
    """It is ample in one or two dimensions, and takes some seconds in more."""
    return _BUDGET // model.expense + (_BUDGET_A_PATCH * len(model.patches) if dimension <= 2 else 0)


def search(model: LossModel, best: Candidate, tol: float, budget: float) -> Outcome:
    """Cut boxes until none can beat the best point by the factor 1 − tol, or so many members have been bounded.

    At all times the zones are covered by the boxes in hand, the blurred ones, and those that `bound` speaks for.
    """
    first = bounded(model, Boxes.whole_zones(model))
    boxes, best = first.boxes, _improved(best, first)
    bound = np.inf
    blurred = []
    while True:
        is_beaten = boxes.bounds >= best.loss * (1 - tol * np.sign(best.loss))
        is_blurred = ~is_beaten & (boxes.axes == NO_AXIS)
        is_live = ~is_beaten & ~is_blurred & (budget > 0)
        blurred.append(boxes.subset(is_blurred))
        bound = min(bound, boxes.bounds[~is_live & ~is_blurred].min(initial=np.inf))
        if not is_live.any():
            return Outcome(best, Boxes.joined(blurred), bound, budget)

        is_chosen = _lowest(boxes, is_live)
        parts = boxes.subset(is_chosen).halved()
        budget -= len(parts.members)
        fresh = bounded(model, parts)
        best = _improved(best, fresh)
        boxes = Boxes.joined([boxes.subset(is_live & ~is_chosen), fresh.boxes])


def furthest_within(model: LossModel, level: float, height: Callable[[IntArray, FloatArray], FloatArray]) -> Candidate:
    """Along a line, the point of greatest `height(zones, points)` at which the mean loss is at most the level.

    The answer is exact but for the noise of the patches. It has no zone if no such point is found.

    A blurred box whose centre is above the level is dropped, since noise alone keeps its bound below. One whose centre
    is within the level must still be cut: the loss may be constant on it, and so as good at its far end.
    """
    best, top = model.nowhere(), -np.inf
    boxes = Boxes.whole_zones(model)
    while len(boxes.zones):
        boxes, losses = bounded(model, boxes)
        centres = boxes.centres
        is_within = losses <= level
        heights = np.where(is_within, height(boxes.zones, centres), -np.inf)
        winner = heights.argmax()
        if heights[winner] > top:
            best, top = Candidate(losses[winner], boxes.zones[winner], centres[winner]), heights[winner]

        reach = np.maximum(height(boxes.zones, boxes.lows), height(boxes.zones, boxes.highs))
        is_divisible = ~boxes.is_too_thin.all(axis=1)
        along_line = (boxes.highs - boxes.lows).argmax(axis=1)
        boxes = boxes._replace(axes=np.where(is_within & is_divisible, along_line, boxes.axes))
        is_live = (boxes.bounds <= level) & (boxes.axes != NO_AXIS) & (reach > top)
        highest_first = np.flatnonzero(is_live)[np.argsort(-reach[is_live])]
        is_live[highest_first[_FEWEST_A_ROUND:]] = False
        boxes = boxes.subset(is_live).halved()
    return best


def _lowest(boxes: Boxes, is_live: BoolArray) -> BoolArray:
    """The live boxes with the lowest bounds, as many as make a round."""
    order = np.flatnonzero(is_live)[np.argsort(boxes.bounds[is_live], kind="stable")]
    work = np.cumsum(boxes.counts[order])
    allowed = np.clip(work[-1] // 2, _FEWEST_A_ROUND, _MOST_A_ROUND)
    is_chosen = np.zeros_like(is_live)
    is_chosen[order[: 1 + np.searchsorted(work, allowed)]] = True
    return is_chosen


def _improved(best: Candidate, fresh: Bounded) -> Candidate:
    """The best of a point and the centres of some boxes."""
    winner = np.fmin(fresh.losses, np.inf).argmin()  # NaN counts as infinite
    if fresh.losses[winner] < best.loss:
        return Candidate(fresh.losses[winner], fresh.boxes.zones[winner], fresh.boxes.centres[winner])
    return best
