"""The cells of a rational program in two or more dimensions, and their contacts.

Counts need no vertex, only whether each slack of each cell bounds it anywhere. The search visits pairs of a cell and a
tile of a grid. Unless the cell misses the tile, it is also tried on the tiles beside it. For each slack that may bound
it there, the cells beyond are tried on the tile too. So what has been visited has no rim within the feasible part.

A slack that floats confirm is known on all tiles. One that they neither confirm nor exclude has its tile split, and
what that leaves in doubt goes to the exact step.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray
from pathtrace.arithmetic.components import Components
from pathtrace.arithmetic.polynomials import Irreducible, Point
from pathtrace.arithmetic.rationals import floats
from pathtrace.engines.rational.facets import MOST_BOXES, ExactFacets, Meeting, Undecided
from pathtrace.engines.rational.floats import TileVerdicts, judge_tiles, point_in_tile
from pathtrace.engines.rational.grids import Grid, Place, split_tiles
from pathtrace.engines.rational.regions import RegionNames
from pathtrace.engines.rational.solving import Beyond, PointSolver
from pathtrace.enumeration.records import Run
from pathtrace.enumeration.walk import in_order
from pathtrace.errors import BudgetError
from pathtrace.programs.modular_laws import Residues, polynomial_fingerprint
from pathtrace.programs.rational_cells import RationalCell, RationalCells
from pathtrace.programs.slacks import entry_of, flipped

# These only steer. Floats give up on a cell after so many splits in a row, or with so many parts for each tile.
_MOST_SPLITS, _MOST_PARTS = 40, 12
# With at most so many entries in Q and D, the exact step alone is the quicker.
_MOST_EXACT_ENTRIES = 72


class Contact(NamedTuple):
    """A piece of one boundary, on which a slack of the cell vanishes."""

    cell: RationalCell
    beyond: Beyond
    slack: int
    fingerprint: Residues
    near: FloatArray
    """About a point of it, in the coordinates t."""
    factor: Irreducible | None = None
    """The factor of the slack that vanishes on it. None if the slack is proved to have only one."""
    component: int = 0

    def equation(self) -> tuple[Irreducible, int]:
        return self.factor or next(iter(self.cell.law.slacks[self.slack].powers)), self.component


@dataclass
class _Visits:
    """What is known of one cell. Slacks go by their places in its `numbers`."""

    tried: set[Place] = field(default_factory=set)
    waiting: list[Place] = field(default_factory=list)
    doubts: dict[Place, BoolArray] = field(default_factory=dict)
    """For each tile that is not yet dealt with, the slacks that may bound the cell there."""
    beyond: dict[int, RationalCell | None] = field(default_factory=dict)
    """For a slack that is confirmed, the one cell beyond it, or None if floats cannot say that there is just one."""
    facets: ExactFacets | None = None


class Search:
    """`finish` fills in `points`, which has one inside each cell, and the `contacts`."""

    def __init__(self, cells: RationalCells, run: Run) -> None:
        self._cells, self._run, self._program = cells, run, cells.program
        self._is_exact = run.exact or cells.pencil.D.size + cells.pencil.hessians[0].size <= _MOST_EXACT_ENTRIES
        self._solver = PointSolver(cells, exact=self._is_exact)
        self._visits: dict[RationalCell, _Visits] = {}
        self.names = RegionNames(cells.program)
        self.points: dict[RationalCell, Point] = {}
        self.contacts: dict[Hashable, Contact] = {}
        with np.errstate(all="ignore"):
            self._grid = Grid(cells, whole=self._is_exact)

    def finish(self) -> None:
        first, point = self._solver.first_cell()
        self._add(first, point)
        if not len(first.numbers):
            self.names.of(first)
            return
        self._offer(first, [self._grid.place_of(point)])
        while any(visits.waiting or visits.doubts for visits in self._visits.values()):
            while waiting := [cell for cell, visits in self._visits.items() if visits.waiting]:
                self._visit(waiting)
            for cell in [cell for cell, visits in self._visits.items() if visits.doubts]:
                self._resolve(cell)

    def _add(self, cell: RationalCell, point: Point) -> None:
        self._solver.require_unique(cell, point)
        self.points[cell] = point

    def _offer(self, cell: RationalCell, places: Iterable[Place]) -> None:
        """Try a cell that is known to have interior on these tiles."""
        if cell not in self._visits:
            self._visits[cell] = _Visits()
            self.names.of(cell)
            self._run.found(
                len(self.names),
                1 - sum(bool(one.waiting or one.doubts) for one in self._visits.values()) / len(self._visits),
            )
        visits = self._visits[cell]
        fresh = sorted(set(places) - visits.tried)
        visits.tried.update(fresh)
        visits.waiting += fresh

    # In floats

    def _visit(self, cells: list[RationalCell]) -> None:
        """Judge each cell on the tiles that wait for it."""
        tasks = [(cell, self._visits[cell].waiting) for cell in cells]
        for cell, places in tasks:
            self._visits[cell].waiting = []
            if self._is_exact:
                self._visits[cell].doubts[places[0]] = np.ones(len(cell.numbers), dtype=bool)
        if self._is_exact:
            return
        judged = in_order(lambda task: judge_tiles(task[0], *self._grid.corners(task[1])), tasks, self._run.n_jobs)
        for (cell, places), found in zip(tasks, list(judged), strict=True):
            self._note(cell, found, *self._grid.corners(places))
            met = np.flatnonzero(found.may_meet).tolist()
            self._visits[cell].doubts |= {places[item]: found.may_bound[item] for item in met}
            self._offer(cell, (other for item in met for other in self._grid.neighbors(places[item])))
            self._cross(cell)

    def _note(self, cell: RationalCell, found: TileVerdicts, lows: FloatArray, highs: FloatArray) -> None:
        """Take note of the slacks that are confirmed, and of a point inside the cell."""
        self._run.steps += len(lows)
        visits = self._visits[cell]
        for item in np.flatnonzero(found.meets).tolist():
            if cell not in self.points and (v := point_in_tile(found.rows[item], lows[item], highs[item])):
                self.points[cell] = self._grid.point(v)
        for place in np.flatnonzero(found.bounds.any(axis=0)).tolist():
            if place not in visits.beyond:
                item = int(found.bounds[:, place].argmax())
                near = floats(np.array(self._grid.point((lows[item] + highs[item]) / 2)))
                visits.beyond[place] = self._flip(cell, int(cell.numbers[place]), near)

    def _flip(self, cell: RationalCell, slack: int, near: FloatArray) -> RationalCell | None:
        """The cell beyond a slack that vanishes alone, if only its row changes and its numerator has no factor.

        That cell has a slack with the same numerator. The tighter of the two cells has the sharper bound on its degree.
        """
        beyond = self._cells.plain(flipped(cell.states, slack)) if cell.is_plain else None
        if beyond is None:
            return None
        tighter = cell if cell.states[entry_of(slack)] == 0 else beyond
        if (fingerprint := tighter.modular.fingerprint(int(np.searchsorted(tighter.numbers, slack)))) is None:
            return None
        self._offer(beyond, [])
        self._visits[beyond].beyond[int(np.searchsorted(beyond.numbers, slack))] = cell
        self.contacts.setdefault(
            (frozenset([cell, beyond]), fingerprint), Contact(cell, beyond, slack, fingerprint, near)
        )
        return beyond

    def _cross(self, cell: RationalCell) -> None:
        """Offer each tile in doubt to the cells beyond the confirmed slacks that may bound this one there."""
        visits = self._visits[cell]
        for place, beyond in list(visits.beyond.items()):
            if beyond is not None:
                self._offer(beyond, (tile for tile, may_bound in visits.doubts.items() if may_bound[place]))

    def _resolve(self, cell: RationalCell) -> None:
        """Deal with all of a cell's tiles that are in doubt."""
        visits = self._visits[cell]
        places, live = list(visits.doubts), np.array(list(visits.doubts.values()))
        left = live if self._is_exact else self._split_until_decided(cell, places, live)
        self._cross(cell)
        visits.doubts = {}
        for place, wanted, may_bound in zip(places, left, live, strict=True):
            if wanted.any():
                self._settle(cell, place, wanted, may_bound)

    def _split_until_decided(self, cell: RationalCell, places: list[Place], live: BoolArray) -> BoolArray:
        """For each tile, the slacks that the exact step must take. A cell without a point needs one to be found."""
        confirmed = self._visits[cell].beyond
        (lows, highs), owners, left = self._grid.corners(places), np.arange(len(places)), np.zeros_like(live)
        doubts, scores = live.copy(), np.ones(lows.shape)
        for _ in range(_MOST_SPLITS):
            is_tied = np.isin(np.arange(live.shape[1]), [place for place, one in confirmed.items() if one is None])
            np.logical_or.at(left, owners, doubts & is_tied)
            doubts[:, list(confirmed) if cell in self.points else is_tied] = False
            (kept,) = np.nonzero(doubts.any(axis=1))
            if not len(kept) or len(kept) > _MOST_PARTS * (len(places) + 2 ** lows.shape[1]):
                break
            lows, highs, parents = split_tiles(lows[kept], highs[kept], scores[kept])
            found, owners = judge_tiles(cell, lows, highs), owners[kept[parents]]
            self._note(cell, found, lows, highs)
            doubts = doubts[kept[parents]] & found.may_bound
            scores = (
                np.nan_to_num((found.curvatures * doubts[:, None]).sum(axis=2), nan=1) + (highs - lows) / highs / 64
            )
        np.logical_or.at(left, owners, doubts)
        return left

    # Exactly

    def _settle(self, cell: RationalCell, place: Place, wanted: BoolArray, live: BoolArray) -> None:
        visits = self._visits[cell]
        visits.facets = visits.facets or ExactFacets(cell, self._cells, self._solver)
        self._run.steps += 1
        self._run.fallbacks += not self._run.exact
        try:
            meetings = visits.facets.within(
                self._grid.cuboid(place), cell.numbers[wanted].tolist(), cell.numbers[live].tolist()
            )
        except Undecided:
            raise self._undecided() from None
        for meeting in meetings:
            self._take(cell, meeting)
            if isinstance(meeting.beyond, RationalCell):
                self._offer(meeting.beyond, [place])

    def _take(self, cell: RationalCell, meeting: Meeting) -> None:
        beyond, slack, factor, line, root, side = meeting
        for one, way in (cell, -side), (beyond, side):
            if isinstance(one, RationalCell) and one not in self.points:
                self._add(one, self._solver.inside(one, line, root, way))
        component = Components.of(factor).at(line, root)
        if (key := (frozenset([cell, beyond]), factor, component)) not in self.contacts:
            near = floats(np.array(line.point))
            near[line.axis] = float(root)
            self.contacts[key] = Contact(
                cell, beyond, slack, polynomial_fingerprint(factor.polynomial), near, factor, component
            )

    def _undecided(self) -> BudgetError:
        cells = (one for one in self.contacts.values() if isinstance(one.beyond, RationalCell))
        pairs = {frozenset(map(self.names.of, one[:2])) for one in cells}  # type: ignore[arg-type]
        return BudgetError(
            f"a tie between boundaries cannot be decided in {self._program.dimension} dimensions. So far "
            f"{len(self.names):,} regions and {sum(len(pair) > 1 for pair in pairs):,} adjacent pairs are confirmed: "
            "keep the weights away from 0, or trace a Slice of two directions, in which every tie is decided",
            count=len(self.names),
            limit=MOST_BOXES,
        )
