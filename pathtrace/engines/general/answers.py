"""What is read from a general program's solution, which on a cell is affine in v, the position in the unit cube."""

from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fractions
from pathtrace.certify.balls import Ball
from pathtrace.engines.general.tracer import solve_general
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.solutions import Numbers, Reader, Solution, nearest


class AffineSolution(Solution):
    """x and u have a column for each of 1, v₁, v₂, …, and `points` a row (1, v) for each point."""

    def __init__(self, program: GeneralProgram, x: Quotient, u: Quotient, points: Numbers) -> None:
        self._program, self._x, self._u, self._points = program, x, u, points
        self.of, self.rho = points.of, points[:, :1].arranged(np.zeros_like)

    def _at(self, functions: Quotient) -> Numbers:
        columns = functions.arranged(np.transpose)
        return self._points @ (Ball.around(columns) if isinstance(self._points, Ball) else columns)

    def _quadratic(self, form: Quotient) -> Numbers:
        return (self._at(form) * self._points).sum()

    @cached_property
    def z(self) -> Numbers:
        return self._at(self._x[: self._program.shown])

    @cached_property
    def u(self) -> Numbers:
        return self._at(self._u)

    @cached_property
    def _work(self) -> Quotient:
        """uᵀe."""
        return self._u.arranged(np.transpose) @ Quotient.of(fractions(self._program.e) @ self._program.cube.T)

    @property
    def penalty(self) -> Numbers:
        return self._quadratic(self._u.arranged(np.transpose) @ (Quotient.of(self._program.D) @ self._x) - self._work)

    @property
    def value(self) -> Numbers:
        """The least value of the program. At the optimum Σφᵢ(rᵢ) = uᵀ(Dx − e), and xᵀ(Qx + c + Dᵀu) = 0."""
        program = self._program
        doubled = -(self._x.arranged(np.transpose) @ (Quotient.of(program.Q) @ self._x))
        if program.offset is not None:
            doubled += Quotient.of(program.cube @ program.offset @ program.cube.T)
        return self._quadratic(doubled * Quotient.of([0.5]) - self._work)


def answer_alone(program: GeneralProgram, read: Reader) -> Array:
    """What is read from a program of no dimensions."""
    x, u = (Quotient.of(values[:, None]) for values in solve_general(program))
    return nearest(read, AffineSolution(program, x, u, Quotient.of([[1]])))[0] + 0.0
