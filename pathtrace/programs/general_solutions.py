"""A general program's solution on one cell, where it is affine in v, the position in the unit cube."""

from functools import cached_property

import numpy as np

from pathtrace.arithmetic.numbers import Numbers
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.certify.balls import Ball
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.solutions import Solution


class GeneralSolution(Solution):
    @property
    def value(self) -> Numbers:
        """The least value of the program."""
        raise NotImplementedError


class AffineSolution(GeneralSolution):
    """x and u have a column for each of 1, v₁, v₂, …, and `points` a row (1, v) for each point.

    Exact x and u serve points of either kind, and are rounded last.
    """

    def __init__(self, program: GeneralProgram, x: Numbers, u: Numbers, points: Numbers) -> None:
        self._program, self._x, self._u, self._points = program, x, u, points
        self.of = points.of
        self.rho = points[:, :1].arranged(np.zeros_like)

    def _at_points(self, functions: Numbers) -> Numbers:
        """Affine functions, a row each, at the points."""
        columns = functions.arranged(np.transpose)
        if isinstance(self._points, Ball) and isinstance(columns, Quotient):
            columns = Ball.around(columns)
        return self._points @ columns

    def _quadratic(self, form: Numbers) -> Numbers:
        """(1, v)ᵀ form (1, v) at the points."""
        return (self._at_points(form) * self._points).sum()

    @cached_property
    def z(self) -> Numbers:
        return self._at_points(self._x[: self._program.shown])

    @cached_property
    def u(self) -> Numbers:
        return self._at_points(self._u)

    @cached_property
    def _u_times_e(self) -> Numbers:
        return self._u.arranged(np.transpose) @ (self._x.of(self._program.e) @ self._x.of(self._program.cube.T))

    @property
    def penalty(self) -> Numbers:
        """At the optimum Σφᵢ(rᵢ) = uᵀ(Dx − e)."""
        u_times_Dx = self._u.arranged(np.transpose) @ (self._x.of(self._program.D) @ self._x)
        return self._quadratic(u_times_Dx - self._u_times_e)

    @property
    def value(self) -> Numbers:
        """Since xᵀ(Qx + c + Dᵀu) = 0, it is −½xᵀQx − uᵀe, plus the offset."""
        program = self._program
        doubled = -(self._x.arranged(np.transpose) @ (self._x.of(program.Q) @ self._x))
        if program.offset is not None:
            doubled += self._x.of(program.cube @ program.offset @ program.cube.T)
        return self._quadratic(doubled * self._x.of([0.5]) - self._u_times_e)
