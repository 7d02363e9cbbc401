"""A pattern's slacks and loss on a tile, as series that are worked out exactly and rounded last.

Nothing is lost to cancellation before that rounding. So the errors are small against the loss on the tile itself,
however small that is, and however ill-conditioned the data are.
"""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from flint import fmpq_poly
from scipy.linalg import solve_triangular, toeplitz

from pathtrace.arithmetic.algebraic import rational
from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import integers, ratio, ratios
from pathtrace.certify.tuning import quotient_error
from pathtrace.programs.exact_laws import AffineLaws, CurvedLaw, CurvedLaws
from pathtrace.tuning.instances import Instance

_ONE, _FROM_LOW_END, _ON_UNIT_INTERVAL = fmpq_poly([1]), fmpq_poly([1, 1]), fmpq_poly([-1, 2])


class Expansion(NamedTuple):
    """A pattern's slacks and loss on a tile, each with its errors, and whether the patch may have interior."""

    slacks: Array
    slack_errors: Array
    loss: Array
    loss_errors: Array
    has_interior: bool


def affine_series(instance: Instance, pattern: Array, tiles: Array) -> Iterator[Expansion]:
    """At a fixed ridge, where each series is one term."""
    program, one = instance.program, np.ones((1, 1))
    law = AffineLaws(program)(pattern)
    form, unit = instance.squares.form(law.z, np.eye(1, law.z.shape[1], dtype=object)[0] * law.denominator)
    # Most slacks are positive all over the domain, or unused.
    lo, hi = integers(np.array([np.append(1, program.lo), np.append(1, program.hi)]))[0]
    places = np.flatnonzero(np.minimum(law.slacks * lo, law.slacks * hi).sum(axis=1) < 0)
    for tile in tiles:
        points, scale = integers(tile[:, 0])
        rows = law.slacks[places] @ points.T
        sizes = np.array([max(map(abs, row)).bit_length() for row in rows], dtype=int)
        slacks = np.zeros((len(law.slacks), len(points), 1))
        slacks[:, 0], slacks[places, :, 0] = 1, ratios(rows, 1, -sizes[:, None])
        loss = ratios(points @ form @ points.T, unit * (law.denominator * scale) ** 2)[..., None]
        yield Expansion(slacks, quotient_error(slacks, slacks, one), loss, quotient_error(loss, loss, one), True)


def curved_series(instance: Instance, pattern: Array, tiles: Array, count: int) -> Iterator[Expansion]:
    """With `count` terms in a slack, (P + wR) / det, and 2 count − 1 in the loss, (A + 2wB + w²C) / det²."""
    program = instance.program
    law = CurvedLaws(program)(pattern)
    loss_in_rho = _loss_in_rho(instance, law)
    for tile in tiles:
        rho = fmpq_poly(list(map(rational, tile[0] @ program.rho)))
        w, *rises = (fmpq_poly(list(map(rational, row))) for row in tile @ program.weights[:, 0])
        (A, B, C), below = (part(rho) for part in loss_in_rho), fmpq_poly(law.denominator)(rho)
        entries = [A + w * (2 * B + w * C)]
        for rise in rises:
            entries += [rise * (B + w * C)] * 2 + [rise * rise * C]
        *entries, square = _cancelled([*entries, below * below])
        pairs = ([fmpq_poly(part)(rho) for part in pair] for pair in law.slacks)
        rows = [_cancelled([P + w * R, *(rise * R for rise in rises)]) for P, R in pairs]
        # At a pole the loss is all noise, so a pattern that only touches the tile there must be ruled out exactly.
        has_interior = bool(square(-1)) or not any(map(_is_negative, rows))
        # A slack needs no divisor, except to shorten its series.
        divisor = _cancelled([below])[0] if len(below) > count else _ONE
        sizes = [(max(map(_height, row)) or 1) / divisor(-1) for row in rows]
        scaled = [column / size for row, size in zip(rows, sizes, strict=True) for column in row]
        slacks, loss = (
            _quotients(scaled, divisor, count, len(tile)),
            _quotients(entries, square, 2 * count - 1, len(tile)),
        )
        yield Expansion(*slacks, *loss, has_interior)


def _loss_in_rho(instance: Instance, law: CurvedLaw) -> list[fmpq_poly]:
    """A, B and C. Each term is the sum along an antidiagonal of the form in the terms of z."""
    count = len(law.denominator)
    z = np.array([[int(part[n]) for part in pair for n in range(count)] for pair in law.z], dtype=object)
    form, unit = instance.squares.form(z, np.array([int(law.denominator[n]) for n in range(2 * count)], dtype=object))
    blocks = form[:count, :count], form[:count, count:], form[count:, count:]
    return [fmpq_poly([np.trace(block[::-1], n) for n in range(1 - count, count)]) / unit for block in blocks]


def _height(polynomial: fmpq_poly) -> fmpq_poly:
    """About the largest of its terms."""
    return rational(2 ** polynomial.numer().height_bits()) / polynomial.denom() if polynomial else 0


def _cancelled(polynomials: list[fmpq_poly]) -> list[fmpq_poly]:
    """Without their common factors 1 + x, which are powers of ρ where a tile starts at ρ = 0."""
    while any(polynomials) and not any(polynomial(-1) for polynomial in polynomials):
        polynomials = [polynomial // _FROM_LOW_END for polynomial in polynomials]
    return polynomials


def _is_negative(slack: list[fmpq_poly]) -> bool:
    """Whether it is negative almost all over the tile: on [0, 1], no partial sum of its terms is positive."""
    ends = [end(_ON_UNIT_INTERVAL) for end in (slack[0], sum(slack[1:], slack[0]))]
    return any(ends) and all(total <= 0 for end in ends for total in accumulate(end.coeffs()))


def _quotients(tops: list[fmpq_poly], bottom: fmpq_poly, count: int, columns: int) -> tuple[Array, Array]:
    """So many terms of each quotient's series, and its error for |x| ≤ 1, which is NaN at a pole.

    `bottom` divides a power of det(Q + ρ ridge), whose roots are real and not positive. So it is least at x = −1.
    """
    shape = len(tops) // columns, columns
    if not (least := bottom(-1)):
        return np.zeros((*shape, count)), np.full(shape, np.nan)
    width = max(count + len(bottom) - 1, *map(len, tops))
    table = np.zeros((len(tops) + 1, width))
    for row, polynomial in zip(table, [bottom, *tops], strict=True):
        scaled = polynomial / least
        divisor = int(scaled.denom())
        row[: len(scaled)] = [ratio(int(term), divisor) for term in scaled.numer().coeffs()]
    above, below = table[1:], toeplitz(np.eye(1, count)[0] * table[0, 0], table[0])
    terms = solve_triangular(below[:, :count], above[:, :count].T, trans="T", check_finite=False).T
    return terms.reshape(*shape, count), quotient_error(terms, above, below).reshape(shape)
