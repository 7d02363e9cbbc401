"""The path of a rational program that has one dimension. Its knots are algebraic numbers, and a cell may come back.

Between steps the state is a cell and a rational t, just after which that cell holds.
"""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.algebraic import Root, rational, roots_inside
from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.arithmetic.horner import horner
from pathtrace.arithmetic.polynomials import AxisLine
from pathtrace.arithmetic.rationals import fraction, nearest_float
from pathtrace.certify import shadow
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import rounding_error, upward
from pathtrace.certify.polynomials import segment_error
from pathtrace.engines.curve import kernels
from pathtrace.engines.general import pivots
from pathtrace.engines.rational.regions import RegionNames
from pathtrace.engines.rational.solving import Beyond, PointSolver
from pathtrace.enumeration.records import ExactRows, Path, PathLog, Run
from pathtrace.programs.rational_cells import RationalCell, RationalCells
from pathtrace.programs.rational_laws import Wall
from pathtrace.programs.slacks import flipped
from pathtrace.programs.tiles import Monomials, Tiles

LINE = AxisLine((rational(0),), 0)

# These only steer: the order of a series, the most by which the Hessian may swing on its tile, the narrowest tile, how
# far a tile reaches back, and the first point that is tried for a cell.
_ORDER, _SWING, _NARROWEST, _OVERLAP, _FIRST_TRY = 30, 0.3, 2.0**-40, 1 / 32, Fraction(1, 2**24)
# The ends of a bracket are sought where a slack is this many times its error.
_CLEARANCE = 1.125


def first_knot(cell: RationalCell, start: Root, stop: Root) -> Root:
    """The first point strictly between two others at which a slack changes sign, or else the second of them."""
    for slack in cell.law.slacks.values():
        found = sorted(
            root for factor in slack.turning for root in roots_inside(LINE.restricted(factor.polynomial), start, stop)
        )
        stop = found[0] if found else stop
    return stop


class _SlackSeries(NamedTuple):
    """A cell's slacks on v = middle + half · x, as `kernels.march` takes them."""

    middle: Fraction
    half: Fraction
    terms: FloatArray
    errors: FloatArray
    bends: FloatArray

    @classmethod
    def from_on(cls, cell: RationalCell, v: Fraction) -> "_SlackSeries | None":
        """On as long a tile as suits the cell, which starts a little before v. None if floats say nothing there."""
        start = nearest_float(v)
        with np.errstate(all="ignore"):
            (low,), (high,) = cell.rounded.reach
            ahead = 1 - _OVERLAP
            widest = min((start - low) / (1 / _SWING - ahead), (high - start) / (1 / _SWING + ahead), (1 - start) * 0.6)
            if not widest > _NARROWEST * start or not widest > 2.0**-200:
                return None
            tiles = Tiles(Ball.of([[start + ahead * widest]]), Ball.of([[widest]]))
            slacks = cell.rounded.on(tiles, Monomials.of(1, _ORDER)).of(cell.rounded.tables.slacks).terms[0]
            terms, radii = np.ascontiguousarray(slacks.centre.T), upward(slacks.radius.sum(axis=0))
            errors = segment_error(np.stack([terms, 0 * terms], axis=1), np.column_stack([radii, 0 * radii]), 0, 0)
        powers = np.arange(terms.shape[1])
        found = cls(
            Fraction(tiles.centres.centre.item()),
            Fraction(widest),
            terms,
            errors,
            np.abs(terms) @ (powers * (powers - 1)),
        )
        return found if np.isfinite(errors).all() and abs(found.x_at(v)) < 1 else None

    def x_at(self, v: Fraction) -> float:
        return nearest_float((v - self.middle) / self.half)

    def v_at(self, x: float) -> Fraction:
        return self.middle + self.half * Fraction(x)

    def narrowed(self, place: int, start: float, stop: float) -> tuple[Fraction, Fraction]:
        """A bracket within one that holds a single root of a slack, which falls."""
        terms, error = self.terms[place], self.errors[place]
        value, slope = horner(terms, start)
        first, last = (start - (value + side * _CLEARANCE * error) / slope for side in (-1, 1))
        first = max(first, start)
        is_proved = first < last < stop and horner(terms, first)[0] > error and horner(terms, last)[0] < -error
        return (self.v_at(first), self.v_at(last)) if is_proved else (self.v_at(start), self.v_at(stop))

    def is_positive(self, start: Fraction, stop: Fraction, but: int = -1) -> bool:
        """Whether all slacks but one are positive between two points. Rounding them may not shorten that stretch."""
        first, last = np.nextafter([self.x_at(start), self.x_at(stop)], [-np.inf, np.inf]).tolist()
        return first >= -1 and last <= 1 and kernels.positive_on(self.terms, self.errors, self.bends, first, last, but)


class LineTracer:
    """Positions v run from 0 to 1 along the domain."""

    def __init__(self, cells: RationalCells, run: Run) -> None:
        self._cells, self._run, self._program = cells, run, cells.program
        self._solver, self._names = PointSolver(cells, exact=run.exact), RegionNames(cells.program)
        (self._lo, self._hi), self._anchor = cells.program.ends, cells.program.lighter_end
        self._walls: dict[int, tuple[Fraction, Wall]] = {}
        self._series: _SlackSeries | None = None
        self._v = Fraction(0)
        self._cell = self._first_cell()
        self._log, self._regions = PathLog(self._cell.states), [self._names.of(self._cell)]

    def _t_at(self, v: Fraction) -> Fraction:
        return self._lo + v * (self._hi - self._lo)

    def path(self) -> Path:
        self._run.span = self._span
        while self._v < 1:
            self._run.steps += 1
            if self._run.exact or not self._float_step():
                self._run.fallbacks += not self._run.exact
                self._exact_step()
            self._run.found(len(self._names), float(self._v))
        path, count = self._log.path(self._anchor, np.array(self._regions)), len(self._program.central.D)
        walls = np.array([wall.multipliers[:count] for _, wall in self._walls.values()], dtype=object)
        return replace(
            path,
            signs=np.array(self._names.signs, dtype=np.int8),
            exact_knots={knot: t for knot, (t, _) in self._walls.items()},
            walls=ExactRows.of(walls) if self._walls else None,
        )

    def _span(self, regions: int) -> tuple[Fraction, Fraction]:
        """Up to the first cell of one region too many."""
        return self._log.path(self._anchor).span(self._regions.index(regions), self._lo, self._hi, from_lo=True)

    def _first_cell(self) -> RationalCell:
        """A proof of infeasibility holds up to its wall, so the search goes on from there."""
        likely: list[Beyond] = [self._solver.at((rational(self._t_at(_FIRST_TRY)),))]
        if not self._run.exact and isinstance(cell := likely[0], RationalCell) and cell.is_plain:
            self._series = _SlackSeries.from_on(cell, self._v)
            if self._series and self._series.is_positive(self._v, self._v):
                return cell
        start, self._series = Root.of(self._lo), None
        while isinstance(found := self._solver.beside(LINE, start, 1, likely, None), Wall):
            constant, slope = found.row
            if slope <= 0 or constant + slope * self._hi <= 0:
                raise pivots.nowhere_feasible(self._cells.pencil.sets)
            self._walls[-1] = Fraction(-constant, slope), found
            start = Root.of(Fraction(-constant, slope))
        self._enter(found, start)
        return found

    def _enter(self, cell: RationalCell, knot: Root) -> None:
        """Go to a rational point after a knot, before any factor of the cell's slacks vanishes."""
        point = self._solver.inside(cell, LINE, knot, 1)
        self._solver.require_unique(cell, point)
        self._v, self._series = (fraction(point[0]) - self._lo) / (self._hi - self._lo), None

    def _exact_step(self) -> None:
        """Pass the next knot, if there is one."""
        end = Root.of(self._hi)
        knot = first_knot(self._cell, Root.of(self._t_at(self._v)), end)
        beyond = None if knot is end else self._solver.beside(LINE, knot, 1, self._flips(knot), self._cell.states)
        if isinstance(beyond, RationalCell):
            self._note(beyond, float(knot.minus(self._anchor)), 0.0)
            self._enter(beyond, knot)
            return
        if beyond is not None:
            self._walls[len(self._log.knots)] = fraction(knot.lo), beyond
        self._v = Fraction(1)

    def _flips(self, knot: Root) -> Iterator[RationalCell]:
        vanishing = self._cell.law.vanishing_at(LINE, knot)
        for number, slack in self._cell.law.slacks.items():
            if any(factor in slack.powers for factor in vanishing) and (
                cell := self._cells.plain(flipped(self._cell.states, number))
            ):
                yield cell

    def _float_step(self) -> bool:
        """Go to the end of a tile, or past a knot. Returns whether floats could.

        At a knot, one slack has one root in a bracket, and the others are positive up to its end. So one row changes
        its state there. The new cell's other slacks must be positive on the whole bracket, or a second knot could hide
        in it.
        """
        cell = self._cell
        series = self._series or (_SlackSeries.from_on(cell, self._v) if cell.is_plain else None)
        if series is None:
            return False
        place, *bracket = kernels.march(series.terms, series.errors, series.bends, series.x_at(self._v))
        if place == kernels.DOUBT:
            return False
        before, after = map(series.v_at, bracket)
        if place == kernels.CLEAR or before >= 1:
            after = min(after, Fraction(1))
            shadow.check("a stretch without knots", partial(self._agrees, cell, after, after))
            self._v, self._series = after, None
            return True
        slack = int(cell.numbers[place])
        beyond = self._cells.find(flipped(cell.states, slack)) if after < 1 else None
        onward = _SlackSeries.from_on(beyond, before) if beyond else None
        if not (
            beyond and onward and onward.is_positive(before, after, int(np.searchsorted(beyond.reduced.numbers, slack)))
        ):
            return False
        beyond.is_plain = True
        first, last = series.narrowed(place, *bracket)
        shadow.check("a knot", partial(self._agrees, beyond, first, last))
        first, last = self._t_at(first), self._t_at(last)
        self._note(beyond, nearest_float((first + last) / 2 - self._anchor), upward(nearest_float((last - first) / 2)))
        self._v, self._series = after, onward
        return True

    def _agrees(self, beyond: RationalCell, before: Fraction, after: Fraction) -> bool:
        """Whether the exact step is the one that floats took."""
        end = Root.of(self._t_at(after))
        knot = first_knot(self._cell, Root.of(self._t_at(self._v)), end)
        if beyond is self._cell or knot is end:
            return beyond is self._cell and knot is end
        return (
            Root.of(self._t_at(before)) < knot
            and beyond.law.holds_beside(LINE, knot, 1)
            and first_knot(beyond, knot, end) is end
        )

    def _note(self, beyond: RationalCell, knot: float, radius: float) -> None:
        """A knot, measured from the anchor, and the cell after it."""
        self._log.add(knot, radius + rounding_error(knot, 2), self._cell.states, beyond.states)
        self._cell = beyond
        self._regions.append(self._names.of(beyond))
