"""The geometry of a general program: regions that are made of convex cells, in any dimension.

θ may jump between regions, and the cells may leave an infeasible part of the domain uncovered. Queries are answered
from balls of floats, and in integers where those leave doubt.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np
from flint import fmpq_poly

from pathtrace.arithmetic.algebraic import Root
from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.cubes import cube_walls
from pathtrace.arithmetic.matrices import to_flint
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import floats, fractions, integers, ratios
from pathtrace.arithmetic.simplex import interior_point
from pathtrace.certify import shadow
from pathtrace.certify.balls import Ball, is_accurate
from pathtrace.certify.model import rounding_error
from pathtrace.engines.general.answers import AffineSolution
from pathtrace.enumeration.mosaic import Tesserae
from pathtrace.errors import InputError, VerificationError
from pathtrace.frames.frame import Frame
from pathtrace.geometry import outlines
from pathtrace.geometry.base import AffineCell, Geometry, Interval
from pathtrace.geometry.formulas import Formula, Polynomial, affine_monomials, formula_of, polynomial
from pathtrace.programs.bases import Bases
from pathtrace.programs.points import Points
from pathtrace.programs.solutions import Numbers, Reader, enclosed, nearest

_ENTRIES_AT_ONCE = 2**22
_CACHED_ENTRIES = 2**20
# A share of a cell over which no float can tell that θ moves.
_INSTANT = Fraction(1, 2**64)


class CellLaw(NamedTuple):
    """x, the dual u, and the dual v of the program for the least norm: integers on the cube, and a denominator."""

    x: tuple[Array, int]
    u: tuple[Array, int]
    v: tuple[Array, int]


class Mosaic(Geometry):
    record: Tesserae
    may_jump = True

    def __init__(self, frame: Frame, record: Tesserae) -> None:
        super().__init__(frame, record)
        self.region_count, self.cell_count = len(record.patterns), len(record.states)
        self._starts = np.searchsorted(record.contacts[:, 0], np.arange(self.cell_count + 1))
        self._first_cells = np.unique(record.regions, return_index=True)[1]
        self.law = lru_cache(max(8, _CACHED_ENTRIES // sum(self.program.D.shape)))(self._law)
        cells, planes, _, others = record.contacts.T
        self.wall_count = len(np.unique(planes[others < 0]))
        pairs = record.regions[np.column_stack([cells, np.maximum(others, 0)])]
        order = np.arange(len(pairs)) if frame.dimension == 1 else np.lexsort(pairs.T[::-1])
        self._crossings, self._contact_pairs = order[((others >= 0) & (pairs[:, 0] < pairs[:, 1]))[order]], pairs
        self.boundary_count = len(np.unique(planes[self._crossings]))
        if frame.dimension == 1:
            self.origin = self.program.lighter_end

    @cached_property
    def _boundaries(self) -> list[list[int]]:
        """The contacts on each boundary. Boundaries go by their least pair of regions, or along a line in order."""
        found = defaultdict(list)
        for contact in self._crossings.tolist():
            found[self.record.contacts[contact, 1]].append(contact)
        return list(found.values())

    # Cells

    @cached_property
    def _bases(self) -> Bases:
        return Bases(self.program)

    def _law(self, cell: int) -> CellLaw:
        bases = self._bases
        states, later = np.split(self.record.states[cell], [len(bases.first)])
        try:
            if len(states) != len(bases.first):
                raise ZeroDivisionError
            law = bases.law(states)
            if self.program.norm is None or bases.is_isolated(states):
                return CellLaw(bases.primal(law), dual := bases.dual(law), (0 * dual[0], 1))
            second = bases.among_minimisers(states)
            least = second.law(np.append(later, second.first[len(later) :]))
        except ZeroDivisionError:
            raise VerificationError(f"a cell of region {self.record.regions[cell]} has no basis") from None
        v, unit = second.dual(least)
        return CellLaw(second.primal(least), bases.dual(law), (v[: len(later)], unit))

    def theta_law(self, cell: int) -> tuple[Array, int]:
        """θ on a cell, as integers on (1, v) for v in the unit cube, and their denominator."""
        x, denominator = self.law(cell).x
        return x[: self.program.shown], denominator

    def facets(self, cell: int) -> tuple[Array, list[list[int]]]:
        """Rows on (1, v) that are positive inside a cell, one for each facet inside the cube, and what each faces."""
        found = defaultdict(list)
        for _, plane, sign, other in self.record.contacts[self._starts[cell] : self._starts[cell + 1]].tolist():
            found[plane, sign].append(other)
        rows = np.array([self.record.planes[plane] * sign for plane, sign in found], dtype=object)
        return rows.reshape(-1, self.frame.dimension + 1), list(found.values())

    @cached_property
    def _to_cube(self) -> tuple[Array, int]:
        """(1, v) = matrix @ (1, t) / denominator."""
        return integers(self.frame.to_cube)

    def _from_cube(self, points: Array | Fraction) -> Array:
        return self.frame.lo + points * (self.frame.hi - self.frame.lo)

    def affine_cells(self, chosen: Iterable[int] | None = None) -> Iterator[AffineCell]:
        for cell in range(self.cell_count) if chosen is None else chosen:
            theta, denominator = self.theta_law(cell)
            yield AffineCell(cell, int(self.record.regions[cell]), self.facets(cell)[0], Quotient(theta.T, denominator))

    # Regions and boundaries

    def freedom(self, region: int, t: Array) -> float:
        """The dimension of the fits Aθ with Dθ = 0 where the pattern is 0 (Tibshirani and Taylor, 2012)."""
        program, bases = self.program, self._bases
        is_penalised = (program.upper != program.lower).any(axis=1) | program.infinite.any(axis=1)
        held = bases.D.dense(np.flatnonzero((self.pattern(region) == 0) & is_penalised))
        seen = np.vstack([bases.Q.dense(range(program.shown)), held])
        return float((to_flint(seen).rank() if bases.flat.size else program.shown) - to_flint(held).rank())

    def freedom_along(self, region: int) -> tuple[fmpq_poly, fmpq_poly]:
        return fmpq_poly([int(self.freedom(region, self.frame.lo))]), fmpq_poly([1])

    def pattern(self, region: int) -> Array:
        """Where a region is a formula, the signs of θ at its interior point, or failing that just beside it."""
        if self.program.signed is not None:
            return self.record.patterns[region]
        theta = self.theta_law(self._first_cells[region])[0]
        point = self._to_cube[0] @ integers(np.append(1, self.interior(region)))[0]
        values = np.column_stack([theta @ point, theta[:, 1:]])
        return np.sign(values[np.arange(len(values)), (values != 0).argmax(axis=1)]).astype(np.int8)

    @cached_property
    def pairs(self) -> Array:
        codes = np.unique(self._contact_pairs[self._crossings] @ [self.region_count, 1])
        return np.column_stack(np.divmod(codes, self.region_count))

    def pairs_on(self, boundary: int) -> Array:
        return np.unique(self._contact_pairs[self._boundaries[boundary]], axis=0)

    def formula(self, region: int) -> Formula:
        (theta, denominator), (matrix, unit) = self.theta_law(self._first_cells[region]), self._to_cube
        rows = [*map(tuple, (theta @ matrix).tolist()), (denominator * unit,)]
        return formula_of(affine_monomials(self.frame.dimension), rows, self.frame.names)

    def equation(self, boundary: int) -> tuple[Polynomial, Root | None]:
        row = self.record.planes[self.record.contacts[self._boundaries[boundary][0], 1]] @ self._to_cube[0]
        terms = polynomial(
            affine_monomials(self.frame.dimension), row // np.gcd.reduce(row) * np.sign(row[1:][row[1:] != 0][0])
        )
        return terms, Root.of(Fraction(-row[0], row[1])) if self.frame.dimension == 1 else None

    def level(self, boundary: int) -> Interval | None:
        return (self._exact_knots[boundary],) * 2 if self.frame.dimension == 1 else None

    def interior(self, region: int) -> Array:
        rows = np.vstack(
            [self.facets(self._first_cells[region])[0], np.array(cube_walls(self.frame.dimension), object)]
        )
        sizes = np.array([max(map(abs, row[1:])).bit_length() for row in rows], dtype=object)
        if (deepest := interior_point(rows << (max(sizes) - sizes)[:, None], deepest=True)) is None:
            raise VerificationError(f"region {region} has no interior")
        centre = self._from_cube(deepest)
        if np.isfinite(floats(centre)).all():
            short = fractions(floats(centre))
            if (rows @ (self._to_cube[0] @ integers(np.append(1, short))[0]) > 0).all():
                return short
        return centre

    # Points

    def _enclosed(self, points: Points) -> Ball:
        """Each point in the cube, as (1, v)."""
        v = points.offsets(self.frame.lo) * Ball.of(1 / (self.frame.hi - self.frame.lo))
        return Ball(np.insert(v.centre, 0, 1, axis=1), np.insert(v.radius, 0, 0, axis=1))

    def _homogeneous(self, points: Points, item: int) -> Array:
        """One point in the cube, as integers."""
        return self._to_cube[0] @ integers(np.append(1, points.exact(item)))[0]

    @cached_property
    def _sides(self) -> Array:
        return self.record.planes[self.record.contacts[:, 1]] * self.record.contacts[:, 2:3].astype(object)

    @cached_property
    def _enclosed_sides(self) -> Ball:
        """A column for each contact, scaled by a power of two."""
        sizes = np.array([max(map(abs, side)).bit_length() for side in self._sides], dtype=int)
        centre = ratios(self._sides, 1, -sizes[:, None])
        return Ball(centre.T, np.where(self._sides == 0, 0, rounding_error(centre, 1)).T)

    def _cells_at(self, points: Points) -> Array:
        """For each point, a cell of the first region whose closure holds it, or −1."""
        cells, certain = np.zeros(len(points), dtype=int), np.ones(len(points), dtype=bool)
        if len(self._sides):
            batch = 1 + _ENTRIES_AT_ONCE // len(self._sides)
            for chosen in (slice(start, start + batch) for start in range(0, len(points), batch)):
                with np.errstate(all="ignore"):
                    ends = (self._enclosed(points[chosen]) @ self._enclosed_sides).ends
                least_depths, most_depths = np.minimum.reduceat(ends, self._starts[:-1], axis=2)
                is_in_none = most_depths.max(axis=1) < 0
                cells[chosen] = np.where(is_in_none, -1, least_depths.argmax(axis=1))
                certain[chosen] = is_in_none | (least_depths.max(axis=1) > 0)
        for item in np.flatnonzero(~certain).tolist():
            cells[item] = self._exact_cell(points, item)
        shadow.check(
            "the cell at a point", lambda: [self._exact_cell(points, k) for k in range(len(points))] == list(cells)
        )
        return cells

    def _exact_cell(self, points: Points, item: int) -> int:
        if self.frame.dimension == 1:
            return self._cell_on_line(points.exact(item)[0])
        return self._first_cell_holding(self._homogeneous(points, item))

    def _first_cell_holding(self, point: Array) -> int:
        owners, planes, signs, _ = self.record.contacts.T
        beyond = np.sign(self.record.planes @ point).astype(int)[planes] == -signs
        holding = np.setdiff1d(np.arange(self.cell_count), owners[beyond])
        return int(holding[self.record.regions[holding].argmin()]) if len(holding) else -1

    def _cell_on_line(self, t: Fraction) -> int:
        place = bisect_left(self._ends, t)
        holding = [cell for cell in (place - 1, place) if 0 <= cell < self.cell_count and self._ends[cell] <= t]
        return min(holding, key=self.record.regions.__getitem__, default=-1)

    def covers(self, points: Array) -> Array:
        return self._cells_at(Points.at(self.program, points)) >= 0 if self.wall_count else super().covers(points)

    def _feasible_cells(self, points: Points) -> Array:
        if ((cells := self._cells_at(points)) < 0).any():
            alpha = floats(self.frame.exact_alpha(points.exact(int((cells < 0).argmax()))))
            raise InputError(f"the program is infeasible at alpha = {alpha}")
        return cells

    def locate(self, points: Points) -> Array:
        return self.record.regions[self._feasible_cells(points)]

    def answer(self, points: Points, read: Reader, tolerance: float) -> Array:
        cells = self._feasible_cells(points)
        order = np.argsort(cells, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(cells[order])) + 1)
        with np.errstate(all="ignore"):
            found = [
                self._answer_on(int(cells[items].max(initial=0)), points[items], read, tolerance) for items in groups
            ]
        return np.concatenate(found)[np.argsort(order)] + 0.0

    def _answer_on(self, cell: int, points: Points, read: Reader, tolerance: float) -> Array:
        solution = partial(self.solution_on, cell)
        found = enclosed(read, solution(self._enclosed(points)))
        values = found.centre.copy()
        for item in np.flatnonzero(~is_accurate(found.centre, found.radius, tolerance).all(axis=1)).tolist():
            point = self._homogeneous(points, item)
            values[item] = nearest(read, solution(Quotient(point[None], point[0])))[0]
        return values

    def solution_on(self, cell: int, points: Numbers) -> AffineSolution:
        """A cell's solution at rows (1, v), which may lie outside it."""
        x, u, _ = self.law(cell)
        return AffineSolution(self.program, Quotient(*x), Quotient(*u), points)

    # One dimension

    @cached_property
    def _ends(self) -> list[Fraction]:
        """The t at which each cell starts, and at which the last one stops."""
        if self.frame.dimension != 1:
            self.refuse_dimension("knots and pieces belong to one dimension")
        ends = [self.frame.lo[0]] * self.cell_count + [self.frame.hi[0]]
        for cell, (constant, slope) in zip(self.record.contacts[:, 0].tolist(), self._sides, strict=True):
            ends[cell + (slope < 0)] = self._from_cube(Fraction(-constant, slope))[0]
        return ends

    @cached_property
    def _changes(self) -> Array:
        """The cells that start a piece."""
        return np.flatnonzero(np.diff(self.record.regions, prepend=-1))

    @cached_property
    def _exact_knots(self) -> Array:
        return np.array(self._ends, dtype=object)[self._changes[1:]]

    def exact_knot(self, index: int) -> Root:
        return Root.of(self._ends[np.append(self._changes, self.cell_count)[index + 1]])

    @property
    def extent(self) -> Interval:
        return self._ends[0], self._ends[-1]

    @cached_property
    def jumps(self) -> list[Interval]:
        found = []
        for cell in self._changes[1:].tolist():
            (before, below), (after, above) = self.theta_law(cell - 1), self.theta_law(cell)
            start, knot, stop = self._ends[cell - 1 : cell + 2]
            if ((before * above - after * below) @ self._to_cube[0] @ [knot.denominator, knot.numerator]).any():
                found.append((knot - (knot - start) * _INSTANT, knot + (stop - knot) * _INSTANT))
        return found

    @property
    def knots(self) -> Array:
        return floats(self._exact_knots)

    @property
    def offsets(self) -> Array:
        return floats(self._exact_knots - self.origin)

    @cached_property
    def piece_regions(self) -> Array:
        return self.record.regions[self._changes] if self.frame.dimension == 1 else super().piece_regions

    # Two dimensions

    @cached_property
    def _edges(self) -> list[outlines.Edges]:
        return [outlines.edges_of(self.facets(cell)[0]) for cell in range(self.cell_count)]

    def _shared(self, contact: int) -> outlines.Stroke:
        """The part of a cell's edge that a contact takes up."""
        (cell, _, _, other), side = self.record.contacts[contact], self._sides[contact]
        edge = self._edges[cell][tuple(side)]
        return edge if other < 0 else outlines.overlap(edge, self._edges[other][tuple(-side)])

    def polygons(self, region: int) -> list[Array]:
        """A region that has a hole is given in convex parts."""
        if self.frame.dimension != 2:
            return super().polygons(region)
        cells, walls = np.flatnonzero(self.record.regions == region).tolist(), cube_walls(2)
        strokes = [edge for cell in cells for side, edge in self._edges[cell].items() if side in walls]
        for contact in (contact for cell in cells for contact in range(self._starts[cell], self._starts[cell + 1])):
            if self.record.contacts[contact, 3] < 0 or self._contact_pairs[contact, 1] != region:
                strokes.append(self._shared(contact))
        loops = outlines.loops(strokes) or [[start for start, _ in self._edges[cell].values()] for cell in cells]
        return [floats(self._from_cube(np.array(loop))) for loop in loops]

    def polylines(self, boundary: int) -> list[Array]:
        if self.frame.dimension != 2:
            return super().polylines(boundary)
        strokes = outlines.joined([self._shared(contact) for contact in self._boundaries[boundary]])
        return [floats(self._from_cube(np.array(stroke))) for stroke in strokes]
