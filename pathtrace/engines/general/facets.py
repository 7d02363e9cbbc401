"""The facets of a polytope in the unit cube, which is given by rows of integers that are positive on (1, v) inside."""

from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray
from pathtrace.arithmetic.cubes import HalfSpace, cube_walls, cutting, negated, point_within, primitive
from pathtrace.arithmetic.matrices import product
from pathtrace.certify import shadow
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import rounding_error
from pathtrace.engines.polyhedra.facet_kernels import judge_polytopes
from pathtrace.enumeration.verdicts import DOUBT, NO, YES


def facets(rows: BigIntArray, *, exact: bool, asked: int | None = None) -> dict[HalfSpace, list[int]]:
    """For a polytope with interior, its facets inside the cube, each with the rows that vanish on it.

    With `asked`, only the facets of the first so many rows are sought.
    """
    groups: dict[HalfSpace, list[int]] = {}
    for index in cutting(rows).tolist():
        groups.setdefault(primitive(rows[index]), []).append(index)
    verdicts = np.full(len(groups), DOUBT)
    if groups and not exact:
        rounded = rounded_rows(np.array(list(groups), dtype=object))[None]
        (verdicts,), _ = judge_polytopes(rounded.centre, rounded.radius)
    judged = {side: verdict for side, verdict in zip(groups, verdicts.tolist(), strict=True) if verdict != NO}
    found = {
        side: groups[side]
        for side, verdict in judged.items()
        if (asked is None or groups[side][0] < asked)
        and (verdict == YES or _is_facet(side, list(judged), is_screened=not exact))
    }
    shadow.check("the facets of a cell", lambda: exact or found == facets(rows, exact=True, asked=asked))
    return found


def first_to_vanish(
    side: HalfSpace, others: list[HalfSpace], slacks: BigIntArray, rates: BigIntArray, *, exact: bool
) -> list[list[int]]:
    """Of slacks that fall at these rates in a slide from a facet, each group that vanishes first on a part of it.

    Those are facets of the polytope of all (v, τ), with v on the facet and no slack negative after a slide of τ.
    """
    if len(rates) == 1:
        return [[0]]
    reach = min(
        size.bit_length() - rate.bit_length() for size, rate in zip(abs(slacks).sum(axis=1), rates, strict=True)
    )
    unit = Fraction(2) ** (reach + 1)
    held = np.array([*others, *cube_walls(len(side) - 1)], dtype=object)
    falling = np.column_stack([slacks * unit.denominator, -rates * unit.numerator])
    rows = np.vstack([falling, np.column_stack([held, np.zeros(len(held), dtype=object)])])
    found = facets(product(rows, Hyperplane((*side, 0)).lift), exact=exact, asked=len(rates))
    return list(found.values())


def rounded_rows(rows: BigIntArray) -> Ball:
    """Positive multiples of the rows, with entries of at most 1."""
    centre = (rows / abs(rows).max(axis=1, keepdims=True)).astype(float)
    return Ball(centre, rounding_error(centre, 1))


def _is_facet(side: HalfSpace, sides: list[HalfSpace], *, is_screened: bool) -> bool:
    """A row carries a facet just if some point violates it, and no other.

    Once floats have screened the rows, most of those left matter, and so all are taken in at once. The search keeps
    v ≥ 0 by itself, and a point on a lower wall has others beside it.
    """
    dimension, others = len(side) - 1, [other for other in sides if other != side]
    needed = [negated(side), *cube_walls(dimension)[dimension:], *others * is_screened]
    return point_within(needed, np.array(others * (not is_screened), dtype=object).reshape(-1, len(side))) is not None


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
