"""One pattern's region at fixed ρ, exactly: a polytope in the unit cube of the domain."""

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, IntArray, RationalArray
from pathtrace.arithmetic.cubes import HalfSpace, cube_walls, primitive, search_within
from pathtrace.arithmetic.simplex import interior_point
from pathtrace.enumeration.explorer import Crossing
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import AffineLaws, leading_signs
from pathtrace.programs.pivoting import optimal_pattern
from pathtrace.programs.slacks import entry_of, flipped


class Polytopes:
    """The regions of a program, as rows of integers that are positive on (1, v) inside them."""

    def __init__(self, program: BoxProgram) -> None:
        self.program = program
        self.laws = AffineLaws(program, program.cube)
        self.walls = cube_walls(program.dimension)

    def inequalities(self, pattern: IntArray) -> dict[HalfSpace, list[int]] | None:
        """Each distinct slack that is negative somewhere on the cube, with the indices of the slacks that equal it.

        None if one slack rules the pattern out by being nowhere positive. Only a dual's slack may be 0 all over.
        """
        found: dict[HalfSpace, list[int]] = {}
        for index, row in enumerate(self.laws(pattern).slacks):
            least = row[0] + sum(slope for slope in row[1:] if slope < 0)
            most = row[0] + sum(slope for slope in row[1:] if slope > 0)
            if most <= 0 and (least < 0 or pattern[entry_of(index)]):
                return None
            if least < 0:
                found.setdefault(primitive(row), []).append(index)
        return found

    def centre(self, pattern: IntArray) -> RationalArray:
        """A point deep inside a region. The rows are first given slopes of one size, so that depth is like distance."""
        rows = np.array([*(self.inequalities(pattern) or {}), *self.walls], dtype=object)
        bits = np.array([max(map(abs, row[1:])).bit_length() for row in rows], dtype=object)
        point = interior_point(rows << (bits.max() - bits)[:, None], deepest=True)
        assert point is not None, "a region has an interior"
        return point

    def crossings(self, pattern: IntArray, slacks: IntArray) -> list[Crossing] | None:
        """The facets on the given slacks, or None if the pattern has no region.

        A row is a facet just if it can be negative while all the others are positive. If one slack alone vanishes on
        it, the pattern beyond has that entry flipped.
        """
        groups = self.inequalities(pattern)
        if groups is None:
            return None
        rows = np.array([*groups, *self.walls], dtype=object)
        # The rows that have mattered so far start each search.
        needed = set(range(len(groups), len(rows)))
        inside, joined = search_within(rows[sorted(needed)], rows)
        if inside is None:
            return None
        needed.update(joined)
        has_ties = (self.laws(pattern).slacks == 0).all(axis=1).any()
        found = []
        for place, (first, *others) in enumerate(groups.values()):
            if first not in slacks:
                continue
            turned = rows.copy()
            turned[place] *= -1
            outside, joined = search_within(turned[sorted(needed | {place})], turned)
            needed.update(joined)
            if outside is None:
                needed.discard(place)
                continue
            needed.add(place)
            is_alone = not others and not has_ties
            beyond = flipped(pattern, first) if is_alone else self._beyond(pattern, rows[place], inside, outside)
            found.append(Crossing(first, beyond))
        return found

    def _beyond(self, pattern: IntArray, row: BigIntArray, inside: BigIntArray, outside: BigIntArray) -> IntArray:
        """The pattern across a facet, given homogeneous points on each side of it at which no other row is violated.

        Which slacks vanish is the same all over a facet, and so is the QP for the direction in which the solution
        leaves it. So each facet faces one region, which is found by pivoting just past any point inside the facet.
        """
        on_facet = outside * (row @ inside) - inside * (row @ outside)
        direction = outside * inside[0] - inside * outside[0]
        just_past = np.column_stack([on_facet, direction])
        return optimal_pattern(pattern, lambda trial: leading_signs(self.laws(trial).slacks @ just_past))
