"""Section 13 of docs/error-analysis.md."""

from fractions import Fraction

import numpy as np
import pytest

import pathtrace as pt
from pathtrace.arithmetic.rationals import fractions
from pathtrace.certify.systems import (
    entry_size,
    fall_ceiling,
    inverse_excess,
    kept_from_zero,
    row_defect,
    slide_ceiling,
    solution_error,
    term_radius,
    update_error,
)
from pathtrace.engines.general.following import FloatLine
from pathtrace.engines.general.starting import Starter
from pathtrace.programs.active_sets import ActiveSets
from pathtrace.programs.general_cells import GeneralCells
from pathtrace.programs.rounded_sets import RoundedSets
from tests.certify.enclosure import assert_encloses

THIRD = Fraction(1, 3)


@pytest.mark.parametrize(
    ("entry", "centre", "radius"),
    [
        (THIRD, 0.7, 0.0),
        (THIRD, 0.0, 2.0**-20),
        (THIRD, 2.0**-1074, 0.0),
        (Fraction(1, 2**1100), 0.7, 0.0),
    ],
)
def test_a_term_of_a_sum(entry, centre, radius):
    rounded = float(entry)
    true = entry * (Fraction(centre) + Fraction(radius))
    assert_encloses(true, rounded * centre, entry_size(rounded) * term_radius(centre, radius, 1))


def test_an_exact_zero_stays_exact_and_no_other_number_becomes_one():
    assert term_radius(0.0, 0.0, 10) == 0
    kept = kept_from_zero(np.array([0.0, 0.0, 0.25]), np.array([0.0, -0.5, 0.5]))
    assert kept[0] == 0 and kept[2] == 0.25
    assert_encloses(Fraction(-1, 2**2000), kept[1], term_radius(kept[1], 0.0, 0))


@pytest.mark.parametrize("inverse", [3.0, 2.5])
def test_the_defect_and_the_error_of_an_inverse(inverse):
    """K is a third, and with R = 3 the computed defect is 0."""
    K, weight = 1 / 3, 8.0
    defect = row_defect(abs(1 - inverse * K) * weight, inverse * K * weight, weight, 1)
    assert abs(1 - Fraction(inverse) * Fraction(K)) <= defect
    assert_encloses(1 / Fraction(K), inverse, inverse_excess(defect) * inverse)


def test_a_large_defect_proves_nothing():
    assert np.isnan(inverse_excess(0.75)) and np.isnan(inverse_excess(np.nan))


@pytest.mark.parametrize(("fresh", "updated"), [(0, 0), (0.5, 0), (0, 0.5)])
def test_the_error_of_a_solution(fresh, updated):
    """R is 1, the residual is 1, and K⁻¹ is as far from R as it may be."""
    assert solution_error(1.0, fresh, updated) >= 1 + fresh + updated


@pytest.mark.parametrize(("radius", "pivot_radius"), [(0, 0), (2.0**-10, 0), (0, 2.0**-10)])
def test_an_update(radius, pivot_radius):
    w, pivot = 0.7, 0.3
    true = 1 + (Fraction(w) + Fraction(radius)) ** 2 / (Fraction(pivot) - Fraction(pivot_radius))
    computed = 1 + w / pivot * w
    assert_encloses(true, computed, update_error(w, radius, pivot, pivot_radius, computed))


@pytest.mark.parametrize(("value", "radius"), [(0.7, 0), (0, 0.7)])
def test_a_slide(value, radius):
    assert slide_ceiling(value, radius, 0.4, 0.1) >= (Fraction(value) + Fraction(radius)) / (
        Fraction(0.4) - Fraction(0.1)
    )
    assert fall_ceiling(0.3, value, radius) >= Fraction(0.3) * (Fraction(value) + Fraction(radius))


def hard_sets(seed):
    """Rows that are nearly dependent or of very different sizes, bounds among them, and a Q that may be singular."""
    rng = np.random.default_rng(seed)
    root, G = rng.integers(-9, 10, (5, rng.integers(3, 7))), np.vstack([rng.normal(size=(6, 5)), np.eye(5), -np.eye(5)])
    G[1] = G[0] + 10.0 ** -rng.integers(6) * G[1]
    scales = 10.0 ** rng.integers(-30, 30, (len(G), 1))
    slopes = {"q_alpha": 100 * rng.normal(size=(5, 1)), "h_alpha": scales * rng.normal(size=(len(G), 1)) / 8}
    problem = pt.QP(root @ root.T, rng.normal(size=5), scales * G, scales[:, 0], **slopes)
    return ActiveSets(pt.trace(problem, pt.Segment(-1, 1)).geometry.program)


@pytest.mark.parametrize("seed", range(6))
def test_laws_and_knots_in_floats_enclose_the_exact_ones(seed):
    sets = hard_sets(seed)
    rounded, cells = RoundedSets(sets), GeneralCells(sets)
    states = Starter(sets).optimal_at(cells, np.eye(2, dtype=object))
    legs = list(FloatLine(sets, rounded, anchor=0).follow(states))
    assert sum(len(leg.patterns) for leg in legs) >= 3
    for leg in legs:
        assert_encloses(np.array(list(map(cells.end, leg.patterns))), leg.knots.centre, leg.knots.radius)
        for pattern in leg.patterns:
            law, exact = rounded.law(pattern), sets.law(pattern)
            for found, true in (rounded.primal(law), sets.primal(exact)), (rounded.dual(law), sets.dual(exact)):
                assert_encloses(true.fractions(), found.centre, found.radius)
            units = [Fraction(2) ** power for power in rounded.slack_exponents(pattern)[law.numbers >> 1].tolist()]
            true = fractions(exact.slacks) / exact.denominator / np.array(units)[:, None]
            assert_encloses(true, law.slacks.centre, law.slacks.radius)
