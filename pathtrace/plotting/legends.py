"""A legend that hides no measured point, also on small axes. Positions here are shares of the axes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from pathtrace.arithmetic.arrays import FloatArray

# The sizes of type and the numbers of columns to try, in order, each with what it counts against a placement.
_LAYOUTS = {(8, 1): 0.0, (7, 1): 0.1, (7, 2): 0.2, (6, 1): 0.6, (6, 2): 0.7}
_CORNERS = "upper left", "upper right", "lower right"
# What it counts to cover a line that may be covered, and the room that is kept around the legend.
_COVERING, _CLEARANCE = 0.5, 0.04
_LOOK: dict[str, Any] = {
    "labelspacing": 0.2,
    "borderpad": 0.2,
    "borderaxespad": 0.3,
    "columnspacing": 0.8,
    "handlelength": 1.6,
    "handletextpad": 0.5,
}


class _Placement(NamedTuple):
    """`stretch` is what the range of the vertical axis must be multiplied by, away from the legend's side."""

    cost: float
    stretch: float
    corner: str
    layout: tuple[int, int]


def clear_legend(
    ax: Axes, handles: Sequence[Line2D], measured: Sequence[FloatArray], others: Sequence[FloatArray]
) -> Legend:
    """Put the legend in a corner, and widen the vertical range until the `measured` (n, 2) curves pass it.

    It covers the `others` only if avoiding them would squeeze the picture too much.
    """

    def made(layout: tuple[int, int], corner: str) -> Legend:
        labels = [str(handle.get_label()) for handle in handles]  # which keeps one that starts with an underscore
        type_size, columns = layout
        look: dict[str, Any] = _LOOK | {"loc": corner, "fontsize": type_size, "ncols": columns}
        legend = ax.legend(handles, labels, **look)
        legend.set_in_layout(False)
        return legend

    ax.autoscale_view()
    curves = [[_on_axes(ax, curve) for curve in group] for group in (measured, others)]
    placements: list[_Placement] = []
    for layout, cost in _LAYOUTS.items():
        if placements and min(placements).cost <= cost:
            break
        size = np.divide(made(layout, _CORNERS[0]).get_window_extent().size, ax.bbox.size) + _CLEARANCE
        for corner in _CORNERS:
            stretch, is_covering = _fit(corner, size, *curves)
            overflow = 10 * max(size[0] - 1, 0)
            total = cost + stretch - 1 + _COVERING * is_covering + overflow
            placements.append(_Placement(total, stretch, corner, layout))
    best = min(placements, key=lambda placement: placement.cost)
    ends = (0, best.stretch) if best.corner.startswith("upper") else (1 - best.stretch, 1)
    with np.errstate(over="ignore"):
        limits = ax.transData.inverted().transform(ax.transAxes.transform([(0, end) for end in ends]))[:, 1]
    ax.set_ylim(*np.minimum(limits, 1e305))
    return made(best.layout, best.corner)


def _on_axes(ax: Axes, curve: FloatArray) -> FloatArray:
    """Many points along a curve."""
    x, y = ax.transAxes.inverted().transform(ax.transData.transform(curve)).T
    along = np.union1d(x, np.linspace(x[0], x[-1], 64))
    return np.column_stack([along, np.interp(along, x, np.maximum(y, 0))])


def _fit(corner: str, size: FloatArray, measured: list[FloatArray], others: list[FloatArray]) -> tuple[float, bool]:
    """The stretch that clears a corner of the measured curves, and whether another curve then passes through it."""

    def heights(curves: list[FloatArray]) -> FloatArray:
        """Of the points in the legend's columns, measured from the side opposite to it."""
        x, y = np.concatenate([np.empty((0, 2)), *curves]).T
        is_beside = (x if corner.endswith("left") else 1 - x) <= size[0]
        return (y if corner.startswith("upper") else 1 - y)[is_beside]

    room = max(1 - size[1], 0.1)
    stretch = max(heights(measured).max(initial=0) / room, 1)
    passing = heights(others) / stretch
    return float(stretch), bool(((room < passing) & (passing < 1)).any())
