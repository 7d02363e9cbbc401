"""Section 5 of docs/error-analysis.md."""

from fractions import Fraction

import numpy as np
import pytest

from pathtrace.certify.inequalities import coefficient_error, cube_radius, refutation_error, row_error, solution_reach
from pathtrace.engines.polyhedra.facet_kernels import judge_polytopes
from pathtrace.enumeration.verdicts import DOUBT, NO, YES
from tests.certify.enclosure import U, assert_encloses


@pytest.mark.parametrize(("offset_error", "slope_error"), [(0, 0), (2.0**-20, 0), (0, 2.0**-20)])
@pytest.mark.parametrize("x", [U, 1000.1])
def test_a_row_at_a_point(offset_error, slope_error, x):
    true = 1 + Fraction(offset_error) + (1 + Fraction(slope_error)) * Fraction(x)
    assert_encloses(true, 1 + x, row_error(coefficient_error(offset_error, 1), coefficient_error(slope_error, 1), x))


@pytest.mark.parametrize(("y", "error", "limit"), [(1, 2.0**-20, 0), (1 / 3, 0, 2.0**60), (2.0**-1074, 0, 0)])
def test_a_row_in_a_combination(y, error, limit):
    true = Fraction(y) * (Fraction(limit) - Fraction(0.3) - Fraction(error))
    assert_encloses(true, y * (limit - 0.3), refutation_error(y, error, limit, 2))


@pytest.mark.parametrize("z", [0.0, 0.1, 2.0])
def test_the_reach_holds_the_unpenalised_minimiser(z):
    # With Q = 1/4 and c = 1/2, that is 2.
    assert solution_reach(np.array([0.5]), np.array([z]), np.array([2 - z]), np.array([4.0])) >= 2


@pytest.mark.parametrize("column", [0, 1])
@pytest.mark.parametrize(("gap", "verdict"), [(1e-2, NO), (5e-4, DOUBT), (-5e-4, DOUBT), (-1e-2, YES)])
def test_a_facet_within_its_error_of_a_wall_is_left_in_doubt(gap, verdict, column):
    errors = np.zeros((1, 1, 2))
    errors[0, 0, column] = 1e-3
    verdicts, exists = judge_polytopes(np.array([[[1 + gap, -1]]]), errors)
    assert (exists[0], verdicts[0, 0]) == (YES, verdict)


@pytest.mark.parametrize(("constant", "slope", "error"), [(1.0, U, 0.0), (0.0, 0.0, 2.0**-20), (0.0, 2.0**-1074, 0.0)])
def test_a_row_on_the_cube(constant, slope, error):
    true = Fraction(constant) + Fraction(error) + Fraction(slope) * Fraction(0.3)
    assert_encloses(true, constant + slope * 0.3, cube_radius(constant + slope, error, 2))


def test_a_polytope_near_a_corner_is_not_held_to_the_errors_far_from_it():
    """It is a triangle of width 10⁻⁸, whose slopes are off by 10⁻⁶."""
    rows = np.array([[[1e-8, -1, -1], [2e-8, -1, 0.5]]])
    verdicts, exists = judge_polytopes(rows, np.broadcast_to([0, 1e-6, 1e-6], rows.shape))
    assert (exists[0], verdicts[0, 0]) == (YES, YES)
