"""The tree in which the groups of a signal merge as its weight λ grows, which is the *time*.

A *cut* lies between two runs of equal values, and *closes* when the groups beside it reach one level. Floats propose
the tree. It is right if each cut closes strictly before the two that then enclose it, because a gap between neighbours
never grows. Where error bounds do not prove that, and at once where values repeat, the tree is built in integers of
several digits.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from pathtrace.arithmetic.algebraic import rational, sign
from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, ExactArray, FloatArray, IntArray
from pathtrace.arithmetic.rationals import fraction, integers
from pathtrace.certify import shadow
from pathtrace.certify.model import guarded, rounding_error
from pathtrace.certify.signals import gap_error, key_bits, key_error, prefix_error, prefix_sums
from pathtrace.engines.merging import kernels
from pathtrace.engines.merging.digits import to_digits, to_floats
from pathtrace.engines.merging.kernels import LEFT, RIGHT, SIGN, START, TIME, Digits
from pathtrace.enumeration.records import Run

# So many repeats in a sample of the values foretell ties, which floats cannot order.
_SAMPLE, _REPEATS = 2**12, 2**6
_STEPS_A_CALL = 2**19
_BATCH = 2**9

_Time = float | np.number  # its first digit
_Digit = TypeVar("_Digit", np.floating, np.integer)


class OrderedCuts(NamedTuple):
    """Cuts in order of time, and which of them close later than the one before."""

    cuts: IntArray
    is_later: BoolArray


class MergeTree:
    """When each cut of a signal closes, and between which others.

    `starts` and `signs` give each cut's place and the sign of its step. They include the signal's two ends, so inner
    cut k is their entry k + 1. Inner cut k closes within radii[k] of times[k]. The nearest cuts that are then still
    open are the entries left[k] and right[k].
    """

    times: FloatArray
    radii: FloatArray
    left: IntArray
    right: IntArray

    def __init__(self, signal: ExactArray, run: Run) -> None:
        self.signal, self.run = signal, run
        # In a tree of integers: for each cut, the number of its time, and for each time, a cut whose gap gives it.
        self._ranks: IntArray | None = None
        self._leaders = np.zeros(0, dtype=int)
        inner = np.flatnonzero(signal[1:] != signal[:-1]) + 1
        self.starts = np.concatenate([[0], inner, [len(signal)]]).astype(np.int32)
        self.signs = np.concatenate([[0], np.where(signal[inner] > signal[inner - 1], 1, -1), [0]]).astype(np.int8)
        run.steps += len(inner) + 1
        if run.exact:
            self._build_exactly()
        elif self._build_in_floats():
            shadow.check("the order of merges", self._agrees)
        else:
            run.fallbacks += len(inner)
            self._build_exactly()

    def exact_time(self, cut: int) -> fmpq:
        """When an inner cut closes. Of several that close together, only the first is sure to have a rate above 0."""
        if self._ranks is not None:
            cut = self._leaders[self._ranks[cut]]
        prefix, denominator = self._prefix
        around = [self.left[cut], cut + 1, self.right[cut]]
        left_sum, right_sum = np.diff(prefix[around])
        left_size, right_size = np.diff(self.starts[around]).tolist()
        gap, rate = kernels.meeting(left_sum, right_sum, left_size, right_size, self.signs[around].tolist())
        return fmpq(gap, rate * denominator)

    def closes_after(self, weight: Fraction, *, or_at: bool = False) -> BoolArray:
        """Which inner cuts close after a weight. Those that floats cannot tell are compared exactly."""
        level, exact = guarded(weight), rational(weight)

        def is_after(cut: int) -> bool:
            time = self.exact_time(cut)
            return time >= exact if or_at else time > exact

        after = self.times > level
        is_clear = np.abs(self.times - level) > self.radii + rounding_error(level, 2)
        for cut in np.flatnonzero(~is_clear).tolist():
            after[cut] = is_after(cut)
        shadow.check("the cuts at a weight", lambda: after.tolist() == list(map(is_after, range(len(after)))))
        return after

    def in_order(self, cuts: IntArray) -> OrderedCuts:
        """Some inner cuts, sorted by their exact times."""
        found = self._sorted_in_floats(cuts) if self._ranks is None else _sorted_by(self._ranks, cuts)
        steps = (self.exact_time(later) - self.exact_time(cut) for cut, later in pairwise(found.cuts))
        shadow.check("the order of knots", lambda: list(map(sign, steps)) == found.is_later[1:].tolist())
        return found

    def _sorted_in_floats(self, cuts: IntArray) -> OrderedCuts:
        """Sort by the floats. That order is proved at each place where every interval before it ends below every one
        after it. The clusters between such places are sorted again, exactly.
        """
        cuts = cuts[np.argsort(self.times[cuts])]
        times, radii = self.times[cuts], self.radii[cuts]
        latest_so_far = np.maximum.accumulate(times + radii)
        earliest_to_come = np.minimum.accumulate((times - radii)[::-1])[::-1]
        is_apart = latest_so_far[:-1] < earliest_to_come[1:]
        clusters = np.flatnonzero(np.diff(~is_apart, prepend=False, append=False)).reshape(-1, 2)
        is_later = np.ones(len(cuts), dtype=bool)
        for first, last in clusters:
            cluster = sorted((self.exact_time(cut), cut) for cut in cuts[first : last + 1])
            cuts[first : last + 1] = [cut for _, cut in cluster]
            is_later[first + 1 : last + 1] = [time != later for (time, _), (later, _) in pairwise(cluster)]
            self.run.fallbacks += len(cluster)
        return OrderedCuts(cuts, is_later)

    def _build_in_floats(self) -> bool:
        """Build the tree in floats, and say whether each cut is proved to close before the two that enclose it."""
        values = guarded(self.signal)
        sample = values[:: 1 + len(values) // _SAMPLE]
        if not np.isfinite(values).all() or len(sample) - len(np.unique(sample)) > _REPEATS:
            return False
        self._merge(values[:, None], np.finfo(float).max)
        self.times, self.radii = self._bracket_times(values)
        earliest = np.concatenate([[np.inf], self.times - self.radii, [np.inf]])
        return bool(np.all(self.times + self.radii < np.minimum(earliest[self.left], earliest[self.right])))

    def _bracket_times(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The times that the proposed tree implies, and their radii, which are NaN where a gap does not shrink.

        The kernel's own sums have no error bound. So each group is summed afresh, from prefix sums in two floats.
        """
        high, low, lost = prefix_sums(values)
        rounded = np.abs(values).sum() if self.signal.dtype == object else 0.0
        start, middle, stop = self.starts[self.left], self.starts[1:-1], self.starts[self.right]
        left_sum = (high[middle] - high[start]) + (low[middle] - low[start])
        right_sum = (high[stop] - high[middle]) + (low[stop] - low[middle])
        left_size, right_size = middle - start, stop - middle
        signs = self.signs[self.left], self.signs[1:-1], self.signs[self.right]
        gap, rate = kernels.meeting(left_sum, right_sum, left_size, right_size, signs)
        error = gap_error(left_sum, right_sum, left_size, right_size, prefix_error(lost, rounded))
        with np.errstate(all="ignore"):
            return np.true_divide(gap, rate, dtype=float), np.where(rate > 0, error / rate, np.nan)

    def _build_exactly(self) -> None:
        """Build the tree in integers. Times are rounded down to keys, which compare as they do (Lemma 11.1)."""
        digits, unit = to_digits(self.signal, key_bits(len(self.signal)))
        closed, keys = self._merge(digits, np.iinfo(np.int64).max)
        keys = keys[closed]
        is_later = np.ones(len(closed), dtype=bool)
        is_later[1:] = (keys[1:] != keys[:-1]).any(axis=1)
        self._leaders = closed[is_later]
        self._ranks = np.empty_like(closed)
        self._ranks[closed] = np.cumsum(is_later) - 1
        self.times = to_floats(keys[is_later], unit)[self._ranks]
        # In exact mode no float may decide anything, and a radius of NaN sends every comparison to `exact_time`.
        self.radii = key_error(self.times, digits.shape[1]) + (np.nan if self.run.exact else 0)

    def _merge(self, values: NDArray[_Digit], never: float) -> tuple[IntArray, NDArray[_Digit]]:
        """Set `left` and `right`, from rows of digits. Returns the inner cuts in order of closing, and each one's time.

        A round queues only the soonest cuts, so that the heap stays in the cache.
        """
        count, digits = len(self.starts), values.shape[1]
        cuts = self._records(values)
        kernels.schedule(cuts, never)
        heap = np.empty((2 * count, digits + 1), dtype=values.dtype)
        closed, done = np.empty(count - 2, dtype=int), 0
        is_open = np.ones(count, dtype=bool)
        waiting = np.arange(1, count - 1)
        while len(waiting):
            done_before = done
            length = 0  # of the heap
            for due, limit, horizon in _soonest(waiting, cuts[waiting, TIME], never):
                times = np.array([limit, horizon, never])
                more = _STEPS_A_CALL
                while more == _STEPS_A_CALL:
                    length, more = kernels.merge(cuts, due, heap, length, times, closed[done : done + _STEPS_A_CALL])
                    due = due[:0]  # they are queued now
                    done += more
                    self.run.report(0, done / count)
            is_open[closed[done_before:done]] = False
            waiting = waiting[is_open[waiting]]
        inner = cuts[1:-1]
        self.left, self.right = inner[:, LEFT].astype(np.int32), inner[:, RIGHT].astype(np.int32)
        return closed - 1, inner[:, TIME : TIME + digits]

    def _records(self, values: NDArray[_Digit]) -> NDArray[_Digit]:
        """The kernels' row for each cut, while all are open."""
        count, digits = len(self.starts), values.shape[1]
        cuts = np.zeros((count, TIME + 2 * digits), dtype=values.dtype)
        cuts[:, START] = self.starts
        cuts[:, SIGN] = self.signs
        cuts[:, LEFT] = np.arange(-1, count - 1)
        cuts[:, RIGHT] = np.arange(1, count + 1)
        cuts[:-1, TIME + digits :] = np.add.reduceat(values, self.starts[:-1])
        return cuts

    @cached_property
    def _prefix(self) -> tuple[BigIntArray, int]:
        """The exact sum of the signal before each cut, over one denominator."""
        numerators, denominator = integers(self.signal)
        sums = np.concatenate([np.zeros(1, dtype=object), np.cumsum(numerators)])
        return sums[self.starts], denominator

    def _agrees(self) -> bool:
        """Whether the exact tree has the same times, and they lie within the radii."""
        exact = MergeTree(self.signal, Run(exact=True))
        cuts = range(len(self.times))
        near = (abs(fraction(exact.exact_time(cut)) - Fraction(self.times[cut])) <= self.radii[cut] for cut in cuts)
        return all(near) and all(exact.exact_time(cut) == self.exact_time(cut) for cut in cuts)


def _sorted_by(ranks: IntArray, cuts: IntArray) -> OrderedCuts:
    """By rank and then by number. One integer holds both, which is quicker to sort."""
    cuts = np.sort(ranks[cuts] * len(ranks) + cuts) % len(ranks)
    return OrderedCuts(cuts, np.diff(ranks[cuts], prepend=-1) > 0)


def _soonest(cuts: IntArray, times: Digits, never: float) -> Iterator[tuple[IntArray, _Time, _Time]]:
    """The soonest fifth of the cuts, in small batches. With each come its last time, and that of the last batch."""
    horizon = never if len(times) < _BATCH else np.quantile(times[::37], 0.2, method="lower")
    due = np.flatnonzero(times <= horizon)
    due = due[np.argsort(times[due])]
    cuts, times = cuts[due], times[due]
    start = 0
    for limit in [*times[_BATCH::_BATCH], horizon]:
        stop = int(np.searchsorted(times, limit, side="right"))
        yield cuts[start:stop], limit, horizon
        start = stop
