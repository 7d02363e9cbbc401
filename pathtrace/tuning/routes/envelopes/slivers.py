"""Giving each thin flat cell a zone of its own.

Across a *sliver*, θ changes by an ordinary amount within a tiny distance. No box that is wider than the sliver has a
useful tangent, and no box's centre falls inside it. In a zone that is fitted to it, it is like any other cell.
"""

from functools import cache

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, IntArray
from pathtrace.arithmetic.cubes import walled
from pathtrace.certify.model import upward
from pathtrace.tuning.instances import CellLoss
from pathtrace.tuning.patches.estimates import Tilt, least_on
from pathtrace.tuning.patches.table import Patches
from pathtrace.tuning.routes.envelopes.fitting import fitted_cube
from pathtrace.tuning.routes.envelopes.margins import MarginTable, on_cell
from pathtrace.tuning.routes.envelopes.model import MarginModel

# These only choose the slivers: how many times steeper than the patch the box must be, and the most that are set apart.
_STEEP = 32
_MOST_SLIVERS = 64


def with_slivers_apart(model: MarginModel) -> MarginModel:
    """From a flat model on one zone, a model with the same least loss and one more zone for each sliver.

    A point lies in one patch of each instance. It belongs to the zone of the thinnest sliver among those, or to the
    first zone if there is none. So the first zone needs no sliver. A sliver's zone needs that sliver, and the other
    instances' patches that may meet it, but for the thinner slivers. In each zone, a point that belongs elsewhere lacks
    a patch, and so counts as infeasible.
    """
    slivers = _slivers(model.table)
    if not len(slivers):
        return model
    patches, owners = model.patches, model.patches.owners

    @cache
    def cell_of(patch: int) -> CellLoss:
        return model.builders[owners[patch]].instance.cell(patches.sources[patch])

    [whole] = model.zones
    zones = [whole]
    tables = []
    left = np.arange(len(patches))
    for sliver in slivers.tolist():
        left = left[left != sliver]
        others = left[owners[left] != owners[sliver]]
        cells = {patch: cell_of(patch) for patch in others[_may_meet(patches, others, sliver)].tolist()}
        # The new zone may reach out of the domain, so the sliver takes the domain's walls with it.
        own = cells[sliver] = cell_of(sliver)._replace(sides=walled(cell_of(sliver).sides))
        matrix = fitted_cube(own.sides, own.margins.numerators)
        for patch in sorted(cells):  # which is in order of instance
            tables.append(on_cell(model.builders[owners[patch]], cells[patch].in_coordinates(matrix), len(zones)))
        zones.append(whole.in_coordinates(matrix))
    return MarginModel(model.builders, zones, MarginTable.joined([model.table.subset(left), *tables]))


def _slivers(table: MarginTable) -> IntArray:
    """The patches whose steepest margin varies much more over the box than over the patch, the thinnest first."""
    patches = table.patches
    items = np.arange(len(patches))
    along_v = np.nan_to_num(table.margins.terms[:, :, 1:, 0])
    slopes = np.pad(along_v, [(0, 0), (0, 0), (0, 1)])  # nothing moves with x
    over_box = np.einsum("pkc,pc->pk", np.abs(slopes), patches.highs - patches.lows)
    steepest = Tilt(slopes[items, over_box.argmax(axis=1)], patches.lows)
    least = least_on(patches, items, steepest)
    most = -least_on(patches, items, -steepest)
    thinness = np.nan_to_num(over_box.max(axis=1) / np.abs(most - least))
    thinnest = np.argsort(-thinness, kind="stable")[:_MOST_SLIVERS]
    return thinnest[thinness[thinnest] > _STEEP]


def _may_meet(patches: Patches, items: IntArray, patch: int) -> BoolArray:
    """False for each item that is proved to miss a patch.

    Either their boxes are apart, or a linear program shows that one of the patch's slacks is below 0, by more than its
    error, all over the item.
    """
    meets = patches.overlap(items, patches.lows[patch], patches.highs[patch])
    for row in patches.rows(np.array([patch])):
        slack = patches.slacks[row, :, 0]
        undecided = items[meets]
        slopes = np.tile(np.append(slack[1:], 0), (len(undecided), 1))
        most = slack[0] - least_on(patches, undecided, -Tilt(slopes, np.zeros_like(slopes)))
        is_beyond = most < -upward(patches.errors[row].sum())
        meets[meets] = ~is_beyond
    return meets
