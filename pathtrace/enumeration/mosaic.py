"""What the engine for general programs returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pathtrace.arithmetic.arrays import Array


@dataclass(frozen=True, eq=False)
class Tesserae:
    """Convex *cells* that cover the feasible part of the domain. Each has one basis, and lies in one region.

    Along a line the cells are in order. Hyperplanes are rows of integers on (1, v), for v in the unit cube.
    """

    states: Array
    """Each cell's basis. For a minimiser of least norm, the second program's states follow the first's."""
    regions: Array
    """Each cell's region."""
    patterns: Array
    """Each region's signs. There are no columns where a region is a formula."""
    find_planes: Callable[[], Array]
    contacts: Array
    """Rows (cell, plane, sign, other), by cell: sign · plane is positive on the cell, and `other` lies across.

    A facet may face several cells. An `other` of −1 − k stands for the infeasible side of wall k.
    """
    walls: Array
    """For each wall, multipliers of the rows of D that prove its far side infeasible."""

    @cached_property
    def planes(self) -> Array:
        """The distinct hyperplanes that carry a facet of a cell inside the cube. Counting them needs none of them."""
        return self.find_planes()

    def __reduce__(self) -> tuple[Any, ...]:
        return Tesserae, (self.states, self.regions, self.patterns, self.planes.copy, self.contacts, self.walls)
