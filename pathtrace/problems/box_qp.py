"""The box QP: minimise ½uᵀHu − z₀ᵀu over |uᵢ| ≤ αᵢ. It is the dual of the form with Q = H⁻¹ and c = H⁻¹z₀."""

from fractions import Fraction
from functools import cached_property
from itertools import pairwise

import numpy as np

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import BigIntArray, ExactArray, RationalArray
from pathtrace.arithmetic.numbers import Numbers
from pathtrace.arithmetic.rationals import Data, exact_array, integers
from pathtrace.bounds.counts import KnownCeilings, affine_ceilings
from pathtrace.errors import InputError
from pathtrace.problems import labels
from pathtrace.problems.base import Notation
from pathtrace.problems.null_models import BoxNullModel, NullModel, dual_reach
from pathtrace.problems.penalised import WeightedProblem, without_repeats
from pathtrace.problems.quadratic_terms import symmetrised
from pathtrace.problems.sample import matrix
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.form import ExactForm, Form, dense_form
from pathtrace.programs.solutions import Solution


class BoxQP(WeightedProblem, kind="box_qp"):
    """Minimise ½uᵀHu − z₀ᵀu over |uᵢ| ≤ αᵢ. Its θ is z₀ − Hu, and its dual is u.

    Parameters
    ----------
    H : (p, p) array
        Positive definite, exactly as given. If rounding has left it unsymmetric, it stands for (H + Hᵀ)/2.
    z0 : (p,) array

    Examples
    --------
    >>> BoxQP([[2, 0], [0, 1]], [3, 1]).solve((1, 2))
    array([1., 0.])
    """

    notation = Notation(is_ordered=True)
    is_penalised = False

    def __init__(self, H: Data, z0: Data) -> None:
        self._H, self._z0 = matrix(H, "H"), exact_array(z0, "z0", ndim=1)
        size = len(self._z0)
        self.alpha_size = self.pattern_size = self.theta_size = size
        if self._H.shape != (size, size):
            raise InputError(f"H must be {size} x {size} to match z0, but has shape {self._H.shape}")
        across, down = labels.columns(H, "H"), labels.rows(H, "H")
        self._H = labels.aligned(self._H, down, across, may_differ=True)
        self._H = symmetrised(self._H, "H")
        self._z0 = labels.aligned(self._z0, labels.rows(z0, "z0"), across.otherwise(down))
        self.arguments = {"H": self._H, "z0": self._z0}
        exact = _dual_form(self._H, self._z0)
        self.form = Form(lambda: exact, lambda: None, np.ones(size, dtype=bool), size, definite=True)

    def __repr__(self) -> str:
        return f"BoxQP(p={self.alpha_size})"

    def program(self, alphas: RationalArray, lo: RationalArray, hi: RationalArray) -> BoxProgram:
        return BoxProgram(self.form, without_repeats(alphas), alphas[:, 0] * 0, lo, hi)

    @cached_property
    def null_model(self) -> NullModel:
        return BoxNullModel(self.form)

    def dual_reach(self) -> Fraction:
        return dual_reach(self.form)

    def ceilings(self, alphas: RationalArray) -> KnownCeilings:
        return KnownCeilings({}, affine_ceilings(self.alpha_size))

    def intercept_of(self, solution: Solution) -> Numbers:
        return solution.rho.arranged(np.zeros_like)

    def loss_of(self, solution: Solution) -> Numbers:
        raise InputError("a BoxQP has no validation data, and so no loss")

    def objective_of(self, solution: Solution) -> Numbers:
        """½uᵀHu − z₀ᵀu, from Hu = z₀ − θ."""
        return (solution.u * (solution.of(self._z0) + solution.z)).sum() * solution.of([-0.5])


def _dual_form(H: ExactArray, z0: ExactArray) -> ExactForm:
    """Q = H⁻¹ and c = H⁻¹z₀, with a profile of ones."""
    numerators, h_unit = integers(H)
    target, z_unit = integers(z0)
    _require_positive_definite(numerators)
    inverse, inverse_unit = matrices.solve(numerators, np.eye(len(H), dtype=object) * h_unit)
    unit = inverse_unit * z_unit
    return dense_form(inverse * z_unit, inverse @ target, np.full(len(H), unit, dtype=object), unit)


def _require_positive_definite(H: BigIntArray) -> None:
    rows = matrices.dependent_columns(H)
    if rows:
        raise InputError(f"H must be positive definite, but rows {rows} are linearly dependent")
    # A real spectrum is positive just when the characteristic polynomial's signs alternate.
    terms = matrices.to_flint(H).charpoly().coeffs()
    if any(left * right >= 0 for left, right in pairwise(terms)):
        raise InputError("H must be positive definite, but has a negative eigenvalue")
