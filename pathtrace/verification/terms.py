"""The terms of an objective, made exactly from the raw data. Programs of both kinds are put together from these."""

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, ExactArray, RationalArray
from pathtrace.arithmetic.matrices import product, to_flint
from pathtrace.arithmetic.rationals import fractions, integers
from pathtrace.domains import Box, Domain, Segment, broadcast
from pathtrace.errors import VerificationError
from pathtrace.verification.arguments import Arguments, is_set, optional, required
from pathtrace.verification.deviations import deviations_of


class NormalTerms(NamedTuple):
    """AᵀWA, AᵀWb and the sum of the row weights W."""

    gram: RationalArray
    moments: RationalArray
    mass: Fraction


class ElasticNetTerms(NamedTuple):
    """The objective times the mass of the rows: ½ θᵀ(gram + α₂·diag(ridge))θ − momentsᵀθ + α₁ Σ l1ⱼ|θⱼ|."""

    gram: RationalArray
    moments: RationalArray
    l1: RationalArray
    ridge: RationalArray
    constant_columns: list[int]
    """Those that standardising leaves out of the model."""


def alpha_on_cube(domain: Domain, size: int) -> RationalArray:
    """The matrix that maps (1, x) to the `size` entries of α."""
    if isinstance(domain, Box):
        lo, hi = (fractions(broadcast(end, size, "the box")) for end in (domain.lo, domain.hi))
        return np.column_stack([lo, np.diag(hi - lo)[:, lo < hi]])
    if isinstance(domain, Segment):
        start, end = (fractions(broadcast(end, size, "the segment")) for end in (domain.start, domain.end))
        return np.column_stack([start, end - start])
    origin = fractions(broadcast(domain.origin, size, "the slice"))
    directions, lo, hi = map(fractions, (domain.directions, domain.lo, domain.hi))
    return np.column_stack([origin + lo @ directions, directions.T * (hi - lo)])


def penalty_matrix(arguments: Arguments, size: int) -> ExactArray:
    """The fused lasso's D, which by default takes the first differences of so many entries."""
    D = optional(arguments, "D")
    return np.diff(np.eye(size), axis=0) if D is None else D


def penalty_weights(arguments: Arguments, domain: Domain, rows: int) -> RationalArray:
    """The matrix that maps (1, x) to the weights of D's rows. Rows with one label in `blocks` share an entry of α."""
    blocks = arguments.get("blocks")
    if not isinstance(blocks, Iterable):
        return alpha_on_cube(domain, rows)
    places = {label: place for place, label in enumerate(sorted(set(blocks)))}
    return alpha_on_cube(domain, len(places))[[places[label] for label in blocks]]


def row_weights(arguments: Arguments) -> tuple[BigIntArray, int]:
    """The weights of the rows of A, as integers and their denominator."""
    weights = optional(arguments, "sample_weight")
    return integers(np.ones(len(required(arguments, "b"))) if weights is None else weights)


def normal_equations(arguments: Arguments, *, centred: bool) -> NormalTerms:
    """The terms of the squared error, with the weighted means taken out of A and b if `centred`.

    For X = [A b], taking out the means turns XᵀWX into XᵀWX − (XᵀW1)(XᵀW1)ᵀ / Σ W. Both are formed times Σ W.
    """
    weights, weight_denominator = row_weights(arguments)
    A = optional(arguments, "A")
    if A is None:
        A = np.eye(len(weights))
    data, data_denominator = integers(np.asarray(np.column_stack([A, required(arguments, "b")])))
    total = weights.sum()
    products = total * product(data.T * weights, data)
    if centred:
        sums = weights @ data
        products -= np.outer(sums, sums)
    products = products * Fraction(1, total * weight_denominator * data_denominator**2)
    return NormalTerms(products[:-1, :-1], products[:-1, -1], Fraction(total, weight_denominator))


def elastic_net_terms(arguments: Arguments) -> ElasticNetTerms:
    """Standardising is the same as penalising σⱼθⱼ in place of θⱼ, so θ stays in the units of the data."""
    standardize = is_set(arguments, "standardize")
    gram, moments, mass = normal_equations(arguments, centred=standardize or is_set(arguments, "intercept"))
    sigma = np.ones(len(gram), dtype=object)
    constant: list[int] = []
    if standardize:
        constant = np.flatnonzero(np.diag(gram) == 0).tolist()
        # A constant column is uncoupled and has no moment, so a unit variance keeps its entry at zero.
        gram[constant, constant] = mass
        sigma = deviations_of(arguments, [square / mass for square in np.diag(gram)])
    l1_weights = optional(arguments, "l1_weights")
    l1 = sigma if l1_weights is None else sigma * fractions(l1_weights)
    return ElasticNetTerms(gram, moments, mass * l1, 2 * mass * sigma**2, constant)


def hessians_on_cube(P: ExactArray, slopes: ExactArray | None, one_and_alpha: RationalArray) -> list[ExactArray]:
    """P + Σ αₖ slopes[k] at the cube's first corner, where it must be semidefinite, and then any slopes of it."""
    layers = [P] if slopes is None else list(np.tensordot(one_and_alpha.T, fractions([P, *slopes]), 1))
    require_semidefinite(layers[0])
    return layers


def require_semidefinite(matrix: ExactArray) -> None:
    """A real spectrum has no negative point just when the characteristic polynomial of −Q has no negative term."""
    Q, _ = integers(matrix)
    if not np.array_equal(Q, Q.T) or min(to_flint(-Q).charpoly().coeffs()) < 0:
        raise VerificationError("Q is not symmetric and positive semidefinite")


def is_positive_definite(matrix: ExactArray) -> bool:
    """Sylvester's criterion. The pivots of fraction-free elimination are the leading minors."""
    rest, _ = integers(matrix)
    if not np.array_equal(rest, rest.T):
        return False
    previous_minor = 1
    while len(rest):
        minor = rest[0, 0]
        if minor <= 0:
            return False
        rest = (minor * rest[1:, 1:] - np.outer(rest[1:, 0], rest[0, 1:])) // previous_minor
        previous_minor = minor
    return True
