"""What a pseudo-dimension, or measured counts, promise about tuning on N independent instances.

The domain and H are fixed beforehand, and the loss is clipped to [0, H]. For the range [−H, H], double H.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

from pathtrace.bounds.arguments import count, positive, probability
from pathtrace.bounds.intervals import Interval, Intervals, first_true, log2, rounded, upper_float
from pathtrace.bounds.theorems import Bound
from pathtrace.errors import InputError
from pathtrace.notebooks import Tabulated


@dataclass(frozen=True)
class SampleSize(Tabulated):
    """`order` is Theorem 2.2's expression with constant 1, which guarantees nothing. `N` instances provably suffice."""

    theorem: str
    order: float
    N: int

    meanings: ClassVar = {
        "order": Bound.meanings["order"],
        "N": "instances that provably suffice, for a loss in [0, H]",
    }


def sample_size(H: float, epsilon: float, delta: float, pdim: int | Bound) -> SampleSize:
    """Theorem 2.2: how many instances bring the tuned α within ε of the best one, with probability 1 − δ.

    The order is (H/ε)² (pdim + log₂(1/δ)). `N` is the least number at which `excess_risk` is at most ε.
    A `Bound` stands for its `pdim`.
    """
    accuracy = positive(epsilon, "epsilon") / positive(H, "H")
    failure, dimension = probability(delta, "delta"), _proven(pdim)
    reals = Intervals()

    def suffices(N: int) -> bool:
        return reals.is_negative(lambda: _excess(reals, N, failure, dimension) - reals.number(accuracy))

    order = rounded((dimension - log2(failure)) / accuracy**2)
    return SampleSize("Theorem 2.2", order, 1 if accuracy >= 1 else first_true(suffices, dimension))


def excess_risk(H: float, N: int, delta: float, pdim: int | Bound) -> float:
    """With probability 1 − δ, the risk of the α tuned on N instances exceeds the least risk by at most this.

    It is H [√(2 pdim ln(eN/pdim)/N) + √(2 ln(1/δ)/N)], or H if that is less.
    """
    limit, N, failure, pdim = positive(H, "H"), count(N, "N"), probability(delta, "delta"), _proven(pdim)
    reals = Intervals()
    return _share_of(limit, reals, _excess(reals, max(N, pdim), failure, pdim))


def measured_gap(H: float, N: int, delta: float, p: int, Delta: int, Lambda: int, n: int | None = None) -> float:
    """With probability 1 − δ, no α's risk exceeds its mean loss on the N instances by more than this.

    `Lambda` is the largest M_path + T_path (M_k + T_k) among `n` traced instances, which are chosen beforehand and by
    default are all N. `Delta` is Δ_k Δ_path with a Δ_path that holds for every instance, not the measured one.
    With Π = (4eΔ(NΛ + 2p)/p)^p, the gap is H [√(2 ln Π/N) + √(ln(2/δ)/2N) + ln(2/δ)/n], or H if that is less.
    The loss must be continuous in α. For one that can jump, as the 0-1 loss does, pass twice `Delta`.
    """
    limit, N, failure = positive(H, "H"), count(N, "N"), probability(delta, "delta")
    p, Delta, Lambda = count(p, "p"), count(Delta, "Delta"), count(Lambda, "Lambda")
    n = N if n is None else count(n, "n")
    if n > N:
        raise InputError(f"n = {n} counts the traced instances among N = {N}, and cannot be larger")
    reals = Intervals()
    labellings = p * (1 + reals.ln(Fraction(4 * Delta * (N * Lambda + 2 * p), p)))
    confidence = reals.ln(2 / failure)
    share = reals.sqrt(2 * labellings / N) + reals.sqrt(confidence / (2 * N)) + confidence / n
    return _share_of(limit, reals, share)


def rademacher_gap(H: float, N: int, delta: float, sums: Sequence[float], spread: float) -> float:
    """With probability 1 − δ, no α's risk exceeds its mean loss on N instances by more than this.

    For losses ℓ in units of H, `sums` bound sup Σ σᵢ(ℓᵢ − ½) for independent draws of signs, and `spread` bounds
    sup Σ (ℓ₂ᵢ − ℓ₂ᵢ₊₁)². docs/proofs.md derives the formula.
    """
    limit, failure = positive(H, "H"), probability(delta, "delta")
    if N < 2:
        return rounded(limit)
    reals = Intervals()
    exp_rate, exp_s, exp_t = _exponentials(N, failure)
    rate, s, t = reals.ln(exp_rate), reals.ln(exp_s), reals.ln(exp_t)
    curvature = reals.number(exp_rate - 1) - rate
    a = (rate + 2 * curvature) / reals.number(1 - 1 / exp_s)
    paired = N - N % 2
    c = curvature * reals.number(Fraction(N, paired) / (1 - 1 / exp_t))
    weight = 1 + a + c
    average = reals.number(Fraction(2 * max(sum(map(Fraction, sums)), 0), len(sums)))
    surprise = reals.ln(1 / failure)
    sampling = (a * s) ** 2 * N / (2 * len(sums) * weight)  # the price of having only so many draws of signs
    total = a * s * average + c * t * reals.number(Fraction(spread)) + weight * surprise + sampling
    return _share_of(limit, reals, total / (rate * N))


def _exponentials(N: int, delta: Fraction) -> list[Fraction]:
    """exp(λ), exp(s) and exp(t). Any that ignore the data are valid. These suit a class of ordinary richness."""
    surprise = math.log(delta.denominator) - math.log(delta.numerator)
    usual_average, usual_spread = N**0.5, N / 10
    sizes = usual_spread + 2 * usual_average, usual_average, usual_spread
    rates = (min(2 * surprise / size, 1) ** 0.5 for size in sizes)
    return [1 + Fraction(max(math.expm1(rate), 1 / N)) for rate in rates]


def _proven(pdim: int | Bound) -> int:
    if not isinstance(pdim, Bound):
        return count(pdim, "pdim")
    if pdim.pdim is None:
        raise InputError(f"{pdim.theorem} hides a constant, so it gives no pseudo-dimension to build a guarantee on")
    return pdim.pdim


def _excess(reals: Intervals, N: int, delta: Fraction, pdim: int) -> Interval:
    """The formula of `excess_risk`, in units of H."""
    return reals.sqrt(2 * pdim * (1 + reals.ln(Fraction(N, pdim))) / N) + reals.sqrt(2 * reals.ln(1 / delta) / N)


def _share_of(H: Fraction, reals: Intervals, share: Interval) -> float:
    """A share of H, rounded up, and never more than H."""
    return min(rounded(H), upper_float(reals.number(H) * share))
