"""A general program's solution on one cell."""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np

from pathtrace.arithmetic.numbers import Numbers
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.certify.balls import Ball
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.rational import RationalProgram
from pathtrace.programs.solutions import Solution


class GeneralSolution(Solution):
    @property
    def value(self) -> Numbers:
        """The least value of the program."""
        raise NotImplementedError


class PointSolution(GeneralSolution):
    """For a Hessian that varies. `points` has a row (1, t) for each point, and `find` gives "x" or "u" at them."""

    def __init__(self, program: RationalProgram, points: Numbers, find: Callable[[str], Numbers]) -> None:
        self._program, self._points, self._find = program, points, cache(find)
        self.of = points.of
        self.rho = points[:, :1].arranged(np.zeros_like)

    @cached_property
    def z(self) -> Numbers:
        return self._find("x")[:, : self._program.central.shown]

    @cached_property
    def u(self) -> Numbers:
        return self._find("u")

    @property
    def value(self) -> Numbers:
        """Since xᵀ(Qx + c + Dᵀu) = 0, it is ½(c + Dᵀu)ᵀx − uᵀe, plus the offset."""
        central, points, x = self._program.central, self._points, self._find("x")
        doubled = ((points @ self.of(central.c.T) + self.u @ self.of(central.D)) * x).sum()
        if central.offset is not None:
            doubled += (points @ self.of(central.offset) * points).sum()
        by_rows = (self.u @ self.of(central.e) * points).sum()
        return doubled * self.of([0.5]) - by_rows


class AffineSolution(GeneralSolution):
    """x and u have a column for each of 1, v₁, v₂, …, and `points` a row (1, v) for each point of the unit cube.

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
