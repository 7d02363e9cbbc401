"""The losses that are tuned. But for the training objective, each is a weighted sum Σ wₖ φ(rₖ) over validation rows.

A *margin* rₖ is affine in θ, and φ is one polynomial where r < 0 and another where r ≥ 0.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import ClassVar, Literal, NamedTuple, Protocol

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, FloatArray, RationalArray
from pathtrace.arithmetic.numbers import Numbers, SameNumbers
from pathtrace.arithmetic.rationals import Data, exact_array, floats, fractions
from pathtrace.errors import InputError
from pathtrace.problems.residuals import Residuals
from pathtrace.problems.sample import Validation
from pathtrace.programs.solutions import Reader, Solution

LossName = Literal["squared", "absolute", "hinge", "zero-one", "objective"]
Terms = tuple[int, int, int]
"""A polynomial's terms in 1, r and r²."""


class LossCounts(NamedTuple):
    """(M_k, T_k, Δ_k): the boundaries, the pieces and the degree of a loss, as a function of θ."""

    boundaries: int
    pieces: int
    degree: int


class Scored(Protocol):
    """What a loss needs of a problem. `Problem` explains each part."""

    @property
    def theta_size(self) -> int: ...

    @property
    def validation(self) -> Validation: ...

    @property
    def residuals(self) -> Residuals: ...

    def loss_share(self, rows: Fraction) -> Fraction: ...

    def theta_of(self, solution: Solution) -> Numbers: ...

    def loss_of(self, solution: Solution) -> Numbers: ...

    def objective_of(self, solution: Solution) -> Numbers: ...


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

    def check(self, problem: Scored) -> None:
        """Refuse a problem that lacks what this loss needs."""
        problem.validation  # noqa: B018, for the error that it raises

    def margins(self, problem: Scored, theta: SameNumbers, loads: SameNumbers | None = None) -> SameNumbers:
        return problem.residuals.validation_residuals(problem.validation, theta, loads)

    def terms(self, margins: SameNumbers) -> SameNumbers:
        """φ(r)."""
        raise NotImplementedError

    def shares(self, problem: Scored, counts: ExactArray | None) -> RationalArray:
        """The weights wₖ, exactly, if the validation rows are counted so many times."""
        rows = len(problem.validation.b)
        if counts is None:
            return np.full(rows, self.share(problem, Fraction(rows)))
        return fractions(counts) * self.share(problem, fractions(counts).sum())

    def share(self, problem: Scored, rows: Fraction) -> Fraction:
        """The weight of one row among so many."""
        return 1 / rows

    def reader(self, problem: Scored, counts: ExactArray | None = None) -> Reader:
        """What reads the loss, before it is clipped."""
        self.check(problem)
        return partial(self._read, problem, self.shares(problem, counts))

    def _read(self, problem: Scored, shares: RationalArray, solution: Solution) -> Numbers:
        margins = self.margins(problem, problem.theta_of(solution))
        return (self.terms(margins) * solution.of(shares)).sum()

    def clipped(self, values: FloatArray) -> FloatArray:
        return values if self.clip is None else np.minimum(values, self.clip)

    def structure(self, problem: Scored) -> LossCounts:
        """A clip adds one piece, and a boundary for each of the others."""
        counts = self._unclipped_structure(problem)
        if self.clip is None:
            return counts
        return LossCounts(counts.boundaries + counts.pieces, counts.pieces + 1, counts.degree)

    def _unclipped_structure(self, problem: Scored) -> LossCounts:
        """One hyperplane a row, and one piece for each of the parts into which they can cut the space of θ."""
        self.check(problem)
        rows = len(problem.validation.b)
        pieces = sum(math.comb(rows, k) for k in range(min(rows, problem.theta_size) + 1))
        return LossCounts(rows, pieces, degree=1)


class Squared(Loss):
    name = "squared"
    sides = ((0, 0, 1), (0, 0, 1))

    @property
    def label(self) -> str:
        return super().label.replace(" squared", "")

    def terms(self, margins: SameNumbers) -> SameNumbers:
        return margins * margins

    def share(self, problem: Scored, rows: Fraction) -> Fraction:
        return problem.loss_share(rows)

    def reader(self, problem: Scored, counts: ExactArray | None = None) -> Reader:
        return problem.loss_of if counts is None else super().reader(problem, counts)

    def _unclipped_structure(self, problem: Scored) -> LossCounts:
        return LossCounts(boundaries=0, pieces=1, degree=2)


class Absolute(Loss):
    name = "absolute"
    sides = ((0, -1, 0), (0, 1, 0))

    def terms(self, margins: SameNumbers) -> SameNumbers:
        return margins.positive_part() + (-margins).positive_part()


class Classification(Loss):
    def check(self, problem: Scored) -> None:
        super().check(problem)
        labels = problem.validation.b
        wrong = np.flatnonzero(abs(labels) != 1)
        if len(wrong):
            raise InputError(f"the {self.name} loss needs labels of ±1, but b_val[{wrong[0]}] is {labels[wrong[0]]}")


class Hinge(Classification):
    name = "hinge"
    sides = ((0, 0, 0), (0, 1, 0))

    def margins(self, problem: Scored, theta: SameNumbers, loads: SameNumbers | None = None) -> SameNumbers:
        return super().margins(problem, theta, loads) * theta.of(problem.validation.b)

    def terms(self, margins: SameNumbers) -> SameNumbers:
        return margins.positive_part()


class ZeroOne(Classification):
    name = "zero-one"
    sides = ((0, 0, 0), (1, 0, 0))
    is_convex = False

    def margins(self, problem: Scored, theta: SameNumbers, loads: SameNumbers | None = None) -> SameNumbers:
        return problem.residuals.validation_scores(problem.validation, theta, loads) * theta.of(-problem.validation.b)

    def terms(self, margins: SameNumbers) -> SameNumbers:
        return margins.is_not_negative()

    def _unclipped_structure(self, problem: Scored) -> LossCounts:
        rows = super()._unclipped_structure(problem).boundaries
        return LossCounts(rows, pieces=rows + 1, degree=1)


class Objective(Squared):
    """The least training objective. On a flat cell it is a quadratic, and so a sum of squares with signs."""

    name = "objective"
    is_convex = False

    @property
    def label(self) -> str:
        return super().label.replace("validation objective loss", "training objective")

    def check(self, problem: Scored) -> None:
        pass

    def reader(self, problem: Scored, counts: ExactArray | None = None) -> Reader:
        return problem.objective_of


_LOSSES = {kind.name: kind for kind in (Squared, Absolute, Hinge, ZeroOne, Objective)}
SQUARED = Squared()


def loss_named(name: str, clip: Data | None = None) -> Loss:
    if not isinstance(name, str) or name not in _LOSSES:
        raise InputError(f"loss must be one of {', '.join(map(repr, _LOSSES))}, not {name!r}")
    level = None if clip is None else float(floats(exact_array(clip, "clip", ndim=0)))
    if level is not None and not 0 < level < math.inf:
        raise InputError(f"clip must be positive, not {clip!r}")
    return _LOSSES[name](level)
