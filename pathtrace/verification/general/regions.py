"""Checking that cells are rightly grouped into regions, and that each region has the formula and signs claimed."""

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, IntArray
from pathtrace.errors import VerificationError
from pathtrace.verification.claim import CertifiedCell, Claim, Quotients
from pathtrace.verification.coordinates import Coordinates, DegreeTooHigh
from pathtrace.verification.general.polytopes import OpenPolytope, primitive
from pathtrace.verification.general.programs import StatedProgram


class RegionCheck:
    """Takes the cells one by one. A region is known by its pattern, or by its formula where no row has a sign."""

    def __init__(self, claim: Claim, program: StatedProgram, coordinates: Coordinates) -> None:
        self._claim = claim
        self._program = program
        self._coordinates = coordinates
        self._regions: dict[tuple[int, ...], int] = {}

    def compare(self, cell: CertifiedCell, polytope: OpenPolytope, r: BigIntArray) -> None:
        """Compare a cell with what is claimed of its region. Its x is a proved minimiser, and r is Dx − e."""
        region, signed = cell.region, self._program.signed
        theta = cell.x.numerators[: self._program.shown]
        formula = _lowest_terms(theta, cell.x.denominator)
        pattern = self._claim.patterns[region]
        key = formula if signed is None else tuple(pattern.tolist())
        is_new = key not in self._regions
        first = self._regions.setdefault(key, region)
        if first != region:
            raise VerificationError(f"regions {first} and {region} are one region")
        if self._claim.formulas is not None and self._on_cube(self._claim.formulas[region]) != formula:
            raise VerificationError(f"the formula of region {region} is not the minimiser there")
        if signed is not None:
            _compare_signs(region, pattern, r[: len(signed)] * signed[:, None], polytope)
        elif is_new:  # the pattern of a formula is the signs of θ at some point of its first cell
            _compare_signs(region, pattern, theta * cell.x.denominator, polytope)

    def _on_cube(self, claimed: Quotients) -> tuple[int, ...] | None:
        """A claimed formula in lowest terms, or None if it is not affine."""
        try:
            rows = self._coordinates.affine([*claimed.numerators, claimed.denominator])
        except DegreeTooHigh:
            return None
        denominator, *slopes = rows[-1]
        return None if any(slopes) else _lowest_terms(rows[:-1], denominator)


def _lowest_terms(numerators: BigIntArray, denominator: int) -> tuple[int, ...]:
    """The numerators and then a positive denominator, which are the same for equal quotients."""
    return primitive(np.append(numerators, np.array([denominator], dtype=object)) * denominator)


def _compare_signs(region: int, pattern: IntArray, rows: BigIntArray, polytope: OpenPolytope) -> None:
    """The pattern must be 0 just where a row is identically 0, and each other row must have its sign somewhere.

    That is enough for a row of r, which keeps its sign in a cell.
    """
    has_sign = (rows != 0).any(axis=1)
    if pattern.shape == has_sign.shape and (abs(pattern) == has_sign).all():
        signed_rows = rows[has_sign] * pattern[has_sign, None].astype(object)
        if polytope.is_positive_somewhere(signed_rows).all():
            return
    raise VerificationError(f"the signs of region {region} are not those of its minimiser")
