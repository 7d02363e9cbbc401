"""The paper's learning experiment (section 3): tune α on N instances, and see how it does on others.

The gap is the risk of the tuned α less its mean loss on the N instances, both on the loss clipped at H. The domain
and H are fixed before any instance is drawn, as the guarantees require. α itself is tuned on the loss as it is.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from pandas import DataFrame

from pathtrace.domains import Domain
from pathtrace.problems.base import Problem
from pathtrace.tracing import trace
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.minimising import TOL, minimise


@dataclass(frozen=True)
class Setting:
    """A distribution of instances, with the domain and the level H at which losses are clipped."""

    draw: Callable[[np.random.Generator], Problem]
    domain: Domain
    H: float


def measure_gaps(setting: Setting, sizes: Sequence[int], *, repeats: int, held_out: int, seed: int = 0) -> DataFrame:
    """One row for each repeat and N. A repeat's samples are nested, and the risks share `held_out` fresh instances.

    `Lambda` is the largest M_path + T_path among the N instances, and `risk_error` the risk's standard error.
    """
    fresh, *streams = np.random.default_rng(seed).spawn(repeats + 1)
    rows, points = [], []
    for repeat, rng in enumerate(streams):
        parts = [trace(setting.draw(rng), setting.domain) for _ in range(max(sizes))]
        instances = [Instance(part.problem, setting.domain, part=part) for part in parts]
        Lambdas = [len(part.boundaries) + len(part) for part in parts]
        for N in sizes:
            best = minimise(instances[:N], TOL)
            points.append(best.t)
            empirical = np.minimum([part.loss(t=best.t[None]) for part in parts[:N]], setting.H).mean()
            rows.append({"repeat": repeat, "N": N, "Lambda": max(Lambdas[:N]), "empirical_risk": empirical})
    t = np.array(points, dtype=float)
    losses = np.minimum([Instance(setting.draw(fresh), setting.domain).losses(t) for _ in range(held_out)], setting.H)
    table = DataFrame(rows).assign(**{f"t{k + 1}": column for k, column in enumerate(t.T)})
    table = table.assign(risk=losses.mean(axis=0), risk_error=losses.std(axis=0, ddof=1) / np.sqrt(held_out))
    return table.assign(gap=table["risk"] - table["empirical_risk"])
