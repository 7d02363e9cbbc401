"""The tiles on which a search starts, and how it splits them. All of this only steers."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.algebraic import rational
from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.polynomials import Cuboid, Point
from pathtrace.certify.balls import Ball
from pathtrace.programs.rational_cells import RationalCells
from pathtrace.programs.tile_laws import semidefinite_box

Place = tuple[int, ...]
"""A tile of a grid, by its number along each axis."""

# From one tile to the next, the distance from a singular Hessian grows by this factor. A singular rim has a tile of
# this share of the domain.
_GROWTH, _AT_A_RIM = 2.0, 2.0**-6
_MOST_AXES_SPLIT = 3


class Grid:
    """It has the cuts of the unit cube along each axis."""

    def __init__(self, cells: RationalCells, *, whole: bool) -> None:
        self._box = cells.program.box
        self._cuts = [np.array([0.0, 1.0])] * len(self._box) if whole else list(map(_cuts, *_reach(cells)))

    def corners(self, places: list[Place]) -> tuple[FloatArray, FloatArray]:
        """The lower and the upper corner of each tile."""
        indices = np.array(places).T
        lows, highs = (
            np.column_stack([cuts[at + step] for cuts, at in zip(self._cuts, indices, strict=True)]) for step in (0, 1)
        )
        return lows, highs

    def cuboid(self, place: Place) -> Cuboid:
        (lows,), (highs,) = self.corners([place])
        return tuple(zip(self.point(lows), self.point(highs), strict=True))

    def point(self, v: FloatArray | list[Fraction]) -> Point:
        return tuple(lo + (hi - lo) * rational(share) for (lo, hi), share in zip(self._box, v, strict=True))

    def place_of(self, point: Point) -> Place:
        shares = ((value - lo) / (hi - lo) for value, (lo, hi) in zip(point, self._box, strict=True))
        return tuple(
            sum(rational(cut) < share for cut in cuts[1:-1]) for cuts, share in zip(self._cuts, shares, strict=True)
        )

    def neighbors(self, place: Place) -> Iterator[Place]:
        for axis, index in enumerate(place):
            beside = (other for other in (index - 1, index + 1) if 0 <= other < len(self._cuts[axis]) - 1)
            yield from ((*place[:axis], other, *place[axis + 1 :]) for other in beside)


def _reach(cells: RationalCells) -> FloatArray:
    """About the box on which the whole Hessian is semidefinite. Directions that it never sees are left out."""
    hessians = np.nan_to_num(cells.rounded.hessians.centre)
    values, vectors = np.linalg.eigh((hessians @ hessians).sum(axis=0))
    seen = vectors[:, values > values[-1] * 2.0**-48]
    projected = seen.T @ hessians @ seen
    return semidefinite_box(
        Ball.of(np.where(abs(projected) > 2.0**-200, projected, 0)), cells.program.trends, cells.rounded.axes
    )


def _cuts(low: float, high: float) -> FloatArray:
    """Along one axis, for a Hessian that is semidefinite between these ends."""

    def outwards(margin: float) -> FloatArray:
        start = max(margin, 2.0**-44) if margin else _AT_A_RIM
        distances = start * _GROWTH ** np.arange(np.log(1 + 1 / start) / np.log(_GROWTH) + 1) - margin
        return distances[distances > start / 2] if np.isfinite(margin) else np.zeros(0)

    middle = float(np.nan_to_num(np.clip((low + high) / 2, 0, 1)))
    below, above = outwards(-low), 1 - outwards(high - 1)
    is_bent = np.isfinite([low, high]).all() and high - low < 4
    return np.unique([0.0, 1.0, *below[below < middle], *above[above > middle], *[middle] * bool(is_bent)])


def split_tiles(lows: FloatArray, highs: FloatArray, scores: FloatArray) -> tuple[FloatArray, FloatArray, IntArray]:
    """Cut each tile across the axes that score highest. Returns the parts' corners, and the tile that each is from."""
    is_cut = (scores >= scores.max(axis=1, keepdims=True) / 2) & (np.argsort(np.argsort(-scores)) < _MOST_AXES_SPLIT)
    parents = np.arange(len(lows))
    for axis in range(lows.shape[1]):
        (chosen,) = np.nonzero(is_cut[parents, axis])
        low, high = lows[chosen, axis], highs[chosen, axis]
        cuts = np.where(high > 4 * low, np.maximum(np.sqrt(low * high), high / 8), (low + high) / 2)
        copies = np.append(np.arange(len(parents)), chosen)
        lows, highs, parents = lows[copies], highs[copies], parents[copies]
        highs[chosen, axis] = lows[len(copies) - len(chosen) :, axis] = cuts
    return lows, highs, parents
