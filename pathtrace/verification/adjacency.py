"""What the proof of a covering finds: the true boundaries, and the regions that meet on each."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from flint import fmpq_mpoly, fmpz_poly

from pathtrace.verification.roots import UnitRoot

Pair = tuple[int, int]


def pair(first: int, second: int) -> Pair:
    """Two regions, whatever their order."""
    return min(first, second), max(first, second)


class TrueBoundary(NamedTuple):
    """The pairs that meet on one boundary, and one of four descriptions of it in the coordinates of the cube."""

    pairs: set[Pair]
    level: UnitRoot | None = None
    """The last coordinate, on a knot or a line α₂ = const."""
    hyperplane: tuple[int, ...] | None = None
    """The constant and the slopes of its equation."""
    curve: tuple[fmpz_poly, ...] = ()
    """Coprime P and Q, for the curve P(y) + x·Q(y) = 0."""
    surface: fmpq_mpoly | None = None
    """Any other equation."""


@dataclass(frozen=True)
class TrueAdjacency:
    """How regions meet that have been proved to cover the domain."""

    boundaries: list[TrueBoundary]
    """Those that have a level come in increasing order of it."""
    pieces: list[int] | None = None
    """On a path, the region of each piece in turn."""

    @classmethod
    def of_path(cls, stretches: Iterable[tuple[UnitRoot, int]]) -> "TrueAdjacency":
        """From the start and the region of intervals that lie end to end. Neighbours of one region are one piece."""
        starts: list[UnitRoot] = []
        pieces: list[int] = []
        for start, region in stretches:
            if not pieces or region != pieces[-1]:
                starts.append(start)
                pieces.append(region)
        knots = [TrueBoundary({pair(*sides)}, knot) for sides, knot in zip(pairwise(pieces), starts[1:], strict=True)]
        return cls(knots, pieces)

    @cached_property
    def pairs(self) -> set[Pair]:
        """The adjacent regions."""
        return set().union(*(boundary.pairs for boundary in self.boundaries))
