"""Which cell of a rational program lies at a point, or just beside one, by exact pivots."""

from collections.abc import Iterable
from itertools import count

import numpy as np
from flint import fmpq

from pathtrace.arithmetic.algebraic import Root, between, rational, roots_inside
from pathtrace.arithmetic.arrays import BigIntArray, IntArray, RationalArray
from pathtrace.arithmetic.cubes import cube_walls, point_within, primitive
from pathtrace.arithmetic.polynomials import AxisLine, Point
from pathtrace.arithmetic.rationals import fractions, integers
from pathtrace.engines.general import pivots
from pathtrace.engines.general.starting import Starter
from pathtrace.engines.general.uniqueness import require_unique
from pathtrace.programs.rational_cells import RationalCell, RationalCells
from pathtrace.programs.rational_laws import Wall

# This only steers. Each try to land beside a root is this many bits closer than the last.
_BITS_CLOSER = 12

Beyond = RationalCell | Wall


class PointSolver:
    def __init__(self, cells: RationalCells, *, exact: bool) -> None:
        self._cells, self._pencil, self._exact = cells, cells.pencil, exact
        self._program = cells.program
        self._walls: dict[tuple[int, ...], Wall] = {}
        self._probe = np.eye(cells.pencil.dimension + 1, 1, dtype=int).astype(object)
        self._has_norm = self._program.central.norm is not None
        pivots.require_consistent(self._pencil.sets)

    def at(self, point: Point, guess: IntArray | None = None, norm_bits: int = _BITS_CLOSER) -> Beyond:
        """What holds a point inside the domain. For the least norm, the norm has a weight of 2^−norm_bits."""
        pencil = self._pencil.regularised if self._has_norm else self._pencil
        point += (fmpq(1, 2**norm_bits),) * self._has_norm
        if guess is None:
            guess = Starter(pencil.sets_at(point), exact=self._exact).nearly_optimal(self._probe[:, 0])
        try:
            states = pivots.optimal_set(pencil.sets_at(point, breaks_ties=True), guess, pivots.at(self._probe))
        except pivots.Infeasible as proof:
            wall = Wall(np.array(primitive(proof.multipliers), dtype=object), self._pencil.loads.e)
            return self._walls.setdefault(primitive(wall.row), wall)
        if self._has_norm and not self._cells.of(states).is_plain:
            self._require_bounded(point[:-1])
        return self._cells.of(states)

    def _require_bounded(self, point: Point) -> None:
        """With the norm added, every program is bounded."""
        sets = self._pencil.plain_sets_at(point)
        pivots.optimal_set(sets, sets.first, pivots.at(self._probe[:1]))

    def first_cell(self) -> tuple[RationalCell, Point]:
        """A cell, and a point strictly inside it.

        Each point that is infeasible gives a cut, and there are finitely many. Others fail only on a boundary.
        """
        dimension, rng = self._program.dimension, np.random.default_rng(0)
        cuts, cube = cube_walls(dimension), integers(self._program.cube)[0]
        while (deep := point_within(cuts, np.zeros((0, dimension + 1), dtype=object))) is not None:
            point = tuple(map(rational, self._program.from_cube(_moved(deep, np.array(cuts, dtype=object), rng))))
            found = self.at(point)
            if isinstance(found, RationalCell) and not found.is_strictly_optimal_at(point):
                found = self.beside(AxisLine(point, 0), Root.of(point[0]), 1, [], found.states)
            if isinstance(found, Wall):
                cuts.append(tuple(cube @ found.row))
            elif found.is_strictly_optimal_at(point):
                return found, point
        raise pivots.nowhere_feasible(self._pencil.sets)

    def beside(self, line: AxisLine, root: Root, side: int, likely: Iterable[Beyond], guess: IntArray | None) -> Beyond:
        """What holds just to one side of a point on a line. Some cells are tried first, and then ever nearer points."""
        for cell in likely:
            if cell.law.holds_beside(line, root, side):
                return cell
        lo, hi = self._program.box[line.axis]
        step = hi - root.lo if side > 0 else root.hi - lo
        for attempt in count(1):
            step /= 2**_BITS_CLOSER
            while root.hi - root.lo > step / 4:
                root.refine()
            far = Root.of(root.lo + step if side > 0 else root.hi - step)
            value = rational(between(*sorted([root, far])))
            if lo < value < hi:
                found = self.at(line.at(value), guess, 2 * _BITS_CLOSER * attempt**2)
                if found.law.holds_beside(line, root, side):
                    return found
        raise AssertionError

    def inside(self, cell: RationalCell, line: AxisLine, root: Root, side: int) -> Point:
        """For a cell that holds to one side of a point: a point there, before any factor of its slacks vanishes."""
        nearest = Root.of(self._program.box[line.axis][side > 0])
        for factor in cell.law.factors:
            found = roots_inside(line.restricted(factor.polynomial), *sorted([root, nearest]))
            nearest = found[0 if side > 0 else -1] if found else nearest
        return line.at(rational(between(*sorted([root, nearest]))))

    def require_unique(self, cell: RationalCell, point: Point) -> None:
        """Refuse a cell in which θ is not the only minimiser. The point must be strictly inside it."""
        if not self._has_norm and not cell.is_plain:
            require_unique(self._pencil.sets_at(point), cell.states)


def _moved(deep: BigIntArray, cuts: BigIntArray, rng: np.random.Generator) -> RationalArray:
    """A v that is part of the way from a homogeneous point within some cuts towards a random one."""
    start = fractions(deep[1:]) / deep[0]
    step = fractions(rng.integers(1, 2**16, len(start))) / 2**16 - start
    while (cuts @ np.append(1, start + step) <= 0).any():
        step /= 2
    return start + step
