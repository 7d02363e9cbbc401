"""The equations of one active set in floats, for eight right sides at once, with the radii of Lemma 13.3.

With K = [[Q, D_Zᵀ], [D_Z, 0]], they are K(x, u_Z) = (force, offsets). Unknown j < n is xⱼ, and unknown n + i is uᵢ. A
tight bound fixes its entry of x, so both are left out of the matrix. `inverse_kernels.py` keeps an approximate
inverse of the rest.

An array of balls has their centres at [0] and their radii at [1].
"""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.arithmetic.compiling import step
from pathtrace.arithmetic.lanes import (
    LANES,
    Lanes,
    add_product,
    filled,
    lane,
    load,
    padded,
    store,
    total,
    with_entry,
)
from pathtrace.certify.systems import entry_size, solution_error, term_radius

# What `System.bounds` holds: the inverse's error η, which is NaN while there is none, and a bound on its entries.
ERROR, LARGEST = range(2)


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


@step
def subtract_row(right: FloatArray, matrix: Rows, row: int, centre: Lanes, share: Lanes) -> None:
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
def set_balls(balls: FloatArray, index: int, centre: Lanes | float, radius: Lanes | float) -> None:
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
            set_balls(z, i, 0.0, 0.0)

    is_any_fixed = False
    for j in range(entries):
        if system.fixers[j] >= 0:
            is_any_fixed = True
            _divide_by_bound(system, j, entries + system.fixers[j], D.values[D.starts[system.fixers[j]]], count)
            subtract_row(right, program.Q, j, load(z[0, j]), load(z[1, j]))
    for place in range(size if is_any_fixed else 0):
        unknown = int(system.unknowns[place])
        if unknown >= entries:
            centre, radius = times_x(D, unknown - entries, z)
            set_balls(right, unknown, load(right[0, unknown]) - centre, load(right[1, unknown]) + radius)

    _solve_matrix(system, count)

    for place in range(size if is_any_fixed else 0):
        unknown = int(system.unknowns[place])
        rows, row = (program.Q, unknown) if unknown < entries else (D, unknown - entries)
        subtract_row(right, rows, row, load(z[0, unknown]), load(z[1, unknown]))
    for j in range(entries if is_any_fixed else 0):
        if system.fixers[j] >= 0:
            _divide_by_bound(system, entries + system.fixers[j], j, D.values[D.starts[system.fixers[j]]], count)


@step
def _divide_by_bound(system: System, unknown: int, equation: int, entry: float, count: int) -> None:
    """Solve an equation in which only this unknown is left, times a bound's entry."""
    centre, radius = load(system.right[0, equation]) / entry, load(system.right[1, equation]) / abs(entry)
    set_balls(system.solution, unknown, centre, term_radius(centre, radius, count))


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
        fresh, updated = system.errors[0, p] * weighted_sum, system.bounds[ERROR] * plain_sum
        error = solution_error(_sizes_times(system.inverse[p], residual, size), fresh, updated)
        set_balls(system.solution, unknowns[p], load(y[p]), error + load(shares[p]))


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
            set_balls(right, i, 0.0, 0.0)
    for k in range(count):
        row, unit = system.asked[k], with_entry(filled(0.0), k, 1.0)
        if system.states[row] == 0:
            right[0, entries + row, k] = 1.0
        else:
            subtract_row(right, D, row, -unit, term_radius(unit, 0.0, 0))
    solve(program, system)
    for k in range(count):
        row = system.asked[k]
        centre, radius = -load(system.solution[0, entries + row]), load(system.solution[1, entries + row])
        if system.states[row] != 0:
            centre, radius = times_x(D, row, system.solution)
        system.pivots[0, k], system.pivots[1, k] = lane(centre, k), lane(radius, k)
