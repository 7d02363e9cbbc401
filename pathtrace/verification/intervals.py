"""The proof for an affine path. Each cell is an interval, and the intervals must lie end to end from 0 to 1."""

from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.errors import VerificationError
from pathtrace.verification.cells import Cell
from pathtrace.verification.census import Census, no_interior, uncovered
from pathtrace.verification.roots import UnitRoot


def survey_intervals(cells: Iterable[Cell]) -> Census:
    """Prove that the cells tile the segment. Only one of them is held at a time."""
    intervals = sorted((*_interval(cell, region), region) for region, cell in enumerate(cells))
    reached = Fraction(0)
    for start, end, region in intervals:
        if start > reached:
            raise uncovered(f"just before region {region}")
        if start < reached:
            raise VerificationError(f"the minimiser is not unique: region {region} overlaps another")
        reached = end
    if reached < 1:
        raise uncovered("at the end of the path")
    return Census.of_path([(UnitRoot.rational(start), region) for start, _, region in intervals])


def _interval(cell: Cell, region: int) -> tuple[Fraction, Fraction]:
    at_start, slopes = cell.slacks.T
    at_end = at_start + slopes
    if np.any((at_start < 0) & (at_end < 0)):
        raise no_interior(region)
    start, end = _last_failure(at_start, slopes), 1 - _last_failure(at_end, -slopes)
    if start >= end:
        raise no_interior(region)
    return start, end


def _last_failure(values: Array, slopes: Array) -> Fraction:
    """The least x ≥ 0 from which the rising slacks are all non-negative."""
    numerator, denominator = 0, 1
    for value, slope in zip(values[values < 0], slopes[values < 0], strict=True):
        if -value * denominator > numerator * slope:
            numerator, denominator = -value, slope
    return Fraction(numerator, denominator)
