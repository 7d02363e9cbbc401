"""Guarantees, and the gap that they bound, against the number of instances."""

from collections.abc import Mapping

from matplotlib.axes import Axes

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.plotting.style import INK, LINES, Display, axes_or_new, styled

_CURVES = {
    "theorem": ("Theorem 7.2, on measured counts", "--", INK),
    "hoeffding": ("Hoeffding, on a grid only", ":", LINES[2]),
    "rademacher": ("Rademacher, on the whole domain", "s-", LINES[1]),
    "measured": ("largest gap measured", "o-", LINES[0]),
}


def draw_learning(ax: Axes | None, sizes: IntArray, shares: Mapping[str, FloatArray]) -> Display:
    with styled(ax):
        ax = axes_or_new(ax)
        for name, (label, style, color) in _CURVES.items():
            ax.loglog(sizes, shares[name], style, color=color, label=label)
        ax.set(xlabel="training instances $N$", ylabel="share of $H$", xticks=sizes, xticklabels=sizes)
        ax.set_ylim(bottom=min(values.min() for values in shares.values()) / 8 or None)
        ax.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
        ax.legend(loc="lower left")
    return Display(ax)
