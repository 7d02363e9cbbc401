"""Checking a claim: prove that its regions cover the domain, count afresh, and compare."""

from collections.abc import Iterator
from hashlib import blake2b

import numpy as np

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.errors import VerificationError
from pathtrace.verification.adjacency import Pair, TrueAdjacency, pair
from pathtrace.verification.boundaries import compare_boundaries, compare_knots
from pathtrace.verification.claim import Claim, RationalCertificate
from pathtrace.verification.coordinates import Coordinates
from pathtrace.verification.curves import prove_curved_path
from pathtrace.verification.faults import uncovered
from pathtrace.verification.formulas import compare_formula
from pathtrace.verification.general.covering import prove_cells
from pathtrace.verification.general.programs import stated_program
from pathtrace.verification.intervals import prove_affine_path
from pathtrace.verification.laws import TrueLaw, law_of, unpenalised
from pathtrace.verification.plane import prove_plane
from pathtrace.verification.polytopes import prove_polytopes
from pathtrace.verification.programs import IntegerProgram, IntegerSignal, program_of
from pathtrace.verification.rational.sweep import prove_rational


def check(claim: Claim) -> None:
    """Prove a claim in exact arithmetic, or raise `VerificationError` with the first fault found."""
    if claim.certificate is None:
        program = program_of(claim)
        coordinates = Coordinates(claim.domain, program.dimension)
        true = _prove_patterns(claim, program, coordinates)
        degree = _degree(claim, program)
    elif isinstance(claim.certificate, RationalCertificate):
        general = stated_program(claim)
        coordinates = Coordinates(claim.domain, general.dimension)
        true, greatest = prove_rational(claim, claim.certificate, general, coordinates)
        degree = max(greatest, claim.Delta_path)  # which need only be a bound
    else:
        general = stated_program(claim)
        coordinates = Coordinates(claim.domain, general.dimension)
        if any(any(slope.entries()) for slope in general.Q_slopes):
            raise VerificationError("the regions are not polytopes, because the Hessian varies")
        true = prove_cells(claim, claim.certificate, general, coordinates)
        degree = 1
    _compare_pairs(claim.pairs, true.pairs)
    _compare_pieces(claim.pieces, true.pieces)
    _compare_count("T_path", claim.T_path, len(claim.patterns))
    _compare_count("M_path", claim.M_path, len(true.boundaries))
    _compare_count("Delta_path", claim.Delta_path, degree)
    _compare_count("adjacent_pairs", claim.adjacent_pairs, len(true.pairs))
    if claim.boundaries is not None:
        compare_boundaries(claim.boundaries, true, coordinates)
    if claim.knots is not None:
        compare_knots(claim.knots(), true, coordinates)


def _prove_patterns(claim: Claim, program: IntegerProgram | IntegerSignal, coordinates: Coordinates) -> TrueAdjacency:
    """Prove that each claimed pattern holds on an open part of the cube, and that together they cover it."""
    if not len(claim.patterns):
        raise uncovered("everywhere")
    laws = _laws(claim, program, coordinates)
    if program.dimension == 1:
        return prove_affine_path(laws) if program.ridge is None else prove_curved_path(laws)
    patterns = np.array(list(_patterns(claim, program)))
    return prove_polytopes(laws, patterns) if program.ridge is None else prove_plane(laws, patterns)


def _laws(claim: Claim, program: IntegerProgram | IntegerSignal, coordinates: Coordinates) -> Iterator[TrueLaw]:
    """Each region's law, with its formula checked while the solution is at hand."""
    for region, pattern in enumerate(_patterns(claim, program)):
        law = law_of(program, pattern, region)
        if claim.formulas is not None:
            compare_formula(claim.formulas[region], law.solution, program, coordinates, region)
        yield law


def _patterns(claim: Claim, program: IntegerProgram | IntegerSignal) -> Iterator[IntArray]:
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
        digest = blake2b(pattern.tobytes()).digest()
        if digest in seen:
            raise VerificationError(f"regions {seen[digest]} and {region} have the same pattern")
        seen[digest] = region
        yield pattern


def _degree(claim: Claim, program: IntegerProgram | IntegerSignal) -> int:
    """Δ_path. Where α₂ varies it is the size of the largest system that a pattern solves, and otherwise 1."""
    if isinstance(program, IntegerSignal) or program.ridge is None:
        return 1
    in_every_system = np.delete(unpenalised(program), program.constant_columns).sum()
    largest_support = max(np.count_nonzero(pattern) for pattern in _patterns(claim, program))
    return max(1, int(in_every_system + largest_support))


def _compare_pairs(claimed: IntArray, true: set[Pair]) -> None:
    listed = [pair(*row) for row in np.reshape(claimed, (-1, 2)).tolist()]
    false = set(listed) - true
    if false:
        first, second = min(false)
        raise VerificationError(f"regions {first} and {second} are listed as adjacent, but are not")
    missing = true.difference(listed)
    if missing:
        first, second = min(missing)
        raise VerificationError(f"regions {first} and {second} are adjacent, but are not listed so")
    if len(listed) > len(true):
        raise VerificationError("a pair of adjacent regions is listed twice")


def _compare_pieces(claimed: IntArray | None, true: list[int] | None) -> None:
    listed = None if claimed is None else np.asarray(claimed).tolist()
    if listed != true:
        raise VerificationError("the pieces are not the regions in the order in which the path meets them")


def _compare_count(name: str, claimed: int, true: int) -> None:
    if claimed != true:
        raise VerificationError(f"{name} is {true}, not {claimed}")
