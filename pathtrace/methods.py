"""The one place that looks at the shape of a program, and chooses how to explore it, hold it and store it."""

from collections.abc import Callable, Sequence
from functools import partial, singledispatch
from typing import Any, NamedTuple

from pathtrace import limits
from pathtrace.arithmetic.arrays import ExactArray, FloatArray, IntArray, RationalArray
from pathtrace.certify.balls import OF_VECTOR, Ball
from pathtrace.engines.banded.descent import trace_trend
from pathtrace.engines.continuation.tracer import GroupProgram, trace_groups
from pathtrace.engines.curve.tracer import trace_curve
from pathtrace.engines.general.tracer import solve_general, trace_general
from pathtrace.engines.line.homotopy import trace_line
from pathtrace.engines.merging.misfit import misfit_changes
from pathtrace.engines.merging.signal import trace_signal
from pathtrace.engines.plane.sweep import trace_plane
from pathtrace.engines.pointwise.answers import answers
from pathtrace.engines.pointwise.solutions import exact_solution, optimal_batches, patterns_at
from pathtrace.engines.polyhedra.boxes import is_box, trace_box
from pathtrace.engines.polyhedra.counter import BoxCount
from pathtrace.engines.polyhedra.slices import trace_slice
from pathtrace.engines.twins import merging_twins
from pathtrace.enumeration.records import Path, Run
from pathtrace.frames.frame import Frame
from pathtrace.geometry.base import Geometry
from pathtrace.geometry.curved_tiles import CurvedTiles
from pathtrace.geometry.flat_tiles import FlatTiles
from pathtrace.geometry.groups import ActiveGroups
from pathtrace.geometry.mosaic import Mosaic
from pathtrace.geometry.pieces import CurvedPieces, FlatPieces
from pathtrace.io import mosaics, records
from pathtrace.overlays.clipping import clip_cells
from pathtrace.overlays.refinement import sweep_cells
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.points import Points
from pathtrace.programs.signals import Signal
from pathtrace.programs.trends import Trend


class Method(NamedTuple):
    """An engine turns a program into a record, which a geometry answers for and a codec stores."""

    engine: Callable[[Any, Run], Any]
    geometry: Callable[[Frame, Any], Geometry]
    codec: records.Codec
    budget: int = limits.MAX_PATH_REGIONS
    """The default of `max_regions`."""
    counter: Callable[[Any], BoxCount] | None = None
    """What counts the regions without storing them, if anything can."""


@singledispatch
def method_for(program: object) -> Method:
    raise TypeError(f"no engine takes a {type(program).__name__}")


@method_for.register
def _for_box_form(program: BoxProgram) -> Method:
    if program.dimension == 1 and program.is_curved:
        return Method(partial(merging_twins, trace_curve), CurvedPieces, records.RECURRING_PATH)
    if program.dimension == 1:
        return Method(_line_engine(program), FlatPieces, records.PATH)
    budget = min(limits.MAX_REGIONS, limits.MAX_PATTERN_BYTES // (program.form.size * program.dimension // 8 + 8))
    if program.is_curved:
        return Method(partial(merging_twins, trace_plane), CurvedTiles, records.CELLS_AND_LINES, budget)
    if is_box(program):
        return Method(trace_box, FlatTiles, records.CELLS, budget, BoxCount)
    return Method(trace_slice, FlatTiles, records.CELLS, budget)


def _line_engine(program: BoxProgram) -> Callable[[BoxProgram, Run], Path]:
    if isinstance(program.structure, Signal):
        return partial(trace_signal, program.structure.values)
    if isinstance(program.structure, Trend):
        return partial(trace_trend, program.structure)
    return trace_line


@method_for.register
def _for_general_form(program: GeneralProgram) -> Method:
    budget = min(limits.MAX_REGIONS, limits.MAX_PATTERN_BYTES // (len(program.D) + 64 * program.dimension))
    return Method(trace_general, Mosaic, mosaics.TESSERAE, budget)


@method_for.register
def _for_groups(program: GroupProgram) -> Method:
    return Method(trace_groups, ActiveGroups, records.GROUPS)


def overlay_planes(planes: Sequence[Geometry], run: Run) -> IntArray:
    """The tuples of regions, one from each plane, that have interior in common. They are in lexicographic order."""
    return sweep_cells(planes, run) if planes[0].is_curved else clip_cells(planes, run)  # type: ignore[arg-type]


def solve_exactly(program: GeneralProgram) -> tuple[RationalArray, RationalArray]:
    """x and a dual, for a general program of no dimensions."""
    return solve_general(program)


def solutions_at(program: BoxProgram, t: ExactArray) -> FloatArray:
    """z at each row of coordinates, without a partition."""
    points = Points.at(program, t)
    return answers(points, optimal_batches(points), lambda solution: solution.z, OF_VECTOR)


def exact_solution_at(program: BoxProgram, t: RationalArray) -> RationalArray:
    """z at one point, without a partition. Where it is not unique, on the rim ρ = 0, it is the limit from inside."""
    return exact_solution(program, patterns_at(program, t[None])[0], t)[0]


def loss_changes(signal: Signal, target: ExactArray) -> tuple[Ball, Ball]:
    """The weights λ at which ½‖target − θ‖² changes its formula, and the terms in 1, λ and λ² that it gains below each.

    The first weight is infinite, and has the loss of the null model.
    """
    return misfit_changes(signal.values, target)
