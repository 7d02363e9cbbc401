"""What the patches say about the loss in boxes and at points."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.certify.tuning import FARTHEST
from pathtrace.errors import VerificationError
from pathtrace.tuning import bound_kernels


class Patches(NamedTuple):
    """Patch i is where, within lows[i] ≤ (v, x) ≤ highs[i], the counts[i] slacks from starts[i] on are not negative.

    With s = (1, v), its loss is Σ losses[i, c, e, n] s_c s_e xⁿ, and is at least floors[i].
    """

    owners: Array
    regions: Array
    bands: Array
    lows: Array
    highs: Array
    losses: Array
    noise: Array
    floors: Array
    counts: Array
    starts: Array
    slacks: Array
    errors: Array

    def rows(self, patches: Array) -> Array:
        """Where the slacks of these patches are."""
        return ranges(self.starts[patches], self.counts[patches])


def ranges(starts: Array, counts: Array) -> Array:
    """The runs of so many integers from each start, end to end."""
    return np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())


def joined_patches(batches: Sequence[Patches]) -> Patches:
    joined = Patches(*map(np.concatenate, zip(*batches, strict=True)))
    return joined._replace(starts=np.cumsum(joined.counts) - joined.counts)


class Estimates(NamedTuple):
    """For each item: a lower bound, which is infinite if the patch misses the box; the tangent; and the noise."""

    bounds: Array
    values: Array
    gradients: Array
    remainders: Array
    noise: Array


class Charted(Protocol):
    """The patches of `count` instances over some tiles, each with coordinates between `low` and `high`."""

    count: int
    depth: int
    patches: Patches
    tiles: Array
    low: Array
    high: Array
    is_smooth: bool
    """Whether each loss is continuous, and known on the whole domain."""

    def estimate(
        self, items: Array, lows: Array, highs: Array, *, tilts: Array | None = None, pivots: Array | None = None
    ) -> Estimates: ...

    def swings(self, items: Array, found: Estimates, halves: Array) -> Array:
        """About how much each item's loss varies along each axis of its box."""


def estimate(
    patches: Patches,
    items: Array,
    lows: Array,
    highs: Array,
    *,
    tilts: Array | None = None,
    pivots: Array | None = None,
    touches: Array | None = None,
) -> Estimates:
    """Bound the true loss less tilt @ (point − pivot) on each patch, in a box that meets the patch's own."""
    size = lows.shape[1]
    touches = np.empty((0, size)) if touches is None else np.clip(touches, -FARTHEST, FARTHEST)
    tilts, pivots = (np.zeros_like(lows) if given is None else given for given in (tilts, pivots))
    bounds, tangents = np.empty(len(items)), np.empty((len(items), size + 3))
    laws = patches.lows, patches.highs, patches.losses, patches.noise, patches.starts, patches.counts, *patches[-2:]
    room = bound_kernels.room_for(size, patches.losses.shape[-1], patches.counts[items].max(initial=0))
    bound_kernels.bound(laws, items, lows, highs, touches, tilts, pivots, bounds, tangents, room)
    return Estimates(np.fmax(bounds, -np.inf), tangents[:, 0], tangents[:, 1:-2], tangents[:, -2], tangents[:, -1])


def without_losses(patches: Patches) -> Patches:
    """The patches on which `estimate` bounds just the tilt."""
    return patches._replace(**{name: np.zeros(getattr(patches, name).shape) for name in ("losses", "noise")})


def tighten(patches: Patches, items: Array) -> None:
    """Shrink these patches' boxes to their polytopes, by bounding each coordinate in place of the loss."""
    blank = without_losses(patches)
    for axis in range(patches.lows.shape[1] - 1):
        lows, highs = patches.lows[items], patches.highs[items]
        unit = np.zeros_like(lows)
        unit[:, axis] = 1
        least, most = (estimate(blank, items, lows, highs, tilts=way * unit, pivots=0 * unit).bounds for way in (-1, 1))
        patches.lows[items, axis] = low = np.clip(least, lows[:, axis], highs[:, axis])
        patches.highs[items, axis] = np.clip(-most, low, highs[:, axis])


def overlapping(patches: Patches, items: Array, lows: Array, highs: Array) -> Array:
    """Whether each patch's box meets the given one."""
    return np.asarray(((lows <= patches.highs[items]) & (patches.lows[items] <= highs)).all(axis=1))


def holders(atlas: Charted, items: Array, points: Array, groups: Array, count: int) -> tuple[Array, Estimates]:
    """In each of so many groups of consecutive items, a patch that holds the group's point, to within its errors.

    Where those errors let several patches hold it, how far their losses disagree counts as noise. Where the program
    is infeasible, the loss is infinite.
    """
    near = np.flatnonzero(overlapping(atlas.patches, items, points, points))
    found = atlas.estimate(items[near], points[near], points[near])
    inside = np.flatnonzero(found.bounds < np.inf)
    starts = np.flatnonzero(np.diff(held := groups[near[inside]], prepend=-1))
    if len(starts) != count and atlas.is_smooth:
        raise VerificationError("a partition does not cover its domain")
    there = Estimates(*(np.zeros((count, *field.shape[1:])) for field in found))
    there.values[:] = np.inf
    for whole, field in zip(there, found, strict=True):
        whole[held[starts]] = field[inside[starts]]
    values = found.values[inside]
    there.noise[held[starts]] += np.maximum.reduceat(values, starts) - np.minimum.reduceat(values, starts)
    return items[near[inside[starts]]], there
