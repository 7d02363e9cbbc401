"""The losses that are tuned. But for the training objective, each is a weighted sum Σ wₖ φ(rₖ) over validation rows.

A *margin* rₖ is affine in θ, and φ is one polynomial where r < 0 and another where r ≥ 0.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import exact_array, floats, fractions
from pathtrace.errors import InputError
from pathtrace.programs.solutions import Numbers, Reader, Solution

LossName = Literal["squared", "absolute", "hinge", "zero-one", "objective"]
Terms = tuple[int, int, int]


@dataclass(frozen=True)
class Loss:
    """A loss, of which no more than `clip` counts. `sides` has the terms of φ below 0, and from 0 up."""

    clip: float | None = None
    name: ClassVar[str]
    sides: ClassVar[tuple[Terms, Terms]]
    is_convex: ClassVar[bool] = True

    @property
    def label(self) -> str:
        return f"validation {self.name} loss" + ("" if self.clip is None else f", clipped at {self.clip:g}")

    def check(self, problem: Any) -> None:
        """Refuse a problem that lacks what this loss needs."""
        problem.validation  # noqa: B018, for the error that it raises

    def margins(self, problem: Any, theta: Numbers, loads: Numbers | None = None) -> Numbers:
        return problem.residuals.validation_residuals(problem.validation, theta, loads)

    def terms(self, margins: Numbers) -> Numbers:
        """φ(r)."""
        raise NotImplementedError

    def shares(self, problem: Any, counts: Array | None) -> Array:
        """The weights wₖ, exactly, if the validation rows are counted so many times."""
        rows = len(problem.validation.b)
        if counts is None:
            return np.full(rows, self.share(problem, Fraction(rows)))
        return fractions(counts) * self.share(problem, fractions(counts).sum())

    def share(self, problem: Any, rows: Fraction) -> Fraction:
        return 1 / rows

    def reader(self, problem: Any, counts: Array | None = None) -> Reader:
        """What reads the loss, before it is clipped."""
        self.check(problem)
        return partial(self._read, problem, self.shares(problem, counts))

    def _read(self, problem: Any, shares: Array, solution: Solution) -> Numbers:
        return (self.terms(self.margins(problem, problem.theta_of(solution))) * solution.of(shares)).sum()

    def clipped(self, values: Array) -> Array:
        return values if self.clip is None else np.minimum(values, self.clip)

    def structure(self, problem: Any) -> Terms:
        """(M_k, T_k, Δ_k) as a function of θ. A clip adds one piece, and a boundary for each of the others."""
        M, T, degree = self._unclipped_structure(problem)
        return (M, T, degree) if self.clip is None else (M + T, T + 1, degree)

    def _unclipped_structure(self, problem: Any) -> Terms:
        """One hyperplane a row, and one piece for each cell of their arrangement."""
        self.check(problem)
        rows = len(problem.validation.b)
        return rows, sum(math.comb(rows, k) for k in range(min(rows, problem.theta_size) + 1)), 1


class Squared(Loss):
    name, sides = "squared", ((0, 0, 1), (0, 0, 1))

    @property
    def label(self) -> str:
        return super().label.replace(" squared", "")

    def terms(self, margins: Numbers) -> Numbers:
        return margins * margins

    def share(self, problem: Any, rows: Fraction) -> Fraction:
        return problem.loss_share(rows)

    def reader(self, problem: Any, counts: Array | None = None) -> Reader:
        return problem.loss_of if counts is None else super().reader(problem, counts)

    def _unclipped_structure(self, problem: Any) -> Terms:
        return 0, 1, 2


class Absolute(Loss):
    name, sides = "absolute", ((0, -1, 0), (0, 1, 0))

    def terms(self, margins: Numbers) -> Numbers:
        return margins.positive_part() + (-margins).positive_part()


class Classification(Loss):
    def check(self, problem: Any) -> None:
        super().check(problem)
        if len(wrong := np.flatnonzero(abs(labels := problem.validation.b) != 1)):
            raise InputError(f"the {self.name} loss needs labels of ±1, but b_val[{wrong[0]}] is {labels[wrong[0]]}")


class Hinge(Classification):
    name, sides = "hinge", ((0, 0, 0), (0, 1, 0))

    def margins(self, problem: Any, theta: Numbers, loads: Numbers | None = None) -> Numbers:
        return super().margins(problem, theta, loads) * theta.of(problem.validation.b)

    def terms(self, margins: Numbers) -> Numbers:
        return margins.positive_part()


class ZeroOne(Classification):
    name, sides, is_convex = "zero-one", ((0, 0, 0), (1, 0, 0)), False

    def margins(self, problem: Any, theta: Numbers, loads: Numbers | None = None) -> Numbers:
        return problem.residuals.validation_scores(problem.validation, theta, loads) * theta.of(-problem.validation.b)

    def terms(self, margins: Numbers) -> Numbers:
        return margins.is_not_negative()

    def _unclipped_structure(self, problem: Any) -> Terms:
        rows = super()._unclipped_structure(problem)[0]
        return rows, rows + 1, 1


class Objective(Squared):
    """The least training objective. On a flat cell it is a quadratic, and so a sum of squares with signs."""

    name, is_convex = "objective", False

    @property
    def label(self) -> str:
        return super().label.replace("validation objective loss", "training objective")

    def check(self, problem: Any) -> None:
        pass

    def reader(self, problem: Any, counts: Array | None = None) -> Reader:
        return problem.objective_of


_LOSSES = {kind.name: kind for kind in (Squared, Absolute, Hinge, ZeroOne, Objective)}
SQUARED = Squared()


def loss_named(name: str, clip: Any = None) -> Loss:
    if not isinstance(name, str) or name not in _LOSSES:
        raise InputError(f"loss must be one of {', '.join(map(repr, _LOSSES))}, not {name!r}")
    level = None if clip is None else float(floats(exact_array(clip, "clip", ndim=0)))
    if level is not None and not 0 < level < math.inf:
        raise InputError(f"clip must be positive, not {clip!r}")
    return _LOSSES[name](level)
