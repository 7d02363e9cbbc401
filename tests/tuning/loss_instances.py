"""Small instances with labels of ±1, for which every loss makes sense."""

from fractions import Fraction

import numpy as np
from scipy.special import huber

import pathtrace as pt

MADE = {
    "pinball": pt.losses.pinball(0.8),
    "huber": pt.losses.huber(0.6),
    "squared hinge": pt.losses.piecewise([1], [(1, -2, 1), (0,)], of="margin"),
    "bent": pt.losses.piecewise([-0.5, 0.25], [(-1, -1, 1), (0, 1, 1), (-0.5, 3, 1)]),
    "ramp": pt.losses.piecewise([-0.25, 0.75], [(1,), (0.75, -1), (0,)], of="margin"),
    "stairs": pt.losses.piecewise([0, Fraction(1, 3)], [(3,), (1,), (0, 0, 0.125)], of="margin"),
    "wild": pt.losses.piecewise([-0.7, 0.4], [(1, 0.5), (0, 1, -2), (-0.5, 0, 0.25)]),
}
LOSSES = ["squared", "absolute", "hinge", "zero-one", "objective", *MADE]
TRIANGLE = pt.penalties.graph([(0, 1), (1, 2), (2, 0)], 3)


def _program(A, b, A_val, b_val, intercept):
    """A weight that moves the cost, and one that moves the limits until they cross."""
    P, G = np.eye(3) * intercept, np.vstack([np.eye(3), -np.eye(3)])
    slopes = np.outer(np.abs(b) + 0.5, [0, -1])
    return pt.QP(P, A[0], G, np.full(6, 2), q_alpha=A[1:3].T, h_alpha=slopes, A_val=A_val, b_val=b_val)


def _net(*data, intercept):
    return pt.ElasticNet(*data, intercept=intercept)


SHAPES = {
    "lasso": (_net, pt.Segment((3, 0), (0.01, 0))),
    "curve": (_net, pt.Segment((3, 2), (0, 0))),
    "plane": (_net, pt.Box(0.01, 3)),
    "fused path": (pt.FusedLasso, pt.Segment(40, 0)),
    "fused plane": (pt.FusedLasso, pt.Box(0, 6)),
    "graph path": (lambda *data, **options: pt.FusedLasso(*data, D=TRIANGLE, **options), pt.Segment(0, 20)),
    "graph box": (lambda *data, **options: pt.FusedLasso(*data, D=TRIANGLE, **options), pt.Box(0, 3)),
    "program path": (_program, pt.Segment((-1, -1), (2, 4))),
    "program plane": (_program, pt.Box(-1, 3)),
}


def draw(shape, rng, count=None, informative=False):
    make, domain = SHAPES[shape]
    intercept, problems = bool(rng.integers(2)), []
    for _ in range(count or (1 if shape == "graph box" else rng.integers(1, 4))):
        A, A_val = rng.standard_normal((2, 6, 3)).round(int(rng.choice([1, 15])))
        b, scores = (
            table @ [1, -1, 0.3] + rng.standard_normal(6) * (0.1 if informative else 0.5) for table in (A, A_val)
        )
        problems.append(make(A, b, A_val, scores if informative else np.sign(scores), intercept=intercept))
    return problems, domain


def grid(part, count):
    steps = np.linspace(0, 1, round(count ** (1 / part.dimension)))
    shares = np.stack(np.meshgrid(*[steps] * part.dimension), axis=-1).reshape(-1, part.dimension)
    lo, hi = part.frame.lo.astype(float), part.frame.hi.astype(float)
    return np.clip(lo + shares * (hi - lo), lo, hi)


def by_hand(part, t, loss, clip):
    """Infinite where the program is infeasible."""
    (A_val, y), values = part.problem.validation, np.full(len(t), np.inf)
    t = t[covered := part.geometry.covers(t)]
    scores = part.predict(A_val, t=t)
    r, m = y - scores, y * scores
    share = 1 / len(y) if isinstance(part.problem, pt.ElasticNet) else 1
    values[covered] = np.minimum(
        {
            "squared": lambda: ((y - scores) ** 2).sum(axis=1) * share / 2,
            "absolute": lambda: np.abs(y - scores).mean(axis=1),
            "hinge": lambda: np.maximum(0, 1 - y * scores).mean(axis=1),
            "zero-one": lambda: (y * scores <= 0).mean(axis=1),
            "objective": lambda: part.objective(t=t),
            "pinball": lambda: np.maximum(0.8 * r, -0.2 * r).mean(axis=1),
            "huber": lambda: huber(0.6, r).mean(axis=1),
            "squared hinge": lambda: (np.maximum(0, 1 - m) ** 2).mean(axis=1),
            "bent": lambda: (r**2 + np.max([-1 - r, r, 3 * r - 0.5], axis=0)).mean(axis=1),
            "ramp": lambda: np.clip(0.75 - m, 0, 1).mean(axis=1),
            "stairs": lambda: np.select([m <= 0, m <= 1 / 3], [3, 1], m**2 / 8).mean(axis=1),
            "wild": lambda: np.select([r <= -0.7, r <= 0.4], [1 + r / 2, r - 2 * r**2], r**2 / 4 - 0.5).mean(axis=1),
        }[loss](),
        clip or np.inf,
    )
    return values


def assert_tuned(shape, loss, seed):
    """Returns whether the gap closed."""
    rng = np.random.default_rng(seed)
    (problems, domain), clip = draw(shape, rng), [None, 0.7][seed % 2]
    parts = [pt.trace(problem, domain) for problem in problems]
    given = MADE.get(loss, loss)
    best, t = pt.tune(parts, loss=given, clip=clip, budget=200_000), grid(parts[0], 2000)
    least = np.mean([by_hand(part, t, loss, clip) for part in parts], axis=0).min()
    rounding = 1e-9 * abs(least) + 1e-14
    assert best.lower_bound <= least + rounding and best.loss <= least + 1e-6 * abs(least) + rounding, (best, least)
    assert abs(np.mean([part.loss(best.alpha, loss=given, clip=clip) for part in parts]) - best.loss) <= 100 * rounding
    assert best.converged or parts[0].dimension > 1 or shape == "curve", best
    return best.converged
