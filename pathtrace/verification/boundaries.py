"""Matching the claimed boundaries with the true ones: the pairs that each carries, where it lies, and its equation."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction

import numpy as np
from flint import fmpq_poly

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.errors import VerificationError
from pathtrace.verification.adjacency import Pair, TrueAdjacency, TrueBoundary, pair
from pathtrace.verification.claim import ClaimedBoundary, Polynomial
from pathtrace.verification.coordinates import Coordinates, DegreeTooHigh
from pathtrace.verification.roots import UnitRoot

# The relative error that is allowed in the float that stands for a knot.
_KNOT_ERROR = Fraction(1, 2**20)


def compare_boundaries(claimed: Sequence[ClaimedBoundary], true: TrueAdjacency, coordinates: Coordinates) -> None:
    """Each true boundary must be claimed once, and knots must come in the order in which the path meets them.

    There are as many of one as of the other, so it is enough that each claimed boundary uses up a true one.
    """
    if len(claimed) != len(true.boundaries):
        raise VerificationError(f"there are {len(true.boundaries)} boundaries, not {len(claimed)}")
    unclaimed = defaultdict(list)
    for place, found in enumerate(true.boundaries):
        unclaimed[_in_order(found.pairs)].append(place)
    boundaries = list(claimed)
    order = list(range(len(boundaries)))
    if true.pieces is None:
        # The equations of one region's boundaries come from one solve, if they are asked for together.
        order.sort(key=lambda index: boundaries[index].pairs[:1].tolist())
    for index in order:
        boundary = boundaries[index]
        candidates = unclaimed[_in_order(pair(*row) for row in boundary.pairs.tolist())]
        candidates.remove(_match(boundary, index, candidates, true, coordinates))


def _in_order(pairs: Iterable[Pair]) -> tuple[Pair, ...]:
    return tuple(sorted(pairs))


def _match(
    claimed: ClaimedBoundary, index: int, candidates: list[int], true: TrueAdjacency, coordinates: Coordinates
) -> int:
    """Of the true boundaries with the same pairs as claimed boundary `index`, one with its level and its equation."""
    if not candidates:
        raise VerificationError(f"boundary {index} does not carry the pairs of regions that are listed for it")
    places = [place for place in candidates if _lies_in(true.boundaries[place].level, claimed.level, coordinates)]
    if not places:
        raise VerificationError(f"boundary {index} is not where it is said to be")
    if true.pieces is not None:
        if index not in places:
            raise VerificationError(f"the knots are out of order: knot {index} is where knot {places[0]} lies")
        places = [index]
    terms = claimed.polynomial()
    for place in places:
        if _is_equation(terms, true.boundaries[place], coordinates):
            return place
    raise VerificationError(f"the polynomial of boundary {index} is not its irreducible equation")


def compare_knots(claimed: FloatArray, true: TrueAdjacency, coordinates: Coordinates) -> None:
    """The floats that stand for the knots must not fall, and each must be near its own."""
    if true.pieces is None or len(claimed) != len(true.boundaries):
        raise VerificationError(f"there are not {len(claimed)} knots")
    for index, (knot, boundary) in enumerate(zip(claimed.tolist(), true.boundaries, strict=True)):
        if math.isnan(knot) or not all(_reaches(knot, side, boundary.level, coordinates) for side in (-1, 1)):
            raise VerificationError(f"knot {index} is not at t = {knot}")
    if np.any(claimed[1:] < claimed[:-1]):
        raise VerificationError("the knots are out of order")


def _reaches(knot: float, side: int, level: UnitRoot | None, coordinates: Coordinates) -> bool:
    """Whether the knot, moved to this side by one float and the allowed error, is at the level or past it."""
    beside = math.nextafter(knot, side * math.inf)
    if math.isinf(beside):
        return True
    if level is None:
        return False
    moved = Fraction(beside) + side * _KNOT_ERROR * abs(Fraction(beside))
    end = UnitRoot.rational(coordinates.last_on_cube(moved))
    falls_short = end < level if side > 0 else level < end
    return not falls_short


def _lies_in(level: UnitRoot | None, interval: tuple[Fraction, Fraction] | None, coordinates: Coordinates) -> bool:
    """Whether a true level is in a claimed interval of t. A boundary that has no level must be claimed with none."""
    if level is None or interval is None:
        return level is None and interval is None
    lo, hi = (UnitRoot.rational(coordinates.last_on_cube(end)) for end in interval)
    return not (level < lo or hi < level)


def _is_equation(terms: Polynomial, boundary: TrueBoundary, coordinates: Coordinates) -> bool:
    """Whether a polynomial in t is a non-zero multiple of the boundary's equation, which is irreducible."""
    if boundary.surface is not None:
        claimed = coordinates.on_cube(boundary.surface.context().from_dict(dict(terms)))
        return (
            bool(claimed)
            and claimed / claimed.leading_coefficient() == boundary.surface / boundary.surface.leading_coefficient()
        )
    try:
        if boundary.hyperplane is not None:
            [row] = coordinates.affine([terms])
            return _are_proportional(row.tolist(), boundary.hyperplane)
        claimed = coordinates.curved(terms)
    except DegreeTooHigh:
        return False
    true = boundary.curve if boundary.level is None else (boundary.level.polynomial, fmpq_poly())
    length = max(len(part) for part in (*claimed, *true))
    return _are_proportional(_coefficients(claimed, length), _coefficients(true, length))


def _coefficients(polynomials: Iterable[fmpq_poly], length: int) -> list[int]:
    return [polynomial[power] for polynomial in polynomials for power in range(length)]


def _are_proportional(claimed: Sequence[int], true: Sequence[int]) -> bool:
    """Whether the first is a non-zero multiple of the second, which is not zero."""
    entries = list(zip(claimed, true, strict=True))
    top, bottom = next((a, b) for a, b in entries if b != 0)
    return top != 0 and all(a * bottom == b * top for a, b in entries)
