"""Which entries of a response are exactly 0. Floats only guess that, and counting then proves it (Lemma 13.6).

A slack is its row's response times the loads. So the part of an active set that the response touches, its *footprint*,
fixes the slack's hyperplane. A footprint is a row of bytes, with one for each entry of x and then one for each row.
"""

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.arithmetic.compiling import kernel, step
from pathtrace.arithmetic.lanes import LANES, lane, load, store
from pathtrace.certify.systems import term_radius
from pathtrace.programs.inverse_kernels import move_to
from pathtrace.programs.slacks import entry_of, side_of, slacks_of
from pathtrace.programs.system_kernels import RoundedProgram, Rows, System, respond, times_x, work_of

# The bytes of a footprint. An entry of x or u that is not 0 is MOVING. Another tight row that has such an entry of x
# is HOLDING, and a kink that has one keeps its state. The slack's own row has a byte from _OWN on, if it is a flip.
MOVING, HOLDING, _OWN = 3, 4, 6
# What `find_footprint` says of its guess.
PROVED, ASSUMED, UNKNOWN = range(3)


@step
def _mark(is_touched: BoolArray, matrix: Rows, row: int) -> None:
    for k in range(matrix.starts[row], matrix.starts[row + 1]):
        is_touched[matrix.columns[k]] = True


@step
def _meets(matrix: Rows, row: int, footprint: IntArray) -> bool:
    """Whether a row has an entry of x that moves."""
    meets = False
    for k in range(matrix.starts[row], matrix.starts[row + 1]):
        meets |= footprint[matrix.columns[k]] != 0
    return meets


@step
def find_footprint(
    program: RoundedProgram, system: System, k: int, slack: int, footprint: IntArray, is_touched: BoolArray
) -> int:
    """Lemma 13.6. Take each entry of the response in lane k that may be 0 to be so, and write the footprint.

    That is PROVED if the other entries appear in no more equations than they are. Otherwise, if only x or only u
    moves, it is ASSUMED, and holds just if the footprint's part of Q and D is singular.
    """
    z, entries, own = system.solution, len(system.fixers), entry_of(slack)
    in_x, in_u = 0, 0
    for i in range(len(footprint)):
        is_unknown = i < entries or system.states[i - entries] == 0
        footprint[i] = MOVING if is_unknown and abs(z[0, i, k]) > 2 * z[1, i, k] else 0
        if is_unknown and footprint[i] == 0:
            z[0, i, k], z[1, i, k] = 0.0, 0.0
    for j in range(entries):
        is_touched[j] = False
    for j in range(entries):
        if footprint[j] != 0:
            in_x += 1
            _mark(is_touched, program.Q, j)
    is_tight = system.states[own] == 0
    if not is_tight:
        _mark(is_touched, program.D, own)

    equations = 0
    for row in range(len(system.states)):
        state, (plus, minus) = system.states[row], slacks_of(row)
        is_kink = not (program.infinite[plus] or program.infinite[minus])
        meets = in_x > 0 and (state == 0 or is_kink) and _meets(program.D, row, footprint)
        equations += state == 0 and (meets or row == own)
        if footprint[entries + row] != 0:
            in_u += 1
            _mark(is_touched, program.D, row)
        elif meets:
            footprint[entries + row] = HOLDING if state == 0 else state
        if row == own and is_tight and footprint[entries + row] != MOVING:
            footprint[entries + row] = side_of(slack) if is_kink else 0
    for j in range(entries):
        equations += is_touched[j]

    is_slide = in_u == 0 if is_tight else in_x == 0
    if not is_slide:
        footprint[entries + own] = _OWN + 3 * (slack & 1) + int(system.states[own])
    elif not is_tight:
        footprint[entries + own] = MOVING
    if equations == in_x + in_u:
        return PROVED
    return ASSUMED if is_slide else UNKNOWN


@step
def is_slide(footprint: IntArray, entries: int, slack: int) -> bool:
    """Whether a footprint has only x or only u moving, so that a second row must change with the slack's."""
    return footprint[entries + entry_of(slack)] < _OWN - 1


@step
def find_rates(program: RoundedProgram, system: System, k: int, slack: int, count: int, rates: FloatArray) -> int:
    """Balls around how fast each listed slack falls in the slide beyond one of them. Returns how many there are.

    If u slides, the dual of the slack's own row leaves its slope. Where the other slope is finite, the slack on that
    side joins the list.
    """
    entries, own, side = len(system.fixers), entry_of(slack), side_of(slack)
    moves_x = system.states[own] == 0
    for place in range(count):
        other = int(system.numbers[place])
        row = entry_of(other)
        centre, radius = 0.0, 0.0
        if moves_x and system.states[row] != 0:
            centres, radii = times_x(program.D, row, system.solution)
            centre, radius = -lane(centres, k), lane(radii, k)
        elif not moves_x and system.states[row] == 0:
            centre, radius = system.solution[0, entries + row, k], system.solution[1, entries + row, k]
        rates[0, place], rates[1, place] = side * side_of(other) * centre, radius
    if moves_x or program.infinite[slack ^ 1]:
        return count
    system.numbers[count] = slack ^ 1
    rates[0, count], rates[1, count] = 1.0, 0.0
    for start in range(0, program.width, LANES):
        upper, lower = load(program.slopes[2 * own], start), load(program.slopes[2 * own + 1], start)
        store(system.slacks[0, count], start, upper - lower)
        store(system.slacks[1, count], start, term_radius(upper, 0.0, 1) + term_radius(lower, 0.0, 1))
    return count + 1


@step
def may_fall(rates: FloatArray, place: int) -> bool:
    return not rates[0, place] <= -rates[1, place]


@step
def falls(rates: FloatArray, place: int) -> bool:
    return rates[0, place] > 2 * rates[1, place]


@kernel(
    work=lambda program, system, is_touched, states, *_: len(states) * work_of(program, system),
    batch=("states", "slacks", "footprints", "outcomes"),
)
def find_footprints(
    program: RoundedProgram,
    system: System,
    is_touched: BoolArray,
    states: IntArray,
    slacks: IntArray,
    footprints: IntArray,
    outcomes: IntArray,
) -> None:
    """`find_footprint` for one slack of each active set."""
    for item in range(len(states)):
        outcomes[item] = UNKNOWN
        if move_to(program, system, states[item]):
            system.asked[0] = entry_of(slacks[item])
            respond(program, system, 1)
            outcomes[item] = find_footprint(program, system, 0, slacks[item], footprints[item], is_touched)
