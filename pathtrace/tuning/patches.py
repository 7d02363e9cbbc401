"""A *patch* is one region of one instance within one band, with its slacks and its loss as polynomials in floats.

The loss is a quadratic form in (1, v), whose entries are polynomials in x. It is convex in v, so it lies above each of
its tangents, less the *noise* of Lemma 10.6. The first patches come from the engines' floats. Where their noise keeps
the gap open, the atlas *zooms*: small parts of bands become bands, whose patches come from the exact laws.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import chain

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import floats
from pathtrace.certify.tuning import VAST, evaluation_error, hull, misfit_error, square_error
from pathtrace.enumeration.records import Cells, Path
from pathtrace.programs.charts import Chart
from pathtrace.programs.float_laws import batch_size
from pathtrace.programs.series import Laws, Polynomials
from pathtrace.tuning import tiles
from pathtrace.tuning.estimates import Estimates, Patches, estimate, joined_patches
from pathtrace.tuning.exact_series import Expansion, affine_series, curved_series
from pathtrace.tuning.instances import Instance


class Atlas:
    """The patches of all instances over some tiles, which at first are the chart's bands."""

    is_smooth = True

    def __init__(self, instances: Sequence[Instance]) -> None:
        self.count, self.depth = len(instances), 0
        self.chart = Chart([instance.program for instance in instances], wide=instances[0].is_plane)
        self.tiles, self.low, self.high = self.chart.tiles(), self.chart.low, self.chart.high
        self._sheets = [_Sheet(owner, instance, self.chart) for owner, instance in enumerate(instances)]
        self.patches = joined_patches([batch for sheet in self._sheets for batch in sheet.rounded(self.tiles)])

    def zoomed(self, bands: Array, lows: Array, highs: Array) -> "Atlas":
        """An atlas of smaller tiles that cover these boxes."""
        patches, program = self.patches, self._sheets[0].instance.program
        parts: list[Array] = []
        nodes = []
        for band in np.unique(bands):
            tile, own = self.tiles[band], np.flatnonzero(patches.bands == band)
            for low, high in tiles.cover(program, tile, lows[bands == band], highs[bands == band], self.depth):
                near = own[((low <= patches.highs[own]) & (patches.lows[own] <= high)).all(axis=1)]
                for part in tiles.wedges(program, tiles.part(tile, low, high)):
                    nodes += [(patches.owners[patch], patches.regions[patch], len(parts)) for patch in near]
                    parts.append(part)
        atlas, (owners, regions, places) = copy.copy(self), np.array(nodes).T
        atlas.tiles, atlas.depth = np.array(parts), self.depth + 1
        found = (
            one.exact(regions[owners == k], places[owners == k], atlas.tiles) for k, one in enumerate(self._sheets)
        )
        atlas.patches = joined_patches(list(chain(*found)))
        return atlas

    def estimate(
        self, items: Array, lows: Array, highs: Array, *, tilts: Array | None = None, pivots: Array | None = None
    ) -> Estimates:
        return estimate(self.patches, items, lows, highs, tilts=tilts, pivots=pivots)

    def swings(self, items: Array, found: Estimates, halves: Array) -> Array:
        swings = np.abs(found.gradients) * halves
        bends = np.einsum("icc->ic", self.patches.losses[:, 1:, 1:, 0])[items]
        widths = np.minimum(halves, self.patches.highs[items] - self.patches.lows[items])[:, :-1]
        swings[:, :-1] += bends * widths**2
        swings[:, -1] += found.remainders
        return swings


class _Sheet:
    """What makes one instance's patches."""

    def __init__(self, owner: int, instance: Instance, chart: Chart) -> None:
        self.owner, self.instance, self.chart, found = owner, instance, chart, instance.part.geometry.record
        self.patterns = (
            np.array([*map(found.pattern, range(len(found.knots) + 1))]) if isinstance(found, Path) else found.patterns
        )
        terms = chart.terms + (instance.program.dimension == 1)
        self._series: Callable[..., Iterator[Expansion]] = (
            partial(curved_series, count=terms) if chart.is_curved else affine_series
        )

    def rounded(self, bands_as_tiles: Array) -> Iterator[Patches]:
        """The patches over the chart's bands: from floats, except where those fail."""
        laws, (regions, bands) = (
            Laws(self.instance.program, self.chart),
            nodes_of(self.instance.part.geometry.record, self.chart),
        )
        # A signal's exact laws take O(n) operations, and its laws in floats O(n³).
        failed = np.full(len(bands), self.instance.program.structure is not None)
        order = np.argsort(np.count_nonzero(self.patterns, axis=1)[regions], kind="stable")  # so that neighbours follow
        for batch in self._split(order[~failed[order]]):
            z, slacks = laws.rounded(self.patterns[regions[batch]], bands[batch])
            failed[batch] = ~np.isfinite(z.errors.sum(axis=(1, 2)) + slacks.errors.sum(axis=(1, 2)))
            kept, patches = self._outlines(regions[batch], bands[batch], slacks, ~failed[batch])
            yield _with_losses(
                patches, squared(Polynomials(z.terms[kept], z.errors[kept]), *self.instance.squares.design)
            )
        yield from self.exact(regions[failed], bands[failed], bands_as_tiles)

    def exact(self, regions: Array, bands: Array, tiles: Array) -> Iterator[Patches]:
        """The patches of these regions on these tiles, from the exact laws."""
        order = np.argsort(regions, kind="stable")  # so that each law is worked out once
        for batch in self._split(order):
            runs = np.split(batch, np.flatnonzero(np.diff(regions[batch])) + 1)
            laws = chain(
                *(self._series(self.instance, self.patterns[regions[run[0]]], tiles[bands[run]]) for run in runs)
            )
            *fields, wanted = map(np.array, zip(*laws, strict=True))
            kept, patches = self._outlines(regions[batch], bands[batch], Polynomials(*fields[:2]), wanted)
            yield _with_losses(patches, Polynomials(fields[2][kept], fields[3][kept]))

    def _split(self, nodes: Array) -> Iterator[Array]:
        size = batch_size(self.instance.program, len(self.chart.high) * self.chart.terms)
        return (nodes[start : start + size] for start in range(0, len(nodes), size))

    def _outlines(self, regions: Array, bands: Array, slacks: Polynomials, wanted: Array) -> tuple[Array, Patches]:
        return outlines(self.owner, self.chart.high[-1], regions, bands, slacks, wanted)


def outlines(
    owner: int, reach: float, regions: Array, bands: Array, slacks: Polynomials, wanted: Array
) -> tuple[Array, Patches]:
    """Which of the wanted nodes may have points with |x| ≤ reach, and their patches, as yet without losses."""
    lows, highs, errors, binding = hulls(slacks)
    kept = np.flatnonzero(wanted & (lows <= highs).all(axis=1))
    binding, across, blank = binding[kept], np.full((len(kept), 1), reach), np.zeros(len(kept))
    (patch, slack), counts = np.nonzero(binding), binding.sum(axis=1)
    return kept, Patches(
        *(np.full(len(kept), owner), regions[kept], bands[kept]),
        np.hstack([lows[kept], -across]),
        np.hstack([highs[kept], across]),
        *(blank, blank, blank, counts, np.cumsum(counts) - counts),
        *(slacks.terms[kept[patch], slack], errors[kept[patch], slack]),
    )


def nodes_of(found: Path | Cells, chart: Chart) -> tuple[Array, Array]:
    """Each region with each band that it may meet. Rounding keeps order, so strict comparisons miss none."""
    if isinstance(found, Path):
        edges = np.array(chart.bands if chart.is_curved else [(found.anchor,) * 2]) - found.anchor
        lows, highs = np.append(-np.inf, found.knots - found.radii), np.append(found.knots + found.radii, np.inf)
    else:
        edges = np.array(chart.bands if chart.is_curved else [(0, 0)])
        lows, highs = np.full((2, len(found.patterns)), np.nan) if found.spans is None else found.spans.T
    rounded = floats(edges)
    apart = (rounded[:, 1] < lows[:, None]) | (rounded[:, 0] > highs[:, None])
    if isinstance(found, Cells):  # spans end at the slabs' edges, which are floats
        exact = (rounded == edges).all(axis=1)
        apart |= exact & ((rounded[:, 1] == lows[:, None]) | (rounded[:, 0] == highs[:, None]))
    regions, bands = np.nonzero(~(apart & chart.is_curved))
    return regions, bands


def hulls(slacks: Polynomials) -> tuple[Array, Array, Array, Array]:
    """A box of v around each patch, the slacks' errors, and which slacks may be negative in the box."""
    errors, count = evaluation_error(*slacks), slacks.terms.shape[-1]
    swings = (np.abs(slacks.terms).reshape(-1, count) @ np.sign(np.arange(count, dtype=float))).reshape(errors.shape)
    most, least = (slacks.terms[..., 0] + sign * (swings + errors) for sign in (1, -1))
    lows, highs = hull(most)
    worst = least[..., 0] + np.minimum(least[..., 1:] * lows[:, None], least[..., 1:] * highs[:, None]).sum(axis=-1)
    return lows, highs, errors, worst <= 0


def squared(z: Polynomials, table: Array, errors: Array) -> Polynomials:
    """The loss ‖table @ (z, −1)‖² as a form in (1, v), with the error of Lemma 10.4."""
    patches, size, columns, count = z.terms.shape
    residuals = table[:, :-1] @ z.terms.reshape(patches, size, columns * count)
    residuals[:, :, 0] -= table[:, -1]
    products = (residuals.transpose(0, 2, 1) @ residuals).reshape(patches, columns, count, columns, count)
    losses = products.transpose(0, 1, 3, 2, 4).reshape(-1, count**2) @ _convolution(count)
    noise = square_error(residuals, misfit_error(*z, table, errors), count)
    return Polynomials(losses.reshape(patches, columns, columns, 2 * count - 1), noise)


def _with_losses(patches: Patches, losses: Polynomials) -> Patches:
    """A loss that floats cannot hold is all noise."""
    terms, noise = losses.terms, evaluation_error(*losses)
    lost = np.isnan(noise).any(axis=(1, 2))
    terms[lost], noise[lost] = 0, 0
    noise[lost, 0, 0] = VAST
    return patches._replace(losses=terms, noise=noise)


@cache
def _convolution(count: int) -> Array:
    """The matrix that gathers products of two polynomials' terms by their power."""
    return np.eye(2 * count - 1)[np.add.outer(np.arange(count), np.arange(count)).ravel()]
