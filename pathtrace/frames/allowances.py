"""Which points are within rounding of a domain.

Each limit of the domain is an affine function that is not negative on it. A point may miss a limit by the share
`ROUNDING` of the sizes of that function's terms, which is what rounding the point itself can do.

A point that was worked out from the far end of the domain, as by `numpy.linspace`, has that end's rounding too. So each
limit also has a fixed *allowance* of that size, but never one that is large beside the limit's own distance from 0. A
limit at 0 has no size of its own, and takes that of the weights at which the problem's solution changes.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pathtrace.arithmetic.arrays import BoolArray, ExactArray, FloatArray, RationalArray
from pathtrace.arithmetic.numbers import ExactValues
from pathtrace.arithmetic.rationals import floats, fractions
from pathtrace.certify.model import guarded
from pathtrace.domains import extremes

ROUNDING = Fraction(1, 2**44)
# The most that an allowance may be, as a share of a limit that is not 0. It is the accuracy of a query.
_OF_LIMIT = Fraction(1, 2**30)


class Limits:
    """The points y whose `chosen` entries give coordinates (1, t) = (1, y[chosen]) @ to_t in the box from lo to hi,
    and whose other entries are those of (1, t) @ from_t. `scales()` has the problem's own size for each entry.
    """

    def __init__(
        self,
        chosen: list[int],
        to_t: RationalArray,
        from_t: RationalArray,
        lo: RationalArray,
        hi: RationalArray,
        scales: Callable[[], RationalArray],
    ) -> None:
        self._chosen, self._from_t = chosen, from_t
        self._lo, self._hi = lo, hi
        self._scales = scales
        self._others = np.delete(np.arange(from_t.shape[1]), chosen)
        # Both tables have a column for each affine function of (1, y[chosen]): the walls, and the other entries.
        above_lo = to_t[:, 1:] - np.outer(to_t[:, 0], lo)
        below_hi = np.outer(to_t[:, 0], hi) - to_t[:, 1:]
        self._walls = np.hstack([above_lo, below_hi])
        self._implied = to_t @ from_t[:, self._others]

    def missed_by(self, points: ExactArray) -> BoolArray:
        """Whether each row is outside by more than rounding."""
        missed = self._is_beyond(points, np.zeros(self._walls.shape[1]), np.zeros(len(self._others)))
        if missed.any():  # the allowances may be slow to find, and most queries need none
            missed[missed] = self._is_beyond(points[missed], self._wall_allowances, self._other_allowances)
        return missed

    def as_rows(self) -> FloatArray:
        """The limits with their allowances, as rows of floats on (1, y)."""
        walls = self._on_all_entries(self._walls)
        # Each other entry gives two limits: what is implied for it less the entry itself, with either sign.
        gaps = self._on_all_entries(self._implied)
        gaps[self._others + 1, np.arange(len(self._others))] = -1
        rows = np.hstack([walls, gaps, -gaps])
        rows[0] += np.concatenate([self._wall_allowances, self._other_allowances, self._other_allowances])
        return floats(rows.T)

    def _on_all_entries(self, functions: RationalArray) -> RationalArray:
        """Functions of (1, y[chosen]), as functions of (1, y)."""
        spread = np.zeros((1 + self._from_t.shape[1], functions.shape[1]), dtype=object)
        spread[[0, *np.add(self._chosen, 1)]] = functions
        return spread

    def _is_beyond(self, points: ExactArray, wall_allowances: ExactArray, other_allowances: ExactArray) -> BoolArray:
        """Which points miss a limit by more than their own rounding and these allowances."""
        # Floats are accurate enough for a margin this wide, unless they would overflow or underflow.
        arrays = points, self._walls, self._implied, wall_allowances, other_allowances
        is_moderate = all(np.isfinite(guarded(array)).all() for array in arrays)
        convert: Callable[[ExactValues], NDArray[Any]] = floats if is_moderate else fractions
        walls, implied, share = convert(self._walls), convert(self._implied), convert(ROUNDING)
        known = convert(np.insert(points[:, self._chosen], 0, 1, axis=1))
        others = convert(points[:, self._others])
        wall_margins = share * (abs(known) @ abs(walls)) + convert(wall_allowances)
        other_margins = share * (abs(known) @ abs(implied) + abs(others)) + convert(other_allowances)
        is_past_wall = -(known @ walls) > wall_margins
        is_astray = abs(others - known @ implied) > other_margins
        return np.asarray(is_past_wall.any(axis=1) | is_astray.any(axis=1))

    @cached_property
    def _wall_allowances(self) -> RationalArray:
        extent = np.tile(np.maximum(abs(self._lo), abs(self._hi)), 2)
        return _allowances(extent, abs(self._walls[0]), lambda: self._scales()[self._chosen] @ abs(self._walls[1:]))

    @cached_property
    def _other_allowances(self) -> RationalArray:
        least, most = extremes(self._from_t[:, self._others], self._lo, self._hi)
        distances = np.maximum(np.maximum(least, -most), 0)
        return _allowances(np.maximum(-least, most), distances, lambda: self._scales()[self._others])


def _allowances(extents: RationalArray, distances: RationalArray, scales: Callable[[], RationalArray]) -> RationalArray:
    """For quantities that get as large as `extents`, and as near to 0 as `distances`."""
    most = _OF_LIMIT * distances
    if (distances == 0).any():
        most = np.where(distances == 0, ROUNDING * scales(), most)
    return np.minimum(ROUNDING * extents, most)
