"""The models of the losses in which each patch is bounded on a box by its envelope there."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.certify.tuning import VAST, envelope_error, half_width
from pathtrace.problems.losses import Loss
from pathtrace.programs.charts import Chart, FlatChart
from pathtrace.programs.zones import Zone
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.patches import kernels
from pathtrace.tuning.patches.builder import PatchBuilder, builders_of, chart_of
from pathtrace.tuning.patches.estimates import Estimates, Tilt, least_within
from pathtrace.tuning.patches.model import BoxSummary, LossModel
from pathtrace.tuning.patches.table import Patches
from pathtrace.tuning.routes.envelopes.envelope import Envelope, envelope_of
from pathtrace.tuning.routes.envelopes.margins import MarginTable, on_cell, on_slabs

_MARGINS_AT_ONCE = 2**17
# These steer the cuts. A box's widths count by themselves too, since a loss may jump without having any slope. And
# noise is no guide to when to stop, so a box is cut until its relative gap is hopeless.
BY_WIDTH = 0.05
_HOPELESS = 1e-12


class Enveloped(NamedTuple):
    """Some items, each with a box lows ≤ point ≤ highs that centres ± halves covers, and its envelope there."""

    items: IntArray
    lows: FloatArray
    highs: FloatArray
    centres: FloatArray
    halves: FloatArray
    envelope: Envelope
    patches: Patches
    """Those that the items number."""
    rates: FloatArray
    """About how fast each item's margins move along each axis."""

    def __neg__(self) -> "Enveloped":
        return self._replace(envelope=-self.envelope)


class EnvelopeModel(LossModel):
    """It serves every loss, and programs that jump or are infeasible in places."""

    is_always_feasible = False

    def __init__(self, loss: Loss, count: int, chart: Chart, zones: Sequence[Zone], patches: Patches) -> None:
        self.loss = loss
        super().__init__(count, chart, zones, patches, loss.floor)

    @abstractmethod
    def enclose(self, items: IntArray, lows: FloatArray, highs: FloatArray) -> Enveloped:
        """The envelope of each item's loss, on the part of a box that its patch's own box holds."""

    def least(self, enveloped: Enveloped, tilt: Tilt) -> FloatArray:
        """A lower bound on each loss less its tilt, over its patch within its box. It is infinite if those are apart.

        The envelope's lower side, less the tilt, is its value at the pivot plus (gradient − slopes) @ (point − pivot).
        A linear program bounds the second part, and Lemma 10.10 pays for the rounding in both.
        """
        values, gradients, below, _ = enveloped.envelope
        offsets = tilt.pivots - enveloped.centres
        at_pivots = values - below + (gradients * offsets).sum(axis=1)
        from_pivots = Tilt(gradients - tilt.slopes, tilt.pivots)
        change = least_within(enveloped.patches, enveloped.items, enveloped.lows, enveloped.highs, from_pivots)

        moves = ((np.abs(gradients) + np.abs(tilt.slopes)) * (np.abs(offsets) + enveloped.halves)).sum(axis=1)
        error = envelope_error(np.abs(values) + below + moves, offsets.shape[1])
        return np.where(change < np.inf, at_pivots + change - error, np.inf)

    def estimate(self, items: IntArray, lows: FloatArray, highs: FloatArray, tilt: Tilt | None = None) -> Estimates:
        enveloped = self.enclose(items, lows, highs)
        bounds = self.least(enveloped, tilt or Tilt(np.zeros_like(lows), enveloped.centres))
        values, gradients, below, above = enveloped.envelope
        return Estimates(
            bounds, values, gradients, remainders=below, noise=np.minimum(above, VAST), rates=enveloped.rates
        )

    def is_blurred(self, boxes: BoxSummary) -> BoolArray:
        gaps = boxes.values + boxes.noise - boxes.bounds
        return ~boxes.swings.any(axis=1) | (gaps < _HOPELESS * np.abs(boxes.bounds))

    def swings(self, items: IntArray, found: Estimates, halves: FloatArray) -> FloatArray:
        return found.rates * halves


class MarginModel(EnvelopeModel):
    """Each patch holds its margins, as polynomials in the coordinates of its zone."""

    def __init__(self, builders: Sequence[PatchBuilder], zones: Sequence[Zone], table: MarginTable) -> None:
        self.builders = builders
        self.table = table
        super().__init__(builders[0].instance.loss, len(builders), builders[0].chart, zones, table.patches)

    @classmethod
    def over(cls, instances: Sequence[Instance], most_terms: int | None = None) -> "MarginModel":
        """The model on the whole domain. A margin keeps at most so many terms of its series."""
        first = instances[0]
        if first.is_flat:
            builders = builders_of(instances, FlatChart(first.program.cube))  # which is the cube of the cells
            tables = [on_cell(builder, cell, 0) for builder in builders for cell in builder.instance.cells()]
        else:
            builders = builders_of(instances, chart_of(instances))
            tables = [table for builder in builders for table in on_slabs(builder, most_terms)]
        return cls(builders, builders[0].chart.zones, MarginTable.joined(tables))

    def enclose(self, items: IntArray, lows: FloatArray, highs: FloatArray) -> Enveloped:
        lows = np.maximum(lows, self.patches.lows[items])
        highs = np.minimum(highs, self.patches.highs[items])
        centres = (lows + highs) / 2
        halves = half_width(lows, centres, highs)
        step = 1 + _MARGINS_AT_ONCE // self.table.shares.shape[1]
        runs = [slice(start, start + step) for start in range(0, len(items) or 1, step)]
        parts = [self._envelope(items[run], centres[run], halves[run]) for run in runs]
        envelope = Envelope._make(map(np.concatenate, zip(*parts, strict=True)))
        return Enveloped(items, lows, highs, centres, halves, envelope, self.patches, self._rates[items])

    def _envelope(self, items: IntArray, centres: FloatArray, halves: FloatArray) -> Envelope:
        terms, errors = self.table.margins
        rows = np.empty((len(items), terms.shape[1], centres.shape[1] + 2))
        kernels.linearise(terms, errors, items, centres, halves, rows, np.empty(terms.shape[-1]))
        return envelope_of(self.loss, rows, self.table.shares[items], halves)

    @cached_property
    def _rates(self) -> FloatArray:
        """About how fast each patch's margins move along each axis, with x's taken at the middle of its box."""
        first_terms = np.abs(np.nan_to_num(self.table.margins.terms[..., :2]))
        sizes = np.einsum("pk,pkcn->pcn", np.abs(self.table.shares), first_terms)
        middles = np.insert((self.patches.lows + self.patches.highs)[:, :-1] / 2, 0, 1, axis=1)
        along_v = sizes[:, 1:, 0]
        along_x = (sizes[..., 1:].sum(axis=2) * middles).sum(axis=1)
        rates = np.column_stack([along_v, along_x])
        return np.where(rates.any(axis=1, keepdims=True), rates + BY_WIDTH * rates.sum(axis=1, keepdims=True), 1)
