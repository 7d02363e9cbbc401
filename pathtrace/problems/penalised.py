"""Problems whose α weighs ℓ₁ terms, so that large weights give a null model."""

import math
from abc import abstractmethod
from fractions import Fraction
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, RationalArray
from pathtrace.arithmetic.rationals import fractions, magnitude, nearest_float
from pathtrace.domains import Box, Segment
from pathtrace.errors import LOCAL, RAY, SLICE, InputError, Option
from pathtrace.limits import MAX_BOX_WEIGHTS, MAX_ORTHANT_WEIGHTS
from pathtrace.problems.base import Problem
from pathtrace.problems.null_models import NullModel


class PenalisedProblem(Problem):
    @cached_property
    @abstractmethod
    def null_model(self) -> NullModel: ...

    @property
    def alpha_max(self) -> float:
        """The least common ℓ₁ weight that gives the null model, rounded up."""
        exact = self.null_model.alpha_max
        nearest = nearest_float(exact)
        return nearest if nearest >= exact else math.nextafter(nearest, math.inf)

    def alpha_scales(self) -> RationalArray | None:
        return np.array([self.null_model.above_alpha_max()])

    def ray(self) -> Segment:
        return Segment(self.null_model.above_alpha_max(), 0)


class WeightedProblem(PenalisedProblem):
    """Every entry of α is an ℓ₁ weight, and there is no ridge."""

    @abstractmethod
    def dual_reach(self) -> Fraction:
        """A bound on the square of each entry of some optimal dual, at any weights."""

    def is_null_at(self, alpha: ExactArray) -> bool:
        return bool(fractions(alpha).min() >= self.null_model.alpha_max)

    def require_box(self) -> None:
        if self.alpha_size > MAX_BOX_WEIGHTS:
            fault = f"a box of p = {self.alpha_size:,} weights is past the limit of {MAX_BOX_WEIGHTS}"
            raise InputError(fault, ": use ", RAY, " or ", SLICE, ". To tune them, use ", LOCAL)

    def default_domain(self) -> Box:
        """[0, R]^p, where R is a power of two that exceeds each entry of an optimal dual."""
        if self.alpha_size > MAX_ORTHANT_WEIGHTS:
            fault = f"the whole orthant of {self.alpha_size} weights has about 2^{self.alpha_size} regions or more"
            small = Option("a small Box", "a narrow --alpha")
            raise InputError(fault, ": use ", RAY, ", ", SLICE, " or ", small, ". To tune them, use ", LOCAL)
        square = self.dual_reach()
        return Box(0, Fraction(2) ** math.ceil(magnitude(square) / 2) if square else 1)


def without_repeats(weights: RationalArray) -> RationalArray:
    """A single column, if all the weights are equal throughout the domain."""
    return weights[:, :1] if (weights == weights[:, :1]).all() else weights
