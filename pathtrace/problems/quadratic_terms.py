"""Checking the matrix of a quadratic term ½θᵀPθ, exactly."""

from bisect import bisect_left
from fractions import Fraction
from itertools import pairwise

import numpy as np
from flint import fmpq_poly, fmpz_poly

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.algebraic import rational
from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, ExactArray
from pathtrace.arithmetic.rationals import exact_array, fractions, integers, magnitude, shortened, split
from pathtrace.errors import InputError
from pathtrace.programs.definiteness import is_clearly_definite

# Rounding, also to single precision, leaves Pᵢⱼ and Pⱼᵢ nearer to each other than this share of √(PᵢᵢPⱼⱼ).
_ASYMMETRY = Fraction(1, 2**20)
# A negative eigenvalue is sought among this many numbers for each power of two.
_STEPS = 8


def symmetric_part(P: ExactArray) -> ExactArray:
    """(P + Pᵀ)/2, which gives the same objective."""
    rows, columns = np.nonzero(P != P.T)
    if not len(rows):
        return P
    result = P.astype(object)
    result[rows, columns] = (fractions(P[rows, columns]) + fractions(P[columns, rows])) / 2
    return exact_array(result, "P")


def symmetrised(P: ExactArray, name: str) -> ExactArray:
    """The same, but a matrix that is far from symmetric was probably meant otherwise."""
    rows, columns = np.nonzero(P != P.T)
    ours, mirrored = fractions(P[rows, columns]), fractions(P[columns, rows])
    is_far = ((ours - mirrored) / _ASYMMETRY) ** 2 > abs(fractions(P[rows, rows]) * fractions(P[columns, columns]))
    if is_far.any():
        i, j = rows[is_far][0], columns[is_far][0]
        fault = f"{name}[{i}, {j}] differs from {name}[{j}, {i}] by more than rounding"
        raise InputError(f"{fault}: make it exactly symmetric, with both triangles or as ({name} + {name}.T) / 2")
    return symmetric_part(P)


def symmetrised_layers(layers: ExactArray, name: str) -> ExactArray:
    """The same for each of a stack."""
    symmetric = [symmetrised(layer, f"{name}[{k}]") for k, layer in enumerate(layers)]
    return exact_array(np.reshape(symmetric, layers.shape), name)


def is_clearly_semidefinite(P: ExactArray) -> bool:
    """Whether a symmetric matrix is a diagonal that is not negative, beside a block that floats prove definite."""
    is_coupled = _is_coupled(P)
    return bool((P.diagonal() >= 0).all()) and is_clearly_definite(P[np.ix_(is_coupled, is_coupled)])


def _is_coupled(P: ExactArray) -> BoolArray:
    return np.asarray(np.count_nonzero(P, axis=1) > (P.diagonal() != 0))


def is_semidefinite(P: BigIntArray) -> bool:
    """For a symmetric matrix of integers. A direction that floats suggest may show that it is not."""
    if is_clearly_semidefinite(P):
        return True
    is_coupled = _is_coupled(P)
    block = P[np.ix_(is_coupled, is_coupled)]
    if (P.diagonal() < 0).any():
        return False
    mantissas, exponents = split(block)
    direction, _ = integers(np.linalg.eigh(np.ldexp(mantissas, exponents - exponents.max())).eigenvectors[:, 0])
    return bool(direction @ block @ direction >= 0 and min(matrices.to_flint(-block).charpoly().coeffs()) >= 0)


def require_semidefinite(P: ExactArray, remedy: str, name: str = "P") -> None:
    """Refuse a symmetric matrix that has a negative eigenvalue.

    An entry of the diagonal that is alone in its row is an eigenvalue. The others are those of the block that is left.
    """
    if is_clearly_semidefinite(P):
        return
    is_coupled = _is_coupled(P)
    block, unit = integers(P[np.ix_(is_coupled, is_coupled)])
    in_block = _depth(matrices.to_flint(-block).charpoly()) / unit
    alone = -fractions(P.diagonal()[~is_coupled])
    miss = max([in_block, *alone])
    if miss > 0:
        raise InputError(
            f"{name} must be positive semidefinite, but has a negative eigenvalue of about -{shortened(miss)}, beside "
            f"entries of up to {shortened(fractions(abs(P).max()).item())}. Rounding does that to a singular product "
            f"XᵀX, such as a covariance, in which X is the centred rows over √(n − 1). {remedy}"
        )


def _depth(polynomial: fmpz_poly) -> Fraction:
    """About the largest root of a monic polynomial whose roots are all real, or 0 if none is positive.

    No root is above s just when the polynomial in x + s has no negative term. By Kojima's bound, a root that is not 0
    lies between half the least and twice the greatest of 1 and the ratios of neighbouring terms.
    """

    def candidate(step: int) -> Fraction:
        """A short number near 2^(step / _STEPS)."""
        whole, part = divmod(step, _STEPS)
        return Fraction(2) ** whole * Fraction(round(2 ** (6 + part / _STEPS)), 2**6)

    def is_above_roots(s: Fraction) -> bool:
        return bool(min(fmpq_poly(polynomial)(fmpq_poly([rational(s), 1])).coeffs()) >= 0)

    if min(polynomial.coeffs()) >= 0:
        return Fraction(0)
    terms = [int(term) for term in polynomial.coeffs() if term]
    ratios = [magnitude(Fraction(lower, higher)) for lower, higher in pairwise(terms)]
    steps = range(_STEPS * (min(*ratios, 0) - 4), _STEPS * (max(*ratios, 0) + 4))
    first_above = bisect_left(steps, True, key=lambda step: is_above_roots(candidate(step)))
    return candidate(steps[first_above])
