"""Whether θ is the only minimiser inside a basis's cell.

Another one lies in a direction d with Qd = 0 that moves each rᵢ = 0 only to a side that its dual allows. Those d
are a cone. A linear function is positive somewhere on a cone just if its projection onto the cone is not 0.
"""

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.elimination import independent_rows
from pathtrace.arithmetic.matrices import product
from pathtrace.engines.general.pivots import at, pivot
from pathtrace.errors import Columns, NotUniqueError
from pathtrace.programs.bases import Bases, kernel
from pathtrace.programs.general import GeneralProgram


def require_unique(bases: Bases, states: Array) -> None:
    """Refuse a cell on which θ is not the only minimiser."""
    if moving := _moving_entries(bases, states):
        raise NotUniqueError(
            f"the minimiser is not unique {'on part of the domain' if bases.dimension else 'at this alpha'}, where ",
            Columns(moving),
            " can move without changing the objective: ",
            *bases.program.remedy,
        )


def _moving_entries(bases: Bases, states: Array) -> list[int]:
    if not bases.program.shown or bases.is_isolated(states) or not bases.flat.size:
        return []
    law, width = bases.law(states), bases.dimension + 1
    sides, rates = bases.free_sides(law), bases.D @ bases.flat
    vanishing = (law.r[:, :width] == 0).all(axis=1)
    span = kernel(rates[vanishing & ~sides.any(axis=1)])
    one_sided = vanishing & (sides.sum(axis=1) == 1)
    cone = product(rates[one_sided], span) * np.where(sides[one_sided, :1], 1, -1).astype(object)
    theta = product(bases.flat[: bases.program.shown], span)
    for row in theta[independent_rows(theta)]:
        for target in (row, -row):
            if len(moving := np.flatnonzero(theta @ _projection(target, cone))):
                return moving.tolist()
    return []


def _projection(target: Array, cone: Array) -> Array:
    """A positive multiple of the y nearest to the target with cone @ y ≥ 0."""
    Q, zeros, no_ends = np.eye(len(target)), np.zeros((len(cone), 1)), np.zeros(0, dtype=object)
    infinite = np.tile([False, True], (len(cone), 1))
    bases = Bases(GeneralProgram(Q, -target[:, None], cone, zeros, zeros, zeros, infinite, no_ends, no_ends, 0))
    return bases.law(pivot(bases, bases.first, at(np.ones((1, 1), dtype=object)))).x[:, 0]
