"""The float step of a general program along a line. A slack is a + τb, and τ rises."""

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.arithmetic.compiling import kernel, step
from pathtrace.certify.homotopy import affine_error, root_error
from pathtrace.certify.systems import fall_ceiling, slide_ceiling
from pathtrace.engines.general.footprint_kernels import PROVED, falls, find_footprint, find_rates, is_slide, may_fall
from pathtrace.programs.active_law_kernels import list_slacks, solve_columns, weigh_x
from pathtrace.programs.inverse_kernels import move_to
from pathtrace.programs.slacks import entry_of, sign_beyond
from pathtrace.programs.system_kernels import RoundedProgram, System, respond, work_of

# Why `follow` returns: its log is full, the last cell in it reaches the line's end, or the next cell is in doubt.
FULL, FINISHED, STUCK = range(3)


@step
def _value(slacks: FloatArray, place: int, tau: float) -> tuple[float, float]:
    a, b = slacks[0, place, 0], slacks[0, place, 1]
    return a + tau * b, affine_error(a, b, slacks[1, place, 0], slacks[1, place, 1], abs(tau))


@step
def _are_positive(slacks: FloatArray, count: int, tau: float, but: int) -> bool:
    """Whether all slacks are proved positive at τ, but for the one in this place."""
    for place in range(count):
        centre, radius = _value(slacks, place, tau)
        if place != but and not centre > radius:
            return False
    return True


@step
def _first_root(slacks: FloatArray, count: int) -> tuple[int, float, float]:
    """Of the slacks that are proved to fall, the place of the one that seems to vanish first, or −1; and its root."""
    first, root, radius = -1, np.inf, 0.0
    for place in range(count):
        a, fall = slacks[0, place, 0], -slacks[0, place, 1]
        if fall > 2 * slacks[1, place, 1] and a / fall < root:
            first, root = place, a / fall
            radius = root_error(abs(root), fall, slacks[1, place, 0], slacks[1, place, 1])
    return first, root, radius


@step
def _value_near(slacks: FloatArray, place: int, root: float, radius: float) -> tuple[float, float]:
    """A ball around a slack's values within so far of a root."""
    centre, error = _value(slacks, place, root)
    return centre, error + fall_ceiling(radius, abs(slacks[0, place, 1]), slacks[1, place, 1])


@step
def _first_stop(slacks: FloatArray, rates: FloatArray, count: int, root: float, radius: float) -> int:
    """In a slide from a knot, the place of the slack that is proved to vanish first, from above 0; or −1."""
    first, length = -1, np.inf
    for place in range(count):
        if falls(rates, place):
            centre, error = _value_near(slacks, place, root, radius)
            reach = slide_ceiling(centre, error, rates[0, place], rates[1, place])
            if reach < length:
                first, length = place, reach
    for place in range(count if first >= 0 else 0):
        if may_fall(rates, place):
            centre, error = _value_near(slacks, place, root, radius)
            fall = 0.0 if place == first else fall_ceiling(length, rates[0, place], rates[1, place])
            if not centre > error + fall:
                return -1
    return first


@step
def _flip(states: IntArray, slack: int) -> None:
    states[entry_of(slack)] = sign_beyond(int(states[entry_of(slack)]), slack)


@kernel(work=lambda program, system, *_: 10 * work_of(program, system))
def follow(
    program: RoundedProgram,
    system: System,
    weights: FloatArray,
    states: IntArray,
    stop: float,
    cells: IntArray,
    knots: FloatArray,
    formulas: FloatArray,
    rates: FloatArray,
    footprint: IntArray,
    is_touched: BoolArray,
) -> tuple[int, int]:
    """Log cells until τ = stop, from an active set that is optimal just after the last knot. The last three are room.

    No slack was negative at that knot. So if all but one are positive just past that one's root, the root is the next
    knot (Lemma 3.5). A cell is logged only once the active set beyond it is proved, and `states` is left at the first
    that is not logged. Returns how many are, and why no more.
    """
    slacks = system.slacks
    for cell in range(len(cells)):
        if not move_to(program, system, states):
            return cell, STUCK
        count = list_slacks(program, system)
        formulas[cell, 0], formulas[cell, 1] = 0.0, 0.0
        solve_columns(program, system, 0, count)
        weigh_x(system, weights, 0, formulas[cell])
        for row in range(len(states)):
            cells[cell, row] = states[row]
        if _are_positive(slacks, count, stop, -1):
            knots[cell, 0], knots[cell, 1] = stop, 0.0
            return cell + 1, FINISHED
        first, root, radius = _first_root(slacks, count)
        if not (root + radius < stop and _are_positive(slacks, count, root + radius, first)):
            return cell, STUCK
        slack = int(system.numbers[first])
        is_flip = states[entry_of(slack)] == 0 and program.is_definite
        if not is_flip:
            system.asked[0] = entry_of(slack)
            respond(program, system, 1)
            is_flip = system.pivots[0, 0] > system.pivots[1, 0]
        partner = -1
        if not is_flip:
            is_proved = find_footprint(program, system, 0, slack, footprint, is_touched) == PROVED
            if is_proved and is_slide(footprint, len(system.fixers), slack):
                partner = _first_stop(slacks, rates, find_rates(program, system, 0, slack, count, rates), root, radius)
            if partner < 0:
                return cell, STUCK
        knots[cell, 0], knots[cell, 1] = root, radius
        _flip(states, slack)
        if partner >= 0:
            _flip(states, int(system.numbers[partner]))
    return len(cells), FULL
