"""A matrix of data, held as it was given: an exact array, or a sparse matrix of floats."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, ExactArray, FloatArray, IntArray
from pathtrace.arithmetic.rationals import floats, require_dense_size

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Matrix: TypeAlias = "ExactArray | csr_array"

# A block of so many rows stays in the cache, and is still enough for BLAS to reach its speed.
_BLOCK = 512


@dataclass(frozen=True, eq=False)
class Design:
    """Some rows of a matrix that has been checked. They are copied only when they are used, so folds share the data."""

    stored: Matrix
    name: str
    chosen: IntArray | None = None

    def __len__(self) -> int:
        return self.stored.shape[0] if self.chosen is None else len(self.chosen)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.stored.shape[1]

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.stored, np.ndarray)

    @property
    def has_floats(self) -> bool:
        return bool(self.stored.dtype == float)

    def __getitem__(self, rows: IntArray | BoolArray | slice) -> "Design":
        chosen = np.arange(len(self)) if self.chosen is None else self.chosen
        return Design(self.stored, self.name, chosen[rows])

    def values(self) -> Matrix:
        """The rows, which are sparse if the matrix is."""
        return self.stored if self.chosen is None else self.stored[self.chosen]

    def toarray(self) -> ExactArray:
        """The rows with their zeros. That is refused where they would not fit in memory."""
        values = self.values()
        require_dense_size(values, self.name)
        return dense(values)

    def columns(self, indices: IntArray) -> "Design":
        """A copy of some columns."""
        return Design(self.stored[:, indices], self.name, self.chosen)

    @property
    def _height(self) -> int:
        return len(self) if self.is_sparse else max(_BLOCK, self.shape[1], math.isqrt(len(self)))

    def blocks(self) -> Iterator[tuple[slice, Matrix]]:
        """Runs of rows, each after its place. A sparse matrix is one run, and so is a wide one."""
        if len(self) <= self._height:
            yield slice(None), self.values()
            return
        for start in range(0, len(self), self._height):
            rows = slice(start, start + self._height)
            yield rows, self.stored[rows if self.chosen is None else self.chosen[rows]]

    @property
    def additions(self) -> int:
        """The most roundings that a product meets in a sum down a column, if that is taken block by block."""
        if self.is_sparse:
            return len(self)
        return min(len(self), self._height) + (len(self) - 1) // self._height


def dense(values: Matrix) -> ExactArray:
    """A matrix with its zeros."""
    return values if isinstance(values, np.ndarray) else values.toarray()


def column_norms(columns: Matrix) -> FloatArray:
    """As floats give them, for a matrix or for each of a stack."""
    if isinstance(columns, np.ndarray):
        return np.sqrt(np.einsum("...ij,...ij->...j", floats(columns), floats(columns)))
    return np.sqrt((columns**2).sum(axis=0))


def sparse_floats(values: object) -> "csr_array | None":
    """A copy of a SciPy matrix, if it is not empty and all its entries are finite floats, or equal to some."""
    if not hasattr(values, "tocsr"):
        return None
    from scipy.sparse import csr_array

    given: Any = values
    if given.ndim != 2 or 0 in given.shape or given.dtype.kind not in "biuf":
        return None
    kept = csr_array(given, copy=True)
    kept.sum_duplicates()
    kept.eliminate_zeros()
    rounded = kept.astype(float)
    is_exact = np.isfinite(rounded.data).all() and _are_equal(kept.data, rounded.data)
    return rounded if is_exact else None


def _are_equal(given: ExactArray, rounded: ExactArray) -> bool:
    """NumPy would round a large integer before it compared it with a float."""
    return bool((given == rounded).all() if given.dtype.kind == "f" else (np.abs(rounded) < 2**53).all())
