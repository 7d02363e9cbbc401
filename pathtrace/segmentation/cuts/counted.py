"""The segmentation of least error with a given number of segments.

The best segmentation at any price is also the best with its own number of segments. So a price is sought at which the
best ones have that number, or lie to both sides of it. The least error is not convex in the number, so it may be that
no price gives it. Even then, a segmentation that is as good as a known one nearly ties at that price, and few positions
are cuts of such segmentations. A pass for each segment searches those.
"""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.segmentation.cuts.blocks import Blocks
from pathtrace.segmentation.cuts.passes import Backward, Effort, Tails, run
from pathtrace.segmentation.cuts.priced import Priced
from pathtrace.segmentation.cuts.repairs import spliced, split_until


def best_with(blocks: Blocks, segments: int, effort: Effort) -> IntArray:
    """The cuts of least error, for a number of segments from 1 to that of the blocks.

    `fewer` and `more` have too few segments and too many. At the price where they tie, a segmentation that costs less
    has a number between theirs, and takes the place of one of them. If none does, the tie is the least cost.
    """
    fewer: IntArray = np.array([0, len(blocks)])
    more: IntArray = np.arange(len(blocks) + 1)
    if segments == 1:
        return fewer
    if segments == len(blocks):
        return more
    while True:
        price = (blocks.error(fewer) - blocks.error(more)) / (len(more) - len(fewer))
        priced = Priced(blocks, price, effort)
        tied_cost = priced.cost(fewer)
        # The floats' guess serves to narrow the search. Only what could end it has to be proved the best.
        cuts = priced.guess
        if len(cuts) - 1 == segments or priced.cost(cuts) >= tied_cost:
            cuts = priced.best()
        if len(cuts) - 1 == segments:
            return cuts
        if priced.cost(cuts) >= tied_cost:
            break
        if len(cuts) - 1 < segments:
            fewer = cuts
        else:
            more = cuts
    known = split_until(blocks, spliced(fewer, more, segments), segments)
    return known if priced.cost(known) == tied_cost else _among_near_ties(priced, known, effort)


def _among_near_ties(priced: Priced, known: IntArray, effort: Effort) -> IntArray:
    """The best segmentation that has as many segments as a known one.

    It costs no more than that one. So it cuts only where the least costs before and after add up to no more.
    """
    blocks = priced.blocks
    is_open = priced.floors + priced.rests() <= blocks.rounded.limit(priced.cost(known))
    positions = np.flatnonzero(is_open)
    coarse = Priced(blocks.joined(positions), priced.price, effort)
    return positions[_Stages(coarse, np.searchsorted(positions, known), effort).best()]


class _Stage(NamedTuple):
    """Where so many segments may stop, with a lower bound on their cost and the start of the last, for each."""

    positions: IntArray
    costs: FloatArray
    parents: IntArray


class _Stages:
    """A stage for each number of segments, up to that of a known segmentation, on those that may be as good."""

    def __init__(self, priced: Priced, known: IntArray, effort: Effort) -> None:
        self._priced, self._effort = priced, effort
        self._end = len(priced.blocks)
        entries, exits = np.full((2, self._end + 1), np.inf)
        parents = np.zeros(self._end + 1, dtype=int)
        limit = priced.blocks.rounded.limit(priced.cost(known))
        self._forward = priced.forward._replace(
            entries=entries, exits=exits, parents=parents, rests=priced.rests(), limit=limit
        )
        self._stages = [_Stage(np.zeros(1, dtype=int), np.zeros(1), np.zeros(1, dtype=int))]
        for left in reversed(range(len(known) - 1)):
            self._stages.append(self._after(self._stages[-1], left))

    def _after(self, stage: _Stage, left: int) -> _Stage:
        """The next stage, which must leave room for so many more segments."""
        forward = self._forward
        first, last = int(stage.positions[0]), int(stage.positions[-1])
        forward.entries[stage.positions] = stage.costs
        reached = run(forward, first, last, self._effort)
        forward.entries[stage.positions] = np.inf
        stops = np.arange(first + 1, min(reached, self._end - left) + 1)
        stops = stops[forward.exits[stops] + forward.rests[stops] <= forward.limit]
        self._effort.spend(stops=len(stops))
        return _Stage(stops, forward.exits[stops], forward.parents[stops])

    def _guess(self) -> IntArray:
        """The cuts that floats take to be the best."""
        cuts = [self._end]
        for stage in reversed(self._stages[1:]):
            cuts.append(int(stage.parents[np.searchsorted(stage.positions, cuts[-1])]))
        return np.array(cuts[::-1])

    def best(self) -> IntArray:
        """The cuts of least error, exactly. The floats' own guess sets a limit that little else is within."""
        priced, blocks = self._priced, self._priced.blocks
        limit = min(self._forward.limit, blocks.rounded.limit(priced.cost(self._guess())))
        forward = self._forward._replace(limit=limit)
        backward = Backward(blocks, priced.price, priced.floors, self._effort)
        tails = [Tails.at_end(blocks)]  # tails[k] are those of k segments
        for stage in reversed(self._stages[:-1]):
            shorter, longer = tails[-1], Tails()
            forward.entries[stage.positions] = stage.costs
            for stop in shorter.best:
                backward.lengthen(forward, int(stage.positions[0]), stop, shorter, longer)
            forward.entries[stage.positions] = np.inf
            tails.append(longer)
        cuts = [0]
        for found in reversed(tails[1:]):
            cuts.append(found.best[cuts[-1]].stop)
        return np.array(cuts)
