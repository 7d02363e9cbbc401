"""Workload F: the weighted fused lasso over [0.01, 1000]^p, beside PPOPT."""

import contextlib
import io
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

import pathtrace as pt
from benchmarks.timing import Row, alone, counted, duration, faster, fell_back, race

COUNTS = {
    6: (168, 516),
    8: (1060, 4378),
    10: (6019, 31059),
    12: (46316, 287985),
    14: (226621, 1627441),
    16: (1364669, 11260910),
    18: (11220067, 104861187),
    20: (80962057, 839130234),
}


def arrays(p: int) -> tuple[np.ndarray, np.ndarray]:
    arguments = pt.datasets.fused_gaussian(p + 1, p).arguments
    return arguments["A"], arguments["b"]


def job(p: int, n_jobs: int = 1) -> Callable[[], pt.Partition]:
    A, b = arrays(p)
    return lambda: counted(pt.trace(pt.FusedLasso(A, b), pt.Box(0.01, 1000), n_jobs=n_jobs), *COUNTS[p])


def by_ppopt(lo: ArrayLike, hi: ArrayLike, **qp: np.ndarray) -> int:
    """How many regions PPOPT finds in a box, for the arguments of `pt.QP`. It is its fastest set-up with no licence."""
    from ppopt.mp_solvers.solve_mpqp import mpqp_algorithm, solve_mpqp
    from ppopt.mpqp_program import MPQP_Program
    from ppopt.solver import Solver

    identity = np.eye(qp["h_alpha"].shape[1])
    walls, ones = np.vstack([identity, -identity]), np.ones(len(identity))
    limits = np.concatenate([ones * hi, -ones * lo])[:, None]
    with contextlib.redirect_stdout(io.StringIO()):
        program = MPQP_Program(
            *(qp["G"], qp["h"][:, None], qp["q"][:, None], qp["q_alpha"], qp["P"], walls, limits, qp["h_alpha"]),
            solver=Solver({"lp": "glpk", "qp": "quadprog"}),
        )
        return len(solve_mpqp(program, mpqp_algorithm.combinatorial_graph).critical_regions)


def ppopt(p: int) -> int:
    """PPOPT on the fused lasso's dual."""
    (A, b), D, G = arrays(p), np.diff(np.eye(p + 1), axis=0), np.vstack([np.eye(p), -np.eye(p)])
    H, z0 = D @ np.linalg.solve(A.T @ A, D.T), D @ np.linalg.solve(A.T @ A, A.T @ b)
    return by_ppopt(0.01, 1000, P=H, q=-z0, G=G, h=np.zeros(2 * p), q_alpha=np.zeros((p, p)), h_alpha=np.abs(G))


def rows() -> Iterator[Row]:
    job(6)(), ppopt(3)
    for p, target in (8, "1,000 times"), (10, "3,000 times"):
        (ours, part), (theirs, found) = race(job(p), lambda p=p: ppopt(p))
        measured = f"{faster(ours, theirs, 'PPOPT')}, which finds {found:,} of {len(part):,}; {fell_back(part)}"
        yield f"F, p = {p}", measured, target
    seconds, peak, exact = alone(job, 6, 16)
    growth = seconds / COUNTS[16][0] / (ours / COUNTS[10][0])
    measured = (
        f"{duration(seconds)}, **{peak:.0f} MiB**; a region takes **{growth:.1f} times** as long as at p = 10; {exact}"
    )
    yield "F, p = 16", measured, "1 GiB; 8 times"
    (two, split), (one, whole) = race(job(14, 2), job(14), budget=10)
    if not np.array_equal(split.geometry.record.patterns, whole.geometry.record.patterns):
        raise AssertionError("two threads found other regions than one")
    if not np.array_equal(split.geometry.links, whole.geometry.links):
        raise AssertionError("two threads found other neighbours than one")
    yield "F, p = 14, `n_jobs=2`", f"{faster(two, one, 'one thread')}; identical output", "1.6 times"
    part, alphas = job(12)(), 10 ** np.random.default_rng(0).uniform(-2, 3, (100_000, 12))
    (tracing, _), (locating, _), (solving, _) = race(job(12), lambda: part.locate(alphas), lambda: part.theta(alphas))
    measured = f"**{locating / tracing:.1f}** and **{solving / tracing:.1f} times** the trace's {duration(tracing)}"
    yield "`locate` and `theta`, 10⁵ points, p = 12", measured, "under 10 times"
