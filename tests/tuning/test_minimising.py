import pickle
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import label, minimum_filter

import pathtrace as pt
from pathtrace.arithmetic.rationals import fractions
from pathtrace.certify.shadow import shadowed
from pathtrace.programs.series import FloatSeries
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.routes.convex.exact_minimum import exact_minimum
from pathtrace.tuning.routes.squares import cutoff
from tests.tuning.losses import Brute, axis, grid_and_polish

PROSTATE = Path(__file__).parents[3] / "shared" / "data" / "prostate.csv"
net, fused = pt.datasets.elastic_net_gaussian, pt.datasets.fused_gaussian


def check(problems, domain, lo, hi, gap=1e-6, count=200, **options):
    """The result is what it claims, its bound is below every loss seen, and no search beats it by more than its gap."""
    best, brute = pt.tune(problems, domain, **options), Brute(problems)
    width = len(best.alpha)
    searched, values = grid_and_polish(lambda t: brute(np.broadcast_to(domain.at(t), (len(t), width))), lo, hi, count)
    assert best.loss == pytest.approx(brute(best.alpha)[0], rel=1e-9)
    assert best.loss * (1 - best.gap) == pytest.approx(best.lower_bound, rel=1e-14)
    assert best.lower_bound <= searched
    assert best.gap <= gap
    assert best.converged == (best.gap <= options.get("tol", 1e-6))
    return best, values


@pytest.mark.parametrize(("seed", "count", "lo"), [(0, 1, 1e-3), (1, 3, 1e-3), (2, 4, 0), (3, 2, 0)])
def test_elastic_net_plane(seed, count, lo):
    check([net(3, 10 * seed + k) for k in range(count)], pt.Box(lo, 10), [lo, lo], [10, 10])


@pytest.mark.slow
def test_fused_slice():
    domain = pt.Slice([1, 0, 1], [[1, 0, 1], [0, 1, 0]], [-1, 0], 20)
    check([fused(4, seed) for seed in range(3)], domain, [-1, 0], [20, 20])


def test_the_lowest_of_several_local_minima():
    draw = np.random.default_rng(0).standard_normal
    problems = [pt.ElasticNet(draw((4, 3)) * [1, 3, 9], draw(4), draw((2, 3)), draw(2)) for _ in range(2)]
    best, values = check(problems, pt.Box(1e-3, 10), [1e-3] * 2, [10] * 2)
    basins, count = label(values == minimum_filter(values, size=15), np.ones((3, 3)))
    depths = np.sort([values[basins == k + 1].min() for k in range(count)])
    assert (np.diff(depths) > 1e-3 * depths[0]).sum() >= 2
    assert best.loss <= depths[0]


@pytest.mark.parametrize(
    ("make", "domain"),
    [
        (net, pt.Segment((5, 0), (0, 0))),
        (net, pt.Segment((0, 0.3), (5, 0.3))),
        (net, pt.Segment((5, 3), (0, 0))),
        (net, pt.Segment((0.1, 0), (0.1, 50))),
        (fused, pt.Segment(30, 0)),
        (fused, pt.Segment((9, 0, 1), (0, 7, 2))),
    ],
)
def test_segments_are_exact(make, domain):
    check([make(4, seed) for seed in range(2)], domain, [0], [1], gap=1e-10, count=2000)


def test_a_minimum_known_in_closed_form():
    # θ = (3 − 2α₁, 1 − 2α₁)₊, so the first fit is best at α₁ = 1/4, the second at 1/8, and their mean at 3/16.
    problems = [pt.ElasticNet(np.eye(2), [3, 1], np.eye(2), target) for target in ([2, 1], [3, 0.5])]
    best = pt.tune(problems, pt.Segment((2, 0), (0, 0)))
    assert best.alpha == pytest.approx([3 / 16, 0], rel=1e-13)
    assert Fraction(best.lower_bound) <= Fraction(11, 128) <= Fraction(best.lower_bound * (1 + 1e-11))


@pytest.mark.parametrize("seed", range(4))
def test_one_fused_lasso_over_its_box_is_exact(seed):
    check([fused(4, seed)], pt.Box(0.01, 40), [0.01] * 3, [40] * 3, gap=1e-10, count=25)


@pytest.mark.parametrize("seed", range(3))
def test_badly_scaled_columns_are_settled_in_rationals(seed):
    draw = np.random.default_rng(seed).standard_normal
    problem = pt.FusedLasso(draw((6, 4)) * [1e-2, 1, 1e-2, 9], draw(6), draw((3, 4)) * 100, draw(3), intercept=True)
    check([problem], pt.Box(0, 20), [0] * 3, [20] * 3, gap=1e-9, count=12)


@pytest.mark.parametrize("problem", [fused(4, 0), pt.FusedLasso(None, [0, 0, 3, 3], b_val=[1, 2, 2, 1])])
def test_rationals_and_floats_agree_on_the_minimum(problem):
    instance = Instance(problem, pt.Box(0, 20))
    least, t = min((exact_minimum(instance, cell) for cell in instance.cells()), key=lambda least: least.loss)
    best = pt.tune(instance.part)
    assert best.lower_bound <= least <= best.lower_bound * (1 + 1e-10)
    assert problem.loss(t) == pytest.approx(float(least), rel=1e-12)


def test_a_spent_budget_leaves_a_valid_gap():
    problems, corners = [fused(4, seed) for seed in range(3)], ([0] * 3, [50] * 3)
    short, _ = check(problems, pt.Box(0, 50), *corners, gap=0.5, count=7, budget=10)
    long = pt.tune(problems, pt.Box(0, 50))
    assert not short.converged
    assert long.converged
    assert short.lower_bound < long.lower_bound <= short.loss


def test_every_option_of_the_problems():
    rng = np.random.default_rng(4)
    data = [(rng.normal(9, [1, 5, 50], (8, 3)), rng.normal(3, 1, 8)) for _ in range(2)]
    weights = rng.integers(0, 3, 8) + np.eye(8)[0]
    problem = pt.ElasticNet(*data[0], *data[1], standardize=True, sample_weight=weights, l1_weights=[0, 2, 0.5])
    check([problem], pt.Box(0, 3), [0, 0], [3, 3], count=60)
    trend = pt.FusedLasso(*data[0], *data[1], D=[[1, -2, 1], [1, 0, 0]], intercept=True, sample_weight=weights)
    check([trend, fused(3, 0)], pt.Box(0, 30), [0, 0], [30, 30], count=60)
    check([pt.FusedLasso(None, [1, 1, 4, 2], b_val=[1, 2, 3, 3])], pt.Segment(5, 0), [0], [1], gap=1e-10)


@pytest.mark.parametrize("seed", range(6))
def test_integer_data_full_of_ties(seed):
    rng = np.random.default_rng(seed)
    problems = [pt.ElasticNet(*(rng.integers(-1, 2, shape) for shape in ((3, 3), 3, (5, 3), 5))) for _ in range(2)]
    check([*problems, problems[0]], pt.Box([0, 0.01], 2), [0, 0.01], [2, 2], count=60)


@pytest.mark.slow
def test_a_loss_of_zero_is_found():
    A = np.random.default_rng(0).standard_normal((8, 3))
    best = pt.tune(pt.ElasticNet(A, A @ [1, 2, 3], A, A @ [1, 2, 3]), pt.Box(0, 1))
    assert best.lower_bound == 0
    assert best.loss < 1e-20


def three_folds(X, y):
    return [pt.ElasticNet(X[~held], y[~held], X[held], y[held]) for held in np.arange(len(y)) % 3 == np.c_[:3]]


@pytest.mark.parametrize(("factor", "noise"), [(2.54, 0), (1, 1e-5), (1, 1e-9)])
@pytest.mark.parametrize("start", [(8, 0), (8, 3)])
def test_nearly_dependent_columns_converge(factor, noise, start):
    draw = np.random.default_rng(0).standard_normal
    X = draw((30, 2))
    problems = three_folds(np.c_[X, factor * X[:, 0] + noise * draw(30)], X @ [1, 2] + 0.3 * draw(30))
    with shadowed():
        best = pt.tune(problems, pt.Segment(start, (0, 0)))
    seen = [np.mean([exact_loss(one, np.multiply(start, 10.0**-k)) for one in problems]) for k in range(1, 24, 2)]
    assert best.converged
    assert best.lower_bound <= min(seen)
    assert best.loss == pytest.approx(np.mean([exact_loss(one, best.alpha) for one in problems]), rel=1e-12)


def exact_loss(problem, alpha):
    A_val, b_val = (fractions(problem.arguments[name]) for name in ("A_val", "b_val"))
    return float(((A_val @ problem.exact_theta(alpha) - b_val) ** 2).mean() / 2)


def test_a_loss_that_is_flat_or_tiny_converges():
    draw = np.random.default_rng(1).standard_normal
    X = draw((30, 3))
    for y in (draw(30), X @ [1, 2, 3] + 1e-7 * draw(30)):
        assert pt.tune(three_folds(X, y), pt.Segment((8, 0), (0, 0))).gap < 1e-6


def test_a_better_alpha_outside_the_default_domain_is_reported():
    draw = np.random.default_rng(0).standard_normal
    X = draw((60, 2)) * [1000, 1]
    with pytest.warns(UserWarning, match="lower edge alpha.*pass a domain"):
        pt.tune(three_folds(X, X @ [0.003, 3] + 0.1 * draw(60)))


def test_twin_columns_down_to_no_ridge():
    A, A_val = np.array([[1, 1, 0], [2, 2, 1], [0, 0, 3]]), np.array([[1, 0, 1], [0, 2, 1], [1, 1, 1]])
    problem = pt.ElasticNet(A, [1, 4, 2], A_val, [2, 1, 2])
    best, inner = (pt.tune(problem, pt.Box([0.01, lo], 1)) for lo in (0, 1e-6))
    assert best.converged
    assert best.lower_bound <= grid_and_polish(Brute([problem]), [0.01, 1e-6], [1, 1], 60)[0]
    assert best.loss == pytest.approx(inner.loss, rel=1e-4)


@pytest.mark.parametrize("power", [-100, 100])
def test_units_do_not_matter(power):
    s, given = 2.0**power, net(4, 0).arguments
    scaled = pt.ElasticNet(given["A"] * s, given["b"], given["A_val"] * s, given["b_val"])
    plain, other = (
        pt.tune(net(4, 0), pt.Box(1e-3, 10)),
        pt.tune(scaled, pt.Box([s / 1e3, s * s / 1e3], [10 * s, 10 * s * s])),
    )
    assert other.converged
    assert other.loss == pytest.approx(plain.loss, rel=1e-6)


@pytest.mark.parametrize("domain", [pt.Box(0, 2), pt.Segment((3, 2), (0, 0)), pt.Segment((3, 0), (0, 0))])
def test_exact_laws_give_the_same_minimum(domain, monkeypatch):
    problems = [net(3, seed) for seed in range(2)]
    usual, rounded = pt.tune(problems, domain), FloatSeries.laws

    def vague(*arguments):
        z, slacks = rounded(*arguments)
        return z._replace(errors=z.errors + 1e-4), slacks

    monkeypatch.setattr(FloatSeries, "laws", vague)
    redone = pt.tune(problems, domain)
    assert redone.converged
    assert max(usual.lower_bound, redone.lower_bound) <= min(usual.loss, redone.loss)


def test_the_cutoff_is_a_valid_bound_and_cuts():
    problem, box = net(3, 5), pt.Box(0, 100)
    instance, brute = Instance(problem, box), Brute([problem])
    for rho in (0.01, 0.3, 3, 30):
        above = np.stack(np.meshgrid(axis(0, 100, 60), axis(rho, 100, 60)), axis=-1).reshape(-1, 2)
        assert cutoff.floor(instance, rho) <= brute(above).min()
    [kept], _ = cutoff.below_cutoff([instance])
    assert pt.tune(pt.trace(problem, box)).alpha[1] < kept.frame.hi[1] < 10


def test_partitions_problems_and_default_domains():
    problems = [net(3, seed) for seed in range(2)]
    best = pt.tune(iter(problems))
    assert best.domain.hi[0] == pytest.approx(2 * max(problem.alpha_max for problem in problems))
    parts = [pt.trace(problems[0], best.domain), pt.trace(problems[1], best.domain, exact=True)]
    for again in (pt.tune(parts), pt.tune([parts[0], problems[1]]), pickle.loads(pickle.dumps(best))):
        assert again.loss == pytest.approx(best.loss, rel=1e-6)
    assert pt.tune(parts, pt.Segment((1, 0), (2, 0))).alpha[0] >= 1


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([],), {}, "at least one"),
        ((pt.ElasticNet([[1]], [1]),), {}, "validation data"),
        ((pt.ElasticNet([[1]], [1e-200], [[1]], [1e-200]),), {}, "rescale"),
        ((pt.BoxQP([[1]], [1]),), {}, "not a BoxQP"),
        (([net(2, 0), fused(3, 0)],), {}, "share their hyperparameters"),
        (([fused(3, 0), fused(4, 0)],), {}, "share their hyperparameters"),
        ((net(2, 0), (0, 1)), {}, "must be a Box"),
        ((net(2, 0),), {"tol": 0}, "tol must"),
        ((net(2, 0),), {"budget": 0}, "budget must"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(pt.InputError, match=message):
        pt.tune(*arguments, **options)


@pytest.mark.parametrize("domain", [pt.Box(1e-3, 10), pt.Segment((4, 1), (0, 0))])
def test_the_plot_marks_the_minimum(domain):
    from pathtrace.plotting.style import new_figure

    best = pt.tune([net(3, seed) for seed in range(2)], domain)
    star = best.plot(new_figure().add_subplot()).ax.lines[-1].get_xydata()[0]
    assert star == pytest.approx(best.alpha if isinstance(domain, pt.Box) else [best.alpha[0], best.loss])


@pytest.mark.skipif(not PROSTATE.exists(), reason="the prostate data are not distributed with the project")
def test_prostate_has_its_published_test_error():
    """The Elements of Statistical Learning, Table 3.3."""
    table = pd.read_csv(PROSTATE)
    train, y = table.pop("train").astype(str).str[0].isin(["T", "1"]), table.pop("lpsa")
    X = (table - table.mean()) / table.std()
    problem = pt.ElasticNet(X[train], y[train], X[~train], y[~train], intercept=True)
    assert round(2 * problem.loss((0, 0)), 3) == 0.521
    best = pt.tune(problem, pt.Box(0, 1))
    assert best.converged
    assert 2 * best.loss < 0.5
