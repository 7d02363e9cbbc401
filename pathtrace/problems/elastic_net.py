"""The elastic net: minimise 1/(2m) ‖b − Aθ‖² + α₁‖θ‖₁ + α₂‖θ‖²."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from pathtrace import methods
from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import Data, exact_array, floats, fractions
from pathtrace.bounds.counts import KnownCeilings, ceilings
from pathtrace.certify.model import guarded
from pathtrace.domains import Box, Segment
from pathtrace.errors import MIN_NORM, InputError
from pathtrace.limits import MAX_TIED_COLUMNS
from pathtrace.problems import labels
from pathtrace.problems.base import Notation, Problem
from pathtrace.problems.deviations import SEPARATELY, deviations
from pathtrace.problems.forms import FormProblem
from pathtrace.problems.gram import ExactGram
from pathtrace.problems.null_models import BoxNullModel, NullModel, PositiveNullModel
from pathtrace.problems.rounding import rounded_form
from pathtrace.problems.sample import Sample, weights
from pathtrace.programs.base import Program
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.form import ExactForm, Form, RoundedForm
from pathtrace.programs.general import GeneralProgram, penalised_program
from pathtrace.programs.solutions import Numbers, Solution

# From so many columns, the general form takes long enough to be worth a warning.
_MANY_COLUMNS = 48


class ElasticNet(FormProblem, kind="elastic_net"):
    """Minimise 1/(2m) ‖b − Aθ‖² + α₁‖θ‖₁ + α₂‖θ‖², with alpha = (α₁, α₂).

    Parameters
    ----------
    A, b : (m, d) and (m,) arrays
        The training data, of any shape and rank. Each number is read as the rational that it is.
    A_val, b_val : arrays, optional
        The validation data, for the loss 1/(2m') ‖b_val − A_val θ‖².
    intercept : bool
        Fit an unpenalised constant.
    standardize : bool
        Fit an intercept, and penalise σⱼθⱼ, where σⱼ is the column's standard deviation. θ stays in the data's units.
    sample_weight : (m,) array, optional
        The same as repeating rows.
    l1_weights : (d,) array, optional
        Factors fⱼ ≥ 0 for the penalty α₁ Σ fⱼ|θⱼ|.
    positive : bool
        Hold θ ≥ 0. An entry with no ℓ₁ weight then has a sign and boundaries like any other.
    min_norm : bool
        At α₂ = 0, take the limit as α₂ falls to 0, which is the minimiser of least norm.

    Examples
    --------
    >>> ElasticNet([[1, 0], [0, 1]], [3, 1]).solve((1, 0))
    array([1., 0.])
    """

    has_common_weight = False
    survey_domain = Box(1e-3, 10)
    alpha_size = 2

    sample: Sample

    def __init__(
        self,
        A: Data | None,
        b: Data,
        A_val: Data | None = None,
        b_val: Data | None = None,
        *,
        intercept: bool = False,
        standardize: bool = False,
        sample_weight: Data | None = None,
        l1_weights: Data | None = None,
        positive: bool = False,
        min_norm: bool = False,
    ) -> None:
        self.sample = Sample(A, b, A_val, b_val, intercept=intercept or standardize, sample_weight=sample_weight)
        size, rows = self.sample.size, len(self.sample.training[1])
        factors, separately = None, standardize == SEPARATELY
        if l1_weights is not None:
            factors = weights(l1_weights, "l1_weights", size)
            factors = labels.aligned(factors, labels.rows(l1_weights, "l1_weights"), self.sample.labels)
        options = {"standardize": SEPARATELY if separately else bool(standardize), "l1_weights": factors}
        self._options = options | {"positive": bool(positive), "min_norm": bool(min_norm)}
        self.theta_size, self.pattern_size, self.scale = size, size, self.sample.mass
        curves = r"standardised coefficients $\sigma_j\theta_j$" if standardize else Notation.curves
        self.notation = Notation(curves=curves, tightness="correlation / its bound")
        self.factors, self.deviations = np.ones(size) if factors is None else factors, np.ones(size)
        # Standardising leaves a constant column with no penalty at all. A unit of curvature holds it at 0.
        self.held: BoolArray = np.zeros(size, dtype=bool)
        if standardize:
            sigma = deviations(self.sample, separately=separately)
            self.held = sigma == 0
            self.deviations = np.where(self.held, 1, sigma)
            self.factors = np.where(self.held, 1, self.factors)
        held_count = int(self.held.sum())
        rank = min(size, rows - self.sample.intercept + held_count)
        builders = self._build_exact, self._build_rounded
        self.form = Form(
            *builders,
            self.factors != 0,
            rank,
            positive=bool(positive),
            quick_excess=self._excess,
            held_count=held_count,
        )

    @cached_property
    def arguments(self) -> dict[str, object]:  # type: ignore[override]
        """A fold's rows are copied only if these are asked for."""
        return self.sample.arguments() | self._options

    def __repr__(self) -> str:
        return f"ElasticNet(m={len(self.sample.b)}, d={self.sample.size})"

    def ray(self, l1_ratio: Data = 1) -> Segment:
        """The path from above `alpha_max` down to 0, with α₁ / (α₁ + 2α₂) = l1_ratio, as in scikit-learn."""
        ratio = fractions(exact_array(l1_ratio, "l1_ratio", ndim=0)).item()
        if not 0 < ratio <= 1:
            raise InputError(f"l1_ratio must be in (0, 1], not {float(ratio):g}. Ridge is Segment((0, a), (0, 0))")
        top = self.null_model.above_alpha_max()
        return Segment((top, top * (1 - ratio) / (2 * ratio)), (0, 0))

    @cached_property
    def _gram(self) -> ExactGram:
        return ExactGram(self.sample, self.basis)

    def _build_exact(self) -> ExactForm:
        ridge, profile = self._ridge_and_profile
        return self._gram.form(ridge.fractions(), profile.fractions(), self.held)

    def _excess(self, z: Quotient, pull: Quotient, rho: Quotient, entries: IntArray | None) -> Quotient:
        ridge, profile = self._ridge_and_profile
        penalties = (ridge * rho + Quotient.of(1 * self.held)) * z + profile * pull
        return self.residuals.correlations(z, entries) - (penalties if entries is None else penalties[entries])

    @cached_property
    def _ridge_and_profile(self) -> tuple[Quotient, Quotient]:
        sigma, scale = Quotient.of(self.deviations), Quotient.of([self.scale])
        return Quotient.of([2]) * scale * sigma * sigma, scale * Quotient.of(self.factors) * sigma

    def _build_rounded(self) -> RoundedForm | None:
        mass, sigma = guarded(self.scale), guarded(self.deviations)
        profile = mass * guarded(self.factors) * sigma
        return rounded_form(self.sample, self.basis, guarded(2 * mass * sigma**2), guarded(profile), self.held)

    def penalties(self, alphas: RationalArray) -> tuple[RationalArray, RationalArray]:
        if alphas.shape[1] != 2:
            self.require_common_weight()
        return alphas[:, :1], alphas[:, 1]

    @cached_property
    def _is_singular(self) -> bool:
        form = self.form
        return form.rank < form.size or (not form.is_clearly_definite() and bool(form.dependent(np.arange(form.size))))

    def program(self, alphas: RationalArray, lo: RationalArray, hi: RationalArray) -> Program:
        box = self.box_program(alphas, lo, hi)
        return box if self._takes_box_form(box) else self._general_program(box)

    def _takes_box_form(self, box: BoxProgram) -> bool:
        """At α₂ = 0, a singular G may have many minimisers. The box form's engines then refuse.

        That is the right answer, unless the least norm was asked for. And they may refuse wrongly if an entry is
        bounded but has no weight.
        """
        has_bare_bound = self.form.positive and not self.form.penalised.all()
        if any(box.rho) or box.dimension > 1 or not (self._options["min_norm"] or has_bare_bound):
            return True
        return not self._is_singular or (not has_bare_bound and methods.has_one_minimiser(box))

    def _general_program(self, box: BoxProgram) -> GeneralProgram:
        _announce_general_form(self.form.size)
        exact, unit = self.form.exact, Fraction(self.form.exact.unit)
        Q = exact.rows(np.arange(self.form.size)) / unit
        weights = box.weights * exact.profile / unit
        program = penalised_program(
            Q, exact.c / unit, np.eye(len(Q)), weights, box.lo, box.hi, positive=self.form.positive
        )
        remedy = "drop a column, take alpha2 > 0, or ask for the minimiser of least norm with ", MIN_NORM
        return replace(program, norm=exact.ridge / unit if self._options["min_norm"] else None, remedy=remedy)

    @cached_property
    def null_model(self) -> NullModel:
        return PositiveNullModel(self.form) if self.form.positive else BoxNullModel(self.form)

    def ceilings(self, alphas: RationalArray) -> KnownCeilings:
        """Along a segment on which α₂ varies, each boundary polynomial can give as many knots as its degree."""
        known, options = ceilings("elastic-net", self.theta_size), self._options
        paper, sharp = known.paper._asdict(), known.sharp._asdict()
        if len(alphas) == 2 and self.penalties(alphas)[1][1]:
            del paper["M_path"]
            sharp["M_path"] *= sharp["Delta_path"]
        is_papers = not (options["positive"] or options["min_norm"]) and options["l1_weights"] is None
        return KnownCeilings(paper if is_papers else {}, sharp)

    def alpha_scales(self) -> RationalArray:
        """α₂ is measured against the diagonal of G in the units that are penalised."""
        variances = self._gram.diagonal / (self._gram.denominator * self.scale * fractions(self.deviations) ** 2)
        return np.array([self.null_model.alpha_max or Fraction(1), variances.mean() or Fraction(1)])

    def default_domain(self) -> Box:
        scales = self.alpha_scales()
        lo, hi = [scale / 10_000 for scale in scales], [2 * scales[0], 100 * scales[1]]
        return Box(*([_float_if_possible(value) for value in corner] for corner in (lo, hi)))

    def statement(self) -> tuple[str, Mapping[str, object]]:
        return Problem.statement(self)

    def curves(self, theta: FloatArray) -> FloatArray:
        """Standardised coefficients are drawn as they are penalised, since their own units cannot be compared."""
        return theta * floats(self.deviations)

    def tightness(self, dual: FloatArray, alphas: FloatArray) -> tuple[FloatArray, FloatArray]:
        return dual, alphas[:, :1] * floats(self.factors) * floats(self.deviations)

    def loss_share(self, rows: Fraction) -> Fraction:
        return 1 / (2 * rows)

    def objective_of(self, solution: Solution) -> Numbers:
        scaled = solution.z * solution.of(self.deviations)
        return super().objective_of(solution) * solution.of([1 / self.scale]) + solution.rho * (scaled * scaled).sum()


def _float_if_possible(value: Fraction) -> float | Fraction:
    return rounded if np.isfinite(rounded := float(guarded(value))) else value


def _announce_general_form(columns: int) -> None:
    cause = "the lasso may have many minimisers here, as it has with twin columns or all the levels of a factor"
    remedy = "Drop the dependent columns, or add a little ridge with alpha2 > 0 or l1_ratio < 1"
    if columns > MAX_TIED_COLUMNS:
        raise InputError(
            f"{cause}, and its {columns:,} columns pass the limit of {MAX_TIED_COLUMNS:,} for that. {remedy}"
        )
    if columns >= _MANY_COLUMNS:
        warnings.warn(f"{cause}. With {columns:,} columns, that can take minutes or far longer. {remedy}", stacklevel=2)
