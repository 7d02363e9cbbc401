"""From overlays and tunings to the plain arrays that `pathtrace.plotting` draws."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import floats, nearest_float
from pathtrace.errors import InputError
from pathtrace.plotting.maps import Field, MapDisplay, Plane, draw_map
from pathtrace.plotting.paths import Curves, PathDisplay, draw_path, stops
from pathtrace.plotting.scales import Kind, Scale
from pathtrace.plotting.style import INK, LINES
from pathtrace.results.display import SampledPath, axis_labels
from pathtrace.tuning.instances import Instance, mean_loss

_LOSS = "mean validation loss"
_STAR: dict[str, Any] = {"marker": "*", "ms": 11, "mfc": LINES[1], "mec": INK, "mew": 0.5, "ls": "", "zorder": 5}


def draw_tuning(instances: Sequence[Instance], t: Array, ax: Axes | None, scale: Kind) -> MapDisplay | PathDisplay:
    """The mean loss, with a star at t."""
    frame = instances[0].frame
    require_drawable(frame.dimension)
    display: MapDisplay | PathDisplay
    name = f"mean {instances[0].loss.label}"
    if frame.dimension == 2:
        plane = _plane(frame, _features(instances[0], floats(t)), [])
        display = draw_map(ax, plane, Field(lambda points: mean_loss(instances, points), name), scale=scale)
        star = floats(t)
    else:
        lines = _Lines([instance.part for instance in instances], scale)
        abscissa = lines.first.abscissa
        star = np.array([nearest_float(abscissa.base + abscissa.slope * t[0]), mean_loss(instances, t[None])[0]])
        display = draw_path(ax, lines.loss(lambda points: mean_loss(instances, points), name))
    display.ax.plot(*star, clip_on=False, scalex=False, scaley=False, **_STAR)
    return display


def _features(instance: Instance, best: Array) -> list[list[Array]]:
    """Outlines for the axes to resolve. An elastic net's plane may not be traced, so a box stands for its regions."""
    if not (instance.is_plain and instance.is_plane):
        return [region.polygons() for region in instance.part.regions]
    lo, hi = floats(instance.frame.lo), floats(instance.frame.hi)
    return [[np.array([lo, np.minimum(np.where(best > lo, best / 3, hi), hi / 1e5)])]]


def require_drawable(dimension: int) -> None:
    if dimension > 2:
        raise InputError(f"the loss over {dimension} dimensions cannot be drawn: tune over one or two")


def draw_overlay(overlay: Any, ax: Axes | None, color: str | None, scale: Kind) -> MapDisplay | PathDisplay:
    """In a plane, all the boundaries. On a line, all the knots, with the mean loss or the size of each support."""
    if color not in ("instance", "loss", None):
        raise InputError(f"color must be 'instance', 'loss' or None, not {color!r}")
    parts = overlay.parts
    if overlay.dimension == 1:
        lines = _Lines(parts, scale)
        if color == "loss":
            return draw_path(ax, lines.loss(overlay.feasible_loss))
        return draw_path(ax, lines.supports(), color="name" if color else None)
    curves = [[piece for boundary in part.boundaries for piece in boundary.points()] for part in parts]
    plane = _plane(parts[0].frame, [region.polygons() for part in parts for region in part.regions], curves)
    display = draw_map(ax, plane, Field(overlay.feasible_loss, _LOSS) if color == "loss" else None, scale=scale)
    if color == "instance":
        display.boundaries.set_color([LINES[k % len(LINES)] for k, pieces in enumerate(curves) for _ in pieces])
    return display


def _plane(frame: Any, regions: list[list[Array]], boundaries: list[list[Array]]) -> Plane:
    return Plane(floats(frame.lo).tolist(), floats(frame.hi).tolist(), regions, boundaries, axis_labels(frame))


class _Lines:
    """Partitions of one line, on an axis that suits all their knots."""

    def __init__(self, parts: Sequence[Any], kind: Kind) -> None:
        self.lines = [SampledPath(part, kind) for part in parts]
        self.first, self.knots = self.lines[0], np.unique(np.concatenate([line.knots for line in self.lines]))
        ends = self.first.start, self.first.end
        self.scale = Scale.fitting(min(ends), max(ends), self.knots, kind)
        self.x = stops(self.scale, self.knots, 300)[:: 1 if ends[0] < ends[1] else -1]

    def _curves(self, x: Array, values: Array, name: str) -> Curves:
        return replace(self.first.curves(x, values, name), knots=self.knots, scale=self.scale)

    def loss(self, function: Callable[[Array], Array], name: str = _LOSS) -> Curves:
        t = np.clip(self.first.abscissa.t(self.x), self.first.part.frame.lo, self.first.part.frame.hi)
        return self._curves(self.x, self.first.at(function, t), name)

    def supports(self) -> Curves:
        for line in self.lines:
            line.x = self.x
        steps = [line.support() for line in self.lines]
        return self._curves(steps[0].x, np.hstack([step.values for step in steps]), steps[0].names[1])
