"""The pattern and the exact solution at given points of a domain, which need no partition."""

from collections.abc import Callable, Iterator
from fractions import Fraction

import numpy as np
from flint import fmpq_poly, fmpz_poly

from pathtrace.arithmetic.algebraic import Root, rational
from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import fraction
from pathtrace.certify import shadow
from pathtrace.engines.line.homotopy import pattern_at_end
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import AffineLaws, CurvedLaws, leading_signs, on_line
from pathtrace.programs.float_laws import batch_size, expand
from pathtrace.programs.pivoting import optimal_pattern, settle
from pathtrace.programs.points import Points

# These only steer the search in floats: how long it lasts, and what part of its radius makes a slack worth a pivot.
_ROUNDS, _WORTH_A_PIVOT = 24, 1 / 1024
# The numbers in one batch of solutions, which should stay in the cache.
_BATCH = 2**15


def patterns_at(program: BoxProgram, points: Array, *, exact: bool = False) -> Array:
    """The pattern of a region whose closure holds each row of coordinates."""
    return optimal_patterns(Points.at(program, points), exact=exact)


def optimal_patterns(points: Points, *, exact: bool = False) -> Array:
    """The pattern of a region whose closure holds each point."""
    program = points.program
    patterns = np.zeros((len(points), program.form.size), dtype=np.int8)
    certain = np.zeros(len(points), dtype=bool) if exact else _pivot_in_floats(points, patterns)
    for item in np.flatnonzero(~certain).tolist():
        patterns[item] = _exact_pattern(program, points.exact(item), patterns[item])
    redone = (_exact_pattern(program, points.exact(i), patterns[i]) for i in range(len(points)) if certain[i])
    shadow.check("the pattern at a point", lambda: all(map(np.array_equal, redone, patterns[certain])))
    return patterns


def in_batches(items: Array, size: int) -> Iterator[Array]:
    """Indices of points, as many at a time as should be solved at once in a form of this size."""
    step = max(_BATCH // size, 64 if size < _BATCH else 1)
    return (items[start : start + step] for start in range(0, len(items), step))


def optimal_batches(points: Points) -> Iterator[tuple[Array, Array]]:
    """Batches of points with their patterns, for `answers`."""
    batches = in_batches(np.arange(len(points)), points.program.form.size)
    return ((items, optimal_patterns(points[items])) for items in batches)


def exact_solution(program: BoxProgram, pattern: Array, point: Array) -> tuple[Array, Array]:
    """z and u as `Fraction`s. Where the block is singular, on the rim ρ = 0, they are the limit from inside."""
    unit = program.form.exact.unit
    try:
        law = AffineLaws(program, np.append(1, point)[None])(pattern)
        return law.z[:, 0] * Fraction(1, law.denominator), law.u[:, 0] * Fraction(1, law.denominator * unit)
    except ZeroDivisionError:
        curved, line = CurvedLaws(program)(pattern), program.along(point, program.inward(point)[-1, 1:])
    below = on_line((curved.denominator, fmpz_poly()), line)
    z, u = (np.array([_limit(on_line(pair, line), below) for pair in pairs]) for pairs in (curved.z, curved.u))
    return z, u / unit


def _limit(above: fmpq_poly, below: fmpq_poly) -> Fraction:
    order = next(power for power, term in enumerate(below.coeffs()) if term != 0)
    return fraction(above[order] / below[order])


def _pivot_in_floats(points: Points, patterns: Array) -> Array:
    """Pivot in place. Returns where the pattern is proved."""
    program, (weights, rho) = points.program, points.rounded
    certain, batch = np.zeros(len(points), dtype=bool), batch_size(program, 1)

    def violated(items: Array, current: Array) -> Array:
        items = items + start
        series = expand(program, current, weights[items, None], rho[items])
        slacks, errors = series.slacks[:, :, 0, 0], series.errors[:, :, 0]
        certain[items] = (slacks > errors).all(axis=1)
        return slacks < -errors * _WORTH_A_PIVOT

    for start in range(0, len(points), batch):
        part = patterns[start : start + batch]
        if len(stuck := settle(part, violated, _ROUNDS)):
            # Far from the answer, pivots can wander for long where the block is nearly singular. A homotopy cannot.
            for item in stuck:
                there = program.along(points.exact(start + item), 0 * program.lo)
                part[item] = pattern_at_end(there, exact=False) if program.form.definite or there.rho[0] else 0
            settle(part, violated, _ROUNDS)
    return certain


def _exact_pattern(program: BoxProgram, point: Array, guess: Array) -> Array:
    steps = program.inward(point)
    affine = AffineLaws(program, steps[:1] if program.is_curved else steps)
    if not program.is_curved:
        return optimal_pattern(guess, lambda pattern: leading_signs(affine(pattern).slacks))
    if affine.rho > 0:
        guess = optimal_pattern(guess, lambda pattern: leading_signs(affine(pattern).slacks))
        if (affine(guess).slacks > 0).all():
            return guess
    return optimal_pattern(guess, _curved_signs(program, point, steps))


def _curved_signs(program: BoxProgram, point: Array, steps: Array) -> Callable[[Array], Array]:
    laws = CurvedLaws(program)
    if program.dimension == 2:
        return plane_signs(laws, point[0], int(steps[1, 1]), Root.of(point[1]), int(steps[2, 2]))
    where, side = Root.of(point[0]), int(steps[1, 1])
    return lambda pattern: np.array(
        [where.sign_beside(on_line(s, program).numer(), side) for s in laws(pattern).slacks]
    )


def plane_signs(laws: CurvedLaws, weight: Fraction, across: int, rho: Root, side: int) -> Callable[[Array], Array]:
    """The signs of a pattern's slacks at (weight + ε · across, ρ + ε² · side)."""
    exact = rational(weight)
    position = fmpz_poly([exact.p]), fmpz_poly([exact.q])
    return lambda pattern: np.array([sign_near(s, position, across, rho, side) for s in laws(pattern).slacks])


def leading_form(slack: tuple[fmpz_poly, fmpz_poly], rho: Root, side: int) -> tuple[fmpz_poly, fmpz_poly]:
    """The first derivative of P + wR, towards one side of ρ, that does not vanish for all w."""
    while any(slack) and all(map(rho.is_root_of, slack)):
        slack = slack[0].derivative() * side, slack[1].derivative() * side
    return slack


def sign_near(
    slack: tuple[fmpz_poly, fmpz_poly], weight: tuple[fmpz_poly, fmpz_poly], across: int, rho: Root, side: int
) -> int:
    """The sign of a slack at (w + ε · across, ρ + ε² · side), where w is a quotient with a positive divisor at ρ."""
    constant, slope = leading_form(slack, rho, side)
    return rho.sign_of(constant * weight[1] + slope * weight[0]) or across * rho.sign_of(slope)
