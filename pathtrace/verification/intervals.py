"""The proof for an affine path. Each region is an interval, and the intervals must lie end to end from 0 to 1."""

from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray
from pathtrace.errors import VerificationError
from pathtrace.verification.adjacency import TrueAdjacency
from pathtrace.verification.faults import no_interior, uncovered
from pathtrace.verification.laws import TrueLaw
from pathtrace.verification.roots import UnitRoot


def prove_affine_path(laws: Iterable[TrueLaw]) -> TrueAdjacency:
    """Prove that the regions of these laws cover the segment, without overlap. Only one law is held at a time."""
    intervals = sorted((*_interval(law, region), region) for region, law in enumerate(laws))
    reached = Fraction(0)
    for start, end, region in intervals:
        if start > reached:
            raise uncovered(f"just before region {region}")
        if start < reached:
            raise VerificationError(f"the minimiser is not unique: region {region} overlaps another")
        reached = end
    if reached < 1:
        raise uncovered("at the end of the path")
    return TrueAdjacency.of_path((UnitRoot.rational(start), region) for start, _, region in intervals)


def _interval(law: TrueLaw, region: int) -> tuple[Fraction, Fraction]:
    """The part of [0, 1] on which no slack is negative, which must have some length."""
    at_start, slopes = law.slacks.T
    at_end = at_start + slopes
    if np.any((at_start < 0) & (at_end < 0)):
        raise no_interior(region)
    # So a slack that is negative at one end rises from there.
    start = _last_zero(at_start, slopes)
    end = 1 - _last_zero(at_end, -slopes)
    if start >= end:
        raise no_interior(region)
    return start, end


def _last_zero(values: BigIntArray, slopes: BigIntArray) -> Fraction:
    """The least x ≥ 0 at which value + slope·x ≥ 0 for each negative value, whose slope must be positive."""
    is_negative = values < 0
    numerator, denominator = 0, 1
    for value, slope in zip(values[is_negative], slopes[is_negative], strict=True):
        if -value * denominator > numerator * slope:
            numerator, denominator = -value, slope
    return Fraction(numerator, denominator)
