"""At fixed x, the mean loss is a convex quadratic in v wherever no instance changes its pattern: on a polytope.

Stepping from the minimum of one polytope into the next gives a local minimum. All of this is in floats, and none of it
needs to be trusted: it only proposes points.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.tuning.patches.model import Candidate, Holders
from pathtrace.tuning.patches.table import Patches
from pathtrace.tuning.routes.squares.model import SquaresModel

# Light damping reaches the minimum of an ill-conditioned loss, and heavier damping then meets the facets accurately.
_DAMPINGS = 1e-6, 1e-6, 1e-9, 1e-12, 1e-12, 1e-9, 1e-6
_MOST_STEPS = 40
# The share of a stride that leads into the next polytope.
_BEYOND = 1e-6
_TIE = 1e-14


class PolytopeMinimum(NamedTuple):
    """About the least mean loss on a polytope, its point (v, x), and a step of v downhill, whatever the facets."""

    loss: float
    point: FloatArray
    downhill: FloatArray


def descend(model: SquaresModel, zone: int, point: FloatArray) -> Candidate:
    """Move v downhill from a point: to the minimum of its polytope, and on into the next while that gains."""
    items = np.flatnonzero(model.patches.zones == zone)

    def holders_at(point: FloatArray) -> Holders:
        return model.holders(items, np.tile(point, (len(items), 1)), model.patches.owners[items], model.count)

    def candidate(point: FloatArray, there: Holders) -> Candidate:
        return Candidate(float(np.mean(there.values + there.noise)), zone, point)

    here = holders_at(point)
    best = candidate(point, here)
    has_v = len(point) > 1
    for step in range(_MOST_STEPS if has_v else 0):
        found = polytope_minimum(model, here.patches, point)
        if found is None:
            break
        reached = candidate(found.point, holders_at(found.point))
        # The first minimum is kept on a tie, as it is nearer to the true one than the loss can tell.
        if not reached.loss < best.loss * (1 + (_TIE if step == 0 else -_TIE)):
            break
        best = reached
        stride = np.append(found.downhill, 0) + (reached.point - point)
        point = np.clip(best.point + _BEYOND * stride, model.chart.low, model.chart.high)
        here = holders_at(point)
    return best


def polytope_minimum(model: SquaresModel, items: IntArray, start: FloatArray) -> PolytopeMinimum | None:
    """The minimum where these patches meet, at the x of a starting point; or None if floats find no point there.

    The quadratic may be flat in some directions, so each round adds a little damping about the last point. In
    coordinates that make the damped quadratic a sphere, its minimum is the point of the polytope nearest to the centre.
    """
    v, x = start[:-1], start[-1]
    terms = model.losses.terms
    form = terms[items].mean(axis=0) @ x ** np.arange(terms.shape[-1])
    sides = _sides(model.patches, items, x)
    level = abs(form[0, 0]) or np.abs(form).max() or 1.0
    scales = 1 / np.sqrt(np.maximum(np.diagonal(form)[1:] / level, 1))
    curvatures, axes = np.linalg.eigh(form[1:, 1:] * np.outer(scales, scales) / level)

    downhill = None
    for damping in _DAMPINGS:
        whiten = scales[:, None] * axes / np.sqrt(np.abs(curvatures) + damping)
        centre = -(form[1:] @ np.append(1, v)) @ whiten / level
        normals = sides[:, 1:] @ whiten
        heights = sides @ np.append(1, v) + normals @ centre
        lengths = np.linalg.norm(normals, axis=1)
        correction = _shortest(normals / lengths[:, None], heights / lengths)
        if correction is None:
            continue
        v = v + whiten @ (centre + correction)
        downhill = whiten @ centre
        if np.linalg.norm(centre + correction) <= _TIE:
            break
    if downhill is None:
        return None
    v = np.where(v < _TIE * scales, 0, np.where(v > 1 - _TIE, 1, v))  # what is nearly on a wall is put on it
    s = np.append(1, v)
    return PolytopeMinimum(float(s @ form @ s), np.append(v, x), downhill)


def _sides(patches: Patches, items: IntArray, x: float) -> FloatArray:
    """The patches' slacks at this x, and the walls of the unit cube, as rows on (1, v)."""
    rows = patches.rows(items)
    slacks = patches.slacks[rows] @ x ** np.arange(patches.slacks.shape[-1])
    # A slack that is tight all over a region would be noise alone.
    is_real = (np.abs(slacks) > patches.errors[rows])[:, 1:].any(axis=1)
    size = slacks.shape[1] - 1
    identity = np.eye(size)
    above_zero = np.column_stack([np.zeros(size), identity])
    below_one = np.column_stack([np.ones(size), -identity])
    return np.vstack([slacks[is_real], above_zero, below_one])


def _shortest(normals: FloatArray, heights: FloatArray) -> FloatArray | None:
    """The shortest u with heights + normals @ u ≥ 0, as a non-negative least-squares problem (Lawson and Hanson)."""
    unit = -heights.min()
    if unit <= 0:
        return np.zeros(normals.shape[1])
    matrix = np.vstack([normals.T, -heights / unit])
    target = np.eye(len(matrix))[-1]
    try:
        multipliers, _ = nnls(matrix, target, maxiter=10 * len(heights) + 100)
    except RuntimeError:
        return None
    residual = matrix @ multipliers - target
    return -unit * residual[:-1] / residual[-1] if residual[-1] < -1e-13 else None
