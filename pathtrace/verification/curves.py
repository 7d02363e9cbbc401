"""The proof for a path along which α₂ varies.

Slacks are polynomials in the one coordinate. A region that holds a point holds the whole slab between the nearest
roots of its slacks, and such slabs are laid until none of the path is left.
"""

from collections.abc import Iterable
from functools import cache

from flint import fmpq, fmpz_poly

from pathtrace.verification.adjacency import TrueAdjacency
from pathtrace.verification.faults import require_all_met, uncovered
from pathtrace.verification.laws import TrueLaw
from pathtrace.verification.roots import UnitInterval, UnitRoot, slabs


def prove_curved_path(laws: Iterable[TrueLaw]) -> TrueAdjacency:
    """Prove that the regions of these laws cover the segment, and that it needs each of them."""
    # The one coordinate is both x₁ and y, so a slack is P(y) + y·Q(y).
    slacks = [[fmpz_poly(P) + fmpz_poly([0, *Q]) for P, Q in law.slacks.tolist()] for law in laws]
    interval = UnitInterval()

    @cache
    def roots_of(region: int) -> list[UnitRoot]:
        return interval.roots(slacks[region])

    def examine(y: fmpq) -> tuple[int, list[list[UnitRoot]]]:
        for region, polynomials in enumerate(slacks):
            if all(polynomial(y) >= 0 for polynomial in polynomials):
                return region, [roots_of(region)]
        raise uncovered(f"at {float(y):.6g} of the way along the path")

    laid = slabs(examine)
    require_all_met(len(slacks), (slab.finding for slab in laid))
    return TrueAdjacency.of_path((slab.start, slab.finding) for slab in laid)
