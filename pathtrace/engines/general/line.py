"""The path of a general program that has one dimension. Positions run from whichever end the search starts at."""

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.arithmetic.cubes import primitive
from pathtrace.certify.balls import Ball
from pathtrace.engines.general import pivots
from pathtrace.engines.general.following import FloatLine, Leg, check_leg, legs
from pathtrace.engines.general.pivots import Infeasible
from pathtrace.engines.general.regions import Regions
from pathtrace.engines.general.starting import Starter
from pathtrace.enumeration.records import ExactRows, Path, Run
from pathtrace.programs.active_sets import ActiveSets
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.general_cells import GeneralCells
from pathtrace.programs.rounded_sets import RoundedSets

# The homogeneous points at which a line starts and stops.
_START, _STOP = np.array([[1, 0], [1, 1]], dtype=object)


class _Entrance(NamedTuple):
    """The position at which a line becomes feasible, a pattern there, and the proof that it is not before."""

    position: Fraction
    pattern: IntArray
    wall: Infeasible | None


def follow_line(sets: ActiveSets, run: Run) -> Path:
    """Walk from the end at which the first guess is nearer to optimal."""
    return _Line(sets, run).path()


class _Line:
    def __init__(self, sets: ActiveSets, run: Run) -> None:
        program, starter = sets.program, Starter(sets, exact=run.exact)
        self._program, self._run = program, run
        self._is_backwards = starter.violations(_STOP) < starter.violations(_START)
        self._start, self._stop = reversed(program.ends) if self._is_backwards else program.ends
        self._anchor = int(_quieter_end(program, starter.rounded) == self._stop)
        line = sets.with_loads(sets.loads.times(pivots.MIRROR)) if self._is_backwards else sets
        self._cells = GeneralCells(line)
        self._floats = None if run.exact else FloatLine(line, starter.rounded, self._anchor)
        self._regions = Regions.of(self._cells, self._floats.probe if self._floats else None)
        guess = starter.nearly_optimal(_STOP if self._is_backwards else _START)
        self._entrance = _entrance(self._cells, guess, self._floats)
        self._legs: list[Leg] = []

    def path(self) -> Path:
        self._run.span, last_wall = self._span, None
        try:
            for leg in legs(self._cells, self._entrance.pattern, self._floats):
                self._take(leg)
        except Infeasible as proof:
            last_wall = proof

        in_order = slice(None, None, -1 if self._is_backwards else 1)
        patterns = np.vstack([leg.patterns for leg in self._legs])[in_order]
        knots, exact = self._knots()
        if self._is_backwards:
            exact = {len(patterns) - 2 - knot: t for knot, t in exact.items()}
        path = Path.through(patterns, self._program.lighter_end, exact, knots[:-1][in_order])
        proofs = [wall for wall in [self._entrance.wall, last_wall][in_order] if wall is not None]
        walls = np.array([primitive(proof.multipliers[: len(self._program.D)]) for proof in proofs], dtype=object)
        regions, signs = self._regions.numbered(in_order)
        return replace(path, regions=regions, signs=signs, walls=ExactRows.of(walls) if proofs else None)

    def _take(self, leg: Leg) -> None:
        run, count = self._run, len(leg.patterns)
        if self._floats is not None:
            previous = self._legs[-1].patterns[-1] if self._legs else None
            check_leg(self._cells, leg, self._anchor, previous)
        if not leg.is_proved:
            self._regions.settle(leg.patterns[0])
            run.fallbacks += not run.exact
        self._regions.add(leg.patterns, np.full(count, leg.is_proved), leg.formulas)
        self._legs.append(leg)
        run.steps += count
        run.found(self._regions.count(run.max_regions), float(leg.end or leg.knots.centre[-1] + self._anchor))

    def _knots(self) -> tuple[Ball, dict[int, Fraction]]:
        """Where each cell so far ends: balls around t less the lighter end, and t itself for those that are exact."""
        length = self._stop - self._start
        centres, radii = np.hstack([(leg.knots.centre, leg.knots.radius) for leg in self._legs])
        with np.errstate(all="ignore"):
            rounded = Ball(centres, radii) * Ball.of(length)
            if shift := self._start + self._anchor * length - self._program.lighter_end:
                rounded += Ball.of(shift)
        lasts = np.cumsum([len(leg.patterns) for leg in self._legs]) - 1
        ends = zip(lasts.tolist(), (leg.end for leg in self._legs), strict=True)
        positions = {-1: self._entrance.position} | {cell: end for cell, end in ends if end}
        return rounded, {cell: self._start + position * length for cell, position in positions.items()}

    def _span(self, pieces: int) -> tuple[Fraction, Fraction]:
        """Up to the first cell of one region too many."""
        regions, _ = self._regions.numbered(slice(None))
        last = np.vstack([leg.patterns for leg in self._legs])[(regions >= pieces).argmax() - 1]
        reached = self._start + self._cells.end(last) * (self._stop - self._start)
        return min(self._start, reached), max(self._start, reached)


def _quieter_end(program: GeneralProgram, rounded: RoundedSets) -> Fraction:
    """The t at which the slopes are least or, if they do not vary, the other loads. Floats lose least from there."""
    c, e, slopes = (table[:, :2] for table in (rounded.program.c, rounded.program.e, rounded.program.slopes))
    if slopes[:, 1].any():
        return program.lighter_end
    return program.ends[int(np.abs(np.vstack([c, e]).cumsum(axis=1)).sum(axis=0).argmin())]


def first_departure(program: GeneralProgram) -> Fraction:
    """The position up to which Dx − e stays 0."""
    line = ActiveSets(program)
    cells = GeneralCells(line, first_only=True)
    position, first, _ = _entrance(cells, Starter(line).nearly_optimal(_START), None)
    for leg in legs(cells, first, None):
        if (line.law(leg.patterns[0]).r[: len(program.D)] != 0).any():
            break
        position = leg.end or position
    return position


def _entrance(cells: GeneralCells, guess: IntArray, floats: FloatLine | None) -> _Entrance:
    """A proof of infeasibility holds up to the zero of its row, so the search goes on from there."""
    position, pattern, wall = Fraction(0), cells.pattern(guess), None
    if floats is not None and floats.is_optimal_at_start(guess):
        return _Entrance(position, pattern, wall)
    while True:
        try:
            return _Entrance(position, pivots.optimal_pattern(cells, pattern, pivots.just_after(position)), wall)
        except Infeasible as proof:
            constant, slope = proof.row
            if constant + slope <= 0 or slope <= 0:
                raise pivots.nowhere_feasible(cells.sets) from None
            position, wall = Fraction(-constant, slope), proof
