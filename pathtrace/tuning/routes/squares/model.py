"""The model of the squared loss as a quadratic form in (1, v) on each patch, whose entries are polynomials in x.

The loss is convex in v, so it lies above each of its tangents, less the *noise* of Lemma 10.6. The first patches come
from the laws in floats. Where their noise keeps the gap open, those of a large curved program are first made again
from precise series. Then the model *zooms*: small parts of zones become zones, whose patches come from the exact laws.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.certify.tuning import VAST, evaluation_error, misfit_error, square_error
from pathtrace.programs.series import Polynomials
from pathtrace.programs.zones import Zone
from pathtrace.tuning.branching.boxes import Boxes
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.patches.builder import Pairings, PatchBuilder, SquaresBatch, builders_of, chart_of
from pathtrace.tuning.patches.estimates import Estimates, Tilt, estimate
from pathtrace.tuning.patches.model import BoxSummary, LossModel
from pathtrace.tuning.patches.table import Patches
from pathtrace.tuning.routes.squares.covers import cover

# A gap within so many times the noise is put down to the noise.
_NOISE_FACTOR = 3


class SquaresModel(LossModel):
    """With s = (1, v), the loss on patch i is Σ losses.terms[i, c, e, n] s_c s_e xⁿ. `depth` counts the zooms."""

    is_always_feasible = True

    def __init__(
        self, builders: Sequence[PatchBuilder], zones: Sequence[Zone], batches: Iterable[SquaresBatch], depth: int
    ) -> None:
        patches, losses = zip(*((batch.patches, _with_noise(batch.losses)) for batch in batches), strict=True)
        super().__init__(len(builders), builders[0].chart, zones, Patches.joined(patches), floor=0.0)
        self.losses = Polynomials._make(map(np.concatenate, zip(*losses, strict=True)))
        self.depth = depth
        self._builders = builders

    @classmethod
    def over(cls, instances: Sequence[Instance]) -> "SquaresModel":
        """The model on the whole domain."""
        chart = chart_of(instances)
        builders = builders_of(instances, chart)
        return cls(builders, chart.zones, (batch for builder in builders for batch in _on_slabs(builder)), depth=0)

    def sharpened(self, boxes: Boxes) -> "SquaresModel":
        """The same model, but that the patches which may meet these boxes come from precise series."""
        patches, is_near = self.patches, np.zeros(len(self.patches), dtype=bool)
        for zone, low, high in zip(boxes.zones, boxes.lows, boxes.highs, strict=True):
            own = np.flatnonzero(patches.zones == zone)
            is_near[own] |= patches.overlap(own, low, high)
        batches = [SquaresBatch(patches.subset(np.flatnonzero(~is_near)), self.losses.subset(~is_near))]
        for builder in self._builders:
            pairings = Pairings(patches.sources, patches.zones).subset(is_near & (patches.owners == builder.owner))
            batches += _from_floats(builder, pairings, precisely=True)
        return SquaresModel(self._builders, self.zones, batches, self.depth)

    def zoomed(self, boxes: Boxes) -> "SquaresModel":
        """A model on smaller zones that cover these boxes. Each gets the sources whose patches may meet it."""
        patches, program = self.patches, self._builders[0].instance.box_program
        zones: list[Zone] = []
        near: list[IntArray] = []
        for number in np.unique(boxes.zones):
            zone = self.zones[number]
            own = np.flatnonzero(patches.zones == number)
            is_here = boxes.zones == number
            for low, high in cover(program, zone, boxes.lows[is_here], boxes.highs[is_here], self.depth):
                parts = self.chart.without_poles(zone.part(low, high))
                zones += parts
                near += [own[patches.overlap(own, low, high)]] * len(parts)

        items = np.concatenate(near)
        pairings = Pairings(patches.sources[items], np.repeat(np.arange(len(zones)), list(map(len, near))))
        batches = (
            batch
            for builder in self._builders
            for batch in builder.from_exact_laws(pairings.subset(patches.owners[items] == builder.owner), zones)
        )
        return SquaresModel(self._builders, zones, batches, self.depth + 1)

    def estimate(self, items: IntArray, lows: FloatArray, highs: FloatArray, tilt: Tilt | None = None) -> Estimates:
        return estimate(self.patches, self.losses, items, lows, highs, tilt=tilt)

    def raise_floors(self, items: IntArray, touches: FloatArray) -> None:
        """Bound each item's loss on its whole patch, by its tangent at a point. That is sharp at the minimiser."""
        patches = self.patches
        found = estimate(patches, self.losses, items, patches.lows[items], patches.highs[items], touches=touches)
        self.floors[items] = np.maximum(self.floors[items], found.bounds)

    def swings(self, items: IntArray, found: Estimates, halves: FloatArray) -> FloatArray:
        swings = np.abs(found.gradients) * halves
        bends = np.einsum("icc->ic", self.losses.terms[:, 1:, 1:, 0])[items]
        widths = np.minimum(halves, self.patches.highs[items] - self.patches.lows[items])[:, :-1]
        swings[:, :-1] += bends * widths**2
        swings[:, -1] += found.remainders
        return swings

    def is_blurred(self, boxes: BoxSummary) -> BoolArray:
        to_gain = np.minimum(boxes.values - boxes.bounds, boxes.swings.sum(axis=1))
        return ~(to_gain > _NOISE_FACTOR * boxes.noise)

    def noise_limit(self, gaps: FloatArray) -> FloatArray | float:
        """Exact laws are noisy only on a zone that is too large for their series, which no cut mends."""
        return gaps * self.count / _NOISE_FACTOR if self.depth else VAST


def _on_slabs(builder: PatchBuilder) -> Iterator[SquaresBatch]:
    """One instance's patches on the chart's slabs: from floats, except where those fail."""
    instance, zones = builder.instance, builder.chart.zones
    pairings = builder.pairings()
    if instance.box_program.structure is not None:
        # A signal's exact laws take O(n) operations, and its laws in floats O(n³).
        yield from builder.from_exact_laws(pairings, zones)
        return
    support_sizes = np.count_nonzero(builder.patterns, axis=1)[pairings.sources]
    by_support = pairings.subset(np.argsort(support_sizes, kind="stable"))  # so that neighbours follow each other
    yield from _from_floats(builder, by_support, precisely=False)


def _from_floats(builder: PatchBuilder, pairings: Pairings, *, precisely: bool) -> Iterator[SquaresBatch]:
    """Where floats fail, the exact laws take over."""
    failures = [pairings.subset(slice(0))]
    for batch in builder.from_floats(pairings, keep_failures=False, precisely=precisely):
        failures.append(batch.failures)
        yield SquaresBatch(batch.patches, _squared(batch.z, *builder.instance.squares.design))
    yield from builder.from_exact_laws(Pairings.joined(failures), builder.chart.zones)


def _squared(z: Polynomials, table: FloatArray, errors: FloatArray) -> Polynomials:
    """The loss ‖table @ (z, −1)‖² as a form in (1, v), with the error of Lemma 10.4."""
    patches, size, columns, count = z.terms.shape
    residuals = table[:, :-1] @ z.terms.reshape(patches, size, columns * count)
    residuals[:, :, 0] -= table[:, -1]
    products = (residuals.transpose(0, 2, 1) @ residuals).reshape(patches, columns, count, columns, count)
    terms = products.transpose(0, 1, 3, 2, 4).reshape(-1, count**2) @ _convolution(count)
    noise = square_error(residuals, misfit_error(z.terms, z.errors, table, errors), count)
    return Polynomials(terms.reshape(patches, columns, columns, 2 * count - 1), noise)


@cache
def _convolution(count: int) -> FloatArray:
    """The matrix that gathers products of two polynomials' terms by their power."""
    return np.eye(2 * count - 1)[np.add.outer(np.arange(count), np.arange(count)).ravel()]


def _with_noise(losses: Polynomials) -> Polynomials:
    """With the kernels' rounding in the errors (Lemma 10.6). A loss that floats cannot hold becomes 0 ± `VAST`."""
    terms, noise = losses.terms, evaluation_error(losses.terms, losses.errors)
    is_lost = np.isnan(noise).any(axis=(1, 2))
    terms[is_lost] = 0
    noise[is_lost] = 0
    noise[is_lost, 0, 0] = VAST
    return Polynomials(terms, noise)
