"""Workload C: cross-validation beside scikit-learn's grids on the same folds, and tuning beside a trace."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNetCV, Lasso, LassoCV
from sklearn.model_selection import cross_val_score

import pathtrace as pt
from benchmarks import paths, tables
from benchmarks.tables import Table
from benchmarks.timing import Row, alone, duration, race
from pathtrace.estimators import ExactElasticNetCV

RATIOS = [0.1, 0.5, 0.7, 0.9, 0.95, 0.99, 1]
SEEDS, PLANE_SEEDS = range(3), range(16)
# Each has its shape, its folds and its target.
LASSOS = {
    "tall": ((20_000, 200), 5, 2),
    "wide": ((500, 5000), 5, 2),
    "sparse": ((1000, 10_000), 5, 5),
    "leave one out": ((200, 50), 200, 1),
}


def table(name: str, shape: tuple[int, int], seed: int = 0) -> Table:
    rng = np.random.default_rng(seed)
    X = sparse.csr_array(rng.poisson(0.02, shape)) if name == "sparse" else rng.standard_normal(shape)
    return X, X[:, :20] @ rng.standard_normal(20) + rng.standard_normal(shape[0])


def lasso_job(instance: tuple[str, tuple[int, int]], **options: Any) -> Callable[[], Any]:
    return partial(ExactElasticNetCV(l1_ratio=1, cv=5, **options).fit, *table(*instance))


def beside_lasso_cv(data: Table, folds: int = 5) -> tuple[float, float]:
    """Both times, once our error is seen to be no larger than the true one at the grid's alpha."""
    exact, grid = ExactElasticNetCV(l1_ratio=1, cv=folds), LassoCV(cv=folds)
    (ours, _), (theirs, _) = race(partial(exact.fit, *data), partial(grid.fit, *data), budget=6)
    accurate = Lasso(grid.alpha_, tol=1e-10, max_iter=100_000)
    error = -cross_val_score(accurate, *data, cv=folds, scoring="neg_mean_squared_error").mean()
    if not exact.mse_ * (1 - exact.tol) <= exact.mse_lower_bound_ <= error:
        raise AssertionError(f"{exact.mse_lower_bound_} to {exact.mse_}, against the grid's {error}")
    return ours, theirs


def beside_net_cv(data: Table, **options: Any) -> tuple[float, float]:
    exact, grid = ExactElasticNetCV(cv=5), ElasticNetCV(l1_ratio=RATIOS, cv=5, **options)
    (ours, _), (theirs, _) = race(partial(exact.fit, *data), partial(grid.fit, *data))
    if not exact.mse_ * (1 - exact.tol) <= exact.mse_lower_bound_:
        raise AssertionError(f"the gap is open, from {exact.mse_lower_bound_} to {exact.mse_}")
    if options and not exact.mse_lower_bound_ <= grid.mse_path_.mean(axis=-1).min():
        raise AssertionError(f"an accurate grid is below the bound {exact.mse_lower_bound_}")
    return ours, theirs


def trend(seed: int) -> tuple[float, float]:
    draw = np.random.default_rng(seed).standard_normal
    b, b_val = (np.sin(np.arange(400) / 8) + 0.3 * draw(400) for _ in range(2))

    def along_ray(work: Callable[..., Any]) -> Any:
        problem = pt.FusedLasso(None, b, b_val=b_val, D=pt.penalties.differences(400, 2))
        return work(problem, problem.ray())

    (ours, best), (theirs, _) = race(partial(along_ray, pt.tune), partial(along_ray, pt.trace))
    assert best.converged
    return ours, theirs


def long_signal(seed: int) -> tuple[float, float]:
    """Each selection is on a partition that is new, and is timed without its trace."""
    job, times = partial(paths.along_ray, pt.FusedLasso, None, paths.signal(10**6, seed), 10**6 - 1), []
    for _ in range(3):
        ((tracing, part),) = race(job, budget=1e-9)
        ((selecting, _),) = race(partial(part.select, "bic"), budget=1e-9)
        times.append((selecting, tracing))
    return tuple(np.min(times, axis=0))


def as_long(times: Sequence[tuple[float, float]], peer: str) -> str:
    """The ratio and the times of the first instance, and then the other ratios in rising order."""
    ratios = [f"{ours / theirs:.2g}" if ours < 99 * theirs else f"{ours / theirs:.0f}" for ours, theirs in times]
    first = f"**{ratios[0]} times** as long as {peer} ({', '.join(map(duration, times[0]))})"
    others = ", ".join(sorted(ratios[1:], key=float))
    return f"{first}; other seeds: {others}" if others else first


def rows() -> Iterator[Row]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    ExactElasticNetCV(cv=2).fit(*paths.lasso_arrays(20, 70))
    for name, (shape, folds, target) in LASSOS.items():
        measured = as_long([beside_lasso_cv(table(name, shape, seed), folds) for seed in SEEDS], "`LassoCV`")
        if folds == 5:
            _, peak, _ = alone(lasso_job, ("wide", (60, 300)), (name, shape))
            yield f"C, {name}", f"{measured}; **{peak:.0f} MiB**", f"at most {target} times; 1 GiB"
        else:
            yield f"C, {name}", measured, f"at most {target} time"

    (long, _), (short, _) = race(*(lasso_job(("tall", (count, 200))) for count in (200_000, 20_000)), budget=12)
    yield "C, tall, 200,000 rows", as_long([(long, short)], "20,000 rows"), "at most 12 times"
    (two, _), (one, _) = race(*(lasso_job(("wide", (500, 5000)), n_jobs=count) for count in (2, 1)), budget=6)
    yield "C, wide, `n_jobs=2`", as_long([(two, one)], "one thread"), ""
    planes = [beside_net_cv(paths.lasso_arrays(60, 200, seed)) for seed in PLANE_SEEDS]
    yield "C, wide plane", as_long(planes, "`ElasticNetCV`"), "at most 30 times"
    yield "C, trend", as_long(list(map(trend, SEEDS)), "its trace"), "at most 3 times"
    yield "C, long signal", as_long(list(map(long_signal, SEEDS)), "its trace"), "at most 2 times"

    for name, data, target in (
        ("diabetes", load_diabetes(return_X_y=True), "below 1 time"),
        ("diabetes, raw", load_diabetes(return_X_y=True, scaled=False), "below 1 time"),
        ("200 x 50 Gaussian", tables.gaussian(), "at most 2 times"),
    ):
        yield f"plane, {name}", as_long([beside_net_cv(data, tol=1e-10, max_iter=100_000)], "`ElasticNetCV`"), target
    for name, make in tables.STRUCTURED.items():
        data = make()
        yield f"lasso, {name}, {' x '.join(map(str, data[0].shape))}", as_long([beside_lasso_cv(data)], "`LassoCV`"), ""
