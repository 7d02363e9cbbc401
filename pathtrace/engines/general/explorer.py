"""The cells of a general program in two or more dimensions, as the walk explores them.

A node is a pattern. Every facet of every cell is covered from outside, so the union of the cells has no rim but
the walls of the domain and of its feasible part. The last column of the loads breaks ties, so cells do not overlap.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, IntArray
from pathtrace.arithmetic.cubes import HalfSpace, cube_walls, negated, point_within, primitive
from pathtrace.certify.balls import Ball
from pathtrace.engines.general import pivots
from pathtrace.engines.general.facets import Hyperplane, facets, first_to_vanish
from pathtrace.engines.general.floats import CellFindings, FloatCells
from pathtrace.engines.general.hyperplanes import ContactPlanes, RoundedFacets
from pathtrace.engines.general.pivots import Infeasible, Leap, Unbounded
from pathtrace.engines.general.regions import Regions
from pathtrace.engines.general.starting import Starter
from pathtrace.enumeration.explorer import Crossing, Explorer, Findings
from pathtrace.enumeration.pattern_table import PatternTable
from pathtrace.enumeration.records import Cells, ExactRows, Run
from pathtrace.enumeration.walk import explore
from pathtrace.programs.active_sets import ActiveSets
from pathtrace.programs.general_cells import GeneralCells
from pathtrace.programs.slacks import flipped

_ENTRIES_AT_ONCE, _MOST_AT_ONCE = 2**16, 512


def explore_cells(sets: ActiveSets, run: Run) -> Cells:
    """All cells, with their regions, their hyperplanes and their walls."""
    explorer = GeneralExplorer(sets, run)
    return explorer.completed(_with_sorted_contacts(explore(explorer, run)))


def _with_sorted_contacts(cells: Cells) -> Cells:
    """The walk's order depends on which steps were exact. This one does not. A cell's contact with itself is a wall."""
    count, size = cells.patterns.shape
    order = np.argsort((cells.pairs[:, 0].astype(int) * 2 * size + cells.slacks) * count + cells.pairs[:, 1])
    pairs = cells.pairs[order]
    (walls,) = np.nonzero(pairs[:, 0] == pairs[:, 1])
    pairs[walls, 1] = -1 - np.arange(len(walls))
    return replace(cells, pairs=pairs, slacks=cells.slacks[order])


class GeneralExplorer(Explorer):
    """Only patterns that have cells are ever met."""

    def __init__(self, sets: ActiveSets, run: Run) -> None:
        self._cells, self._exact, self._limit = GeneralCells(sets.with_ties_broken()), run.exact, run.max_regions
        self._starter = Starter(sets, exact=run.exact)
        self._floats = None if run.exact else FloatCells(self._cells, self._starter.rounded)
        self._regions = Regions.of(self._cells, self._floats.probe if self._floats else None)
        self.size = self._cells.size
        self.batch = min(_MOST_AT_ONCE, 1 + _ENTRIES_AT_ONCE // max(1, self.size))
        self._visited: list[IntArray] = []
        self._rounded_facets: list[RoundedFacets] = []
        # These two are by the bytes of a pattern.
        self._facets: dict[bytes, dict[HalfSpace, list[int]]] = {}
        self._met: set[bytes] = set()

    def seeds(self, exact: bool) -> IntArray:
        """One optimal pattern. Each point that turns out infeasible gives a cut, and there are finitely many."""
        width = self._cells.sets.dimension + 1
        cuts, edges = cube_walls(width - 1), np.eye(width, width - 1, -1, dtype=object)
        while (point := point_within(cuts, np.zeros((0, width), dtype=object))) is not None:
            try:
                return self._starter.optimal_at(self._cells, np.column_stack([point, edges]))[None]
            except Infeasible as proof:
                cuts.append(primitive(proof.row[:width]))
        raise pivots.nowhere_feasible(self._cells.sets)

    def float_step(self, nodes: IntArray) -> Findings:
        assert self._floats is not None
        return self._floats.examine(nodes)

    def count_regions(self, findings: Findings) -> int:
        nodes = findings.nodes
        self._visited.append(nodes)
        if isinstance(findings, CellFindings):
            self._rounded_facets.append(findings.facets)
            self._regions.add(nodes, findings.is_proved, findings.formulas)
        else:
            self._regions.add(nodes, np.zeros(len(nodes), dtype=bool), Ball(*np.full((2, len(nodes)), np.nan)))
        return self._regions.count(self._limit)

    def completed(self, cells: Cells) -> Cells:
        """The walk's record, with all that it lacks."""
        program = self._cells.program
        order = PatternTable.of(np.vstack(self._visited)).find(cells.patterns)
        regions, signs = self._regions.numbered(order, by_signs=True)
        (contacts,) = np.nonzero(cells.pairs[:, 1] < 0)

        def multipliers(wall: int) -> tuple[int, ...]:
            return self._wall(cells.patterns[cells.pairs[contacts[wall], 0]], int(cells.slacks[contacts[wall]]))

        hyperplanes = ContactPlanes(cells, program.dimension, self._side)
        stated = hyperplanes.stated(self._rounded_facets, self._floats.footprints if self._floats else None)
        self._visited, self._rounded_facets = [], []
        return replace(
            stated, regions=regions, signs=signs, walls=ExactRows(len(contacts), len(program.D), multipliers)
        )

    # In integers

    def settle(self, node: IntArray, slacks: IntArray) -> list[Crossing]:
        """A facet on which several slacks vanish goes by the first of them."""
        self._regions.settle(node)
        self._met.add(node.tobytes())
        wanted, crossings = set(slacks.tolist()), []
        for side, (slack, *others) in self._facets_of(node).items():
            if slack not in wanted:
                continue
            try:
                beyond = (not others and self._across_alone(node, side, slack)) or self._across(node, side)
            except Infeasible:
                beyond = [node]
            self._met.update(pattern.tobytes() for pattern in beyond)
            crossings += [Crossing(slack, pattern) for pattern in beyond]
        return crossings

    def _side(self, pattern: IntArray, slack: int) -> HalfSpace:
        """A slack that carries a facet, as a row on (1, v)."""
        for side, slacks in self._facets.get(pattern.tobytes(), {}).items():
            if slack in slacks:
                return side
        return primitive(self._cells.slack(pattern, slack))

    def _wall(self, pattern: IntArray, slack: int) -> tuple[int, ...]:
        """The multipliers that prove the far side of a facet infeasible."""
        try:
            self._across(pattern, self._side(pattern, slack))
        except Infeasible as proof:
            return primitive(proof.multipliers[: len(self._cells.program.D)])
        raise AssertionError("a wall has a cell beyond it")

    def _facets_of(self, pattern: IntArray) -> dict[HalfSpace, list[int]]:
        """Each facet of a cell, with the slacks that vanish on it."""
        key = pattern.tobytes()
        if key not in self._facets:
            numbers, slacks = self._cells.slacks(pattern)
            found = facets(slacks, exact=self._exact)
            self._facets[key] = {side: numbers[rows].tolist() for side, rows in found.items()}
        return self._facets[key]

    def _across_alone(self, pattern: IntArray, side: HalfSpace, slack: int) -> list[IntArray]:
        """The same as `_across`, where one slack vanishes alone, by the float step's rules. It gives up on any tie.

        It stays within the last program. A wall of a second program only ends the dual that the first has.
        """
        cells = self._cells
        *earlier, (sets, states) = cells.stages(pattern)
        before = 2 * len(cells.sets.first) * len(earlier)
        if slack < before or not (cells.slacks(pattern)[1] != 0).any(axis=1).all():
            return []
        beyond = flipped(pattern, slack)
        if beyond.tobytes() in self._met or sets.is_active_set(flipped(states, slack - before)):
            return [beyond]
        try:
            stops = pivots.slide(sets, states, slack - before)
        except (Infeasible, Unbounded):
            return []
        others = [other for other in self._facets_of(pattern) if other != side]
        groups = first_to_vanish(side, others, stops.slacks[:, :-1], stops.rates, exact=self._exact)
        partners = [] if any(len(group) > 1 for group in groups) else stops.numbers[np.ravel(groups)].tolist()
        return [pivots.exchanged(pattern, slack, partner + before) for partner in partners]

    def _across(self, pattern: IntArray, side: HalfSpace) -> list[IntArray]:
        """The cells that a facet faces. Raises `Infeasible` if it is a wall.

        Pivots look for one such cell. So long as they leave the solution on the facet as it is, they hold for all of
        it. That is tried only where neither side has a second program.
        """
        cells, plane = self._cells, Hyperplane(side)

        def just_outside(rows: BigIntArray) -> BigIntArray:
            """Inside the facet, a slack is positive unless it vanishes on the whole hyperplane."""
            is_positive = (rows[:, :-1] @ plane.lift != 0).any(axis=1)
            return np.column_stack([is_positive, rows[:, :-1] @ plane.outward, rows[:, -1]])

        if cells.minimisers(cells.first(pattern)) is None:
            with suppress(Leap, Unbounded):
                states = pivots.pivot(cells.sets, cells.first(pattern), just_outside, may_leap=False)
                if cells.minimisers(cells.standing_for(states)) is None:
                    return [cells.pattern(states)]
        return self._across_in_parts(pattern, plane)

    def _across_in_parts(self, pattern: IntArray, plane: Hyperplane) -> list[IntArray]:
        """Where x or u jumps, a facet may face several cells. Take away one at a time, until nothing is left.

        What a cell leaves of a polytope is a union of polytopes: for each of its rows that cuts it, in turn, the part
        that violates that row and no earlier one.
        """
        dimension = self._cells.sets.dimension
        found: dict[bytes, IntArray] = {}
        uncovered = [plane.restricted([*self._facets_of(pattern), *cube_walls(dimension)])]
        while uncovered:
            part = uncovered.pop()
            point = point_within(part, np.zeros((0, dimension), dtype=object))
            if point is None:
                continue
            other = pivots.optimal_pattern(self._cells, pattern, pivots.at(plane.beyond(point)))
            found[other.tobytes()] = other
            rows = [row for row in plane.restricted(list(self._facets_of(other))) if row not in part]
            for row in facets(np.array(rows + part, dtype=object), exact=self._exact, asked=len(rows)) if rows else ():
                uncovered.append([*part, negated(row)])
                part = [*part, row]
        return list(found.values())
