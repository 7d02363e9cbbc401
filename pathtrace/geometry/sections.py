"""Outlines of curved cells in the unit square, in floats. They are for pictures, and decide nothing.

A *section* is an interval that a cell has on one line. Its ends are roots of slacks, each of which is found by itself,
so a thin cell is not lost. Lines are added wherever the slacks at the ends change, or an end moves far.
"""

from collections.abc import Callable, Sequence
from itertools import chain, groupby, pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize.elementwise import find_root

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, RationalArray
from pathtrace.arithmetic.rationals import floats
from pathtrace.geometry.outlines import loops

Slacks = Callable[[FloatArray], FloatArray]
"""From rows v to a row of slacks for each."""

# The first lines and the points on each, how many lines go into a gap and how often, the furthest that an end may move
# from one line to the next, and the gap that counts as none.
_LINES, _POINTS, _ZOOM, _ROUNDS, _FURTHEST, _NO_GAP = 41, 25, 6, 7, 0.02, 1e-9
_WALL = -1


class Spacing:
    """Shares from 0 to 1 along each axis, which are even in a blend of the coordinate and its logarithm."""

    def __init__(self, lo: RationalArray, hi: RationalArray) -> None:
        even = np.linspace(0, 1, 513)
        offsets = np.where(lo >= 0, np.where(lo > 0, floats(lo / (hi - lo)), 1e-5), 1e3).astype(float).clip(1e-30, 1e3)
        self._v = [np.unique([even, np.expm1(even * np.log1p(1 / one)).clip(0, 1 / one) * one]) for one in offsets]
        self._blends = [
            0.25 * v + 0.75 * np.log1p(v / one) / np.log1p(1 / one) for v, one in zip(self._v, offsets, strict=True)
        ]

    def along(self, axis: int, shares: FloatArray) -> FloatArray:
        return np.interp(shares, self._blends[axis], self._v[axis]).clip(0, 1)

    def share(self, axis: int, v: FloatArray | list[float]) -> FloatArray:
        return np.interp(v, self._v[axis], self._blends[axis])

    def to_cube(self, shares: FloatArray) -> FloatArray:
        return np.column_stack([self.along(axis, column) for axis, column in enumerate(shares.T)])

    def from_cube(self, v: FloatArray) -> FloatArray:
        return np.column_stack([self.share(axis, column) for axis, column in enumerate(v.T)])


class Section(NamedTuple):
    """Each end is named by the place of its cell and that of its slack there."""

    start: float
    stop: float
    first: tuple[int, int]
    last: tuple[int, int]


class Scan(NamedTuple):
    """The sections on one line, in order."""

    level: float
    sections: list[Section]

    @property
    def names(self) -> list[tuple[tuple[int, int], tuple[int, int]]]:
        return [(section.first, section.last) for section in self.sections]

    @property
    def ends(self) -> list[float]:
        return [end for section in self.sections for end in section[:2]]


def rows_of(cells: Sequence[Slacks], spacing: Spacing, known: FloatArray, axis: int) -> list[Scan]:
    """The sections of a union of cells, on lines along one axis. Some lines go through the known points."""
    points, levels = (
        np.unique([0, 1, *spacing.along(k, np.linspace(0, 1, count))[1:-1], *known[:, k].clip(0, 1)])
        for k, count in ((axis, _POINTS), (1 - axis, _LINES))
    )

    def is_rough(lower: Scan, upper: Scan) -> bool:
        if lower.names != upper.names:
            return True
        return bool(
            np.abs(spacing.share(axis, lower.ends) - spacing.share(axis, upper.ends)).max(initial=0) > _FURTHEST
        )

    rows: list[Scan] = []
    for _ in range(_ROUNDS + 1):
        found = [_sections(slacks, place, points, levels, axis) for place, slacks in enumerate(cells)]
        rows += [
            Scan(level, _merged(sorted(chain(*parts)))) for level, *parts in zip(levels.tolist(), *found, strict=True)
        ]
        rows.sort(key=lambda row: row.level)
        gaps = [(lower.level, upper.level) for lower, upper in pairwise(rows) if is_rough(lower, upper)]
        levels = np.setdiff1d([np.linspace(*gap, _ZOOM + 1) for gap in gaps], [row.level for row in rows])
        if not len(levels):
            break
    return rows


def _sections(slacks: Slacks, place: int, points: FloatArray, levels: FloatArray, axis: int) -> list[list[Section]]:
    """Those of one cell on each line."""

    def at(along: FloatArray, across: FloatArray) -> FloatArray:
        return slacks(np.column_stack([along, across][:: 1 - 2 * axis]))

    along, across = np.meshgrid(points, levels)
    values = at(along.ravel(), across.ravel()).reshape(len(levels), len(points), -1)
    is_negative = values < 0
    # A slack that is well below 0 on a whole step rules that step out.
    is_out = (np.maximum(values[:, :-1], values[:, 1:]) < -np.abs(np.diff(values, axis=1))).any(axis=2, keepdims=True)
    lines, steps, names = np.nonzero((is_negative[:, :-1] != is_negative[:, 1:]) & ~is_out)

    def slack_at(x: FloatArray, level: FloatArray, name: FloatArray) -> FloatArray:
        return at(x, level)[np.arange(len(x)), name.astype(int)]

    brackets = points[steps], points[steps + 1]
    zeros = (
        find_root(slack_at, brackets, args=(levels[lines], names), tolerances={"xrtol": 1e-12}).x if len(lines) else []
    )
    cuts = [[(0.0, _WALL), (1.0, _WALL)] for _ in levels]
    for line, zero, name in zip(lines.tolist(), zeros, names.tolist(), strict=True):
        cuts[line].append((float(np.nan_to_num(zero)), name))
    gaps = [
        (line, *gap)
        for line, found in enumerate(cuts)
        for gap in pairwise(sorted(found))
        if gap[1][0] - gap[0][0] > _NO_GAP * gap[1][0] / 1e3
    ]
    middles = np.array([((start + stop) / 2, levels[line]) for line, (start, _), (stop, _) in gaps])
    sections: list[list[Section]] = [[] for _ in levels]
    for (line, (start, first), (stop, last)), holds in zip(
        gaps, np.atleast_1d((at(*middles.T) >= 0).all(axis=1)), strict=True
    ):
        if holds:
            sections[line].append(Section(start, stop, (place, first), (place, last)))
    return sections


def _merged(sections: list[Section]) -> list[Section]:
    result: list[Section] = []
    for section in sections:
        if not result or section.start > result[-1].stop * (1 + _NO_GAP):
            result.append(section)
        elif section.stop > result[-1].stop * (1 + _NO_GAP):
            result[-1] = result[-1]._replace(stop=section.stop, last=section.last)
    return result


def _runs(rows: list[Scan]) -> list[list[Scan]]:
    """The longest runs of lines whose sections have the same ends. Each is stretched to meet the one before it."""
    runs: list[list[Scan]] = []
    for _, group in groupby(rows, key=lambda row: row.names):
        first, *others = group
        if others:
            runs.append([first._replace(level=runs[-1][-1].level if runs else rows[0].level), *others])
    if runs:
        runs[-1][-1] = runs[-1][-1]._replace(level=rows[-1].level)
    return runs


def outlines(rows: list[Scan]) -> list[FloatArray]:
    """An anticlockwise outline of each part, from lines along the first axis. A part with a hole is given in strips."""
    strips = [
        [(row.sections[k].stop, row.level) for row in run] + [(row.sections[k].start, row.level) for row in run[::-1]]
        for run in _runs(rows)
        for k in range(len(run[0].sections))
    ]
    strokes = [stroke for strip in strips for stroke in zip(strip, [*strip[1:], strip[0]], strict=True)]
    joined = [(start, end) for start, end in strokes if start[1] != end[1]]
    for level, group in groupby(
        sorted((start[1], start[0], end[0]) for start, end in strokes if start[1] == end[1]), key=lambda one: one[0]
    ):
        flat = [stroke[1:] for stroke in group]
        # Where two strips meet, their strokes run in opposite directions, and cancel.
        for left, right in pairwise(sorted({x for stroke in flat for x in stroke})):
            if way := sum((start <= left < end) - (end <= left < start) for start, end in flat):
                joined.append(((left, level), (right, level)) if way > 0 else ((right, level), (left, level)))
    return [np.array(loop) for loop in loops(joined) or strips if len(loop) > 2]  # type: ignore[arg-type]


def edges(rows: list[Scan], slack: int, axis: int, is_wanted: Callable[[FloatArray], BoolArray]) -> list[FloatArray]:
    """For one cell, the lines along the ends that lie on one slack, as far as their points are wanted."""
    lines: list[list[tuple[float, float]]] = []
    open_lines: list[list[tuple[float, float]]] = []
    for run in _runs(rows):
        earlier, open_lines = open_lines, []
        for end in (k for k, (_, name) in enumerate(chain(*run[0].names)) if name == slack):
            points = [(row.ends[end], row.level) for row in run]
            line = next(
                (line for line in earlier if abs(line[-1][0] - points[0][0]) < _FURTHEST**2 * points[0][0]), None
            )
            if line is None:
                lines.append(line := [])
            else:
                earlier.remove(line)
            line += points
            open_lines.append(line)
    found = []
    for points_of_line in (np.array(line)[:, :: 1 - 2 * axis] for line in lines):
        limits = np.flatnonzero(np.diff(is_wanted(points_of_line), prepend=False, append=False)).reshape(-1, 2)
        found += [points_of_line[start:stop] for start, stop in limits if stop - start > 1]
    return found
