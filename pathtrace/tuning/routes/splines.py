"""The least mean squared loss along a flat line, in floats: the least of the minima of a spline's pieces."""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from pathtrace.tuning.instances import Instance
from pathtrace.tuning.jobs import for_each
from pathtrace.tuning.result import Found, Minimum
from pathtrace.tuning.splines.losses import axis_of
from pathtrace.tuning.splines.spline import Spline, mean_of


def have_splines(instances: Sequence[Instance]) -> bool:
    """Whether each loss is a spline, and all in the same variable."""
    return all(one.has_spline for one in instances) and len({axis_of(one.box_program) for one in instances}) == 1


def mean_spline(instances: Sequence[Instance]) -> Spline:
    return mean_of([instance.line_loss.spline() for instance in instances])


def by_splines(instances: Sequence[Instance], tol: float, budget: float | None) -> Minimum:
    """Pieces whose errors keep the gap open are sharpened, while any can be. The bound is −∞ where floats fail."""
    losses = for_each(attrgetter("line_loss"), instances, "Tracing")
    while True:
        mean = mean_spline(instances)
        minima = mean.minima()
        is_open = minima.floors < minima.values.centre[minima.best] * (1 - tol / 2)
        starts, stops = mean.edges[:-1][is_open], mean.edges[1:][is_open]
        sharpened = [one.line_loss.sharpen(starts, stops) for one in instances if is_open.any() and not one.is_small]
        if not any(sharpened):
            t = losses[0].coordinates(np.nan_to_num(minima.points[minima.best]))
            return Minimum(Found.at(instances, t), float(minima.floors.min()))
