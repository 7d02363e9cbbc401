"""Tuning beside walls, and in regions that are far thinner than the boxes around them."""

import warnings

import cvxpy as cp
import numpy as np
import pytest

import pathtrace as pt

PAIR = [pt.ElasticNet([[1]], [b], [[1]], [0]) for b in (2, 3)]


@pytest.mark.parametrize("domain", [pt.Box(0.25, 4), pt.Segment((4, 0), (0.25, 0)), pt.Segment((4, 2), (0.25, 0))])
@pytest.mark.parametrize("clip", [None, 100])
def test_the_one_error_rule_is_on_the_loss_that_was_asked_for(domain, clip):
    found = pt.tune(PAIR, domain, "objective", clip, rule="1se")
    level = found.minimum.loss + found.standard_error
    alpha1, alpha2 = found.alpha
    objective = np.mean([b * b / 2 - max(b - alpha1, 0) ** 2 / (2 + 4 * alpha2) for b in (2, 3)])
    assert found.loss == pytest.approx(objective) == pytest.approx(level, rel=1e-9)
    assert not isinstance(domain, pt.Box) or level == pytest.approx(1.97917, abs=1e-5)


def capped(slope, b, weights=1):
    """θ = α₁, which is feasible up to 1/slope."""
    h_alpha = np.eye(2, weights) * [[-1], [0]]
    return pt.QP([[1]], [0], [[-1], [slope]], [0, 1], h_alpha=h_alpha, A_val=[[1]], b_val=[b])


@pytest.mark.parametrize("slope", [8, 10, 3, 7])
@pytest.mark.parametrize(
    ("weights", "domain"),
    [(1, pt.Box(0, 1)), (1, pt.Segment(0.3 + 1, 0)), (2, pt.Box(0, 1)), (2, pt.Segment(0, (1, 3)))],
)
@pytest.mark.parametrize("rule", ["min", "1se"])
def test_a_chosen_alpha_is_feasible(slope, weights, domain, rule):
    problems = [capped(slope, b, weights) for b in (0, 5)]
    found = pt.tune(problems, domain, rule=rule)
    assert found.converged and found.loss == pytest.approx(np.mean([one.loss(found.alpha) for one in problems]))
    assert found.alpha[0] == pytest.approx(1 / slope, rel=1e-12 if domain.at(0.5).size == 1 == weights else 1e-4)


def test_the_one_error_rule_reaches_a_wall_that_is_a_float():
    assert pt.tune([capped(8, 0), capped(8, 0.01)], pt.Box(0, 1), rule="1se").alpha[0] < 1 / 8
    assert pt.tune([capped(8, 0), capped(8, 5)], pt.Box(0, 1), rule="1se").alpha.tolist() == [1 / 8]


def huber():
    rng, true = np.random.default_rng([0, 3, 14]), np.array([2, -1, 0])
    X = rng.normal(size=(15, 3))
    y, V = X @ true + rng.standard_t(2, 15), rng.normal(size=(15, 3))
    theta, alphas = cp.Variable(3), [cp.Parameter(nonneg=True) for _ in range(2)]
    model = cp.Problem(cp.Minimize(cp.sum(cp.huber(y - X @ theta, alphas[0])) + alphas[1] * cp.norm1(theta)))
    return pt.from_cvxpy(model, alphas, [theta], A_val=V, b_val=V @ true + rng.normal(size=15))


def collinear(seed, distance):
    rng, true = np.random.default_rng(seed), np.array([1, 1, 0, -1])
    A, V = rng.normal(size=(12, 4)), rng.normal(size=(8, 4))
    A[:, 1] = A[:, 0] + distance * rng.normal(size=12)
    return pt.FusedLasso(A, A @ true + rng.normal(size=12), V, V @ true, D=np.eye(4), blocks=[0, 1, 0, 1])


def assert_converged(parts, grid, **options):
    found = pt.tune(parts, **options)
    loss = options.get("loss", "squared")
    assert found.converged and found.loss == pytest.approx(
        np.mean([one.problem.loss(found.alpha, loss) for one in parts])
    )
    assert (
        found.lower_bound
        <= found.loss
        <= np.mean([one.loss(grid, loss=loss) for one in parts], axis=0).min() * (1 + 1e-6)
    )


@pytest.mark.slow
def test_a_steep_region_does_not_keep_the_gap_open():
    part = pt.trace(huber(), pt.Box((0.1, 0.01), (5, 10)))
    assert len(part) == 73
    assert_converged(
        [part], np.stack(np.meshgrid(np.geomspace(0.1, 5, 30), np.geomspace(0.01, 10, 30)), -1).reshape(-1, 2)
    )


@pytest.mark.parametrize(
    ("distance", "options"),
    [(1e-2, {"budget": 200_000}), (1e-5, {"loss": "absolute"}), pytest.param(1e-7, {}, marks=pytest.mark.slow)],
)
def test_the_best_point_is_found_inside_slivers(distance, options):
    parts = [pt.trace(collinear(seed, distance), pt.Box(0.01, 20)) for seed in range(3)]
    along, across = np.meshgrid(np.geomspace(0.02, 19, 60), np.linspace(-3, 3, 41) * distance / 20)
    assert_converged(parts, np.column_stack([along.ravel(), (along * (1 + across)).ravel()]), **options)


def test_a_result_that_has_not_converged_warns():
    problems = [pt.datasets.fused_gaussian(5, seed) for seed in range(3)]
    with pytest.warns(UserWarning, match="has not converged"):
        assert not pt.tune(problems, pt.Box(0, 30), budget=1).converged
    with warnings.catch_warnings(action="error"):
        assert pt.tune(PAIR, pt.Box(0.25, 4)).converged


@pytest.mark.parametrize(("loss", "edge"), [("zero-one", 3), ("hinge", 2)])
def test_the_one_error_rule_crosses_a_stretch_that_is_exactly_at_the_level(loss, edge):
    twins = [pt.ElasticNet([[1]], [3], [[1]], [1])] * 2
    found = pt.tune(twins, pt.Segment((4, 0), (0, 0)), loss, rule="1se")
    assert (found.loss, found.standard_error) == (0, 0) and found.alpha[0] == pytest.approx(edge, rel=1e-9)
