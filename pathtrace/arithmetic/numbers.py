"""The arithmetic that balls of floats and exact quotients share, so that a formula is written once for both."""

from collections.abc import Sequence
from fractions import Fraction
from types import EllipsisType
from typing import Protocol, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pathtrace.arithmetic.arrays import BoolArray, IntArray

ExactValues = ArrayLike | Fraction | Sequence["ExactValues"]
"""A float, an integer or a `Fraction`, or an array or nested lists of them. Each stands for its exact value."""

_AlongOneAxis = int | slice | EllipsisType | list[int] | IntArray | BoolArray | None
Selection = _AlongOneAxis | tuple[_AlongOneAxis, ...]
"""What NumPy takes between square brackets."""

_Entry = TypeVar("_Entry", bound=np.generic)


class Arrangement(Protocol):
    """A function that only selects, repeats or reorders entries, or puts in zeros, such as `np.transpose`."""

    def __call__(self, values: NDArray[_Entry], /) -> NDArray[_Entry]: ...


class Numbers(Protocol):
    """An array of real numbers: a `Ball`, which encloses them, or a `Quotient`, which is them.

    The operations broadcast as NumPy's do. Both operands must be of one kind, so a formula makes its constants with
    the `of` of a value that it was given.
    """

    @classmethod
    def of(cls, values: ExactValues) -> Self:
        """Exact numbers, as this kind."""

    def arranged(self, move: Arrangement) -> Self:
        """The same numbers in other places."""

    def __getitem__(self, index: Selection) -> Self: ...

    def __neg__(self) -> Self: ...

    def __add__(self, other: Self) -> Self: ...

    def __sub__(self, other: Self) -> Self: ...

    def __mul__(self, other: Self) -> Self: ...

    def __matmul__(self, other: Self) -> Self: ...

    def positive_part(self) -> Self:
        """max(x, 0)."""

    def is_not_negative(self) -> Self:
        """1 where x ≥ 0, and 0 elsewhere."""

    def sum(self) -> Self:
        """Along the last axis, which is kept."""

    def cumsum(self) -> Self:
        """Along the last axis."""


SameNumbers = TypeVar("SameNumbers", bound=Numbers)
"""For a function that returns the kind of `Numbers` that it was given."""
