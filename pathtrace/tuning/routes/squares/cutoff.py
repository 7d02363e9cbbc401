"""Ruling out the top of the elastic net's plane before it is traced.

A solution has zᵀ(Q + ρ ridge)z = cᵀz − Σ wⱼ|zⱼ|. So with M = Q + ρ₀ ridge, every solution with ρ ≥ ρ₀, whatever its ℓ₁
weight, lies in the ellipsoid zᵀMz ≤ cᵀz. If no point of it does as well as a known alpha, the minimum is below ρ₀.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.certify.model import guarded
from pathtrace.certify.tuning import mean_error, reach, separation_error, sharp_norms
from pathtrace.domains import Box
from pathtrace.tuning.instances import Instance, mean_loss

# These only choose where to cut. The bound that is returned holds above any cut.
_HEIGHTS, _LOWEST, _LIGHTEST, _ROOM = 128, 1e-6, 1e-3, 1.001


class Separation(NamedTuple):
    """A direction ℓ of norm at most 1, the ellipsoid's point with the least ℓ · residual, and its multiplier."""

    normal: FloatArray
    point: FloatArray
    price: float


def below_cutoff(instances: Sequence[Instance]) -> tuple[Sequence[Instance], float]:
    """The instances, over a part of their plane that holds every minimum, and a lower bound on the rest.

    The *cutoff* is the lowest of some heights above which the bound exceeds the best loss at a few probes.
    """
    frame = instances[0].frame
    lo, hi = guarded(frame.lo), guarded(frame.hi)
    if not np.isfinite([lo, hi]).all():
        return instances, np.inf
    heights = np.geomspace(max(lo[1], _LOWEST * hi[1]), hi[1], _HEIGHTS + 2)[1:-1]
    weights = np.geomspace(max(lo[0], _LIGHTEST * hi[0]), hi[0], 6)[1:-1]
    probes = np.stack(np.meshgrid(weights, heights[:: _HEIGHTS // 3 + 1]), axis=-1).reshape(-1, 2)
    known = _ROOM * mean_loss(instances, probes).min()
    first = bisect_left(heights, True, key=lambda rho: _mean_floor(instances, rho) > known)
    if first == len(heights) or not frame.lo[1] < heights[first] < frame.hi[1]:
        return instances, np.inf
    below = Box(frame.lo, [frame.hi[0], heights[first]])
    return [instance.over(below) for instance in instances], _mean_floor(instances, heights[first])


def _mean_floor(instances: Sequence[Instance], rho: float) -> float:
    floors = np.array([floor(instance, rho) for instance in instances])
    return float(floors.mean() - mean_error(floors))


def floor(instance: Instance, rho: float) -> float:
    """A lower bound on the loss wherever the ridge is at least rho.

    By Lemma 10.9, any separation gives a lower bound on the residual's norm all over the ellipsoid. The loss is the
    square of that norm. All is in the units of the rounded form.
    """
    form = instance.box_program.form.rounded
    table, errors = instance.design_in_units
    ridge = guarded(rho * form.ridge)
    M = form.whole() + np.diag(ridge)
    try:
        normal, point, price = separate(table, M, form.c)
    except np.linalg.LinAlgError:
        return 0.0
    far = reach(form.c, ridge, form.error)
    doubt = separation_error(table, errors, M, form.c, form.error, far, normal, point, price)
    distance = -(normal @ table[:, -1]) - price * (point @ M @ point) - doubt
    return float(distance**2) if 0 < distance < np.inf else 0.0


def separate(table: FloatArray, M: FloatArray, c: FloatArray) -> Separation:
    """A good separation. No part of it needs to be accurate, but for the norm of ℓ.

    With M = LLᵀ, the ellipsoid is a ball in u = Lᵀz, about L⁻¹c/2 and through 0. The residual is r + B(u − centre), so
    its norm is at least ℓ·r − ‖Bᵀℓ‖ radius. The best ℓ is a ridge regression's, for one of the dampings.
    """
    whiten = np.linalg.inv(np.linalg.cholesky(M))
    centre = whiten @ c / 2
    radius = np.linalg.norm(centre)
    B = table[:, :-1] @ whiten.T
    residual = B @ centre - table[:, -1]

    spectrum, axes = np.linalg.eigh(B @ B.T)
    dampings = np.geomspace(1e-6, 1e3, 28)
    directions = axes @ ((residual @ axes)[:, None] / (np.abs(spectrum / spectrum[-1])[:, None] + dampings))
    directions /= sharp_norms(directions)
    pulls = B.T @ directions
    lengths = np.linalg.norm(pulls, axis=0)
    best = np.argmax(residual @ directions - radius * lengths)
    nearest = centre - radius * pulls[:, best] / lengths[best]
    return Separation(directions[:, best], nearest @ whiten, lengths[best] / radius / 2)
