"""The fused lasso with A = I and a banded D, whose dual needs only the band of H = DDᵀ.

D is banded here if each row starts in a later column than the last, and is short. Such rows are independent. Row i
is kept at the *place* where it starts, so that D, Dᵀ and H are all bands of n × n matrices, with zero rows elsewhere.
Under a pattern and one weight λ, u = ±λ on the pattern's support, the other rows are inactive and solve Hu = Db, and
θ = b − Dᵀu. All of these are affine in λ, and are held as two columns: the constant and the slope.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np
from flint import fmpq

from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, ExactArray, IntArray
from pathtrace.programs.diagonals import (
    FmpqArray,
    as_rationals,
    eliminate,
    substitute_forward,
    times,
    transposed,
    whole,
)
from pathtrace.programs.form import ExactForm, Response

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_WIDTH = 16
# The state of a place where no row starts. The others have the sign of their row.
ABSENT = 2


@dataclass(frozen=True, eq=False)
class Band:
    """D[i, starts[i] + k] = entries[i, k], in exact numbers, and the signal b."""

    b: ExactArray
    starts: IntArray
    entries: ExactArray

    @classmethod
    def of(cls, b: ExactArray, D: "ExactArray | csr_array") -> "Band | None":
        """The band of an exact array or a sparse matrix, if it has one."""
        rows, columns = D.nonzero()
        if len(np.unique(rows)) < D.shape[0]:
            return None
        starts = np.full(D.shape[0], len(b))
        np.minimum.at(starts, rows, columns)
        lags = columns - starts[rows]
        if lags.max() >= MAX_WIDTH or (np.diff(starts) <= 0).any():
            return None
        entries = np.zeros((len(starts), lags.max() + 1), dtype=D.dtype)
        entries[rows, lags] = D[rows, columns]
        return cls(b, starts, entries)

    @property
    def reach(self) -> int:
        """How far apart two rows that overlap can start."""
        return self.entries.shape[1] - 1

    @cached_property
    def places(self) -> IntArray:
        """Where each entry of z lies. z is Dθ, and then θ at the places where no row starts."""
        return np.append(self.starts, np.setdiff1d(np.arange(len(self.b)), self.starts))

    def states(self, pattern: IntArray) -> IntArray:
        """The pattern by place: the sign of the row that starts there, or `ABSENT`."""
        states = np.full(len(self.b), ABSENT, dtype=np.int8)
        states[self.starts] = pattern[: len(self.starts)]
        return states

    # The matrices are held as `diagonals.py` says.

    @cached_property
    def signal(self) -> FmpqArray:
        return as_rationals(self.b)

    @cached_property
    def D(self) -> FmpqArray:
        diagonals = np.full((2 * self.reach + 1, len(self.b)), fmpq(0))
        diagonals[self.reach :, self.starts] = as_rationals(self.entries.T)
        return diagonals

    @cached_property
    def M(self) -> FmpqArray:
        """The triangular matrix that takes θ to z, place by place."""
        diagonals = self.D.copy()
        diagonals[self.reach, self.places[len(self.starts) :]] = fmpq(1)
        return diagonals

    @cached_property
    def H(self) -> FmpqArray:
        """DDᵀ. Entry (i, i + k) pairs row i, from its kth entry on, with row i + k from its start."""
        upper = self.D[self.reach :]
        width = len(upper)
        above = [(upper[k:] * np.roll(upper[: width - k], -k, axis=1)).sum(axis=0) for k in range(width)]
        below = [np.roll(above[k], k) for k in range(self.reach, 0, -1)]
        return np.array(below + above)

    @cached_property
    def load(self) -> FmpqArray:
        """Db."""
        return times(self.D, self.signal)


def _signs(states: IntArray) -> BigIntArray:
    """The slope of u in λ on the support, and 0 elsewhere."""
    return np.where(states == ABSENT, 0, states).astype(object)


class BandLaws:
    """Exact duals and slacks. Inactive rows fall into blocks that do not overlap, each solved only if needed."""

    def __init__(self, band: Band) -> None:
        self.band = band
        self._block = lru_cache(maxsize=len(band.b))(self._solve_block)

    def duals(self, states: IntArray, wanted: BoolArray | None = None) -> FmpqArray:
        """The two columns of u at each place. Inactive places stay 0, unless their block has one that is wanted."""
        reach = self.band.reach
        u = np.zeros((2, len(states)), dtype=object)
        u[1] = _signs(states)
        inactive = np.flatnonzero(states == 0)
        opens_block = np.diff(inactive, prepend=-reach - 1) > reach
        firsts, lasts = inactive[opens_block], inactive[np.roll(opens_block, -1)]
        if wanted is not None:
            block_of_inactive = np.cumsum(opens_block) - 1
            chosen = np.unique(block_of_inactive[wanted[inactive]])
            firsts, lasts = firsts[chosen], lasts[chosen]
        for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
            # A block's duals depend on no state that is out of its reach.
            start, stop = max(first - reach, 0), last + reach + 1
            places, values = self._block(start, states[start:stop].tobytes())
            u[:, places] = values
        return u

    def _solve_block(self, start: int, key: bytes) -> tuple[IntArray, FmpqArray]:
        """The places and the duals of the one block within a stretch of states, which are given as bytes."""
        states = np.frombuffer(key, dtype=np.int8)
        stretch = slice(start, start + len(states))
        H = self.band.H[:, stretch]
        right = np.array([self.band.load[stretch], -times(H, _signs(states))])
        inactive = np.flatnonzero(states == 0)
        return start + inactive, eliminate(H, inactive, right[:, inactive])

    def slacks(self, states: IntArray, places: IntArray) -> FmpqArray:
        """For each of these places, its two slacks as (constant, slope). They are numbered as a pattern's are.

        An inactive row has λ − u and λ + u. A row of the support has its sign times Dθ = Db − Hu, which needs the duals
        within its reach, and the unused constant 1.
        """
        reach = self.band.reach
        signs = states[places].astype(object)
        in_support = signs != 0
        support = places[in_support]
        near = (support + np.arange(-reach, reach + 1)[:, None]) % len(states)
        wanted = np.zeros(len(states), dtype=bool)
        wanted[places] = True
        wanted[near] = True
        u = self.duals(states, wanted)

        weight = [0, 1]
        slacks = np.empty((len(places), 2, 2), dtype=object)
        slacks[:, 0] = np.subtract(weight, u[:, places].T)
        slacks[:, 1] = np.add(weight, u[:, places].T)

        z = -(self.band.H[:, support] * u[:, near]).sum(axis=1)
        z[0] += self.band.load[support]
        slacks[in_support, 0] = (z * signs[in_support]).T
        slacks[in_support, 1] = [1, 0]
        return slacks.reshape(-1, 2)


class BandForm(ExactForm):
    """The exact form, whose solves take O(n) operations. It has no Q, and so serves the band's own engine alone.

    With z = Mθ, the loss ½‖b − θ‖² has Q = (MMᵀ)⁻¹ and c = M⁻ᵀb.
    """

    def __init__(self, band: Band) -> None:
        self._band = band
        self._lower = transposed(band.M)
        [c_by_place] = substitute_forward(self._lower, band.signal[None])
        self.c, self.unit = whole(c_by_place[band.places])
        is_penalised = np.arange(len(self.c)) < len(band.starts)
        self.profile = is_penalised.astype(object) * self.unit
        self.ridge = 0 * self.c

    def respond(self, support: IntArray, right: BigIntArray, rho: Fraction) -> Response:
        """Find r = Qz first, from which θ = Mᵀr and z = Mθ.

        On the support r is given. At the inactive rows it must make Dθ vanish, which is a system in their block of H.
        """
        band = self._band
        places = band.places[support]
        inactive = np.setdiff1d(band.starts, places)
        r = np.zeros((right.shape[1], len(self.c)), dtype=object)
        r[:, places] = right.T
        steps = times(band.D, times(self._lower, r))
        r[:, inactive] = -eliminate(band.H, inactive, steps[:, inactive])
        theta = times(self._lower, r)
        z = times(band.M, theta)[:, places] / self.unit
        both, denominator = whole(np.hstack([z, r[:, band.places]]).T)
        return Response(both[: len(support)], both[len(support) :], denominator)
