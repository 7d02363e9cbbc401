"""Lower bounds on functions over patches, within boxes. `items` are numbers of patches, and may repeat."""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.certify.tuning import FARTHEST
from pathtrace.programs.series import Polynomials
from pathtrace.tuning.patches import kernels
from pathtrace.tuning.patches.table import Patches


class Tilt(NamedTuple):
    """For each item, the function slopes @ (point − pivots)."""

    slopes: FloatArray
    pivots: FloatArray

    def __neg__(self) -> "Tilt":
        return Tilt(-self.slopes, self.pivots)


class Estimates(NamedTuple):
    """What is known of each item's loss within its box."""

    bounds: FloatArray
    """At most the true loss less the tilt. It is infinite if the patch misses the box."""
    values: FloatArray
    gradients: FloatArray
    """About the loss and its gradient at the centre."""
    remainders: FloatArray
    """How far the loss may bend below that affine function."""
    noise: FloatArray
    """How far the model of the loss may be from the truth."""
    rates: FloatArray
    """About how fast the loss, or what it is made of, moves along each axis. This only steers."""

    def subset(self, kept: BoolArray) -> "Estimates":
        return Estimates(*(field[kept] for field in self))


def estimate(
    patches: Patches,
    losses: Polynomials,
    items: IntArray,
    lows: FloatArray,
    highs: FloatArray,
    *,
    tilt: Tilt | None = None,
    touches: FloatArray | None = None,
) -> Estimates:
    """Bound convex losses Σ terms[patch, c, e, n] s_c s_e xⁿ, for s = (1, v), in boxes that meet the patches' own.

    Each loss is replaced by its tangent, at `touches` or else at the centre.
    """
    size = lows.shape[1]
    touches = np.empty((0, size)) if touches is None else np.clip(touches, -FARTHEST, FARTHEST)
    slopes, pivots = tilt or Tilt(np.zeros_like(lows), np.zeros_like(lows))
    arrays = kernels.PatchArrays(
        patches.lows, patches.highs, patches.starts, patches.counts, patches.slacks, patches.errors, *losses
    )
    room = kernels.room_for(size, losses.terms.shape[-1], patches.counts[items].max(initial=0))
    bounds = np.empty(len(items))
    tangents = np.empty((len(items), size + 3))
    kernels.bound(arrays, items, lows, highs, touches, slopes, pivots, bounds, tangents, room)
    values, gradients = tangents[:, 0], tangents[:, 1:-2]
    return Estimates(np.fmax(bounds, -np.inf), values, gradients, tangents[:, -2], tangents[:, -1], np.abs(gradients))


def least_within(patches: Patches, items: IntArray, lows: FloatArray, highs: FloatArray, function: Tilt) -> FloatArray:
    """A lower bound on an affine function over each patch within its box. It is infinite if the two do not meet."""
    return estimate(patches, patches.zero_losses, items, lows, highs, tilt=-function).bounds


def least_on(patches: Patches, items: IntArray, function: Tilt) -> FloatArray:
    """The same over each whole patch."""
    return least_within(patches, items, patches.lows[items], patches.highs[items], function)


def tighten(patches: Patches, items: IntArray) -> None:
    """Shrink these patches' boxes to their polytopes, by bounding each coordinate of v."""
    origins = np.zeros((len(items), patches.lows.shape[1]))
    for axis in range(origins.shape[1] - 1):
        coordinate = Tilt(origins.copy(), origins)
        coordinate.slopes[:, axis] = 1
        least = least_on(patches, items, coordinate)
        most = -least_on(patches, items, -coordinate)
        highs = patches.highs[items, axis]
        lows = np.clip(least, patches.lows[items, axis], highs)
        patches.lows[items, axis] = lows
        patches.highs[items, axis] = np.clip(most, lows, highs)
