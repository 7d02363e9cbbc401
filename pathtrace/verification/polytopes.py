"""The proof for cells that are polytopes.

Each cell must have interior, and each of its facets that is not in a wall must lie in a second cell. Then the rim of
their union has codimension 2 inside the domain, so the union is all of it.

A point of the cell of s is in the cell of s′ just when, for every i with s′ᵢ ≠ sᵢ, the slack that lets entry i become
s′ᵢ vanishes there. So two cells meet in a whole face of both, and the neighbour across a facet can be read off from
the slacks that vanish on it.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.verification.cells import Cell
from pathtrace.verification.census import Census, Frontier, Pair, no_interior, pair, uncovered
from pathtrace.verification.feasibility import has_solution

HalfSpace = tuple[int, ...]


def survey_polytopes(cells: Iterable[Cell], patterns: Array) -> Census:
    """Prove that the cells tile the cube."""
    regions = {pattern.tobytes(): region for region, pattern in enumerate(patterns)}
    hyperplanes: dict[HalfSpace, set[Pair]] = defaultdict(set)
    holes: list[int] = []
    proved: dict[int, set[HalfSpace]] = defaultdict(set)
    for region, cell in enumerate(cells):
        for facet, slacks in _facets(cell, region, proved.pop(region, set())):
            neighbor = _across(region, cell.entries[slacks], cell.signs[slacks], patterns, regions)
            if neighbor is None:
                holes.append(region)
            else:
                opposite = tuple(-entry for entry in facet)
                hyperplanes[max(facet, opposite)].add(pair(region, neighbor))
                proved[neighbor].add(opposite)
    if holes:
        raise uncovered(f"next to region {holes[0]}")
    return Census([Frontier(pairs, hyperplane=equation) for equation, pairs in hyperplanes.items()])


def _facets(cell: Cell, region: int, proved: set[HalfSpace]) -> Iterator[tuple[HalfSpace, list[int]]]:
    """The facets inside the cube, each with the slacks that vanish on it. Some were `proved` from their far side."""
    vanishing = np.flatnonzero(cell.vanishing).tolist()
    cuts = _cutting_half_spaces(cell.slacks)
    rows = np.array([*cuts, *_walls(cell.slacks.shape[1] - 1)], dtype=object)
    if not has_solution(rows):
        raise no_interior(region)
    for row, (half_space, slacks) in enumerate(cuts.items()):
        beyond = rows.copy()
        beyond[row] *= -1
        if half_space in proved or has_solution(beyond):
            yield half_space, slacks + vanishing


def _cutting_half_spaces(slacks: Array) -> dict[HalfSpace, list[int]]:
    """The slacks that are negative somewhere on the cube, grouped by the half-space that they define."""
    least = slacks[:, 0] + np.minimum(slacks[:, 1:], 0).sum(axis=1)
    groups = defaultdict(list)
    for row in np.flatnonzero(least < 0).tolist():
        groups[tuple(slacks[row] // math.gcd(*slacks[row]))].append(row)
    return groups


def _walls(dimension: int) -> list[list[int]]:
    """x > 0 and x < x₀, in the homogeneous coordinates (x₀, x)."""
    one, *axes = np.eye(dimension + 1, dtype=int)
    return [wall.tolist() for axis in axes for wall in (axis, one - axis)]


def _across(region: int, entries: Array, signs: Array, patterns: Array, regions: dict[bytes, int]) -> int | None:
    """Another region, whose pattern differs only in that some of these entries have taken these signs."""
    changed = patterns[region].copy()
    changed[entries] = signs
    if changed.tobytes() in regions:
        return regions[changed.tobytes()]
    matches = np.flatnonzero(np.all((patterns == patterns[region]) | (patterns == changed), axis=1))
    return next((other for other in matches.tolist() if other != region), None)
