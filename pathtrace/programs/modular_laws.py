"""The law of an active set modulo a prime, at one fixed point and along some fixed lines.

That is far cheaper than the exact law, and its conclusions go one way. What is not 0 modulo a prime is not 0, what
differs there differs, and what does not factor there does not factor. Anything else is left to the exact law.
"""

from functools import cache, cached_property

import numpy as np
from flint import fmpq_mpoly, nmod_mat, nmod_poly

from pathtrace.arithmetic.arrays import BigIntArray, IntArray
from pathtrace.arithmetic.matrices import to_flint
from pathtrace.arithmetic.polynomials import Ratios, terms_of
from pathtrace.programs.pencils import ReducedSet, load_degree, slope_rank

# Sums of 2^13 products of two residues fit in 64 bits.
PRIME = 2**25 - 39
# On each line, a polynomial that has no factor shows that it has none of degree 1 with a chance of about 1/e.
_LINES = 48

Residues = tuple[int, ...]


@cache
def _lines(dimension: int) -> IntArray:
    """For each line, the rows (1, t) at τ = 0 and their rates. The fixed point is where the first line starts."""
    lines = np.random.default_rng(0).integers(1, PRIME, (_LINES, 2, dimension + 1))
    lines[:, :, 0] = 1, 0
    return lines


def _residues(table: BigIntArray) -> IntArray:
    return (table % PRIME).astype(np.int64)


def _modular(matrix: IntArray) -> nmod_mat:
    return nmod_mat(to_flint(matrix), PRIME)


def _monic(polynomial: nmod_poly) -> Residues:
    return tuple(int(term / polynomial.leading_coefficient()) for term in polynomial.coeffs())


def _along_first_line(polynomial: fmpq_mpoly) -> nmod_poly:
    """For whole coefficients."""
    coordinates = [nmod_poly(terms, PRIME) for terms in _lines(polynomial.context().nvars())[0, :, 1:].T.tolist()]
    total = nmod_poly([], PRIME)
    for powers, term in terms_of(polynomial).items():
        product = nmod_poly([term.p], PRIME)
        for coordinate, power in zip(coordinates, powers, strict=True):
            product *= coordinate**power
        total += product
    return total


def polynomial_fingerprint(polynomial: fmpq_mpoly) -> Residues:
    """For whole coefficients without a common divisor. It is what `ModularLaw.fingerprint` gives for any multiple."""
    return _monic(_along_first_line(polynomial))


def formula_fingerprint(theta: Ratios) -> Residues:
    """For θ in lowest terms. It is what `ModularLaw.theta` gives for the same formula."""
    denominator = _along_first_line(theta.denominator)[0]
    return tuple(int(_along_first_line(top)[0] / denominator) for top in theta.numerators) if denominator else ()


class ModularLaw:
    def __init__(self, reduced: ReducedSet) -> None:
        self._reduced, self._lines = reduced, _lines(reduced.width - 1)
        self._equations, self._slacks = _residues(reduced.equations), _residues(reduced.slacks)

    @cached_property
    def _unknowns(self) -> IntArray | None:
        """(1, t, y) at the fixed point, or None if the Hessian is singular there."""
        point, width = self._lines[0, 0], self._reduced.width
        equations = np.tensordot(point, self._equations, 1) % PRIME
        try:
            y = _modular(equations[:, width:]).solve(_modular(-equations[:, :width] @ point[:, None]))
        except ZeroDivisionError:
            return None
        return np.array([*point, *map(int, y.entries())])

    def _values(self, table: IntArray) -> IntArray:
        assert self._unknowns is not None
        return self._lines[0, 0] @ (table @ self._unknowns % PRIME) % PRIME

    @cached_property
    def is_plain(self) -> bool:
        """True only if the states are an active set, and no slack is 0 everywhere."""
        has_units = self._reduced.x.denominator % PRIME != 0
        return has_units and self._unknowns is not None and bool(self._values(self._slacks).all())

    def theta(self) -> Residues:
        """At the fixed point, for a plain law."""
        x = self._reduced.x[:, : self._reduced.pencil.program.central.shown]
        return tuple((self._values(_residues(x.numerators)) * pow(x.denominator, -1, PRIME) % PRIME).tolist())

    def fingerprint(self, place: int) -> Residues | None:
        """That of one slack's numerator, if that is proved to have no factor, even over the complex numbers.

        Where it has its greatest possible degree on a line, so has each factor. The degree of a factor is then a sum of
        degrees of factors on that line. If no such sum suits all lines, there is no factor modulo the prime. Factors
        over an extension would be conjugate, and so would all pass through any simple root.
        """
        reduced, axes = self._reduced, list(range(1, self._reduced.width))
        bordered = np.concatenate([reduced.equations, reduced.slacks[:, [place]]], axis=1)
        first = self._numerator(place, 0)
        is_full = first.degree() == reduced.size + load_degree(bordered, axes)
        if not is_full and first.degree() != slope_rank(bordered, axes) + load_degree(bordered, axes):
            return None
        proper_sums, has_simple_root = 2 ** first.degree() - 2, False
        for line in range(_LINES if first.degree() > 0 else 0):
            numerator = self._numerator(place, line) if line else first
            if numerator.degree() == first.degree():
                _, factors = numerator.factor()
                sums = 1
                for factor in (factor for factor, power in factors for _ in range(power)):
                    sums |= sums << factor.degree()
                proper_sums &= sums
                has_simple_root |= any(factor.degree() == power == 1 for factor, power in factors)
            if has_simple_root and not proper_sums:
                return _monic(first)
        return None

    def _numerator(self, place: int, line: int) -> nmod_poly:
        """det H times a slack along a line, up to a constant, or 0 if that vanishes at τ = 0.

        It is the determinant of the equations bordered by the slack. Their last column is quadratic in τ, and one more
        row and column make it linear. Then det(A + τB) is det A times the reversed characteristic polynomial of −A⁻¹B.
        """
        width, size = self._reduced.width, self._reduced.size + 1
        bordered = np.concatenate([self._equations, self._slacks[:, [place]]], axis=1)
        by_powers = np.tensordot(self._lines[line], bordered, 1) % PRIME
        loads = by_powers[:, :, :width] @ self._lines[line].T
        A, B = pencil = np.zeros((2, size + 1, size + 1), dtype=np.int64)
        pencil[:, :size, : size - 1] = by_powers[:, :, width:]
        A[:size, -2], B[:size, -2], B[:size, -1] = loads[0, :, 0], loads[0, :, 1] + loads[1, :, 0], loads[1, :, 1]
        A[-1, -1], B[-1, -2] = 1, -1
        try:
            return _modular(A).solve(_modular(-B % PRIME)).charpoly().reverse()
        except ZeroDivisionError:
            return nmod_poly([], PRIME)
