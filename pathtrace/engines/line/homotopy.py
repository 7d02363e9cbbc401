"""The homotopy: one dimension, at fixed ρ.

The coordinate τ falls to 0 at the end with the smaller weights, so that knots which crowd there keep their digits.
Between steps, the pattern is optimal on an interval just below the last knot. Each step is tried in floats, then
with refined floats if the block is large, and last in integers.
"""

from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import BoolArray, IntArray, RationalArray
from pathtrace.arithmetic.rationals import nearest_float
from pathtrace.arithmetic.simplex import interior_point
from pathtrace.certify import shadow
from pathtrace.certify.model import rounding_error
from pathtrace.engines.line import kernels, precise
from pathtrace.engines.line.floats import float_steps
from pathtrace.enumeration.records import Path, PathLog, Run
from pathtrace.errors import MIN_NORM, Columns, InputError, NotUniqueError
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import AffineLaws, Law, by_zero, leading_signs, zero_of
from pathtrace.programs.form import Form
from pathtrace.programs.pivoting import optimal_pattern
from pathtrace.programs.slacks import entry_of, side_of


def trace_line(program: BoxProgram, run: Run) -> Path:
    """The pieces of a one-dimensional program with constant ρ."""
    line, anchor, falls = from_light_end(program)
    descent = _Descent(line, run)
    if not descent.holds_at(line.hi[0]):  # a whole ray starts from the empty pattern
        above_the_line = line.along(line.hi, [1])
        descent.start_from(pattern_at_end(above_the_line, run.exact))
    log = PathLog(descent.pattern)
    run.span = lambda pieces: log.descent(anchor, falls).span(pieces, *program.ends, from_lo=falls)
    descent.descend(log)
    _LAST_END[line.form] = _End(line.weights[0], line.rho[0], descent.pattern.copy())
    return log.descent(anchor, falls)


class LightEnd(NamedTuple):
    """A program in terms of the distance τ from the end at which its weights are smaller."""

    line: BoxProgram
    anchor: Fraction  # that end, in t
    falls: bool  # whether the weights fall as t grows, so that it is the last end


def from_light_end(program: BoxProgram) -> LightEnd:
    falls = program.weights[1].sum() < 0
    end = program.hi if falls else program.lo
    line = program.along(end, [-1 if falls else 1], program.hi[0] - program.lo[0])
    return LightEnd(line, end[0], falls)


def pattern_at_end(program: BoxProgram, exact: bool, *, unique: bool = False) -> IntArray:
    """A pattern that is optimal at τ = 0, found by scaling the weights there down from infinity.

    Entries with no weight there are reported as 0. With `unique`, a second minimiser at τ = 0 is an error.
    """
    weights = program.weights[[0, 0]]  # (1 + τ) times those at the end
    if program.form.positive:
        weights[1, weights[1] == 0] = Fraction(1)
    ray = replace(program, weights=weights, rho=program.rho * [1, 0])
    descent = None if exact else _resumed(ray)
    if descent is None:
        descent = _Descent(ray, Run(exact=exact), approaching=True)
        if program.form.positive and not program.form.penalised.all():
            descent.start_at_infinity()
    descent.descend(PathLog(descent.pattern))
    _LAST_END[ray.form] = _End(ray.weights[0], ray.rho[0], descent.pattern.copy())
    if unique and not descent.holds_at(Fraction(0)):
        descent.require_unique(descent.laws(descent.pattern).slacks[:, 0] == 0)
    return descent.pattern


class _End(NamedTuple):
    weights: RationalArray
    rho: Fraction
    pattern: IntArray


# Where each form's last descent stopped. One to smaller weights on the same ray can start there.
_LAST_END: "WeakKeyDictionary[Form, _End]" = WeakKeyDictionary()


def _resumed(ray: BoxProgram) -> "_Descent | None":
    """The descent from the last end, if that lies on this ray of one weight, and floats prove its pattern there."""
    last, wanted = _LAST_END.get(ray.form), ray.weights[0]
    if last is None or last.rho != ray.rho[0] or not len(last.weights) == len(wanted) == 1:
        return None
    if not 0 < wanted[0] <= last.weights[0] or (ray.form.positive and not ray.form.penalised.all()):
        return None
    descent = _Descent(ray, Run(), approaching=True)
    descent.pattern[:] = last.pattern
    return descent if descent.holds_at(last.weights[0] / wanted[0] - 1) else None


class _Descent:
    """One pass down τ.

    If it is only `approaching` τ = 0, it starts at infinity, and may pass weights where the minimiser is not unique.
    """

    def __init__(self, line: BoxProgram, run: Run, *, approaching: bool = False) -> None:
        self.line = line
        self.run = run
        self.approaching = approaching
        self.may_be_singular = line.rho[0] == 0 and not line.form.definite
        self.pattern = np.zeros(line.form.size, dtype=np.int8)
        if self.may_be_singular and line.free.sum() > line.form.rank:
            raise self._not_unique(np.flatnonzero(line.free))
        self.floats = None if run.exact else float_steps(line, self.pattern)

    @cached_property
    def _laws(self) -> AffineLaws:
        return AffineLaws(self.line)

    def laws(self, pattern: IntArray) -> Law:
        try:
            return self._laws(pattern)
        except ZeroDivisionError:
            raise self._not_unique(self.line.support(pattern)) from None

    def holds_at(self, tau: Fraction) -> bool:
        """Whether floats prove every slack positive at τ."""
        holds = self.floats is not None and (
            self.floats.holds_at(tau) or precise.holds_at(self.line, self.pattern, tau)
        )
        shadow.check("a pattern", lambda: not holds or (self.laws(self.pattern).slacks @ [1, tau] >= 0).all())
        return holds

    def start_from(self, guess: IntArray) -> None:
        """Take a pattern that is optimal at the top of the line, and make it the one just below."""
        self.pattern[:] = guess
        if not self.holds_at(self.line.hi[0]):
            self.pattern[:] = self._pattern_below(self.pattern, self.line.hi[0])

    def start_at_infinity(self) -> None:
        """Entries that are bounded but have no weight can be in the support however large τ is."""
        self.pattern[:] = optimal_pattern(self.pattern, lambda trial: leading_signs(self.laws(trial).slacks[:, ::-1]))

    def descend(self, log: PathLog) -> None:
        """Log every knot down to τ = 0."""
        top = nearest_float(self.line.hi[0])
        has_ended = False
        while not has_ended:
            known = len(log.knots)
            has_ended = self._advance(log)
            self.run.steps += len(log.knots) - known
            done = 1 - log.knots[-1] / top if log.knots and top else 0
            self.run.found(len(log.knots) + 1, done)
        self.run.steps += 1

    def _advance(self, log: PathLog) -> bool:
        """Take the steps that floats can, or else one precise or exact step. Returns whether no knot is left."""
        known = len(log.knots)
        before = self.pattern.copy()
        outcome = self.floats.advance(log) if self.floats else kernels.DOUBT
        if outcome == kernels.DOUBT and self.floats and len(log.knots) == known:
            outcome = self._precise_step(log)
        shadow.check("a knot", partial(self._agrees, before, log, known, outcome))
        if outcome != kernels.DOUBT or len(log.knots) > known:
            return outcome == kernels.END
        if not self.run.exact:
            self.run.fallbacks += 1
        return not self._exact_step(log)

    def _precise_step(self, log: PathLog) -> int:
        """Go to the next knot if refinement proves it, and report as the kernel does."""
        near = log.knots[-1] if log.knots else nearest_float(self.line.hi[0])
        found = precise.next_knot(self.line, self.pattern, near)
        if found is None or found.slack < 0:
            return kernels.DOUBT if found is None else kernels.END
        before, entry = self.pattern.copy(), entry_of(found.slack)
        self.pattern[entry] = 0 if before[entry] else side_of(found.slack)
        log.add(found.root, found.radius, before, self.pattern)
        return kernels.PAUSED

    def _exact_step(self, log: PathLog) -> bool:
        """Go to the next knot, if there is one."""
        if not self.approaching:
            self.require_unique((self.laws(self.pattern).slacks == 0).all(axis=1))
        knot = self._next_knot(self.pattern)
        if knot is None:
            return False
        after = self._pattern_below(self.pattern, knot)
        rounded = nearest_float(knot)
        log.add(rounded, rounding_error(rounded, 1), self.pattern, after)
        self.pattern[:] = after
        return True

    def _next_knot(self, pattern: IntArray) -> Fraction | None:
        """The largest root of the slacks that are negative at τ = 0. The others cannot change sign above it."""
        slacks = self.laws(pattern).slacks
        crossing = slacks[slacks[:, 0] < 0]
        return zero_of(max(crossing, key=by_zero)) if len(crossing) else None

    def _agrees(self, before: IntArray, log: PathLog, known: int, outcome: int) -> bool:
        """Whether the exact step from a pattern is the one, if any, that floats took."""
        if len(log.knots) == known and outcome != kernels.END:
            return True
        if (self.laws(before).slacks == 0).all(axis=1).any():
            return False
        knot = self._next_knot(before)
        if knot is None or outcome == kernels.END:
            return knot is None and outcome == kernels.END
        is_near = abs(knot - Fraction(log.knots[-1])) <= log.radii[-1]
        return is_near and np.array_equal(self._pattern_below(before, knot), self.pattern)

    def _pattern_below(self, pattern: IntArray, tau: Fraction) -> IntArray:
        """The pattern at τ − ε. There a slack has the sign of its value at τ, or else that of minus its slope."""
        just_below = np.array([[tau.denominator, 0], [tau.numerator, -1]], dtype=object)

        def signs(trial: IntArray) -> IntArray:
            return leading_signs(self.laws(trial).slacks @ just_below)

        return optimal_pattern(pattern, signs, singly=self.may_be_singular)

    def require_unique(self, vanishing: BoolArray) -> None:
        """Refuse if the minimiser is not unique where these slacks vanish.

        Two minimisers differ by a null vector of Q. It may move the rest of the support freely, each entry whose slack
        vanishes only in the direction of its sign, and no other entry. With the rest eliminated and the signs taken
        out, it is a null vector v ≥ 0 of a Schur complement. That matrix is positive semidefinite, so it has no such
        vector just when it maps some y ≥ 0 above 0 (Ville's theorem).
        """
        tight = np.flatnonzero(vanishing)
        if not self.may_be_singular or not len(tight):
            return
        entries = entry_of(tight)
        signs = np.where(self.pattern[entries], self.pattern[entries], side_of(tight))
        rest = np.setdiff1d(self.line.support(self.pattern), entries)
        exact = self.line.form.exact
        rows, rest_rows = exact.rows(entries), exact.rows(rest)
        solved, scale = matrices.solve(rest_rows[:, rest], rest_rows[:, entries])
        schur = rows[:, entries] * scale - rows[:, rest] @ solved
        inequalities = np.zeros((len(tight) + 1, len(tight) + 1), dtype=object)
        inequalities[:-1, 1:] = schur * np.outer(signs, signs).astype(object)
        inequalities[-1, 0] = 1  # the row 1 > 0 bounds the depth that the simplex method raises
        if interior_point(inequalities) is None:
            raise self._not_unique(np.union1d(rest, entries))

    def _not_unique(self, entries: IntArray) -> InputError:
        return NotUniqueError(
            "the minimiser is not unique at alpha2 = 0: ",
            Columns(self.line.form.dependent(entries)),
            " of A are linearly dependent (after centring, if there is an intercept). "
            "Drop one of them, take alpha2 > 0, or ask for the minimiser of least norm with ",
            MIN_NORM,
        )
