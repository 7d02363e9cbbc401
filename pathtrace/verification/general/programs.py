"""From raw data to a general program on the unit cube.

minimise ½ xᵀQx + cᵀx + Σ φᵢ((Dx − e)ᵢ),  where φᵢ has the slope lowerᵢ left of 0 and upperᵢ right of it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq_mat

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.matrices import to_flint
from pathtrace.arithmetic.rationals import fractions, integers
from pathtrace.domains import Domain
from pathtrace.errors import VerificationError
from pathtrace.verification.claim import Claim
from pathtrace.verification.programs import alpha_on_cube, elastic_net_terms, normal_equations, require_semidefinite


@dataclass(frozen=True)
class StatedProgram:
    """c, e, upper and lower have a column for the constant and one for each coordinate."""

    Q: fmpq_mat
    c: fmpq_mat
    D: fmpq_mat
    e: fmpq_mat
    upper: fmpq_mat
    lower: fmpq_mat
    no_upper: Array
    no_lower: Array
    """The rows in which that slope is infinite."""
    shown: int
    """θ is the first so many entries of x."""
    signed: Array | None
    """The factor, 0 or 1, of each row's sign in a pattern. None where a region is a formula."""
    norm: fmpq_mat | None = None
    """The diagonal matrix of the norm, where θ is to be the minimiser in which that is least."""


def stated_program(claim: Claim) -> StatedProgram:
    builders = {"fused_lasso": _fused_lasso, "elastic_net": _elastic_net, "qp": _qp, "cvxpy": _reduced}
    return builders[claim.kind](claim.arguments, claim.domain)


def _rational(array: Array) -> fmpq_mat:
    numerators, unit = integers(array)
    return fmpq_mat(to_flint(numerators)) / unit


def _exact(Q: Array, c: Array, D: Array, e: Array, upper: Array, lower: Array) -> tuple[Any, Any, Any, Any, Any, Any]:
    return _rational(Q), _rational(c), _rational(D), _rational(e), _rational(upper), _rational(lower)


def _penalised(gram: Array, moments: Array, D: Array, w: Array, *, positive: bool, norm: Array | None) -> StatedProgram:
    c, never = np.outer(-moments, np.eye(1, w.shape[1], dtype=object)), np.zeros(len(D), dtype=bool)
    data, signed = _exact(gram, c, D, 0 * w, w, -w), (w != 0).any(axis=1) | positive
    return StatedProgram(*data, never, never | positive, len(gram), signed, None if norm is None else _rational(norm))


def _fused_lasso(arguments: Mapping[str, Any], domain: Domain) -> StatedProgram:
    gram, moments, _ = normal_equations(arguments, centred=bool(arguments.get("intercept")))
    D = np.diff(np.eye(len(gram)), axis=0) if arguments.get("D") is None else arguments["D"]
    return _penalised(
        gram, moments, D, alpha_on_cube(domain, len(D), arguments.get("blocks")), positive=False, norm=None
    )


def _elastic_net(arguments: Mapping[str, Any], domain: Domain) -> StatedProgram:
    (gram, moments, factors, ridge, _), (alpha1, alpha2) = elastic_net_terms(arguments), alpha_on_cube(domain, 2)
    if any(alpha2[1:]):
        raise VerificationError("the regions are not polytopes, because alpha2 varies")
    norm = np.diag(ridge) if arguments.get("min_norm") else None
    gram, w = gram + np.diag(ridge * alpha2[0]), np.outer(factors, alpha1)
    return _penalised(gram, moments, np.eye(len(gram)), w, positive=bool(arguments.get("positive")), norm=norm)


def _qp(arguments: Mapping[str, Any], domain: Domain) -> StatedProgram:
    P = arguments["P"]
    require_semidefinite(integers(P)[0])
    count = next(arguments[name].shape[1] for name in ("q_alpha", "h_alpha", "f_alpha") if arguments[name] is not None)
    alpha = _with_one(alpha_on_cube(domain, count))

    def affine(name: str) -> Array:
        constant = np.zeros(0) if arguments[name] is None else arguments[name]
        slopes = np.zeros((len(constant), count)) if arguments[f"{name}_alpha"] is None else arguments[f"{name}_alpha"]
        return np.column_stack([fractions(constant), fractions(slopes)]) @ alpha

    G, E = (fractions(P[:0] if arguments[name] is None else arguments[name]) for name in "GE")
    e, is_equality = -np.vstack([affine("h"), affine("f")]), np.arange(len(G) + len(E)) >= len(G)
    data = _exact(P, affine("q"), -np.vstack([G, E]), e, 0 * e, 0 * e)
    return StatedProgram(*data, is_equality, np.ones(len(e), dtype=bool), len(P), np.ones(len(G), dtype=bool))


def _reduced(arguments: Mapping[str, Any], domain: Domain) -> StatedProgram:
    """The form to which a CVXPY problem was reduced. The reduction itself is taken on trust."""
    require_semidefinite(integers(arguments["Q"])[0])
    alpha = _with_one(alpha_on_cube(domain, arguments["c"].shape[1] - 1))
    c, e, upper, lower = (fractions(arguments[name]) @ alpha for name in ("c", "e", "upper", "lower"))
    data = _exact(arguments["Q"], c, arguments["D"], e, upper, lower)
    no_upper, no_lower = arguments["infinite"].T != 0
    return StatedProgram(*data, no_upper, no_lower, arguments["shown"], None)


def _with_one(alpha: Array) -> Array:
    return np.vstack([np.eye(1, alpha.shape[1], dtype=object), alpha])
