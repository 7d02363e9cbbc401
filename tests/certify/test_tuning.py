"""Section 10 of docs/error-analysis.md. Each input makes one term of a bound all of the error."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from numpy.polynomial.polynomial import polyval

from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import floats, fractions
from pathtrace.certify import tuning as bounds
from pathtrace.losses import piecewise
from pathtrace.problems.losses import loss_from
from pathtrace.tuning.routes.envelopes.envelope import envelope_of
from tests.certify.enclosure import U, assert_encloses
from tests.tuning.loss_instances import MADE

LEAST, THIRD = 2.0**-1074, Fraction(1, 3)


def array(values, ndim):
    return np.array(values, dtype=float, ndmin=ndim)


@pytest.mark.parametrize("column", [[1, 2.0**-30], [2.0**-600, 0]])
def test_a_norm(column):
    assert (fractions(column) ** 2).sum() <= Fraction(bounds.norms(array(column, 2).T)[0]) ** 2


@pytest.mark.parametrize(("row", "averaged", "root"), [(2 / 3, [0, 1, 1], 1), (1 / 3, [0], 3), (LEAST, [0], 0.5)])
def test_a_centred_table(row, averaged, root):
    table = array((row - np.mean(averaged)) * root, 2)
    mean_error = bounds.average_error(array(np.abs(averaged).mean(), 1), len(averaged))
    true = (Fraction(row) - fractions(averaged).mean()) * Fraction(root)
    assert_encloses(true, table, bounds.table_error(bounds.norms(table), array(root, 1), mean_error))


@pytest.mark.parametrize(("table", "Q", "R"), [([2], [1], 1), ([2], [2], 1), ([1, 2.0**-30], [1, 2.0**-30], 1)])
def test_a_compressed_table(table, Q, R):
    error = Fraction(bounds.compression_error(array(table, 2).T, array(Q, 2).T, array(R, 2))[0])
    assert (fractions(table) ** 2).sum() <= (R + error) ** 2


@pytest.mark.parametrize(
    ("x", "x_error", "z", "z_error"), [(2, 0, 1, 1), (2, 1, 1, 0), (3, 0, 1 / 3, 0), (0.5, 0, LEAST, 0)]
)
def test_a_residual(x, x_error, z, z_error):
    terms, errors = array([[0], [z]], 4), array([0, z_error], 3)
    radius = bounds.misfit_error(terms, errors, array([x, 0], 2), array([x_error, 0], 1))[0, 1]
    assert_encloses(Fraction(x + x_error) * Fraction(z + z_error), x * z, radius)


@pytest.mark.parametrize(("residual", "drift"), [(1, 0.25), (1 - U, 0), (1 / 3, 0), (0.1, 0)])
def test_a_square(residual, drift):
    error = bounds.square_error(array(residual, 3), array(drift, 2), 1).item()
    assert Fraction(residual - drift) ** 2 >= Fraction(residual**2) - 2 * Fraction(error)


@pytest.mark.parametrize("error", [0, 1])
def test_a_series_folded_onto_a_segment(error):
    terms = array([[0, 1], [U, 0]], 2)
    assert_encloses(1 + Fraction(U) + 2 * error, 1 + U, bounds.folding_error(terms, array([error, error], 1)))


@pytest.mark.parametrize(("above", "slope"), [(1, 1), (THIRD, 0), (Fraction(LEAST) / 4, 0)])
def test_a_quotient(above, slope):
    """One term of above / (1 + slope + slope · x), at x = −1."""
    top, below = floats([[above, Fraction(0)]]), array([1 + slope, slope], 2)
    terms = top[:, :1] / below[0, 0]
    assert_encloses(above, terms[0, 0], bounds.quotient_error(terms, top, below))


@pytest.mark.parametrize(("terms", "error", "x"), [([0, 0], 1, 1), ([1, U], 0, 1), ([0, LEAST], 0, 0.5)])
def test_a_value(terms, error, x):
    radius = bounds.evaluation_error(array(terms, 2), array(error, 1))
    assert_encloses(polyval(Fraction(x), fractions(terms)) + error, polyval(x, terms), radius)


def test_terms_that_could_overflow_are_refused():
    assert np.isnan(bounds.evaluation_error(array([1e300], 2), array(0, 1)))


@pytest.mark.parametrize("low", [0.5, -(2.0**-60)])
def test_half_a_width(low):
    assert_encloses(low, 1, bounds.half_width(low, 1.0, 1.0))


def test_a_tangent():
    """The computed loss is v², with the tangent 2v − 1 at v = 1, and the true loss is half of that."""
    assert_encloses(0.5, 1, bounds.tangent_error(array([[0, 0], [0, 0.5]], 2), np.ones(2), np.ones(2)))


@pytest.mark.parametrize(("factor", "other"), [(3, 1 / 3), (0.5, LEAST)])
def test_a_tilt_and_a_lagrangian(factor, other):
    true, computed = Fraction(factor) * Fraction(other), factor * other
    assert_encloses(true, computed, bounds.tilt_error(computed, 1))
    assert_encloses(true, computed, bounds.lagrangian_error(computed, 1))


@pytest.mark.parametrize(("values", "tilts"), [([1, U], [0, 0]), ([0, 0], [1, U]), ([LEAST, 0], [0, 0])])
def test_a_mean(values, tilts):
    left_over = fractions(tilts).sum() - Fraction(np.sum(tilts, dtype=float))
    radius = bounds.mean_error(array(values, 1), np.sum(tilts, dtype=float))
    assert_encloses(fractions(values).mean() + left_over / 2, np.mean(values), radius)


def test_the_reach_of_an_ellipsoid():
    assert bounds.reach(array(1, 1), array(4, 1), 1.0)[0] >= (1 + 1) / 4


@pytest.mark.parametrize(
    ("x", "y", "x_error", "c", "c_error", "price"),
    [
        (1, 2, 0, 1, 0, 0),
        (0, 2, 1, 1, 0, 0),
        (1, 2, 0, 1, 0.5, 1),
        (2.0**-60, 2, 0, 1, 0, 2.0**-60),
        (LEAST, LEAST, 0, 0.5, 0, 0),
    ],
)
def test_the_distance_to_an_ellipsoid(x, y, x_error, c, c_error, price):
    """The ellipsoid z² ≤ cz is the interval from 0 to c, and the residual xz − y is least in size at its top."""
    top, one = array(c + c_error, 1), array(1, 1)
    data = array([x, y], 2), array([x_error, 0], 1), array(1, 2), array(c, 1), c_error
    claimed = y - price - bounds.separation_error(*data, top, -one, one, price)
    assert Fraction(claimed) <= Fraction(y) - Fraction(x + x_error) * Fraction(top[0])


@pytest.mark.parametrize("clip", [None, 0.3])
@pytest.mark.parametrize("name", ["squared", "absolute", "hinge", "zero-one", *MADE])
@pytest.mark.parametrize(("scale", "width"), [(1, 0), (1, 0.3), (2.0**-540, 0)])
def test_an_envelope(name, clip, scale, width):
    rng, loss = np.random.default_rng(0), loss_from(MADE.get(name, name), clip)
    rows, shares, halves = rng.standard_normal((20, 3, 3)) * scale, np.full((20, 3), 1 / 3), np.full((20, 1), width)
    rows[..., -1] = np.abs(rows[..., -1]) * width
    with np.errstate(all="ignore"):
        values, gradients, below, above = map(fractions, envelope_of(loss, rows, shares, halves))
    for step, side in product(fractions([-width, 0, width]), (-1, 1)):
        margins = Quotient.of(fractions(rows) @ np.array([1, step, side], dtype=object))
        true = (terms := loss.terms(margins)).numerators.sum(axis=1) * Fraction(1, 3 * terms.denominator)
        off = np.minimum(true, Fraction(clip or 10**9)) - values - gradients[:, 0] * step
        assert (-below <= off).all() and (off <= above).all()


@pytest.mark.parametrize("seed", range(12))
def test_the_envelope_of_any_piecewise_quadratic(seed):
    """Margins start on the floats beside each knot, which is a third, and are then moved onto every knot in reach."""
    rng = np.random.default_rng(seed)
    knots = np.sort(rng.choice(np.arange(-6, 7), 3, replace=False)) * Fraction(1, 3)
    loss = piecewise(knots, rng.integers(-2, 3, (4, 3)) * (rng.random((4, 3)) < 0.6))
    starts = [np.nextafter(float(knot), side) for knot in knots for side in (-9, float(knot), 9)]
    a, halves = np.array(list(product([*starts, -1.1, 0.2], [0, 2.0**-54, 0.3, 1.5]))).T
    rows = np.column_stack([a, np.ones_like(a), 0 * a])[:, None]
    envelope = map(fractions, envelope_of(loss, rows, np.ones((len(a), 1)), halves[:, None]))
    for start, half, value, (gradient,), below, above in zip(fractions(a), fractions(halves), *envelope, strict=True):
        steps = np.array([-half, 0, half, *(knot - start for knot in knots if abs(knot - start) <= half)])
        off = loss.terms(Quotient.of(start + steps)).fractions() - value - gradient * steps
        assert (-below <= off).all() and (off <= above).all()


@pytest.mark.parametrize(
    ("x", "x_error", "z", "reach"), [(2, 1, 1, 0), (2, 1, 0, 1), (3, 0, 1 / 3, 0), (0.5, 0, LEAST, 0)]
)
def test_the_drift_of_a_residual(x, x_error, z, reach):
    true = (Fraction(x) + x_error) * (Fraction(z) + reach)
    drift = bounds.residual_drift(array(z, 3), array(1, 1), array(reach, 2), array(x, 1), array(x_error, 1))
    assert_encloses(true - Fraction(x) * reach, x * z, drift)


@pytest.mark.parametrize(("residual", "drift", "reach"), [(1, 1e-3, 0), (1, 0, 1e-3), (0, 1, 1), (1 / 3, 0, 0)])
def test_a_product_of_residuals(residual, drift, reach):
    """The table is the one entry 2."""
    true = (Fraction(residual) + Fraction(drift) + 2 * Fraction(reach)) ** 2
    given = (array(value, 2) for value in (residual, drift, 2 * residual, reach))
    assert_encloses(true, residual * residual, bounds.product_noise(*given, array(2, 1), rows=1))


@pytest.mark.parametrize(("x", "z"), [(0.1, 0.7), (2.0**-300, 2.0**-300)])
def test_a_square_through_the_gram_matrix(x, z):
    bulk = array(x * z, 1)
    assert_encloses((Fraction(x) * Fraction(z)) ** 2, z * (x * x) * z, bounds.gram_rounding(bulk, bulk, 3))


@pytest.mark.parametrize("column", [[1, 2.0**-30], [2.0**-600, 0], [0.1, 0.7, 0.3]])
def test_a_direction_is_just_short_of_a_unit(column):
    values = array(column, 2).T
    square = (fractions(values / bounds.sharp_norms(values)) ** 2).sum()
    assert square <= 1 and (column[0] < 0.01 or square > 1 - 1e-14)


@pytest.mark.parametrize(
    ("excess", "radius", "dual", "penalty_error"), [(3, 0, 1, 0), (1, 1, 1, 0), (1, 0, 1, 0.5), (LEAST, 0, LEAST, 0.25)]
)
def test_the_miss_of_a_dual(excess, radius, dual, penalty_error):
    bound = bounds.dual_miss(*(array(value, 1) for value in (excess - dual, radius, dual)), penalty_error)
    assert_encloses(Fraction(excess) + radius, Fraction(dual) * (1 - Fraction(penalty_error)), bound)


@pytest.mark.parametrize(("y", "dual", "weight"), [(1, 0, 1), (0.75, np.nextafter(0.7, 0), 0.7), (LEAST, 0, 0.25)])
def test_a_duality_gap(y, dual, weight):
    bound = bounds.gap_ceiling(array(y, 3), array(dual, 3), array(weight, 3))
    assert_encloses(Fraction(y) * (Fraction(weight) - Fraction(dual)), 0, bound)


@pytest.mark.parametrize(
    ("c", "y", "duals", "weights", "top"),
    [
        (1, [1, 0, 1, 0], [0, 1, 0, 1], [0, 2, 0, 2], 1),
        (1, [1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 2, 2], 1),
        (0, [1, 1, 1, 1], [-1, -1, -1, -1], [1, 1, 1, 1], 1),
        (1, [1, 1, 0.5, 0.5], [0, 0, 0, 0], [0, 0, 0, 0], 2),
        (1, [0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0], 1),
    ],
)
def test_the_interpolant_of_four_corners(c, y, duals, weights, top):
    """At the middle of a rectangle, for Q = 0 and a ridge that rises from 1 to `top`."""
    corners = [np.array(values, dtype=float)[:, None, None] for values in (y, duals, weights)]
    miss = np.abs(c - np.array([1, 1, top, top]) * y - duals).max()
    bound = bounds.interpolation_error(bounds.gap_ceiling(*corners), array((top - 1) * abs(y[2] - y[0]), 1), miss)
    assert_encloses(max(c - np.mean(weights), 0) / ((1 + top) / 2), np.mean(y), bound)


@pytest.mark.parametrize(
    ("slope", "v", "radius"), [(1, 0, 0), (1, 1 / 3, 0), (1, 0.5, 0.25), (1e-3, 1, 0.99), (2.0**-600, 0, 0)]
)
def test_the_norm_of_a_slope(slope, v, radius):
    """The curvature is 1. Q is computed as 2, and is truly as far below that as the radius allows."""
    true_Q = 2 - (Fraction(radius) / Fraction(v) if radius else 0)
    given = (array(value, 2) for value in (v, 2 * v, radius, abs(slope - 2 * v), 1))
    assert Fraction(slope) ** 2 / (true_Q + 1) <= Fraction(bounds.dual_norm(*given)[0]) ** 2


@pytest.mark.parametrize(("x", "x_error"), [(1, 1), (1 / 3, 0), (LEAST, 0)])
def test_a_projection(x, x_error):
    bound = bounds.projection_error(array(x, 1), array(x_error, 1), rows=1)
    assert_encloses((Fraction(x) + x_error) * Fraction(0.7), x * 0.7, bound)
