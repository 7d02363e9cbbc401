"""Workloads L and U: the lasso, and the fused lasso with one weight, beside scikit-learn's `lars_path`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import pathtrace as pt
from benchmarks.timing import Row, alone, counted, duration, faster, fell_back, race

# For each shape, its knots and its targets.
LASSO = {
    (200, 100): (106, "5 times"),
    (2000, 1000): (1058, "5 times"),
    (200, 2000): (314, "3 times; 5 times"),
    (400, 5000): (596, ""),
}


def along_ray(kind: Any, A: Any, b: np.ndarray, knots: int) -> pt.Partition:
    problem = kind(A, b)
    return counted(pt.trace(problem, problem.ray()), knots + 1, knots)


def lasso_arrays(m: int, d: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    draw = np.random.default_rng(seed).standard_normal
    A = draw((m, d))
    return A, A[:, : d // 10] @ draw(d // 10) + draw(m)


def signal(n: int, seed: int = 0) -> np.ndarray:
    draw = np.random.default_rng(seed).standard_normal
    return np.repeat(draw(n // 50), 50) + draw(n)


def signal_job(n: int) -> Callable[[], pt.Partition]:
    return partial(along_ray, pt.FusedLasso, None, signal(n), n - 1)


def beside_lars(ours: Callable[[], pt.Partition], A: np.ndarray, b: np.ndarray) -> str:
    """The peer has the better of its times with and without a Gram matrix."""
    from sklearn.linear_model import lars_path

    peers = (partial(lars_path, A, b, method="lasso", Gram=gram, max_iter=10**5) for gram in (None, True))
    (seconds, part), *theirs = race(ours, *peers)
    return f"{faster(seconds, min(time for time, _ in theirs), '`lars_path`')}; {fell_back(part)}"


def rows() -> Iterator[Row]:
    for (m, d), (knots, target) in LASSO.items():
        job = partial(along_ray, pt.ElasticNet, *lasso_arrays(m, d), knots)
        job()
        yield f"L, {m} x {d}", beside_lars(job, *lasso_arrays(m, d)), target

    data = pt.datasets.fused_gaussian(300, 299).arguments
    sums = np.column_stack([np.cumsum(data["A"][:, ::-1], axis=1)[:, ::-1], data["b"]])
    lasso = sums[:, 1:] - np.outer(sums[:, 0], sums[:, 0] @ sums[:, 1:]) / (sums[:, 0] @ sums[:, 0])
    job = partial(along_ray, pt.FusedLasso, data["A"], data["b"], 371)
    yield "U, d = 300", beside_lars(job, lasso[:, :-1].copy(), lasso[:, -1].copy()), "1 time"

    signal_job(100)()
    (short, _), (sorting, _), (long, _) = race(signal_job(10**5), signal(10**5).argsort, signal_job(10**6))
    yield (
        "U, A = I, n = 10⁵",
        f"**{short / sorting:.0f} times** as long as `argsort` ({duration(short)})",
        "at most 50 times",
    )
    _, peak, exact = alone(signal_job, 100, 10**6)
    measured = f"**{long / short:.1f} times** as long as n = 10⁵ ({duration(long)}), **{peak:.0f} MiB**; {exact}"
    yield "U, A = I, n = 10⁶", measured, "at most 20 times; 1 GiB"
