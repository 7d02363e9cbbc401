"""From a least-squares sample to the box form in floats, by Lemmas 2.1 to 2.4.

S is the matrix AT, after its columns are shifted and its rows weighted, and y is the same of b. With an intercept,
let e be the roots of the weights, scaled to a length of 1. Then Q = SᵀS − ooᵀ for the *offsets* o = Sᵀe, and c is
centred likewise.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, ExactArray, FloatArray, IntArray
from pathtrace.arithmetic.designs import Design, Matrix
from pathtrace.arithmetic.rationals import floats, nearest_float
from pathtrace.certify.forms import centring_error, gram_error, lengths, weighting_error
from pathtrace.certify.model import guarded, upward
from pathtrace.problems.basis import Basis
from pathtrace.problems.centring import middles, shifted
from pathtrace.problems.sample import Sample
from pathtrace.programs.factors import GramFactor
from pathtrace.programs.form import RoundedForm

# Past this error, rounding the exact Gram matrix is worth its cost.
_USEFUL_ERROR = 1e-10


class _Rows(NamedTuple):
    """Rows of S or of y. Each column has a length, and a bound on the length of its error."""

    values: Matrix
    norms: FloatArray
    errors: FloatArray


class _Products(NamedTuple):
    """Sums down the columns, in which no term is rounded more than `additions` times.

    The first three have an entry for each column of S, and then one for y.
    """

    norms: FloatArray
    errors: FloatArray
    offsets: FloatArray
    loads: FloatArray  # Sᵀy
    additions: int
    matrix: Matrix  # SᵀS if the data are tall, and otherwise S


def rounded_form(
    sample: Sample, basis: Basis, ridge: FloatArray, profile: FloatArray, held: BoolArray | bool = False
) -> RoundedForm | None:
    """The form from products of floats, or None where those would lose too much. The penalties are rounded already.

    A `held` entry, whose column is zero, gets a 1 on the diagonal. Powers of two scale the diagonal to at most 1.
    """
    A, b, weight = sample.training
    if not A.has_floats or b.dtype == object or (weight is not None and not np.isfinite(guarded(weight)).all()):
        return None
    if A.is_sparse and not basis.is_identity:
        A = Design(A.toarray(), A.name)
    filled = np.ones(sample.size) * held
    with np.errstate(all="ignore"):
        found = _products(A, sample, basis)
        norms, offsets = found.norms[:-1], found.offsets[:-1]
        diagonal = norms**2 - offsets**2 + filled
        inflation = np.where(norms == 0, 1, norms**2 / np.maximum(diagonal, 0)).max()
        error = upward(inflation * _product_error(found))
    if not error < _USEFUL_ERROR:
        return None
    _, powers = np.frexp(upward(np.append(np.sqrt(diagonal), found.norms[-1])))
    exponents, level = powers[:-1].astype(int), int(powers[-1])
    scales = np.ldexp(1.0, -exponents)

    factor = None
    compute_rows: Callable[[IntArray], FloatArray]
    if _is_tall(A):
        compute_rows = _scaled(floats(found.matrix), offsets, filled, scales)
    else:
        factor = GramFactor(found.matrix, offsets, filled, scales, inflation)
        compute_rows = factor.block
    c = np.ldexp(found.loads - offsets * found.offsets[-1], -exponents - level)
    ridge, profile = np.ldexp(ridge, -2 * exponents), np.ldexp(profile, -exponents - level)
    return RoundedForm(compute_rows, diagonal * scales**2, c, ridge, profile, exponents, level, error, factor)


def _is_tall(A: Design) -> bool:
    """Whether Q is no larger than the data."""
    return not A.is_sparse and A.shape[1] <= len(A)


def _scaled(
    products: FloatArray, offsets: FloatArray, filled: FloatArray, scales: FloatArray
) -> Callable[[IntArray], FloatArray]:
    """Turn SᵀS into Q, and return what gives its rows. Asking for them all makes no copy."""
    if offsets.any():
        products -= np.outer(offsets, offsets)
    products[np.diag_indices_from(products)] += filled
    products *= scales
    products *= scales[:, None]
    return lambda rows: products if len(rows) == len(products) else products[rows]


def _product_error(found: _Products) -> float:
    """That of a centred product, relative to the lengths of its two columns before they are centred."""
    is_zero = (found.norms == 0) & (found.errors == 0)
    relative = np.where(is_zero, 0, found.errors / found.norms).max()
    share = np.where(is_zero, 0, np.abs(found.offsets) / found.norms).max()
    return gram_error(relative, found.additions) + centring_error(relative, share, found.additions)


def _products(A: Design, sample: Sample, basis: Basis) -> _Products:
    """In one pass over the rows. A tall matrix is never copied whole."""
    _, b, weight = sample.training
    shares = np.ones(len(b)) if weight is None else floats(weight)
    roots = None if weight is None else np.sqrt(shares)
    unit = np.sqrt(shares / nearest_float(sample.mass)) * sample.intercept
    shift, target_shift = (middles(one, shares) if sample.intercept else None for one in (A, Design(b[:, None], "b")))
    target = _weighted(b[:, None], target_shift, roots)
    y = floats(target.values)[:, 0]

    squares, squared_errors, offsets, loads = np.zeros((4, sample.size))
    matrix: Matrix = np.zeros((sample.size, sample.size) if _is_tall(A) else (0, 0))
    additions = A.additions
    for rows, block in A.blocks():
        S, norms, errors = _weighted(block, shift, None if roots is None else roots[rows])
        if not basis.is_identity:
            S, errors = basis.rounded_design(floats(S), errors)
            norms = lengths(S)
        squares += norms**2
        squared_errors += errors**2
        offsets += unit[rows] @ S
        loads += y[rows] @ S
        if _is_tall(A):
            matrix += S.T @ S
        elif isinstance(S, np.ndarray):
            matrix = np.asfortranarray(S)
        else:
            matrix = S.tocsc()
            additions = int(np.diff(matrix.indptr).max())
    # The target may have far more terms than a sparse column. `fsum` rounds their sum only once.
    target_offset = math.fsum((unit * y).tolist()) if np.isfinite(target.norms).all() else np.nan
    norms, errors = np.append(np.sqrt(squares), target.norms), np.append(np.sqrt(squared_errors), target.errors)
    return _Products(norms, errors, np.append(offsets, target_offset), loads, additions, matrix)


def _weighted(values: Matrix, shift: ExactArray | None, roots: FloatArray | None) -> _Rows:
    """Rows, less any shift and times any roots."""
    moved = values if shift is None else shifted(values, shift)
    norms = lengths(moved, roots)
    is_exact = shift is None and roots is None
    errors = np.zeros(len(norms)) if is_exact else weighting_error(norms)
    return _Rows(moved if roots is None else moved * roots[:, None], norms, errors)
