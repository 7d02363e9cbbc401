"""The laws of the general form: x and its dual are affine on each cell, and may jump between regions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np
from flint import fmpq_poly

from pathtrace.arithmetic.algebraic import Root
from pathtrace.arithmetic.arrays import BigIntArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.matrices import to_flint
from pathtrace.arithmetic.numbers import Numbers
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fraction
from pathtrace.certify.balls import Ball, is_accurate
from pathtrace.engines.general.pivots import Infeasible
from pathtrace.engines.general.starting import Starter
from pathtrace.enumeration.records import Cells, Path
from pathtrace.errors import VerificationError
from pathtrace.geometry.answers import AffineTheta, Interval, Optimum
from pathtrace.geometry.formulas import Formula, affine_monomials, formula_of
from pathtrace.geometry.interiors import point_inside
from pathtrace.geometry.laws.base import ExactRegionLaws
from pathtrace.geometry.shapes.stated import StatedShapes
from pathtrace.programs.active_sets import ActiveSets
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.general_cells import GeneralCells
from pathtrace.programs.general_solutions import AffineSolution
from pathtrace.programs.points import Batch, Points
from pathtrace.programs.solutions import Reader, enclosed, nearest

_CACHED_ENTRIES = 2**20
# With at most so many entries in Q and D, an exact law takes about a millisecond.
_MOST_EXACT_ENTRIES = 2_000


class GeneralLaws(ExactRegionLaws):
    """A small program answers from its exact laws. A large one tries laws in floats first."""

    program: GeneralProgram
    may_jump = is_affine = needs_certificate = True

    def __init__(self, program: GeneralProgram) -> None:
        self.program = program
        cached = lru_cache(max(8, _CACHED_ENTRIES // sum(program.D.shape)))
        self._optima, self._rounded_optima = cached(self._solve), cached(self._solve_in_floats)

    @cached_property
    def are_quick(self) -> bool:
        return int(np.count_nonzero(self.program.Q) + np.count_nonzero(self.program.D)) <= _MOST_EXACT_ENTRIES

    @cached_property
    def _cells(self) -> GeneralCells:
        return GeneralCells(ActiveSets(self.program))

    @cached_property
    def _starter(self) -> Starter:
        return Starter(self._cells.sets)

    @cached_property
    def _cells_without_ties(self) -> GeneralCells:
        return GeneralCells(self._cells.sets.with_ties_broken())

    def shapes(self, record: Cells) -> StatedShapes:
        return StatedShapes(self.program, record, self._solve_at)

    def _solve_at(self, point: BigIntArray) -> IntArray | bool:
        """The pattern of a cell that holds a homogeneous point. Failing that, whether the point may be feasible."""
        try:
            return self._starter.optimal_beside(self._cells_without_ties, point)
        except Infeasible as proof:
            return bool(proof.row[: len(point)] @ point >= 0)

    def optimum(self, pattern: IntArray) -> Optimum:
        """A file may hold any states, so these are not trusted."""
        if len(pattern) == self._cells.size:
            try:
                return self._optima(pattern.tobytes())
            except ZeroDivisionError:
                pass
        raise VerificationError("the states of a cell are not an active set")

    def _solve(self, key: bytes) -> Optimum:
        cells, pattern = self._cells, np.frombuffer(key, dtype=np.int8)
        return Optimum(cells.primal(pattern), cells.dual(pattern), cells.norm_dual(pattern))

    def _solve_in_floats(self, key: bytes) -> tuple[Ball, Ball] | None:
        """x and u, if floats can find them. For the least norm, no slack may vanish, so that there is no choice."""
        cells, pattern, rounded = self._cells, np.frombuffer(key, dtype=np.int8), self._starter.rounded
        law = rounded.law(cells.first(pattern)) if len(pattern) == cells.size else None
        if law is None:
            return None
        is_strict = (np.abs(law.slacks.centre) > law.slacks.radius).any(axis=1).all()
        return (rounded.primal(law), rounded.dual(law)) if is_strict or self.program.norm is None else None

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
            for solution in self._in_balls(pattern, points.in_cube()):
                found = enclosed(read, solution)
                is_good = is_accurate(found.centre, found.radius, tolerance).all(axis=1)
                if is_good.all():
                    break
        values = found.centre.copy()
        for item in np.flatnonzero(~is_good).tolist():
            point = self.program.in_cube(points.exact(item))
            values[item] = nearest(read, self.solution(pattern, Quotient(point[None], point[0])))[0]
        return values

    def _in_balls(self, pattern: IntArray, points: Ball) -> Iterator[AffineSolution]:
        """The solution from a law in floats, and then more sharply from the exact law."""
        if not self.are_quick and (rounded := self._rounded_optima(pattern.tobytes())):
            yield AffineSolution(self.program, *rounded, points)
        yield self.solution(pattern, points)

    def freedom(self, signs: IntArray, t: RationalArray) -> float:
        """The dimension of the fits Aθ with Dθ = 0 where the sign is 0 (Tibshirani and Taylor, 2012)."""
        program, sets = self.program, self._cells.sets
        is_penalised = (program.upper != program.lower).any(axis=1) | program.infinite.any(axis=1)
        held = sets.D.dense(np.flatnonzero((signs == 0) & is_penalised))
        seen = np.vstack([sets.Q.dense(np.arange(program.shown)), held])
        seen_rank = to_flint(seen).rank() if sets.flat.size else program.shown
        return float(seen_rank - to_flint(held).rank())

    def freedom_along(self, signs: IntArray) -> tuple[fmpq_poly, fmpq_poly]:
        return fmpq_poly([int(self.freedom(signs, self.program.lo))]), fmpq_poly([1])

    def least_freedoms(self, path: Path, signs: Iterable[IntArray], spans: Iterable[Interval]) -> FloatArray:
        return np.array([self.freedom(row, self.program.lo) for row in signs])

    def find_knot(self, path: Path, knot: int, bracket: Interval, start: Callable[[], Root]) -> Root:
        if knot in path.exact_knots:
            return Root.of(path.exact_knots[knot])
        position = self._cells.end(path.pattern(knot))
        return Root.of(self.program.from_cube(np.array([position]))[0])

    def is_plainly_continuous(self, before: IntArray, after: IntArray) -> bool:
        """Two minimisers have the same Qx. So they are equal if that and the rows that are tight in both fix x."""
        if self._cells.sets.is_clearly_definite:
            return True
        if self.are_quick or not all(self._rounded_optima(pattern.tobytes()) for pattern in (before, after)):
            return False
        return self._starter.rounded.law(self._cells.first(np.where(before == 0, after, before))) is not None

    def point_between(self, pattern: IntArray, clear: Interval, ends: Callable[[], tuple[Root, Root]]) -> Fraction:
        below, above = (fraction(end.lo) for end in ends())
        return point_inside(self.program, self.program.sides_between(below, above))[0]
