"""What a geometry asks about the solution. Only a `RegionLaws` knows whether that is affine, rational or numerical."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import fmpq_poly

from pathtrace.arithmetic.algebraic import Root
from pathtrace.arithmetic.arrays import FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.numbers import Numbers
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fraction
from pathtrace.certify.balls import OF_VECTOR, Ball
from pathtrace.enumeration.records import Cells, Path
from pathtrace.errors import InputError
from pathtrace.geometry.answers import AffineTheta, Interval, Optimum, RationalOptimum
from pathtrace.geometry.formulas import Formula, Polynomial
from pathtrace.geometry.shapes.base import Shapes
from pathtrace.programs.base import Program
from pathtrace.programs.points import Batch, Points
from pathtrace.programs.solutions import Reader, Solution
from pathtrace.programs.tiles import Tiles


class RegionLaws(ABC):
    """The law of each pattern of one program."""

    program: Program
    may_jump = False
    """Whether θ can jump across a boundary."""
    is_affine = False
    """Whether θ is affine on each cell, which is then a polytope."""
    needs_certificate = False
    """Whether the verifier must be given each cell's `optimum`, since signs alone do not fix a dual."""

    @abstractmethod
    def formula(self, pattern: IntArray, names: Sequence[str]) -> Formula:
        """θ in the coordinates t, which have these names."""

    def signs(self, stated: IntArray, pattern: IntArray, interior: Callable[[], RationalArray]) -> IntArray:
        """A region's signs, from those that the record states, or else from a cell's pattern and a point inside it."""
        return stated

    def leading(self, terms: Polynomial) -> tuple[int, ...]:
        """The term of a boundary's polynomial that is shown with the coefficient 1."""
        return max(terms, key=lambda powers: abs(terms[powers]))

    def degree(self, patterns: Iterable[IntArray]) -> int:
        """Δ_path, if these are all the patterns."""
        return 1

    def objective_degree(self, degree: int) -> int:
        """The Δ_path with which Theorem 7.2 covers the training objective, which has α in it as well as θ."""
        return degree

    def affine_theta(self, pattern: IntArray) -> AffineTheta:
        raise InputError(
            "this needs a θ that is affine on each region, and so a Hessian that is fixed, as at one alpha2"
        )

    def solution(self, pattern: IntArray, points: Numbers) -> Solution:
        """A pattern's solution at rows (1, v), whether or not it is optimal there. Only the general form is asked."""
        raise NotImplementedError

    def optimum(self, pattern: IntArray) -> Optimum:
        """What the verifier checks on a cell of the general form. It solves the box form by itself."""
        raise NotImplementedError

    def rational_optimum(self, pattern: IntArray) -> RationalOptimum:
        """The same where its Hessian varies."""
        raise NotImplementedError

    def on_tiles(self, pattern: IntArray, tiles: Tiles) -> tuple[Ball, Ball]:
        """Where that varies: the slacks and θ on each tile, as rows on (1, δ) whose constants hold all the error."""
        raise NotImplementedError

    def freedom(self, signs: IntArray, t: RationalArray) -> float:
        """The divergence of a least-squares fit with these signs, at coordinates t, without any intercept's share."""
        raise NotImplementedError

    def freedom_along(self, signs: IntArray) -> tuple[fmpq_poly, fmpq_poly]:
        """Along a line, that as a quotient of polynomials in t."""
        raise NotImplementedError


class ExactRegionLaws(RegionLaws):
    """Laws that are known exactly. They are all that a path geometry or a cell geometry needs besides its record."""

    knot_tolerance = OF_VECTOR
    """How near to itself each knot is given in floats."""

    @cached_property
    def are_quick(self) -> bool:
        """Whether an exact law costs so little that each knot is given as its nearest float."""
        return False

    @abstractmethod
    def answer(self, points: Points, batches: Iterable[Batch], read: Reader, tolerance: float) -> FloatArray:
        """A row for each point, read from the solution there. The batches have the points' optimal patterns."""

    @abstractmethod
    def shapes(self, record: Cells) -> Shapes:
        """Where the cells of a record lie."""

    # Along a line

    @abstractmethod
    def find_knot(self, path: Path, knot: int, bracket: Interval, start: Callable[[], Root]) -> Root:
        """The t at which a cell ends. It lies within the bracket, and is the first knot after `start()`."""

    @abstractmethod
    def point_between(self, pattern: IntArray, clear: Interval, ends: Callable[[], tuple[Root, Root]]) -> Fraction:
        """A t strictly inside a cell. The interval `clear` lies within the cell, but may be empty."""

    def is_plainly_continuous(self, before: IntArray, after: IntArray) -> bool:
        """True only if θ is known not to jump between these neighbouring cells."""
        return not self.may_jump

    def jumps_between(self, before: IntArray, after: IntArray, knot: Root) -> bool:
        """Whether θ does jump at the knot between two cells that are not plainly continuous."""
        point = Quotient(self.program.in_cube(np.array([fraction(knot.lo)])), 1)
        return bool((point @ (self.affine_theta(after).theta - self.affine_theta(before).theta)).numerators.any())

    def cell_beside(self, path: Path, knot: int, point: Points) -> int | None:
        """Which of a knot's two cells holds a point, if that can be proved without finding the knot."""
        return None

    def least_freedoms(self, path: Path, signs: Iterable[IntArray], spans: Iterable[Interval]) -> FloatArray:
        """A lower bound on the `freedom` of each piece, from its signs and an interval around it."""
        raise NotImplementedError
