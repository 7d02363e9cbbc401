"""Section 2 of docs/error-analysis.md."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import pathtrace as pt
from pathtrace.arithmetic.rationals import floats, fractions
from pathtrace.certify import forms
from pathtrace.problems import rounding
from pathtrace.problems.basis import Differences, General
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.form import rounded_from
from tests.certify.enclosure import U, assert_columns_enclose, assert_encloses, form_of
from tests.oracle.thresholds import as_if_large


@pytest.mark.parametrize("size", [1e-320, 1e-170, 1e-100, 1e100, 1e170])
def test_a_length_out_of_range_is_nan(size):
    with np.errstate(all="ignore"):
        assert np.array_equal(forms.lengths(np.array([[size, 0, 3], [0, 0, 4]])), [np.nan, 0, 5], equal_nan=True)


def test_a_column_that_weighting_takes_to_zero_is_not_a_zero_column():
    assert np.isnan(forms.lengths(np.array([[1e-300]]), np.array([1e-30])))


def test_shifting_and_weighting():
    roots, values = np.array([Fraction(1, 3), Fraction(5, 7)]), np.random.default_rng(0).random((2, 30))
    shift = values.sum(axis=0) + 1
    found = rounding._weighted(values, shift, np.sqrt(floats(roots**2)))
    assert_columns_enclose((fractions(values) - fractions(shift)) * roots[:, None], found.values, found.errors)


@pytest.mark.parametrize("relative", [0, 2.0**-40])
def test_offsets_whose_sums_lose_every_addend(relative):
    terms = np.array([1, *[U * (1 - 2.0**-20)] * 200])
    offset, true = np.cumsum(terms)[-1], sum(fractions(terms)) + Fraction(relative)
    assert_encloses(1 - true**2, 1 - offset**2, forms.centring_error(relative, offset, len(terms)))


def test_small_offsets_are_lost_in_the_subtraction():
    offset = 2.0**-28
    assert_encloses(1 - Fraction(offset) ** 2, 1 - offset**2, forms.centring_error(0, offset, 1))


def test_rows_that_are_combined_through_a_factor():
    """Each of these products with a column of ones is lost beside the first."""
    z = np.array([1, *[U] * 200])
    computed = np.cumsum(z)[-1]
    assert_encloses(sum(fractions(z)), computed, forms.factored_error(0, 1, len(z)) * computed)
    assert_encloses(1 + Fraction(2.0**-30), 1.0, forms.factored_error(2.0**-30, 1, 1))


@pytest.mark.parametrize("error", [0, 2.0**-30])
@pytest.mark.parametrize("D", [None, [[1, -1, 0], [0, 3, -3]]], ids=["differences", "general"])
def test_a_change_of_basis(D, error):
    A, basis = np.array([[U, U, 1.0]]), Differences() if D is None else General(np.array(D, dtype=float))
    true = (fractions(A) + Fraction(error)) @ basis.rational_theta(np.eye(3, dtype=object)).T
    assert_columns_enclose(true, *basis.rounded_design(A, np.full(3, error)))


def test_columns_that_are_both_too_short():
    relative = 2.0**-40
    assert_encloses((1 + Fraction(relative)) ** 2, 1.0, forms.gram_error(relative, 1))


def awkward(seed, rows, convert):
    """Nearly dependent columns of very different sizes, far from the origin, with every option or with none.

    The last column is mostly zeros, and under standardising the first is constant. The first row is a light outlier.
    """
    rng = np.random.default_rng(seed)
    A = rng.standard_normal((rows, 1)) + 10.0 ** -rng.integers(0, 5) * rng.standard_normal((rows, 4))
    A, b = (A + 10.0 ** rng.integers(0, 7)) * 10.0 ** rng.integers(-5, 5, 4), rng.standard_normal(rows)
    A[np.arange(rows) % 3 > 0, -1] = 0
    options = {"sample_weight": rng.random(rows), "intercept": True} if seed % 4 else {}
    if seed % 3 == 0 and options:
        A[0], options["sample_weight"][0] = 2.0**30, 2.0**-100
    if seed % 2:
        return pt.FusedLasso(convert(A), b, D=rng.random((3, 4)) if seed % 4 == 1 else None, **options)
    if seed % 8 == 2:
        A[:, 0] = 0.1
    return pt.ElasticNet(convert(A), b, l1_weights=rng.random(4), standardize=seed % 8 == 2, **options)


SHAPES = [(seed, 12, np.array) for seed in range(24)] + [(seed, 12, sparse.csr_array) for seed in range(12)]
SHAPES += [(seed, rows, np.array) for seed in (0, 2, 6) for rows in (3, 1100)]


@pytest.mark.parametrize(("seed", "rows", "convert"), SHAPES)
def test_the_rounded_form(seed, rows, convert):
    with as_if_large():
        form = awkward(seed, rows, convert).program_at([1, 1] if seed % 2 == 0 else 1).form
    assert seed % 2 or form.build_rounded() is not None
    for rounded in form.rounded, rounded_from(form.exact):
        scales, norms = fractions(2.0**-rounded.exponents), np.sqrt(rounded.diagonal)
        exact, level = form.exact, Fraction(2) ** rounded.level
        Q = exact.rows(np.arange(4)) * np.outer(scales, scales) / exact.unit
        errors, some = rounded.error * np.outer(norms, norms), np.array([3, 0])
        assert_encloses(Q[some][:, 1:], rounded.block(some, np.arange(1, 4)), errors[some, 1:])
        products, error = rounded.times(np.array([[1.0, -1.0]]), some)
        assert_encloses(Q[3] - Q[0], products[0], (error + 2 * U) * norms[some].sum() * norms)
        assert_encloses(Q, rounded.whole(), errors)
        assert_encloses(Q.diagonal(), rounded.diagonal, errors.diagonal())
        assert_encloses(exact.c * scales / exact.unit / level, rounded.c, rounded.error * norms)
        assert np.all((np.abs(rounded.c) <= norms) & (norms <= 1) & (norms >= 1 / 4))
        assert_encloses(
            exact.profile * scales / exact.unit / level, rounded.profile, forms.penalty_error(0) * rounded.profile
        )


@pytest.mark.parametrize("constant", [1, 4, 2**30])
def test_a_weight_whose_terms_cancel(constant):
    down, up = 1 + Fraction(U) * Fraction(99, 100), 1 + Fraction(U) * Fraction(101, 100)
    slope = down * Fraction(8, 5) if constant == 1 else down * constant
    weights = np.array([[-up * (constant - 1 or 1)], [slope]])
    form = form_of(np.eye(1), np.zeros(1), np.eye(1), np.zeros(1), 0.0)
    points = np.array([[down * (1 + Fraction(k, 200))] for k in range(50)])
    computed = BoxProgram(form, weights, fractions([0, 0]), fractions([1]), fractions([2])).rounded_at(points)[0]
    assert_encloses(weights[0] + points * slope, computed, forms.penalty_error(1) * computed)


def test_a_singular_matrix_is_not_made_definite_by_its_errors():
    Q, error = np.ones((2, 2)), 2.0**-20
    assert not form_of(
        Q, np.zeros(2), Q + error * np.array([[1, -1], [-1, 1]]), np.zeros(2), error
    ).is_clearly_definite()


def test_a_singular_matrix_is_not_made_definite_by_its_factorisation():
    for A in np.random.default_rng(0).integers(-9, 10, (30, 2, 3)) / 16:
        assert not form_of(A.T @ A, np.zeros(3), A.T @ A, np.zeros(3), 0.0).is_clearly_definite()
