"""Choosing the parts of a zone to zoom into. Whichever are chosen, they cover the boxes that were left open."""

from fractions import Fraction

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.arithmetic.rationals import nearest_float
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.zones import Zone

Corners = tuple[FloatArray, FloatArray]
"""The lowest and the highest corner of a box."""

# A series needs ρ to vary by less than this factor. A wider range is cut, at no less than this share of its top.
_NARROW = Fraction(7, 4)
_LEAST_SHARE = 1 / 4
# An axis along which the boxes span no more than this is not halved.
_SHORT = 1 / 4


def cover(program: BoxProgram, zone: Zone, lows: FloatArray, highs: FloatArray, turn: int) -> list[Corners]:
    """One or two boxes around the given ones. A wide range of ρ is cut, or else the axes take turns to be halved."""
    low, high = _around(lows, highs)
    middle, half = zone.terms_of(program.rho)[0]  # ρ = middle + half · x
    bottom = middle + half * Fraction(low[-1])
    top = middle + half * Fraction(high[-1])
    if top > _NARROW * bottom:
        share = max(nearest_float(bottom / top) ** 0.5, _LEAST_SHARE)
        return _on_each_side(lows, highs, -1, nearest_float((top * Fraction(share) - middle) / half))
    axis = turn % program.dimension
    if turn and high[axis] - low[axis] > _SHORT:
        return _on_each_side(lows, highs, axis, (low[axis] + high[axis]) / 2)
    return [(low, high)]


def _on_each_side(lows: FloatArray, highs: FloatArray, axis: int, cut: float) -> list[Corners]:
    """The least box around the boxes' parts below a cut, and that around their parts above it, where there are any."""
    found = []
    if (reaches_below := lows[:, axis] < cut).any():
        low, high = _around(lows[reaches_below], highs[reaches_below])
        high[axis] = min(high[axis], cut)
        found.append((low, high))
    if (reaches_above := highs[:, axis] > cut).any():
        low, high = _around(lows[reaches_above], highs[reaches_above])
        low[axis] = max(low[axis], cut)
        found.append((low, high))
    return found


def _around(lows: FloatArray, highs: FloatArray) -> Corners:
    return lows.min(axis=0), highs.max(axis=0)
