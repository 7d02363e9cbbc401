"""Lower bounds on the loss between two lines of the elastic net's plane, from the solutions on those lines alone.

On a rectangle, interpolate the solutions and the duals of its four corners. That pair is nearly optimal, and its
duality gap bounds its distance from the true solution, since the ridge makes the objective strongly convex (Lemma
10.12). The corners need not be accurate: only the bound would suffer. All is in the units of the rounded form.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.rationals import nearest_float
from pathtrace.certify.balls import Ball
from pathtrace.certify.forms import penalty_error
from pathtrace.certify.model import guarded
from pathtrace.certify.queries import excess_radius
from pathtrace.certify.tuning import dual_miss, gap_ceiling, interpolation_error, norms, projection_error
from pathtrace.methods import estimates_along
from pathtrace.programs.blocks import ScaledBlock
from pathtrace.programs.series import units_of
from pathtrace.tuning.instances import Instance


class GridLine(NamedTuple):
    """At one ρ and each weight of a grid: an estimate of the solution, and a dual that is within its bounds."""

    rho: Fraction
    y: FloatArray
    duals: FloatArray
    misses: FloatArray
    """How far each dual may be from c − (Q + ρ diag(ridge)) y."""
    residuals: FloatArray
    knots: IntArray
    """How many lie between each weight and the next."""


class PlaneGrid:
    """One instance, at some ℓ₁ weights in rising order."""

    def __init__(self, instance: Instance, grid: FloatArray) -> None:
        self._program = program = instance.box_program
        self._form, self._grid = program.form.rounded, grid
        self._weights = program.rounded_weights(grid[:, None])
        units = np.append(units_of(program), 1)
        self._table, self._errors = (part * units for part in instance.squares.design)
        condition = np.inf
        if program.form.is_clearly_definite():
            condition = ScaledBlock(program, np.arange(program.form.size), 0.0).condition
        self.stiffness = np.nan_to_num(self._form.diagonal / condition)
        """Q is above this diagonal."""

    def line(self, rho: Fraction) -> GridLine:
        form, weights, is_positive = self._form, self._weights, self._program.form.positive
        z, knots = estimates_along(self._program.along([0, rho], [1, 0], Fraction(self._grid[-1])), self._grid)
        y = np.nan_to_num(z / units_of(self._program))
        y = y.clip(0) if is_positive else y
        shift = guarded(rho) * form.ridge * y
        excess = form.c - y @ form.whole() - shift
        radius = excess_radius(np.sqrt(form.diagonal), y, np.abs(shift), form.error, penalty_error(2))
        duals = np.clip(excess, -np.inf if is_positive else -weights, weights)
        misses = dual_miss(np.abs(excess - duals), radius, duals, penalty_error(2))
        return GridLine(rho, y, duals, misses, y @ self._table[:, :-1].T - self._table[:, -1], knots)

    def distances(self, bottom: GridLine, top: GridLine) -> FloatArray:
        """For each rectangle of a strip, a number at each corner. The residual's norm is above their interpolant."""
        roots = np.sqrt(self.stiffness + guarded(bottom.rho) * self._form.ridge)
        directions = _at_corners(bottom.residuals, top.residuals).sum(axis=0)
        directions /= norms(directions.T)[:, None]
        slopes, lengths = directions @ self._table, norms(self._table)
        y = _at_corners(bottom.y, top.y)
        heights = np.einsum("kij,ij->ki", y, slopes[:, :-1]) - slopes[:, -1]
        errors = projection_error(lengths, self._errors, len(self._table))
        pulls = norms(((np.abs(slopes[:, :-1]) + errors[:-1]) / roots).T)
        moved = Ball.of(pulls) * Ball.of(self._reach(bottom, top, roots))
        rounding = Ball.of(np.abs(y)) @ Ball.of(errors[:-1]) + Ball.of(errors[-1])
        return (Ball.of(heights) - moved - rounding).ends[0]

    def _reach(self, bottom: GridLine, top: GridLine, roots: FloatArray) -> FloatArray:
        """How far the solution is from the interpolant, all over each rectangle, in the norm of diag(roots²)."""
        y, duals = _at_corners(bottom.y, top.y), _at_corners(bottom.duals, top.duals)
        gaps = gap_ceiling(y, duals, _at_corners(self._weights, self._weights), penalty_error(2))
        across = norms(((top.y - bottom.y) * self._form.ridge / roots).T) * nearest_float(top.rho - bottom.rho)
        misses = (norms((line.misses / roots).T) for line in (bottom, top))
        return interpolation_error(gaps, np.maximum(across[:-1], across[1:]), _at_corners(*misses).max(axis=0))


def _at_corners(bottom: FloatArray, top: FloatArray) -> FloatArray:
    """From rows for the weights of two lines, those of each rectangle's corners: two on the bottom, and two on top."""
    return np.array([bottom[:-1], bottom[1:], top[:-1], top[1:]])


def mean_floors(distances: Sequence[FloatArray]) -> FloatArray:
    """A lower bound on the mean loss over each rectangle, from each instance's `distances`.

    A square lies above its tangent at any a ≥ 0. The mean of those tangents is bilinear, and so is least at a corner.
    """
    corners = np.moveaxis(np.array(distances), 0, -1)
    touch = Ball.of(np.nan_to_num(corners.mean(axis=0), neginf=0).clip(0))
    tangents = touch * (Ball.of(2 * corners) - touch)
    return tangents.sum().over(len(distances)).ends[0].min(axis=0)[:, 0]
