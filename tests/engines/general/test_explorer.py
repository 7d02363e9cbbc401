"""General programs run on the one walk."""

import cvxpy as cp
import numpy as np
import pytest

import pathtrace as pt
from pathtrace.engines.general import explorer
from pathtrace.enumeration import walk


def program_with_walls():
    """Its cells meet walls, and rows are exchanged. One row is repeated, so the exact step is taken too."""
    R, F, G, S = map(np.random.default_rng(3).standard_normal, [(3, 3), (3, 3), (9, 3), (9, 3)])
    P, G[-1], S[-1] = R @ R.T + np.eye(3), G[0], S[0]
    return pt.QP((P + P.T) / 2, np.zeros(3), G, np.ones(9), q_alpha=5 * F, h_alpha=S), pt.Box(-1, 1)


def linear_program():
    G = [[1, 0], [0, 1], [-1, 0], [0, -1], [1, 1]]
    return pt.QP(np.zeros((2, 2)), [0, 0], G, [2, 2, 0, 0, 3], q_alpha=np.eye(2)), pt.Box(-2, 2)


def support_vector_machine():
    y = np.repeat([1.0, -1.0], 5)
    X = np.random.default_rng(0).standard_normal((10, 2)) + y[:, None] / 2
    w, costs = cp.Variable(2), cp.Parameter(2, nonneg=True)
    hinge = cp.pos(1 - cp.multiply(y, X @ w))
    objective = cp.sum_squares(w) / 2 + costs[0] * cp.sum(hinge[:5]) + costs[1] * cp.sum(hinge[5:])
    return pt.from_cvxpy(cp.Problem(cp.Minimize(objective))), pt.Box(0.01, 10)


each_instance = pytest.mark.parametrize("make", [program_with_walls, linear_program, support_vector_machine])


@each_instance
def test_two_threads_save_the_same_file_as_one(make, tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "_ENTRIES_AT_ONCE", 0)
    pools, pool = [], walk.ThreadPoolExecutor
    monkeypatch.setattr(walk, "ThreadPoolExecutor", lambda threads: pools.append(threads) or pool(threads))
    for n_jobs in (1, 2):
        pt.trace(*make(), n_jobs=n_jobs).save(tmp_path / str(n_jobs))
    assert pools == [2]
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()
    assert pt.load(tmp_path / "2").verify()


@each_instance
def test_the_budget_counts_regions_and_not_cells(make):
    count = len(pt.trace(*make()))
    assert len(pt.trace(*make(), max_regions=count)) == count
    with pytest.raises(pt.BudgetError):
        pt.trace(*make(), max_regions=count - 1)


def test_both_steps_are_taken():
    part = pt.trace(*program_with_walls())
    assert part.geometry.wall_count and 0 < part.fallbacks < part.steps
