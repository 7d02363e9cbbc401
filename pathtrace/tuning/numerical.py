"""A search with no proof, for a problem whose solution is only found in floats."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import product

import numpy as np
from scipy.optimize import minimize

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import floats, fractions
from pathtrace.errors import PathtraceError
from pathtrace.tuning.instances import Instance

# Along each coordinate, the grid runs from the lighter end, by even steps of a logarithm over so many decades.
_DECADES, _POINTS = 5, {1: 100, 2: 16}


class LogChart:
    """Positions u in the unit cube, with u = 0 at the lighter corner of the domain."""

    def __init__(self, instances: Sequence[Instance]) -> None:
        self.instances, self.frame = instances, instances[0].frame

    def t(self, u: Array) -> Array:
        frame, share = self.frame, fractions(np.expm1(u * np.log(10.0**_DECADES)) / (10.0**_DECADES - 1)).clip(0, 1)
        return frame.lo + np.where(frame.alphas[1:].sum(axis=1) < 0, Fraction(1) - share, share) * (frame.hi - frame.lo)

    def loss(self, u: Array) -> float:
        alpha = floats(self.frame.exact_alpha(self.t(u)))
        try:
            return float(np.mean([instance.loss_at(alpha) for instance in self.instances]))
        except PathtraceError:  # as where a weight of 0 leaves θ undetermined
            return np.inf


def search_numerically(instances: Sequence[Instance]) -> Array:
    """The best t of a grid, improved by the simplex method of Nelder and Mead."""
    chart, size = LogChart(instances), instances[0].frame.dimension
    steps = np.linspace(1, 0, _POINTS[size])
    start = min(map(np.array, product(steps, repeat=size)), key=chart.loss)
    simplex = np.vstack([start, start + np.diag(np.where(start < 0.5, steps[-2], -steps[-2]))])
    options = {"initial_simplex": simplex, "xatol": 1e-7, "fatol": np.inf}
    return chart.t(minimize(chart.loss, start, method="Nelder-Mead", bounds=[(0, 1)] * size, options=options).x)
