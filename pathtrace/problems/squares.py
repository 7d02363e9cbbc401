"""The quadratic part of a reduced model, ½yᵀPy for affine y: its tables, and whether the model is a fused lasso."""

from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, ExactArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.elimination import SparseMatrix
from pathtrace.arithmetic.matrices import product
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import exact_stack, floats
from pathtrace.certify.model import is_moderate
from pathtrace.penalties import differences
from pathtrace.problems.box_lasso import BoxLasso
from pathtrace.problems.quadratic_terms import symmetric_part
from pathtrace.problems.reduction import Reduced
from pathtrace.problems.sample import Sample
from pathtrace.programs.general import AsBox

if TYPE_CHECKING:
    from scipy.sparse import csr_array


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


def weighted_tables(model: Reduced, P: ExactArray, weighted: "list[csr_array]") -> tuple[Tables, ExactArray]:
    """For the quadratic term ½yᵀ(P + Σ αₖ weighted[k])y: the tables, and what each αₖ adds to Q."""
    is_weighted = np.any([np.diff(layer.indptr) > 0 for layer in weighted], axis=0)
    model = _without_moving_terms(model, is_weighted)
    tables, size = general_tables(model, P), model.terms.shape[1] - len(model.costs)
    slopes = []
    for k, layer in enumerate(weighted, start=1):
        used = np.union1d(*layer.nonzero())
        terms, block = model.terms[used], symmetric_part(layer[used][:, used].toarray())
        constants = Quotient.of(terms[:, [size]])
        pulls = _times(block, constants)
        slopes.append(_hessian(terms[:, :size], block))
        tables.c[:, k] += _times(terms[:, :size].T, pulls).fractions()[:, 0]
        tables.offset[[0, k], [k, 0]] += (constants * pulls).arranged(np.ravel).sum().fractions() / 2
    return tables, exact_stack(np.array(slopes), "the problem")


def _without_moving_terms(model: Reduced, is_weighted: BoolArray) -> Reduced:
    """A weighted entry of y that holds α becomes a new variable, with an equality. So no cost is quadratic in α."""
    size = model.terms.shape[1] - len(model.costs)
    (moving,) = np.nonzero(is_weighted & model.terms[:, size + 1 :].any(axis=1))
    terms, costs, constraints = (np.insert(table, [size] * len(moving), 0, axis=1) for table in model[:3])
    equalities, new = terms[moving], size + np.arange(len(moving))
    equalities[np.arange(len(moving)), new] = -1
    terms[moving] = 0
    terms[moving, new] = 1
    more = [(0, len(moving)), (0, 0)]
    slopes: ExactArray = np.insert(model.slopes, [len(model.slopes)] * len(moving), 0, axis=0)
    constraints = np.insert(constraints, len(constraints), equalities, axis=0)
    return Reduced(terms, costs, constraints, slopes, np.pad(model.infinite, more, constant_values=True))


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
    values = Quotient(gram[rows, columns], factor.denominator * weighted.denominator)
    exact = np.zeros((size, size), dtype=object)
    exact[seen[rows], seen[columns]] = values.fractions()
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
    """For a model that is a fused lasso which the box form holds."""
    if not _is_fused_lasso(model, P, shown):
        return None
    D, scales = _normalised(floats(model.constraints[:, :shown]))
    is_chain = D.shape[0] == shown - 1 and not (differences(shown) != D).nnz
    A, b, weights = model.terms[:, :shown], -model.terms[:, shown], P.diagonal()
    is_signal = len(A) == np.count_nonzero(A) == shown and (abs(A.diagonal()) == 1).all()
    is_even = (weights == weights[0]).all()
    data = (None, b * A.diagonal()) if is_signal else (A, b)
    lasso = BoxLasso.of(Sample(*data, sample_weight=None if is_even else weights), None if is_chain else D)
    shares = Quotient.of(abs(scales)) * Quotient.of([1 / (2 * Fraction(weights[0] if is_even else 1))])
    return None if lasso is None else Boxing(lasso, shares, np.sign(scales).astype(np.int8))


def _is_fused_lasso(model: Reduced, P: ExactArray, shown: int) -> bool:
    """Whether it is a weighted sum of squares plus ℓ₁ terms, in θ alone and with floats for data."""
    terms, rows, costs = model.terms, model.constraints, model.costs
    is_plain = terms.shape[1] == shown + len(costs) and terms.dtype == rows.dtype == P.dtype == float
    if not is_plain or not terms.size or not rows.size or model.infinite.any() or not rows.any(axis=1).all():
        return False
    has_offsets = terms[:, shown + 1 :].any() or rows[:, shown:].any()
    has_moving_constant = costs[1:, shown:].any() or costs[0, shown + 1 :].any()
    if has_offsets or has_moving_constant or np.count_nonzero(P) != np.count_nonzero(P.diagonal() > 0):
        return False
    # A kink with the slopes (0, w) is w/2 times its row's size, plus w/2 times the row, which the costs must cancel.
    linear = _times(rows[:, :shown].T, Quotient.of(model.slopes)) * Quotient.of([0.5])
    return not ((linear + Quotient.of(costs[:, :shown].T)).numerators != 0).any()


def _normalised(rows: FloatArray) -> tuple["csr_array", FloatArray]:
    """Each row over the power of two, or its negative, that takes its last entry to [1, 2); and those divisors.

    Where that could round, the divisors are just the signs.
    """
    from scipy.sparse import csr_array

    D = csr_array(rows)
    mantissas, exponents = np.frexp(D.data[D.indptr[1:] - 1])
    scales = np.ldexp(np.sign(mantissas), (exponents - 1) * is_moderate(D.data).all())
    D.data /= np.repeat(scales, np.diff(D.indptr))
    return D, scales
