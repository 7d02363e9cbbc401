"""The least of a convex loss on one flat cell, in rational arithmetic."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import RationalArray
from pathtrace.arithmetic.cubes import walled
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fractions
from pathtrace.problems.losses import Loss
from pathtrace.tuning.instances import CellLoss, Instance
from pathtrace.tuning.polytopes import Kinks, minimiser


class CellMinimum(NamedTuple):
    """The least loss on a cell before any clip, and the coordinates at which it is reached."""

    loss: Fraction
    t: RationalArray


def has_exact_minimum(loss: Loss) -> bool:
    """Whether φ is one convex quadratic plus convex kinks."""
    return loss.is_convex and len({piece.bend for piece in loss.phi.pieces}) == 1


def exact_minimum(instance: Instance, cell: CellLoss) -> CellMinimum:
    """φ's first piece gives a quadratic in v, and each knot gives every margin a kink."""
    phi, margins, shares = instance.loss.phi, cell.margins, Quotient.of(cell.shares)
    _, linear, bend = phi.pieces[0]
    weighted = margins * shares
    form = 2 * bend * (weighted @ margins.arranged(np.transpose)).fractions()
    cost = form[:, 0] + linear * weighted.sum().fractions()[:, 0]
    rows = margins.fractions().T
    constant = np.eye(1, len(form), dtype=int).astype(object)
    past_knots = np.vstack([rows[:0], *(rows - knot * constant for knot in phi.knots)])
    slopes = np.outer(fractions(phi.kinks), cell.shares).ravel()
    v = minimiser(form[1:, 1:], cost[1:], Kinks(past_knots, lower=0 * slopes, upper=slopes), walled(cell.sides))
    loss = (instance.loss.terms(Quotient.of(np.append(1, v)) @ margins) * shares).sum()
    return CellMinimum(Fraction(loss.numerators[0], loss.denominator), instance.program.from_cube(v))
