"""The result of tuning."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, RationalArray
from pathtrace.arithmetic.rationals import floats
from pathtrace.domains import Domain
from pathtrace.errors import InputError
from pathtrace.tuning.instances import Instance

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pathtrace.plotting.maps import MapDisplay
    from pathtrace.plotting.paths import PathDisplay
    from pathtrace.plotting.scales import Kind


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
    numerical : bool
        Whether this comes from a search with no proof, as for the group lasso. The lower bound is then just 0,
        or −∞ for a loss that can be negative.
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

    @property
    def numerical(self) -> bool:
        return not self.instances[0].is_exact

    @property
    def gap(self) -> float:
        """(loss − lower_bound) / |loss|: the share of the loss that a better alpha could still save."""
        least = (self.minimum or self).loss
        return (least - self.lower_bound) / abs(least) if least else 0.0

    def plot(self, ax: "Axes | None" = None, *, scale: "Kind" = "auto") -> "MapDisplay | PathDisplay":
        """Draw the mean loss over a domain of one or two dimensions, with `alpha` marked. Returns a display."""
        from pathtrace.tuning.display import draw_tuning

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
        loss = float(np.mean([instance.accurate_loss(alpha, t) for instance in instances]))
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
