"""Finding an optimal active set of a general program, by exact pivots.

The optimality conditions are a monotone complementarity problem. A violated slack changes its row's state. If that
leaves no active set, a second row changes with it, and if no row can, there is no solution. A ratio test picks that
row until an active set recurs. From then on the least index does, which is the criss-cross method and must end.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, IntArray
from pathtrace.errors import InputError, NowhereFeasibleError
from pathtrace.programs.active_sets import IDLE, ActiveSets, Loads
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.general_cells import GeneralCells
from pathtrace.programs.slacks import entry_of, flipped, side_of

# Evaluates rows of a law at p₀ + εp₁ + ε²p₂ + …, with a column for each power of ε.
Probe = Callable[[BigIntArray], BigIntArray]

# Takes the columns for (1, v) along a line to those for (1, 1 − v).
MIRROR = np.array([[1, 0], [1, -1]], dtype=object)


class Infeasible(Exception):
    """No x is feasible where `row` is negative. It is yᵀe for `multipliers` y with Dᵀy = 0 (Farkas)."""

    def __init__(self, multipliers: BigIntArray, row: BigIntArray) -> None:
        self.multipliers, self.row = multipliers, row


class Unbounded(Exception):
    """The objective falls without end along `direction`, if any x is feasible."""

    def __init__(self, direction: BigIntArray) -> None:
        self.direction = direction


class Leap(Exception):
    """A pivot would move the solution at p₀."""


class Stops(NamedTuple):
    """The slacks that fall as x or u slides: their numbers, their positive rates of fall, and their laws."""

    numbers: IntArray
    rates: BigIntArray
    slacks: BigIntArray


def at(points: BigIntArray) -> Probe:
    """The probe for homogeneous points p₀, p₁, …, one a column. Further columns of a law come last."""
    return lambda rows: np.hstack([rows[:, : len(points)] @ points, rows[:, len(points) :]])


def just_after(position: Fraction) -> Probe:
    """The probe on a line."""
    return at(np.array([[position.denominator, 0], [position.numerator, 1]], dtype=object))


def _is_negative(values: BigIntArray) -> BoolArray:
    """Whether the first entry of each row that is not 0 is negative."""
    return values[np.arange(len(values)), (values != 0).argmax(axis=1)] < 0


def exchanged(states: IntArray, slack: int, partner: int) -> IntArray:
    """The states once two slacks have each changed their row's."""
    return flipped(flipped(states, slack), partner)


def pivot(sets: ActiveSets, states: IntArray, probe: Probe, *, may_leap: bool = True) -> IntArray:
    """An active set whose slacks are not negative at the probe. Raises `Infeasible`, `Unbounded` or `Leap`."""
    seen, by_index = set(), False
    while True:
        law = sets.law(states)
        violated = law.numbers[_is_negative(probe(law.slacks))]
        if not len(violated):
            return states
        by_index |= states.tobytes() in seen
        seen.add(states.tobytes())
        slack = int(violated[0])
        changed = flipped(states, slack)
        if sets.is_active_set(changed):
            states = changed
            continue
        stops = slide(sets, states, slack)
        values = probe(stops.slacks)
        best = 0 if by_index else _least_ratio(values, stops.rates)
        if values[best, 0] and not may_leap:
            raise Leap
        states = exchanged(states, slack, int(stops.numbers[best]))


def _least_ratio(values: BigIntArray, rates: BigIntArray) -> int:
    """The row for which values / rate comes first in lexicographic order."""
    best = 0
    for other in range(1, len(rates)):
        if (values[other] * rates[best]).tolist() < (values[best] * rates[other]).tolist():
            best = other
    return best


def slide(sets: ActiveSets, states: IntArray, slack: int) -> Stops:
    """For a slack whose row cannot change its state alone. Raises `Infeasible` or `Unbounded` if none falls."""
    return (_stops_of_x if states[entry_of(slack)] == 0 else _stops_of_u)(sets, states, slack)


def _stops_of_x(sets: ActiveSets, states: IntArray, slack: int) -> Stops:
    """Without this slack's tight row, x is free to slide. It does so with that row's r going to the slack's side."""
    law = sets.law(states)
    offsets = np.zeros((len(states), 1), dtype=object)
    offsets[entry_of(slack)] = side_of(slack)
    no_force = np.zeros((len(law.x), 1), dtype=object)
    direction, _, _ = sets.respond(states, no_force, offsets[states == 0])
    rows = entry_of(law.numbers)
    rates = -(sets.D @ direction)[rows, 0] * states[rows].astype(object)
    falls = rates > 0
    if not falls.any():
        raise Unbounded(direction[:, 0])
    return Stops(law.numbers[falls], rates[falls], law.slacks[falls])


def _stops_of_u(sets: ActiveSets, states: IntArray, slack: int) -> Stops:
    """This slack's row depends on the tight ones, so u is free to slide, with that row's dual leaving its slope."""
    law = sets.law(states)
    row, side, is_tight = entry_of(slack), side_of(slack), states == 0
    no_offsets = np.zeros((is_tight.sum(), 1), dtype=object)
    _, shares, unit = sets.respond(states, sets.D.dense(np.array([row])).T, no_offsets)
    # The row is Σ sharesₖ Dₖ / unit over the tight rows, so this direction keeps Dᵀu.
    direction = np.zeros(len(states), dtype=object)
    direction[is_tight] = side * shares[:, 0]
    direction[row] = -side * unit
    # The row's own dual may slide all the way to its other slope.
    numbers, slacks = law.numbers.copy(), law.slacks.copy()
    is_own = numbers == slack
    numbers[is_own] = slack ^ 1
    slacks[is_own] = (sets.loads.upper[row] - sets.loads.lower[row]) * law.denominator
    rates = direction[entry_of(numbers)] * side_of(numbers).astype(object)
    falls = (rates > 0) & ~sets.infinite.ravel()[numbers]
    if not falls.any():
        raise Infeasible(direction, direction @ sets.loads.e)
    return Stops(numbers[falls], rates[falls], slacks[falls])


def optimal_set(sets: ActiveSets, states: IntArray, probe: Probe) -> IntArray:
    """The same as `pivot`, but an unbounded program is the user's error."""
    try:
        return pivot(sets, states, probe)
    except Unbounded as ray:
        # Without an objective nothing is unbounded, so this tells whether the program is infeasible instead.
        c, e, upper, lower = sets.loads
        pivot(sets.with_loads(Loads(0 * c, e, 0 * upper, 0 * lower)), states, probe)
        moving = np.flatnonzero(ray.direction[: sets.program.shown]).tolist()
        raise InputError(
            f"the program is unbounded {'on part of the domain' if sets.dimension else 'at this alpha'}: the "
            f"objective falls without end{f' as entries {moving} of theta move' if moving else ''}"
        ) from None


def optimal_pattern(cells: GeneralCells, pattern: IntArray, probe: Probe) -> IntArray:
    """The same for a whole pattern. The second program is always feasible and bounded where the first is optimal."""
    before = cells.first(pattern)
    states = cells.standing_for(optimal_set(cells.sets, before, probe))
    minimisers = cells.minimisers(states)
    if minimisers is None:
        return cells.pattern(states)
    is_same = (states == before).all() and cells.has_later_states(pattern)
    later = cells.stages(pattern)[-1].states if is_same else minimisers.sets.first
    return cells.pattern(states, pivot(minimisers.sets, later, probe))


def consistent_sets(program: GeneralProgram) -> ActiveSets:
    """The active sets of a program whose equalities agree with each other."""
    sets = ActiveSets(program)
    require_consistent(sets)
    return sets


def require_consistent(sets: ActiveSets) -> None:
    is_implied = (sets.first == IDLE) & sets.infinite.all(axis=1)
    if is_implied.any() and (sets.law(sets.first).r[is_implied] != 0).any():
        raise nowhere_feasible(sets, "its equalities contradict each other")


def nowhere_feasible(sets: ActiveSets, cause: str = "no theta meets all of its constraints") -> NowhereFeasibleError:
    where = "on the whole domain, but for a set without interior" if sets.dimension else "at this alpha"
    return NowhereFeasibleError(f"the program is infeasible {where}: {cause}")
