"""The law of an active set whose Hessian varies, as power series on tiles, in floats with proven errors.

The series for y is only a guess. Its residual bounds its error (Lemma 14.2), and ball arithmetic does the rest.
"""

from functools import cached_property
from itertools import product

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, FloatArray, IntArray
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import split
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import guarded, upward
from pathtrace.certify.tiles import length, series_error, swing
from pathtrace.programs.pencils import ReducedSet
from pathtrace.programs.tiles import Axes, Enclosure, Monomials, Tiles, greatest, rounded

# These only steer: how far towards a singular Hessian a margin goes, the most that it is, and what is added to a
# diagonal so that Cholesky's method does not fail.
_SHARE_OF_MARGIN, _WIDEST_MARGIN, _SHIFT = 0.9, 2.0**20, 2.0**-44


def whitening(hessians: Ball) -> tuple[Ball, FloatArray]:
    """For a stack of symmetric matrices H, floats W for which WᵀHW is about I, and a bound on the difference."""
    identity, matrices = np.eye(hessians.centre.shape[-1]), np.nan_to_num(hessians.centre)
    try:
        factors = np.linalg.cholesky(matrices + identity * (_SHIFT * np.abs(matrices) + np.finfo(float).tiny))
    except np.linalg.LinAlgError:
        factors = np.broadcast_to(identity, matrices.shape)
    transposed = Ball.of(np.nan_to_num(guarded(np.linalg.inv(factors))))
    W = transposed.arranged(np.matrix_transpose)
    return W, (transposed @ hessians @ W - Ball.of(identity)).norm


def semidefinite_box(hessians: Ball, trends: IntArray, axes: Axes) -> FloatArray:
    """The two ends, for each coordinate of the unit cube, of a box around it on which H is proved semidefinite.

    H(t) is Σ tₖ hessians[k], and is semidefinite on the cube. It stays so along an axis in the direction of its trend.
    So the box needs a proof only at the corners that are left. The margins are guessed from the eigenvalues there.
    """
    varies = hessians.size[1:].any(axis=(1, 2))
    is_open = np.array([~varies | (trends < 0), ~varies | (trends > 0)])
    sides = np.array(list(product(*(np.flatnonzero(~ends).tolist() or [0] for ends in is_open.T))))
    outwards = 2 * sides - 1

    def whitened_at(corners: FloatArray) -> tuple[Ball, FloatArray]:
        return whitening(_combined(hessians, axes.of(Tiles.at(Ball.of(corners)))[0]))

    W, _ = whitened_at(1.0 * sides)
    _, lengths = axes.of(Tiles(Ball.of(0 * sides[:1]), Ball.of(np.ones((1, len(trends))))))
    rates = np.matrix_transpose(W.centre)[:, None] @ hessians.centre[1:] @ W.centre[:, None]
    falls = np.linalg.eigvalsh(np.nan_to_num(-(outwards * lengths.centre)[..., None, None] * rates))
    steepest = np.zeros(is_open.shape)
    np.maximum.at(steepest, (sides, np.arange(len(trends))), falls.max(axis=-1, initial=0))
    margins = np.minimum(_SHARE_OF_MARGIN / (steepest * varies.sum()), _WIDEST_MARGIN)
    ends = np.array([-margins[0], 1 + margins[1]])
    _, defects = whitened_at(np.take_along_axis(ends * varies, sides, axis=0))
    return np.where(is_open, [[-np.inf], [np.inf]], ends if (defects < 1).all() else [[0.0], [1.0]])


def _combined(layers: Ball, t: Ball) -> Ball:
    """Σ tₖ layers[k] for each row of t, with t₀ = 1."""
    shape = layers.centre.shape
    sums = _with_one(t) @ layers.arranged(lambda table: table.reshape(shape[0], -1))
    return sums.arranged(lambda table: table.reshape(len(table), *shape[1:]))


def _with_one(t: Ball) -> Ball:
    return Ball.of(np.ones((len(t.centre), 1))).beside(t)


class Series:
    """(1, t, y) on some tiles, times each of 1, t₁, t₂, …, which is all that a table needs."""

    def __init__(self, products: Ball, exponents: IntArray) -> None:
        self._products, self._exponents = products, exponents

    def of(self, table: Ball) -> Enclosure:
        """For a table as `RoundedSet` holds them."""
        return Enclosure(self._products @ table, self._exponents)


class RoundedSet:
    """A `ReducedSet` in floats. Each entry of y is scaled, so that the Hessian's diagonal and all loads are below 1.

    A table has a column for each function, and a row for each product of one of (1, t) with one of (1, t, y).
    """

    def __init__(self, reduced: ReducedSet, axes: Axes) -> None:
        self._reduced, self._axes, width = reduced, axes, reduced.width
        self._layers = np.append(0, axes.exponents)[:, None, None]
        mantissas, exponents = split(reduced.equations)
        exponents = exponents + self._layers
        diagonal = np.s_[:, np.arange(reduced.size), width + np.arange(reduced.size)]
        shifts = -greatest(mantissas[diagonal], exponents[diagonal], 0) // 2
        of_loads = exponents[..., :width] + shifts[:, None] + self._layers[:, 0, 0]
        level = greatest(mantissas[..., :width], of_loads, None)
        self._columns = np.append(self._layers, shifts + level)
        equations = rounded(mantissas, exponents + self._columns + shifts[:, None] - level)
        self._hessians, self._equations = equations[..., width:], _flattened(equations)

    def _split(self, table: BigIntArray) -> tuple[FloatArray, IntArray]:
        mantissas, exponents = split(table)
        return mantissas, exponents + self._layers + self._columns

    @cached_property
    def slacks(self) -> Ball:
        """Each times a power of two."""
        mantissas, exponents = self._split(self._reduced.slacks)
        return _flattened(rounded(mantissas, exponents - greatest(mantissas, exponents, (0, 2))[:, None]))

    @cached_property
    def x(self) -> Ball:
        return self._in_own_units(self._reduced.x)

    @cached_property
    def u(self) -> Ball:
        return self._in_own_units(self._reduced.u)

    def _in_own_units(self, table: Quotient) -> Ball:
        (mantissas, exponents), shift = self._split(table.numerators), table.denominator.bit_length()
        return _flattened(
            rounded(mantissas, exponents - shift)
            * Ball.around(Quotient(np.array([2**shift], dtype=object), table.denominator))
        )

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

    def at(self, points: Ball) -> Series:
        """At some rows v of the unit cube. Each series has one term."""
        centres, _ = self._axes.of(Tiles.at(points))
        t, exponents = _with_one(centres), np.zeros((1, centres.centre.shape[1]), dtype=int)
        W, defects = whitening(_combined(self._hessians, centres))
        loads = np.einsum("ik,ij,kjr->ir", t.centre, t.centre, self._loads)[:, None]
        y = -loads @ W.centre @ np.matrix_transpose(W.centre)
        return self._proved(t[:, :, None, None], t[:, None], y, W, 0 * defects, defects, exponents)

    def estimated_slacks(self, v: FloatArray) -> FloatArray:
        t, size = np.insert(self._axes.estimates(v), 0, 1, axis=1), self._reduced.size
        hessians = np.tensordot(t, self._hessians.centre, 1) * (1 + _SHIFT * np.eye(size)) + np.finfo(
            float
        ).tiny * np.eye(size)
        loads = np.einsum("ik,ij,kjr->ir", t, t, self._loads)
        unknowns = np.hstack([t, -np.linalg.solve(hessians, loads[..., None])[..., 0]])
        return (t[:, :, None] * unknowns[:, None]).reshape(len(v), -1) @ self.slacks.centre

    def on(self, tiles: Tiles, monomials: Monomials) -> Series:
        """Nothing is known on a tile across which the Hessian swings too far."""
        centres, halves = self._axes.of(tiles)
        W, defects = whitening(_combined(self._hessians, centres))
        multipliers = _multipliers(_with_one(centres), halves, monomials)
        t = multipliers[:, :, : monomials.count, 0].arranged(np.matrix_transpose)
        y = self._guess(multipliers.centre, t.centre, halves.centre, W.centre, monomials)
        return self._proved(multipliers, t, y, W, self.swings(tiles), defects, monomials.exponents)

    @cached_property
    def _loads(self) -> FloatArray:
        width, size = self._reduced.width, self._reduced.size
        return self._equations.centre.reshape(width, width + size, size)[:, :width]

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

    def _proved(
        self,
        multipliers: Ball,
        t: Ball,
        y: FloatArray,
        W: Ball,
        swings: FloatArray,
        defects: FloatArray,
        exponents: IntArray,
    ) -> Series:
        """The error of y goes into the radius of its first term."""
        y = np.where(np.abs(y) < 2.0**-200, 0, y)
        unknowns = Ball(np.concatenate([t.centre, y], axis=2), np.concatenate([t.radius, np.zeros(y.shape)], axis=2))
        residuals = _products(multipliers, unknowns) @ self._equations @ W
        errors = series_error(upward(length(residuals.size).sum(axis=1)), swings, defects)
        radii = unknowns.radius.copy()
        radii[:, 0, t.centre.shape[2] :] = upward(length(W.size) * errors[:, None])
        return Series(_products(multipliers, Ball(unknowns.centre, radii)), exponents)


def _flattened(table: Ball) -> Ball:
    layers, functions, unknowns = table.centre.shape
    return table.arranged(lambda values: values.swapaxes(1, 2).reshape(layers * unknowns, functions))


def _multipliers(t: Ball, halves: Ball, monomials: Monomials) -> Ball:
    """For each tile, and each of 1, t₁, t₂, …, the matrix that multiplies a series by it."""
    same = np.eye(len(monomials.exponents), monomials.count)
    raised = monomials.lower.T[:, :, None] == np.arange(monomials.count)

    def placed(centres: FloatArray, rates: FloatArray) -> FloatArray:
        matrices = centres[:, :, None, None] * same
        matrices[:, 1:] += rates[:, :, None, None] * raised
        return matrices

    return Ball(placed(t.centre, halves.centre), placed(t.radius, halves.radius))


def _products(multipliers: Ball, unknowns: Ball) -> Ball:
    products = multipliers @ unknowns[:, None]
    count, layers, terms, size = products.centre.shape
    return products.arranged(lambda table: table.swapaxes(1, 2).reshape(count, terms, layers * size))
