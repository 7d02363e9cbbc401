"""Whether θ is the only minimiser inside an active set's cell.

Another one lies in a direction d with Qd = 0 that moves each rᵢ = 0 only to a side that its dual allows. Those d
are a cone. A linear function is positive somewhere on a cone just if its projection onto the cone is not 0.
"""

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, IntArray
from pathtrace.arithmetic.elimination import independent_rows
from pathtrace.arithmetic.matrices import product
from pathtrace.engines.general.pivots import at, pivot
from pathtrace.errors import Columns, NotUniqueError
from pathtrace.programs.active_sets import ActiveSets, null_columns
from pathtrace.programs.general import GeneralProgram


def require_unique(sets: ActiveSets, states: IntArray) -> None:
    """Refuse a cell on which θ is not the only minimiser."""
    if moving := _moving_entries(sets, states):
        raise NotUniqueError(
            f"the minimiser is not unique {'on part of the domain' if sets.dimension else 'at this alpha'}, where ",
            Columns(moving),
            " can move without changing the objective: ",
            *sets.program.remedy,
        )


def _moving_entries(sets: ActiveSets, states: IntArray) -> list[int]:
    """The entries of θ that change along some direction of the cone. There are none just if θ is unique."""
    if not sets.program.shown or sets.has_no_choice(states):
        return []
    law = sets.law(states)
    sides = sets.free_sides(law)
    vanishes = (law.r[:, : sets.dimension + 1] == 0).all(axis=1)
    # A direction is d = flat @ span @ y. The span keeps r = 0 in the rows that have no free side.
    rates = sets.flat_rates
    span = null_columns(rates[vanishes & ~sides.any(axis=1)])
    # The rows that have one free side ask for cone @ y ≥ 0.
    is_one_sided = vanishes & (sides.sum(axis=1) == 1)
    free_side = np.where(sides[is_one_sided, :1], 1, -1).astype(object)
    cone = product(rates[is_one_sided], span) * free_side
    # θ moves by theta @ y. If independent rows of that vanish on the cone, all rows do.
    theta = product(sets.flat[: sets.program.shown], span)
    for row in theta[independent_rows(theta)]:
        for target in (row, -row):
            moving = np.flatnonzero(theta @ _projection(target, cone))
            if len(moving):
                return moving.tolist()
    return []


def _projection(target: BigIntArray, cone: BigIntArray) -> BigIntArray:
    """A positive multiple of the y nearest to the target with cone @ y ≥ 0."""
    zeros, no_ends = np.zeros((len(cone), 1)), np.zeros(0, dtype=object)
    infinite = np.tile([False, True], (len(cone), 1))
    program = GeneralProgram(
        np.eye(len(target)), -target[:, None], cone, zeros, zeros, zeros, infinite, no_ends, no_ends, shown=0
    )
    sets = ActiveSets(program)
    return sets.law(pivot(sets, sets.first, at(np.ones((1, 1), dtype=object)))).x[:, 0]
