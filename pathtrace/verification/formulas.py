"""Comparing the claimed formula of a region with the minimiser that its pattern gives."""

import numpy as np
from flint import fmpq_poly

from pathtrace.arithmetic.matrices import product
from pathtrace.errors import VerificationError
from pathtrace.verification.cells import Minimiser
from pathtrace.verification.claim import Quotients
from pathtrace.verification.coordinates import Coordinates, TooHigh
from pathtrace.verification.programs import IntegerProgram, SignalStatement


def compare_formula(
    claimed: Quotients,
    true: Minimiser,
    program: IntegerProgram | SignalStatement,
    coordinates: Coordinates,
    region: int,
) -> None:
    """The two must be the same functions, and the claimed denominator must vanish nowhere inside the domain."""
    agree = _agree_affinely if true.numerators.ndim == 2 else _agree_rationally
    try:
        if agree(claimed, _theta(true, program), coordinates):
            return
    except TooHigh:
        pass
    raise VerificationError(f"the formula of region {region} is not the minimiser there")


def _theta(solution: Minimiser, program: IntegerProgram | SignalStatement) -> Minimiser:
    numerators, denominators = solution
    if isinstance(program, IntegerProgram) and program.readout is not None:
        constant = np.eye(1, numerators.shape[1], dtype=object) * denominators
        numerators = product(program.readout, np.vstack([constant, numerators]))
    return Minimiser(numerators * program.unit.numerator, denominators * program.unit.denominator)


def _agree_affinely(claimed: Quotients, true: Minimiser, coordinates: Coordinates) -> bool:
    rows = coordinates.affine([*claimed.numerators, claimed.denominator])
    numerators, (constant, *slopes) = rows[:-1], rows[-1]
    if not constant or any(slopes):
        return False
    return numerators.shape == true.numerators.shape and np.array_equal(
        numerators * true.denominators, true.numerators * constant
    )


def _agree_rationally(claimed: Quotients, true: Minimiser, coordinates: Coordinates) -> bool:
    """The true denominator is positive inside the domain, so none of its divisors vanishes there."""
    denominator, slope = coordinates.curved(claimed.denominator)
    if denominator == 0 or slope != 0 or len(claimed.numerators) != len(true.numerators):
        return False
    factor, remainder = divmod(fmpq_poly(true.denominators.tolist()), denominator)
    for terms, (P, Q) in zip(claimed.numerators, true.numerators.tolist(), strict=True):
        wanted = [fmpq_poly(P), fmpq_poly(Q)]
        if coordinates.dimension == 1:
            wanted = [wanted[0] + fmpq_poly([0, *Q]), fmpq_poly()]
        if [part * factor for part in coordinates.curved(terms)] != wanted:
            return False
    return bool(remainder == 0)
