"""The law of an active set whose Hessian varies, as power series on tiles, in floats with proven errors.

The series for y is only a guess. Its residual bounds its error (Lemma 14.2), and ball arithmetic does the rest.
"""

from contextlib import suppress
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import is_moderate, upward
from pathtrace.certify.tiles import function_error, length, series_error, swing
from pathtrace.programs.pencils import ReducedSet
from pathtrace.programs.rounded_pencils import RoundedPencil, RoundedTables
from pathtrace.programs.tiles import Axes, Enclosure, Monomials, Tiles

# These only steer: how far towards a singular Hessian a margin goes, the most that it is, and what is added to a
# diagonal so that Cholesky's method does not fail.
_SHARE_OF_MARGIN, _WIDEST_MARGIN, _SHIFT, _LEAST_DIAGONAL = 0.9, 2.0**20, 2.0**-44, 2.0**-1000


def whitening(hessians: Ball) -> tuple[Ball, FloatArray]:
    """For a stack of symmetric matrices H, floats W for which WᵀHW is about I, and a bound on the difference."""
    transposed = Ball.of(_inverse_factors(hessians.centre))
    W = transposed.arranged(np.matrix_transpose)
    return W, (transposed @ hessians @ W - Ball.of(np.eye(W.centre.shape[-1]))).norm


def _inverse_factors(matrices: FloatArray) -> FloatArray:
    """About the inverses of their Cholesky factors, or else the identity."""
    for shift in 0, _SHIFT:
        with suppress(np.linalg.LinAlgError):
            inverses = np.linalg.inv(np.linalg.cholesky(_shifted(matrices, shift)))
            return np.where(is_moderate(inverses), inverses, 0)
    return np.broadcast_to(np.eye(matrices.shape[-1]), matrices.shape)


def _shifted(matrices: FloatArray, shift: float) -> FloatArray:
    shifted = matrices.copy()
    diagonals = np.einsum("...ii->...i", shifted)
    diagonals += shift * diagonals + _LEAST_DIAGONAL
    return shifted


def semidefinite_box(hessians: Ball, trends: IntArray, axes: Axes) -> FloatArray:
    """The two ends, for each coordinate of the unit cube, of a box around it on which H is proved semidefinite.

    H(t) is Σ tₖ hessians[k], and is semidefinite on the cube. It stays so along an axis in the direction of its trend.
    So the box needs a proof only at the corners that are left. The margins are guessed from the eigenvalues there.
    """
    varies = hessians.size[1:].any(axis=(1, 2))
    is_open = np.array([~varies | (trends < 0), ~varies | (trends > 0)])
    sides = np.array(list(product(*(np.flatnonzero(~ends).tolist() or [0] for ends in is_open.T))))
    outwards = 2 * sides - 1

    factors = _inverse_factors(np.tensordot(axes.estimates(sides), hessians.centre[1:], 1) + hessians.centre[0])[
        :, None
    ]
    rates = factors @ hessians.centre[1:] @ np.matrix_transpose(factors)
    falls = np.linalg.eigvalsh(np.nan_to_num(-(outwards * axes.lengths.centre)[..., None, None] * rates))
    steepest = np.zeros(is_open.shape)
    np.maximum.at(steepest, (sides, np.arange(len(trends))), falls.max(axis=-1, initial=0))
    for share in _SHARE_OF_MARGIN, _SHARE_OF_MARGIN / max(1, varies.sum()):
        margins = np.minimum(share / steepest, _WIDEST_MARGIN)
        ends = np.array([-margins[0], 1 + margins[1]])
        corners, _ = axes.of(Tiles.at(Ball.of(np.take_along_axis(ends * varies, sides, axis=0))))
        if (whitening(_combined(hessians, corners))[1] < 1).all():
            break
    else:
        ends = np.array([[0.0], [1.0]])
    return np.where(is_open, [[-np.inf], [np.inf]], ends)


def _combined(layers: Ball, t: Ball) -> Ball:
    """Σ tₖ layers[k] for each row of t, with t₀ = 1."""
    shape = layers.centre.shape
    sums = _with_one(t) @ layers.arranged(lambda table: table.reshape(shape[0], -1))
    return sums.arranged(lambda table: table.reshape(len(table), *shape[1:]))


def _with_one(t: Ball) -> Ball:
    return Ball.of(np.ones((len(t.centre), 1))).beside(t)


class _Centres(NamedTuple):
    """For each tile: its centre and half widths in the units of `Axes`, and the `whitening` of the Hessian there."""

    t: Ball
    halves: Ball
    W: Ball
    defects: FloatArray


class Series:
    """A guess at y on some tiles. `products` has the series of each of 1, t₁, t₂, … times each of (1, t, y)."""

    def __init__(
        self, centres: _Centres, products: Ball, exponents: IntArray, equations: Ball, swings: FloatArray
    ) -> None:
        self._centres, self._products, self._exponents = centres, products, exponents
        residuals = self._guessed(equations) @ centres.W
        self._errors = series_error(upward(length(residuals.size).sum(axis=1)), swings, centres.defects)

    def _guessed(self, table: Ball) -> Ball:
        layers, unknowns, functions = table.centre.shape
        rows = table.arranged(lambda values: values.reshape(layers * unknowns, functions))
        (used,) = np.nonzero(rows.centre.any(axis=1) | rows.radius.any(axis=1))
        return self._products.arranged(lambda values: values.take(used, axis=2)) @ rows[used]

    def of(self, table: Ball) -> Enclosure:
        """For one of `RoundedTables`. What the error of y adds goes into the radius of the first term."""
        (t, halves, W, _), guessed = self._centres, self._guessed(table)
        on_y = table[:, len(table.centre) :]
        at_centres = length((_combined(on_y, t).arranged(np.matrix_transpose) @ W).size)
        moves = (halves.size[:, :, None] * (length(W.size)[:, None, None] @ on_y.size[1:])[:, :, 0]).sum(axis=1)
        radii = guessed.radius.copy()
        radii[:, 0] = function_error(radii[:, 0], at_centres, moves, self._errors[:, None])
        return Enclosure(Ball(guessed.centre, radii), self._exponents)


class RoundedSet:
    """The series of one active set."""

    def __init__(self, reduced: ReducedSet, pencil: RoundedPencil) -> None:
        self._reduced, self._axes, self.tables = reduced, pencil.axes, RoundedTables(reduced, pencil)
        self._equations = self.tables.equations.arranged(np.ascontiguousarray)
        self._loads = self._equations.centre[:, : reduced.width]
        self._hessians = self._equations[:, reduced.width :].arranged(np.ascontiguousarray)

    @cached_property
    def reach(self) -> FloatArray:
        """The lower and the upper ends of a box around the unit cube, on which the Hessian is semidefinite."""
        return semidefinite_box(self._hessians, self._reduced.pencil.program.trends, self._axes)

    def swings(self, tiles: Tiles) -> FloatArray:
        (least, most), (lows, highs) = tiles.centres.ends, self.reach
        return swing(tiles.halves.size, np.minimum(least - lows, highs - most))

    def reaches_singularity(self, tiles: Tiles) -> BoolArray:
        """Whether each tile touches a rim on which the Hessian may be singular. No series converges there."""
        halves, (least, most), (lows, highs) = tiles.halves.size, tiles.centres.ends, self.reach
        return np.asarray((((lows == 0) & (least <= halves)) | ((highs == 1) & (1 - most <= halves))).any(axis=1))

    def _centred(self, tiles: Tiles) -> _Centres:
        t, halves = self._axes.of(tiles)
        return _Centres(t, halves, *whitening(_combined(self._hessians, t)))

    def at(self, points: Ball) -> Series:
        """At some rows v of the unit cube. Each series has one term."""
        centres = self._centred(Tiles.at(points))
        t, W = _with_one(centres.t), centres.W.centre
        y = -np.einsum("ik,ij,kjr->ir", t.centre, t.centre, self._loads)[:, None] @ W @ np.matrix_transpose(W)
        exponents = np.zeros((1, points.centre.shape[1]), dtype=int)
        return Series(
            centres, _products(t[:, :, None, None], t[:, None], y), exponents, self._equations, np.zeros(len(W))
        )

    def estimated_slacks(self, v: FloatArray) -> FloatArray:
        t = np.insert(self._axes.estimates(v), 0, 1, axis=1)
        hessians = _shifted(np.tensordot(t, self._hessians.centre, 1), _SHIFT)
        loads = np.einsum("ik,ij,kjr->ir", t, t, self._loads)
        unknowns = np.hstack([t, -np.linalg.solve(hessians, loads[..., None])[..., 0]])
        return np.einsum("ik,kif->if", t, unknowns @ self.tables.slacks.centre)

    def on(self, tiles: Tiles, monomials: Monomials) -> Series:
        """Nothing is known on a tile across which the Hessian swings too far."""
        centres = self._centred(tiles)
        multipliers = _multipliers(_with_one(centres.t), centres.halves, monomials)
        t = multipliers[:, :, : monomials.count, 0].arranged(np.matrix_transpose)
        y = self._guess(multipliers.centre, t.centre, centres.halves.centre, centres.W.centre, monomials)
        return Series(centres, _products(multipliers, t, y), monomials.exponents, self._equations, self.swings(tiles))

    def _guess(
        self, multipliers: FloatArray, t: FloatArray, halves: FloatArray, W: FloatArray, monomials: Monomials
    ) -> FloatArray:
        """The terms of each degree follow from those of the degree below."""
        (count, dimension), size = halves.shape, self._reduced.size
        inverses = -W @ np.matrix_transpose(W)
        loads = (multipliers @ t[:, None] @ self._loads).sum(axis=1)
        slopes = self._hessians.centre[1:].reshape(dimension * size, size)
        y = np.zeros((count, monomials.count + 1, size))
        for start, stop in zip(monomials.starts[:-1].tolist(), monomials.starts[1:].tolist(), strict=True):
            below = (y[:, monomials.lower[start:stop]] * halves[:, None, :, None]).reshape(
                count, stop - start, len(slopes)
            )
            y[:, start:stop] = (loads[:, start:stop] + below @ slopes) @ inverses
        return y[:, :-1]


def _multipliers(t: Ball, halves: Ball, monomials: Monomials) -> Ball:
    """For each tile, and each of 1, t₁, t₂, …, the matrix that multiplies a series by it."""
    same = np.eye(len(monomials.exponents), monomials.count)
    raised = monomials.lower.T[:, :, None] == np.arange(monomials.count)

    def placed(centres: FloatArray, rates: FloatArray) -> FloatArray:
        matrices = centres[:, :, None, None] * same
        matrices[:, 1:] += rates[:, :, None, None] * raised
        return matrices

    return Ball(placed(t.centre, halves.centre), placed(t.radius, halves.radius))


def _products(multipliers: Ball, t: Ball, y: FloatArray) -> Ball:
    """Any y will do, so entries that are too small to multiply are taken to be 0."""
    y = np.where(is_moderate(y), y, 0)
    unknowns = Ball(np.concatenate([t.centre, y], axis=2), np.concatenate([t.radius, np.zeros(y.shape)], axis=2))
    products = multipliers @ unknowns[:, None]
    count, layers, terms, size = products.centre.shape
    return products.arranged(lambda table: table.swapaxes(1, 2).reshape(count, terms, layers * size))
