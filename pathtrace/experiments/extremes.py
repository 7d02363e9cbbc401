"""A search for instances with many regions or boundaries, by simulated annealing over small integer data."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.arithmetic.matrices import dependent_columns
from pathtrace.bounds import ceilings
from pathtrace.bounds.arguments import count
from pathtrace.domains import Domain
from pathtrace.errors import InputError
from pathtrace.experiments.rows import fixed_domain
from pathtrace.problems.elastic_net import ElasticNet
from pathtrace.problems.fused_lasso import FusedLasso
from pathtrace.results.partition import Partition
from pathtrace.tracing import trace

_PROBLEMS: dict[str, type[ElasticNet | FusedLasso]] = {"elastic-net": ElasticNet, "fused-lasso": FusedLasso}
# A move that loses this share of the count is taken with probability 1/e, at the start of a climb.
_TEMPERATURE = 0.04
_CLIMB = 1000


@dataclass(frozen=True)
class Extreme:
    """The best instance found, and its `partition`, which has been verified in exact arithmetic."""

    A: tuple[tuple[int, ...], ...]
    b: tuple[int, ...]
    partition: Partition


def search(
    problem: str,
    d: int,
    *,
    target: str = "M_path",
    m: int | None = None,
    largest_entry: int = 9,
    steps: int = 3000,
    domain: Domain | None = None,
    seed: int = 0,
) -> Extreme:
    """Climb `target`, which is "M_path" or "T_path", over instances of "elastic-net" or "fused-lasso".

    A is m x d, by default square, and the entries of A and b are integers of at most `largest_entry` in size. Each of
    the `steps` redraws one entry and traces the result. The domain is by default that of a survey. What is found is a
    lower bound on the worst case.
    """
    ceilings(problem, d)  # which refuses an unknown problem, and a d that it cannot have
    if target not in ("M_path", "T_path"):
        raise InputError(f"the target must be 'M_path' or 'T_path', but is {target!r}")
    d, steps = count(d, "d"), count(steps, "steps")
    m = d if m is None else count(m, "m", least=d if problem == "fused-lasso" else 1)
    rng = np.random.default_rng(count(seed, "seed", least=0))
    space = _Space(_PROBLEMS[problem], (m, d + 1), count(largest_entry, "largest_entry"), domain, target, rng)
    climbs = (_climb(space, min(_CLIMB, steps - done)) for done in range(0, steps, _CLIMB))
    _, data = max(climbs, key=lambda found: found[0])
    partition = space.partition(data)
    partition.verify()
    return Extreme(tuple(map(tuple, data[:, :-1].tolist())), tuple(data[:, -1].tolist()), partition)


@dataclass(frozen=True)
class _Space:
    """The matrices [A b] that are searched."""

    build: type[ElasticNet | FusedLasso]
    shape: tuple[int, int]
    largest: int
    domain: Domain | None
    target: str
    rng: Generator

    def draw(self, size: tuple[int, ...] = ()) -> IntArray:
        return self.rng.integers(-self.largest, self.largest, size, endpoint=True)

    def partition(self, data: IntArray) -> Partition:
        problem = self.build(data[:, :-1], data[:, -1])
        return trace(problem, self.domain or fixed_domain(problem))

    def score(self, data: IntArray) -> int:
        """The count, or −1 for dependent columns, with which the minimiser may not be unique."""
        try:
            return getattr(self.partition(data).complexity(), self.target)
        except InputError:
            if dependent_columns(data[:, :-1].astype(object)):
                return -1
            raise


def _climb(space: _Space, steps: int) -> tuple[int, IntArray]:
    """The highest score of one annealing run, and its data."""
    data = space.draw(space.shape)
    score = space.score(data)
    best = score, data
    for step in range(1, steps):
        trial = data.copy()
        trial.flat[space.rng.integers(trial.size)] = space.draw()
        allowance = -_TEMPERATURE * (1 - step / steps) * max(score, 0) * math.log1p(-space.rng.random())
        found = space.score(trial)
        if found >= score - allowance:
            score, data = found, trial
        if score > best[0]:
            best = score, data
    return best
