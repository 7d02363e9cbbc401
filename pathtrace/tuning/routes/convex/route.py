"""The least convex loss of one flat instance: a convex program on each cell that an envelope does not rule out."""

from collections.abc import Sequence

import numpy as np

from pathtrace.arithmetic.rationals import rounded_down
from pathtrace.tuning.approaches import NEGLIGIBLE, Approach, attained
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.result import Minimum
from pathtrace.tuning.routes.convex.exact_minimum import exact_minimum
from pathtrace.tuning.routes.envelopes.model import MarginModel


def by_cells(instances: Sequence[Instance], tol: float, budget: float | None) -> Minimum:
    """Each cell is one patch, and its envelope gives a floor under its loss.

    Cells are solved in order of their floors, until a floor reaches the least loss so far. No cell that is left can
    then do better, so that loss is the minimum. A clip rises with the loss, and so can come last.
    """
    [instance] = instances
    model = MarginModel.over(instances)
    patches = model.patches
    estimates = model.estimate(np.arange(len(patches)), patches.lows, patches.highs)
    order = np.argsort(estimates.bounds)
    cells = instance.cells(patches.sources[order].tolist())

    best_cell = next(cells)
    best = exact_minimum(instance, best_cell)
    for floor in estimates.bounds[order[1:]]:
        if floor >= best.loss:
            break
        cell = next(cells)
        least = exact_minimum(instance, cell)
        if least.loss < best.loss:
            best, best_cell = least, cell

    bound = float(instance.loss.clipped(np.array(rounded_down(best.loss))))
    found = attained(instances, [Approach(best.t, instance.interior(best_cell.region))], bound)
    negligible = 0.0 if best.loss else NEGLIGIBLE * np.abs(estimates.values).max()
    return Minimum(found, bound, negligible)
