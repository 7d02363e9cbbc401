"""What a partition asks about its regions. This is all of `geometry/` that the layers above `methods.py` know.

A *cell* is where one pattern is optimal, and a region is made of one cell or more. A geometry knows how its cells lie
and meet. What the solution is on each, it asks of its `laws`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.algebraic import Root
from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, ExactArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.numbers import Numbers
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.enumeration.records import ExactRows, Record
from pathtrace.errors import InputError
from pathtrace.geometry.answers import Equation, Facets, Interval, require_feasible
from pathtrace.geometry.formulas import Formula
from pathtrace.geometry.laws.base import RegionLaws
from pathtrace.programs.points import Points
from pathtrace.programs.solutions import Reader, Solution


class AffineCell(NamedTuple):
    """A cell on which θ = (1, v) @ theta, for v in the unit cube of the domain. It is where sides @ (1, v) ≥ 0."""

    number: int
    region: int
    sides: BigIntArray
    theta: Quotient


class Pieces(ABC):
    """The pieces of a domain that has one dimension. Piece i ends at knot i, which is boundary i."""

    boundary_count: int

    @property
    @abstractmethod
    def piece_regions(self) -> IntArray:
        """The region of each piece."""

    @property
    @abstractmethod
    def extent(self) -> Interval:
        """The ends of the part that is feasible."""

    @property
    @abstractmethod
    def knots(self) -> FloatArray:
        """The t at which each piece but the last ends."""

    @property
    @abstractmethod
    def origin(self) -> Fraction:
        """The t near which knots crowd."""

    @property
    @abstractmethod
    def offsets(self) -> FloatArray:
        """The knots less the origin, which keeps the digits of those that lie near it."""

    @property
    @abstractmethod
    def jumps(self) -> list[Interval]:
        """A t just before and a t just after each knot at which θ jumps."""

    @abstractmethod
    def exact_knot(self, index: int) -> Root:
        """The t at which a piece ends. Piece −1 ends where the first starts."""

    @abstractmethod
    def bracket(self, index: int) -> Interval:
        """Rationals around that t."""

    @abstractmethod
    def least_freedoms(self) -> FloatArray:
        """For each piece, a lower bound on the degrees of freedom of a least-squares fit."""


class Outlines(ABC):
    """The pictures of a domain that has two dimensions, in its coordinates."""

    @abstractmethod
    def polygons(self, region: int) -> list[FloatArray]: ...

    @abstractmethod
    def polylines(self, boundary: int) -> list[FloatArray]: ...


class Geometry(ABC):
    """The regions in an engine's record."""

    record: Record
    region_count: int
    boundary_count: int
    wall_count = 0
    """The number of hyperplanes beyond which the program is infeasible."""
    walls: ExactRows | None = None
    """For each facet on such a hyperplane, multipliers that prove it."""

    def __init__(self, laws: RegionLaws, cell_count: int, regions: IntArray | None, signs: IntArray | None) -> None:
        """`regions` and `signs` are as the records have them."""
        self.laws, self.program, self.may_jump = laws, laws.program, laws.may_jump
        self.cell_count, self.cell_regions, self._signs = cell_count, regions, signs
        self.region_count = cell_count if regions is None else int(regions.max()) + 1

    @property
    def path(self) -> Pieces:
        if not isinstance(self, Pieces):
            raise InputError(f"knots and pieces belong to one dimension, and this domain has {self.program.dimension}")
        return self

    def outlines(self, rule: str) -> Outlines:
        """In any dimension but two, the error states the rule."""
        if not isinstance(self, Outlines) or self.program.dimension != 2:
            raise InputError(f"{rule}, and this domain has {self.program.dimension}")
        return self

    # Cells

    @abstractmethod
    def cell_pattern(self, cell: int) -> IntArray: ...

    @abstractmethod
    def cell_interior(self, cell: int) -> RationalArray:
        """Coordinates strictly inside a cell."""

    @abstractmethod
    def facets(self, cell: int) -> Facets: ...

    @abstractmethod
    def cells_at(self, points: Points) -> IntArray:
        """For each point, a cell whose closure holds it, or −1. Where θ may jump, it is in the first such region."""

    def region_of(self, cell: int) -> int:
        return cell if self.cell_regions is None else int(self.cell_regions[cell])

    def affine_cells(self, chosen: Iterable[int] | None = None) -> Iterator[AffineCell]:
        """All cells, or some of them. Refused unless θ is affine on each."""
        for cell in range(self.cell_count) if chosen is None else chosen:
            theta, sides = self.laws.affine_theta(self.cell_pattern(cell))
            yield AffineCell(cell, self.region_of(cell), self.facets(cell).sides if sides is None else sides, theta)

    def solution_on(self, cell: int, points: Numbers) -> Solution:
        """A cell's solution at rows (1, v), which may lie outside it."""
        return self.laws.solution(self.cell_pattern(cell), points)

    # Regions

    @cached_property
    def _first_cells(self) -> Sequence[int]:
        if self.cell_regions is None:
            return range(self.cell_count)
        return np.unique(self.cell_regions, return_index=True)[1].tolist()

    def pattern(self, region: int) -> IntArray:
        """That of a region's first cell."""
        return self.cell_pattern(self._first_cells[region])

    def signs(self, region: int) -> IntArray:
        pattern = self.pattern(region)
        stated = pattern if self._signs is None else self._signs[region]
        return self.laws.signs(stated, pattern, lambda: self.interior(region))

    def interior(self, region: int) -> RationalArray:
        return self.cell_interior(self._first_cells[region])

    def formula(self, region: int, names: Sequence[str]) -> Formula:
        """θ on a region, in coordinates that have these names."""
        return self.laws.formula(self.pattern(region), names)

    def degree(self) -> int:
        """Δ_path."""
        return self.laws.degree(map(self.pattern, range(self.region_count)))

    # Boundaries

    @property
    @abstractmethod
    def pairs(self) -> IntArray:
        """The adjacent regions, each pair once."""

    @abstractmethod
    def pairs_on(self, boundary: int) -> IntArray: ...

    def entry_on(self, boundary: int) -> int:
        """The group that turns on along a boundary. Only a group lasso's map is asked."""
        raise NotImplementedError

    @abstractmethod
    def equation(self, boundary: int) -> Equation: ...

    @abstractmethod
    def level(self, boundary: int) -> Interval | None:
        """Where the record says that the last coordinate lies, on a boundary that just fixes it."""

    @cached_property
    def links(self) -> IntArray:
        """Both directions of each pair, as sorted codes."""
        pairs = self.pairs.astype(np.int64)
        return np.sort(np.concatenate([pairs @ [self.region_count, 1], pairs @ [1, self.region_count]]))

    def neighbors(self, region: int) -> IntArray:
        start, stop = np.searchsorted(self.links, [region * self.region_count, (region + 1) * self.region_count])
        return self.links[start:stop] % self.region_count

    # Points

    def covers(self, t: ExactArray) -> BoolArray:
        """Whether the program is feasible at each row of coordinates."""
        return self.cells_at(Points.at(self.program, t)) >= 0 if self.wall_count else np.ones(len(t), dtype=bool)

    def locate(self, points: Points) -> IntArray:
        """The region that holds each point."""
        cells = self.cells_at(points)
        require_feasible(points, cells)
        return cells if self.cell_regions is None else self.cell_regions[cells]

    @abstractmethod
    def answer(self, points: Points, read: Reader, tolerance: float) -> FloatArray:
        """A row for each point, read from the solution there."""
