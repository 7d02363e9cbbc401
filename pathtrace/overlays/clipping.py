"""Overlaying planes of convex polygons, by clipping in integers. Halves of the list are overlaid first."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.cubes import cube_walls, primitive
from pathtrace.arithmetic.polygons import Line, clip, corners
from pathtrace.enumeration.records import Run
from pathtrace.geometry.base import Geometry


class _Cell(NamedTuple):
    regions: tuple[int, ...]
    edges: list[Line]


def clip_cells(planes: Sequence[Geometry], run: Run) -> IntArray:
    """The tuples of regions that have interior in common, in lexicographic order."""
    return np.unique(np.array([cell.regions for cell in _cells(planes, run)]).reshape(-1, len(planes)), axis=0)


def _cells(planes: Sequence[Geometry], run: Run) -> list[_Cell]:
    if len(planes) == 1:
        square = _Cell((), cube_walls(2))
        cut = (_cut(square, (one.region,), set(map(primitive, one.sides))) for one in planes[0].affine_cells())
        cells = [cell for cell in cut if cell]
        run.found(len(cells), 0)
        return cells
    left, right = _cells(planes[: len(planes) // 2], run), _cells(planes[len(planes) // 2 :], run)
    if not right:
        return []
    lows, highs = np.moveaxis(np.array([_extent(cell) for cell in right]), 1, 0)
    cells = []
    for cell in left:
        low, high = _extent(cell)  # rounding keeps order, so no overlap is missed
        near = np.flatnonzero(((lows <= high) & (low <= highs)).all(axis=1))
        cells += filter(None, (_cut(cell, right[k].regions, right[k].edges) for k in near))
        run.found(len(cells), 0)
    return cells


def _extent(cell: _Cell) -> tuple[FloatArray, FloatArray]:
    points = np.array([(x / w, y / w) for w, x, y in corners(cell.edges)])
    return points.min(axis=0), points.max(axis=0)


def _cut(cell: _Cell, regions: tuple[int, ...], lines: Iterable[Line]) -> _Cell | None:
    """The part of a cell above some lines, if it has interior."""
    return _Cell(cell.regions + regions, edges) if (edges := clip(cell.edges, lines)) else None
