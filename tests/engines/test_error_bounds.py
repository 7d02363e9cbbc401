"""The float steps' error bounds hold, and near a tie they give way to the exact step."""

from fractions import Fraction

import numpy as np
import pytest

import pathtrace as pt
from pathtrace.engines import slabs
from pathtrace.engines.exact_laws import AffineLaws
from pathtrace.engines.form import Form
from pathtrace.engines.laws import expand
from pathtrace.partition.frame import Frame
from tests.reference import CASES, build, named, patterns

exactly = np.vectorize(Fraction, otypes=[object])


def awkward_problem(rng):
    """Nearly dependent columns of very different sizes, far from the origin, with every option."""
    A = rng.standard_normal((12, 1)) + 10.0 ** -rng.integers(0, 5) * rng.standard_normal((12, 6))
    A = (A + 10.0 ** rng.integers(0, 7)) * 10.0 ** rng.integers(-5, 5, 6)
    options = {"sample_weight": rng.random(12), "l1_weights": rng.random(6), "standardize": rng.random() < 0.5}
    return pt.ElasticNet(A, rng.standard_normal(12), intercept=True, **options)


@pytest.mark.parametrize("seed", range(30))
def test_the_rounded_form_is_within_its_error(seed):
    rng = np.random.default_rng(seed)
    problem = awkward_problem(rng)
    if seed % 2:
        data = problem._arguments
        problem = pt.FusedLasso(data["A"], data["b"], D=rng.random((4, 6)) if seed % 4 == 1 else None, intercept=True)
    rounded, exact = problem._form.rounded, problem._form.exact
    scales, norms = exactly(2.0**-rounded.exponents), np.sqrt(rounded.diagonal)
    Q = exact.rows(np.arange(6)) * np.outer(scales, scales) / exact.unit
    c = exact.c * scales / exact.unit / Fraction(2) ** rounded.level
    assert (abs(Q - exactly(rounded.whole())) <= rounded.error * np.outer(norms, norms)).all()
    assert (abs(c - exactly(rounded.c)) <= rounded.error * norms).all()


@pytest.mark.parametrize("seed", range(30))
def test_a_series_is_within_its_error(seed):
    rng = np.random.default_rng(seed)
    family = Frame(awkward_problem(rng), pt.Box(0, 1)).family
    form, pattern, rho = family.form.rounded, rng.integers(-1, 2, 6).astype(np.int8), 2.0 ** rng.integers(-20, 3)
    half, terms = (rho / 8, slabs.TERMS) if seed % 2 else (0.0, 1)
    series = expand(family, pattern[None], family.rounded_weights(family.weights[:2]), rho, half, terms)
    assert np.isfinite(series.errors).all()
    used = np.column_stack([np.ones(6, bool), pattern == 0]).ravel()
    units = exactly(2.0 ** (np.where(pattern, 1, -1) * form.exponents - form.level))
    units = np.repeat(np.where(pattern, units, units / family.form.exact.unit), 2)
    for x in map(Fraction, (-1, 0.3, 1)):
        law = AffineLaws(family, np.array([[1, 0, Fraction(rho) + Fraction(half) * x], [0, 1, 0]]))(pattern)
        computed = exactly(series.slacks[0]) @ [x**power for power in range(terms)]
        assert (abs(law.slacks * units[:, None] / law.denominator - computed) <= series.errors[0])[used].all()


@pytest.mark.parametrize("bits", [20, 30, 40, 46, 52])
@pytest.mark.parametrize(
    "name",
    [
        "signal-zigzag",
        "signal-zigzag-one-weight",
        "signal-zigzag-two-weights",
        "lasso-tie-later",
        "enet-duplicate-column",
        "enet-triple-point",
        "enet-horizontal-boundary-crossed",
        "enet-ray-tangent",
    ],
)
def test_ties_that_are_barely_broken(name, bits):
    case, rng = dict(named(name)), np.random.default_rng(bits)
    for key in "b", "A":
        if case[key] is not None:
            case[key] = case[key] + 2.0**-bits * rng.integers(-4, 5, np.shape(case[key]))
    part, exact = pt.trace(*build(case)), pt.trace(*build(case), exact=True)
    assert (patterns(part), part.complexity()) == (patterns(exact), exact.complexity())
    assert part.verify()


@pytest.mark.parametrize("case", CASES[20::2], ids=lambda case: case["name"])
def test_exact_mode_never_rounds_the_data(case, monkeypatch):
    problem, domain = build(case)
    monkeypatch.setattr(Form, "rounded", property(lambda form: pytest.fail("the floats were asked for")))
    assert len(pt.trace(problem, domain, exact=True)) == case["T_path"]


def test_fallbacks_are_counted():
    assert pt.trace(*build(named("lasso-tie-at-start"))).fallbacks == 1
    assert pt.trace(*build(named("lasso-gaussian"))).fallbacks == 0
