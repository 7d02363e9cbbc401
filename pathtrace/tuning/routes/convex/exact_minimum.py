"""The least of a convex loss on one flat cell, in rational arithmetic."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import RationalArray
from pathtrace.arithmetic.cubes import walled
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.tuning.instances import CellLoss, Instance
from pathtrace.tuning.polytopes import Kinks, minimiser


class CellMinimum(NamedTuple):
    """The least loss on a cell before any clip, and the coordinates at which it is reached."""

    loss: Fraction
    t: RationalArray


def exact_minimum(instance: Instance, cell: CellLoss) -> CellMinimum:
    """A convex φ is either a square, which makes the loss a quadratic form in (1, v), or a kink at 0.

    The program drops the margins' denominator, which is a positive factor and does not move the minimiser.
    """
    size = instance.frame.dimension
    margins, shares = cell.margins, Quotient.of(cell.shares)
    (_, left, bend), (_, right, _) = instance.loss.sides
    if bend:
        form = ((margins * shares) @ margins.arranged(np.transpose)).numerators
        kinks = Kinks.none(size)
    else:
        form = np.zeros((size + 1, size + 1), dtype=object)
        kinks = Kinks(margins.numerators.T, lower=left * cell.shares, upper=right * cell.shares)
    v = minimiser(form[1:, 1:], form[1:, 0], kinks, walled(cell.sides))
    loss = (instance.loss.terms(Quotient.of(np.append(1, v)) @ margins) * shares).sum()
    return CellMinimum(Fraction(loss.numerators[0], loss.denominator), instance.program.from_cube(v))
