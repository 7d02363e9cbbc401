"""A guarantee from the traced instances themselves, and how it compares with others as their number grows."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pandas import DataFrame

from pathtrace import bounds
from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.arithmetic.rationals import floats
from pathtrace.bounds.arguments import count, positive, probability
from pathtrace.bounds.guarantees import rademacher_gap
from pathtrace.domains import Domain
from pathtrace.errors import InputError
from pathtrace.experiments.averages import suprema
from pathtrace.frames.frame import Frame
from pathtrace.notebooks import Tabulated
from pathtrace.problems.base import Problem
from pathtrace.problems.losses import GivenLoss, Loss, Objective, loss_from
from pathtrace.programs.charts import chart_kind
from pathtrace.results.partition import Partition
from pathtrace.tracing import trace
from pathtrace.tuning.gathering import gather
from pathtrace.tuning.instances import Instance

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pathtrace.plotting.style import Display

# Hoeffding's bound is for a grid with so many points along each axis. The gap is measured at about so many in all.
_GRID, _MEASURED = 100, 400


@dataclass(frozen=True)
class UniformGap(Tabulated):
    """With probability 1 − δ, no α of the domain has a risk more than `gap` above its mean loss on the N instances."""

    gap: float
    N: int
    H: float
    delta: float
    rademacher: float

    meanings: ClassVar = {
        "gap": "proven bound on risk less mean loss, at every alpha at once",
        "N": "instances",
        "H": "the clip",
        "delta": "the chance that the bound fails",
        "rademacher": "the Monte-Carlo Rademacher average, bounded from above",
    }


def uniform_gap(
    parts: Iterable[Partition],
    H: float,
    delta: float = 0.05,
    *,
    loss: GivenLoss = "squared",
    draws: int = 1000,
    seed: int = 0,
) -> UniformGap:
    """Bound how far the risk can exceed the mean loss, anywhere in the domain, for the loss clipped at H.

    The instances must be independent draws from one distribution. The domain and H must be chosen before they are
    seen. The bound comes from `draws` sets of random signs, for each of which the whole domain is searched. The
    probability 1 − δ is over those signs too, so it needs a `seed` that was drawn at random. The default is a constant.

    Examples
    --------
    >>> import pathtrace as pt
    >>> parts = [pt.trace(pt.datasets.fused_gaussian(3, seed), pt.Segment(20, 0)) for seed in range(100)]
    >>> uniform_gap(parts, H=20).gap < pt.bounds.excess_risk(20, 100, 0.05, parts[0].bound())
    True
    """
    limit, failure = float(positive(H, "H")), float(probability(delta, "delta"))
    instances = gather(parts, None, loss_from(loss, limit))
    if isinstance(instances[0].loss, Objective):
        raise InputError("the guarantee is for a validation loss, not the training objective")
    if instances[0].loss.floor < 0:
        raise InputError("the guarantee is for a loss that is never negative")
    if not all(one.is_traced and one.is_exact and not one.has_walls for one in instances):
        raise InputError("the guarantee needs exact partitions, each feasible on the whole domain")
    N = len(instances)
    signs = np.random.default_rng(count(seed, "seed", least=0)).choice([-1.0, 1.0], (count(draws, "draws"), N))
    sums, spread = suprema(instances, signs)
    return UniformGap(
        rademacher_gap(limit, N, failure, sums.tolist(), spread), N, limit, failure, limit * float(sums.mean()) / N
    )


@dataclass(frozen=True)
class LearningCurve:
    """`table` has a row for each N: the `measured` gap, and the `rademacher`, `theorem` and `hoeffding` bounds."""

    table: DataFrame
    H: float

    def plot(self, ax: "Axes | None" = None) -> "Display":
        """Draw each as a share of H, against N."""
        from pathtrace.plotting.learning import draw_learning

        return draw_learning(
            ax,
            self.table["N"].to_numpy(),
            {name: self.table[name].to_numpy() / self.H for name in self.table.columns[1:]},
        )


def learning_curve(
    family: Callable[[np.random.Generator], Problem],
    domain: Domain,
    H: float,
    sizes: Sequence[int] = (16, 64, 256, 1024),
    delta: float = 0.05,
    *,
    loss: GivenLoss = "squared",
    held_out: int = 4000,
    seed: int = 0,
) -> LearningCurve:
    """Draw instances from a family, and bound and measure the gap on the first N of them, for each of the sizes.

    `measured` is the largest distance between risk and mean loss on a grid. The risk is from `held_out` instances.
    `theorem` is `bounds.measured_gap`, which is Theorem 7.2's count on the largest Λ seen. Where θ* is curved, it
    holds if no instance of the family has more coefficients than the widest that was drawn.
    `hoeffding` covers only a grid of 100 points along each axis.
    """
    chosen, sizes = loss_from(loss, H), [count(N, "each of the sizes") for N in sizes]
    if not sizes:
        raise InputError("sizes needs at least one number of instances")
    fresh, rng = np.random.default_rng(count(seed, "seed", least=0)).spawn(2)
    parts = [trace(family(rng), domain) for _ in range(max(sizes))]
    t = _grid(parts[0].frame)
    p = parts[0].dimension

    def losses(problem: Problem, part: Partition | None = None) -> FloatArray:
        # The clip comes last, since a plane's squared loss then needs no tracing.
        return chosen.clipped(Instance(problem, domain, None, part, loss_from(loss)).losses(t))

    risks = []
    widest = max(part.problem.theta_size for part in parts)
    for _ in range(count(held_out, "held_out")):
        problem = family(fresh)
        risks.append(losses(problem))
        widest = max(widest, problem.theta_size)
    risk = np.mean(risks, axis=0)
    seen = [losses(part.problem, part) for part in parts]
    Lambdas = [_polynomials(part, chosen) for part in parts]
    degree = _degree(parts, chosen, widest)
    rows = []
    for N in sizes:
        Lambda = max(Lambdas[:N])
        rows.append(
            {
                "N": N,
                "measured": np.abs(risk - np.mean(seen[:N], axis=0)).max(),
                "rademacher": uniform_gap(parts[:N], H, delta, loss=loss, seed=seed).gap,
                "theorem": bounds.measured_gap(H, N, delta, p, degree, Lambda),
                "hoeffding": H * min(1, math.sqrt((p * math.log(_GRID) - math.log(delta)) / (2 * N))),
            }
        )
    return LearningCurve(DataFrame(rows), float(H))


def _polynomials(part: Partition, loss: Loss) -> int:
    """Λ, which depends on the instance's own number of validation rows."""
    M_k, T_k, _ = loss.structure(part.problem)
    return part.M_path + part.T_path * (M_k + T_k)


def _degree(parts: Sequence[Partition], loss: Loss, widest: int) -> int:
    """The Δ of `measured_gap`, for instances with at most so many coefficients. It is doubled if the loss can jump."""
    path_degree = max(max(chart_kind(part.frame.program).degree(widest), part.Delta_path) for part in parts)
    degree = loss.structure(parts[0].problem).degree * path_degree
    return degree * (2 if any(loss.phi.jumps) or any(part.geometry.may_jump for part in parts) else 1)


def _grid(frame: Frame) -> FloatArray:
    """Even in the logarithm along an axis that is positive throughout."""
    points = max(2, round(_MEASURED ** (1 / frame.dimension)))
    axes = [
        (np.geomspace if lo > 0 else np.linspace)(lo, hi, points)
        for lo, hi in zip(floats(frame.lo), floats(frame.hi), strict=True)
    ]
    return np.array(list(product(*axes)))
