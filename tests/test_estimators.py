import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, ElasticNetCV, Ridge
from sklearn.model_selection import GroupKFold, KFold, permutation_test_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import pathtrace as pt
from pathtrace.estimators import ExactElasticNetCV

X, y = load_diabetes(return_X_y=True)
RATIOS = [0.1, 0.5, 0.7, 0.9, 0.95, 0.99, 1]


def reference(model):
    settings = {"alpha": model.alpha_, "l1_ratio": model.l1_ratio_, "fit_intercept": model.fit_intercept}
    return ElasticNet(**settings, tol=1e-13, max_iter=10**6)


@pytest.mark.filterwarnings("ignore:the search stopped")
@parametrize_with_checks([ExactElasticNetCV(cv=3, eps=0.05)])
@pytest.mark.slow
def test_conventions(estimator, check):
    check(estimator)


def test_no_worse_than_the_grid_on_diabetes():
    model = ExactElasticNetCV(cv=5).fit(X, y)
    errors = ElasticNetCV(l1_ratio=RATIOS, cv=5, tol=1e-10, max_iter=10**5).fit(X, y).mse_path_.mean(axis=-1)
    assert model.mse_ * (1 - 1e-6) <= model.mse_lower_bound_ <= errors.min()
    assert model.l1_ratio_ == 1


@pytest.mark.filterwarnings("ignore:the search stopped")
@pytest.mark.parametrize(("l1_ratio", "intercept"), [(None, True), (0.5, True), ([0.3, 1], False)])
def test_weighted_fits_and_errors_are_those_of_scikit_learn(l1_ratio, intercept):
    A, b, w = X[:60, :4] + 0.1, y[:60], np.random.default_rng(0).uniform(0, 2, 60)
    model = ExactElasticNetCV(l1_ratio=l1_ratio, cv=3, fit_intercept=intercept).fit(A, b, sample_weight=w)
    errors = []
    for train, test in KFold(3).split(A):
        fitted = reference(model).fit(A[train], b[train], sample_weight=w[train])
        errors.append(np.average((fitted.predict(A[test]) - b[test]) ** 2, weights=w[test]))
    whole = reference(model).fit(A, b, sample_weight=w)
    assert model.mse_ == pytest.approx(np.mean(errors), rel=1e-8)
    assert model.coef_ == pytest.approx(whole.coef_, rel=1e-6)
    assert model.intercept_ == pytest.approx(whole.intercept_, rel=1e-6)
    assert l1_ratio is None or np.isclose(model.l1_ratio_, l1_ratio).any()


def test_l1_weights_are_a_rescaling_of_the_lasso():
    factors = np.array([1, 4, 0.5, 2])
    weighted = ExactElasticNetCV(l1_ratio=1, l1_weights=factors).fit(X[:, :4], y)
    rescaled = ExactElasticNetCV(l1_ratio=1).fit(X[:, :4] / factors, y)
    assert weighted.coef_ == pytest.approx(rescaled.coef_ / factors, rel=1e-8)


def test_pipelines_frames_and_groups():
    frame, target = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), ExactElasticNetCV(cv=GroupKFold(3)))
    pipeline.fit(frame, target, exactelasticnetcv__groups=np.arange(len(frame)) % 7)
    assert list(pipeline[-1].feature_names_in_) == list(frame)
    assert pipeline.score(frame, target) > 0.5


def test_dependent_columns_keep_the_ridge_positive():
    model = ExactElasticNetCV(cv=3).fit(X[:, [2, 2, 8]], y)
    assert model.tuning_.domain.lo[1] > 0
    assert model.coef_[0] == pytest.approx(model.coef_[1])


@pytest.mark.parametrize("l1_ratio", [1, None])
def test_a_minimum_beyond_the_search_is_reported(l1_ratio):
    draw = np.random.default_rng(0).standard_normal
    A = draw((60, 2)) * [1000, 1]
    b = A @ [0.003, 3] + 0.1 * draw(60)
    with pytest.warns(ConvergenceWarning, match="lower edge alpha1.*lower eps"):
        ExactElasticNetCV(l1_ratio=l1_ratio).fit(A, b)
    with warnings.catch_warnings(action="error"):
        assert ExactElasticNetCV(l1_ratio=l1_ratio, eps=1e-9).fit(A, b).mse_ == pytest.approx(0.0106, abs=1e-4)


def test_rows_are_matched_by_position_and_columns_by_name():
    frame = pd.DataFrame(X[:30, [3, 8]], columns=["a", "b"], index=[f"r{k}" for k in range(30)])
    target, weights = (pd.Series(values, frame.index) for values in (y[:30], np.arange(30) % 4))
    named = ExactElasticNetCV(l1_ratio=1, l1_weights=pd.Series({"b": 1, "a": 1.5}))
    plain = ExactElasticNetCV(l1_ratio=1, l1_weights=[1.5, 1]).fit(frame.to_numpy(), y[:30], weights.to_numpy())
    relabelled = (series.set_axis(frame.index[::-1]) for series in (target, weights))
    assert named.fit(frame, *relabelled).coef_.tolist() == plain.coef_.tolist() != [0, 0]


def test_a_permutation_test_takes_a_frame_and_a_series():
    options, model = {"n_permutations": 2, "cv": 2, "random_state": 0}, ExactElasticNetCV(l1_ratio=1, cv=2)
    labelled = permutation_test_score(model, pd.DataFrame(X[:40, 1:4]), pd.Series(y[:40]), **options)
    assert labelled[1] == pytest.approx(permutation_test_score(model, X[:40, 1:4], y[:40], **options)[1])


@pytest.mark.filterwarnings("ignore:the search stopped")
@pytest.mark.parametrize("given", [0.7, [0.7, 0.35], 0.1])
def test_the_ratio_that_was_given_is_reported(given):
    assert ExactElasticNetCV(l1_ratio=given, cv=2).fit(X[:40, 1:4], y[:40]).l1_ratio_ in np.ravel(given)


def test_groups_reach_the_splitter_under_metadata_routing():
    data, groups = (X[:40, 1:4], y[:40]), np.arange(40) % 4
    expected = ExactElasticNetCV(l1_ratio=1, cv=GroupKFold(2)).fit(*data, groups=groups).alpha_
    with sklearn.config_context(enable_metadata_routing=True):
        model, aliased = (ExactElasticNetCV(l1_ratio=1, cv=GroupKFold(2)) for _ in range(2))
        aliased.cv.set_split_request(groups="sites")
        assert make_pipeline(model).fit(*data, groups=groups)[-1].alpha_ == expected
        assert make_pipeline(model.set_fit_request(groups=True)).fit(*data, groups=groups)[-1].alpha_ == expected
        assert make_pipeline(aliased).fit(*data, sites=groups)[-1].alpha_ == expected


def test_a_huge_sparse_matrix_is_refused():
    with pytest.raises(pt.InputError, match="X is sparse"):
        ExactElasticNetCV().fit(sparse.eye(10**6, 10**4), np.ones(10**6))


@pytest.mark.parametrize("option", [{"eps": 1}, {"l1_ratio": -0.1}, {"l1_ratio": []}, {"tol": -1}, {"l1_weights": [1]}])
def test_bad_options(option):
    with pytest.raises(pt.InputError, match=next(iter(option))):
        ExactElasticNetCV(**option).fit(X, y)


@pytest.mark.filterwarnings("ignore:the search stopped")
@pytest.mark.parametrize("l1_ratio", [None, 1, [0.5, 1]])
def test_the_curve_of_errors_has_scikit_learns_shape_and_values(l1_ratio):
    A, b = X[:80, :4], y[:80]
    model = ExactElasticNetCV(l1_ratio=l1_ratio, cv=3).fit(A, b)
    theirs = ElasticNetCV(l1_ratio=l1_ratio or 0.5, cv=3).fit(A, b)
    assert (model.alphas_.shape, model.mse_path_.shape) == (theirs.alphas_.shape, theirs.mse_path_.shape)
    assert model.mse_path_.mean(axis=-1).min() == pytest.approx(model.mse_) and (np.diff(model.alphas_) < 0).all()
    ratio, alphas = np.ravel(l1_ratio or model.l1_ratio_)[-1], np.atleast_2d(model.alphas_)[-1]
    grid = ElasticNetCV(l1_ratio=ratio, alphas=alphas, cv=3, tol=1e-12, max_iter=10**6).fit(A, b)
    assert model.mse_path_.reshape(-1, 100, 3)[-1] == pytest.approx(grid.mse_path_, rel=1e-6)


@pytest.mark.parametrize("l1_ratio", [None, 1])
def test_the_one_standard_error_rule(l1_ratio):
    least, simpler = (ExactElasticNetCV(l1_ratio=l1_ratio, rule=rule).fit(X[:, :5], y) for rule in ("min", "1se"))
    errors = least.mse_path_[least.mse_path_.mean(axis=1).argmin()]
    assert simpler.mse_ == pytest.approx(errors.mean() + errors.std(ddof=1) / 5**0.5)
    assert simpler.alpha_ > least.alpha_ and simpler.l1_ratio_ == pytest.approx(least.l1_ratio_)


def test_standardising_makes_the_units_irrelevant():
    units = np.array([1, 1024, 1 / 64, 8])
    plain, scaled = (ExactElasticNetCV(l1_ratio=0.5, standardize=True).fit(A, y) for A in (X[:, :4], X[:, :4] * units))
    assert scaled.coef_ * units == pytest.approx(plain.coef_, rel=1e-5)


def test_ridge_and_positivity():
    ridge, positive = (
        ExactElasticNetCV(**options).fit(X[:80], y[:80])
        for options in ({"l1_ratio": 0}, {"l1_ratio": 1, "positive": True})
    )
    assert ridge.l1_ratio_ == 0 and ridge.coef_ == pytest.approx(Ridge(80 * ridge.alpha_).fit(X[:80], y[:80]).coef_)
    assert positive.coef_ == pytest.approx(reference(positive).set_params(positive=True).fit(X[:80], y[:80]).coef_)


@pytest.mark.filterwarnings("ignore:the search stopped")
@pytest.mark.parametrize("standardize", [False, True])
def test_the_lasso_on_twins_and_on_all_levels_of_a_factor_with_a_rare_one(standardize):
    levels = np.append(4, np.arange(59) % 4)
    A = pd.DataFrame(np.column_stack([X[:60, 2], X[:60, 2], np.eye(5)[levels]]), columns=list("abcdefg"))
    b = y[:60] + 80 * (levels % 2)
    model = ExactElasticNetCV(l1_ratio=1, cv=3, standardize=standardize, eps=0.01).fit(A, b)
    assert model.coef_[0] == model.coef_[1] > 0
    assert model.tuning_.instances[0].problem.solve(model.tuning_.alpha)[-1] == 0
    assert standardize or model.predict(A) == pytest.approx(reference(model).fit(A, b).predict(A))
    with pytest.raises(pt.InputError, match=r"not unique.*columns '[a-g]', '"):
        clone(model).set_params(min_norm=False).fit(A, b)


@pytest.mark.parametrize("options", [{}, {"standardize": True, "l1_weights": np.linspace(0.5, 2, 70)}, {"rule": "1se"}])
def test_a_tall_table_needs_no_exact_gram_matrix(options, monkeypatch):
    rng = np.random.default_rng(0)
    A = rng.standard_normal((900, 70))
    b, weights = A[:, :4] @ rng.standard_normal(4) + rng.standard_normal(900), rng.integers(1, 3, 900)
    with monkeypatch.context() as patch:
        patch.setattr("pathtrace.problems.gram.ExactGram.rows", None)
        model = ExactElasticNetCV(l1_ratio=1, cv=3, **options).fit(A, b, weights)
    alpha, instances = model.tuning_.alpha, model.tuning_.instances
    exact = [2 * one.squares.exactly_at(one.problem.exact_theta(alpha)) for one in instances]
    assert model.mse_ == pytest.approx(float(sum(exact) / 3), rel=1e-9) and model.tuning_.converged
