"""Finding an optimal basis of a general program, by exact pivots.

The optimality conditions are a monotone complementarity problem. A violated slack changes its row's state. If that
leaves no basis, a second row changes with it, and if no row can, there is no solution. A ratio test picks that row
until a basis recurs. From then on the least index does, which is the criss-cross method and must end.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.errors import InputError, NowhereFeasibleError
from pathtrace.programs.bases import IDLE, Bases, Loads

# Evaluates rows of a law at p₀ + εp₁ + ε²p₂ + …, with a column for each power of ε.
Probe = Callable[[Array], Array]


class Infeasible(Exception):
    """No x is feasible where `row` is negative. It is yᵀe for `multipliers` y with Dᵀy = 0 (Farkas)."""

    def __init__(self, multipliers: Array, row: Array) -> None:
        self.multipliers, self.row = multipliers, row


class Unbounded(Exception):
    """The objective falls without end along `direction`, if any x is feasible."""

    def __init__(self, direction: Array) -> None:
        self.direction = direction


class Leap(Exception):
    """A pivot would move the solution at p₀."""


def at(points: Array) -> Probe:
    """The probe for homogeneous points p₀, p₁, …, one a column. Further columns of a law come last."""
    return lambda rows: np.hstack([rows[:, : len(points)] @ points, rows[:, len(points) :]])


def is_negative(values: Array) -> Array:
    """Whether the first entry of each row that is not 0 is negative."""
    return values[np.arange(len(values)), (values != 0).argmax(axis=1)] < 0


def toggled(states: Array, *places: int) -> Array:
    """The states once each of these slacks has changed places with its complement."""
    result = states.copy()
    for place in places:
        result[place // 2] = 0 if result[place // 2] else 1 - 2 * (place % 2)
    return result


def pivot(bases: Bases, states: Array, probe: Probe, *, may_leap: bool = True) -> Array:
    """A basis whose slacks are not negative at the probe. Raises `Infeasible`, `Unbounded` or `Leap`."""
    seen, by_index = set(), False
    while True:
        law = bases.law(states)
        if not len(violated := law.places[is_negative(probe(law.slacks))]):
            return states
        by_index |= states.tobytes() in seen
        seen.add(states.tobytes())
        place = int(violated[0])
        if bases.is_basis(changed := toggled(states, place)):
            states = changed
            continue
        partners, rates, slacks = (_released if states[place // 2] == 0 else _caught)(bases, states, place)
        values = probe(slacks)
        best = 0 if by_index else _least_ratio(values, rates)
        if values[best, 0] and not may_leap:
            raise Leap
        states = toggled(states, place, int(partners[best]))


def _least_ratio(values: Array, rates: Array) -> int:
    best = 0
    for other in range(1, len(rates)):
        if (values[other] * rates[best]).tolist() < (values[best] * rates[other]).tolist():
            best = other
    return best


def _released(bases: Bases, states: Array, place: int) -> tuple[Array, Array, Array]:
    """Without this tight row, x is free to slide. The slacks that stop it, with their rates and their laws."""
    law, offsets = bases.law(states), np.zeros((len(states), 1), dtype=object)
    offsets[place // 2] = 1 - 2 * (place % 2)
    direction = bases.respond(states, np.zeros((len(law.x), 1), dtype=object), offsets[states == 0])[0]
    rows = law.places // 2
    rates = -(bases.D @ direction)[rows, 0] * states[rows].astype(object)
    if not (stops := rates > 0).any():
        raise Unbounded(direction[:, 0])
    return law.places[stops], rates[stops], law.slacks[stops]


def _caught(bases: Bases, states: Array, place: int) -> tuple[Array, Array, Array]:
    """This row depends on the tight ones, so u is free to slide. The same for the slacks that stop it."""
    law, row, side, tight = bases.law(states), place // 2, 1 - 2 * (place % 2), states == 0
    _, shares, unit = bases.respond(states, bases.D.dense([row]).T, np.zeros((tight.sum(), 1), dtype=object))
    direction = np.zeros(len(states), dtype=object)
    direction[tight], direction[row] = side * shares[:, 0], -side * unit
    places, slacks = law.places.copy(), law.slacks.copy()
    # The row's own dual may slide all the way to its other slope.
    own = places == place
    places[own], slacks[own] = place ^ 1, (bases.loads.upper[row] - bases.loads.lower[row]) * law.denominator
    rates = direction[places // 2] * (1 - 2 * (places % 2)).astype(object)
    if not (stops := (rates > 0) & ~bases.infinite.ravel()[places]).any():
        raise Infeasible(direction, direction @ bases.loads.e)
    return places[stops], rates[stops], slacks[stops]


def optimal_basis(bases: Bases, states: Array, probe: Probe) -> Array:
    """The same as `pivot`, but an unbounded program is the user's error."""
    try:
        return pivot(bases, states, probe)
    except Unbounded as ray:
        c, e, upper, lower = bases.loads
        pivot(bases.with_loads(Loads(0 * c, e, 0 * upper, 0 * lower)), states, probe)
        moving = np.flatnonzero(ray.direction[: bases.program.shown]).tolist()
        raise InputError(
            f"the program is unbounded {'on part of the domain' if bases.dimension else 'at this alpha'}: the "
            f"objective falls without end{f' as entries {moving} of theta move' if moving else ''}"
        ) from None


def just_after(position: Fraction) -> Probe:
    """The probe on a line."""
    return at(np.array([[position.denominator, 0], [position.numerator, 1]], dtype=object))


def stretches(
    bases: Bases, states: Array, start: Fraction, stop: Fraction, solve: Callable[..., Array] = optimal_basis
) -> Iterator[tuple[Array, Fraction]]:
    """Along a line, each optimal basis in turn, with the position at which it ends."""
    while start < stop:
        states = solve(bases, states, just_after(start))
        top, bottom = stop.numerator, stop.denominator
        for constant, slope in bases.law(states).slacks.tolist():
            if slope < 0 and constant * bottom < -slope * top:
                top, bottom = constant, -slope
        yield states, (start := Fraction(top, bottom))


def nearly_optimal(bases: Bases, point: Array) -> Array:
    """A good basis to start from at a homogeneous point, where pivots alone could wander for long.

    The first basis is optimal for a program that is relaxed enough. The relaxation is then taken away.
    """
    there = bases.with_loads(bases.loads.times(point[:, None]))
    states = first_guess(there)
    law = there.law(states)
    violated = law.slacks[:, 0] < 0
    shortfalls = np.zeros(2 * len(states), dtype=object)
    shortfalls[law.places[violated]] = -(law.slacks[violated, 0] // law.denominator)
    # Unequal factors keep the slacks from all reaching 0 at once.
    above, below = (shortfalls * (2 + np.arange(len(shortfalls), dtype=object))).reshape(-1, 2, 1).transpose(1, 0, 2)
    tight = (states == 0)[:, None]
    relief = Loads(0 * there.loads.c, (below - above) * ~tight, above * tight, -below * tight)
    line = there.with_loads(there.loads.beside(relief).times(np.array([[1, 0], [1, -1]], dtype=object)))
    with suppress(Infeasible, Unbounded):
        for found, _ in stretches(line, states, Fraction(0), Fraction(1), pivot):
            states = found
    return states


def first_guess(there: Bases) -> Array:
    """For loads at one point, the first basis with each loose row on the side where that basis leaves it."""
    states = there.first.copy()
    loose = (abs(states) == 1) & ~there.infinite.any(axis=1)
    without_slopes = there.with_loads(there.loads._replace(upper=0 * there.loads.e, lower=0 * there.loads.e))
    states[loose] = np.where(without_slopes.law(states).r[loose, 0] < 0, -1, 1)
    return states


def with_ties_broken(bases: Bases) -> Bases:
    """The bases with one more column of loads, a relaxation that counts for less than any move within the domain.

    Its entries are large and unrelated, so that it leaves one optimal basis at a point, and cells do not overlap.
    It changes no law.
    """
    takes_part = (bases.first != IDLE) & ~bases.infinite.all(axis=1)
    takes_part[len(bases.program.D) :] = False
    sizes = np.random.default_rng(0).integers(2**61, 2**62, (3, len(takes_part), 1)).astype(object)
    e, upper, lower = sizes * takes_part[:, None]
    above, below = bases.infinite.T[:, :, None]
    relief = Loads(0 * bases.loads.c[:, :1], np.where(below, -e, e), upper * ~above, -lower * ~below)
    return bases.with_loads(bases.loads.beside(relief))


def basis_at(bases: Bases, points: Array) -> Array:
    return optimal_basis(bases, nearly_optimal(bases, points[:, 0]), at(points))


def nowhere_feasible(bases: Bases, cause: str = "no theta meets all of its constraints") -> NowhereFeasibleError:
    where = "on the whole domain, but for a set without interior" if bases.dimension else "at this alpha"
    return NowhereFeasibleError(f"the program is infeasible {where}: {cause}")
