"""The fused lasso with any A and any D, shared weights, the matrices D, and the lasso's minimiser of least norm."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import pathtrace as pt
from pathtrace.penalties import differences, graph, grid

TRIANGLE = graph([(0, 1), (1, 2), (2, 0)], 3)


def test_a_point_without_weight_is_filled_in():
    trend = pt.FusedLasso(None, [0, 1, 9, 3, 4, 5], D=differences(6, 2), sample_weight=[1, 1, 0, 1, 1, 1])
    assert trend.solve(1e-3).tolist() == list(range(6)) and trend.alpha_max == 0
    assert pt.trace(trend, trend.ray()).theta(0).tolist() == list(range(6))


def test_the_sparse_fused_lasso(tmp_path):
    D = sparse.vstack([differences(4), differences(4, order=0)])
    problem = pt.FusedLasso(None, [0, 4, 4, 0], D=D, blocks=["fusion"] * 3 + ["sparsity"] * 4)
    pt.trace(problem).save(tmp_path / "map")
    part = pt.load(tmp_path / "map")
    assert problem.solve((1, 1.5)).tolist() == part.theta((1, 1.5)).tolist() == [0, 1.5, 1.5, 0] and part.verify()
    assert part.objective((1, 1.5)) == 2.5**2 + 3 + 4.5
    assert (D.T @ part.dual((1, 1.5))).tolist() == [0, 2.5, 2.5, 0]


@pytest.mark.parametrize("A", [None, np.random.default_rng(0).standard_normal((5, 5))])
def test_blocks_are_a_slice_of_the_box_form(A):
    b = [3, -1, 4, 1, -5]
    shared = pt.trace(pt.FusedLasso(A, b, blocks=[1, 0, 1, 0]), pt.Box(0, 9))
    sliced = pt.trace(pt.FusedLasso(A, b), pt.Slice(0, [[0, 1, 0, 1], [1, 0, 1, 0]], 0, 9))
    assert [region.signs for region in shared] == [region.signs for region in sliced] and shared.verify()
    assert shared.objective((1, 2)) == pytest.approx(sliced.objective((2, 1, 2, 1)))
    assert len(pt.trace(shared.problem)) == len(pt.trace(shared.problem, pt.Box(0, 10**9)))


@pytest.mark.parametrize("D", [TRIANGLE, [[1, -1, 0], [0, 0.001, -0.001], [1, 0, -1.001], [1, 1, 1]]])
def test_the_ray_and_the_default_domain_reach_every_region(D):
    problem = pt.FusedLasso([[1, 2, 0], [0, 1, 1], [3, 0, 1], [1, 1, 2]], [7, 3, 0, 1], D=D, intercept=True)
    path, top = pt.trace(problem, problem.ray()), problem.null_model.alpha_max
    assert not any(path.regions[0].signs) and top < Fraction(float(path.domain.start)) < 1.1 * top
    assert path.locate(top * (1 + Fraction(1, 10**30))) == 0 != path.locate(top * (1 - Fraction(1, 10**30)))
    assert len(pt.trace(problem)) == len(pt.trace(problem, pt.Box(0, 10**12)))


def test_the_matrices():
    image = np.arange(6.0).reshape(2, 3) ** 2
    assert (grid(image.shape) @ image.ravel()).tolist() == [*np.diff(image).ravel(), *np.diff(image, axis=0).ravel()]
    assert (differences(6, 3) @ image.ravel() ** 2 == np.diff(image.ravel() ** 2, 3)).all()
    assert (TRIANGLE @ [1, 10, 100]).tolist() == [9, 90, -99] and grid((2, 3, 4)).shape == (46, 24)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: differences(2, 2), "at least 3 points"),
        (lambda: differences(4.5), "d must be an integer"),
        (lambda: grid((1, 1)), "no neighbours"),
        (lambda: graph([(0, 3)], 3), "nodes are 0 to 2"),
        (lambda: graph([(1, 1)], 3), "to itself"),
        (lambda: graph([(0, 1), (2,)], 3), "pairs of integers"),
        (lambda: pt.FusedLasso(None, [1, 2, 3], blocks=[0]), "one label for each of the 2 rows of D"),
        (lambda: pt.FusedLasso(None, [0, 9, 2], sample_weight=[1, 0, 1]).solve(0.1), r"not unique .* columns \[1\]"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(pt.InputError, match=cause):
        call()


def test_twins_share_their_coefficient():
    problem = pt.ElasticNet([[1, 1, 0], [1, 1, 0], [0, 0, 1], [0, 0, 1]], [3, 3, 1, 1], min_norm=True)
    assert problem.solve((0.25, 0)).tolist() == [1.25, 1.25, 0.5]
    assert pt.trace(problem, pt.Box(0, 2)).theta((0.25, 0)) == pytest.approx([1.25, 1.25, 0.5])
    assert [region.signs for region in pt.trace(problem, problem.ray())] == [(0, 0, 0), (1, 1, 0), (1, 1, 1)]


@pytest.mark.parametrize("seed", range(6))
def test_the_least_norm_is_the_limit_of_a_vanishing_ridge(seed, tmp_path):
    rng = np.random.default_rng(seed)
    A = np.column_stack(
        [np.eye(3)[np.arange(6) % 3], rng.integers(2, size=(6, 2))[:, [0, 1, 1]] * [1, 1, 1 + seed % 2]]
    )
    options = {"standardize": seed % 3 == 0, "l1_weights": None if seed < 4 else [0, 0, 0, 1, 1, 2]}
    problem = pt.ElasticNet(A, rng.integers(-4, 5, 6), intercept=True, min_norm=True, **options)
    pt.trace(problem, problem.ray()).save(tmp_path / "path")
    path = pt.load(tmp_path / "path")
    assert path.verify()
    for weight, _ in (region.exact_point for region in path):
        limit = problem.exact_theta((weight, Fraction(1, 10**40))).astype(float)
        np.testing.assert_allclose([path.theta((weight, 0)), problem.solve((weight, 0))], [limit] * 2, atol=1e-20)


def test_uneven_positions():
    for order in range(4):
        assert (pt.penalties.divided_differences(range(6), order) == pt.penalties.differences(6, order).toarray()).all()
    x = np.array([0, 1, 3, 4, 7, 8], dtype=object)
    assert not (pt.penalties.divided_differences(x, 3) @ (x**2 - x)).any()
    gap = pt.FusedLasso(None, [0, 1, 9, 3, 5, 5], D=pt.penalties.differences(6, 2), sample_weight=[1, 1, 0, 1, 1, 1])
    without = pt.FusedLasso(None, [0, 1, 3, 5, 5], D=pt.penalties.divided_differences([0, 1, 3, 4, 5], 2))
    assert without.solve(0.5) == pytest.approx(np.delete(gap.solve(0.5), 2))


def test_a_trend_through_a_gap_gets_a_recipe_that_works():
    signal, weights = np.array([2, 1, 0, 1, 2]), np.array([1, 1, 0, 1, 1])
    problem = pt.FusedLasso(None, signal, D=pt.penalties.differences(5, 2), sample_weight=weights)
    with pytest.raises(pt.InputError, match=r"not unique.*leave such points out.*divided_differences"):
        pt.trace(problem, problem.ray())
    problem = pt.FusedLasso(None, signal[weights > 0], D=pt.penalties.divided_differences(np.flatnonzero(weights), 2))
    assert pt.trace(problem, problem.ray()).theta(0).tolist() == [2, 1, 1, 2]


@pytest.mark.parametrize("make", [lambda: pt.penalties.grid((10**5, 10**5)), lambda: pt.penalties.differences(10**10)])
def test_a_huge_penalty_is_refused_before_it_is_made(make):
    with pytest.raises(pt.InputError, match="past the limit"):
        make()
