"""The arguments of theorems and experiments, checked and read exactly."""

from fractions import Fraction

from pathtrace.arithmetic.rationals import fraction
from pathtrace.errors import InputError


def real(value: object, name: str) -> Fraction:
    """The exact value of a finite real number."""
    try:
        return fraction(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a finite number, but is {value!r}") from None


def count(value: object, name: str, least: int = 1) -> int:
    """A whole number of at least `least`, as a Python integer, which cannot wrap around."""
    number = real(value, name)
    if isinstance(value, bool) or number.denominator != 1 or number < least:
        raise InputError(f"{name} must be a whole number of at least {least}, but is {value}")
    return int(number)


def positive(value: object, name: str) -> Fraction:
    """A number above zero."""
    number = real(value, name)
    if number <= 0:
        raise InputError(f"{name} must be positive, but is {value}")
    return number


def probability(value: object, name: str) -> Fraction:
    """A number strictly between 0 and 1."""
    number = real(value, name)
    if not 0 < number < 1:
        raise InputError(f"{name} must be strictly between 0 and 1, but is {value}")
    return number
