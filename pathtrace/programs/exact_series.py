"""A pattern's slacks and squared loss on a zone, as series that are worked out exactly and rounded last.

Nothing is lost to cancellation before that rounding. So the errors are small against the loss on the zone itself,
however small that is, and however ill-conditioned the data are.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from flint import fmpq_poly
from scipy.linalg import solve_triangular, toeplitz

from pathtrace.arithmetic.algebraic import rational
from pathtrace.arithmetic.arrays import BigIntArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.rationals import integers, ratio, ratios
from pathtrace.certify.tuning import quotient_error
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import AffineLaws, CurvedLaw, CurvedLaws
from pathtrace.programs.series import Polynomials
from pathtrace.programs.zones import Zone

SquaredLoss = Callable[[BigIntArray, BigIntArray], tuple[BigIntArray, int]]
"""From a matrix z and a vector of loads, integers F and n with sᵀFs / n = ‖Xzs − y (loads @ s)‖²."""

_ONE = fmpq_poly([1])
_FROM_LOW_END = fmpq_poly([1, 1])
_ON_UNIT_INTERVAL = fmpq_poly([-1, 2])


class Expansion(NamedTuple):
    """One pattern's slacks and loss on a zone, and whether its region may have interior there."""

    slacks: Polynomials
    loss: Polynomials
    has_interior: bool


def scaled_rows(rows: BigIntArray) -> FloatArray:
    """Each row over a power of two that brings it below 1, rounded once."""
    sizes = np.array([max(map(abs, row)).bit_length() for row in rows], dtype=int)
    return ratios(rows, 1, -sizes[:, None])


def affine_series(
    program: BoxProgram, pattern: IntArray, zones: Iterable[Zone], loss: SquaredLoss
) -> Iterator[Expansion]:
    """At a fixed ridge, where each series is one term."""
    law = AffineLaws(program)(pattern)
    loads = np.zeros(law.z.shape[1], dtype=object)
    loads[0] = law.denominator
    form, unit = loss(law.z, loads)
    # Most slacks are positive all over the domain, or unused. The constant 1 stands for each of those.
    corners, _ = integers(np.array([np.append(1, program.lo), np.append(1, program.hi)]))
    least = np.minimum(law.slacks * corners[0], law.slacks * corners[1]).sum(axis=1)
    needed = np.flatnonzero(least < 0)
    for zone in zones:
        points, scale = integers(zone.middle)
        slacks = np.zeros((len(law.slacks), len(points)))
        slacks[:, 0] = 1
        slacks[needed] = scaled_rows(law.slacks[needed] @ points.T)
        entries = ratios(points @ form @ points.T, unit * (law.denominator * scale) ** 2)
        yield Expansion(_constants(slacks), _constants(entries), True)


def _constants(values: FloatArray) -> Polynomials:
    """Numbers that were rounded once, as series of one term."""
    terms = values[..., None]
    return Polynomials(terms, quotient_error(terms, terms, np.ones((1, 1))))


def curved_series(
    program: BoxProgram, pattern: IntArray, zones: Iterable[Zone], loss: SquaredLoss, count: int
) -> Iterator[Expansion]:
    """With `count` terms in a slack, (P + wR) / det, and 2 count − 1 in the loss, (A + 2wB + w²C) / det².

    On a zone ρ is a line in x, and the weight is w + v · rise for two more such lines. Along a segment there is no v.
    """
    law = CurvedLaws(program)(pattern)
    loss_in_rho = _loss_in_rho(law, loss)
    for zone in zones:
        rho = _line(zone.terms_of(program.rho)[0])
        w, *rises = map(_line, zone.terms_of(program.weights[:, 0]))
        determinant = fmpq_poly(law.denominator)(rho)

        A, B, C = (part(rho) for part in loss_in_rho)
        entries = [A + w * (2 * B + w * C)]
        for rise in rises:
            mixed = rise * (B + w * C)
            entries += [mixed, mixed, rise * rise * C]
        *entries, square = _cancelled([*entries, determinant * determinant])

        pairs = ([fmpq_poly(part)(rho) for part in pair] for pair in law.slacks)
        slacks = [_cancelled([P + w * R, *(rise * R for rise in rises)]) for P, R in pairs]
        # At a pole the loss is all noise, so a pattern that only touches the zone there must be ruled out exactly.
        has_pole = not square(-1)
        has_interior = not (has_pole and any(map(_is_negative, slacks)))
        loss_series = _quotients(entries, square, 2 * count - 1, len(zone.middle))
        yield Expansion(_slack_series(slacks, determinant, count), loss_series, has_interior)


def _line(terms: RationalArray) -> fmpq_poly:
    return fmpq_poly(list(map(rational, terms)))


def _slack_series(slacks: list[list[fmpq_poly]], determinant: fmpq_poly, count: int) -> Polynomials:
    """Positive multiples of the slacks, of about size 1. They need no divisor, except to shorten their series."""
    [divisor] = _cancelled([determinant]) if len(determinant) > count else [_ONE]
    scaled = []
    for slack in slacks:
        size = (max(map(_height, slack)) or 1) / divisor(-1)
        scaled += [column / size for column in slack]
    return _quotients(scaled, divisor, count, len(slacks[0]))


def _loss_in_rho(law: CurvedLaw, loss: SquaredLoss) -> list[fmpq_poly]:
    """A, B and C. Each term is the sum along an antidiagonal of the form in the terms of z."""
    count = len(law.denominator)
    z = np.array([[int(part[n]) for part in pair for n in range(count)] for pair in law.z], dtype=object)
    loads = np.array([int(law.denominator[n]) for n in range(2 * count)], dtype=object)
    form, unit = loss(z, loads)
    blocks = form[:count, :count], form[:count, count:], form[count:, count:]
    return [fmpq_poly([np.trace(block[::-1], n) for n in range(1 - count, count)]) / unit for block in blocks]


def _height(polynomial: fmpq_poly) -> fmpq_poly:
    """About the largest of its terms."""
    return rational(2 ** polynomial.numer().height_bits()) / polynomial.denom() if polynomial else 0


def _cancelled(polynomials: list[fmpq_poly]) -> list[fmpq_poly]:
    """Without their common factors 1 + x, which are powers of ρ where a zone starts at ρ = 0."""
    while any(polynomials) and not any(polynomial(-1) for polynomial in polynomials):
        polynomials = [polynomial // _FROM_LOW_END for polynomial in polynomials]
    return polynomials


def _is_negative(slack: list[fmpq_poly]) -> bool:
    """Whether it is negative almost all over the zone: on [0, 1], no partial sum of its terms is positive."""
    ends = [end(_ON_UNIT_INTERVAL) for end in (slack[0], sum(slack[1:], slack[0]))]
    return any(ends) and all(total <= 0 for end in ends for total in accumulate(end.coeffs()))


def _quotients(tops: list[fmpq_poly], bottom: fmpq_poly, count: int, columns: int) -> Polynomials:
    """So many terms of each quotient's series, and its error for |x| ≤ 1, which is NaN at a pole.

    `bottom` divides a power of det(Q + ρ ridge), whose roots are real and not positive. So it is least at x = −1, and
    dividing by its value there makes it at least 1, as Lemma 10.5 asks.
    """
    shape = len(tops) // columns, columns
    least = bottom(-1)
    if not least:
        return Polynomials(np.zeros((*shape, count)), np.full(shape, np.nan))
    width = max(count + len(bottom) - 1, *map(len, tops))
    table = np.zeros((len(tops) + 1, width))
    for row, polynomial in zip(table, [bottom, *tops], strict=True):
        scaled = polynomial / least
        divisor = int(scaled.denom())
        row[: len(scaled)] = [ratio(int(term), divisor) for term in scaled.numer().coeffs()]
    above = table[1:]
    below = toeplitz(np.eye(1, count)[0] * table[0, 0], table[0])  # terms @ below is their product with `bottom`
    terms = solve_triangular(below[:, :count], above[:, :count].T, trans="T", check_finite=False).T
    return Polynomials(terms.reshape(*shape, count), quotient_error(terms, above, below).reshape(shape))
