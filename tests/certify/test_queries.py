"""The exact solution of a pattern lies within each enclosure, when the data are as wrong as they may be."""

from fractions import Fraction

import numpy as np
import pytest

from pathtrace.arithmetic.rationals import fractions
from pathtrace.certify import queries
from pathtrace.certify.forms import penalty_error
from pathtrace.engines.pointwise.refining import enclose, refinements
from pathtrace.engines.pointwise.solutions import exact_solution
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.points import Points
from tests.certify.enclosure import U, assert_encloses, form_of, trials


@pytest.mark.parametrize("rho", [0, Fraction(1, 3000)])
def test_solutions(rho):
    for line, _, pattern, _ in trials(60, rho):
        point = Points.at(line, np.array([[0.1]]))
        z, u = exact_solution(line, pattern, point.exact(0))
        from_kernel = enclose(point[[0, 0]], np.array([pattern, pattern]))[:1]
        for found in enclose(point, pattern[None]), from_kernel, *refinements(point, pattern):
            if np.isfinite(found.radius).all() or line.form.rounded.error == 0:
                assert_encloses(np.where(pattern, z, u), found.centre[0], found.radius[0])


def test_weights():
    line = next(trials(1)).line
    points = Points.at(line, np.random.default_rng(0).random((20, 1)))
    weights = points.penalties[:, 0]
    true = line.weights[0, 0] + fractions(points.rows[:, 0]) * line.weights[1, 0]
    assert_encloses(true, weights, queries.weight_radius(weights, penalty_error(1)))


@pytest.mark.parametrize(("error", "weight_error"), [(0, 0), (2.0**-20, 0), (0, 2.0**-20)])
def test_excess(error, weight_error):
    y, Q, c = np.random.default_rng(0).uniform(1, 2, (20, 1)), 0.9, 0.3
    pull, off = 1e-3 if weight_error else 0.0, Fraction(error) * Fraction(Q)
    true = Fraction(c) + off - (Fraction(Q) - off) * fractions(y) - Fraction(pull) * (1 + Fraction(weight_error))
    radius = queries.excess_radius(np.sqrt([Q]), y, np.full_like(y, pull), error, weight_error)
    assert_encloses(true, c - y * Q - pull, radius)


@pytest.mark.parametrize(("error", "ridge_error"), [(0, 0), (2.0**-20, 0), (0, 2.0**-20)])
def test_least_eigenvalue(error, ridge_error):
    """[[1, r], [r, 1]] has the least eigenvalue 1 − r. Cholesky's method may succeed a little beyond it."""
    for r in np.random.default_rng(0).uniform(0.6, 0.9, 20):
        shifts = [1 - r + k * U / 4 for k in range(-8, 9)]
        shift = max(s for s in shifts if (1 - s) - (r / np.sqrt(1 - s)) ** 2 > 0)
        least = 1 - Fraction(r) - 2 * Fraction(error) - Fraction(ridge_error)
        assert least >= Fraction(shift) - Fraction(queries.eigenvalue_margin(2, error, ridge_error))


def test_a_residual_whose_square_underflows():
    assert (queries.residual_length(np.array([[3.0, 4.0], [2.0**-600, 0]])) >= [5, 2.0**-600]).all()


def test_a_singular_block_has_no_enclosure():
    Q, c = np.full((2, 2), 0.25), np.array([0.1, 0.2])
    form = form_of(Q, c, Q + np.eye(2) * 2.0**-24, c, 2.0**-20)
    line = BoxProgram(form, fractions([[1], [1]]), fractions([0, 0]), fractions([0]), fractions([1]))
    assert np.isnan(enclose(Points.at(line, np.zeros((1, 1))), np.ones((1, 2), dtype=np.int8)).radius).all()
