"""A sparse A gives what its dense copy gives, and is not made dense."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LassoCV

import pathtrace as pt
from pathtrace.estimators import ExactElasticNetCV
from tests.oracle.thresholds import as_if_large

RNG = np.random.default_rng(0)
A, A_VAL = RNG.poisson(0.7, (2, 9, 5)) * RNG.integers(1, 50, (2, 9, 5))
A[:, 0] += 10**6  # a full column, far from 0
A[:, 4] = 0
B, B_VAL = RNG.standard_normal((2, 9))
WEIGHTS = [0, *range(1, 9)]
OPTIONS = [
    {},
    {"intercept": True},
    {"standardize": True, "sample_weight": WEIGHTS},
    {"positive": True, "min_norm": True},
]


def both(kind=pt.ElasticNet, convert=sparse.csr_array, columns=5, **options):
    with as_if_large():
        problem = kind(convert(A[:, :columns]), B, convert(A_VAL[:, :columns]), B_VAL, **options)
    assert sparse.issparse(problem.arguments["A"])
    return problem, kind(A[:, :columns], B, A_VAL[:, :columns], B_VAL, **options)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("domain", [pt.Segment((30, 0), (0.01, 0)), pt.Box(0.1, 30)], ids=["line", "plane"])
def test_the_same_as_dense(options, domain, tmp_path):
    problem, reference = both(**options)
    part, expected = pt.trace(problem, domain), pt.trace(reference, domain, exact=True)
    assert [region.signs for region in part] == [region.signs for region in expected]
    assert problem.alpha_max == reference.alpha_max and repr(problem.default_domain()) == repr(
        reference.default_domain()
    )
    alpha = (0.5, 0.25 * (part.dimension - 1))
    assert problem.exact_theta(alpha).tolist() == reference.exact_theta(alpha).tolist()
    for ask in "theta", "dual", "loss", "intercept", "objective":
        assert getattr(part, ask)(alpha) == pytest.approx(getattr(expected, ask)(alpha), rel=1e-7)
    assert part.predict(sparse.csc_matrix(A_VAL), alpha) == pytest.approx(expected.predict(A_VAL, alpha))
    assert part.verify()
    part.save(tmp_path / "sparse.npz")
    for again in pt.load(tmp_path / "sparse.npz"), pickle.loads(pickle.dumps(part)):
        assert again.loss(alpha) == pytest.approx(expected.loss(alpha), rel=1e-7)


@pytest.mark.parametrize("loss", ["squared", "absolute", pt.losses.huber(1)], ids=str)
@pytest.mark.parametrize("method", ["global", "local"])
@pytest.mark.parametrize("kind", [pt.ElasticNet, pt.FusedLasso])
def test_tuning_and_selecting(kind, method, loss):
    problem, reference = both(kind, columns=4, intercept=True)
    found, expected = (pt.tune(one, reference.ray(), loss, method=method) for one in (problem, reference))
    assert found.loss == pytest.approx(expected.loss, rel=1e-8)
    chosen, expected = (pt.trace(one, one.ray()).select("aic") for one in (problem, reference))
    assert chosen.value == pytest.approx(expected.value) and chosen.region == expected.region


@pytest.mark.parametrize("convert", [sparse.coo_matrix, sparse.csc_array, sparse.lil_array, sparse.dok_array])
def test_any_format(convert):
    problem, reference = both(convert=convert, standardize=True)
    assert problem.exact_theta((0.1, 0)).tolist() == reference.exact_theta((0.1, 0)).tolist()


def test_repeated_entries_stored_zeros_and_later_changes():
    given = sparse.coo_array(([1.0, 2, 0, 5], ([0, 0, 1, 1], [0, 0, 0, 1])), shape=(2, 2))
    with as_if_large():
        problem = pt.ElasticNet(given, [3, 5])
    assert given.nnz == 4
    given.data[:] = 7
    assert problem.exact_theta((0, 0)).tolist() == [1, 1]


def test_entries_that_are_no_floats():
    with as_if_large():
        assert pt.ElasticNet(sparse.csr_array([[2**53 + 1]]), [2**53 + 1]).exact_theta((0, 0)).tolist() == [1]
        with pytest.raises(pt.InputError, match=r"A\[0, 1\] is nan"):
            pt.ElasticNet(sparse.csr_array([[1, np.nan]]), [1])


@pytest.mark.parametrize("standardize", [False, True])
def test_a_tall_table_is_never_dense(standardize):
    rng = np.random.default_rng(0)
    X = sparse.random_array((12_000, 400), density=2e-3, rng=rng, format="csr")
    y = X[:, :5] @ np.full(5, 100.0) + rng.standard_normal(12_000)
    tracemalloc.start()
    with pytest.warns(UserWarning, match="lower eps"):
        model = ExactElasticNetCV(l1_ratio=1, eps=0.3, cv=2, standardize=standardize).fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.flatnonzero(model.coef_).tolist() == [0, 1, 2, 3, 4]
    assert peak < 8 * 6000 * 400  # which one fold would take


@pytest.mark.parametrize("shape", [(3000, 40), (40, 400)])
@pytest.mark.parametrize("convert", [np.array, sparse.csr_matrix])
def test_cross_validation_needs_no_exact_gram_matrix_and_beats_the_grid(shape, convert, monkeypatch):
    rng = np.random.default_rng(1)
    X = rng.standard_normal(shape) * (rng.random(shape) < 0.3)
    y = X[:, :4] @ [4, 3, 2, 1] + rng.standard_normal(len(X))
    monkeypatch.setattr("pathtrace.problems.gram.ExactGram.__init__", None)
    model = ExactElasticNetCV(l1_ratio=1, cv=3, eps=0.002, n_jobs=2).fit(convert(X), y)
    grid = LassoCV(cv=3, alphas=[model.alpha_ * 1.2, model.alpha_, model.alpha_ / 1.2], tol=1e-12, max_iter=10**6)
    errors = grid.fit(X, y).mse_path_.mean(axis=1)
    assert model.mse_ == pytest.approx(errors[1], rel=1e-8) and errors.argmin() == 1
    assert (
        model.mse_ * (1 - 1e-6)
        <= model.mse_lower_bound_
        <= model.mse_
        <= model.mse_path_.mean(axis=1).min() * (1 + 1e-7)
    )
    assert model.coef_ == pytest.approx(grid.coef_, abs=1e-7)


def test_twins_in_a_large_lasso_are_announced():
    def twinned(columns):
        A = sparse.eye(3, columns, format="lil")
        A[0, -1] = 1
        return pt.ElasticNet(A, [3, 2, 1], min_norm=True)

    with pytest.warns(UserWarning, match=r"many minimisers.* 48 columns.* l1_ratio < 1"):
        assert twinned(48).solve((1 / 3, 0))[[0, 1, -1]] == pytest.approx([1, 1, 1])
    with pytest.raises(pt.InputError, match=r"many minimisers.* limit of 5,000"):
        twinned(5001).solve((1 / 3, 0))
