"""Overlaying partitions of a line, which is a merge of their knots."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from fractions import Fraction
from functools import cmp_to_key
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.algebraic import Root
from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.enumeration.records import Run
from pathtrace.errors import InputError
from pathtrace.geometry.base import Pieces


class _BracketedKnot(NamedTuple):
    """Knot `number` of one of the lines, and rationals around it."""

    line: int
    number: int
    below: Fraction
    above: Fraction


def merge_knots(lines: Sequence[Pieces], run: Run) -> tuple[FloatArray, IntArray]:
    """The distinct knots, and each line's region on each piece between them, where all the programs are feasible."""
    start, stop = max(line.extent[0] for line in lines), min(line.extent[1] for line in lines)
    if start >= stop:
        raise InputError("the programs are nowhere all feasible")
    ranges = [_knots_between(line, start, stop) for line in lines]
    knots = [
        _BracketedKnot(place, index, *line.bracket(index))
        for place, line in enumerate(lines)
        for index in ranges[place]
    ]

    def compare(one: _BracketedKnot, other: _BracketedKnot) -> int:
        if one.line == other.line:
            return one.number - other.number
        if one.above < other.below:
            return -1
        if other.above < one.below:
            return 1
        left, right = (lines[knot.line].exact_knot(knot.number) for knot in (one, other))
        return 0 if left == right else -1 if left < right else 1

    knots.sort(key=cmp_to_key(compare))
    is_new = np.array([place == 0 or compare(knots[place - 1], knot) != 0 for place, knot in enumerate(knots)], bool)
    run.found(int(is_new.sum()) + 1, 1.0)

    # How many knots each line passes at the start of each merged piece.
    passed = np.zeros((is_new.sum() + 1, len(lines)), dtype=np.int32)
    passed[0] = [within.start for within in ranges]
    passed[np.cumsum(is_new), np.array([knot.line for knot in knots], dtype=int)] = 1
    regions = [line.piece_regions[np.cumsum(column)] for line, column in zip(lines, passed.T, strict=True)]
    places = np.array([lines[knot.line].knots[knot.number] for knot in knots])[is_new]
    return np.maximum.accumulate(places), np.column_stack(regions)


def _knots_between(line: Pieces, start: Fraction, stop: Fraction) -> range:
    every = range(line.boundary_count)
    if (start, stop) == line.extent:
        return every
    first = bisect_right(every, Root.of(start), key=line.exact_knot)
    return range(first, bisect_left(every, Root.of(stop), key=line.exact_knot))
