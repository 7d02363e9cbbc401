"""The exact step in two or more dimensions: what lies beyond the facets that a cell has within a tile.

A facet lies on an irreducible factor of a slack. Bernstein coefficients rule out most of the tile, and a line through
what is left often meets the facet. One such point is enough if the cell beyond is the same all over it. Otherwise a
cylindrical decomposition gives a line through each part of the facet, which also settles tangencies and ties.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from flint import fmpq

from pathtrace.arithmetic.algebraic import Root, rational, roots, short_between
from pathtrace.arithmetic.components import Components
from pathtrace.arithmetic.cylinders import points_in_parts, projection
from pathtrace.arithmetic.polynomials import AxisLine, Cuboid, Irreducible
from pathtrace.arithmetic.rationals import fraction, magnitude
from pathtrace.engines.rational.solving import Beyond, PointSolver
from pathtrace.programs.rational_cells import RationalCell, RationalCells
from pathtrace.programs.rational_laws import Slack, Wall
from pathtrace.programs.slacks import flipped

# These only steer. A decomposition waits until it costs about as much as the boxes so far have. In three or more
# dimensions the search gives up after so many boxes.
_COST_OF_A_BOX, MOST_BOXES = 30, 20_000


class Undecided(Exception):
    """A tie would need a decomposition that is out of reach."""


class Meeting(NamedTuple):
    """A point of a facet, at which the slack's factor has a simple root and no other factor of either cell vanishes."""

    beyond: Beyond
    slack: int
    factor: Irreducible
    line: AxisLine
    root: Root
    side: int
    """That of the root on which the cell beyond lies."""


class _Piece(NamedTuple):
    """A box within a tile. Each factor that is listed may vanish on it, and has these bounds on its sign."""

    box: Cuboid
    bounds: dict[Irreducible, tuple[int, int]]
    signs: dict[Irreducible, int]


class ExactFacets:
    """Those of one cell, as far as they have been found."""

    def __init__(self, cell: RationalCell, cells: RationalCells, solver: PointSolver) -> None:
        self._cell, self._law, self._cells, self._solver = cell, cell.law, cells, solver
        self._domain = cells.program.box
        self._meetings: dict[Irreducible, dict[tuple[Beyond, int], Meeting]] = defaultdict(dict)
        self._finished: set[Irreducible] = set()

    def within(self, box: Cuboid, wanted: Iterable[int], live: Iterable[int]) -> list[Meeting]:
        """The meetings on the wanted slacks, among which are all that the box holds.

        Within the box, a slack that is not `live` must be positive wherever no slack is negative.
        """
        factors = sorted({factor for number in wanted for factor in self._law.slacks[number].turning})
        slacks = [self._law.slacks[number] for number in live]
        sought, spent = [factor for factor in factors if factor not in self._finished], 0
        pieces = [_Piece(box, {factor: (-1, 1) for slack in slacks for factor in slack.powers}, {})]
        while sought:
            spent += len(pieces)
            pieces = [
                piece for piece in map(_narrowed, pieces) if not any(_is_negative(slack, piece) for slack in slacks)
            ]
            sought = [factor for factor in sought if not self._is_settled(factor, pieces, spent)]
            if sought and spent > MOST_BOXES and len(box) > 2:
                raise Undecided
            pieces = [
                half
                for piece in pieces
                if any(self._may_cross(factor, piece) for factor in sought)
                for half in self._halves(piece, box)
            ]
        return [meeting for factor in factors for meeting in self._meetings[factor].values()]

    def _may_cross(self, factor: Irreducible, piece: _Piece) -> bool:
        """A factor that has one sign within a box can still change it on a wall, if it is the equation of that wall."""
        least, most = piece.bounds.get(factor, (1, 1))
        if least * most == 0 and factor.degree == 1 == sum(factor.degrees):
            least, most = factor.signs_on(self._domain)
        return least < 0 < most

    def _is_settled(self, factor: Irreducible, pieces: list[_Piece], spent: int) -> bool:
        """Look for the factor's facets in these pieces, by such means as are worth their cost so far."""
        pieces = [piece for piece in pieces if self._may_cross(factor, piece)]
        for piece in pieces:
            if not self._meetings[factor]:
                self._probe(factor, piece.box)
        if not pieces or factor in self._finished:
            return True
        near = {other for piece in pieces for other in piece.bounds}
        variables = np.count_nonzero(np.sum([other.degrees for other in near], axis=0))
        cost = sum(factor.degree * other.degree for other in near) ** 2 ** max(0, int(variables) - 2)
        if cost > _COST_OF_A_BOX * spent:
            return False
        self._decompose(factor, near, [piece.box for piece in pieces])
        return True

    def _probe(self, factor: Irreducible, box: Cuboid) -> None:
        """Try each line through the middle on which the factor has opposite signs at the two ends."""
        middle = tuple(_cut(*ends) for ends in box)
        for line in (AxisLine(middle, axis) for axis in range(len(box))):
            first, last = (factor.polynomial(*line.at(end)) for end in box[line.axis])
            if first * last < 0 and not self._meetings[factor]:
                self._look_along(line, factor, box)

    def _decompose(self, factor: Irreducible, near: set[Irreducible], boxes: list[Cuboid]) -> None:
        """Find all that lies beyond the factor in some boxes, in which only the `near` factors may vanish.

        Above each part of the projection, the factor's roots make sheets on which all those keep their signs. The
        factors of each cell that turns up join them, so that the cell beyond is the same all over a sheet too.
        """
        hull = tuple((min(lo for lo, _ in ends), max(hi for _, hi in ends)) for ends in zip(*boxes, strict=True))
        axis = min(np.flatnonzero(factor.degrees).tolist(), key=factor.degrees.__getitem__)
        others = [k for k in range(len(hull)) if k != axis]
        while True:
            below = projection([factor], ((factor, other) for other in near - {factor}), hull, axis)
            for point in points_in_parts(below, hull, others):
                met = self._look_along(AxisLine(point, axis), factor, hull)
                if factor in self._finished:
                    return
                unknown = {other for beyond in met for other in beyond.law.factors} - near
                if joining := {other for other in unknown if any(map(other.may_vanish_on, boxes))}:
                    near = near | joining
                    break
            else:
                return

    def _look_along(self, line: AxisLine, factor: Irreducible, box: Cuboid) -> list[Beyond]:
        """What lies beyond each of the cell's facets that a line meets on this factor. Meetings are noted."""
        restricted, (lo, hi), met = line.restricted(factor.polynomial), self._domain[line.axis], []
        for root in roots(restricted, *box[line.axis]):
            if root.hi == lo or root.lo == hi or root.is_root_of(restricted.derivative()):
                continue
            sides = [side for side in (-1, 1) if self._law.holds_beside(line, root, -side)]
            if len(sides) != 1 or self._law.vanishing_at(line, root) != [factor]:
                continue
            (side,) = sides
            slack = next(number for number, slack in self._law.slacks.items() if factor in slack.turning)
            beyond = self._solver.beside(line, root, side, self._likely(factor, slack), self._cell.states)
            met.append(beyond)
            if set(beyond.law.vanishing_at(line, root)) <= {factor}:
                self._note(Meeting(beyond, slack, factor, line, root, side))
        return met

    def _likely(self, factor: Irreducible, slack: int) -> Iterable[Beyond]:
        yield from (beyond for beyond, _ in self._meetings[factor])
        if self._cell.is_plain and (cell := self._cells.plain(flipped(self._cell.states, slack))):
            yield cell

    def _note(self, meeting: Meeting) -> None:
        components = Components.of(meeting.factor)
        self._meetings[meeting.factor].setdefault((meeting.beyond, components.at(meeting.line, meeting.root)), meeting)
        if components.is_single and self._faces_one_cell(meeting.factor, meeting.beyond):
            self._finished.add(meeting.factor)

    def _faces_one_cell(self, factor: Irreducible, beyond: Beyond) -> bool:
        """Whether what lies beyond one point of a facet is sure to lie beyond all of it.

        Let each row that changes its state have a slack here that vanishes on the facet. The two cells then have one
        solution on it, so the slacks beyond that do not vanish on it are positive. Those that do vanish must change
        their signs just where this cell's do.
        """
        if isinstance(beyond, Wall):
            return True
        here, there = self._cell.states, beyond.states
        (rows,) = np.nonzero(here != there)
        if self._law.is_limit or beyond.law.is_limit or (here[rows] * there[rows]).any():
            return False
        changed = (self._law.slacks.get(number) for number in (2 * rows + (here[rows] + there[rows] < 0)).tolist())
        vanishing = [
            slack for law in (self._law, beyond.law) for slack in law.slacks.values() if factor in slack.powers
        ]
        poles = self._law.poles.keys() | beyond.law.poles.keys()
        turnings = {frozenset(slack.turning) - poles for slack in vanishing}
        return all(slack is None or factor in slack.powers for slack in changed) and len(turnings) == 1

    def _halves(self, piece: _Piece, whole: Cuboid) -> list[_Piece]:
        """Across the widest axis that matters, as a share of the tile's and for its distance from 0."""
        box = piece.box

        def width(axis: int) -> fmpq:
            (lo, hi), (start, stop) = box[axis], whole[axis]
            return (hi - lo) / max(abs(lo), abs(hi)) / 8 + (hi - lo) / (stop - start)

        axis = max((k for k in range(len(box)) if any(factor.degrees[k] for factor in piece.bounds)), key=width)
        lo, hi = box[axis]
        cut = _cut(lo, hi)
        return [piece._replace(box=(*box[:axis], ends, *box[axis + 1 :])) for ends in ((lo, cut), (cut, hi))]


def _narrowed(piece: _Piece) -> _Piece:
    """With the bounds worked out for its own box. A factor that no longer vanishes has its sign noted."""
    found = {factor: factor.signs_on(piece.box) for factor in piece.bounds}
    bounds = {factor: (least, most) for factor, (least, most) in found.items() if least <= 0 <= most}
    return _Piece(piece.box, bounds, piece.signs | {factor: least + most for factor, (least, most) in found.items()})


def _is_negative(slack: Slack, piece: _Piece) -> bool:
    """Almost everywhere in a piece. A factor whose sign is unknown has 0 there."""
    return slack.sign * np.prod([np.sign(piece.signs[factor]) for factor in slack.turning]) < 0


def _cut(lo: fmpq, hi: fmpq) -> fmpq:
    """A short number between two others. Weights matter by their order of magnitude, so a wide range is cut low."""
    if 0 < 8 * lo < hi:
        return fmpq(2) ** ((magnitude(fraction(lo)) + magnitude(fraction(hi))) // 2 - 1)
    return rational(short_between(fraction(lo), fraction(hi / 4 if lo == 0 else hi)))
