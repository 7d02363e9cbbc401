"""The two passes along a signal: forwards in floats, and back in exact arithmetic over the segments that are left."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import fmpq

from pathtrace.arithmetic.algebraic import rational
from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.errors import BudgetError
from pathtrace.limits import MAX_STORED_STOPS, MAX_TIED_SEGMENTS
from pathtrace.segmentation.cuts import kernels
from pathtrace.segmentation.cuts.blocks import Blocks
from pathtrace.segmentation.cuts.kernels import Forward


@dataclass
class Effort:
    """How many more updates the floats may make, segments may be compared exactly, and stops may be stored."""

    updates: float = np.inf
    segments: float = MAX_TIED_SEGMENTS
    stops: float = MAX_STORED_STOPS

    def spend(self, updates: int = 0, segments: int = 0, stops: int = 0) -> None:
        self.updates -= updates
        self.segments -= segments
        self.stops -= stops
        if min(self.updates, self.segments, self.stops) < 0:
            raise BudgetError(
                "too many segmentations of this signal are tied, or nearly so, to find the best of them: "
                "take another count or criterion, or a shorter signal"
            )


def new_forward(points: FloatArray, weights: FloatArray, price: float) -> Forward:
    """A pass from the first point in which segments follow each other, with no limit."""
    costs = np.append(0, np.full(len(points), np.inf))
    parents = np.zeros(len(costs), dtype=int)
    rests = np.zeros(len(costs))
    return Forward(points, weights, price, entries=costs, exits=costs, parents=parents, rests=rests, limit=np.inf)


def run(forward: Forward, first: int, last: int, effort: Effort) -> int:
    """Make a pass whose entries lie from `first` to `last`. Returns the last position whose exit was filled in."""
    rows, spare = np.empty((2, 64, kernels.COLUMNS))
    count = 0
    position = first
    while position < len(forward.points) and (count or position <= last):
        if 2 * count + 1 > len(rows):
            rows = np.resize(rows, (4 * count, kernels.COLUMNS))
            spare = np.empty_like(rows)
        count, position, updates = kernels.advance(forward, rows, spare, count, position, last)
        effort.spend(updates=updates)
    return position


class Tail(NamedTuple):
    """The best way on from a position: its cost less its sum of squares, its segments, and where the first stops."""

    cost: fmpq
    segments: int
    stop: int


class Tails:
    """For some positions: the best tail from each, and a lower bound in floats on the cost of all that were offered."""

    def __init__(self) -> None:
        self.best: dict[int, Tail] = {}
        self.bounds: dict[int, float] = {}

    @classmethod
    def at_end(cls, blocks: Blocks) -> "Tails":
        tails = cls()
        tails.offer(len(blocks), Tail(fmpq(0), 0, -1), 0.0)
        return tails

    def offer(self, start: int, tail: Tail, bound: float) -> None:
        """Of equal costs, the fewest segments win, and then the earliest stop."""
        self.best[start] = min(self.best.get(start, tail), tail)
        self.bounds[start] = min(self.bounds.get(start, bound), bound)


class Backward:
    """Lengthens tails by one segment, in each way that the bounds of a forward pass leave open."""

    def __init__(self, blocks: Blocks, price: Fraction, floors: FloatArray, effort: Effort) -> None:
        self._blocks, self._price, self._floors, self._effort = blocks, rational(price), floors, effort
        self._starts, self._costs = np.empty(len(blocks), dtype=int), np.empty(len(blocks))

    def lengthen(self, forward: Forward, first: int, stop: int, tails: Tails, longer: Tails) -> None:
        """Offer `longer` the tail from `stop` with a segment before it, for each start from `first` on."""
        count = kernels.arrivals(forward, self._floors, stop, tails.bounds[stop], first, self._starts, self._costs)
        self._effort.spend(segments=max(count - 1, 0))
        tail = tails.best[stop]
        for start, bound in zip(self._starts[:count].tolist(), self._costs[:count].tolist(), strict=True):
            cost = tail.cost + self._price - self._blocks.gain(start, stop)
            longer.offer(start, Tail(cost, tail.segments + 1, stop), bound)


def followed(links: IntArray, start: int, end: int) -> IntArray:
    """The cuts that links lead along, from one end of the signal to the other."""
    positions = [start]
    while positions[-1] != end:
        positions.append(int(links[positions[-1]]))
    return np.sort(positions)
