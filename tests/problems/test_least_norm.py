"""`min_norm=True` for programs, models and fused lassos."""

import json
import runpy

import cvxpy as cp
import numpy as np
import pytest

import pathtrace as pt
from pathtrace.cli import main


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=0)


def budget(**options):
    """Maximise x + y subject to x + y ≤ α and x, y ≥ 0."""
    return pt.QP(np.zeros((2, 2)), [-1, -1], [[1, 1], [-1, 0], [0, -1]], [0, 0, 0], h_alpha=[[1], [0], [0]], **options)


def twins(**options):
    """The first two assets are the same. α is the appetite for return, and the cap on the first share."""
    P, returns = [[2, 2, 1], [2, 2, 1], [1, 1, 3]], np.array([[1, 0], [1, 0], [3, 0]])
    G, h_alpha = np.vstack([-np.eye(3), [1, 0, 0]]), np.outer([0, 0, 0, 1], [0, 1])
    return pt.QP(P, np.zeros(3), G, np.zeros(4), q_alpha=-returns, h_alpha=h_alpha, E=[[1, 1, 1]], f=[1], **options)


def machine(**options):
    w, b, cost = cp.Variable(), cp.Variable(), cp.Parameter(nonneg=True)
    hinge = cp.pos(1 - (w + b)) + cp.pos(1 + (-w + b))
    return pt.from_cvxpy(cp.Problem(cp.Minimize(cp.square(w) / 2 + cost * hinge)), [cost], [w, b], **options)


def gap(**options):
    """The middle point has no weight, and may lie anywhere between its neighbours."""
    return pt.FusedLasso(None, [-1, 0, 5], sample_weight=[1, 0, 1], blocks=[0, 0], **options)


CASES = {
    budget: (pt.Segment(0, 4), lambda a: [a / 2, a / 2]),
    machine: (pt.Segment(0.125, 2), lambda C: [min(2 * C, 1), 0]),
    gap: (pt.Segment(0.125, 4), lambda a: [min(a - 1, 2), min(max(a - 1, 0), 2), max(5 - a, 2)]),
}


@pytest.mark.parametrize("make", CASES)
def test_known_paths(make):
    domain, expected = CASES[make]
    part = pt.trace(make(min_norm=True), domain)
    for alpha in (0.25, 0.5, 0.75, 1.5, 2):
        assert part.theta(alpha) == close(expected(alpha)) and part.problem.solve(alpha).tolist() == expected(alpha)
    assert part.verify()


@pytest.mark.parametrize("make", CASES)
def test_without_it_the_error_names_it(make):
    with pytest.raises(pt.InputError, match=r"not unique.*min_norm=True"):
        pt.trace(make(), CASES[make][0])


def test_twins_share_equally_until_a_cap_parts_them(tmp_path):
    part = pt.trace(twins(min_norm=True, A_val=np.eye(3), b_val=[0.125, 0.375, 0.5]), pt.Box(0, (2, 1)))
    assert part.theta((0.25, 1)).tolist() == [0.25, 0.25, 0.5]
    assert part.theta((0.25, 0.125)).tolist() == [0.125, 0.375, 0.5]
    assert part.complexity() == pt.count(part.problem, part.domain) and len(part) == 3

    part.save(tmp_path / "twins")
    loaded = pt.load(tmp_path / "twins")
    assert loaded.verify() and loaded.problem.solve((0.25, 1)).tolist() == [0.25, 0.25, 0.5]
    part.export(tmp_path / "twins.py")
    assert runpy.run_path(str(tmp_path / "twins.py"))["theta"]([0.25, 1]) == pytest.approx([0.25, 0.25, 0.5])
    assert pt.tune(part).alpha == pytest.approx([0.25, 0.125], abs=1e-3)


def test_a_box_of_three_limits():
    """Maximise x + y + z below 3, each with a limit of its own. The least norm fills them like water."""
    G, h_alpha = np.vstack([np.ones(3), np.eye(3)]), np.eye(4, 3, -1)
    part = pt.trace(pt.QP(np.zeros((3, 3)), [-1] * 3, G, [3, 0, 0, 0], h_alpha=h_alpha, min_norm=True), pt.Box(0, 4))
    assert part.theta([[2, 2, 2], [0.5, 2, 2], [0.5, 0.5, 4], [0.5, 0.5, 1]]).tolist() == [
        [1, 1, 1],
        [0.5, 1.25, 1.25],
        [0.5, 0.5, 2],
        [0.5, 0.5, 1],
    ]
    assert len(part) == 8 and part.verify()


def test_only_theta_counts_towards_the_norm():
    x, other, alpha = cp.Variable(), cp.Variable(), cp.Parameter()
    model = cp.Problem(cp.Minimize(0), [x + other == alpha, other <= 1])
    part = pt.trace(pt.from_cvxpy(model, variables=[x], min_norm=True), pt.Segment(-2, 4))
    assert part.theta([[-1], [3]]).ravel() == close([0, 2]) and len(part) == 2 and part.verify()


def test_another_minimiser_does_not_verify():
    other = pt.trace(budget(min_norm=True), pt.Segment(0, 4))
    other.geometry.program.norm[1] = 2
    with pytest.raises(pt.VerificationError, match="least norm"):
        other.verify()


def test_the_command_has_it(tmp_path, capsys):
    arrays = {name: value.tolist() for name, value in budget().arguments.items() if isinstance(value, np.ndarray)}
    (tmp_path / "budget.json").write_text(json.dumps(arrays))
    command = ["trace", "qp", str(tmp_path / "budget.json"), "--alpha", "0:4", "--json"]
    assert main(command) != 0 and "--min-norm" in capsys.readouterr().err
    assert main([*command, "--min-norm", "--verify"]) == 0
    assert json.loads(capsys.readouterr().out)["T_path"] == 1
