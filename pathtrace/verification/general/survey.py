"""Proving that cells cover the feasible part of the domain, and counting their regions afresh.

θ is the only minimiser inside each cell, so cells of two regions do not overlap. Each facet inside the cube is
covered from outside by other cells, or has nothing feasible beyond it. So within the feasible set, which is convex,
the rim of the cells' union has codimension 2, and the union is all of that set.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.errors import VerificationError
from pathtrace.verification.census import Census, Frontier, Pair, no_interior, pair, require_all_met, uncovered
from pathtrace.verification.claim import Certificate, Claim, Witness
from pathtrace.verification.coordinates import Coordinates, TooHigh
from pathtrace.verification.general.optimality import Optimality
from pathtrace.verification.general.programs import stated_program
from pathtrace.verification.general.solids import Solid, has_interior, interval, on_hyperplane
from pathtrace.verification.roots import UnitRoot


def survey_general(claim: Claim, certificate: Certificate) -> tuple[Census, Coordinates]:
    """Prove the cells, their regions' patterns and formulas, and the number of walls."""
    optimality = Optimality(stated_program(claim))
    coordinates = Coordinates(claim.domain, optimality.program.c.ncols() - 1)
    naming, solids, regions, neighbors = _Naming(claim, optimality, coordinates), [], [], []
    for cell in certificate.cells:
        if not has_interior((solid := Solid(cell.sides)).rows):
            raise no_interior(cell.region)
        naming.compare(cell, solid, optimality.prove(cell, solid))
        solids.append(solid)
        regions.append(cell.region)
        neighbors.append(cell.neighbors)
    if not solids:
        raise uncovered("everywhere")
    require_all_met(len(claim.patterns), regions)

    hyperplanes: dict[tuple[int, ...], set[Pair]] = defaultdict(set)
    walls = set()
    for solid, region, beyond in zip(solids, regions, neighbors, strict=True):
        for side, others in zip(solid.sides, beyond, strict=True):
            if not has_interior(facet := _face(solid.rows, side)):
                raise VerificationError(f"region {region} is given a facet that it does not have")
            if any(
                _reduced(optimality.infeasible_side(certificate.walls[~k])) == _reduced(side) for k in others if k < 0
            ):
                walls.add(_reduced(side))
                continue
            for other in _covering(facet, side, {k: solids[k] for k in others if k >= 0}, region):
                if regions[other] != region:
                    hyperplanes[max(_reduced(side), _reduced(-side))].add(pair(region, regions[other]))
    if len(walls) != certificate.wall_count:
        raise VerificationError(f"the feasible part has {len(walls)} walls, not {certificate.wall_count}")
    if coordinates.dimension > 1:
        return Census([Frontier(pairs, hyperplane=plane) for plane, pairs in hyperplanes.items()]), coordinates
    starts = sorted((interval(solid.rows)[0], region) for solid, region in zip(solids, regions, strict=True))
    pieces = [(UnitRoot.rational(next(run)[0]), region) for region, run in groupby(starts, key=lambda start: start[1])]
    return Census.of_path(pieces), coordinates


def _reduced(row: Array) -> tuple[int, ...]:
    return tuple(row // (math.gcd(*row) or 1))


def _face(rows: Array, plane: Array) -> Array:
    restricted = on_hyperplane(rows, plane)
    return restricted[(restricted != 0).any(axis=1)]


def _covering(facet: Array, side: Array, others: dict[int, Solid], region: int) -> Iterator[int]:
    """The solids that share part of a facet from outside. Together they must leave no part of it."""
    left = [facet]
    for index, other in others.items():
        parallel = other.sides[(on_hyperplane(other.sides, side) == 0).all(axis=1)]
        shared = _face(other.sides, side)
        if (parallel @ side < 0).all() and has_interior(np.vstack([facet, shared])):
            yield index
            parts = (np.vstack([piece, shared[:k], -shared[k]]) for piece in left for k in range(len(shared)))
            left = list(filter(has_interior, parts))
    if left:
        raise uncovered(f"next to region {region}")


class _Naming:
    """Each region has one pattern and one formula, and what tells regions apart is not shared."""

    def __init__(self, claim: Claim, optimality: Optimality, coordinates: Coordinates) -> None:
        self.claim, self.program, self.coordinates = claim, optimality.program, coordinates
        self.regions: dict[tuple[int, ...], int] = {}

    def compare(self, cell: Witness, solid: Solid, r: Array) -> None:
        theta, signed = cell.x.numerators[: self.program.shown] * cell.x.denominator, self.program.signed
        formula, pattern = _reduced(np.append(theta, cell.x.denominator**2)), self.claim.patterns[cell.region]
        name = formula if signed is None else tuple(pattern.tolist())
        is_new = name not in self.regions
        if (first := self.regions.setdefault(name, cell.region)) != cell.region:
            raise VerificationError(f"regions {first} and {cell.region} are one region")
        if self.claim.formulas is not None and self._formula(cell.region) != formula:
            raise VerificationError(f"the formula of region {cell.region} is not the minimiser there")
        if signed is not None:
            self._compare_signs(cell.region, pattern, r[: len(signed)] * signed[:, None], solid)
        elif is_new:
            self._compare_signs(cell.region, pattern, theta, solid)

    def _formula(self, region: int) -> tuple[int, ...] | None:
        claimed = (self.claim.formulas or ())[region]
        try:
            rows = self.coordinates.affine([*claimed.numerators, claimed.denominator])
        except TooHigh:
            return None
        return None if any(rows[-1, 1:]) else _reduced(np.append(rows[:-1], rows[-1, 0]) * rows[-1, 0])

    @staticmethod
    def _compare_signs(region: int, pattern: Array, rows: Array, solid: Solid) -> None:
        """A row of r keeps its sign in a cell, so it is enough that it has the sign somewhere."""
        signed = (rows != 0).any(axis=1)
        is_formed = pattern.shape == signed.shape and (abs(pattern) == signed).all()
        if not is_formed or not solid.reaches(rows[signed] * pattern[signed, None].astype(object)).all():
            raise VerificationError(f"the signs of region {region} are not those of its minimiser")
