"""The group lasso, whose weights are affine in coordinates t. Its solution is not rational, and is found in floats."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import NoReturn

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, RationalArray
from pathtrace.certify.balls import Ball
from pathtrace.errors import InputError
from pathtrace.programs.base import Program
from pathtrace.programs.group_solver import GroupForm
from pathtrace.programs.solutions import Given, Reader, enclosed

# Where a weight reaches zero, θ is a limit from inside. It is taken at this share of the segment from the end.
_RIM, _SINGULAR_RIM = 2.0**-40, 2.0**-24


@dataclass(frozen=True, eq=False)
class GroupProgram(Program):
    """α = (1, t) @ weights, for lo ≤ t ≤ hi."""

    form: GroupForm
    weights: FloatArray
    lo: RationalArray
    hi: RationalArray
    deviations: FloatArray
    """The form's variables are θ times these."""
    rim: float
    """A weight that reaches 0 is approached to within this share."""
    require_unique: Callable[[FloatArray], object]
    """Raises an error for an α at which the minimiser is not unique."""

    @property
    def lighter_end(self) -> Fraction:
        return (self.hi if self.weights[1].sum() < 0 else self.lo)[0]

    def alpha(self, t: FloatArray) -> FloatArray:
        return np.maximum(self.weights[0] + t @ self.weights[1:], 0.0)


def rim(full_rank: bool) -> float:
    """How near to a zero weight one may go. With dependent columns, the ridge system is singular there."""
    return _RIM if full_rank else _SINGULAR_RIM


def read_out(read: Reader, penalties: FloatArray, theta: FloatArray, dual: FloatArray) -> FloatArray:
    """What is read from rows of floats, with no claim of accuracy. `penalties` has αᵢ‖θ_gᵢ‖ for each group."""
    solution = Given(Ball.of(theta), Ball.of(dual), Ball.of(penalties.sum(axis=-1, keepdims=True)))
    with np.errstate(all="ignore"):
        return enclosed(read, solution).centre + 0.0


def refuse(what: str) -> NoReturn:
    raise InputError(f"the group lasso's path is not piecewise rational, and so has no {what}")
