"""The duals and the slacks of a band's patterns in floats, with error bounds, in O(n) operations a pattern.

The bounds need a number μ with H ⪰ μ diag(H), which then holds for every block of H. Floats suggest μ and a factor of
H − 2μ diag(H), and exact arithmetic shows that the factor's error is too small to matter.
"""

from bisect import bisect_left
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import fmpq

from pathtrace.arithmetic.algebraic import rational
from pathtrace.arithmetic.arrays import Array, FloatArray, IntArray
from pathtrace.arithmetic.rationals import floats, fraction, magnitude
from pathtrace.certify.balls import Ball
from pathtrace.certify.banded import band_dual_error, band_energy, band_primal_error, pair_error
from pathtrace.certify.model import guarded
from pathtrace.programs import band_kernels as kernels
from pathtrace.programs.band import ABSENT, Band, transposed
from pathtrace.programs.band_kernels import HIGH, LOW, SIZE

# Pairs of floats cannot prove a μ below 2 to the minus this.
_MOST_BITS = 96


class BandFloats:
    """A band in pairs of floats, scaled by powers of two: weights and duals are in `unit`, and θ is in `level`."""

    def __init__(self, band: Band) -> None:
        self.reach, self.size, self.starts = band.reach, len(band.b), band.starts
        self.level, stretch = _power_near(band.b), _power_near(band.entries)
        self.unit, self.band, self._stretch = self.level / stretch, band, rational(stretch)
        self._exact_H = band.H / self._stretch**2
        self.H, self.load = _pairs(self._exact_H), _pairs(band.load / rational(self.level * stretch))
        self.norms = np.sqrt(self.H[HIGH, self.reach])
        self.least = self._least_eigenvalue(band.states(np.zeros(self.size, dtype=np.int8)))

    def room(self) -> tuple[FloatArray, FloatArray]:
        """What `kernels.factorise` writes in."""
        return np.zeros((self.size + 2 * self.reach, 2, self.reach + 2)), np.zeros((2, self.reach + 1))

    def fit(self, u: FloatArray) -> FloatArray:
        """b − Dᵀu, as `kernels.subtract` gives it."""
        kernels.subtract(*self._fit_data, u, out := np.empty((2, 3, self.size)))
        return out

    @cached_property
    def _fit_data(self) -> tuple[FloatArray, FloatArray]:
        return _pairs(transposed(self.band.D) / self._stretch), _pairs(self.band.signal / rational(self.level))

    def _least_eigenvalue(self, states: IntArray) -> float:
        """A proven μ, or NaN."""
        lower, work = self.room()

        def has_factor(bits: int) -> bool:
            shifted = self.H.copy()
            part = self.H[HIGH, self.reach] * 2.0**-bits
            shifted[HIGH, self.reach] -= part
            shifted[LOW, self.reach] += (self.H[HIGH, self.reach] - shifted[HIGH, self.reach]) - part
            kernels.factorise(shifted, states, 0, lower, work)
            return bool(np.isfinite(lower).all() and (lower[self.reach + self.starts, HIGH, -1] > 0).all())

        bits = bisect_left(range(_MOST_BITS), True, key=has_factor) + 1
        least = 2.0 ** -(bits + 1)
        return least if has_factor(bits) and self._is_proved(lower, least) else np.nan

    def _is_proved(self, lower: FloatArray, least: float) -> bool:
        """Whether H − μ diag(H) − L diag(d) Lᵀ is diagonally dominant, once it is scaled by about 1/nⱼ."""
        reach = self.reach
        parts = lower[reach : reach + self.size].transpose(1, 2, 0)
        L = _exactly(parts[HIGH, 1:]) + _exactly(parts[LOW, 1:])
        L, pivots = np.vstack([np.full(self.size, fmpq(1)), L[:-1]]), L[-1]
        scaled = np.array([L[k] * np.roll(pivots, k) for k in range(reach + 1)])
        scales = _exactly(1 / np.where(self.norms > 0, self.norms, 1))
        margin = (self._exact_H[reach] * (1 - rational(least)) - (scaled * L).sum(axis=0)) * scales
        for k in range(1, reach + 1):
            sizes = abs(self._exact_H[reach - k] - (scaled[k:] * np.roll(L[:-k], k, axis=1)).sum(axis=0))
            margin -= sizes * np.roll(scales, k) + np.roll(sizes * scales, -k)
        return bool((margin >= 0).all() and (pivots >= 0).all())


class BandDuals:
    """The solution of one pattern after another. The factor is kept up to the first place that has changed."""

    def __init__(self, data: BandFloats) -> None:
        self.data = data
        self._states: IntArray = np.full(data.size, ABSENT, dtype=np.int8)
        self._lower, self._work = data.room()
        self._padded, self._rest = np.zeros((2, 2, data.size + 2 * data.reach)), np.empty((2, 3, data.size))
        self._u = self._padded[:, :, data.reach : data.reach + data.size]
        self._norms = np.where(data.norms == 0, 1, data.norms)

    def solve(self, states: IntArray) -> None:
        data, rest, idle = self.data, self._rest, states == 0
        kernels.factorise(data.H, states, int(np.argmax(states != self._states)), self._lower, self._work)
        self._states = states.copy()
        self._u[:] = 0
        self._u[1, HIGH] = states * (states != ABSENT)
        kernels.subtract(data.H, data.load, self._padded, rest)
        kernels.solve(self._lower, states, rest, self._padded)
        # What is left of Db − Hu is the residual at an idle place, and Dθ at the others.
        kernels.subtract(data.H, data.load, self._padded, rest)
        self._own = pair_error(rest[:, HIGH], rest[:, SIZE], 2 * data.reach + 1)
        largest = ((np.abs(rest[:, HIGH]) + self._own) * (idle / self._norms)).max(axis=1, keepdims=True)
        self._energy = band_energy(largest, int(idle.sum()), data.least)

    def slacks(self) -> tuple[FloatArray, FloatArray]:
        """The slacks as [column, side, place], and their errors. The unused ones are 1."""
        states, high, low = self._states, self._u[:, HIGH], self._u[:, LOW]
        weight, values = np.array([[0.0], [1.0]]), np.empty((2, 2, len(states)))
        values[:, 0], values[:, 1] = (weight - high) - low, (weight + high) + low
        errors = band_dual_error(values, self._energy[:, None], self.data.least, self._norms)
        others = np.flatnonzero(states)
        values[:, :, others], errors[:, :, others] = 1 - weight[:, None], 0
        held = others[states[others] != ABSENT]
        values[:, 0, held] = self._rest[:, HIGH, held] * states[held]
        errors[:, 0, held] = band_primal_error(self._own[:, held], self._energy, self._norms[held])
        return values, errors

    def duals(self) -> Ball:
        """Both columns of u at each place."""
        u = self._u[:, HIGH]
        return Ball(u, np.where(self._states, 0, band_dual_error(u, self._energy, self.data.least, self._norms)))

    def steps(self) -> Ball:
        """Both columns of Dθ at each place."""
        steps = Ball(self._rest[:, HIGH], band_primal_error(self._own, self._energy, self._norms))
        return steps.arranged(lambda values: np.where(abs(self._states) == 1, values, 0))

    def theta(self) -> Ball:
        """Both columns of θ."""
        fit = self.data.fit(self._padded)
        own = pair_error(fit[:, HIGH], fit[:, SIZE], 2 * self.data.reach + 1)
        return Ball(fit[:, HIGH], band_primal_error(own, self._energy, 1.0))


def _power_near(values: Array) -> Fraction:
    return Fraction(2) ** magnitude(fraction(abs(values).max()) or 1)


def _exactly(values: FloatArray) -> Array:
    return np.array([fmpq(*value.as_integer_ratio()) for value in values.ravel().tolist()]).reshape(values.shape)


def _pairs(values: Array) -> FloatArray:
    """The nearest float to each rational, which is NaN unless moderate, and the nearest to what that leaves."""
    high = guarded(values)
    return np.array([high, floats(values - _exactly(np.nan_to_num(high)))])
