"""The law of one pattern: its solution and its slacks, as functions on the cube.

With E the entries that are non-zero or unpenalised, and g = c − Qz, a pattern s has z = 0 off E and g = s·w on E,
which fixes z. That z is a minimiser just where these *slacks* are non-negative, which is the pattern's closed region:

    sᵢzᵢ for sᵢ ≠ 0,        wⱼ − gⱼ and wⱼ + gⱼ for j outside E.

Where the slacks that are not identically zero are positive, the pattern is exactly s, unless some zᵢ with sᵢ ≠ 0 is
identically zero. Under z ≥ 0 there is no slack wⱼ + gⱼ. Slacks are kept as integers, up to a positive factor each.

An affine function is a row of its constant and its slopes. Where α₂ varies, a function is P(y) + x₁·Q(y) over a
denominator, and its row holds the coefficients of P and those of Q.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat

from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, IntArray
from pathtrace.arithmetic.matrices import null_space, product, solve
from pathtrace.arithmetic.rationals import fractions, integers
from pathtrace.errors import VerificationError
from pathtrace.verification.faults import no_interior
from pathtrace.verification.feasibility import has_solution
from pathtrace.verification.programs import IntegerProgram, IntegerSignal


class Minimiser(NamedTuple):
    """z, or for a signal θ, with one row an entry.

    Where α₂ varies the denominator is a polynomial in y. Otherwise it is one number, or a column of them.
    """

    numerators: BigIntArray
    denominators: BigIntArray


@dataclass(frozen=True)
class TrueLaw:
    """Slacks, one a row. Where slack r vanishes, entry `entries[r]` of the pattern may become `signs[r]`."""

    slacks: BigIntArray
    entries: IntArray
    signs: IntArray
    solution: Minimiser

    @property
    def vanishing(self) -> BoolArray:
        """Which slacks are identically zero."""
        return np.all(self.slacks == 0, axis=tuple(range(1, self.slacks.ndim)))


class _Stationary(NamedTuple):
    """The solution of a pattern's equations, with a row an entry.

    `values` has z on E and g off it, each times a positive factor. Off E, `weights` has w times that same factor.
    """

    values: BigIntArray
    weights: BigIntArray
    solution: Minimiser


def unpenalised(program: IntegerProgram | IntegerSignal) -> BoolArray:
    """Which entries have no weight anywhere on the domain, and no bound."""
    return np.all(program.w == 0, axis=1) & (not program.positive)


def law_of(program: IntegerProgram | IntegerSignal, pattern: IntArray, region: int) -> TrueLaw:
    """The law of a pattern, which is called `region` in errors.

    It is refused unless z has just this pattern, and is the only minimiser, wherever those slacks are positive that
    are not identically zero. With a varying α₂, and for a signal, the objective is strictly convex.
    """
    free = (pattern != 0) | unpenalised(program)
    if isinstance(program, IntegerSignal):
        stationary = _solve_signal(program, pattern, free)
    elif program.ridge is None:
        stationary = _solve_affine(program, pattern, free, region)
    else:
        stationary = _solve_rational(program, program.ridge, pattern, free)
    if program.positive and np.any(pattern < 0):
        raise VerificationError(f"region {region} has a negative entry")
    law = _with_slacks(stationary, pattern, may_rise=~free, may_fall=~free & (not program.positive))
    tight = law.vanishing
    if np.any(law.signs[tight] == 0):  # an entry with a sign is zero everywhere
        raise no_interior(region)
    if isinstance(program, IntegerProgram) and program.ridge is None and tight.any():
        _require_unique(program.Q, np.flatnonzero(free), law.entries[tight], law.signs[tight], region)
    return law


def _with_slacks(stationary: _Stationary, pattern: IntArray, may_rise: BoolArray, may_fall: BoolArray) -> TrueLaw:
    """The masks are of the zero entries that could become positive, and that could become negative."""
    values, weights, solution = stationary
    positive, negative = pattern > 0, pattern < 0
    slacks = [
        values[positive],
        -values[negative],
        weights[may_rise] - values[may_rise],
        weights[may_fall] + values[may_fall],
    ]
    entries = [np.flatnonzero(mask) for mask in (positive, negative, may_rise, may_fall)]
    signs = np.repeat([0, 0, 1, -1], [len(group) for group in entries])
    return TrueLaw(np.concatenate(slacks), np.concatenate(entries), signs, solution)


def _right_side(program: IntegerProgram, pattern: IntArray) -> BigIntArray:
    """c − s·w, which is Qz on E, and c off it."""
    right = -pattern.astype(object)[:, None] * program.w
    right[:, 0] += program.c
    return right


def _solve_affine(program: IntegerProgram, pattern: IntArray, free: BoolArray, region: int) -> _Stationary:
    """At a fixed α₂. The factor of every row is the denominator of z."""
    right = _right_side(program, pattern)
    try:
        z, denominator = solve(program.Q[np.ix_(free, free)], right[free])
    except ZeroDivisionError:
        raise _dependent(region, np.flatnonzero(free)) from None
    values = np.empty_like(right)
    values[free] = z
    values[~free] = denominator * right[~free] - product(program.Q[np.ix_(~free, free)], z)
    solution = Minimiser(np.where(free[:, None], values, 0), np.array([denominator], dtype=object))
    return _Stationary(values, denominator * program.w, solution)


def _solve_rational(program: IntegerProgram, ridge: BigIntArray, pattern: IntArray, free: BoolArray) -> _Stationary:
    """Where α₂ varies. The factor of every row is the denominator of z, a polynomial that is positive for 0 < y < 1.

    The weights depend on x₁ alone, so only their constant and their first slope are kept.
    """
    right = _right_side(program, pattern)[:, :2]
    z, denominator = _resolvent(program.Q[np.ix_(free, free)], ridge[free], right[free])
    length = len(denominator)
    coupling = product(program.Q[np.ix_(~free, free)], z.reshape(len(z), 2 * length))
    values = np.multiply.outer(right, denominator)
    values[free] = z
    values[~free] -= coupling.reshape(-1, 2, length)
    solution = Minimiser(np.where(free[:, None, None], values, 0), denominator)
    return _Stationary(values, np.multiply.outer(program.w[:, :2], denominator), solution)


def _resolvent(Q: BigIntArray, ridge: BigIntArray, right: BigIntArray) -> Minimiser:
    """(Q + y·diag(ridge))⁻¹ right, for two columns, as polynomials in y with the constant term first.

    Dividing each row by its ridge makes this (y − B)⁻¹v = adj(y − B)v / det(y − B). With det(y − B) = Σ aᵢyⁱ and
    adj(y − B)v = Σ vᵢyⁱ, comparing powers in (y − B) Σ vᵢyⁱ = Σ aᵢyⁱv gives vᵢ₋₁ = Bvᵢ + aᵢv, down from vₙ = 0.
    The matrix is positive definite for 0 < y < 1, so there the determinant has the sign that it has at ½.
    """
    size = len(Q)
    B = _rows_over(-Q, ridge)
    v = _rows_over(right, ridge)
    determinant = B.charpoly()
    terms = [0 * v]
    for power in range(size, 0, -1):
        terms.append(B * terms[-1] + determinant[power] * v)
    tops = [entry for term in reversed(terms) for entry in term.entries()]
    whole, _ = integers(fractions(np.array(tops + determinant.coeffs(), dtype=object)))
    if determinant(fmpq(1, 2)) <= 0:
        whole = -whole
    by_power = whole[: len(tops)].reshape(size + 1, size, 2)
    return Minimiser(np.moveaxis(by_power, 0, -1), whole[len(tops) :])


def _rows_over(matrix: BigIntArray, divisors: BigIntArray) -> fmpq_mat:
    return fmpq_mat(*matrix.shape, [fmpq(entry, divisors[row]) for (row, _), entry in np.ndenumerate(matrix)])


def _solve_signal(signal: IntegerSignal, pattern: IntArray, free: BoolArray) -> _Stationary:
    """For a signal, in linear time. Entry i is zᵢ = θᵢ₊₁ − θᵢ, and has gᵢ = Σ_{j ≤ i} massⱼ(θⱼ − bⱼ).

    The entries of E cut the signal into runs, on each of which θ is level. At a cut g = s·w, and at the two ends it is
    0, so there Σ massⱼθⱼ up to the cut is known. A run's level is the growth of that sum across it, over its mass.
    """
    cuts = np.concatenate([[0], np.flatnonzero(free) + 1, [len(signal.b)]])
    masses = np.concatenate([[0], np.cumsum(signal.mass)])
    # sums[i] is Σ_{j < i} massⱼθⱼ at a cut, and Σ_{j < i} massⱼbⱼ between cuts.
    sums = np.zeros((len(masses), signal.w.shape[1]), dtype=object)
    sums[1:, 0] = np.cumsum(signal.mass * signal.b)
    sums[1:-1] += pattern.astype(object)[:, None] * signal.w
    run_masses = np.diff(masses[cuts])[:, None]
    run_sums = np.diff(sums[cuts], axis=0)

    # Inside a run, g grows from its value at the run's start. It is taken times the run's mass.
    run = np.cumsum(free)  # that of point i + 1, for entry i
    start = cuts[run]
    mass_so_far = (masses[1:-1] - masses[start])[:, None]
    values = mass_so_far * run_sums[run] - run_masses[run] * (sums[1:-1] - sums[start])
    # At a cut, z is the step between two levels. It is taken times both masses.
    values[free] = run_sums[1:] * run_masses[:-1] - run_sums[:-1] * run_masses[1:]

    run_of_point = np.append(0, run)
    solution = Minimiser(run_sums[run_of_point], run_masses[run_of_point])
    return _Stationary(values, run_masses[run] * signal.w, solution)


def _require_unique(Q: BigIntArray, free: IntArray, tight: IntArray, signs: IntArray, region: int) -> None:
    """Refuse a pattern with another minimiser, given the zero entries at which g = signs·w all over the domain.

    Another minimiser has the same Qz, and so the same g. It differs by a null vector of Q on the free and the tight
    entries, which moves the tight ones only in the direction of their signs, and moves some, as the free columns are
    independent. By Stiemke's lemma there is none just when a positive vector is orthogonal to all the signed moves.
    """
    columns = np.concatenate([tight, free])
    moves = null_space(Q[np.ix_(columns, columns)])[:, : len(tight)] * signs.astype(object)
    if len(moves) and not has_solution(null_space(moves).T):
        raise _dependent(region, columns)


def _dependent(region: int, columns: IntArray) -> VerificationError:
    return VerificationError(
        f"region {region} has no unique minimiser: columns {sorted(columns.tolist())} are dependent"
    )
