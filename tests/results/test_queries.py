"""Answers beside knots, on ill-conditioned data, and on problems large enough to need refinement."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import pathtrace as pt
from pathtrace.arithmetic import slices
from pathtrace.arithmetic.designs import Design
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fractions
from pathtrace.arithmetic.slices import ExactMatrix
from pathtrace.certify.shadow import Disagreement, shadowed
from pathtrace.engines.pointwise import answers, refining


def test_theta_between_two_knots_that_are_a_few_floats_apart():
    draw = np.random.default_rng(0).standard_normal
    A = draw((10, 3))
    A[:, 2] = A[:, 0] + 1e-8 * draw(10)
    problem = pt.ElasticNet(A, A @ [1, 0, 0.5] + 0.3 * draw(10))
    part, alpha = pt.trace(problem, pt.Segment([0, 0], [4, 0])), (0.5598595456502831, 0)
    for theta in part.theta(alpha), problem.solve(alpha):
        assert theta == pytest.approx([0.08093, 0, 1.08178], abs=5e-6)


def test_alpha_is_located_as_it_was_given():
    A, b, alpha = [[0, 0, 2], [0, 2, -3], [0, -1, -3], [1, 0, -3]], [-2, 4, -5, 4], 0.6538461538461539
    part = pt.trace(problem := pt.ElasticNet(A, b), problem.ray())
    found = []
    for weight in np.nextafter(alpha, [0, alpha, 1]):
        region = part.regions[part.locate((weight, 0))]
        theta = np.array(region.formula()([1 - Fraction(weight) / Fraction(part.domain.start[0])]))
        correlations = np.transpose(A) @ (b - A @ theta) / 4
        assert tuple(np.sign(theta)) == region.signs == tuple(np.sign(part.theta((weight, 0))))
        assert max(abs(correlations)) == Fraction(weight)
        found.append(region.index)
    assert found[0] != found[1] == found[2]


@pytest.mark.parametrize("kind", ["lasso", "curve", "fused"])
def test_refinement_answers_at_knots_without_an_exact_solve(kind, monkeypatch):
    rng = np.random.default_rng(0)
    A, b = rng.standard_normal((130, 8)) * 10.0 ** rng.integers(-2, 3, 8), rng.standard_normal(130)
    options = {"intercept": True, "sample_weight": rng.random(130)}
    problem = (pt.FusedLasso if kind == "fused" else pt.ElasticNet)(A, b, A[:5], b[:5], **options)
    part = pt.trace(problem, problem.ray(0.5) if kind == "curve" else problem.ray())
    with shadowed():
        checked = part.theta(t=part.knots[-3:])
    monkeypatch.setattr(answers, "exact_solution", None)
    monkeypatch.setattr(part.geometry, "exact_knot", None)
    assert np.array_equal(part.theta(t=part.knots)[-3:], checked)


def test_shadow_mode_notices_a_radius_that_is_too_small(monkeypatch):
    problem = pt.ElasticNet([[1, 1], [1, 1 + 2.0**-20], [0.1, 0.1]], [1, 2, 3])
    monkeypatch.setattr(refining.queries, "primal_radius", lambda *terms: 0 * terms[-1])
    with shadowed(), pytest.raises(Disagreement):
        problem.solve((0, 0))


def test_a_long_signal_is_answered_in_floats(monkeypatch):
    signal = np.random.default_rng(0).standard_normal(1500)
    part = pt.trace(problem := pt.FusedLasso(None, signal), problem.ray())
    monkeypatch.setattr(answers, "exact_solution", None)
    t = part.knots[::300]
    assert part.dual(t=t) == pytest.approx(np.cumsum(part.theta(t=t) - signal, axis=1)[:, :-1], abs=1e-10)


def test_the_intercept_of_centred_data_keeps_its_digits():
    rng = np.random.default_rng(0)
    A, b = (values - values.mean(axis=0) for values in (rng.standard_normal((9, 2)), rng.standard_normal(9)))
    part = pt.trace(pt.ElasticNet(A, b, intercept=True), pt.Segment((1, 0), (0, 0)))
    exact = np.mean(fractions(b) - fractions(A) @ part.regions[-1].formula()([1]))
    assert part.intercept(t=1) == pytest.approx(float(exact), rel=1e-7, abs=0)


@pytest.mark.parametrize("A", [None, np.eye(3)], ids=["signal", "matrix"])
def test_no_points_give_no_rows(A):
    part = pt.trace(pt.FusedLasso(A, [0, 3, 1], None, [1, 1, 1]), pt.Segment(4, 0))
    assert [ask(t=[]).shape for ask in (part.locate, part.theta, part.dual, part.loss)] == [(0,), (0, 3), (0, 2), (0,)]


@pytest.mark.parametrize("exponents", [(0, 1), (-40, 40), (-700, -690), (-1074, -1000), (900, 1020), (-300, 300)])
@pytest.mark.parametrize(("rows", "convert"), [(63, np.array), (63, sparse.csr_array), (520, np.array)])
def test_a_sliced_matrix_multiplies_exactly(exponents, rows, convert):
    rng = np.random.default_rng(0)
    A = np.ldexp(rng.uniform(0.99, 1, (rows, 17)), rng.integers(*exponents, (rows, 17))) * [1, -1, 0, *[1] * 14]
    for transposed, size in (False, 17), (True, rows):
        vector = np.array([Fraction(2**200 - int(k), 7) for k in rng.integers(1, 9, size)]) * [-1, 0, *[1] * (size - 2)]
        whole = Quotient.of(A.T if transposed else A)
        found = ExactMatrix(Design(convert(A), "A")).times(Quotient.of(vector), transposed=transposed)
        assert (found.numerators == (whole @ Quotient.of(vector)).fractions() * found.denominator).all()


@pytest.mark.parametrize("exponents", [(0, 1), (-1074, -1000), (900, 1020), (-300, 300)])
def test_sliced_sums_are_exact(exponents):
    rng = np.random.default_rng(0)
    values = np.ldexp(rng.uniform(-1, 1, 30), rng.integers(*exponents, 30)) * (np.arange(30) > 8)
    exact, starts = fractions(values), np.array([0, 3, 10, 11])
    assert slices.sum_of_squares(values) == exact @ exact == slices.sum_of_squares(exact)
    assert slices.sums_of_runs(values, starts).fractions().tolist() == np.add.reduceat(exact, starts).tolist()
