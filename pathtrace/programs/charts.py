"""Coordinates in which all the instances' laws are polynomials.

A point is (v, x). The solution is affine in v, which fills a unit cube. Where the ridge varies, the domain is cut into
bands, and −1 ≤ x ≤ 1 runs across one of them. Elsewhere there is one band, and x = 0. ρ grows with x.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import floats, fractions
from pathtrace.programs import slabs
from pathtrace.programs.box import BoxProgram


class Chart:
    """(1, t) = (1, v, x) @ maps[band], in `Fraction`s.

    A `wide` band is two of the sweep's slabs. That costs the series a few digits, and saves many factorisations.
    """

    def __init__(self, families: Sequence[BoxProgram], *, wide: bool = False) -> None:
        first = families[0]
        self.is_curved, self.terms = first.is_curved, slabs.TERMS + 2 * wide if first.is_curved else 1
        cube = fractions(first.cube)
        if self.is_curved:
            self.bands = _bands(families, wide)
            self.maps = np.array([cube] * len(self.bands))
            self.maps[:, 0, -1] = [(lo + hi) / 2 for lo, hi in self.bands]
            self.maps[:, -1, -1] = [(hi - lo) / (2 if first.rho[-1] > 0 else -2) for lo, hi in self.bands]
        else:
            if first.dimension == 1 and first.weights[1].sum() < 0:  # floats are dense at v = 0, as knots are
                cube = np.array([cube[0] + cube[1], -cube[1]])
            self.maps = np.array([[*cube, 0 * cube[0]]])
        self.high = np.append(np.ones(self.maps.shape[1] - 2), float(self.is_curved))
        self.low = np.append(np.zeros(self.maps.shape[1] - 2), -float(self.is_curved))
        self.rho = self.maps @ first.rho
        self.rounded_rho = floats(self.rho)
        self._weights: dict[int, Array] = {}

    def weights(self, program: BoxProgram) -> Array:
        """weights[band], with a row for each of 1, v and x. Families differ only in how many columns they have."""
        width = program.weights.shape[1]
        if width not in self._weights:
            self._weights[width] = self.maps @ program.weights
        return self._weights[width]

    def tiles(self) -> Array:
        """The bands in the form of `tiles.py`."""
        tiles = np.zeros((*self.maps[:, :-1].shape[:2], 2, self.maps.shape[2]), dtype=object)
        tiles[:, :, 0], tiles[:, 0, 1] = self.maps[:, :-1], self.maps[:, -1]
        return tiles

    def coordinates(self, band: int, point: Array) -> Array:
        """The exact t of a point."""
        return (np.append(1, fractions(point)) @ self.maps[band])[1:]


def _bands(families: Sequence[BoxProgram], wide: bool) -> list[tuple[Fraction, Fraction]]:
    """Intervals of the last coordinate that are narrow enough for every program's series."""
    first = families[0]
    start, slope = first.rho[0], first.rho[-1]
    lo, hi = sorted(start + slope * end[-1] for end in (first.lo, first.hi))
    finest = max((slabs.cut(program, lo, hi, exact=False) for program in families), key=len)
    edges = {lo, hi, *(top for _, top in finest[:: 1 + wide])}
    return list(pairwise(sorted((rho - start) / slope for rho in edges)))
