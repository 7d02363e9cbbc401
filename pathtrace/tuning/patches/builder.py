"""Cutting an instance's regions into patches.

The slacks come from the laws in floats, from the exact laws, or from the facets of a cell. Each batch of patches
comes with what its source knows of the solution there, from which a route makes its own model of the loss.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, IntArray
from pathtrace.certify.model import rounding_error
from pathtrace.certify.tuning import evaluation_error, hull
from pathtrace.enumeration.records import Cells, Path
from pathtrace.geometry.base import Geometry
from pathtrace.programs.charts import Chart, Spans
from pathtrace.programs.exact_series import Expansion, scaled_rows
from pathtrace.programs.float_laws import batch_size
from pathtrace.programs.series import Polynomials
from pathtrace.programs.zones import Zone
from pathtrace.tuning.instances import Instance, trace_lines
from pathtrace.tuning.patches.table import Patches


class Pairings(NamedTuple):
    """Pairs of a source and a zone. Each gives a patch, unless the two prove not to meet."""

    sources: IntArray
    zones: IntArray

    @classmethod
    def joined(cls, groups: Sequence["Pairings"]) -> "Pairings":
        return cls._make(map(np.concatenate, zip(*groups, strict=True)))

    def subset(self, kept: IntArray | BoolArray | slice) -> "Pairings":
        return Pairings(self.sources[kept], self.zones[kept])


class FloatBatch(NamedTuple):
    """Patches with the solution on each, and the pairings that were left out because floats failed there."""

    patches: Patches
    z: Polynomials
    failures: Pairings


class SquaresBatch(NamedTuple):
    """Patches with the squared loss on each, as a form in (1, v)."""

    patches: Patches
    losses: Polynomials


class PatchBuilder:
    """What makes the patches of one instance, whose number is `owner`."""

    def __init__(self, owner: int, instance: Instance, chart: Chart) -> None:
        self.owner = owner
        self.instance = instance
        self.chart = chart

    @property
    def patterns(self) -> IntArray:
        """The pattern of each source."""
        return self._sources.patterns

    def pairings(self) -> Pairings:
        """Each source with each slab that it may meet."""
        return Pairings(*np.nonzero(self.chart.meets(self._sources.spans)))

    def from_floats(self, pairings: Pairings, *, keep_failures: bool, precisely: bool = False) -> Iterator[FloatBatch]:
        """Patches on the chart's slabs. One on which floats fail is still valid, as its errors are NaN."""
        series = self.chart.float_series(self.instance.box_program)
        series.is_precise = precisely
        for batch in self._batches(pairings):
            z, slacks = series.laws(self.patterns[batch.sources], batch.zones)
            wanted = keep_failures | (z.are_finite & slacks.are_finite)
            patches, kept = self._outlined(batch, slacks, wanted)
            yield FloatBatch(patches, z.subset(kept), batch.subset(~wanted))

    def from_exact_laws(self, pairings: Pairings, zones: Sequence[Zone]) -> Iterator[SquaresBatch]:
        """Patches on any zones. They are taken in order of their source, so that each law is worked out once."""
        for batch in self._batches(pairings.subset(np.lexsort([pairings.zones, pairings.sources]))):
            found = list(self._expansions(batch, zones))
            slacks = _stacked([one.slacks for one in found])
            losses = _stacked([one.loss for one in found])
            patches, kept = self._outlined(batch, slacks, np.array([one.has_interior for one in found]))
            yield SquaresBatch(patches, losses.subset(kept))

    def from_cell(self, cell: int, zone: int, sides: BigIntArray) -> Patches:
        """The one patch on which sides @ (1, v) ≥ 0, or none if that misses the unit cube."""
        always = np.eye(1, sides.shape[1], dtype=int).astype(object)  # so that there is at least one slack
        rounded = scaled_rows(np.vstack([sides, always]))[None]
        slacks = Polynomials(rounded[..., None], rounding_error(rounded, 1))
        patches, _ = self._outlined(Pairings(np.array([cell]), np.array([zone])), slacks, np.ones(1, dtype=bool))
        return patches

    @cached_property
    def _sources(self) -> "_Sources":
        return _sources_of(self.instance.part.geometry)

    def _batches(self, pairings: Pairings) -> Iterator[Pairings]:
        size = batch_size(self.instance.box_program, len(self.chart.high) * self.chart.terms)
        for start in range(0, len(pairings.sources), size):
            yield pairings.subset(slice(start, start + size))

    def _expansions(self, pairings: Pairings, zones: Sequence[Zone]) -> Iterator[Expansion]:
        program, loss = self.instance.box_program, self.instance.squares.form
        for source, run in groupby(zip(pairings.sources, pairings.zones, strict=True), key=lambda pairing: pairing[0]):
            yield from self.chart.exact_series(program, self.patterns[source], [zones[zone] for _, zone in run], loss)

    def _outlined(self, pairings: Pairings, slacks: Polynomials, wanted: BoolArray) -> tuple[Patches, IntArray]:
        """The patches of those wanted pairings that may have points, and which pairings those are.

        For |x| ≤ 1 a series stays within its other terms' sizes and its error of its first term. As (1, v) is not
        negative, each slack then lies between least @ (1, v) and most @ (1, v). The upper functions give a box around
        the patch. A slack whose lower function is positive all over that box cannot bind, and is dropped.
        """
        errors = evaluation_error(slacks.terms, slacks.errors)
        count = slacks.terms.shape[-1]
        is_later = np.sign(np.arange(count, dtype=float))
        swings = (np.abs(slacks.terms).reshape(-1, count) @ is_later).reshape(errors.shape) + errors
        least = slacks.terms[..., 0] - swings
        most = slacks.terms[..., 0] + swings

        lows, highs = hull(most)
        kept = np.flatnonzero(wanted & (lows <= highs).all(axis=1))
        slopes = least[..., 1:]
        lowest = least[..., 0] + np.minimum(slopes * lows[:, None], slopes * highs[:, None]).sum(axis=-1)
        may_bind = lowest[kept] <= 0

        patch, slack = np.nonzero(may_bind)
        reach = np.full((len(kept), 1), self.chart.high[-1])
        patches = Patches(
            owners=np.full(len(kept), self.owner),
            sources=pairings.sources[kept],
            zones=pairings.zones[kept],
            lows=np.hstack([lows[kept], -reach]),
            highs=np.hstack([highs[kept], reach]),
            counts=may_bind.sum(axis=1),
            slacks=slacks.terms[kept[patch], slack],
            errors=errors[kept[patch], slack],
        )
        return patches, kept


def builders_of(instances: Sequence[Instance], chart: Chart) -> list[PatchBuilder]:
    trace_lines(instances)
    return [PatchBuilder(owner, instance, chart) for owner, instance in enumerate(instances)]


def chart_of(instances: Sequence[Instance]) -> Chart:
    """The chart in which the laws of all these box forms are polynomials."""
    return instances[0].chart_kind.over([instance.box_program for instance in instances])


class _Sources(NamedTuple):
    patterns: IntArray
    spans: Spans


def _sources_of(geometry: Geometry) -> _Sources:
    """The pieces of a box form's path, or else its regions."""
    record = geometry.record
    if isinstance(record, Path):
        patterns = np.array([record.pattern(piece) for piece in range(len(record.knots) + 1)])
        lows = np.append(-np.inf, record.knots - record.radii)
        highs = np.append(record.knots + record.radii, np.inf)
        return _Sources(patterns, Spans(record.anchor, lows, highs, are_open=False))
    assert isinstance(record, Cells)
    ends = np.full((len(record.patterns), 2), np.nan) if record.spans is None else record.spans
    # These spans end at the edges of an engine's slabs, which are floats.
    return _Sources(record.patterns, Spans(Fraction(0), ends[:, 0], ends[:, 1], are_open=True))


def _stacked(series: Sequence[Polynomials]) -> Polynomials:
    return Polynomials(np.array([one.terms for one in series]), np.array([one.errors for one in series]))
