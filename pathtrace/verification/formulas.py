"""Comparing the claimed formula of a region with the minimiser that its pattern gives."""

import numpy as np
from flint import fmpq_poly

from pathtrace.arithmetic.matrices import product
from pathtrace.errors import VerificationError
from pathtrace.verification.claim import Quotients
from pathtrace.verification.coordinates import Coordinates, DegreeTooHigh
from pathtrace.verification.laws import Minimiser
from pathtrace.verification.programs import IntegerProgram, IntegerSignal


def compare_formula(
    claimed: Quotients,
    true: Minimiser,
    program: IntegerProgram | IntegerSignal,
    coordinates: Coordinates,
    region: int,
) -> None:
    """The two must be the same functions, and the claimed denominator must vanish nowhere inside the domain."""
    agree = _agree_affinely if program.ridge is None else _agree_rationally
    try:
        is_right = agree(claimed, _theta(true, program), coordinates)
    except DegreeTooHigh:
        is_right = False
    if not is_right:
        raise VerificationError(f"the formula of region {region} is not the minimiser there")


def _theta(solution: Minimiser, program: IntegerProgram | IntegerSignal) -> Minimiser:
    """The problem's θ, from the solution of its program."""
    numerators, denominators = solution
    if isinstance(program, IntegerProgram) and program.readout is not None:
        one = np.eye(1, numerators.shape[1], dtype=object) * denominators
        numerators = product(program.readout, np.vstack([one, numerators]))
    return Minimiser(numerators * program.unit.numerator, denominators * program.unit.denominator)


def _agree_affinely(claimed: Quotients, true: Minimiser, coordinates: Coordinates) -> bool:
    """The claimed denominator must be a constant other than 0. Then the two are compared by cross-multiplying."""
    rows = coordinates.affine([*claimed.numerators, claimed.denominator])
    numerators = rows[:-1]
    denominator, *slopes = rows[-1]
    if denominator == 0 or any(slopes) or numerators.shape != true.numerators.shape:
        return False
    return np.array_equal(numerators * true.denominators, true.numerators * denominator)


def _agree_rationally(claimed: Quotients, true: Minimiser, coordinates: Coordinates) -> bool:
    """One polynomial in y must take the claimed denominator, and each claimed numerator, to the true one.

    The true denominator is positive inside the domain, so none of its divisors vanishes there.
    """
    denominator, slope = coordinates.curved(claimed.denominator)
    if denominator == 0 or slope != 0 or len(claimed.numerators) != len(true.numerators):
        return False
    factor, remainder = divmod(fmpq_poly(true.denominators.tolist()), denominator)
    if remainder != 0:
        return False
    for terms, (P, Q) in zip(claimed.numerators, true.numerators.tolist(), strict=True):
        wanted = [fmpq_poly(P), fmpq_poly(Q)]
        if coordinates.dimension == 1:  # x₁ is y
            wanted = [fmpq_poly(P) + fmpq_poly([0, *Q]), fmpq_poly()]
        if [part * factor for part in coordinates.curved(terms)] != wanted:
            return False
    return True
