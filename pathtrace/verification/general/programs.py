"""From raw data to a general program on the unit cube.

minimise ½ xᵀQx + cᵀx + Σ φᵢ((Dx − e)ᵢ),  where φᵢ has the slope lowerᵢ left of 0 and upperᵢ right of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq_mat

from pathtrace.arithmetic.arrays import BoolArray, ExactArray, RationalArray
from pathtrace.arithmetic.matrices import to_flint
from pathtrace.arithmetic.rationals import fractions, integers
from pathtrace.domains import Domain
from pathtrace.errors import VerificationError
from pathtrace.verification.arguments import Arguments, is_set, optional, required
from pathtrace.verification.claim import Claim
from pathtrace.verification.terms import (
    alpha_on_cube,
    elastic_net_terms,
    hessians_on_cube,
    normal_equations,
    penalty_matrix,
    penalty_weights,
)


@dataclass(frozen=True)
class StatedProgram:
    """c, e, upper and lower have a column for the constant and one for each coordinate."""

    Q: fmpq_mat
    c: fmpq_mat
    D: fmpq_mat
    e: fmpq_mat
    upper: fmpq_mat
    lower: fmpq_mat
    no_upper: BoolArray
    """The rows in which the upper slope is infinite, so that Dx − e ≤ 0 is a constraint."""
    no_lower: BoolArray
    """Those in which the lower one is, so that Dx − e ≥ 0 is a constraint."""
    shown: int
    """θ is the first so many entries of x."""
    signed: BoolArray | None
    """A pattern has an entry for each of the first rows: its sign where this holds, and otherwise 0.

    None where a region is a formula.
    """
    norm: fmpq_mat | None = None
    """The diagonal matrix of the norm, where θ is to be the minimiser in which that is least."""
    Q_slopes: Sequence[fmpq_mat] = ()
    """What each coordinate adds to Q, if α weighs any quadratic term."""

    @property
    def dimension(self) -> int:
        return self.c.ncols() - 1


def stated_program(claim: Claim) -> StatedProgram:
    """The program that a claim with a certificate is about."""
    builders = {"fused_lasso": _fused_lasso, "elastic_net": _elastic_net, "qp": _qp, "cvxpy": _reduced}
    program = builders[claim.kind](claim.arguments, claim.domain)
    if program.norm is None and is_set(claim.arguments, "min_norm"):
        is_shown = np.arange(program.Q.nrows()) < program.shown
        return replace(program, norm=_rational(np.diag(1.0 * is_shown)))
    return program


def _penalised(
    gram: RationalArray, moments: RationalArray, D: ExactArray, w: RationalArray, *, positive: bool
) -> StatedProgram:
    """½ xᵀ gram x − momentsᵀx + Σ wᵢ|(Dx)ᵢ|, under Dx ≥ 0 if `positive`."""
    return StatedProgram(
        Q=_rational(gram),
        c=_rational(np.outer(-moments, _one(w.shape[1]))),
        D=_rational(D),
        e=_rational(0 * w),
        upper=_rational(w),
        lower=_rational(-w),
        no_upper=np.zeros(len(D), dtype=bool),
        no_lower=np.full(len(D), positive),
        shown=len(gram),
        signed=(w != 0).any(axis=1) | positive,
    )


def _fused_lasso(arguments: Arguments, domain: Domain) -> StatedProgram:
    equations = normal_equations(arguments, centred=is_set(arguments, "intercept"))
    D = penalty_matrix(arguments, len(equations.gram))
    w = penalty_weights(arguments, domain, len(D))
    return _penalised(equations.gram, equations.moments, D, w, positive=False)


def _elastic_net(arguments: Arguments, domain: Domain) -> StatedProgram:
    terms = elastic_net_terms(arguments)
    alpha1, alpha2 = alpha_on_cube(domain, 2)
    if any(alpha2[1:]):
        raise VerificationError("the regions are not polytopes, because alpha2 varies")
    gram = terms.gram + np.diag(terms.ridge * alpha2[0])
    w = np.outer(terms.l1, alpha1)
    program = _penalised(gram, terms.moments, np.eye(len(gram)), w, positive=is_set(arguments, "positive"))
    if is_set(arguments, "min_norm"):
        return replace(program, norm=_rational(np.diag(terms.ridge)))
    return program


def _qp(arguments: Arguments, domain: Domain) -> StatedProgram:
    """½ xᵀPx + qᵀx under Gx ≤ h and Ex = f. The rows are h − Gx ≥ 0 and then f − Ex = 0, and finite slopes are 0."""
    P = required(arguments, "P")
    P_alpha, *given_slopes = (optional(arguments, name) for name in ("P_alpha", "q_alpha", "h_alpha", "f_alpha"))
    alpha_size = (
        next(slopes.shape[1] for slopes in given_slopes if slopes is not None) if P_alpha is None else len(P_alpha)
    )
    one_and_alpha = _one_and_alpha(domain, alpha_size)
    Q, *Q_slopes = hessians_on_cube(P, P_alpha, one_and_alpha)

    def given(name: str, shape: tuple[int, ...]) -> RationalArray:
        """An argument, or zeros of this shape in its place."""
        array = optional(arguments, name)
        return fractions(np.zeros(shape) if array is None else array)

    def on_cube(name: str) -> RationalArray:
        constant = given(name, (0,))
        slopes = given(f"{name}_alpha", (len(constant), alpha_size))
        return np.column_stack([constant, slopes]) @ one_and_alpha

    G, E = given("G", (0, len(P))), given("E", (0, len(P)))
    e = -np.vstack([on_cube("h"), on_cube("f")])
    return StatedProgram(
        Q=_rational(Q),
        Q_slopes=list(map(_rational, Q_slopes)),
        c=_rational(on_cube("q")),
        D=_rational(-np.vstack([G, E])),
        e=_rational(e),
        upper=_rational(0 * e),
        lower=_rational(0 * e),
        no_upper=np.arange(len(G) + len(E)) >= len(G),
        no_lower=np.ones(len(e), dtype=bool),
        shown=len(P),
        signed=np.ones(len(G), dtype=bool),
    )


def _reduced(arguments: Arguments, domain: Domain) -> StatedProgram:
    """The form to which a CVXPY problem was reduced. The reduction itself is taken on trust."""
    one_and_alpha = _one_and_alpha(domain, required(arguments, "c").shape[1] - 1)
    Q, *Q_slopes = hessians_on_cube(required(arguments, "Q"), optional(arguments, "Q_alpha"), one_and_alpha)

    def on_cube(name: str) -> fmpq_mat:
        return _rational(fractions(required(arguments, name)) @ one_and_alpha)

    no_upper, no_lower = required(arguments, "infinite").T != 0
    return StatedProgram(
        Q=_rational(Q),
        Q_slopes=list(map(_rational, Q_slopes)),
        c=on_cube("c"),
        D=_rational(required(arguments, "D")),
        e=on_cube("e"),
        upper=on_cube("upper"),
        lower=on_cube("lower"),
        no_upper=no_upper,
        no_lower=no_lower,
        shown=int(required(arguments, "shown")),
        signed=None,
    )


def _one(width: int) -> RationalArray:
    """The constant function 1, as a row on (1, x)."""
    return np.eye(1, width, dtype=object)


def _one_and_alpha(domain: Domain, size: int) -> RationalArray:
    """The matrix that maps (1, x) to (1, α)."""
    alpha = alpha_on_cube(domain, size)
    return np.vstack([_one(alpha.shape[1]), alpha])


def _rational(array: ExactArray) -> fmpq_mat:
    numerators, denominator = integers(array)
    return fmpq_mat(to_flint(numerators)) / denominator
