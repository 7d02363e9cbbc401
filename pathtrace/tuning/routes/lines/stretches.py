"""The mean loss along a flat line, where every loss is a quadratic between known points.

Each instance's quadratics are exact. They are then rounded down to some 200 bits, which keeps their sums short. A clip
sets in at irrational points, and what it can cost to round those is taken off the lower bound.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from flint import fmpq, fmpq_poly

from pathtrace.arithmetic.algebraic import rational
from pathtrace.arithmetic.rationals import fraction, magnitude
from pathtrace.problems.losses import Loss
from pathtrace.tuning.instances import CellLoss, Instance

_BITS = 200


class StretchMinimum(NamedTuple):
    """A stretch's least value, the position at which it is reached, and the middle of the stretch."""

    value: fmpq
    v: fmpq
    middle: fmpq


class Stretch(NamedTuple):
    """A polynomial of degree at most 2, between two values of the position 0 ≤ v ≤ 1."""

    start: fmpq
    stop: fmpq
    value: fmpq_poly

    def least(self) -> StretchMinimum:
        """It is at the vertex or at an end. If the value is the same throughout, the middle is taken."""
        middle = (self.start + self.stop) / 2
        linear, bend = self.value[1], self.value[2]
        if bend > 0 and self.start < (vertex := -linear / (2 * bend)) < self.stop:
            v = vertex
        else:
            v = min(middle, self.start, self.stop, key=self.value)
        return StretchMinimum(self.value(v), v, middle)


def mean_stretches(instances: Sequence[Instance]) -> tuple[list[Stretch], Fraction]:
    """The mean loss wherever all the instances are feasible, and how far above the truth it may be.

    Each stretch of each instance adds its polynomial to the total at its start, and takes it off at its stop.
    """
    changes: dict[fmpq, fmpq_poly] = defaultdict(fmpq_poly)
    start, stop = fmpq(0), fmpq(1)
    excess = fmpq(0)
    for instance in instances:
        stretches = _rounded([stretch for cell in instance.cells() for stretch in _on_cell(instance.loss, cell)])
        start, stop = max(start, stretches[0].start), min(stop, stretches[-1].stop)
        if instance.loss.clip is not None:
            stretches, error = _clipped(stretches, rational(instance.loss.clip))
            excess += error
        for stretch in stretches:
            changes[stretch.start] += stretch.value
            changes[stretch.stop] -= stretch.value

    total = fmpq_poly()
    found = []
    for left, right in pairwise(sorted(changes)):
        total = total + changes[left]
        if start <= left and right <= stop:
            found.append(Stretch(left, right, total / len(instances)))
    return found, fraction(excess / len(instances))


def _on_cell(loss: Loss, cell: CellLoss) -> Iterator[Stretch]:
    """The exact loss on a cell, before any clip. It changes its formula wherever a margin passes a knot."""
    start = max([fmpq(0), *(fmpq(-c, slope) for c, slope in cell.sides if slope > 0)])
    stop = min([fmpq(1), *(fmpq(-c, slope) for c, slope in cell.sides if slope < 0)])
    knots = list(map(rational, loss.phi.knots))
    pieces = [fmpq_poly(list(map(rational, piece))) for piece in loss.phi.pieces]
    value = fmpq_poly()
    changes: dict[fmpq, fmpq_poly] = defaultdict(fmpq_poly)
    for (c, slope), share in zip(cell.margins.numerators.T.tolist(), map(rational, cell.shares), strict=True):
        margin = fmpq_poly([c, slope]) / cell.margins.denominator
        low, high = sorted([margin(start), margin(stop)])
        if not slope:
            beside = pieces[bisect_left(knots, low) : bisect_right(knots, low) + 1]
            value += share * max(piece(low) for piece in beside)
            continue
        way = 1 if slope > 0 else -1
        first, last = bisect_right(knots, low), bisect_left(knots, high)
        met = pieces[first : last + 1][::way]
        value += share * met[0](margin)
        for knot, (before, after) in zip(knots[first:last][::way], pairwise(met), strict=True):
            changes[(knot - margin[0]) / margin[1]] += share * (after - before)(margin)
    for left, right in pairwise([start, *sorted(changes), stop]):
        value = value + changes[left]
        yield Stretch(left, right, value)


def _rounded(stretches: list[Stretch]) -> list[Stretch]:
    """Terms are rounded down, so that on 0 ≤ v ≤ 1 no value is above the truth."""
    top = max(abs(value(v)) for start, stop, value in stretches for v in (start, (start + stop) / 2, stop))
    unit = fmpq(2) ** (magnitude(fraction(top or 1)) - _BITS)
    return [
        Stretch(start, stop, fmpq_poly([(term / unit).floor() for term in value.coeffs()]) * unit)
        for start, stop, value in stretches
    ]


def _clipped(stretches: list[Stretch], level: fmpq) -> tuple[list[Stretch], fmpq]:
    """Stretches for min(loss, level), and the most by which they exceed it.

    They are cut at rationals near the points at which the loss crosses the level. On each part, whichever of the two
    is the lesser in the middle stands for both. It can exceed the other only near an end, and that is measured exactly.
    """
    found = []
    excess = fmpq(0)
    clipped = fmpq_poly([level])
    for start, stop, value in stretches:
        cuts = sorted({v for v in _near_roots(value - level) if start < v < stop})
        for first, last in pairwise([start, *cuts, stop]):
            is_below = value((first + last) / 2) < level
            taken, other = (value, clipped) if is_below else (clipped, value)
            found.append(Stretch(first, last, taken))
            excess = max(excess, -Stretch(first, last, other - taken).least().value)
    return found, excess


def _near_roots(polynomial: fmpq_poly) -> list[fmpq]:
    """Rationals near the real roots of a polynomial of degree at most 2."""
    c, b, a = (int(polynomial.numer()[n]) for n in range(3))
    if not a:
        return [fmpq(-c, b)] if b else []
    discriminant = b * b - 4 * a * c
    if discriminant < 0:
        return []
    scale = 1 << 2 * _BITS
    root = math.isqrt(discriminant * scale**2)
    return [fmpq(-b * scale + sign * root, 2 * a * scale) for sign in (-1, 1)]
