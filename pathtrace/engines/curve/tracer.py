"""A segment along which ρ varies. Its knots are algebraic numbers, and a pattern may come back.

Between steps the state is a pattern and a rational t, just after which that pattern is optimal.
"""

from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.algebraic import Root, between, roots_inside
from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.rationals import nearest_float
from pathtrace.certify import shadow
from pathtrace.certify.model import guarded, rounding_error
from pathtrace.certify.polynomials import segment_error
from pathtrace.engines.curve import kernels
from pathtrace.engines.pointwise.solutions import patterns_at
from pathtrace.enumeration.records import Path, PathLog, Run
from pathtrace.programs import slabs
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import CurvedLaws, on_line
from pathtrace.programs.float_laws import expand
from pathtrace.programs.pivoting import optimal_pattern
from pathtrace.programs.slacks import entry_of, flipped, slacks_of


def trace_curve(program: BoxProgram, run: Run) -> Path:
    """The pieces of a one-dimensional program with a common weight and a varying ρ."""
    constant, slope = program.rho
    least, most = sorted(constant + slope * t for t in program.ends)
    edges = {rho for slab in slabs.cut(program, least, most, exact=run.exact) for rho in slab}
    tracer = _CurveTracer(program, run)
    run.span = lambda pieces: tracer.log.path(tracer.anchor).span(pieces, *program.ends, from_lo=True)
    for start, stop in pairwise(sorted((rho - constant) / slope for rho in edges)):
        tracer.cross(start, stop)
    return tracer.log.path(tracer.anchor, np.array(tracer.pieces))


class ExactCurve:
    """The exact step. Each slack is a polynomial in t, up to a positive factor, and its roots are isolated."""

    def __init__(self, program: BoxProgram) -> None:
        self.program = program
        self.laws = CurvedLaws(program)

    def signs_after(self, pattern: IntArray, where: Root) -> IntArray:
        """The sign of each slack just after a point."""
        polynomials = (on_line(slack, self.program).numer() for slack in self.laws(pattern).slacks)
        return np.array([where.sign_beside(polynomial, 1) for polynomial in polynomials])

    def pattern_after(self, guess: IntArray, where: Root) -> IntArray:
        return optimal_pattern(guess, lambda pattern: self.signs_after(pattern, where))

    def first_root(self, pattern: IntArray, start: Root, stop: Root, *, crossing: bool) -> Root:
        """The first root of a slack strictly between two points, or else the second of them.

        With `crossing`, only roots after which the slack is negative count: a touch is no knot.
        """
        for slack in self.laws(pattern).slacks:
            polynomial = on_line(slack, self.program).numer()
            for root in roots_inside(polynomial, start, stop):
                if not crossing or root.sign_beside(polynomial, 1) < 0:
                    stop = root
                    break
        return stop


class _FloatStep(NamedTuple):
    """One knot lies between `before` and `after`, and `pattern` holds from it to `after`.

    Where the slab has no knot left, the pattern is None, and both are the end of the slab.
    """

    pattern: IntArray | None
    before: Fraction
    after: Fraction


class _CurveTracer:
    """The path so far. `regions` numbers the patterns that it has met, and `pieces` has that number for each piece."""

    def __init__(self, program: BoxProgram, run: Run) -> None:
        self.program = program
        self.run = run
        self.exact = ExactCurve(program)
        self.lo, self.hi = program.ends
        self.anchor = self.hi if program.rho[1] < 0 else self.lo
        self.t = self.lo
        self.pattern = patterns_at(program, program.lo[None], exact=run.exact)[0]
        self.log = PathLog(self.pattern)
        self.regions = {self.pattern.tobytes(): 0}
        self.pieces = [0]

    def cross(self, start: Fraction, stop: Fraction) -> None:
        """Trace to the end of a slab, or beyond it."""
        floats = None if self.run.exact else _Slab(self.program, start, stop)
        while self.t < stop:
            self.run.steps += 1
            step = floats.step(self.pattern, self.t) if floats else None
            if step is not None:
                self._take(step)
            else:
                self.run.fallbacks += not self.run.exact
                self._exact_step()
            self.run.found(len(self.regions), float((self.t - self.lo) / (self.hi - self.lo)))

    def _take(self, step: _FloatStep) -> None:
        shadow.check("a knot", partial(self._agrees, step))
        if step.pattern is not None:
            middle = (step.before + step.after) / 2
            self._log_knot(step.pattern, nearest_float(middle - self.anchor), nearest_float(step.after - step.before))
        self.t = step.after

    def _exact_step(self) -> None:
        """Pass the next knot, in whichever slab it lies, and stop at a rational t before any further root."""
        end = Root.of(self.hi)
        knot = self.exact.first_root(self.pattern, Root.of(self.t), end, crossing=True)
        if knot is end:
            self.t = self.hi
            return
        self._log_knot(self.exact.pattern_after(self.pattern, knot), float(knot.minus(self.anchor)), 0.0)
        self.t = between(knot, self.exact.first_root(self.pattern, knot, end, crossing=False))

    def _agrees(self, step: _FloatStep) -> bool:
        """Whether the exact step is the one that floats took."""
        end = Root.of(step.after)
        knot = self.exact.first_root(self.pattern, Root.of(self.t), end, crossing=True)
        if step.pattern is None or knot is end:
            return step.pattern is None and knot is end
        is_last = self.exact.first_root(step.pattern, knot, end, crossing=True) is end
        is_next = np.array_equal(self.exact.pattern_after(self.pattern, knot), step.pattern)
        return Root.of(step.before) < knot and is_next and is_last

    def _log_knot(self, pattern: IntArray, knot: float, radius: float) -> None:
        """Note a knot, measured from the anchor, and the pattern after it."""
        self.log.add(knot, radius + rounding_error(knot, 2), self.pattern, pattern)
        self.pattern = pattern
        self.pieces.append(self.regions.setdefault(pattern.tobytes(), len(self.regions)))


class _SlabSlacks(NamedTuple):
    """Each slack's terms in x, its error by Lemma 6.3, and a bound on its polynomial's second derivative."""

    terms: FloatArray
    errors: FloatArray
    bends: FloatArray


class _Slab:
    """The float step on t = middle + half · x for |x| ≤ 1, where the weight is weight + rise · x."""

    def __init__(self, program: BoxProgram, start: Fraction, stop: Fraction) -> None:
        self.program = program
        self.stop = stop
        self.middle, self.half = (start + stop) / 2, (stop - start) / 2
        local = program.along([self.middle], [self.half])
        self.weight, self.rise = guarded(local.weights[:, 0])
        self.rho, self.rho_rise = guarded(local.rho)
        # About a weight of 0, and along a unit of it, so that each slack is a(x) + weight · b(x).
        self.weights = program.rounded_weights(np.array([[0.0], [1.0]]))
        self._last: tuple[IntArray, _SlabSlacks] | None = None

    def step(self, pattern: IntArray, t: Fraction) -> _FloatStep | None:
        """The step from t, or None when in doubt.

        One slack has one root in a bracket, and the others are positive up to its end. So one entry flips there. The
        new pattern's slacks must be positive on the whole bracket, or a second knot could hide in it.
        """
        slacks = self._slacks(pattern)
        if not np.isfinite(slacks.errors).all():
            return None
        slack, before, after = kernels.march(*slacks, nearest_float((t - self.middle) / self.half))
        if slack == kernels.DOUBT:
            return None
        if slack == kernels.CLEAR:
            return _FloatStep(None, self.stop, self.stop)
        beyond = flipped(pattern, slack)
        # The flipped entry's new slack is a negative multiple of its old one, so it needs no check.
        plus, minus = slacks_of(entry_of(slack))
        mirror = minus if pattern[entry_of(slack)] < 0 else plus
        if not kernels.positive_on(*self._slacks(beyond), before, after, mirror):
            return None
        return _FloatStep(beyond, self._t_at(before), self._t_at(after))

    def _t_at(self, x: float) -> Fraction:
        return self.middle + self.half * Fraction(x)

    def _slacks(self, pattern: IntArray) -> _SlabSlacks:
        """The last pattern's are kept, since each step starts with the pattern that the one before has checked."""
        if self._last is None or self._last[0] is not pattern:
            self._last = pattern, self._expanded(pattern)
        _, slacks = self._last
        return slacks

    def _expanded(self, pattern: IntArray) -> _SlabSlacks:
        series = expand(self.program, pattern[None], self.weights, self.rho, self.rho_rise, slabs.TERMS)
        a, b = series.slacks[0, :, 0], series.slacks[0, :, 1]
        terms = np.zeros((len(a), slabs.TERMS + 1))
        terms[:, :-1] = a + self.weight * b
        terms[:, 1:] += self.rise * b
        errors = segment_error(series.slacks[0], series.errors[0], self.weight, self.rise)
        powers = np.arange(slabs.TERMS + 1)
        return _SlabSlacks(terms, errors, np.abs(terms) @ (powers * (powers - 1)))
