"""The parametric QP: infeasible parts, jumps, duals, plots and bad input."""

import pickle
import re
from fractions import Fraction
from functools import partial

import mpmath
import numpy as np
import pytest
from matplotlib.figure import Figure

import pathtrace as pt

# Minimise αθ over −1 ≤ θ ≤ 2 and θ ≥ −α − 1. That is infeasible below α = −3, and θ jumps at α = 0.
LINEAR = pt.QP([[0]], [0], [[1], [-1], [-1]], [2, 1, 1], q_alpha=[[1]], h_alpha=[[0], [0], [1]], b_val=[1])
# The point nearest to (α₁, α₂) with θ ≥ 0 and θ₁ + θ₂ = α₁ + 1.
SIMPLEX = pt.QP(
    np.eye(2), [0, 0], -np.eye(2), [0, 0], q_alpha=-np.eye(2), E=[[1, 1]], f=[1], f_alpha=[[1, 0]], b_val=[1, 1]
)


@pytest.mark.parametrize(("ends", "at_jump"), [((-4, 4), 2), ((4, -4), -1)])
def test_a_path_with_a_wall_and_a_jump(ends, at_jump):
    part = pt.trace(LINEAR, pt.Segment(*ends))
    assert part.verify() and part.knots.tolist() == [0.5] and part.complexity().M_path == 1
    assert [span for span, _ in part.pieces] == ([(0.125, 0.5), (0.5, 1)] if at_jump == 2 else [(0, 0.5), (0.5, 0.875)])
    assert part.theta([-3, -1e-300, 0, 1e-300]).ravel().tolist() == [2, 2, at_jump, -1]
    assert part.bound().pdim == pt.bounds.solution_path(1, 2, 2, 1).pdim
    for query in (part.theta, part.locate, LINEAR.solve):
        with pytest.raises(pt.InputError, match="infeasible at"):
            query(-3 - Fraction(1, 10**30))
    with pytest.raises(pt.InputError, match="not unique at this alpha"):
        LINEAR.solve(0)


@pytest.mark.parametrize("color", ["pattern", "loss"])
def test_a_jump_is_drawn_as_a_gap(color):
    (line,) = pt.trace(LINEAR, pt.Box(-4, 4)).plot(Figure().subplots(), color=color).lines
    x, y = line.get_data()
    gap = np.flatnonzero(np.isnan(y))[0]
    assert x[0] == -3 and np.allclose(x[gap - 1 : gap + 2], 0)
    assert (set(y[:gap]), set(y[gap + 1 : -1])) == (({2}, {-1}) if color == "pattern" else ({0.5}, {2}))


def test_a_map_with_an_infeasible_part():
    part = pickle.loads(pickle.dumps(pt.trace(SIMPLEX, pt.Box(-4, 4))))
    areas = [
        np.dot(x, np.roll(y, -1) - np.roll(y, 1)) / 2
        for region in part
        for x, y in map(np.transpose, region.polygons())
    ]
    assert part.verify() and len(areas) == len(part) == 3 and sum(areas) == pytest.approx(5 * 8)
    for boundary in part.boundaries:
        ((start, end),) = boundary.points()
        assert all(sum(c * np.prod(point**k) for k, c in boundary.polynomial.items()) == 0 for point in (start, end))
    assert part.plot(Figure().subplots(), color="loss").colorbar is not None


def test_the_dual_and_the_objective():
    part, alphas = pt.trace(SIMPLEX, pt.Box(-1, 4)), np.random.default_rng(0).uniform(-1, 4, (40, 2))
    theta, dual = part.theta(alphas), part.dual(alphas)
    np.testing.assert_allclose(theta - alphas - dual[:, :2] + dual[:, 2:], 0, atol=1e-14)
    assert (dual[:, :2] >= 0).all() and dual[:, :2].any() and not (dual[:, :2] * theta).any()
    np.testing.assert_allclose(part.objective(alphas), (theta * (theta / 2 - alphas)).sum(axis=1))


def test_no_count_depends_on_units():
    for unit in (2.0**-900, 10**400):
        scaled = pt.QP([[0]], [0], [[unit], [-1], [-1]], [2 * unit, 1, 1], q_alpha=[[unit]], h_alpha=[[0], [0], [1]])
        assert pt.trace(scaled, pt.Box(-4, 4)).knots.tolist() == [0]


def test_the_budget_holds():
    with pytest.raises(pt.BudgetError):
        pt.trace(SIMPLEX, pt.Box(-4, 4), max_regions=2)


ONE = {"P": [[1]], "q": [0], "q_alpha": [[1]]}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"P": [[1, 2], [2, 1]], "q": [0, 0], "q_alpha": [[1], [1]]}, "P must be positive semidefinite"),
        ({"P": [[1, 1], [0, 1]], "q": [0, 0], "q_alpha": [[1], [1]]}, "exactly symmetric"),
        (ONE | {"P": [[-1]]}, "P must be positive semidefinite"),
        (ONE | {"q_alpha": None}, "alpha enters nowhere"),
        (ONE | {"q": [0, 0]}, r"P must have shape \(2, 2\)"),
        (ONE | {"G": [[1]]}, "G and h go together"),
        (ONE | {"G": [[1]], "h": [1], "h_alpha": [[1, 1]]}, r"h_alpha must have shape \(1, 1\)"),
        (ONE | {"f_alpha": [[1]]}, "f_alpha was given without E"),
        (ONE | {"A_val": [[1, 2]], "b_val": [1]}, "A_val has 2 columns"),
        (ONE | {"P": [[0]], "G": [[1]], "h": [1]}, "unbounded on part of the domain"),
        (ONE | {"G": [[1], [-1]], "h": [0, -1]}, "infeasible on the whole domain"),
        (ONE | {"E": [[1], [1]], "f": [0, 0], "f_alpha": [[0], [1]]}, "equalities contradict"),
        ({"P": [[1, 0], [0, 0]], "q": [0, 0], "q_alpha": [[1], [0]]}, r"not unique .* columns \[1\]"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(pt.InputError, match=cause):
        pt.trace(pt.QP(**arguments), pt.Box(-1, 1))


def test_there_is_no_default_domain():
    with pytest.raises(pt.InputError, match="no default domain"):
        pt.trace(LINEAR)


def test_a_program_without_constraints_has_an_empty_dual():
    part = pt.trace(pt.QP([[1]], [0], q_alpha=[[1]]), pt.Box(0, 1))
    assert part.dual([0.5]).shape == (0,) and part.dual([[0.5], [1]]).shape == (2, 0)


def test_a_matrix_that_rounding_left_unsymmetric_is_the_same_objective():
    rng = np.random.default_rng(0)
    scales, C = np.diag(rng.uniform(0.05, 0.3, 4)), np.eye(4) * 0.7 + 0.3
    P, q = scales @ C @ scales, rng.normal(size=4)
    exact = np.vectorize(Fraction)(P)
    assert (P != P.T).any()
    for build in (lambda H: pt.QP(H, q, -np.eye(4), np.ones(4), q_alpha=np.ones((4, 1))), lambda H: pt.BoxQP(H, q)):
        ours, theirs = (pt.trace(build(H), pt.Segment(0, 3)) for H in (P, (exact + exact.T) / 2))
        assert ours.verify() and [one.formula() for one in ours] == [one.formula() for one in theirs]
        with pytest.raises(pt.InputError, match="symmetric"):
            build(np.triu(P))


def test_a_singular_covariance_gets_its_miss_and_a_rewrite_that_works():
    returns = np.random.default_rng(0).normal(size=(8, 12))
    rest = {"G": -np.eye(12), "h": np.zeros(12), "E": np.ones((1, 12)), "f": [1], "q_alpha": -returns.mean(0)[:, None]}
    with pytest.raises(pt.InputError, match=r"F\.T @ F to pathtrace\.QP") as caught:
        pt.QP(covariance := np.cov(returns.T), np.zeros(12), **rest)
    with mpmath.workdps(60):
        least = float(min(mpmath.eigsy(mpmath.matrix(((covariance + covariance.T) / 2).tolist()))[0]))
    assert float(re.search(r"about (\S+),", str(caught.value))[1]) == pytest.approx(least, rel=0.4, abs=0)
    F = np.vectorize(Fraction)((returns - returns.mean(0)) / 7**0.5)
    assert pt.trace(pt.QP(F.T @ F, np.zeros(12), **rest), pt.Segment(0.5, 5)).verify()


def test_a_slight_infeasibility_is_measured():
    def shares(most):
        return pt.QP(np.eye(3), [0] * 3, np.eye(3), [most] * 3, E=[[1, 1, 1]], f=[1], q_alpha=np.eye(3, 2))

    for ask in (
        lambda qp: qp.solve([0, 0]),
        *(partial(pt.trace, domain=one) for one in (pt.Box(0, 1), pt.Segment(0, 1))),
    ):
        with pytest.raises(pt.InputError, match=r"infeasible.*misses by 6e-17.*Fraction"):
            ask(shares(1 / 3))
        with pytest.raises(pt.InputError, match=r"misses by 0\.2$"):
            ask(shares(0.25))
    assert shares(Fraction(1, 3)).solve([0, 0]).tolist() == [1 / 3] * 3


def test_an_infinite_bound_is_no_constraint(tmp_path):
    problem = pt.QP([[1]], [0], [[1], [-1]], [np.inf, 1], q_alpha=[[-1]], h_alpha=[[5], [0]])
    pt.trace(problem, pt.Box(-3, 3)).save(tmp_path / "part")
    part = pt.load(tmp_path / "part")
    assert sorted(region.signs for region in part) == [(1, 0), (1, 1)] and part.verify()
    assert part.theta([[-3], [3]]).tolist() == [[-1], [3]] and part.dual([-3]).tolist() == [0, 2]
    with pytest.raises(pt.InputError, match=r"h\[0\] is -inf"):
        pt.QP([[1]], [0], [[1]], [-np.inf], q_alpha=[[1]])


def test_exact_steps_count_as_fallbacks():
    problem = pt.QP([[1]], [0], [[1], [-1]], [1, 1], q_alpha=[[-1]])
    part = pt.trace(problem, pt.Segment(-3, 3))
    assert (part.steps, part.fallbacks, pt.trace(problem, part.domain, exact=True).fallbacks) == (3, 0, 0)
    twice = pt.trace(pt.QP([[1]], [0], [[1], [1]], [1, 1], q_alpha=[[-1]]), pt.Segment(-3, 3))
    assert (twice.steps, twice.fallbacks) == (2, 2)  # one step ends at the tie, and the other starts there
