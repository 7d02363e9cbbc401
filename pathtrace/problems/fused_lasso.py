"""The weighted fused lasso: minimise ½‖b − Aθ‖² + Σ αᵢ |(Dθ)ᵢ|."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.matrices import dependent_columns
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import Data, exact_array, floats, fractions
from pathtrace.bounds.counts import KnownCeilings, affine_ceilings, ceilings
from pathtrace.errors import InputError
from pathtrace.problems.base import Notation
from pathtrace.problems.basis import Banded, Basis, Differences, General
from pathtrace.problems.forms import WeightedProblem
from pathtrace.problems.gram import least_squares_form
from pathtrace.problems.labels import aligned, columns, numbered, rows
from pathtrace.problems.penalised import GeneralLasso
from pathtrace.problems.sample import Sample, matrix, require_columns
from pathtrace.problems.signal import SignalForm
from pathtrace.programs.band import Band, BandForm
from pathtrace.programs.form import Form
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.signals import Signal
from pathtrace.programs.trends import Trend

# A sum that is below this share of the sizes of its terms has lost half of its digits.
_CANCELLED = 2.0**-26


class FusedLasso(WeightedProblem, kind="fused_lasso"):
    """Minimise ½‖b − Aθ‖² + Σ αᵢ |(Dθ)ᵢ|, with one weight for each row of D.

    Parameters
    ----------
    A, b : (m, d) and (m,) arrays
        The training data. A may have any shape and rank, and None is the identity.
    A_val, b_val : arrays, optional
        The validation data, for the loss ½‖b_val − A_val θ‖². With b_val alone, A_val is the identity.
    D : (p, d) array, optional
        Any matrix, dense or sparse: see `pathtrace.penalties`. By default, first differences.
    blocks : (p,) array of integers or strings, optional
        Rows of D with one label share a weight. α then has an entry for each label, in sorted order.
    intercept : bool
        Fit an unpenalised constant.
    sample_weight : (m,) array, optional
        The same as repeating rows.

    Examples
    --------
    >>> FusedLasso(None, [0, 4, 4]).solve(1)
    array([1. , 3.5, 3.5])
    """

    sample: Sample
    notation = Notation(support=r"non-zero entries of $D\theta$", is_ordered=True, dual_is_by_column=False)

    def __init__(
        self,
        A: Data | None,
        b: Data,
        A_val: Data | None = None,
        b_val: Data | None = None,
        *,
        D: Data | None = None,
        blocks: Iterable[Hashable] | None = None,
        intercept: bool = False,
        sample_weight: Data | None = None,
    ) -> None:
        self.sample = sample = Sample(A, b, A_val, b_val, intercept=intercept, sample_weight=sample_weight)
        self.D, size = None if D is None else _penalty_matrix(D), sample.size
        if self.D is None and size < 2:
            raise InputError("the fused lasso needs at least two coefficients, or there is no difference to penalise")
        if self.D is not None and self.D.shape[1] != size:
            raise InputError(f"D has {self.D.shape[1]} columns, but there are {size} coefficients")
        if self.D is not None:
            self.D = aligned(self.D, columns(D, "D"), sample.labels, axis=1)
        self.theta_size, self.pattern_size = size, size - 1 if self.D is None else self.D.shape[0]
        self.alpha_size, self._blocks = self.pattern_size, None
        self.arguments = sample.arguments() | {"D": self.D, "blocks": None}
        if blocks is not None:
            labels, self._blocks = numbered(blocks, "blocks", self.pattern_size, "rows of D", rows(D, "D"))
            self.alpha_size, self.arguments["blocks"] = len(labels), labels[self._blocks].tolist()
        self._general: GeneralLasso | None = None
        self._band: Band | None = None
        if not self._takes_box_form():
            require_columns(size, "the identity A")
            self.basis = Basis()
            self._general = GeneralLasso(
                sample, np.diff(np.eye(size), axis=0) if self.D is None else matrix(self.D, "D")
            )

    def __repr__(self) -> str:
        return f"FusedLasso(m={len(self.sample.b)}, d={self.sample.size}, p={self.alpha_size})"

    def _takes_box_form(self) -> bool:
        """Set up the box form, and say whether it holds: that needs independent rows in D and columns in A."""
        sample, everything = self.sample, np.arange(self.theta_size)
        is_plain = sample.A is None and sample.sample_weight is None and not sample.intercept
        if self.D is None:
            self.basis = Differences()
        elif band := Band.of(sample.b if sample.A is None else np.zeros(sample.size), self.D):
            self.basis, self._band = Banded(self.D, band), band if is_plain else None
        elif self.pattern_size > self.theta_size or dependent_columns(matrix(self.D, "D").T):
            return False
        else:
            self.basis = General(self.D)
        self.form = form = least_squares_form(sample, self.basis, everything < self.pattern_size)
        if is_plain and self.D is None:
            self.form = replace(form, build_exact=lambda: SignalForm(sample.b), structure=Signal(sample.b))
        self.form.definite = is_plain or (
            form.rank == self.theta_size and (form.is_clearly_definite() or not form.dependent(everything))
        )
        return self.form.definite

    @cached_property
    def line_form(self) -> Form:
        if (band := self._band) is None:
            return self.form
        dense, structure = self.form, Trend(band)
        return replace(
            dense, build_exact=lambda: BandForm(band), build_rounded=lambda: dense.rounded, structure=structure
        )

    def statement(self) -> tuple[str, Mapping[str, Any]]:
        return self.kind, self.arguments | {"D": None if self.D is None else matrix(self.D, "D")}

    def contrasts(self) -> Array:
        """The entries of Db over their standard deviations. Those that touch a missing point are left out."""
        from scipy.sparse import csr_array

        from pathtrace.penalties import differences

        sample = self.sample
        D = differences(sample.size) if self.D is None else csr_array(self.D.astype(float))
        weights = np.ones(sample.size) if sample.sample_weight is None else floats(sample.sample_weight)
        with np.errstate(all="ignore"):
            deviations = np.sqrt((D * D) @ (1 / weights))
            is_usable = (deviations > 0) & (deviations < np.inf)
            values = D @ floats(sample.b)
            has_digits = np.abs(values) > _CANCELLED * (abs(D) @ np.abs(floats(sample.b)))
            redone = np.flatnonzero(is_usable & ~has_digits)
            values[redone] = self._exact_differences(D[redone].tocoo(), redone)
            return (values / deviations)[is_usable]

    def _exact_differences(self, pattern: Any, rows: Array) -> Array:
        """Some entries of Db, rounded once. `pattern` is those rows of D in floats, which may have rounded them."""
        entries = self.D[rows[pattern.row], pattern.col] if isinstance(self.D, np.ndarray) else pattern.data
        terms, totals = Quotient.of(entries) * Quotient.of(self.sample.b[pattern.col]), np.zeros(len(rows), object)
        np.add.at(totals, pattern.row, terms.numerators)
        return Quotient(totals, terms.denominator).nearest()

    def _by_row(self, alphas: Array) -> Array:
        """The weight of each row of D. A single column stays one."""
        return alphas if self._blocks is None or alphas.shape[-1] == 1 else alphas[..., self._blocks]

    def general_program(self, alphas: Array, lo: Array, hi: Array) -> GeneralProgram | None:
        return self._general.program(self._by_row(alphas), lo, hi) if self._general else None

    def penalties(self, alphas: Array) -> tuple[Array, Array]:
        weights, rho = super().penalties(self._by_row(alphas))
        if weights.shape[1] > 1:
            require_columns(self.form.size, "the identity A")
        return weights, rho

    def ceilings(self, alphas: Array) -> KnownCeilings:
        """The paper's problem has first differences and independent columns. Without those columns θ* can jump."""
        sharp, is_definite = affine_ceilings(self.pattern_size), self._general is None or self._general.is_definite()
        if not is_definite and len(alphas) > 2:
            del sharp["M_path"]
        is_papers = self.D is None and is_definite
        return KnownCeilings(ceilings("fused-lasso", self.theta_size).paper._asdict() if is_papers else {}, sharp)

    def is_null_at(self, alpha: Array) -> bool:
        return bool(fractions(alpha).min() >= self.exact_alpha_max)

    def dual_reach(self) -> Fraction:
        return self._general.dual_reach() if self._general else super().dual_reach()

    def find_alpha_max(self) -> Fraction:
        return self._general.alpha_max() if self._general else super().find_alpha_max()

    def estimate_alpha_max(self) -> Fraction | None:
        return self._general.above_alpha_max() if self._general else super().estimate_alpha_max()

    @property
    def query_cost(self) -> int:
        return 64 * self.theta_size if self._general or self.line_form.structure else super().query_cost

    def tightness(self, dual: Array, alphas: Array) -> tuple[Array, Array]:
        return dual, self._by_row(alphas)


def _penalty_matrix(D: Any) -> Any:
    """An exact array, or a sparse matrix of floats that stays one."""
    if not hasattr(D, "tocsr") or D.ndim != 2 or 0 in D.shape:
        return matrix(D, "D")
    from scipy.sparse import csr_array

    (kept := csr_array(D, copy=True)).sum_duplicates()
    if kept.dtype.kind not in "biuf" or not np.isfinite(kept.data).all() or exact_array(kept.data, "D").dtype == object:
        return matrix(D, "D")
    return kept.astype(float)
