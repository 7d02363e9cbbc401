"""At fixed x, the mean loss is a convex quadratic in v wherever no instance changes its pattern: on a polytope.

Solving that programme on each region gives one instance's least loss, and stepping from polytope to polytope gives
a local minimum for many. Neither needs to be trusted: bounds come from the tangent at the point that was found.
"""

import numpy as np
from scipy.optimize import nnls

from pathtrace.arithmetic.arrays import Array
from pathtrace.tuning.branching import Candidate
from pathtrace.tuning.estimates import Patches, estimate, holders, tighten
from pathtrace.tuning.patches import Atlas

# These steer the search alone. Light damping reaches the minimum of an ill-conditioned loss, and heavier
# damping then meets the facets accurately.
_DAMPINGS = 1e-6, 1e-6, 1e-9, 1e-12, 1e-12, 1e-9, 1e-6
_MOST_STEPS, _BEYOND = 40, 1e-6
_BATCH, _TIE = 128, 1e-14


def minimise_regions(atlas: Atlas, owner: int) -> Candidate:
    """The best point of one instance whose ridge is fixed. Raises the floors of its patches to about their minima."""
    patches = atlas.patches
    items = np.flatnonzero(patches.owners == owner)
    forms = patches.losses[items, ..., 0]
    touches = np.zeros(patches.lows[items].shape)
    touches[:, :-1] = -(np.linalg.pinv(forms[:, 1:, 1:], hermitian=True) @ forms[:, 1:, :1])[..., 0]
    _raise_floors(patches, items, touches)
    best = Candidate(np.inf, 0, atlas.chart.low)
    order = np.argsort(patches.floors[items], kind="stable")
    for batch in np.split(order, range(_BATCH, len(order), _BATCH)):
        batch = batch[patches.floors[items[batch]] < best.loss]
        if not len(batch):
            break
        tighten(patches, items[batch])
        touches[batch] = (patches.lows[items[batch]] + patches.highs[items[batch]]) / 2
        _raise_floors(patches, items[batch], touches[batch])
        for place in batch:
            if patches.floors[items[place]] < best.loss and (
                found := _minimum(patches, items[[place]], touches[place])
            ):
                touches[place] = found[1]
                best = min(best, Candidate(found[0], 0, found[1]), key=lambda candidate: candidate.loss)
        _raise_floors(patches, items[batch], touches[batch])
    return best


def _raise_floors(patches: Patches, items: Array, touches: Array) -> None:
    bounds = estimate(patches, items, patches.lows[items], patches.highs[items], touches=touches).bounds
    patches.floors[items] = np.maximum(patches.floors[items], bounds)


def descend(atlas: Atlas, band: int, point: Array) -> Candidate:
    """Move v downhill from a point: to the minimum of its polytope, and on into the next while that gains."""
    items = np.flatnonzero(atlas.patches.bands == band)

    def visit(point: Array) -> tuple[Array, Candidate]:
        points, owners = np.tile(point, (len(items), 1)), atlas.patches.owners[items]
        active, there = holders(atlas, items, points, owners, atlas.count)
        return active, Candidate(np.mean(there.values + there.noise), band, point)

    active, best = visit(point)
    for step in range(_MOST_STEPS if len(point) > 1 else 0):
        if (found := _minimum(atlas.patches, active, point)) is None:
            break
        reached = visit(found[1])[1]
        # The first minimum is kept on a tie, as it is nearer to the true one than the loss can tell.
        if not reached.loss < best.loss * (1 + (_TIE if step == 0 else -_TIE)):
            break
        best, stride = reached, np.append(found[2], 0) + (reached.point - point)
        point = np.clip(best.point + _BEYOND * stride, atlas.chart.low, atlas.chart.high)
        active = visit(point)[0]
    return best


def _minimum(patches: Patches, items: Array, start: Array) -> tuple[float, Array, Array] | None:
    """The least mean loss where these patches meet, the point, and a step of v downhill from it.

    The quadratic may be flat in some directions, so each round adds a little damping about the last point.
    """
    x, v = start[-1], start[:-1]
    form = patches.losses[items].mean(axis=0) @ x ** np.arange(patches.losses.shape[-1])
    places, eye = patches.rows(items), np.eye(len(v))
    slacks = patches.slacks[places] @ x ** np.arange(patches.slacks.shape[-1])
    # A slack that is tight all over a region would be noise alone.
    real = (np.abs(slacks) > patches.errors[places])[:, 1:].any(axis=1)
    rows = np.vstack([slacks[real], np.c_[0 * v, eye], np.c_[1 + 0 * v, -eye]])
    level = abs(form[0, 0]) or np.abs(form).max() or 1.0
    scales = 1 / np.sqrt(np.maximum(np.diagonal(form)[1:] / level, 1))
    curvatures, axes = np.linalg.eigh(form[1:, 1:] * np.outer(scales, scales) / level)
    stride = None
    for damping in _DAMPINGS:
        whiten = scales[:, None] * axes / np.sqrt(np.abs(curvatures) + damping)
        normals, downhill = rows[:, 1:] @ whiten, -(form[1:] @ np.append(1, v)) @ whiten / level
        lengths = np.linalg.norm(normals, axis=1)
        correction = _shortest(normals / lengths[:, None], (rows @ np.append(1, v) + normals @ downhill) / lengths)
        if correction is not None:
            v, stride = v + whiten @ (downhill + correction), whiten @ downhill
            if np.linalg.norm(downhill + correction) <= _TIE:
                break
    if stride is None:
        return None
    v = np.where(v < _TIE * scales, 0, np.where(v > 1 - _TIE, 1, v))
    return float(np.append(1, v) @ form @ np.append(1, v)), np.append(v, x), stride


def _shortest(normals: Array, heights: Array) -> Array | None:
    """The shortest u with heights + normals @ u ≥ 0, as a non-negative least-squares problem (Lawson and Hanson)."""
    if (unit := -heights.min()) <= 0:
        return np.zeros(normals.shape[1])
    matrix, target = np.vstack([normals.T, -heights / unit]), np.eye(normals.shape[1] + 1)[-1]
    try:
        residual = matrix @ nnls(matrix, target, maxiter=10 * len(heights) + 100)[0] - target
    except RuntimeError:
        return None
    return -unit * residual[:-1] / residual[-1] if residual[-1] < -1e-13 else None
