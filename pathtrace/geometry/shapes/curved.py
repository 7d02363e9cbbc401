"""The curved regions of the elastic net's plane: their equations, interior points and outlines.

At each ρ a region is an interval of weights, its *section*, whose ends lie on the true curves. An outline has a
section at a proven point of every boundary, so that no part is missed, and on both sides of every vertex.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from flint import fmpq

from pathtrace.arithmetic.algebraic import Root, between, rational, short_between
from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.rationals import floats, fraction, nearest_float
from pathtrace.certify.model import guarded
from pathtrace.engines.plane.sweep import Sweep
from pathtrace.enumeration.records import Cells
from pathtrace.enumeration.verdicts import DOUBT, YES
from pathtrace.geometry.answers import Equation, Interval
from pathtrace.geometry.formulas import in_plane
from pathtrace.geometry.shapes.box import BoxShapes
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import CurvedLaws

# The rows of an array of sections. The last two name the slacks at the two ends.
RHO, LOWER, UPPER, BELOW, ABOVE = range(5)
_WALL, _EMPTY = -1, -2
_SECTIONS_A_SLAB = 9
_MAGNIFICATION = 2**24
# Exact sections stay just inside a slab, whose edge may be the singular ρ = 0.
_EDGE = 1 - 2.0**-40


class _Section(NamedTuple):
    """The weights between which a region lies at one ρ, exactly, and the slacks that vanish at those ends."""

    lower: fmpq
    upper: fmpq
    below: int
    above: int


class CurvedShapes(BoxShapes):
    def __init__(self, program: BoxProgram, record: Cells) -> None:
        super().__init__(program, record)
        self._walls = floats([program.lo[0], program.hi[0]])
        self._known_parts: dict[int, list[FloatArray]] = {}
        self._doubtful: set[bytes] = set()

    @cached_property
    def sweep(self) -> Sweep:
        return Sweep(self.program)

    @cached_property
    def _laws(self) -> CurvedLaws:
        return CurvedLaws(self.program)

    @cached_property
    def _edges(self) -> FloatArray:
        return floats(np.array(self.sweep.slabs))

    def equation(self, contact: int) -> Equation:
        if (line := self.record.lines.get(contact)) is not None:
            return Equation(in_plane(line.polynomial.coeffs(), []), line)
        return Equation(in_plane(*self._laws.boundary(*self.slack_on(contact))))

    def level(self, contact: int) -> Interval | None:
        line = self.record.lines.get(contact)
        return None if line is None else (fraction(line.lo), fraction(line.hi))

    def outlines(self, cell: int) -> list[FloatArray]:
        parts = self._parts(cell)
        if not parts:  # the region is narrower than the spacing of floats
            return [np.tile(floats(self.interior(cell)), (3, 1))]
        return [np.concatenate([part[[UPPER, RHO]].T, part[[LOWER, RHO]].T[::-1]]) for part in parts]

    def lines(self, contact: int) -> list[FloatArray]:
        region, slack = int(self.record.pairs[contact, 0]), self.record.slacks[contact]
        if contact in self.record.lines:
            first, second = self.record.patterns[self.record.pairs[contact]]
            return list(self._level_lines(self.record.lines[contact], first, second))
        slacks = self._on_same_curve(region, slack)
        return [
            run[[end, RHO]].T
            for part in self._parts(region)
            for end, name in ((LOWER, BELOW), (UPPER, ABOVE))
            for run in _runs(part, np.isin(part[name], slacks))
        ]

    def _on_same_curve(self, region: int, slack: int) -> list[int]:
        """Slacks that vanish together leave floats in doubt, so only then can there be several."""
        self._parts(region)  # which is what finds the doubts
        pattern = self.record.patterns[region]
        if pattern.tobytes() not in self._doubtful:
            return [slack]
        slacks = self.sweep.arcs.laws(pattern).slacks
        return [k for k, (p, r) in enumerate(slacks) if r and p * slacks[slack][1] == r * slacks[slack][0]]

    def _level_lines(self, line: Root, first: IntArray, second: IntArray) -> Iterator[FloatArray]:
        """Where two regions face each other across a line ρ = const. Either of them may be the one above it."""
        level = float(line)
        rho = (line.lo + line.hi) / 2  # which finding the float has made close
        for side in (-1, 1):
            one, other = self.sweep.arcs.limits(first, line, side), self.sweep.arcs.limits(second, line, -side)
            if one and other:
                ends = [[nearest_float(top(rho) / bottom(rho)) for top, bottom in limits] for limits in (one, other)]
                lowers, uppers = zip(*ends, strict=True)
                if max(lowers) < min(uppers):
                    yield np.array([[max(lowers), level], [min(uppers), level]])

    def interior(self, cell: int) -> RationalArray:
        pattern = self.record.patterns[cell]
        for rho in self._candidates(cell):
            section = self._exact_section(pattern, rho)
            slacks = self.sweep.arcs.laws(pattern).slacks
            touches = any(any(pair) and not any(part(rational(rho)) for part in pair) for pair in slacks)
            if section.below != _EMPTY and not touches and self.program.lo[1] < rho < self.program.hi[1]:
                return np.array([short_between(fraction(section.lower), fraction(section.upper)), rho])
        raise AssertionError("a region has no interior")

    def _candidates(self, region: int) -> Iterator[Fraction]:
        """Values of ρ at which to look: the middle of the largest part, and then all that the exact step offers."""
        if np.isfinite(guarded([self.program.lo, self.program.hi])).all() and (parts := self._parts(region)):
            part = max(parts, key=lambda part: part.shape[1])
            with np.errstate(invalid="ignore", divide="ignore"):  # where the part narrows to a point on an axis
                areas = (1 - part[LOWER] / part[UPPER])[1:] * (1 - part[RHO, :-1] / part[RHO, 1:])
            mass = np.nancumsum(areas.clip(0, 1))
            if len(mass):
                middle = np.searchsorted(mass, mass[-1] / 2)
                low, high = part[RHO, middle : middle + 2]
                if low < high:
                    yield short_between(Fraction(low), Fraction(high))
        pattern, slab = self.record.patterns[region], (self.program.lo[1], self.program.hi[1])
        yield from self._exact_candidates(pattern, np.arange(2 * len(pattern)), slab)

    def _exact_candidates(self, pattern: IntArray, slacks: IntArray, slab: Interval) -> Iterator[Fraction]:
        """A value of ρ in each stretch on which one of these slacks bounds the region, and between all its lines."""
        arcs = self.sweep.arcs
        levels = sorted({Root.of(slab[0]), *arcs.level_lines(pattern, slacks, slab), Root.of(slab[1])})
        yield from (between(*gap) for gap in pairwise(levels))
        for slack in slacks.tolist():
            for lo, hi in arcs.arcs(pattern, slack, slab)[0]:
                yield from (between(*gap) for gap in pairwise([lo, *(v for v in levels if lo < v < hi), hi]))

    def _parts(self, region: int) -> list[FloatArray]:
        """The sections of each connected part, in order of ρ."""
        if region not in self._known_parts:
            pattern, slabs = self.record.patterns[region], np.arange(len(self._edges))
            if self.record.spans is not None:
                lo, hi = self.record.spans[region]
                slabs = slabs[~((self._edges[:, 1] <= lo) | (self._edges[:, 0] >= hi))]
            series = self.sweep.series(np.tile(pattern, (len(slabs), 1)), slabs)
            examined = zip(slabs.tolist(), series.slacks, *self.sweep.examine(series), strict=True)
            sections = np.hstack([self._sections_in(pattern, *found) for found in examined])
            self._known_parts[region] = _runs(sections, sections[BELOW] != _EMPTY)
        return self._known_parts[region]

    def _sections_in(
        self, pattern: IntArray, slab: int, slacks: FloatArray, verdicts: IntArray, boundary_points: FloatArray
    ) -> FloatArray:
        """The sections in one slab, across which x runs from −1 to 1. They are exact where floats leave any doubt."""
        x = np.append(np.linspace(-1, 1, _SECTIONS_A_SLAB), boundary_points[verdicts == YES])
        lo, hi = self.sweep.slabs[slab]

        def exactly(x: FloatArray) -> FloatArray:
            rhos = [lo + (hi - lo) * (1 + Fraction(value)) / 2 for value in x]
            return floats(np.array([self._exact_section(pattern, rho) for rho in rhos], dtype=object)).T

        if (verdicts == DOUBT).any():
            self._doubtful.add(pattern.tobytes())
            more = self._exact_candidates(pattern, np.flatnonzero(verdicts == DOUBT), (lo, hi))
            x = np.append(np.clip(x, -_EDGE, _EDGE), [nearest_float((2 * rho - lo - hi) / (hi - lo)) for rho in more])
            x, rows = _refined(np.unique(x), exactly, 2)
            x = np.where(np.abs(x) == _EDGE, np.sign(x), x)
        else:
            x, rows = _refined(np.unique(x), lambda x: self._sections(slacks, x), 64)
        return np.vstack([self._edges[slab] @ np.array([1 - x, 1 + x]) / 2, rows])

    def _sections(self, slacks: FloatArray, x: FloatArray) -> FloatArray:
        """From the slacks' series, without the row for ρ."""
        constant, slope = np.moveaxis(slacks @ np.vander(x, slacks.shape[-1], increasing=True).T, 1, 0)
        with np.errstate(all="ignore"):
            roots = -constant / slope
        floors, ceilings = np.where(slope > 0, roots, -np.inf), np.where(slope < 0, roots, np.inf)
        lower, upper = np.maximum(floors.max(axis=0), self._walls[0]), np.minimum(ceilings.min(axis=0), self._walls[1])
        names = np.where(
            [lower == self._walls[0], upper == self._walls[1]], _WALL, [floors.argmax(0), ceilings.argmin(0)]
        )
        empty = (lower >= upper) | ((slope == 0) & (constant < 0)).any(axis=0)
        return np.vstack([lower, upper, np.where(empty, _EMPTY, names)])

    def _exact_section(self, pattern: IntArray, rho: Fraction) -> _Section:
        lower, below = rational(self.program.lo[0]), _WALL
        upper, above = rational(self.program.hi[0]), _WALL
        at = rational(rho)
        for index, (p, r) in enumerate(self.sweep.arcs.laws(pattern).slacks):
            constant, slope = p(at), r(at)
            if slope > 0 and -constant / slope > lower:
                lower, below = -constant / slope, index
            elif slope < 0 and -constant / slope < upper:
                upper, above = -constant / slope, index
            if lower >= upper or (slope == 0 and constant < 0):
                return _Section(lower, lower, _EMPTY, _EMPTY)
        return _Section(lower, upper, below, above)


def _refined(x: FloatArray, sections: Callable[[FloatArray], FloatArray], zoom: int) -> tuple[FloatArray, FloatArray]:
    """Zoom in wherever the slacks at the ends change, and keep the two sections around each change."""
    given, rows, magnified = x, sections(x), 1
    while True:
        names = rows[-2:]
        changes = np.flatnonzero((names[:, 1:] != names[:, :-1]).any(axis=0))
        if not len(changes) or magnified >= _MAGNIFICATION:
            break
        more = (x[changes, None] + np.diff(x)[changes, None] * np.arange(1, zoom) / zoom).ravel()
        x, magnified = np.append(x, more), magnified * zoom
        order = np.argsort(x)
        x, rows = x[order], np.hstack([rows, sections(more)])[:, order]
    kept = np.unique(np.concatenate([np.searchsorted(x, given), changes, changes + 1]))
    return x[kept], rows[:, kept]


def _runs(sections: FloatArray, wanted: BoolArray) -> list[FloatArray]:
    """Each unbroken run of wanted sections."""
    limits = np.flatnonzero(np.diff(wanted, prepend=False, append=False)).reshape(-1, 2)
    return [sections[:, start:stop] for start, stop in limits]
