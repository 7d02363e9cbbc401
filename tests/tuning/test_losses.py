"""Every loss, on every kind of partition, against a grid on which it is computed from θ alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pathtrace as pt
from tests.tuning.loss_instances import LOSSES, MADE, SHAPES, assert_tuned, by_hand, draw, grid


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("shape", SHAPES)
def test_no_point_of_a_grid_is_better(shape, loss):
    """scripts/fuzz_losses.py runs many more."""
    assert_tuned(shape, loss, seed=LOSSES.index(loss) + list(SHAPES).index(shape))


@pytest.mark.parametrize("clip", [None, 0.6])
@pytest.mark.parametrize("loss", [loss for loss in LOSSES if loss != "objective"])
def test_queries(loss, clip):
    (problem, *_), domain = draw("plane", np.random.default_rng(1))
    part = pt.trace(problem, domain)
    t, given = grid(part, 30), MADE.get(loss, loss)
    assert_allclose(part.loss(t, loss=given, clip=clip), by_hand(part, t, loss, clip), rtol=1e-7)
    assert problem.loss(t[7], given, clip) == pytest.approx(by_hand(part, t, loss, clip)[7])


def test_a_score_of_zero_is_an_error():
    problem = pt.ElasticNet([[1], [2]], [1, 1], [[1], [0], [-1]], [1, 1, -1])
    part = pt.trace(problem, pt.Segment((4, 0), (0, 0)))
    assert part.loss([(3, 0), (1, 0)], loss="zero-one") == pytest.approx([1, 1 / 3])
    best = pt.tune(problem, pt.Box(0, 4), "zero-one")
    assert best.converged and best.loss == pytest.approx(1 / 3)


def test_each_loss_has_its_own_structure():
    (problem, *_), domain = draw("fused plane", np.random.default_rng(0))
    part, rows = pt.trace(problem, domain), len(problem.validation.b)
    assert (rows, problem.theta_size) == (6, 3)
    structures = {"squared": (0, 1, 2), "absolute": (6, 42, 1), "hinge": (6, 42, 1), "zero-one": (6, 7, 1)}
    for loss, structure in structures.items():
        assert part.bound(loss=loss) == part.bound(*structure)
    assert part.bound(clip=1) == part.bound(1, 2, 2)
    with pytest.raises(pt.InputError, match="not both"):
        part.bound(3, loss="hinge")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "huber"}, "one of 'squared'"),
        ({"clip": 0}, "positive"),
        ({"loss": "hinge"}, r"b_val\[1\] is 2"),
        ({"rule": "2se"}, "rule"),
        ({"rule": "1se"}, "two folds"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(pt.InputError, match=message):
        pt.tune(pt.FusedLasso(None, [0, 4], b_val=[1, 2]), pt.Segment(3, 0), **options)


@pytest.mark.parametrize("loss", ["squared", "absolute", "huber"])
@pytest.mark.parametrize("shape", ["lasso", "curve", "fused path", "graph path"])
def test_the_one_standard_error_rule(shape, loss):
    rng = np.random.default_rng(3)
    problems = [draw(shape, rng, informative=True)[0][0] for _ in range(6)]
    domain = draw(shape, rng)[1]
    parts = [pt.trace(problem, domain) for problem in problems]
    best = pt.tune(parts, loss=MADE.get(loss, loss), rule="1se")
    losses = [part.loss(best.minimum.alpha, loss=MADE.get(loss, loss)) for part in parts]
    level, t = np.mean(losses) + np.std(losses, ddof=1) / 6**0.5, grid(parts[0], 2000)
    assert best.loss == pytest.approx(level, rel=1e-8)
    within = np.mean([by_hand(part, t, loss, None) for part in parts], axis=0) <= level
    assert domain.at(t[within, 0]).max() <= best.alpha.max()


@pytest.mark.parametrize("end", [0.3, 0.7, 1.9])
@pytest.mark.parametrize("ridge", [0, 1])
@pytest.mark.parametrize("loss", ["zero-one", "hinge"])
def test_the_rule_goes_to_the_far_end_of_a_level_stretch(loss, ridge, end):
    """θ = (b − α₁)/(1 + 2α₂). The first instance's loss is ½ just while α₁ is below `end`, and the second's always."""
    b = end if loss == "zero-one" else end + 1 + 2 * ridge * end
    problems = [pt.ElasticNet([[1]], [value], [[1], [0]], [1, 1]) for value in (b, 20)]
    best = pt.tune(problems, pt.Segment((3, 3 * ridge), (0, 0)), loss=loss, rule="1se")
    assert best.standard_error == 0 and best.alpha[0] == pytest.approx(end, rel=1e-8)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_the_rule_crosses_a_region_in_which_the_fit_stands_still(loss):
    """The middle point of a staircase keeps its value until the first has risen to it, at a weight of 0.7."""
    problem = pt.FusedLasso(None, [0, 0.7, 5], [[0, 1, 0]], [0.5])
    assert pt.tune([problem, problem], pt.Segment(2, 0), loss=loss, rule="1se").alpha == pytest.approx(0.7, rel=1e-8)


def test_the_rule_in_a_box_follows_the_ray_through_the_best_alpha():
    problems = [pt.datasets.elastic_net_gaussian(4, seed) for seed in range(5)]
    best = pt.tune(problems, pt.Box(1e-3, 10), rule="1se")
    stretch = best.alpha / best.minimum.alpha
    assert stretch[0] == pytest.approx(stretch[1]) and stretch[0] > 1
    assert best.loss == pytest.approx(best.minimum.loss + best.standard_error, rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("digits", [1, 15])
def test_long_signals(digits):
    rng = np.random.default_rng(0)
    levels = 1000 + np.repeat(rng.standard_normal(600), 50)
    noisy = lambda: (levels + rng.standard_normal(len(levels))).round(digits)  # noqa: E731
    problems = [pt.FusedLasso(None, noisy(), b_val=noisy()) for _ in range(2)]
    best = pt.tune(problems, pt.Segment(500, 0), tol=1e-9)
    alphas = best.alpha[0] * np.array([0.5, 0.9, 0.999, 1, 1.001, 1.1, 2])
    losses = np.mean([[problem.loss(alpha) for alpha in alphas] for problem in problems], axis=0)
    assert best.converged and losses.argmin() == 3 and best.lower_bound <= losses[3] == pytest.approx(best.loss)


@pytest.mark.slow
def test_the_group_lasso_gets_a_search_that_claims_no_bound():
    problems = [
        pt.GroupLasso(*(drawn.arguments[name] for name in ("A", "b", "A_val", "b_val")), groups=[0, 0, 1, 1])
        for drawn in (pt.datasets.elastic_net_gaussian(4, seed) for seed in range(2))
    ]
    best = pt.tune(problems)
    assert best.numerical and not best.converged and best.lower_bound == 0
    grid_losses = [np.mean([problem.loss(alpha) for problem in problems]) for alpha in np.geomspace(0.01, 30, 60)]
    assert best.loss <= min(grid_losses)


def test_overlays_of_general_programs():
    for shape in "program path", "program plane", "graph path":
        problems, domain = draw(shape, np.random.default_rng(2), count=3)
        parts = [pt.trace(problem, domain) for problem in problems]
        t = grid(parts[0], 3000)
        t = t[np.all([part.geometry.covers(t) for part in parts], axis=0)]
        met, cells = {*zip(*(part.locate(t=t) for part in parts), strict=True)}, {*map(tuple, pt.overlay(parts).cells)}
        assert met <= cells and len(met) >= 0.6 * len(cells)
