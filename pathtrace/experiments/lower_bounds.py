"""Sets of instances that are shattered, and so bound the pseudo-dimension from below.

Those of the elastic net and the fused lasso rest on the lasso's worst case (X, y) of size n, whose path meets each of
the 2^n supports. docs/findings.md has their proofs, and docs/denoising-proof.md that of the signals.
"""

from fractions import Fraction
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np

from pathtrace import datasets
from pathtrace.arithmetic.arrays import RationalArray
from pathtrace.arithmetic.rationals import fractions, magnitude
from pathtrace.bounds.arguments import count
from pathtrace.errors import InputError
from pathtrace.experiments.families import differences, in_differences, worst_lasso
from pathtrace.experiments.shattering import exact_solutions
from pathtrace.problems.elastic_net import ElasticNet
from pathtrace.problems.fused_lasso import FusedLasso
from pathtrace.tracing import trace

_MOST_INSTANCES = {"elastic net": 10, "fused lasso": 12}
_MOST_BITS = 6


class Shattering(NamedTuple):
    """The arguments of `check_shattering`."""

    instances: tuple[ElasticNet | FusedLasso, ...]
    thresholds: tuple[Fraction, ...]
    witnesses: tuple[tuple[Fraction, ...], ...]


def shatter_elastic_net(d: int) -> Shattering:
    """d instances. All train on the worst case, and instance j has a positive loss just where θⱼ ≠ 0."""
    d = count(d, "d")
    _require_listable(d, "elastic net")
    lasso = datasets.worst_case(d)
    weights, solutions = _one_point_a_support(d)
    # Each weight lies inside its piece of the lasso's path, so a small enough ridge keeps every support.
    ridge = Fraction(1)
    while True:
        thetas = exact_solutions(lasso, [(weight, ridge) for weight in weights])
        if np.array_equal(thetas == 0, solutions == 0):
            break
        ridge = (ridge / 2) ** 2
    instances = tuple(ElasticNet(*worst_lasso(d), [row], [0]) for row in np.eye(d))
    return Shattering(instances, _thresholds(thetas), tuple((weight, ridge) for weight in weights))


def shatter_fused_lasso(d: int) -> Shattering:
    """(d − 1)(d − 2) instances. In training problem i, weight i steers the other differences along the worst case."""
    d = count(d, "d", least=3)
    p, n = d - 1, d - 2
    _require_listable(p * n, "fused lasso")
    X, y = worst_lasso(n)
    weights, w = _one_point_a_support(n)
    # With weight i at 1 − εh, the other differences tend to `limits` as ε falls, which have every support in turn.
    tau = 1 / (n * weights)
    h = tau + tau * ((y - w @ X.T) @ y)
    limits = tau[:, None] * w
    epsilon = Fraction(2) ** -(magnitude(max(h)) + 1)
    while not _steers(_steered_problem(X, y, 0, epsilon), 1 - epsilon * h, limits):
        epsilon /= 2
    instances = tuple(
        FusedLasso(*_steered_problem(X, y, i, epsilon), [row], [0])
        for i in range(p)
        for row in np.delete(differences(d), i, axis=0)
    )
    return Shattering(instances, _thresholds(limits) * p, tuple(product(1 - epsilon * h, repeat=p)))


def shatter_denoising(k: int, r: int) -> Shattering:
    """kr signals of length k + 2^r − 1. Weight i is 2^r plus a code, whose bit j is the label of instance (i, j)."""
    k, r = count(k, "k"), count(r, "r")
    _require_listable(k * r, "fused lasso")
    if r > _MOST_BITS:
        raise InputError(f"signals of more than 2^{r} exact entries are too long to build: r is at most {_MOST_BITS}")
    n = 2**r
    instances, thresholds = [], []
    for i in range(k):
        thetas = _staircases(k, n, i)
        # The dual at code 0, with a 0 at each end. The signal is the minimiser less the dual's differences.
        u = np.array([0, *(n * (edge == i) for edge in range(k)), *[-n] * (n - 2), 0], dtype=object)
        for j in range(r):
            b_val = _reading_bit(thetas, k, j)
            instances.append(FusedLasso(None, thetas[0] - np.diff(u), None, b_val))
            thresholds.append((((thetas[0] - b_val) ** 2).sum() + 1) / 2)
    witnesses = (tuple(Fraction(n + c) for c in (*codes, *[0] * (n - 2))) for codes in product(range(n), repeat=k))
    return Shattering(tuple(instances), tuple(thresholds), tuple(witnesses))


def _staircases(k: int, n: int, i: int) -> RationalArray:
    """The minimisers of signal i, one row for each code c < n. Each unit of c levels one more step."""
    levels = list(accumulate((Fraction(-1, k - i + j) for j in range(n - 1)), initial=Fraction(0)))
    steps = [0] * (k - i) + list(range(1, n - 1))
    return np.array([[Fraction(c, i + 1) - 2 * n] * (i + 1) + [levels[max(c, j)] for j in steps] for c in range(n)])


def _reading_bit(thetas: RationalArray, k: int, j: int) -> RationalArray:
    """A b_val with which loss(c) − loss(0) is bit j of c. Entry k + c − 1 matters only from code c on."""
    b_val = 0 * thetas[0]
    for c, theta in enumerate(thetas[1:], start=1):
        move = theta - thetas[0]
        rise = move @ ((theta + thetas[0]) / 2 - b_val)
        b_val[k + c - 1] = (rise - (c >> j & 1)) / move[k + c - 1]
    return b_val


def _require_listable(size: int, problem: str) -> None:
    if size > _MOST_INSTANCES[problem]:
        raise InputError(f"{size} instances of the {problem} need 2^{size} witnesses, which are too many to build")


def _one_point_a_support(n: int) -> tuple[RationalArray, RationalArray]:
    """For each support, an α₁ inside a piece of the worst case's path that has it, and the solution there."""
    lasso = datasets.worst_case(n)
    points = {tuple(np.abs(region.signs)): region.exact_point for region in trace(lasso, lasso.ray()).regions}
    alphas = fractions([point for _, point in sorted(points.items())])
    return alphas[:, 0], exact_solutions(lasso, alphas)


def _thresholds(values: RationalArray) -> tuple[Fraction, ...]:
    """For each column, half of the least positive loss value²/2."""
    return tuple(min(value**2 for value in column if value) / 4 for column in values.T)


def _steered_problem(
    X: RationalArray, y: RationalArray, i: int, epsilon: Fraction
) -> tuple[RationalArray, RationalArray]:
    """A and b for the residuals X z₋ᵢ − ε zᵢ y and ε zᵢ − 1/ε, in z = Dθ."""
    others = np.vstack([X, 0 * y])
    return in_differences(np.insert(others, i, epsilon * np.append(-y, 1), axis=1), np.array([*0 * y, 1 / epsilon]))


def _steers(data: tuple[RationalArray, RationalArray], settings: RationalArray, limits: RationalArray) -> bool:
    """Whether each setting of weight 0 keeps the other differences near their limits, whatever the other weights are.

    It is enough to look at the corners of the other weights' range, as a region is convex and z is affine on it.
    """
    problem = FusedLasso(*data)
    corners = list(product((min(settings), max(settings)), repeat=limits.shape[1]))
    for setting, limit in zip(settings, limits, strict=True):
        z = np.diff(exact_solutions(problem, [(setting, *corner) for corner in corners]))
        if np.any(z[:, 0] <= 0) or np.any(4 * np.abs(z[:, 1:] - limit) > np.abs(limit)):
            return False
    return True
