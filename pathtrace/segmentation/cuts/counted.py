"""The path of least error with a given number of segments.

The best path at any price is also the best with its own number of segments. So a price is sought whose best paths have
that number, or lie to both sides of it. The least error is not convex in the number, so it may be that no price gives
it. Even then, a path that is as good as a known one nearly ties at that price, and few positions lie on such paths. A
pass for each segment searches those.
"""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.segmentation.cuts.blocks import Blocks
from pathtrace.segmentation.cuts.passes import Backward, Effort, Tails, run
from pathtrace.segmentation.cuts.priced import Priced
from pathtrace.segmentation.cuts.repairs import spliced, split_until


def best_with(blocks: Blocks, segments: int, effort: Effort) -> IntArray:
    """For a number from 1 to that of the blocks."""
    fewer: IntArray = np.array([0, len(blocks)])
    more: IntArray = np.arange(len(blocks) + 1)
    if segments in (1, len(blocks)):
        return fewer if segments == 1 else more
    while True:
        priced = Priced(blocks, (blocks.error(fewer) - blocks.error(more)) / (len(more) - len(fewer)), effort)
        tied, path = priced.cost(fewer), priced.guess
        needs_proof = len(path) - 1 == segments or not priced.cost(path) < tied
        path = priced.best() if needs_proof else path
        if len(path) - 1 == segments:
            return path
        if not priced.cost(path) < tied:
            break
        fewer, more = (path, more) if len(path) - 1 < segments else (fewer, path)
    known = split_until(blocks, spliced(fewer, more, segments), segments)
    return known if priced.cost(known) == tied else _among_near_ties(priced, known, effort)


def _among_near_ties(priced: Priced, known: IntArray, effort: Effort) -> IntArray:
    """The best path that has as many segments as a known one."""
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
    """A stage for each number of segments, up to that of a known path, on the paths that may be as good as it."""

    def __init__(self, priced: Priced, known: IntArray, effort: Effort) -> None:
        self._priced, self._effort, self._end = priced, effort, len(priced.blocks)
        entries, exits = np.full((2, self._end + 1), np.inf)
        parents, limit = np.zeros(self._end + 1, dtype=int), priced.blocks.rounded.limit(priced.cost(known))
        self._forward = priced.forward._replace(
            entries=entries, exits=exits, parents=parents, rests=priced.rests(), limit=limit
        )
        self._stages = [_Stage(np.zeros(1, dtype=int), np.zeros(1), np.zeros(1, dtype=int))]
        for left in reversed(range(len(known) - 1)):
            self._stages.append(self._after(self._stages[-1], left))

    def _after(self, stage: _Stage, left: int) -> _Stage:
        """The next stage, which must leave room for so many more segments."""
        forward, first = self._forward, int(stage.positions[0])
        forward.entries[stage.positions] = stage.costs
        reached = run(forward, first, int(stage.positions[-1]), self._effort)
        forward.entries[stage.positions] = np.inf
        stops = np.arange(first + 1, min(reached, self._end - left) + 1)
        stops = stops[forward.exits[stops] + forward.rests[stops] <= forward.limit]
        self._effort.spend(stops=len(stops))
        return _Stage(stops, forward.exits[stops], forward.parents[stops])

    def _guess(self) -> IntArray:
        path = [self._end]
        for stage in reversed(self._stages[1:]):
            path.append(int(stage.parents[np.searchsorted(stage.positions, path[-1])]))
        return np.array(path[::-1])

    def best(self) -> IntArray:
        """The path of least error, exactly. The floats' own guess sets a limit that little else is within."""
        priced, blocks = self._priced, self._priced.blocks
        forward = self._forward._replace(
            limit=min(self._forward.limit, blocks.rounded.limit(priced.cost(self._guess())))
        )
        backward, tails = Backward(blocks, priced.price, priced.floors, self._effort), [Tails.at_end(blocks)]
        for stage in reversed(self._stages[:-1]):
            forward.entries[stage.positions] = stage.costs
            tails.append(Tails())
            for stop in tails[-2].best:
                backward.lengthen(forward, int(stage.positions[0]), stop, tails[-2], tails[-1])
            forward.entries[stage.positions] = np.inf
        path = [0]
        for found in reversed(tails[1:]):
            path.append(found.best[path[-1]].stop)
        return np.array(path)
