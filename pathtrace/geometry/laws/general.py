"""The laws of the general form: x and its dual are affine on each cell, and may jump between regions."""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np
from flint import fmpq_poly

from pathtrace.arithmetic.algebraic import Root
from pathtrace.arithmetic.arrays import FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.matrices import to_flint
from pathtrace.arithmetic.numbers import Numbers
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fraction
from pathtrace.certify.balls import is_accurate
from pathtrace.enumeration.records import Cells, Path
from pathtrace.errors import VerificationError
from pathtrace.geometry.answers import AffineTheta, Interval, Optimum
from pathtrace.geometry.formulas import Formula, affine_monomials, formula_of
from pathtrace.geometry.interiors import point_inside
from pathtrace.geometry.laws.base import ExactRegionLaws
from pathtrace.geometry.shapes.stated import StatedShapes
from pathtrace.programs.active_sets import ActiveSets
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.general_solutions import AffineSolution
from pathtrace.programs.points import Batch, Points
from pathtrace.programs.solutions import Reader, enclosed, nearest

_CACHED_ENTRIES = 2**20


class GeneralLaws(ExactRegionLaws):
    """A pattern is an active set. For the least norm, that of the second program follows it."""

    program: GeneralProgram
    may_jump = is_affine = needs_certificate = True

    def __init__(self, program: GeneralProgram) -> None:
        self.program = program
        self._optima = lru_cache(max(8, _CACHED_ENTRIES // sum(program.D.shape)))(self._solve)

    @cached_property
    def _sets(self) -> ActiveSets:
        return ActiveSets(self.program)

    def shapes(self, record: Cells) -> StatedShapes:
        return StatedShapes(self.program, record)

    def optimum(self, pattern: IntArray) -> Optimum:
        """A file may hold any states, so these are not trusted."""
        if len(pattern) >= len(self._sets.first):
            try:
                return self._optima(pattern.tobytes())
            except ZeroDivisionError:
                pass
        raise VerificationError("the states of a cell are not an active set")

    def _solve(self, key: bytes) -> Optimum:
        sets = self._sets
        states, later = np.split(np.frombuffer(key, dtype=np.int8), [len(sets.first)])
        law = sets.law(states)
        u = sets.dual(law)
        if self.program.norm is None or sets.is_isolated(states):
            return Optimum(sets.primal(law), u, Quotient(0 * u.numerators, 1))
        second = sets.among_minimisers(states)
        least = second.law(np.append(later, second.first[len(later) :]))
        return Optimum(second.primal(least), u, second.dual(least)[: len(later)])

    def _theta(self, pattern: IntArray) -> Quotient:
        """A row on (1, v) for each entry."""
        return self.optimum(pattern).x[: self.program.shown]

    def affine_theta(self, pattern: IntArray) -> AffineTheta:
        return AffineTheta(self._theta(pattern).arranged(np.transpose), None)

    def formula(self, pattern: IntArray, names: Sequence[str]) -> Formula:
        theta = self._theta(pattern) @ Quotient.of(self.program.to_cube)
        rows = [*map(tuple, theta.numerators.tolist()), (theta.denominator,)]
        return formula_of(affine_monomials(self.program.dimension), rows, names)

    def signs(self, stated: IntArray, pattern: IntArray, interior: Callable[[], RationalArray]) -> IntArray:
        """Where a region is a formula, the signs of θ at its interior point, or failing that just beside it."""
        if self.program.signed is not None:
            return stated
        theta = self._theta(pattern).numerators
        values = np.column_stack([theta @ self.program.in_cube(interior()), theta[:, 1:]])
        return np.sign(values[np.arange(len(values)), (values != 0).argmax(axis=1)]).astype(np.int8)

    def solution(self, pattern: IntArray, points: Numbers) -> AffineSolution:
        optimum = self.optimum(pattern)
        return AffineSolution(self.program, optimum.x, optimum.u, points)

    def answer(self, points: Points, batches: Iterable[Batch], read: Reader, tolerance: float) -> FloatArray:
        """Each batch has one pattern."""
        order, values = [], []
        for items, (pattern,) in batches:
            order.append(items)
            values.append(self._answer_on(pattern, points[items], read, tolerance))
        return np.concatenate(values)[np.argsort(np.concatenate(order))] + 0.0

    def _answer_on(self, pattern: IntArray, points: Points, read: Reader, tolerance: float) -> FloatArray:
        """From balls of floats, and in integers where those are not accurate enough."""
        with np.errstate(all="ignore"):
            found = enclosed(read, self.solution(pattern, points.in_cube()))
            is_good = is_accurate(found.centre, found.radius, tolerance).all(axis=1)
        values = found.centre.copy()
        for item in np.flatnonzero(~is_good).tolist():
            point = self.program.in_cube(points.exact(item))
            values[item] = nearest(read, self.solution(pattern, Quotient(point[None], point[0])))[0]
        return values

    def freedom(self, signs: IntArray, t: RationalArray) -> float:
        """The dimension of the fits Aθ with Dθ = 0 where the sign is 0 (Tibshirani and Taylor, 2012)."""
        program, sets = self.program, self._sets
        is_penalised = (program.upper != program.lower).any(axis=1) | program.infinite.any(axis=1)
        held = sets.D.dense(np.flatnonzero((signs == 0) & is_penalised))
        seen = np.vstack([sets.Q.dense(range(program.shown)), held])
        seen_rank = to_flint(seen).rank() if sets.flat.size else program.shown
        return float(seen_rank - to_flint(held).rank())

    def freedom_along(self, signs: IntArray) -> tuple[fmpq_poly, fmpq_poly]:
        return fmpq_poly([int(self.freedom(signs, self.program.lo))]), fmpq_poly([1])

    def least_freedoms(self, path: Path, signs: Iterable[IntArray], spans: Iterable[Interval]) -> FloatArray:
        return np.array([self.freedom(row, self.program.lo) for row in signs])

    def find_knot(self, path: Path, knot: int, bracket: Interval, start: Callable[[], Root]) -> Root:
        assert path.ends is not None
        return Root.of(path.ends[knot + 1])

    def point_between(self, pattern: IntArray, clear: Interval, ends: Callable[[], tuple[Root, Root]]) -> Fraction:
        below, above = (fraction(end.lo) for end in ends())
        return point_inside(self.program, self.program.sides_between(below, above))[0]
