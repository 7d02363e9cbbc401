"""A legend that hides no measured point, also on small axes."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from pathtrace.arithmetic.rationals import Array

# The sizes of type and the numbers of columns to try, in order.
_LAYOUTS = (8, 1), (7, 1), (7, 2), (6, 1), (6, 2)
# Shares of the axes: the most that a legend should take of their height and width, and its clearance.
_TALLEST, _WIDEST, _CLEARANCE = 0.6, 0.97, 0.04
# The most that the range of the vertical axis is multiplied by.
_MOST_STRETCH = 3.0
_LOOK: dict[str, Any] = {
    "loc": "upper left",
    "frameon": True,
    "edgecolor": "none",
    "framealpha": 0.85,
    "labelspacing": 0.2,
    "borderpad": 0.2,
    "borderaxespad": 0.3,
    "columnspacing": 0.8,
    "handlelength": 1.6,
    "handletextpad": 0.5,
}


def clear_legend(ax: Axes, handles: Sequence[Line2D], curves: Sequence[Array]) -> Legend:
    """Put the legend at the top left, and raise the top of the axes until these (n, 2) curves pass beneath it."""

    def made(layout: tuple[int, int]) -> Legend:
        labels = [str(handle.get_label()) for handle in handles]  # which keeps one that starts with an underscore
        legend = ax.legend(handles, labels, fontsize=layout[0], ncols=layout[1], **_LOOK)
        legend.set_in_layout(False)
        return legend

    @cache
    def excess(layout: tuple[int, int]) -> tuple[float, float]:
        box = made(layout).get_window_extent().transformed(ax.transAxes.inverted())
        return max(box.x1 - _WIDEST, 0), max(box.height - _TALLEST, 0)

    ax.autoscale_view()
    legend = made(next((one for one in _LAYOUTS if not any(excess(one))), None) or min(_LAYOUTS, key=excess))
    box = legend.get_window_extent().transformed(ax.transAxes.inverted())
    highest = max(_highest(ax, curve, box.x1 + _CLEARANCE) for curve in curves)
    stretch = highest / max(box.y0 - _CLEARANCE, 1 / _MOST_STRETCH)
    if stretch > 1:
        with np.errstate(over="ignore"):
            top = ax.transData.inverted().transform(ax.transAxes.transform((0, stretch)))[1]
        ax.set_ylim(top=min(top, 1e305))
    return legend


def _highest(ax: Axes, curve: Array, right: float) -> float:
    """How high a curve gets to the left of a place, both as shares of the axes."""
    x, y = ax.transAxes.inverted().transform(ax.transData.transform(curve)).T
    return float(np.max([0, *y[x <= right], np.interp(right, x, y, left=0, right=0)]))
