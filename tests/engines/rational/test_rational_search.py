"""Programs with weights in the Hessian whose partitions are known by hand."""

from contextlib import nullcontext
from fractions import Fraction
from unittest.mock import patch

import numpy as np
import pytest

import pathtrace as pt
from pathtrace.certify.shadow import shadowed
from pathtrace.engines.rational import facets
from tests.oracle.thresholds import as_if_large


@pytest.fixture(params=["floats", "small", "exact"])
def trace(request):
    def traced(problem, domain, **options):
        with shadowed(), as_if_large() if request.param == "floats" else nullcontext():
            part = pt.trace(problem, domain, exact=request.param == "exact", **options)
        assert part.dimension > 2 or part.verify()
        return part

    return traced


def counts(part):
    return part.T_path, part.M_path, part.complexity().adjacent_pairs


def two_poles(first, second, count, **more):
    """Unconstrained, θ is (−first/α₁, second/(α₁ + 1)). Their sum may not be above 1."""
    slopes = np.zeros((count, 2, 2))
    slopes[0] = np.eye(2)
    return pt.QP(np.diag([0, 1]), [first, -second], [[1, 1]], [1], P_alpha=slopes, **more)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_conjugate_roots_are_two_boundaries(trace, count):
    """The slack's numerator is α₁² − 4α₁ + 2, which has no rational factor."""
    part = trace(two_poles(2, 7, count), pt.Box(0.25, 5))
    assert counts(part) == (2, 2, 1)
    assert count > 1 or part.knots == pytest.approx([2 - 2**0.5, 2 + 2**0.5], rel=1e-9)
    if count == 2:
        places = sorted(np.vstack(boundary.points())[:, 0].mean() for boundary in part.boundaries)
        assert places == pytest.approx([2 - 2**0.5, 2 + 2**0.5])
        assert [len(region.polygons()) for region in part] == [1, 2]


def test_conjugate_lines_through_a_singular_corner_are_two_boundaries(trace):
    """They are α₁ = (2 ± √2)α₂."""
    slopes = [np.eye(2), np.diag([0, 1])]
    problem = pt.QP(np.zeros((2, 2)), [0, 0], [[1, 1]], [1], P_alpha=slopes, q_alpha=[[0, 2], [0, -7]])
    part = trace(problem, pt.Box(0, 5))
    assert counts(part) == (2, 2, 1)
    assert part.theta((0, 0)) == pytest.approx(problem.solve((1, 1)))


def test_a_slack_with_two_factors_makes_two_boundaries(trace):
    """The numerator is (α₁ − 1)(α₁ − 3)."""
    part = trace(two_poles(3, 8, 2), pt.Box(0.25, 5))
    assert counts(part) == (2, 2, 1)
    assert sorted(boundary.polynomial[0, 0] for boundary in part.boundaries) == [-3, -1]


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_slack_that_only_touches_zero_makes_none(trace, count):
    """The numerator is (α₁ − 2)², and the last weight adds to it."""
    h_alpha = np.eye(1, count, count - 1) * (count > 1)
    assert counts(trace(two_poles(4, 9, count, h_alpha=h_alpha), pt.Box([1] + [0] * (count - 1), 3))) == (1, 0, 0)


def test_a_region_of_any_thinness_is_found(trace):
    part = trace(two_poles(4, 9, 2, h_alpha=[[0, 1]]), pt.Box([1, -Fraction(1, 10**30)], [3, 1]))
    assert counts(part) == (2, 1, 1)
    assert part.locate(part.regions[0].exact_point) == 0 and part.regions[0].exact_point[1] < 0


def test_walls_of_the_feasible_part(trace):
    """θ is nearest to 1/α₁ within [0, α₂] and below 2 − α₂."""
    problem = pt.QP([[0]], [-1], [[-1], [1], [1]], [0, 0, 2], P_alpha=[[[1]], [[0]]], h_alpha=[[0, 0], [0, 1], [0, -1]])
    part = trace(problem, pt.Box((0.5, -1), (4, 3)))
    assert counts(part) == (3, 3, 3) and part.geometry.wall_count == 2
    assert part.theta([(2, 0.25), (2, 1), (4, 2)]).ravel() == pytest.approx([0.25, 0.5, 0])
    with pytest.raises(pt.InputError, match="infeasible at alpha"):
        part.theta((1, -0.5))
    line = trace(problem, pt.Segment((2, -1), (2.5, 3)))
    assert (line.pieces[0][0][0], line.pieces[-1][0][1], line.geometry.wall_count) == (0.25, 0.75, 2)


def test_a_jump_along_a_direction_without_curvature(trace):
    """θ₂ leaps from one of its bounds to the other at α = 2."""
    problem = pt.QP(
        np.zeros((2, 2)), [-1, -2], [[0, 1], [0, -1]], [1, 0], P_alpha=[np.diag([1, 0])], q_alpha=[[0], [1]]
    )
    part = trace(problem, pt.Box(1, 3))
    assert part.theta([[1.5], [2], [2.5]])[:, 1].tolist() == [1, 1, 0]
    ((before, after),) = part.geometry.path.jumps
    assert before < 2 < after


def test_a_hessian_that_is_definite_only_on_the_constraints(trace):
    problem = pt.QP(np.zeros((2, 2)), [0, -1], [[0, 1]], [1], E=[[1, -1]], f=[0], P_alpha=[np.diag([1, 0])])
    assert trace(problem, pt.Segment(0, 2)).theta([[0], [0.5], [2]]) == pytest.approx(np.outer([1, 1, 0.5], [1, 1]))


def test_the_least_norm(trace):
    """Twins have one ridge on their sum, and the second of them is capped."""
    arguments = {"P": np.zeros((2, 2)), "q": [-1, -1], "G": [[0, 1]], "h": [0], "h_alpha": [[0, 1]]}
    arguments["P_alpha"] = [np.ones((2, 2)), np.zeros((2, 2))]
    with pytest.raises(pt.InputError, match=r"not unique.*min_norm"):
        trace(pt.QP(**arguments), pt.Box(0.25, 2))
    part = trace(pt.QP(**arguments, min_norm=True), pt.Box(0.25, 2))
    assert counts(part) == (2, 1, 1)
    assert part.theta([(1, 1), (0.5, 0.25)]) == pytest.approx(np.array([[0.5, 0.5], [1.75, 0.25]]))


@pytest.mark.parametrize("min_norm", [False, True])
def test_an_unbounded_program_is_refused(trace, min_norm):
    problem = pt.QP(
        np.zeros((2, 2)), [0, 1], [[0, -1]], [0], P_alpha=[np.diag([1, 0])], q_alpha=[[0], [-1]], min_norm=min_norm
    )
    with pytest.raises(pt.InputError, match="unbounded"):
        trace(problem, pt.Box(0.5, 2))


def test_a_solution_that_has_no_limit_on_the_rim(trace):
    part = trace(pt.QP([[0]], [-1], P_alpha=[[[1]]]), pt.Box(0, 1))
    assert part.theta(2.0**-600) == [2.0**600]
    with pytest.raises(pt.InputError, match="grows without bound"):
        part.theta(0)


@pytest.mark.parametrize("power", [-400, -30, 30, 400])
def test_units_change_no_count(trace, power):
    scale = Fraction(10) ** power
    problem = pt.QP(
        np.diag([0, scale]), [2 * scale, -7 * scale], [[scale, scale]], [scale], P_alpha=[np.eye(2), np.diag([0, 1])]
    )
    assert counts(trace(problem, pt.Box(scale / 4, 5 * scale))) == (2, 1, 1)


def test_a_tie_that_is_out_of_reach_carries_the_confirmed_counts():
    """The slack touches 0 at (5/3, 0, 0), and the decomposition that shows so is forbidden."""
    problem, domain = two_poles(Fraction(25, 9), Fraction(64, 9), 3, h_alpha=[[0, 1, 1]]), pt.Box([1, 0, 0], 3)
    out_of_reach = patch.multiple(facets, MOST_BOXES=8, _COST_OF_A_BOX=0)
    with out_of_reach, pytest.raises(pt.BudgetError, match=r"cannot be decided.*1 regions and 0 adjacent") as caught:
        pt.trace(problem, domain)
    assert caught.value.count == 1 and counts(pt.trace(problem, domain)) == (1, 0, 0)


def test_a_budget_of_regions():
    with pytest.raises(pt.BudgetError) as caught:
        pt.trace(two_poles(2, 7, 1), pt.Segment(0.25, 5), max_regions=1)
    assert caught.value.count == 2 and caught.value.partition.T_path == 1
    with pytest.raises(pt.BudgetError):
        pt.trace(two_poles(2, 7, 2), pt.Box(0.25, 5), max_regions=1)


def test_floats_decide_a_generic_plane_and_a_generic_line():
    rng, size = np.random.default_rng(0), 10
    roots, G = rng.normal(size=(3, size, size)), rng.normal(size=(12, size))
    P, *slopes = roots @ roots.swapaxes(1, 2)
    problem = pt.QP(P, 30 * rng.normal(size=size), G, np.ones(12), P_alpha=slopes)
    for domain in pt.Box(0.1, 3), pt.Segment((0, 5), (5, 0)):
        part = pt.trace(problem, domain)
        assert len(part) >= 4 and part.fallbacks == 0
        for region in part:
            assert part.theta(region.exact_point) == pytest.approx(problem.solve(region.exact_point), rel=1e-6)
