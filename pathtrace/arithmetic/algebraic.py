"""Real algebraic numbers: an irreducible integer polynomial, and an interval that isolates one of its roots."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import total_ordering
from itertools import pairwise
from typing import TypeAlias

from flint import fmpq, fmpq_poly, fmpz, fmpz_poly

from pathtrace.arithmetic.rationals import fraction, nearest_float

Real: TypeAlias = float | Fraction | fmpz | fmpq

_SHIFT = fmpz_poly([1, 1])


def rational(value: Real) -> fmpq:
    """A number as FLINT's rational."""
    exact = fraction(value)
    return fmpq(exact.numerator, exact.denominator)


def sign(value: Real) -> int:
    return int(value > 0) - int(value < 0)


@total_ordering
class Root:
    """The one root of an irreducible `polynomial` in [lo, hi]. A rational number has lo = hi."""

    def __init__(self, polynomial: fmpz_poly, lo: fmpq, hi: fmpq) -> None:
        self.polynomial = polynomial
        self.lo, self.hi = lo, hi

    @classmethod
    def of(cls, value: Real) -> "Root":
        exact = rational(value)
        return cls(fmpz_poly([-exact.p, exact.q]), exact, exact)

    def __reduce__(self) -> tuple[object, ...]:
        # FLINT's polynomials do not pickle.
        return _root, (list(map(int, self.polynomial.coeffs())), fraction(self.lo), fraction(self.hi))

    def refine(self) -> None:
        """Halve the interval."""
        middle = (self.lo + self.hi) / 2
        if sign(self.polynomial(middle)) == sign(self.polynomial(self.lo)):
            self.lo = middle
        else:
            self.hi = middle

    def minus(self, value: Real) -> "Root":
        shift = rational(value)
        moved = composed(self.polynomial, shift, 1).numer()
        return Root(moved // moved.content(), self.lo - shift, self.hi - shift)

    def is_root_of(self, other: fmpz_poly) -> bool:
        return other(self.lo) == 0 if self.lo == self.hi else other.gcd(self.polynomial).degree() > 0

    def sign_of(self, other: fmpz_poly) -> int:
        """The sign of a polynomial at this number. If that is not 0, the interval shrinks until it has no root."""
        if self.lo == self.hi:
            return sign(other(self.lo))
        if self.is_root_of(other):
            return 0
        while _sign_changes(other, self.lo, self.hi):
            for _ in range(4):
                self.refine()
        return sign(other((self.lo + self.hi) / 2))

    def sign_beside(self, other: fmpz_poly, side: int) -> int:
        """The sign of a polynomial just above (side 1) or just below (side −1) this number, by Taylor's theorem."""
        while not other.is_zero():
            found = self.sign_of(other)
            if found:
                return found
            other = other.derivative() * side
        return 0

    def __eq__(self, other: object) -> bool:
        """Equal numbers have one irreducible polynomial, and it has a root where their intervals overlap."""
        if not isinstance(other, Root) or self.polynomial != other.polynomial:
            return False
        lo, hi = max(self.lo, other.lo), min(self.hi, other.hi)
        return lo <= hi and sign(self.polynomial(lo)) * sign(self.polynomial(hi)) <= 0

    def __hash__(self) -> int:
        return hash(tuple(self.polynomial.coeffs()))

    def __lt__(self, other: "Root") -> bool:
        if self == other:
            return False
        while self.lo <= other.hi and other.lo <= self.hi:
            max(self, other, key=lambda root: root.hi - root.lo).refine()
        return self.hi < other.lo

    def __float__(self) -> float:
        while nearest_float(self.lo) != nearest_float(self.hi):
            self.refine()
        return nearest_float(self.lo)


def _root(coefficients: list[int], lo: Fraction, hi: Fraction) -> Root:
    return Root(fmpz_poly(coefficients), rational(lo), rational(hi))


def between(below: Root, above: Root) -> Fraction:
    """A short rational number well inside the gap between two numbers."""
    while above.lo - below.hi < 4 * ((below.hi - below.lo) + (above.hi - above.lo)):
        below.refine()
        above.refine()
    return short_between(fraction(below.hi), fraction(above.lo))


def short_between(lo: Fraction, hi: Fraction) -> Fraction:
    """A dyadic number with few bits in the middle quarter of (lo, hi)."""
    gap = hi - lo
    step = Fraction(2) ** (gap.numerator.bit_length() - gap.denominator.bit_length() - 4)
    return math.floor((lo + hi) / (2 * step)) * step


def roots(polynomial: fmpz_poly, lo: fmpq, hi: fmpq) -> list[Root]:
    """The distinct roots in [lo, hi], in increasing order. The zero polynomial is given none."""
    if polynomial.degree() < 1:
        return []
    if polynomial(lo) != 0 and polynomial(hi) != 0 and not _sign_changes(polynomial, lo, hi):
        return []
    _, factors = polynomial.factor()
    return sorted(root for factor, _ in factors for root in _isolate(factor, lo, hi))


def roots_inside(polynomial: fmpz_poly, below: Root, above: Root) -> list[Root]:
    """The distinct roots strictly between two numbers, in increasing order."""
    if polynomial.degree() < 1 or not _sign_changes(polynomial, below.lo, above.hi):
        return []
    return [root for root in roots(polynomial, below.lo, above.hi) if below < root < above]


def split(intervals: Iterable[tuple[Root, Root]], polynomial: fmpz_poly) -> list[tuple[Root, Root]]:
    """Cut open intervals at the roots of a polynomial."""
    return [piece for lo, hi in intervals for piece in pairwise([lo, *roots_inside(polynomial, lo, hi), hi])]


def composed(polynomial: fmpz_poly, offset: int | fmpq, slope: int | fmpq) -> fmpq_poly:
    """polynomial(offset + slope · t)."""
    return fmpq_poly(polynomial)(fmpq_poly([offset, slope]))


def _isolate(factor: fmpz_poly, lo: fmpq, hi: fmpq) -> Iterator[Root]:
    """The roots of an irreducible polynomial, by bisection. Above degree 1 none is rational, so none is on a cut."""
    if factor.degree() == 1:
        value = fmpq(-factor[0], factor[1])
        if lo <= value <= hi:
            yield Root.of(value)
        return
    pending = [(lo, hi)]
    while pending:
        lo, hi = pending.pop()
        changes = _sign_changes(factor, lo, hi)
        if changes == 1:
            yield Root(factor, lo, hi)
        elif changes:
            pending += [(lo, (lo + hi) / 2), ((lo + hi) / 2, hi)]


def _sign_changes(polynomial: fmpz_poly, lo: fmpq, hi: fmpq) -> int:
    """Descartes' bound on the number of roots in (lo, hi), which is exact when it is 0 or 1."""
    on_unit_interval = composed(polynomial, lo, hi - lo).numer()
    # Reversing the terms takes the roots in (0, 1) to (1, ∞), and the shift takes those to (0, ∞).
    above_one = fmpz_poly(on_unit_interval.coeffs()[::-1])
    signs = [term > 0 for term in above_one(_SHIFT).coeffs() if term != 0]
    return sum(left != right for left, right in pairwise(signs))
