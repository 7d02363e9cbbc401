"""A binary tree of hyperplanes that leads from a point to a few cells (Tøndel, Johansen and Bemporad, 2003).

It is built in floats, from the cells' vertices, and so only proposes where to look first.
"""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog
from scipy.spatial import HalfspaceIntersection, QhullError

from pathtrace.arithmetic.arrays import BoolArray, FloatArray
from pathtrace.arithmetic.cubes import cube_walls

# A leaf needs no fewer cells than this, and all the leaves hold at most so many times the cells that there are.
_LEAF, _COPIES = 2, 32
_TRIALS = 48
# Vertices are drawn in by this share, so that a cell which only touches a hyperplane stays on its own side.
_INWARDS = 1e-6


class Fork(NamedTuple):
    """Go to `inside` where the side numbered `side` is not negative."""

    side: int
    inside: "Fork | list[int]"
    outside: "Fork | list[int]"


class _Part(NamedTuple):
    """The part of a cell that lies below a node: its sides, and its vertices as rows (1, v)."""

    cell: int
    rows: FloatArray
    vertices: FloatArray

    def cut(self, side: FloatArray) -> "_Part":
        """The part on which a side is positive."""
        heights = self.vertices @ side
        if heights.min() >= 0:
            return self
        # Qhull needs a point inside. Go from the kept vertices towards the middle, at most half way to the side.
        top = self.vertices[heights >= 0].mean(axis=0)
        middle = self.vertices.mean(axis=0)
        share = min(1, top @ side / ((top - middle) @ side))
        centre = top + (middle - top) * share / 2
        return _part(self.cell, np.vstack([self.rows, side]), centre[1:])


def search_tree(cells: Sequence[FloatArray]) -> Fork | list[int]:
    """For cells in the unit cube, each given by its sides. Those are numbered through all the cells in turn."""
    sides = np.concatenate(cells)
    starts = np.cumsum([0, *map(len, cells)])
    rng = np.random.default_rng(0)

    def grown(parts: list[_Part], room: float) -> Fork | list[int]:
        """A tree whose leaves hold at most `room` cells in all. It forks on the most even of a few random sides."""
        members = [part.cell for part in parts]
        if len(parts) <= _LEAF:
            return members
        own_sides = np.concatenate([np.arange(starts[k], starts[k + 1]) for k in members])
        trials = rng.permutation(own_sides)[:_TRIALS]
        inside, outside = _reached(parts, sides[trials])
        best = int((inside.sum(axis=0) ** 2 + outside.sum(axis=0) ** 2).argmin())
        inside, outside = inside[:, best], outside[:, best]
        total = inside.sum() + outside.sum()
        if inside.all() or outside.all() or total > room:
            return members

        def branch(kept: BoolArray, side: FloatArray) -> Fork | list[int]:
            return grown([part.cut(side) for part in compress(parts, kept)], room * kept.sum() / total)

        chosen = int(trials[best])
        return Fork(chosen, branch(inside, sides[chosen]), branch(outside, -sides[chosen]))

    walls = cube_walls(sides.shape[1] - 1)
    whole = [np.vstack([rows, walls]) for rows in cells]
    return grown([_part(k, rows, _deepest(rows)) for k, rows in enumerate(whole)], _COPIES * len(cells))


def _reached(parts: list[_Part], sides: FloatArray) -> tuple[BoolArray, BoolArray]:
    """For each part and each side: whether a vertex lies inside it, and whether one lies outside."""
    heights = np.concatenate([part.vertices for part in parts]) @ sides.T
    firsts = np.cumsum([0, *(len(part.vertices) for part in parts[:-1])])
    return np.maximum.reduceat(heights, firsts) > 0, np.minimum.reduceat(heights, firsts) <= 0


def _deepest(rows: FloatArray) -> FloatArray:
    """The centre of the largest ball in a cell. The unknowns are the radius, and then the centre."""
    lengths = np.linalg.norm(rows[:, 1:], axis=1)
    costs = -np.eye(rows.shape[1])[0]
    found = linprog(costs, np.column_stack([lengths, -rows[:, 1:]]), rows[:, 0], bounds=(None, None))
    return found.x[1:] if found.success else np.zeros(rows.shape[1] - 1)


def _part(cell: int, rows: FloatArray, centre: FloatArray) -> _Part:
    """A cell too thin for floats gets just its centre."""
    if len(centre) == 1:
        ends = -rows[:, :1] / rows[:, 1:]
        corners = np.array([ends[rows[:, 1] > 0].max(axis=0), ends[rows[:, 1] < 0].min(axis=0)])
    else:
        try:
            corners = HalfspaceIntersection(-np.roll(rows, -1, axis=1), centre).intersections
        except QhullError:
            corners = centre[None]
    drawn_in = corners + _INWARDS * (corners.mean(axis=0) - corners)
    return _Part(cell, rows, np.insert(drawn_in, 0, 1, axis=1))
