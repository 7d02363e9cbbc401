"""Arrays of rationals over one denominator, whose arithmetic reduces no fraction."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, FloatArray, RationalArray
from pathtrace.arithmetic.numbers import Arrangement, ExactValues, Selection
from pathtrace.arithmetic.rationals import integers, ratios


@dataclass(frozen=True, eq=False)
class Quotient:
    """Python integers over a positive denominator. It is the exact kind of `Numbers`."""

    numerators: BigIntArray
    denominator: int

    @classmethod
    def of(cls, values: ExactValues) -> "Quotient":
        """Exact numbers: floats, integers or `Fraction`s."""
        return cls(*integers(np.asarray(values)))

    def nearest(self) -> FloatArray:
        """The nearest floats."""
        return ratios(self.numerators, self.denominator)

    def fractions(self) -> RationalArray:
        """The same numbers, each in lowest terms."""
        numerators = self.numerators.ravel().tolist()
        distinct = {numerator: Fraction(numerator, self.denominator) for numerator in set(numerators)}
        entries = map(distinct.__getitem__, numerators)
        return np.fromiter(entries, dtype=object, count=self.numerators.size).reshape(self.numerators.shape)

    def arranged(self, move: Arrangement) -> "Quotient":
        return Quotient(move(self.numerators), self.denominator)

    def __getitem__(self, index: Selection) -> "Quotient":
        return Quotient(self.numerators[index], self.denominator)

    def positive_part(self) -> "Quotient":
        return Quotient(np.maximum(self.numerators, 0), self.denominator)

    def is_not_negative(self) -> "Quotient":
        return Quotient((self.numerators >= 0).astype(int).astype(object), 1)

    def __neg__(self) -> "Quotient":
        return Quotient(-self.numerators, self.denominator)

    def __add__(self, other: "Quotient") -> "Quotient":
        numerators = self.numerators * other.denominator + other.numerators * self.denominator
        return Quotient(numerators, self.denominator * other.denominator)

    def __sub__(self, other: "Quotient") -> "Quotient":
        return self + -other

    def __mul__(self, other: "Quotient") -> "Quotient":
        return Quotient(self.numerators * other.numerators, self.denominator * other.denominator)

    def __matmul__(self, other: "Quotient") -> "Quotient":
        return Quotient(self.numerators @ other.numerators, self.denominator * other.denominator)

    def sum(self) -> "Quotient":
        return Quotient(self.numerators.sum(axis=-1, keepdims=True), self.denominator)

    def cumsum(self) -> "Quotient":
        return Quotient(np.cumsum(self.numerators, axis=-1), self.denominator)
