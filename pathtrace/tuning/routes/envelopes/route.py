"""The least mean loss, by branch and bound on envelopes."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from pathtrace.programs.charts import TileChart
from pathtrace.tuning.branching.search import default_budget, search
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.patches.model import NO_ZONE, Candidate, LossModel
from pathtrace.tuning.result import Found, Minimum, nowhere_feasible
from pathtrace.tuning.routes.envelopes.model import EnvelopeModel, MarginModel
from pathtrace.tuning.routes.envelopes.slivers import with_slivers_apart
from pathtrace.tuning.routes.envelopes.tiles import TileModel

_STEPS_ASIDE = 2.0**-44, 2.0**-28
_DIRECTIONS = 32


def envelopes_of(instances: Sequence[Instance], most_terms: int | None = None) -> EnvelopeModel:
    """The model of their losses on the whole domain. A margin that is stored keeps at most so many terms."""
    return TileModel(instances) if instances[0].chart_kind is TileChart else MarginModel.over(instances, most_terms)


def by_envelopes(instances: Sequence[Instance], tol: float, budget: float | None) -> Minimum:
    """The search gets half of the tolerance. The rest is for rounding its best point to an alpha."""
    first = instances[0]
    model = with_slivers_apart(MarginModel.over(instances)) if first.is_flat else envelopes_of(instances)
    outcome = search(model, model.nowhere(), tol / 2, budget or default_budget(model, first.frame.dimension))
    if outcome.best.zone == NO_ZONE:
        raise nowhere_feasible()
    found = _onto_walls(instances, _feasible_near(instances, model, outcome.best))
    return Minimum(found, outcome.overall_bound)


def _feasible_near(instances: Sequence[Instance], model: LossModel, best: Candidate) -> Found:
    """A box's centre may be beyond a wall, by less than the patches' errors. A point beside it is then taken."""
    frame = instances[0].frame
    directions = np.random.default_rng(0).uniform(-1, 1, (_DIRECTIONS, len(best.point)))
    directions *= model.chart.high  # which holds x still where the chart has none
    steps = [np.zeros_like(best.point), *(size * direction for size in _STEPS_ASIDE for direction in directions)]
    tried = []
    for step in steps:
        t = model.zones[best.zone].coordinates(best.point + step)
        tried.append(Found.at(instances, np.clip(t, frame.lo, frame.hi)))
        if tried[-1].is_feasible:
            break
    return min(tried, key=lambda one: one.rank)


def _onto_walls(instances: Sequence[Instance], found: Found) -> Found:
    """Centres of boxes only approach a wall of the domain. So each coordinate is moved to an end, if that is better."""
    frame = instances[0].frame
    for axis, ends in product(range(frame.dimension), (frame.lo, frame.hi)):
        t = found.t.copy()
        t[axis] = ends[axis]
        moved = Found.at(instances, t)
        if moved.rank < found.rank:
            found = moved
    return found
