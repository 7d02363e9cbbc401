"""The weighted fused lasso: minimise ½‖b − Aθ‖² + Σ αᵢ |(Dθ)ᵢ|."""

from collections.abc import Hashable, Iterable
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.designs import sparse_floats
from pathtrace.arithmetic.numbers import Numbers
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import Data, floats
from pathtrace.bounds.counts import KnownCeilings, affine_ceilings, ceilings
from pathtrace.errors import InputError
from pathtrace.problems.base import Notation
from pathtrace.problems.box_lasso import BoxLasso
from pathtrace.problems.general_lasso import GeneralLasso
from pathtrace.problems.labels import aligned, columns, numbered, rows
from pathtrace.problems.null_models import NullModel
from pathtrace.problems.penalised import WeightedProblem
from pathtrace.problems.sample import Sample, matrix, require_columns
from pathtrace.programs.base import Program
from pathtrace.programs.solutions import Solution

if TYPE_CHECKING:
    from scipy.sparse import coo_array

_Weights = TypeVar("_Weights", RationalArray, FloatArray)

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
    min_norm : bool
        Of all minimisers, take the θ of least Euclidean norm. An intercept does not count towards it.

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
        min_norm: bool = False,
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
        self.arguments = sample.arguments() | {"D": self.D, "blocks": None, "min_norm": bool(min_norm)}
        if blocks is not None:
            labels, self._blocks = numbered(blocks, "blocks", self.pattern_size, "rows of D", rows(D, "D"))
            self.alpha_size, self.arguments["blocks"] = len(labels), labels[self._blocks].tolist()
        self._lasso = BoxLasso.of(sample, self.D) or self._general_lasso()
        self.basis = self._lasso.basis

    def __repr__(self) -> str:
        return f"FusedLasso(m={len(self.sample.b)}, d={self.sample.size}, p={self.alpha_size})"

    def _general_lasso(self) -> GeneralLasso:
        require_columns(self.theta_size, "the identity A")
        D = np.diff(np.eye(self.theta_size), axis=0) if self.D is None else matrix(self.D, "D")
        return GeneralLasso(self.sample, D, min_norm=bool(self.arguments["min_norm"]))

    def program(self, alphas: RationalArray, lo: RationalArray, hi: RationalArray) -> Program:
        return self._lasso.program(self._by_row(alphas), lo, hi)

    def _by_row(self, alphas: _Weights) -> _Weights:
        """The weight of each row of D. A single column stays one."""
        return alphas if self._blocks is None or alphas.shape[-1] == 1 else alphas[..., self._blocks]

    def dual_of(self, solution: Solution) -> Numbers:
        return solution.u[:, : self.pattern_size]

    def contrasts(self) -> FloatArray:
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

    def _exact_differences(self, places: "coo_array", rows: IntArray) -> FloatArray:
        """Some entries of Db, rounded once. `places` is those rows of D in floats, which may have rounded them."""
        entries = self.D[rows[places.row], places.col] if isinstance(self.D, np.ndarray) else places.data
        terms, totals = Quotient.of(entries) * Quotient.of(self.sample.b[places.col]), np.zeros(len(rows), object)
        np.add.at(totals, places.row, terms.numerators)
        return Quotient(totals, terms.denominator).nearest()

    def ceilings(self, alphas: RationalArray) -> KnownCeilings:
        """The paper's problem has first differences and independent columns. Without those columns θ* can jump."""
        sharp, is_definite = affine_ceilings(self.pattern_size), self._lasso.is_definite
        if not is_definite and len(alphas) > 2:
            del sharp["M_path"]
        is_papers = self.D is None and is_definite
        return KnownCeilings(ceilings("fused-lasso", self.theta_size).paper._asdict() if is_papers else {}, sharp)

    @cached_property
    def null_model(self) -> NullModel:
        return self._lasso.null_model

    def dual_reach(self) -> Fraction:
        return self._lasso.dual_reach()

    @property
    def query_cost(self) -> int:
        return 64 * self.theta_size if self._lasso.has_quick_queries else super().query_cost

    def tightness(self, dual: FloatArray, alphas: FloatArray) -> tuple[FloatArray, FloatArray]:
        return dual, self._by_row(alphas)


def _penalty_matrix(D: Any) -> Any:
    """An exact array, or a sparse matrix of floats that stays one."""
    kept = sparse_floats(D)
    return matrix(D, "D") if kept is None else kept
