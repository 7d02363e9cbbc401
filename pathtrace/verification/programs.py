"""From raw data to one program in integers.

The domain is mapped affinely onto the cube 0 ≤ x ≤ 1, which changes no count. Every problem then reads

    minimise  ½ zᵀ(Q + y·diag(ridge))z − cᵀz + Σ wᵢ(x)|zᵢ|,

where w is affine in x, and y is the last coordinate of x. For the elastic net z = θ. For the fused lasso z = Dθ,
Q = H⁻¹ and c = H⁻¹z₀. Multiplying Q, or c and w together, by a positive number only rescales z.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, ExactArray, RationalArray
from pathtrace.arithmetic.matrices import product, solve
from pathtrace.arithmetic.rationals import fractions, integers
from pathtrace.domains import Domain
from pathtrace.errors import InputError, VerificationError
from pathtrace.verification.arguments import Arguments, is_set, required
from pathtrace.verification.claim import Claim
from pathtrace.verification.terms import (
    alpha_on_cube,
    elastic_net_terms,
    hessians_on_cube,
    is_positive_definite,
    normal_equations,
    penalty_matrix,
    penalty_weights,
    require_semidefinite,
    row_weights,
)


@dataclass(frozen=True)
class IntegerProgram:
    """The program above. Row i of `w` holds the constant and the slopes of wᵢ."""

    Q: BigIntArray
    c: BigIntArray
    w: BigIntArray
    unit: Fraction
    """θ is this multiple of z, or of readout @ (1, z) where there is a readout."""
    readout: BigIntArray | None = None
    ridge: BigIntArray | None = None
    """None where α₂ does not vary."""
    constant_columns: Sequence[int] = ()
    """The entries that standardising leaves out of the model."""
    positive: bool = False
    """Whether z is held to z ≥ 0."""

    @property
    def dimension(self) -> int:
        return self.w.shape[1] - 1


@dataclass(frozen=True)
class IntegerSignal:
    """The fused lasso with A = I and first differences, ½ Σ massⱼ (bⱼ − θⱼ)² + Σ wᵢ(x)|θᵢ₊₁ − θᵢ|, never made dense."""

    mass: BigIntArray
    b: BigIntArray
    w: BigIntArray
    unit: Fraction
    """The problem's θ over this one's."""
    ridge = None
    positive = False

    @property
    def dimension(self) -> int:
        return self.w.shape[1] - 1


def program_of(claim: Claim) -> IntegerProgram | IntegerSignal:
    """The program that a claim is about."""
    builders = {
        "elastic_net": _elastic_net,
        "fused_lasso": _fused_lasso,
        "box_qp": _box_qp,
        "form": _stated_form,
        "cvxpy": _modelled_net,
    }
    if claim.kind not in builders:
        raise InputError(f"there is no exact partition to verify for a problem of kind {claim.kind!r}")
    return builders[claim.kind](claim.arguments, claim.domain)


def _elastic_net(arguments: Arguments, domain: Domain) -> IntegerProgram:
    alpha1, alpha2 = alpha_on_cube(domain, 2)
    if len(alpha1) > 2 and (alpha1[2] or alpha2[1]):
        raise InputError("the elastic net's plane must have α₁ and α₂ as its coordinates")
    terms = elastic_net_terms(arguments)
    program = _in_integers(terms.gram, terms.moments, np.outer(terms.l1, alpha1), np.outer(terms.ridge, alpha2))
    return replace(program, constant_columns=terms.constant_columns, positive=is_set(arguments, "positive"))


def _stated_form(arguments: Arguments, domain: Domain) -> IntegerProgram:
    """A problem that gives Q, c, the ridge, and the linear maps from α to w and ρ and from z to θ."""
    Q, c, ridge, weights, rho, readout = (
        required(arguments, name) for name in ("Q", "c", "ridge", "weights", "rho", "readout")
    )
    alpha = alpha_on_cube(domain, len(rho))
    require_semidefinite(Q)
    program = _in_integers(fractions(Q), c, weights.T @ alpha, np.outer(fractions(ridge), rho @ alpha))
    if np.array_equal(readout, np.eye(len(Q))):
        return program
    whole_readout, denominator = integers(np.insert(readout, 0, 0, axis=1))  # its constant term is 0
    return replace(program, unit=program.unit / denominator, readout=whole_readout)


def _modelled_net(arguments: Arguments, domain: Domain) -> IntegerProgram:
    """A reduced CVXPY problem whose kinks are those of |θⱼ|, and in which the last coordinate adds a ridge."""
    D, infinite = fractions(required(arguments, "D")), required(arguments, "infinite")
    alpha = alpha_on_cube(domain, required(arguments, "c").shape[1] - 1)
    one_and_alpha = np.vstack([np.eye(1, alpha.shape[1], dtype=object), alpha])
    c, e, upper, lower = (fractions(required(arguments, name)) @ one_and_alpha for name in ("c", "e", "upper", "lower"))
    Q, *slopes = hessians_on_cube(required(arguments, "Q"), required(arguments, "Q_alpha"), one_and_alpha)
    costs, ridge = c + D.T @ (upper + lower) / 2, slopes[-1].diagonal()
    is_separable = len(Q) == arguments["shown"] and (np.count_nonzero(D, axis=1) == 1).all() and not e.any()
    if not is_separable or infinite.any() or costs[:, 1:].any() or np.count_nonzero(slopes) != np.count_nonzero(ridge):
        raise VerificationError("the model is not an elastic net")
    require_semidefinite(Q + slopes[-1])
    return _in_integers(fractions(Q), -costs[:, 0], abs(D.T) @ (upper - lower) / 2, np.column_stack([0 * ridge, ridge]))


def _in_integers(Q: RationalArray, c: ExactArray, w: RationalArray, ridges: RationalArray) -> IntegerProgram:
    """Row i of `ridges` holds the constant and the slopes of what is added to Qᵢᵢ. Only the last slope may be there."""
    (Q, ridge), quadratic_factor = _common_integers(Q + np.diag(ridges[:, 0]), ridges[:, -1])
    (c, w), linear_factor = _common_integers(c, w)
    return IntegerProgram(Q, c, w, Fraction(quadratic_factor, linear_factor), ridge=ridge if any(ridge) else None)


def _fused_lasso(arguments: Arguments, domain: Domain) -> IntegerProgram | IntegerSignal:
    """With G = AᵀWA and a dual u, θ = G⁻¹(AᵀWb − Dᵀu). So z = Dθ = z₀ − Hu, for H = DG⁻¹Dᵀ and z₀ = DG⁻¹AᵀWb."""
    centred = is_set(arguments, "intercept")
    if arguments.get("A") is None and arguments.get("D") is None and not centred:
        return _signal(arguments, domain)
    equations = normal_equations(arguments, centred=centred)
    D = fractions(penalty_matrix(arguments, len(equations.gram)))
    responses = _solve(equations.gram, np.column_stack([D.T, equations.moments]), "A lacks full column rank")
    images = _multiply(D, responses)
    H, z0 = images[:, :-1], images[:, -1]
    return _from_dual(H, z0, penalty_weights(arguments, domain, len(D)), responses)


def _signal(arguments: Arguments, domain: Domain) -> IntegerSignal:
    mass, mass_factor = row_weights(arguments)
    if not np.all(mass > 0):
        raise VerificationError("the minimiser is not unique: a point of the signal has no weight")
    weights = mass_factor * penalty_weights(arguments, domain, len(mass) - 1)
    (b, w), factor = _common_integers(required(arguments, "b"), weights)
    return IntegerSignal(mass, b, w, Fraction(1, factor))


def _box_qp(arguments: Arguments, domain: Domain) -> IntegerProgram:
    H = fractions(required(arguments, "H"))
    if not is_positive_definite(H):
        raise VerificationError("H is not symmetric and positive definite")
    return _from_dual(H, fractions(required(arguments, "z0")), alpha_on_cube(domain, len(H)))


def _from_dual(
    H: RationalArray, z0: RationalArray, weights: RationalArray, responses: RationalArray | None = None
) -> IntegerProgram:
    """The program in z = z₀ − Hu, for a dual with |u| ≤ w. It has Q = H⁻¹ and c = H⁻¹z₀, so that u = c − Qz.

    θ is responses @ (−u, 1). Without `responses` it is z.
    """
    solved = _solve(H, np.column_stack([np.eye(len(H), dtype=object), z0]), "D lacks full row rank")
    Q, quadratic_factor = integers(solved[:, :-1])
    (c, w), linear_factor = _common_integers(solved[:, -1], weights)
    z_unit = Fraction(quadratic_factor, linear_factor)
    if responses is None:
        return IntegerProgram(Q, c, w, z_unit)
    # With responses = [R r], θ = r − R(H⁻¹z₀ − H⁻¹z).
    images = _multiply(responses[:, :-1], solved)
    theta_at_zero = responses[:, -1] - images[:, -1]
    readout, denominator = integers(np.column_stack([theta_at_zero, images[:, :-1] * z_unit]))
    return IntegerProgram(Q, c, w, Fraction(1, denominator), readout)


def _common_integers(*arrays: ExactArray) -> tuple[list[BigIntArray], int]:
    """The arrays times one positive number that makes all of them whole, and that number."""
    parts = [integers(array) for array in arrays]
    common = math.lcm(*(denominator for _, denominator in parts))
    return [numerators * (common // denominator) for numerators, denominator in parts], common


def _multiply(left: RationalArray, right: RationalArray) -> RationalArray:
    whole_left, left_denominator = integers(left)
    whole_right, right_denominator = integers(right)
    return product(whole_left, whole_right) * Fraction(1, left_denominator * right_denominator)


def _solve(matrix: RationalArray, right: RationalArray, if_singular: str) -> RationalArray:
    (whole_matrix, whole_right), _ = _common_integers(matrix, right)
    try:
        numerators, denominator = solve(whole_matrix, whole_right)
    except ZeroDivisionError:
        raise VerificationError(f"the problem has no partition: {if_singular}") from None
    return numerators * Fraction(1, denominator)
