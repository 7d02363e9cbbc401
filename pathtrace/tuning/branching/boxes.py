"""Boxes of points (v, x) in zones. Each lists its *members*: the patches that may meet it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.certify.tuning import half_width
from pathtrace.tuning.patches.model import LossModel

NO_AXIS = -1


class Boxes(NamedTuple):
    """Box i has counts[i] of the members, in order of instance. The mean loss on it is at least bounds[i]."""

    zones: IntArray
    lows: FloatArray
    highs: FloatArray
    bounds: FloatArray
    axes: IntArray
    """The axis to cut each box across, or `NO_AXIS` if it is blurred."""
    counts: IntArray
    members: IntArray

    @classmethod
    def whole_zones(cls, model: LossModel) -> "Boxes":
        count = len(model.zones)
        return cls(
            zones=np.arange(count),
            lows=np.tile(model.chart.low, (count, 1)),
            highs=np.tile(model.chart.high, (count, 1)),
            bounds=np.full(count, -np.inf),
            axes=np.zeros(count, dtype=int),
            counts=np.bincount(model.patches.zones, minlength=count),
            members=np.argsort(model.patches.zones, kind="stable"),
        )

    @classmethod
    def joined(cls, groups: Sequence["Boxes"]) -> "Boxes":
        return cls._make(map(np.concatenate, zip(*groups, strict=True)))

    @property
    def centres(self) -> FloatArray:
        return (self.lows + self.highs) / 2

    @property
    def halves(self) -> FloatArray:
        """Half widths, such that centres ± halves covers each box."""
        return half_width(self.lows, self.centres, self.highs)

    @property
    def cuts(self) -> FloatArray:
        """Where each axis would be cut. Weights matter by their order of magnitude, so a wide range of v is cut low."""
        cuts = self.centres
        low, high = self.lows[:, :-1], self.highs[:, :-1]
        geometric = np.maximum(np.sqrt(low) * np.sqrt(high), high / 8)
        cuts[:, :-1] = np.where(high > 4 * low, geometric, cuts[:, :-1])
        return cuts

    @property
    def is_too_thin(self) -> BoolArray:
        """For each axis of each box, whether floats cannot cut it."""
        cuts = self.cuts
        return (cuts <= self.lows) | (cuts >= self.highs)

    def subset(self, kept: BoolArray) -> "Boxes":
        *own, members = self
        return Boxes._make([*(field[kept] for field in own), members[np.repeat(kept, self.counts)]])

    def halved(self) -> "Boxes":
        """The lower parts of all the boxes, and then the upper. Each inherits its box's bound and members."""
        count = len(self.zones)
        places = np.arange(count)
        cuts = self.cuts[places, self.axes]
        parts = Boxes.joined([self, self])
        parts.highs[places, self.axes] = cuts
        parts.lows[places + count, self.axes] = cuts
        return parts

    def with_members(self, members: "Members") -> "Boxes":
        return self._replace(counts=np.bincount(members.boxes, minlength=len(self.zones)), members=members.patches)


class Members(NamedTuple):
    """Pairs of a box and a patch. Those with one box and one instance form a group."""

    boxes: IntArray
    patches: IntArray
    groups: IntArray
    """box · count + instance, for a model of `count` instances."""

    @classmethod
    def of(cls, model: LossModel, boxes: Boxes) -> "Members":
        """Those whose own box meets the one that lists them."""
        box = np.repeat(np.arange(len(boxes.zones)), boxes.counts)
        is_near = model.patches.overlap(boxes.members, boxes.lows[box], boxes.highs[box])
        box, patches = box[is_near], boxes.members[is_near]
        return cls(box, patches, box * model.count + model.patches.owners[patches])

    def subset(self, kept: BoolArray) -> "Members":
        return Members(self.boxes[kept], self.patches[kept], self.groups[kept])

    def least(self, values: FloatArray, shape: tuple[int, int]) -> FloatArray:
        """The least of the members' values for each box and instance. It is infinite where there is none."""
        least = np.full(shape, np.inf)
        np.minimum.at(least.reshape(-1), self.groups, values)
        return least
