"""Bounds on the pseudo-dimension. Throughout, p counts hyperparameters, d parameters, and lg x = log₂ max(2, x).

The explicit form comes from Warren's theorem: m ≥ p polynomials of degree Δ in p variables take at most
(8eΔm/p)^p sign vectors. N instances with Λ predicates each can therefore be shattered only if N is at most

    W(p, Δ, Λ) = max { N ≥ p : 2^N ≤ (8eΔΛN/p)^p }.

docs/denoising-proof.md proves the two-stage count, which does without T_path, and what it gives for denoising.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import ClassVar

from pathtrace.bounds.arguments import count
from pathtrace.bounds.counts import ceilings
from pathtrace.bounds.intervals import Interval, Intervals, first_true, lg, rounded
from pathtrace.errors import InputError
from pathtrace.notebooks import Tabulated

_LONG_SIGNAL = 100  # from here on 3^d is not formed, as two stages win by a factor of four and more


@dataclass(frozen=True)
class Bound(Tabulated):
    """What one result says about the pseudo-dimension.

    Attributes
    ----------
    theorem : the result's name, which is the paper's if it has one.
    order : the expression inside its O(·), with constant 1. This is not an upper bound.
    pdim : a proven upper bound, or None where the proof hides a constant.
    pdim_lower : a proven lower bound for the same class, or None where none is known.
    pdim_two_stage : a second proven upper bound, from `two_stage`, for a θ* that is continuous in α. It may be
        smaller or larger than `pdim`, and is None where the result has no counts of a path.
    """

    theorem: str
    order: float
    pdim: int | None = None
    pdim_lower: int | None = None
    pdim_two_stage: int | None = field(default=None, compare=False)  # a second opinion, and no part of the result

    meanings: ClassVar = {
        "order": "the expression inside O(.), with constant 1: not a bound",
        "pdim": "proven upper bound on the pseudo-dimension",
        "pdim_lower": "proven lower bound on the pseudo-dimension",
        "pdim_two_stage": "proven upper bound by the two-stage count, for a continuous path",
    }


def first_order(p: int, dims: Sequence[int], M: int, Delta: int) -> Bound:
    """Theorem 4.1, for a formula with quantifier blocks of sizes `dims` and M polynomials of degree Δ.

    The order is pP lg M + p²P lg Δ, with P = Π(d_k + 1).
    """
    p, M, Delta = count(p, "p"), count(M, "M"), count(Delta, "Delta")
    P = math.prod(size + 1 for size in _blocks(dims))
    return Bound("Theorem 4.1", rounded(p * P * lg(M) + p**2 * P * lg(Delta)))


def goldberg_jerrum(p: int, q: int, dims: Sequence[int], M: int, Delta: int) -> Bound:
    """The earlier bound that Theorem 4.1 is compared with, for instances of q numbers.

    The order is 2^K p(p + q) Πd_k (lg M + lg Δ), for K blocks.
    """
    p, q, M, Delta, dims = count(p, "p"), count(q, "q"), count(M, "M"), count(Delta, "Delta"), _blocks(dims)
    return Bound("Goldberg-Jerrum", rounded(2 ** len(dims) * p * (p + q) * math.prod(dims) * (lg(M) + lg(Delta))))


def training_loss(p: int, d: int, M_f: int, T_f: int, Delta_f: int) -> Bound:
    """Theorem 5.1, for tuning a piecewise polynomial training objective f.

    The order is pd lg(M_f + T_f + d) + p²d lg Δ_f.
    """
    p, d = count(p, "p"), count(d, "d")
    M_f, T_f, Delta_f = _checked_counts("f", M_f, T_f, Delta_f)
    return Bound("Theorem 5.1", rounded(p * d * lg(M_f + T_f + d) + p**2 * d * lg(Delta_f)))


def validation_loss(
    p: int, d: int, M_f: int, T_f: int, Delta_f: int, M_g: int = 0, T_g: int = 1, Delta_g: int = 2
) -> Bound:
    """Theorem 6.1, for training on f and tuning a validation objective g, by default a squared error.

    The order is pd² lg(M_f + T_f + M_g + T_g + d) + p²d² lg max(Δ_f, Δ_g).
    """
    p, d = count(p, "p"), count(d, "d")
    M_f, T_f, Delta_f = _checked_counts("f", M_f, T_f, Delta_f)
    M_g, T_g, Delta_g = _checked_counts("g", M_g, T_g, Delta_g)
    order = p * d**2 * lg(M_f + T_f + M_g + T_g + d) + p**2 * d**2 * lg(max(Delta_f, Delta_g))
    return Bound("Theorem 6.1", rounded(order))


def gj_algorithm(p: int, Delta: int, Lambda: int) -> Bound:
    """Theorem A.3, for an algorithm with Λ predicates of degree Δ: order p lg(ΔΛ), and pdim W(p, Δ, Λ)."""
    return _predicates("Theorem A.3", count(p, "p"), count(Delta, "Delta"), count(Lambda, "Lambda"))


def solution_path(
    p: int, M_path: int, T_path: int, Delta_path: int, M_k: int = 0, T_k: int = 1, Delta_k: int = 2
) -> Bound:
    """Theorem 7.2, for a piecewise rational path and a tuning objective k, by default a squared error.

    This is Theorem A.3 with Λ = M_path + T_path (M_k + T_k) and Δ = Δ_k Δ_path. It covers the instances whose Λ and Δ
    are at most those. `pdim` needs θ* to have one denominator of known sign on each region, and k to be a piecewise
    polynomial in θ alone. If k depends on α too, pass Delta_path + 1.

    >>> solution_path(2, 12, 8, 5).pdim
    32
    """
    M_path, T_path, Delta_path = _checked_counts("path", M_path, T_path, Delta_path)
    M_k, T_k, Delta_k = _checked_counts("k", M_k, T_k, Delta_k)
    bound = _predicates("Theorem 7.2", count(p, "p"), Delta_k * Delta_path, M_path + T_path * (M_k + T_k))
    return replace(bound, pdim_two_stage=two_stage(p, M_path, Delta_path, M_k, T_k, Delta_k).pdim)


def two_stage(p: int, M_path: int, Delta_path: int, M_k: int = 0, T_k: int = 1, Delta_k: int = 2) -> Bound:
    """Theorem 7.2 without T_path: count the cells of the instances' overlay, and then the labellings in one cell.

    With Δ = Δ_k Δ_path, `pdim` is the largest N ≥ p with

        2^N ≤ (4eΔ_path (N M_path + 2p)/p)^p · (4eΔ N (M_k + T_k)/p)^p,

    and the order is p lg(Δ M_path (M_k + T_k)). It needs what `solution_path` does, and a θ* that is continuous in α.
    k may jump, if its piece is chosen by M_k tests h(θ) ≥ 0. A boundary with a piece of its own counts as two.

    >>> two_stage(9, 1320, 1).pdim
    250
    """
    p, M_path, Delta_path = count(p, "p"), count(M_path, "M_path", least=0), count(Delta_path, "Delta_path")
    M_k, T_k, Delta_k = _checked_counts("k", M_k, T_k, Delta_k)
    in_a_cell = Delta_k * Delta_path * (M_k + T_k)
    reals = Intervals()

    def labellings(N: int) -> Interval:
        return p * (2 + reals.ln(Fraction(4 * Delta_path * (N * M_path + 2 * p) * 4 * in_a_cell * N, p**2)))

    pdim = _most_shattered(p, reals, labellings)
    return Bound("Two-stage count", rounded(p * lg(max(1, M_path) * in_a_cell)), pdim, pdim_two_stage=pdim)


def group_lasso(p: int, d: int) -> Bound:
    """Theorem 8.1, for the weighted group lasso with p groups of d columns in all: order p³d + p²d²."""
    p = count(p, "p")
    d = count(d, "d", least=p)
    return Bound("Theorem 8.1", rounded(p**3 * d + p**2 * d**2))


def fused_lasso(d: int) -> Bound:
    """Theorem 8.2, for the weighted fused lasso on all instances with d columns: order d².

    `pdim` is the paper's argument with its count of boundaries mended: with p = d − 1 there are at most 3^p regions
    and 2p·3^(p−1) boundaries. `pdim_lower` is (d − 1)(d − 2), so the order is tight.
    """
    d = count(d, "d", least=2)
    p = d - 1
    return Bound("Theorem 8.2", rounded(d**2), _warren(p, 2 * (2 * p + 3), threes=p - 1), p * (p - 1))


def denoising(d: int) -> Bound:
    """The weighted fused lasso with A = A_val = I, on all signals of length d: order d lg d, which is tight.

    Three cuts and their signs name a boundary, so M_path ≤ 8·C(d + 1, 3). `pdim` is the better of Theorem 7.2 and
    `two_stage` on that. `pdim_lower` is the largest kr with k + 2^r − 1 = d.
    """
    d = count(d, "d", least=2)
    p, M_path = d - 1, 8 * math.comb(d + 1, 3)
    if d > _LONG_SIGNAL:
        best = staged = two_stage(p, M_path, 1).pdim
    else:
        sharp = ceilings("fused-lasso", d).sharp
        both = solution_path(p, min(M_path, sharp.M_path), sharp.T_path, 1)
        staged = both.pdim_two_stage
        best = min(filter(None, (both.pdim, staged)))
    shattered = max((d + 1 - 2**r) * r for r in range(1, d.bit_length()))
    return Bound("Denoising", rounded(d * lg(d)), best, shattered, staged)


def elastic_net(d: int) -> Bound:
    """Corollary F.2, for the elastic net on all instances with d columns: order d.

    `pdim` counts 3^d regions and 2d·3^(d−1) boundary polynomials, of degree d. `pdim_lower` is d.
    """
    d = count(d, "d")
    return Bound("Corollary F.2", rounded(d), _warren(2, 2 * d * (2 * d + 3), threes=d - 1), d)


def _predicates(theorem: str, p: int, Delta: int, Lambda: int) -> Bound:
    return Bound(theorem, rounded(p * lg(Delta * Lambda)), _warren(p, Delta * Lambda))


def _warren(p: int, factor: int, threes: int = 0) -> int:
    """W, where ΔΛ = factor · 3^threes. The power is never formed, so d may be as large as one likes."""
    reals = Intervals()
    return _most_shattered(p, reals, lambda N: p * (1 + reals.ln(Fraction(8 * factor * N, p)) + threes * reals.ln(3)))


def _most_shattered(p: int, reals: Intervals, labellings: Callable[[int], Interval]) -> int:
    """The largest N with N ln 2 ≤ labellings(N), a logarithm that is concave in N and large enough at N = p."""
    # The two sides are never equal, as e is transcendental.
    return first_true(lambda N: reals.is_negative(lambda: labellings(N) - N * reals.ln(2)), p) - 1


def _checked_counts(of: str, M: int, T: int, Delta: int) -> tuple[int, int, int]:
    return count(M, f"M_{of}", least=0), count(T, f"T_{of}"), count(Delta, f"Delta_{of}")


def _blocks(dims: Sequence[int]) -> list[int]:
    if not isinstance(dims, Iterable) or isinstance(dims, str):
        raise InputError(f"dims must list the size of each quantifier block, such as [3], but is {dims!r}")
    return [count(size, "each entry of dims") for size in dims]
