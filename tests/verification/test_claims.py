"""`verify()` refuses a wrong formula, polynomial or knot in the objects that users get, on each kind of domain."""

import copy
from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np
import pytest

import pathtrace as pt
from pathtrace.results.claims import claim_of
from pathtrace.results.regions import Boundary, Region
from pathtrace.verification import check
from tests.oracle import reference_cases
from tests.oracle.comparison import domain_of, problem_of

A, b = [[2, 1, 0], [1, 3, -1], [0, 1, 2], [1, 0, 1], [1, 1, 0.3]], [5, -1, 2, 4, 0]
NET = pt.ElasticNet(A, b, standardize=True, l1_weights=[1, 0.5, 0])
FUSED = pt.FusedLasso(A, b, D=[[1, -2, 1], [0, 0.5, 0]], intercept=True)
SIGNAL = pt.FusedLasso(None, [0.1, 3, 1, 2], sample_weight=[1, 0.5, 3, 1])
TWICE = next(instance for case, instance in reference_cases("degenerate") if case["name"] == "enet-ray-pattern-twice")

PATHS = {
    "lasso": (NET, pt.Segment([4, 0.5], [0, 0.5])),
    "curve": (NET, pt.Slice([0, 1], [[1, 0.3]], 0.01, 4)),
    "constant column": (
        pt.ElasticNet([[1, 5], [2, 5]], [3, 0], standardize=True, l1_weights=[1, 0]),
        pt.Segment([4, 1], [0, 0]),
    ),
    "recurring": (problem_of(TWICE), domain_of(TWICE)),
    "fused path": (FUSED, pt.Segment(30, 0)),
    "signal path": (pt.FusedLasso(None, [0, 3, 1, 2.5]), pt.Segment(0, 8)),
    "one weight": (pt.BoxQP([[3]], [2]), pt.Box(0.25, 4)),
}
CASES = PATHS | {
    "plane": (NET, pt.Box([0.01, 0.001], [4, 8])),
    "plane with lines": (pt.ElasticNet([[-2, 0, -4], [3, 1, 4], [-2, 1, -4]], [-1, 2, 2]), pt.Box(2**-7, 32)),
    "fused box": (FUSED, pt.Box(0.01, 30)),
    "signal slice": (SIGNAL, pt.Slice([1, 0, 1], [[1, 0, 1], [0, 1, 0]], [-1, 0.1], [8, 8])),
    "box QP": (pt.BoxQP([[2, 1, 0], [1, 3, 0], [0, 0, 0.5]], [1, Fraction(-2, 3), 9]), pt.Box(0.1, 4)),
}


@cache
def traced(name):
    return pt.trace(*CASES[name])


def nudged(terms):
    """Wrong by one part in 10^40 of one coefficient, which no float could see."""
    first = min(terms)
    return {powers: value * 10**40 + (powers == first) for powers, value in terms.items()}


def times(terms, factor):
    return {powers: value * factor for powers, value in terms.items()}


def times_last_coordinate(terms):
    return {(*powers[:-1], powers[-1] + 1): value for powers, value in terms.items()}


def everywhere(change):
    return lambda f: replace(f, numerators=tuple(map(change, f.numerators)), denominator=change(f.denominator))


WRONG_FORMULAS = [
    lambda f: replace(everywhere(lambda terms: times(terms, 10**40))(f), denominator=nudged(f.denominator)),
    lambda f: replace(f, numerators=(*f.numerators[:-1], f.numerators[-1] | {(1,) * len(min(f.denominator)): 7})),
    lambda f: replace(f, numerators=(f.numerators[0] | {(9,) * len(min(f.denominator)): 1}, *f.numerators[1:])),
    lambda f: replace(f, numerators=f.numerators[:-1]),
    everywhere(lambda terms: {}),
    everywhere(times_last_coordinate),
]
WRONG_POLYNOMIALS = [
    lambda terms: {},
    lambda terms: {(0,) * len(min(terms)): 1},
    nudged,
    times_last_coordinate,
]


@pytest.mark.parametrize("name", CASES)
def test_the_truth_is_accepted(name):
    assert len(traced(name)) > 1 and traced(name).verify()


@pytest.mark.parametrize("name", CASES)
def test_a_wrong_formula(name, monkeypatch):
    part, true = traced(name), Region.formula
    index = max(range(len(part)), key=lambda index: np.count_nonzero(part.regions[index].signs))
    for change in WRONG_FORMULAS:
        monkeypatch.setattr(
            Region, "formula", lambda r, change=change: change(true(r)) if r.index == index else true(r)
        )
        with pytest.raises(pt.VerificationError, match=f"formula of region {index} "):
            part.verify()


@pytest.mark.parametrize("name", CASES)
def test_a_wrong_polynomial(name):
    claim = claim_of(traced(name))
    boundaries = list(claim.boundaries)
    kinds = {boundary.level is None: index for index, boundary in enumerate(boundaries)}
    for index in kinds.values():
        for change in WRONG_POLYNOMIALS:
            wrong = replace(boundaries[index], polynomial=change(boundaries[index].polynomial()).copy)
            with pytest.raises(pt.VerificationError, match=f"polynomial of boundary {index} "):
                check(replace(claim, formulas=None, boundaries=[*boundaries[:index], wrong, *boundaries[index + 1 :]]))


@pytest.mark.parametrize("name", ["lasso", "fused box"])
def test_the_polynomial_is_the_one_that_users_get(name, monkeypatch):
    true = Boundary.polynomial.fget
    monkeypatch.setattr(Boundary, "polynomial", property(lambda boundary: nudged(true(boundary))))
    with pytest.raises(pt.VerificationError, match="polynomial of boundary"):
        traced(name).verify()


@pytest.mark.parametrize("name", PATHS)
def test_a_wrong_knot(name, monkeypatch):
    part = traced(name)
    true = part.knots
    for wrong in (true * (1 + 1e-5), true * (1 - 1e-5), true[:-1], true * np.nan, true * np.inf):
        monkeypatch.setattr(pt.Partition, "knots", wrong)
        with pytest.raises(pt.VerificationError, match="knot"):
            part.verify()


def test_two_knots_of_one_pair_may_not_be_swapped():
    part = pt.trace(*PATHS["recurring"])
    pairs = [boundary.pairs for boundary in part.boundaries]
    places = next(found for pair in pairs if len(found := [i for i, p in enumerate(pairs) if p == pair]) == 2)
    for values in (part.geometry.record.knots, part.geometry.record.radii):
        values[places] = values[places[::-1]]
    with pytest.raises(pt.VerificationError, match="out of order"):
        copy.deepcopy(part).verify()


def test_close_knots_may_not_fall(monkeypatch):
    part = pt.trace(pt.BoxQP(np.eye(2), [1, 1 + 1e-9]), pt.Segment(0, 2))
    monkeypatch.setattr(pt.Partition, "knots", part.knots[::-1])
    with pytest.raises(pt.VerificationError, match="out of order"):
        part.verify()


@pytest.mark.parametrize("size", [10**309, 10**400, Fraction(1, 10**400)], ids=["subnormal", "underflow", "tiny"])
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("kind", ["signal", "fused", "lasso", "curve"])
def test_knots_beyond_the_range_of_floats(kind, step, size, tmp_path):
    data = [Fraction(entry) * min(size, 1) / 4 for entry in (0, 3, 1)]
    if kind in ("signal", "fused"):
        problem, ends = pt.FusedLasso(None if kind == "signal" else np.eye(3), data), [size, 0]
    else:
        problem, ends = pt.ElasticNet(np.eye(3), data), [(size, int(kind == "curve")), (0, 0)]
    part = pt.trace(problem, pt.Segment(*ends[::step]))
    part.save(tmp_path / "part")
    assert len(part) == 3 and part.verify() and pt.load(tmp_path / "part").verify()


@pytest.mark.parametrize("problem", [pt.BoxQP([[1]], [2**1200]), pt.FusedLasso(None, [0, 2**1200])], ids=repr)
@pytest.mark.parametrize("lo", [0, 2**1100], ids=["zero", "huge"])
def test_a_knot_that_overflows(problem, lo):
    part = pt.trace(problem, pt.Box(lo, 2**1201))
    assert part.knots.tolist() == [np.inf] and part.verify()
