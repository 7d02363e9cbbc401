"""A problem's *null model* is its solution at large weights, where every penalised entry is 0."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from pathtrace import methods
from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fractions, magnitude
from pathtrace.certify.balls import Ball
from pathtrace.certify.forms import penalty_error
from pathtrace.certify.model import upward
from pathtrace.certify.queries import weight_radius
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import AffineLaws
from pathtrace.programs.float_laws import expand
from pathtrace.programs.form import Form
from pathtrace.programs.general import penalised_program
from pathtrace.programs.slacks import FIRST


class NullModel(ABC):
    """Where the null model holds, under one common weight and with no ridge."""

    @cached_property
    @abstractmethod
    def alpha_max(self) -> Fraction:
        """The least weight at which it holds."""

    def estimate(self) -> Fraction | None:
        """A number that is at most 1% short of `alpha_max`, if one can be had more cheaply."""
        return None

    def above_alpha_max(self) -> Fraction:
        """A number with few bits, a little above `alpha_max`. If that is 0, it is 1."""
        top = (self.estimate() or self.alpha_max) * Fraction(21, 20) or Fraction(1)
        step = Fraction(2) ** (magnitude(top) - 7)
        return -(-top // step) * step


@dataclass
class BoxNullModel(NullModel):
    """It holds while each dual is within its weight. The duals do not depend on the weights there."""

    form: Form

    @property
    def _program(self) -> BoxProgram:
        """The form at a weight of 1."""
        return BoxProgram(self.form, fractions([[1], [0]]), fractions([0, 0]), fractions([0]), fractions([1]))

    @cached_property
    def alpha_max(self) -> Fraction:
        form, program = self.form, self._program
        if (greatest := _greatest_correlation(form)) is not None:
            return greatest
        # Leaving out an unpenalised column that depends on the others does not change the null model's residual.
        while not form.definite and (dependent := form.dependent(np.flatnonzero(program.free))):
            program = program.pinning(np.arange(form.size) == dependent[-1])
        law = AffineLaws(program, fractions([[1, 0]]))(np.zeros(form.size, dtype=np.int8))
        duals, profile = law.u[form.penalised, 0], form.exact.profile[form.penalised]
        weights = [Fraction(abs(dual), factor * law.denominator) for dual, factor in zip(duals, profile, strict=True)]
        return max(weights, default=Fraction(0))

    def estimate(self) -> Fraction | None:
        """From the duals in floats, if their proven error is below 1% of the largest."""
        form = self.form
        nothing = np.zeros((1, form.size), dtype=np.int8)
        if form.structure:
            with np.errstate(all="ignore"):
                duals = form.structure.solution(nothing[0], Ball.of([[0.0]])).u
            top, error = np.abs(duals.centre).max(), duals.radius.max()
        else:
            series = expand(self._program, nothing, np.zeros(nothing.shape), 0.0)
            profile = form.rounded.profile[form.penalised]
            top = np.max(np.abs(series.values[0, form.penalised]) / profile, initial=0)
            error = np.max(series.errors[0, FIRST, 0][form.penalised] / profile, initial=0)
        return Fraction(top) if 100 * error < top < np.inf else None


@dataclass
class PositiveNullModel(NullModel):
    """Where z ≥ 0, only a positive dual can bring an entry in, and the unpenalised entries are bounded too."""

    form: Form

    @cached_property
    def alpha_max(self) -> Fraction:
        if (greatest := _greatest_correlation(self.form)) is not None:
            return greatest
        exact, penalised = self.form.exact, self.form.penalised
        duals, others = exact.c, np.flatnonzero(~penalised)
        if len(others):
            rows = exact.rows(others)
            no_weight, no_ends = np.zeros((1, 1), dtype=object), fractions([])
            tables = rows[:, others], duals[others], np.eye(len(others)), no_weight
            # The fit need not be unique, since all fits leave the same duals.
            fit, _ = methods.solve_exactly(
                replace(penalised_program(*tables, no_ends, no_ends, positive=True), shown=0)
            )
            duals = duals - fit @ rows
        return Fraction(max([0, *(fractions(duals[penalised]) / exact.profile[penalised])]))


def _greatest_correlation(form: Form) -> Fraction | None:
    """`alpha_max` without the exact form, if no entry is free. Floats rule out all but a few rivals.

    The duals are then c. That is the excess at z = 0, from which a pull of 1 takes the profile.
    """
    if form.quick_excess is None or not form.penalised.all():
        return None
    rounded, size_of = form.rounded, (lambda c: np.maximum(c, 0)) if form.positive else np.abs
    with np.errstate(all="ignore"):
        sizes = Ball(size_of(rounded.c), upward(rounded.error * np.sqrt(rounded.diagonal)))
        weights = sizes.over(rounded.profile) * Ball(np.ones(1), weight_radius(np.ones(1), penalty_error(0)))
    lows, highs = weights.ends
    rivals = np.flatnonzero(highs >= lows.max())
    zeros, ones = Quotient.of(np.zeros(form.size)), Quotient.of(np.ones(form.size))
    c, pulled = (form.excess(zeros, pull, Quotient.of([0]), rivals).fractions() for pull in (zeros, ones))
    return Fraction(max(size_of(c) / (c - pulled)))


def dual_reach(form: Form) -> Fraction:
    """For a definite form, the greatest Qᵢᵢ cᵀQ⁻¹c over the penalised entries. It bounds each optimal uᵢ²."""
    reduced = form.exact.without(~form.penalised)
    solved, scale = matrices.solve(reduced.rows(np.arange(len(reduced.c))), reduced.c[:, None])
    return Fraction(max(reduced.diagonal) * (reduced.c @ solved[:, 0]), scale * reduced.unit**2)
