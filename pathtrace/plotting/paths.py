"""Curves against one hyperparameter, with the knots at which their formulas change."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colorbar import Colorbar
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.plotting import lettering
from pathtrace.plotting.scales import Scale
from pathtrace.plotting.style import GREY, INK, LINES, SEQUENTIAL, Display, axes_or_new, styled

NAMED = 14  # so many curves get a colour and a name each, and of more, half as many
_RULED = 40  # so many knots get a line across the plot each
_SHADES = 48


@dataclass(frozen=True)
class Curves:
    """One column of `values` a curve, at the places `x`, which run from the left edge to the right."""

    x: FloatArray
    values: FloatArray | IntArray
    knots: FloatArray
    scale: Scale
    names: tuple[str, str]


@dataclass(frozen=True)
class PathDisplay(Display):
    """A drawn path: its axes, and the artists on them. Curves of one colour share one of the `lines`."""

    lines: list[Line2D]
    knots: LineCollection
    labels: list[Text]
    colorbar: Colorbar | None


def stops(scale: Scale, knots: FloatArray, count: int) -> FloatArray:
    """Where to evaluate a path: on an even grid of the axis, and at every knot that the page can tell from the last."""
    return np.unique(np.concatenate([scale.grid(count), _resolved(scale, knots, 2 * count)]))


def draw_path(
    ax: Axes | None,
    curves: Curves,
    *,
    color: Literal["name", "position"] | None = "name",
    names: Sequence[str] | None = None,
    positions: FloatArray | IntArray | None = None,
    pieces: Sequence[tuple[float, float, str]] = (),
) -> PathDisplay:
    """Draw curves that are told apart by their `names`, by their `positions` in a signal, or not at all.

    Each of `pieces` is an interval of x, and a label for it.
    """
    ax = axes_or_new(ax)
    with styled(ax):
        curves.scale.apply(ax, "x")
        ax.set(xlim=(curves.x[0], curves.x[-1]), xlabel=curves.names[0], ylabel=curves.names[1])
        knots = _mark_knots(ax, curves)
        colorbar = None
        inks: dict[int, str] = {}
        if color == "position":
            assert positions is not None
            lines, colorbar = _by_position(ax, curves, positions)
        else:
            lines, inks = _by_size(ax, curves, LINES if color else (INK,))
        if np.issubdtype(curves.values.dtype, np.integer):
            ax.yaxis.set_major_locator(MaxNLocator(integer=True))
        headers = _add_headers(ax, pieces)
        labels: list[Text] = []
        if names is not None:
            lettering.settle(ax)
            ends = curves.values[-1, list(inks)].astype(float)
            labels += lettering.label_ends(ax, ends, [names[column] for column in inks], list(inks.values()))
        if pieces:
            lettering.settle(ax)
            labels += lettering.label_polygons(ax, headers, [text for _, _, text in pieces])
    return PathDisplay(ax, lines, knots, labels, colorbar)


def _resolved(scale: Scale, knots: FloatArray, bins: int) -> FloatArray:
    """All of a few knots. Of many, one from each of so many equal bins of the axis."""
    if len(knots) <= bins:
        return knots
    _, firsts = np.unique(np.floor(scale.unit(knots) * bins), return_index=True)
    return knots[firsts]


def _mark_knots(ax: Axes, curves: Curves) -> LineCollection:
    few = len(curves.knots) <= _RULED
    rules = [[(knot, 0 if few else 0.975), (knot, 1)] for knot in _resolved(curves.scale, curves.knots, 2000)]
    style: dict[str, Any] = {"colors": "#CCCCCC", "linewidths": 0.45} if few else {"colors": INK, "linewidths": 0.25}
    knots = LineCollection(rules, transform=ax.get_xaxis_transform(), zorder=1, **style)
    ax.add_collection(knots, autolim=False)
    return knots


def _line(ax: Axes, x: FloatArray, values: FloatArray | IntArray, **style: Any) -> Line2D:
    """Several curves as one broken line, which matplotlib thins to the resolution of the page as it draws."""
    broken = np.vstack([values, np.full(values.shape[1], np.nan)])
    [line] = ax.plot(np.tile(np.append(x, np.nan), values.shape[1]), broken.T.ravel(), scalex=False, **style)
    return line


def _by_size(ax: Axes, curves: Curves, colors: Sequence[str]) -> tuple[list[Line2D], dict[int, str]]:
    """The largest curves stand out, each in its ink, and any others are a grey ground."""
    count = curves.values.shape[1]
    sizes = np.nanmean(np.abs(curves.values), axis=0)
    ranking = np.argsort(-sizes, kind="stable").tolist()
    named = range(count) if count <= NAMED else ranking[: NAMED // 2]
    inks = {column: colors[rank % len(colors)] for rank, column in enumerate(named)}
    lines = []
    if len(named) < count:
        others = ranking[len(named) : max(len(named), int(np.count_nonzero(sizes))) + 1]  # one zero stands for all
        lines.append(_line(ax, curves.x, curves.values[:, others], color=GREY, linewidth=0.5 if count < 200 else 0.25))
    for rank, (column, ink) in enumerate(inks.items()):
        dashes = "-" if rank < len(LINES) else (0, (4, 1.2))
        lines.append(_line(ax, curves.x, curves.values[:, [column]], color=ink, linestyle=dashes, linewidth=1.1))
    return lines, inks


def _by_position(ax: Axes, curves: Curves, positions: FloatArray | IntArray) -> tuple[list[Line2D], Colorbar]:
    shades = ScalarMappable(
        Normalize(positions[0], positions[-1]), ListedColormap(mpl.colormaps[SEQUENTIAL](np.linspace(0, 0.92, 256)))
    )
    width = float(np.clip(8 / np.sqrt(len(positions)), 0.25, 1.1))
    lines = [
        _line(ax, curves.x, curves.values[:, group], color=shades.to_rgba(positions[group].mean()), linewidth=width)
        for group in np.array_split(np.arange(len(positions)), min(_SHADES, len(positions)))
    ]
    return lines, ax.figure.colorbar(shades, ax=ax, label="position $j$", aspect=28, pad=0.03)


def _add_headers(ax: Axes, pieces: Sequence[tuple[float, float, str]]) -> list[FloatArray]:
    """Make room above the curves for the pieces' labels, and give each piece's share of it."""
    if not pieces:
        return []
    bottom, top = ax.get_ylim()
    ceiling = top + (top - bottom) * min(0.06 + 0.022 * max(len(text) for _, _, text in pieces), 0.4)
    ax.set_yticks([tick for tick in ax.get_yticks() if bottom <= tick <= top])
    ax.set_ylim(bottom, ceiling)
    return [np.array([(a, top), (b, top), (b, ceiling), (a, ceiling)]) for a, b, _ in pieces]
