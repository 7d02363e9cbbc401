"""Polynomials in the domain's coordinates t, rewritten in those of the cube, where t = lo + (hi − lo)·x."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mpoly, fmpq_poly

from pathtrace.arithmetic.arrays import BigIntArray, RationalArray
from pathtrace.arithmetic.rationals import fractions, integers
from pathtrace.domains import Domain, Segment
from pathtrace.verification.claim import Polynomial


class DegreeTooHigh(Exception):
    """A claimed polynomial has a term that no true one has."""


class Coordinates:
    """The map from the cube onto a domain."""

    def __init__(self, domain: Domain, dimension: int) -> None:
        ends = (0, 1) if isinstance(domain, Segment) else (domain.lo, domain.hi)
        is_free = np.less(*ends)  # a box may hold some hyperparameters, which are no coordinates
        lo, hi = (fractions(np.broadcast_to(np.asarray(end)[is_free], dimension)) for end in ends)
        self.dimension = dimension
        self._lo, self._lengths = lo, hi - lo
        # Each tᵢ as a polynomial in xᵢ, and again as (offsetᵢ + slopeᵢ·xᵢ) / unit in integers.
        self._axes = [fmpq_poly([_rational(a), _rational(b - a)]) for a, b in zip(lo, hi, strict=True)]
        whole, self._unit = integers(np.array([lo, hi - lo]))
        self._offsets, self._slopes = whole
        # The exponents of 1, t₁, t₂, …
        self._monomials = [tuple(row) for row in np.eye(dimension + 1, dimension, -1, dtype=int).tolist()]

    def last_on_cube(self, t: Fraction) -> Fraction:
        """The last coordinate of the cube, given that of t."""
        return (t - self._lo[-1]) / self._lengths[-1]

    def point_on_cube(self, t: RationalArray) -> tuple[fmpq, ...]:
        return tuple(map(_rational, (t - self._lo) / self._lengths))

    def on_cube(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        variables = zip(self._axes, polynomial.context().gens(), strict=True)
        return polynomial.compose(*(axis[0] + axis[1] * x for axis, x in variables))

    def affine(self, polynomials: Sequence[Polynomial]) -> BigIntArray:
        """The constant and the slopes in x of each polynomial, all times one positive number."""
        if not set().union(*polynomials) <= set(self._monomials):
            raise DegreeTooHigh
        in_t = np.array([[terms.get(powers, 0) for terms in polynomials] for powers in self._monomials], dtype=object).T
        constants, slopes = in_t[:, 0], in_t[:, 1:]
        return np.column_stack([constants * self._unit + slopes @ self._offsets, slopes * self._slopes])

    def curved(self, terms: Polynomial) -> tuple[fmpq_poly, fmpq_poly]:
        """P and Q such that the polynomial is P(y) + x₁Q(y), for the last coordinate y. In one dimension Q is 0."""
        # First it is written as constant + t₁·slope, with both of them polynomials in the last coordinate of t.
        constant, slope = fmpq_poly(), fmpq_poly()
        for (*others, power), coefficient in terms.items():
            if len(others) != self.dimension - 1 or others not in ([], [0], [1]) or power < 0:
                raise DegreeTooHigh
            if others == [1]:
                slope[power] = coefficient
            else:
                constant[power] = coefficient
        first, last = self._axes[0], self._axes[-1]
        constant, slope = constant(last), slope(last)
        return constant + first[0] * slope, first[1] * slope


def _rational(value: Fraction) -> fmpq:
    return fmpq(value.numerator, value.denominator)
