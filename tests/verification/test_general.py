"""The proof for general programs must refuse each kind of false claim."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import pathtrace as pt
from pathtrace.results.claims import claim_of
from pathtrace.verification import check

TRIANGLE = pt.FusedLasso(None, [7, 3, 0], D=[[-1, 1, 0], [0, -1, 1], [1, 0, -1]])
# θ jumps, a facet faces several cells, and a corner of the box is infeasible.
LINEAR = pt.QP(
    np.zeros((2, 2)),
    [0, 0],
    [[1, 0], [0, 1], [-1, 0], [0, -1], [1, 1]],
    [2, 2, 1, 1, 3],
    q_alpha=np.eye(2),
    h_alpha=[[0, 0]] * 4 + [[-2, 1]],
)
TWINS = pt.ElasticNet([[1, 1, 0], [1, 1, 0], [0, 0, 1]], [3, 3, 1], min_norm=True)


@pytest.fixture(params=[(TRIANGLE, pt.Box(0, 16)), (LINEAR, pt.Box(-2, 2)), (LINEAR, pt.Segment([3, -1], [-1, 2]))])
def claim(request):
    check(true := claim_of(pt.trace(*request.param)))
    return true


def with_cells(claim, change):
    return replace(
        claim,
        certificate=claim.certificate._replace(cells=[change(*item) for item in enumerate(claim.certificate.cells)]),
    )


def refused(claim, cause):
    with pytest.raises(pt.VerificationError, match=cause):
        check(claim)


def test_a_wrong_solution(claim):
    for name in "xu":

        def shifted(_, cell, name=name):
            numerators, unit = getattr(cell, name)
            return cell._replace(
                **{
                    name: cell.x._make(
                        [numerators + unit * (np.arange(len(numerators)) == 0)[:, None].astype(object), unit]
                    )
                }
            )

        refused(with_cells(claim, shifted), "not a minimiser")


def test_a_cell_that_is_too_large(claim):
    refused(
        with_cells(claim, lambda _, cell: cell._replace(sides=cell.sides[1:], neighbors=cell.neighbors[1:])),
        "not a minimiser",
    )


def test_a_facet_that_is_left_open(claim):
    def forgetful(_, cell):
        return cell._replace(neighbors=[[k for k in others if k != 1] for others in cell.neighbors])

    refused(with_cells(claim, forgetful), "do not cover")


def test_wrong_names_and_counts(claim):
    refused(replace(claim, patterns=claim.patterns[::-1]), "signs of region")
    refused(replace(claim, formulas=claim.formulas[::-1]), "formula of region")
    refused(replace(claim, patterns=[*claim.patterns, 0 * claim.patterns[0]]), "not a region")
    refused(replace(claim, pairs=claim.pairs[1:]), "are adjacent")
    refused(replace(claim, M_path=claim.M_path + 1), "M_path")
    refused(replace(claim, certificate=claim.certificate._replace(wall_count=5)), "walls")


def test_a_false_wall():
    claim = claim_of(pt.trace(LINEAR, pt.Box(-2, 2)))
    refused(replace(claim, certificate=claim.certificate._replace(walls=-claim.certificate.walls)), "infeasible")
    refused(with_cells(claim, lambda _, cell: cell._replace(neighbors=[[-1]] * len(cell.sides))), "do not cover")


def test_a_minimiser_that_is_not_unique_or_not_least():
    claim = claim_of(pt.trace(TWINS, TWINS.ray()))
    refused(replace(claim, arguments=claim.arguments | {"min_norm": False}), "no unique minimiser")

    def lopsided(_, cell):
        return cell._replace(x=cell.x._replace(numerators=cell.x.numerators * np.array([[2], [0], [1]], dtype=object)))

    refused(with_cells(claim, lopsided), "least norm")


def rewritten(part, path, **changes):
    """Save a partition, and change some of the file's arrays."""
    part.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for name, change in changes.items():
        np.save(buffer := io.BytesIO(), change(np.load(io.BytesIO(members[f"{name}.npy"]))))
        members[f"{name}.npy"] = buffer.getvalue()
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def with_first_sign_turned(contacts):
    contacts[np.flatnonzero(contacts[:, 3] >= 0)[0], 2] *= -1
    return contacts


def without_one_copy(contacts):
    """It is dropped from a cell that has others, so that every cell still touches something."""
    is_spare = (np.bincount(contacts[:, 0])[contacts[:, 0]] > 1) & (contacts[:, 3] >= 0)
    return np.delete(contacts, np.flatnonzero(is_spare)[0], axis=0)


@pytest.mark.parametrize("domain", [pt.Box(-2, 2), pt.Segment((-2, -1.5), (2, 1.75))])
@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("states", lambda states: states + 5, "state"),
        ("contacts", lambda contacts: contacts + 5, "contact|cell"),
        ("contacts", with_first_sign_turned, "contact"),
        ("contacts", without_one_copy, "disagree"),
        ("patterns", lambda patterns: patterns + 5, "signs"),
        ("regions", lambda regions: regions + 5, "regions"),
    ],
)
def test_a_damaged_file(domain, name, change, cause, tmp_path):
    part = pt.trace(LINEAR, domain)
    assert pt.load(rewritten(part, tmp_path / "map", **{name: np.copy})).verify()
    with pytest.raises(pt.InputError, match=cause):
        pt.load(rewritten(part, tmp_path / "map", **{name: change}))
