"""Matching the claimed boundaries with the true ones: the pairs that each carries, where it lies, and its equation."""

import math
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from flint import fmpq_poly

from pathtrace.arithmetic.arrays import Array
from pathtrace.errors import VerificationError
from pathtrace.verification.census import Census, Frontier, pair
from pathtrace.verification.claim import Border, Polynomial
from pathtrace.verification.coordinates import Coordinates, TooHigh
from pathtrace.verification.roots import UnitRoot

# The relative error that is allowed in the float that stands for a knot.
_KNOT_ERROR = Fraction(1, 2**20)


def compare_borders(claimed: Sequence[Border], census: Census, coordinates: Coordinates) -> None:
    """Each true boundary must be claimed once, and knots must come in the order in which the path meets them."""
    if len(claimed) != len(census.boundaries):
        raise VerificationError(f"there are {len(census.boundaries)} boundaries, not {len(claimed)}")
    unclaimed = defaultdict(list)
    for place, boundary in enumerate(census.boundaries):
        unclaimed[tuple(sorted(boundary.pairs))].append(place)
    borders = list(enumerate(claimed))
    if census.pieces is None:
        # The equations of one region's boundaries come from one solve, if they are asked for together.
        borders.sort(key=lambda item: item[1].pairs[:1].tolist())
    for index, border in borders:
        candidates = unclaimed[tuple(sorted(pair(*row) for row in border.pairs.tolist()))]
        if not candidates:
            raise VerificationError(f"boundary {index} does not carry the pairs of regions that are listed for it")
        places = [place for place in candidates if _lies_at(border.level, census.boundaries[place].level, coordinates)]
        if not places:
            raise VerificationError(f"boundary {index} is not where it is said to be")
        if census.pieces is not None:
            if index not in places:
                raise VerificationError(f"the knots are out of order: knot {index} is where knot {places[0]} lies")
            places = [index]
        terms = border.polynomial()
        places = [place for place in places if _is_equation(terms, census.boundaries[place], coordinates)]
        if not places:
            raise VerificationError(f"the polynomial of boundary {index} is not its irreducible equation")
        candidates.remove(places[0])


def compare_knots(claimed: Array, census: Census, coordinates: Coordinates) -> None:
    """The floats that stand for the knots must not fall, and each must be near its own."""
    if census.pieces is None or len(claimed) != len(census.boundaries):
        raise VerificationError(f"there are not {len(claimed)} knots")
    for index, (knot, boundary) in enumerate(zip(claimed.tolist(), census.boundaries, strict=True)):
        if math.isnan(knot) or not all(_reaches(knot, side, boundary.level, coordinates) for side in (-1, 1)):
            raise VerificationError(f"knot {index} is not at t = {knot}")
    if np.any(claimed[1:] < claimed[:-1]):
        raise VerificationError("the knots are out of order")


def _reaches(knot: float, side: int, level: UnitRoot | None, coordinates: Coordinates) -> bool:
    """Whether one float and the allowed error to this side are enough to pass the level."""
    if math.isinf(beside := math.nextafter(knot, side * math.inf)):
        return True
    end = UnitRoot.rational(coordinates.last_on_cube(Fraction(beside) + side * _KNOT_ERROR * abs(Fraction(beside))))
    return level is not None and not (end < level if side > 0 else level < end)


def _lies_at(interval: tuple[Fraction, Fraction] | None, level: UnitRoot | None, coordinates: Coordinates) -> bool:
    if interval is None or level is None:
        return interval is level
    lo, hi = (UnitRoot.rational(coordinates.last_on_cube(end)) for end in interval)
    return not (level < lo or hi < level)


def _is_equation(terms: Polynomial, boundary: Frontier, coordinates: Coordinates) -> bool:
    try:
        if boundary.hyperplane is not None:
            return _are_proportional(coordinates.affine([terms])[0].tolist(), boundary.hyperplane)
        claimed = coordinates.curved(terms)
    except TooHigh:
        return False
    true = boundary.curve if boundary.level is None else (boundary.level.polynomial, fmpq_poly())
    powers = range(max(len(part) for part in (*claimed, *true)))
    return _are_proportional(*([part[power] for part in form for power in powers] for form in (claimed, true)))


def _are_proportional(claimed: Sequence[int], true: Sequence[int]) -> bool:
    top, bottom = next((a, b) for a, b in zip(claimed, true, strict=True) if b)
    return bool(top) and all(a * bottom == b * top for a, b in zip(claimed, true, strict=True))
