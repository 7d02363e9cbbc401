"""Checking the witnesses of one cell: that x is a minimiser all over it, and that θ is the only one.

With r = Dx − e, x is a minimiser if Qx + c + Dᵀu = 0 for a u between the slopes, which is at the upper slope
where r > 0 and at the lower one where r < 0. Every other minimiser has the same Qx, and suits the same u.
"""

import numpy as np
from flint import fmpq_mat

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.matrices import from_flint, null_space, product, to_flint
from pathtrace.errors import VerificationError
from pathtrace.verification.claim import Affine, Witness
from pathtrace.verification.feasibility import has_solution
from pathtrace.verification.general.programs import StatedProgram
from pathtrace.verification.general.solids import Solid


class Optimality:
    def __init__(self, program: StatedProgram) -> None:
        self.program, self._transposed = program, program.D.transpose()
        self._level = null_space(_whole(program.Q)).T
        self._rates = product(_whole(program.D), self._level)

    def prove(self, cell: Witness, solid: Solid) -> Array:
        """Returns positive multiples of the rows of r."""
        program, x, u = self.program, _rational(cell.x), _rational(cell.u)
        r, below_upper, above_lower = map(_whole, (program.D * x - program.e, program.upper - u, u - program.lower))
        may_rise, may_fall = _vanishes(below_upper) & ~program.no_upper, _vanishes(above_lower) & ~program.no_lower
        slacks = [below_upper[~program.no_upper], above_lower[~program.no_lower], -r[~may_rise], r[~may_fall]]
        if any((program.Q * x + program.c + self._transposed * u).entries()) or solid.reaches(-np.vstack(slacks)).any():
            raise VerificationError(f"the solution given for region {cell.region} is not a minimiser all over it")
        tight = _vanishes(r)
        if program.norm is not None:
            self._prove_least(cell, solid, may_rise | ~tight, may_fall | ~tight)
        elif self._can_move(may_rise | ~tight, may_fall | ~tight):
            raise VerificationError(f"region {cell.region} has no unique minimiser")
        return r

    def _moves(self, may_rise: Array, may_fall: Array) -> tuple[Array, Array]:
        """Near x, the minimisers are x + level @ span @ y for cone @ y ≥ 0. Returns span and cone."""
        span = null_space(self._rates[~may_rise & ~may_fall]).T
        return span, product(np.vstack([self._rates[may_rise & ~may_fall], -self._rates[may_fall & ~may_rise]]), span)

    def _can_move(self, may_rise: Array, may_fall: Array) -> bool:
        """Whether θ varies on the cone. Rows that are 0 all over the cone are taken out, until it has interior."""
        span, cone = self._moves(may_rise, may_fall)
        theta = product(self._level[: self.program.shown], span)
        while (theta != 0).any():
            cone = cone[~_vanishes(cone)]
            if not len(cone) or has_solution(cone):
                return True
            span = null_space(_least_conflict(cone)).T
            theta, cone = product(theta, span), product(cone, span)
        return False

    def _prove_least(self, cell: Witness, solid: Solid, may_rise: Array, may_fall: Array) -> None:
        """The same conditions for the norm, which is strictly convex, over the minimisers."""
        gradient = _whole(self.program.norm * _rational(cell.x) + self._transposed * _rational(cell.v))
        moves, v = product(self._level, self._moves(may_rise, may_fall)[0]), cell.v.numerators * cell.v.denominator
        if (product(moves.T, gradient) != 0).any() or solid.reaches(np.vstack([v[may_rise], -v[may_fall]])).any():
            raise VerificationError(f"the minimiser given for region {cell.region} is not the one of least norm")

    def infeasible_side(self, multipliers: Array) -> Array:
        """A row that is not negative wherever some x is feasible: yᵀe, for yᵀD = 0 and yᵀr ≤ 0 (Farkas)."""
        y, program = fmpq_mat(to_flint(multipliers[None])), self.program
        allowed = ((multipliers <= 0) | program.no_upper) & ((multipliers >= 0) | program.no_lower)
        if any((y * program.D).entries()) or not allowed.all():
            raise VerificationError("the proof that part of the domain is infeasible does not hold")
        return _whole(y * program.e)[0]


def _least_conflict(rows: Array) -> Array:
    """A minimal set of rows that cannot all be positive. Positive multiples of them add up to 0."""
    for row in reversed(range(len(rows))):
        if len(rows) > 1 and not has_solution(fewer := np.delete(rows, row, axis=0)):
            rows = fewer
    return rows


def _rational(function: Affine) -> fmpq_mat:
    return fmpq_mat(to_flint(function.numerators)) / function.denominator


def _whole(matrix: fmpq_mat) -> Array:
    return from_flint(matrix.numer_denom()[0])


def _vanishes(rows: Array) -> Array:
    return (rows == 0).all(axis=1)
