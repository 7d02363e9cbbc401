"""The reference cases, and the optimality conditions, written without the package's internals."""

import inspect
import json
from pathlib import Path

import numpy as np
import pytest

import pathtrace as pt

CASES = [
    case
    for name in ("generic", "degenerate")
    for case in json.loads((Path(__file__).parent / "cases" / f"{name}.json").read_text())
]
GENERAL_CASES = json.loads((Path(__file__).parent / "cases" / "general.json").read_text())
COUNTS = "M_path", "T_path", "Delta_path", "adjacent_pairs"


def tiered(cases):
    """As parameters of a test that works in exact arithmetic, in which the two largest planes take many seconds."""
    large = ("enet-gaussian-d10", "enet-gaussian-d12")
    return [pytest.param(one, id=one["name"], marks=[pytest.mark.slow] * (one["name"] in large)) for one in cases]


def build(case):
    constructor = {"fused_lasso": pt.FusedLasso, "qp": pt.QP, "elastic_net": pt.ElasticNet}[case["problem"]]
    problem = constructor(**{name: case[name] for name in case.keys() & inspect.signature(constructor).parameters})
    ((kind, limits),) = case["domain"].items()
    return problem, pt.Slice(**limits) if kind == "slice" else {"box": pt.Box, "segment": pt.Segment}[kind](*limits)


def named(name):
    return next(case for case in CASES if case["name"] == name)


def patterns(part):
    return sorted("".join("0+-"[sign] for sign in region.signs) for region in part.regions)


def random_alphas(part, count, seed=0):
    """Points of the domain, crowded towards both ends of each coordinate."""
    domain, rng = part.domain, np.random.default_rng(seed)
    share = rng.random((count, part.dimension)) ** rng.choice([0.01, 1, 8], (count, 1))
    return domain.at(share if isinstance(domain, pt.Segment) else domain.lo + share * (domain.hi - domain.lo))


def violation(A, b, D, ridge, weights, theta):
    """How far θ is from minimising ½‖b − Aθ‖² + ridge‖θ‖² + Σ weights |Dθ|, relative to the gradient's terms."""
    gradient = A.T @ (b - A @ theta) - 2 * ridge * theta
    u, z = np.linalg.lstsq(D.T, gradient)[0], D @ theta
    moving = np.abs(z) > 1e-11 * np.abs(theta).max()
    excess = np.where(moving, np.abs(u - weights * np.sign(z)), np.abs(u) - weights)
    scale = (np.abs(A.T) @ (np.abs(b) + np.abs(A) @ np.abs(theta))).max() or 1
    return max(excess.max(), np.abs(D.T @ u - gradient).max()) / scale


def case_violation(case, alpha, theta):
    b = np.array(case["b"], dtype=float)
    A = np.eye(len(b)) if case["A"] is None else np.array(case["A"], dtype=float)
    identity = np.eye(A.shape[1])
    if case["problem"] == "elastic_net":
        return violation(A, b, identity, len(b) * alpha[1], len(b) * alpha[0], theta)
    return violation(
        A, b, np.array(case["D"], dtype=float) if "D" in case else np.diff(identity, axis=0), 0, alpha, theta
    )
