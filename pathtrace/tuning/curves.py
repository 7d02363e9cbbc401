"""Each fold's loss along the paths that were tuned, on a grid for plotting."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import floats
from pathtrace.tuning.result import Tuning

_POINTS = 100


class ErrorCurves:
    """For segments that lie on rays from 0, or for a box, of which the ray through the best alpha is taken."""

    def __init__(self, results: Sequence[Tuning]) -> None:
        self._results = results

    @cached_property
    def alphas(self) -> Array:
        """alphas[path, point], falling by even ratios, but that the best alpha takes the place of its nearest."""
        return np.array([_along(result) for result in self._results])

    @cached_property
    def losses(self) -> Array:
        """losses[path, point, fold]."""
        paths = zip(self._results, self.alphas, strict=True)
        return np.array(
            [
                np.transpose([one.losses(_coordinates(result, alphas)) for one in result.instances])
                for result, alphas in paths
            ]
        )


def _along(result: Tuning) -> Array:
    frame, best = result.instances[0].frame, result.alpha
    lo, hi = (
        np.sort([floats(frame.exact_alpha(end)) for end in (frame.lo, frame.hi)], axis=0)[:, best > 0] / best[best > 0]
    )
    stretches = np.geomspace(hi.min(), lo.max(), _POINTS)
    stretches[np.abs(np.log(stretches)).argmin()] = 1
    return np.outer(stretches, best)


def _coordinates(result: Tuning, alphas: Array) -> Array:
    return result.instances[0].frame.place(alphas, None)[0].all_exact()
