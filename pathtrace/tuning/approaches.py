"""From the exact place of a least loss to an alpha in floats that attains it.

The least value may be only a limit at a jump, or lie on a wall that rounding would cross. So the place is approached
from a point inside its cell.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from pathtrace.arithmetic.arrays import RationalArray
from pathtrace.certify.balls import OF_VECTOR
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.result import Found

# A loss below this share of the greatest is what rounding alpha can leave of a loss of 0.
NEGLIGIBLE = 1e-13
_SHARES_OF_THE_WAY = Fraction(0), Fraction(1, 2**48), Fraction(1, 2**32), Fraction(1, 2**16), Fraction(1)


class Approach(NamedTuple):
    """The coordinates of a least loss, and of a point from which the loss is continuous up to there."""

    target: RationalArray
    inner: RationalArray


def attained(instances: Sequence[Instance], approaches: Iterable[Approach], bound: float) -> Found:
    """The best of some points on each approach. The first that is as good as the bound ends the search."""
    tried = []
    for t in (target + share * (inner - target) for target, inner in approaches for share in _SHARES_OF_THE_WAY):
        found = Found.at(instances, t)
        tried.append(found)
        if found.is_feasible and found.loss <= bound + abs(bound) * OF_VECTOR:
            break
    return min(tried, key=lambda one: one.rank)
