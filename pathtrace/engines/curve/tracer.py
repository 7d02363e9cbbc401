"""A segment along which ρ varies. Its knots are algebraic numbers, and a pattern may come back.

Between steps the state is a pattern and a rational t, just after which that pattern is optimal.
"""

from fractions import Fraction
from functools import partial
from itertools import pairwise

import numpy as np

from pathtrace.arithmetic.algebraic import Root, between, roots_inside
from pathtrace.arithmetic.arrays import Array, FloatArray, IntArray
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
    ends = sorted(program.rho[0] + program.rho[1] * t for t in (program.lo[0], program.hi[0]))
    bands = slabs.cut(program, ends[0], ends[1], exact=run.exact)
    edges = sorted({(rho - program.rho[0]) / program.rho[1] for band in bands for rho in band})
    tracer = _CurveTracer(program, run)
    run.span = lambda pieces: tracer.log.path(tracer.anchor).span(pieces, *program.ends, from_lo=True)
    for start, stop in pairwise(edges):
        tracer.cross(start, stop)
    return tracer.log.path(tracer.anchor, np.array(tracer.pieces))


class ExactCurve:
    """The exact step."""

    def __init__(self, program: BoxProgram) -> None:
        self.program, self.laws = program, CurvedLaws(program)

    def signs_after(self, pattern: IntArray, where: Root) -> IntArray:
        return np.array([where.sign_beside(on_line(s, self.program).numer(), 1) for s in self.laws(pattern).slacks])

    def pattern_after(self, guess: IntArray, where: Root) -> IntArray:
        return optimal_pattern(guess, lambda pattern: self.signs_after(pattern, where))

    def first_root(self, pattern: IntArray, start: Root, stop: Root, *, crossing: bool) -> Root:
        """The first root of a slack strictly between two points, or else the second of them.

        With `crossing`, only roots after which the slack is negative count: a touch is no knot.
        """
        for slack in self.laws(pattern).slacks:
            polynomial = on_line(slack, self.program).numer()
            found = roots_inside(polynomial, start, stop)
            stop = next((root for root in found if not crossing or root.sign_beside(polynomial, 1) < 0), stop)
        return stop


class _CurveTracer:
    def __init__(self, program: BoxProgram, run: Run) -> None:
        self.program, self.run, self.exact = program, run, ExactCurve(program)
        self.anchor = program.hi[0] if program.rho[1] < 0 else program.lo[0]
        self.pattern, self.t = patterns_at(program, program.lo[None], exact=run.exact)[0], program.lo[0]
        self.log, self.regions, self.pieces = PathLog(self.pattern), {self.pattern.tobytes(): 0}, [0]

    def cross(self, start: Fraction, stop: Fraction) -> None:
        """Trace to the end of a slab, or beyond it."""
        floats = None if self.run.exact else _Slab(self.program, start, stop)
        (lo,), (hi,) = self.program.lo, self.program.hi
        while self.t < stop:
            self.run.steps += 1
            if floats is not None and (step := floats.step(self.pattern, self.t)) is not None:
                shadow.check("a knot", partial(self._agrees, *step))
                pattern, before, self.t = step
                if pattern is not self.pattern:
                    knot = nearest_float((before + self.t) / 2 - self.anchor)
                    self._turn(pattern, knot, nearest_float(self.t - before))
            else:
                self.run.fallbacks += not self.run.exact
                self.t = self._exact_step()
            self.run.found(len(self.regions), float((self.t - lo) / (hi - lo)))

    def _exact_step(self) -> Fraction:
        """Pass the next knot, in whichever slab it lies."""
        end = Root.of(self.program.hi[0])
        knot = self.exact.first_root(self.pattern, Root.of(self.t), end, crossing=True)
        if knot is end:
            return self.program.hi[0]
        self._turn(self.exact.pattern_after(self.pattern, knot), float(knot.minus(self.anchor)), 0.0)
        return between(knot, self.exact.first_root(self.pattern, knot, end, crossing=False))

    def _agrees(self, pattern: IntArray, before: Fraction, after: Fraction) -> bool:
        """Whether the exact step is the one that floats took."""
        end = Root.of(after)
        knot = self.exact.first_root(self.pattern, Root.of(self.t), end, crossing=True)
        if pattern is self.pattern or knot is end:
            return pattern is self.pattern and knot is end
        is_last = self.exact.first_root(pattern, knot, end, crossing=True) is end
        is_next = np.array_equal(self.exact.pattern_after(self.pattern, knot), pattern)
        return Root.of(before) < knot and is_next and is_last

    def _turn(self, pattern: IntArray, knot: float, radius: float) -> None:
        self.log.add(knot, radius + rounding_error(knot, 2), self.pattern, pattern)
        self.pattern = pattern
        self.pieces.append(self.regions.setdefault(pattern.tobytes(), len(self.regions)))


class _Slab:
    """The float step on t = middle + half · x, where the weight is weight + rise · x."""

    def __init__(self, program: BoxProgram, start: Fraction, stop: Fraction) -> None:
        self.program, self.stop, self.middle, self.half = program, stop, (start + stop) / 2, (stop - start) / 2
        local = program.along([self.middle], [self.half])
        (self.weight, self.rise), self.rho = guarded(local.weights[:, 0]), guarded(local.rho)
        self.weights = program.rounded_weights(np.array([[0.0], [1.0]]))
        self._last: tuple[Array, tuple[Array, Array, Array]] | None = None

    def _slacks(self, pattern: IntArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Each slack's terms, its error, and a bound on its second derivative."""
        if self._last is None or self._last[0] is not pattern:
            series = expand(self.program, pattern[None], self.weights, self.rho[0], self.rho[1], slabs.TERMS)
            a, b = series.slacks[0, :, 0], series.slacks[0, :, 1]
            terms, powers = np.zeros((len(a), slabs.TERMS + 1)), np.arange(slabs.TERMS + 1)
            terms[:, :-1] = a + self.weight * b
            terms[:, 1:] += self.rise * b
            errors = segment_error(series.slacks[0], series.errors[0], self.weight, self.rise)
            self._last = pattern, (terms, errors, np.abs(terms) @ (powers * (powers - 1)))
        return self._last[1]

    def step(self, pattern: IntArray, t: Fraction) -> tuple[IntArray, Fraction, Fraction] | None:
        """The next pattern and a bracket of its knot, or the same pattern at the slab's end; None when in doubt."""
        x = nearest_float((t - self.middle) / self.half)
        if not np.isfinite(self._slacks(pattern)[1]).all():
            return None
        slack, before, after = kernels.march(*self._slacks(pattern), x)
        if slack < 0:
            return (pattern, self.stop, self.stop) if slack == kernels.CLEAR else None
        # The flipped entry's new slack is a negative multiple of its old one, so it needs no check.
        beyond, (plus, minus) = flipped(pattern, slack), slacks_of(entry_of(slack))
        mirror = minus if pattern[entry_of(slack)] < 0 else plus
        if not kernels.positive_on(*self._slacks(beyond), before, after, mirror):
            return None
        return beyond, self.middle + self.half * Fraction(before), self.middle + self.half * Fraction(after)
