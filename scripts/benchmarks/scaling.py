"""Time against the number of regions, for each engine. It writes docs/scaling.png."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pathtrace as pt
from benchmarks import boxes, paths, planes
from benchmarks.timing import Row, race
from pathtrace.plotting.style import new_figure, save, styled

PICTURE = Path(__file__).parents[2] / "docs" / "scaling.png"


def lasso(d: int) -> partial[pt.Partition]:
    return partial(paths.along_ray, pt.ElasticNet, *paths.lasso_arrays(2 * d, d), paths.LASSO[2 * d, d][0])


SERIES = {
    "F: fused lasso, whole box": ("p", boxes.job, (6, 8, 10, 12, 14)),
    "E: elastic-net plane": ("d", planes.job, (20, 50, 100)),
    "L: lasso path": ("d", lasso, (100, 1000)),
    "U: signal, one weight": ("n", paths.signal_job, (10**3, 10**4, 10**5, 10**6)),
}


def rows() -> Iterator[Row]:
    with styled():
        figure = new_figure(5.2, 3.6)
        ax = figure.add_subplot(xscale="log", yscale="log", xlabel=r"regions, $T_\mathrm{path}$", ylabel="seconds")
        for (name, (symbol, job, sizes)), marker in zip(SERIES.items(), "osD^", strict=True):
            job(sizes[0])()
            points = [(len(part), seconds) for size in sizes for seconds, part in race(job(size), budget=1)]
            (line,) = ax.plot(*zip(*points, strict=True), marker=marker, label=name)
            ax.annotate(
                f"${symbol}$ = {sizes[-1]:,}",
                points[-1],
                (0, 5),
                textcoords="offset points",
                ha="right",
                color=line.get_color(),
            )
        ax.margins(0.1)
        ax.legend(loc="lower right")
        save(figure, PICTURE)
    yield "scaling", f"drawn in {PICTURE.parent.name}/{PICTURE.name}", ""
