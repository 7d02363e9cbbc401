"""One small seeded instance of each kind of problem, with two weights, beside its own statement in CVXPY."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np

import pathtrace as pt
from tests.block_lasso import BlockLasso

RING = pt.penalties.graph([(0, 1), (1, 2), (2, 0)], 3).toarray()


@dataclass
class Stated:
    """`objective(θ, constant, α)` and `constraints(θ, α)` say what the problem is, without any code of pathtrace."""

    problem: pt.Problem
    objective: Callable
    validation: tuple | None
    share: float = 0.5
    """Of the sum of squares, in the validation loss."""
    constraints: Callable = lambda theta, alpha: []
    has_intercept: bool = False

    def solve(self, alpha):
        """θ, the intercept and the least objective by Clarabel, or None where there is no feasible θ."""
        theta, constant = cp.Variable(self.problem.theta_size), cp.Variable()
        rules = self.constraints(theta, alpha) + [constant == 0] * (not self.has_intercept)
        model = cp.Problem(cp.Minimize(self.objective(theta, constant, alpha)), rules)
        model.solve(cp.CLARABEL, canon_backend="SCIPY", tol_gap_abs=1e-10, tol_gap_rel=1e-10)
        return None if theta.value is None else (theta.value, float(constant.value), model.value)

    def loss(self, name, theta, intercept):
        """For rows of θ, and an intercept for each."""
        V, v = self.validation
        scores = theta @ V.T + np.asarray(intercept)[..., None]
        terms = {
            "squared": (v - scores) ** 2 * self.share * len(v),
            "absolute": abs(v - scores),
            "hinge": np.maximum(1 - v * scores, 0),
            "zero-one": v * scores <= 0,
        }
        return terms[name].mean(axis=-1)


def data(rng, rows=6, columns=3):
    """The validation labels are ±1, which every loss takes."""
    A, V, true = rng.normal(size=(rows, columns)), rng.normal(size=(5, columns)), rng.normal(size=columns)
    return A, A @ true + rng.normal(size=rows), V, np.sign(V @ true + rng.normal(size=5) / 2)


def elastic_net(rng):
    A, b, V, v = data(rng)

    def objective(theta, constant, alpha):
        return cp.sum_squares(b - A @ theta) / 12 + alpha[0] * cp.norm1(theta) + alpha[1] * cp.sum_squares(theta)

    return Stated(pt.ElasticNet(A, b, V, v), objective, (V, v), 1 / 10)


def net_with_every_option(rng):
    (A, b, V, v), w, factors = data(rng), np.array([1, 2, 0, 1, 3, 1]), np.array([1, 0, 2])
    sigma = np.sqrt(np.cov(A.T, aweights=w, bias=True).diagonal())
    options = {"standardize": True, "sample_weight": w, "l1_weights": factors, "positive": True}

    def objective(theta, constant, alpha):
        penalty = alpha[0] * (factors * sigma) @ theta + alpha[1] * cp.sum_squares(cp.multiply(sigma, theta))
        return w @ (b - A @ theta - constant) ** 2 / 16 + penalty

    return Stated(pt.ElasticNet(A, b, V, v, **options), objective, (V, v), 1 / 10, lambda theta, _: [theta >= 0], True)


def least_norm(rng):
    A, b, V, v = data(rng)
    A[:, 1] = A[:, 0]

    def objective(theta, constant, alpha):
        return cp.sum_squares(b - A @ theta) / 12 + alpha[0] * cp.norm1(theta) + alpha[1] * cp.sum_squares(theta)

    problem = pt.ElasticNet(A, b, V, v, min_norm=True)
    return Stated(problem, objective, (V, v), 1 / 10, lambda theta, _: [theta[0] == theta[1]])


def fused(problem, A, b, V, v, D, blocks, has_intercept=False):
    def objective(theta, constant, alpha):
        return cp.sum_squares(b - A @ theta - constant) / 2 + np.array(alpha)[blocks] @ cp.abs(D @ theta)

    return Stated(problem, objective, (V, v), has_intercept=has_intercept)


def signal(rng):
    b, v = rng.normal(size=3), rng.choice([-1, 1], 3)
    return fused(pt.FusedLasso(None, b, None, v), np.eye(3), b, np.eye(3), v, np.diff(np.eye(3), axis=0), [0, 1])


def trend(rng):
    b, v, D = rng.normal(size=5), rng.choice([-1, 1], 5), pt.penalties.differences(5, 2)
    return fused(pt.FusedLasso(None, b, None, v, D=D, blocks=[0, 1, 0]), np.eye(5), b, np.eye(5), v, D, [0, 1, 0])


def graph(rng):
    arrays = data(rng)
    return fused(pt.FusedLasso(*arrays, D=RING, blocks=[0, 1, 1], intercept=True), *arrays, RING, [0, 1, 1], True)


def outside_problem(rng):
    arrays = data(rng)
    return fused(BlockLasso(*arrays, blocks=[0, 1, 1]), *arrays, np.eye(3), [0, 1, 1])


def box_qp(rng):
    """θ is that of the weighted lasso with Q = H⁻¹, whose least value is the box QP's with its sign changed."""
    R, z0 = rng.normal(size=(3, 2)), 2 * rng.normal(size=2)
    Q = np.linalg.inv(H := R.T @ R)
    return Stated(
        pt.BoxQP(H, z0), lambda theta, _, alpha: cp.quad_form(theta - z0, Q) / 2 + alpha @ cp.abs(theta), None
    )


def walled_program(rng, curvature=1):
    """Shares of a budget that shrinks with α₁, and is negative past α₁ = 1.3 − α₂/7."""
    _, _, V, v = data(rng, columns=2)
    P, q, slopes = curvature * np.array([[2, 1], [1, 2]]), -1 - rng.random(2), np.array([[0, 1.5], [0.5, 0]])
    G, h, h_alpha = np.array([[-1, 0], [0, -1], [1, 1]]), np.array([0, 0, 9.1]), np.array([[0, 0], [0, 0], [-7, -1]])
    return Stated(
        pt.QP(P, q, G, h, q_alpha=slopes, h_alpha=h_alpha, A_val=V, b_val=v),
        lambda theta, _, alpha: cp.quad_form(theta, P) / 2 + (q + slopes @ alpha) @ theta,
        (V, v),
        constraints=lambda theta, alpha: [G @ theta <= h + h_alpha @ alpha],
    )


def linear_program(rng):
    return walled_program(rng, curvature=0)


def least_norm_program(rng):
    """Twin shares of that budget, and a third."""
    _, _, V, v = data(rng)
    twice, P, q = [0, 0, 1], np.array([[2, 1], [1, 2]]), -1 - rng.random(2)
    P, q, slopes = P[np.ix_(twice, twice)], q[twice], np.array([[0, 1.5], [0.5, 0]])[twice]
    G, h, h_alpha = np.vstack([-np.eye(3), np.ones(3)]), np.array([0, 0, 0, 9.1]), np.outer([0, 0, 0, 1], [-7, -1])
    return Stated(
        pt.QP(P, q, G, h, q_alpha=slopes, h_alpha=h_alpha, A_val=V, b_val=v, min_norm=True),
        lambda theta, _, alpha: cp.quad_form(theta, P) / 2 + (q + slopes @ alpha) @ theta,
        (V, v),
        constraints=lambda theta, alpha: [G @ theta <= h + h_alpha @ alpha, theta[0] == theta[1]],
    )


def least_norm_lasso(rng):
    A, b, V, v = data(rng)
    A[:, 1] = A[:, 0]
    problem = pt.FusedLasso(A, b, V, v, D=np.eye(3), blocks=[0, 0, 1], intercept=True, min_norm=True)
    return replace(fused(problem, A, b, V, v, np.eye(3), [0, 0, 1], True), constraints=lambda x, _: [x[0] == x[1]])


def modelled_lasso(rng):
    (A, b, V, v), theta, weights = data(rng), cp.Variable(3), cp.Parameter(2, nonneg=True)
    model = cp.Problem(cp.Minimize(cp.sum_squares(b - A @ theta) / 2 + weights @ cp.abs(cp.diff(theta))))
    return fused(pt.from_cvxpy(model, A_val=V, b_val=v), A, b, V, v, np.diff(np.eye(3), axis=0), [0, 1])


def modelled(rng):
    (A, b, V, v), theta, weights = data(rng, 4, 2), cp.Variable(2), cp.Parameter(2, nonneg=True)

    def objective(theta, constant, alpha):
        return cp.sum_squares(theta - 1) / 2 + alpha[0] * cp.norm1(b - A @ theta) + alpha[1] * cp.norm_inf(theta)

    problem = pt.from_cvxpy(cp.Problem(cp.Minimize(objective(theta, 0, weights))), A_val=V, b_val=v)
    return Stated(problem, objective, (V, v))


def weighted_model(rng):
    """The fused elastic net."""
    (A, b, V, v), theta, weights = data(rng), cp.Variable(3), cp.Parameter(2, nonneg=True)

    def objective(theta, constant, alpha):
        return (
            cp.sum_squares(b - A @ theta) / 2 + alpha[0] * cp.norm1(cp.diff(theta)) + alpha[1] * cp.sum_squares(theta)
        )

    return Stated(
        pt.from_cvxpy(cp.Problem(cp.Minimize(objective(theta, 0, weights))), A_val=V, b_val=v), objective, (V, v)
    )


def modelled_net(rng):
    (A, b, V, v), theta, weights = data(rng), cp.Variable(3), cp.Parameter(2, nonneg=True)

    def objective(theta, constant, alpha):
        return cp.sum_squares(b - A @ theta) / 8 + alpha[0] * cp.norm1(theta) + alpha[1] * cp.sum_squares(theta)

    return Stated(
        pt.from_cvxpy(cp.Problem(cp.Minimize(objective(theta, 0, weights))), A_val=V, b_val=v), objective, (V, v)
    )


def weighted_program(rng):
    """The twin shares of `least_norm_program`, whose curvature grows with α₂."""
    flat = least_norm_program(rng)
    slope = np.outer([1, 1, -1], [1, 1, -1])
    problem = pt.QP(**flat.problem.arguments | {"P_alpha": [0 * slope, slope]})

    def objective(theta, constant, alpha):
        return flat.objective(theta, constant, alpha) + alpha[1] * cp.quad_form(theta, slope) / 2

    return replace(flat, problem=problem, objective=objective)


def group_lasso(rng):
    A, b, V, v = data(rng)

    def objective(theta, constant, alpha):
        return cp.sum_squares(b - A @ theta) + alpha[0] * cp.norm2(theta[:2]) + alpha[1] * cp.abs(theta[2])

    return Stated(pt.GroupLasso(A, b, V, v, groups=[0, 0, 1]), objective, (V, v), 1)


NETS = elastic_net, net_with_every_option, least_norm
PROGRAMS = walled_program, linear_program, least_norm_program, weighted_program
MODELS = modelled, modelled_lasso, weighted_model, modelled_net
KINDS = *NETS, signal, trend, graph, least_norm_lasso, outside_problem, box_qp, *PROGRAMS, *MODELS, group_lasso
