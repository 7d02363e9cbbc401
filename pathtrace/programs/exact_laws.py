"""The solution and the slacks of one pattern, in integers.

At fixed ρ they are affine in t. In the elastic net's plane each is (P(ρ) + w R(ρ)) / det(ρ), for the common weight w.
Each kind of law is a subclass of `ExactLaws`, and `laws_of` chooses between them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from fractions import Fraction
from functools import cached_property, cmp_to_key, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from flint import fmpq_poly, fmpz_poly

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.algebraic import Root, composed, rational
from pathtrace.arithmetic.arrays import BigIntArray, IntArray, RationalArray
from pathtrace.arithmetic.cubes import primitive
from pathtrace.arithmetic.rationals import fraction, integers
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.pivoting import SlackSigns, optimal_pattern
from pathtrace.programs.slacks import slacks_of

Pair = tuple[fmpz_poly, fmpz_poly]
"""(P, R), which stands for P(ρ) + w R(ρ)."""

Coefficients = tuple[Hashable, ...]
"""A surface's coefficients, in a form that is the same for equal surfaces."""


class ExactSolution(NamedTuple):
    """The solution and its dual at one point."""

    z: RationalArray
    u: RationalArray


class ExactLaws(ABC):
    """The laws of one program's patterns. These are the steps that need not know the kind of law."""

    @abstractmethod
    def boundary(self, pattern: IntArray, slack: int) -> Coefficients:
        """The surface on which a slack vanishes."""

    @abstractmethod
    def solution_at(self, pattern: IntArray, point: RationalArray) -> ExactSolution:
        """The value of a pattern's law at a point in the closure of its region."""

    @abstractmethod
    def pattern_inside(self, point: RationalArray, guess: IntArray) -> IntArray:
        """The optimal pattern just inside the domain from a point, in the directions of `BoxProgram.inward`.

        No boundary passes there, so the pattern is that of a region, whose closure holds the point.
        """


class Law(NamedTuple):
    """z, `unit` times u, and positive multiples of the slacks, as columns over one positive denominator."""

    z: BigIntArray
    u: BigIntArray
    slacks: BigIntArray
    denominator: int


class _Loads(NamedTuple):
    """The form's c and its weighted profile, with a column for each point, both multiplied by `scale`."""

    c: BigIntArray
    w: BigIntArray
    scale: int


class AffineLaws(ExactLaws):
    """Laws at fixed ρ, with one column for each of the given homogeneous points: by default 1, t₁, t₂, …

    ρ is that of the first point. So any program has such laws at one point, and along directions that keep its ρ.
    """

    def __init__(self, program: BoxProgram, points: RationalArray | None = None) -> None:
        self._program = program
        self._points = points
        self.rho = program.rho[0] if points is None else points[0] @ program.rho
        self._cached = lru_cache(maxsize=8)(self._law)

    def __call__(self, pattern: IntArray) -> Law:
        return self._cached(pattern.tobytes())

    def boundary(self, pattern: IntArray, slack: int) -> tuple[int, ...]:
        """The hyperplane on which a slack vanishes, in lowest terms and with a positive last coefficient."""
        row = self(pattern).slacks[slack]
        last = row[np.flatnonzero(row)[-1]]
        return primitive(row if last > 0 else -row)

    def solution_at(self, pattern: IntArray, point: RationalArray) -> ExactSolution:
        return _solved_at(self._program, pattern, point)

    def pattern_inside(self, point: RationalArray, guess: IntArray) -> IntArray:
        inward = AffineLaws(self._program, self._program.inward(point))
        return optimal_pattern(guess, inward.slack_signs)

    def slack_signs(self, pattern: IntArray) -> IntArray:
        """The signs of the slacks at p₀ + εp₁ + ε²p₂ + …, where p₀, p₁, … are the columns' points."""
        return leading_signs(self(pattern).slacks)

    @cached_property
    def _loads(self) -> _Loads:
        program, exact = self._program, self._program.form.exact
        if self._points is None:
            table = np.column_stack([np.eye(program.dimension + 1, 1, dtype=int), program.weights])
        else:
            table = np.column_stack([self._points[:, 0], self._points @ program.weights])
        whole, scale = integers(table)
        constants, weights = whole[:, 0], whole[:, 1:]
        return _Loads(np.outer(exact.c, constants), (weights * exact.profile).T, scale)

    def _law(self, key: bytes) -> Law:
        """On the support u is the pull, sign · w, which fixes z there. Off it z = 0, and so u = c − Qz."""
        pattern = np.frombuffer(key, dtype=np.int8)
        support = self._program.support(pattern)
        c, w, scale = self._loads
        pull = pattern[support, None].astype(object) * w[support]
        response = self._program.form.exact.respond(support, c[support] - pull, self.rho)
        denominator = response.denominator
        z = np.zeros_like(c)
        z[support] = response.z
        u = c * denominator - response.Qz
        u[support] = pull * denominator
        slacks = _slacks(pattern, self._program, z, u, w * denominator)
        return Law(z, u, slacks, denominator * scale)


def _solved_at(program: BoxProgram, pattern: IntArray, point: RationalArray) -> ExactSolution:
    """By one solve. Raises ZeroDivisionError where the support's block is singular."""
    law = AffineLaws(program, np.append(1, point)[None])(pattern)
    z = law.z[:, 0] * Fraction(1, law.denominator)
    u = law.u[:, 0] * Fraction(1, law.denominator * program.form.exact.unit)
    return ExactSolution(z, u)


def _slacks(pattern: IntArray, program: BoxProgram, z: BigIntArray, u: BigIntArray, w: BigIntArray) -> BigIntArray:
    """The slacks as `slacks.py` numbers them. Each entry of z, u and w is an array of coefficients, constant first."""
    slacks = np.zeros((2 * len(z), *z.shape[1:]), dtype=object)
    slacks.reshape(len(slacks), -1)[:, 0] = 1  # which the unused ones keep
    plus, minus = slacks_of(np.arange(len(z)))
    inactive = (pattern == 0) & ~program.free
    slacks[plus[inactive]] = w[inactive] - u[inactive]
    if not program.form.positive:
        slacks[minus[inactive]] = w[inactive] + u[inactive]
    slacks[plus[pattern > 0]] = z[pattern > 0]
    slacks[plus[pattern < 0]] = -z[pattern < 0]
    return slacks


def leading_signs(rows: RationalArray) -> IntArray:
    """The sign of the first non-zero entry of each row: its sign at p₀ + εp₁ + ε²p₂ + …"""
    return np.sign(rows[np.arange(len(rows)), (rows != 0).argmax(axis=1)]).astype(int)


class CurvedLaw(NamedTuple):
    """As `Law`, with a pair (P, R) of polynomials in ρ for each entry. The denominator is positive for ρ > 0."""

    z: list[Pair]
    u: list[Pair]
    slacks: list[Pair]
    denominator: fmpz_poly


class CurvedLaws(ExactLaws):
    """Laws of a program with one common weight, as polynomials in ρ. It is the plane of (w, ρ), or a line."""

    def __init__(self, program: BoxProgram) -> None:
        self._program = program
        self._cached = lru_cache(maxsize=64)(self._law)

    def __call__(self, pattern: IntArray) -> CurvedLaw:
        return self._cached(pattern.tobytes())

    def boundary(self, pattern: IntArray, slack: int) -> tuple[tuple[int, ...], ...]:
        """The coefficients of P and R, for the graph on which a slack vanishes."""
        graph = graph_of(*self(pattern).slacks[slack])
        return tuple(tuple(map(int, part.coeffs())) for part in graph)

    def solution_at(self, pattern: IntArray, point: RationalArray) -> ExactSolution:
        """Where the block is singular, on the wall ρ = 0, it is the limit from inside."""
        try:
            return _solved_at(self._program, pattern, point)
        except ZeroDivisionError:
            return self._limit_at(pattern, point)

    def _limit_at(self, pattern: IntArray, point: RationalArray) -> ExactSolution:
        """By l'Hôpital's rule, along the last coordinate. The solution is bounded, so no lower term survives above."""
        law = self(pattern)
        direction = self._program.inward(point)[-1, 1:]
        line = self._program.along(point, direction)
        below = on_line((law.denominator, fmpz_poly()), line)
        order = next(power for power, term in enumerate(below.coeffs()) if term != 0)

        def limits(pairs: list[Pair]) -> RationalArray:
            return np.array([fraction(on_line(pair, line)[order] / below[order]) for pair in pairs])

        return ExactSolution(limits(law.z), limits(law.u) / self._program.form.exact.unit)

    def pattern_inside(self, point: RationalArray, guess: IntArray) -> IntArray:
        """Polynomials are costly, and are needed only at ρ = 0 or where a slack vanishes at the point itself."""
        steps = self._program.inward(point)
        at_point = AffineLaws(self._program, steps[:1])
        if at_point.rho > 0:
            guess = optimal_pattern(guess, at_point.slack_signs)
            if (at_point(guess).slacks > 0).all():
                return guess
        sides = [int(side) for side in steps.diagonal()[1:]]
        if self._program.dimension == 2:
            weight, rho = point
            return optimal_pattern(guess, plane_signs(self, weight, sides[0], Root.of(rho), sides[1]))
        return optimal_pattern(guess, self._line_signs(Root.of(point[0]), sides[0]))

    def _line_signs(self, t: Root, side: int) -> SlackSigns:
        """The signs of a pattern's slacks at t + ε · side, in a program of one dimension."""

        def signs(pattern: IntArray) -> IntArray:
            slacks = (on_line(slack, self._program).numer() for slack in self(pattern).slacks)
            return np.array([t.sign_beside(slack, side) for slack in slacks])

        return signs

    def _law(self, key: bytes) -> CurvedLaw:
        """By Cramer's rule, det(ρ) times z is a polynomial of lower degree than det, with integer coefficients.

        On the support it solves (Q + ρ diag(ridge)) z = det · (c − pull). The terms in ρᵏ say that
        ridge · zₖ₋₁ = detₖ · (c − pull) − Qzₖ. So each coefficient follows from the one above it, by an exact division.
        The arrays are indexed [entry, P or R, power of ρ].
        """
        pattern = np.frombuffer(key, dtype=np.int8)
        support = self._program.support(pattern)
        exact = self._program.form.exact
        rows, ridge = exact.rows(support), exact.ridge[support]
        determinant = pencil_determinant(rows[:, support], ridge)
        zero = np.zeros_like(exact.c)
        c = np.column_stack([exact.c, zero])
        w = np.column_stack([zero, exact.profile])
        pull = pattern[support, None].astype(object) * w[support]
        z, u = np.zeros((2, len(pattern), 2, len(support) + 1), dtype=object)
        for power in range(len(support), -1, -1):
            u[..., power] = c * determinant[power] - rows.T @ z[support, :, power]
            if power:
                z[support, :, power - 1] = (u[support, :, power] - pull * determinant[power]) // ridge[:, None]
        u[support] = pull[..., None] * determinant
        slacks = _slacks(pattern, self._program, z, u, w[..., None] * determinant)
        return CurvedLaw(_pairs(z), _pairs(u), _pairs(slacks), fmpz_poly(determinant.tolist()))


def _pairs(coefficients: BigIntArray) -> list[Pair]:
    return [(fmpz_poly(constant), fmpz_poly(slope)) for constant, slope in coefficients.tolist()]


def laws_of(program: BoxProgram) -> ExactLaws:
    """A program's exact laws. They are affine unless some coordinate moves the ridge."""
    return CurvedLaws(program) if any(program.rho[1:]) else AffineLaws(program)


def plane_signs(
    laws: Callable[[IntArray], CurvedLaw], weight: Fraction, across: int, rho: Root, side: int
) -> SlackSigns:
    """The signs of a pattern's slacks at (weight + ε · across, ρ + ε² · side)."""
    exact = rational(weight)
    position = fmpz_poly([exact.p]), fmpz_poly([exact.q])
    return lambda pattern: np.array([sign_near(slack, position, across, rho, side) for slack in laws(pattern).slacks])


def leading_form(slack: Pair, rho: Root, side: int) -> Pair:
    """The first derivative of P + wR, towards one side of ρ, that does not vanish for all w."""
    while any(slack) and all(map(rho.is_root_of, slack)):
        constant, slope = slack
        slack = constant.derivative() * side, slope.derivative() * side
    return slack


def sign_near(slack: Pair, weight: tuple[fmpz_poly, fmpz_poly], across: int, rho: Root, side: int) -> int:
    """The sign of a slack at (w + ε · across, ρ + ε² · side), where w is a quotient with a positive divisor at ρ.

    Near ρ the slack is a positive multiple of its leading form, up to terms in ε². That form is affine in w and is not
    0 for all w. So its value decides, or if that is 0, its slope.
    """
    constant, slope = leading_form(slack, rho, side)
    dividend, divisor = weight
    return rho.sign_of(constant * divisor + slope * dividend) or across * rho.sign_of(slope)


def graph_of(constant: fmpz_poly, slope: fmpz_poly) -> Pair:
    """The irreducible factor of P + wR that involves w, with a positive leading coefficient."""
    common = constant.gcd(slope) * (1 if slope.leading_coefficient() > 0 else -1)
    return constant // common, slope // common


def pencil_determinant(block: BigIntArray, ridge: BigIntArray) -> BigIntArray:
    """The coefficients of det(block + ρ diag(ridge)), by Newton's interpolation at ρ = 0, 1, 2, …"""
    differences = [matrices.to_flint(block + np.diag(ridge * rho)).det() for rho in range(len(ridge) + 1)]
    total = fmpq_poly([])
    binomial = fmpq_poly([1])  # ρ choose `order`
    for order in range(len(differences)):
        total += binomial * differences[0]
        binomial *= fmpq_poly([-order, 1]) / (order + 1)
        differences = [after - before for before, after in pairwise(differences)]
    return np.array([int(term) for term in total.numer().coeffs()], dtype=object)


def on_line(pair: Pair, line: BoxProgram) -> fmpq_poly:
    """P(ρ) + w R(ρ) as a polynomial in the coordinate of a one-dimensional program."""
    constant, slope = pair
    rho = [rational(term) for term in line.rho]
    weight = fmpq_poly([rational(term) for term in line.weights[:, 0]])
    return composed(constant, *rho) + weight * composed(slope, *rho)


def zero_of(row: BigIntArray) -> Fraction:
    """Where an affine function of one variable vanishes."""
    return Fraction(-row[0], row[1])


def _compare_zeros(left: BigIntArray, right: BigIntArray) -> int:
    return right[0] * left[1] - left[0] * right[1]


# Orders affine functions whose slopes have one sign by where they vanish, without reducing any fraction.
by_zero = cmp_to_key(_compare_zeros)
