"""Tangents of the general form, from the exact law of a cell. The solution is x."""

from dataclasses import replace

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, RationalArray
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fractions
from pathtrace.engines.general import pivots
from pathtrace.engines.general.starting import Starter
from pathtrace.errors import InputError
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.general_cells import GeneralCells
from pathtrace.programs.rational import RationalProgram, hessian_at


class GeneralTangents:
    def __init__(self, program: GeneralProgram) -> None:
        self._program, self._cells = program, GeneralCells(pivots.consistent_sets(program))
        self._starter = Starter(self._cells.sets)

    def __call__(self, t: FloatArray) -> FloatArray:
        program, point = self._program, _within(self._program, t)
        try:
            pattern = self._starter.optimal_beside(self._cells, program.in_cube(point))
        except (pivots.Infeasible, pivots.Unbounded):
            raise InputError("the program has no minimiser there") from None
        law = self._cells.primal(pattern) @ Quotient.of(program.to_cube)
        directions = np.eye(len(t) + 1, len(t), -1, dtype=object)
        return (law @ Quotient.of(np.column_stack([np.append(1, point), directions]))).nearest().T


def rational_tangent(program: RationalProgram, t: FloatArray) -> FloatArray:
    """With the Hessian held at t, its change times the solution there acts as a cost. That is right to first order."""
    point = _within(program, t)
    held = replace(program.central, Q=hessian_at(program.hessians, point).fractions(), box=None)
    x = GeneralTangents(held)(t)[0]
    costs = (program.hessians[1:] @ Quotient.of(x)).fractions().T
    return GeneralTangents(replace(held, c=fractions(held.c) + np.column_stack([-costs @ point, costs])))(t)


def _within(program: GeneralProgram | RationalProgram, t: FloatArray) -> RationalArray:
    return np.clip(fractions(t), program.lo, program.hi)
