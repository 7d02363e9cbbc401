"""Maps of the three problems, a small map with its equations, and a path with its dual."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas import DataFrame, concat
from sklearn.datasets import load_diabetes

import pathtrace as pt
from pathtrace.plotting.style import COLUMN_WIDTH, PAGE_WIDTH, new_figure


def elastic_net_map() -> tuple[Figure, DataFrame]:
    problem = pt.ElasticNet(*load_diabetes(return_X_y=True, scaled=False), standardize=True)
    part = pt.trace(problem, pt.Box([0.01, 1e-4], [50, 10]))
    figure, _ = _two_views(part, f"Elastic net on the diabetes data: {_counts(part)}", "support", "support size")
    return figure, _outlines(part)


def fused_lasso_map() -> tuple[Figure, DataFrame]:
    odd = np.arange(1, 10) % 2
    part = pt.trace(pt.datasets.fused_gaussian(10, 3), pt.Slice(0, [odd, 1 - odd], 0.1, 100))
    figure, axes = _two_views(
        part, f"A slice of the weighted fused lasso, $d = 10$: {_counts(part)}", "loss", "validation loss"
    )
    for ax in axes:
        ax.set(xlabel=r"$\alpha_1 = \alpha_3 = \cdots = \alpha_9$", ylabel=r"$\alpha_2 = \alpha_4 = \cdots = \alpha_8$")
    x, y = (grid.ravel() for grid in np.meshgrid(*[np.geomspace(0.1, 100, 33)] * 2))
    losses = DataFrame({"x": x, "y": y, "loss": part.loss(t=np.column_stack([x, y]))})
    return figure, concat([_outlines(part), losses]).convert_dtypes()


def group_lasso_map() -> tuple[Figure, DataFrame]:
    draw, odd = np.random.default_rng(4).standard_normal, np.array([1, 0, 1, 0, 1])
    A = draw((20, 15)) + draw((20, 1))
    problem = pt.GroupLasso(A, A @ draw(15) + draw(20), groups=np.repeat(range(1, 6), 3))
    part, path = pt.trace(problem, pt.Slice(0, [odd, 1 - odd], 6, 200)), pt.trace(problem, pt.Segment(105, 0))
    figure = new_figure(PAGE_WIDTH, 3.3)
    left, right = figure.subplots(1, 2, width_ratios=(1.1, 1))
    part.plot(left, labels=True)
    left.set(xlabel=r"$\alpha_1 = \alpha_3 = \alpha_5$", ylabel=r"$\alpha_2 = \alpha_4$")
    left.set_title("(a) Active groups, marked +", loc="left")
    lines = path.plot(right, scale="linear").lines
    right.set_title("(b) With one common weight", loc="left")
    figure.suptitle("Weighted group lasso, five groups of three columns", fontsize=10)
    return figure, concat([_outlines(part).assign(panel="a"), _curves(lines).assign(panel="b")]).convert_dtypes()


def small_partition() -> tuple[Figure, DataFrame]:
    part = pt.trace(pt.FusedLasso(None, [0, 5, 4]), pt.Box(0, [4, 1.5]))
    figure = new_figure(COLUMN_WIDTH, 3.2)
    display = part.plot(figure.add_subplot(), labels=True, equations=True)
    display.ax.set_title(r"$\mathrm{sign}(D\theta)$ for the fused lasso with $A = I$, $b = (0, 5, 4)$", fontsize=9)
    return figure, _outlines(part)


def path_and_dual() -> tuple[Figure, DataFrame]:
    draw = np.random.default_rng(1).standard_normal
    problem = pt.FusedLasso(draw((8, 5)), draw(8))
    part, figure = pt.trace(problem, problem.ray()), new_figure(PAGE_WIDTH, 2.8)
    left, right = figure.subplots(1, 2)
    primal, dual = part.plot(left, scale="linear"), part.plot(right, dual=True, scale="linear")
    left.set_title("(a) Fused lasso with one weight, $d = 5$")
    right.set_title(r"(b) Its dual: $\theta_{j+1} \neq \theta_j$ only where $|u_j| = \alpha$")
    return figure, concat([_curves(primal.lines).assign(panel="a"), _curves(dual.lines).assign(panel="b")])


def _two_views(part: Any, title: str, color: str, subject: str) -> tuple[Figure, list[Axes]]:
    figure = new_figure(PAGE_WIDTH, 3.2)
    left, right = figure.subplots(1, 2)
    part.plot(left).ax.set_title("(a) By sign pattern")
    part.plot(right, color).ax.set_title(f"(b) By {subject}")
    figure.suptitle(title, fontsize=10)
    return figure, [left, right]


def _counts(part: Any) -> str:
    counts = part.complexity()
    return rf"$T_\mathrm{{path}} = {counts.T_path}$, $M_\mathrm{{path}} = {counts.M_path}$"


def _outlines(part: Any) -> DataFrame:
    return concat(
        DataFrame({"region": region.index, "pattern": pattern, "part": number, "x": polygon[:, 0], "y": polygon[:, 1]})
        for region in part.regions
        for pattern in ["(" + "".join("0+-"[sign] for sign in region.signs) + ")"]
        for number, polygon in enumerate(region.polygons())
    )


def _curves(lines: list[Any]) -> DataFrame:
    tables = (DataFrame({"curve": k, "x": line.get_xdata(), "y": line.get_ydata()}) for k, line in enumerate(lines, 1))
    return concat(tables).dropna()


FIGURES = {
    "elastic-net-map": elastic_net_map,
    "fused-lasso-map": fused_lasso_map,
    "group-lasso-map": group_lasso_map,
    "small-partition": small_partition,
    "path-and-dual": path_and_dual,
}
