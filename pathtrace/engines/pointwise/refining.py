"""The solution of a pattern's equations, in floats with proven radii, and then to many more digits.

For an estimate y, the *excess* is c − (Q + ρ diag(ridge)) y − pattern · w. On the support it is the residual, whose
length bounds every error once the block's least eigenvalue is bounded (Lemma 9.5). Off the support it is the dual.
The first excess is computed in floats. Later ones are computed in integers, so that each round of iterative
refinement gains about as many digits as the first solve had. An *enclosure* is y on the support and the dual off it,
in the units of the rounded form, with a row for each point.
"""

from collections.abc import Iterator
from fractions import Fraction
from weakref import WeakKeyDictionary

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import ratios
from pathtrace.certify import queries
from pathtrace.certify.balls import Ball
from pathtrace.certify.forms import penalty_error
from pathtrace.certify.model import rounding_error
from pathtrace.programs.blocks import ScaledBlock
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.float_laws import expand
from pathtrace.programs.points import Points

# These only steer: the rounds before an exact solve is tried, and the bits that a round keeps of its correction.
_ROUNDS, _BITS = 4, 56

_LAST_BLOCK: "WeakKeyDictionary[BoxProgram, tuple[tuple[bytes, float], ScaledBlock]]" = WeakKeyDictionary()


def enclose(points: Points, patterns: Array) -> Ball:
    """The enclosure from floats alone. There is a pattern for each point, or at fixed ρ one for all."""
    program, (weights, rho) = points.program, points.rounded
    form, inside = program.form.rounded, (patterns != 0) | program.free
    if len(patterns) == 1:
        block = _block(points, patterns[0])
        y, conditions = block.solve(form.c - patterns * weights), np.array([block.condition])
    else:
        series = expand(program, patterns, weights[:, None], rho)
        y, conditions = np.where(inside, series.values, 0), series.conditions
    used = np.flatnonzero(inside.any(axis=0))
    shift, pull = rho[:, None] * form.ridge * y, patterns * weights
    excess = form.c - y[:, used] @ form.rows[form.slots[used]] - shift - pull
    errors = form.error, penalty_error(program.dimension)
    radius = queries.excess_radius(np.sqrt(form.diagonal), y, np.abs(shift) + np.abs(pull), *errors)
    return _enclosure(points, inside, Ball.of(y), Ball(excess, radius), conditions)


def refinements(point: Points, pattern: Array) -> Iterator[Ball]:
    """A few enclosures at one point, each thinner than the last. There are none where floats cannot solve the block."""
    program, weights = point.program, point.rounded[0]
    inside = (pattern[None] != 0) | program.free
    block = _block(point, pattern)
    correction = block.solve(program.form.rounded.c - pattern * weights)[0]
    numerators, bits = np.zeros(len(pattern), dtype=object), 0
    for _ in range(_ROUNDS):
        more = max(0, _BITS - bits - int(np.frexp(np.abs(correction).max())[1]))
        bits += more
        if not np.isfinite(steps := np.ldexp(correction, bits)).all():
            return
        numerators = (numerators << more) + np.array(list(map(int, steps)), dtype=object)
        excess = _exact_excess(program, point.exact(0), pattern, numerators, bits)
        yield _enclosure(point, inside, _rounded(numerators[None], 1, -bits), excess, np.array([block.condition]))
        correction = block.solve(excess.centre)[0]


def entry_sign(point: Points, pattern: Array, entry: int) -> int:
    """The sign of one entry of a pattern's solution, if refinement proves it, and otherwise 0."""
    with np.errstate(all="ignore"):
        for enclosure in refinements(point, pattern):
            low, high = enclosure[0, entry].ends
            if low > 0 or high < 0:
                return int(np.sign(low))
    return 0


def _enclosure(points: Points, inside: Array, y: Ball, excess: Ball, conditions: Array) -> Ball:
    form, conditions = points.program.form.rounded, conditions[:, None]
    norms = np.sqrt(form.diagonal + points.penalties[:, -1:] * form.ridge)
    length = queries.residual_length(np.where(inside, (np.abs(excess.centre) + excess.radius) / norms, 0))[:, None]
    primal = queries.primal_radius(length, conditions, norms, y.radius)
    dual = queries.dual_radius(length, conditions, np.sqrt(form.diagonal), excess.radius)
    return Ball(np.where(inside, y.centre, excess.centre), np.where(inside, primal, dual))


def _rounded(numerators: Array, denominator: int, exponents: Array | int) -> Ball:
    centre = ratios(numerators, denominator, exponents)
    return Ball(centre, rounding_error(centre, 1))


def _exact_excess(program: BoxProgram, t: Array, pattern: Array, numerators: Array, bits: int) -> Ball:
    """The excess of y = numerators / 2^bits."""
    form, penalties = (
        program.form.rounded,
        Quotient.of(np.append(1, t) @ np.column_stack([program.weights, program.rho])),
    )
    top = int(form.exponents.max())
    z = Quotient(numerators << (top - form.exponents).astype(object), 1) * Quotient.of(
        [Fraction(2) ** (form.level - top - bits)]
    )
    excess = program.form.excess(z, Quotient.of(pattern) * penalties[:-1], penalties[-1:])
    return _rounded(excess.numerators[None], excess.denominator, -form.level - form.exponents)


def _block(points: Points, pattern: Array) -> ScaledBlock:
    """That of the first point. Locating a point beside a knot, and then solving there, ask for one block many times."""
    program, rho = points.program, points.rounded[1][0]
    support, last = program.support(pattern), _LAST_BLOCK.get(program)
    if last is None or last[0] != (support.tobytes(), rho):
        _LAST_BLOCK[program] = last = (support.tobytes(), rho), ScaledBlock(program, support, rho)
    return last[1]
