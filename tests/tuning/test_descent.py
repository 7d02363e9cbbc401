"""The local method: its gradient against exact differences, and its results against the global method's."""

import json
import pickle
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import pathtrace as pt
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fractions
from pathtrace.cli import main
from pathtrace.problems.losses import loss_from
from pathtrace.tuning.gathering import gather
from pathtrace.tuning.gradients import MeanLoss
from tests.tuning.loss_instances import MADE, TRIANGLE, draw


def data(rng, rows=8, columns=4):
    A, A_val = rng.normal(size=(rows, columns)), rng.normal(size=(int(rng.integers(5, 9)), columns))
    truth = np.resize([2, 2, 0, -1], columns)
    return A, A @ truth + rng.normal(size=rows), A_val, np.sign(A_val @ truth + rng.normal(size=len(A_val)))


def modelled(penalty, size, rng):
    (A, b, A_val, b_val), theta, alpha = data(rng), cp.Variable(4), cp.Parameter(size, nonneg=True)
    model = cp.Problem(cp.Minimize(cp.sum_squares(A @ theta - b) + penalty(theta, alpha)))
    return pt.from_cvxpy(model, A_val=A_val, b_val=b_val)


def limited(rng, **options):
    A, b, A_val, b_val = data(rng)
    G, slopes = np.vstack([np.eye(4), -np.eye(4)]), {"q_alpha": rng.normal(size=(4, 3)), "h_alpha": rng.random((8, 3))}
    return pt.QP(A.T @ A, -A.T @ b, G, np.full(8, 0.25), **slopes, A_val=A_val, b_val=b_val, **options)


def twins(rng):
    A, b, A_val, b_val = data(rng)
    return pt.FusedLasso(A[:, [0, 0, 1, 2]], b, A_val, b_val, D=np.eye(4), blocks=[0, 0, 1, 2], min_norm=True)


KINDS = {
    "signal": lambda rng: pt.FusedLasso(None, 3 * rng.normal(size=9), b_val=rng.choice([-1, 1], 9)),
    "blocks": lambda rng: pt.FusedLasso(*data(rng), blocks=[0, 1, 0], intercept=True, sample_weight=rng.random(8)),
    "cycle": lambda rng: pt.FusedLasso(*data(rng, columns=3), D=TRIANGLE),
    "twins": twins,
    "net": lambda rng: pt.ElasticNet(*data(rng), standardize=True, l1_weights=[1, 0.5, 0, 2]),
    "wide net": lambda rng: pt.ElasticNet(*data(rng, 4, 7), positive=True),
    "QP": limited,
    "QP with ridges": lambda rng: limited(rng, P_alpha=[np.diag(row) for row in rng.random((3, 4))]),
    "model": lambda rng: modelled(lambda theta, alpha: alpha @ cp.abs(theta), 4, rng),
    "model with hinges": lambda rng: modelled(lambda theta, alpha: alpha @ cp.pos(theta - 1), 4, rng),
    "model with ridges": lambda rng: modelled(lambda theta, alpha: alpha @ cp.square(theta) + cp.norm1(theta), 4, rng),
    "groups": lambda rng: pt.GroupLasso(*data(rng, columns=6), groups=[0, 0, 1, 2, 2, 3], standardize=True),
}


def exact_loss(problem, loss, alpha):
    theta = problem.solve(alpha.astype(float)) if problem.numerical else problem.exact_theta(alpha)
    terms = loss.terms(loss.margins(problem, Quotient.of(theta[None]))).fractions()[0]
    return min(terms @ loss.shares(problem, None), Fraction(loss.clip or 10**9))


@pytest.mark.parametrize(("name", "clip"), [("squared", None), ("hinge", None), ("huber", 0.9), ("wild", None)])
@pytest.mark.parametrize("kind", KINDS)
def test_the_gradient_agrees_with_exact_differences(kind, name, clip):
    rng, loss = np.random.default_rng(len(name)), loss_from(MADE.get(name, name), clip)
    problems = [KINDS[kind](rng) for _ in range(2)]
    at_points = MeanLoss(gather(problems, pt.Box(Fraction(1, 300), 3), loss, "local"))
    step, size = Fraction(1, 10**6 if kind == "groups" else 2**70), problems[0].alpha_size

    def exactly(alpha):
        return sum(exact_loss(problem, loss, alpha) for problem in problems) / 2

    for alpha in fractions(0.01 + rng.random((2, size)) / (5 if "net" in kind else 1)):
        value, gradient = at_points(alpha.astype(float))
        moves = np.eye(size, dtype=int) * step
        differences = [(exactly(alpha + move) - exactly(alpha - move)) / (2 * step) for move in moves]
        assert value == pytest.approx(float(exactly(alpha)), rel=1e-9)
        assert_allclose(gradient, np.array(differences, dtype=float), rtol=1e-6, atol=1e-8 * abs(value))


@pytest.mark.parametrize("kind", KINDS)
def test_it_descends_from_the_best_common_weight(kind):
    rng = np.random.default_rng(1)
    problems, size = [KINDS[kind](rng) for _ in range(2)], KINDS[kind](rng).alpha_size
    best = pt.tune(problems, pt.Box(0.01, 30), method="local", budget=15)
    common = pt.tune(problems, pt.Segment([30] * size, [0.01] * size))
    assert_allclose(best.start, common.alpha)
    assert best.lower_bound == 0 < best.loss <= common.loss and not best.converged
    assert best.loss == pytest.approx(np.mean([problem.loss(best.alpha) for problem in problems]), rel=1e-6)
    assert best.numerical and "method='local'" in repr(best) and "method='global'" in repr(common)
    assert best.alpha.min() >= 0.01 and best.alpha.max() <= 30


def steps(count, seed=0):
    rng = np.random.default_rng(seed)
    truths = np.repeat(rng.normal(size=(count, 3)), [5, 10, 15], axis=1)
    return [pt.FusedLasso(None, b, b_val=b_val) for b, b_val in truths[:, None] + rng.normal(size=(count, 2, 30)) / 2]


@pytest.mark.parametrize("domain", [None, pt.Box(0, 20)])
def test_it_learns_where_signals_step(domain):
    problems = steps(16)
    best = pt.tune(problems, domain, method="local", tol=1e-3)
    informed = np.where(np.isin(np.arange(29), [4, 14]), 0, 20)
    assert best.loss < np.mean([problem.loss(informed) for problem in problems])
    assert pickle.loads(pickle.dumps(best)).loss == best.loss


@pytest.mark.parametrize("loss", ["squared", "absolute", MADE["pinball"]])
@pytest.mark.parametrize("unit", [1, 2.0**-100, 2.0**100])
def test_it_reaches_a_minimum_that_is_known(loss, unit):
    """θ = b − α, so the loss is 0 at α = b − b_val. The way there has a plateau, and for two of the losses, kinks."""
    b, b_val = np.array([5, 3, 9]) * unit, np.array([1, 2.75, 7]) * unit
    problem = pt.FusedLasso(None, b, b_val=b_val, D=np.eye(3))
    best = pt.tune(problem, pt.Box(0, 6 * unit), loss, method="local")
    assert best.loss < problem.loss(best.start, loss) * (1e-12 if loss == "squared" else 1e-2)


def test_a_start_and_a_budget():
    problems = steps(2)
    stays = pt.tune(problems, pt.Box(0, 20), method="local", start=3, budget=1)
    assert (stays.alpha == 3).all() and stays.loss == pytest.approx(np.mean([problem.loss(3) for problem in problems]))
    assert pt.tune(problems, pt.Box(0, 20), method="local", start=np.full(29, 3), budget=10).loss < stays.loss


@pytest.mark.parametrize(
    "domain", [pt.Box((0, 1), (6, 1)), pt.Segment((5, 1), (0, 2)), pt.Slice((1, 1), [(1, 0), (1, 1)], 0, 2)]
)
def test_other_domains(domain):
    problems, _ = draw("fused plane", np.random.default_rng(2), 2, informative=True)
    best, least = pt.tune(problems, domain, method="local"), pt.tune(problems, domain)
    assert least.lower_bound <= best.loss <= least.loss * 1.001
    assert pt.trace(problems[0], domain).loss(best.alpha) == pytest.approx(problems[0].loss(best.alpha))


def test_it_stays_behind_a_wall():
    """θ = α₁ as long as α₁ ≤ θ ≤ α₂ is feasible, and the loss would like θ = 5."""
    problem = pt.QP([[1]], [0], [[-1], [1]], [0, 0], h_alpha=[[-1, 0], [0, 1]], A_val=[[1]], b_val=[5])
    best = pt.tune(problem, pt.Box(0, (8, 2)), method="local", start=(0.5, 2))
    assert 1.9 < best.alpha[0] <= 2
    with pytest.raises(pt.InputError, match="give it a start"):
        pt.tune(problem, pt.Box((3, 0), (8, 2)), method="local")


def test_more_weights_than_a_map_can_have():
    rng = np.random.default_rng(0)
    problem = pt.FusedLasso(None, rng.normal(size=260), b_val=rng.normal(size=260))
    best = pt.tune(problem, pt.Box(0, 5), method="local", start=0.3, budget=4)
    assert best.loss < problem.loss(0.3)
    for too_large, domain in [(problem, None), (problem, pt.Box(0, 5)), (KINDS["groups"](rng), pt.Box(0, 5))]:
        with pytest.raises(pt.InputError, match='method="local"'):
            pt.tune(too_large, domain)
    with pytest.raises(pt.InputError, match="limit of 5,000"):
        pt.tune(pt.FusedLasso(None, np.arange(6000), b_val=np.arange(6000)), pt.Box(0, 1), method="local")


def test_the_plot_shows_the_weights():
    best = pt.tune(steps(2), pt.Box(0, 20), method="local", budget=5)
    (line,) = best.plot().ax.lines
    assert (line.get_ydata() == best.alpha).all()


def test_the_command(capsys, tmp_path):
    flags = ["tune", "fused-lasso", "--synthetic", "30", "--instances", "2", "--budget", "5"]
    assert main([*flags, "--method", "local", "--json", "--plot", str(tmp_path / "weights.png")]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["method"], result["numerical"], len(result["alpha"])) == ("local", True, 29)
    assert (tmp_path / "weights.png").exists()
    assert main([*flags, "--method", "local"]) == 0 and "This result is local" in capsys.readouterr().out
    assert main(flags) != 0 and "--method local" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "newton"}, "'global' or 'local'"),
        ({"method": "global", "start": 1}, "start is for"),
        ({"rule": "1se"}, "one-standard-error"),
        ({"loss": "zero-one"}, "has none"),
        ({"loss": "objective"}, "validation loss"),
        ({"start": 9}, "outside"),
        ({"start": [1, 2, 3]}, "shape"),
        ({"start": [[1, 2], [2, 1]]}, "one alpha"),
    ],
)
def test_bad_input(options, message):
    problems, domain = draw("fused plane", np.random.default_rng(0), 2)
    with pytest.raises(pt.InputError, match=message):
        pt.tune(problems, domain, **{"method": "local"} | options)
