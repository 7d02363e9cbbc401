"""Points in every open part into which some polynomials cut a box, by cylindrical decomposition (Collins, 1975).

Take a connected set of lines along one axis. Unless a root on them meets another or leaves the box, each line has the
same roots in the same order. The polynomials that vanish where that happens have one variable fewer. So it is enough
to look along one line for each part into which those cut the box.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations, pairwise

from flint import fmpq_mpoly

from pathtrace.arithmetic.algebraic import Root, between, rational, roots
from pathtrace.arithmetic.polynomials import AxisLine, Cuboid, Irreducible, Point, factored

_CACHED = 2**10


def points_in_parts(factors: Collection[Irreducible], box: Cuboid, axes: Sequence[int]) -> Iterator[Point]:
    """At least one in each part. The factors depend on these axes alone, and other coordinates mean nothing."""
    if not axes:
        yield tuple(lo for lo, _ in box)
        return
    axis = min(axes, key=lambda k: max((factor.degrees[k] for factor in factors), default=0))
    moving = sorted(factor for factor in factors if factor.degrees[axis])
    below = {factor for factor in factors if not factor.degrees[axis]}
    others = [k for k in axes if k != axis]
    if others:
        below |= projection(moving, combinations(moving, 2), box, axis)
    for point in points_in_parts(below, box, others):
        line, (lo, hi) = AxisLine(point, axis), box[axis]
        cuts = {root for factor in moving for root in roots(line.restricted(factor.polynomial), lo, hi)}
        for gap in pairwise(sorted(cuts | {Root.of(lo), Root.of(hi)})):
            yield line.at(rational(between(*gap)))


def projection(
    factors: Iterable[Irreducible], pairs: Iterable[tuple[Irreducible, Irreducible]], box: Cuboid, axis: int
) -> set[Irreducible]:
    """What vanishes where a factor has a multiple root or one on a wall, or where the two of a pair share a root."""
    found: set[Irreducible] = set()
    for factor in factors:
        found |= _discriminant(factor, axis)
        found.update(*(_factors(factor.polynomial.subs({axis: end})) for end in box[axis]))
    for first, second in pairs:
        found |= _resultant(first, second, axis) if second.degrees[axis] else {second}
    return {factor for factor in found if factor.may_vanish_on(box)}


@lru_cache(_CACHED)
def _discriminant(factor: Irreducible, axis: int) -> frozenset[Irreducible]:
    return _factors(factor.polynomial.discriminant(axis))


@lru_cache(_CACHED)
def _resultant(first: Irreducible, second: Irreducible, axis: int) -> frozenset[Irreducible]:
    return _factors(first.polynomial.resultant(second.polynomial, axis))


def _factors(polynomial: fmpq_mpoly) -> frozenset[Irreducible]:
    _, powers = factored(polynomial)
    return frozenset(powers)
