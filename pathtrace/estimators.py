"""scikit-learn's interface. This module needs the extra `pathtrace[sklearn]`."""

import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar, Self, cast

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted, validate_data

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.arithmetic.rationals import Data, exact_array, floats, fraction, require_dense_size
from pathtrace.domains import Box, Domain, Segment
from pathtrace.errors import InputError
from pathtrace.problems import labels
from pathtrace.problems.elastic_net import ElasticNet
from pathtrace.tuning.curves import ErrorCurves
from pathtrace.tuning.edges import better_outside
from pathtrace.tuning.folds import Fold, Split, folds_of, instances_of
from pathtrace.tuning.jobs import using_jobs
from pathtrace.tuning.minimising import TOL, Rule, check_options, minimise
from pathtrace.tuning.one_error import require_rule, within_one_error

if TYPE_CHECKING:
    from pandas import Series

__all__ = ["ExactElasticNetCV"]

# The plane reaches so far in α₂ that it holds the whole of ElasticNetCV's path for any l1_ratio from this one up.
_LEAST_RATIO = 0.01


class ExactElasticNetCV(RegressorMixin, BaseEstimator):
    """The elastic net with the least cross-validation error, found without a grid.

    As in scikit-learn, it minimises
    1/(2n) ‖y − Xw‖² + alpha · l1_ratio · ‖w‖₁ + ½ alpha · (1 − l1_ratio) · ‖w‖².

    Parameters
    ----------
    l1_ratio : float or list of floats in [0, 1], optional
        Search along these paths alone; 0 is ridge regression. By default, search the whole plane of both penalties.
    eps : float
        The ℓ₁ weight runs down to `eps` times the least that gives the null model. A `ConvergenceWarning` says when
        a clearly better penalty is seen outside the search.
    cv : int, splitter or iterable, optional
        As for `ElasticNetCV`. The default is 5 consecutive folds.
    fit_intercept : bool
        Fit a constant. Each fold is centred on its own training rows.
    l1_weights : (n_features,) array, optional
        Factors of the ℓ₁ penalty. They are not renormalised.
    standardize : bool
        Penalise each column as if it had variance 1 in the fold. It needs an intercept. `coef_` keeps the data's units.
    positive : bool
        Allow no negative coefficient.
    min_norm : bool
        Where the lasso has several minimisers, as with twin or one-hot columns, take the one of least Euclidean norm.
        If False, they are an error.
    rule : "min" or "1se"
        With "1se", take the largest penalty at the best l1_ratio whose error is within one standard error of
        the least.
    tol : float
        The relative gap between `mse_` and `mse_lower_bound_` to reach.
    n_jobs : int, optional
        Threads for tracing the folds; −1 is one for each core. The result does not depend on it.
    verbose : bool or int
        Show a progress bar.

    Attributes
    ----------
    alpha_, l1_ratio_ : float
        The best penalty, in scikit-learn's terms.
    coef_ : (n_features,) array
    intercept_ : float
        The fit to all the data with that penalty.
    mse_ : float
        Its mean squared error, averaged over the folds.
    mse_lower_bound_ : float
        No penalty in the search does better than this.
    alphas_ : (100,) or (n_l1_ratio, 100) array
    mse_path_ : (100, n_folds) or (n_l1_ratio, 100, n_folds) array
        The curve of errors, for plotting, from the largest penalty down. It passes through each path's best penalty.
        After a search of the plane it is the path of `l1_ratio_`. It is computed when it is first asked for.
    tuning_ : Tuning
        The result in pathtrace's terms, with the domain and a `plot`. Its loss is half of `mse_`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> model = ExactElasticNetCV().fit(*load_diabetes(return_X_y=True))
    >>> round(model.alpha_, 5), model.l1_ratio_, round(model.mse_, 1)
    (0.00392, 1.0, 2991.8)
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": False}  # it is for `cv` to ask for them
    _formats: ClassVar[dict[str, object]] = {"accept_sparse": ["csr", "csc", "coo"], "dtype": np.float64}

    def __init__(
        self,
        *,
        l1_ratio: Data | None = None,
        eps: float = 1e-3,
        cv: int | BaseCrossValidator | Iterable[Split] | None = None,
        fit_intercept: bool = True,
        l1_weights: Data | None = None,
        standardize: bool = False,
        positive: bool = False,
        min_norm: bool = True,
        rule: Rule = "min",
        tol: float = TOL,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.eps = eps
        self.cv = cv
        self.fit_intercept = fit_intercept
        self.l1_weights = l1_weights
        self.standardize = standardize
        self.positive = positive
        self.min_norm = min_norm
        self.rule = rule
        self.tol = tol
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self, X: Data, y: Data, sample_weight: Data | None = None, groups: Data | None = None, **routed: object
    ) -> Self:
        """Tune, and fit to all the data. Rows are matched by position, as in all of scikit-learn.

        `sample_weight` weighs the validation errors too. `groups` goes to `cv`, as does whatever else `cv` requests
        under metadata routing.
        """
        check_options(self.tol, None, self.rule)
        if self.standardize and not self.fit_intercept:
            raise InputError("standardize centres the columns, and so needs fit_intercept=True")
        # Only a SciPy matrix stays sparse, and only the lasso's path does without all of the Gram matrix.
        if not (issparse(X) and (np.asarray(self.l1_ratio) == 1).all()):
            require_dense_size(X, "X")
        factors = _in_order(self.l1_weights, "l1_weights", labels.columns(X, "X"))
        for_splitter = {"groups": groups} | (process_routing(self, "fit", **routed).splitter.split if routed else {})
        X, y = validate_data(self, X, y, y_numeric=True, **self._formats)
        if sample_weight is not None and exact_array(sample_weight, "sample_weight").ndim == 0:
            sample_weight = np.full(np.size(np.asarray(y)), sample_weight)
        whole = ElasticNet(
            X,
            y,
            intercept=self.fit_intercept,
            sample_weight=sample_weight,
            l1_weights=factors,
            standardize=bool(self.standardize),
            positive=bool(self.positive),
            min_norm=bool(self.min_norm),
        )
        whole.names = tuple(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None
        folds = folds_of(whole, check_cv(self.cv).split(X, y, **for_splitter))
        with using_jobs(1 if self.n_jobs is None else self.n_jobs, bool(self.verbose)):
            ratios, domains = zip(*self._domains(whole, folds), strict=True)
            results = [minimise(instances_of(folds, domain), self.tol) for domain in domains]
            best = min(results, key=lambda result: result.loss)
            outside = better_outside(best)
        self._curves = ErrorCurves(results)
        if self.rule == "1se":
            require_rule(best.instances)
        self.tuning_ = chosen = within_one_error(best) if self.rule == "1se" else best
        self.mse_, self.mse_lower_bound_ = 2 * chosen.loss, 2 * min(result.lower_bound for result in results)
        if not all(one.converged or one.lower_bound >= best.loss for one in results):
            message = f"the best error found is {2 * best.loss:.9g}, and the least may be {self.mse_lower_bound_:.9g}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        if outside:
            remedy = "lower eps" if outside.sides[0] < 0 else "give pathtrace.tune a domain that reaches there"
            warnings.warn(f"{outside}: standardise the columns, or {remedy}", ConvergenceWarning, stacklevel=2)
        self.alpha_ = float(chosen.alpha[0] + 2 * chosen.alpha[1])
        ratio = ratios[results.index(best)]
        self.l1_ratio_ = float(chosen.alpha[0]) / self.alpha_ if ratio is None else ratio
        self.coef_ = whole.solve(chosen.alpha)
        self.intercept_ = float(whole.intercept_at(self.coef_))
        return self

    @property
    def alphas_(self) -> FloatArray:
        check_is_fitted(self)
        return _squeezed(self._curves.alphas @ [1, 2])

    @property
    def mse_path_(self) -> FloatArray:
        check_is_fitted(self)
        return _squeezed(2 * self._curves.losses)

    def predict(self, X: Data) -> FloatArray:
        """X @ coef_ + intercept_."""
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **self._formats) @ self.coef_ + self.intercept_

    def get_metadata_routing(self) -> MetadataRouter:
        """What `fit` takes for itself, and what it passes on to `cv`."""
        mapping = MethodMapping().add(caller="fit", callee="split")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(splitter=check_cv(self.cv), method_mapping=mapping)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _domains(self, whole: ElasticNet, folds: Sequence[Fold]) -> list[tuple[float | None, Domain]]:
        """Each path that is searched, after its l1_ratio. The plane has none."""
        if not 0 < (eps := fraction(exact_array(self.eps, "eps", ndim=0).item())) < 1:
            raise InputError(f"eps must be between 0 and 1, not {self.eps!r}")
        bottom = float(eps) * (whole.alpha_max or 1.0)
        problems = [whole, *(cast(ElasticNet, fold.problem) for fold in folds)]
        top = float(max(problem.ray().start[0] for problem in problems))
        if self.l1_ratio is not None:
            ratios = floats(exact_array(self.l1_ratio, "l1_ratio")).ravel()
            if not (len(ratios) and ((ratios >= 0) & (ratios <= 1)).all()):
                raise InputError(f"l1_ratio must be None, or one or more numbers in [0, 1], not {self.l1_ratio!r}")
            return [
                (ratio, _path(ratio, top, bottom) if ratio else _ridge_path(whole, float(eps)))
                for ratio in ratios.tolist()
            ]
        usual = whole.default_domain()
        # With dependent columns, the lasso at α₂ = 0 may have many solutions.
        definite = all(problem.form.is_clearly_definite() for problem in problems)
        highest = max(usual.hi[1], top * (1 - _LEAST_RATIO) / (2 * _LEAST_RATIO))
        return [(None, Box([bottom, 0 if definite else usual.lo[1]], [top, highest]))]


def _path(ratio: float, top: float, bottom: float) -> Segment:
    direction = np.array([1, (1 - ratio) / (2 * ratio)])
    return Segment(top * direction, bottom * direction)


def _ridge_path(whole: ElasticNet, eps: float) -> Segment:
    """No ridge gives the null model, so α₂ runs from 1000 down to eps / 10 times the columns' mean variance."""
    variance = float(whole.default_domain().hi[1]) / 100
    return Segment((0, 1000 * variance), (0, eps * variance / 10))


def _squeezed(curves: FloatArray) -> FloatArray:
    return curves[0] if len(curves) == 1 else curves


def _in_order(values: Data | None, name: str, wanted: labels.Labels) -> Data | None:
    """A Series in the order of the columns that it names. A wrong length is left for the usual checks."""
    given = labels.rows(values, name)
    if given.names is None or wanted.names is None or len(given.names) != len(wanted.names):
        return values
    return cast("Series", values).iloc[labels.aligned(np.arange(len(given.names)), given, wanted)]
