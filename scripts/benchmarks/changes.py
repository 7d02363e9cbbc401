"""Least-squares change points of 10⁵ points, beside the fused lasso's path on the same signal."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import pathtrace as pt
from benchmarks.timing import Row, duration, race

POINTS = 10**5
COUNTS = None, 1, 10, 101, 1001, 20_001


def signals() -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    noise, steps = rng.standard_normal(POINTS), np.repeat(rng.standard_normal(POINTS // 50), 50)
    return {
        "4 levels": np.repeat([0, 5, 0, 2], POINTS // 4) + noise,
        "2,000 levels": 3 * steps + noise,
        "2,000 levels, rounded": (steps + noise).round(1),
        "1,000 equal bumps": np.tile(np.repeat([0, 5], 50), POINTS // 100) + noise,
        "Poisson counts": rng.poisson(np.repeat([1, 3, 2, 5], POINTS // 4)),
        "a random walk": noise.cumsum(),
        "a noisy ramp": np.arange(POINTS) / 1000 + noise,
    }


def rows() -> Iterator[Row]:
    for name, signal in signals().items():
        ours = [partial(pt.change_points, signal, method="least-squares", count=count) for count in COUNTS]
        *times, fused = (
            time for time, _ in race(*ours, partial(pt.change_points, signal, method="fused-lasso"), budget=1)
        )
        ratios = f"**{min(times) / fused:.2f} to {max(times) / fused:.2f} times** as long as the fused lasso by BIC"
        seconds = f"({duration(min(times))} to {duration(max(times))}, {duration(fused)})"
        yield f"change points, {name}", f"{ratios} {seconds}", "seconds"
