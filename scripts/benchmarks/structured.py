"""Workload S: tied, wide and banded data, each beside the same job on generic data or beside a solver."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import pathtrace as pt
from benchmarks import boxes, paths, planes
from benchmarks.timing import Row, alone, counted, duration, fell_back, race

Job = Callable[[], pt.Partition]

# For each length of the rounded signal, its knots.
ROUNDED = {10**4: 4188, 10**5: 27_463, 10**6: 182_057}
# For each order of differences: the length of the signal, its knots, and the target.
TRENDS = {2: ("trend", 1000, 2056, "1 time"), 3: ("quadratic trend", 500, 1595, "10 times")}


def rounded_job(n: int) -> Job:
    return partial(paths.along_ray, pt.FusedLasso, None, paths.signal(n).round(1), ROUNDED[n])


def tuned_job(size: tuple[int, int]) -> Callable[[], Any]:
    """Tuning the ray of a signal of n points, rounded to so many decimals, against a second draw of its noise."""
    n, decimals = size
    levels = np.repeat(np.random.default_rng(0).standard_normal(n // 50), 50)
    b, b_val = paths.signal(n).round(decimals), (levels + np.random.default_rng(1).standard_normal(n)).round(decimals)

    def run() -> float:
        problem = pt.FusedLasso(None, b, b_val=b_val)
        best = pt.tune(problem, problem.ray())
        assert best.converged
        return best.loss

    return run


def denoising_box() -> pt.Partition:
    draw = np.random.default_rng(0).standard_normal
    part = pt.trace(pt.FusedLasso(None, np.repeat(draw(4), 3)[:11] + draw(11)), pt.Box(0.01, 1000))
    assert part.complexity().T_path == 4779
    return part


def plane(A: np.ndarray, b: np.ndarray, lo: float, counts: tuple[int, int], **options: Any) -> Job:
    return lambda: counted(pt.trace(pt.ElasticNet(A, b, **options), pt.Box(lo, 10)), *counts)


def twin() -> tuple[Job, Job]:
    A, b = planes.arrays(20)
    return plane(np.column_stack([A[:, :-1], A[:, 0]]), b, 1e-3, (127, 226)), planes.job(20)


def one_hot() -> tuple[Job, Job]:
    rng = np.random.default_rng(0)
    codes = np.eye(5)[np.arange(300) % 5], np.eye(4)[rng.integers(4, size=300)]
    A = np.column_stack([*codes, rng.standard_normal((300, 3))])
    b = A @ rng.standard_normal(12) + rng.standard_normal(300)
    blurred = A + 0.1 * rng.standard_normal(A.shape)
    return plane(A, b, 0, (24, 34), intercept=True), plane(blurred, b, 0, (22, 30), intercept=True)


def wide_corner() -> tuple[Job, Job]:
    A, b = paths.lasso_arrays(20, 40)
    return plane(A, b, 0, (405, 754)), plane(A, b, 1e-3, (376, 700))


def wave(n: int, order: int) -> tuple[np.ndarray, Any]:
    """A noisy sine, and the differences of that order."""
    b = np.sin(4 * np.pi * np.arange(n) / n) + 0.3 * np.random.default_rng(0).standard_normal(n)
    return b, pt.penalties.differences(n, order)


def trend(b: np.ndarray, D: Any, knots: int) -> pt.Partition:
    return paths.along_ray(partial(pt.FusedLasso, D=D), None, b, knots)


def solves(b: np.ndarray, D: Any, lo: float = 1, hi: float = 1000) -> None:
    """What a user does instead: CVXPY with Clarabel, at 100 weights."""
    import cvxpy as cp

    theta, weight = cp.Variable(len(b)), cp.Parameter(nonneg=True)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(b - theta) / 2 + weight * cp.norm1(D @ theta)))
    for weight.value in np.geomspace(lo, hi, 100):
        problem.solve(solver=cp.CLARABEL)


def beside(job: Job, baseline: Callable[[], Any], name: str) -> str:
    (ours, part), (theirs, _) = race(job, baseline, budget=2)
    return f"**{ours / theirs:.2g} times** as long as {name} ({duration(ours)}, {duration(theirs)}); {fell_back(part)}"


def rows() -> Iterator[Row]:
    rounded_job(10**4)()
    yield "S, rounded", beside(rounded_job(10**5), paths.signal_job(10**5), "not rounded"), "at most 3 times"
    for name, job, sizes in (
        ("`trace`, rounded", rounded_job, [10**4, 10**5, 10**6]),
        ("`tune`, rounded", tuned_job, [(10**k, 1) for k in (4, 5, 6)]),
        ("`tune`, not rounded", tuned_job, [(10**k, 15) for k in (4, 5, 6)]),
    ):
        (short, short_peak, _), (long, peak, _) = (alone(job, sizes[0], size) for size in sizes[1:])
        growth = f"**{long / short:.1f} times** the time of n = 10⁵ ({duration(long)})"
        yield f"S, {name}, n = 10⁶", f"{growth}; {peak:.0f} MiB against {short_peak:.0f}", "at most 15 times"

    denoising_box(), boxes.job(6)()
    (ours, part), (theirs, other) = race(denoising_box, boxes.job(10), budget=2)
    measured = f"a region takes **{ours / len(part) * len(other) / theirs:.2g} times** as long as in F at p = 10"
    yield "S, denoising box", f"{measured}; {fell_back(part)}", "at most 3 times"

    for name, (job, baseline), other, target in (
        ("twin", twin(), "no twin", 10),
        ("one-hot", one_hot(), "blurred", 4),
        ("wide corner", wide_corner(), "[1e-3, 10]²", 10),
    ):
        job()
        yield f"S, {name}", beside(job, baseline, other), f"at most {target} times"

    for order, (name, n, knots, limit) in TRENDS.items():
        small = pt.FusedLasso(None, wave(20, order)[0], D=wave(20, order)[1])
        pt.trace(small, small.ray())
        b, D = wave(n, order)
        yield f"S, {name}", beside(partial(trend, b, D, knots), partial(solves, b, D), "100 solves"), f"at most {limit}"
