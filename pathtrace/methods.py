"""The one place that looks at the structure of a program, and chooses how to explore it, hold it and store it.

The layers above know programs and the interface of `geometry/base.py`. They name no engine and no kind of geometry.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial, singledispatch
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pathtrace import limits
from pathtrace.arithmetic.arrays import ExactArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fractions
from pathtrace.certify.balls import OF_VECTOR, Ball
from pathtrace.engines.banded.descent import trace_trend, trend_pattern
from pathtrace.engines.continuation.tracer import trace_groups
from pathtrace.engines.curve.tracer import trace_curve
from pathtrace.engines.general.from_box import as_general
from pathtrace.engines.general.line import first_departure
from pathtrace.engines.general.tracer import solve_general, trace_general_cells, trace_general_line
from pathtrace.engines.line.homotopy import pattern_at_end, trace_line
from pathtrace.engines.merging.misfit import misfit_changes
from pathtrace.engines.merging.signal import signal_pattern, trace_signal
from pathtrace.engines.plane.sweep import trace_plane
from pathtrace.engines.pointwise.answers import answers
from pathtrace.engines.pointwise.chains import chained_laws, estimates, precise_laws
from pathtrace.engines.pointwise.solutions import exact_solution, optimal_batches, patterns_at
from pathtrace.engines.polyhedra.boxes import is_box, trace_box
from pathtrace.engines.polyhedra.counter import BoxCount
from pathtrace.engines.polyhedra.slices import trace_slice
from pathtrace.engines.rational.tracer import trace_rational_cells, trace_rational_line
from pathtrace.engines.tangents import Tangents
from pathtrace.engines.tangents.box import BoxTangents
from pathtrace.engines.tangents.general import GeneralTangents, rational_tangent
from pathtrace.engines.tangents.groups import GroupTangents
from pathtrace.engines.twins import merging_twins
from pathtrace.enumeration.counter import Counter
from pathtrace.enumeration.records import Cells, GroupMap, Path, Record, Run
from pathtrace.errors import InputError, NotUniqueError
from pathtrace.geometry.base import Geometry
from pathtrace.geometry.cells import CellGeometry
from pathtrace.geometry.groups import GroupPlane, GroupSegment, NumericalLaws
from pathtrace.geometry.laws.base import ExactRegionLaws
from pathtrace.geometry.laws.box import AffineBoxLaws, RationalBoxLaws
from pathtrace.geometry.laws.boxed import BoxedLaws
from pathtrace.geometry.laws.general import GeneralLaws
from pathtrace.geometry.laws.rational import RationalLaws
from pathtrace.geometry.paths import PathGeometry
from pathtrace.io.box_records import CellCodec, PathCodec, PlaneCodec, RecurringPathCodec
from pathtrace.io.codec import Codec
from pathtrace.io.general_records import GeneralCellCodec, GeneralPathCodec
from pathtrace.io.group_records import GroupCodec
from pathtrace.io.rational_records import RationalCellCodec, RationalPathCodec
from pathtrace.overlays.clipping import clip_cells
from pathtrace.overlays.side_by_side import sweep_cells
from pathtrace.programs.base import Program
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.enclosures import EnclosedLaws
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.general_solutions import AffineSolution
from pathtrace.programs.groups import GroupProgram
from pathtrace.programs.points import Points
from pathtrace.programs.rational import RationalProgram
from pathtrace.programs.signals import Signal
from pathtrace.programs.solutions import Reader, nearest
from pathtrace.programs.trends import Trend


class Method(NamedTuple):
    """For one program: an engine finds a record, which a geometry answers for and a codec stores."""

    engine: Callable[[Run], Record]
    geometry: Callable[[Record], Geometry]
    codec: Codec
    budget: int = limits.MAX_PATH_REGIONS
    """The default of `max_regions`."""
    counter: Callable[[], Counter] | None = None
    """What counts the regions without storing them, if anything can."""


# Over a domain


@singledispatch
def method_for(program: Program) -> Method:
    raise TypeError(f"no engine takes a {type(program).__name__}")


@method_for.register
def _for_box_form(program: BoxProgram) -> Method:
    budget = min(limits.MAX_REGIONS, limits.MAX_PATTERN_BYTES // (program.form.size * program.dimension // 8 + 8))
    if program.is_curved:
        geometry = partial(_exact_geometry, RationalBoxLaws(program))
        if program.dimension == 1:
            return Method(partial(merging_twins, trace_curve, program), geometry, RecurringPathCodec(program))
        return Method(partial(merging_twins, trace_plane, program), geometry, PlaneCodec(program), budget)
    geometry = partial(_exact_geometry, AffineBoxLaws(program))
    if program.dimension == 1:
        return Method(partial(_trace_flat_line, program), geometry, PathCodec(program))
    if is_box(program):
        return Method(partial(trace_box, program), geometry, CellCodec(program), budget, partial(BoxCount, program))
    return Method(partial(trace_slice, program), geometry, CellCodec(program), budget)


@method_for.register
def _for_general_form(program: GeneralProgram) -> Method:
    budget = min(limits.MAX_REGIONS, limits.MAX_PATTERN_BYTES // (len(program.D) + 8 * program.dimension))
    geometry = partial(
        _exact_geometry, GeneralLaws(program) if program.box is None else BoxedLaws(program, program.box)
    )
    is_line = program.dimension == 1
    codec = GeneralPathCodec(program) if is_line else GeneralCellCodec(program)
    if program.box is None:
        return Method(partial(trace_general_line if is_line else trace_general_cells, program), geometry, codec, budget)
    box, signs = method_for(program.box.program), program.box.signs
    return Method(lambda run: as_general(program, signs, box.engine(run)), geometry, codec, box.budget, box.counter)


@method_for.register
def _for_rational_form(program: RationalProgram) -> Method:
    def geometry(record: Record) -> Geometry:
        return _exact_geometry(RationalLaws(program), record)

    if program.dimension == 1:
        return Method(
            partial(trace_rational_line, program), geometry, RationalPathCodec(program), limits.MAX_RATIONAL_REGIONS
        )
    return Method(
        partial(trace_rational_cells, program), geometry, RationalCellCodec(program), limits.MAX_RATIONAL_REGIONS
    )


@method_for.register
def _for_groups(program: GroupProgram) -> Method:
    def geometry(record: Record) -> Geometry:
        assert isinstance(record, GroupMap)
        return (GroupSegment if program.dimension == 1 else GroupPlane)(NumericalLaws(program), record)

    return Method(partial(trace_groups, program), geometry, GroupCodec(program))


def _exact_geometry(laws: ExactRegionLaws, record: Record) -> Geometry:
    if isinstance(record, Path):
        return PathGeometry(laws, record)
    assert isinstance(record, Cells)
    return CellGeometry(laws, record)


def _trace_flat_line(program: BoxProgram, run: Run) -> Path:
    if isinstance(program.structure, Signal):
        return trace_signal(program.structure.values, program, run)
    if isinstance(program.structure, Trend):
        return trace_trend(program.structure, program, run)
    if program in _trials and not run.exact:
        path, trial = _trials[program]
        if len(path.knots) < run.max_regions:
            run.steps, run.fallbacks = trial.steps, trial.fallbacks
            return path
    return trace_line(program, run)


# The paths that `has_one_minimiser` has traced. Each lasts as long as its program.
_trials: WeakKeyDictionary[BoxProgram, tuple[Path, Run]] = WeakKeyDictionary()


def has_one_minimiser(program: BoxProgram) -> bool:
    """Whether the box form's engine gets through a point or a line. If not, the far slower general form is needed.

    The only way to find out is to trace the line, so its path is kept for the trace that follows.
    """
    try:
        if program.dimension:
            run = Run()
            _trials[program] = trace_line(program, run), run
        else:
            _pattern_at_rest(program.at_rest())
    except NotUniqueError:
        return False
    return True


def overlay_planes(planes: Sequence[Geometry], run: Run) -> IntArray:
    """The tuples of regions, one from each plane, that have interior in common. They are in lexicographic order."""
    if any(isinstance(plane.program, RationalProgram) for plane in planes):
        raise InputError("with weights in the Hessian, only paths can be overlaid: trace a Segment")
    if planes[0].laws.is_affine:
        return clip_cells(planes, run)
    return sweep_cells(planes, run)


def end_of_null_model(program: GeneralProgram) -> Fraction:
    """The share of a line, from its start, on which Dx − e stays 0."""
    return first_departure(program)


def loss_changes(signal: Signal, target: ExactArray) -> tuple[Ball, Ball]:
    """The weights λ at which ½‖target − θ‖² changes its formula, and the terms in 1, λ and λ² that it gains below each.

    The first weight is infinite, and has the loss of the null model.
    """
    return misfit_changes(signal.values, target)


def laws_along(line: BoxProgram, patterns: IntArray) -> Iterator[EnclosedLaws]:
    """The laws of patterns that follow each other along a flat line, in floats."""
    return chained_laws(line, patterns)


def estimates_along(line: BoxProgram, t: FloatArray) -> tuple[FloatArray, IntArray]:
    """About z at points in rising order, along a line of one ridge that starts at 0; and the piece that holds each."""
    part = replace(line, lo=fractions(t[:1]))
    path = merging_twins(trace_line, part, Run())
    assert isinstance(path, Path)
    cells = np.searchsorted(path.knots + t[0], t)
    return estimates(line, np.array([path.pattern(cell) for cell in cells]), t), cells


def thinner_laws(line: BoxProgram, pattern: IntArray, near: float) -> Iterator[EnclosedLaws]:
    """That of one pattern, ever more accurately, for a t up to `near`."""
    return precise_laws(line, pattern, near)


# For a program of no dimensions, which is a problem at one alpha


def answer_alone(program: Program, read: Reader, tolerance: float) -> FloatArray:
    """What is read from the solution."""
    if isinstance(program, GeneralProgram):
        x, u = (Quotient.of(values[:, None]) for values in solve_general(program))
        return nearest(read, AffineSolution(program, x, u, Quotient.of([[1]])))[0] + 0.0
    assert isinstance(program, BoxProgram)
    line = program.at_rest()
    batch = np.arange(1), _pattern_at_rest(line)[None]
    return answers(Points.at(line, np.zeros((1, 1))), [batch], read, tolerance)[0]


def theta_alone(program: Program) -> RationalArray:
    """θ, exactly."""
    if isinstance(program, GeneralProgram):
        x, _ = solve_general(program)
        return x[: program.shown]
    assert isinstance(program, BoxProgram)
    line = program.at_rest()
    z, _ = exact_solution(line, _pattern_at_rest(line), line.lo)
    numerators, denominator = program.exact_theta(z)
    return fractions(numerators) / denominator


def solve_exactly(program: GeneralProgram) -> tuple[RationalArray, RationalArray]:
    """x and a dual."""
    return solve_general(program)


def _pattern_at_rest(program: BoxProgram) -> IntArray:
    if isinstance(program.structure, Signal):
        return signal_pattern(program.structure.values, program.weights[0, 0])
    if isinstance(program.structure, Trend):
        return trend_pattern(program.structure, program.weights[0, 0])
    return pattern_at_end(program, exact=False, unique=True)


# At points of a domain, without its partition


def tangents_of(program: Program) -> Tangents:
    """Those of what a problem's basis turns into θ."""
    if isinstance(program, BoxProgram):
        return BoxTangents(program)
    if isinstance(program, GroupProgram):
        return GroupTangents(program)
    if isinstance(program, RationalProgram):
        return lambda t: rational_tangent(program, t)[:, : program.central.shown]
    assert isinstance(program, GeneralProgram)
    if (box := program.box) is None:
        of_x = GeneralTangents(program)
        return lambda t: of_x(t)[:, : program.shown]
    of_z = BoxTangents(box.program)

    def through_box(t: FloatArray) -> FloatArray:
        x = box.theta(Ball.of(of_z(t)))
        assert isinstance(x, Ball)
        return x.centre[:, : program.shown]

    return through_box


def solutions_at(program: BoxProgram, t: ExactArray) -> FloatArray:
    """z at each row of coordinates."""
    points = Points.at(program, t)
    return answers(points, optimal_batches(points), lambda solution: solution.z, OF_VECTOR)


def exact_solution_at(program: BoxProgram, t: RationalArray) -> RationalArray:
    """z at one point. Where it is not unique, on the rim ρ = 0, it is the limit from inside."""
    return exact_solution(program, patterns_at(program, t[None])[0], t)[0]
