"""A count against an argument: its median, its spread and its maximum over sampled instances, under its ceilings.

Axes may be drawn on several times. Their colours go on from the last series, and their limits and legend cover all.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from pathtrace.arithmetic.arrays import BoolArray, FloatArray
from pathtrace.plotting.legends import clear_legend
from pathtrace.plotting.style import GREY, INK, LINES, Display, axes_or_new, styled

Scaling = Literal["log-log", "log", "linear"]

PAPER, PROVEN = "the paper's ceiling", "proven ceiling"
_CEILINGS = {PAPER: (INK, "--"), PROVEN: (GREY, "-")}
_MARKERS = "osDvPX"
_HEADROOM = 1e3  # ceilings may leave the picture once they are this far above every count


@dataclass(frozen=True)
class Spread:
    """One series. Where `partial` holds, its numbers are only lower bounds. `trend` is a fitted curve's x and y.

    Unless it `is_sampled`, it has one value at each x, which is its median and all the rest.
    """

    name: str
    x: FloatArray
    median: FloatArray
    low: FloatArray
    high: FloatArray
    most: FloatArray
    partial: BoolArray
    is_sampled: bool
    trend: tuple[FloatArray, FloatArray] | None
    ceilings: Mapping[str, Mapping[float, float]]


@dataclass(frozen=True)
class SurveyDisplay(Display):
    """A drawn survey: each series' line of medians, the fitted curves, the ceilings, and the legend."""

    medians: list[Line2D]
    fits: list[Line2D]
    ceilings: list[Line2D]
    legend: Legend


# What each line of medians shows, and the colour of the first series that each line of a ceiling is for.
_SERIES: WeakKeyDictionary[Line2D, Spread] = WeakKeyDictionary()
_OWNERS: WeakKeyDictionary[Line2D, str] = WeakKeyDictionary()


def scaling_of(ax: Axes | None) -> Scaling | None:
    """That of axes which already hold a survey."""
    if ax is None or not _medians(ax):
        return None
    return "log-log" if ax.get_xscale() == "log" else "log" if ax.get_yscale() == "log" else "linear"


def draw_spreads(ax: Axes | None, series: Sequence[Spread], names: tuple[str, str], scaling: Scaling) -> SurveyDisplay:
    """Draw the series beneath their ceilings. With the scaling "log", only the count's axis is logarithmic."""
    ax = axes_or_new(ax)
    with styled(ax):
        medians, ceilings = [], []
        for each in series:
            medians.append(_draw_series(ax, each))
            ceilings += _draw_ceilings(ax, each, str(medians[-1].get_color()))
        fits = [ax.plot(*each.trend, ":", color=INK, linewidth=0.8, zorder=4)[0] for each in series if each.trend]
        everything = [_SERIES[line] for line in _medians(ax)]
        _frame(ax, everything, scaling)
        x_name, y_name = names
        ax.set(xlabel=x_name, ylabel=f"{y_name}, median" if series[0].is_sampled else y_name)
        handles = [*_styled_ceilings(ax, everything), *_medians(ax), *_keys(everything)]
        measured = [np.column_stack([each.x, y]) for each in everything for y in (each.low, each.most)]
        all_ceilings = [np.array(line.get_xydata()) for line in ax.lines if line in _OWNERS]
        legend = clear_legend(ax, handles, measured, all_ceilings)
    return SurveyDisplay(ax, medians, fits, ceilings, legend)


def _medians(ax: Axes) -> list[Line2D]:
    return [line for line in ax.lines if line in _SERIES]


def _draw_series(ax: Axes, series: Spread) -> Line2D:
    number = len(_medians(ax))
    x, partial = series.x, series.partial
    color, marker = LINES[number % len(LINES)], _MARKERS[number % len(_MARKERS)]
    # Joining a mere lower bound to its neighbours would draw a trend that was not measured.
    median, low, most = (np.where(partial, np.nan, values) for values in (series.median, series.low, series.most))
    if series.is_sampled:
        ax.fill_between(x, low, series.high, color=color, alpha=0.2, linewidth=0)
        ax.plot(x, most, color=color, marker="_", ls="", ms=5)
    ax.plot(x[partial], series.median[partial], color=color, marker="^", ls="", ms=6, mfc="white", zorder=3)
    [line] = ax.plot(x, median, color=color, marker=marker, ms=3, label=series.name)
    _SERIES[line] = series
    return line


def _draw_ceilings(ax: Axes, series: Spread, color: str) -> list[Line2D]:
    """A ceiling that an earlier series has too is drawn once."""
    lines = []
    for name, ceiling in series.ceilings.items():
        if not any(ceiling.items() <= _SERIES[line].ceilings.get(name, {}).items() for line in _medians(ax)[:-1]):
            _, dashes = _CEILINGS[name]
            style = dashes + "x" if len(ceiling) == 1 else dashes  # one point makes no line
            lines += ax.plot(list(ceiling), list(ceiling.values()), style, label=name, zorder=1.5)
            _OWNERS[lines[-1]] = color
    return lines


def _styled_ceilings(ax: Axes, series: Sequence[Spread]) -> list[Line2D]:
    """A ceiling of all the series is grey or black, and any other has its own series' colour. Returns their keys."""
    keys = []
    for name, (color, dashes) in _CEILINGS.items():
        lines = [line for line in ax.lines if line in _OWNERS and line.get_label() == name]
        is_shared = len(lines) == 1 and all(name in each.ceilings for each in series)
        for line in lines:
            line.set(color=color if is_shared else _OWNERS[line], linewidth=1.2 if is_shared else 0.7)
        if lines:
            keys.append(Line2D([], [], color=color, ls=dashes, lw=lines[0].get_linewidth(), label=name))
    return keys


def _keys(series: Sequence[Spread]) -> list[Line2D]:
    keys = []
    if any(each.trend for each in series):
        keys.append(Line2D([], [], color=INK, ls=":", lw=0.8, label="fit"))
    if any(each.is_sampled for each in series):
        keys.append(Line2D([], [], color=INK, alpha=0.2, lw=5, solid_capstyle="butt", label="5% to 95%"))
        keys.append(Line2D([], [], color=INK, marker="_", ls="", ms=5, label="maximum"))
    if any(each.partial.any() for each in series):
        keys.append(Line2D([], [], color=INK, marker="^", ls="", ms=6, mfc="white", label="only a lower bound"))
    return keys


def _frame(ax: Axes, series: Sequence[Spread], scaling: Scaling) -> None:
    x = np.concatenate([each.x for each in series])
    if scaling == "linear":
        ax.set_yscale("linear")
        ax.autoscale(axis="y")
    else:
        ceiling = max((y for each in series for one in each.ceilings.values() for y in one.values()), default=0)
        most = max(1, *(each.most.max() for each in series))
        least = max(1, min(np.where(each.partial, each.median, each.low).min() for each in series))
        top = max(most, min(ceiling, most * _HEADROOM))
        margin = max(1.3, math.pow(top / least, 0.04))
        ax.set_ylim(least / margin, top * margin)
        ax.set_yscale("log")
    ax.set_xscale("log" if scaling == "log-log" else "linear")
    if scaling != "log-log":
        whole = bool(np.all(x % 1 == 0))
        ax.xaxis.set_major_locator(MaxNLocator(integer=whole, nbins="auto", steps=(1, 2, 5, 10), min_n_ticks=1))
    elif x.max() < 1000 * x.min():  # too few powers of ten to read the axis by
        steps = range(1, 10) if x.max() < 5 * x.min() else (1, 2, 5)
        ax.xaxis.set(major_locator=LogLocator(subs=steps), minor_formatter=NullFormatter())
        ax.xaxis.set_major_formatter("{x:g}")
