"""The quadratic part of a reduced model, ½yᵀPy for affine y: its tables, and whether the model is a fused lasso."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, IntArray, RationalArray
from pathtrace.arithmetic.elimination import SparseMatrix
from pathtrace.arithmetic.matrices import product
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import floats
from pathtrace.penalties import differences
from pathtrace.problems.box_lasso import BoxLasso
from pathtrace.problems.reduction import Reduced
from pathtrace.problems.sample import Sample
from pathtrace.programs.general import AsBox


class Tables(NamedTuple):
    """Those of a `CvxpyProblem`."""

    Q: ExactArray
    c: ExactArray
    D: ExactArray
    e: ExactArray
    upper: ExactArray
    lower: ExactArray
    infinite: ExactArray
    offset: ExactArray


def general_tables(model: Reduced, P: ExactArray) -> Tables:
    size = model.terms.shape[1] - len(model.costs)
    slopes, constants = model.terms[:, :size], Quotient.of(model.terms[:, size:])
    pulls, costs = _times(P, constants), Quotient.of(model.costs)
    own = costs[:, size:]
    return Tables(
        Q=_hessian(slopes, P),
        c=(_times(slopes.T, pulls) + costs[:, :size].arranged(np.transpose)).fractions(),
        D=model.constraints[:, :size],
        e=0 - model.constraints[:, size:],
        upper=model.slopes,
        lower=np.zeros(model.slopes.shape),
        infinite=model.infinite.astype(float),
        offset=(constants.arranged(np.transpose) @ pulls + own + own.arranged(np.transpose)).fractions(),
    )


def _times(matrix: ExactArray, columns: Quotient) -> Quotient:
    """A product for which only the entries that meet a row that is not 0 are read."""
    (used,) = (columns.numerators != 0).any(axis=1).nonzero()
    sparse, unit = SparseMatrix.of(matrix[:, used])
    return Quotient(sparse @ columns.numerators[used], unit * columns.denominator)


def _hessian(slopes: ExactArray, P: ExactArray) -> ExactArray:
    """slopesᵀ P slopes. Where y only repeats some entries of x, or their negatives, no arithmetic is needed."""
    size, (terms, entries) = slopes.shape[1], np.nonzero(slopes)
    signs = slopes[terms, entries]
    if len(set(terms.tolist())) == len(set(entries.tolist())) == len(terms) and (abs(signs) == 1).all():
        Q: ExactArray = np.zeros((size, size), dtype=P.dtype.name)
        block = P[np.ix_(terms, terms)]
        Q[np.ix_(entries, entries)] = np.where((signs > 0) == (signs > 0)[:, None], block, 0 - block)
        return Q
    seen = np.unique(entries)
    factor = Quotient.of(slopes[:, seen])
    if np.count_nonzero(P) == np.count_nonzero(P.diagonal()):
        weighted = factor * Quotient.of(P.diagonal()[:, None])
    else:
        whole = Quotient.of(P)
        weighted = Quotient(product(whole.numerators, factor.numerators), whole.denominator * factor.denominator)
    gram = product(factor.numerators.T, weighted.numerators)
    rows, columns = np.nonzero(gram)
    exact = np.zeros((size, size), dtype=object)
    exact[seen[rows], seen[columns]] = Quotient(
        gram[rows, columns], factor.denominator * weighted.denominator
    ).fractions()
    return exact


class Boxing(NamedTuple):
    """A model as a fused lasso. A row's weight there is its upper slope times its share."""

    lasso: BoxLasso
    shares: Quotient
    signs: IntArray

    def over(self, slopes: RationalArray, lo: RationalArray, hi: RationalArray) -> AsBox | None:
        """For the kinks' upper slopes on (1, t). None if one has no weight there."""
        weights = (Quotient.of(slopes.T) * self.shares).fractions()
        if not weights.astype(bool).any(axis=0).all():
            return None
        return AsBox(self.lasso.program(weights, lo, hi), self.signs, self.lasso.basis.theta)


def boxing(model: Reduced, P: ExactArray, shown: int) -> Boxing | None:
    """For a model that is a weighted sum of squares plus ℓ₁ terms in θ alone, and that the box form holds."""
    from scipy.sparse import csr_array

    terms, rows, weights = model.terms, model.constraints, P.diagonal()
    is_plain = terms.shape[1] == shown + len(model.costs) and terms.dtype == rows.dtype == P.dtype == float
    if not is_plain or not terms.size or not rows.size or model.infinite.any():
        return None
    has_offsets = terms[:, shown + 1 :].any() or rows[:, shown:].any()
    has_moving_constant = model.costs[1:, shown:].any() or model.costs[0, shown + 1 :].any()
    if has_offsets or has_moving_constant or np.count_nonzero(P) != np.count_nonzero(weights > 0):
        return None
    # A kink with the slopes (0, w) is w/2 times its row's size, plus w/2 times the row, which the costs must cancel.
    leftover = _times(rows[:, :shown].T, Quotient.of(model.slopes)) + Quotient.of(
        model.costs[:, :shown].T
    ) * Quotient.of([2])
    D = csr_array(floats(rows[:, :shown]))
    if (leftover.numerators != 0).any() or not np.diff(D.indptr).all():
        return None

    # Each row is divided by the power of two, or its negative, that brings its last entry to between 1 and 2.
    mantissas, exponents = np.frexp(D.data[D.indptr[1:] - 1])
    scales = np.ldexp(np.sign(mantissas), exponents - 1)
    by_entry, given = np.repeat(scales, np.diff(D.indptr)), D.data
    D.data = given / by_entry
    if (D.data * by_entry != given).any():
        return None
    is_chain = D.shape[0] == shown - 1 and not (differences(shown) != D).nnz
    A, b = terms[:, :shown], -terms[:, shown]
    if len(A) == shown and np.count_nonzero(A) == shown and (abs(A.diagonal()) == 1).all():
        sample_A, b = None, b * A.diagonal()
    else:
        sample_A = A
    is_even = (weights == weights[0]).all()
    lasso = BoxLasso.of(Sample(sample_A, b, sample_weight=None if is_even else weights), None if is_chain else D)
    shares = Quotient.of(abs(scales)) * Quotient.of([1 / (2 * Fraction(weights[0] if is_even else 1))])
    return None if lasso is None else Boxing(lasso, shares, np.sign(scales).astype(np.int8))
