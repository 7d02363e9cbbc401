"""Any loss on any exact partition, between two parallel affine functions on each box.

A patch holds its margins as polynomials. On a box each is affine to within a radius, so φ of it lies between a tangent
and that tangent raised. A clip is concave, and so lies above its chord. Lemma 10.10 has the proofs.
"""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import floats, fractions, ratios
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import rounding_error, upward
from pathtrace.certify.tuning import VAST, envelope_error, evaluation_error, half_width
from pathtrace.problems.losses import Loss, Objective, ZeroOne
from pathtrace.programs.charts import Chart
from pathtrace.programs.float_laws import batch_size
from pathtrace.programs.series import Laws, Polynomials
from pathtrace.tuning import bound_kernels
from pathtrace.tuning.estimates import Estimates, Patches, estimate, joined_patches, overlapping
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.patches import nodes_of, outlines
from pathtrace.tuning.slivers import fitted_cube, walled

_ENTRIES_AT_ONCE = 2**17
# This steers the cuts: a cell's widths count by themselves too, since a loss may jump without having any slope.
_BY_WIDTH = 0.05
# These only choose the slivers: how many times steeper than the patch the box must be, and the most that are separated.
_STEEP, _MOST_SLIVERS = 32, 64


class Envelope(NamedTuple):
    """value + gradient · δ − below ≤ loss ≤ value + gradient · δ + above, at centre + δ, for |δ| ≤ half."""

    centres: Array
    halves: Array
    values: Array
    gradients: Array
    below: Array
    above: Array

    def __neg__(self) -> "Envelope":
        return Envelope(self.centres, self.halves, -self.values, -self.gradients, self.above, self.below)


class _Batch(NamedTuple):
    patches: Patches
    margins: Polynomials
    shares: Array


class _ExactLaw(NamedTuple):
    """A flat cell's sides, as rows on (1, v), and its margins, as columns on (1, v), with their shares."""

    owner: int
    cell: int
    sides: Array
    margins: Quotient
    shares: Array

    def in_coordinates(self, matrix: Array) -> "_ExactLaw":
        """The same on (1, s), where (1, v) = (1, s) @ matrix."""
        change = Quotient.of(matrix)
        return self._replace(sides=self.sides @ change.numerators.T, margins=change @ self.margins)


class Envelopes:
    """The patches of all instances. A margin keeps at most so many `terms` of its series."""

    depth, is_smooth = 0, False

    def __init__(self, instances: Sequence[Instance], terms: int | None = None) -> None:
        first, self.count, self.loss = instances[0], len(instances), instances[0].loss
        if first.is_curved:
            chart = Chart([instance.program for instance in instances], wide=first.is_plane)
            self.tiles, self.low, self.high = chart.tiles(), chart.low, chart.high
            batches = [batch for k, one in enumerate(instances) for batch in _curved(k, one, chart, terms)]
        else:
            corners, size = fractions(first.program.cube), first.frame.dimension
            self.tiles = np.stack([corners, 0 * corners], axis=1)[None]
            self.low, self.high = np.zeros(size + 1), np.append(np.ones(size), 0)
            cells = ((k, cell) for k, one in enumerate(instances) for cell in one.part.geometry.affine_cells())
            laws = (_ExactLaw(k, cell.number, cell.sides, *instances[k].margins(cell)) for k, cell in cells)
            batches = [_flat(instances, law, 0) for law in laws]
        self._instances = instances
        self._keep(batches)

    def separate_slivers(self) -> None:
        """Give each sliver a tile of its own. A point then belongs to the tile of the thinnest sliver that holds it.

        So a sliver's tile has the other instances' patches that come near it, but for the thinner slivers, and the
        whole domain's tile keeps no sliver at all.
        """
        if self._instances[0].is_curved or not len(slivers := self._slivers()):
            return
        patches, whole, law_of = self.patches, self.tiles[0, :, 0], cache(self._law_of)
        items, batches = np.arange(len(patches.owners)), []
        for band, sliver in enumerate(slivers.tolist(), start=1):
            law = law_of(sliver)._replace(sides=walled(law_of(sliver).sides))
            matrix = fitted_cube(law.sides, law.margins.numerators)
            self.tiles = np.vstack([self.tiles, np.stack([matrix @ whole, 0 * whole], axis=1)[None]])
            items = items[items != sliver]
            others = items[patches.owners[items] != law.owner]
            near = others[self._may_meet(others, sliver)]
            for member in sorted([law, *map(law_of, near.tolist())], key=lambda one: one.owner):
                batches.append(_flat(self._instances, member.in_coordinates(matrix), band))
        self._keep([self._subset(items), *batches])

    def _may_meet(self, items: Array, patch: int) -> Array:
        """False where a linear programme proves that an item lies wholly beyond one of a patch's sides."""
        patches = self.patches
        meets = overlapping(patches, items, patches.lows[patch], patches.highs[patch])
        for row in patches.rows(np.array([patch])):
            side, left = patches.slacks[row, :, 0], items[meets]
            tilts = np.tile(np.append(side[1:], 0), (len(left), 1))
            least = estimate(self._blank, left, patches.lows[left], patches.highs[left], tilts=tilts, pivots=0 * tilts)
            meets[meets] = ~(least.bounds - side[0] > upward(patches.errors[row].sum()))
        return meets

    def _slivers(self) -> Array:
        """The patches on which some margin is much steeper over the box than over the patch, the worst first."""
        patches, items = self.patches, np.arange(len(self.patches.owners))
        slopes = np.pad(np.nan_to_num(self._terms[:, :, 1:, 0]), [(0, 0), (0, 0), (0, 1)])
        swings = np.einsum("pkc,pc->pk", np.abs(slopes), patches.highs - patches.lows)
        steepest = slopes[items, swings.argmax(axis=1)]
        least, negated_most = (
            estimate(self._blank, items, patches.lows, patches.highs, tilts=way * steepest, pivots=patches.lows).bounds
            for way in (-1, 1)
        )
        ratios = np.nan_to_num(swings.max(axis=1) / np.abs(negated_most + least))
        worst = np.argsort(-ratios, kind="stable")[:_MOST_SLIVERS]
        return worst[ratios[worst] > _STEEP]

    def _subset(self, items: Array) -> _Batch:
        slacks = {name: getattr(self.patches, name)[self.patches.rows(items)] for name in ("slacks", "errors")}
        own = {name: getattr(self.patches, name)[items] for name in Patches._fields if name not in slacks}
        blank = dict.fromkeys(("losses", "noise", "floors"), np.zeros(len(items)))
        margins = Polynomials(self._terms[items], self._errors[items])
        return _Batch(Patches(**own | slacks | blank), margins, self._shares[items])

    def _law_of(self, patch: int) -> _ExactLaw:
        owner = int(self.patches.owners[patch])
        [cell] = self._instances[owner].part.geometry.affine_cells([int(self.patches.regions[patch])])
        return _ExactLaw(owner, cell.number, cell.sides, *self._instances[owner].margins(cell))

    def _keep(self, batches: list[_Batch]) -> None:
        rows, patches = (
            max(batch.shares.shape[1] for batch in batches),
            joined_patches([one.patches for one in batches]),
        )
        self._terms, self._errors, self._shares = (
            np.concatenate(
                [np.pad(one, [(0, 0), (0, rows - one.shape[1])] + [(0, 0)] * (one.ndim - 2)) for one in field]
            )
            for field in zip(*((*batch.margins, batch.shares) for batch in batches), strict=True)
        )
        shape, floor = (
            (len(patches.owners), len(self.low), len(self.low)),
            -np.inf if isinstance(self.loss, Objective) else 0,
        )
        blank = {"losses": np.zeros((*shape, 1)), "noise": np.zeros(shape), "floors": patches.floors + floor}
        self.patches = patches._replace(**blank)
        # The kernel sizes its room by the losses' series, which must be as long as the slacks'.
        self._blank = self.patches._replace(losses=np.zeros((*shape, patches.slacks.shape[-1])))

    def enclose(self, items: Array, lows: Array, highs: Array) -> Envelope:
        """The envelope of each item's loss, on the part of a box that its patch's own box holds."""
        lows, highs = np.maximum(lows, self.patches.lows[items]), np.minimum(highs, self.patches.highs[items])
        centres = (lows + highs) / 2
        halves, step = half_width(lows, centres, highs), 1 + _ENTRIES_AT_ONCE // self._shares.shape[1]
        runs = [slice(start, start + step) for start in range(0, len(items) or 1, step)]
        found = [self._enclose(items[run], centres[run], halves[run]) for run in runs]
        return Envelope(centres, halves, *map(np.concatenate, zip(*found, strict=True)))

    def _enclose(self, items: Array, centres: Array, halves: Array) -> tuple[Array, ...]:
        rows = np.empty((len(items), self._terms.shape[1], centres.shape[1] + 2))
        bound_kernels.linearise(
            self._terms, self._errors, items, centres, halves, rows, np.empty(self._terms.shape[-1])
        )
        return envelope_of(self.loss, rows, self._shares[items], halves)

    def estimate(
        self, items: Array, lows: Array, highs: Array, *, tilts: Array | None = None, pivots: Array | None = None
    ) -> Estimates:
        found = self.enclose(items, lows, highs)
        tilts, pivots = (np.zeros_like(lows), found.centres) if tilts is None or pivots is None else (tilts, pivots)
        bounds = self.least(found, items, lows, highs, tilts, pivots)
        return Estimates(bounds, found.values, found.gradients, found.below, np.minimum(found.above, VAST))

    def least(self, found: Envelope, items: Array, lows: Array, highs: Array, tilts: Array, pivots: Array) -> Array:
        """Bound an envelope's lower side, less tilt @ (point − pivot), on its patch. That is a linear programme."""
        least = estimate(self._blank, items, lows, highs, tilts=tilts - found.gradients, pivots=pivots).bounds
        offsets = pivots - found.centres
        size = ((np.abs(found.gradients) + np.abs(tilts)) * (np.abs(offsets) + found.halves)).sum(axis=1)
        start = found.values - found.below + (found.gradients * offsets).sum(axis=1)
        error = envelope_error(np.abs(found.values) + found.below + size, lows.shape[1])
        return np.where(least < np.inf, start + least - error, np.inf)

    def swings(self, items: Array, found: Estimates | None, halves: Array) -> Array:
        rates = self._moves[items]
        return halves * np.where(
            rates.any(axis=1, keepdims=True), rates + _BY_WIDTH * rates.sum(axis=1, keepdims=True), 1
        )

    @cached_property
    def _moves(self) -> Array:
        """About how fast each patch's margins move along each axis, with x's taken at the middle of its box."""
        sizes = np.einsum("pk,pkcn->pcn", np.abs(self._shares), np.abs(np.nan_to_num(self._terms[..., :2])))
        middles = np.insert((self.patches.lows + self.patches.highs)[:, :-1] / 2, 0, 1, axis=1)
        return np.column_stack([sizes[:, 1:, 0], (sizes[..., 1:].sum(axis=2) * middles).sum(axis=1)])


def envelope_of(loss: Loss, rows: Array, shares: Array, halves: Array) -> tuple[Array, Array, Array, Array]:
    """The value, gradient, `below` and `above`, from each margin's value, gradient and radius on a box."""
    a, slopes, radius = rows[..., 0], rows[..., 1:-1], upward(rows[..., -1])
    swing = upward(np.einsum("ikc,ic->ik", np.abs(slopes), halves) + radius)
    (left, right), side = np.array(loss.sides, dtype=float), (a >= 0).astype(int)
    constant, linear, bend = np.array([left, right]).T[:, side]
    tangent, beyond = linear + 2 * bend * a, np.maximum(swing - np.abs(a), 0)
    jump = (right[0] - left[0]) * np.where(side, beyond > 0, swing >= -a)
    low = np.abs(tangent) * radius + jump * side
    high = np.abs(tangent) * radius + jump * (1 - side) + (right[1] - left[1]) * beyond + bend * swing**2
    reach = np.abs(a) + swing
    size = (np.abs(shares) * (right[0] + 2 * right[1] * reach + 2 * right[2] * reach**2)).sum(axis=1)
    values, gradients = (
        (shares * (constant + a * (linear + bend * a))).sum(axis=1),
        np.einsum("ik,ikc->ic", shares * tangent, slopes),
    )
    error = envelope_error(size, shares.shape[1] + halves.shape[1])
    below, above = (
        (np.abs(shares) * np.where(shares > 0, *pair)).sum(axis=1) + error for pair in ((low, high), (high, low))
    )
    if loss.clip is not None:
        values, gradients, below, above = _clipped(values, gradients, below, above, halves, loss.clip, error)
    lost = ~(size + below + above < VAST)
    values[lost], gradients[lost], below[lost], above[lost] = 0, 0, VAST, VAST
    return values, gradients, below, above


def _clipped(
    values: Array, gradients: Array, below: Array, above: Array, halves: Array, level: float, error: Array
) -> tuple[Array, Array, Array, Array]:
    """For any λ in [0, 1], min(L, H) − λL is at most (1 − λ)H, and is least at an end of L's range."""
    swing = (np.abs(gradients) * halves).sum(axis=1)
    ends = np.array([values - swing - below, values + swing + above])
    share = np.clip((level - ends[0]) / (ends[1] - ends[0]), 0, 1)
    top, bottom = (1 - share) * level, (np.minimum(ends, level) - share * ends).min(axis=0)
    below, above = share * below + (top - bottom) + 2 * error, share * above + 2 * error
    return share * values + top, share[:, None] * gradients, below, above


def _flat(instances: Sequence[Instance], law: _ExactLaw, band: int) -> _Batch:
    """From the exact law, rounded once."""
    sides = np.vstack([law.sides, np.eye(1, law.sides.shape[1], dtype=int).astype(object)])
    sizes = np.array([max(map(abs, side)).bit_length() for side in sides], dtype=int)
    rounded = ratios(sides, 1, -sizes[:, None])[None]
    slacks = Polynomials(rounded[..., None], rounding_error(rounded, 1))
    kept, patches = outlines(law.owner, 0.0, np.array([law.cell]), np.array([band]), slacks, np.ones(1, dtype=bool))
    margins = Ball.around(law.margins.arranged(np.transpose))
    found = Polynomials(margins.centre[None, ..., None][kept], margins.radius[None][kept])
    is_zero = (law.margins.numerators == 0).all(axis=0)[None][kept]
    return _batch(instances[law.owner], patches, found, law.shares, is_zero)


def _curved(owner: int, instance: Instance, chart: Chart, count: int | None) -> Iterator[_Batch]:
    """From the engines' floats. The error of z goes through the margins as one more term, whose centre is 0."""
    geometry, problem, laws = instance.part.geometry, instance.problem, Laws(instance.program, chart)
    regions, bands = nodes_of(geometry.record, chart)
    pieces = range(geometry.region_count) if instance.is_plane else geometry.path.piece_regions.tolist()
    patterns, step = np.array([*map(geometry.pattern, pieces)]), batch_size(instance.program, 2 * chart.terms)
    for run in (slice(start, start + step) for start in range(0, len(regions), step)):
        z, slacks = laws.rounded(patterns[regions[run]], bands[run])
        kept, patches = outlines(owner, 1.0, regions[run], bands[run], slacks, np.ones(len(z.terms), dtype=bool))
        centre = np.moveaxis(np.pad(z.terms[kept], [(0, 0)] * 3 + [(0, 1)]), 1, -1)
        radius, loads, shape = np.zeros_like(centre), np.zeros(centre.shape[:-1]), centre.shape[:-1]
        radius[:, :, -1], loads[:, 0, 0] = np.moveaxis(z.errors[kept], 1, -1), 1
        theta = problem.basis.theta(Ball(centre, radius).arranged(lambda values: values.reshape(-1, values.shape[-1])))
        margins = instance.loss.margins(problem, theta, Ball.of(loads.reshape(-1, 1)))
        centre, radius = (
            np.moveaxis(one.reshape(*shape, len(instance.shares)), -1, 1) for one in (margins.centre, margins.radius)
        )
        terms, dropped = np.split(centre, [min(count or shape[-1], shape[-1] - 1)], axis=-1)
        found = Polynomials(terms, upward(radius.sum(axis=-1) + np.abs(dropped).sum(axis=-1)))
        yield _batch(instance, patches, found, instance.shares, None)


def _batch(instance: Instance, patches: Patches, margins: Polynomials, shares: Array, is_zero: Array | None) -> _Batch:
    terms, errors = margins
    if isinstance(instance.loss, ZeroOne):
        wrong = _always_wrong(instance, patches.regions) | (False if is_zero is None else is_zero)
        terms[wrong], errors[wrong] = 0, 0
        terms[wrong, 0, 0] = 1
    return _Batch(
        patches, Polynomials(terms, evaluation_error(terms, errors)), np.tile(floats(shares), (len(terms), 1))
    )


def _always_wrong(instance: Instance, nodes: Array) -> Array:
    """The rows that a pattern's signs alone misclassify. Beside the null model, no float could show that."""
    problem, geometry = instance.problem, instance.part.geometry
    A_val, b_val = problem.validation
    if not instance.has_box_form or not problem.basis.is_identity or problem.has_intercept or A_val is None:
        return np.zeros((len(nodes), len(b_val)), dtype=bool)
    regions = geometry.path.piece_regions[nodes] if instance.frame.dimension == 1 else nodes
    patterns = np.array([*map(geometry.pattern, regions.tolist())]).reshape(len(nodes), 1, problem.theta_size)
    pulls = np.sign(A_val * b_val[:, None]).astype(int)
    return ((pulls * patterns <= 0) & ~((pulls != 0) & instance.program.free)).all(axis=2)
