"""Checking the certificate of one cell, and finding the polynomials that must not be negative on it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import product

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_mpoly

from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, RationalArray
from pathtrace.arithmetic.matrices import from_flint, to_flint
from pathtrace.arithmetic.polynomials import Point, Ratios, factored, ring
from pathtrace.errors import VerificationError
from pathtrace.verification.claim import Claim, RationalCertifiedCell
from pathtrace.verification.coordinates import Coordinates
from pathtrace.verification.general.optimality import Leeway, Optimality
from pathtrace.verification.general.programs import StatedProgram
from pathtrace.verification.terms import require_semidefinite

Vector = list[fmpq_mpoly]
INFEASIBLE = -1


class ProvedCell:
    """A region's formula is the solution, or the program is `INFEASIBLE`, almost everywhere that it `holds`."""

    def __init__(self, region: int, conditions: Iterable[fmpq_mpoly]) -> None:
        self.region = region
        self._conditions = [factored(condition) for condition in conditions if condition]
        self.factors = sorted({factor for _, powers in self._conditions for factor in powers})

    def least_sign(self, point: Point) -> int:
        """That of the conditions at a point. The cell holds there unless it is −1."""
        least = 1
        for constant, powers in self._conditions:
            value = constant * math.prod(
                factor.polynomial(*point) ** (2 - power % 2) for factor, power in powers.items()
            )
            if value < 0:
                return -1
            least = min(least, int(value > 0))
        return least


class CellCheck:
    """Takes the cells one by one. All polynomials are in the coordinates of the cube."""

    def __init__(self, claim: Claim, program: StatedProgram, coordinates: Coordinates) -> None:
        self._claim, self._program, self._coordinates = claim, program, coordinates
        self._ring = ring(program.dimension)
        self._one_and_x = [self._ring.constant(1), *self._ring.gens()]
        for corner in product((0, 1), repeat=program.dimension):
            require_semidefinite(from_flint(self._hessian(corner).numer_denom()[0]))
        # So the Hessian has one null space throughout the inside of the cube.
        self._optimality = Optimality(replace(program, Q=self._hessian([fmpq(1, 2)] * program.dimension)))
        self._regions: dict[str, int] = {}

    def _hessian(self, point: Sequence[fmpq | int]) -> fmpq_mat:
        return sum((slope * value for slope, value in zip(self._program.Q_slopes, point, strict=True)), self._program.Q)

    def _times(self, matrix: fmpq_mat, vector: Vector) -> Vector:
        zero = self._ring.constant(0)
        return [
            sum((term * entry for entry, term in zip(row, vector, strict=True) if entry and term), zero)
            for row in matrix.tolist()
        ]

    def _affine(self, table: fmpq_mat, denominator: fmpq_mpoly) -> Vector:
        return [denominator * one for one in self._times(table, self._one_and_x)]

    def _on_cube(self, ratios: Ratios) -> Ratios:
        return Ratios(
            list(map(self._coordinates.on_cube, ratios.numerators)), self._coordinates.on_cube(ratios.denominator)
        )

    def wall(self, multipliers: BigIntArray) -> ProvedCell:
        side = self._optimality.feasible_side(multipliers)
        if not side[1:].any():
            raise VerificationError("the proof that part of the domain is infeasible does not hold")
        return ProvedCell(INFEASIBLE, self._times(fmpq_mat(to_flint(-side[None])), self._one_and_x))

    def prove(self, cell: RationalCertifiedCell) -> ProvedCell:
        """A u that is at a slope on an open set is at it everywhere. Where it is not, r may not lie on that side."""
        program, (x, denominator), (u, of_u) = self._program, self._on_cube(cell.x), self._on_cube(cell.u)
        parts = [self._times(program.Q, x), self._affine(program.c, denominator), self._times(program.D.transpose(), u)]
        parts += [
            [axis * term for term in self._times(Q, x)]
            for Q, axis in zip(program.Q_slopes, self._ring.gens(), strict=True)
        ]
        if not denominator or of_u != denominator or any(map(sum, zip(*parts, strict=True))):
            raise VerificationError(f"the solution given for region {cell.region} is not a minimiser")

        r = _less(self._times(program.D, x), self._affine(program.e, denominator))
        below_upper = _less(self._affine(program.upper, denominator), u)
        above_lower = _less(u, self._affine(program.lower, denominator))
        at_upper, at_lower = _vanishes(below_upper) & ~program.no_upper, _vanishes(above_lower) & ~program.no_lower
        slacks = [*_kept(below_upper, ~program.no_upper), *_kept(above_lower, ~program.no_lower)]
        slacks += [*(-entry for entry in _kept(r, ~at_upper)), *_kept(r, ~at_lower)]
        conditions = [slack * denominator for slack in slacks] + [denominator**2]

        leeway = Leeway(may_rise=at_upper | ~_vanishes(r), may_fall=at_lower | ~_vanishes(r))
        if program.norm is not None:
            conditions += self._least_norm_conditions(cell, Ratios(x, denominator), leeway)
        elif self._optimality.can_move(leeway):
            raise VerificationError(f"region {cell.region} has no unique minimiser")
        self._compare(cell.region, Ratios(x[: program.shown], denominator), r)
        return ProvedCell(cell.region, conditions)

    def _least_norm_conditions(self, cell: RationalCertifiedCell, x: Ratios, leeway: Leeway) -> Vector:
        """As for a fixed Hessian: Nx + Dᵀv is orthogonal to the ways to other minimisers, and v has its signs."""
        program, (v, denominator) = self._program, self._on_cube(cell.v)
        pulls = zip(self._times(program.norm, x.numerators), self._times(program.D.transpose(), v), strict=True)
        gradient = [of_x * denominator + of_v * x.denominator for of_x, of_v in pulls]
        if not denominator or any(self._times(fmpq_mat(to_flint(self._optimality.ways(leeway).T)), gradient)):
            raise VerificationError(f"the minimiser given for region {cell.region} is not the one of least norm")
        return [-entry * denominator for entry in _kept(v, leeway.may_rise)] + [
            entry * denominator for entry in _kept(v, leeway.may_fall)
        ]

    def _compare(self, region: int, theta: Ratios, r: Vector) -> None:
        """A region is known by its pattern, or by its formula where no row has a sign. A QP's r is never negative."""
        pattern, signed = self._claim.patterns[region], self._program.signed
        has_sign = ~_vanishes(theta.numerators if signed is None else r[: len(signed)])
        if pattern.shape != has_sign.shape or ((abs(pattern) if signed is None else pattern) != has_sign).any():
            raise VerificationError(f"the signs of region {region} are not those of its minimiser")
        first = self._regions.setdefault(str(_lowest_terms(theta) if signed is None else pattern.tolist()), region)
        if first != region:
            raise VerificationError(f"regions {first} and {region} are one region")
        claimed = self.formula(region)
        if not claimed.denominator or _lowest_terms(claimed) != _lowest_terms(theta):
            raise VerificationError(f"the formula of region {region} is not the minimiser there")

    def formula(self, region: int) -> Ratios:
        assert self._claim.formulas is not None
        claimed = self._claim.formulas[region]
        return self._on_cube(
            Ratios(
                [self._ring.from_dict(dict(terms)) for terms in claimed.numerators],
                self._ring.from_dict(dict(claimed.denominator)),
            )
        )

    def compare_point(self, region: int, t: RationalArray, cells: Iterable[ProvedCell]) -> None:
        """A region's point must be inside it. The pattern of a formula must not contradict the signs of θ there."""
        point = self._coordinates.point_on_cube(t)
        if not all(0 < x < 1 for x in point) or all(
            cell.least_sign(point) < 0 for cell in cells if cell.region == region
        ):
            raise VerificationError(f"the point given for region {region} is not inside it")
        numerators, denominator = self.formula(region)
        values = (numerator(*point) * denominator(*point) for numerator in numerators)
        if self._program.signed is None and any(
            value * int(sign) < 0 for value, sign in zip(values, self._claim.patterns[region], strict=True)
        ):
            raise VerificationError(f"the signs of region {region} are not those of its minimiser")


def _lowest_terms(ratios: Ratios) -> Vector:
    divisor = reduce(fmpq_mpoly.gcd, ratios.numerators, ratios.denominator)
    divisor *= (ratios.denominator / divisor).leading_coefficient()
    return [polynomial / divisor for polynomial in (*ratios.numerators, ratios.denominator)]


def _less(left: Vector, right: Vector) -> Vector:
    return [one - other for one, other in zip(left, right, strict=True)]


def _vanishes(vector: Vector) -> BoolArray:
    return np.array([not entry for entry in vector], dtype=bool)


def _kept(vector: Vector, is_kept: BoolArray) -> Vector:
    return [entry for entry, keeps in zip(vector, is_kept, strict=True) if keeps]
