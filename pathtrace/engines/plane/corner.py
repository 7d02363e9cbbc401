"""The slab that reaches ρ = 0, where Q is singular: there, boundaries fan out from the corner α = 0.

In the coordinates κ = w/ρ and ρ they stay apart, and every law is analytic at ρ = 0. Let B be a largest independent
part of the support E, and write each column of Q in its span as Q_B Xⱼ. With R the ridge and s the signed profile on E,

    z = R⁻¹(X_Eᵀν − κs),   (A + ρ) ν = c_B + κ Q_BB X_E R⁻¹s,   A = Q_BB X_E R⁻¹X_Eᵀ,

and the dual of a column in that span is ρ Xⱼᵀν. This is Woodbury's form, and all of it is worked in balls.

Where a slack's slope in κ is exactly 0 at ρ = 0, as with one-hot codes, it has a finite slope in w. Such slacks are
told apart in the coordinates w and ρ.
"""

import math
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, reduce

import numpy as np
from scipy.linalg import lapack

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.rationals import fractions, integers
from pathtrace.certify.balls import Ball, geometric_radius
from pathtrace.certify.forms import penalty_error
from pathtrace.certify.model import guarded, upward
from pathtrace.certify.queries import weight_radius
from pathtrace.engines.plane import kernels
from pathtrace.enumeration.verdicts import DOUBT, NO, YES
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.slabs import TERMS, Slab
from pathtrace.programs.slacks import slacks_of

# These only steer: a term of the series that is worth no more, and a pivot that is taken for 0.
_NEGLIGIBLE, _FLAT = 2.0**-60, 2.0**-36


class Corner:
    """The rounded form, as balls."""

    def __init__(self, program: BoxProgram) -> None:
        self.program = program
        form = program.form.rounded
        self.Q, self.c = (Ball(values, np.full(values.shape, form.error)) for values in (form.whole(), form.c))
        with np.errstate(all="ignore"):
            ridge, self.profile = (Ball(v, weight_radius(v, penalty_error(2))) for v in (form.ridge, form.profile))
            self.give = ridge[:, None, None].solve(Ball.of(np.ones((len(form.c), 1, 1))))[:, 0]

    def decide(self, pattern: IntArray, slab: Slab, verdicts: IntArray) -> None:
        """Settle what it can of the verdicts that are in doubt."""
        with np.errstate(all="ignore"), suppress(ZeroDivisionError):
            law = _CornerLaw(self, pattern, slab)
            has_full_rank = len(law.spanning) == self.program.form.rank
            for judge in (law.in_kappa, law.in_weight) if has_full_rank else (law.in_weight, law.in_kappa):
                doubts = verdicts == DOUBT
                if doubts.any():
                    verdicts[doubts] = judge()[: len(verdicts)][doubts]


class _CornerLaw:
    """Series in x, for ρ = middle + half · x. They have an axis for the constant and the slope, and one of powers.

    `values` has, as a + κb, z on the support and the dual over ρ off it. Outside the span, the dual also has `rests`.
    `spanning` is B.
    """

    def __init__(self, corner: Corner, pattern: IntArray, slab: Slab) -> None:
        self.corner, self.program, self.pattern = corner, corner.program, pattern
        self.middle, self.half = (Ball.of(np.array(value / 2)) for value in (slab[1] + slab[0], slab[1] - slab[0]))
        self.support = support = self.program.support(pattern)
        self.spanning = spanning = self._spanning_part()
        block = corner.Q[np.ix_(spanning, spanning)]
        is_inside = np.isin(np.arange(len(pattern)), support)
        X = block.solve(corner.Q[spanning])
        self.readout = _transposed(X) * _where(is_inside, corner.give, Ball.of(np.ones((len(pattern), 1))))
        pull = corner.profile[:, None] * Ball.of(pattern[:, None]) * corner.give
        self.A = block @ (X[:, support] @ self.readout[support])
        self.load = block @ (X[:, support] @ pull[support])
        self.values = self._series(corner.c[spanning, None].beside(self.load)) - _term(pull[:, 0], 1)
        self.rests = _term(corner.c - (_transposed(X) @ corner.c[spanning, None])[:, 0], 0)

    def in_kappa(self) -> IntArray:
        """The wedge κ ≤ K is judged in κ, and the rest in 1/κ. Any K would do."""
        lo, hi = self.program.lo[0], self.program.hi[0]
        weight = self._times_rho(_term(Ball.of(np.ones(1)), 1))
        walls = [_term(Ball.of([hi]), 0) - weight]
        if lo:
            walls.append(weight - _term(Ball.of([lo]), 0))
        limits = _term(self.corner.profile, 1)
        bounds = (limits - self.values, -self.rests), (limits + self.values, self.rests)
        duals = (_where(self._is_spanned, slack, self._times_rho(slack) + rest) for slack, rest in bounds)
        terms, errors = self._slacks(self.values, list(duals), walls)
        a, b = (terms @ (-1.0) ** np.arange(terms.shape[-1])).T
        K = 2.0 ** np.frexp(4 * np.max(np.abs(a / b), where=np.abs(b) > 4 * errors[:, 1], initial=0))[1]
        near = _judged(terms, errors, 0, K)
        far = _judged(terms[:, ::-1], errors[:, ::-1], 0, 1 / K)
        return np.where((near == YES) | (far == YES), YES, np.where((near == NO) & (far == NO), NO, DOUBT))

    def in_weight(self) -> IntArray:
        """A slope b with b(0) = 0 is ρ times −readout (A + ρ)⁻¹A⁻¹load. Any other slack is multiplied by ρ."""
        slopes = self._exact_slopes()
        limits = _term(self.corner.profile, 1)
        level = self.values[:, :1].beside(-self._series(self.A.solve(self.load)))
        steep = self._times_rho(self.values[:, :1]).beside(self.values[:, 1:])
        rests = _where(self._is_spanned, _term(Ball.of(np.zeros(1)), 0), self.rests)
        duals = []
        for side in (-1, 1):
            is_level = self._is_spanned & (self.program.form.exact.profile + side * slopes == 0)
            duals.append(_where(is_level, level * Ball.of(side), limits + (steep + rests) * Ball.of(side)))
        slacks = self._slacks(_where(slopes == 0, level, steep), duals, [])
        return _judged(*slacks, self.program.lo[0], self.program.hi[0])

    def _slacks(self, z: Ball, duals: list[Ball], walls: list[Ball]) -> tuple[FloatArray, FloatArray]:
        """The terms and the errors of the slacks in their order, and then of the walls."""
        size = len(self.pattern)
        signed = np.flatnonzero(self.pattern)
        idle = np.setdiff1d(np.arange(size), self.support)
        sides = zip(slacks_of(idle), duals[: 1 if self.program.form.positive else 2], strict=False)
        used = [(places, slacks[idle]) for places, slacks in sides]
        used += [(slacks_of(signed)[0], z[signed] * Ball.of(self.pattern[signed, None, None]))]
        used += [(np.array([2 * size + k]), wall) for k, wall in enumerate(walls)]
        terms, radii = np.zeros((2, 2 * size + len(walls), 2, TERMS + 1))
        terms[..., 0] = 1  # which is positive in all these coordinates
        for places, values in used:
            terms[places], radii[places] = values.centre, values.radius
        return terms, upward(radii.sum(axis=-1))

    def _spanning_part(self) -> IntArray:
        """Floats propose it. The solve with its block proves it independent, and `_is_spanned` large enough."""
        block = self.corner.Q.centre[np.ix_(self.support, self.support)]
        order, rank = lapack.dpstrf(block, tol=_FLAT)[1:3] if len(block) else (self.support, 0)
        return self.support[order[: min(rank, self.program.form.rank)] - 1]

    @cached_property
    def _exact_shares(self) -> tuple[BigIntArray, BigIntArray, int]:
        """The rows of Q on B, and X with its denominator."""
        rows = self.program.form.exact.rows(self.spanning)
        return rows, *matrices.solve(rows[:, self.spanning], rows)

    @cached_property
    def _is_spanned(self) -> BoolArray:
        form = self.program.form
        if len(self.spanning) == form.rank:
            return np.ones(form.size, dtype=bool)
        rows, X, scale = self._exact_shares
        is_spanned = form.exact.diagonal * scale == (rows * X).sum(axis=0)
        if not is_spanned[self.support].all():
            raise ZeroDivisionError("floats missed part of the support's rank")
        return is_spanned

    def _exact_slopes(self) -> RationalArray:
        """In the span, the slope of `values` at ρ = 0, in the units of the exact profile, and for z times R."""
        exact, support = self.program.form.exact, self.support
        _, X, _ = self._exact_shares
        X = X * self._is_spanned.astype(object)
        X = X // (math.gcd(*X.ravel()) or 1)
        give, _ = integers(fractions(exact.ridge[support]) ** -1 * max(exact.ridge))
        signed = self.pattern * exact.profile
        weighted = X[:, support] * give
        nu, unit = matrices.solve(weighted @ X[:, support].T, weighted @ signed[support, None])
        return (nu[:, 0] @ X) * Fraction(1, unit) - signed

    def _series(self, right: Ball) -> Ball:
        """readout (A + ρ)⁻¹ right. The radius of the last term but one holds all that follow, and the last is 0."""
        width = right.centre.shape[1]
        identity = Ball.of(np.eye(len(self.spanning)))
        solved = (self.A + identity * self.middle).solve(right.beside(-identity * self.half))
        terms = [solved[:, :width]]
        step = solved[:, width:]  # which takes each term to the next
        while len(terms) < TERMS - 1 and (terms[-1].size > _NEGLIGIBLE * terms[0].size.max(axis=0, initial=0)).any():
            terms.append(step @ terms[-1])
        zeros = np.zeros(right.centre.shape)
        terms.append(Ball(zeros, zeros + geometric_radius((step @ terms[-1]).size.max(axis=0, initial=0), step.norm)))
        found = self.readout @ reduce(Ball.beside, terms)
        by_column = found.arranged(lambda values: values.reshape(len(values), -1, width).transpose(0, 2, 1))
        return by_column.arranged(lambda values: np.pad(values, [(0, 0), (0, 0), (0, TERMS + 1 - len(terms))]))

    def _times_rho(self, series: Ball) -> Ball:
        return series * self.middle + series.arranged(lambda terms: np.roll(terms, 1, axis=-1)) * self.half


def _judged(terms: FloatArray, errors: FloatArray, lo: Fraction | float, hi: Fraction | float) -> IntArray:
    verdicts = np.empty((1, len(terms)), dtype=np.int8)
    room = kernels.room_for(len(terms), terms.shape[-1])
    series, bounds = np.ascontiguousarray(terms[None]), np.ascontiguousarray(errors[None])
    kernels.judge(room, series, bounds, float(guarded(lo)), float(guarded(hi)), verdicts, np.empty(verdicts.shape))
    return verdicts[0]


def _transposed(matrix: Ball) -> Ball:
    return matrix.arranged(np.transpose)


def _term(values: Ball, column: int) -> Ball:
    """Series that are constant in x, and lie in one column."""
    where = np.zeros((2, TERMS + 1), dtype=bool)
    where[column, 0] = True
    return values.arranged(lambda one: np.where(where, one[:, None, None], 0.0))


def _where(chosen: BoolArray, first: Ball, second: Ball) -> Ball:
    """Row by row."""
    mask = chosen.reshape(-1, *[1] * (second.centre.ndim - 1))
    return Ball(np.where(mask, first.centre, second.centre), np.where(mask, first.radius, second.radius))
