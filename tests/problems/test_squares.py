"""A model that is a fused lasso runs on the box form's engines, and is still the same model."""

import cvxpy as cp
import numpy as np
import pytest

import pathtrace as pt
from pathtrace.problems.reduced import CvxpyProblem
from tests.oracle.thresholds import as_if_large

rng = np.random.default_rng(0)
A, b, TIED = rng.normal(size=(7, 4)), rng.normal(size=7), np.array([1.0, 3, 3, 0])

# Each gives the objective from θ and two weights, and says whether it is a fused lasso in the box form.
MODELS = {
    "signal": (lambda x, a: cp.sum_squares(TIED - x) / 2 + (a[0] + a[1]) * cp.tv(x), True),
    "a weight a step": (lambda x, a: cp.sum_squares(x - TIED) + a[[0, 1, 0]] @ cp.abs(cp.diff(x)), True),
    "some columns": (lambda x, a: cp.sum_squares(A @ x - b) / 2 + a @ cp.abs(x[:2]), True),
    "scaled rows": (
        lambda x, a: cp.sum_squares(A @ x - b) / 14 + a[0] * cp.norm1(-3 * x[:2]) + a[1] * cp.abs(x[3] / 4),
        True,
    ),
    "trend": (lambda x, a: cp.sum_squares(x - b[:4]) + a @ cp.abs(cp.diff(x, 2)), True),
    "ridge": (
        lambda x, a: cp.sum_squares(A[:2] @ x - b[:2]) + 0.3 * cp.sum_squares(x) + a[[0, 0, 1, 1]] @ cp.abs(x),
        True,
    ),
    "a fixed weight": (lambda x, a: cp.sum_squares(A @ x - b) + a @ cp.abs(x[:2]) + cp.abs(x[3]), True),
    "hinge": (lambda x, a: cp.sum_squares(A @ x - b) + a @ cp.pos(x[:2]), False),
    "shifted kink": (lambda x, a: cp.sum_squares(A @ x - b) + a @ cp.abs(x[:2] - 1), False),
    "linear cost": (lambda x, a: cp.sum_squares(A @ x - b) + a @ cp.abs(x[:2]) + x[3], False),
    "moving constant": (lambda x, a: cp.sum_squares(A @ x - b) + a @ cp.abs(x[:2]) + a[0], False),
    "constant": (lambda x, a: cp.sum_squares(A @ x - b) + a @ cp.abs(x[:2]) + 3, True),
    "moving target": (lambda x, a: cp.sum_squares(A @ x - a[0] * b) + a[1] * cp.norm1(x), False),
    "dependent rows": (lambda x, a: cp.sum_squares(x - b[:4]) + a[0] * cp.tv(x) + a[1] * cp.norm1(x), False),
}
DOMAINS = pt.Box(0, 6), pt.Segment((6, 5), (0, 0)), pt.Box(0, (6, 0))


@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize("name", MODELS)
def test_the_box_form_gives_the_general_forms_partition(name, domain, tmp_path):
    objective, is_lasso = MODELS[name]
    problem = pt.from_cvxpy(cp.Problem(cp.Minimize(objective(cp.Variable(4), cp.Parameter(2, nonneg=True)))))
    part, plain = pt.trace(problem, domain), pt.trace(CvxpyProblem(**problem.arguments), domain)
    assert plain.geometry.program.box is None
    assert domain is DOMAINS[-1] or (part.geometry.program.box is not None) == is_lasso
    assert part.complexity() == plain.complexity() == pt.count(problem, domain)
    points = [region.exact_point for region in plain]
    assert sorted(part.locate(points)) == list(range(len(part)))
    assert np.array_equal(part.theta(points), plain.theta(points))
    assert np.array_equal(part.objective(points), plain.objective(points))
    with as_if_large():
        large = pt.trace(problem, domain)
        assert np.allclose(large.theta(points), plain.theta(points), rtol=1e-9, atol=0)
        assert np.allclose(large.objective(points), plain.objective(points), rtol=1e-7, atol=0)
    part.save(tmp_path / "part")
    assert part.verify() and pt.load(tmp_path / "part").verify()


@pytest.mark.slow
def test_a_long_signal_takes_no_exact_step():
    signal, x, weight = rng.normal(size=600), cp.Variable(600), cp.Parameter(nonneg=True)
    model = cp.Problem(cp.Minimize(cp.sum_squares(x - signal) / 2 + weight * cp.tv(x)))
    part, direct = (pt.trace(one, pt.Segment(99, 0)) for one in (pt.from_cvxpy(model), pt.FusedLasso(None, signal)))
    assert part.fallbacks == 0 and np.allclose(part.knots, direct.knots, rtol=1e-9, atol=0)
    assert np.allclose(part.theta(0.5), direct.theta(0.5), rtol=1e-9, atol=0)
