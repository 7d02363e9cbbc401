"""The general form, which holds every problem whose path is piecewise affine.

    minimise ½ xᵀQx + c(t)ᵀx + Σ φᵢ(rᵢ),  where r = Dx − e(t) and lo ≤ t ≤ hi.

Q is positive semidefinite, and nothing is asked of D. φᵢ is 0 at 0, with the slope lowerᵢ(t) to the left and
upperᵢ(t) to the right. A slope is affine in t, or infinite. So an ℓ₁ term has the slopes (−w, w), a hinge (0, C),
the constraint rᵢ ≥ 0 has (−∞, 0), and an equality (−∞, ∞). x is optimal just if some dual u has

    Qx + c + Dᵀu = 0,  lower ≤ u ≤ upper,  uᵢ = upperᵢ where rᵢ > 0,  uᵢ = lowerᵢ where rᵢ < 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, ExactArray, IntArray, RationalArray
from pathtrace.arithmetic.numbers import Numbers
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.errors import MIN_NORM, Option
from pathtrace.programs.base import Program
from pathtrace.programs.box import BoxProgram

OR_LEAST_NORM = ". Or ask for the minimiser of least norm with ", MIN_NORM


class AsBox(NamedTuple):
    """A general program in the box form. Row i of D is a multiple of entry i of z, with the sign signs[i].

    The general program's e is 0, and its offset is constant.
    """

    program: BoxProgram
    signs: IntArray
    theta: Callable[[Numbers], Numbers]
    """From rows of z to those of x."""


@dataclass(frozen=True, eq=False)
class GeneralProgram(Program):
    """The program in exact numbers. c, e, upper and lower have a column for each of 1, t₁, t₂, …"""

    Q: ExactArray
    c: ExactArray
    D: ExactArray
    e: ExactArray
    upper: ExactArray
    lower: ExactArray
    infinite: BoolArray
    """For each row, whether its upper and whether its lower slope is infinite. Such a slope is stored as 0."""
    lo: RationalArray
    hi: RationalArray
    shown: int
    """θ is the first so many entries of x. The others need not be unique."""
    signed: int | None = None
    """A region is a pattern of signs in the first so many entries of r or, with None, a formula for θ."""
    norm: ExactArray | None = None
    """If given, θ is the minimiser with the least Σ normⱼxⱼ²."""
    offset: ExactArray | None = None
    """If given, the objective also has the term ½(1, t)ᵀ offset (1, t)."""
    remedy: tuple[str | Option, ...] = "add a term or a constraint that tells them apart", *OR_LEAST_NORM
    """What to do about a minimiser that is not unique."""
    box: AsBox | None = None
    """The same program in the box form, whose engines are quicker, if it is known to have one."""

    @cached_property
    def lighter_end(self) -> Fraction:
        """Along a line, the t at which the slopes lie closest together, which is where knots crowd."""
        return (
            self.hi if (Quotient.of(self.upper[:, 1]) - Quotient.of(self.lower[:, 1])).numerators.sum() < 0 else self.lo
        )[0]


def penalised_program(
    Q: ExactArray,
    moments: ExactArray,
    D: ExactArray,
    weights: RationalArray,
    lo: RationalArray,
    hi: RationalArray,
    *,
    positive: bool = False,
) -> GeneralProgram:
    """Minimise ½θᵀQθ − momentsᵀθ + Σ wᵢ|(Dθ)ᵢ|, for w = (1, t) @ weights, and if `positive` over Dθ ≥ 0."""
    upper = np.broadcast_to(weights.T, (len(D), len(weights)))
    zeros = 0 * upper
    c = np.outer(-moments, np.eye(1, len(weights), dtype=object))
    infinite = np.tile([False, positive], (len(D), 1))
    return GeneralProgram(Q, c, D, zeros, upper, zeros if positive else -upper, infinite, lo, hi, len(Q), len(D))
