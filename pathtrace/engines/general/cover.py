"""The search in two or more dimensions. Each cell's facets are tried in floats, and found in integers if need be."""

from contextlib import suppress

import numpy as np

from pathtrace.arithmetic.arrays import Array, IntArray
from pathtrace.arithmetic.cubes import HalfSpace, cube_walls, negated, point_within, primitive
from pathtrace.certify import shadow
from pathtrace.engines.general import pivots
from pathtrace.engines.general.facets import Hyperplane, facets
from pathtrace.engines.general.floats import Facets, FloatCells
from pathtrace.engines.general.log import CellLog
from pathtrace.engines.general.pivots import Infeasible, Leap, Unbounded, at, optimal_basis
from pathtrace.engines.general.planes import PlaneBook
from pathtrace.enumeration.mosaic import Tesserae
from pathtrace.enumeration.pattern_table import PatternTable
from pathtrace.programs.bases import Bases

_ENTRIES_AT_ONCE = 2**17
# Floats are given up once they have failed on so many cells, and on most.
_PATIENCE = 16


class Cover:
    """Cells are numbered as they are met, and visited in that order."""

    def __init__(self, bases: Bases, log: CellLog) -> None:
        self.bases, self.log, self.run, self.walls = bases, log, log.run, cube_walls(bases.dimension)
        self.cells, self.book = PatternTable(len(bases.first)), PlaneBook(bases.dimension, self._side)
        self._numbers: dict[bytes, int] = {}
        self._sides: dict[int, dict[HalfSpace, list[int]]] = {}
        self._doubts = 0
        self._partly_exact: set[int] = set()

    def spread(self) -> Tesserae:
        floats = FloatCells(self.bases) if not self.run.exact and FloatCells.suit(self.bases) else None
        self._number(self._seed())
        while (done := len(self.log.states)) < len(self.cells):
            if floats is None or self._doubts > max(_PATIENCE, done / 2):
                self._settle(done)
            else:
                self._judge(
                    floats, done, self.cells.rows[done : done + 1 + _ENTRIES_AT_ONCE // self.cells.width**2].copy()
                )
        return self.log.tesserae(*self.book.planes_and_contacts())

    def _seed(self) -> Array:
        """One optimal basis. Each point that turns out infeasible gives a cut, and there are finitely many."""
        width, cuts = self.bases.dimension + 1, list(self.walls)
        while (point := point_within(cuts, np.zeros((0, width), dtype=object))) is not None:
            try:
                return pivots.basis_at(self.bases, np.column_stack([point, np.eye(width, width - 1, -1, dtype=object)]))
            except Infeasible as proof:
                cuts.append(primitive(proof.row[:width]))
        raise pivots.nowhere_feasible(self.bases)

    def _number(self, states: Array) -> int:
        if (key := states.tobytes()) not in self._numbers:
            self._numbers[key] = int(self.cells.add(states[None])[0])
        return self._numbers[key]

    # In floats

    def _judge(self, floats: FloatCells, first: int, states: IntArray) -> None:
        found = floats.facets(states)
        self._doubts += int(found.doubts.sum())
        for part in np.split(np.arange(len(states)), np.flatnonzero(np.diff(found.doubts)) + 1):
            if found.doubts[part[0]]:
                for item in part.tolist():
                    self._settle(first + item)
            else:
                self.log.strict_cells(states[part], first / len(self.cells))
        beyond, rows = states[found.owners[found.plain]], found.places[found.plain] // 2
        items = np.arange(len(beyond))
        beyond[items, rows] = np.where(beyond[items, rows], 0, 1 - 2 * (found.places[found.plain] % 2))
        chosen, others = np.flatnonzero(found.plain).tolist(), self.cells.add(beyond).tolist()
        if len(caught := np.flatnonzero(~found.plain)):
            for facet, partners in zip(
                caught, floats.partners(states[found.owners[caught]], found.places[caught]), strict=True
            ):
                met = self._exchanged(first + found.owners[facet], int(found.places[facet]), partners)
                chosen, others = chosen + [int(facet)] * len(met), others + met
        self.book.add_rounded(
            first + found.owners, found.places, found.sides, np.array(chosen, int), np.array(others, int)
        )
        shadow.check("the neighbours of a cell", lambda: self._agrees(first, found, chosen, others))

    def _exchanged(self, cell: int, place: int, partners: IntArray | None) -> list[int]:
        if partners is None:
            self._doubts += 1
            self.run.fallbacks += cell not in self._partly_exact
            self._partly_exact.add(cell)
            return self._across(cell, self._side(cell, place))
        return [self._number(pivots.toggled(self.cells.rows[cell], place, partner)) for partner in partners.tolist()]

    def _agrees(self, first: int, found: Facets, chosen: list[int], others: list[int]) -> bool:
        """Whether the exact step finds the same facets and the same cells beyond them."""
        cells, walls = (first + np.flatnonzero(~found.doubts)).tolist(), len(self.log.walls)
        claimed = {
            (first + found.owners[k], found.places[k], max(other, -1)) for k, other in zip(chosen, others, strict=True)
        }
        true = {
            (cell, *places, max(other, -1))
            for cell in cells
            for side, places in self._facets(cell).items()
            for other in self._across(cell, side)
        }
        del self.log.walls[walls:]
        return claimed == true

    # In integers

    def _settle(self, cell: int) -> None:
        self.log.cell(self.cells.rows[cell].copy(), self.bases, cell / len(self.cells))
        for side in self._facets(cell):
            self.book.add_exact(cell, side, self._across(cell, side))

    def _side(self, cell: int, place: int) -> HalfSpace:
        law = self.bases.law(self.cells.rows[cell])
        return primitive(law.slacks[np.searchsorted(law.places, place), :-1])

    def _facets(self, cell: int) -> dict[HalfSpace, list[int]]:
        """Each facet, with the slacks that vanish on it."""
        if cell not in self._sides:
            law = self.bases.law(self.cells.rows[cell])
            found = facets(law.slacks[:, :-1], exact=self.run.exact)
            self._sides[cell] = {side: law.places[rows].tolist() for side, rows in found.items()}
        return self._sides[cell]

    def _across(self, cell: int, side: HalfSpace) -> list[int]:
        """The cells, or the wall, that a facet faces."""
        states, places = self.cells.rows[cell].copy(), self._facets(cell)[side]
        if len(places) == 1 and (self.bases.law(states).slacks[:, :-1] != 0).any(axis=1).all():
            beyond = pivots.toggled(states, *places)
            if beyond.tobytes() in self._numbers or self.bases.is_basis(beyond):
                return [self._number(beyond)]
        plane = Hyperplane(side)

        def on_facet(rows: Array) -> Array:
            """Inside the facet, a slack is positive unless it vanishes on the whole hyperplane."""
            is_positive = (rows[:, :-1] @ plane.lift != 0).any(axis=1)
            return np.column_stack([is_positive, rows[:, :-1] @ plane.outward, rows[:, -1]])

        try:
            with suppress(Leap, Unbounded):
                return [self._number(pivots.pivot(self.bases, states, on_facet, may_leap=False))]
            return list(self._piecewise(cell, plane))
        except Infeasible as proof:
            return [self.log.wall(proof)]

    def _piecewise(self, cell: int, plane: Hyperplane) -> set[int]:
        """Where x or u jumps, a facet may face several cells. Take away one at a time, until nothing is left."""
        found, nothing = set(), np.zeros((0, self.bases.dimension), dtype=object)
        pending = [plane.restricted([*self._facets(cell), *self.walls])]
        while pending:
            if (point := point_within(piece := pending.pop(), nothing)) is None:
                continue
            other = self._number(optimal_basis(self.bases, self.cells.rows[cell].copy(), at(plane.beyond(point))))
            found.add(other)
            for row in plane.restricted(list(self._facets(other))):
                if row not in piece:
                    pending.append([*piece, negated(row)])
                    piece = [*piece, row]
        return found
