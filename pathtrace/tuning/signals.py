"""The least mean squared loss of signals along one common weight, in O(n log n) time and O(n) memory."""

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import floats
from pathtrace.certify.balls import Ball
from pathtrace.methods import loss_changes
from pathtrace.programs.signals import Signal
from pathtrace.tuning.instances import Instance


def is_signal(instance: Instance) -> bool:
    is_bare = instance.weights is None and instance.problem.validation.A is None
    return instance.is_plain and is_bare and isinstance(instance.program.structure, Signal)


def minimise_signals(instances: Sequence[Instance]) -> tuple[Array, float]:
    """The best t and a lower bound, which is NaN if floats cannot hold the data.

    A change vanishes at its own weight. So where that weight is in doubt, counting the change or not differs by at
    most its slope times the doubt, and each stretch is charged for that in all the changes whose doubt may reach it.
    """
    program = instances[0].program
    times, changes = (
        reduce(Ball.beside, part)
        for part in zip(
            *(loss_changes(one.program.structure, one.problem.validation.b) for one in instances), strict=True
        )
    )
    order = np.argsort(-times.centre, kind="stable")
    times, changes = times[order], changes[:, order]
    start, slope = program.weights[:, 0]
    lightest, heaviest = sorted(start + slope * t for t in program.ends)
    low, high = Ball.of(lightest).ends[0], Ball.of(heaviest).ends[1]
    tops, bottoms = np.minimum(times.centre, high), np.maximum(np.append(times.centre[1:], 0), low).clip(0)
    kept = np.flatnonzero(bottoms <= tops)
    terms, tops, bottoms = changes.cumsum()[:, kept], tops[kept], bottoms[kept]
    vertices = np.clip(np.nan_to_num(-terms.centre[1] / (2 * terms.centre[2]), nan=np.inf), bottoms, tops)
    x = Ball.of(vertices)
    values, slopes = terms[0] + x * (terms[1] + x * terms[2]), terms[1] + Ball.of(2.0) * x * terms[2]
    # Each stretch's quadratic is convex, and so lies above its tangent.
    lows = np.minimum(*((values + slopes * (Ball.of(end) - x)).ends[0] for end in (bottoms, tops)))
    lows = (Ball.of(lows) - _doubt(times, changes, bottoms, tops)).over(len(instances)).ends[0]
    weight = min(max(Fraction(vertices[np.nan_to_num(values.centre, nan=np.inf).argmin()]), lightest), heaviest)
    return np.array([(weight - start) / slope]), float(lows.min()) if np.isfinite(floats(lows)).all() else np.nan


def _doubt(times: Ball, changes: Ball, bottoms: Array, tops: Array) -> Ball:
    """For each stretch, a ball around 0 that holds the sum of those changes, within the radii of their weights."""
    finite = np.flatnonzero(times.centre < np.inf)[::-1]
    times, changes = times[finite], changes[:, finite]
    steps = (changes[1] + Ball.of(2.0) * times * changes[2]) * Ball(0 * times.radius, 2 * times.radius)
    sums, (lows, highs) = Ball.of(np.append(0, steps.radius)).cumsum(), times.ends
    first = np.searchsorted(np.maximum.accumulate(highs), bottoms)
    last = np.searchsorted(np.minimum.accumulate(lows[::-1])[::-1], tops, side="right")
    return Ball(0 * tops, np.maximum((sums[last] - sums[first]).ends[1], 0))
