"""A *tile* is a part of the domain, with (1, t) = Σ tile[c, n] s_c xⁿ in exact numbers, for s = (1, v) and n = 0 or 1.

As in a band, v fills a unit cube, and ρ depends on x alone and grows with it. The term in v·x allows triangles.
"""

from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import fractions, nearest_float
from pathtrace.programs.box import BoxProgram

# A series needs ρ to vary by less than this factor. A wider range is cut, at no less than this share of its top.
_NARROW, _SHARE = Fraction(7, 4), 1 / 4


def coordinates(tile: Array, point: Array) -> Array:
    """The exact t of a point (v, x)."""
    exact = fractions(point)
    return (np.append(1, exact[:-1]) @ (tile[:, 0] + exact[-1] * tile[:, 1]))[1:]


def part(tile: Array, low: Array, high: Array) -> Array:
    """The tile of a box within a tile."""
    low, high = fractions(low), fractions(high)
    scales = np.diag(np.append(1, (high - low)[:-1]))
    scales[0, 1:] = low[:-1]
    middle, half = (low[-1] + high[-1]) / 2, (high[-1] - low[-1]) / 2
    return np.stack([scales @ (tile[:, 0] + middle * tile[:, 1]), scales @ tile[:, 1] * half], axis=1)


def cover(program: BoxProgram, tile: Array, lows: Array, highs: Array, turn: int) -> list[tuple[Array, Array]]:
    """A few boxes that cover the given ones. A wide range of ρ is cut, or else the axes take turns to be halved."""
    low, high = lows.min(axis=0), highs.max(axis=0)
    groups, axis, (middle, half) = [(lows, highs)], turn % program.dimension, tile[0] @ program.rho
    bottom, top = (middle + half * Fraction(end[-1]) for end in (low, high))
    if top > _NARROW * bottom:
        share = max(nearest_float(bottom / top) ** 0.5, _SHARE)
        groups = _halves(groups, -1, nearest_float((top * Fraction(share) - middle) / half))
    elif turn and high[axis] - low[axis] > _SHARE:
        groups = _halves(groups, axis, (low[axis] + high[axis]) / 2)
    return [(lows.min(axis=0), highs.max(axis=0)) for lows, highs in groups]


def _halves(groups: list[tuple[Array, Array]], axis: int, cut: float) -> list[tuple[Array, Array]]:
    halves = []
    for lows, highs in groups:
        below, above = ([lows[side], highs[side]] for side in (lows[:, axis] < cut, highs[:, axis] > cut))
        below[1][:, axis], above[0][:, axis] = np.minimum(below[1][:, axis], cut), np.maximum(above[0][:, axis], cut)
        halves += [(half[0], half[1]) for half in (below, above) if len(half[0])]
    return halves


def wedges(program: BoxProgram, tile: Array) -> list[Array]:
    """The tile; or its two triangles, if it has a corner at α = 0 where θ* may depend on the direction of approach.

    In the triangle along the axis of the ridge, v is that direction, so the laws of singular patterns have no pole.
    """
    if not (program.is_curved and program.dimension == 2):
        return [tile]
    (origin, up), (across, far) = ([edge[0] - edge[1], edge[0] + edge[1]] for edge in (tile[0], tile[0] + tile[1]))
    if any(origin[1:]) or not any(across[1:]):
        return [tile]
    return [_spanned(origin, up, origin, far), _spanned(origin, far, across, far)]


def _spanned(start: Array, end: Array, other_start: Array, other_end: Array) -> Array:
    """The tile between two lines, each given by its ends."""
    first, second = (np.array([b + a, b - a]) * Fraction(1, 2) for a, b in ((start, end), (other_start, other_end)))
    return np.array([first, second - first])
