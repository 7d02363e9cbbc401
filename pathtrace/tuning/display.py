"""From a tuning to the plain arrays that `pathtrace.plotting` draws."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from pathtrace.arithmetic.arrays import ExactArray, FloatArray, RationalArray
from pathtrace.arithmetic.rationals import floats, nearest_float
from pathtrace.errors import InputError
from pathtrace.frames.frame import Frame
from pathtrace.plotting.maps import Field, MapDisplay, Plane, draw_map
from pathtrace.plotting.paths import Curves, PathDisplay, draw_path, stops
from pathtrace.plotting.scales import Kind, Scale
from pathtrace.plotting.style import INK, LINES
from pathtrace.results.display import SampledPath, axis_labels
from pathtrace.results.partition import Partition
from pathtrace.tuning.instances import Instance, mean_loss


class SharedAxis:
    """Partitions of one line, on an axis that suits all their knots. Curves are sampled at `x`."""

    def __init__(self, parts: Sequence[Partition], kind: Kind) -> None:
        self.paths = [SampledPath(part, kind) for part in parts]
        self.first = self.paths[0]
        self.knots = np.unique(np.concatenate([path.knots for path in self.paths]))
        start, end = self.first.start, self.first.end
        self.scale = Scale.fitting(min(start, end), max(start, end), self.knots, kind)
        self.x = stops(self.scale, self.knots, 300)[:: 1 if start < end else -1]

    def curves(self, x: FloatArray, values: FloatArray, name: str) -> Curves:
        return replace(self.first.curves(x, values, name), knots=self.knots, scale=self.scale)

    def loss(self, function: Callable[[ExactArray], FloatArray], name: str) -> Curves:
        """The curve of a function of rows of t."""
        frame = self.first.part.frame
        t = np.clip(self.first.abscissa.t(self.x), frame.lo, frame.hi)
        return self.curves(self.x, self.first.at(function, t), name)


def plane_of(frame: Frame, regions: list[list[FloatArray]], boundaries: list[list[FloatArray]]) -> Plane:
    return Plane(floats(frame.lo).tolist(), floats(frame.hi).tolist(), regions, boundaries, axis_labels(frame))


def require_drawable(dimension: int) -> None:
    if dimension > 2:
        raise InputError(f"the loss over {dimension} dimensions cannot be drawn: tune over one or two")


def draw_tuning(
    instances: Sequence[Instance], t: RationalArray, ax: Axes | None, scale: Kind
) -> MapDisplay | PathDisplay:
    """The mean loss, with a star at t."""
    frame = instances[0].frame
    require_drawable(frame.dimension)
    loss = partial(mean_loss, instances)
    name = f"mean {instances[0].loss.label}"
    display: MapDisplay | PathDisplay
    if frame.dimension == 2:
        star = floats(t)
        display = draw_map(ax, plane_of(frame, _features(instances[0], star), []), Field(loss, name), scale=scale)
    else:
        axis = SharedAxis([instance.part for instance in instances], scale)
        abscissa = axis.first.abscissa
        star = np.array([nearest_float(abscissa.base + abscissa.slope * t[0]), loss(t[None])[0]])
        display = draw_path(ax, axis.loss(loss, name))
    display.ax.plot(
        *star,
        marker="*",
        ms=11,
        mfc=LINES[1],
        mec=INK,
        mew=0.5,
        ls="",
        zorder=5,
        clip_on=False,
        scalex=False,
        scaley=False,
    )
    return display


def _features(instance: Instance, best: FloatArray) -> list[list[FloatArray]]:
    """Outlines for the axes to resolve. An elastic net's plane may not be traced, so a box stands for its regions."""
    if not (instance.is_least_squares and instance.is_plane):
        return [region.polygons() for region in instance.part.regions]
    lo, hi = floats(instance.frame.lo), floats(instance.frame.hi)
    return [[np.array([lo, np.minimum(np.where(best > lo, best / 3, hi), hi / 1e5)])]]
