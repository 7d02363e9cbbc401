"""Finding the optimal pattern at a point, by principal pivoting.

Flip every violated slack at once while that lowers their number (Júdice and Pires), and otherwise only the first
(Murty), which must end. At a tie this solves the sign-constrained QP for the next direction.
"""

from collections.abc import Callable

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, IntArray
from pathtrace.programs.slacks import FIRST, entry_of, sign_beyond

SlackSigns = Callable[[IntArray], IntArray]
"""From a pattern to the exact signs of its slacks at some point."""

# So many rounds without progress end the flipping of several slacks at once.
_PATIENCE = 3


def settle(patterns: IntArray, violated: Callable[[IntArray, IntArray], BoolArray], rounds: float = np.inf) -> IntArray:
    """Pivot many patterns in place, and return the indices of those still unsettled after so many rounds.

    `violated(indices, patterns)` tells which slacks of those patterns are negative.
    """
    pending = np.arange(len(patterns))
    fewest = np.full(len(patterns), np.inf)
    patience = np.zeros(len(patterns))
    while len(pending) and rounds > 0:
        rounds -= 1
        wrong = violated(pending, patterns[pending])
        counts = wrong.sum(axis=1)
        unsettled = counts > 0
        pending, wrong, counts = pending[unsettled], wrong[unsettled], counts[unsettled]
        patience[pending] = np.where(counts < fewest[pending], _PATIENCE, patience[pending] - 1)
        fewest[pending] = np.minimum(fewest[pending], counts)
        flips_all = patience[pending] > 0
        is_first = wrong.cumsum(axis=1) == 1
        rows, slacks = np.nonzero(wrong & (flips_all[:, None] | is_first))
        where = pending[rows], entry_of(slacks)
        patterns[where] = sign_beyond(patterns[where], slacks)
    return pending


def optimal_pattern(guess: IntArray, slack_signs: SlackSigns, *, singly: bool = False) -> IntArray:
    """The optimal pattern, given the exact signs of any pattern's slacks at the point.

    Where Q may be singular, pivot `singly` from a pattern that is optimal at the knot. No singular block arises
    then, because a dependent column's slack is proportional to the weight, and so cannot change sign.
    """
    patterns = guess[None].copy()
    signs = np.empty(2 * len(guess))  # of the last pattern tried

    def violated(_: IntArray, current: IntArray) -> BoolArray:
        signs[:] = slack_signs(current[0])
        wrong = signs < 0
        if singly:
            wrong &= wrong.cumsum() == 1
        return wrong[None]

    settle(patterns, violated)
    # An entry of the support whose value is 0 does not belong to it.
    patterns[0, signs[FIRST] == 0] = 0
    return patterns[0]
