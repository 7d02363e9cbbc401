"""From an overlay to the plain arrays that `pathtrace.plotting` draws."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes

from pathtrace.arithmetic.arrays import ExactArray, FloatArray
from pathtrace.errors import InputError
from pathtrace.plotting.maps import Field, MapDisplay, draw_map
from pathtrace.plotting.paths import Curves, PathDisplay, draw_path
from pathtrace.plotting.scales import Kind
from pathtrace.plotting.style import LINES
from pathtrace.results.partition import Partition
from pathtrace.tuning.display import SharedAxis, plane_of

_LOSS = "mean validation loss"


def draw_overlay(
    parts: Sequence[Partition],
    loss: Callable[[ExactArray], FloatArray],
    ax: Axes | None,
    color: str | None,
    scale: Kind,
) -> MapDisplay | PathDisplay:
    """In a plane, all the boundaries. On a line, all the knots, with the mean loss or the size of each support."""
    if color not in ("instance", "loss", None):
        raise InputError(f"color must be 'instance', 'loss' or None, not {color!r}")
    if parts[0].dimension == 1:
        axis = SharedAxis(parts, scale)
        if color == "loss":
            return draw_path(ax, axis.loss(loss, _LOSS))
        return draw_path(ax, _supports(axis), color="name" if color else None)
    curves = [[piece for boundary in part.boundaries for piece in boundary.points()] for part in parts]
    plane = plane_of(parts[0].frame, [region.polygons() for part in parts for region in part.regions], curves)
    display = draw_map(ax, plane, Field(loss, _LOSS) if color == "loss" else None, scale=scale)
    if color == "instance":
        display.boundaries.set_color([LINES[k % len(LINES)] for k, pieces in enumerate(curves) for _ in pieces])
    return display


def _supports(axis: SharedAxis) -> Curves:
    """A staircase for each partition, with a step between each two samples."""
    middles = (axis.x[:-1] + axis.x[1:]) / 2
    sizes = np.column_stack([path.support_sizes(middles) for path in axis.paths])
    return axis.curves(
        np.repeat(axis.x, 2)[1:-1], np.repeat(sizes, 2, axis=0), axis.first.part.problem.notation.support
    )
