"""The general form with weights in its Hessian, whose solution is piecewise rational.

    minimise ½ xᵀQ(t)x + c(t)ᵀx + Σ φᵢ((Dx − e(t))ᵢ),  where Q(t) = Q₀ + Σ tₖQₖ.

Q(t) is positive semidefinite on the whole domain. So it has one null space throughout the interior, and whether some
states are an active set is the same at all of those points.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.algebraic import rational
from pathtrace.arithmetic.arrays import IntArray, RationalArray
from pathtrace.arithmetic.polynomials import Cuboid, Point
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.programs.base import Program
from pathtrace.programs.general import GeneralProgram


@dataclass(frozen=True, eq=False)
class RationalProgram(Program):
    central: GeneralProgram
    """The program with Q held at its value in the centre of the domain."""
    hessians: Quotient
    """Q₀, Q₁, …"""
    trends: IntArray
    """For each coordinate, 1 if Qₖ is known to be positive semidefinite, −1 if negative, and otherwise 0."""
    lo: RationalArray
    hi: RationalArray

    @cached_property
    def lighter_end(self) -> Fraction:
        slopes_vary = self.central.upper[:, 1].any() or self.central.lower[:, 1].any()
        return self.central.lighter_end if slopes_vary else self.ends[int(self.trends[0] < 0)]

    @cached_property
    def box(self) -> Cuboid:
        """The domain."""
        return tuple((rational(lo), rational(hi)) for lo, hi in zip(self.lo, self.hi, strict=True))

    @cached_property
    def centre(self) -> Point:
        return tuple((lo + hi) / 2 for lo, hi in self.box)


def hessian_at(layers: Quotient, t: RationalArray) -> Quotient:
    """Q₀ + Σ tₖQₖ."""
    weights = Quotient.of(np.append(1, t))
    return Quotient(np.tensordot(weights.numerators, layers.numerators, 1), weights.denominator * layers.denominator)
