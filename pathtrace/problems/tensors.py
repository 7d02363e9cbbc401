"""Reading the tensors in which CVXPY keeps a QP, as exact tables on z = (x, 1, α).

A tensor is a sparse matrix. It has a column for each entry of a parameter and one for the constant, and a row for each
entry of one of the QP's matrices, taken by columns.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import RationalArray
from pathtrace.errors import InputError

if TYPE_CHECKING:
    from cvxpy import Parameter
    from cvxpy.reductions.dcp2cone.cone_matrix_stuffing import ParamConeProg
    from scipy.sparse import csc_array

_IN_HESSIAN = "the quadratic term P, which pathtrace traces only in an ElasticNet"
_IN_CONSTRAINTS = (
    "the matrix of the constraints (G or E), as CVXPY rewrites the problem. If it multiplies a variable inside an "
    "atom, move it outside: maximum(tau * r, (tau - 1) * r) is pos(-r) + tau * r, and dotsort(x, w) is the sum "
    "over k of steps[k] * sum_largest(x, k + 1), where the parameters are the steps between the sorted weights"
)


class _Entry(NamedTuple):
    """A number that is not 0, in some row of a table and at some place in z."""

    row: int
    place: int
    value: float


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

    def objective(self) -> RationalArray:
        """The symmetric H for which the objective is ½zᵀHz."""
        # q has a row for each entry of x, and a last one for the terms without x, which is the place of the 1 in z.
        terms = [(row, place, _exact(value)) for row, place, value in self._entries(self._stuffed.q, self._size + 1)]
        if self._stuffed.P is not None:
            quadratic = self._entries(self._stuffed.P, self._size, _IN_HESSIAN)
            terms += [(row, place, _exact(value) / 2) for row, place, value in quadratic]
        H = np.zeros((self._width, self._width), dtype=object)
        for row, place, value in terms:
            H[row, place] += value
            H[place, row] += value
        return H

    def constraints(self) -> RationalArray:
        """Rows on z: first those that must be 0, then those that may not be negative, unless their constant is +∞."""
        count, equalities = self._stuffed.constr_size, self._stuffed.cone_dims.zero
        entries = list(self._entries(self._stuffed.A, count, _IN_CONSTRAINTS))
        void = {row for row, place, value in entries if row >= equalities and place == self._size and value == np.inf}
        rows = np.zeros((count, self._width), dtype=object)
        for row, place, value in entries:
            if row not in void:
                rows[row, place] += _exact(value)
        return np.delete(rows, sorted(void), axis=0)

    def _entries(self, tensor: "csc_array", height: int, refusal: str | None = None) -> Iterator[_Entry]:
        """For the tensor of a matrix with so many rows.

        With a `refusal`, the matrix's first columns multiply x, and α may not enter those. Any other column is affine
        in α, and each of its terms goes to the place of its own parameter.
        """
        table = tensor.tocoo()
        for index, column, value in zip(table.row.tolist(), table.col.tolist(), table.data.tolist(), strict=True):
            if column not in self._places:
                raise InputError("a parameter in a variable's bounds must be listed in parameters")
            if not value:
                continue
            variable, row = divmod(index, height)
            if refusal is None or variable >= self._size:
                yield _Entry(row, self._places[column], value)
            elif column in self._parameters:
                raise InputError(f"the parameter {self._parameters[column]} enters {refusal}")
            else:
                yield _Entry(row, variable, value)


def _exact(value: float) -> Fraction:
    if not np.isfinite(value):
        raise InputError(f"the problem holds {value}, which is not a finite number")
    return Fraction(value)
