"""Arithmetic that neither overflows nor rounds a decision the wrong way."""

import math
import sys
from collections.abc import Callable
from fractions import Fraction

from mpmath.ctx_iv import MPIntervalContext, ivmpf as Interval


def log2(x: Fraction | int) -> Fraction:
    """log₂ x to double precision, as a Fraction so that a product with a huge count cannot overflow."""
    return Fraction(math.log2(x.numerator) - math.log2(x.denominator))


def lg(x: int) -> Fraction:
    """log₂ max(2, x): a count of 1 does not wipe out the factor before it."""
    return log2(max(2, x))


def rounded(value: Fraction | int) -> float:
    """The nearest float or, past the range of floats, the nearest integer."""
    return float(value) if value <= sys.float_info.max else round(value)


class Intervals:
    """Interval arithmetic with a precision of its own, so that no thread or user shares it."""

    def __init__(self, bits: int = 64) -> None:
        self._context = MPIntervalContext()
        self._context.prec = bits

    def number(self, x: Fraction | int) -> Interval:
        return self._context.mpf(x.numerator) / self._context.mpf(x.denominator)

    def ln(self, x: Fraction | int) -> Interval:
        return self._context.log(self.number(x))

    def sqrt(self, x: Interval) -> Interval:
        return self._context.sqrt(x)

    def is_negative(self, expression: Callable[[], Interval]) -> bool:
        """The sign of a non-zero number, which is evaluated ever more precisely until its interval excludes zero."""
        value = expression()
        while 0 in value:
            self._context.prec *= 2
            value = expression()
        return bool(value.b < 0)


def upper_float(interval: Interval) -> float:
    """A float that is at least every number in the interval."""
    return math.nextafter(float(interval.b), math.inf)


def first_true(holds: Callable[[int], bool], start: int) -> int:
    """The least integer above `start` ≥ 1 at which a condition holds, given that it fails until then and no more."""
    low, high = start, 2 * start
    while not holds(high):
        low, high = high, high * max(2, high // start)
    while high - low > 1:
        middle = math.isqrt(low * high) if high > 4 * low else (low + high) // 2
        if holds(middle):
            high = middle
        else:
            low = middle
    return high
