"""From a group lasso over one or two dimensions to the numerical map of its active groups.

Paths and planes are followed in the unit interval or square, which is stretched over the domain's coordinates t.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.engines.continuation.path import GroupPath, Pattern, follow
from pathtrace.engines.continuation.plane import chart
from pathtrace.engines.continuation.solver import GroupForm
from pathtrace.enumeration.records import Run
from pathtrace.errors import InputError
from pathtrace.programs.base import Program

_WIDE = 30  # the ratio of its ends from which a coordinate is resolved on a logarithmic scale


@dataclass(frozen=True, eq=False)
class GroupProgram(Program):
    """α = (1, t) @ weights, for lo ≤ t ≤ hi. A weight that reaches 0 is approached to within the share `rim`."""

    form: GroupForm
    weights: Array
    lo: Array
    hi: Array
    rim: float
    require_unique: Callable[[Array], object]

    @property
    def lighter_end(self) -> Fraction:
        return Fraction((self.hi if self.weights[1].sum() < 0 else self.lo)[0])

    def alpha(self, t: Array) -> Array:
        return np.maximum(self.weights[0] + t @ self.weights[1:], 0.0)


@dataclass(frozen=True, eq=False)
class GroupAtlas:
    """The patterns found, with 1 for each active group, a t inside each, and the adjacent pairs.

    A segment has `breaks`, and the region of each piece between them. A plane has polylines in t, with one row of
    `owners` for each: line i outlines region owners[i], or if that is negative, group ~owners[i] turns on along it.
    """

    patterns: Array
    points: Array
    pairs: Array
    breaks: Array
    pieces: Array
    lines: list[Array]
    owners: Array


def trace_groups(program: GroupProgram, run: Run) -> GroupAtlas:
    if run.exact:
        raise InputError("the group lasso's path is not piecewise rational, so it cannot be traced with exact=True")
    tracer = _GroupTracer(program, run)
    found = tracer.line() if len(program.lo) == 1 else tracer.plane()
    for t in found.points:
        program.require_unique(program.alpha(t))
    return found


class _GroupTracer:
    def __init__(self, program: GroupProgram, run: Run) -> None:
        self._program, self._run, self._lo, self._hi = program, run, program.lo, program.hi
        self._logarithmic = (self._lo > 0) & (self._hi >= _WIDE * self._lo)
        self._met: set[Pattern] = set()

    def line(self) -> GroupAtlas:
        breaks, met = self._follow(self._lo, 0)
        patterns, middles = list(dict.fromkeys(met)), (breaks[:-1] + breaks[1:]) / 2
        points, pieces = middles[list(map(met.index, patterns)), None], np.array(list(map(patterns.index, met)))
        pairs = _numbered(patterns, pairwise(met))
        return GroupAtlas(np.array(patterns, dtype=np.int8), points, pairs, breaks, pieces, [], np.zeros(0, dtype=int))

    def plane(self) -> GroupAtlas:
        found = chart(lambda y: self._across((0, y), 0), lambda x: self._across((x, 0), 1))
        patterns, points = [patch.pattern for patch in found.patches], [patch.point for patch in found.patches]
        pairs = _numbered(patterns, ((patch.pattern, other) for patch in found.patches for other in patch.neighbors))
        owned = [(region, line) for region, patch in enumerate(found.patches) for line in patch.outlines]
        owned += [(~group, line) for group, lines in enumerate(found.frontiers) for line in lines]
        lines, owners = [self._stretch(line) for _, line in owned], np.array([owner for owner, _ in owned])
        nothing = np.zeros(0), np.zeros(0, dtype=int)
        return GroupAtlas(
            np.array(patterns, dtype=np.int8), self._stretch(np.array(points)), pairs, *nothing, lines, owners
        )

    def _across(self, start: tuple[float, float], axis: int) -> GroupPath:
        breaks, patterns = self._follow(self._stretch(np.array(start)), axis)
        spaced = np.log(breaks) if self._logarithmic[axis] else breaks
        return GroupPath(tuple(((spaced - spaced[0]) / (spaced[-1] - spaced[0])).tolist()), patterns)

    def _follow(self, start: Array, axis: int) -> tuple[Array, tuple[Pattern, ...]]:
        """The breaks, in coordinate `axis` of t, and the patterns of the line from `start` to the opposite wall."""
        program, end = self._program, np.where(np.arange(len(start)) == axis, self._hi, start)
        path = follow(program.form, program.alpha(start), program.alpha(end), program.rim)
        self._met.update(path.patterns)
        self._run.found(len(self._met), 0)
        shares = np.array(path.breaks)
        return (1 - shares) * start[axis] + shares * end[axis], path.patterns

    def _stretch(self, units: Array) -> Array:
        ratios = np.divide(self._hi, self._lo, out=np.ones(2), where=self._logarithmic)
        t = np.where(self._logarithmic, self._lo * ratios**units, (1 - units) * self._lo + units * self._hi)
        return np.clip(t, self._lo, self._hi)


def _numbered(patterns: list[Pattern], pairs: Iterable[tuple[Pattern, Pattern]]) -> Array:
    """Each pair once, as the places of its patterns, the lesser first."""
    places = [sorted(map(patterns.index, pair)) for pair in pairs]
    return np.unique(np.array(places, dtype=int).reshape(-1, 2), axis=0)
