"""What a proof finds, and how it says that it has failed."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from pathtrace.errors import VerificationError


@dataclass(frozen=True)
class Census:
    """The true adjacency of regions that have been proved to tile the domain."""

    pairs: set[tuple[int, int]]
    boundaries: int
    pieces: list[int] | None = None

    @classmethod
    def of_pieces(cls, pieces: list[int]) -> "Census":
        """The census of a path that meets these regions in turn."""
        return cls({pair(*neighbors) for neighbors in pairwise(pieces)}, len(pieces) - 1, pieces)


def pair(first: int, second: int) -> tuple[int, int]:
    """Two regions, whatever their order."""
    return min(first, second), max(first, second)


def no_interior(region: int) -> VerificationError:
    """The error for a pattern that is not a region."""
    return VerificationError(f"region {region} is not a region: its pattern holds on no open part of the domain")


def uncovered(where: str) -> VerificationError:
    """The error for a hole in the partition."""
    return VerificationError(f"the regions do not cover the domain: one is missing {where}")


def require_all_met(count: int, met: Iterable[int]) -> None:
    """Regions that a complete tiling does not use have no interior."""
    if unused := set(range(count)).difference(met):
        raise no_interior(min(unused))
