"""The least of a convex loss on one flat cell, in rational arithmetic. It is a general program in v."""

from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fractions
from pathtrace.geometry.base import AffineCell
from pathtrace.methods import solve_exactly
from pathtrace.programs.general import GeneralProgram
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.slivers import walled


def exact_minimum(instance: Instance, cell: AffineCell) -> tuple[Fraction, Array]:
    """The least loss before any clip, and the coordinates t at which it is reached."""
    (margins, shares), frame = instance.margins(cell), instance.frame
    (_, left, bend), (_, right, _) = instance.loss.sides
    form, kinks = np.zeros((frame.dimension + 1,) * 2, dtype=object), margins.numerators.T[: 0 if bend else None]
    if bend:
        form = ((margins * Quotient.of(shares)) @ margins.arranged(np.transpose)).numerators
    rows = np.vstack([kinks, walled(cell.sides)])
    slopes, is_bound = np.zeros((len(rows), 1), dtype=object), np.arange(len(rows)) >= len(kinks)
    slopes[: len(kinks), 0] = shares[: len(kinks)]
    data = form[1:, 1:], form[1:, :1], rows[:, 1:], -rows[:, :1], right * slopes, left * slopes
    infinite, no_ends = np.column_stack([np.zeros_like(is_bound), is_bound]), fractions([])
    v = solve_exactly(GeneralProgram(*data, infinite, no_ends, no_ends, 0))[0]
    loss = (instance.loss.terms(Quotient.of(np.append(1, v)) @ margins) * Quotient.of(shares)).sum()
    return Fraction(loss.numerators[0], loss.denominator), frame.lo + v * (frame.hi - frame.lo)
