"""The result of tuning."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, RationalArray
from pathtrace.arithmetic.rationals import floats
from pathtrace.domains import Domain
from pathtrace.errors import InputError
from pathtrace.tuning.instances import Instance, TuningMethod, accurate_losses

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pathtrace.plotting.scales import Kind
    from pathtrace.plotting.style import Display


@dataclass(frozen=True, eq=False)
class Tuning:
    """The best alpha of a domain. `pathtrace.tune` makes these.

    Attributes
    ----------
    alpha : array
        All the hyperparameters, also on a segment or a slice.
    loss : float
        The mean validation loss at `alpha`.
    lower_bound : float
        No alpha in the domain has a smaller mean loss. Rounding errors are accounted for.
    converged : bool
        Whether `gap` is within the tolerance that was asked for.
    method : "global" or "local"
        A local result is where a descent ended. Another alpha may be better.
    start : array or None
        Where that descent began.
    numerical : bool
        Whether this comes from a search with no proof: a local one, or any for the group lasso. The lower bound is
        then just 0, or −∞ for a loss that can be negative.
    minimum : Tuning or None
    standard_error : float or None
        Under the one-standard-error rule, the result without it, and the standard error of its loss. `gap` and
        `converged` are that result's.
    """

    alpha: FloatArray
    loss: float
    lower_bound: float
    converged: bool
    domain: Domain
    instances: Sequence[Instance] = field(repr=False)
    t: RationalArray = field(repr=False)
    minimum: "Tuning | None" = field(default=None, repr=False)
    standard_error: float | None = field(default=None, repr=False)
    method: TuningMethod = "global"
    start: FloatArray | None = field(default=None, repr=False)

    @property
    def numerical(self) -> bool:
        return self.method == "local" or not self.instances[0].is_exact

    @property
    def gap(self) -> float:
        """(loss − lower_bound) / |loss|: the share of the loss that a better alpha could still save."""
        least = (self.minimum or self).loss
        return (least - self.lower_bound) / abs(least) if least else 0.0

    def plot(self, ax: "Axes | None" = None, *, scale: "Kind" = "auto") -> "Display":
        """Draw the mean loss over a domain of one or two dimensions, with `alpha` marked. Returns a display.

        A local result has no map, and draws its weights.
        """
        from pathtrace.plotting.weights import draw_weights
        from pathtrace.tuning.display import draw_tuning

        if self.start is not None:
            return draw_weights(ax, self.alpha, self.start, scale)
        return draw_tuning(self.instances, self.t, ax, scale)


class Found(NamedTuple):
    """A point, its alpha in floats, the mean loss there, and whether every instance can be solved at those floats."""

    loss: float
    alpha: FloatArray
    t: RationalArray
    is_feasible: bool = True

    @classmethod
    def at(cls, instances: Sequence[Instance], t: RationalArray) -> "Found":
        alpha = floats(instances[0].frame.exact_alpha(t))
        loss = float(accurate_losses(instances, alpha, t).mean())
        is_feasible = loss < np.inf and all(instance.is_feasible_at(alpha) for instance in instances)
        return cls(loss, alpha, t, is_feasible)

    @property
    def rank(self) -> tuple[bool, float]:
        """The lesser is the better point."""
        return not self.is_feasible, self.loss


class Minimum(NamedTuple):
    """The best point found, a lower bound, and the loss that rounding alpha can leave of a loss of 0."""

    found: Found
    bound: float
    negligible: float = 0.0

    def is_within(self, tol: float) -> bool:
        loss = self.found.loss
        return bool(self.bound >= loss - tol * abs(loss) or abs(loss) <= self.negligible)


def nowhere_feasible() -> InputError:
    return InputError("no alpha was found at which all the instances are feasible")
