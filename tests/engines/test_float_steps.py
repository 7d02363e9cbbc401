"""The float steps agree with the exact ones. Near a tie, or out of range, they give way to them."""

import numpy as np
import pytest

import pathtrace as pt
from pathtrace.certify.shadow import Disagreement, shadowed
from pathtrace.engines.curve import kernels as curve_kernels
from pathtrace.engines.line import kernels as homotopy_kernels
from pathtrace.engines.merging import signal as merging
from pathtrace.engines.plane import sweep
from pathtrace.enumeration import coincidence
from pathtrace.enumeration.verdicts import NO
from pathtrace.programs.form import Form
from tests.reference import CASES, build, named, patterns, tiered


@pytest.mark.parametrize("case", tiered(CASES))
def test_every_float_step_of_a_reference_case_is_the_exact_step(case):
    with shadowed():
        assert len(pt.trace(*build(case))) == case["T_path"]


def lose_a_boundary(examine):
    def wrong(self, series):
        verdicts, witnesses = examine(self, series)
        return np.where(np.arange(verdicts.shape[1]) == 0, NO, verdicts).astype(np.int8), witnesses

    return wrong


def misplace_knots(advance):
    def wrong(*arguments):
        outcome = advance(*arguments)
        arguments[-2][:, 0] *= 1 + 1e-9
        return outcome

    return wrong


@pytest.mark.parametrize(
    ("name", "owner", "attribute", "corrupt"),
    [
        ("lasso-gaussian", homotopy_kernels, "advance", misplace_knots),
        ("lasso-gaussian", homotopy_kernels, "advance", lambda _: lambda *_: homotopy_kernels.END),
        ("enet-ray-pattern-twice", curve_kernels, "march", lambda _: lambda *_: (curve_kernels.CLEAR, 1.0, 1.0)),
        ("enet-gaussian-d3", sweep.Sweep, "examine", lose_a_boundary),
        ("enet-two-blocks", coincidence, "overlapping", lambda _: lambda *_: np.zeros(0, dtype=int)),
        (
            "signal-zigzag-one-weight",
            merging.MergeTree,
            "_bracket_times",
            lambda _: lambda *_: (np.ones(6), -np.ones(6)),
        ),
    ],
    ids=["knot", "end", "curve", "walk", "coincidence", "signal"],
)
def test_shadow_mode_catches_a_false_certificate(name, owner, attribute, corrupt, monkeypatch):
    monkeypatch.setattr(owner, attribute, corrupt(getattr(owner, attribute)))
    with shadowed(), pytest.raises(Disagreement):
        pt.trace(*build(named(name)))


@pytest.mark.parametrize("exponent", [-1000, -560, -310, -290, 0, 290, 500, 1000])
def test_a_change_of_basis_at_any_scale(exponent):
    A = np.ldexp([[1000, 999], [1001, 1000.1]], exponent)
    problem = pt.FusedLasso(A, [3, 3], D=A)
    assert len(pt.trace(problem, problem.ray())) == 2


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("weight", [1, 1e-60, 1e-80, 1e60, 1e-200])
def test_a_column_that_weighting_takes_below_the_floats(weight, intercept):
    problem = pt.ElasticNet([[1, 0], [0, 1e-300], [0, 0]], [3, 1, 0], sample_weight=[weight] * 3, intercept=intercept)
    assert len(pt.trace(problem, pt.Segment([2, 0], [0, 0]))) == 3


def test_two_rows_whose_weights_make_a_column_underflow():
    problem = pt.ElasticNet([[1, 0], [0, 1e-300]], [3, 1], sample_weight=[1e-60] * 2)
    assert len(pt.trace(problem, pt.Segment([2, 0], [0, 0]))) == 3


@pytest.mark.parametrize("seed", range(20))
def test_dependent_unpenalised_columns_are_refused(seed):
    A = np.random.default_rng(seed).integers(-9, 10, (4, 2)) if seed else np.array([[0, 0], [2, 3], [-3, -2]])
    problem = pt.ElasticNet(np.column_stack([A, A.sum(axis=1)]), [2, 3, -2, 1][: len(A)], l1_weights=[0, 0, 0])
    for ask in (lambda: pt.trace(problem, pt.Segment([1, 0], [0, 0])), lambda: problem.solve((1, 0))):
        with pytest.raises(pt.InputError, match="not unique"):
            ask()


def test_one_hot_columns_with_an_intercept_and_no_penalty_are_refused():
    with pytest.raises(pt.InputError, match=r"not unique.*\[0, 1\]"):
        pt.ElasticNet(np.eye(2)[[0, 0, 1, 1, 1]], np.arange(5), intercept=True).solve((0, 0))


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
    with shadowed():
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
