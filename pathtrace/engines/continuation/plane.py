"""The map of active groups over the unit square, from continuation along its rows and columns.

Rows are added between any two that meet different regions, or whose knots are not joined by straight lines, until they
are `RESOLUTION` apart. Columns cross what runs between the rows, and every piece that they meet gets a row. The map is
numerical: a region that no row and no column meets is missed.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.engines.continuation.path import GroupPath, Pattern

RESOLUTION = 2.0**-10
_LINES = 9
# A boundary may lie in a wall or halve the square, so the outermost lines are inside it, by unequal amounts.
_FIRST, _LAST = 2.0**-20, 1 - 0.7 * 2.0**-20
_OUTSIDE: Pattern = ()
_BEYOND = GroupPath((0.0, 1.0), (_OUTSIDE,))

Point = tuple[float, float]


class _Edge(NamedTuple):
    """A straight part of an outline, and the patterns on its left and its right."""

    start: Point
    end: Point
    left: Pattern
    right: Pattern


@dataclass(frozen=True)
class MappedRegion:
    """One region: a point in it, the patterns beside it, and outlines that have it on their left."""

    pattern: Pattern
    point: Point
    neighbors: frozenset[Pattern]
    outlines: tuple[FloatArray, ...]


@dataclass(frozen=True)
class SquareMap:
    """The regions, in the order of their patterns, and for each group the polylines along which it turns on."""

    regions: tuple[MappedRegion, ...]
    boundaries: tuple[tuple[FloatArray, ...], ...]


def map_square(row_at: Callable[[float], GroupPath], column_at: Callable[[float], GroupPath]) -> SquareMap:
    """The map, given the path along any row and any column."""
    levels = np.linspace(_FIRST, _LAST, _LINES).tolist()
    rows = {y: row_at(y) for y in levels}
    columns = [column_at(x) for x in levels]
    for low, high in pairwise(levels):
        _refine(rows, low, high, row_at)
    for column in columns:
        for low, high in pairwise(column.breaks):
            _cross(rows, max(low, _FIRST), min(high, _LAST), row_at)
    rows = dict(sorted(rows.items()))
    edges = list(_edges(rows))
    pairs = _adjacent(edges, [*rows.values(), *columns])
    regions = []
    for pattern, point in sorted(_central_points(rows).items()):
        neighbors = frozenset(other for one, other in pairs if one == pattern)
        regions.append(MappedRegion(pattern, point, neighbors, _outlines(edges, pattern)))
    groups = range(len(regions[0].pattern))
    return SquareMap(tuple(regions), tuple(_group_boundary(edges, group) for group in groups))


def _refine(rows: dict[float, GroupPath], low: float, high: float, row_at: Callable[[float], GroupPath]) -> None:
    """Add rows between two that are there, until the boundaries between each pair are straight or short."""
    if high - low <= RESOLUTION:
        return
    middle = (low + high) / 2
    rows[middle] = row_at(middle)
    if not _is_straight(rows[low], rows[middle], rows[high], high - low):
        _refine(rows, low, middle, row_at)
        _refine(rows, middle, high, row_at)


def _is_straight(lower: GroupPath, middle: GroupPath, upper: GroupPath, height: float) -> bool:
    """Whether three rows meet the same regions, and each middle knot is near the line through the outer two."""
    if not lower.patterns == middle.patterns == upper.patterns:
        return False
    below, between, above = (np.array(row.breaks) for row in (lower, middle, upper))
    sag = np.abs(between - (below + above) / 2) * height / np.hypot(above - below, height)
    return bool(sag.max() <= RESOLUTION)


def _cross(rows: dict[float, GroupPath], low: float, high: float, row_at: Callable[[float], GroupPath]) -> None:
    """Make sure that some row lies between two heights."""
    heights = sorted(rows)
    above = bisect_left(heights, low)
    if low < high and above == bisect_right(heights, high):
        middle = (low + high) / 2
        rows[middle] = row_at(middle)
        _refine(rows, heights[above - 1], middle, row_at)
        _refine(rows, middle, heights[above], row_at)


def _edges(rows: dict[float, GroupPath]) -> Iterator[_Edge]:
    """Join the knots of like rows. Unlike rows, which are close together, each extend halfway to the other."""
    paths = list(rows.values())
    heights = [0.0, *list(rows)[1:-1], 1.0]  # the outermost rows stand for the walls
    yield from _level_edges(_BEYOND, paths[0], 0.0)
    for (lower, upper), (low, high) in zip(pairwise(paths), pairwise(heights), strict=True):
        if lower.patterns == upper.patterns:
            yield from _rising_edges(lower, upper, low, high)
        else:
            middle = (low + high) / 2
            yield from _rising_edges(lower, lower, low, middle)
            yield from _level_edges(lower, upper, middle)
            yield from _rising_edges(upper, upper, middle, high)
    yield from _level_edges(paths[-1], _BEYOND, 1.0)


def _rising_edges(lower: GroupPath, upper: GroupPath, low: float, high: float) -> Iterator[_Edge]:
    sides = pairwise((_OUTSIDE, *lower.patterns, _OUTSIDE))
    for start, end, (left, right) in zip(lower.breaks, upper.breaks, sides, strict=True):
        yield _Edge((start, low), (end, high), left, right)


def _level_edges(lower: GroupPath, upper: GroupPath, y: float) -> Iterator[_Edge]:
    for start, end in pairwise(sorted({*lower.breaks, *upper.breaks})):
        below, above = (row.patterns[bisect_right(row.breaks, start) - 1] for row in (lower, upper))
        if below != above:
            yield _Edge((start, y), (end, y), above, below)


def _adjacent(edges: Sequence[_Edge], lines: Sequence[GroupPath]) -> set[tuple[Pattern, Pattern]]:
    """An edge between unlike rows may join regions that only touch at a vertex. Those differ in several groups."""
    pairs = {pair for line in lines for pair in pairwise(line.patterns)}
    for edge in edges:
        if _is_inner(edge) and np.count_nonzero(np.not_equal(edge.left, edge.right)) == 1:
            pairs.add((edge.left, edge.right))
    return pairs | {(b, a) for a, b in pairs}


def _is_inner(edge: _Edge) -> bool:
    return _OUTSIDE not in (edge.left, edge.right)


def _outlines(edges: Sequence[_Edge], pattern: Pattern) -> tuple[FloatArray, ...]:
    """One outline a part. A region with a hole is cut open, so that filling its one outline leaves the hole empty."""
    loops = _polylines(edges, lambda other: other == pattern)
    if all(map(_is_anticlockwise, loops)):
        return tuple(loop[:-1] for loop in loops)
    origin = loops[0][:1]
    joined = np.vstack([part for loop in loops for part in (loop, origin)])
    return (joined[:-1],)


def _is_anticlockwise(loop: FloatArray) -> bool:
    """By the sign of the shoelace formula. The outline of a hole is not."""
    x, y = (loop - loop[0]).T
    return bool(x[:-1] @ y[1:] >= y[:-1] @ x[1:])


def _group_boundary(edges: Sequence[_Edge], group: int) -> tuple[FloatArray, ...]:
    """The polylines along which a group turns on, which leave out the walls."""
    return _polylines([edge for edge in edges if _is_inner(edge)], lambda pattern: pattern[group] == 1)


def _polylines(edges: Sequence[_Edge], is_inside: Callable[[Pattern], bool]) -> tuple[FloatArray, ...]:
    """The edges with the inside on just one side, joined into polylines that have it on their left."""
    onward = defaultdict(list)
    arrivals = set()
    for start, end, left, right in edges:
        if is_inside(left) != is_inside(right):
            start, end = (start, end) if is_inside(left) else (end, start)
            onward[start].append(end)
            arrivals.add(end)
    lines = []
    # Open lines come first, from the points at which nothing arrives. What is left is loops.
    for first in sorted(onward, key=lambda point: (point in arrivals, point)):
        line = [first]
        while onward[line[-1]]:
            line.append(onward[line[-1]].pop())
        if len(line) > 1:
            lines.append(np.array(line))
    return tuple(lines)


def _central_points(rows: dict[float, GroupPath]) -> dict[Pattern, Point]:
    """For each pattern, the middle of a piece on the row that halves its area."""
    middles, areas = defaultdict(list), defaultdict(list)
    for (y, row), height in zip(rows.items(), np.gradient(list(rows)), strict=True):
        for pattern, (start, end) in zip(row.patterns, pairwise(row.breaks), strict=True):
            middles[pattern].append(((start + end) / 2, y))
            areas[pattern].append((end - start) * height)
    points = {}
    for pattern, found in middles.items():
        totals = np.cumsum(areas[pattern])
        points[pattern] = found[int(np.searchsorted(totals, totals[-1] / 2))]
    return points
