"""Centring the columns of a table in floats, without losing digits and without filling a sparse matrix.

Each column is first shifted by a value near its middle. That takes a constant column to exactly 0, keeps the
digits of one that lies far from 0, and leaves a sparse column as it is. The mean that remains is no larger than about
the column's deviation, so it can be taken off after any product.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, FloatArray
from pathtrace.arithmetic.designs import Design, Matrix
from pathtrace.arithmetic.rationals import floats, fractions
from pathtrace.certify.tuning import average_error

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The shift comes from at most so many rows. Any other would be as right, but could make the errors larger.
_SAMPLE = 255


def middles(design: Design, weights: FloatArray) -> ExactArray:
    """A shift for each column, from rows that are evenly spaced by weight.

    It is their mean, if they are dense floats. Otherwise it is their median, which is 0 for a sparse column.
    """
    is_plain = design.has_floats and not design.is_sparse
    totals = np.cumsum(weights)
    count = min(_SAMPLE if is_plain else _SAMPLE // 4, len(design))
    rows = design[np.searchsorted(totals[:-1], totals[-1] * ((np.arange(count) + 0.5) / count))].toarray()
    return rows[0] + (rows - rows[0]).mean(axis=0) if is_plain else np.sort(rows, axis=0)[count // 2]


def shifted(values: Matrix, shift: ExactArray) -> "FloatArray | csr_array":
    """Each column less its shift, rounded once."""
    if isinstance(values, np.ndarray):
        is_exact = object in (values.dtype, shift.dtype)
        return floats(fractions(values) - fractions(shift)) if is_exact else floats(values - shift)
    from scipy.sparse import csr_array

    return values - csr_array(np.ones((values.shape[0], 1))) @ csr_array(shift[None])


class Means(NamedTuple):
    """Each column's weighted mean is within `errors` of shift + rest, with room for the rounding of a shifted entry."""

    shift: ExactArray
    rest: FloatArray
    errors: FloatArray

    @classmethod
    def of(cls, design: Design, weights: FloatArray, mass: float) -> "Means":
        shift = middles(design, weights)
        totals, sizes = np.zeros((2, len(shift)))
        for rows, block in design.blocks():
            moved = shifted(block, shift)
            totals += weights[rows] @ moved
            sizes += weights[rows] @ abs(moved)
        return cls(shift, totals / mass, average_error(sizes / mass, design.additions))
