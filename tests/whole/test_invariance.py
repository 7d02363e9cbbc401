"""Counts do not depend on units, on the order of rows or columns, on the type of the numbers, or on threads."""

from fractions import Fraction

import numpy as np
import pytest

import pathtrace as pt
from tests.reference import CASES, build, named, patterns


def arrays(case):
    b = np.array(case["b"], dtype=float)
    return np.eye(len(b)) if case["A"] is None else np.array(case["A"], dtype=float), b


def rescaled(case, weights, ridge):
    """The case's domain, with the ℓ₁ weights and α₂ multiplied by these."""
    ((kind, limits),) = case["domain"].items()
    if kind == "slice":
        return {kind: limits | {"lo": exactly(limits["lo"]) * weights, "hi": exactly(limits["hi"]) * weights}}
    return {
        kind: [exactly(end) * ([weights, ridge] if case["problem"] == "elastic_net" else weights) for end in limits]
    }


def exactly(values):
    return np.vectorize(Fraction, otypes=[object])(np.array(values, dtype=float))


def assert_same_counts(case, **changes):
    part = pt.trace(*build(case | changes))
    assert vars(part.complexity()) == {name: case[name] for name in vars(part.complexity())}
    return part


@pytest.mark.parametrize("s", [Fraction(2) ** 100, Fraction(2) ** -100], ids=["large", "small"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_units(case, s):
    A, b = arrays(case)
    assert patterns(assert_same_counts(case, b=b * float(s), domain=rescaled(case, s, 1))) == sorted(case["patterns"])
    assert patterns(assert_same_counts(case, A=A * float(s), domain=rescaled(case, s, s * s))) == sorted(
        case["patterns"]
    )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_order_and_sign(case):
    (A, b), rng = arrays(case), np.random.default_rng(0)
    rows = rng.permutation(len(b))
    if case["problem"] == "elastic_net":
        A = rng.permutation(A, axis=1) * rng.choice([-1, 1], A.shape[1])
    assert_same_counts(case, A=A[rows], b=b[rows])


@pytest.mark.parametrize("s", [Fraction(10**400), Fraction(1, 3**900), Fraction(1, 3)], ids=["huge", "tiny", "third"])
@pytest.mark.parametrize(
    "name",
    [
        "signal",
        "signal-staircase-one-weight",
        "fused-two-weights",
        "lasso-gaussian",
        "enet-two-blocks",
        "enet-ray-ordinary",
    ],
)
def test_numbers_that_are_not_floats(name, s):
    case = named(name)
    A, b = map(exactly, arrays(case))
    for changes in {"b": b * s, "domain": rescaled(case, s, 1)}, {"A": A * s, "domain": rescaled(case, s, s * s)}:
        part = assert_same_counts(case, **changes)
        assert part.verify()
        assert [part.locate(region.exact_point) for region in part.regions[:3]] == [0, 1, 2]


@pytest.mark.parametrize(
    "arguments",
    [
        (pt.datasets.fused_gaussian(11, 10), pt.Box(0.01, 1000)),
        (pt.datasets.elastic_net_gaussian(20, 20), pt.Box(1e-3, 10)),
        build(named("signal-zigzag")),
    ],
)
def test_threads(arguments):
    one, two = pt.trace(*arguments), pt.trace(*arguments, n_jobs=2)
    assert (one.complexity(), one.steps, one.fallbacks) == (two.complexity(), two.steps, two.fallbacks)
    assert [region.signs for region in one] == [region.signs for region in two]
    assert [boundary.pairs for boundary in one.boundaries] == [boundary.pairs for boundary in two.boundaries]
