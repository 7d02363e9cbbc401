"""The parametric quadratic program. Its rows are the slacks h + h_alpha α − Gθ ≥ 0, and then the equalities."""

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, ExactArray, FloatArray, RationalArray
from pathtrace.arithmetic.numbers import Numbers
from pathtrace.arithmetic.rationals import Data, exact_array, exact_stack, fractions, is_infinite
from pathtrace.errors import InputError
from pathtrace.problems.base import Notation
from pathtrace.problems.hessians import Hessians
from pathtrace.problems.parametric import ParametricProblem, balancing_scale
from pathtrace.problems.quadratic_terms import require_semidefinite, symmetrised, symmetrised_layers
from pathtrace.problems.sample import matrix
from pathtrace.programs.base import Program
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.solutions import Solution

# A checkpoint's digest depends on this order.
_ARRAYS = ("P", "q", "h", "f", "G", "E", "q_alpha", "h_alpha", "f_alpha", "P_alpha")
_EXACT_PRODUCT = (
    "Form the product exactly, with F = numpy.vectorize(fractions.Fraction)(X), and pass F.T @ F to pathtrace.QP"
)


def _given_arrays(ndim: int, **arguments: Data | None) -> dict[str, ExactArray]:
    return {name: exact_array(values, name, ndim) for name, values in arguments.items() if values is not None}


class QP(ParametricProblem, kind="qp"):
    """Minimise ½θᵀPθ + (q + q_alpha α)ᵀθ subject to Gθ ≤ h + h_alpha α and Eθ = f + f_alpha α.

    A region is a pattern of signs of the slacks. The dual is the multipliers λ ≥ 0 of the inequalities and then ν of
    the equalities, with Pθ + q + q_alpha α + Gᵀλ + Eᵀν = 0.

    Parameters
    ----------
    P, q : (d, d) and (d,) arrays
        P is positive semidefinite, exactly as given, and may be 0. If rounding has left it unsymmetric, it stands for
        (P + Pᵀ)/2, which gives the same objective.
    G, h : (m, d) and (m,) arrays, optional
        The inequalities. They may repeat or imply each other. One whose h is infinite is always slack.
    P_alpha : (p, d, d) array, optional
        Makes the Hessian P + Σ αₖ P_alpha[k]. Only that sum must then be semidefinite, and only on the domain.
    q_alpha, h_alpha, f_alpha : (d, p), (m, p) and (k, p) arrays
        How else α enters. At least one of the four is needed. α may be negative.
    E, f : (k, d) and (k,) arrays, optional
        The equalities.
    A_val, b_val : arrays, optional
        For the loss ½‖b_val − A_val θ‖².
    min_norm : bool
        Of all minimisers, take the θ of least Euclidean norm.

    Examples
    --------
    >>> QP([[1]], [0], [[1]], [2], q_alpha=[[-1]]).solve(5)
    array([2.])
    """

    notation = Notation(support="slack constraints", tightness="multipliers", dual_is_by_column=False)

    def __init__(
        self,
        P: Data,
        q: Data,
        G: Data | None = None,
        h: Data | None = None,
        *,
        P_alpha: Data | None = None,
        q_alpha: Data | None = None,
        h_alpha: Data | None = None,
        E: Data | None = None,
        f: Data | None = None,
        f_alpha: Data | None = None,
        A_val: Data | None = None,
        b_val: Data | None = None,
        min_norm: bool = False,
    ) -> None:
        is_void = None if h is None else is_infinite(h, "h")
        if is_void is not None and is_void.any():
            h = np.where(is_void, 1, np.array(h, dtype=object))
        self._given = {"P": matrix(P, "P"), "q": exact_array(q, "q", ndim=1)}
        self._given |= _given_arrays(1, h=h, f=f)
        self._given |= _given_arrays(2, G=G, E=E, q_alpha=q_alpha, h_alpha=h_alpha, f_alpha=f_alpha)
        if P_alpha is not None:
            self._given["P_alpha"] = exact_stack(P_alpha, "P_alpha")
        self.theta_size = len(self._given["q"])
        self.alpha_size = self._count_parameters()
        self._require_shapes()
        self._given["P"] = symmetrised(self._given["P"], "P")
        if P_alpha is None:
            require_semidefinite(self._given["P"], _EXACT_PRODUCT)
        else:
            self._given["P_alpha"] = symmetrised_layers(self._given["P_alpha"], "P_alpha")
            self.hessians = Hessians(self._given["P"], self._given["P_alpha"], _EXACT_PRODUCT)
        if is_void is not None and is_void.any():
            self._empty_rows(is_void)
        self.pattern_size = len(self._rows("G"))
        self.may_be_infeasible = bool(self._affine("h")[:, 1:].any() or self._affine("f")[:, 1:].any())
        self.only_weighs_terms = not self.may_be_infeasible
        self.arguments = {name: self._given.get(name) for name in _ARRAYS} | {"min_norm": bool(min_norm)}
        self.set_validation(A_val, b_val)

    def __repr__(self) -> str:
        counts = f"inequalities={self.pattern_size}, equalities={len(self._rows('E'))}"
        return f"QP(d={self.theta_size}, p={self.alpha_size}, {counts})"

    def _empty_rows(self, rows: BoolArray) -> None:
        """Such an inequality becomes 0 ≤ 1, and so keeps its place among the signs and the multipliers."""
        for name in ("G", "h_alpha"):
            if name in self._given:
                self._given[name] = exact_array(np.where(rows[:, None], 0, self._given[name]), name)

    def _count_parameters(self) -> int:
        if len(self._given.get("P_alpha", ())):
            return len(self._given["P_alpha"])
        for name in ("q_alpha", "h_alpha", "f_alpha"):
            if name in self._given and self._given[name].shape[1]:
                return int(self._given[name].shape[1])
        raise InputError(
            "alpha enters nowhere: give q_alpha, h_alpha or f_alpha, with a column for each parameter, or P_alpha"
        )

    def _require_shapes(self) -> None:
        given = self._given
        size, count = self.theta_size, self.alpha_size
        # For each argument: its shape, and what decides that.
        wanted: dict[str, tuple[tuple[int, ...], str]] = {"P": ((size, size), "q"), "q_alpha": ((size, count), "q")}
        wanted["P_alpha"] = (count, size, size), "q, with a matrix for each entry of alpha"
        for left, right in (("G", "h"), ("E", "f")):
            if (left in given) != (right in given):
                raise InputError(f"{left} and {right} go together, but only one of them was given")
            if left not in given and f"{right}_alpha" in given:
                raise InputError(f"{right}_alpha was given without {left} and {right}")
            height = len(self._rows(left))
            wanted |= {left: ((height, size), "q"), right: ((height,), left)}
            wanted[f"{right}_alpha"] = (height, count), f"{left} and the {count} entries of alpha"
        for name, (shape, reason) in wanted.items():
            if name in given and given[name].shape != shape:
                raise InputError(f"{name} must have shape {shape} to match {reason}, but has {given[name].shape}")

    def _rows(self, name: str) -> ExactArray:
        """G or E, which has no rows if it was not given."""
        return self._given.get(name, self._given["P"][:0])

    def _affine(self, name: str) -> RationalArray:
        """q, h or f, with its slopes in α."""
        constant = self._given.get(name, np.zeros(0))
        slopes = self._given.get(f"{name}_alpha", np.zeros((len(constant), self.alpha_size)))
        return np.column_stack([fractions(constant), fractions(slopes)])

    def program(self, alphas: RationalArray, lo: RationalArray, hi: RationalArray) -> Program:
        P = self._given["P"]
        c = self.over(alphas, self._affine("q"))
        D = np.negative(np.vstack([self._rows("G"), self._rows("E")]))
        e = self.over(alphas, -np.vstack([self._affine("h"), self._affine("f")]))
        # No row may be negative, and an equality may not be positive either.
        is_equality = np.arange(len(D)) >= self.pattern_size
        infinite = np.column_stack([is_equality, np.ones(len(D), dtype=bool)])
        zeros, sizes = np.zeros_like(e), (self.theta_size, self.pattern_size)
        return self.weighted(
            GeneralProgram(P, c, D, e, zeros, zeros, infinite, lo, hi, *sizes, self.norm(len(P))), alphas
        )

    def alpha_scales(self) -> RationalArray | None:
        return balancing_scale([self._affine("q"), np.vstack([self._affine("h"), self._affine("f")])])

    def dual_of(self, solution: Solution) -> Numbers:
        return -solution.u

    def tightness(self, dual: FloatArray, alphas: FloatArray) -> tuple[FloatArray, FloatArray]:
        return dual, np.ones(1)
