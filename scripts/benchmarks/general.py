"""Workload G: an image, a support vector machine and a random QP, beside CVXPY's solves and PPOPT."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

import pathtrace as pt
from benchmarks import boxes, paths, structured
from benchmarks.timing import Row, counted, duration, faster, fell_back, race

# The grid that is solved has so many points a side.
_SIDE = 25


def image() -> tuple[np.ndarray, Any]:
    rows, columns = np.indices((16, 16))
    disc = np.hypot(rows - 7.5, columns - 7.5) <= 5
    return (disc + 0.3 * np.random.default_rng(0).standard_normal(disc.shape)).ravel(), pt.penalties.grid(disc.shape)


def machine() -> Any:
    import cvxpy as cp

    y = np.repeat([1.0, -1.0], 50)
    X = np.random.default_rng(0).standard_normal((100, 5)) + y[:, None] / 2
    w, costs = cp.Variable(5), cp.Parameter(2, nonneg=True)
    hinge = cp.pos(1 - cp.multiply(y, X @ w))
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + costs @ cp.hstack([cp.sum(hinge[:50]), cp.sum(hinge[50:])])))


def on_grid(model: Any) -> None:
    (costs,) = model.parameters()
    for costs.value in map(np.array, product(np.geomspace(0.01, 10, _SIDE), repeat=2)):
        model.solve(solver="CLARABEL")


def random_qp() -> dict[str, Any]:
    R, F, G, S = map(np.random.default_rng(0).standard_normal, [(8, 8), (8, 4), (20, 8), (20, 4)])
    P, h = R @ R.T + np.eye(8), 1 + np.abs(S).sum(axis=1) / 4
    return {"P": (P + P.T) / 2, "q": np.zeros(8), "G": G, "h": h, "q_alpha": 10 * F, "h_alpha": S / 4}


def rows() -> Iterator[Row]:
    b, D = image()
    denoise = partial(paths.along_ray, partial(pt.FusedLasso, D=D), None, b, 343)
    (ours, part), (theirs, _) = race(denoise, partial(structured.solves, b, D, 0.002, 2), budget=6)
    measured = f"the time of **{100 * ours / theirs:,.0f} solves** ({duration(ours)}, {duration(theirs)} for 100)"
    yield "G, image", f"{measured}; {fell_back(part)}", "at most 1,000"

    (ours, part), (theirs, _) = race(
        lambda: counted(pt.trace(pt.from_cvxpy(machine()), pt.Box(0.01, 10)), 2606, 5053), lambda: on_grid(machine())
    )
    measured = f"the time of **{_SIDE**2 * ours / theirs:,.0f} solves** ({duration(ours)}, {duration(theirs)} for 625)"
    yield "G, SVM", f"{measured}; {fell_back(part)}", "at most 500"

    qp = random_qp()
    (ours, part), (theirs, found) = race(
        lambda: counted(pt.trace(pt.QP(**qp), pt.Box(-1, 1)), 1811, 6120), lambda: boxes.by_ppopt(-1, 1, **qp)
    )
    measured = f"{faster(ours, theirs, 'PPOPT')}, which finds {found:,} of {len(part):,}; {fell_back(part)}"
    yield "G, random QP", measured, "200 times"
    yield from modelled()


def modelled() -> Iterator[Row]:
    """Four problems through CVXPY, each beside the same one stated directly."""
    import cvxpy as cp

    qp, (A, b), rng = random_qp(), boxes.arrays(10), np.random.default_rng(0)
    signal, X = np.repeat(rng.standard_normal(20), 50) + rng.standard_normal(1000), rng.standard_normal((200, 100))
    y = X[:, :10] @ rng.standard_normal(10) + rng.standard_normal(200)

    def program() -> Any:
        theta, alpha = cp.Variable(8), cp.Parameter(4)
        cost = cp.quad_form(theta, qp["P"]) / 2 + (qp["q_alpha"] @ alpha) @ theta
        return cp.Problem(cp.Minimize(cost), [qp["G"] @ theta <= qp["h"] + qp["h_alpha"] @ alpha])

    def lasso(design: Any, target: np.ndarray, order: int, weights: int) -> Any:
        theta = cp.Variable(len(target) if design is None else design.shape[1])
        terms, alpha = cp.abs(cp.diff(theta) if order else theta), cp.Parameter(weights, nonneg=True)
        misfit = cp.sum_squares((theta if design is None else design @ theta) - target) / 2
        return cp.Problem(cp.Minimize(misfit + cp.sum(cp.multiply(alpha, terms))))

    cases = {
        "random QP": (program, partial(pt.QP, **qp), pt.Box(-1, 1)),
        "F, p = 10": (partial(lasso, A, b, 1, 10), partial(pt.FusedLasso, A, b), pt.Box(0.01, 1000)),
        "lasso, 200 x 100": (
            partial(lasso, X, y, 0, 1),
            partial(pt.FusedLasso, X, y, D=np.eye(100)),
            pt.Segment(800, 0),
        ),
        "signal, n = 1,000": (
            partial(lasso, None, signal, 1, 1),
            partial(pt.FusedLasso, None, signal),
            pt.Segment(500, 0),
        ),
    }
    for name, (model, direct, domain) in cases.items():
        (reading, problem), (through, counts), (directly, expected) = race(
            lambda model=model: pt.from_cvxpy(model()),
            partial(_counts, cache(lambda model=model: pt.from_cvxpy(model())), domain),
            partial(_counts, direct, domain),
            budget=1,
        )
        if counts != expected:
            raise AssertionError(f"{problem} has {counts}, and not {expected}")
        parts = f"{duration(reading)} to read and {duration(through)} to trace, against {duration(directly)} in all"
        measured = f"**{(reading + through) / directly:.1f} times** as long as directly: {parts}"
        yield f"through CVXPY, {name}", measured, "1 time"


def _counts(make: Any, domain: Any) -> Any:
    return pt.trace(make(), domain).complexity()
