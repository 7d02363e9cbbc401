"""The one-standard-error rule: the largest weights whose mean loss is within a standard error of the least."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
from scipy.optimize import brentq

from pathtrace.arithmetic.arrays import FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.rationals import floats, fractions
from pathtrace.domains import Box, Segment
from pathtrace.errors import InputError, NowhereFeasibleError
from pathtrace.problems.losses import Classification, Objective
from pathtrace.tuning.branching.search import furthest_within
from pathtrace.tuning.instances import Instance, accurate_losses
from pathtrace.tuning.patches.model import NO_ZONE, LossModel
from pathtrace.tuning.result import Found, Tuning
from pathtrace.tuning.routes.envelopes.route import envelopes_of
from pathtrace.tuning.routes.grid import LogCube
from pathtrace.tuning.routes.splines import have_splines, mean_spline
from pathtrace.tuning.routes.squares.model import SquaresModel

_GRID = 100
# Rounding can take an alpha past the level, a jump or a wall. It then retreats by these shares of the way to the best.
_RETREATS = Fraction(0), *(Fraction(1, 2**bits) for bits in (52, 48, 40, 32, 16))
# The accuracy of a loss, by which it may exceed the level.
_ACCURACY = 2.0**-40


def require_rule(instances: Sequence[Instance]) -> None:
    """Refuse, before any long work, what the rule does not apply to."""
    frame = instances[0].frame
    if len(instances) < 2:
        raise InputError("the one-standard-error rule needs at least two folds or instances")
    slopes = frame.alphas[1]
    is_path = frame.dimension == 1 and ((slopes >= 0).all() or (slopes <= 0).all())
    if not is_path and not (isinstance(frame.domain, Box) and (frame.lo >= 0).all()):
        raise InputError("the one-standard-error rule needs a path along which all weights fall or rise, or a box")
    if isinstance(instances[0].loss, Objective) and not (instances[0].is_flat or frame.problem.is_penalised):
        raise InputError("with weights in the Hessian, the one-standard-error rule needs a validation loss")


def within_one_error(best: Tuning) -> Tuning:
    """The result under the rule. Its loss is always checked at its own alpha, in floats."""
    losses = accurate_losses(best.instances, best.alpha, best.t)
    error = float(np.std(losses, ddof=1) / np.sqrt(len(losses)))
    level = best.loss + error
    result = replace(best, minimum=best, standard_error=error)
    for t in _candidates(best, level):
        found = Found.at(best.instances, t)
        is_within = found.is_feasible and found.loss <= level + abs(level) * _ACCURACY
        if is_within and found.alpha.sum() >= best.alpha.sum():
            return replace(result, alpha=found.alpha, loss=found.loss, t=t)
    return result


def _candidates(best: Tuning, level: float) -> Iterator[RationalArray]:
    """Coordinates to try, the largest weights first. In a box, they lie on the ray from 0 through the best point."""
    frame = best.instances[0].frame
    if frame.dimension == 1:
        yield from _along(best.instances, level, best.t)
        return
    near = frame.place(best.alpha, None)[0].exact(0)
    factor = min((top / weight for top, weight in zip(frame.hi, near, strict=True) if weight), default=None)
    far = frame.hi if factor is None else near * factor
    if (far == near).all():
        return
    path = [instance.over(Segment(frame.exact_alpha(far), frame.exact_alpha(near))) for instance in best.instances]
    try:
        yield from (far + position * (near - far) for position in _along(path, level, fractions([1])))
    except NowhereFeasibleError:  # the best point is on a wall, which the ray leaves at once
        return


def _along(path: Sequence[Instance], level: float, best: RationalArray) -> Iterator[RationalArray]:
    """Along a line: its heavier end, and then the heaviest point within the level. Each is followed by its retreats."""
    frame = path[0].frame
    way = 1 if frame.alphas[1].sum() > 0 else -1
    ends = [instance.extent[way > 0] for instance in path]
    end = np.array([min(ends) if way > 0 else max(ends)])
    yield from (end + share * (best - end) for share in _RETREATS[:3])
    is_rising = isinstance(path[0].loss, Objective) and frame.problem.is_penalised
    t = _by_grid(LogCube(path), level) if is_rising or not path[0].is_exact else _by_bounds(path, level, way)
    if t is not None:
        yield from (t + share * (best - t) for share in _RETREATS)


def _by_bounds(path: Sequence[Instance], level: float, way: int) -> RationalArray | None:
    """The point within the level that has the greatest way · t.

    A part on which the loss is exactly the level counts, so the level is raised past the noise. A classifier's noise
    is relative to 1.
    """
    frame = path[0].frame
    if have_splines(path) and not path[0].is_small:
        with np.errstate(all="ignore"):
            x = mean_spline(path).last_within(level)
        if x is not None:
            return path[0].line_loss.coordinates(x)
    level += _ACCURACY / 2 * (max(level, 1) if isinstance(path[0].loss, Classification) else abs(level))
    # Heights are measured from the lighter end, where floats are dense.
    lighter_end = (frame.lo if way > 0 else frame.hi)[0]
    from_lighter_end = way * fractions([-lighter_end, 1])
    with np.errstate(all="ignore"):
        is_least_squares = all(instance.is_least_squares for instance in path)
        model: LossModel = SquaresModel.over(path) if is_least_squares else envelopes_of(path)
        terms = floats(np.array([zone.terms_of(from_lighter_end) for zone in model.zones]))

        def height(zones: IntArray, points: FloatArray) -> FloatArray:
            v, x = points[:, :-1], points[:, -1:]
            rows = terms[zones, :, 0] + x * terms[zones, :, 1]
            return rows[:, 0] + (rows[:, 1:] * v).sum(axis=1)

        found = furthest_within(model, level, height)
    return None if found.zone == NO_ZONE else model.coordinates(found)


def _by_grid(cube: LogCube, level: float) -> RationalArray | None:
    """A grid brackets the last crossing of the level. A loss that rises with the weights has no other."""
    grid = np.linspace(1, 0, _GRID)
    place = next((k for k in range(_GRID) if cube.loss(grid[[k]]) <= level), None)
    if place is None:
        return None
    if place == 0:
        return cube.t(grid[:1])

    def excess(u: float) -> float:
        return cube.loss(np.array([u])) - level

    return cube.t(np.array([brentq(excess, grid[place], grid[place - 1], xtol=sys.float_info.min, disp=False)]))
