"""Numbers that are rational functions of α, and that allow only the operations of Definition A.1."""

import math
import operator
from collections.abc import Callable
from typing import Protocol, TypeVar

import numpy as np
from flint import fmpq_mpoly
from numpy.typing import NDArray

from pathtrace.arithmetic.algebraic import rational
from pathtrace.errors import InputError
from pathtrace.experiments.sign_conditions import RING

SymbolicArray = NDArray[np.object_]
"""`Symbolic` numbers."""

_Result = TypeVar("_Result")


class Observer(Protocol):
    """Whoever runs the algorithm: it keeps the largest `degree`, and says which way each comparison goes."""

    degree: int

    def decide(self, value: "Symbolic", signs: frozenset[int]) -> bool: ...

    def require_divisor(self, value: "Symbolic") -> None: ...


def _binary(operation: Callable[["Symbolic", "Symbolic"], _Result]) -> Callable[["Symbolic", object], _Result]:
    """An operator that reads a plain number exactly, and leaves arrays to NumPy."""

    def method(self: "Symbolic", other: object) -> _Result:
        if isinstance(other, np.ndarray):
            return NotImplemented
        return operation(self, other if isinstance(other, Symbolic) else constant(self.observer, other))

    return method


def _comparison(holds: Callable[[float, float], bool]) -> Callable[["Symbolic", object], bool]:
    """An operator that asks the observer for the sign of a difference. Only a comparison with ±∞ needs no asking."""
    signs = frozenset(sign for sign in (-1, 0, 1) if holds(sign, 0))
    finite = _binary(lambda a, b: a.observer.decide(a - b, signs))
    return lambda a, b: bool(holds(0, b)) if isinstance(b, float) and math.isinf(b) else finite(a, b)


def constant(observer: Observer, value: object) -> "Symbolic":
    """A plain number, at its exact value."""
    if isinstance(value, float | np.floating) and not math.isfinite(value):
        raise InputError(f"the algorithm computes with {value}, which is not a real number")
    return Symbolic(observer, RING.constant(rational(value)))


class Symbolic:
    """top / bottom in lowest terms, with a monic bottom. Python refuses every operation that is not defined here."""

    def __init__(self, observer: Observer, top: fmpq_mpoly, bottom: fmpq_mpoly | None = None) -> None:
        bottom = RING.constant(1) if bottom is None else bottom
        if not bottom.is_one():
            common = top.gcd(bottom) * bottom.leading_coefficient()
            top, bottom = top / common, bottom / common
        self.observer, self.top, self.bottom = observer, top, bottom
        self.degree = int(max(top.total_degree(), bottom.total_degree()))
        observer.degree = max(observer.degree, self.degree)

    def __repr__(self) -> str:
        return str(self.top) if self.bottom.is_one() else f"({self.top}) / ({self.bottom})"

    def _plus(self, other: "Symbolic") -> "Symbolic":
        return Symbolic(self.observer, self.top * other.bottom + other.top * self.bottom, self.bottom * other.bottom)

    def _times(self, other: "Symbolic") -> "Symbolic":
        return Symbolic(self.observer, self.top * other.top, self.bottom * other.bottom)

    def _over(self, other: "Symbolic") -> "Symbolic":
        self.observer.require_divisor(other)
        return Symbolic(self.observer, self.top * other.bottom, self.bottom * other.top)

    def __neg__(self) -> "Symbolic":
        return Symbolic(self.observer, -self.top, self.bottom)

    def __pos__(self) -> "Symbolic":
        return self

    def __abs__(self) -> "Symbolic":
        return self if self >= 0 else -self

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __pow__(self, exponent: object) -> "Symbolic":
        power = None if isinstance(exponent, Symbolic) else rational(exponent)
        if power is None or power.q != 1:
            raise TypeError("only a whole power is a product")
        base = self if power >= 0 else 1 / self
        return Symbolic(self.observer, base.top ** abs(power.p), base.bottom ** abs(power.p))

    __add__ = __radd__ = _binary(_plus)
    __mul__ = __rmul__ = _binary(_times)
    __sub__, __rsub__ = _binary(lambda a, b: a + -b), _binary(lambda a, b: b + -a)
    __truediv__, __rtruediv__ = _binary(_over), _binary(lambda a, b: b / a)
    __lt__, __le__, __gt__, __ge__ = map(_comparison, (operator.lt, operator.le, operator.gt, operator.ge))
    __eq__, __ne__ = map(_comparison, (operator.eq, operator.ne))
