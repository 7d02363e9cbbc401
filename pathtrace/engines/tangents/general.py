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
from pathtrace.programs.rational import RationalProgram


class GeneralTangents:
    def __init__(self, program: GeneralProgram) -> None:
        self._program, self._cells = program, GeneralCells(pivots.consistent_sets(program))
        self._starter = Starter(self._cells.sets)

    def __call__(self, t: FloatArray) -> FloatArray:
        """The cell is one that holds the point just beside t, towards the centre."""
        program, width = self._program, len(t) + 1
        point = np.append(1, _within(program, t))
        centre, edges = np.append(2, np.ones(len(t), dtype=object)), np.eye(width, len(t), -1, dtype=object)
        nearby = np.column_stack([program.in_cube(point[1:]), centre, edges])
        try:
            pattern = self._starter.optimal_at(self._cells, nearby)
        except (pivots.Infeasible, pivots.Unbounded):
            raise InputError("the program has no minimiser there") from None
        law = self._cells.primal(pattern) @ Quotient.of(program.to_cube)
        return (law @ Quotient.of(np.column_stack([point, edges]))).nearest().T


def rational_tangent(program: RationalProgram, t: FloatArray) -> FloatArray:
    """With the Hessian held at t, its change times the solution there acts as a cost. That is right to first order."""
    point = _within(program, t)
    layers = program.hessians.arranged(lambda values: np.moveaxis(values, 0, -1))
    held = replace(program.central, Q=(layers @ Quotient.of(np.append(1, point))).fractions(), box=None)
    x = GeneralTangents(held)(t)[0]
    costs = (program.hessians[1:] @ Quotient.of(x)).fractions().T
    return GeneralTangents(replace(held, c=fractions(held.c) + np.column_stack([-costs @ point, costs])))(t)


def _within(program: GeneralProgram | RationalProgram, t: FloatArray) -> RationalArray:
    return np.clip(fractions(t), program.lo, program.hi)
