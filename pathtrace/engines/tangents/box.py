"""Tangents of the box form. Each point starts from the pattern of the one before."""

from contextlib import suppress

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.arithmetic.rationals import floats, fractions
from pathtrace.engines.pointwise.solutions import patterns_at
from pathtrace.errors import NotUniqueError
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.pivoting import settle

_ROUNDS = 40
# The rounded form's numbers are about 1. A slack that is negative by less than this share of them is not worth a pivot.
_NOISE = 2.0**-40


class BoxTangents:
    """The solution is z."""

    def __init__(self, program: BoxProgram) -> None:
        self._program, self._form = program, program.form.rounded
        self._weights, self._rho = floats(program.weights) * self._form.profile, floats(program.rho)
        self._patterns: IntArray = np.zeros((1, program.form.size), dtype=np.int8)

    def __call__(self, t: FloatArray) -> FloatArray:
        point = np.append(1, t)
        weights, rho = point @ self._weights, point @ self._rho
        with suppress(np.linalg.LinAlgError):
            if not len(settle(self._patterns, lambda _, some: self._violated(some[0], weights, rho)[None], _ROUNDS)):
                return self._tangent(self._patterns[0], weights, rho)
        self._patterns = patterns_at(self._program, np.clip(fractions(t), self._program.lo, self._program.hi)[None])
        try:
            return self._tangent(self._patterns[0], weights, rho)
        except np.linalg.LinAlgError:
            raise NotUniqueError("the columns in use are dependent, or too nearly so for floats") from None

    def _system(self, support: IntArray, rho: float) -> tuple[FloatArray, FloatArray]:
        """The support's rows of Q, and its block of the Hessian."""
        form = self._form
        form.fetch(support)
        rows = form.rows[form.slots[support]]
        return rows, rows[:, support] + np.diag(rho * form.ridge[support])

    def _violated(self, pattern: IntArray, weights: FloatArray, rho: float) -> BoolArray:
        support = self._program.support(pattern)
        rows, block = self._system(support, rho)
        y = np.linalg.solve(block, (self._form.c - pattern * weights)[support])
        u = self._form.c - y @ rows
        slacks = np.column_stack([weights - u, np.ones_like(u) if self._program.form.positive else weights + u])
        slacks[support, 0], slacks[support, 1] = pattern[support] * y, 1
        return slacks.ravel() < -_NOISE * np.abs(self._form.c).max()

    def _tangent(self, pattern: IntArray, weights: FloatArray, rho: float) -> FloatArray:
        form, support = self._form, self._program.support(pattern)
        _, block = self._system(support, rho)
        y = np.linalg.solve(block, (form.c - pattern * weights)[support])
        forces = self._weights[1:, support] * pattern[support] + np.outer(self._rho[1:], form.ridge[support] * y)
        tangent = np.zeros(self._weights.shape)
        tangent[0, support], tangent[1:, support] = y, -np.linalg.solve(block, forces.T).T
        return np.ldexp(tangent, form.level - form.exponents)
