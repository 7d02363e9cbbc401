"""Large ties, wide data and long signals, on which a wrong approach takes exponential time or fails."""

from fractions import Fraction

import numpy as np
import pytest

import pathtrace as pt
from pathtrace.arithmetic.rationals import fractions
from pathtrace.certify.shadow import shadowed
from tests.reference import violation

randn = np.random.default_rng(0).standard_normal
WIDE = randn((10, 30)), randn(10)


@pytest.mark.slow
@pytest.mark.parametrize("domain", [pt.Segment((1, 0), (0, 0)), pt.Segment((1, 1), (0, 0)), pt.Box((0, 0.5), (1, 1))])
def test_forty_columns_that_enter_together(domain):
    counts = pt.trace(pt.ElasticNet(np.eye(40), np.tile([3, -3], 20)), domain).complexity()
    assert (counts.T_path, counts.M_path) == (2, 1)


def test_a_long_zigzag_with_two_weights():
    odd = np.arange(39) % 2
    part = pt.trace(pt.FusedLasso(None, np.tile([0, 2], 20)), pt.Slice(0, [odd, 1 - odd], 0, 8))
    assert (len(part), len(part.boundaries)) == (3, 2)


@pytest.mark.parametrize("decimals", [0, 1, 16])
def test_merging_agrees_with_the_homotopy(decimals):
    signal = np.round(3 * np.random.default_rng(decimals).standard_normal(60), decimals)
    for domain in pt.Segment(40, 0), pt.Segment(0.5, 3):
        merged, dense = (
            pt.trace(pt.FusedLasso(None, signal), domain),
            pt.trace(pt.FusedLasso(np.eye(60), signal), domain),
        )
        assert [region.signs for region in merged] == [region.signs for region in dense]
        assert merged.knots == pytest.approx(dense.knots, rel=1e-9)
        t = np.linspace(0, 1, 9)
        assert np.abs(merged.dual(t=t) - dense.dual(t=t)).max() < 1e-9 * np.abs(signal).max()


@pytest.mark.parametrize("unit", [0.1, 2.0**-700, Fraction(1, 10)])
def test_a_long_rounded_signal_has_its_ties_in_order(unit):
    signal = np.random.default_rng(2).integers(-9, 10, 700).astype(type(unit)) * unit
    problem = pt.FusedLasso(None, signal)
    with shadowed():
        part = pt.trace(problem, problem.ray())
    assert 50 < len(part) < 500
    for region in part.regions[:: len(part) // 6]:
        weight, steps = region.exact_point[0], np.array(region.signs)
        cuts = np.flatnonzero(steps)
        sizes, pulls = np.diff([0, *cuts + 1, 700]), np.diff([0, *steps[cuts], 0])
        levels = (np.add.reduceat(fractions(signal), [0, *cuts + 1]) + weight * pulls) / sizes
        assert np.sign(np.diff(levels)).tolist() == steps[cuts].tolist()
        assert abs(np.cumsum(np.repeat(levels, sizes) - fractions(signal))).max() <= weight


@pytest.mark.slow
def test_a_long_signal_is_optimal_at_its_knots():
    signal = np.random.default_rng(1).standard_normal(30_000).cumsum()
    problem = pt.FusedLasso(None, signal)
    part = pt.trace(problem, problem.ray())
    assert (len(part), part.fallbacks) == (30_000, 0)
    for weight in part.domain.at(part.knots[::5000])[:, 0]:
        theta = part.theta(weight)
        dual, steps = np.cumsum(theta - signal)[:-1], np.sign(np.diff(theta))
        assert np.abs(dual).max() <= weight * (1 + 1e-7)
        assert dual[steps != 0] == pytest.approx(weight * steps[steps != 0], rel=1e-7)
        assert problem.solve(weight) == pytest.approx(theta, rel=1e-9)


def test_wide_data_with_a_small_ridge():
    part = pt.trace(pt.ElasticNet(*WIDE), pt.Box((1e-4, 1e-6), (1, 10)))
    assert part.fallbacks < 0.01 * part.steps
    for alpha in np.column_stack([np.geomspace(1e-4, 1, 12), np.full(12, 1e-6)]):
        assert violation(*WIDE, np.eye(30), 10 * alpha[1], 10 * alpha[0], part.theta(alpha)) < 1e-9


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_a_wide_path_runs_down_to_a_perfect_fit(l1_ratio):
    problem = pt.ElasticNet(*WIDE)
    part = pt.trace(problem, problem.ray(l1_ratio))
    assert WIDE[0] @ part.theta((0, 0)) == pytest.approx(WIDE[1], rel=1e-9)
    assert part.fallbacks <= 2


def test_twins_share_their_coefficient_on_the_rim():
    part = pt.trace(pt.ElasticNet([[1, 1], [1, 1]], [4, 4]), pt.Box(0, 8))
    assert part.theta([(2, 0), (0, 0)]).tolist() == [[1, 1], [2, 2]]


def test_a_slice_of_many_weights_needs_no_exact_step():
    odd = np.arange(40) % 2
    part = pt.trace(pt.datasets.fused_gaussian(41, 0), pt.Slice(0, [odd, 1 - odd], 0, 1000))
    assert part.fallbacks == 0
    alphas = part.domain.at(10 ** np.random.default_rng(0).uniform(-2, 3, (200, 2)))
    signs = np.sign(np.diff(part.theta(alphas))).tolist()
    assert [list(part.regions[index].signs) for index in part.locate(alphas)] == signs
