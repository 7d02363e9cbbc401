"""The solution of a pattern's equations, in floats with proven radii, and then to many more digits.

For an estimate y, the *excess* is c − (Q + ρ diag(ridge)) y − pattern · w. On the support it is the residual, whose
length bounds every error once the block's least eigenvalue is bounded (Lemma 9.5). Off the support it is the dual.
The first excess is computed in floats. Later ones are computed in integers, so that each round of iterative
refinement gains about as many digits as the first solve had. An *enclosure* is y on the support and the dual off it,
in the units of the rounded form, with a row for each point.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import ratios
from pathtrace.certify import queries
from pathtrace.certify.balls import Ball
from pathtrace.certify.forms import penalty_error
from pathtrace.certify.model import is_moderate, rounding_error
from pathtrace.programs.blocks import ScaledBlock
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.float_laws import expand
from pathtrace.programs.points import Points

# These only steer: the rounds before an exact solve is tried, and the bits that a round keeps of its correction.
_ROUNDS = 4
_BITS = 56
# A form is wide if it has so many times the entries of the support.
_WIDE = 4


class _KeptBlock(NamedTuple):
    support: bytes
    rho: float
    block: ScaledBlock


_LAST_BLOCK: "WeakKeyDictionary[BoxProgram, _KeptBlock]" = WeakKeyDictionary()


def enclose(points: Points, patterns: IntArray) -> Ball:
    """The enclosure from floats alone. There is a pattern for each point, or at fixed ρ one for all."""
    program, form = points.program, points.program.form.rounded
    weights, rho = points.rounded
    inside = (patterns != 0) | program.free
    if len(patterns) == 1:
        block = _block(points, patterns[0])
        y = block.solve(form.c - patterns * weights)
        conditions = np.array([block.condition])
    else:
        series = expand(program, patterns, weights[:, None], rho)
        y = np.where(inside, series.values, 0)
        conditions = series.conditions
    return _enclosure(points, inside, Ball.of(y), _rounded_excess(points, patterns, y), conditions)


def _rounded_excess(points: Points, patterns: IntArray, y: FloatArray) -> Ball:
    program, form = points.program, points.program.form.rounded
    weights, rho = points.rounded
    used = np.flatnonzero(y.any(axis=0))
    shift, pull = rho[:, None] * form.ridge * y, patterns * weights
    products, error = form.times(y[:, used], used)
    errors = error, penalty_error(program.dimension)
    radius = queries.excess_radius(np.sqrt(form.diagonal), y, np.abs(shift) + np.abs(pull), *errors)
    return Ball(form.c - products - shift - pull, radius)


def refinements(point: Points, pattern: IntArray) -> Iterator[Ball]:
    """A few enclosures at one point, each thinner than the last. There are none where floats cannot solve the block.

    The estimate is y = numerators / 2^bits. A round adds the leading bits of a correction to it, finds its excess
    exactly, and solves for the next correction in floats. The radii rest on that excess alone. In a wide form,
    the first rounds leave the excess off the support to floats, since no inverse enlarges its error.
    """
    program = point.program
    weights, _ = point.rounded
    inside = (pattern[None] != 0) | program.free
    block, support = _block(point, pattern), program.support(pattern)
    correction = block.solve(program.form.rounded.c - pattern * weights)[0]
    numerators, bits = np.zeros(len(pattern), dtype=object), 0
    for turn in range(_ROUNDS):
        _, exponent = np.frexp(np.abs(correction).max())
        more = max(0, _BITS - bits - int(exponent))
        bits += more
        steps = np.ldexp(correction, bits)
        if not np.isfinite(steps).all():
            return
        numerators = (numerators << more) + np.array(list(map(int, steps)), dtype=object)
        y = _rounded(numerators[None], 1, -bits)
        if turn < _ROUNDS // 2 and 0 < _WIDE * len(support) < len(pattern):
            excess = _rounded_excess(point, pattern[None], y.centre)
            on_support = _exact_excess(program, point.exact(0), pattern, numerators, bits, support)
            excess.centre[:, support], excess.radius[:, support] = on_support.centre, on_support.radius
        else:
            excess = _exact_excess(program, point.exact(0), pattern, numerators, bits)
        yield _enclosure(point, inside, y, excess, np.array([block.condition]))
        correction = block.solve(excess.centre)[0]


def refined_laws(line: BoxProgram, pattern: IntArray, near: float) -> Iterator[Ball]:
    """Along a line at fixed ρ, a few enclosures of a pattern's constant and slope. They suit a t up to `near`."""
    exponent = math.frexp(near)[1] if is_moderate(np.array(near)) else 0
    start, stop = (refinements(Points.at(line, np.array([[t]])), pattern) for t in (0.0, 2.0**exponent))
    for at_start, at_stop in zip(start, stop, strict=False):
        slope = (at_stop - at_start).shifted(-exponent)
        yield Ball(np.vstack([at_start.centre, slope.centre]), np.vstack([at_start.radius, slope.radius]))


def entry_sign(point: Points, pattern: IntArray, entry: int) -> int:
    """The sign of one entry of a pattern's solution, if refinement proves it, and otherwise 0."""
    with np.errstate(all="ignore"):
        for enclosure in refinements(point, pattern):
            low, high = enclosure[0, entry].ends
            if low > 0 or high < 0:
                return int(np.sign(low))
    return 0


def _enclosure(points: Points, inside: BoolArray, y: Ball, excess: Ball, conditions: FloatArray) -> Ball:
    """The excess on the support, and a bound on each point's inverse block, give all the radii (Lemma 9.5)."""
    form = points.program.form.rounded
    conditions = conditions[:, None]
    rho = points.penalties[:, -1:]
    norms = np.sqrt(form.diagonal + rho * form.ridge)
    residuals = np.where(inside, (np.abs(excess.centre) + excess.radius) / norms, 0)
    length = queries.residual_length(residuals)[:, None]
    primal = queries.primal_radius(length, conditions, norms, y.radius)
    dual = queries.dual_radius(length, conditions, np.sqrt(form.diagonal), excess.radius)
    return Ball(np.where(inside, y.centre, excess.centre), np.where(inside, primal, dual))


def _rounded(numerators: BigIntArray, denominator: int, exponents: IntArray | int) -> Ball:
    centre = ratios(numerators, denominator, exponents)
    return Ball(centre, rounding_error(centre, 1))


def _exact_excess(
    program: BoxProgram,
    t: RationalArray,
    pattern: IntArray,
    numerators: BigIntArray,
    bits: int,
    entries: IntArray | None = None,
) -> Ball:
    """The excess of y = numerators / 2^bits, found exactly in the problem's own units and then rounded once."""
    form = program.form.rounded
    penalties = Quotient.of(np.append(1, t) @ np.column_stack([program.weights, program.rho]))
    weights, rho = penalties[:-1], penalties[-1:]
    # z = y · 2^(level − exponents). Taking out the greatest exponent leaves shifts that are not negative.
    top = int(form.exponents.max())
    shifted = Quotient(numerators << (top - form.exponents).astype(object), 1)
    z = shifted * Quotient.of([Fraction(2) ** (form.level - top - bits)])
    excess = program.form.excess(z, Quotient.of(pattern) * weights, rho, entries)
    exponents = form.exponents if entries is None else form.exponents[entries]
    return _rounded(excess.numerators[None], excess.denominator, -form.level - exponents)


def _block(points: Points, pattern: IntArray) -> ScaledBlock:
    """That of the first point. Locating a point beside a knot, and then solving there, ask for one block many times."""
    program = points.program
    _, rhos = points.rounded
    support, rho = program.support(pattern), rhos[0]
    last = _LAST_BLOCK.get(program)
    if last is None or last.support != support.tobytes() or last.rho != rho:
        last = _KeptBlock(support.tobytes(), rho, ScaledBlock(program, support, rho))
        _LAST_BLOCK[program] = last
    return last.block
