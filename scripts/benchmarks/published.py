"""Workload O: other people's programs. The POP and MPC programs are read from mpqp.json in the folder of --data."""

import json
import statistics
import sys
from collections.abc import Callable, Iterator
from multiprocessing import TimeoutError as Overrun, get_context
from pathlib import Path
from typing import Any

import numpy as np

import pathtrace as pt
from benchmarks import boxes
from benchmarks.timing import Row, counted, duration, fell_back, race

OUR_SECONDS, PEER_SECONDS = 100, 60
# PPOPT takes more than 3 ms a region on all of these, so it is not tried on more regions than this.
_MOST_PEER_REGIONS = 20_000
_ARRAYS = "P", "q", "G", "h", "q_alpha", "h_alpha"


def arrays_of(entry: dict[str, Any]) -> dict[str, np.ndarray]:
    return {name: np.array(entry[name], dtype=float) for name in _ARRAYS}


def traced(entry: dict[str, Any], *, exact: bool = False) -> pt.Partition:
    part = pt.trace(pt.QP(**arrays_of(entry)), pt.Box(*entry["domain"]["box"]), exact=exact)
    counts = part.complexity()
    return counted(part, entry.get("T_path", counts.T_path), entry.get("M_path", counts.M_path))


def ours(entry: dict[str, Any]) -> tuple[float, Any, str]:
    ((seconds, part),) = race(lambda: traced(entry), budget=1)
    return seconds, part.complexity(), fell_back(part)


def theirs(entry: dict[str, Any]) -> tuple[float, int]:
    (found,) = race(lambda: boxes.by_ppopt(*entry["domain"]["box"], **arrays_of(entry)), budget=1)
    return found


def within(seconds: float, job: Callable[[Any], Any], entry: dict[str, Any]) -> Any:
    """The job's result, from a copy of this process, or None if it takes longer or has too many regions."""
    with get_context("fork").Pool(1) as pool:
        try:
            return pool.apply_async(job, [entry]).get(seconds)
        except (Overrun, pt.BudgetError):
            return None


def programs(entries: list[dict[str, Any]]) -> Iterator[Row]:
    theirs(min(entries, key=lambda entry: len(entry["h"])))
    ratios, times = {}, {}
    for entry in entries:
        name, found = entry["name"], within(OUR_SECONDS, ours, entry)
        peer = within(PEER_SECONDS, theirs, entry) if found and found[1].T_path <= _MOST_PEER_REGIONS else None
        print(name, "pathtrace:", found, "PPOPT:", peer, file=sys.stderr, flush=True)
        if found:
            times[name] = found[0]
        if peer and peer[0] >= 1:
            ratios[name] = peer[0] / found[0]
    least, most, slowest = min(ratios, key=ratios.get), max(ratios, key=ratios.get), max(times, key=times.get)
    spread = f"from {ratios[least]:.1f} ({least}) to {ratios[most]:,.0f} ({most})"
    mean = statistics.geometric_mean(ratios.values())
    measured = f"**{mean:,.0f} times** PPOPT in the geometric mean of {len(ratios)} programs, {spread}"
    yield "O, POP and MPC", measured, "30 times; 5 times on each"
    unfinished = ", ".join(entry["name"] for entry in entries if entry["name"] not in times) or "none"
    measured = (
        f"**{len(times)} of {len(entries)}**, the slowest in {duration(times[slowest])}; not finished: {unfinished}"
    )
    yield f"O, finished in {OUR_SECONDS} s", measured, "all"


def frontier() -> Row:
    from cvxcla import CLA

    rng, size = np.random.default_rng(0), 500
    returns = rng.normal(0.0005, 0.01, (1000, size)) + rng.normal(0, 0.01, (1000, 1))
    P, mean, zeros, ones = np.cov(returns.T), returns.mean(axis=0), np.zeros(size), np.ones((1, size))
    G, h = np.vstack([-np.eye(size), np.eye(size)]), np.repeat([0, 1 / 16], size)

    def trace() -> pt.Partition:
        problem = pt.QP(P, zeros, G, h, q_alpha=-mean[:, None], E=ones, f=[1])
        return counted(pt.trace(problem, pt.Segment(100, 0)), 134, 133)

    (mine, part), (peer, _) = race(trace, lambda: CLA(mean, P, zeros, h[size:], ones, np.ones(1)))
    measured = f"**{mine / peer:.1f} times** as long as cvxcla ({duration(mine)}, {duration(peer)}); {fell_back(part)}"
    return "O, frontier", measured, "at most 3 times"


def machine_path() -> Row:
    import cvxpy as cp
    from sklearn.svm import SVC

    y = np.repeat([1.0, -1.0], 500)
    X = np.random.default_rng(0).standard_normal((1000, 10)) + y[:, None] / 4

    def trace() -> pt.Partition:
        w, b, cost = cp.Variable(10), cp.Variable(), cp.Parameter(nonneg=True)
        model = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b)))))
        return counted(pt.trace(pt.from_cvxpy(model, [cost], [w, b], min_norm=True), pt.Segment(1e-3, 10)), 1068, 1067)

    def fit() -> None:
        for cost in np.geomspace(1e-3, 10, 100):
            SVC(C=cost, kernel="linear").fit(X, y)

    (mine, part), (peer, _) = race(trace, fit)
    measured = (
        f"**{mine / peer:.2f} times** as long as 100 fits ({duration(mine)}, {duration(peer)}); {fell_back(part)}"
    )
    return "O, SVM path", measured, "at most 0.5 times"


def read(folder: str | Path) -> list[dict[str, Any]]:
    return json.loads((Path(folder) / "mpqp.json").read_text(encoding="utf-8"))


def rows(folder: str | None = None) -> Iterator[Row]:
    yield frontier()
    yield machine_path()
    if folder:
        yield from programs(read(folder))
    else:
        yield "O, POP and MPC", "not run: give the folder of mpqp.json with --data", ""
