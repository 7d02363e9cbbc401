"""The pattern and the exact solution at given points of a domain, which need no partition."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, ExactArray, IntArray, RationalArray
from pathtrace.certify import shadow
from pathtrace.engines.line.homotopy import pattern_at_end
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import ExactSolution, laws_of, leading_form, plane_signs, sign_near  # noqa: F401, for plane/arcs.py
from pathtrace.programs.float_laws import batch_size, expand
from pathtrace.programs.pivoting import settle
from pathtrace.programs.points import Points

# These only steer the search in floats: how long it lasts, and what part of its radius makes a slack worth a pivot.
_ROUNDS = 24
_WORTH_A_PIVOT = 1 / 1024
# The numbers in one batch of solutions, which should stay in the cache.
_BATCH = 2**15


def patterns_at(program: BoxProgram, points: ExactArray, *, exact: bool = False) -> IntArray:
    """The pattern of a region whose closure holds each row of coordinates."""
    return optimal_patterns(Points.at(program, points), exact=exact)


def optimal_patterns(points: Points, *, exact: bool = False) -> IntArray:
    """The pattern of a region whose closure holds each point."""
    program = points.program
    patterns = np.zeros((len(points), program.form.size), dtype=np.int8)
    certain = np.zeros(len(points), dtype=bool) if exact else _pivot_in_floats(points, patterns)
    for item in np.flatnonzero(~certain).tolist():
        patterns[item] = _exact_pattern(program, points.exact(item), patterns[item])

    def agrees(item: int) -> bool:
        return np.array_equal(patterns[item], _exact_pattern(program, points.exact(item), patterns[item]))

    shadow.check("the pattern at a point", lambda: all(map(agrees, np.flatnonzero(certain).tolist())))
    return patterns


def in_batches(items: IntArray, size: int) -> Iterator[IntArray]:
    """Indices of points, as many at a time as should be solved at once in a form of this size."""
    step = max(_BATCH // size, 64 if size < _BATCH else 1)
    return (items[start : start + step] for start in range(0, len(items), step))


def optimal_batches(points: Points) -> Iterator[tuple[IntArray, IntArray]]:
    """Batches of points with their patterns, for `answers`."""
    batches = in_batches(np.arange(len(points)), points.program.form.size)
    return ((items, optimal_patterns(points[items])) for items in batches)


def exact_solution(program: BoxProgram, pattern: IntArray, point: RationalArray) -> ExactSolution:
    """z and u as `Fraction`s, at a point in the closure of the pattern's region."""
    return laws_of(program).solution_at(pattern, point)


def _pivot_in_floats(points: Points, patterns: IntArray) -> BoolArray:
    """Pivot in place. Returns where the pattern is proved, by having every slack above its error bound."""
    program = points.program
    weights, rho = points.rounded
    certain = np.zeros(len(points), dtype=bool)

    def violated(start: int, pending: IntArray, current: IntArray) -> BoolArray:
        items = start + pending
        series = expand(program, current, weights[items, None], rho[items])
        slacks, errors = series.slacks[:, :, 0, 0], series.errors[:, :, 0]
        certain[items] = (slacks > errors).all(axis=1)
        return slacks < -errors * _WORTH_A_PIVOT

    size = batch_size(program, 1)
    for start in range(0, len(points), size):
        batch = patterns[start : start + size]
        stuck = settle(batch, partial(violated, start), _ROUNDS)
        for item in stuck:
            batch[item] = _fresh_guess(program, points.exact(start + item))
        if len(stuck):
            settle(batch, partial(violated, start), _ROUNDS)
    return certain


def _fresh_guess(program: BoxProgram, point: RationalArray) -> IntArray:
    """Far from the answer, pivots can wander for long where the block is nearly singular. A homotopy cannot."""
    there = program.along(point, 0 * program.lo)
    if program.form.definite or there.rho[0]:
        return pattern_at_end(there, exact=False)
    return np.zeros(program.form.size, dtype=np.int8)


def _exact_pattern(program: BoxProgram, point: RationalArray, guess: IntArray) -> IntArray:
    return laws_of(program).pattern_inside(point, guess)
