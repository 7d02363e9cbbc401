"""The floats that queries return, each with its accuracy proved (Lemma 9.2).

A reader is tried on the enclosure that floats give, then on thinner ones, and last on the exact solution.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fractions
from pathtrace.certify import shadow
from pathtrace.certify.balls import Ball, is_accurate
from pathtrace.certify.forms import penalty_error
from pathtrace.certify.queries import weight_radius
from pathtrace.engines.pointwise.refining import enclose, refinements
from pathtrace.engines.pointwise.solutions import exact_solution
from pathtrace.programs.points import Batch, Points
from pathtrace.programs.solutions import Given, Numbers, Reader, Solution, enclosed, exactly, nearest
from pathtrace.programs.structures import Structure, StructuredSolution


def answers(points: Points, batches: Iterable[Batch], read: Reader, tolerance: float) -> FloatArray:
    """A row for each point. Points share a pattern in a batch only where ρ is fixed."""
    result = None
    with np.errstate(all="ignore"):
        for items, patterns in batches:
            values = _batch(points[items], patterns, read, tolerance)
            result = np.empty((len(points), values.shape[1])) if result is None else result
            result[items] = values
        if result is None:  # no point was asked for, so any solution will do to tell the width
            nothing = Quotient(np.zeros((0, points.program.form.size), dtype=object), 1)
            return nearest(read, Given(nothing, nothing, nothing[:, :1]))
    return result + 0.0


def _batch(points: Points, patterns: IntArray, read: Reader, tolerance: float) -> FloatArray:
    structure = points.program.structure
    if structure:
        found = enclosed(read, _Structured(points, patterns, structure))
    else:
        found = enclosed(read, _Enclosed(points, patterns, enclose(points, patterns)))
    values = found.centre.copy()
    accurate = is_accurate(found.centre, found.radius, tolerance).all(axis=1)
    patterns = np.broadcast_to(patterns, (len(points), patterns.shape[1]))
    for item in np.flatnonzero(accurate).tolist() if shadow.is_on() else ():
        shadow.check("an answer", partial(_encloses, found[[item]], points[[item]], patterns[item], read))
    for item in np.flatnonzero(~accurate).tolist():
        point, pattern = points[[item]], patterns[item]
        values[item] = _refined(point, pattern, () if structure else refinements(point, pattern), read, tolerance)
    return values


def _refined(
    point: Points, pattern: IntArray, enclosures: Iterable[Ball], read: Reader, tolerance: float
) -> FloatArray:
    for enclosure in enclosures:
        found = enclosed(read, _Enclosed(point, pattern[None], enclosure))
        if is_accurate(found.centre, found.radius, tolerance).all():
            shadow.check("a refined answer", partial(_encloses, found, point, pattern, read))
            return found.centre[0]
    return nearest(read, _Exact(point, pattern))[0]


def _encloses(found: Ball, point: Points, pattern: IntArray, read: Reader) -> bool:
    exact = exactly(read, _Exact(point, pattern))
    distances = abs(exact.numerators - fractions(found.centre) * exact.denominator)
    return bool((distances <= fractions(found.radius) * exact.denominator).all())


class _Exact(Solution):
    of = Quotient.of

    def __init__(self, point: Points, pattern: IntArray) -> None:
        program, t = point.program, point.exact(0)
        self.z, self.u = (Quotient.of(values[None]) for values in exact_solution(program, pattern, t))
        self.rho = Quotient.of([[np.append(1, t) @ program.rho]])


@dataclass
class _Rounded(Solution):
    points: Points
    patterns: IntArray
    of = Ball.of

    def _penalty(self, values: FloatArray) -> Ball:
        return Ball(values, weight_radius(values, penalty_error(self.points.program.dimension)))

    @cached_property
    def rho(self) -> Ball:
        return self._penalty(self.points.penalties[:, -1:])


@dataclass
class _Enclosed(_Rounded):
    enclosure: Ball

    @cached_property
    def _inside(self) -> BoolArray:
        return (self.patterns != 0) | self.points.program.free

    @cached_property
    def z(self) -> Ball:
        form = self.points.program.form.rounded
        return self.enclosure.arranged(lambda y: np.where(self._inside, y, 0)).shifted(form.level - form.exponents)

    @cached_property
    def u(self) -> Ball:
        form = self.points.program.form.rounded
        pull = self._penalty(self.patterns.astype(float) * self.points.rounded[0])
        centre = np.where(self._inside, pull.centre, self.enclosure.centre)
        radius = np.where(self._inside, pull.radius, self.enclosure.radius)
        return Ball(centre, radius).shifted(form.level + form.exponents)


@dataclass
class _Structured(_Rounded):
    """From the program's structure, which gives θ without z."""

    structure: Structure

    @cached_property
    def _solution(self) -> StructuredSolution:
        return self.structure.solution(self.patterns[0], self._penalty(self.points.penalties[:, :1]))

    def theta(self, from_z: Callable[[Numbers], Numbers]) -> Ball:
        return self._solution.theta

    @cached_property
    def z(self) -> Ball:
        return self._solution.z

    @cached_property
    def u(self) -> Ball:
        return self._solution.u
