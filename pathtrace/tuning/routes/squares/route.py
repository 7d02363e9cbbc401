"""The least mean squared loss of box-form programs: in floats, and with the exact laws where those leave a gap."""

from collections.abc import Sequence

import numpy as np

from pathtrace.tuning.instances import Instance
from pathtrace.tuning.result import Minimum
from pathtrace.tuning.routes.squares.cutoff import below_cutoff
from pathtrace.tuning.routes.squares.model import SquaresModel
from pathtrace.tuning.routes.squares.pruning import what_is_left
from pathtrace.tuning.routes.squares.regions import region_by_region
from pathtrace.tuning.routes.squares.zooming import search_and_zoom

# A loss below this share of that of θ = 0 is what rounding alpha can leave of a loss of 0.
_NEGLIGIBLE = 1e-24


def by_squares(instances: Sequence[Instance], tol: float, budget: float | None) -> Minimum:
    """A plane that is not yet traced is searched only where bounds cannot rule it out."""
    first = instances[0]
    negligible = _NEGLIGIBLE * float(np.mean([instance.squares.at_zero for instance in instances]))
    if len(instances) == 1 and first.is_flat and first.frame.dimension > 1:
        return region_by_region(SquaresModel.over(instances), first, tol)._replace(negligible=negligible)

    parts, bounds = [instances], []
    if first.is_plane and not first.is_traced:
        below, bound_above = below_cutoff(instances)
        parts, bound_beside = what_is_left(below)
        bounds = [bound_above, bound_beside]
    share = None if budget is None else budget / len(parts)
    found = None
    for part in parts:
        least = search_and_zoom(SquaresModel.over(part), instances, tol, share, negligible, found)
        found = least.found
        bounds.append(least.bound)
    return Minimum(least.found, min(bounds), negligible)
