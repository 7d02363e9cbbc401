"""The laws of a program with weights in its Hessian: x and its dual are rational on each cell."""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property, partial

import numpy as np

from pathtrace.arithmetic.algebraic import Root, rational, short_between, sign
from pathtrace.arithmetic.arrays import FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.matrices import to_flint
from pathtrace.arithmetic.polynomials import Point, Ratios, whole_terms
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import floats, fraction, fractions
from pathtrace.certify.balls import Ball, is_accurate
from pathtrace.engines.rational.line import LINE, first_knot
from pathtrace.engines.rational.solving import PointSolver
from pathtrace.enumeration.records import Cells, Path
from pathtrace.errors import InputError, VerificationError
from pathtrace.geometry.answers import Interval, RationalOptimum
from pathtrace.geometry.formulas import Formula, Polynomial
from pathtrace.geometry.laws.base import ExactRegionLaws
from pathtrace.geometry.shapes.surfaces import SurfaceShapes
from pathtrace.programs.active_sets import IDLE
from pathtrace.programs.general_solutions import PointSolution
from pathtrace.programs.points import Batch, Points
from pathtrace.programs.rational import RationalProgram
from pathtrace.programs.rational_cells import RationalCell, RationalCells
from pathtrace.programs.rational_laws import leading_term
from pathtrace.programs.solutions import Reader, enclosed, nearest
from pathtrace.programs.tiles import Tiles


class RationalLaws(ExactRegionLaws):
    program: RationalProgram
    needs_certificate = True

    def __init__(self, program: RationalProgram) -> None:
        self.program, self._cells = program, RationalCells(program)
        self.may_jump = self._cells.may_jump

    def cell(self, pattern: IntArray) -> RationalCell:
        """A file may hold any states, so these are not trusted."""
        try:
            if np.array_equal(pattern == IDLE, self._cells.pencil.sets.first == IDLE):
                cell = self._cells.of(pattern)
                if cell.is_plain or cell.law:
                    return cell
        except ZeroDivisionError:
            pass
        raise VerificationError("the states of a cell are not an active set")

    @cached_property
    def _solver(self) -> PointSolver:
        return PointSolver(self._cells, exact=True)

    @cached_property
    def _target(self) -> Point:
        """A point inside the feasible part."""
        may_be_infeasible = self.program.central.e[self.program.central.infinite.any(axis=1), 1:].any()
        return self._solver.first_cell()[1] if may_be_infeasible else self.program.centre

    def inwards(self, point: Point) -> list[Point]:
        """Directions along which ever smaller steps from a point lead into the feasible part, and onto no boundary."""
        towards = tuple(target - start for target, start in zip(self._target, point, strict=True))
        return [towards, *(tuple(map(rational, row)) for row in np.eye(len(point)))]

    def shapes(self, record: Cells) -> SurfaceShapes:
        return SurfaceShapes(self._cells, record, self.cell, self.inwards)

    def formula(self, pattern: IntArray, names: Sequence[str]) -> Formula:
        numerators, denominator = self.cell(pattern).law.theta
        return Formula(tuple(map(whole_terms, numerators)), whole_terms(denominator), names)

    def rational_optimum(self, pattern: IntArray) -> RationalOptimum:
        law = self.cell(pattern).law
        return RationalOptimum(law.x, law.u, law.norm_dual)

    def on_tiles(self, pattern: IntArray, tiles: Tiles) -> tuple[Ball, Ball]:
        linear, _ = self.cell(pattern).on(tiles, with_theta=True)
        return linear[..., : -self.program.central.shown], linear[..., -self.program.central.shown :]

    def leading(self, terms: Polynomial) -> tuple[int, ...]:
        return max(terms, key=lambda powers: (sum(powers), powers))

    def degree(self, patterns: Iterable[IntArray]) -> int:
        """Each polynomial is a minor of a matrix that is affine in t, so the rank of its slopes bounds the degree.

        Where variables that θ does not show raise that bound past d + 1, the laws themselves are looked at.
        """
        central, slopes = self.program.central, np.vstack(list(self.program.hessians.numerators[1:]))
        loads_vary = any(table[:, 1:].any() for table in (central.c, central.e, central.upper, central.lower))
        bound = int(to_flint(slopes[(slopes != 0).any(axis=1)]).rank()) + loads_vary
        if bound <= central.shown + 1:
            return bound
        laws = [self.cell(pattern).law for pattern in patterns]
        of_formulas = (
            int(one.total_degree()) for law in laws for one in (*law.theta.numerators, law.theta.denominator)
        )
        return max(central.shown + 1, *of_formulas, *(factor.degree for law in laws for factor in law.factors))

    def objective_degree(self, degree: int) -> int:
        return degree + 1

    def signs(self, stated: IntArray, pattern: IntArray, interior: Callable[[], RationalArray]) -> IntArray:
        """Where a region is a formula, the signs of θ at its interior point, or failing that just beside it."""
        if self.program.central.signed is not None:
            return stated
        cell, point, shown = self.cell(pattern), tuple(map(rational, interior())), self.program.central.shown
        signs = np.sign(self._exactly(cell, point, "x").numerators[0, :shown]).astype(np.int8)
        for entry in np.flatnonzero((signs == 0) & (cell.reduced.x.numerators[0, :shown] != 0).any(axis=1)).tolist():
            _, term = leading_term(cell.law.theta.numerators[entry], point, self.inwards(point))
            signs[entry] = sign(term)
        return signs

    # Queries

    def answer(self, points: Points, batches: Iterable[Batch], read: Reader, tolerance: float) -> FloatArray:
        """Each batch has one pattern."""
        order, values = [], []
        for items, (pattern,) in batches:
            cell = self.cell(pattern)
            for some in cell.batches(np.ones(len(items), dtype=bool), 1) or [items]:
                order.append(items[some])
                values.append(self._answer_on(cell, points[items[some]], read, tolerance))
        return np.concatenate(values)[np.argsort(np.concatenate(order))] + 0.0

    def _answer_on(self, cell: RationalCell, points: Points, read: Reader, tolerance: float) -> FloatArray:
        """From balls of floats, and exactly where those are not accurate enough."""
        with np.errstate(all="ignore"):
            on_cube = points.in_cube()
            t = on_cube @ Ball.of(self.program.cube)
            found = enclosed(read, PointSolution(self.program, t, lambda name: cell.values_at(on_cube[:, 1:], name)))
            is_good = is_accurate(found.centre, found.radius, tolerance).all(axis=1)
        values = found.centre.copy()
        for item in np.flatnonzero(~is_good).tolist():
            exact = points.exact(item)
            find = partial(self._exactly, cell, tuple(map(rational, exact)))
            values[item] = nearest(read, PointSolution(self.program, Quotient.of([[1, *exact]]), find))[0]
        return values

    def _exactly(self, cell: RationalCell, point: Point, name: str) -> Quotient:
        """x or u at one point, as a row."""
        try:
            if cell.is_plain:
                return self._cells.pencil.solution_at(cell.states, point)[name][None]
        except ZeroDivisionError:
            pass
        return Quotient.of([self._limits(getattr(cell.law, name), point)])

    def _limits(self, ratios: Ratios, point: Point) -> list[Fraction]:
        """Their values. Where the Hessian is singular, on the rim, they are the limits from inside."""
        if bottom := ratios.denominator(*point):
            return [fraction(top(*point) / bottom) for top in ratios.numerators]
        directions = self.inwards(point)
        order, bottom = leading_term(ratios.denominator, point, directions)
        tops = [leading_term(top, point, directions) for top in ratios.numerators]
        if any(term and powers < order for powers, term in tops):
            where = floats(fractions(point))
            raise InputError(f"the solution grows without bound towards t = {where}, where the Hessian is singular")
        return [fraction(term / bottom) if powers == order else Fraction(0) for powers, term in tops]

    # Along a line

    def find_knot(self, path: Path, knot: int, bracket: Interval, start: Callable[[], Root]) -> Root:
        found = first_knot(self.cell(path.pattern(knot)), start(), Root.of(self.program.hi[0]))
        if Root.of(bracket[1]) < found:
            raise VerificationError(f"knot {knot} is not where it is said to be")
        return found

    def cell_beside(self, path: Path, knot: int, point: Points) -> int | None:
        """One exact solve at the point costs far less than a law."""
        t = tuple(map(rational, point.exact(0)))
        return next(
            (cell for cell in (knot, knot + 1) if self.cell(path.pattern(cell)).is_strictly_optimal_at(t)), None
        )

    def point_between(self, pattern: IntArray, clear: Interval, ends: Callable[[], tuple[Root, Root]]) -> Fraction:
        cell = self.cell(pattern)
        if clear[0] < clear[1] and cell.is_strictly_optimal_at((rational(middle := short_between(*clear)),)):
            return middle
        return fraction(self._solver.inside(cell, LINE, ends()[0], 1)[0])

    def is_plainly_continuous(self, before: IntArray, after: IntArray) -> bool:
        """Two plain cells that differ in one row have one solution where they meet."""
        are_plain = self.cell(before).is_plain and self.cell(after).is_plain
        return not self.may_jump or (are_plain and np.abs(before - after).sum() == 1)

    def jumps_between(self, before: IntArray, after: IntArray, knot: Root) -> bool:
        left, right = (self.cell(pattern).law.theta for pattern in (before, after))
        gaps = (
            one * right.denominator - other * left.denominator
            for one, other in zip(left.numerators, right.numerators, strict=True)
        )
        return not all(knot.is_root_of(LINE.restricted(gap)) for gap in gaps if gap)
