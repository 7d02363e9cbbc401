"""Saved partitions with weights in the Hessian: old ones open, and damaged ones are refused."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pathtrace as pt
from tests.verification.test_general import rewritten

SAVED = Path(__file__).parents[1] / "saved"
# These are in tests/saved, so neither may change.
PROBLEM = pt.QP(
    np.diag([0, 1]),
    [2, -7],
    [[1, 1], [0, 1], [0, -1]],
    [1, 0, -1],
    P_alpha=[np.eye(2), np.diag([0, 1])],
    h_alpha=[[0, 0], [0, 4], [0, 0]],
)
DOMAINS = {"plane": pt.Box((0.25, 0), (5, 2)), "line": pt.Segment((0.25, 0), (5, 2))}


@pytest.mark.parametrize("name", DOMAINS)
def test_it_opens_for_ever(name):
    loaded = pt.load(SAVED / f"hessian-{name}.pathtrace")
    assert loaded.verify() and loaded.complexity() == pt.trace(PROBLEM, DOMAINS[name]).complexity()
    for region in loaded:
        assert_allclose(loaded.theta(region.point), PROBLEM.solve(region.point), rtol=1e-9)


def damaged(domain, path, name, change):
    part = pt.trace(PROBLEM, DOMAINS[domain])
    assert pt.load(rewritten(part, path, **{name: np.copy})).verify()
    return rewritten(part, path, **{name: change})


@pytest.mark.parametrize(
    ("domain", "name", "change", "cause"),
    [
        ("plane", "states", lambda states: states + 5, "state"),
        ("plane", "patterns", lambda patterns: patterns + 5, "signs"),
        ("plane", "regions", lambda regions: regions + 1, "regions"),
        ("plane", "contacts", lambda contacts: contacts + np.int32([9, 0, 0, 0, 0]), "names a cell that"),
        ("plane", "contacts", lambda contacts: contacts - np.int32([0, 9, 0, 0, 0]), "or a wall"),
        ("plane", "contacts", lambda contacts: contacts + np.int32([0, 0, 9, 0, 0]), "names a slack"),
        ("plane", "contacts", lambda contacts: contacts + np.int32([0, 0, 0, 0, 9]), "names a boundary"),
        ("plane", "inside", lambda inside: np.full(inside.shape, 9.0), "not inside"),
        ("line", "knots", lambda knots: knots[::-1], "out of order"),
        ("line", "knots", lambda knots: knots * np.nan, "not a number"),
        ("line", "ends", lambda ends: ends[::-1], "an end"),
        ("line", "walls", lambda walls: walls[:0], "the walls"),
    ],
)
def test_a_file_that_makes_no_sense_does_not_open(domain, name, change, cause, tmp_path):
    path = damaged(domain, tmp_path / "map", name, change)
    with pytest.raises(pt.InputError, match=cause):
        pt.load(path)


@pytest.mark.parametrize(
    ("domain", "name", "change", "cause"),
    [
        ("plane", "states", lambda states: states * np.int8([2, 1, 1]), "not an active set"),
        ("line", "states", lambda states: states * 0, "not an active set"),
        ("plane", "contacts", lambda contacts: contacts + np.int32([0, 0, 0, 9, 0]), "a factor"),
        ("line", "knots", lambda knots: knots + 1e-6, "not where it is said"),
    ],
)
def test_a_file_that_is_wrong_does_not_verify(domain, name, change, cause, tmp_path):
    loaded = pt.load(damaged(domain, tmp_path / "map", name, change))
    with pytest.raises(pt.VerificationError, match=cause):
        loaded.verify()
