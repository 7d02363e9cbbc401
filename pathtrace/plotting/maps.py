"""Maps of a rectangle that is cut into regions, drawn from their outlines."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection, LineCollection, PolyCollection
from matplotlib.colorbar import Colorbar
from matplotlib.colors import BoundaryNorm, ListedColormap, to_rgba_array
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.plotting import lettering
from pathtrace.plotting.coloring import distinct_colors
from pathtrace.plotting.scales import Kind, Scale, Scales, bend
from pathtrace.plotting.style import FILLS, INK, SEQUENTIAL, Display, axes_or_new, styled

_FIELD_POINTS = 129
_FIELD_SHADES = 12


@dataclass(frozen=True)
class Plane:
    """The rectangle [lo, hi]. A region is a list of (n, 2) outlines, and a boundary a list of (n, 2) polylines."""

    lo: Sequence[float]
    hi: Sequence[float]
    regions: Sequence[Sequence[FloatArray]]
    boundaries: Sequence[Sequence[FloatArray]]
    names: tuple[str, str] = (r"$\alpha_1$", r"$\alpha_2$")


@dataclass(frozen=True)
class Distinct:
    """Fill each region with a colour that none of its neighbours has."""

    neighbors: Sequence[Sequence[int]]


@dataclass(frozen=True)
class WholeNumbers:
    """Fill each region by a whole number."""

    values: Sequence[int]
    name: str


@dataclass(frozen=True)
class Field:
    """Shade the plane by a function of (n, 2) points, with the finest steps about its least value."""

    function: Callable[[FloatArray], FloatArray]
    name: str


Fill = Distinct | WholeNumbers | Field | None


@dataclass(frozen=True)
class MapDisplay(Display):
    """A drawn map: its axes, and the artists on them."""

    regions: Collection | None
    boundaries: LineCollection
    labels: list[Text]
    colorbar: Colorbar | None
    legend: Legend | None


def draw_map(
    ax: Axes | None,
    plane: Plane,
    fill: Fill = None,
    *,
    labels: Sequence[str] | None = None,
    equations: Sequence[str] | None = None,
    scale: Kind = "auto",
) -> MapDisplay:
    """Draw a map, as line art if it has no `fill`. There is one label a region, and one equation a boundary."""
    owners = np.repeat(np.arange(len(plane.regions)), [len(parts) for parts in plane.regions])
    outlines = [np.vstack([outline, outline[:1]]) for parts in plane.regions for outline in parts]
    scales = _scales(plane, outlines, scale)
    outlines = bend(outlines, scales)
    curves = bend([piece for pieces in plane.boundaries for piece in pieces], scales)
    ax = axes_or_new(ax)
    with styled(ax):
        _frame(ax, plane, scales)
        regions, colorbar = _fill(ax, fill, outlines, owners, scales)
        width = float(np.clip(4 / math.sqrt(len(outlines)), 0.12, 0.8 if fill is None else 0.55))
        boundaries = LineCollection(curves, colors=INK, linewidths=width, capstyle="round", zorder=2)
        ax.add_collection(boundaries, autolim=False)
        legend = lettering.key_below(ax, equations) if equations else None
        texts: list[Text] = []
        if labels is not None or equations:
            lettering.settle(ax)
        if equations:
            pieces = iter(curves)
            texts += lettering.tag_curves(ax, [[next(pieces) for _ in boundary] for boundary in plane.boundaries])
        if labels is not None:
            written = lettering.label_polygons(ax, outlines, [labels[k] for k in owners.tolist()], avoid=texts)
            texts += lettering.with_halo(written) if colorbar else written
    return MapDisplay(ax, regions, boundaries, texts, colorbar, legend)


def _scales(plane: Plane, outlines: list[FloatArray], kind: Kind) -> Scales:
    """A region is seen only if the axis resolves how far it reaches. Axes that both start at 0 are of one kind."""
    reaches = np.array([outline.max(axis=0) for outline in outlines])
    x, y = (Scale.fitting(float(plane.lo[k]), float(plane.hi[k]), reaches[:, k], kind) for k in (0, 1))
    mixed = x.lo == y.lo == 0 and (x.decade is None) != (y.decade is None)
    return _scales(plane, outlines, "log") if mixed else (x, y)


def _frame(ax: Axes, plane: Plane, scales: Scales) -> None:
    scales[0].apply(ax, "x")
    scales[1].apply(ax, "y")
    ax.set(xlabel=plane.names[0], ylabel=plane.names[1])
    ax.spines[:].set_visible(True)


def _fill(
    ax: Axes, fill: Fill, outlines: list[FloatArray], owners: IntArray, scales: Scales
) -> tuple[Collection | None, Colorbar | None]:
    if fill is None:
        return None, None
    if isinstance(fill, Field):
        return _shade(ax, fill, scales)
    # A hairline of the face's own colour closes the seams that viewers leave between polygons.
    regions = PolyCollection(outlines, edgecolors="face", linewidths=0.1)
    ax.add_collection(regions, autolim=False)
    if isinstance(fill, Distinct):
        regions.set_facecolor(_palette(np.array(distinct_colors(fill.neighbors))[owners]).tolist())
        return regions, None
    values = np.asarray(fill.values)
    edges = np.arange(values.min(), values.max() + 2) - 0.5
    colors = ListedColormap(_ramp(len(edges) - 1))
    regions.set(array=values[owners], cmap=colors, norm=BoundaryNorm(edges, colors.N))
    return regions, _colorbar(ax, regions, fill.name, ticks=MaxNLocator(11, integer=True, min_n_ticks=1))


def _palette(colors: IntArray) -> FloatArray:
    """The fills, and for a map that needs more, shades that fall between their steps of lightness."""
    rounds, hues = np.divmod(colors, len(FILLS))
    return to_rgba_array(FILLS)[hues, :3] * (1 - 0.1 * rounds / (1 + rounds))[:, None]


def _ramp(count: int) -> FloatArray:
    """The sequential colours, less the darkest, on which boundaries would not show."""
    return mpl.colormaps[SEQUENTIAL](np.linspace(0.22, 1, count))


def _shade(ax: Axes, field: Field, scales: Scales) -> tuple[Collection, Colorbar]:
    x, y = np.meshgrid(*(scale.grid(_FIELD_POINTS) for scale in scales))
    values = np.reshape(field.function(np.column_stack([x.ravel(), y.ravel()])), x.shape)
    levels = _levels(float(np.nanmin(values)), float(np.nanmax(values)))
    contours = ax.contourf(x, y, values, levels=levels, colors=_ramp(len(levels) - 1)[::-1], zorder=1)
    contours.set(edgecolor="face", linewidth=0.1)
    return contours, _colorbar(ax, contours, field.name, ticks=levels, format="%.12g")


def _levels(least: float, most: float) -> list[float]:
    """Round numbers that cover the range, ever closer together towards its low end."""
    span = (most - least) or abs(least) or 1.0
    wanted = least + span * np.linspace(0, 1, _FIELD_SHADES + 1) ** 3
    steps = 10.0 ** np.floor(np.log10(np.gradient(wanted - least) / 2 + np.spacing(abs(least) + span)))
    counts = np.concatenate([np.floor(wanted[:1] / steps[:1]), np.ceil(wanted[1:] / steps[1:])])
    return np.unique(counts * steps).tolist()


def _colorbar(ax: Axes, artist: Collection, name: str, **options: Any) -> Colorbar:
    colorbar = ax.figure.colorbar(artist, ax=ax, label=name, aspect=28, pad=0.03, **options)
    colorbar.minorticks_off()
    return colorbar
