"""Section 8.2 from end to end: a weight for each edge of a signal, learned from N signals and tried on fresh ones."""

import numpy as np
from matplotlib.figure import Figure
from pandas import DataFrame, concat

import pathtrace as pt
from pathtrace.plotting.style import INK, LINES, PAGE_WIDTH, new_figure

RUNS = [10, 15, 15, 10]
SIZES, SHOWN, REPEATS, HELD_OUT = [1, 2, 4, 8, 16, 32, 64, 128], 64, 3, 500
BOX = pt.Box(0, 20)


def signals(count: int, seed: int) -> list[pt.Problem]:
    """Each has its own four levels, and is measured twice."""
    rng, size = np.random.default_rng(seed), sum(RUNS)
    truths = (np.repeat(rng.standard_normal(len(RUNS)), RUNS) for _ in range(count))
    pairs = (truth + rng.standard_normal((2, size)) / 2 for truth in truths)
    return [pt.FusedLasso(None, b, b_val=b_val) for b, b_val in pairs]


def spatial() -> tuple[Figure, DataFrame]:
    figure, fresh, rows = new_figure(PAGE_WIDTH, 2.6), signals(HELD_OUT, REPEATS), []
    left, right = figure.subplots(1, 2)

    def held_out(alpha: np.ndarray) -> float:
        return float(np.mean([problem.loss(alpha) for problem in fresh]))

    for seed in range(REPEATS):
        for N in SIZES:
            best = pt.tune(signals(N, seed), BOX, method="local")
            rows.append({"seed": seed, "N": N, "tuned": held_out(best.alpha), "common": held_out(best.start)})
            if (seed, N) == (0, SHOWN):
                best.plot(left, scale="linear")
                weights = DataFrame({"edge": np.arange(1, len(best.alpha) + 1), "weight": best.alpha})
    losses, steps = DataFrame(rows), np.cumsum(RUNS)[:-1]
    for step in steps:
        left.axvline(step, color=LINES[1], lw=5, alpha=0.3, zorder=0)
    for column, label, color in ("common", "best common weight", INK), ("tuned", "a weight for each edge", LINES[0]):
        by_size = losses.groupby("N")[column]
        right.fill_between(SIZES, by_size.min(), by_size.max(), color=color, alpha=0.15, lw=0)
        right.plot(SIZES, by_size.mean(), "o-", ms=3, color=color, label=label)
    informed = held_out(np.where(np.isin(weights.edge, steps), 0, 20))
    right.axhline(informed, color=LINES[1], ls=":", label="told where the steps are")
    right.set(xscale="log", xticks=SIZES, xticklabels=SIZES, xlabel="training signals $N$", ylabel="held-out loss")
    right.tick_params(axis="x", which="minor", bottom=False)
    right.legend(loc="upper right")
    return figure, concat([losses.assign(informed=informed), weights])


FIGURES = {"spatial-weights": spatial}
