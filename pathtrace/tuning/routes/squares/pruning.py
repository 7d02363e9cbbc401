"""Ruling out most of a large plane before it is traced.

The plane is cut into strips of ρ, and a grid of weights cuts each strip into rectangles. One whose lower bound is above
a known loss needs no tracing. A strip is halved while that promises to save more than its new line costs. Every choice
here only steers: whatever is not traced counts with its lower bound.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray
from pathtrace.certify.model import guarded
from pathtrace.domains import Box
from pathtrace.programs.slabs import cut
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.jobs import for_each
from pathtrace.tuning.routes.squares.strips import GridLine, PlaneGrid, mean_floors

# A form with fewer entries is as quick to trace whole.
_FEWEST_ENTRIES = 64
# The weights in the grid, the least as a share of the greatest, and the slabs in a first strip.
_WEIGHTS, _LIGHTEST, _STRIDE = 160, 1e-4, 8
# How far above the best known loss a bound must be.
_ROOM = 1.001
# Work is counted in the knots that are traced through one slab. These cost so much for each knot of a whole line.
_A_LINE, _A_TRACE = 0.5, 1.0


class _Area(NamedTuple):
    """Rectangles `first` to `stop` of the strips between two edges of slabs."""

    bottom: int
    top: int
    first: int
    stop: int


def what_is_left(instances: Sequence[Instance]) -> tuple[list[Sequence[Instance]], float]:
    """The instances over each of some boxes that hold every minimum, and a lower bound on the rest of their plane."""
    frame = instances[0].frame
    lo, hi = guarded(frame.lo), guarded(frame.hi)
    is_small = max(instance.box_program.form.size for instance in instances) < _FEWEST_ENTRIES
    if is_small or not np.isfinite([lo, hi]).all() or not hi[0] > _ROOM * lo[0]:
        return [instances], np.inf
    plane = _Plane(instances)
    plane.refine()
    parts, bound = plane.parts()
    if not parts:
        return [instances], np.inf
    return [[instance.over(plane.box(part)) for instance in instances] for part in parts], bound


class _Plane:
    """The lines that have been solved, by their numbers among the edges of the slabs, and the bounds between them."""

    def __init__(self, instances: Sequence[Instance]) -> None:
        self._frame = frame = instances[0].frame
        slabs = max((cut(one.box_program, frame.lo[1], frame.hi[1], exact=False) for one in instances), key=len)
        self._edges = [frame.lo[1], *(top for _, top in slabs)]
        # The grid reaches a float beyond each end of the domain's weights, unless that end is 0.
        lo, hi = np.nextafter(guarded(np.array([frame.lo[0], frame.hi[0]])), [0, np.inf])
        self._grid = np.geomspace(max(lo, _LIGHTEST * hi), hi, _WEIGHTS)
        self._grid[[0, -1]] = lo, hi
        self._planes = [PlaneGrid(instance, self._grid) for instance in instances]
        self._lines: dict[int, list[GridLine]] = {}
        self._floors: dict[tuple[int, int], FloatArray] = {}

    def refine(self) -> None:
        """Without a ridge or a definite Q there is no bound, so the line ρ = 0 is then not solved."""
        is_convex = self._edges[0] > 0 or all(plane.stiffness.any() for plane in self._planes)
        last = len(self._edges) - 1
        wanted = {*range(0 if is_convex else 1, last, _STRIDE), last}
        while wanted:
            for edge in sorted(wanted):
                self._lines[edge] = for_each(methodcaller("line", self._edges[edge]), self._planes, "Bounding")
            level = self._level()
            wanted = {(bottom + top) // 2 for bottom, top in self._strips() if self._would_pay(bottom, top, level)}

    def parts(self) -> tuple[list[_Area], float]:
        """What is to be traced, and a lower bound on the rest. Neighbouring parts are joined where that is cheaper."""
        level, bound = self._level(), np.inf
        parts = [_Area(0, 1, 0, _WEIGHTS - 1)] if 0 not in self._lines else []
        for bottom, top in self._strips():
            floors = self._floors_of(bottom, top)
            part = _Area(bottom, top, *_hull(floors <= level))
            bound = min(bound, np.delete(floors, slice(part.first, part.stop)).min(initial=np.inf))
            if part.stop:
                parts[-1:] = self._joined(parts[-1], part) if parts else [part]
        return parts, float(bound)

    def box(self, part: _Area) -> Box:
        lo, hi = np.clip([Fraction(self._grid[end]) for end in part[2:]], self._frame.lo[0], self._frame.hi[0])
        return Box([lo, self._edges[part.bottom]], [hi, self._edges[part.top]])

    def _strips(self) -> list[tuple[int, int]]:
        return list(pairwise(sorted(self._lines)))

    def _losses(self, edge: int) -> FloatArray:
        return np.mean([(line.residuals**2).sum(axis=1) for line in self._lines[edge]], axis=0)

    def _level(self) -> float:
        return _ROOM * float(np.nan_to_num([self._losses(edge) for edge in self._lines], nan=np.inf).min())

    def _floors_of(self, bottom: int, top: int) -> FloatArray:
        if (bottom, top) not in self._floors:
            lines = zip(self._planes, self._lines[bottom], self._lines[top], strict=True)
            self._floors[bottom, top] = mean_floors([plane.distances(low, high) for plane, low, high in lines])
        return self._floors[bottom, top]

    def _work(self, part: _Area) -> float:
        """About how many knots there are to trace through the slabs of a part."""
        lines = (self._lines.get(edge, self._lines[part.top]) for edge in (part.bottom, part.top))
        knots = np.mean([line.knots[part.first : part.stop].sum() for edge in lines for line in edge])
        return float((part.top - part.bottom) * knots)

    def _line_work(self, top: int) -> float:
        return self._work(_Area(top - 1, top, 0, _WEIGHTS)) + 1

    def _would_pay(self, bottom: int, top: int, level: float) -> bool:
        """Whether halving a strip could save more than it costs. No bound would spare what has a good corner."""
        is_good = np.minimum(self._losses(bottom), self._losses(top)) <= level
        kept, needed = (_hull(chosen) for chosen in (self._floors_of(bottom, top) <= level, is_good[:-1] | is_good[1:]))
        saving = self._work(_Area(bottom, top, *kept)) - self._work(_Area(bottom, top, *needed))
        return top - bottom > 1 and saving > _A_LINE * self._line_work(top)

    def _joined(self, lower: _Area, upper: _Area) -> list[_Area]:
        both = _Area(lower.bottom, upper.top, min(lower.first, upper.first), max(lower.stop, upper.stop))
        apart = self._work(lower) + self._work(upper) + _A_TRACE * self._line_work(upper.top)
        return [both] if self._work(both) <= apart else [lower, upper]


def _hull(chosen: BoolArray) -> tuple[int, int]:
    """The first that is chosen, and one past the last. Both are 0 if none is."""
    places = np.flatnonzero(chosen)
    return (int(places[0]), int(places[-1]) + 1) if len(places) else (0, 0)
