"""Real algebraic numbers in [0, 1], and the division of that interval into slabs on which a proof stays valid.

Roots are isolated by bisection and Descartes' rule of signs. Each is made once, from its irreducible polynomial, so
two roots are equal only if they are the same object, and otherwise narrowing their intervals will part them.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Generic, TypeVar

from flint import fmpq, fmpq_poly, fmpz_poly

Finding = TypeVar("Finding")


@dataclass(eq=False)
class UnitRoot:
    """The one root of an irreducible polynomial strictly between lo and hi, or the rational lo = hi."""

    polynomial: fmpz_poly
    lo: fmpq
    hi: fmpq

    @classmethod
    def rational(cls, value: fmpq | Fraction) -> "UnitRoot":
        """A rational number."""
        value = fmpq(value.numerator, value.denominator)
        return cls(fmpz_poly([-value.p, value.q]), value, value)

    def __lt__(self, other: "UnitRoot") -> bool:
        if self is other:
            return False
        while self.lo < other.hi and other.lo < self.hi:
            _narrow_the_wider(self, other)
        return self.lo < other.hi

    def narrow(self) -> None:
        """Halve the interval."""
        middle = (self.lo + self.hi) / 2
        if (self.polynomial(middle) > 0) == (self.polynomial(self.lo) > 0):
            self.lo = middle
        else:
            self.hi = middle

    def sign_of(self, polynomial: fmpz_poly) -> int:
        """The sign of a polynomial at this number.

        It is 0 just for a multiple of the irreducible polynomial. Any other has no root in a narrow enough interval.
        """
        if fmpq_poly(polynomial) % self.polynomial == 0:
            return 0
        while self.lo < self.hi and _sign_changes(polynomial, self.lo, self.hi):
            self.narrow()
        return 1 if polynomial((self.lo + self.hi) / 2) > 0 else -1


class UnitInterval:
    """Finds the roots of polynomials strictly between 0 and 1."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, ...], list[UnitRoot]] = {}

    def roots(self, polynomials: Iterable[fmpz_poly]) -> list[UnitRoot]:
        """The distinct roots of those polynomials that are not zero, in order."""
        found: set[UnitRoot] = set()
        for polynomial in polynomials:
            if _sign_changes(polynomial, fmpq(0), fmpq(1)):
                _, factors = polynomial.factor()
                for factor, _ in factors:
                    found.update(self._roots_of_irreducible(factor))
        return sorted(found)

    def _roots_of_irreducible(self, factor: fmpz_poly) -> list[UnitRoot]:
        key = tuple(factor.coeffs())
        if key not in self._known:
            self._known[key] = list(_isolate(factor))
        return self._known[key]


def _isolate(factor: fmpz_poly) -> Iterator[UnitRoot]:
    """The roots of an irreducible polynomial. Above degree 1 none is rational, so none is the end of an interval."""
    if factor.degree() == 1:
        root = fmpq(-factor[0], factor[1])
        if 0 < root < 1:
            yield UnitRoot.rational(root)
        return
    pending = [(fmpq(0), fmpq(1))]
    while pending:
        lo, hi = pending.pop()
        changes = _sign_changes(factor, lo, hi)
        if changes == 1:
            yield UnitRoot(factor, lo, hi)
        elif changes:
            middle = (lo + hi) / 2
            pending += [(lo, middle), (middle, hi)]


def _sign_changes(polynomial: fmpz_poly, lo: fmpq, hi: fmpq) -> int:
    """Descartes' bound on the number of roots strictly between lo and hi, which is exact if it is 0 or 1."""
    on_unit_interval = polynomial(fmpq_poly([lo, hi - lo])).numer()
    # Reversing the coefficients takes a root x to 1/x, and the shift takes that to 1/x − 1 > 0.
    on_half_line = fmpz_poly(on_unit_interval.coeffs()[::-1])(fmpz_poly([1, 1]))
    signs = [coefficient > 0 for coefficient in on_half_line.coeffs() if coefficient]
    return sum(a != b for a, b in pairwise(signs))


@dataclass(frozen=True)
class ProvedSlab(Generic[Finding]):
    """Something that is true for every y strictly between `start` and the start of the next slab."""

    start: UnitRoot
    finding: Finding


def slabs(examine: Callable[[fmpq], tuple[Finding, Iterable[list[UnitRoot]]]]) -> list[ProvedSlab[Finding]]:
    """Divide 0 < y < 1 into slabs, in order.

    `examine(y)` returns a finding and sorted lists of roots. Unless y is one of them, the finding must hold between
    the two roots nearest to y. Each gap is examined at one point, and what that leaves of it ends at roots. There must
    be finitely many roots in all, and so the gaps run out.
    """
    done = []
    gaps = [(UnitRoot.rational(fmpq(0)), UnitRoot.rational(fmpq(1)))]
    while gaps:
        lo, hi = gaps.pop()
        y = _between(lo, hi)
        finding, roots = examine(y.lo)
        start, end = _nearest(y, lo, hi, roots)
        if y < end:
            done.append(ProvedSlab(start, finding))
        else:  # y is the root `end`, so nothing is learnt, but the gap is split there
            start = end
        if start is not lo:
            gaps.append((lo, start))
        if end is not hi:
            gaps.append((end, hi))
    return sorted(done, key=lambda slab: slab.start)


def _between(lo: UnitRoot, hi: UnitRoot) -> UnitRoot:
    """A rational strictly between two different numbers."""
    while lo.hi >= hi.lo:
        _narrow_the_wider(lo, hi)
    return UnitRoot.rational((lo.hi + hi.lo) / 2)


def _narrow_the_wider(first: UnitRoot, second: UnitRoot) -> None:
    max(first, second, key=lambda root: root.hi - root.lo).narrow()


def _nearest(y: UnitRoot, start: UnitRoot, end: UnitRoot, lists: Iterable[list[UnitRoot]]) -> tuple[UnitRoot, UnitRoot]:
    """Shrink an interval about y to the last root below y and the first that is not."""
    for roots in lists:
        below = bisect_left(roots, y)
        if below > 0:
            start = max(start, roots[below - 1])
        if below < len(roots):
            end = min(end, roots[below])
    return start, end
