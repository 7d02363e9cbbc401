"""A lower bound on the mean loss within each of some boxes.

Adding up the instances' least losses would miss that they slope in different directions, and be wrong to first order
in the box's width. So each loss Lᵢ is first tilted by its gradient gᵢ at the centre. With δ the step from there,

    Σ Lᵢ ≥ min (Lⱼ + Σ gᵢ·δ) + Σ min (Lᵢ − gᵢ·δ),   with both sums over i ≠ j.

The tilts cancel, so this holds for any gᵢ and any j. With j the instance that is least smooth in the box, it is right
to second order, also along one of that instance's kinks.
"""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.certify.tuning import mean_error
from pathtrace.tuning.branching.boxes import NO_AXIS, Boxes, Members
from pathtrace.tuning.patches.estimates import Estimates, Tilt
from pathtrace.tuning.patches.model import BoxSummary, LossModel


class Bounded(NamedTuple):
    """Boxes with their bounds and the axes to cut them across, and for each the mean loss at its centre, with noise."""

    boxes: Boxes
    losses: FloatArray


def bounded(model: LossModel, boxes: Boxes) -> Bounded:
    """Bound the mean loss in each box, and drop the members that prove to miss it.

    An instance's patches cover all of a box at which it is feasible. So the least of their bounds is a bound for the
    instance, and a box that none of them meets holds no feasible point. The result is the best of three valid bounds:
    the module's inequality, the mean of the floors, and what the box inherited from a larger one.
    """
    shape = len(boxes.zones), model.count
    members = Members.of(model, boxes)
    centre = model.holders(members.patches, boxes.centres[members.boxes], members.groups, shape[0] * shape[1])
    values = centre.values.reshape(shape)
    gradients = centre.gradients.reshape(*shape, -1)

    found = _tilted(model, boxes, members, centre.gradients[members.groups])
    least = members.least(found.bounds, shape)
    is_infeasible = (least == np.inf).any(axis=1)
    meets = found.bounds < np.inf
    members, found = members.subset(meets), found.subset(meets)

    by_tilts = _tilted_mean(model, boxes, members, values, gradients, least)
    floors = members.least(model.floors[members.patches], shape)
    by_floors = floors.mean(axis=1) - mean_error(floors)
    bounds = np.fmax(np.fmax(by_tilts, by_floors), boxes.bounds)
    bounds[is_infeasible] = np.inf

    noise = centre.noise.reshape(shape).mean(axis=1)
    summary = BoxSummary(values.mean(axis=1), noise, bounds, _swings(model, boxes, members, found))
    axes = _axes(model, summary, members, found)
    return Bounded(boxes.with_members(members)._replace(bounds=bounds, axes=axes), summary.values + noise)


def _tilted(model: LossModel, boxes: Boxes, members: Members, slopes: FloatArray) -> Estimates:
    """Bound each member's loss less slopes @ δ, within its box."""
    box = members.boxes
    return model.estimate(members.patches, boxes.lows[box], boxes.highs[box], Tilt(slopes, boxes.centres[box]))


def _tilted_mean(
    model: LossModel, boxes: Boxes, members: Members, values: FloatArray, gradients: FloatArray, least: FloatArray
) -> FloatArray:
    """The module's inequality, over the number of instances and less its rounding (Lemma 10.8).

    For each box and instance, `values` and `gradients` are at the centre, and `least` bounds Lᵢ − gᵢ·δ. The instance
    whose bound is furthest below its value is j. It is bounded again, tilted by the others' gradients and not its own.
    """
    each = np.arange(len(least))
    roughest = (values - least).argmax(axis=1)
    others = gradients.sum(axis=1) - gradients[each, roughest]
    again = members.subset(model.patches.owners[members.patches] == roughest[members.boxes])
    found = _tilted(model, boxes, again, -others[again.boxes])

    terms = least.copy()
    terms[each, roughest] = again.least(found.bounds, (len(least), model.count))[each, roughest]
    tilt_sizes = np.einsum("inc,ic->i", np.abs(gradients), boxes.halves)
    return terms.mean(axis=1) - mean_error(terms, tilt_sizes)


def _swings(model: LossModel, boxes: Boxes, members: Members, found: Estimates) -> FloatArray:
    """About how much the mean loss varies along each axis of each box, or 0 where floats cannot cut that axis."""
    swings = np.zeros_like(boxes.lows)
    np.add.at(swings, members.boxes, model.swings(members.patches, found, boxes.halves[members.boxes]) / model.count)
    swings[boxes.is_too_thin] = 0
    return swings


def _axes(model: LossModel, summary: BoxSummary, members: Members, found: Estimates) -> IntArray:
    """The axis with the greatest swing, except in a box that is blurred as a whole or by one of its members."""
    is_blurred = model.is_blurred(summary)
    gaps = summary.values - summary.bounds
    is_noisy = found.noise >= model.noise_limit(gaps[members.boxes])
    is_blurred[members.boxes[is_noisy]] = True
    return np.where(is_blurred, NO_AXIS, summary.swings.argmax(axis=1))
