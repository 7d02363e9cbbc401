"""A Gram matrix that is held as its factor, because it is far larger: that of wide or of sparse data."""

from dataclasses import dataclass

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.designs import Matrix, dense
from pathtrace.arithmetic.rationals import floats


@dataclass(frozen=True, eq=False)
class GramFactor:
    """Q = diag(scales) (SᵀS − ooᵀ + diag(filled)) diag(scales). The offsets o centre the columns of S."""

    S: Matrix
    offsets: FloatArray
    filled: FloatArray
    scales: FloatArray
    inflation: float
    """At least ‖Sⱼ‖² over the entry j of that diagonal, for every j."""

    def block(self, rows: IntArray, columns: IntArray | slice = slice(None)) -> FloatArray:
        """Some entries of Q. By default, whole rows."""
        left = self.S[:, rows]
        block = floats(dense(left.T @ (left if columns is rows else self.S[:, columns])))
        if self.offsets.any():
            block -= np.outer(self.offsets[rows], self.offsets[columns])
        for place in np.flatnonzero(self.filled[rows]):
            block[place] = np.arange(len(self.scales))[columns] == rows[place]
        block *= self.scales[rows, None]
        block *= self.scales[columns]
        return block

    def times(self, values: FloatArray, entries: IntArray, columns: IntArray | slice = slice(None)) -> FloatArray:
        """values @ Q[entries, columns], without that block."""
        scaled = values * self.scales[entries]
        right = self.S if isinstance(columns, slice) else self.S[:, columns]
        products: FloatArray = np.ascontiguousarray(scaled @ self.S[:, entries].T @ right)
        if self.offsets.any():
            products -= np.outer(scaled @ self.offsets[entries], self.offsets[columns])
        for place in np.flatnonzero(self.filled[entries]):
            products[:, np.arange(len(self.scales))[columns] == entries[place]] += scaled[:, place, None]
        products *= self.scales[columns]
        return products
