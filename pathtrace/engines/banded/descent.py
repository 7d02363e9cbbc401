"""The path of a banded problem, as its one weight λ falls from infinity. A step takes O(n) operations.

Floats find a weight just below the next knot, and prove nearly every slack positive there. Those were not negative
at the last knot, so they play no part. If one slack is left, it names the knot. Otherwise the few that are left are
solved exactly, each from its own block, and pivoting among them finds the next pattern.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
from flint import fmpq

from pathtrace.arithmetic.algebraic import rational, sign
from pathtrace.arithmetic.arrays import IntArray
from pathtrace.arithmetic.rationals import fraction, nearest_float
from pathtrace.certify import shadow
from pathtrace.certify.homotopy import affine_error, root_error
from pathtrace.certify.model import guarded, rounding_error
from pathtrace.certify.signals import knot_error
from pathtrace.engines.line.homotopy import from_light_end
from pathtrace.enumeration.records import Path, PathLog, Run
from pathtrace.programs.band import BandLaws
from pathtrace.programs.band_duals import BandDuals, BandFloats
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import leading_signs
from pathtrace.programs.pivoting import optimal_pattern
from pathtrace.programs.slacks import sign_beyond
from pathtrace.programs.trends import Trend


def trace_trend(trend: Trend, program: BoxProgram, run: Run) -> Path:
    """The path of a program that has this structure."""
    line, anchor, falls = from_light_end(program)
    low, slope = line.weights[:, 0]
    descent = _BandDescent(trend.exact_laws, None if run.exact else trend.floats)
    descent.fall_to(low + slope * line.hi[0], through=True)
    descent.fallbacks = 0  # only those within the domain count
    before = descent.pattern
    log = PathLog(before)
    run.span = lambda pieces: log.descent(anchor, falls).span(pieces, *program.ends, from_lo=falls)
    while knot := descent.step(low, through=False):
        after = descent.pattern
        tau, radius = knot.along(low, slope)
        log.add(tau, radius, before, after)
        zeros = int((after == 0).sum())
        run.found(len(log.knots) + 1, len(log.knots) / (len(log.knots) + zeros))
        before = after
    run.steps += len(log.knots) + 1
    run.fallbacks += descent.fallbacks
    return log.descent(anchor, falls)


def trend_pattern(trend: Trend, weight: Fraction) -> IntArray:
    """The optimal pattern at one weight."""
    band = trend.band
    descent = _BandDescent(trend.exact_laws, trend.floats)
    if weight:
        descent.fall_to(weight, through=False)
    else:  # θ = b
        descent.states[band.starts] = [sign(load) for load in band.load[band.starts]]
    return descent.pattern


class _Knot(NamedTuple):
    """A weight within a radius of a float, both in some unit, with a way to find it exactly."""

    exact: Callable[[], fmpq]
    near: float = np.nan
    radius: float = 0
    unit: Fraction = Fraction(1)

    def along(self, low: Fraction, slope: Fraction) -> tuple[float, float]:
        """The τ at which the weight is low + τ · slope, and its radius."""
        start, rate = guarded(np.array([low, slope]) / self.unit)
        tau = (guarded(self.near) - start) / rate
        radius = knot_error(self.near, self.radius, rate)
        if np.isfinite(tau + radius):
            return float(tau), float(radius)
        tau = nearest_float((fraction(self.exact()) - low) / slope)
        return tau, rounding_error(tau, 1)


class _BandDescent:
    """Between steps, the states are optimal on an interval just below the last knot."""

    def __init__(self, laws: BandLaws, floats: BandFloats | None) -> None:
        self.band, self.laws = laws.band, laws
        self.fallbacks = 0
        self.states = self.band.states(np.zeros(len(self.band.b), dtype=np.int8))
        self.floats = None if floats is None else BandDuals(floats)

    @property
    def pattern(self) -> IntArray:
        pattern = np.zeros(len(self.states), dtype=np.int8)
        pattern[: len(self.band.starts)] = self.states[self.band.starts]
        return pattern

    def fall_to(self, floor: Fraction, *, through: bool) -> None:
        while self.step(floor, through=through):
            pass

    def step(self, floor: Fraction, *, through: bool) -> _Knot | None:
        """Pass the next knot above the floor, or `through` one that is on it, if there is one."""
        if self.floats is None:
            knot = self._exact_step(self.states, self.band.starts, floor, through)
            return None if knot is None else _Knot(lambda: knot)
        before = self.states.copy()
        with np.errstate(all="ignore"):
            found = self._float_step(self.floats, floor, through)
        shadow.check("a knot of a band", partial(self._agrees, before, found, floor, through))
        return found

    def _float_step(self, floats: BandDuals, floor: Fraction, through: bool) -> _Knot | None:
        """As `step`. Each slack is a + λb, and is not negative at the last knot.

        So one that is proved positive at a lower weight is positive all the way down to it. We take the lower end
        of the interval around the greatest root, or the floor if that root is not proved to lie above it. Only the
        slacks that are left `unclear` can give the next knot.
        """
        floats.solve(self.states)
        (a, b), (a_error, b_error) = floats.slacks()
        unit = floats.data.unit
        roots = np.where(b > 2 * b_error, -a / b, 0)
        side, place = divmod(int(roots.argmax()), len(self.states))
        root = roots[side, place]
        radius = root_error(root, b[side, place], a_error[side, place], b_error[side, place])
        bottom = float(guarded(floor / unit))
        is_above = root > 0 and root - radius > bottom + rounding_error(bottom, 2)
        below = root - radius if is_above else bottom
        unclear = ~(a + below * b > affine_error(a, b, a_error, b_error, below))
        unclear[side, place] |= is_above
        count = np.count_nonzero(unclear)
        if count == 0:
            return None
        if count == 1 and is_above:
            exact = partial(self._next_knot, self.states.copy(), np.array([place]))
            self.states[place] = sign_beyond(int(self.states[place]), side)
            return _Knot(exact, root, radius, unit)
        self.fallbacks += 1
        knot = self._exact_step(self.states, np.flatnonzero(unclear.any(axis=0)), floor, through)
        return None if knot is None else _Knot(lambda: knot)

    def _next_knot(self, states: IntArray, places: IntArray) -> fmpq:
        """The greatest weight at which a slack of these places turns negative, or 0."""
        return max((fmpq(-a) / b for a, b in self.laws.slacks(states, places).tolist() if a < 0), default=fmpq(0))

    def _exact_step(self, states: IntArray, places: IntArray, floor: Fraction, through: bool) -> fmpq | None:
        """Change the states at the next knot, where only these places can have a slack that vanishes.

        Every other slack is positive at the knot, and so just below it. Pivoting among the tied places alone therefore
        finds the states that are optimal at λ = knot − ε.
        """
        knot = self._next_knot(states, places)
        if knot < rational(floor) or (knot == rational(floor) and not through):
            return None
        below = np.array([[1, 0], [knot, -1]], dtype=object)  # (1, λ) at the knot, and its change as λ falls
        vanishes = self.laws.slacks(states, places) @ below[:, 0] == 0
        tied = places[vanishes.reshape(-1, 2).any(axis=1)]

        def signs(trial: IntArray) -> IntArray:
            states[tied] = trial
            return leading_signs(self.laws.slacks(states, tied) @ below)

        states[tied] = optimal_pattern(states[tied], signs)
        return knot

    def _agrees(self, before: IntArray, found: _Knot | None, floor: Fraction, through: bool) -> bool:
        """Whether the exact step from the states `before` gives the same knot and the same states."""
        knot = self._exact_step(before, self.band.starts, floor, through)
        if knot is None or found is None:
            return knot is None and found is None
        is_near = np.isnan(found.near) or abs(fraction(knot) / found.unit - Fraction(found.near)) <= found.radius
        return bool(is_near and knot == found.exact() and np.array_equal(before, self.states))
