"""How far a signal's fit is from a second signal y, for all weights λ at once.

A group of n points at the level θ = (sum + λ · pull) / n adds n θ²/2 − θ Σy to ½‖y − θ‖² − ½‖y‖². So each cut adds one
quadratic in λ for as long as it is open: that of the two groups beside it, less that of the one that they merge into.
"""

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, IntArray
from pathtrace.arithmetic.rationals import floats
from pathtrace.certify.balls import Ball
from pathtrace.certify.signals import prefix_error, prefix_sums
from pathtrace.engines.merging.tree import MergeTree
from pathtrace.enumeration.records import Run


def misfit_changes(signal: ExactArray, target: ExactArray) -> tuple[Ball, Ball]:
    """The weights at which the loss changes, and the terms in 1, λ and λ² that it gains below each.

    The first weight is infinite, and has the loss of the null model.
    """
    tree = MergeTree(signal, Run())
    # Shifting both signals changes no loss, and keeps the terms from cancelling.
    shift = Ball.of(floats(signal).mean())
    b, y = Ball.of(signal) - shift, Ball.of(target) - shift
    sums, targets = _RunSums(b), _RunSums(y)

    def terms(first: IntArray, last: IntArray) -> Ball:
        """What the groups between these cuts add to the loss, with a row for each of 1, λ and λ²."""
        start, stop = tree.starts[first], tree.starts[last]
        total, wanted = sums(start, stop), targets(start, stop)
        pull = Ball.of(tree.signs[last] - tree.signs[first])
        half = Ball.of(0.5)
        rows = total * (total * half - wanted), pull * (total - wanted), pull * pull * half
        return Ball.stacked(rows).over(stop - start)

    end = len(tree.starts) - 1
    cuts = np.arange(1, end)
    null = terms(np.array([0]), np.array([end])) + (y * y).sum() * Ball.of([[0.5], [0], [0]])
    changes = terms(tree.left, cuts) + terms(cuts, tree.right) - terms(tree.left, tree.right)
    weights = Ball(np.append(np.inf, tree.times), np.append(0, tree.radii))
    return weights, null.beside(changes)


class _RunSums:
    """Sums of runs, from prefix sums that carry their own rounding errors (Lemma 7.1)."""

    def __init__(self, values: Ball) -> None:
        self._high, self._low, lost = prefix_sums(values.centre)
        self._error = Ball(np.zeros(1), np.array([prefix_error(lost, 0.0)]))
        self._radii = values.radius.max(keepdims=True)

    def __call__(self, start: IntArray, stop: IntArray) -> Ball:
        high, low = (Ball.of(part[stop]) - Ball.of(part[start]) for part in (self._high, self._low))
        return high + low + self._error + Ball(np.zeros(1), self._radii) * Ball.of(stop - start)
