"""Standardising keeps ties, and no deviation depends on the units or the order of the columns."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import sparse

import pathtrace as pt
from pathtrace.arithmetic.rationals import fractions
from pathtrace.problems import deviations as module
from pathtrace.problems.deviations import deviations, rounded_root
from pathtrace.problems.sample import Sample
from pathtrace.verification.deviations import deviations_of
from tests.oracle import conditions


def columns(seed):
    """Small integers, whose variances often differ by a square, in awkward units."""
    rng = np.random.default_rng(seed)
    units = np.array([Fraction(*rng.integers(1, 200, 2).tolist()) for _ in range(12)])
    return fractions(rng.integers(0, 4, (5, 12))) * units, [1, *rng.integers(0, 3, 4).tolist()]


def sigma(A, weights=None):
    return deviations(Sample(A, np.zeros(len(A)), sample_weight=weights))


def variances(A, weights):
    rows = np.repeat(A, weights, axis=0)
    return ((rows - rows.mean(axis=0)) ** 2).mean(axis=0)


@pytest.mark.parametrize("k", [1, 2, 3, 10, 0.1, Fraction(10**30 + 57, 7)])
def test_a_tie_survives_a_change_of_unit(k):
    A, b = [[1, 0], [-1, 0], [0, k], [0, -k]], [1, -1, 1, -1]
    problem = pt.ElasticNet(A, b, standardize=True)
    for domain in (problem.ray(), pt.Box(0, 2)):
        part = pt.trace(problem, domain)
        assert sorted(region.signs for region in part) == [(0, 0), (1, 1)] and part.verify()
    first, second = pt.GroupLasso(A, b, groups=[0, 1], standardize=True).form.c
    assert first == second


@pytest.mark.parametrize("seed", range(10))
def test_units_order_shifts_and_repeats_change_nothing(seed):
    (A, weights), rng = columns(seed), np.random.default_rng(seed)
    units = np.array([Fraction(*rng.integers(1, 10**9, 2).tolist()) * (-1) ** j for j in range(12)])
    order, plain = rng.permutation(12), sigma(A, weights)
    changed = np.repeat(A * units + Fraction(1, 3), weights, axis=0)[::-1, order]
    assert sigma(changed).tolist() == (plain * abs(units))[order].tolist()


@pytest.mark.parametrize("seed", range(10))
def test_deviations_are_accurate_and_agree_with_the_verifier_and_the_oracle(seed):
    A, weights = columns(seed)
    found, true = sigma(A, weights), variances(A, weights)
    assert all((1 - Fraction(1, 2**53)) ** 2 * true <= found**2)
    assert all(found**2 <= (1 + Fraction(1, 2**53)) ** 2 * true)
    assert conditions._deviations(A.tolist(), weights, conditions.exact(list(true))) == conditions.exact(list(found))
    arguments = {"A": A, "sample_weight": weights, "standardize": True}
    assert list(deviations_of(arguments, [v or Fraction(1) for v in true])) == [s or 1 for s in found]


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
@pytest.mark.parametrize("weights", [None, np.linspace(0, 1, 600)], ids=["even", "weighted"])
def test_floats_have_the_deviations_of_their_fractions(convert, weights):
    """One column's first rows have an odd factor that the others lack."""
    rng = np.random.default_rng(0)
    smooth, counts, late = rng.standard_normal(600), rng.poisson(0.1, 600), 3.0 * np.arange(600)
    late[-1] += 1
    A = np.column_stack([smooth, smooth[::-1] * 2.0**90, counts, 3 * counts + 1, 0.1 * counts, late, np.ones(600)])
    found = deviations(Sample(convert(A), np.zeros(600), sample_weight=weights))
    assert found.tolist() == sigma(fractions(A), weights).tolist()
    assert found.astype(float) ** 2 == pytest.approx(np.cov(A.T, aweights=weights, ddof=0).diagonal())


def test_a_rational_ratio_is_kept_between_unlike_columns(monkeypatch):
    A = np.random.default_rng(0).integers(0, 9, (4, 63))
    A[0] = 9
    found, true = sigma(A), variances(fractions(A), 1)
    ties = [
        (i, j) for i in range(63) for j in range(i) if conditions._rational_root(conditions.exact(true[i] / true[j]))
    ]
    assert sum(true[i] != true[j] for i, j in ties) > 10
    assert all((found[i] / found[j]) ** 2 == true[i] / true[j] for i, j in ties)
    monkeypatch.setattr(module, "_PRIMES", [])
    assert sigma(A).tolist() == found.tolist()


def test_a_rational_deviation_is_not_rounded():
    assert sigma([[1]] + [[0]] * 9).tolist() == [Fraction(3, 10)]


def test_columns_are_not_compared_in_pairs(monkeypatch):
    calls, root = [], module._floor_root
    monkeypatch.setattr(module, "_floor_root", lambda value: calls.append(value) or root(value))
    sigma(np.random.default_rng(0).normal(size=(4, 500)))
    assert 500 <= len(calls) < 1000


@pytest.mark.parametrize(
    "value", [Fraction(2), Fraction(1, 3), Fraction(10**80 + 1, 7), Fraction((2**53 + 1) ** 2 + 1)]
)
def test_a_root_is_rounded_to_nearest(value):
    with mpmath.workprec(500):
        assert rounded_root(value) == float(mpmath.sqrt(mpmath.mpf(value.numerator) / value.denominator))
