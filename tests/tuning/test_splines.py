"""The squared loss along a flat line, in floats."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse

import pathtrace as pt
from pathtrace.arithmetic.rationals import fraction, fractions
from pathtrace.certify.balls import Ball
from pathtrace.tuning import instances as instances_module
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.routes.lines.route import by_stretches
from pathtrace.tuning.routes.splines import by_splines, mean_spline
from pathtrace.tuning.splines.spline import Spline
from tests.oracle.thresholds import as_if_large


def data(seed, rows, columns, spread=1.0):
    rng = np.random.default_rng(seed)
    A = rng.standard_normal((rows + 5, 1)) + spread * rng.standard_normal((rows + 5, columns))
    b = A[:, :2] @ [2, -1] + 0.5 * rng.standard_normal(rows + 5)
    return A[:rows], b[:rows], A[rows:], b[rows:]


def signals(seed):
    rng = np.random.default_rng(seed)
    b, b_val = np.sin(np.arange(12) / 2) + 0.4 * rng.standard_normal((2, 12))
    return None, b, None, b_val


def sparse_net(seed):
    A, b, A_val, b_val = data(seed, 7, 12)
    with as_if_large():
        return pt.ElasticNet(sparse.csr_array(A * (A > 0)), b, sparse.csr_array(A_val), b_val, standardize=True)


def many_held_out(seed, noise):
    A_val, _, A, _ = data(seed, 600, 3)
    b, b_val = (7 + rows @ [2, -1, 0.5] + noise * np.cos(np.arange(len(rows))) for rows in (A, A_val))
    return pt.ElasticNet(A, b, A_val, b_val, intercept=True)


NET, ONE = pt.Segment((3, 0), (0.002, 0)), pt.Segment(30, 0)
CASES = {
    "tall": (lambda s: pt.ElasticNet(*data(s, 12, 5)), pt.Segment((0, 0), (5, 0))),
    "wide": (lambda s: pt.ElasticNet(*data(s, 6, 14), intercept=True, sample_weight=range(1, 7)), NET),
    "many held out": (lambda s: many_held_out(s, 0.5), NET),
    "sparse": (sparse_net, NET),
    "ridge": (lambda s: pt.ElasticNet(*data(s, 5, 9), l1_weights=range(9)), pt.Segment((3, 0.1), (0, 0.1))),
    "positive": (lambda s: pt.ElasticNet(*data(s, 9, 5), positive=True), NET),
    "ill-conditioned": (lambda s: pt.ElasticNet(*data(s, 9, 4, 1e-4)), pt.Segment((3, 0), (0, 0))),
    "fused": (lambda s: pt.FusedLasso(*data(s, 12, 5), intercept=True), ONE),
    "two weights": (lambda s: pt.FusedLasso(*data(s, 9, 3)), pt.Segment((9, 0.1), (0.2, 3))),
    "signal": (lambda s: pt.FusedLasso(*signals(s)), pt.Segment(0.05, 4)),
    "signal and matrix": (lambda s: pt.FusedLasso(None, signals(s)[1], *data(s, 1, 12)[2:]), ONE),
    "trend": (lambda s: pt.FusedLasso(*signals(s), D=pt.penalties.differences(12, 2)), ONE),
}


def instances_of(name, count=3):
    make, domain = CASES[name]
    problems = [make(seed) for seed in range(count)]
    weights = [None, None, np.arange(len(problems[0].validation.b), dtype=float)]
    return [Instance(problem, domain, own) for problem, own in zip(problems, weights, strict=False)]


def exact_loss(instance, t):
    alpha = instance.frame.alphas[0] + t * instance.frame.alphas[1]
    return instance.squares.exactly_at(instance.problem.exact_theta(alpha.squeeze()))


@pytest.mark.parametrize("sharpened", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_the_loss_is_enclosed_at_each_knot_and_between(name, sharpened):
    for instance in instances_of(name)[1:]:
        if sharpened:
            instance.line_loss.sharpen(np.array([0.0]), np.array([np.inf]))
        path = instance.part.geometry.path
        knots = [fraction(path.exact_knot(k).lo) for k in range(-1, instance.part.M_path + 1)]
        t = fractions([*knots, *((one + 2 * other) / 3 for one, other in pairwise(knots))])
        found, true = instance.line_loss.at(t), np.array([exact_loss(instance, one) for one in t])
        assert (abs(true - fractions(found.centre)) <= found.radius.astype(object)).all()
        assert (name == "ill-conditioned" and not sharpened) or (found.radius < 1e-6 * found.centre).all()


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_the_least_mean_is_that_of_exact_arithmetic(name, is_large, monkeypatch):
    exact = by_stretches(instances_of(name), 1e-6, None)
    if is_large:
        monkeypatch.setattr(instances_module, "_MOST_EXACT_WORK", 0)
    with np.errstate(all="ignore"):
        found = by_splines(instances_of(name), 1e-8, None)
    assert found.bound <= exact.found.loss
    if is_large or name != "ill-conditioned":
        assert found.found.loss == pytest.approx(exact.found.loss, rel=1e-9)
        assert found.is_within(1e-6 if name == "ill-conditioned" else 1e-8)


def test_a_close_fit_is_sharpened_from_the_rows_themselves(monkeypatch):
    monkeypatch.setattr(Instance, "is_small", False)
    problem = many_held_out(0, 1e-7)
    best = pt.tune(problem, problem.ray())
    assert best.converged and best.loss == pytest.approx(problem.loss(best.alpha), rel=1e-9, abs=0)


def test_sharpening_narrows_an_ill_conditioned_piece():
    (instance,) = instances_of("ill-conditioned", 1)
    end = fractions([1])
    before = instance.line_loss.at(end)
    assert instance.line_loss.sharpen(np.zeros(1), np.zeros(1)) and not instance.line_loss.sharpen(*np.zeros((2, 1)))
    assert instance.line_loss.at(end).radius < before.radius / 1000


@pytest.mark.parametrize("name", ["tall", "wide", "trend"])
def test_one_standard_error_is_the_same_from_splines(name, monkeypatch):
    make, domain = CASES[name]
    problems = [make(seed) for seed in range(4)]
    expected = pt.tune(problems, domain, rule="1se")
    monkeypatch.setattr(instances_module, "_MOST_EXACT_WORK", 0)
    monkeypatch.setattr("pathtrace.tuning.one_error.SquaresModel", None)
    found = pt.tune(problems, domain, rule="1se")
    assert found.alpha == pytest.approx(expected.alpha, rel=1e-7) and found.alpha[0] > found.minimum.alpha[0]


@pytest.mark.parametrize("true_knot", [Fraction(3, 4), Fraction(5, 4)])
def test_a_knot_that_is_misplaced_within_its_radius(true_knot):
    """The function is |x − knot|. At the knot's centre, one of its two formulas has the wrong sign."""
    terms = Ball.of(np.array([[true_knot, -true_knot], [-1, 1], [0, 0]], dtype=object))
    spline = Spline.through(Ball(np.ones(1), np.array([0.25])), terms, 0, 2)
    for piece, x in enumerate([Fraction(1), Fraction(1)]):
        powers = [1, x, x**2]
        error = abs(fractions(spline.terms.centre[:, piece]) @ powers - abs(x - true_knot))
        assert error <= fractions(spline.terms.radius[:, piece]) @ powers


def test_an_odd_number_of_splines_has_the_right_mean():
    instances = instances_of("tall")
    minima = mean_spline(instances).minima()
    for x, value in zip(minima.points, minima.values.centre, strict=True):
        (t,) = instances[0].line_loss.coordinates(x)
        assert value == pytest.approx(float(sum(exact_loss(one, t) for one in instances) / 3), rel=1e-11)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
@pytest.mark.parametrize(
    "domain", [NET, pt.Segment((3, 1), (0.01, 0.01)), pt.Box(0.05, 2)], ids=["flat", "curved", "plane"]
)
def test_threads_and_a_bar_change_nothing(domain, loss, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    alone = pt.tune([pt.ElasticNet(*data(seed, 9, 3)) for seed in range(3)], domain, loss)
    assert capsys.readouterr() == ("", "")
    shared = pt.tune([pt.ElasticNet(*data(seed, 9, 3)) for seed in range(3)], domain, loss, n_jobs=2, progress=True)
    assert (shared.alpha.tolist(), shared.loss, shared.lower_bound) == (
        alone.alpha.tolist(),
        alone.loss,
        alone.lower_bound,
    )
    shown = capsys.readouterr()
    assert "Tracing" in shown.err and not shown.out


def test_an_error_on_a_thread_reaches_the_caller():
    A, b, A_val, b_val = data(0, 9, 3)
    twins = pt.ElasticNet(A[:, [0, 0, 1]], b, A_val, b_val)
    with pytest.raises(pt.InputError, match="not unique"):
        pt.tune([pt.ElasticNet(A, b, A_val, b_val), twins], NET, n_jobs=2)
    with pytest.raises(pt.InputError, match="n_jobs must be"):
        pt.tune(twins, NET, n_jobs=0)


@pytest.mark.parametrize("name", ["wide", "many held out", "ill-conditioned", "trend"])
def test_losses_for_a_plot_come_from_the_spline(name, monkeypatch):
    instance = instances_of(name)[2]
    t = np.linspace(*instance.program.ends, 9)[:, None]
    expected = instance.losses(t)
    monkeypatch.setattr(Instance, "is_small", False)
    assert instance.losses(t) == pytest.approx(expected, rel=1e-6)
