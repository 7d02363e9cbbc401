"""Degrees of freedom against the divergence of the fit, and criteria against a grid."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pathtrace as pt
from pathtrace.arithmetic.rationals import fractions
from pathtrace.results import selection

draw = np.random.default_rng(0).standard_normal
A = draw((14, 6)) + draw((14, 1))
b, signal = A @ [2, -1, 0, 0, 1, 0] + draw(14), np.repeat([0, 3, 1], 4) + draw(12)
TWINS = np.column_stack([A, A[:, 0]])

MODELS = {
    "lasso": (lambda y: pt.ElasticNet(A, y), b, lambda problem: problem.ray()),
    "positive": (lambda y: pt.ElasticNet(A, y, positive=True, intercept=True), b, lambda problem: problem.ray()),
    "least norm": (lambda y: pt.ElasticNet(TWINS, y, min_norm=True), b, lambda problem: problem.ray()),
    "elastic net": (lambda y: pt.ElasticNet(A, y, standardize=True), b, lambda problem: problem.ray(0.5)),
    "row": (lambda y: pt.ElasticNet(A, y, l1_weights=[0, 1, 1, 1, 2, 1]), b, lambda _: pt.Segment((0, 0.1), (3, 0.1))),
    "ridge": (lambda y: pt.ElasticNet(A, y), b, lambda _: pt.Segment((0, 3), (0, 0))),
    "fused": (lambda y: pt.FusedLasso(A, y, intercept=True), b, lambda problem: problem.ray()),
    "slanted": (lambda y: pt.FusedLasso(A, y), b, lambda _: pt.Segment([9, 0, 5, 1, 9], [0, 3, 0, 0, 1])),
    "signal": (lambda y: pt.FusedLasso(None, y), signal, lambda problem: problem.ray()),
    "trend": (lambda y: pt.FusedLasso(None, y, D=pt.penalties.differences(12, 2)), signal, lambda one: one.ray()),
    "image": (lambda y: pt.FusedLasso(None, y, D=pt.penalties.grid((3, 4))), signal, lambda problem: problem.ray()),
    "wide": (lambda y: pt.FusedLasso(A[:4], y), b[:4], lambda problem: problem.ray()),
}


def design(problem):
    return np.eye(problem.theta_size) if problem.sample.A is None else problem.sample.A


@pytest.mark.parametrize("name", MODELS)
def test_df_is_the_divergence_of_the_fit(name):
    make, y, domain = MODELS[name]
    part, step = pt.trace(make(y), domain(make(y))), 1e-7

    def fit(target, alpha):
        problem = make(target)
        theta = problem.solve(alpha)
        return design(problem) @ theta + problem.intercept_at(theta)

    for alpha in part.domain.at(np.array([0.3, 0.8, 0.97])).squeeze():
        moves = [fit(y + step * unit, alpha) - fit(y - step * unit, alpha) for unit in np.eye(len(y))]
        assert part.df(alpha) == pytest.approx(np.trace(moves) / (2 * step), abs=1e-5)


@pytest.mark.parametrize("criterion", ["aic", "bic", "cp"])
@pytest.mark.parametrize("name", MODELS)
def test_no_point_of_a_grid_has_a_smaller_criterion(name, criterion):
    make, y, domain = MODELS[name]
    part = pt.trace(make(y), domain(make(y)))
    chosen = part.select(criterion, sigma=0.8)
    price, shift = np.log(len(y)) if criterion == "bic" else 2, len(y) * (criterion == "cp")

    def value(**where):
        squares = ((y - part.predict(design(part.problem), **where)) ** 2).sum(axis=-1)
        return squares / 0.8**2 + price * part.df(**where) - shift

    assert chosen.value == pytest.approx(value(alpha=chosen.alpha), rel=1e-9)
    assert chosen.value <= value(t=1 - np.linspace(0, 1, 300) ** 2).min() + 1e-9
    assert (chosen.df, chosen.region) == (pytest.approx(part.df(chosen.alpha)), part.locate(chosen.alpha))


def test_the_lasso_is_chosen_as_scikit_learn_chooses_it():
    from sklearn.datasets import load_diabetes
    from sklearn.linear_model import LassoLarsIC

    X, y = load_diabetes(return_X_y=True, as_frame=True)
    problem, theirs = pt.ElasticNet(X, y, intercept=True), LassoLarsIC("bic").fit(X, y)
    chosen = pt.trace(problem, problem.ray()).select("bic")
    assert chosen.sigma**2 == pytest.approx(theirs.noise_variance_) and "431 degrees" in chosen.sigma_source
    assert chosen.coefficients == pytest.approx(dict(zip(X.columns, theirs.coef_, strict=True)))


def test_dependent_columns_cost_the_noise_no_degree_of_freedom():
    sigmas = [
        pt.trace(one, one.ray()).select().sigma for one in (pt.ElasticNet(A, b), pt.ElasticNet(TWINS, b, min_norm=True))
    ]
    assert sigmas[0] == pytest.approx(sigmas[1])


@pytest.mark.parametrize(
    ("problem", "domain", "options", "message"),
    [
        (pt.ElasticNet(A[:5], b[:5]), None, {}, "no degree of freedom: give sigma="),
        (pt.FusedLasso(None, [1, 1, 1, 2]), None, {}, "gives 0: give sigma="),
        (pt.ElasticNet(A, b), None, {"sigma": 0}, "positive"),
        (pt.ElasticNet(A, b), None, {"criterion": "gcv"}, "'aic', 'bic' or 'cp'"),
        (pt.ElasticNet(A, b), pt.Box(1, 2), {}, "along a path"),
        (pt.BoxQP([[1]], [1]), None, {}, "not a BoxQP"),
    ],
)
def test_bad_input(problem, domain, options, message):
    with pytest.raises(pt.InputError, match=message):
        pt.trace(problem, domain or problem.ray()).select(**options)


def test_names_flow_from_a_data_frame(tmp_path):
    X = pd.DataFrame(TWINS, columns=["age", "b$m_i", "c", "d", "e", "f", "years"])
    with pytest.raises(pt.InputError, match="'age', 'years'"):
        pt.trace(problem := pt.ElasticNet(X, b), problem.ray())
    part = pt.trace(problem, problem.ray(0.5))
    assert (
        "θ[b$m_i] =" in repr(part.regions[-1].formula())
        and r"\text{b m i}" in part.regions[-1].formula()._repr_latex_()
    )
    assert "age" in {text.get_text() for text in part.plot().labels}
    part.save(tmp_path / "part")
    for one in part, pt.load(tmp_path / "part"):
        assert_allclose(one.predict(X[X.columns[::-1]], t=0.9), TWINS @ part.theta(t=0.9))


FOUR_ROWS = [[1, 0], [0, 1], [1, 1], [1, -1]], np.array([1, 5, 7, -3])


def on_its_ray(problem, *arguments, **options):
    return pt.trace(problem, problem.ray()).select(*arguments, **options)


@pytest.mark.parametrize(("sigma", "df"), [(1e-160, 2), (5e-324, 2), (1e160, 0)])
def test_a_sigma_of_any_size(sigma, df):
    assert on_its_ray(pt.ElasticNet(*FOUR_ROWS), "bic", sigma=sigma).df == df


@pytest.mark.parametrize("exponent", [-1000, -537, 520, 1000])
def test_data_of_any_size(exponent):
    design, target = FOUR_ROWS
    for build in (lambda b: pt.ElasticNet(design, b), lambda b: pt.FusedLasso(None, np.append(b, b[-1:] * 1.25))):
        plain, scaled = on_its_ray(build(target)), on_its_ray(build(np.ldexp(target, exponent)))
        assert (scaled.df, np.ldexp(scaled.sigma, -exponent)) == (plain.df, pytest.approx(plain.sigma, rel=1e-7))
    assert on_its_ray(pt.ElasticNet(design, target)).sigma == pytest.approx((5 / 6 + 1 / 3) ** 0.5, rel=0.5)


@pytest.mark.parametrize("order", [1, 2])
def test_the_noise_of_a_signal_far_from_zero(order):
    signal, D = [3, 1, 4, 1, 5, 9, 2, 6], pt.penalties.differences(8, order)
    near, far = (on_its_ray(pt.FusedLasso(None, [value + shift for value in signal], D=D)) for shift in (0, 10**30))
    assert (far.sigma, far.df) == (near.sigma, near.df)


def test_a_model_on_a_piece_that_holds_no_float_is_that_pieces():
    third = Fraction(1, 3)
    problem = pt.ElasticNet([[1, 0], [0, 1]], [third + Fraction(1, 10**30), third])
    path = pt.trace(problem, pt.Segment((1, 0), (third / 2, 0)))
    chosen = path.select("aic", sigma=1e-20)
    assert np.sign(chosen.theta).tolist() == list(path.regions[chosen.region].signs) == [1, 0]


def test_equal_names_keep_both_coefficients():
    chosen = on_its_ray(pt.ElasticNet(pd.DataFrame(FOUR_ROWS[0], columns=["a", "a"]), FOUR_ROWS[1]), sigma=0.1)
    assert chosen.coefficients == {"a": chosen.theta[0], "a (2)": chosen.theta[1]}


@pytest.mark.parametrize("domain", [pt.Segment(9, 0), pt.Segment(0, 9), pt.Segment(0.3, 1.5), pt.Segment(2, 0.5)])
@pytest.mark.parametrize("kind", ["floats", "ties", "fractions", "huge"])
def test_a_signal_is_selected_as_any_other_path(kind, domain):
    rng = np.random.default_rng(0)
    b = np.repeat(rng.standard_normal(4), 6) + rng.standard_normal(24) / 2
    b = {"floats": b, "ties": b.round(), "fractions": fractions(b) / 3, "huge": b + 2.0**40}[kind]
    part = pt.trace(pt.FusedLasso(None, b), domain)
    quick, general = (path(part, Fraction(3), Fraction(2)) for path in (selection._SignalPath, selection._Path))
    assert quick.least() == general.least()
    for piece in range(len(part)):
        least = min(candidate.value for candidate in general._candidates(piece))
        assert least * (1 - Fraction(1, 10**5)) <= quick._floor(piece, piece + 1) <= least
