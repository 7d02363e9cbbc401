"""Checking the certificate of one cell: that x is a minimiser all over it, and that θ is the only one.

With r = Dx − e, x is a minimiser if Qx + c + Dᵀu = 0 for a u between the slopes, which is at the upper slope
where r > 0 and at the lower one where r < 0. Every other minimiser has the same Qx, and suits the same u.
"""

from typing import NamedTuple

import numpy as np
from flint import fmpq_mat

from pathtrace.arithmetic.arrays import BigIntArray, BoolArray
from pathtrace.arithmetic.matrices import from_flint, null_space, product, to_flint
from pathtrace.errors import VerificationError
from pathtrace.verification.claim import Affine, CertifiedCell
from pathtrace.verification.feasibility import has_solution
from pathtrace.verification.general.polytopes import OpenPolytope
from pathtrace.verification.general.programs import StatedProgram


class Leeway(NamedTuple):
    """The rows of r that may rise, and that may fall, on a short way from x to another minimiser."""

    may_rise: BoolArray
    may_fall: BoolArray


class Optimality:
    """The optimality conditions of one program. Affine functions are matrices, whose rows act on (1, x)."""

    def __init__(self, program: StatedProgram) -> None:
        self._program = program
        self._transposed = program.D.transpose()
        # The directions that keep Qx, one a column, and the rate at which each changes r.
        self._null = null_space(_whole(program.Q)).T
        self._rates = product(_whole(program.D), self._null)

    def prove(self, cell: CertifiedCell, polytope: OpenPolytope) -> BigIntArray:
        """Prove that the cell's θ is the solution on its polytope. Returns a positive multiple of r.

        An affine u that is at a slope on an open set is at it everywhere. So each row has u identically at its upper
        slope, or else needs r ≤ 0 all over the cell, and likewise below.
        """
        program = self._program
        x, u = _rational(cell.x), _rational(cell.u)
        r = _whole(program.D * x - program.e)
        below_upper, above_lower = _whole(program.upper - u), _whole(u - program.lower)
        at_upper = _vanishes(below_upper) & ~program.no_upper
        at_lower = _vanishes(above_lower) & ~program.no_lower
        slacks = np.vstack(
            [below_upper[~program.no_upper], above_lower[~program.no_lower], -r[~at_upper], r[~at_lower]]
        )
        gradient = program.Q * x + program.c + self._transposed * u
        if any(gradient.entries()) or polytope.is_positive_somewhere(-slacks).any():
            raise VerificationError(f"the solution given for region {cell.region} is not a minimiser all over it")

        # A row that is not identically 0 keeps its sign, at almost every point, under a short move either way.
        is_loose = ~_vanishes(r)
        leeway = Leeway(may_rise=at_upper | is_loose, may_fall=at_lower | is_loose)
        if program.norm is not None:
            self._prove_least(cell, polytope, leeway)
        elif self.can_move(leeway):
            raise VerificationError(f"region {cell.region} has no unique minimiser")
        return r

    def _span(self, leeway: Leeway) -> BigIntArray:
        """The combinations of Q's null vectors, one a column, that keep each row which may neither rise nor fall."""
        return null_space(self._rates[~leeway.may_rise & ~leeway.may_fall]).T

    def ways(self, leeway: Leeway) -> BigIntArray:
        """Columns that span every direction from x towards another minimiser."""
        return product(self._null, self._span(leeway))

    def can_move(self, leeway: Leeway) -> bool:
        """Whether a minimiser near x has another θ.

        Those minimisers are x + null @ span @ y, for cone @ y ≥ 0. If the cone has interior, θ varies on it unless θ
        does not depend on y at all. If it has none, some of its rows are 0 all over it. Then y is confined to their
        null space, which has fewer dimensions, and the question is asked again.
        """
        may_rise, may_fall = leeway
        span = self._span(leeway)
        cone = product(np.vstack([self._rates[may_rise & ~may_fall], -self._rates[may_fall & ~may_rise]]), span)
        theta = product(self._null[: self._program.shown], span)
        while (theta != 0).any():
            cone = cone[~_vanishes(cone)]
            if not len(cone) or has_solution(cone):
                return True
            span = null_space(_least_conflict(cone)).T
            theta, cone = product(theta, span), product(cone, span)
        return False

    def _prove_least(self, cell: CertifiedCell, polytope: OpenPolytope, leeway: Leeway) -> None:
        """Prove that x has the least norm ½ xᵀNx of all the minimisers. That is strictly convex, so no other has.

        Let Nx + Dᵀv be orthogonal to each direction d towards another minimiser, with v ≤ 0 in the rows that may rise
        and v ≥ 0 in those that may fall. Then the norm's slope along d is −vᵀDd ≥ 0.
        """
        gradient = _whole(self._program.norm * _rational(cell.x) + self._transposed * _rational(cell.v))
        is_orthogonal = (product(self.ways(leeway).T, gradient) == 0).all()
        v = cell.v.numerators * cell.v.denominator  # a positive multiple, whatever the denominator's sign
        wrong_signs = np.vstack([v[leeway.may_rise], -v[leeway.may_fall]])
        if not is_orthogonal or polytope.is_positive_somewhere(wrong_signs).any():
            raise VerificationError(f"the minimiser given for region {cell.region} is not the one of least norm")

    def feasible_side(self, multipliers: BigIntArray) -> BigIntArray:
        """An affine function that is not negative wherever some x is feasible, by Farkas's lemma.

        A multiplier y may be positive only where r ≤ 0 is a constraint, and negative only where r ≥ 0 is. So yᵀr ≤ 0
        at a feasible x. If yᵀD = 0, that says yᵀe ≥ 0.
        """
        program = self._program
        y = fmpq_mat(to_flint(multipliers[None]))
        is_allowed = ((multipliers <= 0) | program.no_upper) & ((multipliers >= 0) | program.no_lower)
        if any((y * program.D).entries()) or not is_allowed.all():
            raise VerificationError("the proof that part of the domain is infeasible does not hold")
        [side] = _whole(y * program.e)
        return side


def _least_conflict(rows: BigIntArray) -> BigIntArray:
    """A minimal set of rows that cannot all be positive.

    Positive multiples of them add up to 0. So wherever none of them is negative, all of them are 0.
    """
    for row in reversed(range(len(rows))):
        fewer = np.delete(rows, row, axis=0)
        if len(fewer) and not has_solution(fewer):
            rows = fewer
    return rows


def _rational(function: Affine) -> fmpq_mat:
    return fmpq_mat(to_flint(function.numerators)) / function.denominator


def _whole(matrix: fmpq_mat) -> BigIntArray:
    """A positive multiple of a matrix, in integers."""
    numerators, _ = matrix.numer_denom()
    return from_flint(numerators)


def _vanishes(rows: BigIntArray) -> BoolArray:
    return (rows == 0).all(axis=1)
