"""Polynomials in the domain's coordinates t, rewritten in those of the cube, where t = lo + (hi − lo)·x."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_poly

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import fractions, integers
from pathtrace.domains import Domain, Segment
from pathtrace.verification.claim import Polynomial


class TooHigh(Exception):
    """A polynomial has a term that no true one has."""


class Coordinates:
    """The map from the cube onto a domain."""

    def __init__(self, domain: Domain, dimension: int) -> None:
        ends = (0, 1) if isinstance(domain, Segment) else (domain.lo, domain.hi)
        is_free = np.less(*ends)  # a box may hold some hyperparameters, which are no coordinates
        lo, hi = (fractions(np.broadcast_to(np.asarray(end)[is_free], dimension)) for end in ends)
        self.dimension, self._lo, self._lengths = dimension, lo, hi - lo
        self._axes = [fmpq_poly([_rational(a), _rational(b - a)]) for a, b in zip(lo, hi, strict=True)]
        self._monomials = [tuple(row) for row in np.eye(dimension + 1, dimension, -1, dtype=int).tolist()]
        (self._offsets, self._slopes), self._unit = integers(np.array([lo, hi - lo]))

    def last_on_cube(self, t: Fraction) -> Fraction:
        """The last coordinate of the cube, given that of t."""
        return (t - self._lo[-1]) / self._lengths[-1]

    def affine(self, polynomials: Sequence[Polynomial]) -> Array:
        """The constant and the slopes of each polynomial, all times one positive number."""
        if not set().union(*polynomials) <= set(self._monomials):
            raise TooHigh
        rows = np.array([[terms.get(powers, 0) for terms in polynomials] for powers in self._monomials], dtype=object).T
        return np.column_stack([rows[:, 0] * self._unit + rows[:, 1:] @ self._offsets, rows[:, 1:] * self._slopes])

    def curved(self, terms: Polynomial) -> tuple[fmpq_poly, fmpq_poly]:
        """P and Q such that the polynomial is P(y) + x₁Q(y), for the last coordinate y. In one dimension Q is 0."""
        constant, slope = fmpq_poly(), fmpq_poly()
        for (*others, power), coefficient in terms.items():
            if len(others) != self.dimension - 1 or others not in ([], [0], [1]) or power < 0:
                raise TooHigh
            (slope if any(others) else constant)[power] = coefficient
        constant, slope = constant(self._axes[-1]), slope(self._axes[-1])
        return constant + self._axes[0][0] * slope, self._axes[0][1] * slope


def _rational(value: Fraction) -> fmpq:
    return fmpq(value.numerator, value.denominator)
