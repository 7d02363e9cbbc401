"""A search with no proof, for a problem whose solution is only found in floats."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import product

import numpy as np
from scipy.optimize import minimize

from pathtrace.arithmetic.arrays import FloatArray, RationalArray
from pathtrace.arithmetic.rationals import floats, fractions
from pathtrace.errors import PathtraceError
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.result import Found, Minimum

# Along each coordinate, the grid runs from the lighter end, by even steps of a logarithm over so many decades.
_DECADES = 5
_POINTS_BY_DIMENSION = {1: 100, 2: 16}


class LogCube:
    """Positions u in the unit cube, with u = 0 at the lighter corner of the domain."""

    def __init__(self, instances: Sequence[Instance]) -> None:
        self.instances = instances
        self.frame = instances[0].frame

    def t(self, u: FloatArray) -> RationalArray:
        frame, ratio = self.frame, 10.0**_DECADES
        from_lighter_end = fractions(np.expm1(u * np.log(ratio)) / (ratio - 1)).clip(0, 1)
        weights_fall = frame.alphas[1:].sum(axis=1) < 0
        v = np.where(weights_fall, Fraction(1) - from_lighter_end, from_lighter_end)
        return frame.lo + v * (frame.hi - frame.lo)

    def loss(self, u: FloatArray) -> float:
        alpha = floats(self.frame.exact_alpha(self.t(u)))
        try:
            return float(np.mean([instance.loss_at(alpha) for instance in self.instances]))
        except PathtraceError:  # as where a weight of 0 leaves θ undetermined
            return np.inf


def by_grid(instances: Sequence[Instance], tol: float, budget: float | None) -> Minimum:
    """The best point of a grid, improved by the simplex method of Nelder and Mead. No loss counts as negligible."""
    cube = LogCube(instances)
    size = cube.frame.dimension
    steps = np.linspace(1, 0, _POINTS_BY_DIMENSION[size])
    start = min(map(np.array, product(steps, repeat=size)), key=cube.loss)
    inwards = np.where(start < 0.5, steps[-2], -steps[-2])
    options = {"initial_simplex": np.vstack([start, start + np.diag(inwards)]), "xatol": 1e-7, "fatol": np.inf}
    best = minimize(cube.loss, start, method="Nelder-Mead", bounds=[(0, 1)] * size, options=options).x
    return Minimum(Found.at(instances, cube.t(best)), bound=-np.inf, negligible=-1.0)
