"""Which route suits some instances and their loss."""

from collections.abc import Callable, Sequence

from pathtrace.problems.losses import Objective
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.result import Minimum
from pathtrace.tuning.routes.convex.exact_minimum import has_exact_minimum
from pathtrace.tuning.routes.convex.route import by_cells
from pathtrace.tuning.routes.corners import by_corners
from pathtrace.tuning.routes.envelopes.route import by_envelopes
from pathtrace.tuning.routes.grid import by_grid
from pathtrace.tuning.routes.lines.route import by_stretches
from pathtrace.tuning.routes.splines import by_splines, have_splines
from pathtrace.tuning.routes.squares.route import by_squares
from pathtrace.tuning.routes.squares.zooming import gap_to_reach

Route = Callable[[Sequence[Instance], float, float | None], Minimum]
"""It takes the instances, the relative gap to reach, and a budget. An exact route needs neither of the last two."""


def route_for(instances: Sequence[Instance]) -> Route:
    first = instances[0]
    dimension = first.frame.dimension
    if isinstance(first.loss, Objective) and (first.problem.is_penalised or not first.is_flat):
        return by_corners
    if not first.is_exact:
        return by_grid
    if have_splines(instances):
        return _by_splines_or_squares
    if all(instance.is_least_squares for instance in instances):
        return _by_squares_and_envelopes if first.is_flat and dimension in (2, 3) else by_squares
    if first.is_flat and dimension == 1:
        return by_stretches
    if first.is_flat and dimension > 2 and len(instances) == 1 and has_exact_minimum(first.loss):
        return by_cells
    return by_envelopes


def _by_splines_or_squares(instances: Sequence[Instance], tol: float, budget: float | None) -> Minimum:
    """Splines are in floats alone. Where those leave a gap, or overflow, the exact laws are needed."""
    quick = by_splines(instances, tol, budget)
    return quick if quick.is_within(gap_to_reach(instances[0], tol)) else by_squares(instances, tol, budget)


def _by_squares_and_envelopes(instances: Sequence[Instance], tol: float, budget: float | None) -> Minimum:
    """Squares are quickest, but work in the domain's own boxes. Where slivers leave a gap, envelopes close it."""
    first = by_squares(instances, tol, budget)
    if first.is_within(tol):
        return first
    second = by_envelopes(instances, tol, budget)
    found = min(first.found, second.found, key=lambda one: one.rank)
    return Minimum(found, max(first.bound, second.bound), first.negligible)
