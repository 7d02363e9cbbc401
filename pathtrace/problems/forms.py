"""Problems that state themselves in the box form."""

from abc import abstractmethod
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, ExactArray, RationalArray
from pathtrace.arithmetic.numbers import Numbers
from pathtrace.arithmetic.rationals import fractions
from pathtrace.bounds.counts import KnownCeilings, affine_ceilings
from pathtrace.errors import Columns, InputError
from pathtrace.problems.null_models import BoxNullModel, NullModel
from pathtrace.problems.penalised import PenalisedProblem
from pathtrace.programs.base import Program
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.form import Form
from pathtrace.programs.solutions import Solution

# The rows of (w, ρ) for 1, t₁ and t₂, where the coordinates are w and ρ themselves.
_WHOLE_PLANE = np.array([[0, 0], [1, 0], [0, 1]])


class FormProblem(PenalisedProblem):
    """A problem whose program is a `Form`, in the variables z of its `basis`."""

    form: Form
    scale = Fraction(1)
    """The form's objective over the problem's own."""
    held: BoolArray | bool = False
    """The entries that are held at 0, as standardising holds a constant column."""

    @abstractmethod
    def penalties(self, alphas: RationalArray) -> tuple[RationalArray, RationalArray]:
        """The form's weights and ρ, linear in each row of exact alphas. A single column stands for all.

        Where ρ varies, there must be one common weight.
        """

    def program(self, alphas: RationalArray, lo: RationalArray, hi: RationalArray) -> Program:
        return self.box_program(alphas, lo, hi)

    def box_program(self, alphas: RationalArray, lo: RationalArray, hi: RationalArray) -> BoxProgram:
        form = self.form
        weights, rho = self.penalties(alphas)
        if len(lo) > 1:
            _require_mappable(form, weights, rho)
        theta = self.basis.exact_theta
        return BoxProgram(form, weights, rho, lo, hi, held=self.held, signed=self.pattern_size, exact_theta=theta)

    def statement(self) -> tuple[str, Mapping[str, object]]:
        """The form itself, for a problem that the verifier does not know. It cannot then check how that was made."""
        exact, size = self.form.exact, self.form.size
        weights, rho = self.penalties(fractions(np.eye(self.alpha_size)))
        return "form", {
            "Q": exact.rows(np.arange(size)),
            "c": exact.c,
            "ridge": exact.ridge,
            "rho": rho,
            "weights": weights * exact.profile,
            "readout": self.basis.rational_theta(np.eye(size, dtype=object)).T,
        }

    def dual_of(self, solution: Solution) -> Numbers:
        return solution.u[:, : self.pattern_size] * solution.of([1 / self.scale])

    def ceilings(self, alphas: RationalArray) -> KnownCeilings:
        _, rho = self.penalties(alphas)
        ridge_varies = any(rho[1:])
        return KnownCeilings({}, {} if ridge_varies else affine_ceilings(self.form.size))

    @cached_property
    def null_model(self) -> NullModel:
        return BoxNullModel(self.form)

    def is_null_at(self, alpha: ExactArray) -> bool:
        weights, rho = self.penalties(fractions(alpha)[None])
        # A ridge changes the null model's unpenalised entries, and with them the weight at which it ends.
        is_same_model = not any(rho) or self.form.penalised.all()
        return bool(is_same_model and weights[0, : self.pattern_size].min() >= self.null_model.alpha_max)


def _require_mappable(form: Form, weights: RationalArray, rho: RationalArray) -> None:
    """In two dimensions or more, there is an engine for a definite form with no ridge, and one for the plane (w, ρ)."""
    if any(rho):
        if not np.array_equal(np.column_stack([weights, rho]), _WHOLE_PLANE):
            raise InputError("the elastic net's plane is traced over a Box, and a Slice of it has one direction")
    elif not form.definite and (dependent := form.dependent(np.arange(form.size))):
        raise InputError("only a path can be traced, because ", Columns(dependent), " are linearly dependent")
