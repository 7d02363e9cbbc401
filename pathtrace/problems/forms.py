"""Problems that map themselves to the engines' box form, and the answer back."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import Data, fractions, magnitude, nearest_float
from pathtrace.bounds.counts import KnownCeilings, affine_ceilings
from pathtrace.certify.balls import Ball
from pathtrace.domains import Box, Segment
from pathtrace.engines.banded.descent import trend_pattern
from pathtrace.engines.general.answers import answer_alone
from pathtrace.engines.general.tracer import solve_general
from pathtrace.engines.line.homotopy import pattern_at_end, trace_line
from pathtrace.engines.merging.signal import signal_pattern
from pathtrace.engines.pointwise.answers import answers
from pathtrace.engines.pointwise.solutions import exact_solution
from pathtrace.enumeration.records import Run
from pathtrace.errors import RAY, SLICE, Columns, InputError, NotUniqueError, Option
from pathtrace.limits import MAX_BOX_WEIGHTS, MAX_ORTHANT_WEIGHTS
from pathtrace.problems.base import Problem
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import AffineLaws
from pathtrace.programs.float_laws import expand
from pathtrace.programs.form import Form
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.points import Points
from pathtrace.programs.signals import Signal
from pathtrace.programs.slacks import FIRST
from pathtrace.programs.solutions import Numbers, Reader, Solution
from pathtrace.programs.trends import Trend


class FormProblem(Problem):
    """A problem whose program is a `Form`, in the variables z of its `basis`."""

    form: Form
    scale = Fraction(1)
    """The form's objective over the problem's own."""
    held: Array | bool = False
    """The entries that are held at 0, as standardising holds a constant column."""

    @abstractmethod
    def penalties(self, alphas: Array) -> tuple[Array, Array]:
        """The form's weights and ρ, linear in each row of exact alphas. A single column stands for all.

        Where ρ varies, there must be one common weight.
        """

    def general_program(self, alphas: Array, lo: Array, hi: Array) -> GeneralProgram | None:
        """The program in the general form, on a domain where the box form does not hold it."""
        return None

    def has_one_minimiser(self, alphas: Array, lo: Array, hi: Array) -> bool:
        """Whether the box form's engine gets through a point or a line. It is far quicker than the general one."""
        try:
            if len(lo):
                trace_line(self._box_program(*self.penalties(alphas), lo, hi), Run())
            else:
                _pattern_of(self._program_at(alphas[0]))
        except NotUniqueError:
            return False
        return True

    def program(self, alphas: Array, lo: Array, hi: Array) -> BoxProgram | GeneralProgram:
        if general := self.general_program(alphas, lo, hi):
            return general
        program = self._box_program(*self.penalties(alphas), lo, hi)
        if len(lo) > 1 and any(program.rho):
            if not np.array_equal(np.column_stack([program.weights, program.rho]), np.eye(3, 2, -1)):
                raise InputError("the elastic net's plane is traced over a Box, and a Slice of it has one direction")
        elif len(lo) > 1 and not self.form.definite and (dependent := self.form.dependent(np.arange(self.form.size))):
            raise InputError("only a path can be traced, because ", Columns(dependent), " are linearly dependent")
        return program

    @property
    def line_form(self) -> Form:
        """The form to use under one common weight."""
        return self.form

    def _box_program(self, weights: Array, rho: Array, lo: Array, hi: Array) -> BoxProgram:
        return BoxProgram(self.line_form if weights.shape[1] == 1 else self.form, weights, rho, lo, hi)

    def statement(self) -> tuple[str, Mapping[str, Any]]:
        """The form itself, for a problem that the verifier does not know. It cannot then check how that was made."""
        exact, identity = self.form.exact, np.eye(self.form.size, dtype=object)
        weights, rho = self.penalties(fractions(np.eye(self.alpha_size)))
        data = {"Q": exact.rows(np.arange(self.form.size)), "c": exact.c, "ridge": exact.ridge, "rho": rho}
        return "form", data | {"weights": weights * exact.profile, "readout": self.basis.rational_theta(identity).T}

    def dual_of(self, solution: Solution) -> Numbers:
        return solution.u[:, : self.pattern_size] * solution.of([1 / self.scale])

    def answer(self, alpha: Data, read: Reader, tolerance: float) -> Array:
        if isinstance(general := self.program_at(alpha), GeneralProgram):
            return answer_alone(general, read)
        program = self._program_at(alpha)
        batch = np.arange(1), _pattern_of(program)[None]
        return answers(Points.at(program, np.zeros((1, 1))), [batch], read, tolerance)[0]

    @property
    def alpha_max(self) -> float:
        """The least common ℓ₁ weight that gives the null model, rounded up."""
        nearest = nearest_float(self.exact_alpha_max)
        return nearest if nearest >= self.exact_alpha_max else float(np.nextafter(nearest, np.inf))

    def ceilings(self, alphas: Array) -> KnownCeilings:
        is_curved = any(self.penalties(alphas)[1][1:])
        return KnownCeilings({}, {} if is_curved else affine_ceilings(self.form.size))

    def is_null_at(self, alpha: Array) -> bool:
        weights, rho = self.penalties(fractions(alpha)[None])
        # A ridge changes the null model's unpenalised entries, and with them the weight at which it ends.
        is_same_model = not any(rho) or self.form.penalised.all()
        return bool(is_same_model and weights[0, : self.pattern_size].min() >= self.exact_alpha_max)

    def alpha_scales(self) -> Array | None:
        return np.array([self.above_alpha_max()])

    def ray(self) -> Segment:
        return Segment(self.above_alpha_max(), 0)

    def _program_at(self, alpha: Data) -> BoxProgram:
        """A program that stays at one alpha."""
        point = fractions(self.checked_alpha(alpha))
        return self._box_program(*self.penalties(np.array([point, 0 * point])), fractions([0]), fractions([1]))

    def exact_theta(self, alpha: Data) -> Array:
        """θ* at one alpha, as `Fraction`s."""
        if isinstance(general := self.program_at(alpha), GeneralProgram):
            return solve_general(general)[0]
        program = self._program_at(alpha)
        return self.basis.rational_theta(exact_solution(program, _pattern_of(program), program.lo)[0])

    def _null_program(self) -> BoxProgram:
        return self._box_program(fractions([[1], [0]]), fractions([0, 0]), fractions([0]), fractions([1]))

    @cached_property
    def exact_alpha_max(self) -> Fraction:
        return self.find_alpha_max()

    def find_alpha_max(self) -> Fraction:
        form, program = self.line_form, self._null_program()
        # Leaving out an unpenalised column that depends on the others does not change the null model's residual.
        while not form.definite and (dependent := form.dependent(np.flatnonzero(program.free))):
            program = program.pinning(np.arange(form.size) == dependent[-1])
        law = AffineLaws(program, fractions([[1, 0]]))(np.zeros(form.size, dtype=np.int8))
        duals, weights = law.u[form.penalised, 0], form.exact.profile[form.penalised]
        return max(
            (Fraction(abs(u), w * law.denominator) for u, w in zip(duals, weights, strict=True)), default=Fraction(0)
        )

    def estimate_alpha_max(self) -> Fraction | None:
        """`alpha_max` to within 1%, where floats can promise that."""
        form, nothing = self.line_form, np.zeros((1, self.form.size), dtype=np.int8)
        if form.structure:
            with np.errstate(all="ignore"):
                duals = form.structure.solution(nothing[0], Ball.of([[0.0]])).u
            top, error = np.abs(duals.centre).max(), duals.radius.max()
        else:
            series = expand(self._null_program(), nothing, np.zeros(nothing.shape), 0.0)
            sizes = np.array([np.abs(series.values[0]), series.errors[0, FIRST, 0]])[:, form.penalised]
            top, error = np.max(sizes / form.rounded.profile[form.penalised], axis=1, initial=0)
        return Fraction(top) if 100 * error < top < np.inf else None

    def above_alpha_max(self) -> Fraction:
        """A number with few bits, a little above `alpha_max`."""
        top = (self.estimate_alpha_max() or self.exact_alpha_max) * Fraction(21, 20) or Fraction(1)
        step = Fraction(2) ** (magnitude(top) - 7)
        return -(-top // step) * step


def _pattern_of(program: BoxProgram) -> Array:
    """For a program that stays at one alpha."""
    if isinstance(program.structure, Signal):
        return signal_pattern(program.structure.values, program.weights[0, 0])
    if isinstance(program.structure, Trend):
        return trend_pattern(program.structure, program.weights[0, 0])
    return pattern_at_end(program, exact=False, unique=True)


class WeightedProblem(FormProblem):
    """A problem with a positive definite Q and one weight for each penalised entry."""

    def statement(self) -> tuple[str, Mapping[str, Any]]:
        return self.kind, self.arguments

    def penalties(self, alphas: Array) -> tuple[Array, Array]:
        rho = alphas[:, 0] * 0
        if (alphas == alphas[:, :1]).all():
            return alphas[:, :1], rho
        return np.column_stack([alphas, *[rho] * (self.form.size - self.pattern_size)]), rho

    def require_box(self) -> None:
        if self.alpha_size > MAX_BOX_WEIGHTS:
            fault = f"a box of p = {self.alpha_size:,} weights is past the limit of {MAX_BOX_WEIGHTS}"
            raise InputError(fault, ": use ", RAY, " or ", SLICE)

    def default_domain(self) -> Box:
        """[0, R]^p, where R exceeds each entry of an optimal dual."""
        self._require_orthant()
        return Box(0, Fraction(2) ** math.ceil(magnitude(square) / 2) if (square := self.dual_reach()) else 1)

    def _require_orthant(self) -> None:
        if self.alpha_size > MAX_ORTHANT_WEIGHTS:
            fault = f"the whole orthant of {self.alpha_size} weights has about 2^{self.alpha_size} regions or more"
            raise InputError(fault, ": use ", RAY, ", ", SLICE, " or ", Option("a small Box", "a narrow --alpha"))

    def dual_reach(self) -> Fraction:
        """The greatest Qᵢᵢ cᵀQ⁻¹c, which bounds every optimal uᵢ²."""
        reduced = self.form.exact.without(~self.form.penalised)
        solved, scale = matrices.solve(reduced.rows(np.arange(self.pattern_size)), reduced.c[:, None])
        return Fraction(max(reduced.diagonal) * (reduced.c @ solved[:, 0]), scale * reduced.unit**2)
