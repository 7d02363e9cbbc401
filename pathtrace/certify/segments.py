"""The error bounds behind least-squares change points. Section 12 of docs/error-analysis.md proves them.

The points lie in [−1, 1], and have whole weights. A segment is held by sums of its points' distances from one of them:
`mass` = Σ w, and `squares` = Σ w d², over `count` points.
"""

import numpy as np

from pathtrace.arithmetic.compiling import step
from pathtrace.certify.model import UNDERFLOW, gamma, upward

_UNDERFLOW_IN_ROOT = 2.0**-500


@step
def cost_error(base: float, squares: float, count: int) -> float:
    """Lemma 12.1. The error of `base` plus a segment's squared error, with room to round `base` and take this off."""
    sums, additions = gamma(3 * count + 12) * squares, gamma(4) * (base + squares)
    underflow = UNDERFLOW
    return upward(sums + additions + underflow)


@step
def level_error(mean: float, radius: float, squares: float, mass: float, count: int) -> float:
    """Lemma 12.2. The error of a segment's mean, plus or minus a radius that four roundings led to."""
    sums, ends = gamma(count + 3) * np.sqrt(squares / mass), gamma(6) * (abs(mean) + radius)
    underflow = _UNDERFLOW_IN_ROOT
    return upward(sums + ends + underflow)


def total_error(total: float, moved: float) -> float:
    """Lemma 12.3. How far past `total` the floats' bounds on a segmentation of at most that cost can add up.

    `moved` is the sum of the squares by which rounding has moved the points.
    """
    data, additions = 2 * np.sqrt(total) * np.sqrt(moved) + moved, gamma(8) * total
    underflow = UNDERFLOW
    return upward(data + additions + underflow)
