"""Section 2 of docs/error-analysis.md."""

from fractions import Fraction

import numpy as np
import pytest

import pathtrace as pt
from pathtrace.arithmetic.rationals import fractions
from pathtrace.certify import forms
from pathtrace.problems import gram
from pathtrace.problems.basis import Differences, General
from pathtrace.problems.sample import Sample
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.form import rounded_from
from tests.certify.enclosure import U, assert_columns_enclose, assert_encloses, form_of


@pytest.mark.parametrize("size", [1e-320, 1e-170, 1e-100, 1e100, 1e170])
def test_a_length_out_of_range_is_nan(size):
    with np.errstate(all="ignore"):
        assert np.array_equal(forms.lengths(np.array([[size, 0, 3], [0, 0, 4]])), [np.nan, 0, 5], equal_nan=True)


def test_a_column_that_weighting_takes_to_zero_is_not_a_zero_column():
    assert np.isnan(forms.lengths(np.array([[1e-300]]), np.array([1e-30])))


def test_centring_on_an_outlier_of_no_weight():
    roots, values = np.array([2.0**-50, 1, 1, 1]), np.array([[2.0**30], [1 / 3], [2 / 7], [-0.9]])
    true = fractions(values) - fractions(roots**2) @ fractions(values) / sum(fractions(roots**2))
    centred = gram._centred(values, Sample(values, roots, intercept=True), roots**2)
    assert_columns_enclose(true * fractions(roots)[:, None], *centred)


def test_centring_by_a_mean_that_loses_every_addend():
    values = np.array([1, *[U] * 200, -1])[:, None]
    shifted = values - np.cumsum(values)[-1] / len(values)
    radius = forms.centring_error([forms.lengths(v) for v in (values, values, shifted)], len(values))
    assert_columns_enclose(fractions(values) - fractions(values).mean(), shifted, radius)


def test_weighting():
    roots, values = np.array([Fraction(1, 3), Fraction(5, 7)]), np.random.default_rng(0).random((2, 30))
    weighted = gram._centred(values, Sample(values, roots), roots**2)
    assert_columns_enclose(fractions(values) * roots[:, None], *weighted)


@pytest.mark.parametrize("error", [0, 2.0**-30])
@pytest.mark.parametrize("D", [None, [[1, -1, 0], [0, 3, -3]]], ids=["differences", "general"])
def test_a_change_of_basis(D, error):
    A, basis = np.array([[U, U, 1.0]]), Differences() if D is None else General(np.array(D, dtype=float))
    true = (fractions(A) + Fraction(error)) @ basis.rational_theta(np.eye(3, dtype=object)).T
    assert_columns_enclose(true, *basis.rounded_design(A, np.full(3, error)))


def test_columns_that_are_both_too_short():
    relative = 2.0**-40
    assert_encloses((1 + Fraction(relative)) ** 2, 1.0, forms.gram_error(relative, 1))


def awkward(seed):
    """Nearly dependent columns of very different sizes, far from the origin, with every option or with none."""
    rng = np.random.default_rng(seed)
    A = rng.standard_normal((12, 1)) + 10.0 ** -rng.integers(0, 5) * rng.standard_normal((12, 4))
    A, b = (A + 10.0 ** rng.integers(0, 7)) * 10.0 ** rng.integers(-5, 5, 4), rng.standard_normal(12)
    options = {"sample_weight": rng.random(12), "intercept": True} if seed % 4 else {}
    if seed % 2:
        return pt.FusedLasso(A, b, D=rng.random((3, 4)) if seed % 4 == 1 else None, **options)
    return pt.ElasticNet(A, b, l1_weights=rng.random(4), standardize=seed % 8 == 2, **options)


@pytest.mark.parametrize("seed", range(24))
def test_the_rounded_form(seed):
    form = awkward(seed).program_at([1, 1] if seed % 2 == 0 else 1).form
    for rounded in form.rounded, rounded_from(form.exact):
        scales, norms = fractions(2.0**-rounded.exponents), np.sqrt(rounded.diagonal)
        exact, level = form.exact, Fraction(2) ** rounded.level
        Q = exact.rows(np.arange(4)) * np.outer(scales, scales) / exact.unit
        assert_encloses(Q, rounded.whole(), rounded.error * np.outer(norms, norms))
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
