"""The fused lasso with any A and any D, as a general program: for when the box form does not hold it."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import combinations

import numpy as np

from pathtrace import methods
from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import BigIntArray, ExactArray, RationalArray
from pathtrace.arithmetic.elimination import independent_rows
from pathtrace.arithmetic.rationals import floats, fractions, integers
from pathtrace.errors import RAY, InputError, Option
from pathtrace.problems.basis import Basis
from pathtrace.problems.gram import ExactGram
from pathtrace.problems.null_models import NullModel
from pathtrace.problems.sample import Sample
from pathtrace.programs.general import OR_LEAST_NORM, GeneralProgram, penalised_program

_MOST_ROW_SETS = 5_000
_ACROSS_GAPS = Option(
    "a point of weight 0 may have many best values. Along a line, leave such points out, and take D from "
    "pathtrace.penalties.divided_differences at the positions of the others",
    "a point of weight 0 may have many best values. Along a line, empty its cell and pass --drop-missing",
)


class GeneralLasso:
    """It is solved in θ itself."""

    basis = Basis()
    has_quick_queries = True

    def __init__(self, sample: Sample, D: ExactArray, *, min_norm: bool) -> None:
        self.sample, self.D = sample, D
        self._norm = np.ones(sample.size) if min_norm else None
        self._row_weights = fractions(np.ones(len(sample.b)) if sample.sample_weight is None else sample.sample_weight)

    @cached_property
    def _normal_equations(self) -> tuple[RationalArray, RationalArray]:
        """AᵀA and Aᵀb."""
        if self.sample.design is None and not self.sample.intercept:
            return np.diag(self._row_weights), self._row_weights * fractions(self.sample.b)
        gram = ExactGram(self.sample, self.basis)
        denominator = Fraction(gram.denominator)
        return gram.rows(np.arange(self.sample.size)) / denominator, gram.c / denominator

    @property
    def is_definite(self) -> bool:
        return not matrices.dependent_columns(self._normal_equations[0])

    def program(self, weights: RationalArray, lo: RationalArray, hi: RationalArray) -> GeneralProgram:
        has_gaps = self.sample.design is None and not self.sample.kept.all()
        remedy = _ACROSS_GAPS if has_gaps else "drop a column, add rows, or let the weights differ"
        program = penalised_program(*self._normal_equations, self.D, weights, lo, hi)
        return replace(program, norm=self._norm, remedy=(remedy, *OR_LEAST_NORM))

    @cached_property
    def null_model(self) -> NullModel:
        return _GeneralNullModel(self)

    def dual_reach(self) -> Fraction:
        """A bound on the square of each entry of some optimal dual, at any weights.

        Some dual is a mean of solutions of Dᵀu = Aᵀr, each on a set of independent rows of D. The residual r is no
        longer than b. So it is enough to bound uᵢ²/‖r‖² for each such set.
        """
        b, row_weights = fractions(self.sample.b), self._row_weights
        mean = (row_weights @ b) / row_weights.sum() if self.sample.intercept else 0
        squared_length = row_weights @ (b - mean) ** 2
        Q, q_unit = integers(self._normal_equations[0])
        D, d_unit = integers(self.D)
        return squared_length * _greatest_gain(Q, D) * Fraction(d_unit**2, q_unit)


def _greatest_gain(Q: BigIntArray, D: BigIntArray) -> Fraction:
    """A bound on uᵢ²/‖r‖², where Q = AᵀA and Dᵀu = Aᵀr on independent rows of D."""
    if _is_graph(D):
        # u is a flow, so each entry is at most the sum of the sizes of all sources.
        return Fraction(len(Q) * Q.trace())
    rank = len(independent_rows(D))
    if math.comb(len(D), rank) > _MOST_ROW_SETS:
        raise InputError("there is no default domain for this D: give ", Option("a Box", "--alpha"), " or use ", RAY)
    gains = [Fraction(0)]
    for chosen in combinations(range(len(D)), rank):
        rows = D[list(chosen)]
        if len(independent_rows(rows)) == rank:
            # u = inverse @ Aᵀr, and the squared length of a row of inverse @ Aᵀ is on the diagonal below.
            inverse, unit = matrices.solve(rows @ rows.T, rows)
            gains.append(Fraction(((inverse @ Q) * inverse).sum(axis=1).max(), unit**2))
    return max(gains)


def _is_graph(D: BigIntArray) -> bool:
    """Whether each row has at most one +1 and one −1, and nothing else."""
    has_only_signs = np.isin(D, (-1, 0, 1)).all()
    return bool(has_only_signs and ((D == 1).sum(axis=1) <= 1).all() and ((D == -1).sum(axis=1) <= 1).all())


@dataclass
class _GeneralNullModel(NullModel):
    """Where rows of D depend on each other, the null model has many duals. `alpha_max` is their least ‖u‖∞."""

    lasso: GeneralLasso

    @cached_property
    def alpha_max(self) -> Fraction:
        """It is where the path down from a larger weight leaves Dθ = 0."""
        top = self.estimate()
        if not top:
            return top
        down_to_zero = self.lasso.program(np.array([[top], [-top]]), fractions([0]), fractions([1]))
        return top * (1 - methods.end_of_null_model(down_to_zero))

    def estimate(self) -> Fraction:
        """‖u‖∞ for an exact dual, near the one that a linear program in floats finds best. So it is never short."""
        from scipy import sparse
        from scipy.optimize import linprog

        D, known = self.lasso.D, self._first_dual
        size = Fraction(abs(known).max())
        if not size:
            return size
        # The variables are u and then s. Maximise s, with Dᵀu = s · Dᵀ(known / size) and |u| ≤ 1.
        balance = sparse.csr_array(floats(D / abs(D).max()).T)
        load = balance @ floats(known / size)
        equations = sparse.hstack([balance, -load[:, None]])
        costs = np.append(np.zeros(len(D)), -1)
        bounds = [(-1, 1)] * len(D) + [(1, None)]
        found = linprog(costs, A_eq=equations, b_eq=np.zeros(len(load)), bounds=bounds)
        if not found.success:
            return size
        better = self._dual_near(fractions(found.x[:-1] / found.x[-1]) * size)
        return min(size, abs(better).max())

    @cached_property
    def _first_dual(self) -> RationalArray:
        return self._dual_near(np.zeros(len(self.lasso.D), dtype=object))

    def _dual_near(self, guess: RationalArray) -> RationalArray:
        """An exact dual that differs from the guess only in some independent rows.

        With Dᵀguess added to the costs and Dθ = 0 as equalities, the multipliers are what the guess lacks.
        """
        D = self.lasso.D
        program = self.lasso.program(np.zeros((1, 1), dtype=object), fractions([]), fractions([]))
        rows, columns = np.nonzero(D)
        c = program.c.copy()
        np.add.at(c[:, 0], columns, fractions(D[rows, columns]) * guess[rows])
        _, multipliers = methods.solve_exactly(replace(program, c=c, infinite=~program.infinite, shown=0, norm=None))
        return guess + multipliers
