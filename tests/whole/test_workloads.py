"""Counts known from elsewhere: the benchmark's instances, the worst case, and published data."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes

import pathtrace as pt

DATA = Path(__file__).parents[3] / "shared" / "data"


def table(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not distributed with the project")
    return pd.read_csv(DATA / name)


def along_ray(problem):
    return pt.trace(problem, problem.ray())


def assert_counts(part, T_path, M_path):
    assert (len(part), len(part.boundaries)) == (T_path, M_path)
    assert part.fallbacks < 0.01 * part.steps


@pytest.mark.parametrize(
    ("p", "T_path", "M_path"), [(6, 168, 516), (8, 1060, 4378), (10, 6019, 31059), (12, 46316, 287985)]
)
def test_fused_box(p, T_path, M_path):
    assert_counts(pt.trace(pt.datasets.fused_gaussian(p + 1, p), pt.Box(0.01, 1000)), T_path, M_path)


@pytest.mark.parametrize(("d", "T_path", "M_path"), [(20, 141, 251), (50, 522, 970), (100, 3310, 6469)])
def test_elastic_net_plane(d, T_path, M_path):
    assert_counts(pt.trace(pt.datasets.elastic_net_gaussian(d, d), pt.Box(1e-3, 10)), T_path, M_path)


@pytest.mark.parametrize(("m", "d", "knots"), [(200, 100, 106), (2000, 1000, 1058), (200, 2000, 314)])
def test_lasso_path(m, d, knots):
    draw = np.random.default_rng(0).standard_normal
    A = draw((m, d))
    b = A @ np.append(draw(d // 10), np.zeros(d - d // 10)) + draw(m)
    assert_counts(along_ray(pt.ElasticNet(A, b)), knots + 1, knots)


def test_one_weight():
    assert_counts(along_ray(pt.datasets.fused_gaussian(300, 299)), 372, 371)
    draw = np.random.default_rng(0).standard_normal
    assert_counts(along_ray(pt.FusedLasso(None, np.repeat(draw(200), 50) + draw(10_000))), 10_000, 9_999)


@pytest.mark.parametrize("d", range(1, 10))
def test_worst_case(d):
    assert len(along_ray(pt.datasets.worst_case(d))) == (3**d + 1) // 2


def test_worst_case_scales():
    exponents = -np.log2(np.diagonal(pt.datasets.worst_case(11).arguments["A"]))
    assert exponents.tolist() == [0, 2, 7, 11, 16, 21, 26, 32, 38, 44, 50]


def test_worst_case_regions_are_told_apart():
    part = along_ray(pt.datasets.worst_case(8))
    for region in part.regions[::41]:
        assert part.locate(region.exact_point) == region.index
        assert tuple(np.sign(part.theta(region.exact_point))) == region.signs


def test_diabetes():
    problem = pt.ElasticNet(*load_diabetes(return_X_y=True, scaled=False), standardize=True)
    counts = pt.trace(problem, pt.Box((0.01, 1e-4), (50, 10))).complexity()
    assert (counts.T_path, counts.M_path, counts.Delta_path) == (35, 51, 10)
    part = along_ray(problem)
    knots = [
        949.4353,
        889.3138,
        452.8957,
        316.0734,
        130.1295,
        88.7843,
        68.9648,
        19.9812,
        5.4775,
        5.0882,
        2.1823,
        1.3104,
    ]
    assert np.round(part.domain.at(part.knots)[:, 0] * np.sqrt(442), 4).tolist() == knots
    changed = np.diff([region.signs for region in part], axis=0).nonzero()[1] + 1
    assert changed.tolist() == [3, 9, 4, 7, 2, 10, 5, 8, 6, 1, 7, 7]


def test_longley_ends_at_the_certified_slopes():
    data = table("longley.csv")
    part = along_ray(pt.ElasticNet(data.drop(columns="TOTEMP"), data["TOTEMP"], intercept=True))
    certified = [
        15.0618722713733,
        -0.0358191792925910,
        -2.02022980381683,
        -1.03322686717359,
        -0.0511041056535807,
        1829.15146461355,
    ]
    assert part.theta((0, 0)) == pytest.approx(certified, rel=1e-9)
    assert part.verify()


def test_nile():
    data = table("nile.csv").set_index("year")
    part = along_ray(pt.FusedLasso(None, data["volume"]))
    assert part.domain.at(part.knots[0]) == pytest.approx(4995.2, rel=1e-12)
    assert data.index[np.flatnonzero(part.regions[1].signs)].tolist() == [1898]
    assert not any(region.signs[1875 - 1871] for region in part)
    assert part.verify()


@pytest.mark.parametrize(
    ("name", "column"),
    [("cgh_gbm29_chr7.csv", "GBM29"), pytest.param("cgh_gbm_990.csv", "log2ratio", marks=pytest.mark.slow)],
)
def test_copy_number_signals(name, column):
    signal = table(name)[column]
    part = along_ray(pt.FusedLasso(None, signal))
    assert part.theta(0) == pytest.approx(signal, rel=1e-12)
    assert part.verify()
