"""The verifier refuses a partition with weights in the Hessian once anything in it is changed."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import pathtrace as pt
from pathtrace.results.claims import claim_of
from pathtrace.verification import check

SLOPES = [np.eye(2), np.diag([0, 1])]
PROBLEM = pt.QP(
    np.diag([0, 1]), [2, -7], [[1, 1], [0, 1], [0, -1]], [1, 0, -1], P_alpha=SLOPES, h_alpha=[[0, 0], [0, 4], [0, 0]]
)
DOMAINS = {"plane": pt.Box((0.25, 0), (5, 2)), "line": pt.Segment((0.25, 0), (5, 2))}


@pytest.fixture(params=DOMAINS, scope="module")
def claim(request):
    found = claim_of(pt.trace(PROBLEM, DOMAINS[request.param]))
    check(found)
    assert found.T_path > 2 and found.certificate.wall_count == 1
    return found


def refused(claim, words, **changes):
    with pytest.raises(pt.VerificationError, match=words):
        check(replace(claim, **changes))


def with_cells(claim, cells):
    return claim.certificate._replace(cells=cells)


def test_a_missing_cell_or_wall(claim):
    region = claim.certificate.cells[0].region
    refused(
        claim,
        "do not cover",
        certificate=with_cells(claim, [one for one in claim.certificate.cells if one.region != region]),
    )
    refused(claim, "do not cover", certificate=claim.certificate._replace(walls=claim.certificate.walls[:0]))
    refused(claim, "1 walls, not 2", certificate=claim.certificate._replace(wall_count=2))
    refused(claim, "infeasible does not hold", certificate=claim.certificate._replace(walls=-claim.certificate.walls))


def test_a_solution_that_is_slightly_wrong(claim):
    first, *others = claim.certificate.cells
    numerators = [first.x.numerators[0] + first.x.denominator / 10**40, *first.x.numerators[1:]]
    refused(
        claim,
        "not a minimiser",
        certificate=with_cells(claim, [first._replace(x=first.x._replace(numerators=numerators)), *others]),
    )


def test_wrong_counts_pairs_and_signs(claim):
    refused(claim, "M_path is", M_path=claim.M_path + 1)
    refused(claim, "Delta_path is", Delta_path=1)
    refused(claim, "are adjacent, but", pairs=claim.pairs[1:])
    refused(claim, "signs of region 0", patterns=[1 - claim.patterns[0], *claim.patterns[1:]])


def test_a_wrong_formula_polynomial_or_point(claim):
    refused(claim, "formula of region 0", formulas=[claim.formulas[1], *claim.formulas[1:]])
    first, *others = claim.boundaries
    terms = {powers: term * 10**40 + (not any(powers)) for powers, term in first.polynomial().items()}
    refused(claim, "polynomial of boundary 0", boundaries=[replace(first, polynomial=lambda: terms), *others])
    points = [claim.certificate.points[1], *claim.certificate.points[1:]]
    refused(claim, "point given for region 0", certificate=claim.certificate._replace(points=points))


def test_a_wrong_end_of_a_path():
    claim = claim_of(pt.trace(PROBLEM, DOMAINS["line"]))
    refused(claim, "does not end where", certificate=claim.certificate._replace(extent=(Fraction(1, 7), Fraction(1))))


def test_a_minimiser_that_is_not_the_only_or_the_least_one():
    arguments = {"P": np.zeros((2, 2)), "q": [-1, -1], "P_alpha": [np.ones((2, 2))]}
    claim = claim_of(pt.trace(pt.QP(**arguments, min_norm=True), pt.Box(1, 2)))
    check(claim)
    refused(claim, "no unique minimiser", arguments=claim.arguments | {"min_norm": False})
    (cell,) = claim.certificate.cells
    first, second = cell.x.numerators
    refused(
        claim,
        "least norm",
        certificate=with_cells(claim, [cell._replace(x=cell.x._replace(numerators=[first + second, 0 * first]))]),
    )
