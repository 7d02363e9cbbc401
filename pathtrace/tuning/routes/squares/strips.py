"""Lower bounds on the loss between two lines of the elastic net's plane, from the solutions on those lines alone.

On a rectangle, interpolate the solutions and the duals of its four corners. That pair is nearly optimal, and its
duality gap bounds its distance from the true solution (Lemma 10.12). The corners need not be accurate: only the bound
would suffer. All is in the units of the rounded form.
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
from pathtrace.certify.tuning import (
    dual_miss,
    dual_norm,
    gap_ceiling,
    interpolation_error,
    norms,
    projection_error,
    sharp_norms,
)
from pathtrace.methods import estimates_along
from pathtrace.programs.series import units_of
from pathtrace.tuning.instances import Instance

# This only steers: an eigenvalue of Q below this share of the greatest is taken for 0.
_LEAST_EIGENVALUE = 1e-10
# A curvature may always be lowered. This keeps it from overflowing.
_MOST_RATIO = 2.0**100


class GridLine(NamedTuple):
    """At one ρ, with a row for each of some ℓ₁ weights: an estimate of the solution, and a dual within its bounds."""

    rho: Fraction
    weights: FloatArray
    y: FloatArray
    duals: FloatArray
    misses: FloatArray
    """How far each dual may be from c − (Q + ρ diag(ridge)) y."""
    residuals: FloatArray
    pieces: IntArray
    """The number of the path's piece that holds each weight."""

    def rows(self, chosen: slice) -> "GridLine":
        return GridLine._make([self.rho, *(values[chosen] for values in self[1:])])


class PlaneBounds:
    """Those of one instance."""

    def __init__(self, instance: Instance) -> None:
        self._program = program = instance.box_program
        self._form, self._Q = program.form.rounded, program.form.rounded.whole()
        self._table, self._errors = instance.design_in_units
        spectrum, axes = np.linalg.eigh(np.nan_to_num(self._Q))
        kept = spectrum >= _LEAST_EIGENVALUE * spectrum[-1]
        self._spectrum, self._axes = spectrum[kept], axes[:, kept].T.copy()

    def line(self, rho: Fraction, grid: FloatArray) -> GridLine:
        """The ℓ₁ weights of the grid are in rising order."""
        program, form = self._program, self._form
        z, pieces = estimates_along(program.along([0, rho], [1, 0], Fraction(grid[-1])), grid)
        y = guarded(z / units_of(program))
        y = np.nan_to_num(y.clip(0) if program.form.positive else y)
        shift = guarded(rho) * form.ridge * y
        excess = form.c - y @ self._Q - shift
        weights = program.rounded_weights(grid[:, None])
        duals = np.clip(excess, -np.inf if program.form.positive else -weights, weights)
        misses = dual_miss(np.abs(excess - duals), self._radius(y, np.abs(shift)), duals, penalty_error(2))
        return GridLine(rho, weights, y, duals, misses, y @ self._table[:, :-1].T - self._table[:, -1], pieces)

    def distances(self, bottom: GridLine, top: GridLine) -> FloatArray:
        """For each rectangle of a strip, a number at each corner. The residual's norm is above their interpolant."""
        y = _at_corners(bottom.y, top.y)
        directions = _at_corners(bottom.residuals, top.residuals).sum(axis=0)
        slopes = (directions / sharp_norms(directions.T)[:, None]) @ self._table
        heights = np.einsum("kij,ij->ki", y, slopes[:, :-1]) - slopes[:, -1]
        errors = projection_error(norms(self._table), self._errors, len(self._table))
        rounding = Ball.of(np.abs(y)) @ Ball.of(errors[:-1]) + Ball.of(errors[-1])
        reach, curvatures = self._ellipsoids(bottom, top)
        moved = Ball.of(self._dual_norms(slopes[:, :-1], errors[:-1], curvatures)) * Ball.of(reach)
        return (Ball.of(heights) - moved - rounding).ends[0]

    def _radius(self, y: FloatArray, penalties: FloatArray) -> FloatArray:
        return excess_radius(np.sqrt(self._form.diagonal), y, penalties, self._form.error, penalty_error(2))

    def _ellipsoids(self, bottom: GridLine, top: GridLine) -> tuple[FloatArray, FloatArray]:
        """How far the solution is from the interpolant on each rectangle, in the norm of Q + diag(curvatures).

        The ridge gives every entry some curvature. One whose dual stays clear of its bounds has much more.
        """
        y, duals = _at_corners(bottom.y, top.y), _at_corners(bottom.duals, top.duals)
        weights, ridge = _at_corners(bottom.weights, top.weights), guarded(guarded(bottom.rho) * self._form.ridge)
        gaps = gap_ceiling(y, duals, weights)
        steps = (top.y - bottom.y) * self._form.ridge * nearest_float(top.rho - bottom.rho)
        across, *misses = (norms((rows / np.sqrt(ridge)).T) for rows in (steps, bottom.misses, top.misses))
        reach = interpolation_error(gaps, np.maximum(across[:-1], across[1:]), _at_corners(*misses).max(axis=0))
        slacks = (weights - (duals if self._program.form.positive else np.abs(duals))).min(axis=0)
        ratios = np.minimum(slacks / reach[:, None], _MOST_RATIO)
        return reach, ridge + np.where(y.any(axis=0), 0, ratios) ** 2

    def _dual_norms(self, slopes: FloatArray, errors: FloatArray, curvatures: FloatArray) -> FloatArray:
        """At least the norm of each slope in the inverse of Q + diag(curvatures), by Woodbury's formula."""
        from scipy.linalg import blas, lapack

        loads, inverse = slopes / curvatures @ self._axes.T, np.diag(1 / self._spectrum)
        for load, scales in zip(loads, curvatures**-0.5, strict=True):
            load[:] = lapack.dposv(blas.dsyrk(1, (self._axes * scales).T, 1, inverse, trans=1), load)[1]
        v = np.nan_to_num(guarded(loads / self._spectrum @ self._axes))
        pushed, radius = v @ self._Q, self._radius(v, np.zeros(1))
        return dual_norm(v, pushed, radius, np.abs(slopes - pushed) + errors, curvatures)


def _at_corners(bottom: FloatArray, top: FloatArray) -> FloatArray:
    """From rows for the weights of two lines, those of each rectangle's corners: two on the bottom, and two on top."""
    return np.array([bottom[:-1], bottom[1:], top[:-1], top[1:]])


def mean_floors(distances: Sequence[FloatArray]) -> FloatArray:
    """A lower bound on the mean loss over each rectangle, from each instance's `distances`.

    A square lies above its tangent at any a ≥ 0. The mean of those tangents is bilinear, and so is least at a corner.
    """
    corners = np.moveaxis(np.array(distances), 0, -1)
    touch = np.nan_to_num(corners.mean(axis=0), neginf=0).clip(0)
    tangents = Ball.of(touch) * (Ball.of(np.where(touch > 0, 2 * corners, 0)) - Ball.of(touch))
    return tangents.sum().over(len(distances)).ends[0].min(axis=0)[:, 0]
