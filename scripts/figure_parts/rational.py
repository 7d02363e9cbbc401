"""Measured counts, and the bounds on them, for two families with weights in the Hessian."""

import cvxpy as cp
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from pandas import DataFrame, concat

import pathtrace as pt
from pathtrace.plotting.style import LINES, PAGE_WIDTH, new_figure

SIZES, REPEATS = [2, 3, 4, 6, 8, 12], 10


def _misfit(theta: cp.Variable, rng: np.random.Generator) -> cp.Expression:
    """A Gaussian design of 2d rows, with coefficients and noise of its own."""
    A = rng.standard_normal((2 * theta.size, theta.size))
    return cp.sum_squares(A @ rng.standard_normal(theta.size) + rng.standard_normal(len(A)) - A @ theta) / (2 * len(A))


def fused_elastic_net(d: int, rng: np.random.Generator) -> pt.Problem:
    theta, alpha = cp.Variable(d), cp.Parameter(2, nonneg=True)
    penalty = alpha[0] * cp.norm1(cp.diff(theta)) + alpha[1] * cp.sum_squares(theta)
    return pt.from_cvxpy(cp.Problem(cp.Minimize(_misfit(theta, rng) + penalty)))


def two_sources(d: int, rng: np.random.Generator) -> pt.Problem:
    theta, alpha = cp.Variable(d), cp.Parameter(2, nonneg=True)
    misfits = alpha[0] * _misfit(theta, rng) + alpha[1] * _misfit(theta, rng)
    return pt.from_cvxpy(cp.Problem(cp.Minimize(misfits + cp.norm1(theta) / 4)))


def counts() -> tuple[Figure, DataFrame]:
    figure, tables = new_figure(PAGE_WIDTH, 2.5), []
    regions, boundaries, bounds = axes = figure.subplots(1, 3)
    for family, color in zip((fused_elastic_net, two_sources), LINES, strict=False):
        tables.append(table := pt.survey(family, SIZES, REPEATS, pt.Box(1e-2, 10)).summary)
        look = {"color": color, "marker": "o", "ms": 3, "label": family.__name__.replace("_", " ")}
        for ax, count in (regions, "T_path"), (boundaries, "M_path"):
            ax.plot(table.d, table[f"{count}_median"], **look)
            ax.plot(table.d, table[f"{count}_max"], color=color, linestyle=":")
            ax.set(yscale="log", ylabel=f"${count[0]}_\\mathrm{{path}}$: median and largest")
        bounds.plot(table.d, table.pdim_measured, **look)
    bounds.set(ylim=(0, None), ylabel="bound on the largest counts")
    bounds.legend(loc="lower right")
    for ax in axes:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set_xlabel("$d$")
    return figure, concat(tables).filter(regex="^(family|d|instances|[TM]_path_(median|max)|pdim_measured)$")


FIGURES = {"rational-counts": counts}
