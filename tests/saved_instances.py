"""The problems behind the files that version 2 of the format wrote. Each is in tests/saved, so none may change."""

from fractions import Fraction

import cvxpy as cp
import numpy as np

import pathtrace as pt

A = [[2, 1, 0], [1, 3, -1], [0, 1, 2], [1, 0, 1], [1, 1, 0.25]]
B = [5, -1, 2, 4, 0]
HELD_OUT = {"A_val": [[0, 1, 2], [3, 4, 5]], "b_val": [1, 0.5]}
TWINS = [[1, 1, 0], [1, 1, 0], [0, 0, 1], [0, 0, 1]], [3, 3, 1, 1]
WAVE = [0, 2, 3, 1, -1, -2, 0, 4]


def clamp():
    """The θ nearest to α₁ within [0, α₂], which is infeasible for α₂ < 0."""
    return pt.QP([[1]], [0], [[-1], [1]], [0, 0], q_alpha=[[-1, 0]], h_alpha=[[0, 0], [0, 1]], A_val=[[1]], b_val=[1])


def two_blocks():
    theta, weights = cp.Variable(3), cp.Parameter(2, nonneg=True)
    penalty = weights[0] * cp.norm1(theta[:2]) + weights[1] * cp.abs(theta[2])
    model = cp.Problem(cp.Minimize(cp.sum_squares(np.array(A) @ theta - np.array(B)) + penalty))
    return pt.from_cvxpy(model, **HELD_OUT)


def limited():
    """Its limit makes CVXPY add variables that have no cost."""
    theta, target = cp.Variable(2), cp.Parameter(2)
    return pt.from_cvxpy(cp.Problem(cp.Minimize(cp.sum_squares(theta - target)), [cp.abs(theta) <= 1]))


def groups():
    return pt.GroupLasso(A, B, **HELD_OUT, groups=["a", "a", "b"], standardize=True)


PARTITIONS = {
    "lasso-path": lambda: (
        pt.ElasticNet(A, B, **HELD_OUT, standardize=True, sample_weight=[1, 2, 0, 0.5, 1], l1_weights=[1, 0.5, 0]),
        pt.Segment((4, 0), (0, 0)),
    ),
    "elastic-net-ray": lambda: (pt.ElasticNet(A, B, positive=True), pt.Segment((4, 2), (0, 0))),
    "elastic-net-plane": lambda: (pt.ElasticNet(A, B, **HELD_OUT, intercept=True), pt.Box((0, 0.001), (4, 8))),
    "elastic-net-lines": lambda: (pt.ElasticNet([[-2, 0, -4], [3, 1, 4], [-2, 1, -4]], [-1, 2, 2]), pt.Box(2**-7, 32)),
    "least-norm-path": lambda: (pt.ElasticNet(*TWINS, min_norm=True), pt.Segment((2, 0), (0, 0))),
    "signal-path": lambda: (pt.FusedLasso(None, WAVE), pt.Segment(8, 0)),
    "trend-path": lambda: (pt.FusedLasso(None, WAVE, D=pt.penalties.differences(8, 2)), pt.Segment(8, 0)),
    "image-path": lambda: (pt.FusedLasso(None, WAVE[:6], D=pt.penalties.grid((2, 3))), pt.Segment(4, 0)),
    "signal-box": lambda: (pt.FusedLasso(None, [0, 1, 0, 2]), pt.Box(0, 2)),
    "fused-blocks": lambda: (pt.FusedLasso(A, B, **HELD_OUT, D=np.eye(3), blocks=["u", "v", "u"]), pt.Box(0, 16)),
    "signal-slice": lambda: (
        pt.FusedLasso(None, [0, 2, 0, 2, 0]),
        pt.Slice([1, 0, 1, 0], [[1, 0, 1, 0], [0, 1, 0, 1]], [-1, 0], [8, 8]),
    ),
    "box-qp": lambda: (pt.BoxQP([[2, Fraction(1, 3)], [Fraction(1, 3), 1]], [3, -2]), pt.Box(Fraction(1, 7), 4)),
    "qp-walls": lambda: (clamp(), pt.Box(-1, 1)),
    "lp-jump": lambda: (
        pt.QP([[0, 0], [0, 0]], [0, 0], [[-1, 0], [0, -1]], [0, 0], q_alpha=[[1], [-1]], E=[[1, 1]], f=[1]),
        pt.Segment(-1, 2),
    ),
    "cvxpy-plane": lambda: (two_blocks(), pt.Box(0.25, 40)),
    "group-path": lambda: (groups(), pt.Segment(30, 0)),
    "group-plane": lambda: (groups(), pt.Box(0.5, 30)),
}

CHECKPOINTS = {
    "unfinished": lambda: (pt.FusedLasso(None, [3, 1, 4, 1, 5, 9, 2, 6]), pt.Box(0, 100)),
    "elastic-net": PARTITIONS["elastic-net-plane"],
    "qp": PARTITIONS["qp-walls"],
    "cvxpy": PARTITIONS["cvxpy-plane"],
    "cvxpy-limits": lambda: (limited(), pt.Box(-2, 2)),
}


def blocks(d, rng, norm="l1"):
    """A family with an option, for the journal."""
    theta, weight = cp.Variable(d), cp.Parameter(nonneg=True)
    penalty = cp.norm1(theta) if norm == "l1" else cp.norm_inf(theta)
    return pt.from_cvxpy(cp.Problem(cp.Minimize(cp.sum_squares(theta - rng.integers(-9, 9, d)) + weight * penalty)))
