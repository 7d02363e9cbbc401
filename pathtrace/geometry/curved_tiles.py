"""The curved regions of the elastic net's plane: their equations, interior points and outlines.

At each ρ a region is an interval of weights, its *section*, whose ends lie on the true curves. An outline has a
section at the witness of every boundary, so that no part is missed, and on both sides of every vertex.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from pathtrace.arithmetic.algebraic import Root, between, rational, short_between
from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import floats, fraction, nearest_float
from pathtrace.certify.model import guarded
from pathtrace.engines.plane.sweep import Sweep
from pathtrace.enumeration.records import Cells
from pathtrace.enumeration.verdicts import DOUBT, YES
from pathtrace.frames.frame import Frame
from pathtrace.geometry.base import Interval
from pathtrace.geometry.formulas import Polynomial, in_plane
from pathtrace.geometry.laws import RationalGeometry
from pathtrace.geometry.tiles import Tiles

# The rows of an array of sections. The last two name the slacks at the two ends.
RHO, LOWER, UPPER, BELOW, ABOVE = range(5)
_WALL, _EMPTY = -1, -2
_SECTIONS_A_SLAB = 9
_MAGNIFICATION = 2**24
# Exact sections stay just inside a slab, whose edge may be the singular ρ = 0.
_EDGE = 1 - 2.0**-40


class CurvedTiles(RationalGeometry, Tiles):
    def __init__(self, frame: Frame, cells: Cells) -> None:
        super().__init__(frame, cells)
        self._walls = floats([frame.lo[0], frame.hi[0]])
        self._outlines: dict[int, list[Array]] = {}
        self._doubtful: set[bytes] = set()

    @cached_property
    def sweep(self) -> Sweep:
        return Sweep(self.program)

    @cached_property
    def _edges(self) -> Array:
        return floats(np.array(self.sweep.slabs))

    def equation(self, boundary: int) -> tuple[Polynomial, Root | None]:
        equation = self.equations[int(self.contacts(boundary)[0])]
        if isinstance(equation, Root):
            return in_plane(equation.polynomial.coeffs(), []), equation
        return in_plane(*equation), None

    def level(self, boundary: int) -> Interval | None:
        line = self.record.lines.get(int(self.contacts(boundary)[0]))
        return None if line is None else (fraction(line.lo), fraction(line.hi))

    def polygons(self, region: int) -> list[Array]:
        parts = self._parts(region)
        if not parts:  # the region is narrower than the spacing of floats
            return [np.tile(floats(self.interior(region)), (3, 1))]
        return [np.concatenate([part[[UPPER, RHO]].T, part[[LOWER, RHO]].T[::-1]]) for part in parts]

    def _contact_lines(self, contact: int) -> list[Array]:
        region, slack = int(self.record.pairs[contact, 0]), self.record.slacks[contact]
        if contact in self.record.lines:
            return list(
                self._level_pieces(self.record.lines[contact], *self.record.patterns[self.record.pairs[contact]])
            )
        sides = [(part, end, name) for part in self._parts(region) for end, name in ((LOWER, BELOW), (UPPER, ABOVE))]
        twins = self._on_same_curve(self.record.patterns[region], slack)
        return [run[[end, RHO]].T for part, end, name in sides for run in _runs(part, np.isin(part[name], twins))]

    def _on_same_curve(self, pattern: Array, slack: int) -> list[int]:
        """Slacks that vanish together leave floats in doubt, so only then can there be several."""
        if pattern.tobytes() not in self._doubtful:
            return [slack]
        slacks = self.sweep.arcs.laws(pattern).slacks
        return [k for k, (p, r) in enumerate(slacks) if r and p * slacks[slack][1] == r * slacks[slack][0]]

    def _level_pieces(self, line: Root, *patterns: Array) -> Iterator[Array]:
        float(line)  # narrows its interval
        rho = (line.lo + line.hi) / 2
        for side in (-1, 1):
            limits = [
                self.sweep.arcs.limits(pattern, line, side * way)
                for pattern, way in zip(patterns, (1, -1), strict=True)
            ]
            if limits[0] and limits[1]:
                ends = np.array(
                    [[nearest_float(top(rho) / bottom(rho)) for top, bottom in pair] for pair in limits if pair]
                )
                if ends[:, 0].max() < ends[:, 1].min():
                    yield np.array([[ends[:, 0].max(), float(line)], [ends[:, 1].min(), float(line)]])

    def interior(self, region: int) -> Array:
        pattern = self.record.patterns[region]
        for rho in self._candidates(region):
            lower, upper, name, _ = self._exact_section(pattern, rho)
            slacks = self.sweep.arcs.laws(pattern).slacks
            touches = any(any(pair) and not any(part(rational(rho)) for part in pair) for pair in slacks)
            if name != _EMPTY and not touches and self.program.lo[1] < rho < self.program.hi[1]:
                return np.array([short_between(fraction(lower), fraction(upper)), rho])
        raise AssertionError("a region has no interior")

    def _candidates(self, region: int) -> Iterator[Fraction]:
        """Values of ρ at which to look: the middle of the largest part, and then all that the exact step offers."""
        if np.isfinite(guarded([self.program.lo, self.program.hi])).all() and (parts := self._parts(region)):
            part = max(parts, key=lambda part: part.shape[1])
            with np.errstate(invalid="ignore", divide="ignore"):  # where the part narrows to a point on an axis
                areas = (1 - part[LOWER] / part[UPPER])[1:] * (1 - part[RHO, :-1] / part[RHO, 1:])
            mass = np.nancumsum(areas.clip(0, 1))
            if len(mass) and part[RHO, (k := np.searchsorted(mass, mass[-1] / 2))] < part[RHO, k + 1]:
                yield short_between(*map(Fraction, part[RHO, k : k + 2]))
        pattern, band = self.record.patterns[region], (self.program.lo[1], self.program.hi[1])
        yield from self._exact_witnesses(pattern, np.arange(2 * len(pattern)), band)

    def _exact_witnesses(self, pattern: Array, slacks: Array, band: tuple[Fraction, Fraction]) -> Iterator[Fraction]:
        arcs = self.sweep.arcs
        levels = sorted({Root.of(band[0]), *arcs.level_lines(pattern, slacks, band), Root.of(band[1])})
        yield from (between(*gap) for gap in pairwise(levels))
        for slack in slacks.tolist():
            for lo, hi in arcs.arcs(pattern, slack, band)[0]:
                yield from (between(*gap) for gap in pairwise([lo, *(v for v in levels if lo < v < hi), hi]))

    def _parts(self, region: int) -> list[Array]:
        """The sections of each connected part, in order of ρ."""
        if region not in self._outlines:
            pattern, bands = self.record.patterns[region], np.arange(len(self._edges))
            if self.record.spans is not None:
                lo, hi = self.record.spans[region]
                bands = bands[~((self._edges[:, 1] <= lo) | (self._edges[:, 0] >= hi))]
            series = self.sweep.series(np.tile(pattern, (len(bands), 1)), bands)
            slabs = zip(bands.tolist(), series.slacks, *self.sweep.examine(series), strict=True)
            sections = np.hstack([self._slab(pattern, *slab) for slab in slabs])
            self._outlines[region] = _runs(sections, sections[BELOW] != _EMPTY)
        return self._outlines[region]

    def _slab(self, pattern: Array, band: int, slacks: Array, verdicts: Array, witnesses: Array) -> Array:
        x = np.append(np.linspace(-1, 1, _SECTIONS_A_SLAB), witnesses[verdicts == YES])
        lo, hi = self.sweep.slabs[band]

        def exactly(x: Array) -> Array:
            rhos = [lo + (hi - lo) * (1 + Fraction(value)) / 2 for value in x]
            return floats(np.array([self._exact_section(pattern, rho) for rho in rhos], dtype=object)).T

        if (verdicts == DOUBT).any():
            self._doubtful.add(pattern.tobytes())
            more = self._exact_witnesses(pattern, np.flatnonzero(verdicts == DOUBT), (lo, hi))
            x = np.append(np.clip(x, -_EDGE, _EDGE), [nearest_float((2 * rho - lo - hi) / (hi - lo)) for rho in more])
            x, rows = _refined(np.unique(x), exactly, 2)
            x = np.where(np.abs(x) == _EDGE, np.sign(x), x)
        else:
            x, rows = _refined(np.unique(x), lambda x: self._sections(slacks, x), 64)
        return np.vstack([self._edges[band] @ np.array([1 - x, 1 + x]) / 2, rows])

    def _sections(self, slacks: Array, x: Array) -> Array:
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

    def _exact_section(self, pattern: Array, rho: Fraction) -> tuple[Any, Any, int, int]:
        lower, upper, below, above = rational(self.program.lo[0]), rational(self.program.hi[0]), _WALL, _WALL
        at = rational(rho)
        for index, (p, r) in enumerate(self.sweep.arcs.laws(pattern).slacks):
            constant, slope = p(at), r(at)
            if slope > 0 and -constant / slope > lower:
                lower, below = -constant / slope, index
            elif slope < 0 and -constant / slope < upper:
                upper, above = -constant / slope, index
            if lower >= upper or (slope == 0 and constant < 0):
                return lower, lower, _EMPTY, _EMPTY
        return lower, upper, below, above


def _refined(x: Array, sections: Callable[[Array], Array], zoom: int) -> tuple[Array, Array]:
    """Zoom in wherever the slacks at the ends change, and keep the two sections around each change."""
    given, rows, magnified = x, sections(x), 1
    while len(changes := np.flatnonzero((rows[2:, 1:] != rows[2:, :-1]).any(axis=0))) and magnified < _MAGNIFICATION:
        more = (x[changes, None] + np.diff(x)[changes, None] * np.arange(1, zoom) / zoom).ravel()
        x, magnified = np.append(x, more), magnified * zoom
        order = np.argsort(x)
        x, rows = x[order], np.hstack([rows, sections(more)])[:, order]
    kept = np.unique(np.concatenate([np.searchsorted(x, given), changes, changes + 1]))
    return x[kept], rows[:, kept]


def _runs(sections: Array, wanted: Array) -> list[Array]:
    limits = np.flatnonzero(np.diff(wanted, prepend=False, append=False)).reshape(-1, 2)
    return [sections[:, start:stop] for start, stop in limits]
