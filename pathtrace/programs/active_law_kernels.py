"""The solution and the slacks of an active set, as balls with a column for each of the loads'."""

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.compiling import kernel, step
from pathtrace.arithmetic.lanes import (
    LANES,
    add_product,
    filled,
    load,
    store,
    total,
)
from pathtrace.certify.systems import term_radius
from pathtrace.programs.inverse_kernels import invert
from pathtrace.programs.slacks import entry_of, side_of, slacks_of
from pathtrace.programs.system_kernels import RoundedProgram, System, set_balls, solve, subtract_row, times_x, work_of


@step
def list_slacks(program: RoundedProgram, system: System) -> int:
    """Put in `numbers` the slacks that are in use, and return how many they are."""
    count = 0
    for row in range(len(system.states)):
        for slack in slacks_of(row):
            system.numbers[count] = slack
            count += (system.states[row] == side_of(slack)) | ((system.states[row] == 0) & ~program.infinite[slack])
    return count


@step
def slope_of(row: int, state: int) -> int:
    """The number of the slope that a row's dual has, unless the row is tight. It is that of the slack on its side."""
    return 2 * row + int(state != 1)


@step
def solve_columns(program: RoundedProgram, system: System, start: int, count: int) -> None:
    """For eight columns of the loads, find the solution and the `count` slacks that are listed."""
    right, z, states = system.right, system.solution, system.states
    entries, terms = len(system.fixers), 1
    for row in range(len(states)):
        terms += int(states[row] != 0 and program.has_slope[slope_of(row, states[row])])
    for j in range(entries):
        set_balls(right, j, -load(program.c[j], start), term_radius(load(program.c[j], start), 0.0, terms))
    for row in range(len(states)):
        if states[row] == 0:
            set_balls(right, entries + row, load(program.e[row], start), 0.0)
        elif program.has_slope[slope_of(row, states[row])]:
            slope = load(program.slopes[slope_of(row, states[row])], start)
            subtract_row(right, program.D, row, slope, term_radius(slope, 0.0, terms))
    solve(program, system)
    for place in range(count):
        slack = int(system.numbers[place])
        row = entry_of(slack)
        if states[row] == 0:
            constant = load(program.slopes[slack], start)
            centre, radius = -load(z[0, entries + row]), load(z[1, entries + row])
        else:
            constant = -load(program.e[row], start)
            centre, radius = times_x(program.D, row, z)
        store(system.slacks[0, place], start, side_of(slack) * (constant + centre))
        store(system.slacks[1, place], start, radius + term_radius(constant, 0.0, 1))


@step
def weigh_x(system: System, weights: FloatArray, start: int, ball: FloatArray) -> None:
    """Add to a ball the first entries of the solution, times their weights for these columns. None is above 1."""
    centre, radius = filled(0.0), filled(0.0)
    for j in range(len(weights)):
        centre = add_product(centre, load(weights[j], start), load(system.solution[0, j]))
        radius += term_radius(load(system.solution[0, j]), load(system.solution[1, j]), weights.size)
    ball[0] += total(centre)
    ball[1] += total(radius)


@kernel(work=lambda program, system, *_: work_of(program, system) + len(system.matrix) ** 3)
def find_law(program: RoundedProgram, system: System, states: IntArray, solutions: FloatArray) -> int:
    """Fill in balls around x and u, with a column for each of the loads'. Returns the number of slacks, or else −1."""
    if not invert(program, system, states):
        return -1
    entries, count = len(system.fixers), list_slacks(program, system)
    for start in range(0, program.width, LANES):
        solve_columns(program, system, start, count)
        for i in range(entries + len(states)):
            centre, radius = load(system.solution[0, i]), load(system.solution[1, i])
            if i >= entries and states[i - entries] != 0:
                centre = load(program.slopes[slope_of(i - entries, states[i - entries])], start)
                radius = term_radius(centre, 0.0, 0)
            store(solutions[0, i], start, centre)
            store(solutions[1, i], start, radius)
    return count
