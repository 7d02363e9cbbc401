"""Section 14 of docs/error-analysis.md."""

from fractions import Fraction

import numpy as np
import pytest

import pathtrace as pt
from pathtrace.arithmetic.algebraic import rational
from pathtrace.arithmetic.rationals import fraction, fractions
from pathtrace.certify.balls import Ball
from pathtrace.certify.tiles import exact_bits, function_error, length, series_error, sharp_product, swing
from pathtrace.programs.rational_cells import RationalCells
from pathtrace.programs.tiles import Monomials, RoundedPolynomials, Tiles, quotients
from pathtrace.tracing import frame_of
from tests.certify.enclosure import assert_encloses


@pytest.mark.parametrize("sizes", [[0.3, 0.4], [2.0**-600, 2.0**-600]])
def test_a_length(sizes):
    assert Fraction(float(length(np.array(sizes)))) ** 2 >= sum(fractions(sizes) ** 2)


def test_a_swing():
    """H = t swings by a third on [2, 4], and by more than any share on a tile that reaches 0."""
    with np.errstate(all="ignore"):
        assert Fraction(float(swing(np.array([1.0, 0.0]), np.array([3.0, 0.0])))) >= Fraction(1, 3)
        assert swing(np.array([1.0]), np.array([-1e-300])) == np.inf


@pytest.mark.parametrize(("share", "defect"), [(0.375, 0.0), (0.0, 0.125), (0.375, 0.125)])
def test_the_error_of_a_series(share, defect):
    """With W = 1, H is as small as these allow."""
    least = (1 - Fraction(share)) * (1 - Fraction(defect))
    assert_encloses(1 / least, 0.0, series_error(np.float64(1), np.float64(share), np.float64(defect)))
    assert np.isnan(series_error(np.ones(2), np.array([0.5, 0]), np.array([0, 0.5]))).all()


@pytest.mark.parametrize("parts", np.eye(3))
def test_the_error_of_a_function(parts):
    radius, at_centre, moves = parts
    assert_encloses(Fraction(radius + (at_centre + moves) * 0.5), 0.0, function_error(radius, at_centre, moves, 0.5))


@pytest.mark.parametrize("count", [1, 2, 3, 63, 64, 1000])
def test_a_sharp_product(count):
    assert count * 4 ** exact_bits(count) <= 2**53
    left, right = np.random.default_rng(count).uniform(0.5, 1, (2, 3, count))
    found = sharp_product(Ball.of(left), Ball.of(right.T))
    assert (abs(fractions(left) @ fractions(right.T) - fractions(found.centre)) <= found.radius).all()
    assert (found.radius < 2.0**-51 * found.centre).all()


@pytest.mark.parametrize("order", [1, 2, 6, None])
def test_series_and_polynomials_enclose_the_solution(order):
    """Without an order, it is the quotient of the exact law's polynomials."""
    slopes = [[[2, 1, 0], [1, 1, 0], [0, 0, 0]], np.diag([0, 1, 3])]
    moving = {"P_alpha": slopes, "h_alpha": [[1, -1]], "q_alpha": np.eye(3, 2)}
    program = frame_of(pt.QP(np.zeros((3, 3)), [1, -2, 1], [[1, 1, 1]], [0], **moving), pt.Box(1, 1.25)).program
    cells = RationalCells(program)
    cell, tiles = cells.of(np.zeros(1, dtype=np.int8)), Tiles.between(np.zeros((1, 2)), np.ones((1, 2)))
    numerators, denominator = cell.law.x
    with np.errstate(all="ignore"):
        if order:
            terms, exponents = cell.rounded.on(tiles, Monomials.of(2, order)).of(cell.rounded.tables.x)
        else:
            polynomials = RoundedPolynomials([*numerators, denominator], cells.rounded.axes, are_alike=True)
            terms, exponents = quotients(polynomials.on(tiles).linearised()), np.eye(3, 2, -1, dtype=int)
    radii = terms.radius[0].sum(axis=0)
    for step in fractions([[-1, -1], [-1, 1], [1, -1], [1, 1], [0.25, -0.5]]):
        point = tuple(map(rational, program.from_cube((step + 1) / 2)))
        true = np.array([fraction(top(*point) / denominator(*point)) for top in numerators])
        assert (abs(true - np.prod(step**exponents, axis=1) @ fractions(terms.centre[0])) <= radii).all()
    assert (radii < 20 * 0.15 ** (1 + (order or 1))).all()
