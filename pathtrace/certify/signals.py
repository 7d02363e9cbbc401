"""The times at which the groups of a signal meet, from prefix sums that carry their own rounding errors."""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, Floats, IntArray
from pathtrace.certify.model import gamma, upward


class PrefixSums(NamedTuple):
    """Each prefix sum is high + low. `lost` is what each addition in `high` lost, and `low` adds those up."""

    high: FloatArray
    low: FloatArray
    lost: FloatArray


def prefix_sums(values: FloatArray) -> PrefixSums:
    """The sums of the first 0, 1, 2, … values. Knuth's two-sum recovers the error of each addition exactly."""
    high = np.concatenate([[0], np.cumsum(values)])
    before, after = high[:-1], high[1:]
    added = after - before
    lost = (before - (after - added)) + (values - added)
    return PrefixSums(high, np.concatenate([[0], np.cumsum(lost)]), lost)


def prefix_error(lost: FloatArray, rounded: float) -> float:
    """Lemma 7.1. The absolute part of a group sum's error. `rounded` is the total size of the rounded data."""
    carried, data = gamma(2 * len(lost) + 2) * np.abs(lost).sum(), gamma(1) * rounded
    return upward(carried + data)


def gap_error(
    left: FloatArray, right: FloatArray, left_size: IntArray, right_size: IntArray, error: float
) -> FloatArray:
    """Lemma 7.1. The error of right · left_size − left · right_size, with room for two more roundings."""
    arithmetic = gamma(6) * (np.abs(left) * right_size + np.abs(right) * left_size)
    sums = error * (left_size + right_size)
    return upward(arithmetic + sums)


def knot_error(times: Floats, errors: Floats, slope: float) -> Floats:
    """Lemma 7.2. The error of (time − low) / slope, for a low between 0 and the time, both of them rounded."""
    inherited, arithmetic = errors / slope, gamma(4) * times / slope
    return upward(inherited + arithmetic)


def key_bits(count: int) -> int:
    """Lemma 11.1. With so many bits below the data's last, times that are rounded down keep their order and 53 bits."""
    rate, precision = (2 * count).bit_length(), 53
    return rate + precision


def key_error(times: FloatArray, digits: int) -> FloatArray:
    """Lemma 11.1. The error of such a time as a float, with room for two more roundings."""
    return upward(gamma(digits + 4) * times)
