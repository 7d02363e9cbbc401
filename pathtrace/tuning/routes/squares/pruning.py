"""Ruling out most of a large plane before it is traced.

The plane is cut into strips of ρ, and a grid of weights cuts each strip into rectangles. Those whose lower bounds are
above a known loss are trimmed off. What is left of a strip is halved while that promises to save more than its new
line costs. Every choice here only steers: whatever is not traced counts with its lower bound.
"""

from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray
from pathtrace.arithmetic.rationals import fractions
from pathtrace.certify.model import guarded
from pathtrace.domains import Box
from pathtrace.programs.slabs import cut
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.jobs import for_each
from pathtrace.tuning.routes.squares.strips import GridLine, PlaneBounds, mean_floors

# A form with fewer entries is as quick to trace whole.
_FEWEST_ENTRIES = 64
# The weights in the grid, the least as a share of the greatest, and the slabs in a first strip.
_WEIGHTS, _LIGHTEST, _STRIDE = 100, 1e-4, 4
# How far above the best known loss a bound must be.
_ROOM = 1.001
# Work is counted in the knots that are traced through one slab. So much goes to a rectangle, a line and a new trace.
_A_RECTANGLE, _A_LINE, _A_TRACE = 0.4, 10.0, 30.0
# The share of a strip's needless work that halving it is expected to spare, and the rectangles that part two runs.
_SPARED, _LONGEST_BREAK = 0.4, 6


class _Area(NamedTuple):
    """Rectangles `first` to `stop` of the slabs `bottom` to `top`."""

    bottom: int
    top: int
    first: int
    stop: int

    def joined(self, other: "_Area") -> "_Area":
        bottom, top = min(self.bottom, other.bottom), max(self.top, other.top)
        return _Area(bottom, top, min(self.first, other.first), max(self.stop, other.stop))


class _Strip(NamedTuple):
    """An area with each instance's line along its bottom and its top, and a lower bound on each rectangle."""

    area: _Area
    lower: Sequence[GridLine]
    upper: Sequence[GridLine]
    floors: FloatArray

    def part(self, first: int, stop: int) -> "_Strip":
        area = self.area._replace(first=self.area.first + first, stop=self.area.first + stop)
        lower, upper = ([line.rows(slice(first, stop + 1)) for line in lines] for lines in (self.lower, self.upper))
        return _Strip(area, lower, upper, self.floors[first:stop])


def what_is_left(instances: Sequence[Instance]) -> tuple[list[Sequence[Instance]], float]:
    """The instances over each of some boxes that hold every minimum, and a lower bound on the rest of their plane.

    The box with the best known point comes first.
    """
    frame = instances[0].frame
    lo, hi = guarded(frame.lo), guarded(frame.hi)
    is_small = max(instance.box_program.form.size for instance in instances) < _FEWEST_ENTRIES
    if is_small or not np.isfinite([lo, hi]).all() or not hi[0] > _ROOM * lo[0]:
        return [instances], np.inf
    plane = _Pruning(instances)
    boxes = plane.boxes()
    if not boxes:
        return [instances], np.inf
    return [[instance.over(box) for instance in instances] for box in boxes], plane.bound


class _Pruning:
    """`bound` holds on all that has been trimmed off."""

    def __init__(self, instances: Sequence[Instance]) -> None:
        self._frame = frame = instances[0].frame
        self._planes = [PlaneBounds(instance) for instance in instances]
        slabs = max((cut(one.box_program, frame.lo[1], frame.hi[1], exact=False) for one in instances), key=len)
        self._edges = [frame.lo[1], *(top for _, top in slabs)]
        # The grid reaches a float beyond each end of the domain's weights, unless that end is 0.
        lo, hi = np.nextafter(guarded(np.array([frame.lo[0], frame.hi[0]])), [0, np.inf])
        self._grid = np.geomspace(max(lo, _LIGHTEST * hi), hi, _WEIGHTS)
        self._grid[[0, -1]] = lo, hi
        # The mean number of knots in each rectangle of each slab, by the nearest lines.
        self._knots = np.zeros((len(slabs), _WEIGHTS - 1))
        self._losses = np.full((len(self._edges), _WEIGHTS), np.inf)
        self.bound = np.inf

    @property
    def _level(self) -> float:
        return _ROOM * self._losses.min()

    def _least_loss(self, area: _Area) -> float:
        return self._losses[area.bottom : area.top + 1, area.first : area.stop + 1].min()

    def boxes(self) -> list[Box]:
        """What is to be traced. Without a ridge there is no bound, so that includes a slab that starts at ρ = 0."""
        start, last = int(self._edges[0] == 0), len(self._edges) - 1
        whole = _Area(0, start, 0, _WEIGHTS - 1)
        lines = {edge: self._lines(edge, whole) for edge in (*range(start, last, _STRIDE), last)}
        waiting = deque(
            self._strip(whole._replace(bottom=bottom, top=top), lines[bottom], lines[top])
            for bottom, top in pairwise(lines)
        )
        finished: list[_Strip] = []
        while waiting:
            for strip in self._trimmed(waiting.popleft()):
                if self._would_pay(strip):
                    waiting += self._halves(strip)
                else:
                    finished.append(strip)
        areas = [whole] * start + [part.area for strip in finished for part in self._trimmed(strip)]
        areas = sorted(self._joined(sorted(areas)), key=self._least_loss)
        return [self._box(area) for area in areas]

    def _lines(self, edge: int, area: _Area) -> list[GridLine]:
        rho, grid = self._edges[edge], self._grid[area.first : area.stop + 1]
        lines = for_each(lambda plane: plane.line(rho, grid), self._planes, "Solving")
        self._losses[edge, area.first : area.stop + 1] = _mean_losses(lines)
        return lines

    def _strip(self, area: _Area, lower: Sequence[GridLine], upper: Sequence[GridLine]) -> _Strip:
        knots = np.mean([np.diff(line.pieces) for line in (*lower, *upper)], axis=0)
        self._knots[area.bottom : area.top, area.first : area.stop] = knots
        each = list(zip(self._planes, lower, upper, strict=True))
        distances = for_each(lambda one: PlaneBounds.distances(*one), each, "Bounding")
        return _Strip(area, lower, upper, mean_floors(distances))

    def _halves(self, strip: _Strip) -> list[_Strip]:
        middle = (strip.area.bottom + strip.area.top) // 2
        lines = self._lines(middle, strip.area)
        return [
            self._strip(strip.area._replace(top=middle), strip.lower, lines),
            self._strip(strip.area._replace(bottom=middle), lines, strip.upper),
        ]

    def _trimmed(self, strip: _Strip) -> list[_Strip]:
        is_open = strip.floors <= self._level
        self.bound = min(self.bound, float(strip.floors[~is_open].min(initial=np.inf)))
        return [strip.part(first, stop) for first, stop in _runs(is_open)]

    def _work(self, area: _Area) -> float:
        return float(self._knots[area.bottom : area.top, area.first : area.stop].sum())

    def _would_pay(self, strip: _Strip) -> bool:
        """Whether halving a strip is likely to save more than it costs. No bound would spare what has a good corner."""
        bottom, top, first, stop = strip.area
        is_good = self._losses[[bottom, top], first : stop + 1].min(axis=0) <= self._level
        needed = sum(self._work(strip.part(*run).area) for run in _runs(is_good[:-1] | is_good[1:]))
        saving = _SPARED * (self._work(strip.area) - needed)
        return top - bottom > 1 and saving > _A_LINE + _A_RECTANGLE * len(strip.floors)

    def _joined(self, areas: Sequence[_Area]) -> list[_Area]:
        """Each area in turn joins the one that it adds least to, unless a trace of its own is cheaper."""
        joined: list[_Area] = []
        for area in areas:
            added = [self._work(other.joined(area)) - self._work(other) for other in joined]
            if min(added, default=np.inf) <= self._work(area) + _A_TRACE:
                best = int(np.argmin(added))
                joined[best] = joined[best].joined(area)
            else:
                joined.append(area)
        return joined

    def _box(self, area: _Area) -> Box:
        ends = fractions(self._grid[[area.first, area.stop]])
        lo, hi = np.clip(ends, self._frame.lo[0], self._frame.hi[0])
        return Box([lo, self._edges[area.bottom]], [hi, self._edges[area.top]])


def _mean_losses(lines: Sequence[GridLine]) -> FloatArray:
    """About the mean loss at each weight, or infinity where floats fail."""
    return np.nan_to_num(np.mean([(line.residuals**2).sum(axis=1) for line in lines], axis=0), nan=np.inf)


def _runs(chosen: BoolArray) -> list[tuple[int, int]]:
    """The start and the stop of each run of chosen rectangles. A few that are not chosen do not end a run."""
    places = np.flatnonzero(chosen)
    runs = np.split(places, np.flatnonzero(np.diff(places) > _LONGEST_BREAK) + 1)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs if len(run)]
