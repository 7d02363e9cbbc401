"""Least squares with a penalty Σ wᵢ|(Dθ)ᵢ|, as a general program: for when the box form does not hold it."""

import math
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import combinations

import numpy as np

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.elimination import independent_rows
from pathtrace.arithmetic.rationals import floats, fractions, integers
from pathtrace.engines.general.tracer import first_departure, solve_general
from pathtrace.errors import RAY, InputError, Option
from pathtrace.problems.basis import Basis
from pathtrace.problems.gram import ExactGram
from pathtrace.problems.sample import Sample
from pathtrace.programs.general import GeneralProgram

_MOST_BASES = 5_000
_ACROSS_GAPS = Option(
    "a point of weight 0 may have many best values. Along a line, leave such points out, and take D from "
    "pathtrace.penalties.divided_differences at the positions of the others",
    "a point of weight 0 may have many best values. Along a line, empty its cell and pass --drop-missing",
)


def penalised_program(
    Q: Array, moments: Array, D: Array, weights: Array, lo: Array, hi: Array, *, positive: bool = False
) -> GeneralProgram:
    """Minimise ½θᵀQθ − momentsᵀθ + Σ wᵢ|(Dθ)ᵢ|, for w = (1, t) @ weights, and if `positive` over Dθ ≥ 0."""
    w, c = np.broadcast_to(weights.T, (len(D), len(weights))), np.outer(-moments, np.eye(1, len(weights), dtype=object))
    infinite = np.tile([False, positive], (len(D), 1))
    return GeneralProgram(Q, c, D, 0 * w, w, 0 * w if positive else -w, infinite, lo, hi, len(Q), len(D))


class GeneralLasso:
    """The fused lasso with any A and any D."""

    def __init__(self, sample: Sample, D: Array) -> None:
        self.sample, self.D = sample, D
        self._shares = fractions(np.ones(len(sample.b)) if sample.sample_weight is None else sample.sample_weight)

    @cached_property
    def _normal_equations(self) -> tuple[Array, Array]:
        if self.sample.A is None and not self.sample.intercept:
            return np.diag(self._shares), self._shares * fractions(self.sample.b)
        gram = ExactGram(self.sample, Basis())
        return gram.rows(np.arange(self.sample.size)) / Fraction(gram.denominator), gram.c / Fraction(gram.denominator)

    def is_definite(self) -> bool:
        return not matrices.dependent_columns(self._normal_equations[0])

    def program(self, weights: Array, lo: Array, hi: Array) -> GeneralProgram:
        program = penalised_program(*self._normal_equations, self.D, weights, lo, hi)
        has_gaps = self.sample.A is None and not self.sample.kept.all()
        return replace(
            program, remedy=(_ACROSS_GAPS if has_gaps else "drop a column, add rows, or let the weights differ",)
        )

    def _null_dual(self, near: Array) -> Array:
        """A dual of the best θ with Dθ = 0. It differs from the given one only in some independent rows."""
        program = self.program(np.zeros((1, 1), dtype=object), fractions([]), fractions([]))
        rows, columns = np.nonzero(self.D)
        c = program.c.copy()
        np.add.at(c[:, 0], columns, fractions(self.D[rows, columns]) * near[rows])
        return near + solve_general(replace(program, c=c, infinite=~program.infinite, shown=0))[1]

    @cached_property
    def _plain_dual(self) -> Array:
        return self._null_dual(np.zeros(len(self.D), dtype=object))

    def alpha_max(self) -> Fraction:
        """The least ‖u‖∞ among those duals: where the path leaves Dθ = 0."""
        top = self.above_alpha_max()
        return top and top * (
            1 - first_departure(self.program(np.array([[top], [-top]]), fractions([0]), fractions([1])))
        )

    def above_alpha_max(self) -> Fraction:
        """‖u‖∞ for an exact dual, near the one that a linear program in floats finds best."""
        from scipy import sparse
        from scipy.optimize import linprog

        if not (size := Fraction(abs(self._plain_dual).max())):
            return size
        # Maximise s with Dᵀu = s · Dᵀ(the plain dual) and |u| ≤ 1.
        balance = sparse.csr_array(floats(self.D / abs(self.D).max()).T)
        equations = sparse.hstack([balance, -(balance @ floats(self._plain_dual / size))[:, None]])
        costs, bounds = -np.eye(1, len(self.D) + 1, len(self.D))[0], [(-1, 1)] * len(self.D) + [(1, None)]
        if not (found := linprog(costs, A_eq=equations, b_eq=np.zeros(balance.shape[0]), bounds=bounds)).success:
            return size
        return min(size, abs(self._null_dual(fractions(found.x[:-1] / found.x[-1]) * size)).max())

    def dual_reach(self) -> Fraction:
        """A bound on the square of each entry of some optimal dual, at any weights.

        Some dual is a mean of solutions of Dᵀu = Aᵀ(b − Aθ) on independent rows, and ‖b − Aθ‖ ≤ ‖b‖.
        """
        (Q, q_unit), (D, d_unit) = integers(self._normal_equations[0]), integers(self.D)
        b = fractions(self.sample.b)
        squares = self._shares @ (b - self.sample.intercept * (self._shares @ b) / self._shares.sum()) ** 2
        if np.isin(D, (-1, 0, 1)).all() and ((D == 1).sum(axis=1) <= 1).all() and ((D == -1).sum(axis=1) <= 1).all():
            return squares * Fraction(len(Q) * Q.trace() * d_unit**2, q_unit)  # on a graph, u is a flow
        if math.comb(len(D), rank := len(independent_rows(D))) > _MOST_BASES:
            raise InputError(
                "there is no default domain for this D: give ", Option("a Box", "--alpha"), " or use ", RAY
            )
        gains = [Fraction(0)]
        for rows in (D[list(chosen)] for chosen in combinations(range(len(D)), rank)):
            if len(independent_rows(rows)) == rank:
                inverse, unit = matrices.solve(rows @ rows.T, rows)
                gains.append(Fraction(((inverse @ Q) * inverse).sum(axis=1).max() * d_unit**2, unit**2 * q_unit))
        return squares * max(gains)
