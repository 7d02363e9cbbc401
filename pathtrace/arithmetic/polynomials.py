"""Polynomials in several variables, exactly: their factors, their signs on a box, and their values along a line."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly, fmpz, fmpz_mat, fmpz_poly

from pathtrace.arithmetic.arrays import BigIntArray

Point = tuple[fmpq, ...]
Cuboid = tuple[tuple[fmpq, fmpq], ...]
"""The two ends of each coordinate."""
Exponents = tuple[int, ...]


def ring(count: int) -> fmpq_mpoly_ctx:
    """The polynomials in so many variables."""
    return fmpq_mpoly_ctx.get(("t", count), "lex")


def terms_of(polynomial: fmpq_mpoly) -> dict[Exponents, fmpq]:
    return {tuple(map(int, powers)): term for powers, term in polynomial.terms()}


def whole_terms(polynomial: fmpq_mpoly) -> dict[Exponents, int]:
    """For one whose coefficients are integers."""
    return {powers: int(term.p) for powers, term in terms_of(polynomial).items()}


def in_integers(polynomials: Sequence[fmpq_mpoly]) -> list[fmpq_mpoly]:
    """All times the one positive number that leaves whole coefficients without a common divisor."""
    terms = [term for polynomial in polynomials for term in polynomial.coeffs()]
    scale = fmpq(math.lcm(*(int(term.q) for term in terms)), math.gcd(*(int(term.p) for term in terms)) or 1)
    return [polynomial * scale for polynomial in polynomials]


def dense_terms(polynomials: Sequence[fmpq_mpoly], least_degree: int = 0) -> BigIntArray:
    """Whole coefficients, with an axis for each variable and a last one for the polynomials."""
    degrees = np.max([list(map(int, polynomial.degrees())) for polynomial in polynomials], axis=0)
    table = np.zeros((*(np.maximum(degrees, least_degree) + 1), len(polynomials)), dtype=object)
    for place, polynomial in enumerate(polynomials):
        for powers, term in terms_of(polynomial).items():
            table[(*powers, place)] = int(term.p)
    return table


class Ratios(NamedTuple):
    """Polynomials over one that is positive inside a domain."""

    numerators: list[fmpq_mpoly]
    denominator: fmpq_mpoly


class AxisLine(NamedTuple):
    """The line through a point along one axis. Its parameter is that coordinate."""

    point: Point
    axis: int

    def at(self, value: fmpq) -> Point:
        return (*self.point[: self.axis], value, *self.point[self.axis + 1 :])

    def restricted(self, polynomial: fmpq_mpoly) -> fmpz_poly:
        """A positive multiple of a polynomial along the line."""
        others = {k: value for k, value in enumerate(self.point) if k != self.axis}
        result = fmpq_poly()
        for powers, term in polynomial.subs(others).terms():
            result[int(powers[self.axis])] = term
        return result.numer()


class Irreducible:
    """A factor over the rationals, as FLINT normalises it. These can be hashed and sorted."""

    def __init__(self, polynomial: fmpq_mpoly) -> None:
        self.polynomial = polynomial
        self.degree = int(polynomial.total_degree())
        self.degrees = tuple(map(int, polynomial.degrees()))
        self.terms = whole_terms(polynomial)
        self._key = self.degree, tuple(self.terms.items())
        self._hash = hash(self._key)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Irreducible) and self._key == other._key

    def __lt__(self, other: "Irreducible") -> bool:
        return self._key < other._key

    @cached_property
    def _dense(self) -> BigIntArray:
        return dense_terms([self.polynomial])[..., 0]

    def signs_on(self, box: Cuboid) -> tuple[int, int]:
        """Bounds on its sign in a closed box: the signs of the least and of the greatest Bernstein coefficient."""
        terms = self._dense
        for degree, ends in zip(self.degrees, box, strict=True):
            terms = np.moveaxis(terms, 0, -1) @ _to_bernstein(degree, *ends)
        return int(np.sign(terms.min())), int(np.sign(terms.max()))

    def may_vanish_on(self, box: Cuboid) -> bool:
        least, most = self.signs_on(box)
        return least <= 0 <= most


@lru_cache(2**12)
def _to_bernstein(degree: int, lo: fmpq, hi: fmpq) -> BigIntArray:
    """Row j has the terms of tʲ(1 + x)ⁿ, where t = (lo + hi·x)/(1 + x), all times one positive number."""
    unit = lo.q * hi.q
    above, below = fmpz_poly([(lo * unit).p, (hi * unit).p]), fmpz_poly([unit, unit])
    rows = (above**power * below ** (degree - power) for power in range(degree + 1))
    return np.array([[int(row[k]) for k in range(degree + 1)] for row in rows], dtype=object)


def factored(polynomial: fmpq_mpoly) -> tuple[fmpq, dict[Irreducible, int]]:
    """A constant, and the power of each factor. The zero polynomial has the constant 0."""
    constant, factors = polynomial.factor()
    return constant, {Irreducible(factor): int(power) for factor, power in factors}


def exponents_within(degrees: Sequence[int], total: int) -> Iterator[Exponents]:
    """Those with at most these degrees in each variable, and this one in all."""
    if not degrees:
        yield ()
        return
    for power in range(min(degrees[0], total) + 1):
        yield from ((power, *rest) for rest in exponents_within(degrees[1:], total - power))


def interpolated(
    values_at: Callable[[Exponents], list[fmpz]], degrees: Sequence[int], total: int, origin: Exponents
) -> list[fmpq_mpoly]:
    """Polynomials with whole coefficients and at most these degrees, from their values at points near an origin.

    The points are the origin plus each of the exponents. Newton's method takes divided differences along each axis in
    turn, and then multiplies out its basis along each.
    """
    rows = {
        powers: values_at(tuple(map(sum, zip(origin, powers, strict=True))))
        for powers in exponents_within(degrees, total)
    }
    for change in _divided_differences, _multiplied_out:
        for axis, start in enumerate(origin):
            lines = defaultdict(list)
            for powers in rows:
                lines[powers[:axis] + powers[axis + 1 :]].append(powers)
            for line in lines.values():
                matrix, divisor = change(len(line), start)
                rows.update(
                    zip(line, (matrix * fmpz_mat([rows[powers] for powers in line]) / divisor).tolist(), strict=True)
                )
    return [
        ring(len(degrees)).from_dict(dict(zip(rows, terms, strict=True))) for terms in zip(*rows.values(), strict=True)
    ]


@lru_cache(2**8)
def _divided_differences(count: int, start: int) -> tuple[fmpz_mat, int]:
    """From the values at so many integers in a row, as a matrix and its divisor."""
    divisor = math.factorial(count - 1)
    rows = [
        [(-1) ** (i + j) * math.comb(i, j) * divisor // math.factorial(i) for j in range(count)] for i in range(count)
    ]
    return fmpz_mat(rows), divisor


@lru_cache(2**8)
def _multiplied_out(count: int, start: int) -> tuple[fmpz_mat, int]:
    """Column j has the terms of (t − start)(t − start − 1)…, with j factors."""
    columns = [fmpz_poly([1])]
    for node in range(start, start + count - 1):
        columns.append(columns[-1] * fmpz_poly([-node, 1]))
    return fmpz_mat([[column[power] for column in columns] for power in range(count)]), 1
