"""Minimising the mean validation loss (1/N) Σ Lᵢ(α) over a whole domain, with a proof of how well that was done."""

import math
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Literal

import numpy as np

from pathtrace.arithmetic.rationals import Data
from pathtrace.certify import shadow
from pathtrace.certify.balls import OF_VECTOR
from pathtrace.domains import Domain, Segment
from pathtrace.errors import InputError, NowhereFeasibleError
from pathtrace.problems.losses import GivenLoss, loss_from
from pathtrace.results.partition import Partition
from pathtrace.tuning.descent import EVALUATIONS, descend, require_slope, solved_at
from pathtrace.tuning.edges import better_outside
from pathtrace.tuning.gathering import Tunable, gather, listed
from pathtrace.tuning.instances import Instance, TuningMethod
from pathtrace.tuning.jobs import using_jobs
from pathtrace.tuning.one_error import require_rule, within_one_error
from pathtrace.tuning.result import Found, Minimum, Tuning
from pathtrace.tuning.routes.choice import route_for

Rule = Literal["min", "1se"]

TOL = 1e-6


def tune(
    problems: Tunable | Iterable[Tunable],
    domain: Domain | None = None,
    loss: GivenLoss = "squared",
    clip: float | None = None,
    *,
    method: TuningMethod = "global",
    start: Data | None = None,
    rule: Rule = "min",
    tol: float = TOL,
    budget: int | None = None,
    n_jobs: int = 1,
    progress: bool = False,
) -> Tuning:
    """Find the alpha with the least mean validation loss in a domain, and a lower bound on that loss.

    Along a flat segment, and for a convex loss of one fused lasso in three or more dimensions, the minimum is exact.
    Otherwise branch and bound runs until the gap is within `tol` or the budget is spent, which warns. A group lasso
    gets a numerical search, with no lower bound. For many weights, use `method="local"`.

    Parameters
    ----------
    problems : a problem or a Partition, or an iterable of them
        The instances, with validation data. Partitions of the same domain are not traced again.
    domain : Box, Segment or Slice, optional
        By default that of the partitions, or else the least box that holds each problem's default. A warning
        says when a clearly better alpha is seen outside that box.
    loss : "squared", "absolute", "hinge", "zero-one", "objective", or a loss from `pathtrace.losses`
        The objective is that of training. Hinge and zero-one need b_val of ±1, and a score of 0 is an error.
    clip : float, optional
        Count no more than this of each instance's loss.
    method : "global" or "local"
        The local method needs no map, and so takes up to 5,000 weights. It descends from `start`, and never ends
        above it, but another alpha may be better.
    start : alpha, optional
        For the local method. By default the best common weight, or failing that the best point of the diagonal.
    rule : "min" or "1se"
        With "1se", take the largest weights whose mean loss is within one standard error of the least.
    tol : float
        The relative gap to reach. A descent stops when it gains less than this share of the loss.
    budget : int, optional
        How many times the loss may be bounded on one region within one box. The default is ample in one or two
        dimensions, and takes some seconds in more. For a descent, how many times the loss may be evaluated.
    n_jobs : int
        Threads for tracing the instances; −1 is one for each core. The result does not depend on it.
    progress : bool
        Show a progress bar while they are traced.

    Returns
    -------
    Tuning
        With `alpha`, `loss`, `lower_bound`, `gap`, `converged` and `plot`.

    Examples
    --------
    >>> from pathtrace import FusedLasso, Segment
    >>> best = tune(FusedLasso(None, [0, 4], b_val=[1, 2]), Segment(3, 0))
    >>> best.alpha.round(12), round(best.loss, 12)
    (array([1.5]), 0.25)
    """
    check_options(tol, budget, rule, method)
    if start is not None and method != "local":
        raise InputError('start is for method="local": the global method searches the whole domain')
    given: list[Tunable] = listed(problems, "problem or partition")
    is_default = domain is None and not any(isinstance(item, Partition) for item in given)
    with using_jobs(n_jobs, progress):
        instances = gather(given, domain, loss_from(loss, clip), method)
        if method == "local":
            return minimise_locally(instances, tol, budget, start)
        best = minimise(instances, tol, budget, rule)
        outside = better_outside(best) if is_default else None
    if not best.converged and best.instances[0].is_exact:
        gap = f"the best loss found is {(best.minimum or best).loss:.9g}, and the least may be {best.lower_bound:.9g}"
        warnings.warn(f"tune has not converged: {gap}. Raise budget, or narrow the domain", stacklevel=2)
    if outside:
        warnings.warn(f"{outside}: pass a domain that reaches there", stacklevel=2)
    return best


def check_options(tol: object, budget: object, rule: object = "min", method: object = "global") -> None:
    if method not in ("global", "local"):
        raise InputError(f"method must be 'global' or 'local', not {method!r}")
    if (method, rule) == ("local", "1se"):
        raise InputError("the one-standard-error rule needs the least loss of a domain, which the local method lacks")
    if rule not in ("min", "1se"):
        raise InputError(f"rule must be 'min' or '1se', not {rule!r}")
    if not (isinstance(tol, Real) and 0 < float(tol) < 1):
        raise InputError(f"tol must be between 0 and 1, not {tol!r}")
    if budget is not None and not (isinstance(budget, Real) and float(budget) >= 1):
        raise InputError(f"budget must be at least 1, not {budget!r}")


def minimise(instances: Sequence[Instance], tol: float, budget: float | None = None, rule: Rule = "min") -> Tuning:
    """Take the route that suits the instances and their loss."""
    first = instances[0]
    if rule == "1se":
        require_rule(instances)
    with np.errstate(all="ignore"):
        found, bound, negligible = route_for(instances)(instances, tol, budget)
    if not math.isfinite(found.loss):
        raise InputError("the validation loss is past the range of floats: rescale b and b_val")
    shadow.check("the lower bound on the loss", lambda: bound <= found.loss + abs(found.loss) * OF_VECTOR)
    bound = float(min(max(bound, first.loss.floor), found.loss))
    converged = Minimum(found, bound, negligible).is_within(tol)
    found.alpha.flags.writeable = False
    best = Tuning(found.alpha, found.loss, bound, converged, first.domain, instances, found.t)
    return within_one_error(best) if rule == "1se" else best


def minimise_locally(
    instances: Sequence[Instance], tol: float, budget: float | None = None, start: Data | None = None
) -> Tuning:
    """Descend from the start. All that is known of other alphas is the loss's own floor."""
    first = instances[0]
    require_slope(first.loss)
    begun = _best_common(instances) if start is None else _given_start(instances, start)
    found = descend(instances, begun, tol, budget or EVALUATIONS)
    found.alpha.flags.writeable = False
    bound = first.loss.floor
    converged = Minimum(found, bound).is_within(tol)
    best = Tuning(found.alpha, found.loss, bound, converged, first.domain, instances, found.t)
    return replace(best, method="local", start=begun.alpha)


def _best_common(instances: Sequence[Instance]) -> Found:
    """The best point at which all the weights are equal. Where the domain has no such line, its diagonal is taken."""
    frame = instances[0].frame
    ends = [frame.exact_alpha(end) for end in (frame.hi, frame.lo)]
    if frame.is_box and frame.lo.max() < frame.hi.min():
        ends = [np.full(frame.size, end) for end in (frame.hi.min(), frame.lo.max())]
    try:
        best = minimise([instance.over(Segment(*ends)) for instance in instances], TOL)
    except NowhereFeasibleError:
        raise InputError("the local method found no feasible point on the domain's diagonal: give it a start") from None
    return Found(best.loss, best.alpha, frame.place(best.alpha, None)[0].exact(0))


def _given_start(instances: Sequence[Instance], start: Data) -> Found:
    points, is_single = instances[0].frame.place(start, None)
    if not is_single:
        raise InputError(f"start must be one alpha, not a list of {len(points)}")
    return solved_at(instances, points.exact(0))
