"""Looking beyond a domain that pathtrace chose for the user.

The lower bound says nothing about an alpha outside the domain. So a few are tried: some beyond each edge that the best
alpha lies on, and one below all the lower edges, because a column of small scale may enter only there. A better loss
is evidence, which a plateau or a weight of 0 never gives. Seeing none proves nothing.
"""

from collections.abc import Iterator
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.rationals import floats
from pathtrace.domains import Box
from pathtrace.errors import PathtraceError
from pathtrace.tuning.jobs import for_each
from pathtrace.tuning.result import Tuning

# The share of the loss that is worth a warning, and how near to an edge counts as on it.
_GAIN, _NEAR = 1e-3, 1.01
_STEPS = 3.0, 30.0, 1000.0


class Outside(NamedTuple):
    """A better alpha outside a tuning's domain. It prints as the reason for a warning."""

    best: Tuning
    loss: float
    alpha: FloatArray

    @property
    def sides(self) -> IntArray:
        """For each weight, −1 if it lies below the domain, 1 if above, and otherwise 0."""
        lows, highs = weight_ranges(self.best)
        return (self.alpha > highs).astype(int) - (self.alpha < lows)

    def __str__(self) -> str:
        lows, highs = weight_ranges(self.best)
        edges = " and ".join(
            f"the {'upper' if side > 0 else 'lower'} edge alpha{k + 1} = {(highs if side > 0 else lows)[k]:.3g}"
            for k, side in enumerate(self.sides)
            if side
        )
        where = ", ".join(f"{value:.3g}" for value in self.alpha)
        return f"the search stopped at {edges}, but the loss is {1 - self.loss / self.best.loss:.1%} less at ({where})"


def better_outside(best: Tuning) -> Outside | None:
    """The best alpha tried, if it is clearly better. The domain is a box, or a segment whose weights all fall."""
    if not best.instances[0].problem.is_penalised or best.instances[0].loss.floor < 0:
        return None
    best = best.minimum or best
    level = best.loss * (1 - _GAIN)
    found = None
    for alpha in _trials(best):
        try:
            loss = float(np.mean(for_each(methodcaller("loss_at", alpha), best.instances, "Looking beyond the domain")))
        except PathtraceError:  # θ* is not unique there
            continue
        if loss < level:
            level, found = loss, Outside(best, loss, alpha)
    return found


def weight_ranges(best: Tuning) -> FloatArray:
    """The least and the greatest of each weight, over a box or a segment."""
    frame = best.instances[0].frame
    return np.sort([floats(frame.exact_alpha(end)) for end in (frame.lo, frame.hi)], axis=0)


def _trials(best: Tuning) -> Iterator[FloatArray]:
    lows, highs = weight_ranges(best)
    chosen = np.eye(len(lows), dtype=bool)[lows < highs] if isinstance(best.domain, Box) else (lows < highs)[None]
    for moved in chosen:
        if lows[moved].any() and (best.alpha <= lows * _NEAR)[moved].all():
            yield from (np.where(moved, lows / step, best.alpha) for step in _STEPS)
        if (best.alpha * _NEAR >= highs)[moved].all():
            yield from (np.where(moved, highs * step, best.alpha) for step in _STEPS)
    moved = chosen.any(axis=0)
    if lows[moved].any():
        is_definite = all(one.has_box_form and one.box_program.form.is_clearly_definite() for one in best.instances)
        yield np.where(moved, 0 if is_definite else lows / _STEPS[1], best.alpha)
