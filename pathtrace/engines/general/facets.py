"""Polytopes in the unit cube, given by rows of integers that are positive on (1, v) inside."""

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.cubes import HalfSpace, cube_walls, cutting, negated, point_within, primitive
from pathtrace.certify import shadow
from pathtrace.certify.model import rounding_error
from pathtrace.engines.polyhedra import kernels
from pathtrace.enumeration.verdicts import DOUBT, NO, YES


def facets(rows: Array, *, exact: bool) -> dict[HalfSpace, list[int]]:
    """For a polytope with interior, its facets inside the cube, each with the rows that vanish on it."""
    indices = cutting(rows)
    verdicts = np.full(len(indices), DOUBT) if exact else _judge(rows[indices])
    groups: dict[HalfSpace, list[int]] = {}
    for index in indices[verdicts != NO].tolist():
        groups.setdefault(primitive(rows[index]), []).append(index)
    sides = list(groups)
    if (verdicts == DOUBT).any():
        verdicts = np.full(len(sides), DOUBT) if exact else _judge(np.array(sides, dtype=object))
        sides = [
            side
            for side, verdict in zip(sides, verdicts, strict=True)
            if verdict == YES or (verdict == DOUBT and _is_facet(side, sides, rows.shape[1] - 1))
        ]
    found = {side: groups[side] for side in sides}
    shadow.check("the facets of a cell", lambda: exact or found == facets(rows, exact=True))
    return found


def _judge(rows: Array) -> Array:
    """In floats: YES where a row carries a facet by itself, NO where it is positive on the closure, or DOUBT."""
    verdicts = np.empty((1, len(rows)), dtype=np.int8)
    if len(rows):
        rounded = (rows / abs(rows).max(axis=1, keepdims=True)).astype(float)[None]
        lp = kernels.inequalities(len(rows), rows.shape[1] - 1)
        kernels.judge_slice(lp, rounded, rounding_error(rounded, 1), verdicts, np.empty(1, dtype=np.int8))
    return verdicts[0]


def _is_facet(side: HalfSpace, sides: list[HalfSpace], dimension: int) -> bool:
    others = np.array([other for other in sides if other != side], dtype=object).reshape(-1, dimension + 1)
    return point_within([negated(side), *cube_walls(dimension)], others) is not None


class Hyperplane:
    """A hyperplane, with the other coordinates of the cube standing for the one in which it is steepest."""

    def __init__(self, side: HalfSpace) -> None:
        row = np.array(side, dtype=object)
        steepest = 1 + int(np.argmax(abs(row[1:])))
        sign = 1 if row[steepest] > 0 else -1
        # Homogeneous points of the cube are lift @ those of the hyperplane.
        lift = np.eye(len(row), dtype=object) * abs(row[steepest])
        lift[steepest] = -sign * row
        self.lift = np.delete(lift, steepest, axis=1)
        self.outward = -sign * np.eye(len(row), 1, -steepest, dtype=object)

    def restricted(self, sides: list[HalfSpace]) -> list[HalfSpace]:
        """The distinct rows on the hyperplane, but for those that vanish there."""
        rows = np.array(sides, dtype=object).reshape(-1, len(self.lift)) @ self.lift
        return list(dict.fromkeys(primitive(row) for row in rows if any(row)))

    def beyond(self, point: Array) -> Array:
        """Points p₀, p₁, … that lead from one of the hyperplane's along it, and only then out of the half-space."""
        return np.column_stack([self.lift @ point, self.lift[:, 1:], self.outward])
