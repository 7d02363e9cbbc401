"""A *patch* is one cell of one instance within one zone, with its slacks as polynomials in floats."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.programs.series import Polynomials


@dataclass(frozen=True, eq=False)
class Patches:
    """Patch i is where, within the box lows[i] ≤ (v, x) ≤ highs[i], its counts[i] slacks are not negative."""

    owners: IntArray
    """The instance."""
    sources: IntArray
    """The piece of a path, or in more dimensions the region or the cell, that the patch is cut from."""
    zones: IntArray
    lows: FloatArray
    highs: FloatArray
    counts: IntArray
    slacks: FloatArray
    """The terms of all the patches' slacks, end to end."""
    errors: FloatArray

    @classmethod
    def joined(cls, batches: Sequence["Patches"]) -> "Patches":
        return cls(*(np.concatenate([getattr(batch, field.name) for batch in batches]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.owners)

    @cached_property
    def starts(self) -> IntArray:
        """Where each patch's first slack is."""
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def zero_losses(self) -> Polynomials:
        """A loss of 0 on each patch, with as many terms as a slack."""
        shape = len(self), self.lows.shape[1], self.lows.shape[1]
        return Polynomials(np.zeros((*shape, self.slacks.shape[-1])), np.zeros(shape))

    def rows(self, items: IntArray) -> IntArray:
        """Where the slacks of these patches are."""
        counts = self.counts[items]
        new_starts = np.cumsum(counts) - counts
        return np.repeat(self.starts[items] - new_starts, counts) + np.arange(counts.sum())

    def subset(self, items: IntArray) -> "Patches":
        rows = self.rows(items)
        return Patches(
            owners=self.owners[items],
            sources=self.sources[items],
            zones=self.zones[items],
            lows=self.lows[items],
            highs=self.highs[items],
            counts=self.counts[items],
            slacks=self.slacks[rows],
            errors=self.errors[rows],
        )

    def overlap(self, items: IntArray, lows: FloatArray, highs: FloatArray) -> BoolArray:
        """Whether each item's box meets the given one."""
        return np.asarray(((lows <= self.highs[items]) & (self.lows[items] <= highs)).all(axis=1))
