"""The weights that a descent has tuned, beside those from which it started."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.plotting.scales import Kind, Scale
from pathtrace.plotting.style import INK, LINES, Display, axes_or_new, styled


def draw_weights(ax: Axes | None, tuned: FloatArray, start: FloatArray, kind: Kind) -> Display:
    numbers, both = np.arange(1, len(tuned) + 1), np.append(tuned, start)
    lo, hi = min(0.0, both.min()), max(0.0, both.max())
    scale = Scale.fitting(lo, hi if hi > lo else 1, both, kind)
    with styled(ax):
        ax = axes_or_new(ax)
        ax.stairs(start, np.append(0, numbers) + 0.5, baseline=None, color=INK, ls="--", label="start")
        ax.vlines(numbers, start, tuned, color=LINES[0], lw=0.6)
        ax.plot(numbers, tuned, "o", ms=3.5, color=LINES[0], clip_on=False, zorder=3, label="tuned")
        scale.apply(ax, "y")
        ax.set(xlabel="$k$", ylabel=r"weight $\alpha_k$", xlim=(0.5, len(tuned) + 0.5))
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0.2)
    return Display(ax)
