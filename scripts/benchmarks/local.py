"""Workload C's spatial instance: 49 weights, tuned on 64 signals by the local method."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from figure_parts.spatial import BOX, RUNS, signals

import pathtrace as pt
from benchmarks.timing import Row, duration, race


def spatial(seed: int) -> Row:
    problems = signals(64, seed)
    told = np.where(np.isin(np.arange(1, sum(RUNS)), np.cumsum(RUNS)), 0, 20)
    informed = np.mean([problem.loss(told) for problem in problems])
    (ours, best), (theirs, common) = race(
        partial(pt.tune, problems, BOX, method="local"), partial(pt.tune, problems, pt.Segment(20, 0))
    )
    times = f"{ours / theirs:.0f} times as long as tuning that ({duration(ours)}, {duration(theirs)})"
    measured = f"a loss of **{best.loss:.3f}**, from {common.loss:.3f} at the best common weight; {times}"
    return f"C, spatial, seed {seed}", measured, f"at most {informed:.3f}, in a few seconds"


def rows() -> Iterator[Row]:
    yield from map(spatial, range(3))
