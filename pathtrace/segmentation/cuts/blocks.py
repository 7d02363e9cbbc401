"""A signal as blocks of points that are never cut apart: exactly, and as the floats that the kernels take."""

from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import fmpq

from pathtrace.arithmetic.arrays import BigIntArray, ExactArray, FloatArray, IntArray
from pathtrace.arithmetic.rationals import fraction, integers, nearest_float, ratio, rounded_down
from pathtrace.certify.model import rounding_error, upward
from pathtrace.certify.segments import total_error

# Its square does not underflow.
_LEAST_MOVE = 2.0**-500


class Blocks:
    """Position t is the place after t blocks. Before it lie masses[t] points, whose sum is sums[t] / unit.

    A block stands for as many copies of its mean. That takes one constant off the error of every segmentation.
    """

    def __init__(self, masses: IntArray, sums: BigIntArray, unit: int) -> None:
        self.masses, self.sums, self.unit = masses, sums, unit
        self.weights = np.diff(masses).astype(float)

    @classmethod
    def of(cls, values: ExactArray) -> "Blocks":
        """The runs of equal values. Along a run the error is concave in a cut's place, so no cut is better inside."""
        masses = np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])
        numerators, unit = integers(values[masses[:-1]])
        return cls(masses, np.cumsum(np.append(0, numerators * np.diff(masses).astype(object))), unit)

    def __len__(self) -> int:
        return len(self.weights)

    def joined(self, positions: IntArray) -> "Blocks":
        """The blocks between some of the positions, which include both ends."""
        return Blocks(self.masses[positions], self.sums[positions], self.unit)

    def means(self) -> FloatArray:
        """The floats nearest to the blocks' means."""
        pairs = zip(np.diff(self.sums).tolist(), np.diff(self.masses).tolist(), strict=True)
        return np.array([ratio(total, mass * self.unit) for total, mass in pairs])

    def gain(self, start: int, stop: int) -> fmpq:
        """What a segment's mean explains of its sum of squares."""
        total = self.sums[stop] - self.sums[start]
        return fmpq(total * total, int(self.masses[stop] - self.masses[start]) * self.unit**2)

    def error(self, cuts: IntArray) -> Fraction:
        """The squared error of a segmentation: the sum of squares, less what the segments' means explain."""
        return self._squares - self._explained(cuts)

    @cached_property
    def _squares(self) -> Fraction:
        return self._explained(np.arange(len(self) + 1))

    def _explained(self, cuts: IntArray) -> Fraction:
        """Segments of one length share a denominator, so few fractions are added."""
        lengths, kinds = np.unique(np.diff(self.masses[cuts]), return_inverse=True)
        totals = np.zeros(len(lengths), dtype=object)
        np.add.at(totals, kinds, np.diff(self.sums[cuts]) ** 2)
        return fraction(sum(map(fmpq, totals.tolist(), lengths.tolist()), fmpq(0))) / self.unit**2

    @cached_property
    def rounded(self) -> "RoundedBlocks":
        """Taking off a typical value keeps the digits of a signal far from 0, but may round one that is in floats."""
        sums, masses = np.diff(self.sums), np.diff(self.masses).astype(object)
        plain = RoundedBlocks(sums, masses, self.unit)
        if not plain.moved:
            return plain
        middle = np.argsort(plain.points, kind="stable")[len(self) // 2]
        centred = RoundedBlocks(sums - masses * (sums[middle] // masses[middle]), masses, self.unit)
        return min(plain, centred, key=lambda one: Fraction(one.moved) / one.scale)


class RoundedBlocks:
    """The means as `points` in [−1, 1], in units in which a cost is `scale` times as large."""

    def __init__(self, sums: BigIntArray, masses: BigIntArray, unit: int) -> None:
        # Dividing by 2^bits brings every mean into [−1, 1]. The quotient of two Python integers is correctly rounded.
        bits = int((abs(sums) // masses + 1).max()).bit_length()
        self.scale = Fraction(unit, 2**bits) ** 2
        denominators = masses << bits
        self.points = (sums / denominators).astype(float)
        tops, bottoms = np.array([point.as_integer_ratio() for point in self.points.tolist()], dtype=object).T
        is_rounded = tops * denominators != bottoms * sums
        moves = rounding_error(self.points[is_rounded], 1)
        self.moved = float(upward(masses[is_rounded].astype(float) @ np.maximum(moves, _LEAST_MOVE) ** 2))
        """At least the sum of the squares by which rounding has moved the points."""

    def price(self, price: Fraction) -> float:
        """A price in these units, rounded down."""
        return rounded_down(price * self.scale)

    def limit(self, cost: Fraction) -> float:
        """What the kernels' bounds on a segmentation of at most this cost cannot add up to more than."""
        total = nearest_float(cost * self.scale)
        return total + total_error(total, self.moved)
