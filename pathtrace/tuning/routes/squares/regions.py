"""One instance at a fixed ridge. Each region is one patch, on which the least loss is a quadratic program."""

import numpy as np

from pathtrace.arithmetic.rationals import nearest_float, rounded_down
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.patches.estimates import tighten
from pathtrace.tuning.patches.model import Candidate
from pathtrace.tuning.result import Found, Minimum
from pathtrace.tuning.routes.convex.exact_minimum import exact_minimum
from pathtrace.tuning.routes.squares.model import SquaresModel
from pathtrace.tuning.routes.squares.quadratics import descend, polytope_minimum

# The relative gap that is reached, even if less is asked for.
_LOOSEST = 1e-10
_BATCH = 128


def region_by_region(model: SquaresModel, instance: Instance, tol: float) -> Minimum:
    """The best point, and the least of the patches' floors, which is a bound since the patches cover the domain.

    Floats give the point and the floors. A region whose floor is still too low is then solved in rationals.
    """
    best = descend(model, 0, minimise_regions(model, 0).point)
    loss, t = best.loss, model.coordinates(best)
    floors = model.floors.copy()
    for patch in np.argsort(floors):
        if floors[patch] >= loss * (1 - min(tol, _LOOSEST)):
            break
        least = exact_minimum(instance, instance.cell(model.patches.sources[patch]))
        floors[patch] = rounded_down(least.loss)
        if least.loss < loss:
            loss, t = nearest_float(least.loss), least.t
    return Minimum(Found.at([instance], t), floors.min())


def minimise_regions(model: SquaresModel, owner: int) -> Candidate:
    """The best point of one instance, in floats. The floor of each patch that might beat it is raised to its minimum.

    A floor comes from a tangent, and is valid wherever that touches. So the points need not be accurate. Three are
    tried, each dearer than the last, for as long as the patch might beat the best: the minimiser of its loss with no
    constraints, the centre of the least box around it, and its own minimiser.
    """
    patches = model.patches
    items = np.flatnonzero(patches.owners == owner)
    forms = model.losses.terms[items, ..., 0]
    unconstrained = np.zeros(patches.lows[items].shape)
    unconstrained[:, :-1] = -(np.linalg.pinv(forms[:, 1:, 1:], hermitian=True) @ forms[:, 1:, :1])[..., 0]
    model.raise_floors(items, unconstrained)

    best = Candidate(np.inf, 0, model.chart.low)
    lowest_first = items[np.argsort(model.floors[items], kind="stable")]
    for start in range(0, len(items), _BATCH):
        batch = lowest_first[start : start + _BATCH]
        batch = batch[model.floors[batch] < best.loss]
        if not len(batch):
            break
        tighten(patches, batch)
        touches = (patches.lows[batch] + patches.highs[batch]) / 2
        model.raise_floors(batch, touches)
        for place, patch in enumerate(batch):
            if model.floors[patch] < best.loss and (found := polytope_minimum(model, batch[[place]], touches[place])):
                touches[place] = found.point
                if found.loss < best.loss:
                    best = Candidate(found.loss, 0, found.point)
        model.raise_floors(batch, touches)
    return best
