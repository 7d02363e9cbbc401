"""Which signs a polynomial takes on a part of a rectangle that other polynomials' signs define, decided exactly.

Every polynomial is a product of irreducible curves, and so are the rectangle's walls. A vertex is a point at which
two curves meet, or at which one has f = ∂f/∂y = 0. A connected set on which all curves keep their signs has vertices at
the left and right ends of its closure, since it could be continued past any other point. So it is a vertex, or it meets
every vertical line between two consecutive vertices' x, or it is vertical and the same holds for y. Those lines reduce
the question to roots in one variable, and find arcs and single points as surely as areas.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, pairwise
from typing import NamedTuple

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly

from pathtrace.arithmetic.algebraic import Root, between, rational, roots, sign

RING = fmpq_mpoly_ctx.get(("x", "y"))
X, Y = RING.gens()
_U = fmpq_poly([0, 1])


class _Curve:
    """An irreducible monic polynomial. A rectangle makes each one once, so curves are compared by identity."""

    def __init__(self, polynomial: fmpq_mpoly) -> None:
        self.polynomial, self.rows = polynomial, _rows(polynomial)
        self.is_vertical = len(self.rows) == 1

    def along(self, x: fmpq_poly, y: fmpq_poly) -> fmpq_poly:
        value = fmpq_poly()
        for row in reversed(self.rows):
            value = value * y + row(x)
        return value


class Factored(NamedTuple):
    """A polynomial, up to a positive constant."""

    sign: int
    powers: tuple[tuple[_Curve, int], ...]


@dataclass(eq=False)
class Point:
    """(x(u), y(u)), for a real algebraic number u."""

    u: Root
    x: fmpq_poly
    y: fmpq_poly
    known: dict[_Curve, int] = field(default_factory=dict)

    def sign(self, polynomial: Factored) -> int:
        for curve, _ in polynomial.powers:
            if curve not in self.known:
                self.known[curve] = self.u.sign_of((curve.along(self.x, self.y) % self.u.polynomial).numer())
        return polynomial.sign * math.prod(self.known[curve] ** power for curve, power in polynomial.powers)


class _Vertex(NamedTuple):
    """A common zero of two curves, or of one and its derivative. `xs` has its x and, on a vertical, `ys` its y."""

    curves: tuple[_Curve, _Curve]
    point: Point
    xs: list[Root]
    ys: list[Root]


class Rectangle:
    """[lo, hi], with the curves and vertices that have been met in it."""

    def __init__(self, lo: list[fmpq], hi: list[fmpq]) -> None:
        self.lo, self.hi = lo, hi
        self._curves: dict[str, _Curve] = {}
        self._vertices: dict[frozenset[_Curve], list[_Vertex]] = {}

    def whole(self) -> "Part":
        walls = [self.factored(wall) for wall in (X - self.lo[0], self.hi[0] - X, Y - self.lo[1], self.hi[1] - Y)]
        sides = [wall.powers[0][0] for wall in walls]
        vertices = tuple(vertex for f in sides[:2] for g in sides[2:] for vertex in self.vertices(f, g))
        return Part(self, tuple((wall, frozenset({0, 1})) for wall in walls), vertices)

    def factored(self, polynomial: fmpq_mpoly) -> Factored:
        _, factors = polynomial.factor()
        monic = [(factor / factor.leading_coefficient(), int(power)) for factor, power in factors]
        powers = tuple((self._curves.setdefault(str(factor), _Curve(factor)), power) for factor, power in monic)
        return Factored(sign(polynomial.leading_coefficient()), powers)

    def vertices(self, first: _Curve, second: _Curve) -> list[_Vertex]:
        """Where two curves meet or, if they are the same, where it is singular or turns back."""
        key = frozenset((first, second))
        if key not in self._vertices:
            f = first.polynomial
            g = f.derivative("y") if first is second else second.polynomial
            points = [] if first.is_vertical and second.is_vertical else self._common_zeros(f, g)
            xs = self._shadow(f, g, 0) if points else []
            ys = self._shadow(f, g, 1) if points and (first.is_vertical or second.is_vertical) else []
            self._vertices[key] = [_Vertex((first, second), point, xs, ys) for point in points]
        return self._vertices[key]

    def _shadow(self, f: fmpq_mpoly, g: fmpq_mpoly, axis: int) -> list[Root]:
        """Numbers among which is this coordinate of each common zero in the rectangle."""
        resultant = f.resultant(g, "yx"[axis]).compose(X, X)
        return roots(_rows(resultant)[0].numer(), self.lo[axis], self.hi[axis])

    def _common_zeros(self, f: fmpq_mpoly, g: fmpq_mpoly) -> list[Point]:
        """They are finitely many, so some u = x + shear · y tells them all apart."""
        attempts = (self._zeros_by_shear(f, g, shear) for shear in count())
        return next(points for points in attempts if points is not None)

    def _zeros_by_shear(self, f: fmpq_mpoly, g: fmpq_mpoly, shear: int) -> list[Point] | None:
        """The common zeros whose u = x + shear · y is in the rectangle's range, or None if two of them share a u.

        Each such u is a root of the resultant. Over ℚ(u), the roots of the polynomials' gcd are the y of the zeros
        there. So there is just one if the gcd is a power (Y − y)ⁿ, and its second coefficient then gives y.
        """
        F, G = (each.compose(X - shear * Y, Y) for each in (f, g))
        least, most = (x + shear * y for x, y in (self.lo, self.hi))
        [resultant] = _rows(F.resultant(G, "y"))
        points = []
        for u in roots(resultant.numer(), least, most):
            modulus = fmpq_poly(u.polynomial)
            common = _gcd(_rows(F), _rows(G), modulus)
            degree = len(common) - 1
            if degree == 0:
                continue
            y = -common[-2] / degree
            power = [math.comb(degree, k) * (-y) ** (degree - k) % modulus for k in range(degree + 1)]
            if common != power:
                return None
            points.append(Point(u, _U - shear * y, y))
        return points


@dataclass(frozen=True, eq=False)
class Part:
    """The points at which each polynomial of `conditions` has one of its signs.

    `vertices` are those that meet the conditions if 0 is allowed too. A curve with none misses the part's closure.
    """

    rectangle: Rectangle
    conditions: tuple[tuple[Factored, frozenset[int]], ...]
    vertices: tuple[_Vertex, ...]

    def cut(self, polynomial: Factored) -> "Part":
        """The same set, with `samples` that show every sign which the polynomial takes on it."""
        part = self
        for curve, _ in polynomial.powers:
            if curve not in part._curves:
                found = (vertex for other in (curve, *part._curves) for vertex in self.rectangle.vertices(curve, other))
                near = tuple(vertex for vertex in found if self._holds(vertex.point, {0}))
                if near:
                    part = Part(self.rectangle, self.conditions, part.vertices + near)
        return part

    def where(self, polynomial: Factored, signs: frozenset[int]) -> "Part":
        """The points at which a polynomial, by which this part has been cut, has one of these signs."""
        vertices = tuple(vertex for vertex in self.vertices if vertex.point.sign(polynomial) in {0, *signs})
        return Part(self.rectangle, ((polynomial, signs), *self.conditions), vertices)

    @cached_property
    def samples(self) -> list[Point]:
        """A point of each connected set, within the part, on which the curves keep their signs."""
        points = [vertex.point for vertex in self.vertices]
        for xs in pairwise(sorted({x for vertex in self.vertices for x in vertex.xs})):
            points += self._on_line(1, fmpq_poly([rational(between(*xs))]), _U)
        for ys in pairwise(sorted({y for vertex in self.vertices for y in vertex.ys})):
            points += self._on_line(0, _U, fmpq_poly([rational(between(*ys))]))
        return [point for point in points if self._holds(point, set())]

    @cached_property
    def _curves(self) -> list[_Curve]:
        return list(dict.fromkeys(curve for vertex in self.vertices for curve in vertex.curves))

    def _holds(self, point: Point, also: set[int]) -> bool:
        return all(point.sign(polynomial) in signs | also for polynomial, signs in self.conditions)

    def _on_line(self, axis: int, x: fmpq_poly, y: fmpq_poly) -> Iterator[Point]:
        """The crossings of a vertical line and the gaps between them, or where a horizontal one crosses verticals."""
        lo, hi = self.rectangle.lo[axis], self.rectangle.hi[axis]
        curves = (curve for curve in self._curves if axis or curve.is_vertical)
        crossings = sorted({u for curve in curves for u in roots(curve.along(x, y).numer(), lo, hi)})
        gaps = [Root.of(between(*ends)) for ends in pairwise(crossings)] if axis else []
        return (Point(u, x, y) for u in gaps + crossings)


def _rows(polynomial: fmpq_mpoly) -> list[fmpq_poly]:
    """The coefficient of each power of y, as a polynomial in x."""
    rows = [fmpq_poly() for _ in range(max(polynomial.degrees()[1], 0) + 1)]
    for (i, j), coefficient in polynomial.terms():
        rows[j][i] = coefficient
    return rows


def _gcd(f: list[fmpq_poly], g: list[fmpq_poly], modulus: fmpq_poly) -> list[fmpq_poly]:
    """Euclid's algorithm for polynomials in y over the field ℚ[u]/modulus. The result is monic."""
    f, g = _monic(f, modulus), _monic(g, modulus)
    while g:
        while len(f) >= len(g):
            shift = len(f) - len(g)
            f = f[:shift] + [(a - f[-1] * b) % modulus for a, b in zip(f[shift:-1], g, strict=False)]
        f, g = g, _monic(f, modulus)
    return f


def _monic(rows: list[fmpq_poly], modulus: fmpq_poly) -> list[fmpq_poly]:
    rows = [row % modulus for row in rows]
    while rows and rows[-1].is_zero():
        rows.pop()
    inverse = rows[-1].xgcd(modulus)[1] if rows else None
    return [row * inverse % modulus for row in rows]
