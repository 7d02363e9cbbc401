"""A binary tree of hyperplanes that leads from a point to a few cells (Tøndel, Johansen and Bemporad, 2003).

It is built in floats, from the cells' vertices, and so only proposes where to look first.
"""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog
from scipy.spatial import HalfspaceIntersection, QhullError

from pathtrace.arithmetic.arrays import Array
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


class _Shard(NamedTuple):
    """The part of a cell that lies below a node: its sides, and its vertices as rows (1, v)."""

    cell: int
    rows: Array
    vertices: Array

    def cut(self, side: Array) -> "_Shard":
        """The part on which a side is positive."""
        heights = self.vertices @ side
        if heights.min() >= 0:
            return self
        top, middle = self.vertices[heights >= 0].mean(axis=0), self.vertices.mean(axis=0)
        centre = top + (middle - top) * min(1, top @ side / ((top - middle) @ side)) / 2
        return _shard(self.cell, np.vstack([self.rows, side]), centre[1:])


def search_tree(cells: Sequence[Array]) -> Fork | list[int]:
    """For cells in the unit cube, each given by its sides. Those are numbered through all the cells in turn."""
    sides, starts, rng = np.concatenate(cells), np.cumsum([0, *map(len, cells)]), np.random.default_rng(0)

    def grown(shards: list[_Shard], room: float) -> Fork | list[int]:
        members = [shard.cell for shard in shards]
        if len(shards) <= _LEAF:
            return members
        trials = rng.permutation(np.concatenate([np.arange(starts[k], starts[k + 1]) for k in members]))[:_TRIALS]
        heights = np.concatenate([shard.vertices for shard in shards]) @ sides[trials].T
        firsts = np.cumsum([0, *(len(shard.vertices) for shard in shards[:-1])])
        reached = np.array([np.maximum.reduceat(heights, firsts) > 0, np.minimum.reduceat(heights, firsts) <= 0])
        best = int((reached.sum(axis=1) ** 2).sum(axis=0).argmin())
        counts = reached[..., best].sum(axis=1)
        if counts.max() == len(shards) or counts.sum() > room:
            return members
        inside, outside = (
            grown(
                [shard.cut(sign * sides[trials[best]]) for shard in compress(shards, kept)],
                room * kept.sum() / counts.sum(),
            )
            for sign, kept in zip((1, -1), reached[..., best], strict=True)
        )
        return Fork(int(trials[best]), inside, outside)

    whole = [np.vstack([rows, cube_walls(sides.shape[1] - 1)]) for rows in cells]
    return grown([_shard(k, rows, _deepest(rows)) for k, rows in enumerate(whole)], _COPIES * len(cells))


def _deepest(rows: Array) -> Array:
    lengths, costs = np.linalg.norm(rows[:, 1:], axis=1), -np.eye(rows.shape[1])[0]
    found = linprog(costs, np.column_stack([lengths, -rows[:, 1:]]), rows[:, 0], bounds=(None, None))
    return found.x[1:] if found.success else np.zeros(rows.shape[1] - 1)


def _shard(cell: int, rows: Array, centre: Array) -> _Shard:
    """A cell too thin for floats gets just its centre."""
    if len(centre) == 1:
        ends = -rows[:, :1] / rows[:, 1:]
        corners = np.array([ends[rows[:, 1] > 0].max(axis=0), ends[rows[:, 1] < 0].min(axis=0)])
    else:
        try:
            corners = HalfspaceIntersection(-np.roll(rows, -1, axis=1), centre).intersections
        except QhullError:
            corners = centre[None]
    return _Shard(cell, rows, np.insert(corners + _INWARDS * (corners.mean(axis=0) - corners), 0, 1, axis=1))
