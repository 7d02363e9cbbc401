"""The equations of one active set in floats, with proven radii. Section 13 of the error analysis has the proofs.

With K = [[Q, D_Zᵀ], [D_Z, 0]], they are K(x, u_Z) = (force, offsets). Unknown j < n is xⱼ, and unknown n + i is uᵢ. A
tight bound fixes its entry of x, so both are left out of the matrix. An approximate inverse of the rest is made
afresh, or updated from that of a nearby active set.

An array of balls has their centres at [0] and their radii at [1].
"""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.arithmetic.compiling import kernel, step
from pathtrace.arithmetic.lanes import (
    LANES,
    Lanes,
    add_product,
    at_most,
    counting_from,
    filled,
    lane,
    load,
    padded,
    store,
    total,
    where_less,
)
from pathtrace.certify.systems import entry_size, inverse_excess, row_defect, solution_error, term_radius, update_error
from pathtrace.programs.slacks import entry_of, side_of, slacks_of

# These only steer. Past so many changes, or such an error, the inverse is made afresh.
_MOST_UPDATES, _STALE = 8, 2.0**-24
# What `System.bounds` holds: the inverse's error η, which is NaN while there is none, and a bound on its entries.
_ERROR, _LARGEST = range(2)


class Rows(NamedTuple):
    """A sparse matrix. Row i has values[k] in columns[k], for starts[i] ≤ k < starts[i + 1]."""

    starts: IntArray
    columns: IntArray
    values: FloatArray
    sizes: FloatArray  # `entry_size` of each


class RoundedProgram(NamedTuple):
    """The loads have `width` columns, and are padded with zeros."""

    Q: Rows
    D: Rows
    bounded: IntArray  # for each row, the entry of x that it bounds, or −1
    infinite: BoolArray  # for each slack, whether its slope is
    c: FloatArray
    e: FloatArray
    slopes: FloatArray  # by the numbers of the slacks, so each row's upper one and then its lower one
    has_slope: BoolArray  # whether each of those is not 0
    width: int
    is_definite: bool  # whether Q is known to be


class System(NamedTuple):
    states: IntArray  # the active set
    fixers: IntArray  # for each entry of x, its tight bound, or −1
    size: IntArray  # one number: how many unknowns the matrix has
    unknowns: IntArray  # those, in the matrix's order
    places: IntArray  # each unknown's place in the matrix, or −1
    matrix: FloatArray
    inverse: FloatArray
    errors: FloatArray  # a and b, of which the inverse's error has the products
    bounds: FloatArray
    right: FloatArray  # eight balls for each unknown's equation
    solution: FloatArray  # eight balls for each unknown
    asked: IntArray  # eight rows
    pivots: FloatArray
    numbers: IntArray  # the slacks that are in use
    slacks: FloatArray  # balls, with a row for each of those and a column for each of the loads'
    swaps: IntArray
    rows: FloatArray  # these two are room
    columns: FloatArray


def system(entries: int, rows: int, width: int, room: int) -> System:
    """For so many entries of x, rows of D, columns of loads, and unknowns in the matrix."""
    return System(
        states=np.empty(rows, np.int8),
        fixers=np.empty(entries, int),
        size=np.zeros(1, int),
        unknowns=np.empty(room, np.uint32),
        places=np.empty(entries + rows, int),
        matrix=padded(room, room, is_zeroed=False),
        inverse=padded(room, room, is_zeroed=False),
        errors=padded(2, room),
        bounds=np.full(2, np.nan),
        right=padded(2, entries + rows, LANES),
        solution=padded(2, entries + rows, LANES),
        asked=np.empty(LANES, int),
        pivots=np.empty((2, LANES)),
        numbers=np.empty(2 * rows + 1, np.uint32),
        slacks=padded(2, 2 * rows + 1, width),
        swaps=np.empty(room, np.uint32),
        rows=padded(2, room),
        columns=padded(3, room, LANES),
    )


def work_of(program: RoundedProgram, system: System) -> int:
    """About how many passes the inner loops make for one law."""
    one_column = 5 * system.matrix.size + 2 * len(program.Q.values) + 4 * len(program.D.values) + 10 * system.right.size
    return 8 * one_column


# Solving, for eight right sides at once


@step
def _subtract_row(right: FloatArray, matrix: Rows, row: int, centre: Lanes, share: Lanes) -> None:
    """Take a row times a ball from the first equations. `share` is the ball's `term_radius`."""
    for k in range(matrix.starts[row], matrix.starts[row + 1] if total(share) != 0 else 0):
        j = matrix.columns[k]
        store(right[0, j], 0, add_product(load(right[0, j]), -matrix.values[k], centre))
        store(right[1, j], 0, add_product(load(right[1, j]), matrix.sizes[k], share))


@step
def times_x(D: Rows, row: int, solution: FloatArray) -> tuple[Lanes, Lanes]:
    """A row times the x of a solution. Its radii must be those of `term_radius`, as `solve` leaves them."""
    centre, radius = filled(0.0), filled(0.0)
    for k in range(D.starts[row], D.starts[row + 1]):
        centre = add_product(centre, D.values[k], load(solution[0, D.columns[k]]))
        radius = add_product(radius, D.sizes[k], load(solution[1, D.columns[k]]))
    return centre, radius


@step
def _set(balls: FloatArray, index: int, centre: Lanes | float, radius: Lanes | float) -> None:
    store(balls[0, index], 0, centre)
    store(balls[1, index], 0, radius)


@step
def _times(row: FloatArray, columns: FloatArray, size: int) -> Lanes:
    found = filled(0.0)
    for k in range(size):
        found = add_product(found, row[k], load(columns[k]))
    return found


@step
def _sizes_times(row: FloatArray, columns: FloatArray, size: int) -> Lanes:
    found = filled(0.0)
    for k in range(size):
        found = add_product(found, abs(row[k]), load(columns[k]))
    return found


@step
def solve(program: RoundedProgram, system: System) -> None:
    """Put in `solution` what solves the equations for `right`, which is used up. Only tight rows have an equation.

    Each radius also covers one rounding of the right side, and a use as a term in the product with any row.
    """
    right, z, D = system.right, system.solution, program.D
    entries, size = len(system.fixers), system.size[0]
    count = entries + size + 1
    for i in range(len(system.places)):
        if i < entries or system.states[i - entries] == 0:
            store(right[1, i], 0, term_radius(load(right[0, i]), load(right[1, i]), count))
            _set(z, i, 0.0, 0.0)

    is_any_fixed = False
    for j in range(entries):
        if system.fixers[j] >= 0:
            is_any_fixed = True
            _divide_by_bound(system, j, entries + system.fixers[j], D.values[D.starts[system.fixers[j]]], count)
            _subtract_row(right, program.Q, j, load(z[0, j]), load(z[1, j]))
    for place in range(size if is_any_fixed else 0):
        unknown = int(system.unknowns[place])
        if unknown >= entries:
            centre, radius = times_x(D, unknown - entries, z)
            _set(right, unknown, load(right[0, unknown]) - centre, load(right[1, unknown]) + radius)

    _solve_matrix(system, count)

    for place in range(size if is_any_fixed else 0):
        unknown = int(system.unknowns[place])
        rows, row = (program.Q, unknown) if unknown < entries else (D, unknown - entries)
        _subtract_row(right, rows, row, load(z[0, unknown]), load(z[1, unknown]))
    for j in range(entries if is_any_fixed else 0):
        if system.fixers[j] >= 0:
            _divide_by_bound(system, entries + system.fixers[j], j, D.values[D.starts[system.fixers[j]]], count)


@step
def _divide_by_bound(system: System, unknown: int, equation: int, entry: float, count: int) -> None:
    """Solve an equation in which only this unknown is left, times a bound's entry."""
    centre, radius = load(system.right[0, equation]) / entry, load(system.right[1, equation]) / abs(entry)
    _set(system.solution, unknown, centre, term_radius(centre, radius, count))


@step
def _solve_matrix(system: System, count: int) -> None:
    """Multiply by the inverse, refine once, and bound the error by the residual."""
    size, right, unknowns = system.size[0], system.right, system.unknowns
    y, residual, shares = system.columns[0], system.columns[1], system.columns[2]
    for p in range(size):
        store(residual[p], 0, load(right[0, unknowns[p]]))
        store(y[p], 0, 0.0)
    for _ in range(2):
        for p in range(size):
            store(y[p], 0, load(y[p]) + _times(system.inverse[p], residual, size))
        for p in range(size):
            store(residual[p], 0, load(right[0, unknowns[p]]) - _times(system.matrix[p], y, size))

    all_shares, plain_sum, weighted_sum = filled(0.0), filled(0.0), filled(0.0)
    for p in range(size):
        store(shares[p], 0, term_radius(load(y[p]), 0.0, count))
        all_shares += load(shares[p])
    for p in range(size):
        rounding = _sizes_times(system.matrix[p], shares, size) + entry_size(0.0) * all_shares
        most = abs(load(residual[p])) + load(right[1, unknowns[p]]) + rounding
        store(residual[p], 0, most)
        plain_sum += most
        weighted_sum += system.errors[1, p] * most
    for p in range(size):
        fresh, updated = system.errors[0, p] * weighted_sum, system.bounds[_ERROR] * plain_sum
        error = solution_error(_sizes_times(system.inverse[p], residual, size), fresh, updated)
        _set(system.solution, unknowns[p], load(y[p]), error + load(shares[p]))


@step
def respond(program: RoundedProgram, system: System, count: int) -> None:
    """Solve for the *response* of each of the first rows in `asked`, one in each lane.

    That of a tight row is to a unit of its offset, and that of another to itself as the force. `pivots` gets balls
    around σ ≥ 0, which is 0 just if the row cannot change its state alone. For a tight row x then slides, and u stays.
    Another row then depends on the tight ones, and u has its shares in them.
    """
    right, D, entries = system.right, program.D, len(system.fixers)
    for i in range(len(system.places)):
        if i < entries or system.states[i - entries] == 0:
            _set(right, i, 0.0, 0.0)
    for k in range(count):
        row, unit = system.asked[k], where_less(abs(counting_from(0) - k), 0.5, 1.0, 0.0)
        if system.states[row] == 0:
            right[0, entries + row, k] = 1.0
        else:
            _subtract_row(right, D, row, -unit, term_radius(unit, 0.0, 0))
    solve(program, system)
    for k in range(count):
        row = system.asked[k]
        centre, radius = -load(system.solution[0, entries + row]), load(system.solution[1, entries + row])
        if system.states[row] != 0:
            centre, radius = times_x(D, row, system.solution)
        system.pivots[0, k], system.pivots[1, k] = lane(centre, k), lane(radius, k)


# Laws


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
        _set(right, j, -load(program.c[j], start), term_radius(load(program.c[j], start), 0.0, terms))
    for row in range(len(states)):
        if states[row] == 0:
            _set(right, entries + row, load(program.e[row], start), 0.0)
        elif program.has_slope[slope_of(row, states[row])]:
            slope = load(program.slopes[slope_of(row, states[row])], start)
            _subtract_row(right, program.D, row, slope, term_radius(slope, 0.0, terms))
    solve(program, system)
    for place in range(count):
        slack = int(system.numbers[place])
        row = entry_of(slack)
        if states[row] == 0:
            constant, centre, radius = (
                load(program.slopes[slack], start),
                -load(z[0, entries + row]),
                load(z[1, entries + row]),
            )
        else:
            constant, (centre, radius) = -load(program.e[row], start), times_x(program.D, row, z)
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


# The inverse


@step
def invert(program: RoundedProgram, system: System, states: IntArray) -> bool:
    """Set the system up for these states, afresh. Returns whether that proves them an active set."""
    entries = len(system.fixers)
    system.size[0], system.bounds[_ERROR] = 0, np.nan
    for unknown in range(len(system.places)):
        system.places[unknown] = -1
    for j in range(entries):
        system.fixers[j] = -1
    for row in range(len(states)):
        system.states[row] = states[row]
        if states[row] == 0 and program.bounded[row] >= 0:
            if system.fixers[program.bounded[row]] >= 0:
                return False
            system.fixers[program.bounded[row]] = row
    for unknown in range(len(system.places)):
        row = unknown - entries
        is_wanted = system.fixers[unknown] < 0 if row < 0 else states[row] == 0 and program.bounded[row] < 0
        if is_wanted and not _append(system, unknown):
            return False
    _gather_matrix(program, system)
    _eliminate(system)
    _bound_inverse(system)
    return system.bounds[_ERROR] < np.inf


@step
def _append(system: System, unknown: int) -> bool:
    """Give an unknown the next place, if there is room."""
    size = system.size[0]
    if size == len(system.unknowns):
        return False
    system.unknowns[size], system.places[unknown] = unknown, size
    system.errors[0, size], system.errors[1, size] = 0.0, 0.0
    system.size[0] = size + 1
    return True


@step
def _gather_matrix(program: RoundedProgram, system: System) -> None:
    entries, size, matrix = len(system.fixers), system.size[0], system.matrix
    for p in range(size):
        for start in range(0, size, LANES):
            store(matrix[p], start, 0.0)
    for p in range(size):
        unknown = int(system.unknowns[p])
        rows, row = (program.Q, unknown) if unknown < entries else (program.D, unknown - entries)
        for k in range(rows.starts[row], rows.starts[row + 1]):
            q = system.places[rows.columns[k]]
            if q >= 0:
                matrix[p, q] = matrix[q, p] = rows.values[k]


@step
def _add_multiple(target: FloatArray, factor: float, source: FloatArray, size: int) -> None:
    for start in range(0, size, LANES):
        store(target, start, add_product(load(target, start), factor, load(source, start)))


@step
def _dot_of_sizes(left: FloatArray, right: FloatArray, size: int) -> float:
    """The right side must be padded with zeros."""
    found = filled(0.0)
    for start in range(0, size, LANES):
        found = add_product(found, abs(load(left, start)), load(right, start))
    return total(found)


@step
def _eliminate(system: System) -> None:
    """Invert the matrix by the Gauss–Jordan method, with rows exchanged. Nothing is assumed about the result."""
    size, inverse = system.size[0], system.inverse
    for p in range(size):
        for start in range(0, size, LANES):
            store(inverse[p], start, load(system.matrix[p], start))
    for k in range(size):
        best, largest = k, 0.0
        for p in range(k, size):
            best, largest = (p, abs(inverse[p, k])) if abs(inverse[p, k]) > largest else (best, largest)
        system.swaps[k] = best
        reciprocal = 1.0 / inverse[best, k]
        # Column k of the matrix gives way to that of the inverse, which starts as the identity's.
        for start in range(0, size, LANES):
            pivots = where_less(abs(counting_from(start) - k), 0.5, 1.0, load(inverse[best], start)) * reciprocal
            store(inverse[best], start, load(inverse[k], start))
            store(inverse[k], start, pivots)
        for p in range(size):
            factor = -inverse[p, k]
            for start in range(0, size if p != k and factor != 0 else 0, LANES):
                kept = where_less(abs(counting_from(start) - k), 0.5, 0.0, load(inverse[p], start))
                store(inverse[p], start, add_product(kept, factor, load(inverse[k], start)))
    for k in range(size - 1, -1, -1):
        other = system.swaps[k]
        for p in range(size if other != k else 0):
            inverse[p, k], inverse[p, other] = inverse[p, other], inverse[p, k]


@step
def _bound_inverse(system: System) -> None:
    """A row's weight is the sum of its sizes, so that large and small unknowns each get an error of their own scale."""
    size, inverse, a, b = system.size[0], system.inverse, system.errors[0], system.errors[1]
    weights, pushed = system.rows[0], system.rows[1]
    for start in range(0, size, LANES):
        store(weights, start, 0.0)
        store(pushed, start, where_less(counting_from(start), size, 1.0, 0.0))
        store(b, start, 0.0)
    mass, largest = 0.0, 0.0
    for p in range(size):
        weights[p] = _dot_of_sizes(inverse[p], pushed, size)
        mass, largest = mass + weights[p], max(largest, weights[p])
    for p in range(size):
        pushed[p] = _dot_of_sizes(system.matrix[p], weights, size) + entry_size(0.0) * mass
    defect = 0 * mass  # keeps a NaN
    for p in range(size):
        computed, reciprocal = filled(0.0), 1.0 / weights[p]
        for start in range(0, size, LANES):
            excess = where_less(abs(counting_from(start) - p), 0.5, -1.0, 0.0)
            for q in range(size):
                excess = add_product(excess, inverse[p, q], load(system.matrix[q], start))
            computed = add_product(computed, abs(excess), load(weights, start))
            store(b, start, -at_most(-load(b, start), -abs(load(inverse[p], start)) * reciprocal))
        own = row_defect(total(computed), _dot_of_sizes(inverse[p], pushed, size), weights[p], size)
        defect = defect if own <= defect else own + 0 * defect
    share = inverse_excess(defect)
    for p in range(size):
        a[p] = share * weights[p]
    system.bounds[_ERROR], system.bounds[_LARGEST] = 0 * share, largest


@step
def move_to(program: RoundedProgram, system: System, states: IntArray) -> bool:
    """The same as `invert`, by updates where they can be proved. Rows are released first, and then made tight."""
    changes = 0
    for row in range(len(states)):
        changes += (states[row] == 0) != (system.states[row] == 0)
    is_current = system.bounds[_ERROR] < _STALE and changes <= _MOST_UPDATES
    for tightens in (False, True):
        for row in range(len(states)):
            if is_current and (states[row] == 0) == tightens:
                if (system.states[row] == 0) != tightens:
                    is_current = _update(program, system, row)
                system.states[row] = states[row]
    return is_current or invert(program, system, states)


@step
def _update(program: RoundedProgram, system: System, row: int) -> bool:
    """Release a tight row, or make another tight, if that is proved to leave an active set.

    With w the row's response, the inverse gains or loses wwᵀ/σ. An unknown that joins starts as a row of zeros.
    """
    system.asked[0] = row
    respond(program, system, 1)
    pivot, pivot_radius = system.pivots[0, 0], system.pivots[1, 0]
    if not pivot > 2 * pivot_radius:
        return False
    releases, entry = system.states[row] == 0, program.bounded[row]
    unknown = entry if entry >= 0 else len(system.fixers) + row
    joins = releases == (entry >= 0)
    inverse, w = system.inverse, system.rows[0]
    if joins and not _append(system, unknown):
        return False
    size = system.size[0]
    for p in range(size if joins else 0):
        inverse[p, size - 1] = inverse[size - 1, p] = 0.0
    if joins and not releases:
        _set(system.solution, unknown, -1.0, 0.0)

    largest, radius = 0.0, 0.0
    for start in range(0, size, LANES):
        store(w, start, 0.0)
    for p in range(size):
        w[p] = system.solution[0, system.unknowns[p], 0]
        largest, radius = max(largest, abs(w[p])), max(radius, system.solution[1, system.unknowns[p], 0])
    for p in range(size):
        _add_multiple(inverse[p], (w[p] if releases else -w[p]) / pivot, w, size)
    system.bounds[_LARGEST] += largest * (largest / pivot)
    system.bounds[_ERROR] += update_error(largest, radius, pivot, pivot_radius, system.bounds[_LARGEST])

    if not joins:
        _remove(system, unknown)
    if entry >= 0:
        system.fixers[entry] = -1 if releases else row
    _gather_matrix(program, system)
    return system.bounds[_ERROR] < _STALE


@step
def _remove(system: System, unknown: int) -> None:
    """The last unknown takes its place."""
    place, last, inverse = system.places[unknown], system.size[0] - 1, system.inverse
    for q in range(last + 1):
        inverse[place, q] = inverse[last, q]
    for p in range(last):
        inverse[p, place] = inverse[p, last]
    system.errors[0, place], system.errors[1, place] = system.errors[0, last], system.errors[1, last]
    system.unknowns[place] = system.unknowns[last]
    system.places[system.unknowns[last]] = place
    system.places[unknown] = -1
    system.size[0] = last
