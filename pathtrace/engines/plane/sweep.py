"""The elastic net's plane, with coordinates (w, ρ).

The plane is cut into slabs of ρ, and the walk visits each region once in each slab that it meets. A step asks
which slacks bound the region there, so vertices, where the ties are, never have to be located or ordered.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.rationals import floats, fractions
from pathtrace.certify.model import guarded
from pathtrace.engines.plane import kernels as sweep_kernels
from pathtrace.engines.plane.arcs import Arcs
from pathtrace.engines.plane.corner import Corner
from pathtrace.engines.pointwise.solutions import patterns_at
from pathtrace.enumeration.coincidence import Probe, label_boundaries
from pathtrace.enumeration.explorer import Crossing, Explorer
from pathtrace.enumeration.records import Cells, Run
from pathtrace.enumeration.sinks import Storage
from pathtrace.enumeration.verdicts import DOUBT, YES
from pathtrace.enumeration.walk import walk
from pathtrace.programs import precise
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.float_laws import batch_size, expand
from pathtrace.programs.law_kernels import SlackSeries
from pathtrace.programs.slabs import TERMS, Slab, cut
from pathtrace.programs.updates import LEAST_SIZE, UpdatedLaws

# These only steer: the terms that are tried before a fresh inverse, each from some size on, and how far the ridge
# outweighs Q at a probe.
_QUICK_TERMS = {7: LEAST_SIZE, TERMS: 3 * LEAST_SIZE}
_DISTANT = 32
_PRECISE_TERMS = 24


class SlabExplorer(Explorer):
    """A node is a pattern followed by the number of its slab. Subclasses supply the slacks."""

    slabs: list[Slab]
    arcs: Arcs

    @abstractmethod
    def patterns_in_slabs(self, exact: bool) -> IntArray:
        """A pattern that is met in each slab."""

    @abstractmethod
    def verdicts(self, patterns: IntArray, slabs: IntArray) -> IntArray: ...

    def seeds(self, exact: bool) -> IntArray:
        numbers = np.arange(len(self.slabs), dtype=np.uint8).view(np.int8)
        return np.column_stack([self.patterns_in_slabs(exact), numbers])

    def judge(self, nodes: IntArray) -> tuple[IntArray, IntArray]:
        return self.verdicts(nodes[:, :-1], _slabs_of(nodes)), np.full(len(nodes), YES, dtype=np.int8)

    def settle(self, node: IntArray, slacks: IntArray) -> list[Crossing]:
        return self.arcs.crossings(node[:-1], slacks, self.slabs[_slabs_of(node[None])[0]])


def _slabs_of(nodes: IntArray) -> IntArray:
    return nodes[:, -1].view(np.uint8).astype(int)


class Sweep(SlabExplorer):
    """The explorer of one program's plane."""

    def __init__(self, program: BoxProgram, *, exact: bool = False) -> None:
        self.program, self.size = program, program.form.size
        self.batch = max(1, 2**13 // self.size) if self.size >= LEAST_SIZE else batch_size(program, 2 * TERMS)
        self.slabs = cut(program, program.lo[1], program.hi[1], exact=exact)
        self.middles = guarded(np.array([(lo + hi) / 2 for lo, hi in self.slabs]))
        self.halves = guarded(np.array([(hi - lo) / 2 for lo, hi in self.slabs]))

    @cached_property
    def arcs(self) -> Arcs:  # type: ignore[override]
        return Arcs(self.program)

    @cached_property
    def _weights(self) -> FloatArray:
        return self.program.rounded_weights(self.program.weights[:2])

    @cached_property
    def _walls(self) -> FloatArray:
        return guarded(np.array([self.program.lo[0], self.program.hi[0]]))

    def series(self, patterns: IntArray, slabs: IntArray) -> SlackSeries:
        """Each pattern's slacks on its slab, as a + w · b in powers of x, where ρ = middle + half · x."""
        return expand(self.program, patterns, self._weights, self.middles[slabs], self.halves[slabs], TERMS)

    def examine(self, series: SlackSeries) -> tuple[IntArray, FloatArray]:
        """The verdict on each slack, and for each YES an x on that boundary."""
        verdicts = np.empty(series.errors.shape[:2], dtype=np.int8)
        boundary_points = np.zeros(verdicts.shape)
        room = sweep_kernels.room_for(2 * self.size, series.slacks.shape[-1])
        lo, hi = self._walls
        sweep_kernels.judge(room, series.slacks, series.errors, lo, hi, verdicts, boundary_points)
        return verdicts, boundary_points

    def verdicts(self, patterns: IntArray, slabs: IntArray) -> IntArray:
        """From the quickest series, and for what is left in doubt from each more careful one in turn."""
        verdicts = np.full((len(patterns), 2 * self.size), DOUBT, dtype=np.int8)
        quick: list[Callable[[IntArray, IntArray], SlackSeries]] = [
            partial(self._updated.series, terms=terms) for terms, least in _QUICK_TERMS.items() if self.size >= least
        ]
        for series in (*quick, self.series):
            if len(items := np.flatnonzero((verdicts == DOUBT).any(axis=1))):
                found = self.examine(series(patterns[items], slabs[items]))[0]
                verdicts[items] = np.where(verdicts[items] == DOUBT, found, verdicts[items])
        for item in np.flatnonzero((verdicts == DOUBT).any(axis=1)):
            slab, verdict = self.slabs[slabs[item]], verdicts[item]
            if slab[0] == 0 and self._corner is not None:
                self._corner.decide(patterns[item], slab, verdict)
            elif precise.is_worthwhile(self.program):
                precisely = precise.series(self.program, patterns[item], slab, fractions([0, 1]), _PRECISE_TERMS)
                found = self.examine(precisely)[0][0]
                verdict[verdict == DOUBT] = found[verdict == DOUBT]
        return verdicts

    @cached_property
    def _updated(self) -> UpdatedLaws:
        return UpdatedLaws(self.program, [((lo + hi) / 2, (hi - lo) / 2) for lo, hi in self.slabs], self._weights)

    def distant_laws(self) -> Probe | None:
        """A quick first probe for telling boundaries apart."""
        form = self.program.form.rounded
        with np.errstate(all="ignore"):
            rho = _DISTANT * np.abs(form.whole()).sum(axis=1).max() / form.ridge.min()
            unit = 2.0 ** -np.frexp(np.abs(self._weights[1]).max() / np.abs(form.c).max())[1]
        if self.size < LEAST_SIZE or not np.isfinite(guarded(np.array([rho, unit]))).all():
            return None
        return UpdatedLaws(self.program, [(Fraction(rho), Fraction(0))], self._weights * unit).at_large_ridge

    @cached_property
    def _corner(self) -> Corner | None:
        return None if self.program.form.is_clearly_definite() else Corner(self.program)

    def patterns_in_slabs(self, exact: bool) -> IntArray:
        starts = np.array([[self.program.hi[0], (lo + hi) / 2] for lo, hi in self.slabs])
        return patterns_at(self.program, starts, exact=exact)


def trace_plane(program: BoxProgram, run: Run) -> Cells:
    """The regions of the plane."""
    sweep = Sweep(program, exact=run.exact)
    storage = Storage()
    walk(sweep, storage, run)
    cells, regions = storage.cells(sweep.size)
    edges = floats(np.array(sweep.slabs))[_slabs_of(np.concatenate(storage.nodes))]
    spans = np.tile([np.inf, -np.inf], (len(cells.patterns), 1))
    np.minimum.at(spans[:, 0], regions, edges[:, 0])
    np.maximum.at(spans[:, 1], regions, edges[:, 1])
    labels = label_boundaries(program, cells, run, None if run.exact else sweep.distant_laws())
    return replace(cells, labels=labels, spans=spans)
