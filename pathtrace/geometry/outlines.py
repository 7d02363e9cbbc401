"""Exact outlines of unions of convex cells in the unit square."""

from collections import defaultdict
from fractions import Fraction

from pathtrace.arithmetic.arrays import BigIntArray
from pathtrace.arithmetic.cubes import cube_walls
from pathtrace.arithmetic.polygons import Line, clip, corners

Corner = tuple[Fraction, Fraction]
Stroke = tuple[Corner, Corner]
"""A straight segment, from its start to its end."""
Edges = dict[Line, Stroke]


def edges_of(sides: BigIntArray) -> Edges:
    """The edges of the cell where these rows are positive, anticlockwise."""
    lines = clip(cube_walls(2), map(tuple, sides))
    ends = [(Fraction(x, w), Fraction(y, w)) for w, x, y in corners(lines)]
    return {line: (ends[k - 1], ends[k]) for k, line in enumerate(lines)}


def overlap(stroke: Stroke, other: Stroke) -> Stroke:
    """What two overlapping strokes on one line share, in the direction of the first."""
    _, low, high, _ = sorted([*stroke, *other])
    return (low, high) if stroke[0] < stroke[1] else (high, low)


def joined(strokes: list[Stroke]) -> list[Stroke]:
    """Strokes on one line, with those that touch made one."""
    result: list[Stroke] = []
    for low, high in sorted(map(sorted, strokes)):
        if result and low <= result[-1][1]:
            result[-1] = result[-1][0], max(high, result[-1][1])
        else:
            result.append((low, high))
    return result


def loops(strokes: list[Stroke]) -> list[list[Corner]] | None:
    """The corners of the anticlockwise loops that the strokes make. None if they make anything else.

    A walk uses up strokes. Whenever it comes back to a corner that is on its path, the part since then is cut off as a
    loop. So loops that touch at a corner come out apart, and a walk that ends away from its start shows an open chain.
    """
    onward: dict[Corner, list[Corner]] = defaultdict(list)
    for start, end in strokes:
        onward[start].append(end)
    found = []
    for first in sorted(onward):
        path = [first]
        while onward[path[-1]]:
            corner = onward[path[-1]].pop()
            if corner in path:
                since = path.index(corner)
                found.append(path[since:])
                del path[since:]
            path.append(corner)
        if len(path) > 1:
            return None
    if not all(map(_is_anticlockwise, found)):
        return None
    return [_without_straight_corners(loop) for loop in found]


def _is_anticlockwise(loop: list[Corner]) -> bool:
    """Whether its signed area is positive. A hole's is not."""
    return sum(_turn(loop[0], loop[k - 1], loop[k]) for k in range(len(loop))) > 0


def _without_straight_corners(loop: list[Corner]) -> list[Corner]:
    return [corner for k, corner in enumerate(loop) if _turn(loop[k - 1], corner, loop[(k + 1) % len(loop)])]


def _turn(a: Corner, b: Corner, c: Corner) -> Fraction:
    """Twice the signed area of a triangle."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
