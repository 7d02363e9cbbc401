"""Branch and bound on the squared loss, which zooms into the boxes that noise keeps open."""

from collections.abc import Sequence

import numpy as np

from pathtrace.programs import precise
from pathtrace.tuning.branching.search import default_budget, search
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.patches.model import NO_ZONE, Candidate
from pathtrace.tuning.result import Found, Minimum
from pathtrace.tuning.routes.squares.model import SquaresModel
from pathtrace.tuning.routes.squares.quadratics import descend
from pathtrace.tuning.routes.squares.regions import minimise_regions

# These decide how hard to work. None can make a bound wrong.
_MOST_STARTS = 16
# An exact patch costs as much of the budget as this many bounds.
_EXACT_PATCH = 50
# A flat line's exact laws are so cheap, up to this size, that they are used to bring its gap down to rounding.
_MOST_CHEAP_ENTRIES = 32
_ROUNDING = 1e-11
# Zooming cannot close a gap below this.
_FINEST = 1e-12
# The searches that are made once the loss is negligible.
_LAST_SEARCHES = 5


def search_and_zoom(
    model: SquaresModel,
    instances: Sequence[Instance],
    tol: float,
    budget: float | None,
    negligible: float,
    known: Found | None = None,
) -> Minimum:
    """The best point of a model's zones, or a `known` one that they do not beat, and a lower bound on all of them.

    A search settles some boxes and leaves others blurred. A blurred box whose bound is good enough is settled too. The
    rest stay open, and the next search is on zones that cover them. So after each search, the domain is covered by
    all the boxes ever settled and those now open, and the least of their bounds holds everywhere. A zoom starts its
    bounds afresh, so the best of those overall bounds is kept.
    """
    dimension = instances[0].frame.dimension
    budget = budget or default_budget(model, dimension)
    search_tol = tol / 2 if dimension > 1 else 0.0
    zoom_tol = gap_to_reach(instances[0], tol)
    searches_left = _LAST_SEARCHES
    may_sharpen = precise.is_worthwhile(instances[0].box_program)
    to_beat = _start(model, dimension) if known is None else model.nowhere()._replace(loss=known.loss)
    tried = [] if known is None else [known]
    settled_bound = np.inf
    bound = 0.0
    while True:
        outcome = search(model, to_beat, search_tol, budget)
        if outcome.best.zone != NO_ZONE:
            tried += _found_near(model, instances, outcome.best)
        winner = min(tried, key=lambda one: one.loss)
        level = min(winner.loss, outcome.best.loss)

        blurred = outcome.blurred
        is_open = blurred.bounds < level * (1 - zoom_tol)
        settled_bound = min(settled_bound, outcome.bound, blurred.bounds[~is_open].min(initial=np.inf))
        open_bound = blurred.bounds[is_open].min(initial=np.inf)
        bound = max(bound, min(settled_bound, open_bound))

        if level <= negligible:
            searches_left -= 1
        if not (is_open.any() and outcome.budget > 0 and searches_left):
            return Minimum(winner, bound)
        if may_sharpen:
            model, may_sharpen = model.sharpened(blurred.subset(is_open)), False
        else:
            model = model.zoomed(blurred.subset(is_open))
            budget = outcome.budget - _EXACT_PATCH * len(model.patches)
        to_beat = model.nowhere()._replace(loss=level)


def gap_to_reach(instance: Instance, tol: float) -> float:
    """The relative gap past which the exact laws are worth their cost."""
    program = instance.box_program
    is_cheap = instance.is_flat and program.dimension == 1 and program.form.size <= _MOST_CHEAP_ENTRIES
    return max(min(tol, _ROUNDING) if is_cheap and instance.is_small else tol, _FINEST)


def _start(model: SquaresModel, dimension: int) -> Candidate:
    """In three or more dimensions, boxes find a good point too slowly, so descent comes first."""
    if dimension <= 2:
        return Candidate(np.inf, 0, model.chart.low)
    own_minima = [minimise_regions(model, owner).point for owner in range(model.count)]
    starts = [np.median(own_minima, axis=0), *own_minima[:_MOST_STARTS]]
    return min((descend(model, 0, start) for start in starts), key=lambda candidate: candidate.loss)


def _found_near(model: SquaresModel, instances: Sequence[Instance], best: Candidate) -> list[Found]:
    """The accurate loss at the points that are worth trying, given the best of a search.

    After a zoom, a zone can be singular along an edge, and its loss too small to rank points by. So all are tried.
    """
    polished = _polished(model, best)
    trials = [*polished, best, best._replace(point=model.chart.low)] if model.depth else polished[:1]
    distinct = dict.fromkeys(tuple(model.coordinates(trial)) for trial in trials)
    return [Found.at(instances, np.array(t)) for t in distinct]


def _polished(model: SquaresModel, best: Candidate) -> list[Candidate]:
    """Boxes' centres only approach a minimum, and never reach a wall. These points, best first, may lie on either.

    Descent moves v alone. So it also starts from both ends of x: those of the domain, or after a zoom of the zone.
    """
    found = []
    for slab, x in model.chart.rims():
        found.append(descend(model, best.zone if model.depth else slab, np.append(best.point[:-1], x)))
    found.append(descend(model, best.zone, best.point))
    return sorted(found, key=lambda candidate: candidate.loss)
