"""The homotopy's precise step: the float step's test, on slacks whose errors are down to a few roundings.

In a large or ill-conditioned block, floats' bounds may be too wide to put two knots in order. Refinement narrows them
with a few products of the data with a vector, where the exact step would solve the whole block in integers.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.certify.balls import Ball
from pathtrace.certify.forms import penalty_error
from pathtrace.certify.model import guarded
from pathtrace.certify.queries import weight_radius
from pathtrace.engines.line import kernels
from pathtrace.engines.line.floats import saturation
from pathtrace.engines.pointwise.refining import refined_laws
from pathtrace.programs.box import BoxProgram

# This only steers: with fewer entries in the support's rows of Q, the exact step is as quick.
_FEWEST_ENTRIES = 1024


class NextKnot(NamedTuple):
    """The one slack that vanishes next, and its root with a radius. A slack of −1 says that none does above τ = 0."""

    slack: int
    root: float = 0.0
    radius: float = 0.0


def next_knot(line: BoxProgram, pattern: IntArray, near: float) -> NextKnot | None:
    """For a pattern that is optimal just below a τ of about `near`. None if that is still in doubt, as at a tie."""
    with np.errstate(all="ignore"):
        for slacks in _slacks(line, pattern, near):
            if len(line.support(pattern)) == saturation(line) and not _duals_hold_to_the_end(line, pattern, slacks):
                continue
            chosen = kernels.first_root(slacks)
            if kernels.objection(slacks, chosen) < 0:
                return NextKnot(chosen, *kernels.root_of(slacks, chosen)) if chosen >= 0 else NextKnot(chosen)
    return None


def holds_at(line: BoxProgram, pattern: IntArray, tau: Fraction) -> bool:
    """Whether every slack is proved positive at τ."""
    near = float(guarded(tau))
    with np.errstate(all="ignore"):
        for slacks in _slacks(line, pattern, near):
            if all(kernels.is_clear(slacks, slack, near) for slack in range(2 * len(pattern))):
                return True
    return False


def _duals_hold_to_the_end(line: BoxProgram, pattern: IntArray, slacks: FloatArray) -> bool:
    """As in the kernel: with a perfect fit at τ = 0, each dual's slack is exactly a multiple of τ."""
    is_dual = np.outer((pattern == 0) & ~line.free, [True, not line.form.positive]).ravel()
    slacks[kernels.A, is_dual] = slacks[kernels.A_ERROR, is_dual] = 0.0
    return bool((slacks[kernels.B] > slacks[kernels.B_ERROR])[is_dual].all())


def _slacks(line: BoxProgram, pattern: IntArray, near: float) -> Iterator[FloatArray]:
    """Ever thinner slacks, as the kernels hold them. There are none for a small block."""
    if len(line.support(pattern)) * line.form.size < _FEWEST_ENTRIES:
        return
    weights = line.rounded_weights(line.weights)
    w = Ball(weights, weight_radius(weights, penalty_error(0)))
    is_dual = (pattern == 0) & ~line.free
    unused = np.array([[1.0], [0.0], [0.0], [0.0]])
    for law in refined_laws(line, pattern, near):
        below, above = (np.vstack([slack.centre, slack.radius]) for slack in (w - law, w + law))
        own = np.vstack([pattern * law.centre, law.radius])
        first = np.where(is_dual, below, np.where(line.free, unused, own))
        second = np.where(is_dual & (not line.form.positive), above, unused)
        yield np.stack([first, second], axis=-1).reshape(4, -1)
