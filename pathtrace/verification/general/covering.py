"""Proving that cells cover the feasible part of the domain, and finding which of their regions meet.

θ is the only minimiser inside each cell, so cells of two regions do not overlap. Each facet inside the cube is
covered from outside by other cells, or has nothing feasible beyond it. So within the feasible set, which is convex,
the rim of the cells' union has codimension 2, and the union is all of that set.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray
from pathtrace.errors import VerificationError
from pathtrace.verification.adjacency import Pair, TrueAdjacency, TrueBoundary, pair
from pathtrace.verification.claim import Certificate, Claim
from pathtrace.verification.coordinates import Coordinates
from pathtrace.verification.faults import no_interior, require_all_met, uncovered
from pathtrace.verification.general.optimality import Optimality
from pathtrace.verification.general.polytopes import (
    OpenPolytope,
    are_multiples,
    face,
    has_interior,
    interval,
    primitive,
)
from pathtrace.verification.general.programs import StatedProgram
from pathtrace.verification.general.regions import RegionCheck
from pathtrace.verification.roots import UnitRoot


class _ProvedCell(NamedTuple):
    """A cell that is proved to lie in its region. Its neighbours are still only claimed."""

    region: int
    polytope: OpenPolytope
    neighbors: Sequence[Sequence[int]]


def prove_cells(
    claim: Claim, certificate: Certificate, program: StatedProgram, coordinates: Coordinates
) -> TrueAdjacency:
    """Prove the cells, their regions' patterns and formulas, that they cover, and the number of walls."""
    optimality = Optimality(program)
    regions = RegionCheck(claim, program, coordinates)
    cells = []
    for cell in certificate.cells:
        polytope = OpenPolytope(cell.sides)
        if not has_interior(polytope.rows):
            raise no_interior(cell.region)
        r = optimality.prove(cell, polytope)
        regions.compare(cell, polytope, r)
        cells.append(_ProvedCell(cell.region, polytope, cell.neighbors))
    if not cells:
        raise uncovered("everywhere")
    require_all_met(len(claim.patterns), (cell.region for cell in cells))
    boundaries = _prove_facets(cells, certificate, optimality)
    return TrueAdjacency(boundaries) if program.dimension > 1 else _along_path(cells)


def _prove_facets(cells: list[_ProvedCell], certificate: Certificate, optimality: Optimality) -> list[TrueBoundary]:
    """Prove that each facet is in a wall, or is covered from outside. Returns the hyperplanes between regions."""

    def is_wall(side: BigIntArray, beyond: Sequence[int]) -> bool:
        multipliers = (certificate.walls[-1 - k] for k in beyond if k < 0)
        return any(primitive(optimality.feasible_side(y)) == primitive(side) for y in multipliers)

    hyperplanes: dict[tuple[int, ...], set[Pair]] = defaultdict(set)
    walls = set()
    for cell in cells:
        for side, beyond in zip(cell.polytope.sides, cell.neighbors, strict=True):
            facet = face(cell.polytope.rows, side)
            if not has_interior(facet):
                raise VerificationError(f"region {cell.region} is given a facet that it does not have")
            if is_wall(side, beyond):
                walls.add(primitive(side))
                continue
            for other in _covering(facet, side, [cells[k] for k in beyond if k >= 0], cell.region):
                if other.region != cell.region:
                    hyperplanes[max(primitive(side), primitive(-side))].add(pair(cell.region, other.region))
    if len(walls) != certificate.wall_count:
        raise VerificationError(f"the feasible part has {len(walls)} walls, not {certificate.wall_count}")
    return [TrueBoundary(pairs, hyperplane=plane) for plane, pairs in hyperplanes.items()]


def _covering(facet: BigIntArray, side: BigIntArray, others: list[_ProvedCell], region: int) -> Iterator[_ProvedCell]:
    """Those of the other cells that share part of a facet from outside. Together they must leave no part of it.

    The facet lies in the hyperplane of `side`. A cell that meets it reaches outside, unless it has that side too.
    """
    remainder = [facet]
    for other in others:
        sides = other.polytope.sides
        reaches_outside = (sides[are_multiples(sides, side)] @ side < 0).all()
        shared = face(sides, side)
        if reaches_outside and has_interior(np.vstack([facet, shared])):
            yield other
            remainder = [part for whole in remainder for part in _difference(whole, shared)]
    if remainder:
        raise uncovered(f"next to region {region}")


def _difference(polytope: BigIntArray, removed: BigIntArray) -> Iterator[BigIntArray]:
    """One polytope less another, as polytopes with interior. In part k, row k is the first of `removed` to fail."""
    for k in range(len(removed)):
        part = np.vstack([polytope, removed[:k], -removed[k]])
        if has_interior(part):
            yield part


def _along_path(cells: list[_ProvedCell]) -> TrueAdjacency:
    """In one dimension the cells are intervals, and their order gives the pieces."""
    starts = []
    for cell in cells:
        start, _ = interval(cell.polytope.rows)
        starts.append((start, cell.region))
    return TrueAdjacency.of_path((UnitRoot.rational(start), region) for start, region in sorted(starts))
