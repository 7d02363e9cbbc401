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
from pathtrace.arithmetic.arrays import ExactArray, FloatArray, IntArray
from pathtrace.arithmetic.rationals import floats, fraction, magnitude
from pathtrace.certify.balls import Ball
from pathtrace.certify.banded import band_dual_error, band_energy, band_primal_error, pair_error
from pathtrace.certify.model import guarded
from pathtrace.programs import band_kernels as kernels
from pathtrace.programs.band import ABSENT, Band
from pathtrace.programs.band_kernels import HIGH, LOW, SIZE
from pathtrace.programs.diagonals import FmpqArray, transposed

# Double-doubles cannot prove a μ below 2 to the minus this.
_MOST_BITS = 96


class BandFloats:
    """A band in double-doubles, scaled by powers of two: weights and duals are in `unit`, and θ is in `level`."""

    def __init__(self, band: Band) -> None:
        self.band = band
        self.reach, self.size = band.reach, len(band.b)
        stretch = _power_near(band.entries)
        self._stretch = rational(stretch)  # the unit of D
        self.level = _power_near(band.b)
        self.unit = self.level / stretch
        self._exact_H = band.H / self._stretch**2
        self.H = _double_doubles(self._exact_H)
        self.load = _double_doubles(band.load / rational(self.level * stretch))
        self.norms = np.sqrt(self.H[HIGH, self.reach])
        self.least = self._least_eigenvalue()

    def room(self) -> tuple[FloatArray, FloatArray]:
        """What `kernels.factorise` writes in: the factor, and one row of work."""
        return np.zeros((self.size + 2 * self.reach, 2, self.reach + 2)), np.zeros((2, self.reach + 1))

    def fit(self, u: FloatArray) -> FloatArray:
        """b − Dᵀu, as `kernels.subtract` gives it."""
        D_transposed, b = self._fit_data
        out = np.empty((2, 3, self.size))
        kernels.subtract(D_transposed, b, u, out)
        return out

    @cached_property
    def _fit_data(self) -> tuple[FloatArray, FloatArray]:
        return _double_doubles(transposed(self.band.D) / self._stretch), _double_doubles(
            self.band.signal / rational(self.level)
        )

    def _least_eigenvalue(self) -> float:
        """A proven μ, or NaN. Bisection finds the greatest power of two that floats can take off the diagonal."""
        all_inactive = self.band.states(np.zeros(self.size, dtype=np.int8))
        diagonal = self.H[HIGH, self.reach]
        lower, work = self.room()

        def has_factor(bits: int) -> bool:
            """Put the factor of H − diag(H) / 2^bits in `lower`, and say whether its pivots are positive."""
            shifted = self.H.copy()
            part = diagonal * 2.0**-bits
            shifted[HIGH, self.reach] -= part
            shifted[LOW, self.reach] += (diagonal - shifted[HIGH, self.reach]) - part  # what that subtraction lost
            kernels.factorise(shifted, all_inactive, 0, lower, work)
            pivots = lower[self.reach + self.band.starts, HIGH, -1]
            return bool(np.isfinite(lower).all() and (pivots > 0).all())

        # One more bit keeps the factor clear of breaking down, and a second leaves μ diag(H) to absorb its error.
        bits = bisect_left(range(_MOST_BITS), True, key=has_factor) + 1
        least = 2.0 ** -(bits + 1)
        return least if has_factor(bits) and self._is_proved(lower, least) else np.nan

    def _is_proved(self, lower: FloatArray, least: float) -> bool:
        """Whether a factor L diag(d) Lᵀ, however inaccurate, proves that H ⪰ μ diag(H). All of this is exact.

        Let E = H − μ diag(H) − L diag(d) Lᵀ. If Eᵢᵢsᵢ ≥ Σ |Eᵢⱼ|sⱼ over j ≠ i, for some positive scales s, then E is
        positive semidefinite by Gershgorin's theorem. With d ≥ 0 so is L diag(d) Lᵀ, and hence their sum.
        """
        reach, H = self.reach, self._exact_H
        parts = lower[reach : reach + self.size].transpose(1, 2, 0)
        stored = _exactly(parts[HIGH, 1:]) + _exactly(parts[LOW, 1:])
        pivots = stored[-1]
        # Row k of these holds the entries (i, i − k) of L and of L diag(d).
        L = np.vstack([np.full(self.size, fmpq(1)), stored[:-1]])
        Ld = np.array([L[k] * np.roll(pivots, k) for k in range(reach + 1)])
        scales = _exactly(1 / np.where(self.norms > 0, self.norms, 1))
        diagonal = H[reach] * (1 - rational(least)) - (Ld * L).sum(axis=0)
        margin = diagonal * scales
        for k in range(1, reach + 1):
            product = (Ld[k:] * np.roll(L[:-k], k, axis=1)).sum(axis=0)
            sizes = abs(H[reach - k] - product)
            # Entry (i, i − k) of E counts against row i, and its mirror image against row i − k.
            margin -= sizes * np.roll(scales, k) + np.roll(sizes * scales, -k)
        return bool((margin >= 0).all() and (pivots >= 0).all())


class BandDuals:
    """The solution of one pattern after another. The factor is kept up to the first place that has changed."""

    def __init__(self, data: BandFloats) -> None:
        self.data = data
        self._states: IntArray = np.full(data.size, ABSENT, dtype=np.int8)
        self._lower, self._work = data.room()
        # These are indexed [column, HIGH or LOW or SIZE, place]. u is a view of the middle of a margin of zeros.
        self._rest = np.empty((2, 3, data.size))
        self._padded = np.zeros((2, 2, data.size + 2 * data.reach))
        self._u = self._padded[:, :, data.reach : data.reach + data.size]
        self._norms = np.where(data.norms == 0, 1, data.norms)

    def solve(self, states: IntArray) -> None:
        """Find the duals, and from their residual the `_energy` that bounds every error (Lemma 11.3)."""
        data, rest = self.data, self._rest
        first_change = int(np.argmax(states != self._states))
        kernels.factorise(data.H, states, first_change, self._lower, self._work)
        self._states = states.copy()
        # With u = ±λ on the support and 0 elsewhere, Db − Hu is the right side for the inactive places.
        self._u[:] = 0
        self._u[1, HIGH] = states * (states != ABSENT)
        kernels.subtract(data.H, data.load, self._padded, rest)
        kernels.solve(self._lower, states, rest, self._padded)
        # What is left of Db − Hu is the residual at an inactive place, and Dθ at the others.
        kernels.subtract(data.H, data.load, self._padded, rest)
        self._own = pair_error(rest[:, HIGH], rest[:, SIZE], 2 * data.reach + 1)
        inactive = states == 0
        residuals = (np.abs(rest[:, HIGH]) + self._own) * (inactive / self._norms)
        largest = residuals.max(axis=1, keepdims=True)
        self._energy = band_energy(largest, int(inactive.sum()), data.least)

    def slacks(self) -> tuple[FloatArray, FloatArray]:
        """The slacks as [column, side, place], and their errors. The unused ones are 1."""
        states = self._states
        high, low = self._u[:, HIGH], self._u[:, LOW]
        weight = np.array([[0.0], [1.0]])
        # An inactive place has λ − u and λ + u.
        values = np.empty((2, 2, len(states)))
        values[:, 0] = (weight - high) - low
        values[:, 1] = (weight + high) + low
        errors = band_dual_error(values, self._energy[:, None], self.data.least, self._norms)
        # The others have the constant 1,
        others = np.flatnonzero(states)
        values[:, :, others] = 1 - weight[:, None]
        errors[:, :, others] = 0
        # but for the first slack of a row of the support, which is its sign times Dθ.
        support = others[states[others] != ABSENT]
        values[:, 0, support] = self._rest[:, HIGH, support] * states[support]
        errors[:, 0, support] = band_primal_error(self._own[:, support], self._energy, self._norms[support])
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


def _power_near(values: ExactArray) -> Fraction:
    return Fraction(2) ** magnitude(fraction(abs(values).max()) or 1)


def _exactly(values: FloatArray) -> FmpqArray:
    return np.array([fmpq(*value.as_integer_ratio()) for value in values.ravel().tolist()]).reshape(values.shape)


def _double_doubles(values: FmpqArray) -> FloatArray:
    """The nearest float to each rational, which is NaN unless moderate, and the nearest to what that leaves."""
    high = guarded(values)
    return np.array([high, floats(values - _exactly(np.nan_to_num(high)))])
