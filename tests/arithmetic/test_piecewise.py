"""Piecewise quadratics with small integer terms, against their definition."""

from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.piecewise import PiecewiseQuadratic
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.certify.balls import Ball

# These hold every knot and every vertex.
POINTS = np.array([-1000, *np.arange(-24, 25) * Fraction(1, 4), 1000])


def drawn():
    rng = np.random.default_rng(0)
    for count in rng.integers(0, 4, 300):
        knots = np.sort(rng.choice(np.arange(-3, 4), count, replace=False)).tolist()
        pieces = (rng.integers(-1, 3, (count + 1, 3)) * (rng.random((count + 1, 3)) < 0.5)).tolist()
        spans = list(zip([-np.inf, *knots], [*knots, np.inf], pieces, strict=True))
        values = [[a + b * r + c * r**2 for lo, hi, (a, b, c) in spans if lo <= r <= hi] for r in POINTS]
        yield PiecewiseQuadratic.of(knots, *pieces), np.array(list(map(max, values))), min(map(min, values))


def test_values_and_signs():
    for phi, values, least in drawn():
        assert (phi(Quotient.of(POINTS)).fractions() == values).all()
        ball = phi(Ball.of(POINTS))
        assert (abs(ball.centre - values) <= ball.radius).all()
        assert phi.is_nonnegative == (least >= 0)
        assert phi.is_convex == (np.diff(np.diff(values) / np.diff(POINTS)) >= 0).all()


def test_floats_lose_nothing_where_the_value_is_small():
    hinge = PiecewiseQuadratic.of([1], (1, -1), (0,))
    assert hinge(Ball.of([1e9])).size[0] < 1e-300
    huber = PiecewiseQuadratic.of([-(2**40), 2**40], (-(2**80), -(2**41)), (0, 0, 1), (-(2**80), 2**41))
    assert huber(Ball.of([1e-9])).radius[0] < 1e-30
