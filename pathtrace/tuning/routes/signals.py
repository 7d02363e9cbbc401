"""The least mean squared loss of signals along one common weight λ, in O(n log n) time and O(n) memory.

Each merge of two groups changes the loss's formula, by a quadratic in λ that is 0 at the merge's own weight. So with
all the instances' changes in order of falling weight, their running sums are the total loss on each stretch between.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.certify.balls import Ball
from pathtrace.methods import loss_changes
from pathtrace.programs.signals import Signal
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.result import Found, Minimum


def is_signal(instance: Instance) -> bool:
    """Whether its loss is the squared distance from a denoised signal to another, along one common weight."""
    is_bare = instance.weights is None and instance.problem.validation.A is None
    return is_bare and instance.is_least_squares and isinstance(instance.box_program.structure, Signal)


def by_merges(instances: Sequence[Instance], tol: float, budget: float | None) -> Minimum:
    """The bound is NaN if floats cannot hold the data."""
    program = instances[0].box_program
    start, slope = program.weights[:, 0]
    lightest, heaviest = sorted(start + slope * t for t in program.ends)
    weights, changes = _all_changes(instances)

    # Stretch i runs from weight i down to the next, within the domain.
    tops = np.minimum(weights.centre, Ball.of(heaviest).ends[1])
    bottoms = np.maximum(np.append(weights.centre[1:], 0), Ball.of(lightest).ends[0]).clip(0)
    kept = np.flatnonzero(bottoms <= tops)
    tops, bottoms = tops[kept], bottoms[kept]
    terms = changes.cumsum()[:, kept]

    vertices = np.clip(np.nan_to_num(-terms.centre[1] / (2 * terms.centre[2]), nan=np.inf), bottoms, tops)
    values, floors = _values_and_floors(terms, vertices, bottoms, tops)
    bounds = (Ball.of(floors) - _doubt(weights, changes, bottoms, tops)).over(len(instances)).ends[0]
    best = Fraction(vertices[np.nan_to_num(values, nan=np.inf).argmin()])
    t = np.array([(min(max(best, lightest), heaviest) - start) / slope])
    return Minimum(Found.at(instances, t), float(bounds.min()) if np.isfinite(bounds).all() else np.nan)


def _all_changes(instances: Sequence[Instance]) -> tuple[Ball, Ball]:
    """The weights of all the merges, heaviest first, and for each a column with its change's terms in 1, λ and λ²."""
    found = []
    for instance in instances:
        signal = instance.box_program.structure
        assert isinstance(signal, Signal)
        found.append(loss_changes(signal, instance.problem.validation.b))
    weights = reduce(Ball.beside, [own for own, _ in found])
    changes = reduce(Ball.beside, [own for _, own in found])
    order = np.argsort(-weights.centre, kind="stable")
    return weights[order], changes[:, order]


def _values_and_floors(
    terms: Ball, points: FloatArray, bottoms: FloatArray, tops: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """About each quadratic's value at its point, and a lower bound on it between its bottom and its top.

    It is a sum of squares, and so lies above its tangent at any point. That tangent is least at an end.
    """
    x = Ball.of(points)
    values = terms[0] + x * (terms[1] + x * terms[2])
    slopes = terms[1] + Ball.of(2.0) * x * terms[2]
    at_bottoms = values + slopes * (Ball.of(bottoms) - x)
    at_tops = values + slopes * (Ball.of(tops) - x)
    return values.centre, np.minimum(at_bottoms.ends[0], at_tops.ends[0])


def _doubt(weights: Ball, changes: Ball, bottoms: FloatArray, tops: FloatArray) -> Ball:
    """For each stretch, a ball around 0 that holds the cost of having put the merges at their rounded weights.

    A change vanishes at its own weight. So within that weight's ball, counting the change or not differs by at most
    its slope times the ball's width. A stretch is charged that for a run of merges, outside which no ball reaches it.
    """
    rising = np.flatnonzero(weights.centre < np.inf)[::-1]
    weights, changes = weights[rising], changes[:, rising]
    slopes = changes[1] + Ball.of(2.0) * weights * changes[2]
    charges = (slopes * Ball(0 * weights.radius, 2 * weights.radius)).radius
    totals = Ball.of(np.append(0, charges)).cumsum()
    lows, highs = weights.ends
    first = np.searchsorted(np.maximum.accumulate(highs), bottoms)
    last = np.searchsorted(np.minimum.accumulate(lows[::-1])[::-1], tops, side="right")
    return Ball(0 * tops, np.maximum((totals[last] - totals[first]).ends[1], 0))
