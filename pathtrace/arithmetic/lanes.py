"""Eight floats that a kernel handles as one.

A compiler makes little of loops that are short and whose length it does not know, and most loops over a small matrix
are such. So kernels may say themselves what goes into one vector. To Python that is an array, and `lanes_jit.py` makes
it a vector of the processor's. Both have +, −, ×, ÷ and `abs`, with a float standing for eight of itself.
"""

import math

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, Floats

LANES = 8
Lanes = FloatArray

_VECTOR_BYTES = 8 * LANES


def padded(*shape: int, is_zeroed: bool = True) -> FloatArray:
    """An array whose rows are lengthened to whole vectors, and start at multiples of a vector's size in memory."""
    shape = *shape[:-1], -(-shape[-1] // LANES) * LANES
    room = (np.zeros if is_zeroed else np.empty)(math.prod(shape) + LANES)
    start = -room.ctypes.data % _VECTOR_BYTES // room.itemsize
    return room[start : start + math.prod(shape)].reshape(shape)


def pad(values: FloatArray) -> FloatArray:
    """A copy in such rows, with zeros at their ends."""
    copy = padded(*values.shape)
    copy[..., : values.shape[-1]] = values
    return copy


def load(row: FloatArray, start: int = 0) -> Lanes:
    return row[start : start + LANES].copy()


def store(row: FloatArray, start: int, values: Lanes | float) -> None:
    row[start : start + LANES] = values


def filled(value: float) -> Lanes:
    return np.full(LANES, value)


def counting_from(start: int) -> Lanes:
    return start + np.arange(float(LANES))


def lane(values: Lanes, index: int) -> float:
    return np.float64(values[index])


def add_product(total: Lanes, left: Lanes | float, right: Lanes | float) -> Lanes:
    """total + left · right, which the compiler may round only once."""
    return total + left * right


def where_less(left: Lanes | float, right: Lanes | float, then: Lanes | float, otherwise: Lanes | float) -> Lanes:
    """A NaN is not less than anything, and nothing is less than it."""
    return np.where(left < right, then, otherwise)


def with_entry(values: Lanes, index: int, entry: float) -> Lanes:
    """The values with one of them replaced, or with none if no lane has this index."""
    return where_less(abs(counting_from(0) - index), 0.5, entry, values)


def at_most(values: Floats, limit: Floats | float) -> Floats:
    """The lesser of the two. A NaN among the values stays one."""
    return np.where(limit < values, limit, values)[()]  # type: ignore[return-value]


def total(values: Lanes) -> float:
    """Their sum, in any order."""
    return np.float64(values.sum())


def least(values: Lanes) -> float:
    """With a NaN among them, it may be any of them."""
    return np.float64(values.min())
