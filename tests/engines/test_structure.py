"""Twins, singular corners, updated inverses and definite programs take few exact steps, and give the exact answer."""

from fractions import Fraction

import numpy as np
import pytest

import pathtrace as pt
from pathtrace.arithmetic.rationals import fractions
from pathtrace.certify.shadow import Disagreement, shadowed
from pathtrace.engines.general import floats
from pathtrace.engines.plane.sweep import Sweep
from pathtrace.programs import precise
from pathtrace.programs.exact_laws import AffineLaws
from tests.certify.enclosure import assert_encloses
from tests.oracle.thresholds import as_if_large
from tests.reference import CASES, build, patterns, tiered

draw = np.random.default_rng(0).standard_normal
A, b = draw((12, 5)), draw(12)


def assert_as_exact(problem, domain, most_fallbacks=0):
    with shadowed():
        part = pt.trace(problem, domain)
    exact = pt.trace(problem, domain, exact=True)
    assert [region.signs for region in part] == [region.signs for region in exact]
    assert [(one.pairs, one.polynomial) for one in part.boundaries] == [
        (one.pairs, one.polynomial) for one in exact.boundaries
    ]
    assert part.fallbacks <= most_fallbacks and part.verify()


@pytest.mark.parametrize("domain", [pt.Box(1e-3, 2), pt.Segment((1, 1), (0, 0))])
@pytest.mark.parametrize(
    ("factors", "options"),
    [([1, 1], {}), ([-1, 1], {"intercept": True}), ([4, -0.5], {"standardize": True}), ([-1, 1], {"positive": True})],
)
def test_twins(factors, options, domain):
    # Under θ ≥ 0 a column's negative is no twin of it, so the merged program is still singular at α = 0.
    problem = pt.ElasticNet(np.column_stack([A[:, [1]] * factors, A]), b, **options)
    assert_as_exact(problem, domain, most_fallbacks=int("positive" in options))


@pytest.mark.parametrize("options", [{}, {"positive": True}, {"intercept": True, "l1_weights": [0, 1, 2, 1, 1, 1]}])
@pytest.mark.parametrize("lo", [0, 1e-7])
def test_the_corner_of_wide_data(options, lo):
    assert_as_exact(pt.ElasticNet(A[:6, :3].T, b[:3], **options), pt.Box((lo, 0), (2, 2)), most_fallbacks=1)


@pytest.mark.slow
def test_the_corner_of_one_hot_codes():
    codes = np.column_stack([np.eye(3)[np.arange(12) % 3], np.eye(4)[np.arange(12) // 3][::-1], A[:, 0]])
    assert_as_exact(pt.ElasticNet(codes[1:], b[1:], intercept=True), pt.Box(0, 2), most_fallbacks=2)


@pytest.mark.parametrize(
    "case", tiered([case for case in CASES if case["name"].startswith("enet") and "box" in case["domain"]])
)
def test_the_steps_for_large_planes_on_the_reference_cases(case):
    with as_if_large(), shadowed():
        part = pt.trace(*build(case))
    assert (patterns(part), part.M_path) == (sorted(case["patterns"]), case["M_path"])


@pytest.mark.parametrize("source", ["updated", "precise"])
def test_series_hold_the_exact_slacks(source):
    part = pt.trace(pt.ElasticNet(A[:4] * [1, 100, 1, 0.01, 1], b[:4] * 1e6), pt.Box(1e-3, 1e9))
    program, sweep = part.frame.program, Sweep(part.frame.program)
    form, unit = program.form.rounded, program.form.exact.unit
    for pattern, slab in zip(part.geometry.record.patterns, range(0, len(sweep.slabs), 3), strict=False):
        ends = sweep.slabs[slab]
        found = (
            sweep._updated.series(pattern[None], np.array([slab]), 3)
            if source == "updated"
            else precise.series(program, pattern, ends, fractions([0, 1]), 24)
        )
        scales = [
            Fraction(2) ** (e - form.level) if s else Fraction(2) ** (-e - form.level) / unit
            for s, e in zip(pattern, form.exponents.tolist(), strict=True)
        ]
        used = np.column_stack([np.ones(5, bool), pattern == 0]).ravel()
        for x, rho in zip((-1, 1), ends, strict=True):
            law = AffineLaws(program, fractions([[1, 0, rho], [0, 1, 0]]))(pattern)
            true = law.slacks * np.repeat(scales, 2)[:, None] / law.denominator
            values = fractions(found.slacks[0]) @ x ** np.arange(found.slacks.shape[-1], dtype=object)
            assert_encloses(true[used], values[used], found.errors[0][used])


def program(seed, room):
    """Four variables and ten constraints, so that some facets face several cells."""
    draw = np.random.default_rng(seed).standard_normal
    slopes = draw((10, 3)) / 2
    return pt.QP(
        np.diag([1, 2, 3, 4]),
        np.zeros(4),
        draw((10, 4)),
        room + abs(slopes).sum(axis=1),
        q_alpha=10 * draw((4, 3)),
        h_alpha=slopes,
    )


@pytest.mark.parametrize("room", [1, -0.5])
def test_a_definite_program(room):
    assert_as_exact(program(2, room), pt.Box(-1, 1), most_fallbacks=2 if room > 0 else 60)


def test_a_penalty_with_dependent_rows():
    assert_as_exact(pt.FusedLasso(A[:, :2], b, D=draw((4, 2)), blocks=[0, 1, 2, 2]), pt.Box(0, 5), most_fallbacks=10)


def test_shadow_mode_catches_a_false_partner(monkeypatch):
    crossings = floats._crossings
    monkeypatch.setattr(floats, "_crossings", lambda nodes, *found: crossings(nodes, *(part[1:] for part in found)))
    with shadowed(), pytest.raises(Disagreement):
        pt.trace(program(2, 1), pt.Box(-1, 1))
