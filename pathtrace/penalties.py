"""Sparse matrices D for `FusedLasso`. Stack them with `scipy.sparse.vstack`, and share weights with `blocks=`."""

import math
from collections.abc import Iterable, Sequence
from numbers import Integral

import numpy as np
from scipy.sparse import csr_array

from pathtrace.arithmetic.arrays import IntArray, RationalArray
from pathtrace.arithmetic.rationals import Data, exact_array, fractions
from pathtrace.errors import InputError
from pathtrace.limits import MAX_COLUMNS, MAX_DENSE_ENTRIES

__all__ = ["differences", "divided_differences", "graph", "grid"]

# Past this order, the binomial coefficients are not floats.
_HIGHEST_ORDER = 56


def differences(d: int, order: int = 1) -> csr_array:
    """The differences of d points: order 1 fuses neighbours, 2 fits a broken line, and 0 is the identity.

    Examples
    --------
    >>> differences(4, order=2).toarray()
    array([[ 1., -2.,  1.,  0.],
           [ 0.,  1., -2.,  1.]])
    """
    d, order = _whole(d, "d", 1), _whole(order, "order", 0)
    if order >= d:
        raise InputError(f"differences of order {order} need at least {order + 1} points, but d is {d}")
    if order > _HIGHEST_ORDER:
        raise InputError(f"order must be at most {_HIGHEST_ORDER}, not {order}")
    _require_entries((d - order) * (order + 1), f"differences of {d:,} points")
    stencil = [(-1.0) ** (order - k) * math.comb(order, k) for k in range(order + 1)]
    return _rows(np.add.outer(np.arange(d - order), np.arange(order + 1)), stencil, d)


def divided_differences(positions: Data, order: int = 1) -> RationalArray:
    """The differences for trend filtering at uneven positions, as a dense array of exact numbers.

    At the positions 0, 1, 2, … they are `differences`.

    Examples
    --------
    >>> divided_differences([0, 1, 3], order=2).astype(float)
    array([[ 1. , -1.5,  0.5]])
    """
    x = fractions(exact_array(positions, "positions", ndim=1))
    rows = differences(len(x), order).shape[0]
    if (np.diff(x) <= 0).any():
        raise InputError("positions must rise strictly")
    if len(x) > MAX_COLUMNS:
        raise InputError(f"there are {len(x):,} positions, more than the limit of {MAX_COLUMNS:,}")
    band = np.ones((len(x), 1), dtype=int).astype(object)
    for k in range(order):
        # Row i holds the entries of D from column i on. Each order divides by a spacing, and takes differences again.
        if k > 0:
            band = band * (k / (x[k:] - x[:-k]))[:, None]
        zeros = 0 * band[1:, :1]
        band = np.hstack([zeros, band[1:]]) - np.hstack([band[:-1], zeros])
    D = np.zeros((rows, len(x)), dtype=object)
    np.put_along_axis(D, np.add.outer(np.arange(rows), np.arange(order + 1)), band, axis=1)
    return D


def grid(shape: int | Sequence[int]) -> csr_array:
    """The differences between neighbours in an image or a volume, flattened as by `numpy.ravel`.

    Those along the last axis come first, then those along the one before it.

    Examples
    --------
    >>> grid((16, 16)).shape
    (480, 256)
    """
    sizes = [_whole(size, "each entry of shape", 1) for size in (shape if isinstance(shape, Iterable) else [shape])]
    _require_entries(2 * len(sizes) * math.prod(sizes), f"a grid of shape {tuple(sizes)}")
    points = np.arange(math.prod(sizes)).reshape(sizes)
    if points.size < 2:
        raise InputError(f"a grid of shape {tuple(sizes)} has no neighbours")
    axes = reversed(range(len(sizes)))
    ends = [[np.delete(points, end, axis).ravel() for end in (-1, 0)] for axis in axes]
    return _rows(np.hstack(ends).T, [-1.0, 1.0], points.size)


def graph(edges: Iterable[Sequence[int]], d: int) -> csr_array:
    """The difference θⱼ − θᵢ for each edge (i, j) between the nodes 0, …, d − 1. Cycles are fine.

    Examples
    --------
    >>> graph([(0, 1), (2, 0)], 3).toarray()
    array([[-1.,  1.,  0.],
           [ 1.,  0., -1.]])
    """
    d = _whole(d, "d", 2)
    wanted = "edges must be a list of pairs of integers, with at least one pair"
    try:
        pairs = np.array(edges if hasattr(edges, "__array__") else list(edges))
    except (TypeError, ValueError):
        raise InputError(wanted) from None
    if pairs.shape[1:] != (2,) or not len(pairs) or pairs.dtype.kind not in "iuf" or (pairs != pairs.round()).any():
        raise InputError(wanted)
    outside = np.flatnonzero(((pairs < 0) | (pairs >= d)).any(axis=1))
    if len(outside):
        raise InputError(f"edge {outside[0]} is {pairs[outside[0]].tolist()}, but the nodes are 0 to {d - 1}")
    loops = np.flatnonzero(pairs[:, 0] == pairs[:, 1])
    if len(loops):
        raise InputError(f"edge {loops[0]} joins node {pairs[loops[0], 0]} to itself")
    return _rows(pairs.astype(int), [-1.0, 1.0], d)


def _rows(columns: IntArray, stencil: list[float], d: int) -> csr_array:
    rows = np.repeat(np.arange(len(columns)), len(stencil))
    return csr_array((np.tile(stencil, len(columns)), (rows, columns.ravel())), shape=(len(columns), d))


def _require_entries(count: int, subject: str) -> None:
    if count > MAX_DENSE_ENTRIES:
        raise InputError(f"{subject} would take about {count:,} entries, past the limit of {MAX_DENSE_ENTRIES:,}")


def _whole(value: object, name: str, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be an integer of at least {least}, not {value!r}")
    return int(value)
