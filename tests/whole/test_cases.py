"""Every reference case: its counts and patterns in both arithmetics, and then everything that the result offers."""

import re
from fractions import Fraction
from math import prod

import numpy as np
import pytest

import pathtrace as pt
from pathtrace.certify.shadow import shadowed
from pathtrace.programs.form import Form
from tests.reference import CASES, build, case_violation, patterns, random_alphas, tiered


@pytest.fixture(scope="module", params=tiered(CASES))
def traced(request):
    return request.param, pt.trace(*build(request.param))


def assert_matches(case, part):
    assert patterns(part) == sorted(case["patterns"])
    assert vars(part.complexity()) == {name: case[name] for name in vars(part.complexity())}


def test_counts(traced):
    assert_matches(*traced)


def test_exact_mode_gives_the_same_objects_without_floats(traced, monkeypatch):
    case, part = traced
    problem, domain = build(case)
    with monkeypatch.context() as patch:
        patch.setattr(Form, "rounded", property(lambda _: pytest.fail("exact=True asked for the rounded form")))
        exact = pt.trace(problem, domain, exact=True)
    assert_matches(case, exact)
    assert [(r.signs, r.neighbors) for r in exact] == [(r.signs, r.neighbors) for r in part]
    assert [(b.pairs, b.polynomial) for b in exact.boundaries] == [(b.pairs, b.polynomial) for b in part.boundaries]


def test_proof(traced):
    assert traced[1].verify()


def test_theta_is_optimal(traced):
    case, part = traced
    alphas = random_alphas(part, 40)
    for alpha, theta in zip(alphas, part.theta(alphas), strict=True):
        assert case_violation(case, alpha, theta) < 1e-9
    with shadowed():
        assert part.theta(alphas[:5]) == pytest.approx(part.theta(alphas)[:5], rel=1e-6, abs=0)
    for alpha in alphas[:5]:
        assert case_violation(case, alpha, part.problem.solve(alpha.squeeze())) < 1e-9


def coordinates(part, alpha):
    domain = part.domain
    if isinstance(domain, pt.Box):
        return alpha
    if isinstance(domain, pt.Slice):  # the cases' directions are indicators, from the origin
        return [alpha[row.argmax()] for row in domain.directions]
    start, end = (Fraction(np.ravel(end)[np.argmax(domain.start != domain.end)]) for end in (domain.start, domain.end))
    return [(alpha[np.argmax(domain.start != domain.end)] - start) / (end - start)]


def test_each_region_holds_its_point_and_its_formula(traced):
    case, part = traced
    for region in part.regions:
        assert part.locate(region.exact_point) == region.index
        theta = np.array(region.formula()(coordinates(part, region.exact_point)))
        assert case_violation(case, region.point, theta.astype(float)) < 1e-12
        z = (
            theta
            if case["problem"] == "elastic_net"
            else np.array(case["D"], dtype=int) @ theta
            if "D" in case
            else np.diff(theta)
        )
        # An entry whose weight is 0 all over the domain is reported as 0.
        weighted = np.array(region.exact_point[:1] if case["problem"] == "elastic_net" else region.exact_point) > 0
        assert tuple(np.sign(z) * weighted) == region.signs
        assert region.formula().latex().startswith(r"\theta^* = ")


def test_neighbours_agree_with_boundaries(traced):
    case, part = traced
    pairs = {pair for boundary in part.boundaries for pair in boundary.pairs}
    assert len(pairs) == case["adjacent_pairs"]
    assert pairs == {(region.index, other) for region in part for other in region.neighbors if other > region.index}


def relative_value(polynomial, point):
    terms = [c * prod(Fraction(x) ** e for x, e in zip(point, powers, strict=True)) for powers, c in polynomial.items()]
    return abs(sum(terms)) / (sum(map(abs, terms)) or 1)


def test_shapes_tile_the_domain_and_lie_on_their_equations(traced):
    _, part = traced
    if part.dimension == 1:
        assert [region.index for _, region in part.pieces] == [part.locate(t=sum(span) / 2) for span, _ in part.pieces]
        assert all(relative_value(b.polynomial, [t]) < 1e-9 for b, t in zip(part.boundaries, part.knots, strict=True))
    elif part.dimension == 2:
        areas = [
            np.sum(x * np.roll(y, -1) - y * np.roll(x, -1)) / 2
            for r in part
            for x, y in map(np.transpose, r.polygons())
        ]
        assert sum(areas) == pytest.approx(np.prod(np.broadcast_to(part.domain.hi - part.domain.lo, 2)), rel=1e-4)
        for boundary in part.boundaries:
            points = np.concatenate(boundary.points())
            assert all(relative_value(boundary.polynomial, point) < 1e-8 for point in points[:: 1 + len(points) // 5])
    else:
        with pytest.raises(pt.InputError, match="two dimensions"):
            part.regions[0].polygons()


def value_of(side, point):
    """One side of a printed equation, term by term."""
    side = re.sub(r" ?\\(?:times|cdot) ?10\^\{(-?\d+)\}", r"e\1", side).replace(r"\,", " ")
    for term in side.replace(" - ", " + -").split(" + "):
        sign, number, names = re.fullmatch(r"(-?)([\d.]+(?:e-?\d+)?)?(.*)", term).groups()
        powers = re.findall(r"(?:\\alpha|t)(?:_\{(\d+)\})?(?:\^\{(\d+)\})?", names)
        yield Fraction(sign + (number or "1")) * prod(point[int(k or 1) - 1] ** int(e or 1) for k, e in powers)


def test_printed_equations_are_the_boundaries(traced):
    _, part = traced
    for boundary in part.boundaries[:: 1 + len(part.boundaries) // 10]:
        if part.dimension == 1:
            point = [Fraction(part.knots[boundary.index])]
        elif part.dimension == 2:
            point = list(map(Fraction, boundary.points()[0][0]))
        else:  # a hyperplane, on which one coordinate follows from the others
            point, powers = [Fraction(k + 2) for k in range(part.dimension)], max(boundary.polynomial)
            value = sum(c * prod(map(pow, point, e)) for e, c in boundary.polynomial.items())
            point[powers.index(1)] -= value / boundary.polynomial[powers]
        left, right = (list(value_of(side, point)) for side in boundary.latex(digits=12).split(" = "))
        assert abs(sum(left) - sum(right)) <= 1e-8 * sum(map(abs, left + right))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_default_path_on_cases_of_every_size(case):
    assert_matches(case, pt.trace(*build(case)))
