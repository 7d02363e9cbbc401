"""The float step in two or more dimensions: which slacks bound a cell within some tiles.

On a tile each slack is an affine function to within a radius, so Lemma 5.4 applies. It either excludes a slack, which
is then positive all over the cell's part of the tile, or confirms that it changes sign there.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray
from pathtrace.arithmetic.cubes import walled
from pathtrace.arithmetic.rationals import fractions, integers
from pathtrace.arithmetic.simplex import interior_point
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import upward
from pathtrace.engines.polyhedra.facet_kernels import judge_polytopes
from pathtrace.enumeration.verdicts import DOUBT, NO, YES
from pathtrace.programs.rational_cells import RationalCell
from pathtrace.programs.tiles import Tiles


class TileVerdicts(NamedTuple):
    """For each tile and slack, unless it says otherwise."""

    may_bound: BoolArray
    bounds: BoolArray
    may_meet: BoolArray
    """For each tile, whether the cell may meet it."""
    meets: BoolArray
    """For each tile, whether the cell is proved to have interior in it."""
    rows: Ball
    """The slacks on (1, w), where w runs over the unit cube of the tile."""
    curvatures: FloatArray
    """For each tile, axis and slack, about the share of the slack's variation that is not affine."""


def judge_tiles(cell: RationalCell, lows: FloatArray, highs: FloatArray) -> TileVerdicts:
    """For tiles with these corners."""
    with np.errstate(all="ignore"):
        linear, curvatures = cell.on(Tiles.between(lows, highs))
        width = linear.centre.shape[1]
        to_unit_cube = 2 * np.eye(width)
        to_unit_cube[:, 0] = 1, *[-1] * (width - 1)
        rows = linear.arranged(np.matrix_transpose) @ Ball.of(to_unit_cube)
        swings = upward(linear.size[:, 1:].sum(axis=1) + linear.radius[:, 0])
        may_meet = ~(linear.centre[:, 0] < -swings).any(axis=1)
        may_bound = ~(linear.centre[:, 0] > swings) & may_meet[:, None]
        curvatures = curvatures / swings[:, None]

    # The constant's radius takes the slopes' too, and so the rows that are asked about go first.
    rows = Ball(rows.centre, np.eye(1, width) * upward(rows.radius.sum(axis=2, keepdims=True)))
    verdicts, meets = np.where(may_bound, DOUBT, NO), may_meet & ~may_bound.any(axis=1)
    (asked,) = np.nonzero(may_bound.any(axis=1) & np.isfinite(swings).all(axis=1))
    if len(asked):
        chosen = np.ix_(asked, may_bound[asked].any(axis=0))
        found, exists = judge_polytopes(rows.centre[chosen], rows.radius[chosen])
        verdicts[chosen], meets[asked] = np.where(may_bound[chosen], found, NO), exists == YES
    return TileVerdicts(verdicts != NO, verdicts == YES, may_meet, meets, rows, curvatures)


def point_in_tile(rows: Ball, low: FloatArray, high: FloatArray) -> list[Fraction] | None:
    """A v at which the slacks of one tile are proved positive, if an exact linear program finds one."""
    is_needed = (
        rows.centre[:, 0] + np.minimum(rows.centre[:, 1:], 0).sum(axis=1)
        < 2 * rows.size.sum(axis=1) / 2**20 + 2 * rows.radius[:, 0]
    )
    narrowed = fractions(rows.centre[is_needed]) - fractions(rows.radius[is_needed])
    scaled = [integers(row / abs(row).max())[0] for row in narrowed]
    w = interior_point(walled(np.array(scaled, dtype=object).reshape(-1, len(low) + 1)))
    return None if w is None else list(fractions(low) + w * (fractions(high) - fractions(low)))
