"""Each entry of the gallery agrees with CVXPY's own solver at 200 random α, and verifies."""

import runpy
from pathlib import Path

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pytest

import pathtrace as pt

GALLERY = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "figure_parts" / "gallery.py"))


def in_cvxpy(entry):
    """The entry's own model, or else one that is written from its data."""
    if "model" in entry:
        return entry["model"], entry["theta"], entry["alpha"]
    if "image" in entry:
        theta, alpha = cp.Variable(entry["image"].shape), cp.Parameter(nonneg=True)
        variation = sum(cp.sum(cp.abs(cp.diff(theta, axis=axis))) for axis in (0, 1))
        return cp.Problem(cp.Minimize(cp.sum_squares(theta - entry["image"]) / 2 + alpha * variation)), theta, alpha
    theta, alpha = cp.Variable(entry["part"].problem.theta_size), cp.Parameter(2, nonneg=True)
    if "signal" in entry:
        penalty = alpha[0] * cp.norm1(cp.diff(theta)) + alpha[1] * cp.norm1(theta)
        return cp.Problem(cp.Minimize(cp.sum_squares(theta - entry["signal"]) / 2 + penalty)), theta, alpha
    cost = cp.sum_squares(entry["factors"] @ theta) / 2 - alpha[0] * (np.array(entry["returns"]) @ theta)
    return cp.Problem(cp.Minimize(cost), [theta >= 0, theta <= alpha[1], cp.sum(theta) == 1]), theta, alpha


def with_least_intercept(entry, theta):
    """The weights are unique. The hinges are then least between two kinks, where as many rise as fall."""
    kinks = np.sort(entry["y"] - entry["X"] @ theta[:2])
    positives = np.count_nonzero(entry["y"] > 0)
    return np.append(theta[:2], np.clip(0, kinks[positives - 1], kinks[positives]))


@pytest.mark.slow
@pytest.mark.parametrize("name", GALLERY["ENTRIES"])
def test_theta_is_the_solvers(name):
    plt.switch_backend("agg")
    entry, rng = GALLERY["run"](name), np.random.default_rng(0)
    plt.close("all")
    part, (model, theta, alpha) = entry["part"], in_cvxpy(entry)
    lo, hi = part.frame.lo.astype(float), part.frame.hi.astype(float)
    solved = 0
    for t in rng.uniform(lo, hi, (200, part.dimension)):
        point = np.ravel(part.domain.at(t))[: alpha.size]
        alpha.value = point.reshape(alpha.shape)
        model.solve(solver=cp.CLARABEL, tol_gap_abs=1e-12, tol_gap_rel=1e-12, tol_feas=1e-12)
        if "infeasible" in model.status:
            with pytest.raises(pt.InputError, match="infeasible"):
                part.theta(t=t)
            continue
        solved += 1
        if part.problem.arguments["min_norm"]:
            theta.value = with_least_intercept(entry, theta.value)
        assert np.allclose(part.theta(t=t).ravel(), theta.value.ravel(), rtol=0, atol=1e-5)
    assert solved >= 100 and part.verify()
