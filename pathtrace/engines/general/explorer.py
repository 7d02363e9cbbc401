"""The cells of a general program in two or more dimensions, as the walk explores them.

A node is an active set. Every facet of every cell is covered from outside, so the union of the cells has no rim but
the walls of the domain and of its feasible part. The last column of the loads breaks ties, so cells do not overlap.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, IntArray
from pathtrace.arithmetic.cubes import HalfSpace, cube_walls, negated, point_within, primitive
from pathtrace.engines.general import pivots
from pathtrace.engines.general.facets import Hyperplane, facets
from pathtrace.engines.general.floats import FloatCells
from pathtrace.engines.general.hyperplanes import Fingerprints, SplitFacet, with_planes
from pathtrace.engines.general.pivots import Infeasible, Leap, Unbounded
from pathtrace.engines.general.regions import Name, name_of, regions_of, strict_names
from pathtrace.engines.general.uniqueness import require_unique
from pathtrace.enumeration.explorer import Crossing, Explorer
from pathtrace.enumeration.records import Cells, Run
from pathtrace.enumeration.verdicts import DOUBT, EXCHANGE, NO, YES
from pathtrace.enumeration.walk import explore
from pathtrace.programs.active_sets import ActiveSets
from pathtrace.programs.slacks import flipped

_ENTRIES_AT_ONCE = 2**17
_EXACT_BATCH = 16


def explore_cells(sets: ActiveSets, run: Run) -> Cells:
    """All cells, with their regions and their hyperplanes."""
    explorer = GeneralExplorer(sets, exact=run.exact)
    cells = _with_sorted_contacts(explore(explorer, run))
    regions, signs = regions_of(sets.program, [explorer.names[states.tobytes()] for states in cells.patterns])
    named = replace(cells, regions=regions, signs=signs)
    return with_planes(named, explorer.fingerprints, explorer.split_facets, explorer.side)


def _with_sorted_contacts(cells: Cells) -> Cells:
    """The walk's order depends on which steps were exact. This one does not."""
    order = np.lexsort([cells.pairs[:, 1].clip(-1), cells.slacks, cells.pairs[:, 0]])
    pairs, walls = cells.pairs[order], cells.walls
    if walls is not None:
        is_wall = pairs[:, 1] < 0
        walls = walls[-1 - pairs[is_wall, 1]]
        pairs[is_wall, 1] = -1 - np.arange(len(walls))
    return replace(cells, pairs=pairs, slacks=cells.slacks[order], walls=walls)


class GeneralExplorer(Explorer):
    """Only active sets that have cells are ever met, so floats need not prove that a node has interior."""

    def __init__(self, sets: ActiveSets, *, exact: bool) -> None:
        self._sets, self._exact = sets, exact
        self._floats = FloatCells(sets) if not exact and FloatCells.suit(sets) else None
        self.size = len(sets.first)
        self.batch = _EXACT_BATCH if self._floats is None else 1 + _ENTRIES_AT_ONCE // self.size**2
        self.fingerprints = Fingerprints(sets.dimension)
        self.split_facets: list[SplitFacet] = []
        # Each of these is by the bytes of a cell's states.
        self.names: dict[bytes, Name] = {}
        self._facets: dict[bytes, dict[HalfSpace, list[int]]] = {}
        self._met: set[bytes] = set()
        self._distinct_names: set[Name] = set()

    def seeds(self, exact: bool) -> IntArray:
        """One optimal active set. Each point that turns out infeasible gives a cut, and there are finitely many."""
        width = self._sets.dimension + 1
        cuts, edges = cube_walls(width - 1), np.eye(width, width - 1, -1, dtype=object)
        while (point := point_within(cuts, np.zeros((0, width), dtype=object))) is not None:
            try:
                return pivots.optimal_at(self._sets, np.column_stack([point, edges]))[None]
            except Infeasible as proof:
                cuts.append(primitive(proof.row[:width]))
        raise pivots.nowhere_feasible(self._sets)

    def count_regions(self, nodes: IntArray) -> int:
        """A cell that the exact step has not named was proved by floats, and so has no slack that vanishes on it."""
        for states, strict in zip(nodes, strict_names(self._sets.program, nodes), strict=True):
            self._distinct_names.add(self.names.setdefault(states.tobytes(), strict))
        return len(self._distinct_names)

    # In floats

    def judge(self, nodes: IntArray) -> tuple[IntArray, IntArray]:
        if self._floats is None:
            return super().judge(nodes)
        found = self._floats.facets(nodes)
        verdicts = np.full((len(nodes), 2 * self.size), NO, np.int8)
        verdicts[found.owners, found.slacks] = np.where(found.is_flip, YES, EXCHANGE)
        verdicts[found.doubts] = DOUBT
        self.fingerprints.add(nodes[found.owners], found.slacks, found.sides)
        return verdicts, np.where(found.doubts, DOUBT, YES).astype(np.int8)

    def exchange(self, nodes: IntArray, slacks: IntArray) -> list[list[Crossing] | None]:
        assert self._floats is not None
        found: list[list[Crossing] | None] = []
        for states, slack, partners in zip(nodes, slacks.tolist(), self._floats.partners(nodes, slacks), strict=True):
            if partners is None:
                found.append(None)
            else:
                beyond = [pivots.exchanged(states, slack, partner) for partner in partners.tolist()]
                found.append(self._crossings(states, slack, beyond))
        return found

    # In integers

    def settle(self, node: IntArray, slacks: IntArray) -> list[Crossing]:
        """A facet on which several slacks vanish goes by the first of them."""
        require_unique(self._sets, node)
        self.names[node.tobytes()] = name_of(self._sets.program, self._sets, node)
        self._met.add(node.tobytes())
        wanted, crossings = set(slacks.tolist()), []
        for side, (slack, *_) in self._facets_of(node).items():
            if slack not in wanted:
                continue
            try:
                beyond = self._across(node, side)
            except Infeasible as proof:
                multipliers = primitive(proof.multipliers[: len(self._sets.program.D)])
                crossings.append(Crossing(slack, node, wall=np.array(multipliers, dtype=object)))
            else:
                self._met.update(states.tobytes() for states in beyond)
                crossings += self._crossings(node, slack, beyond)
        return crossings

    def _crossings(self, states: IntArray, slack: int, beyond: list[IntArray]) -> list[Crossing]:
        if len(beyond) > 1:
            self.split_facets.append(SplitFacet(states, beyond))
        return [Crossing(slack, other) for other in beyond]

    def side(self, states: IntArray, slack: int) -> HalfSpace:
        """A slack that carries a facet, as a row on (1, v)."""
        for side, slacks in self._facets.get(states.tobytes(), {}).items():
            if slack in slacks:
                return side
        law = self._sets.law(states)
        return primitive(law.slacks[np.searchsorted(law.numbers, slack), :-1])

    def _facets_of(self, states: IntArray) -> dict[HalfSpace, list[int]]:
        """Each facet of a cell, with the slacks that vanish on it."""
        key = states.tobytes()
        if key not in self._facets:
            law = self._sets.law(states)
            found = facets(law.slacks[:, :-1], exact=self._exact)
            self._facets[key] = {side: law.numbers[rows].tolist() for side, rows in found.items()}
        return self._facets[key]

    def _across(self, states: IntArray, side: HalfSpace) -> list[IntArray]:
        """The cells that a facet faces. Raises `Infeasible` if it is a wall.

        If one slack vanishes there alone, its flip is the cell beyond, provided that it is an active set. Otherwise
        pivots look for that cell. So long as they leave the solution on the facet as it is, they hold for all of it.
        """
        slacks = self._facets_of(states)[side]
        is_strict = (self._sets.law(states).slacks[:, :-1] != 0).any(axis=1).all()
        if len(slacks) == 1 and is_strict:
            beyond = flipped(states, slacks[0])
            if beyond.tobytes() in self._met or self._sets.is_active_set(beyond):
                return [beyond]
        plane = Hyperplane(side)

        def just_outside(rows: BigIntArray) -> BigIntArray:
            """Inside the facet, a slack is positive unless it vanishes on the whole hyperplane."""
            is_positive = (rows[:, :-1] @ plane.lift != 0).any(axis=1)
            return np.column_stack([is_positive, rows[:, :-1] @ plane.outward, rows[:, -1]])

        with suppress(Leap, Unbounded):
            return [pivots.pivot(self._sets, states, just_outside, may_leap=False)]
        return self._across_in_parts(states, plane)

    def _across_in_parts(self, states: IntArray, plane: Hyperplane) -> list[IntArray]:
        """Where x or u jumps, a facet may face several cells. Take away one at a time, until nothing is left.

        What a cell leaves of a polytope is a union of polytopes: for each of its rows in turn, the part that violates
        that row and no earlier one.
        """
        dimension = self._sets.dimension
        found: dict[bytes, IntArray] = {}
        uncovered = [plane.restricted([*self._facets_of(states), *cube_walls(dimension)])]
        while uncovered:
            part = uncovered.pop()
            point = point_within(part, np.zeros((0, dimension), dtype=object))
            if point is None:
                continue
            other = pivots.optimal_set(self._sets, states, pivots.at(plane.beyond(point)))
            found[other.tobytes()] = other
            for row in plane.restricted(list(self._facets_of(other))):
                if row not in part:
                    uncovered.append([*part, negated(row)])
                    part = [*part, row]
        return list(found.values())
