"""Stating problems in which α weighs quadratic terms."""

import json

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import pathtrace as pt
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.general import GeneralProgram

A = np.array(
    [
        [9, 13, 12, 5],
        [7, 8, 8, -9],
        [-6, -3, -9, -7],
        [6, 10, 6, -2],
        [9, 13, 1, 7],
        [3, 14, -2, 6],
        [1, 0, 2, 1],
        [0, 3, 1, 1],
    ]
)
b = np.array([35, -11, 19, 38, 6, 35, 2, -4])


def test_an_indefinite_corner_is_named():
    problem = pt.QP(np.eye(2), [1, 1], P_alpha=[np.eye(2), [[0, 1], [1, 0]]])
    assert pt.trace(problem, pt.Box((0, -1), (5, 1))).T_path == 1
    with pytest.raises(pt.InputError, match=r"corner alpha = \[0\. 2\.\] must be positive semidefinite.*about -1"):
        pt.trace(problem, pt.Box((0, -1), (5, 2)))
    with pytest.raises(pt.InputError, match=r"at alpha = \[-2\.  0\.\]"):
        problem.solve((-2, 0))


def test_only_the_sum_need_be_semidefinite():
    assert pt.QP([[-1]], [-1], P_alpha=[[[1]]]).solve(3) == [0.5]


@pytest.mark.parametrize(
    ("slopes", "words"),
    [
        (np.eye(2), "a matrix for each entry of alpha"),
        (np.ones((1, 3, 3)), r"P_alpha must have shape \(1, 2, 2\)"),
        ([np.eye(2), np.eye(3)], "differ in shape"),
        ([[[1, 1], [0, 1]]], r"P_alpha\[0\]\[0, 1\] differs"),
        ([[[1, np.nan], [0, 1]]], "not a finite"),
        (np.zeros((0, 2, 2)), "alpha enters nowhere"),
    ],
)
def test_bad_slopes_are_refused(slopes, words):
    with pytest.raises(pt.InputError, match=words):
        pt.QP(np.eye(2), [1, 1], P_alpha=slopes)


def test_slopes_may_be_sparse():
    problem = pt.QP(np.eye(2), [-2, -2], P_alpha=[sparse.eye_array(2), sparse.diags_array([0.0, 2.0])])
    assert problem.solve((1, 1)).tolist() == [1, 0.5]


def test_a_hessian_that_is_held_gives_polytopes(tmp_path):
    problem = pt.QP([[0]], [0], [[1]], [1], P_alpha=[[[1]], [[0]]], q_alpha=[[0, -1]])
    part = pt.trace(problem, pt.Box((2, 0), (2, 4)))
    assert isinstance(part.frame.program, GeneralProgram) and part.verify()
    assert (part.Delta_path, part.knots.tolist()) == (1, [2])
    part.export(tmp_path / "law.py")
    with pytest.raises(pt.InputError, match="needs a θ that is affine"):
        pt.trace(problem, pt.Box(1, 4)).export(tmp_path / "law.py")


@pytest.mark.parametrize("domain", [pt.Box(0, 40), pt.Segment((40, 8), (0, 0)), pt.Segment((1, 0), (3, 90))], ids=repr)
def test_a_modelled_elastic_net_takes_the_box_form(domain, tmp_path):
    theta, alpha, factors = cp.Variable(4), cp.Parameter(2, nonneg=True), np.array([1, 2, 0.5, 1])
    penalty = alpha[0] * (factors @ cp.abs(theta)) + alpha[1] * cp.sum_squares(theta)
    problem = pt.from_cvxpy(cp.Problem(cp.Minimize(cp.sum_squares(b - A @ theta) / 16 + penalty)))
    pt.trace(problem, domain).save(tmp_path / "net")
    part, direct = pt.load(tmp_path / "net"), pt.trace(pt.ElasticNet(A, b, l1_weights=factors), domain)
    assert isinstance(part.frame.program, BoxProgram) and part.complexity() == direct.complexity() and part.verify()
    points = [region.exact_point for region in direct]
    assert part.theta(points) == pytest.approx(direct.theta(points))
    assert part.objective(points) == pytest.approx(direct.objective(points))


def test_the_other_order_of_its_weights_has_the_same_counts():
    theta, alpha = cp.Variable(4), cp.Parameter(2, nonneg=True)
    penalty = alpha[1] * cp.norm1(theta) + alpha[0] * cp.sum_squares(theta)
    part = pt.trace(pt.from_cvxpy(cp.Problem(cp.Minimize(cp.sum_squares(b - A @ theta) / 16 + penalty))), pt.Box(0, 40))
    direct = pt.trace(pt.ElasticNet(A, b), pt.Box(0, 40))
    assert (part.T_path, part.M_path) == (direct.T_path, direct.M_path)


def test_a_weighted_term_whose_argument_holds_a_parameter():
    """The first state is given, and is not part of θ."""
    push, state, weight, start = cp.Variable(), cp.Variable(2), cp.Parameter(nonneg=True), cp.Parameter()
    rules = [state[0] == start, state[1] == 2 * state[0] + push, cp.abs(push) <= 1]
    model = cp.Problem(cp.Minimize(cp.square(push) + weight * cp.sum_squares(state)), rules)
    part = pt.trace(pt.from_cvxpy(model, [weight, start], [push]), pt.Box((0.25, -3), (4, 3)))
    assert (part.T_path, part.M_path) == (3, 2) and part.verify()
    assert part.theta((1, 0.5)) == pytest.approx([-0.5]) and part.objective((1, 0.5)) == pytest.approx(0.75)


def test_hidden_variables_do_not_raise_the_degree():
    theta, alpha = cp.Variable(2), cp.Parameter(nonneg=True)
    model = cp.Problem(cp.Minimize(alpha * cp.sum(cp.huber(b - A[:, :2] @ theta, 4)) + cp.sum_squares(theta)))
    part = pt.trace(pt.from_cvxpy(model), pt.Segment(0.001, 1))
    assert part.T_path > 1 and part.Delta_path == 3 and part.verify()


def test_a_squared_hinge_has_no_ties():
    labels, theta, alpha = np.sign(b), cp.Variable(4), cp.Parameter(nonneg=True)
    hinges = cp.pos(1 - cp.multiply(labels, A @ theta))
    part = pt.trace(
        pt.from_cvxpy(cp.Problem(cp.Minimize(cp.sum_squares(hinges) + alpha * cp.sum_squares(theta)))),
        pt.Box(0.01, 1000),
    )
    assert part.T_path > 1 and part.fallbacks == 0 and part.verify()


def test_the_command_reads_the_slopes(tmp_path, capsys):
    from pathtrace.cli import main

    arrays = {"P": [[0]], "q": [-1], "G": [[1]], "h": [1], "P_alpha": [[[1]]]}
    (tmp_path / "qp.json").write_text(json.dumps(arrays))
    assert not main(["trace", "qp", str(tmp_path / "qp.json"), "--alpha", "0.5:2", "--verify", "--json"])
    assert json.loads(capsys.readouterr().out)["T_path"] == 2
