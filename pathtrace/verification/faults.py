"""The faults that every proof of a covering can find."""

from collections.abc import Iterable

from pathtrace.errors import VerificationError


def no_interior(region: int) -> VerificationError:
    """The error for a pattern that is not a region."""
    return VerificationError(f"region {region} is not a region: its pattern holds on no open part of the domain")


def uncovered(where: str) -> VerificationError:
    """The error for a hole in the partition."""
    return VerificationError(f"the regions do not cover the domain: one is missing {where}")


def require_all_met(count: int, met: Iterable[int]) -> None:
    """Refuse a claim of so many regions, of which those that were `met` cover the domain and leave no room for more."""
    unused = set(range(count)).difference(met)
    if unused:
        raise no_interior(min(unused))
