"""The homotopy on wide forms: screening, the precise step, and a descent that starts where the last one ended."""

from fractions import Fraction
from unittest.mock import patch

import numpy as np
import pytest
from scipy import sparse

import pathtrace as pt
from pathtrace.certify.shadow import Disagreement, shadowed
from pathtrace.engines.line import floats, homotopy, kernels, screening
from tests.oracle.thresholds import as_if_large

OPTIONS = {
    "plain": {},
    "centred": {"intercept": True, "sample_weight": [1, 2, 0.5, 1, 3, 0]},
    "standardised": {"standardize": True},
    "positive": {"positive": True},
    "a free entry": {"l1_weights": [0, *range(1, 20)]},
    "a bare bound": {"l1_weights": [0, *range(1, 20)], "positive": True, "intercept": True},
}


def wide(seed, rows=6, columns=20):
    """The last column is 0."""
    rng = np.random.default_rng(seed)
    A = rng.standard_normal((rows, columns)) * (rng.random((rows, columns)) < 0.8)
    A[:, -1] = 0
    return A, rng.standard_normal(rows)


def signs(part):
    return [region.signs for region in part]


@pytest.fixture
def no_exact_gram(monkeypatch):
    monkeypatch.setattr("pathtrace.problems.gram.ExactGram.__init__", None)


@pytest.mark.parametrize("ridge", [0, 0.01])
@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
@pytest.mark.parametrize("name", OPTIONS)
def test_a_screened_path_is_the_exact_one(name, convert, ridge):
    A, b = wide(0)
    domain = pt.Segment((4, ridge), (1e-4 if name == "a bare bound" else 0, ridge))
    expected = signs(pt.trace(pt.ElasticNet(A, b, **OPTIONS[name]), domain, exact=True))
    with as_if_large():
        problem = pt.ElasticNet(convert(A), b, **OPTIONS[name])
        assert signs(pt.trace(problem, domain)) == expected
        with shadowed():
            assert signs(pt.trace(problem, domain)) == expected


def test_screening_without_its_proof_loses_knots(monkeypatch):
    problem, domain = pt.ElasticNet(*wide(1)), pt.Segment((4, 0), (0.001, 0))
    monkeypatch.setattr(screening, "_mark_unproved", lambda *_: None)
    with as_if_large(), shadowed(), pytest.raises(Disagreement):
        pt.trace(problem, domain)


@pytest.mark.parametrize("seed", [257, 471])
def test_a_column_that_joins_and_leaves_between_two_vertices(seed, monkeypatch):
    problem = pt.ElasticNet(*wide(seed, 12, 30))
    expected = signs(pt.trace(problem, problem.ray(), exact=True))
    with as_if_large(), patch.multiple(screening, RUN=8, _SPARE=6):
        assert signs(pt.trace(problem, problem.ray())) == expected
        monkeypatch.setattr(screening, "sag_energy", lambda *_: 0)
        assert signs(pt.trace(problem, problem.ray())) != expected


@pytest.mark.parametrize("gap", [0, 2.0**-52, 2.0**-46])
def test_a_column_outside_the_working_set_that_nearly_ties(gap):
    """There is one spare place, so only one of the columns that join together has it."""
    A = np.hstack([np.eye(4), np.zeros((4, 8))])
    problem = pt.ElasticNet(A, [3, 1, 1 + gap, 1 + 2 * gap])
    with as_if_large(), shadowed():
        assert len(pt.trace(problem, problem.ray())) == (5 if gap else 3)


def test_twins_are_refused_wherever_they_are():
    A, b = wide(2)
    with as_if_large(), pytest.raises(pt.InputError, match="not unique"):
        pt.trace(pt.ElasticNet(np.hstack([A, A]), b), pt.Segment((4, 0), (0.01, 0)))


@pytest.mark.parametrize("name", OPTIONS)
def test_the_precise_step_alone_finds_the_path(name, monkeypatch):
    problem = pt.ElasticNet(*wide(3), **OPTIONS[name])
    domain = pt.Segment((4, 0), (1e-4 if name == "a bare bound" else 0, 0))
    expected = signs(pt.trace(problem, domain, exact=True))
    monkeypatch.setattr(floats.FloatSteps, "advance", lambda *_: kernels.DOUBT)
    with as_if_large(), shadowed():
        part = pt.trace(problem, domain)
    assert signs(part) == expected and part.fallbacks <= 1 < len(part)  # an empty support has nothing to refine


def test_knots_that_floats_cannot_part_need_no_exact_step(no_exact_gram):
    """Without noise, b is fitted by five columns but for its rounding. The other knots lie near 10⁻¹⁶."""
    A = np.random.default_rng(0).standard_normal((24, 300))
    problem = pt.ElasticNet(A, A[:, :5] @ [5, 4, 3, 2, 1])
    part = pt.trace(problem, problem.ray())
    assert part.fallbacks == 0 and np.count_nonzero(part.regions[-1].signs) == 24


@pytest.mark.parametrize("options", [{}, {"standardize": True}])
def test_the_end_of_a_wide_ray(options, no_exact_gram):
    A, b = wide(0, 100, 1200)
    problem = pt.ElasticNet(A, b, **options)
    part = pt.trace(problem, problem.ray())
    assert part.fallbacks == 0
    assert np.allclose(part.predict(A, (0, 0)), b, rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", OPTIONS)
def test_solving_at_one_weight_after_another(name):
    A, b = wide(4)
    problem = pt.ElasticNet(A, b, **OPTIONS[name])
    for alpha in (0.1, 0), (0.1, 0), (0.01, 0), (0.005, 0.1), (0.001, 0.1), (0.2, 0.1), (Fraction(1, 300), 0):
        expected = pt.ElasticNet(A, b, **OPTIONS[name]).exact_theta(alpha)
        assert problem.exact_theta(alpha).tolist() == expected.tolist()


def test_a_descent_starts_where_the_last_one_ended(monkeypatch):
    problem = pt.ElasticNet(*wide(4))
    assert len(pt.trace(problem, pt.Segment((4, 0), (0.01, 0)))) > 4
    descend, starts = homotopy._Descent.descend, []
    monkeypatch.setattr(homotopy._Descent, "descend", lambda self, log: starts.append(log.first) or descend(self, log))
    problem.solve((0.009, 0))
    assert len(starts) == 1 and starts[0].any()


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("b", [[3, -5, 3], [-3, -5, -1]])
def test_alpha_max_needs_no_exact_gram(b, positive, no_exact_gram):
    problem = pt.ElasticNet(np.eye(3), b, positive=positive, l1_weights=[2, 1, 1])
    assert problem.alpha_max == (max(b[2], 0) if positive else 5) / 3
