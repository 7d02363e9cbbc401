"""Convex programs over a polytope, in rational arithmetic. A polytope is where sides @ (1, v) ≥ 0."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, RationalArray
from pathtrace.arithmetic.rationals import fractions
from pathtrace.methods import solve_exactly
from pathtrace.programs.general import GeneralProgram


class Kinks(NamedTuple):
    """Σ φᵢ(rows[i] @ (1, v)), where φᵢ is 0 at 0, with the slope lower[i] to the left and upper[i] to the right."""

    rows: RationalArray
    lower: RationalArray
    upper: RationalArray

    @classmethod
    def none(cls, size: int) -> "Kinks":
        """For a v with so many entries."""
        return cls(np.zeros((0, size + 1), dtype=object), fractions([]), fractions([]))


def minimiser(Q: ExactArray, c: RationalArray, kinks: Kinks, sides: RationalArray) -> RationalArray:
    """A point of the polytope with the least ½ vᵀQv + cᵀv + kinks.

    That is a general program with no coordinates, in which a side is a kink with the slopes −∞ and 0.
    """
    rows = np.vstack([kinks.rows, sides])
    is_side = np.arange(len(rows)) >= len(kinks.rows)
    no_slopes = np.zeros(len(sides), dtype=object)
    program = GeneralProgram(
        Q=Q,
        c=c[:, None],
        D=rows[:, 1:],
        e=-rows[:, :1],
        upper=np.append(kinks.upper, no_slopes)[:, None],
        lower=np.append(kinks.lower, no_slopes)[:, None],
        infinite=np.column_stack([np.zeros_like(is_side), is_side]),
        lo=fractions([]),
        hi=fractions([]),
        shown=0,
    )
    v, _ = solve_exactly(program)
    return v


def least_value(function: RationalArray, sides: RationalArray) -> Fraction:
    """The least of function @ (1, v) on the polytope."""
    size = len(function) - 1
    v = minimiser(np.zeros((size, size)), function[1:], Kinks.none(size), sides)
    return Fraction(function @ np.append(1, v))
