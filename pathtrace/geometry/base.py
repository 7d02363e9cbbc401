"""What a partition needs to know about its regions, whether they are intervals, polytopes or curved."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np
from flint import fmpq_poly

from pathtrace.arithmetic.algebraic import Root
from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fraction
from pathtrace.errors import InputError
from pathtrace.frames.frame import Frame
from pathtrace.geometry.formulas import Formula, Polynomial
from pathtrace.programs.points import Points
from pathtrace.programs.solutions import Numbers, Reader, Solution

Interval = tuple[Fraction, Fraction]


class AffineCell(NamedTuple):
    """A convex part of a region, for v in the unit cube of the domain: where sides @ (1, v) ≥ 0, in integers.

    θ is (1, v) @ theta there.
    """

    number: int
    region: int
    sides: Array
    theta: Quotient


class Geometry(ABC):
    """The regions in an engine's `record`. Patterns are the program's."""

    may_jump = False
    """Whether θ can jump across a boundary."""
    is_curved = False
    """Whether θ is not affine on its regions."""
    wall_count = 0
    """The number of hyperplanes beyond which the program is infeasible."""
    origin = Fraction(0)
    region_count: int
    boundary_count: int

    def __init__(self, frame: Frame, record: Any) -> None:
        self.frame, self.program, self.record = frame, frame.program, record
        self.problem: Any = frame.problem

    @abstractmethod
    def pattern(self, region: int) -> Array: ...

    @property
    @abstractmethod
    def pairs(self) -> Array:
        """The adjacent regions, each pair once."""

    @abstractmethod
    def pairs_on(self, boundary: int) -> Array: ...

    @abstractmethod
    def formula(self, region: int) -> Formula: ...

    @abstractmethod
    def equation(self, boundary: int) -> tuple[Polynomial, Root | None]:
        """The boundary's polynomial, and the value of the last coordinate if the boundary just fixes that."""

    def level(self, boundary: int) -> Interval | None:
        """Where the record says that the last coordinate lies, on a boundary that just fixes it."""
        return None

    def leading(self, terms: Polynomial) -> tuple[int, ...]:
        """The term of a boundary's polynomial that is shown with the coefficient 1."""
        return max(terms, key=lambda powers: abs(terms[powers]))

    def degree(self) -> int:
        """Δ_path."""
        return 1

    @abstractmethod
    def interior(self, region: int) -> Array:
        """Exact coordinates strictly inside a region."""

    @abstractmethod
    def locate(self, points: Points) -> Array:
        """The region that holds each point."""

    @abstractmethod
    def answer(self, points: Points, read: Reader, tolerance: float) -> Array:
        """A row for each point, read from the solution there."""

    @property
    def path(self) -> "Geometry":
        """The geometry of a domain that has one dimension."""
        return self

    def solution_on(self, cell: int, points: Numbers) -> Solution:
        """The solution on one of the `affine_cells` at rows (1, v), which may lie outside it."""
        raise NotImplementedError

    def affine_cells(self, chosen: Iterable[int] | None = None) -> Iterator[AffineCell]:
        """The cells that make up the regions, or some of them."""
        raise InputError("this needs a θ that is affine on each region, as the elastic net's is only at a fixed alpha2")

    def freedom(self, region: int, t: Array) -> float:
        """The divergence of a least-squares fit in a region, at coordinates t, without any intercept's share."""
        raise NotImplementedError

    def freedom_along(self, region: int) -> tuple[fmpq_poly, fmpq_poly]:
        """In one dimension, that as a quotient of polynomials in t."""
        raise NotImplementedError

    def least_freedoms(self) -> Array:
        """In one dimension, a lower bound on it for each piece."""
        return np.array([self.freedom(region, self.frame.lo) for region in self.piece_regions.tolist()])

    def covers(self, points: Array) -> Array:
        """Whether the program is feasible at each point."""
        return np.ones(len(points), dtype=bool)

    @property
    def extent(self) -> Interval:
        """In one dimension, the ends of the part that is feasible."""
        return self.frame.lo[0], self.frame.hi[0]

    @property
    def jumps(self) -> list[Interval]:
        """In one dimension, a t just before and a t just after each knot at which θ jumps."""
        return []

    @property
    def knots(self) -> Array:
        """In one dimension, the values of t at which the pattern changes."""
        self.refuse_dimension("knots and pieces belong to one dimension")

    def exact_knot(self, index: int) -> Root:
        """In one dimension, the t at which a piece ends. Piece −1 ends where the first starts."""
        self.refuse_dimension("knots and pieces belong to one dimension")

    def bracket(self, index: int) -> Interval:
        """Rationals around that t."""
        knot = self.exact_knot(index)
        return fraction(knot.lo), fraction(knot.hi)

    @property
    def offsets(self) -> Array:
        """The knots less the origin, which keeps the digits of those that crowd near it."""
        return self.knots

    @property
    def piece_regions(self) -> Array:
        """In one dimension, the region of each piece."""
        self.refuse_dimension("knots and pieces belong to one dimension")

    def polygons(self, region: int) -> list[Array]:
        self.refuse_dimension("regions have polygons in two dimensions")

    def polylines(self, boundary: int) -> list[Array]:
        self.refuse_dimension("boundaries have points in two dimensions")

    def refuse_dimension(self, rule: str) -> NoReturn:
        raise InputError(f"{rule}, and this domain has {self.frame.dimension}")

    @cached_property
    def links(self) -> Array:
        """Both directions of each pair, as sorted codes."""
        codes = self.pairs.astype(np.int64)
        return np.sort(np.concatenate([codes @ [self.region_count, 1], codes @ [1, self.region_count]]))

    def neighbors(self, region: int) -> Array:
        start, stop = np.searchsorted(self.links, [region * self.region_count, (region + 1) * self.region_count])
        return self.links[start:stop] % self.region_count
