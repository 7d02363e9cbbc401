"""Measured counts beside their ceilings, and the bounds that follow from each."""

from dataclasses import replace
from functools import cache

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from pandas import DataFrame, concat

import pathtrace as pt
from pathtrace.experiments.surveys import Survey
from pathtrace.plotting.style import INK, LINES, PAGE_WIDTH, new_figure

SIZES = {"elastic-net": [2, 3, 4, 6, 8, 12, 16, 20, 24, 32, 40], "fused-lasso": range(3, 13)}
FAMILIES = {"elastic-net": ("gaussian", "correlated", "wide"), "fused-lasso": ("gaussian", "correlated", "signal")}
TITLES = {"elastic-net": r"Elastic net over $[10^{-3}, 10]^2$", "fused-lasso": "Fused lasso over the whole orthant"}
SCALES = {"elastic-net": "log-log", "fused-lasso": "log"}
FITTED_FROM = {"elastic-net": 12, "fused-lasso": 6}
LARGEST_D = {"signal": 9}  # its boundaries coincide, which takes exact arithmetic to show

ORDERS = {
    "order_6.1": {"label": "Theorem 6.1", "color": LINES[3], "linestyle": "-."},
    "order_4.1": {"label": "Theorem 4.1, optimality conditions", "color": LINES[2], "linestyle": ":"},
    "order_7.2_worst": {"label": "Theorem 7.2, worst case", "color": INK},
    "order_7.2_measured": {"label": "Theorem 7.2, measured", "color": LINES[0], "marker": "o", "ms": 3},
}
EXPLICIT = {
    "pdim_worst": {"label": "upper bound, all instances", "color": INK},
    "pdim_measured": {"label": "upper bound, measured counts", "color": LINES[0], "marker": "o", "ms": 3},
    "pdim_lower": {"label": "lower bound, all instances", "color": LINES[1], "linestyle": "--"},
}


@cache
def surveyed(problem: str) -> Survey:
    sizes = {family: [d for d in SIZES[problem] if d <= LARGEST_D.get(family, d)] for family in FAMILIES[problem]}
    return Survey(tuple(row for family, d in sizes.items() for row in pt.survey(f"{problem}:{family}", d).records))


@cache
def summary(problem: str) -> DataFrame:
    return surveyed(problem).summary


def briefly_named(survey: Survey) -> Survey:
    """Each panel's title names the problem, so its legend need not."""
    return Survey(tuple(replace(row, family=row.family.partition(":")[2]) for row in survey.records))


def counts() -> tuple[Figure, DataFrame]:
    figure = new_figure(PAGE_WIDTH, 5.6)
    for column, problem, letters in zip(figure.subplots(2, 2).T, SIZES, ("ac", "bd"), strict=True):
        for ax, count, letter in zip(column, ("T_path", "M_path"), letters, strict=True):
            display = briefly_named(surveyed(problem)).plot(
                ax, count=count, scale=SCALES[problem], start=FITTED_FROM[problem]
            )
            if (problem, count) == ("fused-lasso", "M_path"):
                display.legend.get_texts()[0].set_text("the paper's ceiling (false)")
            ax.set_title(f"({letter}) {TITLES[problem]}")
    table = concat(map(summary, SIZES)).filter(regex="^(family|domain|d|m|instances|over_budget|[TM]_path.*)$")
    fits = concat(surveyed(problem).growth(start=start) for problem, start in FITTED_FROM.items())
    closer = fits.drop_duplicates("family").set_index("family")[["model", "rate", "low", "high"]]
    return figure, table.join(closer.add_prefix("T_path_growth_"), on="family")


def bounds() -> tuple[Figure, DataFrame]:
    figure, tables = new_figure(PAGE_WIDTH, 5.2), []
    for (upper, lower), problem, letters in zip(figure.subplots(2, 2).T, SIZES, ("ac", "bd"), strict=True):
        tables.append(table := DataFrame(_bounds_at(problem, d) for d in SIZES[problem]))
        _draw_curves(upper, table, ORDERS)
        name = problem.replace("-", " ").capitalize()
        upper.set(yscale="log", ylabel="order, with constant 1", title=f"({letters[0]}) {name}: orders, not bounds")
        upper.set_ylim(top=150 * table["order_6.1"].max())
        _draw_curves(lower, table, EXPLICIT)
        lower.set(ylim=(0, None), ylabel="pseudo-dimension", title=f"({letters[1]}) {name}: proven bounds")
    return figure, concat(tables)


def _bounds_at(problem: str, d: int) -> dict[str, object]:
    """The measured bounds are the largest over the families."""
    ceilings, measured = pt.bounds.ceilings(problem, d), summary(problem).query("d == @d")
    if problem == "elastic-net":
        structure, whole_class = (d, 3**d, 3), pt.bounds.elastic_net(d)
    else:
        structure, whole_class = (d - 1, 3 ** (d - 1), 2), pt.bounds.fused_lasso(d)
    worst = pt.bounds.solution_path(ceilings.p, *ceilings.sharp)
    return {
        "problem": problem,
        "d": d,
        "order_6.1": pt.bounds.validation_loss(ceilings.p, d, *structure).order,
        "order_4.1": pt.bounds.first_order(ceilings.p, [d], 3 * d + 1, 2).order,
        "order_7.2_worst": worst.order,
        "order_7.2_measured": measured.order_measured.max(skipna=False),
        "pdim_worst": worst.pdim,
        "pdim_measured": measured.pdim_measured.max(skipna=False),
        "pdim_lower": whole_class.pdim_lower,
    }


def _draw_curves(ax: Axes, table: DataFrame, curves: dict[str, dict]) -> None:
    for column, look in curves.items():
        ax.plot(table.d, table[column], **look)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, nbins="auto", steps=(1, 2, 5, 10)))
    ax.set_xlabel("$d$")
    ax.legend(loc="upper left")


FIGURES = {"counts": counts, "bounds": bounds}
