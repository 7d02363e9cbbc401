"""ExactElasticNetCV beside scikit-learn's ElasticNetCV, on the same five folds."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.linear_model import ElasticNetCV, LassoCV

from pathtrace.estimators import ExactElasticNetCV

RATIOS = [0.1, 0.5, 0.7, 0.9, 0.95, 0.99, 1]
REPEATS = 3


def beside_lasso_cv(name: str, rows: int, columns: int, folds: int, target: int) -> tuple[str, str, str]:
    draw = np.random.default_rng(0).standard_normal
    X = draw((rows, columns))
    y = X[:, :20] @ draw(20) + draw(rows)
    exact, grid = ExactElasticNetCV(l1_ratio=1, cv=folds), LassoCV(cv=folds)
    ours, theirs = np.min([[_seconds(model, X, y) for model in (exact, grid)] for _ in range(REPEATS)], axis=0)
    measured = f"{ours / theirs:.1f} times its time ({ours:.2f} s, {theirs:.2f} s)"
    errors = f"CV error {exact.mse_:.7g}, {grid.mse_path_.mean(axis=-1).min():.7g}"
    return f"C, {name}, beside LassoCV", f"{measured}; {errors}", f"at most {target}"


def gaussian() -> tuple[np.ndarray, np.ndarray]:
    """200 x 50, with ten Gaussian coefficients and unit noise."""
    draw = np.random.default_rng(0).standard_normal
    X = draw((200, 50))
    return X, X[:, :10] @ draw(10) + draw(200)


def rows() -> Iterator[tuple[str, str, str]]:
    workloads = [
        ("diabetes", load_diabetes(return_X_y=True), "below 1"),
        ("diabetes, raw", load_diabetes(return_X_y=True, scaled=False), "below 1"),
        ("200 x 50 Gaussian", gaussian(), "at most 2"),
    ]
    for name, data, target in workloads:
        exact, grid = ExactElasticNetCV(cv=5), ElasticNetCV(l1_ratio=RATIOS, cv=5, tol=1e-10, max_iter=100_000)
        ours, theirs = np.min([[_seconds(model, *data) for model in (exact, grid)] for _ in range(REPEATS)], axis=0)
        error = grid.mse_path_.mean(axis=-1).min()
        if not exact.mse_ * (1 - exact.tol) <= exact.mse_lower_bound_ <= error:
            raise AssertionError(f"{name}: {exact.mse_lower_bound_} to {exact.mse_}, against the grid's {error}")
        measured = f"{ours / theirs:.2f} times its time ({ours:.2f} s, {theirs:.2f} s)"
        yield f"tuning {name}, beside ElasticNetCV", f"{measured}; CV error {exact.mse_:.7g}, {error:.7g}", target
    yield beside_lasso_cv("20,000 x 200", 20_000, 200, folds=5, target=2)
    yield beside_lasso_cv("200 x 50, leave one out", 200, 50, folds=200, target=1)


def _seconds(model: Any, X: np.ndarray, y: np.ndarray) -> float:
    start = time.process_time()
    model.fit(X, y)
    return time.process_time() - start
