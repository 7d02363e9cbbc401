"""How far a signal's fit is from a second signal y, for all weights λ at once.

A group of n points at the level θ = (sum + λ · pull) / n adds n θ²/2 − θ Σy to ½‖y − θ‖² − ½‖y‖². So each cut adds one
quadratic in λ for as long as it is open: that of the two groups beside it, less that of the one that they merge into.
"""

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import floats
from pathtrace.certify.balls import Ball
from pathtrace.certify.signals import prefix_error, prefix_sums
from pathtrace.engines.merging.signal import MergeTree
from pathtrace.enumeration.records import Run


def misfit_changes(signal: Array, target: Array) -> tuple[Ball, Ball]:
    """The weights at which the loss changes, and the terms in 1, λ and λ² that it gains below each.

    The first weight is infinite, and has the loss of the null model.
    """
    tree, shift = MergeTree(signal, Run()), floats(signal).mean()
    # Shifting both signals changes no loss, and keeps the terms from cancelling.
    b, y = (Ball.of(values) - Ball.of(shift) for values in (signal, target))
    sums, targets = _RunSums(b), _RunSums(y)

    def terms(first: Array, last: Array) -> Ball:
        start, stop = tree.starts[first], tree.starts[last]
        total, pull = sums(start, stop), Ball.of(tree.signs[last] - tree.signs[first])
        wanted, half = targets(start, stop), Ball.of(0.5)
        rows = total * (total * half - wanted), pull * (total - wanted), pull * pull * half
        return Ball(np.array([row.centre for row in rows]), np.array([row.radius for row in rows])).over(stop - start)

    cuts, ends = np.arange(1, len(tree.starts) - 1), np.array([[0], [len(tree.starts) - 1]])
    null = terms(*ends) + (y * y).sum() * Ball.of([[0.5], [0], [0]])
    changes = terms(tree.left, cuts) + terms(cuts, tree.right) - terms(tree.left, tree.right)
    return Ball(np.append(np.inf, tree.times), np.append(0, tree.radii)), null.beside(changes)


class _RunSums:
    """Sums of runs, from prefix sums that carry their own rounding errors (Lemma 7.1)."""

    def __init__(self, values: Ball) -> None:
        self._high, self._low, lost = prefix_sums(values.centre)
        self._error = Ball(np.zeros(1), np.array([prefix_error(lost, 0.0)]))
        self._radii = values.radius.max(keepdims=True)

    def __call__(self, start: Array, stop: Array) -> Ball:
        high, low = (Ball.of(part[stop]) - Ball.of(part[start]) for part in (self._high, self._low))
        return high + low + self._error + Ball(np.zeros(1), self._radii) * Ball.of(stop - start)
