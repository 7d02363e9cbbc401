"""What branch and bound needs to know about the instances' losses."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray, RationalArray
from pathtrace.certify.tuning import VAST
from pathtrace.errors import VerificationError
from pathtrace.programs.charts import Chart
from pathtrace.programs.zones import Zone
from pathtrace.tuning.patches.estimates import Estimates, Tilt
from pathtrace.tuning.patches.table import Patches

NO_ZONE = -1


class Candidate(NamedTuple):
    """A point (v, x) of a zone, and about its mean loss. With `NO_ZONE`, it is only a loss to beat."""

    loss: float
    zone: int
    point: FloatArray


class Holders(NamedTuple):
    """For each group of items, a patch that holds the group's point, if there is one; and the loss at that point."""

    patches: IntArray
    values: FloatArray
    gradients: FloatArray
    noise: FloatArray


class BoxSummary(NamedTuple):
    """For each box: the mean loss at its centre with its noise, a lower bound, and about its swing along each axis."""

    values: FloatArray
    noise: FloatArray
    bounds: FloatArray
    swings: FloatArray


class LossModel(ABC):
    """The losses of `count` instances on patches of some zones. On patch i, the loss is at least floors[i]."""

    is_always_feasible: ClassVar[bool]
    """Whether each instance must have a patch at every point."""
    expense: ClassVar[int] = 1
    """About how long one patch takes to bound, for default budgets."""

    def __init__(self, count: int, chart: Chart, zones: Sequence[Zone], patches: Patches, floor: float) -> None:
        self.count = count
        self.chart = chart
        self.zones = zones
        self.patches = patches
        self.floors = np.full(len(patches), floor, dtype=float)

    @abstractmethod
    def estimate(self, items: IntArray, lows: FloatArray, highs: FloatArray, tilt: Tilt | None = None) -> Estimates:
        """Bound each item's loss, less a tilt, in a box that meets the patch's own."""

    @abstractmethod
    def swings(self, items: IntArray, found: Estimates, halves: FloatArray) -> FloatArray:
        """About how much each item's loss varies along each axis of its box. This only steers the cuts."""

    @abstractmethod
    def is_blurred(self, boxes: BoxSummary) -> BoolArray:
        """Whether each box's gap is down to the model's own errors, so that cutting it would gain nothing."""

    def noise_limit(self, gaps: FloatArray) -> FloatArray | float:
        """The noise at which a single patch blurs a box that has this gap."""
        return VAST

    def nowhere(self) -> Candidate:
        """What any point beats."""
        return Candidate(np.inf, NO_ZONE, self.chart.low)

    def coordinates(self, candidate: Candidate) -> RationalArray:
        """The exact t of a point."""
        return self.zones[candidate.zone].coordinates(candidate.point)

    def holders(self, items: IntArray, points: FloatArray, groups: IntArray, count: int) -> Holders:
        """In each of so many groups of consecutive items, the first patch that holds the point, to within its errors.

        Where those errors let several patches hold it, how far their losses disagree counts as noise. Where none
        holds it the program is infeasible, and the loss is infinite.
        """
        near = np.flatnonzero(self.patches.overlap(items, points, points))
        found = self.estimate(items[near], points[near], points[near])
        inside = np.flatnonzero(found.bounds < np.inf)
        inside_groups = groups[near[inside]]
        starts = np.flatnonzero(np.diff(inside_groups, prepend=-1))
        if len(starts) != count and self.is_always_feasible:
            raise VerificationError("a partition does not cover its domain")

        held, firsts = inside_groups[starts], inside[starts]
        rivals = found.values[inside]
        disagreement = np.maximum.reduceat(rivals, starts) - np.minimum.reduceat(rivals, starts)
        there = Holders(
            items[near[firsts]], np.full(count, np.inf), np.zeros((count, points.shape[1])), np.zeros(count)
        )
        there.values[held] = found.values[firsts]
        there.gradients[held] = found.gradients[firsts]
        there.noise[held] = found.noise[firsts] + disagreement
        return there
