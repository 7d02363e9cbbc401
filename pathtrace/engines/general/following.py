"""The cells of a general program along a line, each from the last. A *position* runs from 0 to 1.

Floats take every step that they can prove. The exact step takes one cell, and hands the next back to them.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.certify import shadow
from pathtrace.certify.balls import Ball
from pathtrace.engines.general import line_kernels, pivots
from pathtrace.engines.general.formulas import FormulaProbe
from pathtrace.engines.general.line_kernels import FINISHED, FULL
from pathtrace.programs.active_sets import ActiveSets
from pathtrace.programs.general_cells import GeneralCells
from pathtrace.programs.rounded_sets import RoundedSets

# How many cells one call of the kernel may log. It starts with few, in case it is interpreted.
_FEWEST_CELLS, _MOST_CELLS = 4, 256


class Leg(NamedTuple):
    """Cells that follow each other: several that floats have proved, or one of the exact step's."""

    patterns: IntArray
    knots: Ball
    """The position at which each ends, less the floats' anchor. This and `formulas` are NaN for the exact step."""
    formulas: Ball
    end: Fraction | None
    """The position at which the last one ends, if that is known exactly."""

    @property
    def is_proved(self) -> bool:
        return bool(np.isfinite(self.knots.centre[0]))


class FloatLine:
    """The float step. It measures from one end of the line, the anchor, and so tells apart knots that crowd there."""

    def __init__(self, line: ActiveSets, rounded: RoundedSets, anchor: int) -> None:
        columns = np.array([[1, 0], [anchor, 1]], dtype=object)
        self.anchor, self._rounded = anchor, rounded.of(line.with_loads(line.loads.times(columns)))
        self.probe = FormulaProbe(line.program, self._rounded, columns)
        self._system = self._rounded.system()
        entries, rows = line.D.shape[::-1]
        self._room = np.empty((2, 2 * rows + 1)), np.empty(entries + rows, np.int8), np.empty(entries, bool)

    def is_optimal_at_start(self, states: IntArray) -> bool:
        """Whether all slacks are proved positive at position 0."""
        law = self._rounded.law(states)
        if law is None:
            return False
        with np.errstate(all="ignore"):
            least, _ = (law.slacks @ Ball.of([1, -self.anchor])).ends
        return bool((least > 0).all())

    def follow(self, states: IntArray) -> Iterator[Leg]:
        """From an active set that is optimal just after the last knot. It is changed to the first that is in doubt."""
        status, room = FULL, _FEWEST_CELLS
        while status == FULL:
            cells, (knots, formulas) = np.empty((room, len(states)), np.int8), np.empty((2, room, 2))
            given = self._rounded.program, self._system, self.probe.weights, states, 1.0 - self.anchor
            count, status = line_kernels.follow(*given, cells, knots, formulas, *self._room)
            if count:
                end = Fraction(1) if status == FINISHED else None
                yield Leg(cells[:count], Ball(*knots[:count].T), Ball(*formulas[:count].T), end)
            room = min(2 * room, _MOST_CELLS)


def legs(
    cells: GeneralCells,
    pattern: IntArray,
    floats: FloatLine | None,
    solve: Callable[[GeneralCells, IntArray, pivots.Probe], IntArray] = pivots.optimal_pattern,
) -> Iterator[Leg]:
    """All cells up to position 1, from one that is optimal just after some position. Raises what `solve` does."""
    unknown = Ball(*np.full((2, 1), np.nan))
    while True:
        if floats is not None and not cells.has_later_states(pattern):
            states = cells.first(pattern).copy()
            for leg in floats.follow(states):
                yield leg._replace(patterns=cells.pattern(leg.patterns))
                if leg.end:
                    return
            pattern = cells.pattern(states)
        end = cells.end(pattern)
        yield Leg(pattern[None], unknown, unknown, end)
        if end == 1:
            return
        pattern = solve(cells, pattern, pivots.just_after(end))


def check_leg(cells: GeneralCells, leg: Leg, anchor: int, previous: IntArray | None) -> None:
    """In shadow mode, the exact step must lead from the previous cell to the same ones, and end them as floats do."""

    def agrees() -> bool:
        last = previous
        for pattern, knot, radius in zip(leg.patterns, leg.knots.centre, leg.knots.radius, strict=True):
            true = pattern if last is None else pivots.optimal_pattern(cells, last, pivots.just_after(cells.end(last)))
            is_near = not leg.is_proved or abs(cells.end(pattern) - anchor - Fraction(knot)) <= radius
            if not is_near or (true != pattern).any():
                return False
            last = pattern
        return True

    shadow.check("the cells of a path", agrees)
