"""The weighted group lasso: minimise ‖Aθ − b‖² + Σ αᵢ ‖θ_gᵢ‖₂. Its solution is not rational, and is found in floats."""

from collections.abc import Hashable, Iterable
from fractions import Fraction
from functools import cached_property
from typing import NoReturn

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, RationalArray
from pathtrace.arithmetic.matrices import dependent_columns
from pathtrace.arithmetic.rationals import Data, exact_array, floats, fractions, require_dense_size
from pathtrace.certify.balls import Ball
from pathtrace.domains import Segment, broadcast
from pathtrace.errors import LOCAL, Columns, InputError, Option, PathtraceError
from pathtrace.problems.base import Notation, Problem
from pathtrace.problems.basis import Basis
from pathtrace.problems.deviations import deviations
from pathtrace.problems.gram import ExactGram
from pathtrace.problems.labels import Labels, aligned, numbered, rows
from pathtrace.problems.sample import Sample
from pathtrace.programs.group_solver import GroupForm, Iterate, duality_gap, interchangeable, minimise
from pathtrace.programs.groups import GroupProgram, read_out, refuse, rim
from pathtrace.programs.solutions import Numbers, Reader, Solution

# The solver squares the entries of Q and c, which must stay within the range of floats.
_LARGEST = 2.0**450


class GroupLasso(Problem, kind="group_lasso"):
    """Minimise ‖Aθ − b‖² + Σ αᵢ ‖θ_gᵢ‖₂, with one weight for each group of columns. All results are numerical.

    Parameters
    ----------
    A, b : (m, d) and (m,) arrays
        The training data, of any shape and rank.
    A_val, b_val : arrays, optional
        The validation data, for the loss ‖A_val θ − b_val‖².
    groups : (d,) array of integers or strings
        Each column's label. The weights follow the sorted labels, which are `group_labels`.
    intercept : bool
        Fit an unpenalised constant.
    standardize : bool
        Fit an intercept, and penalise σⱼθⱼ, where σⱼ is the column's standard deviation. θ stays in the data's units.
    sample_weight : (m,) array, optional
        The same as repeating rows.

    Examples
    --------
    >>> GroupLasso(None, [3, 4, 1], groups=[0, 0, 1]).solve(5)
    array([1.5, 2. , 0. ])
    """

    numerical = True

    sample: Sample

    def __init__(
        self,
        A: Data | None,
        b: Data,
        A_val: Data | None = None,
        b_val: Data | None = None,
        *,
        groups: Iterable[Hashable],
        intercept: bool = False,
        standardize: bool = False,
        sample_weight: Data | None = None,
    ) -> None:
        sample = Sample(A, b, A_val, b_val, intercept=intercept or standardize, sample_weight=sample_weight)
        require_dense_size(sample.A, "A")
        self.sample = sample
        self._labels, group = numbered(groups, "groups", sample.size, "columns", sample.labels)
        self.arguments = sample.arguments() | {"groups": self._labels[group].tolist(), "standardize": bool(standardize)}
        self.theta_size, self.alpha_size, self.pattern_size = sample.size, len(self._labels), len(self._labels)
        self.notation = Notation(
            "active groups", r"$\Vert\theta_g\Vert_2$", "correlation / its bound", list(map(str, self.group_labels))
        )
        gram, sigma = ExactGram(sample, Basis()), fractions(np.ones(sample.size))
        self._gram = gram.rows(np.arange(sample.size))
        if standardize:
            # A constant column is uncoupled and has c = 0, so any curvature holds its entry at 0.
            constant, sigma = gram.diagonal == 0, deviations(sample)
            self._gram[constant, constant], sigma[constant] = (
                (max(gram.diagonal), max(sigma)) if sigma.any() else (gram.denominator, Fraction(1))
            )
        self.deviations, scales = floats(sigma), Fraction(2, gram.denominator) / sigma
        self.form = GroupForm(_rounded(self._gram * np.outer(scales, 1 / sigma)), _rounded(gram.c * scales), group)

    def __repr__(self) -> str:
        return f"GroupLasso(m={len(self.sample.b)}, d={self.sample.size}, p={self.alpha_size})"

    @property
    def group_labels(self) -> tuple[Hashable, ...]:
        """The label of the group that each weight belongs to."""
        return tuple(self._labels.tolist())

    @property
    def alpha_max(self) -> float:
        """The least common weight that gives the null model."""
        return float(self.form.norms(self.form.c).max())

    def alpha_scales(self) -> RationalArray:
        return fractions([self.alpha_max or 1])

    def ray(self) -> Segment:
        return Segment(1.05 * self.alpha_max or 1.0, 0)

    def solve(self, alpha: Data, *, gap: float = 1e-10) -> FloatArray:
        """θ* at one alpha. It is an error if the duality gap exceeds `gap` times the objective at θ = 0."""
        if not (allowed := float(exact_array(gap, "gap", ndim=0))) > 0:
            raise InputError(f"gap must be positive, not {gap}")
        theta = self._unique_minimiser(self._checked_alpha(alpha)).theta / self.deviations
        reached, whole = self.duality_gap(alpha, theta), self._squares(0 * theta)
        if reached > allowed * whole:
            raise PathtraceError(
                f"floats reach a relative duality gap of only {reached / whole:.1e}: pass a larger gap"
            )
        return theta

    def duality_gap(self, alpha: Data, theta: Data) -> float:
        """A bound, up to rounding, on how far the objective at any θ is above its minimum."""
        weights = self._checked_alpha(alpha)
        self._require_determined(weights == 0)
        values = floats(broadcast(exact_array(theta, "theta", ndim=1), self.sample.size, "theta"))
        values = aligned(values, rows(theta, "theta"), self.sample.labels)
        return duality_gap(
            self.form, weights, values * self.deviations, self._squares(values), full_rank=self._full_rank
        )

    def _squares(self, theta: FloatArray) -> float:
        with np.errstate(all="ignore"):
            return float(self.residuals.training_squares(Ball.of(theta[None])).centre[0, 0])

    def require_box(self) -> None:
        if self.alpha_size > 2:
            ways = Option("a Segment or a 2-D Slice", "a path with --uniform, or a plane with --slice")
            raise InputError(
                f"a box of {self.alpha_size} weights cannot be mapped: trace ", ways, ". To tune them, use ", LOCAL
            )

    def require_dimension(self, dimension: int) -> None:
        if dimension > 2:
            fault = f"active groups are mapped in one or two dimensions, and this slice has {dimension}"
            raise InputError(fault, ". To tune over it, use ", LOCAL)

    def program(self, alphas: RationalArray, lo: RationalArray, hi: RationalArray) -> GroupProgram:
        weights = np.broadcast_to(floats(alphas), (len(alphas), self.alpha_size))
        self._require_determined(np.count_nonzero(weights, axis=0) == 0)
        return GroupProgram(self.form, weights, lo, hi, self.deviations, rim(self._full_rank), self._unique_minimiser)

    def curves(self, theta: FloatArray) -> FloatArray:
        return self.form.norms(theta * self.deviations)

    def tightness(self, dual: FloatArray, alphas: FloatArray) -> tuple[FloatArray, FloatArray]:
        return self.form.norms(dual), alphas

    def answer(self, alpha: Data, read: Reader, tolerance: float) -> FloatArray:
        theta = self.solve(alpha)[None]
        return read_out(read, self._checked_alpha(alpha) * self.curves(theta), theta, np.nan * theta)[0]

    def exact_theta(self, alpha: Data) -> NoReturn:
        refuse("exact solution")

    def loss_share(self, rows: Fraction) -> Fraction:
        return Fraction(1)

    def objective_of(self, solution: Solution) -> Numbers:
        return self.residuals.training_squares(solution.z) + solution.penalty

    def _checked_alpha(self, alpha: Data) -> FloatArray:
        weights = floats(broadcast(exact_array(alpha, "alpha"), self.alpha_size, "alpha"))
        if (given := rows(alpha, "alpha")).names is not None:
            weights = aligned(weights, given, Labels.of(self._labels, "the sorted groups"))
        if np.any(weights < 0):
            raise InputError(f"weights cannot be negative, but alpha is {weights}")
        return weights

    def _unique_minimiser(self, alpha: FloatArray) -> Iterate:
        self._require_determined(alpha == 0)
        point = minimise(self.form, alpha)
        if groups := interchangeable(point):
            raise InputError(
                f"the minimiser is not unique, because groups {self._labels[groups].tolist()} can stand in for one "
                "another: merge them, drop one, or give them different weights"
            )
        return point

    def _require_determined(self, free: BoolArray) -> None:
        """Nothing but the data decides the groups without a penalty."""
        columns = np.flatnonzero(free[self.form.group])
        if len(columns) and not self._full_rank and (found := dependent_columns(self._gram[np.ix_(columns, columns)])):
            raise InputError(
                "the minimiser is not unique, because ",
                Columns(columns[found].tolist()),
                " are linearly dependent and their weights are 0: "
                "drop one of them, or give its group a positive weight",
            )

    @cached_property
    def _full_rank(self) -> bool:
        return self.sample.size <= len(self.sample.b) and not dependent_columns(self._gram)


def _rounded(exact: RationalArray) -> FloatArray:
    values = floats(exact)
    sizes = np.abs(values[exact != 0])
    if np.any(sizes > _LARGEST) or np.any(sizes < 1 / _LARGEST):
        raise InputError("the group lasso is solved in floats, and these data are too large or too small: rescale them")
    return values
