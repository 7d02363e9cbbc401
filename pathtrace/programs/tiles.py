"""*Tiles* are boxes within a domain. On each, functions of t are enclosed by polynomials in δ, for |δₖ| ≤ 1."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from flint import fmpq_mpoly

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.arithmetic.polynomials import dense_terms, exponents_within, in_integers
from pathtrace.arithmetic.rationals import magnitude, split
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import rounding_error, upward
from pathtrace.programs.base import Program


class Tiles(NamedTuple):
    """The points v = centres + halves · δ of the domain's unit cube, with a row for each tile."""

    centres: Ball
    halves: Ball

    @classmethod
    def between(cls, lows: FloatArray, highs: FloatArray) -> "Tiles":
        low, high = Ball.of(lows), Ball.of(highs)
        return cls((low + high).over(2), (high - low).over(2))

    @classmethod
    def at(cls, points: Ball) -> "Tiles":
        """Tiles of no width."""
        return cls(points, Ball.of(np.zeros(points.centre.shape)))

    @property
    def size(self) -> int:
        return len(self.centres.centre)

    def subset(self, kept: IntArray | BoolArray | slice) -> "Tiles":
        return Tiles(self.centres[kept], self.halves[kept])


class Axes:
    """Floats hold each coordinate t over a power of two, which leaves it below 1."""

    def __init__(self, program: Program) -> None:
        self.exponents = np.array([magnitude(size) for size in np.maximum(abs(program.lo), abs(program.hi))])
        scales = [2 ** abs(shift) for shift in self.exponents.tolist()]
        lo, hi = (
            np.array(
                [
                    end / scale if shift > 0 else end * scale
                    for end, scale, shift in zip(ends, scales, self.exponents, strict=True)
                ]
            )
            for ends in (program.lo, program.hi)
        )
        self._lo, self.lengths = Ball.of(lo), Ball.of(hi - lo)

    def of(self, tiles: Tiles) -> tuple[Ball, Ball]:
        """The centres and the half widths, in those units."""
        return self._lo + tiles.centres * self.lengths, tiles.halves * self.lengths

    def estimates(self, v: FloatArray) -> FloatArray:
        return self._lo.centre + v * self.lengths.centre


class Enclosure(NamedTuple):
    """On each tile, each function is Σ terms[tile, μ, function] δ^exponents[μ]. The first terms are 1, δ₁, δ₂, …

    That holds at each point for some numbers within the balls. They may differ from one point to the next.
    """

    terms: Ball
    exponents: IntArray

    def linearised(self) -> Ball:
        """The first terms alone. The constant's radius holds all the rest, and the other radii are 0."""
        width = self.exponents.shape[1] + 1
        first = self.terms[:, :width]
        radii = np.zeros(first.centre.shape)
        radii[:, 0] = upward(first.radius.sum(axis=1) + self.terms[:, width:].size.sum(axis=1))
        return Ball(first.centre, radii)

    def curvatures(self) -> FloatArray:
        """About how much each axis adds to that radius: for each tile, axis and function."""
        later = slice(self.exponents.shape[1] + 1, None)
        return self.exponents[later].T.astype(float) @ np.abs(self.terms.centre[:, later])


class Monomials:
    """The powers of δ up to some order, which a series has, followed by those that one more factor t gives."""

    @staticmethod
    @cache
    def of(dimension: int, order: int) -> "Monomials":
        return Monomials(dimension, order)

    def __init__(self, dimension: int, order: int) -> None:
        self.exponents = _by_degree(np.array(list(exponents_within([order + 1] * dimension, order + 1))))
        self.starts = np.searchsorted(self.exponents.sum(axis=1), np.arange(order + 2))
        self.count = int(self.starts[-1])
        places = {tuple(powers): place for place, powers in enumerate(self.exponents.tolist())}
        lowered = self.exponents[:, None] - np.eye(dimension, dtype=int)
        self.lower = np.array([[places.get(tuple(powers), self.count) for powers in row] for row in lowered.tolist()])
        """For each power and axis, the place of that power over δₖ, or `count` if there is none."""


def _by_degree(exponents: IntArray) -> IntArray:
    return exponents[np.lexsort([*exponents.T, exponents.sum(axis=1)])]


def rounded(mantissas: FloatArray, exponents: IntArray) -> Ball:
    """Numbers whose mantissas were rounded once."""
    centres = np.ldexp(mantissas, exponents)
    return Ball(centres, np.where(mantissas == 0, 0.0, rounding_error(centres, 1)))


def greatest(mantissas: FloatArray, exponents: IntArray, axis: int | tuple[int, ...] | None) -> IntArray:
    """The greatest exponent of a number that is not 0, or else 0."""
    found = np.max(exponents, axis, where=mantissas != 0, initial=-(2**40))
    return np.where(found > -(2**40), found, 0)


class RoundedPolynomials:
    """Polynomials in floats, each times a positive number of its own, or all times the same one."""

    def __init__(self, polynomials: Sequence[fmpq_mpoly], axes: Axes, *, are_alike: bool = False) -> None:
        self._axes = axes
        mantissas, exponents = split(dense_terms(in_integers(polynomials), least_degree=1))
        self._shape = mantissas.shape[:-1]
        powers = np.array(list(np.ndindex(self._shape)))
        exponents = exponents + (powers @ axes.exponents).reshape(*self._shape, 1)
        self._terms = rounded(
            mantissas, exponents - greatest(mantissas, exponents, None if are_alike else tuple(range(len(self._shape))))
        )
        self._exponents = _by_degree(powers)

    def estimates(self, v: FloatArray) -> FloatArray:
        """About their values at each row v of the unit cube."""
        monomials = np.prod(self._axes.estimates(v)[:, None] ** self._exponents, axis=2)
        return monomials @ self._terms.centre[tuple(self._exponents.T)]

    def on(self, tiles: Tiles) -> Enclosure:
        """Along each axis in turn, t^j is multiplied out as (centre + half · δ)^j."""
        centres, halves = self._axes.of(tiles)
        terms = self._terms[None]
        for axis, length in enumerate(self._shape):
            by_power = terms.arranged(
                lambda table, length=length: np.moveaxis(table, 1, -1).reshape(len(table), -1, length)
            )
            shifted = by_power @ _binomials(centres[:, [axis]], halves[:, [axis]], length)
            shape = tiles.size, *terms.centre.shape[2:], length
            terms = shifted.arranged(lambda table, shape=shape: table.reshape(shape))
        in_order = terms[(slice(None), slice(None), *self._exponents.T)]
        return Enclosure(in_order.arranged(lambda table: table.swapaxes(1, 2)), self._exponents)


def _binomials(centres: Ball, halves: Ball, count: int) -> Ball:
    """For each tile, row j has the terms of (centre + half · δ)^j."""
    rows = [Ball.of(np.tile(np.eye(1, count), (len(centres.centre), 1)))]
    for _ in range(count - 1):
        rows.append(rows[-1] * centres + rows[-1].arranged(lambda row: np.roll(row, 1, axis=1)) * halves)
    return Ball(np.stack([row.centre for row in rows], axis=1), np.stack([row.radius for row in rows], axis=1))


def quotients(linear: Ball) -> Ball:
    """From linearised functions, all but the last over the last. Nothing is known where that may not be positive.

    For any affine q, n/d − q is (n − qd)/d. The numerator of that is bounded term by term.
    """
    tops, bottom = linear[..., :-1], linear[..., -1:]
    values = tops.centre[:, :1] / bottom.centre[:, :1]
    slopes = (tops.centre[:, 1:] - values * bottom.centre[:, 1:]) / bottom.centre[:, :1]
    excess = (tops - Ball.of(values) * bottom).arranged(np.copy)
    along = excess[:, 1:] - Ball.of(slopes) * bottom[:, :1]
    moves = _reach(bottom[:, 1:])
    least, _ = (bottom[:, :1] + moves).ends
    error = (excess[:, :1] + _reach(along) + _reach(Ball.of(slopes)) * moves).over(np.where(least > 0, least, np.nan))
    return Ball(np.concatenate([values, slopes], axis=1), np.concatenate([error.size, 0 * slopes], axis=1))


def _reach(slopes: Ball) -> Ball:
    """A ball around 0 that holds Σ slopesₖ δₖ."""
    radii = upward(slopes.size.sum(axis=1, keepdims=True))
    return Ball(np.zeros(radii.shape), radii)
