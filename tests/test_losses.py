"""The losses of `pt.losses`, wherever `loss=` is taken. tests/tuning/test_losses.py holds them against grids."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from scipy.special import huber

import pathtrace as pt
from pathtrace.experiments import uniform_gap
from tests.tuning.loss_instances import MADE, by_hand, draw, grid

piecewise = pt.losses.piecewise
# θ = (α, 4 − α) up to α = 2.
PAIR = pt.FusedLasso(None, [0, 4], b_val=[1, 2])


def test_a_quantile_is_tuned_on_its_own_loss():
    """θ = 10 − α, so the best α leaves the validation data's upper quartile."""
    problem = pt.ElasticNet([[1]], [10], np.ones((7, 1)), [1, 2, 3, 4, 5, 6, 7])
    best = pt.tune(problem, pt.Segment((10, 0), (0, 0)), pt.losses.pinball(0.75))
    assert best.converged and best.alpha[0] == 4 and best.loss == pytest.approx((15 / 4 + 3 / 4) / 7)


@pytest.mark.parametrize(
    ("name", "same"),
    [
        ("absolute", piecewise([-1, 0], [(0, -1), (0, -1, 0), (0, 1)])),
        ("hinge", piecewise([1], [(1, -1), (0,)], "margin")),
        ("zero-one", piecewise(np.zeros(1), np.array([[1], [0]]), "margin")),
    ],
)
def test_a_named_loss_written_out(name, same):
    problems, domain = draw("lasso", np.random.default_rng(0), 2)
    part = pt.trace(problems[0], domain)
    assert part.bound(loss=same, clip=1) == part.bound(loss=name, clip=1)
    one, other = pt.tune(problems, domain, name), pt.tune(problems, domain, pickle.loads(pickle.dumps(same)))
    assert (one.loss, one.lower_bound, *one.alpha) == (other.loss, other.lower_bound, *other.alpha)


def test_the_greater_value_counts_at_a_jump():
    """The two residuals are 1 − α and α − 2. From α = 2 on, they stay at −1 and 0."""
    for pieces in ([(0,), (1,)], [(1,), (0,)]):
        assert PAIR.loss(1.5, piecewise([-0.5], pieces)) == 1
    step = piecewise([-1], [(5,), (1,)])
    assert pt.tune(PAIR, pt.Segment(4, 3), step).lower_bound == 3


def test_the_structure_of_a_loss():
    (problem, *_), domain = draw("fused plane", np.random.default_rng(0))
    part = pt.trace(problem, domain)
    # Six pairs of parallel planes cut a space of three dimensions into at most 1 + 6·2 + 15·4 + 20·8 parts.
    assert part.bound(loss=MADE["pinball"]) == part.bound(6, 42, 1)
    assert part.bound(loss=MADE["huber"]) == part.bound(12, 233, 2)
    assert part.bound(loss=piecewise([], [(0, 1)])) == part.bound(0, 1, 1)
    # Six rows share out three values in 28 ways.
    assert part.bound(loss=piecewise([0, 1], [(2,), (1,), (0,)])) == part.bound(12, 28, 1)


@pytest.mark.parametrize("name", ["pinball", "huber", "wild"])
def test_with_weights_in_the_hessian(name):
    rng = np.random.default_rng(0)
    A_val, b_val, slopes = rng.normal(size=(5, 2)), rng.normal(size=5), [np.diag([1, 0]), np.diag([0, 1])]
    problem = pt.QP([[2, 1], [1, 2]], [-3, 2], -np.eye(2), [1, 1], P_alpha=slopes, A_val=A_val, b_val=b_val)
    part = pt.trace(problem, pt.Box(0, 8))
    best, least = pt.tune(part, loss=MADE[name], tol=1e-4), by_hand(part, grid(part, 400), name, None).min()
    assert best.converged and best.lower_bound <= least + 1e-12 and best.loss <= least + 1e-4 * abs(least)


def test_with_a_group_lasso():
    rng = np.random.default_rng(0)
    (A, A_val), (b, b_val) = rng.normal(size=(2, 8, 3)), rng.normal(size=(2, 8))
    problem = pt.GroupLasso(A, b, A_val, b_val, groups=[0, 0, 1])
    best = pt.tune(problem, problem.ray(), MADE["huber"])
    assert best.lower_bound == 0
    assert best.loss == pytest.approx(huber(0.6, b_val - A_val @ problem.solve(best.alpha)).mean())
    assert pt.tune(problem, problem.ray(), MADE["wild"]).lower_bound == -np.inf


@pytest.mark.parametrize("domain", [pt.Segment((3, 0), (0, 0)), pt.Box(0.01, 3)])
@pytest.mark.parametrize("name", ["huber", "wild"])
def test_plots(name, domain):
    part = pt.trace(draw("plane", np.random.default_rng(0))[0][0], domain)
    for display in (part.plot(color="loss", loss=MADE[name]), pt.tune(part, loss=MADE[name], tol=1e-2).plot()):
        assert any(MADE[name].label in ax.get_ylabel() for top in display.figure.axes for ax in (top, *top.child_axes))


def test_the_uniform_gap():
    """Twice the pinball loss of a median is the absolute loss."""
    parts = [pt.trace(pt.datasets.fused_gaussian(3, seed), pt.Segment(20, 0)) for seed in range(12)]
    half = uniform_gap(parts, 2, loss=pt.losses.pinball(0.5), draws=50)
    assert 2 * half.rademacher == pytest.approx(uniform_gap(parts, 4, loss="absolute", draws=50).rademacher)
    with pytest.raises(pt.InputError, match="never negative"):
        uniform_gap(parts, 2, loss=MADE["wild"])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pt.losses.pinball(90), "between 0 and 1"),
        (lambda: pt.losses.pinball(np.nan), "tau"),
        (lambda: pt.losses.pinball([0.1, 0.9]), "tau must be a number"),
        (lambda: pt.losses.huber(0), "positive"),
        (lambda: pt.losses.huber(Fraction(1, 10**200)), "rescale"),
        (lambda: piecewise([1, 1], [(0,)] * 3), "increase"),
        (lambda: piecewise([0], [(0,)]), "one more piece"),
        (lambda: piecewise([0], 1), "pieces must be"),
        (lambda: piecewise([0], [(0,), (0, 0, 0, 1)]), r"pieces\[1\] must have 1 to 3"),
        (lambda: piecewise([0], [(0,), abs]), r"pieces\[1\]"),
        (lambda: piecewise([0], [(0,), (1,)], of="score"), "'residual' or 'margin'"),
        (lambda: PAIR.loss(1, MADE["ramp"]), r"labels of ±1, but b_val\[1\]"),
        (lambda: PAIR.loss(1, pt.losses.huber), "from pt.losses, not"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(pt.InputError, match=message):
        make()
