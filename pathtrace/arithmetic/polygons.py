"""Convex polygons, clipped in integers. A line (c, a, b) keeps the side where c + ax + by is positive."""

from collections.abc import Iterable

Line = tuple[int, ...]


def clip(edges: list[Line], lines: Iterable[Line]) -> list[Line]:
    """The edges, anticlockwise, of the part of a polygon above all the lines; none if that has no interior."""
    points = corners(edges)
    for line in lines:
        heights = [line[0] * w + line[1] * x + line[2] * y for w, x, y in points]
        if max(heights) <= 0:
            return []
        if min(heights) < 0:
            edges = _clipped(edges, heights, line)
            points = corners(edges)
    return edges


def corners(edges: list[Line]) -> list[Line]:
    """Where each edge meets the next, in homogeneous integers (w, x, y) with w > 0."""
    # The point on two lines is their cross product.
    pairs = zip(edges, [*edges[1:], edges[0]], strict=True)
    return [(a * e - b * d, b * f - c * e, c * d - a * f) for (c, a, b), (f, d, e) in pairs]


def _clipped(edges: list[Line], heights: list[int], line: Line) -> list[Line]:
    """Keep the edges with an end above the line, and put the line where the outline sinks to it."""
    kept = []
    for index, edge in enumerate(edges):
        if max(heights[index - 1], heights[index]) > 0:
            kept += [edge, line] if heights[index] <= 0 else [edge]
    return kept
