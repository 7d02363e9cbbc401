"""The kinds of array. A signature says with them whether its numbers are rounded or exact."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
"""Floats, which may have been rounded."""

IntArray = NDArray[np.integer[Any]]
"""Machine integers: indices, counts and signs."""

BoolArray = NDArray[np.bool_]

BigIntArray = NDArray[np.object_]
"""Python's integers, which cannot overflow."""

RationalArray = NDArray[np.object_]
"""`Fraction`s, among which may be integers."""

ExactArray = FloatArray | RationalArray
"""Numbers that nothing has rounded: float64 where each of them is a float, and otherwise `Fraction`s."""

Floats = TypeVar("Floats", float, FloatArray)
"""One float or an array of them, for a formula that serves both."""
