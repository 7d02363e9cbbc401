"""Checking a claim: prove that its patterns tile the domain, count afresh, and compare."""

from collections.abc import Iterator
from hashlib import blake2b

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.errors import VerificationError
from pathtrace.verification.borders import compare_borders, compare_knots
from pathtrace.verification.cells import Cell, cell_of, unpenalised
from pathtrace.verification.census import Census, Pair, pair, uncovered
from pathtrace.verification.claim import Claim
from pathtrace.verification.coordinates import Coordinates
from pathtrace.verification.curves import survey_curve
from pathtrace.verification.formulas import compare_formula
from pathtrace.verification.general.survey import survey_general
from pathtrace.verification.intervals import survey_intervals
from pathtrace.verification.plane import survey_plane
from pathtrace.verification.polytopes import survey_polytopes
from pathtrace.verification.programs import IntegerProgram, SignalStatement, program_of


def check(claim: Claim) -> None:
    """Prove a claim in exact arithmetic, or raise `VerificationError` with the first fault found."""
    if claim.certificate is None:
        program = program_of(claim)
        coordinates = Coordinates(claim.domain, program.w.shape[1] - 1)
        census, degree = _survey(claim, program, _cells(claim, program, coordinates)), _degree(claim, program)
    else:
        (census, coordinates), degree = survey_general(claim, claim.certificate), 1
    _compare_pairs(claim.pairs, census.pairs)
    _compare_pieces(claim.pieces, census.pieces)
    counts = {
        "T_path": len(claim.patterns),
        "M_path": len(census.boundaries),
        "Delta_path": degree,
        "adjacent_pairs": len(census.pairs),
    }
    for name, count in counts.items():
        if getattr(claim, name) != count:
            raise VerificationError(f"{name} is {count}, not {getattr(claim, name)}")
    if claim.borders is not None:
        compare_borders(claim.borders, census, coordinates)
    if claim.knots is not None:
        compare_knots(claim.knots(), census, coordinates)


def _cells(claim: Claim, program: IntegerProgram | SignalStatement, coordinates: Coordinates) -> Iterator[Cell]:
    """Each region's cell, with its formula checked while the solution is at hand."""
    for region, pattern in enumerate(_patterns(claim, program)):
        cell = cell_of(program, pattern, region)
        if claim.formulas is not None:
            compare_formula(claim.formulas[region], cell.solution, program, coordinates, region)
        yield cell


def _survey(claim: Claim, program: IntegerProgram | SignalStatement, cells: Iterator[Cell]) -> Census:
    if not len(claim.patterns):
        raise uncovered("everywhere")
    curved = isinstance(program, IntegerProgram) and program.ridge is not None
    if program.w.shape[1] == 2:
        return survey_curve(cells) if curved else survey_intervals(cells)
    patterns = np.array(list(_patterns(claim, program)))
    return survey_plane(cells, patterns) if curved else survey_polytopes(cells, patterns)


def _patterns(claim: Claim, program: IntegerProgram | SignalStatement) -> Iterator[Array]:
    """The claimed patterns, each checked to be well formed and new."""
    weightless = unpenalised(program)
    seen: dict[bytes, int] = {}
    for region in range(len(claim.patterns)):
        pattern = np.asarray(claim.patterns[region])
        if pattern.shape != weightless.shape or not np.isin(pattern, (-1, 0, 1)).all():
            raise VerificationError(f"the pattern of region {region} is not a row of {len(weightless)} signs")
        if pattern[weightless].any():
            raise VerificationError(f"region {region} gives a sign to an entry that is not penalised")
        pattern = pattern.astype(np.int8)
        # Digests keep the memory for a long signal linear. A collision could only refuse a true claim.
        if (first := seen.setdefault(blake2b(pattern.tobytes()).digest(), region)) != region:
            raise VerificationError(f"regions {first} and {region} have the same pattern")
        yield pattern


def _degree(claim: Claim, program: IntegerProgram | SignalStatement) -> int:
    if isinstance(program, SignalStatement) or program.ridge is None:
        return 1
    always = np.delete(unpenalised(program), program.constant_columns).sum()
    return int(max(1, *(always + np.count_nonzero(pattern) for pattern in _patterns(claim, program))))


def _compare_pairs(claimed: Array, true: set[Pair]) -> None:
    listed = [pair(*row) for row in np.reshape(claimed, (-1, 2)).tolist()]
    if false := set(listed) - true:
        raise VerificationError("regions {} and {} are listed as adjacent, but are not".format(*min(false)))
    if missing := true.difference(listed):
        raise VerificationError("regions {} and {} are adjacent, but are not listed so".format(*min(missing)))
    if len(listed) > len(true):
        raise VerificationError("a pair of adjacent regions is listed twice")


def _compare_pieces(claimed: Array | None, true: list[int] | None) -> None:
    if (None if claimed is None else np.asarray(claimed).tolist()) != true:
        raise VerificationError("the pieces are not the regions in the order in which the path meets them")
