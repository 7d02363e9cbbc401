"""Overlaying the elastic net's planes: which tuples of regions, one from each, have interior in common.

The tuples are the regions of the problem that solves all the instances side by side. Its slacks are all of theirs, and
the sweep finds its regions.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from flint import fmpz_poly

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.arithmetic.rationals import fractions, integers
from pathtrace.engines.plane import kernels as sweep_kernels
from pathtrace.engines.plane.arcs import Arcs
from pathtrace.engines.plane.sweep import SlabExplorer
from pathtrace.engines.pointwise.solutions import patterns_at
from pathtrace.enumeration.pattern_table import PatternTable
from pathtrace.enumeration.records import Cells, Run
from pathtrace.enumeration.walk import explore
from pathtrace.errors import InputError
from pathtrace.geometry.base import Geometry
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.charts import PlaneChart
from pathtrace.programs.exact_laws import CurvedLaw, CurvedLaws, Pair
from pathtrace.programs.series import Polynomials

# The walk numbers slacks in 16 bits.
_MOST_ENTRIES = 2**15


def sweep_cells(planes: Sequence[Geometry], run: Run) -> IntArray:
    """The tuples, in lexicographic order."""
    engine = _SideBySide(planes)
    patterns = explore(engine, run).patterns
    columns = [layer.regions(patterns[:, span]) for layer, span in zip(engine.layers, engine.spans, strict=True)]
    return np.unique(np.column_stack(columns), axis=0)


class _SideBySide(SlabExplorer):
    """The explorer whose patterns are those of the instances, end to end."""

    def __init__(self, planes: Sequence[Geometry]) -> None:
        programs = [plane.program for plane in planes if isinstance(plane.program, BoxProgram)]
        self.chart = PlaneChart(programs)
        self.layers = [_Layer(plane, self.chart) for plane in planes]
        ends = np.cumsum([0, *(program.form.size for program in programs)]).tolist()
        self.size, self.spans = ends[-1], list(map(slice, ends, ends[1:]))
        if self.size > _MOST_ENTRIES:
            raise InputError(
                f"{self.size:,} coefficients in all are too many to overlay: the most is {_MOST_ENTRIES:,}"
            )
        self.batch = max(1, 2**15 // self.size)
        self.slabs = self.chart.slabs
        lo, hi = fractions([0, self.slabs[0][0]]), fractions([1, self.slabs[-1][1]])
        self.arcs = Arcs(replace(programs[0], lo=lo, hi=hi), self._law)

    def _law(self, pattern: IntArray) -> CurvedLaw:
        blocks = (layer.exact(pattern[span].tobytes()) for layer, span in zip(self.layers, self.spans, strict=True))
        return CurvedLaw([], [], [pair for block in blocks for pair in block], fmpz_poly([1]))

    def patterns_in_slabs(self, exact: bool) -> IntArray:
        point = np.append(self.chart.high[:-1], 0)
        starts = np.array([zone.coordinates(point) for zone in self.chart.zones])
        return np.column_stack([patterns_at(layer.program, starts, exact=exact) for layer in self.layers])

    def verdicts(self, patterns: IntArray, slabs: IntArray) -> IntArray:
        blocks = (layer.rounded(patterns[:, span], slabs) for layer, span in zip(self.layers, self.spans, strict=True))
        terms, errors = (np.concatenate(parts, axis=1) for parts in zip(*blocks, strict=True))
        verdicts, room = np.empty(errors.shape[:2], np.int8), sweep_kernels.room_for(2 * self.size, terms.shape[-1])
        sweep_kernels.judge(room, terms, errors, 0.0, 1.0, verdicts, np.empty(verdicts.shape))
        return verdicts


class _Layer:
    """One instance's slacks, each worked out once. The chart's v stands for the weight."""

    def __init__(self, plane: Geometry, chart: PlaneChart) -> None:
        assert isinstance(plane.record, Cells) and isinstance(plane.program, BoxProgram)
        self.program, self.chart = plane.program, chart
        self.regions = PatternTable.of(plane.record.patterns).find
        self._laws, self.exact = chart.float_series(plane.program), lru_cache(maxsize=256)(self._exact)
        self._slots = np.full((plane.region_count, len(chart.maps)), -1)
        shape = 0, 2 * plane.program.form.size, 2
        self._known = Polynomials(np.empty((*shape, chart.terms)), np.empty(shape))

    def rounded(self, patterns: IntArray, slabs: IntArray) -> Polynomials:
        where = self.regions(patterns), slabs
        new = np.flatnonzero(self._slots[where] < 0)
        if len(new):
            new = new[np.unique(where[0][new] * len(self.chart.maps) + slabs[new], return_index=True)[1]]
            self._slots[where[0][new], slabs[new]] = len(self._known.terms) + np.arange(len(new))
            with np.errstate(all="ignore"):
                slacks = self._laws.laws(patterns[new], slabs[new]).slacks
            self._known = Polynomials(*map(np.concatenate, zip(self._known, slacks, strict=True)))
        return Polynomials(*(field[self._slots[where]] for field in self._known))

    def _exact(self, key: bytes) -> list[Pair]:
        pattern = np.frombuffer(key, dtype=np.int8)
        (start, rise), unit = integers(self.chart.maps[0, :2, 1])
        return [(p * unit + r * start, r * rise) for p, r in CurvedLaws(self.program)(pattern).slacks]
