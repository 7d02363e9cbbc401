"""A signal's residual sum of squares under one weight λ.

It is the spread within the groups plus Kλ², where K = Σ pull²/size. A merge lowers K, and raises the spread by as much
as keeps the sum continuous. So how it rises along a path follows from the knots and the cuts alone.
"""

from fractions import Fraction
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, FloatArray, IntArray
from pathtrace.arithmetic.compiling import kernel
from pathtrace.arithmetic.slices import sum_of_squares, sums_of_runs
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import rounding_error
from pathtrace.programs.signals import groups_of


class ExactMisfit:
    def __init__(self, values: ExactArray) -> None:
        self._values = values

    @cached_property
    def _total(self) -> Fraction:
        return sum_of_squares(self._values)

    def terms(self, pattern: IntArray) -> tuple[Fraction, Fraction]:
        """The spread and K. Groups of one size are added up first, since there are few sizes."""
        starts, sizes, pulls = groups_of(pattern)
        sums = sums_of_runs(self._values, starts)
        order = np.argsort(sizes, kind="stable")
        distinct, firsts = np.unique(sizes[order], return_index=True)

        def over_sizes(numbers: IntArray | ExactArray) -> Fraction:
            totals = np.add.reduceat(numbers[order] ** 2, firsts)
            return sum(map(Fraction, totals.tolist(), distinct.tolist()), Fraction(0))

        return self._total - over_sizes(sums.numerators) / sums.denominator**2, over_sizes(pulls.astype(int))


def misfit_rises(pattern: IntArray, closing: IntArray, starts: IntArray, weights: Ball) -> Ball:
    """For each piece of a path, lightest first: how much greater the sum is at its lighter end than at the path's.

    `pattern` is that of the first piece, and `weights` has each piece's lighter end. The cuts closing[starts[i]:] are
    still open on piece i, and so are any that never close.
    """
    stays_open = pattern != 0
    stays_open[closing] = False
    order = np.append(closing, np.flatnonzero(stays_open))
    falls = np.zeros(len(order) + 1)
    cuts = np.concatenate([[0], np.flatnonzero(pattern) + 1, [len(pattern)]])
    before, after = np.zeros((2, len(pattern) + 1), dtype=int)
    before[cuts[1:]], after[cuts[:-1]] = cuts[:-1], cuts[1:]
    _close_cuts(np.append(0, pattern).astype(int), order + 1, before, after, falls)

    drops, squares = Ball(falls, rounding_error(falls, 6) * (falls != 0)), weights * weights
    slopes = drops[::-1].cumsum()[::-1][starts] * squares
    closers = np.repeat(np.arange(1, len(starts)), np.diff(starts))
    spreads = (drops[: len(closers)] * squares[closers]).arranged(lambda gains: np.append(0, gains)).cumsum()
    return spreads[starts] + slopes - slopes[:1]


@kernel(work=lambda _signs, order, *_: 10 * len(order))
def _close_cuts(signs: IntArray, order: IntArray, before: IntArray, after: IntArray, falls: FloatArray) -> None:
    """Take the cuts out of a linked list in this order, and note how far K falls with each, to within six roundings."""
    for turn in range(len(order)):
        cut = order[turn]
        first, last = before[cut], after[cut]
        left, right = 1.0 * (cut - first), 1.0 * (last - cut)
        gap = (signs[cut] - signs[first]) * right - (signs[last] - signs[cut]) * left
        falls[turn] = gap * gap / (left * right * (left + right))
        after[first], before[last] = last, first
