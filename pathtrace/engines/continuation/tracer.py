"""From a group lasso over one or two dimensions to the numerical map of its active groups.

Paths and planes are followed in the unit interval or square, which is stretched over the domain's coordinates t.
"""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.rationals import floats
from pathtrace.engines.continuation.path import GroupPath, Pattern, follow
from pathtrace.engines.continuation.plane import map_square
from pathtrace.enumeration.records import GroupMap, Run
from pathtrace.errors import InputError
from pathtrace.programs.groups import GroupProgram

_WIDE = 30  # the ratio of its ends from which a coordinate is resolved on a logarithmic scale


def trace_groups(program: GroupProgram, run: Run) -> GroupMap:
    if run.exact:
        raise InputError("the group lasso's path is not piecewise rational, so it cannot be traced with exact=True")
    tracer = _GroupTracer(program, run)
    found = tracer.line() if len(program.lo) == 1 else tracer.plane()
    for t in found.points:
        program.require_unique(program.alpha(t))
    return found


class _GroupTracer:
    def __init__(self, program: GroupProgram, run: Run) -> None:
        self._program, self._run = program, run
        self._lo, self._hi = floats(program.lo), floats(program.hi)
        self._logarithmic = (self._lo > 0) & (self._hi >= _WIDE * self._lo)
        self._met: set[Pattern] = set()

    def line(self) -> GroupMap:
        breaks, met = self._follow(self._lo, 0)
        patterns = list(dict.fromkeys(met))
        middles = (breaks[:-1] + breaks[1:]) / 2
        points = middles[list(map(met.index, patterns)), None]
        pieces = np.array(list(map(patterns.index, met)))
        pairs = _numbered(patterns, pairwise(met))
        return GroupMap(np.array(patterns, dtype=np.int8), points, pairs, breaks, pieces, [], np.zeros(0, dtype=int))

    def plane(self) -> GroupMap:
        found = map_square(lambda y: self._across((0, y), 0), lambda x: self._across((x, 0), 1))
        patterns, points = [mapped.pattern for mapped in found.regions], [mapped.point for mapped in found.regions]
        pairs = _numbered(patterns, ((mapped.pattern, other) for mapped in found.regions for other in mapped.neighbors))
        owned = [(region, line) for region, mapped in enumerate(found.regions) for line in mapped.outlines]
        owned += [(~group, line) for group, lines in enumerate(found.boundaries) for line in lines]
        lines, owners = [self._stretch(line) for _, line in owned], np.array([owner for owner, _ in owned])
        nothing = np.zeros(0), np.zeros(0, dtype=int)
        return GroupMap(
            np.array(patterns, dtype=np.int8), self._stretch(np.array(points)), pairs, *nothing, lines, owners
        )

    def _across(self, start: tuple[float, float], axis: int) -> GroupPath:
        breaks, patterns = self._follow(self._stretch(np.array(start)), axis)
        spaced = np.log(breaks) if self._logarithmic[axis] else breaks
        return GroupPath(tuple(((spaced - spaced[0]) / (spaced[-1] - spaced[0])).tolist()), patterns)

    def _follow(self, start: FloatArray, axis: int) -> tuple[FloatArray, tuple[Pattern, ...]]:
        """The breaks, in coordinate `axis` of t, and the patterns of the line from `start` to the opposite wall."""
        program, end = self._program, np.where(np.arange(len(start)) == axis, self._hi, start)
        path = follow(program.form, program.alpha(start), program.alpha(end), program.rim)
        self._met.update(path.patterns)
        self._run.found(len(self._met), 0)
        shares = np.array(path.breaks)
        return (1 - shares) * start[axis] + shares * end[axis], path.patterns

    def _stretch(self, units: FloatArray) -> FloatArray:
        ratios = np.divide(self._hi, self._lo, out=np.ones(2), where=self._logarithmic)
        t = np.where(self._logarithmic, self._lo * ratios**units, (1 - units) * self._lo + units * self._hi)
        return np.clip(t, self._lo, self._hi)


def _numbered(patterns: list[Pattern], pairs: Iterable[tuple[Pattern, Pattern]]) -> IntArray:
    """Each pair once, as the places of its patterns, the lesser first."""
    places = [sorted(map(patterns.index, pair)) for pair in pairs]
    return np.unique(np.array(places, dtype=int).reshape(-1, 2), axis=0)
