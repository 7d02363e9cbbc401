"""The proof that some curved cells cover a line or a plane, which also finds their boundaries.

A line is covered by pieces, each of which lies in one cell, between roots of its factors. Parallel lines have the same
pieces, until the root at an end of one meets a root of the cell's, or one of those meets itself or leaves the square.
Sweeping along both axes meets every boundary.
"""

from collections import defaultdict
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from flint import fmpq, fmpq_mpoly

from pathtrace.arithmetic.algebraic import Root
from pathtrace.arithmetic.components import Components
from pathtrace.arithmetic.polynomials import AxisLine, Irreducible
from pathtrace.errors import InputError, VerificationError
from pathtrace.verification.adjacency import Pair, TrueAdjacency, TrueBoundary, pair
from pathtrace.verification.claim import Claim, RationalCertificate
from pathtrace.verification.coordinates import Coordinates
from pathtrace.verification.faults import require_all_met, uncovered
from pathtrace.verification.general.programs import StatedProgram
from pathtrace.verification.rational.cells import INFEASIBLE, CellCheck, ProvedCell
from pathtrace.verification.roots import UnitInterval, UnitRoot, slabs


class _CoveredPiece(NamedTuple):
    cell: ProvedCell
    start: UnitRoot
    factors: list[Irreducible]
    """Those that vanish at its start, of all cells that were tried on the line."""


def prove_rational(
    claim: Claim, certificate: RationalCertificate, program: StatedProgram, coordinates: Coordinates
) -> tuple[TrueAdjacency, int]:
    """The true boundaries, and the greatest degree of any of them or of a formula."""
    if program.dimension > 2:
        raise InputError(
            f"with weights in the Hessian, verify proves one or two dimensions, not {program.dimension}: trace a Slice"
        )
    check = CellCheck(claim, program, coordinates)
    cells = [*map(check.prove, certificate.cells), *map(check.wall, certificate.walls)]
    if program.dimension == 1:
        true, met, wall_count = _prove_line(cells, certificate, coordinates)
        degrees = [boundary.level.polynomial.degree() for boundary in true.boundaries if boundary.level]
    else:
        true, met, wall_count = _prove_square(cells)
        degrees = [int(boundary.surface.total_degree()) for boundary in true.boundaries if boundary.surface]
    require_all_met(len(claim.patterns), met)
    if wall_count != certificate.wall_count:
        raise VerificationError(f"the feasible part has {wall_count} walls, not {certificate.wall_count}")
    for region, point in enumerate(certificate.points):
        check.compare_point(region, point, cells)
        numerators, denominator = check.formula(region)
        degrees += [int(polynomial.total_degree()) for polynomial in (*numerators, denominator)]
    return true, max(degrees)


def _prove_line(
    cells: list[ProvedCell], certificate: RationalCertificate, coordinates: Coordinates
) -> tuple[TrueAdjacency, set[int], int]:
    pieces = _cover(cells, AxisLine((fmpq(),), 0))
    feasible = [place for place, piece in enumerate(pieces) if piece.cell.region != INFEASIBLE]
    starts = [*(piece.start for piece in pieces), UnitRoot.rational(fmpq(1))]
    ends = [starts[feasible[0]], starts[feasible[-1] + 1]] if feasible else []
    claimed = [UnitRoot.rational(coordinates.last_on_cube(end)) for end in certificate.extent]
    if [(end.lo, end.hi) for end in ends] != [(end.lo, end.hi) for end in claimed]:
        raise VerificationError("the path does not end where the program becomes infeasible")
    true = TrueAdjacency.of_path((pieces[place].start, pieces[place].cell.region) for place in feasible)
    return true, set(true.pieces or ()), (ends[0].lo > 0) + (ends[1].lo < 1)


def _prove_square(cells: list[ProvedCell]) -> tuple[TrueAdjacency, set[int], int]:
    pairs: dict[tuple[Irreducible, int], set[Pair]] = defaultdict(set)
    met, walls = set(), set()
    for axis in range(2):
        for line, pieces in _sweep(cells, axis):
            met |= {piece.cell.region for piece in pieces}
            for before, (after, start, (factor, *_)) in pairwise(pieces):
                regions = pair(before.cell.region, after.region)
                if regions[0] == INFEASIBLE != regions[1]:
                    walls.add(factor)
                elif regions[0] != regions[1]:
                    pairs[factor, Components.of(factor).at(line, Root(start.polynomial, start.lo, start.hi))].add(
                        regions
                    )
    return (
        TrueAdjacency([TrueBoundary(found, surface=factor.polynomial) for (factor, _), found in pairs.items()]),
        met,
        len(walls),
    )


def _sweep(cells: list[ProvedCell], axis: int) -> list[tuple[AxisLine, list[_CoveredPiece]]]:
    """One line along an axis for each slab within which all lines have the same pieces."""
    levels, across = UnitInterval(), AxisLine((fmpq(), fmpq()), 1 - axis)

    def roots_of(*polynomials: fmpq_mpoly) -> list[UnitRoot]:
        return levels.roots(map(across.restricted, polynomials))

    @cache
    def changes(factor: Irreducible) -> list[UnitRoot]:
        f = factor.polynomial
        return (
            roots_of(f.subs({axis: 0}), f.subs({axis: 1}), f.discriminant(axis))
            if factor.degrees[axis]
            else roots_of(f)
        )

    @cache
    def meetings(first: Irreducible, second: Irreducible) -> list[UnitRoot]:
        return roots_of(first.polynomial.resultant(second.polynomial, axis))

    def examine(level: fmpq) -> tuple[tuple[AxisLine, list[_CoveredPiece]], list[list[UnitRoot]]]:
        line = AxisLine((level, level), axis)
        pieces = _cover(cells, line)
        limits = [
            changes(factor)
            for factor in {factor for piece in pieces for factor in (*piece.cell.factors, *piece.factors)}
        ]
        for piece, following in zip(pieces, [*(piece.factors for piece in pieces[1:]), []], strict=True):
            ends, others = {*piece.factors, *following}, {*piece.cell.factors, *piece.factors, *following}
            limits += [
                meetings(*sorted([end, other])) for end in ends for other in others - {end} if other.degrees[axis]
            ]
        return (line, pieces), limits

    return [slab.finding for slab in slabs(examine)]


def _cover(cells: list[ProvedCell], line: AxisLine) -> list[_CoveredPiece]:
    interval, roots = UnitInterval(), dict[Irreducible, list[UnitRoot]]()

    def examine(value: fmpq) -> tuple[ProvedCell, list[list[UnitRoot]]]:
        place = next((place for place, cell in enumerate(cells) if cell.least_sign(line.at(value)) >= 0), None)
        if place is None:
            raise uncovered(f"at {[float(x) for x in line.at(value)]} in the unit cube of the domain")
        cells.insert(0, cell := cells.pop(place))  # which only makes the next search shorter
        for factor in set(cell.factors) - roots.keys():
            roots[factor] = interval.roots([line.restricted(factor.polynomial)])
        return cell, [roots[factor] for factor in cell.factors]

    laid = slabs(examine)
    return [
        _CoveredPiece(one.finding, one.start, [factor for factor in roots if one.start in roots[factor]])
        for one in laid
    ]
