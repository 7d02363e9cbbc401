"""The least mean squared loss of box-form programs: in floats, and with the exact laws where those leave a gap."""

from collections.abc import Sequence

import numpy as np

from pathtrace.tuning.instances import Instance
from pathtrace.tuning.result import Minimum
from pathtrace.tuning.routes.squares.cutoff import below_cutoff
from pathtrace.tuning.routes.squares.model import SquaresModel
from pathtrace.tuning.routes.squares.regions import region_by_region
from pathtrace.tuning.routes.squares.zooming import search_and_zoom

# A loss below this share of that of θ = 0 is what rounding alpha can leave of a loss of 0.
_NEGLIGIBLE = 1e-24


def by_squares(instances: Sequence[Instance], tol: float, budget: float | None) -> Minimum:
    """A plane that is not yet traced is searched only below its cutoff, and has a bound of its own above that."""
    first = instances[0]
    null_losses = [instance.squares.at(np.zeros(instance.problem.theta_size)) for instance in instances]
    negligible = _NEGLIGIBLE * float(np.mean(null_losses))

    searched, bound_above = instances, np.inf
    if first.is_plane and not first.is_traced:
        searched, bound_above = below_cutoff(instances)
    model = SquaresModel.over(searched)
    if len(instances) == 1 and first.is_flat and first.frame.dimension > 1:
        below = region_by_region(model, first, tol)
    else:
        below = search_and_zoom(model, instances, tol, budget, negligible)
    return Minimum(below.found, min(below.bound, bound_above), negligible)
