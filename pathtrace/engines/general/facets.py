"""The facets of a polytope in the unit cube, which is given by rows of integers that are positive on (1, v) inside."""

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, IntArray
from pathtrace.arithmetic.cubes import HalfSpace, cube_walls, cutting, negated, point_within, primitive
from pathtrace.certify import shadow
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import rounding_error
from pathtrace.engines.polyhedra import kernels
from pathtrace.enumeration.verdicts import DOUBT, NO, YES


def facets(rows: BigIntArray, *, exact: bool) -> dict[HalfSpace, list[int]]:
    """For a polytope with interior, its facets inside the cube, each with the rows that vanish on it."""

    def judge(some: BigIntArray) -> IntArray:
        return np.full(len(some), DOUBT) if exact or not len(some) else judge_rows(rounded_rows(some)[None])[0]

    indices = cutting(rows)
    verdicts = judge(rows[indices])
    groups: dict[HalfSpace, list[int]] = {}
    for index in indices[verdicts != NO].tolist():
        groups.setdefault(primitive(rows[index]), []).append(index)
    sides = list(groups)
    if (verdicts == DOUBT).any():
        # Rows that were multiples of each other are now one, so floats may do better.
        verdicts = judge(np.array(sides, dtype=object))
        sides = [
            side
            for side, verdict in zip(sides, verdicts, strict=True)
            if verdict == YES or (verdict == DOUBT and _is_facet(side, sides))
        ]
    found = {side: groups[side] for side in sides}
    shadow.check("the facets of a cell", lambda: exact or found == facets(rows, exact=True))
    return found


def rounded_rows(rows: BigIntArray) -> Ball:
    """Positive multiples of the rows, with entries of at most 1."""
    centre = (rows / abs(rows).max(axis=1, keepdims=True)).astype(float)
    return Ball(centre, rounding_error(centre, 1))


def judge_rows(polytopes: Ball) -> IntArray:
    """For each row of each polytope: YES if it carries a facet alone, NO if it is positive on the closure, or DOUBT."""
    count, row_count, width = polytopes.centre.shape
    verdicts, exists = np.empty((count, row_count), dtype=np.int8), np.empty(count, dtype=np.int8)
    centre, radius = np.ascontiguousarray(polytopes.centre), np.ascontiguousarray(polytopes.radius)
    kernels.judge_slice(kernels.inequalities(row_count, width - 1), centre, radius, verdicts, exists)
    return verdicts


def _is_facet(side: HalfSpace, sides: list[HalfSpace]) -> bool:
    """A row carries a facet just if some point violates it, and no other."""
    others = np.array([other for other in sides if other != side], dtype=object).reshape(-1, len(side))
    return point_within([negated(side), *cube_walls(len(side) - 1)], others) is not None


class Hyperplane:
    """The rim of a half-space, with the other coordinates of the cube standing for the one in which it is steepest."""

    def __init__(self, side: HalfSpace) -> None:
        row = np.array(side, dtype=object)
        steepest = 1 + int(np.argmax(abs(row[1:])))
        sign = 1 if row[steepest] > 0 else -1
        lift = np.eye(len(row), dtype=object) * abs(row[steepest])
        lift[steepest] = -sign * row
        self.lift = np.delete(lift, steepest, axis=1)
        """Homogeneous points of the cube are lift @ those of the hyperplane."""
        self.outward = -sign * np.eye(len(row), 1, -steepest, dtype=object)
        """A direction that leaves the half-space."""

    def restricted(self, sides: list[HalfSpace]) -> list[HalfSpace]:
        """The distinct rows on the hyperplane, but for those that vanish there."""
        rows = np.array(sides, dtype=object).reshape(-1, len(self.lift)) @ self.lift
        return list(dict.fromkeys(primitive(row) for row in rows if any(row)))

    def beyond(self, point: BigIntArray) -> BigIntArray:
        """Points p₀, p₁, … that lead from one of the hyperplane's along it, and only then out of the half-space."""
        return np.column_stack([self.lift @ point, self.lift[:, 1:], self.outward])
