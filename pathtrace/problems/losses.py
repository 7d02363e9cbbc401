"""The losses that are tuned. But for the training objective, each is a weighted sum Σ wₖ φ(rₖ) over validation rows.

The *margin* rₖ is affine in θ: a residual, or a label times a score. φ is a piecewise quadratic.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Literal, NamedTuple, Protocol

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, FloatArray, RationalArray
from pathtrace.arithmetic.numbers import Numbers, SameNumbers
from pathtrace.arithmetic.piecewise import PiecewiseQuadratic
from pathtrace.arithmetic.rationals import Data, exact_array, floats, fractions
from pathtrace.errors import InputError
from pathtrace.problems.residuals import Residuals
from pathtrace.problems.sample import Validation
from pathtrace.programs.solutions import Reader, Solution

LossName = Literal["squared", "absolute", "hinge", "zero-one", "objective"]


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


@dataclass(frozen=True, repr=False)
class Loss:
    """The mean of φ over the residuals, of which no more than `clip` counts."""

    name: str
    phi: PiecewiseQuadratic
    clip: float | None = None

    def __repr__(self) -> str:
        return f"<{self.label}>"

    @property
    def floor(self) -> float:
        """0 if the loss is never negative, and otherwise −∞."""
        return 0.0 if self.phi.is_nonnegative else -math.inf

    @property
    def is_convex(self) -> bool:
        """Before it is clipped."""
        return self.phi.is_convex

    @property
    def is_level_where_wrong(self) -> bool:
        """Whether it jumps at a score of 0, and all the rows that are not classified rightly cost the same."""
        return False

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
        return self.phi(margins)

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
        """A row has a hyperplane for each knot. Each part into which those can cut the space of θ is a piece.

        If φ only takes a few values, then so does the mean, and the parts that share a value are one piece.
        """
        self.check(problem)
        rows, knots = len(problem.validation.b), len(self.phi.knots)
        pieces = sum(math.comb(rows, k) * knots**k for k in range(min(rows, problem.theta_size) + 1))
        if self.phi.degree == 0:
            pieces = min(pieces, math.comb(rows + len(set(self.phi.pieces)) - 1, rows))
        return LossCounts(rows * knots, pieces, max(self.phi.degree, 1))


class Squared(Loss):
    """Each problem scales it in its own way, and may have a quicker way to read it."""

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


class Classification(Loss):
    """The mean of φ over each label times its score."""

    @property
    def is_level_where_wrong(self) -> bool:
        phi = self.phi
        return phi.knots[:1] == (0,) and phi.jumps[0] < 0 and not (phi.pieces[0].linear or phi.pieces[0].bend)

    def check(self, problem: Scored) -> None:
        super().check(problem)
        labels = problem.validation.b
        wrong = np.flatnonzero(abs(labels) != 1)
        if len(wrong):
            raise InputError(f"the {self.name} loss needs labels of ±1, but b_val[{wrong[0]}] is {labels[wrong[0]]}")

    def margins(self, problem: Scored, theta: SameNumbers, loads: SameNumbers | None = None) -> SameNumbers:
        return problem.residuals.validation_scores(problem.validation, theta, loads) * theta.of(problem.validation.b)


class Objective(Squared):
    """The least training objective. On a flat cell it is a quadratic, and so a sum of squares with signs."""

    @property
    def floor(self) -> float:
        return -math.inf

    @property
    def is_convex(self) -> bool:
        return False

    @property
    def label(self) -> str:
        return super().label.replace("validation objective loss", "training objective")

    def check(self, problem: Scored) -> None:
        pass

    def reader(self, problem: Scored, counts: ExactArray | None = None) -> Reader:
        return problem.objective_of


SQUARED = Squared("squared", PiecewiseQuadratic.of([], (0, 0, 1)))
_NAMED = (
    SQUARED,
    Loss("absolute", PiecewiseQuadratic.of([0], (0, -1), (0, 1))),
    Classification("hinge", PiecewiseQuadratic.of([1], (1, -1), (0,))),
    Classification("zero-one", PiecewiseQuadratic.of([0], (1,), (0,))),
    Objective("objective", SQUARED.phi),
)
_LOSSES = {loss.name: loss for loss in _NAMED}

GivenLoss = LossName | Loss


def loss_from(given: str | Loss, clip: Data | None = None) -> Loss:
    """From the `loss=` and `clip=` of a public function."""
    loss = _LOSSES.get(given) if isinstance(given, str) else given
    if not isinstance(loss, Loss):
        raise InputError(f"loss must be one of {', '.join(map(repr, _LOSSES))}, or from pt.losses, not {given!r}")
    level = None if clip is None else float(floats(exact_array(clip, "clip", ndim=0)))
    if level is not None and not 0 < level < math.inf:
        raise InputError(f"clip must be positive, not {clip!r}")
    return replace(loss, clip=level)
