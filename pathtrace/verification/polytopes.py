"""The proof for regions that are polytopes.

Each region must have interior, and each of its facets that is not in a wall must lie in a second region. Then the rim
of their union has codimension 2 inside the domain, so the union is all of it.

A point of the closed region of s is in that of s′ just when, for every i with s′ᵢ ≠ sᵢ, the slack that lets entry i
become s′ᵢ vanishes there. So two regions meet in a whole face of both, and the neighbour across a facet can be read
off from the slacks that vanish on it.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, IntArray
from pathtrace.verification.adjacency import Pair, TrueAdjacency, TrueBoundary, pair
from pathtrace.verification.faults import no_interior, uncovered
from pathtrace.verification.feasibility import has_solution
from pathtrace.verification.laws import TrueLaw

# The constant and the slopes, with no common divisor, of a function that is positive on it.
HalfSpace = tuple[int, ...]


def prove_polytopes(laws: Iterable[TrueLaw], patterns: IntArray) -> TrueAdjacency:
    """Prove that the regions of these laws have interior, and cover the cube."""
    regions = {pattern.tobytes(): region for region, pattern in enumerate(patterns)}
    hyperplanes: dict[HalfSpace, set[Pair]] = defaultdict(set)
    beside_holes: list[int] = []
    proved: dict[int, set[HalfSpace]] = defaultdict(set)
    for region, law in enumerate(laws):
        for facet, slacks in _facets(law, region, proved.pop(region, set())):
            neighbor = _across(region, law.entries[slacks], law.signs[slacks], patterns, regions)
            if neighbor is None:
                beside_holes.append(region)
                continue
            opposite = tuple(-entry for entry in facet)
            hyperplanes[max(facet, opposite)].add(pair(region, neighbor))
            proved[neighbor].add(opposite)
    if beside_holes:
        raise uncovered(f"next to region {beside_holes[0]}")
    return TrueAdjacency([TrueBoundary(pairs, hyperplane=equation) for equation, pairs in hyperplanes.items()])


def _facets(law: TrueLaw, region: int, proved: set[HalfSpace]) -> Iterator[tuple[HalfSpace, list[int]]]:
    """The facets inside the cube, each with the slacks that vanish on it. Some were `proved` from their far side.

    A half-space gives a facet just when some point is strictly outside it, and strictly inside all the others: the
    segment from there to an inner point of the region crosses its hyperplane, and no other.
    """
    vanishing = np.flatnonzero(law.vanishing).tolist()
    half_spaces = _cutting_half_spaces(law.slacks)
    rows = np.array([*half_spaces, *_walls(law.slacks.shape[1] - 1)], dtype=object)
    if not has_solution(rows):
        raise no_interior(region)
    for row, (half_space, slacks) in enumerate(half_spaces.items()):
        beyond = rows.copy()
        beyond[row] *= -1
        if half_space in proved or has_solution(beyond):
            yield half_space, slacks + vanishing


def _cutting_half_spaces(slacks: BigIntArray) -> dict[HalfSpace, list[int]]:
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


def _across(
    region: int, entries: IntArray, signs: IntArray, patterns: IntArray, regions: dict[bytes, int]
) -> int | None:
    """Another region, whose pattern differs only in that some of these entries have taken these signs.

    Usually all of them have, and that pattern is looked up in `regions`. Only a tie needs a search of all patterns.
    """
    changed = patterns[region].copy()
    changed[entries] = signs
    if changed.tobytes() in regions:
        return regions[changed.tobytes()]
    matches = np.flatnonzero(np.all((patterns == patterns[region]) | (patterns == changed), axis=1))
    return next((other for other in matches.tolist() if other != region), None)
