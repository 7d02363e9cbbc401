"""The laws of the pieces of a flat path, in floats.

Pieces that follow each other have nearly the same support. So a run of them is solved with one factor, that of the
union of their supports, and one bound on its inverse serves them all (Lemma 9.5). A piece then differs from that union
only by holding a few entries at 0, for which it needs a few multipliers.
"""

from collections.abc import Iterator

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.certify import queries
from pathtrace.certify.balls import Ball
from pathtrace.certify.forms import penalty_error
from pathtrace.certify.model import guarded
from pathtrace.engines.pointwise.refining import refined_laws
from pathtrace.programs.blocks import ScaledBlock
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.enclosures import EnclosedLaws
from pathtrace.programs.series import units_of

# These only steer. The points are solved so many at a time.
_POINTS = 16
# A union whose bounds would be rougher than this is split, as its pieces may be better conditioned.
_MOST_ERROR = 1e-6
# The term 1 of a law has the load c, and its slope has none.
_LOADS = np.array([[1.0], [0.0]])


def chained_laws(line: BoxProgram, patterns: IntArray) -> Iterator[EnclosedLaws]:
    """The law of each pattern in turn, a few at a time. A run whose union is too near to singular is halved."""
    inside = (patterns != 0) | line.free
    entries = np.flatnonzero(inside.any(axis=0))
    block = ScaledBlock(line, entries, float(guarded(line.rho[0]))) if _may_be_definite(line, entries) else None
    if block is not None and (len(patterns) == 1 or block.condition * line.form.rounded.error < _MOST_ERROR):
        yield _laws_within(line, block, entries, patterns[:, entries], inside[:, entries])
    else:
        yield from chained_laws(line, patterns[: len(patterns) // 2])
        yield from chained_laws(line, patterns[len(patterns) // 2 :])


def _may_be_definite(line: BoxProgram, entries: IntArray) -> bool:
    return bool(line.rho[0]) or len(entries) <= line.form.rank


def _laws_within(
    line: BoxProgram, block: ScaledBlock, entries: IntArray, patterns: IntArray, inside: BoolArray
) -> EnclosedLaws:
    """The patterns, and which entries each solves for, have a column for each entry of the block."""
    form = line.form.rounded
    weights = line.rounded_weights(line.weights)[:, entries]
    pull = patterns[:, None] * weights
    right = _LOADS * form.c[entries] - pull
    y = _solved(block, right, inside)

    shift = guarded(line.rho[0]) * form.ridge[entries]
    rows = len(y) * 2, len(entries)
    flat, penalties = y.reshape(rows), (np.abs(shift * y) + np.abs(pull)).reshape(rows)
    excess = right - (flat @ block.Q).reshape(y.shape) - shift * y
    errors = form.error, penalty_error(0), np.tile(_LOADS[:, 0], len(y))
    radius = queries.excess_radius(np.sqrt(form.diagonal[entries]), flat, penalties, *errors).reshape(y.shape)
    residuals = np.where(inside[:, None], (np.abs(excess) + radius) / block.norms, 0)
    length = queries.residual_length(residuals.reshape(rows)).reshape(len(y), 2)
    reach = queries.primal_radius(length, np.array(block.condition), np.ones(1), np.zeros(1))
    units = units_of(line)[entries]
    return EnclosedLaws(entries, y * units, guarded(units / block.norms), reach)


def _solved(block: ScaledBlock, right: FloatArray, inside: BoolArray) -> FloatArray:
    """Roughly, the solution for right[law, p] of the equations that are inside, with the other entries at 0.

    With K for the block's inverse and Z for those others, it is K(right − λ), where λ on Z solves K_ZZ λ = (K right)_Z.
    """
    count, size = inside.shape
    y = block.solve_within((right * inside[:, None]).reshape(2 * count, size)).reshape(right.shape)
    varying = np.flatnonzero(~inside.all(axis=0))
    if not len(varying):
        return y
    responses = block.solve_within(1.0 * (varying[:, None] == np.arange(size)))
    is_held = ~inside[:, varying]
    systems = np.where(is_held[:, None] & is_held[..., None], responses[:, varying], np.eye(len(varying)))
    multipliers = np.linalg.solve(systems, (y[..., varying] * is_held[:, None]).transpose(0, 2, 1))
    return np.where(inside[:, None], y - multipliers.transpose(0, 2, 1) @ responses, 0)


def estimates(line: BoxProgram, patterns: IntArray, t: FloatArray) -> FloatArray:
    """About z at each of some points in order, from their patterns."""
    z, done = np.zeros(patterns.shape), 0
    for start in range(0, len(t), _POINTS):
        for laws in chained_laws(line, patterns[start : start + _POINTS]):
            rows = slice(done, done := done + len(laws.terms))
            z[rows, laws.entries] = laws.terms[:, 0] + t[rows, None] * laws.terms[:, 1]
    return z


def precise_laws(line: BoxProgram, pattern: IntArray, near: float) -> Iterator[EnclosedLaws]:
    """The law of one pattern, ever more accurately, for a t up to `near`."""
    form = line.form.rounded
    inside = (pattern != 0) | line.free
    for law in refined_laws(line, pattern, near):
        z: Ball = law.arranged(lambda y: np.where(inside, y, 0)[None]).shifted(form.level - form.exponents)
        yield EnclosedLaws.around(z, units_of(line))
