"""Workload R: weights in the Hessian. The folder of --data has biobjective.json."""

import json
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import cvxpy as cp
import numpy as np

import pathtrace as pt
from benchmarks.timing import Row, counted, duration, fell_back, race

_BOX = pt.Box(1e-3, 10)
_SOLVES = 100


def _data(d: int) -> tuple[np.ndarray, np.ndarray]:
    sample = pt.datasets.elastic_net_gaussian(d, d).sample
    return sample.A, sample.b


def _solve_at(model: cp.Problem, weights: list[Any]) -> None:
    (alpha,) = model.parameters()
    for alpha.value in map(np.array, weights):
        model.solve(solver="CLARABEL")


def two_ridges(d: int, T_path: int, M_path: int) -> Row:
    (A, b), theta, alpha = _data(d), cp.Variable(d), cp.Parameter(2, nonneg=True)
    ridges = alpha[0] * cp.sum_squares(theta[: d // 2]) + alpha[1] * cp.sum_squares(theta[d // 2 :])
    model = cp.Problem(cp.Minimize(cp.sum_squares(b - A @ theta) / (4 * d) + 0.05 * cp.norm1(theta) + ridges))
    grid = list(product(np.geomspace(1e-3, 10, 10), repeat=2))
    (ours, part), (theirs, _) = race(
        lambda: counted(pt.trace(pt.from_cvxpy(model), _BOX), T_path, M_path), lambda: _solve_at(model, grid)
    )
    measured = f"the time of **{_SOLVES * ours / theirs:,.0f} solves** ({duration(ours)}, {duration(theirs)} for 100)"
    return f"R, two ridges, d = {d}", f"{measured}; {fell_back(part)}", "at most 2,500"


def modelled_net(d: int = 50) -> Row:
    A, b = _data(d)

    def through_cvxpy() -> pt.Partition:
        theta, alpha = cp.Variable(d), cp.Parameter(2, nonneg=True)
        penalty = alpha[0] * cp.norm1(theta) + alpha[1] * cp.sum_squares(theta)
        model = cp.Problem(cp.Minimize(cp.sum_squares(b - A @ theta) / (4 * d) + penalty))
        return counted(pt.trace(pt.from_cvxpy(model), _BOX), 522, 970)

    (ours, _), (directly, _) = race(through_cvxpy, lambda: counted(pt.trace(pt.ElasticNet(A, b), _BOX), 522, 970))
    measured = f"**{ours / directly:.1f} times** as long as `ElasticNet` ({duration(ours)}, {duration(directly)})"
    return "R, modelled net", measured, "at most 3 times"


def two_objectives(entry: dict[str, Any]) -> Row:
    """The published knots are checked too."""
    arrays = {name: np.array(entry[name], dtype=float) for name in ("P", "q", "G", "h", "P_alpha", "q_alpha")}
    P, q, G, h, (P_alpha,), q_alpha = arrays.values()
    theta, shares = cp.Variable(len(q)), cp.Parameter(2, nonneg=True)
    first = cp.quad_form(theta, P) / 2 + q @ theta
    second = cp.quad_form(theta, P + P_alpha) / 2 + (q + q_alpha[:, 0]) @ theta
    model = cp.Problem(cp.Minimize(shares[0] * first + shares[1] * second), [G @ theta <= h])

    def trace() -> pt.Partition:
        part = pt.trace(pt.QP(**arrays), pt.Segment(0, 1))
        part.complexity()
        return part

    (ours, part), (theirs, _) = race(trace, lambda: _solve_at(model, [(1 - t, t) for t in np.linspace(0, 1, _SOLVES)]))
    if "knots" in entry:
        np.testing.assert_allclose(part.knots, entry["knots"], rtol=0, atol=1e-9)
    measured = f"the time of **{_SOLVES * ours / theirs:,.0f} solves** ({duration(ours)}, {duration(theirs)} for 100)"
    return (
        f"R, two objectives, {len(q)} variables, {part.M_path} knots",
        f"{measured}; {fell_back(part)}",
        "at most 100",
    )


def rows(folder: str | None = None) -> Iterator[Row]:
    yield two_ridges(20, 24, 31)
    yield two_ridges(50, 148, 255)
    yield modelled_net()
    if folder:
        yield from map(two_objectives, json.loads((Path(folder) / "biobjective.json").read_text(encoding="utf-8")))
    else:
        yield "R, two objectives", "not run: give the folder of biobjective.json with --data", ""
