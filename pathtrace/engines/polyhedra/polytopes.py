"""One pattern's region at fixed ρ, exactly: a polytope in the unit cube of the domain."""

import numpy as np

from pathtrace.arithmetic.arrays import Array, IntArray
from pathtrace.arithmetic.cubes import primitive
from pathtrace.arithmetic.rationals import integers
from pathtrace.arithmetic.simplex import interior_point
from pathtrace.enumeration.explorer import Crossing
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import AffineLaws, leading_signs
from pathtrace.programs.pivoting import optimal_pattern
from pathtrace.programs.slacks import entry_of, flipped


def _point_within(rows: Array, needed: list[int]) -> Array | None:
    """A point where all rows are positive. Few rows matter, so each joins `needed` only once it is violated."""
    while (point := interior_point(rows[needed])) is not None:
        violated = np.flatnonzero(rows @ integers(np.append(1, point))[0] <= 0)
        if not len(violated):
            break
        needed += violated[: len(point)].tolist()
    return point


class Polytopes:
    def __init__(self, program: BoxProgram) -> None:
        self.program, self.laws = program, AffineLaws(program, program.cube)
        edges = np.eye(program.dimension + 1, dtype=int)
        self.walls = [tuple(row) for row in np.vstack([edges[1:], edges[0] - edges[1:]]).tolist()]

    def inequalities(self, pattern: IntArray) -> dict[tuple[int, ...], list[int]] | None:
        """Each distinct slack that can be negative, with its indices. None if one is never positive."""
        found: dict[tuple[int, ...], list[int]] = {}
        for index, row in enumerate(self.laws(pattern).slacks):
            least, most = row[0] + sum(v for v in row[1:] if v < 0), row[0] + sum(v for v in row[1:] if v > 0)
            if most <= 0 and (least < 0 or pattern[entry_of(index)]):
                return None
            if least < 0:
                found.setdefault(primitive(row), []).append(index)
        return found

    def centre(self, pattern: IntArray) -> Array:
        """A point deep inside a region."""
        rows = np.array([*(self.inequalities(pattern) or {}), *self.walls], dtype=object)
        sizes = [max(map(abs, row[1:])).bit_length() for row in rows]
        return np.asarray(interior_point(rows << (max(sizes) - np.array(sizes, dtype=object))[:, None], deepest=True))

    def crossings(self, pattern: IntArray, slacks: IntArray) -> list[Crossing] | None:
        """The facets on the given slacks, or None if the pattern has no region.

        Which slacks vanish is the same all over a facet, and so is the QP for the direction in which the solution
        leaves it. So each facet faces one region, which a pivot from any point inside the facet finds.
        """
        groups = self.inequalities(pattern)
        rows = np.array([*(groups or {}), *self.walls], dtype=object)
        if groups is None or (inside := _point_within(rows, needed := list(range(len(groups), len(rows))))) is None:
            return None
        found, has_ties = [], (self.laws(pattern).slacks == 0).all(axis=1).any()
        for place, (first, *others) in enumerate(groups.values()):
            if first not in slacks:
                continue
            rows[place] *= -1
            outside = _point_within(rows, trial := [*{*needed, place}])
            needed = trial if outside is not None else [row for row in trial if row != place]
            rows[place] *= -1
            if outside is not None and (others or has_ties):
                found.append(Crossing(first, self._beyond(pattern, rows[place], inside, outside)))
            elif outside is not None:
                found.append(Crossing(first, flipped(pattern, first)))
        return found

    def _beyond(self, pattern: IntArray, row: Array, inside: Array, outside: Array) -> IntArray:
        start, end = np.append(1, inside), np.append(1, outside)
        point = integers(np.column_stack([end * (row @ start) - start * (row @ end), end - start]))[0]
        return optimal_pattern(pattern, lambda trial: leading_signs(self.laws(trial).slacks @ point))
