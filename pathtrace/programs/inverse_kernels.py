"""The approximate inverse of an active set's matrix, and its error: made afresh, or updated from a nearby set's."""

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.compiling import step
from pathtrace.arithmetic.lanes import (
    LANES,
    add_product,
    at_most,
    counting_from,
    filled,
    load,
    store,
    total,
    where_less,
    with_entry,
)
from pathtrace.certify.systems import LEAST_ERROR, entry_size, inverse_excess, row_defect, update_error
from pathtrace.programs.system_kernels import (
    ERROR,
    LARGEST,
    RoundedProgram,
    System,
    respond,
    set_balls,
)

# These only steer. Past so many changes, or such an error, the inverse is made afresh.
_MOST_UPDATES, _STALE = 8, 2.0**-24


@step
def invert(program: RoundedProgram, system: System, states: IntArray) -> bool:
    """Set the system up for these states, afresh. Returns whether that proves them an active set."""
    entries = len(system.fixers)
    system.size[0], system.bounds[ERROR] = 0, np.nan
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
    return system.bounds[ERROR] < np.inf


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
            pivots = with_entry(load(inverse[best], start), k - start, 1.0) * reciprocal
            store(inverse[best], start, load(inverse[k], start))
            store(inverse[k], start, pivots)
        for p in range(size):
            factor = -inverse[p, k]
            for start in range(0, size if p != k and factor != 0 else 0, LANES):
                kept = with_entry(load(inverse[p], start), k - start, 0.0)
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
            excess = with_entry(filled(0.0), p - start, -1.0)
            for q in range(size):
                excess = add_product(excess, inverse[p, q], load(system.matrix[q], start))
            computed = add_product(computed, abs(excess), load(weights, start))
            store(b, start, -at_most(-load(b, start), -abs(load(inverse[p], start)) * reciprocal))
        own = row_defect(total(computed), _dot_of_sizes(inverse[p], pushed, size), weights[p], size)
        defect = defect if own <= defect else own + 0 * defect
    share = inverse_excess(defect)
    for p in range(size):
        a[p] = share * weights[p]
    system.bounds[ERROR], system.bounds[LARGEST] = LEAST_ERROR + 0 * share, largest


@step
def move_to(program: RoundedProgram, system: System, states: IntArray) -> bool:
    """The same as `invert`, by updates where they can be proved. Rows are released first, and then made tight."""
    changes = 0
    for row in range(len(states)):
        changes += (states[row] == 0) != (system.states[row] == 0)
    is_current = system.bounds[ERROR] < _STALE and changes <= _MOST_UPDATES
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
        set_balls(system.solution, unknown, -1.0, 0.0)

    largest, radius = 0.0, 0.0
    for start in range(0, size, LANES):
        store(w, start, 0.0)
    for p in range(size):
        w[p] = system.solution[0, system.unknowns[p], 0]
        largest, radius = max(largest, abs(w[p])), max(radius, system.solution[1, system.unknowns[p], 0])
    for p in range(size):
        _add_multiple(inverse[p], (w[p] if releases else -w[p]) / pivot, w, size)
    system.bounds[LARGEST] += largest * (largest / pivot)
    system.bounds[ERROR] += update_error(largest, radius, pivot, pivot_radius, system.bounds[LARGEST])

    if not joins:
        _remove(system, unknown)
    if entry >= 0:
        system.fixers[entry] = -1 if releases else row
    _gather_matrix(program, system)
    return system.bounds[ERROR] < _STALE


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
