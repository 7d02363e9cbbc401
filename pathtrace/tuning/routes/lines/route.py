"""The least mean loss along a flat line: the least of the minima of its stretches."""

from collections.abc import Sequence

from flint import fmpq

from pathtrace.arithmetic.arrays import RationalArray
from pathtrace.arithmetic.rationals import fraction, rounded_down
from pathtrace.tuning.approaches import NEGLIGIBLE, Approach, attained
from pathtrace.tuning.instances import Instance, trace_lines
from pathtrace.tuning.result import Minimum, nowhere_feasible
from pathtrace.tuning.routes.lines.stretches import mean_stretches

_MOST_TRIED = 8


def by_stretches(instances: Sequence[Instance], tol: float, budget: float | None) -> Minimum:
    """The stretches cover all that is feasible, and are at most `excess` above the truth. That gives the bound."""
    frame = instances[0].frame
    trace_lines(instances)
    stretches, excess = mean_stretches(instances)
    if not stretches:
        raise nowhere_feasible()
    way = 1 if frame.alphas[1].sum() < 0 else -1  # a tie goes to the larger weights
    minima = sorted((stretch.least() for stretch in stretches), key=lambda least: (least.value, way * least.v))
    bound = rounded_down(fraction(minima[0].value) - excess)

    def coordinates(v: fmpq) -> RationalArray:
        return frame.lo + fraction(v) * (frame.hi - frame.lo)

    approaches = (Approach(coordinates(least.v), coordinates(least.middle)) for least in minima[:_MOST_TRIED])
    return Minimum(attained(instances, approaches, bound), bound, NEGLIGIBLE * abs(float(minima[-1].value)))
