"""The fused lasso with A = I and a banded D, whose dual needs only the band of H = DDᵀ.

D is *banded* here if each row starts in a later column than the last, and is short. Such rows are independent. Row i
is kept at the *place* where it starts, so that D, Dᵀ and H are all bands of n × n matrices, with zero rows elsewhere.
Under a pattern and one weight λ, u = ±λ on the pattern's support, the other rows are *idle* and solve Hu = Db, and
θ = b − Dᵀu. All of these are affine in λ, and are held as two columns: the constant and the slope.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from pathtrace.arithmetic.algebraic import rational
from pathtrace.arithmetic.arrays import Array, BoolArray, IntArray
from pathtrace.arithmetic.matrices import from_flint
from pathtrace.programs.form import ExactForm

MAX_WIDTH = 16
# The state of a place where no row starts. The others have the sign of their row.
ABSENT = 2


@dataclass(frozen=True, eq=False)
class Band:
    """D[i, starts[i] + k] = entries[i, k], in exact numbers, and the signal b."""

    b: Array
    starts: IntArray
    entries: Array

    @classmethod
    def of(cls, b: Array, D: Any) -> "Band | None":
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
        states = np.full(len(self.b), ABSENT, dtype=np.int8)
        states[self.starts] = pattern[: len(self.starts)]
        return states

    # The matrices are held by diagonals: entry (i, i + k) is at [reach + k, i].

    @cached_property
    def signal(self) -> Array:
        return as_rationals(self.b)

    @cached_property
    def D(self) -> Array:
        diagonals = np.full((2 * self.reach + 1, len(self.b)), fmpq(0))
        diagonals[self.reach :, self.starts] = as_rationals(self.entries.T)
        return diagonals

    @cached_property
    def M(self) -> Array:
        """The triangular matrix that takes θ to z, place by place."""
        diagonals = self.D.copy()
        diagonals[self.reach, self.places[len(self.starts) :]] = fmpq(1)
        return diagonals

    @cached_property
    def H(self) -> Array:
        upper, width = self.D[self.reach :], self.reach + 1
        above = [(upper[k:] * np.roll(upper[: width - k], -k, axis=1)).sum(axis=0) for k in range(width)]
        return np.array([np.roll(above[k], k) for k in range(self.reach, 0, -1)] + above)

    @cached_property
    def load(self) -> Array:
        """Db."""
        return times(self.D, self.signal)


def as_rationals(values: Array) -> Array:
    distinct, which = np.unique(values, return_inverse=True)
    return np.array([rational(value) for value in distinct.tolist()], dtype=object)[which].reshape(values.shape)


def transposed(diagonals: Array) -> Array:
    reach = len(diagonals) // 2
    return np.array([np.roll(diagonals[reach - k], -k) for k in range(-reach, reach + 1)])


def substitute(upper: Array, right: Array) -> Array:
    """Solve an upper triangular band, for the vectors along the last axis."""
    reach, size = len(upper) // 2, upper.shape[1]
    x = np.zeros((size + reach, len(right)), dtype=object)
    for i in reversed(range(size)):
        x[i] = (right[:, i] - upper[reach + 1 :, i] @ x[i + 1 : i + reach + 1]) / upper[reach, i]
    return x[:size].T


def times(diagonals: Array, x: Array) -> Array:
    """A band times the vectors along the last axis."""
    margin = np.zeros((*x.shape[:-1], len(diagonals) // 2), dtype=object)
    padded = np.concatenate([margin, x, margin], axis=-1)
    return np.sum([diagonal * padded[..., k : k + x.shape[-1]] for k, diagonal in enumerate(diagonals)], axis=0)


def eliminate(diagonals: Array, places: IntArray, right: Array) -> Array:
    """Solve a positive definite band's block on these places, for each row of `right`."""
    reach, unknowns = len(diagonals) // 2, places.tolist()
    x: dict[int, list[fmpq]] = dict(zip(unknowns, right.T.tolist(), strict=True))
    rows: dict[int, dict[int, fmpq]] = {}
    for i, entries in zip(unknowns, diagonals[:, places].T.tolist(), strict=True):
        rows[i] = row = {j: entry for j, entry in enumerate(entries, start=i - reach) if j in x}
        for j in [j for j in row if j < i]:
            factor = row.pop(j) / rows[j][j]
            for k in rows[j].keys() - {j}:
                row[k] -= factor * rows[j][k]
            x[i] = [own - factor * other for own, other in zip(x[i], x[j], strict=True)]
    for i, row in reversed(rows.items()):
        pivot = row.pop(i)
        for j, entry in row.items():
            x[i] = [own - entry * other for own, other in zip(x[i], x[j], strict=True)]
        x[i] = [own / pivot for own in x[i]]
    return np.array(list(x.values()), dtype=object).reshape(len(places), len(right)).T


class BandLaws:
    """Exact duals and slacks. Idle rows fall into *blocks* that do not overlap, each solved only if needed."""

    def __init__(self, band: Band) -> None:
        self.band, self._block = band, lru_cache(maxsize=len(band.b))(self._solve_block)

    def duals(self, states: IntArray, wanted: BoolArray | None = None) -> Array:
        """The two columns of u at each place. Idle places are left at 0, unless their block has one that is wanted."""
        reach, idle = self.band.reach, np.flatnonzero(states == 0)
        u = np.zeros((2, len(states)), dtype=object)
        u[1] = np.where(states == ABSENT, 0, states).astype(object)
        fresh = np.diff(idle, prepend=-reach - 1) > reach
        firsts, lasts = idle[fresh], idle[np.roll(fresh, -1)]
        chosen = slice(None) if wanted is None else np.unique((np.cumsum(fresh) - 1)[wanted[idle]])
        for first, last in zip(firsts[chosen].tolist(), lasts[chosen].tolist(), strict=True):
            start = max(first - reach, 0)
            places, values = self._block(start, states[start : last + reach + 1].tobytes())
            u[:, places] = values
        return u

    def _solve_block(self, start: int, key: bytes) -> tuple[IntArray, Array]:
        """The one block within a stretch of states."""
        states = np.frombuffer(key, dtype=np.int8)
        idle, stretch = np.flatnonzero(states == 0), slice(start, start + len(states))
        H, pull = self.band.H[:, stretch], np.where(states == ABSENT, 0, states).astype(object)
        right = np.array([self.band.load[stretch], -times(H, pull)])
        return start + idle, eliminate(H, idle, right[:, idle])

    def slacks(self, states: IntArray, places: IntArray) -> Array:
        """For each of these places, its two slacks as (constant, slope). They are numbered as a pattern's are."""
        reach, signs = self.band.reach, states[places].astype(object)
        near = (places + np.arange(-reach, reach + 1)[:, None]) % len(states)
        wanted, held = np.zeros(len(states), dtype=bool), signs != 0
        wanted[places] = wanted[near[:, held]] = True
        u, slacks = self.duals(states, wanted), np.empty((len(places), 2, 2), dtype=object)
        slacks[:, 0], slacks[:, 1] = np.subtract([0, 1], u[:, places].T), np.add([0, 1], u[:, places].T)
        z = -(self.band.H[:, places[held]] * u[:, near[:, held]]).sum(axis=1)
        z[0] += self.band.load[places[held]]
        slacks[held, 0], slacks[held, 1] = (z * signs[held]).T, [1, 0]
        return slacks.reshape(-1, 2)


class BandForm(ExactForm):
    """The exact form, whose solves take O(n) operations. It has no Q, and so serves the band's own engine alone."""

    def __init__(self, band: Band) -> None:
        self._band, self._lower = band, transposed(band.M)
        load = substitute(self._lower[::-1, ::-1], band.signal[None, ::-1])[0, ::-1]
        self.c, self.unit = whole(load[band.places])
        self.ridge, self.profile = 0 * self.c, (np.arange(len(self.c)) < len(band.starts)).astype(object) * self.unit

    def respond(self, support: IntArray, right: Array, rho: Fraction) -> tuple[Array, Array, int]:
        """θ is Mᵀr less its part in the span of the idle rows, Mᵀv, and then Qz = r − v."""
        band, r = self._band, np.zeros((right.shape[1], len(self.c)), dtype=object)
        r[:, band.places[support]], idle = right.T, np.setdiff1d(band.starts, band.places[support])
        r[:, idle] = -eliminate(band.H, idle, times(band.D, times(self._lower, r))[:, idle])
        z = times(band.M, times(self._lower, r))[:, band.places[support]] / self.unit
        found, denominator = whole(np.hstack([z, r[:, band.places]]).T)
        return found[: len(support)], found[len(support) :], denominator


def whole(values: Array) -> tuple[Array, int]:
    """FLINT's rationals, as Python's integers over one denominator."""
    numerators, denominator = fmpq_mat(1, values.size, values.ravel().tolist()).numer_denom()
    return from_flint(numerators).reshape(values.shape), int(denominator)
