"""The fused lasso with A = I and one weight λ, in O(n log n) time and O(n) memory.

As λ grows, groups of equal values only merge, so the path is a tree. Floats propose the tree. It is right if each
cut closes strictly before the two cuts that then enclose it, because a gap between neighbours never grows. Where
error bounds do not prove that, and at once where values repeat, the tree is built in integers of several digits.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

import numpy as np
from flint import fmpq

from pathtrace.arithmetic.algebraic import rational, sign
from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import fraction, integers, nearest_float
from pathtrace.certify import shadow
from pathtrace.certify.model import guarded, rounding_error
from pathtrace.certify.signals import gap_error, key_bits, key_error, knot_error, prefix_error, prefix_sums
from pathtrace.engines.line.homotopy import from_light_end
from pathtrace.engines.merging import kernels
from pathtrace.engines.merging.digits import to_digits, to_floats
from pathtrace.engines.merging.kernels import LEFT, RIGHT, SIGN, START, TIME
from pathtrace.enumeration.records import Path, Run
from pathtrace.programs.box import BoxProgram

# So many repeats in a sample of the values foretell ties, which floats cannot order.
_SAMPLE, _REPEATS = 2**12, 2**6
_STEPS_A_CALL = 2**19
_BATCH = 2**9


def trace_signal(signal: Array, program: BoxProgram, run: Run) -> Path:
    """The pieces of a one-dimensional program with a common weight."""
    line, anchor, falls = from_light_end(program)
    tree = MergeTree(signal, run)
    low, slope = line.weights[:, 0]
    closed, still_open = ~tree.closes_after(low), tree.closes_after(low + slope * line.hi[0], or_at=True)
    cuts, fresh = tree.in_order(np.flatnonzero(~closed & ~still_open))
    starts = np.flatnonzero(fresh)
    entries, signs = tree.starts[1:-1] - 1, tree.signs[1:-1].astype(np.int8)
    first = np.zeros(program.form.size, dtype=np.int8)
    first[entries[~closed]] = signs[~closed]
    times, radii = tree.times[cuts[starts]], tree.radii[cuts[starts]]
    knots, radii = (times - guarded(low)) / guarded(slope), knot_error(times, radii, float(guarded(slope)))
    for knot in np.flatnonzero(~np.isfinite(knots + radii)):
        knots[knot] = nearest_float((fraction(tree.exact_time(cuts[starts[knot]])) - low) / slope)
        radii[knot] = rounding_error(knots[knot], 1)
    path = Path(first, np.append(starts, len(cuts)), entries[cuts], -signs[cuts], anchor, knots, radii)
    path = path.mirrored() if falls else path
    run.span = lambda pieces: path.span(pieces, *program.ends, from_lo=True)
    run.found(len(starts) + 1, 1.0)
    return path


def signal_pattern(signal: Array, weight: Fraction) -> Array:
    """The pattern at one weight."""
    tree, pattern = MergeTree(signal, Run()), np.zeros(len(signal), dtype=np.int8)
    pattern[tree.starts[1:-1] - 1] = tree.signs[1:-1] * tree.closes_after(weight)
    return pattern


def _soonest(cuts: Array, times: Array, never: float) -> Iterator[tuple[Array, float, float]]:
    """The soonest fifth of the cuts, in small batches. With each come its last time, and that of the last batch."""
    horizon = never if len(times) < _BATCH else np.quantile(times[::37], 0.2, method="lower")
    due = np.flatnonzero(times <= horizon)
    due = due[np.argsort(times[due])]
    cuts, times, start = cuts[due], times[due], 0
    for limit in [*times[_BATCH::_BATCH], horizon]:
        stop = int(np.searchsorted(times, limit, side="right"))
        yield cuts[start:stop], limit, horizon
        start = stop


@dataclass
class MergeTree:
    """For each inner cut between runs of equal values: when it closes, within a radius, and the cuts around it then."""

    signal: Array
    run: Run

    def __post_init__(self) -> None:
        b = self.signal
        # In a tree of integers: for each cut, the number of its time, and for each time, a cut whose gap gives it.
        self._ranks: Array | None = None
        self._leaders = np.zeros(0, dtype=int)
        inner = np.flatnonzero(b[1:] != b[:-1]) + 1
        self.starts = np.concatenate([[0], inner, [len(b)]]).astype(np.int32)
        self.signs = np.concatenate([[0], np.where(b[inner] > b[inner - 1], 1, -1), [0]]).astype(np.int8)
        self.run.steps += len(inner) + 1
        if self.run.exact or not self._build_in_floats():
            self.run.fallbacks += 0 if self.run.exact else len(inner)
            self._build_exactly()
        else:
            shadow.check("the order of merges", self._agrees)

    def _agrees(self) -> bool:
        """Whether the exact tree has the same times, and they lie within the radii."""
        exact, cuts = MergeTree(self.signal, Run(exact=True)), range(len(self.times))
        near = (abs(fraction(exact.exact_time(cut)) - Fraction(self.times[cut])) <= self.radii[cut] for cut in cuts)
        return all(near) and all(exact.exact_time(cut) == self.exact_time(cut) for cut in cuts)

    def _merge(self, values: Array, never: float) -> tuple[Array, Array]:
        """Build the tree from rows of digits. Returns the inner cuts in the order that they close, and their times.

        Only the soonest cuts are queued at a time, so that the heap stays in the cache.
        """
        count, digits = len(self.starts), values.shape[1]
        cuts, order = np.zeros((count, TIME + 2 * digits), dtype=values.dtype), np.arange(count)
        cuts[:, START], cuts[:, SIGN], cuts[:, LEFT], cuts[:, RIGHT] = self.starts, self.signs, order - 1, order + 1
        cuts[:-1, TIME + digits :] = np.add.reduceat(values, self.starts[:-1])
        kernels.schedule(cuts, never)
        waiting, heap = order[1:-1], np.empty((2 * count, digits + 1), dtype=values.dtype)
        closed, done, is_open = np.empty(count - 2, dtype=int), 0, np.ones(count, dtype=bool)
        while len(waiting):
            before, length = done, 0
            for due, limit, horizon in _soonest(waiting, cuts[waiting, TIME], never):
                times, more = np.array([limit, horizon, never]), _STEPS_A_CALL
                while more == _STEPS_A_CALL:
                    length, more = kernels.merge(cuts, due, heap, length, times, closed[done : done + _STEPS_A_CALL])
                    due, done = due[:0], done + more
                    self.run.report(0, done / count)
            is_open[closed[before:done]] = False
            waiting = waiting[is_open[waiting]]
        self.left, self.right = cuts[1:-1, LEFT].astype(np.int32), cuts[1:-1, RIGHT].astype(np.int32)
        return closed - 1, cuts[1:-1, TIME : TIME + digits]

    def _build_in_floats(self) -> bool:
        values = guarded(self.signal)
        sample = values[:: 1 + len(values) // _SAMPLE]
        if not np.isfinite(values).all() or len(sample) - len(np.unique(sample)) > _REPEATS:
            return False
        self._merge(values[:, None], np.finfo(float).max)
        self.times, self.radii = self._bracket_times(values)
        earliest = np.concatenate([[np.inf], self.times - self.radii, [np.inf]])
        return bool(np.all(self.times + self.radii < np.minimum(earliest[self.left], earliest[self.right])))

    def _bracket_times(self, values: Array) -> tuple[Array, Array]:
        high, low, lost = prefix_sums(values)
        rounded = np.abs(values).sum() if self.signal.dtype == object else 0.0
        a, b, c = self.starts[self.left], self.starts[1:-1], self.starts[self.right]
        left, right = (high[b] - high[a]) + (low[b] - low[a]), (high[c] - high[b]) + (low[c] - low[b])
        sizes, signs = (b - a, c - b), (self.signs[self.left], self.signs[1:-1], self.signs[self.right])
        gap, rate = kernels.meeting(left, right, *sizes, signs)
        error = gap_error(left, right, *sizes, prefix_error(lost, rounded))
        with np.errstate(all="ignore"):
            return gap / rate, np.where(rate > 0, error / rate, np.nan)

    @cached_property
    def _prefix(self) -> tuple[Array, int]:
        numerators, denominator = integers(self.signal)
        return np.concatenate([np.zeros(1, dtype=object), np.cumsum(numerators)])[self.starts], denominator

    def _build_exactly(self) -> None:
        digits, unit = to_digits(self.signal, key_bits(len(self.signal)))
        closed, keys = self._merge(digits, np.iinfo(np.int64).max)
        keys, fresh = keys[closed], np.ones(len(closed), dtype=bool)
        fresh[1:] = (keys[1:] != keys[:-1]).any(axis=1)
        self._ranks, self._leaders = np.empty_like(closed), closed[fresh]
        self._ranks[closed] = np.cumsum(fresh) - 1
        self.times = to_floats(keys[fresh], unit)[self._ranks]
        self.radii = key_error(self.times, digits.shape[1]) + (np.nan if self.run.exact else 0)

    def exact_time(self, cut: int) -> fmpq:
        cut = cut if self._ranks is None else self._leaders[self._ranks[cut]]
        (prefix, denominator), around = self._prefix, [self.left[cut], cut + 1, self.right[cut]]
        sums, sizes = np.diff(prefix[around]), np.diff(self.starts[around]).tolist()
        gap, rate = kernels.meeting(sums[0], sums[1], sizes[0], sizes[1], self.signs[around].tolist())
        return fmpq(gap, rate * denominator)

    def closes_after(self, weight: Fraction, *, or_at: bool = False) -> Array:
        level, exact = guarded(weight), rational(weight)
        after = self.times > level

        def is_after(cut: int) -> bool:
            return (time := self.exact_time(cut)) > exact or (or_at and time == exact)

        for cut in np.flatnonzero(~(np.abs(self.times - level) > self.radii + rounding_error(level, 2))).tolist():
            after[cut] = is_after(cut)
        shadow.check("the cuts at a weight", lambda: after.tolist() == list(map(is_after, range(len(after)))))
        return after

    def in_order(self, cuts: Array) -> tuple[Array, Array]:
        """The cuts in order of time, and which of them close later than the one before."""
        cuts, fresh = self._sorted_in_floats(cuts) if self._ranks is None else self._sorted_by(self._ranks, cuts)
        steps = (self.exact_time(later) - self.exact_time(cut) for cut, later in pairwise(cuts))
        shadow.check("the order of knots", lambda: list(map(sign, steps)) == fresh[1:].tolist())
        return cuts, fresh

    @staticmethod
    def _sorted_by(ranks: Array, cuts: Array) -> tuple[Array, Array]:
        cuts = np.sort(ranks[cuts] * len(ranks) + cuts) % len(ranks)
        return cuts, np.diff(ranks[cuts], prepend=-1) > 0

    def _sorted_in_floats(self, cuts: Array) -> tuple[Array, Array]:
        cuts = cuts[np.argsort(self.times[cuts])]
        times, radii, fresh = self.times[cuts], self.radii[cuts], np.ones(len(cuts), dtype=bool)
        apart = np.maximum.accumulate(times + radii)[:-1] < np.minimum.accumulate((times - radii)[::-1])[::-1][1:]
        for start, stop in np.flatnonzero(np.diff(~apart, prepend=False, append=False)).reshape(-1, 2):
            cluster = sorted((self.exact_time(cut), cut) for cut in cuts[start : stop + 1])
            cuts[start : stop + 1] = [cut for _, cut in cluster]
            fresh[start + 1 : stop + 1] = [a != b for (a, _), (b, _) in pairwise(cluster)]
            self.run.fallbacks += len(cluster)
        return cuts, fresh
