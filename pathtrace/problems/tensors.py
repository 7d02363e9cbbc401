"""Reading the tensors in which CVXPY keeps a QP, as sparse tables on z = (x, 1, α).

A tensor is a sparse matrix. It has a column for each entry of a parameter and one for the constant, and a row for each
entry of one of the QP's matrices, taken by columns.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.errors import InputError

if TYPE_CHECKING:
    from cvxpy import Parameter
    from cvxpy.reductions.dcp2cone.cone_matrix_stuffing import ParamConeProg
    from scipy.sparse import coo_array, csc_array, csr_array

_IN_CONSTRAINTS = (
    "the matrix of the constraints (G or E), as CVXPY rewrites the problem. If it multiplies a variable inside an "
    "atom, move it outside: maximum(tau * r, (tau - 1) * r) is pos(-r) + tau * r, and dotsort(x, w) is the sum "
    "over k of steps[k] * sum_largest(x, k + 1), where the parameters are the steps between the sorted weights"
)


class Tensors:
    """The tensors of a QP in which α is the `free` parameters."""

    def __init__(self, stuffed: "ParamConeProg", free: "Sequence[Parameter]") -> None:
        self._stuffed = stuffed
        self._size = stuffed.x.size
        # For each column of a tensor: its place in z, and its parameter unless it is the constant.
        self._places = {stuffed.param_id_to_col[-1]: self._size}
        self._parameters: dict[int, Parameter] = {}
        for parameter in free:
            if parameter.id not in stuffed.param_id_to_col:
                raise InputError(f"the parameter {parameter} has a structure, such as symmetry: use a plain one")
            # CVXPY flattens a parameter by columns, and α takes it by rows.
            offsets = np.arange(parameter.size).reshape(parameter.shape, order="F").ravel()
            for column in (stuffed.param_id_to_col[parameter.id] + offsets).tolist():
                self._places[column] = self._size + len(self._places)
                self._parameters[column] = parameter
        self._width = self._size + len(self._places)

    def quadratic(self) -> tuple[IntArray, "list[csr_array]"]:
        """The entries y of x that are in the term ½yᵀPy, and the parts of P that 1, α₁, α₂, … multiply."""
        from scipy.sparse import coo_array

        entries = _finite(coo_array((1, 1)) if self._stuffed.P is None else self._stuffed.P.tocoo())
        is_kept, layers = entries.data != 0, self._places_of(entries) - self._size
        squared, places = np.unique(np.divmod(entries.row[is_kept], self._size), return_inverse=True)
        values, (columns, rows), shape = entries.data[is_kept], places.reshape(2, -1), (len(squared), len(squared))
        chosen = (layers[is_kept] == layer for layer in range(self._width - self._size))
        return squared, [_sparse(values[one], rows[one], columns[one], shape).tocsr() for one in chosen]

    def costs(self) -> "coo_array":
        """The rows on z that each entry of (1, α) multiplies in the objective."""
        # q has a row for each entry of x, and a last one for the terms without x, which is the place of the 1 in z.
        table = _finite(self._table(self._stuffed.q, self._size + 1))
        return _sparse(table.data, table.col - self._size, table.row, (self._width - self._size, self._width))

    def constraints(self) -> "coo_array":
        """Rows on z: first those that must be 0, then those that may not be negative, unless their constant is +∞."""
        count, equalities = self._stuffed.constr_size, self._stuffed.cone_dims.zero
        table = self._table(self._stuffed.A, count, _IN_CONSTRAINTS)
        void = table.row[(table.row >= equalities) & (table.col == self._size) & (table.data == np.inf)]
        return _finite(table.tocsr()[np.setdiff1d(np.arange(count), void)].tocoo())

    def _table(self, tensor: "csc_array", height: int, refusal: str | None = None) -> "coo_array":
        """For the tensor of a matrix with so many rows, a table with a column for each place in z.

        With a `refusal`, the matrix's first columns multiply x, and α may not enter those. Any other column is affine
        in α, and each of its terms goes to the place of its own parameter.
        """
        entries = tensor.tocoo()
        is_kept, places = entries.data != 0, self._places_of(entries)
        variables, rows = np.divmod(entries.row, height)
        multiplies_x = is_kept & (variables < self._size) & (refusal is not None)
        for column in entries.col[multiplies_x & (places != self._size)][:1].tolist():
            raise InputError(f"the parameter {self._parameters[column]} enters {refusal}")
        places = np.where(multiplies_x, variables, places)
        return _sparse(entries.data[is_kept], rows[is_kept], places[is_kept], (height, self._width))

    def _places_of(self, entries: "coo_array") -> IntArray:
        """For each entry of a tensor, the place in z of its parameter."""
        places = np.array([self._places.get(column, -1) for column in range(entries.shape[1])])[entries.col]
        if (places < 0).any():
            raise InputError("a parameter in a variable's bounds must be listed in parameters")
        return places


def _sparse(values: FloatArray, rows: IntArray, columns: IntArray, shape: tuple[int, int]) -> "coo_array":
    from scipy.sparse import coo_array

    return coo_array((values, (rows, columns)), shape=shape)


def _finite(table: "coo_array") -> "coo_array":
    for value in table.data[~np.isfinite(table.data)][:1].tolist():
        raise InputError(f"the problem holds {value}, which is not a finite number")
    return table
