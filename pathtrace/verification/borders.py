"""Matching the claimed boundaries with the true ones: the pairs that each carries, and where it lies."""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

from flint import fmpq, fmpq_poly, fmpz_poly

from pathtrace.arithmetic.rationals import fraction
from pathtrace.domains import Domain, Segment
from pathtrace.errors import VerificationError
from pathtrace.verification.census import Boundary, pair
from pathtrace.verification.claim import Border
from pathtrace.verification.roots import Root


def compare_borders(claimed: Sequence[Border], true: list[Boundary], domain: Domain) -> None:
    """Each true boundary must be claimed once."""
    if len(claimed) != len(true):
        raise VerificationError(f"there are {len(true)} boundaries, not {len(claimed)}")
    start, length = _last_coordinate(domain)
    levels = defaultdict(list)
    for boundary in true:
        levels[tuple(sorted(boundary.pairs))].append(boundary.level)
    for index, border in enumerate(claimed):
        candidates = levels[tuple(sorted(pair(*row) for row in border.pairs.tolist()))]
        if not candidates:
            raise VerificationError(f"boundary {index} does not carry the pairs of regions that are listed for it")
        matches = [level for level in candidates if _lies_at(border, level, start, length)]
        if not matches:
            raise VerificationError(f"boundary {index} is not where it is said to be")
        candidates.remove(matches[0])


def _last_coordinate(domain: Domain) -> tuple[Fraction, Fraction]:
    """Where the last coordinate of t starts, and how far it runs."""
    if isinstance(domain, Segment):
        return Fraction(0), Fraction(1)
    lo, hi = (fraction(end.flat[-1]) for end in (domain.lo, domain.hi))
    return lo, hi - lo


def _lies_at(border: Border, level: Root | None, start: Fraction, length: Fraction) -> bool:
    if border.level is None or level is None:
        return border.level is level
    lo, hi = (Root.rational((end - start) / length) for end in border.level)
    t = fmpq_poly([fmpq(*value.as_integer_ratio()) for value in (start, length)])
    return not (level < lo or hi < level or level.sign_of(fmpz_poly(list(border.polynomial))(t).numer()))
