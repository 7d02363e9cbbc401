"""The homotopy's step in floats: from one knot to the next, as τ falls to 0, with w = w₀ + τw₁.

Each slack is a + τb. A step names the slack with the largest root, brackets that root, and proves every other slack
positive at the bracket's lower end. Errors come from the residual r of the support's equations, through the
diagonal of the inverse: ‖r‖ in the inverse's norm is at most Σ |rᵢ| √(Q⁻¹)ᵢᵢ. Where that is too crude to separate
two events, the rows of the inverse that concern them are computed, and give a sharper bound.
"""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.arithmetic.compiling import kernel, step, summation
from pathtrace.certify.homotopy import MOST_DRIFT, affine_error, energy_error, factor_drift, root_error, sharp_error
from pathtrace.certify.residuals import dual_error, residual_error, term_error
from pathtrace.programs.slacks import entry_of, side_of, slacks_of

END, PAUSED, DOUBT, NEEDS_ROW = range(4)
COUNT, LOGGED, WANTED = range(3)
APPENDS, ROTATIONS, TRACE = range(3)
_WORK_A_CALL = 2e8
_SHARPENINGS = 12


class HomotopyState(NamedTuple):
    """The data, and the Cholesky factor of the support's block with the solution z₀ + τz₁ on it."""

    c: FloatArray
    shift: FloatArray  # ρ · ridge
    norms: FloatArray  # square roots of the diagonal
    weights: FloatArray
    error: float  # of Q and c
    penalty_error: float  # of the weights and the shift
    free: BoolArray
    positive: bool
    pattern: IntArray
    support: IntArray
    factor: FloatArray
    inverse_diagonal: FloatArray  # of the block scaled to a unit diagonal; an upper bound after removals
    z: FloatArray
    u: FloatArray
    slacks: FloatArray  # a, b, and the error in each
    work: FloatArray
    residuals: FloatArray  # for each column, a bound on r's entries, and the mass of z
    tally: IntArray  # COUNT, LOGGED, WANTED
    history: FloatArray  # of the factor: APPENDS, ROTATIONS, and the TRACE of all that was added to inverse_diagonal


@step
def _square(x: float) -> float:
    return x * x


@summation
def _dot(left: FloatArray, right: FloatArray, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += left[i] * right[i]
    return total


@summation
def _subtract(x: FloatArray, value: float, row: FloatArray, count: int) -> None:
    for j in range(count):
        x[j] -= value * row[j]


@step
def _forward(factor: FloatArray, x: FloatArray, count: int) -> None:
    for i in range(count):
        x[i] = (x[i] - _dot(factor[i], x, i)) / factor[i, i]


@step
def _backward(factor: FloatArray, x: FloatArray, count: int) -> None:
    for i in range(count - 1, -1, -1):
        x[i] /= factor[i, i]
        _subtract(x, x[i], factor[i], i)


@summation
def _duals(
    rows: FloatArray, slots: IntArray, support: IntArray, z: FloatArray, c: FloatArray, u: FloatArray, count: int
) -> None:
    """u = c − Qz for both columns. Four rows at a time, as this pass over Q is most of the work."""
    u0, u1 = u[0], u[1]
    for j in range(len(c)):
        u0[j], u1[j] = c[j], 0.0
    for i in range(0, count - 3, 4):
        p, q = rows[slots[support[i]]], rows[slots[support[i + 1]]]
        r, s = rows[slots[support[i + 2]]], rows[slots[support[i + 3]]]
        p0, q0, r0, s0 = z[0, i], z[0, i + 1], z[0, i + 2], z[0, i + 3]
        p1, q1, r1, s1 = z[1, i], z[1, i + 1], z[1, i + 2], z[1, i + 3]
        for j in range(len(c)):
            pj, qj, rj, sj = p[j], q[j], r[j], s[j]
            u0[j] -= p0 * pj + q0 * qj + r0 * rj + s0 * sj
            u1[j] -= p1 * pj + q1 * qj + r1 * rj + s1 * sj
    for i in range(count - count % 4, count):
        p, p0, p1 = rows[slots[support[i]]], z[0, i], z[1, i]
        for j in range(len(c)):
            u0[j] -= p0 * p[j]
            u1[j] -= p1 * p[j]


@step
def _append(state: HomotopyState, row: FloatArray, entry: int) -> float:
    """Border the factor with one entry. Returns its pivot, and leaves the old block's answer to it in `work`."""
    count, factor, work = state.tally[COUNT], state.factor, state.work
    for i in range(count):
        work[i] = row[state.support[i]]
    _forward(factor, work, count)
    pivot = row[entry] + state.shift[entry] - _dot(work, work, count)
    for i in range(count):
        factor[count, i] = work[i]
    factor[count, count] = np.sqrt(pivot)
    _backward(factor, work, count)
    reciprocal = 1.0 / factor[count, count]  # NaN if the pivot is negative
    state.inverse_diagonal[count] = trace = _square(state.norms[entry] * reciprocal)
    for i in range(count):
        added = _square(work[i] * state.norms[state.support[i]] * reciprocal)
        state.inverse_diagonal[i] += added
        trace += added
    state.history[APPENDS] += 1
    state.history[TRACE] += trace
    state.support[count] = entry
    state.tally[COUNT] += 1
    return pivot


@step
def _remove(state: HomotopyState, entry: int) -> None:
    """Delete an entry's row of the factor, and rotate the rows below it back to triangular form."""
    count, factor, cosines, sines = state.tally[COUNT] - 1, state.factor, state.work, state.z[0]
    place = 0
    while state.support[place] != entry:
        place += 1
    for i in range(place, count):
        state.support[i], state.inverse_diagonal[i] = state.support[i + 1], state.inverse_diagonal[i + 1]
        row, below = factor[i], factor[i + 1]
        for j in range(place):
            row[j] = below[j]
        carried = below[place]
        for j in range(place, i):
            row[j] = cosines[j] * carried + sines[j] * below[j + 1]
            carried = cosines[j] * below[j + 1] - sines[j] * carried
        row[i] = np.sqrt(_square(carried) + _square(below[i + 1]))
        cosines[i], sines[i] = carried / row[i], below[i + 1] / row[i]
    state.tally[COUNT] = count
    state.history[ROTATIONS] += count - place


@step
def _solve(state: HomotopyState) -> None:
    count = state.tally[COUNT]
    for column in range(2):
        z = state.z[column]
        for i in range(count):
            j = state.support[i]
            z[i] = (1 - column) * state.c[j] - state.pattern[j] * state.weights[column, j]
        _forward(state.factor, z, count)
        _backward(state.factor, z, count)


@kernel(work=lambda state, *_: int(np.count_nonzero(state.pattern | state.free)) ** 3)
def restart(state: HomotopyState, rows: FloatArray, slots: IntArray) -> None:
    """Factorise the pattern's block afresh."""
    state.tally[COUNT] = state.history[APPENDS] = state.history[ROTATIONS] = state.history[TRACE] = 0
    for j in range(len(state.c)):
        if state.pattern[j] != 0 or state.free[j]:
            _append(state, rows[slots[j]], j)
    _solve(state)


@step
def _flip(state: HomotopyState, rows: FloatArray, slots: IntArray, slack: int) -> None:
    entry, count = entry_of(slack), state.tally[COUNT]
    if state.pattern[entry] != 0:
        state.pattern[entry] = 0
        _remove(state, entry)
        _solve(state)
        return
    state.pattern[entry] = side_of(slack)
    pivot = _append(state, rows[slots[entry]], entry)
    for column in range(2):
        value = (state.u[column, entry] - state.pattern[entry] * state.weights[column, entry]) / pivot
        for i in range(count):
            state.z[column, i] -= value * state.work[i]
        state.z[column, count] = value


@step
def _measure(state: HomotopyState) -> float:
    """Fill in the slacks and their errors. Returns the relative error of the factor, which must be small."""
    count, norms, slacks, history = state.tally[COUNT], state.norms, state.slacks, state.history
    drift = factor_drift(state.error + state.penalty_error, history[APPENDS], history[ROTATIONS], history[TRACE])
    relative, spread = term_error(state.error, state.penalty_error, count), 0.0
    for i in range(count):
        spread += np.sqrt(state.inverse_diagonal[i])
    for column in range(2):
        w, u, z = state.weights[column], state.u[column], state.z[column]
        values, errors = slacks[column], slacks[2 + column]
        largest, mass = 0.0, 1.0 - column
        for i in range(count):
            j = state.support[i]
            largest = max(largest, abs(u[j] - state.shift[j] * z[i] - state.pattern[j] * w[j]) / norms[j])
            mass += abs(z[i]) * norms[j]
        residual = residual_error(largest, relative, mass)
        energy = energy_error(residual, spread, drift)
        state.residuals[column, 0], state.residuals[column, 1] = residual, mass
        for j in range(len(w)):
            plus, minus = slacks_of(j)
            values[plus], values[minus] = w[j] - u[j], w[j] + u[j]
            errors[plus] = errors[minus] = dual_error(energy * norms[j], relative, mass, norms[j], w[j])
        for j in range(len(w) if state.positive else 0):
            values[slacks_of(j)[1]], errors[slacks_of(j)[1]] = 1.0 - column, 0.0
        for i in range(count):
            j, (used, unused) = state.support[i], slacks_of(state.support[i])
            values[used] = 1.0 - column if state.free[j] else state.pattern[j] * z[i]
            errors[used] = 0.0 if state.free[j] else energy * np.sqrt(state.inverse_diagonal[i]) / norms[j]
            values[unused], errors[unused] = 1.0 - column, 0.0
    return drift


@step
def _sharpen(state: HomotopyState, rows: FloatArray, slots: IntArray, slack: int, drift: float) -> None:
    """Bound one slack's error through its own row of the inverse."""
    entry, count, work = entry_of(slack), state.tally[COUNT], state.work
    idle, norm = state.pattern[entry] == 0, state.norms[entry]
    for i in range(count):
        work[i] = rows[slots[state.support[i]], entry] if idle else 1.0 * (state.support[i] == entry)
    _forward(state.factor, work, count)
    _backward(state.factor, work, count)
    reach, relative = 0.0, term_error(state.error, state.penalty_error, count)
    for i in range(count):
        reach += abs(work[i]) * state.norms[state.support[i]]
    for column in range(2):
        sharp = sharp_error(state.residuals[column, 0], reach, norm if idle else 0.0, drift)
        if idle:
            sharp = dual_error(sharp, relative, state.residuals[column, 1], norm, state.weights[column, entry])
        if sharp < state.slacks[2 + column, slack]:
            state.slacks[2 + column, slack] = sharp


@step
def _is_clear(slacks: FloatArray, s: int, tau: float) -> bool:
    margin = affine_error(slacks[0, s], slacks[1, s], slacks[2, s], slacks[3, s], tau)
    value = slacks[0, s] + tau * slacks[1, s]
    return value > margin or (tau == 0 and value >= margin)


@step
def _root(slacks: FloatArray, s: int) -> tuple[float, float]:
    """The root of a slack, and its radius, which is NaN unless the slack certainly rises with τ."""
    root, rises = -slacks[0, s] / slacks[1, s], slacks[1, s] > 2 * slacks[3, s]
    return root, root_error(root, slacks[1, s], slacks[2, s], slacks[3, s]) if rises else np.nan


@step
def _first_root(slacks: FloatArray) -> int:
    best, knot = -1, 0.0
    for s in range(slacks.shape[1]):
        if -slacks[0, s] > knot * abs(slacks[1, s]) and slacks[1, s] > 0:
            best, knot = s, -slacks[0, s] / slacks[1, s]
    return best


@step
def _objection(slacks: FloatArray, chosen: int) -> int:
    """A slack that keeps `chosen` (−1: the end) from being proved the next event, or −1 if there is none."""
    lower = 0.0
    if chosen >= 0:
        root, radius = _root(slacks, chosen)
        lower = root - radius
        if not lower > 0:
            return chosen
    for s in range(slacks.shape[1]):
        if s != chosen and not _is_clear(slacks, s, lower):
            return s
    return -1


def _step_work(state: HomotopyState) -> int:
    """At most this much goes into one step, which is a pass over the support's rows of Q."""
    return (len(state.factor) + 20) * len(state.c)


@kernel(work=lambda state, *_: _step_work(state))
def holds_at(state: HomotopyState, rows: FloatArray, slots: IntArray, tau: float) -> bool:
    """Whether every slack is certainly positive at τ > 0."""
    _duals(rows, slots, state.support, state.z, state.c, state.u, state.tally[COUNT])
    if not _measure(state) < MOST_DRIFT:
        return False
    unclear = 0
    for s in range(state.slacks.shape[1]):
        unclear += not _is_clear(state.slacks, s, tau)
    return unclear == 0


@kernel(work=lambda state, *_: len(state.factor) * _step_work(state))
def advance(state: HomotopyState, rows: FloatArray, slots: IntArray, saturation: int, log: FloatArray) -> int:
    """Take steps, logging (τ, radius, entry, change) for each knot, and return the reason for stopping.

    With `saturation` entries in the support the fit is perfect at τ = 0, so that the duals are multiples of τ.
    """
    slacks, work = state.slacks, 0.0
    state.tally[LOGGED] = 0
    while state.tally[LOGGED] < len(log) and work < _WORK_A_CALL:
        count = state.tally[COUNT]
        work += (count + 20) * len(state.c)
        _duals(rows, slots, state.support, state.z, state.c, state.u, count)
        drift = _measure(state)
        if not drift < MOST_DRIFT:
            return DOUBT
        if count == saturation:
            for s in range(slacks.shape[1]):
                is_used = side_of(s) > 0 or not state.positive
                if is_used and state.pattern[entry_of(s)] == 0 and not state.free[entry_of(s)]:
                    slacks[0, s] = slacks[2, s] = 0.0
                    if not slacks[1, s] > slacks[3, s]:
                        _sharpen(state, rows, slots, s, drift)
                        if not slacks[1, s] > slacks[3, s]:
                            return DOUBT
        chosen = _first_root(slacks)
        rival, attempts = _objection(slacks, chosen), 0
        while rival >= 0:
            if attempts == _SHARPENINGS:
                return DOUBT
            if attempts == 0 and chosen >= 0:
                _sharpen(state, rows, slots, chosen, drift)
            _sharpen(state, rows, slots, rival, drift)
            rival, attempts = _objection(slacks, chosen), attempts + 1
        if chosen < 0:
            return END
        entry, before = entry_of(chosen), state.pattern[entry_of(chosen)]
        if slots[entry] < 0:
            state.tally[WANTED] = entry
            return NEEDS_ROW
        line = log[state.tally[LOGGED]]
        line[0], line[1] = _root(slacks, chosen)
        _flip(state, rows, slots, chosen)
        line[2], line[3] = entry, state.pattern[entry] - before
        state.tally[LOGGED] += 1
    return PAUSED
