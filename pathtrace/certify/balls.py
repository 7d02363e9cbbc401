"""Arrays of floats with proven radii, and their arithmetic.

A radius of 0 says that the float is exact. A radius that is infinite or NaN says that nothing is known.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import matmul
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.arithmetic.numbers import Arrangement, ExactValues, Selection
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import floats
from pathtrace.certify.model import gamma, guarded, rounding_error, upward

if TYPE_CHECKING:
    from scipy.sparse import csc_array

# Just below what is promised, and powers of 2, so that testing for them rounds nothing: 10⁻⁹ of a vector's largest
# entry, 10⁻⁷ of a number that is read from it, such as a loss, and 10⁻⁶ of each entry.
OF_VECTOR, OF_NUMBER, OF_ENTRY = 2.0**-30, 2.0**-24, 2.0**-20

# The least radius that is multiplied, so that its product with a moderate number cannot underflow.
_THINNEST = 2.0**-500
# A long sum is taken in runs of this length, which keeps its bound from growing with the whole length.
_RUN = 512
_MOST_RATIO = 0.5


def sum_radius(radii: FloatArray, magnitude: FloatArray, roundings: int | IntArray) -> FloatArray:
    """Lemma 9.1. The radius of a sum, from the sum of its terms' radii and a bound on each partial sum."""
    rounding = gamma(roundings) * magnitude
    return upward(radii + rounding)


def product_radius(
    times: Callable[[FloatArray, FloatArray], FloatArray],
    left: FloatArray,
    left_radius: FloatArray,
    right: FloatArray,
    right_radius: FloatArray,
    count: int,
) -> FloatArray:
    """Lemma 9.1. The radius of `times(left, right)`, given their sizes, where each entry adds up `count` products."""
    from_left = times(left_radius, right) if left_radius.any() else 0
    from_right = times(left + left_radius, right_radius) if right_radius.any() else 0
    rounding = gamma(count) * times(left, right)
    return upward(from_left + from_right + rounding)


def scaling_radius(centre: FloatArray, scaled: FloatArray) -> FloatArray:
    """Lemma 9.1. The radius after the centre and the radius have been divided by one exact number."""
    rounding, underflow = gamma(1) * np.abs(centre), 2.0**-1073
    return upward(scaled + rounding + underflow)


def geometric_radius(first: FloatArray, ratio: FloatArray) -> FloatArray:
    """Lemma 9.6. The sum of terms of which each is at most `ratio` times the last, or NaN if that is not small."""
    later = first * np.where(ratio < _MOST_RATIO, 2 * ratio, np.nan)
    return upward(first + later)


def is_accurate(centre: FloatArray, radius: FloatArray, tolerance: float) -> BoolArray:
    """Lemma 9.2. Which entries are as accurate as answers must be. The last axis runs along one answer."""
    largest = np.abs(centre).max(axis=-1, keepdims=True, initial=0)
    normwise = radius / tolerance <= largest
    entrywise = radius / OF_ENTRY <= np.abs(centre)
    finite = largest < np.inf
    return normwise & entrywise & finite


class _Factor(NamedTuple):
    """A ball as Lemma 9.1 takes it in a product: a size that is moderate, 0 or NaN, and a radius that is not tiny."""

    size: FloatArray
    radius: FloatArray


@dataclass(frozen=True, eq=False)
class Ball:
    """The exact numbers lie within `radius` of `centre`, which have one shape. It is the rounded kind of `Numbers`."""

    centre: FloatArray
    radius: FloatArray

    @classmethod
    def of(cls, values: ExactValues) -> "Ball":
        """Exact numbers: floats, small integers or `Fraction`s."""
        values = np.asarray(values)
        centre = floats(values)
        if values.dtype != object:
            return cls(centre, np.broadcast_to(0.0, centre.shape))
        return cls(centre, np.where(centre == values, 0.0, rounding_error(centre, 1)))

    @classmethod
    def around(cls, exact: Quotient) -> "Ball":
        """Exact numbers, each rounded once."""
        centre = exact.nearest()
        return cls(centre, np.where(exact.numerators == 0, 0.0, rounding_error(centre, 1)))

    @classmethod
    def stacked(cls, balls: Sequence["Ball"]) -> "Ball":
        """Balls of one shape, along a new first axis."""
        return cls(np.array([ball.centre for ball in balls]), np.array([ball.radius for ball in balls]))

    def arranged(self, move: Arrangement) -> "Ball":
        """The result of a function that only selects, repeats or reorders entries, or puts in zeros."""
        return Ball(move(self.centre), move(self.radius))

    def __getitem__(self, index: Selection) -> "Ball":
        return Ball(self.centre[index], self.radius[index])

    def beside(self, other: "Ball") -> "Ball":
        """This one's columns, and then the other's."""
        return Ball(np.hstack([self.centre, other.centre]), np.hstack([self.radius, other.radius]))

    def positive_part(self) -> "Ball":
        """max(x, 0), which moves no more than x does, and is exactly 0 where the whole ball is negative."""
        return Ball(np.maximum(self.centre, 0), np.where(self.centre < -self.radius, 0.0, self.radius))

    def is_not_negative(self) -> "Ball":
        """1 or 0. Nothing is known of it where the ball reaches both sides."""
        above, below = self.centre >= self.radius, self.centre < -self.radius
        return Ball(1.0 * above, np.where(above | below, 0.0, np.inf))

    def __neg__(self) -> "Ball":
        return Ball(-self.centre, self.radius)

    def __add__(self, other: "Ball") -> "Ball":
        centre = self.centre + other.centre
        return Ball(centre, sum_radius(self.radius + other.radius, np.abs(centre), 1))

    def __sub__(self, other: "Ball") -> "Ball":
        return self + -other

    def __mul__(self, other: "Ball") -> "Ball":
        return Ball(self.centre * other.centre, product_radius(np.multiply, *self._factor, *other._factor, 1))

    def __matmul__(self, other: "Ball") -> "Ball":
        radius = product_radius(np.matmul, *self._factor, *other._factor, self.centre.shape[-1])
        return Ball(self.centre @ other.centre, radius)

    def times_sparse(self, matrix: "csc_array") -> "Ball":
        """The same for a sparse matrix of exact floats."""
        sizes = matrix.copy()
        sizes.data = np.abs(guarded(sizes.data))
        count = np.diff(matrix.indptr).max()
        return Ball(self.centre @ matrix, product_radius(matmul, *self._factor, sizes, np.zeros(1), count))

    @property
    def size(self) -> FloatArray:
        """At least the magnitude of each number."""
        return upward(np.abs(self.centre) + self.radius)

    @property
    def norm(self) -> FloatArray:
        """At least the largest sum of magnitudes in a row, for a matrix or for each of a stack."""
        return upward(self.size.sum(axis=-1).max(axis=-1, initial=0))

    def solve(self, right: "Ball") -> "Ball":
        """The solution for a square matrix A, or for each of a stack. It is finite only if that is invertible.

        This is Lemma 9.6. For any floats K and y, the error e of y has e = s + (I − KA)e, where s = K(right − Ay). So
        if the defect ‖I − KA‖ is small, e is s plus a geometric sum. A good K and y only make the radius small.
        """
        identity = np.eye(self.centre.shape[-1])
        matrix = np.nan_to_num(self.centre)
        is_usable = np.abs(np.linalg.slogdet(matrix).logabsdet) < np.inf
        inverse = _moderate_part(np.linalg.inv(np.where(is_usable[..., None, None], matrix, identity)))
        guess = _moderate_part(inverse.centre @ right.centre)
        step = inverse @ (right - self @ guess)
        defect = (Ball.of(identity) - inverse @ self).norm[..., None, None]
        largest_step = step.size.max(axis=-2, keepdims=True, initial=0)
        later = geometric_radius(upward(defect * largest_step), defect)
        return guess + step + Ball(np.zeros(later.shape), later)

    @cached_property
    def _factor(self) -> _Factor:
        return _Factor(np.abs(guarded(self.centre)), np.maximum(self.radius, _THINNEST * (self.radius > 0)))

    def sum(self) -> "Ball":
        """Along the last axis, which is kept."""
        return self.sums(np.zeros(1, dtype=int))

    def sums(self, starts: IntArray) -> "Ball":
        """The sum of each stretch of the last axis, from one start to the next.

        A stretch is added up in runs, and then the runs are. So a term passes through at most as many additions as a
        run has terms and the stretch has runs.
        """
        count = self.centre.shape[-1]
        begins_a_run = np.zeros(count, dtype=bool)
        begins_a_run[starts] = True
        begins_a_run[::_RUN] = True
        runs = np.flatnonzero(begins_a_run)
        run_sums = np.add.reduceat(self.centre, runs, axis=-1)
        centre = np.add.reduceat(run_sums, np.searchsorted(runs, starts), axis=-1)
        radii = np.add.reduceat(self.radius, starts, axis=-1)
        magnitude = np.add.reduceat(np.abs(self.centre), starts, axis=-1)
        lengths = np.diff(starts, append=count)
        additions = np.minimum(lengths - 1, _RUN + lengths // _RUN)
        return Ball(centre, sum_radius(radii, magnitude, additions))

    def cumsum(self) -> "Ball":
        """Along the last axis."""
        centre = np.cumsum(self.centre, axis=-1)
        radii = np.cumsum(self.radius, axis=-1)
        partial_sums = np.cumsum(np.abs(centre), axis=-1)
        return Ball(centre, sum_radius(radii, partial_sums, 1))

    def over(self, counts: float | IntArray | FloatArray) -> "Ball":
        """Divided by positive integers or floats."""
        return self._scaled(self.centre / counts, self.radius / counts)

    def shifted(self, exponents: int | IntArray) -> "Ball":
        """Times 2^exponents."""
        return self._scaled(np.ldexp(self.centre, exponents), np.ldexp(self.radius, exponents))

    def _scaled(self, centre: FloatArray, radius: FloatArray) -> "Ball":
        is_zero = (self.centre == 0) & (self.radius == 0)
        return Ball(centre, np.where(is_zero, 0.0, scaling_radius(centre, radius)))

    @property
    def ends(self) -> tuple[FloatArray, FloatArray]:
        """Floats strictly below and strictly above each number, which are infinite where nothing is known."""
        lows = np.nextafter(self.centre - self.radius, -np.inf)
        highs = np.nextafter(self.centre + self.radius, np.inf)
        known = np.isfinite(self.centre) & np.isfinite(self.radius)
        return np.where(known, lows, -np.inf), np.where(known, highs, np.inf)


def _moderate_part(values: FloatArray) -> Ball:
    """The floats as exact numbers, with 0 for each that is not moderate, and so could not be a factor."""
    return Ball.of(np.nan_to_num(guarded(values)))
