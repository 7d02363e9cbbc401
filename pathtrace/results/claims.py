"""Everything that a partition asserts, as the plain data that the verifier proves.

Formulas, polynomials and knots are asked of the partition in the way that a user asks for them.
"""

import numpy as np

from pathtrace.geometry.base import Geometry
from pathtrace.results.regions import Lazy
from pathtrace.results.solution import SolutionMap
from pathtrace.verification import (
    Affine,
    Certificate,
    CertifiedCell,
    Claim,
    ClaimedBoundary,
    RationalCertificate,
    RationalCertifiedCell,
)


def claim_of(part: SolutionMap) -> Claim:
    """The claim, whose patterns, formulas and boundaries are made only when they are asked for."""
    geometry, regions, boundaries = part.geometry, part.regions, part.boundaries
    is_path = part.dimension == 1

    def boundary(index: int) -> ClaimedBoundary:
        return ClaimedBoundary(geometry.pairs_on(index), geometry.level(index), lambda: boundaries[index].polynomial)

    return Claim(
        *part.problem.statement(),
        part.domain,
        Lazy(len(part), lambda region: geometry.signs(region)[: part.problem.pattern_size], "patterns"),
        geometry.pairs,
        geometry.path.piece_regions if is_path else None,
        **vars(part.complexity()),
        boundaries=Lazy(len(boundaries), boundary, "boundaries"),
        formulas=Lazy(len(regions), lambda index: regions[index].formula(), "formulas"),
        knots=(lambda: part.knots) if is_path else None,
        certificate=_certificate(geometry) if geometry.laws.needs_certificate else None,
    )


def _certificate(geometry: Geometry) -> Certificate | RationalCertificate:
    walls = np.zeros((0, 0), dtype=object) if geometry.walls is None else geometry.walls.whole

    def certified(cell: int) -> CertifiedCell:
        x, u, v = (
            Affine(law.numerators, law.denominator) for law in geometry.laws.optimum(geometry.cell_pattern(cell))
        )
        return CertifiedCell(geometry.region_of(cell), *geometry.facets(cell), x, u, v)

    def rational(cell: int) -> RationalCertifiedCell:
        return RationalCertifiedCell(
            geometry.region_of(cell), *geometry.laws.rational_optimum(geometry.cell_pattern(cell))
        )

    if geometry.laws.is_affine:
        return Certificate(Lazy(geometry.cell_count, certified, "cells"), walls, geometry.wall_count)
    cells, points = (
        Lazy(geometry.cell_count, rational, "cells"),
        Lazy(geometry.region_count, geometry.interior, "points"),
    )
    extent = geometry.path.extent if geometry.program.dimension == 1 else ()
    return RationalCertificate(cells, walls, geometry.wall_count, points, extent)
