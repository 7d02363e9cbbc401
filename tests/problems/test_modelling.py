"""CVXPY problems, against the built-in problems and CVXPY's own solver."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.transforms.partial_optimize import partial_optimize

import pathtrace as pt
from pathtrace.plotting.style import new_figure

RNG = np.random.default_rng(0)
A, b = RNG.standard_normal((6, 3)), 3 * RNG.standard_normal(6)
x, weights, weight, level = (
    cp.Variable(3, "x"),
    cp.Parameter(2, "w", nonneg=True),
    cp.Parameter(name="a", nonneg=True),
    cp.Parameter(name="s"),
)
FIT = cp.sum_squares(A @ x - b) / 2


def minimise(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints))


@pytest.mark.parametrize("D", [np.eye(3), np.diff(np.eye(3), axis=0), pt.penalties.graph([(0, 1), (1, 2), (2, 0)], 3)])
def test_a_penalty_gives_the_built_in_partition(D):
    alpha = cp.Parameter(D.shape[0], nonneg=True)
    ours = pt.trace(pt.from_cvxpy(minimise(FIT + alpha @ cp.abs(D @ x)), [alpha], [x]), pt.Box(0, 50))
    theirs = pt.trace(pt.FusedLasso(A, b, D=D), pt.Box(0, 50))
    assert ours.complexity() == theirs.complexity() and ours.verify() and alpha.value is None
    assert all(region.formula() == theirs.regions[theirs.locate(region.exact_point)].formula() for region in ours)


def test_attributes_matrices_and_held_parameters(tmp_path):
    X, y = cp.Variable((2, 2), symmetric=True), cp.Variable((2, 2), bounds=[0, 1])
    target, held = cp.Parameter((2, 2)), cp.Parameter(value=3, nonneg=True)
    gain = 7 + target[0, 1] - held * cp.sum_squares(X - target) - cp.sum_squares(y - 2 * target) - cp.max(cp.abs(X))
    model = cp.Problem(cp.Maximize(gain))
    pt.trace(pt.from_cvxpy(model, [target], [y, X]), pt.Segment([1, -2, 0, 1], [-1, 2, 1, 0])).save(tmp_path / "path")
    part = pt.load(tmp_path / "path")
    assert part.verify()
    for region in part:
        target.value = region.point.reshape(2, 2)
        assert part.objective(region.point) == pytest.approx(model.solve(cp.CLARABEL), abs=1e-6)
        np.testing.assert_allclose(part.theta(region.point), np.append(y.value, X.value), atol=1e-4)


def test_hidden_variables_need_not_be_unique():
    hidden = cp.Variable(2)
    model = minimise(cp.sum_squares(x - level) + cp.sum_largest(x, 2), hidden[0] >= x[0], hidden[0] + hidden[1] <= 9)
    part = pt.trace(pt.from_cvxpy(model, [level], [x]), pt.Box(-1, 1))
    assert len(part) == 1 and part.verify() and part.theta(1) == pytest.approx([2 / 3] * 3)
    with pytest.raises(pt.InputError, match="not unique"):
        pt.trace(pt.from_cvxpy(model, [level], [x, hidden]), pt.Box(-1, 1))


def test_a_region_is_a_formula_whatever_its_shape():
    """θ is how far α lies inside a square, and so 0 on a ring around it."""
    theta, alpha = cp.Variable(), cp.Parameter(2)
    lifted = cp.Variable(nonneg=True)
    model = minimise(cp.square(theta - 9), theta <= 1 - cp.norm_inf(alpha - cp.Variable(2, bounds=[0, 0])) + lifted)
    model = minimise(model.objective.expr + 1000 * lifted, *model.constraints, theta >= 0)
    problem = pt.from_cvxpy(model, [alpha], [theta])
    plane, path = pt.trace(problem, pt.Box(-2, 2)), pt.trace(problem, pt.Segment([-2, 0], [2, 0]))
    assert vars(plane.complexity()) == {"M_path": 6, "T_path": 5, "Delta_path": 1, "adjacent_pairs": 8}
    ring = plane.regions[plane.locate((2, 2))].polygons()
    assert sum(np.dot(u, np.roll(v, -1) - np.roll(v, 1)) / 2 for u, v in map(np.transpose, ring)) == 12
    assert [region.index for _, region in path.pieces] == [0, 1, 2, 0] and path.verify() and plane.verify()


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda: minimise(FIT, level * x[0] <= 1), "parameter s enters the matrix of the constraints"),
        (lambda: minimise(FIT + weight * cp.norm(x, 2)), r"the term .*norm.* not polyhedral"),
        (lambda: minimise(FIT, cp.sum_squares(x) <= weight), "the constraint .* not polyhedral"),
        (lambda: minimise(FIT + weights[0] * weights[1] * cp.norm1(x)), "not affine in the parameters w"),
        (lambda: minimise(FIT + level * cp.norm1(x)), "needs nonneg=True"),
        (lambda: minimise(FIT + weight * cp.abs(cp.Variable(name="n", integer=True))), "n is an integer"),
        (lambda: minimise(FIT), "there is no parameter"),
        (lambda: minimise(FIT + weight * cp.norm1(x)), "weights cannot be negative"),
        (lambda: "x", "takes a cvxpy.Problem"),
    ],
)
def test_a_problem_outside_the_form_names_its_cause(model, cause):
    with pytest.raises(pt.InputError, match=cause):
        pt.trace(pt.from_cvxpy(model()), pt.Box(-1, 1))


def test_the_lists_must_belong_to_the_problem():
    model = minimise(FIT + weight * cp.norm1(x), x <= level)
    for arguments, cause in [
        ([[weights]], "not a parameter"),
        ([[weight]], "s has no value"),
        ([None, [x, x]], "twice"),
    ]:
        with pytest.raises(pt.InputError, match=cause):
            pt.from_cvxpy(model, *arguments)


def solved(model, parameter, value):
    parameter.value = value
    model.solve(cp.CLARABEL)
    parameter.value = None
    return x.value


HELD = cp.Parameter(nonneg=True, value=0.5)
P = A.T @ A
y = cp.Variable(3, "y")


@pytest.mark.parametrize(
    "model",
    [
        minimise(cp.quad_form(x - level, P) + cp.norm1(x)),
        minimise(cp.quad_form(2 * x - level * b[:3], cp.Parameter((3, 3), PSD=True, value=P)), x >= 0),
        minimise(cp.sum(cp.huber(A @ x - b, HELD)) + level * cp.sum(x) / 8 + cp.sum_squares(x)),
        minimise(FIT + level * cp.sum(x) + cp.CallbackParam(lambda: 2 * HELD.value, nonneg=True) * cp.norm1(x)),
        minimise(FIT + level * cp.sum(x), x <= [0, np.inf, 1], x >= -np.inf),
        minimise(cp.sum(cp.pos(A @ x - b) + level * (b - A @ x)) + cp.sum_squares(x)),
    ],
    ids=["tracking", "a held matrix", "a held threshold", "a callback", "infinite bounds", "the pinball's rewrite"],
)
def test_ordinary_models_are_traced(model):
    part = pt.trace(pt.from_cvxpy(model, [level], [x]), pt.Box(-2, 2))
    for value in (-1.5, 0.3, 1.9):
        assert part.theta([value]) == pytest.approx(solved(model, level, value), abs=1e-5)
    assert part.verify()


def test_a_partial_minimum_is_traced():
    inner = minimise(cp.norm1(y) + cp.sum_squares(x - y), y <= 1)
    nested = minimise(FIT + weight * cp.norm1(x) + partial_optimize(inner, [y]))
    flat = minimise(FIT + weight * cp.norm1(x) + inner.objective.expr, y <= 1)
    part = pt.trace(pt.from_cvxpy(nested, [weight], [x]), pt.Box(0, 9))
    assert part.theta([0.5]) == pytest.approx(solved(flat, weight, 0.5), abs=1e-5)


@pytest.mark.parametrize("wrap", [lambda one: (0, [one]), lambda one: (cp.transforms.indicator([one]), [])])
def test_hidden_integers_are_refused(wrap):
    term, constraints = wrap(cp.constraints.FiniteSet(x, [0, 1, 2]))
    with pytest.raises(pt.InputError, match="integer variables"):
        pt.from_cvxpy(minimise(FIT + weight * cp.norm1(x) + term, *constraints))


@pytest.mark.parametrize("value", [None, 1.0])
@pytest.mark.parametrize("of", [lambda a: 2 * a.value, lambda a: (a + 1).value, lambda a: 5.0 if a.value == 2 else 1.0])
def test_a_callback_that_reads_alpha_is_refused(of, value):
    alpha = cp.Parameter(name="alpha", nonneg=True, value=value)
    model = minimise(cp.sum_squares(x - 3 * alpha) + cp.CallbackParam(lambda: of(alpha), nonneg=True) * cp.norm1(x))
    with pytest.raises(pt.InputError, match="reads alpha"):
        pt.from_cvxpy(model, [alpha])
    assert type(alpha) is cp.Parameter and alpha.value == value


def test_a_weight_inside_an_atom_gets_a_rewrite_that_works():
    residuals = b - A @ x
    for term in (cp.sum(cp.maximum(level * residuals, (level - 1) * residuals)), cp.dotsort(x, weights)):
        with pytest.raises(pt.InputError, match=r"pos\(-r\) \+ tau \* r.*sum_largest") as caught:
            pt.from_cvxpy(minimise(FIT + term))
        assert "not piecewise affine" not in str(caught.value)
    rewritten = pt.from_cvxpy(minimise(FIT + sum(weights[k] * cp.sum_largest(x, k + 1) for k in range(2))), [weights])
    minimise(FIT + cp.dotsort(x, [3, 1])).solve(cp.CLARABEL)
    assert rewritten.solve([2, 1]) == pytest.approx(x.value, abs=1e-5)


def test_a_huge_model_is_refused_before_cvxpy_rewrites_it(monkeypatch):
    monkeypatch.setattr(cp.Problem, "get_problem_data", None)
    huge = cp.Variable(10**6)
    for objective in (cp.sum_squares(huge) + weight * cp.norm1(huge), weight * cp.norm1(np.ones((10**5, 3)) @ x - 1)):
        with pytest.raises(pt.InputError, match="past the limit of 5,000"):
            pt.from_cvxpy(minimise(objective))


@pytest.mark.slow
def test_axes_take_the_parameters_names(tmp_path):
    odd, unnamed = cp.Parameter(name="$cost_", nonneg=True), cp.Parameter(nonneg=True)

    def traced(first, second, domain):
        model = minimise(FIT + first * cp.abs(x[0]) + second * cp.abs(x[1]))
        return pt.trace(pt.from_cvxpy(model, A_val=A, b_val=b), domain)

    def labels(display):
        display.figure.draw_without_rendering()
        return display.ax.get_xlabel(), display.ax.get_ylabel()

    (part := traced(weights[0], weights[1], pt.Box(0, 9))).save(tmp_path / "part")
    for same in (part, pt.load(tmp_path / "part"), pickle.loads(pickle.dumps(part)), pt.tune(part), pt.overlay([part])):
        assert labels(same.plot(new_figure().add_subplot())) == ("w[0]", "w[1]")
    assert labels(part.plot(new_figure().add_subplot(), equations=True))[0] == r"w[0] ($\alpha_{1}$)"
    assert labels(traced(odd, unnamed, pt.Box(0, 9)).plot(new_figure().add_subplot())) == (r"\$cost_", r"$\alpha_{2}$")
    for line in (traced(weight, weight, pt.Segment(9, 0)), traced(odd, weight, pt.Box((1, 0), (1, 9)))):
        assert labels(line.plot(new_figure().add_subplot()))[0] == "a"
