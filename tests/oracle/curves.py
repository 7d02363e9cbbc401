"""Paths, and the elastic net's plane, by cutting each pattern's range at every root that could matter.

A root is named by its minimal polynomial, and placed by a certified enclosure. Whatever is nearer to zero than
`_TINY` is proved to be zero by a division of polynomials, or else an assertion fails: nothing rests on the precision.
"""

from functools import lru_cache
from itertools import combinations, pairwise, product
from typing import NamedTuple

from flint import ctx, fmpq, fmpq_poly, fmpz_poly

from tests.oracle.conditions import NotUnique

_BITS = 700
_TINY = fmpq(1, 2**400)


class Point(NamedTuple):
    value: fmpq
    minimal: tuple


def _rational(value):
    return Point(value, (-value.p, value.q))


@lru_cache(maxsize=10_000)
def _real_roots(minimal):
    if len(minimal) == 2:
        return [_rational(fmpq(-minimal[0], minimal[1]))]
    with ctx.workprec(_BITS):
        balls = [root.real for root, _ in fmpz_poly(list(minimal)).complex_roots() if root.imag == 0]
    assert all(_exactly(ball.rad()) < _TINY / 2**100 for ball in balls)
    return [Point(_exactly(ball.mid()), minimal) for ball in balls]


def _exactly(number):
    mantissa, exponent = number.man_exp()
    return mantissa * fmpq(2) ** int(exponent)


def _gaps(polynomials, lo, hi):
    """The intervals between consecutive roots, each with a short rational inside."""
    factors = {
        tuple(factor.coeffs())
        for polynomial in polynomials
        if lo < 0 or len({entry > 0 for entry in polynomial.coeffs() if entry}) > 1
        for factor, _ in polynomial.numer().factor()[1]
    }
    roots = (root for factor in factors for root in _real_roots(factor))
    points = sorted({_rational(lo), _rational(hi), *(root for root in roots if lo - _TINY < root.value < hi + _TINY)})
    for start, end in pairwise(points):
        assert end.value - start.value > _TINY
        scale = (4 / (end.value - start.value)).ceil()
        yield start, end, fmpq((start.value * scale).floor() + 2, scale)


def survey_path(cells, lo, hi):
    """The pattern of each piece in turn, and the knots, for cells given as polynomials in t."""
    intervals = sorted(
        (start, end, pattern)
        for pattern, polynomials in cells.items()
        for start, end, t in _gaps(polynomials, lo, hi)
        if all(polynomial(t) >= 0 for polynomial in polynomials)
    )
    if any(second[0] < first[1] for first, second in pairwise(intervals)):
        raise NotUnique
    assert [start for start, _, _ in intervals] + [_rational(hi)] == [_rational(lo)] + [end for _, end, _ in intervals]
    changes = [second for first, second in pairwise(intervals) if first[2] != second[2]]
    return [pattern for _, _, pattern in intervals[:1] + changes], [start.value for start, _, _ in changes]


class Patch(NamedTuple):
    """A part of a region: bottom < α₂ < top, between two curves α₁ = numerator / denominator."""

    pattern: tuple
    bottom: Point
    top: Point
    left: tuple
    right: tuple


def survey_plane(cells, lo, hi):
    """The regions, the adjacent pairs and the number of curves, for cells given as pairs (P, Q)."""
    walls = [(fmpq_poly([-lo[0]]), fmpq_poly([1])), (fmpq_poly([hi[0]]), fmpq_poly([-1]))]
    patches = [patch for pattern, cell in cells.items() for patch in _patches(pattern, walls + cell, lo[1], hi[1])]
    pairs, curves = set(), set()
    for first, second in product(patches, repeat=2):
        if first.pattern != second.pattern and (curve := _shared_curve(first, second)):
            pairs.add(frozenset((first.pattern, second.pattern)))
            curves.add(curve)
    return list(dict.fromkeys(patch.pattern for patch in patches)), pairs, len(curves)


def _patches(pattern, functions, lo, hi):
    crossings = [P * other_Q - other_P * Q for (P, Q), (other_P, other_Q) in combinations(functions, 2)]
    for bottom, top, alpha2 in _gaps(crossings, lo, hi):
        values = [(P(alpha2), Q(alpha2), k) for k, (P, Q) in enumerate(functions)]
        start, left = max((-constant / slope, k) for constant, slope, k in values if slope > 0)
        end, right = min((-constant / slope, k) for constant, slope, k in values if slope < 0)
        if start < end and all(constant >= 0 for constant, slope, _ in values if slope == 0):
            yield Patch(pattern, bottom, top, _lowest_terms(*functions[left]), _lowest_terms(*functions[right]))


def _lowest_terms(P, Q):
    common = P.gcd(Q) * Q.leading_coefficient()
    return -P // common, Q // common


def _shared_curve(first, second):
    """The name of the curve along which the second patch lies to the right of the first, or on top of it."""
    if first.right == second.left and max(first.bottom, second.bottom) < min(first.top, second.top):
        return str(first.right)
    ends = product((first.left, second.left), (first.right, second.right))
    if first.top == second.bottom and all(_is_before(left, right, first.top) for left, right in ends):
        return first.top
    return None


def _is_before(left, right, row):
    if (right[0] * left[1] - left[0] * right[1]) % fmpq_poly(list(row.minimal)) == 0:
        return False
    width = right[0](row.value) / right[1](row.value) - left[0](row.value) / left[1](row.value)
    assert abs(width) > _TINY
    return width > 0
