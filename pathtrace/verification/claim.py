"""What a partition asserts, as plain data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, Protocol

from pathtrace.arithmetic.arrays import BigIntArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.polynomials import Ratios
from pathtrace.domains import Domain
from pathtrace.verification.arguments import Arguments

# From the exponents of the domain's coordinates t to the coefficient.
Polynomial = Mapping[tuple[int, ...], int]


class Quotients(Protocol):
    """θⱼ = numerators[j] / denominator."""

    @property
    def numerators(self) -> Sequence[Polynomial]: ...

    @property
    def denominator(self) -> Polynomial: ...


@dataclass(frozen=True, eq=False)
class ClaimedBoundary:
    """One boundary. If it is a knot, or a line α₂ = const, `level` encloses the last coordinate of t on it."""

    pairs: IntArray
    level: tuple[Fraction, Fraction] | None
    polynomial: Callable[[], Polynomial]
    """Gives its irreducible equation. It is called only once the rest is proved, on which the equation may rely."""


class Affine(NamedTuple):
    """Rows of integers on (1, x), for x in the unit cube onto which the domain is mapped, and their denominator."""

    numerators: BigIntArray
    denominator: int


class CertifiedCell(NamedTuple):
    """A convex cell of one region of a general program, with a minimiser and its dual."""

    region: int
    sides: BigIntArray
    """One row on (1, x) for each facet inside the cube. All are positive inside the cell."""
    neighbors: Sequence[Sequence[int]]
    """For each facet, the cells beyond it. −1 − k stands for wall k."""
    x: Affine
    u: Affine
    v: Affine
    """Where the norm is to be least, the dual that shows it."""


class Certificate(NamedTuple):
    """What the proof for a general program checks, in place of solving it."""

    cells: Sequence[CertifiedCell]
    walls: BigIntArray
    """For each wall, multipliers of the constraints that show its far side infeasible."""
    wall_count: int


class RationalCertifiedCell(NamedTuple):
    """The same for a Hessian that varies, as quotients of polynomials in t. The cell is wherever they are optimal."""

    region: int
    x: Ratios
    u: Ratios
    v: Ratios


class RationalCertificate(NamedTuple):
    """What the proof checks where the Hessian varies."""

    cells: Sequence[RationalCertifiedCell]
    walls: BigIntArray
    wall_count: int
    points: Sequence[RationalArray]
    """A t inside each region."""
    extent: tuple[Fraction, ...]
    """Along a line, the ends of the part that is feasible."""


@dataclass(frozen=True, eq=False)
class Claim:
    """A problem, a domain, and the partition that is said to belong to them."""

    kind: str
    """How the arguments are to be read: one of the builders in `programs`, or in `general.programs`."""
    arguments: Arguments
    """The problem's constructor arguments, as exact arrays, bools and None. A missing option is off."""
    domain: Domain
    patterns: Sequence[IntArray] | IntArray
    """One row of signs a region. Rows are asked for one at a time, so they may be made on demand."""
    pairs: IntArray
    """The adjacent regions: (n, 2) indices, each pair once, in any order."""
    pieces: IntArray | None
    """In one dimension, the region of each piece in order of t. Otherwise None."""
    T_path: int
    M_path: int
    Delta_path: int
    adjacent_pairs: int
    boundaries: Sequence[ClaimedBoundary] | None = None
    """The boundaries, if the claim extends to them. Knots are in order of t, and others in any order."""
    formulas: Sequence[Quotients] | None = None
    """θ* on each region, if the claim extends to that."""
    knots: Callable[[], FloatArray] | None = None
    """Gives the floats that stand for the knots' values of t. It is called once the boundaries are proved."""
    certificate: Certificate | RationalCertificate | None = None
    """Given for a general program, whose patterns alone do not fix a dual."""
