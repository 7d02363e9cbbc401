"""A signal's points, with the levels that were fitted to its runs."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter, date2num
from matplotlib.ticker import FuncFormatter, MaxNLocator

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.plotting.style import GREY, LINES, Display, axes_or_new, plain, styled

_RULED, _RASTERISED = 20, 5_000


def draw_signal(ax: Axes | None, signal: pd.Series, stops: IntArray, levels: FloatArray) -> Display:
    """Rising numbers and dates are the axis itself. Any other labels name evenly spaced points."""
    index = _flat(signal.index)
    is_date = isinstance(index, pd.DatetimeIndex)
    is_axis = index.is_monotonic_increasing and (is_date or pd.api.types.is_any_real_numeric_dtype(index))
    if is_axis and is_date:
        x = date2num(index)
    elif is_axis:
        x = index.to_numpy(float)
    else:
        x = np.arange(len(index), dtype=float)
    changes = (x[stops[:-1] - 1] + x[stops[:-1]]) / 2
    many = len(x) > _RASTERISED
    with styled(ax):
        ax = axes_or_new(ax)
        ax.plot(x, signal.to_numpy(), ".", color=GREY, ms=1 if many else 4, mew=0, rasterized=many)
        ax.stairs(
            levels, np.concatenate([x[:1], changes, x[-1:]]), baseline=None, color=LINES[1], linewidth=1.5, zorder=3
        )
        if len(changes) <= _RULED:
            for change in changes:
                ax.axvline(change, color=GREY, linewidth=0.5, linestyle=":")
        ax.set(xlabel=plain(str(index.name or "position")), ylabel=plain(str(signal.name or "signal")))
        if is_axis and is_date:
            ax.xaxis_date()
            ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
        elif not is_axis:
            ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            ax.xaxis.set_major_formatter(
                FuncFormatter(lambda at, _: plain(str(index[int(at)])) if 0 <= at < len(x) else "")
            )
    return Display(ax)


def _flat(index: pd.Index) -> pd.Index:
    """Periods as their first moments, and labels of several levels as one text each."""
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp()
    if isinstance(index, pd.MultiIndex):
        name = ", ".join(str(level) for level in index.names if level is not None)
        return pd.Index([", ".join(map(str, labels)) for labels in index], name=name)
    return index
