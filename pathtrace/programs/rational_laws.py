"""The exact law of an active set whose Hessian varies: polynomials in t over one denominator.

The denominator is positive inside the domain. So a slack's sign is its numerator's, which is held by its factors.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, reduce
from itertools import count
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_mpoly, fmpz, fmpz_mat

from pathtrace.arithmetic.algebraic import Root, sign
from pathtrace.arithmetic.arrays import BigIntArray
from pathtrace.arithmetic.matrices import to_flint
from pathtrace.arithmetic.polynomials import (
    AxisLine,
    Exponents,
    Irreducible,
    Point,
    Ratios,
    factored,
    in_integers,
    interpolated,
    ring,
    terms_of,
)
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import integers
from pathtrace.programs.pencils import ReducedSet, load_degree, slope_rank


class Slack(NamedTuple):
    """A positive multiple of it is sign · Π factor^power."""

    sign: int
    powers: Mapping[Irreducible, int]

    @property
    def turning(self) -> list[Irreducible]:
        """The factors across which it changes sign, in order."""
        return sorted(factor for factor, power in self.powers.items() if power % 2)

    def sign_from(self, signs: Mapping[Irreducible, int]) -> int:
        return self.sign * math.prod(signs[factor] ** power for factor, power in self.powers.items())


class Conditions:
    """The set on which some slacks are not negative. Those that are 0 everywhere are left out."""

    slacks: Mapping[int, Slack]

    @cached_property
    def factors(self) -> list[Irreducible]:
        return sorted({factor for slack in self.slacks.values() for factor in slack.powers})

    def holds_beside(self, line: AxisLine, root: Root, side: int) -> bool:
        """Whether it holds just above a point of a line, for side 1, or just below it, for −1."""
        signs: dict[Irreducible, int] = {}
        for slack in self.slacks.values():
            for factor in slack.powers.keys() - signs.keys():
                signs[factor] = root.sign_beside(line.restricted(factor.polynomial), side)
            if slack.sign_from(signs) < 0:
                return False
        return True

    def vanishing_at(self, line: AxisLine, root: Root) -> list[Irreducible]:
        return [factor for factor in self.factors if root.is_root_of(line.restricted(factor.polynomial))]


class Wall(Conditions):
    """The half-space in which some multipliers y of the rows prove the program infeasible, since yᵀe(t) < 0."""

    def __init__(self, multipliers: BigIntArray, e: BigIntArray) -> None:
        self.multipliers, self.row = multipliers, multipliers @ e
        variables = ring(len(self.row) - 1)
        constant, powers = factored(
            -sum(map(math.prod, zip(self.row, [variables.constant(1), *variables.gens()], strict=True)))
        )
        self.slacks = {0: Slack(sign(constant), powers)}

    @property
    def law(self) -> Conditions:
        """So that it can stand wherever a cell can."""
        return self


class RationalLaw(Conditions):
    """Raises `ZeroDivisionError` if the states are not an active set.

    With a regularised pencil it is the limit as ε falls to 0. Each slack is then its first term in ε that is not 0.
    """

    def __init__(self, reduced: ReducedSet) -> None:
        self._reduced, program = reduced, reduced.pencil.program
        self._ring, self._centre = ring(program.dimension), program.centre
        self.is_limit = reduced.pencil.dimension > program.dimension
        reduced.pencil.sets_at(self._centre + (fmpq(1),) * self.is_limit).law(reduced.states)
        determinant, *y = _solved(reduced)
        self._coordinates = [determinant.context().constant(1), *determinant.context().gens()]
        self._unknowns = [determinant * coordinate for coordinate in self._coordinates] + y
        self._determinants = self._by_powers(determinant)
        self._order = min(self._determinants)
        self.denominator = self._determinants[self._order]

    def _numerators(self, table: BigIntArray) -> list[fmpq_mpoly]:
        found = [self._coordinates[0] * 0] * table.shape[1]
        for layer, coordinate in zip(table, self._coordinates, strict=True):
            for row in np.flatnonzero((layer != 0).any(axis=1)).tolist():
                found[row] += coordinate * sum(self._unknowns[j] * layer[row, j] for j in np.flatnonzero(layer[row]))
        return found

    def _by_powers(self, polynomial: fmpq_mpoly) -> dict[int, fmpq_mpoly]:
        """What multiplies each power of ε, where that is not 0."""
        if not self.is_limit:
            return {0: polynomial} if polynomial else {}
        groups: dict[int, dict[Exponents, fmpq]] = {}
        for powers, term in terms_of(polynomial).items():
            groups.setdefault(powers[-1], {})[powers[:-1]] = term
        return {power: self._ring.from_dict(terms) for power, terms in groups.items()}

    def _terms(self, table: Quotient, power: int) -> list[fmpq_mpoly]:
        """Those of a table's numerators, at so many powers of ε beyond the determinant's first."""
        zero = self._ring.constant(0)
        expanded = map(self._by_powers, self._numerators(table.numerators))
        return [terms.get(self._order + power, zero) / table.denominator for terms in expanded]

    @cached_property
    def x(self) -> Ratios:
        return Ratios(self._terms(self._reduced.x, 0), self.denominator)

    @cached_property
    def u(self) -> Ratios:
        return Ratios(self._terms(self._reduced.u, 0), self.denominator)

    @cached_property
    def norm_dual(self) -> Ratios:
        """The rate at which u changes with the weight of the norm. It proves that x has the least norm."""
        program = self._reduced.pencil.program
        norm_unit = integers(np.asarray(program.central.norm))[1] if self.is_limit else 1
        unit, rise = fmpq(program.hessians.denominator, norm_unit), self._determinants.get(self._order + 1, 0)
        pairs = zip(self.u.numerators, self._terms(self._reduced.u, 1), strict=True)
        return Ratios([unit * (later * self.denominator - first * rise) for first, later in pairs], self.denominator**2)

    @cached_property
    def theta(self) -> Ratios:
        """In lowest terms, with whole coefficients."""
        numerators = self.x.numerators[: self._reduced.pencil.program.central.shown]
        divisor = reduce(fmpq_mpoly.gcd, numerators, self.denominator)
        divisor *= sign(divisor(*self._centre))
        *numerators, denominator = in_integers([polynomial / divisor for polynomial in (*numerators, self.denominator)])
        return Ratios(numerators, denominator)

    @cached_property
    def _slack_terms(self) -> dict[int, dict[int, fmpq_mpoly]]:
        expanded = map(self._by_powers, self._numerators(self._reduced.slacks))
        return {number: terms for number, terms in zip(self._reduced.numbers.tolist(), expanded, strict=True) if terms}

    @cached_property
    def numerators(self) -> dict[int, fmpq_mpoly]:
        """Those of the slacks, by number."""
        return {number: terms[min(terms)] for number, terms in self._slack_terms.items()}

    @cached_property
    def positive(self) -> set[int]:
        """The numbers of the slacks that are positive inside the cell, also in the limit."""
        return {number for number, terms in self._slack_terms.items() if self._order in terms}

    @cached_property
    def poles(self) -> dict[Irreducible, int]:
        """The factors of the denominator, each with the sign that it has throughout the inside of the domain."""
        _, powers = factored(self.denominator)
        return {factor: sign(factor.polynomial(*self._centre)) for factor in powers}

    @cached_property
    def slacks(self) -> dict[int, Slack]:  # type: ignore[override]
        return {number: self._factored(numerator) for number, numerator in self.numerators.items()}

    def _factored(self, numerator: fmpq_mpoly) -> Slack:
        constant, powers = factored(numerator)
        fixed = math.prod(self.poles[factor] ** powers.pop(factor) for factor in self.poles.keys() & powers.keys())
        return Slack(sign(constant) * fixed, powers)


def _solved(reduced: ReducedSet) -> list[fmpq_mpoly]:
    """det H(t), and that times each entry of y. They are interpolated at points where H is not singular."""
    table, axes = reduced.equations, list(range(1, reduced.width))
    hessians, loads = (list(map(to_flint, part)) for part in np.split(table, [reduced.width], axis=2)[::-1])

    def degree(chosen: list[int]) -> int:
        return slope_rank(table, chosen) + load_degree(table, chosen)

    def values_at(point: Exponents) -> list[fmpz]:
        H, load = _combined(hessians, point), _combined(loads, point) * fmpz_mat([[1, *point]]).transpose()
        determinant = H.det()
        return [determinant, *(entry.p for entry in (fmpq_mat(H.solve(load)) * -determinant).entries())]

    if not reduced.size:
        return [ring(len(axes)).constant(1)]
    degrees, total = [degree([axis]) for axis in axes], degree(axes)
    for attempt in count():
        with suppress(ZeroDivisionError):
            origin = 1 + np.random.default_rng(attempt).integers(4**attempt, size=len(axes))
            return interpolated(values_at, degrees, total, tuple(origin.tolist()))
    raise AssertionError


def _combined(layers: Sequence[fmpz_mat], point: Iterable[int]) -> fmpz_mat:
    return sum((layer * weight for layer, weight in zip(layers[1:], point, strict=True)), layers[0])


def leading_term(polynomial: fmpq_mpoly, point: Point, directions: Sequence[Point]) -> tuple[Exponents, fmpq]:
    """The greatest term at point + ε₁d₁ + ε₂d₂ + …, where each ε is far below any power of the one before."""
    steps = ring(len(directions))
    moved = [
        sum((step * entry for step, entry in zip(steps.gens(), column, strict=True)), steps.constant(start))
        for start, *column in zip(point, *directions, strict=True)
    ]
    terms = {powers[::-1]: term for powers, term in terms_of(polynomial.compose(*moved, ctx=steps)).items()}
    return min(terms.items(), default=((), fmpq()))
