"""From raw data to one program in integers.

The domain is mapped affinely onto the cube 0 ≤ x ≤ 1, which changes no count. Every problem then reads

    minimise  ½ zᵀ(Q + y·diag(ridge))z − cᵀz + Σ wᵢ(x)|zᵢ|,

where w is affine in x, and y is the last coordinate of x. For the elastic net z = θ. For the fused lasso z = Dθ,
Q = H⁻¹ and c = H⁻¹z₀. Multiplying Q, or c and w together, by a positive number only rescales z.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.matrices import product, solve, to_flint
from pathtrace.arithmetic.rationals import fractions, integers
from pathtrace.domains import Box, Domain, Segment, broadcast
from pathtrace.errors import InputError, VerificationError
from pathtrace.verification.claim import Claim
from pathtrace.verification.deviations import deviations_of


@dataclass(frozen=True)
class IntegerProgram:
    """The program above. Row i of `w` holds the constant and the slopes of wᵢ."""

    Q: Array
    c: Array
    w: Array
    unit: Fraction
    """θ is this multiple of z, or of readout @ (1, z) where there is a readout."""
    readout: Array | None = None
    ridge: Array | None = None
    """None where α₂ does not vary."""
    constant_columns: Sequence[int] = ()
    """The entries that standardising leaves out of the model."""
    positive: bool = False
    """Whether z is held to z ≥ 0."""


@dataclass(frozen=True)
class SignalStatement:
    """The fused lasso with A = I and first differences, ½ Σ massⱼ (bⱼ − θⱼ)² + Σ wᵢ(x)|θᵢ₊₁ − θᵢ|, never made dense."""

    mass: Array
    b: Array
    w: Array
    unit: Fraction
    """The problem's θ over this one's."""
    positive = False


def program_of(claim: Claim) -> IntegerProgram | SignalStatement:
    """The program that a claim is about."""
    builders = {"elastic_net": _elastic_net, "fused_lasso": _fused_lasso, "box_qp": _box_qp, "form": _stated_form}
    if claim.kind not in builders:
        raise InputError(f"there is no exact partition to verify for a problem of kind {claim.kind!r}")
    return builders[claim.kind](claim.arguments, claim.domain)


def alpha_on_cube(domain: Domain, size: int, blocks: Sequence[Any] | None = None) -> Array:
    """The matrix of Fractions that maps (1, x) to α or, given their labels, to the weights of rows that share them."""
    if blocks is not None:
        places = {label: place for place, label in enumerate(sorted(set(blocks)))}
        return alpha_on_cube(domain, len(places))[[places[label] for label in blocks]]
    if isinstance(domain, Box):
        lo, hi = (fractions(broadcast(end, size, "the box")) for end in (domain.lo, domain.hi))
        return np.column_stack([lo, np.diag(hi - lo)[:, lo < hi]])
    if isinstance(domain, Segment):
        start, end = (fractions(broadcast(end, size, "the segment")) for end in (domain.start, domain.end))
        return np.column_stack([start, end - start])
    origin = fractions(broadcast(domain.origin, size, "the slice"))
    directions, lo, hi = map(fractions, (domain.directions, domain.lo, domain.hi))
    return np.column_stack([origin + lo @ directions, directions.T * (hi - lo)])


def _elastic_net(arguments: Mapping[str, Any], domain: Domain) -> IntegerProgram:
    alpha1, alpha2 = alpha_on_cube(domain, 2)
    if len(alpha1) > 2 and (alpha1[2] or alpha2[1]):
        raise InputError("the elastic net's plane must have α₁ and α₂ as its coordinates")
    gram, c, factors, ridge, constant = elastic_net_terms(arguments)
    program = _with_ridge(gram, c, np.outer(factors, alpha1), np.outer(ridge, alpha2), constant)
    return replace(program, positive=bool(arguments.get("positive")))


def elastic_net_terms(arguments: Mapping[str, Any]) -> tuple[Array, Array, Array, Array, list[int]]:
    """m times each of G, c, the factors of α₁ and those of α₂ on the diagonal; and the constant columns."""
    standardize = bool(arguments.get("standardize"))
    gram, c, mass = normal_equations(arguments, centred=standardize or bool(arguments.get("intercept")))
    gram, c = gram / mass, c / mass
    sigma = np.ones(len(c), dtype=object)
    constant = np.flatnonzero((np.diag(gram) == 0) & standardize).tolist()
    if standardize:
        # A constant column is uncoupled and has c = 0, so a unit variance keeps its entry at zero.
        gram[constant, constant] = Fraction(1)
        sigma = deviations_of(arguments, np.diag(gram).tolist())
    factors = sigma if arguments.get("l1_weights") is None else sigma * fractions(arguments["l1_weights"])
    return mass * gram, mass * c, mass * factors, 2 * mass * sigma**2, constant


def require_semidefinite(Q: Array) -> None:
    """A real spectrum has no negative point just when the characteristic polynomial of −Q has no negative term."""
    if not np.array_equal(Q, Q.T) or min(to_flint(-Q).charpoly().coeffs()) < 0:
        raise VerificationError("Q is not symmetric and positive semidefinite")


def _stated_form(arguments: Mapping[str, Any], domain: Domain) -> IntegerProgram:
    """A problem that gives Q, c, the ridge, and the linear maps from α to w and ρ and from z to θ."""
    Q, alpha = arguments["Q"], alpha_on_cube(domain, len(arguments["rho"]))
    require_semidefinite(Q)
    ridges = np.outer(arguments["ridge"], arguments["rho"] @ alpha)
    program = _with_ridge(fractions(Q), arguments["c"], arguments["weights"].T @ alpha, ridges)
    if np.array_equal(arguments["readout"], np.eye(len(Q))):
        return program
    readout, unit = integers(np.insert(arguments["readout"], 0, 0, axis=1))
    return replace(program, unit=program.unit / unit, readout=readout)


def _with_ridge(Q: Array, c: Array, w: Array, ridges: Array, constant: Sequence[int] = ()) -> IntegerProgram:
    """Row i of `ridges` holds the constant and the slopes of what is added to Qᵢᵢ. Only the last slope may be there."""
    (Q, ridge), left = _common_integers(Q + np.diag(ridges[:, 0]), ridges[:, -1])
    (c, w), right = _common_integers(c, w)
    return IntegerProgram(Q, c, w, Fraction(left, right), None, ridge if any(ridge) else None, constant)


def _fused_lasso(arguments: Mapping[str, Any], domain: Domain) -> IntegerProgram | SignalStatement:
    centred = bool(arguments.get("intercept"))
    if arguments.get("A") is None and arguments.get("D") is None and not centred:
        return _signal(arguments, domain)
    gram, c, _ = normal_equations(arguments, centred=centred)
    D = np.diff(np.eye(len(c), dtype=int), axis=0) if arguments.get("D") is None else arguments["D"]
    D = fractions(D)
    responses = _solve(gram, np.column_stack([D.T, c]), "A lacks full column rank")
    dual = _multiply(D, responses)
    return _from_dual(dual[:, :-1], dual[:, -1], alpha_on_cube(domain, len(D), arguments.get("blocks")), responses)


def _signal(arguments: Mapping[str, Any], domain: Domain) -> SignalStatement:
    mass, unit = _row_weights(arguments)
    if not np.all(mass > 0):
        raise VerificationError("the minimiser is not unique: a point of the signal has no weight")
    (b, w), common = _common_integers(
        arguments["b"], unit * alpha_on_cube(domain, len(mass) - 1, arguments.get("blocks"))
    )
    return SignalStatement(mass, b, w, Fraction(1, common))


def _box_qp(arguments: Mapping[str, Any], domain: Domain) -> IntegerProgram:
    H = fractions(arguments["H"])
    if not _is_positive_definite(integers(H)[0]):
        raise VerificationError("H is not symmetric and positive definite")
    return _from_dual(H, fractions(arguments["z0"]), alpha_on_cube(domain, len(H)))


def _from_dual(H: Array, z0: Array, weights: Array, responses: Array | None = None) -> IntegerProgram:
    """θ is responses @ (−u, 1), for the dual u = H⁻¹(z₀ − z). Without them it is z."""
    primal = _solve(H, np.column_stack([np.eye(len(H), dtype=object), z0]), "D lacks full row rank")
    (c, w), right = _common_integers(primal[:, -1], weights)
    Q, left = integers(primal[:, :-1])
    if responses is None:
        return IntegerProgram(Q, c, w, Fraction(left, right))
    moved = _multiply(responses[:, :-1], primal)
    readout, unit = integers(np.column_stack([responses[:, -1] - moved[:, -1], moved[:, :-1] * Fraction(left, right)]))
    return IntegerProgram(Q, c, w, Fraction(1, unit), readout)


def normal_equations(arguments: Mapping[str, Any], *, centred: bool) -> tuple[Array, Array, Fraction]:
    """AᵀWA, AᵀWb and the sum of the row weights W, with the weighted means taken out if `centred`."""
    mass, unit = _row_weights(arguments)
    A = np.eye(len(mass)) if arguments.get("A") is None else arguments["A"]
    data, denominator = integers(np.column_stack([A, arguments["b"]]))
    total = mass.sum()
    moments = total * product(data.T * mass, data)
    if centred:
        sums = mass @ data
        moments -= np.outer(sums, sums)
    moments = moments * Fraction(1, total * unit * denominator**2)
    return moments[:-1, :-1], moments[:-1, -1], Fraction(total, unit)


def _row_weights(arguments: Mapping[str, Any]) -> tuple[Array, int]:
    weights = arguments.get("sample_weight")
    return integers(np.ones(len(arguments["b"])) if weights is None else weights)


def _is_positive_definite(matrix: Array) -> bool:
    """Sylvester's criterion. The pivots of fraction-free elimination are the leading minors."""
    if not np.array_equal(matrix, matrix.T):
        return False
    minor = 1
    while len(matrix) and matrix[0, 0] > 0:
        matrix, minor = (matrix[0, 0] * matrix[1:, 1:] - np.outer(matrix[1:, 0], matrix[0, 1:])) // minor, matrix[0, 0]
    return not len(matrix)


def _common_integers(*arrays: Array) -> tuple[list[Array], int]:
    """The arrays times one positive number that makes all of them whole, and that number."""
    parts = [integers(array) for array in arrays]
    common = math.lcm(*(denominator for _, denominator in parts))
    return [numerators * (common // denominator) for numerators, denominator in parts], common


def _multiply(left: Array, right: Array) -> Array:
    (left, left_unit), (right, right_unit) = integers(left), integers(right)
    return product(left, right) * Fraction(1, left_unit * right_unit)


def _solve(matrix: Array, right: Array, if_singular: str) -> Array:
    try:
        numerators, denominator = solve(*_common_integers(matrix, right)[0])
    except ZeroDivisionError:
        raise VerificationError(f"the problem has no partition: {if_singular}") from None
    return numerators * Fraction(1, denominator)
