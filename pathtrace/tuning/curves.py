"""Each fold's loss along the paths that were tuned, on a grid for plotting."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.tuning.edges import weight_ranges
from pathtrace.tuning.result import Tuning

_POINTS = 100


class ErrorCurves:
    """For segments that lie on rays from 0, or for a box, of which the ray through the best alpha is taken."""

    def __init__(self, results: Sequence[Tuning]) -> None:
        self._results = results

    @cached_property
    def alphas(self) -> FloatArray:
        """alphas[path, point], falling by even ratios, but that the best alpha takes the place of its nearest."""
        return np.array([_along(result) for result in self._results])

    @cached_property
    def losses(self) -> FloatArray:
        """losses[path, point, fold]."""
        return np.array(list(map(_fold_losses, self._results, self.alphas)))


def _along(result: Tuning) -> FloatArray:
    """Multiples of the best alpha, over all that the domain holds."""
    best = result.alpha
    is_positive = best > 0
    least, most = weight_ranges(result)[:, is_positive] / best[is_positive]
    factors = np.geomspace(most.min(), least.max(), _POINTS)
    factors[np.abs(np.log(factors)).argmin()] = 1
    return np.outer(factors, best)


def _fold_losses(result: Tuning, alphas: FloatArray) -> FloatArray:
    points, _ = result.instances[0].frame.place(alphas, None)
    t = points.all_exact()
    return np.transpose([instance.losses(t) for instance in result.instances])
