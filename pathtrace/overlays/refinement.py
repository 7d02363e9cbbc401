"""Which tuples of regions, one from each partition, have interior in common.

On a line, that is a merge of the knots. In the elastic net's plane, the tuples are the regions of the problem that
solves all the instances side by side. Its slacks are all of theirs, and the sweep finds its regions.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cmp_to_key, lru_cache
from typing import Any

import numpy as np
from flint import fmpz_poly

from pathtrace.arithmetic.algebraic import Root
from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import fractions, integers
from pathtrace.engines.plane import kernels as sweep_kernels
from pathtrace.engines.plane.arcs import Arcs
from pathtrace.engines.plane.sweep import SlabExplorer
from pathtrace.engines.pointwise.solutions import patterns_at
from pathtrace.enumeration.records import Run
from pathtrace.enumeration.walk import explore
from pathtrace.errors import InputError
from pathtrace.geometry.base import Geometry
from pathtrace.geometry.tiles import Tiles
from pathtrace.programs.charts import PlaneChart
from pathtrace.programs.exact_laws import CurvedLaw, CurvedLaws, Pair
from pathtrace.programs.series import Polynomials

# The walk numbers slacks in 16 bits.
_MOST_ENTRIES = 2**15


def merge_knots(lines: Sequence[Geometry], run: Run) -> tuple[Array, Array]:
    """The distinct knots, and the regions of each piece between them, where all the programs are feasible."""

    def compare(one: tuple[int, int, Any], other: tuple[int, int, Any]) -> int:
        if one[0] == other[0]:
            return one[1] - other[1]
        if one[2][1] < other[2][0] or other[2][1] < one[2][0]:
            return -1 if one[2] < other[2] else 1
        left, right = (lines[line].exact_knot(knot) for line, knot, _ in (one, other))
        return 0 if left == right else -1 if left < right else 1

    events = [(i, knot, line.bracket(knot)) for i, line in enumerate(lines) for knot in range(line.boundary_count)]
    start, stop = max(line.extent[0] for line in lines), min(line.extent[1] for line in lines)
    if start >= stop:
        raise InputError("the programs are nowhere all feasible")
    is_cut = [(start, stop) != line.extent for line in lines]
    before = Counter(i for i, knot, _ in events if is_cut[i] and not Root.of(start) < lines[i].exact_knot(knot))
    events = [e for e in events if not is_cut[e[0]] or Root.of(start) < lines[e[0]].exact_knot(e[1]) < Root.of(stop)]
    events.sort(key=cmp_to_key(compare))
    fresh = np.array([place == 0 or compare(events[place - 1], event) != 0 for place, event in enumerate(events)], bool)
    run.found(int(fresh.sum()) + 1, 1.0)
    passed = np.zeros((fresh.sum() + 1, len(lines)), dtype=np.int32)
    passed[np.cumsum(fresh), np.array([event[0] for event in events], dtype=int)] = 1
    passed[0] = [before[i] for i in range(len(lines))]
    regions = [line.piece_regions[np.cumsum(column)] for line, column in zip(lines, passed.T, strict=True)]
    knots = np.array([lines[line].knots[knot] for line, knot, _ in events])[fresh]
    return np.maximum.accumulate(knots), np.column_stack(regions)


def sweep_cells(planes: Sequence[Tiles], run: Run) -> Array:
    """The tuples, in lexicographic order."""
    engine = _SideBySide(planes)
    patterns = explore(engine, run).patterns
    columns = [layer.regions(patterns[:, span]) for layer, span in zip(engine.layers, engine.spans, strict=True)]
    return np.unique(np.column_stack(columns), axis=0)


class _SideBySide(SlabExplorer):
    """The explorer whose patterns are those of the instances, end to end."""

    def __init__(self, planes: Sequence[Tiles]) -> None:
        program, self.chart = planes[0].program, PlaneChart([plane.program for plane in planes])
        self.layers = [_Layer(plane, self.chart) for plane in planes]
        ends = np.cumsum([0, *(plane.program.form.size for plane in planes)]).tolist()
        self.size, self.spans = ends[-1], list(map(slice, ends, ends[1:]))
        if self.size > _MOST_ENTRIES:
            raise InputError(
                f"{self.size:,} coefficients in all are too many to overlay: the most is {_MOST_ENTRIES:,}"
            )
        self.batch = max(1, 2**15 // self.size)
        self.slabs = self.chart.slabs
        self.arcs = Arcs(replace(program, lo=fractions([0, self.slabs[0][0]]), hi=fractions([1, self.slabs[-1][1]])))
        self.arcs.laws = self._law  # type: ignore[assignment]

    def _law(self, pattern: Array) -> CurvedLaw:
        blocks = (layer.exact(pattern[span].tobytes()) for layer, span in zip(self.layers, self.spans, strict=True))
        return CurvedLaw([], [], [pair for block in blocks for pair in block], fmpz_poly([1]))

    def patterns_in_slabs(self, exact: bool) -> Array:
        point = np.append(self.chart.high[:-1], 0)
        starts = np.array([zone.coordinates(point) for zone in self.chart.zones])
        return np.column_stack([patterns_at(layer.program, starts, exact=exact) for layer in self.layers])

    def verdicts(self, patterns: Array, bands: Array) -> Array:
        blocks = (layer.rounded(patterns[:, span], bands) for layer, span in zip(self.layers, self.spans, strict=True))
        terms, errors = (np.concatenate(parts, axis=1) for parts in zip(*blocks, strict=True))
        verdicts, room = np.empty(errors.shape[:2], np.int8), sweep_kernels.room_for(2 * self.size, terms.shape[-1])
        sweep_kernels.judge(room, terms, errors, 0.0, 1.0, verdicts, np.empty(verdicts.shape))
        return verdicts


class _Layer:
    """One instance's slacks, each worked out once. The chart's v stands for the weight."""

    def __init__(self, plane: Tiles, chart: PlaneChart) -> None:
        self.program, self.chart, self.regions = plane.program, chart, plane.table.find
        self._laws, self.exact = chart.float_series(plane.program), lru_cache(maxsize=256)(self._exact)
        self._slots = np.full((plane.region_count, len(chart.maps)), -1)
        shape = 0, 2 * plane.program.form.size, 2
        self._known = Polynomials(np.empty((*shape, chart.terms)), np.empty(shape))

    def rounded(self, patterns: Array, bands: Array) -> Polynomials:
        where = self.regions(patterns), bands
        new = np.flatnonzero(self._slots[where] < 0)
        if len(new):
            new = new[np.unique(where[0][new] * len(self.chart.maps) + bands[new], return_index=True)[1]]
            self._slots[where[0][new], bands[new]] = len(self._known.terms) + np.arange(len(new))
            with np.errstate(all="ignore"):
                slacks = self._laws.laws(patterns[new], bands[new]).slacks
            self._known = Polynomials(*map(np.concatenate, zip(self._known, slacks, strict=True)))
        return Polynomials(*(field[self._slots[where]] for field in self._known))

    def _exact(self, key: bytes) -> list[Pair]:
        pattern = np.frombuffer(key, dtype=np.int8)
        (start, rise), unit = integers(self.chart.maps[0, :2, 1])
        return [(p * unit + r * start, r * rise) for p, r in CurvedLaws(self.program)(pattern).slacks]
