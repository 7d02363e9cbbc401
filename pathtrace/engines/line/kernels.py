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

# Why `advance` stops: no knot is left, its call has been long enough, or floats cannot tell.
END, PAUSED, DOUBT = range(3)
# The entries of `tally`: the size of the support, and the knots in the log.
COUNT, LOGGED = range(2)
# The entries of `history`, which are a, g and T of Lemma 3.2.
APPENDS, ROTATIONS, TRACE = range(3)
# The rows of `slacks`. Here and in z, u and the weights, row 0 is the constant and row 1 the slope in τ.
A, B, A_ERROR, B_ERROR = range(4)
# The columns of `residuals`: a bound on r's entries, the mass of z, and E of Lemma 3.3.
RESIDUAL, MASS, ENERGY = range(3)
# The columns of the log.
KNOT, RADIUS, ENTRY, CHANGE = range(4)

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
    slacks: FloatArray
    work: FloatArray
    residuals: FloatArray  # for the constant, and for the slope
    tally: IntArray
    history: FloatArray


class Trail(NamedTuple):
    """For each step, what proves the slacks of entries that the state does not have. It may have no rows."""

    loads: FloatArray  # the (1, τ) at which they must be positive
    z: FloatArray  # the law there
    pushed: FloatArray  # Qz
    residuals: FloatArray


def trail_for(steps: int, size: int) -> Trail:
    return Trail(np.empty((steps, 2)), np.zeros((steps, size)), np.empty((steps, size)), np.empty((steps, 3)))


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
    """Replace x by L⁻¹x."""
    for i in range(count):
        x[i] = (x[i] - _dot(factor[i], x, i)) / factor[i, i]


@step
def _backward(factor: FloatArray, x: FloatArray, count: int) -> None:
    """Replace x by L⁻ᵀx."""
    for i in range(count - 1, -1, -1):
        x[i] /= factor[i, i]
        _subtract(x, x[i], factor[i], i)


@summation
def _duals(Q: FloatArray, support: IntArray, z: FloatArray, c: FloatArray, u: FloatArray, count: int) -> None:
    """u = c − Qz, as a constant and a slope. Four rows at a time, as this pass over Q is most of the work."""
    u0, u1 = u[0], u[1]
    for j in range(len(c)):
        u0[j], u1[j] = c[j], 0.0
    for i in range(0, count - 3, 4):
        p, q = Q[support[i]], Q[support[i + 1]]
        r, s = Q[support[i + 2]], Q[support[i + 3]]
        p0, q0, r0, s0 = z[0, i], z[0, i + 1], z[0, i + 2], z[0, i + 3]
        p1, q1, r1, s1 = z[1, i], z[1, i + 1], z[1, i + 2], z[1, i + 3]
        for j in range(len(c)):
            pj, qj, rj, sj = p[j], q[j], r[j], s[j]
            u0[j] -= p0 * pj + q0 * qj + r0 * rj + s0 * sj
            u1[j] -= p1 * pj + q1 * qj + r1 * rj + s1 * sj
    for i in range(count - count % 4, count):
        p, p0, p1 = Q[support[i]], z[0, i], z[1, i]
        for j in range(len(c)):
            u0[j] -= p0 * p[j]
            u1[j] -= p1 * p[j]


@step
def _append(state: HomotopyState, row: FloatArray, entry: int) -> float:
    """Add a row to the factor for one entry, given its row q of Q.

    Returns the pivot, and leaves M⁻¹q in `work`, for the old block M. The new row of L⁻¹ is (−M⁻¹q, 1)/√pivot, so its
    squares are what the inverse's diagonal gains.
    """
    count = state.tally[COUNT]
    factor, work = state.factor, state.work
    for i in range(count):
        work[i] = row[state.support[i]]
    _forward(factor, work, count)
    pivot = row[entry] + state.shift[entry] - _dot(work, work, count)
    for i in range(count):
        factor[count, i] = work[i]
    factor[count, count] = np.sqrt(pivot)
    _backward(factor, work, count)
    reciprocal = 1.0 / factor[count, count]  # NaN if the pivot is negative
    trace = _square(state.norms[entry] * reciprocal)
    state.inverse_diagonal[count] = trace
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
    count = state.tally[COUNT] - 1
    factor = state.factor
    cosines, sines = state.work, state.z[0]  # z is spare, as it must be solved for again
    place = 0
    while state.support[place] != entry:
        place += 1
    for i in range(place, count):
        state.support[i] = state.support[i + 1]
        state.inverse_diagonal[i] = state.inverse_diagonal[i + 1]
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
    """Solve Mz = c − sign · w on the support. Only the constant has the load c."""
    count = state.tally[COUNT]
    for power in range(2):
        z = state.z[power]
        for i in range(count):
            j = state.support[i]
            z[i] = (1 - power) * state.c[j] - state.pattern[j] * state.weights[power, j]
        _forward(state.factor, z, count)
        _backward(state.factor, z, count)


@kernel(work=lambda state, *_: int(np.count_nonzero(state.pattern | state.free)) ** 3)
def restart(state: HomotopyState, Q: FloatArray) -> None:
    """Factorise the pattern's block afresh."""
    state.tally[COUNT] = state.history[APPENDS] = state.history[ROTATIONS] = state.history[TRACE] = 0
    for j in range(len(state.c)):
        if state.pattern[j] != 0 or state.free[j]:
            _append(state, Q[j], j)
    _solve(state)


@step
def _flip(state: HomotopyState, Q: FloatArray, slack: int) -> None:
    """Pass the root of a slack: its entry leaves the support, or joins it and updates z by the Schur complement."""
    entry = entry_of(slack)
    count = state.tally[COUNT]
    if state.pattern[entry] != 0:
        state.pattern[entry] = 0
        _remove(state, entry)
        _solve(state)
        return
    state.pattern[entry] = side_of(slack)
    pivot = _append(state, Q[entry], entry)
    for power in range(2):
        value = (state.u[power, entry] - state.pattern[entry] * state.weights[power, entry]) / pivot
        for i in range(count):
            state.z[power, i] -= value * state.work[i]
        state.z[power, count] = value


@step
def _measure(state: HomotopyState) -> float:
    """Fill in the slacks and their errors, from z and u, by Lemmas 3.1 to 3.3.

    Returns the drift of the factor. The errors hold only if that is below `MOST_DRIFT`.
    """
    count = state.tally[COUNT]
    norms, history = state.norms, state.history
    drift = factor_drift(state.error + state.penalty_error, history[APPENDS], history[ROTATIONS], history[TRACE])
    relative = term_error(state.error, state.penalty_error, count)
    spread = 0.0
    for i in range(count):
        spread += np.sqrt(state.inverse_diagonal[i])
    for power in range(2):
        w, u, z = state.weights[power], state.u[power], state.z[power]
        values, errors = state.slacks[A + power], state.slacks[A_ERROR + power]
        one = 1.0 - power  # this term of the function 1, which is the share of the load and each unused slack

        # The residual of the support's equations bounds the error of z, and so that of u.
        largest = 0.0
        mass = one
        for i in range(count):
            j = state.support[i]
            largest = max(largest, abs(u[j] - state.shift[j] * z[i] - state.pattern[j] * w[j]) / norms[j])
            mass += abs(z[i]) * norms[j]
        residual = residual_error(largest, relative, mass)
        energy = energy_error(residual, spread, drift)
        state.residuals[power, RESIDUAL] = residual
        state.residuals[power, MASS] = mass
        state.residuals[power, ENERGY] = energy

        # Every entry first gets the slacks w ∓ u, in a loop with no branch. Those that differ are then overwritten.
        for j in range(len(w)):
            plus, minus = slacks_of(j)
            values[plus], values[minus] = w[j] - u[j], w[j] + u[j]
            errors[plus] = errors[minus] = dual_error(energy * norms[j], relative, mass, norms[j], w[j])
        if state.positive:
            for j in range(len(w)):
                _, unused = slacks_of(j)
                values[unused], errors[unused] = one, 0.0
        for i in range(count):
            j = state.support[i]
            used, unused = slacks_of(j)
            values[used] = one if state.free[j] else state.pattern[j] * z[i]
            errors[used] = 0.0 if state.free[j] else energy * np.sqrt(state.inverse_diagonal[i]) / norms[j]
            values[unused], errors[unused] = one, 0.0
    return drift


@step
def _sharpen(state: HomotopyState, Q: FloatArray, slack: int, drift: float) -> None:
    """Bound one slack's error through its own row of the inverse, by Lemma 3.4, and keep the lesser bound."""
    entry = entry_of(slack)
    is_dual = state.pattern[entry] == 0
    norm = state.norms[entry]
    count = state.tally[COUNT]
    response = state.work
    for i in range(count):
        response[i] = Q[state.support[i], entry] if is_dual else 1.0 * (state.support[i] == entry)
    _forward(state.factor, response, count)
    _backward(state.factor, response, count)
    reach = 0.0
    for i in range(count):
        reach += abs(response[i]) * state.norms[state.support[i]]
    relative = term_error(state.error, state.penalty_error, count)
    for power in range(2):
        sharp = sharp_error(state.residuals[power, RESIDUAL], reach, norm if is_dual else 0.0, drift)
        if is_dual:
            sharp = dual_error(sharp, relative, state.residuals[power, MASS], norm, state.weights[power, entry])
        if sharp < state.slacks[A_ERROR + power, slack]:
            state.slacks[A_ERROR + power, slack] = sharp


@step
def is_clear(slacks: FloatArray, s: int, tau: float) -> bool:
    """Whether a slack is certainly positive at τ > 0, or certainly not negative at τ = 0."""
    margin = affine_error(slacks[A, s], slacks[B, s], slacks[A_ERROR, s], slacks[B_ERROR, s], tau)
    value = slacks[A, s] + tau * slacks[B, s]
    return value > margin or (tau == 0 and value >= margin)


@step
def root_of(slacks: FloatArray, s: int) -> tuple[float, float]:
    """The root of a slack, and its radius, which is NaN unless the slack certainly rises with τ."""
    root = -slacks[A, s] / slacks[B, s]
    rises = slacks[B, s] > 2 * slacks[B_ERROR, s]
    radius = root_error(root, slacks[B, s], slacks[A_ERROR, s], slacks[B_ERROR, s]) if rises else np.nan
    return root, radius


@step
def first_root(slacks: FloatArray) -> int:
    """The slack that seems to vanish first as τ falls, or −1 if none does above 0. This proves nothing."""
    best, knot = -1, 0.0
    for s in range(slacks.shape[1]):
        if -slacks[A, s] > knot * abs(slacks[B, s]) and slacks[B, s] > 0:
            best, knot = s, -slacks[A, s] / slacks[B, s]
    return best


@step
def objection(slacks: FloatArray, chosen: int) -> int:
    """A slack that keeps `chosen` (−1: the end) from being proved the next event, or −1 if there is none.

    The slacks are affine, and not negative at the last knot. So one that is positive just below the chosen root has
    no root in between.
    """
    lower = 0.0
    if chosen >= 0:
        root, radius = root_of(slacks, chosen)
        lower = root - radius
        if not lower > 0:
            return chosen
    for s in range(slacks.shape[1]):
        if s != chosen and not is_clear(slacks, s, lower):
            return s
    return -1


def _step_work(state: HomotopyState) -> int:
    """At most this much goes into one step, which is a pass over the support's rows of Q."""
    return (len(state.factor) + 20) * len(state.c)


@kernel(work=lambda state, *_: _step_work(state))
def holds_at(state: HomotopyState, Q: FloatArray, tau: float) -> bool:
    """Whether every slack is certainly positive at τ > 0."""
    _duals(Q, state.support, state.z, state.c, state.u, state.tally[COUNT])
    drift = _measure(state)
    if not drift < MOST_DRIFT:
        return False
    for s in range(state.slacks.shape[1]):
        if not is_clear(state.slacks, s, tau):
            _sharpen(state, Q, s, drift)
            if not is_clear(state.slacks, s, tau):
                return False
    return True


@step
def _duals_hold_to_the_end(state: HomotopyState, Q: FloatArray, drift: float) -> bool:
    """Where the fit is perfect at τ = 0, whether the slacks of the duals are certainly positive for all τ > 0.

    Each is then exactly a multiple of τ, which floats could never show. So its constant is set to 0, with no error.
    """
    slacks = state.slacks
    for s in range(slacks.shape[1]):
        is_used = side_of(s) > 0 or not state.positive
        if is_used and state.pattern[entry_of(s)] == 0 and not state.free[entry_of(s)]:
            slacks[A, s] = slacks[A_ERROR, s] = 0.0
            if not slacks[B, s] > slacks[B_ERROR, s]:
                _sharpen(state, Q, s, drift)
                if not slacks[B, s] > slacks[B_ERROR, s]:
                    return False
    return True


@step
def _is_next(state: HomotopyState, Q: FloatArray, chosen: int, drift: float) -> bool:
    """Whether the chosen slack, or for −1 the end, is proved to come next, once a few errors have been sharpened."""
    rival = objection(state.slacks, chosen)
    if rival >= 0 and chosen >= 0:
        _sharpen(state, Q, chosen, drift)
    attempts = 0
    while rival >= 0 and attempts < _SHARPENINGS + state.tally[COUNT]:
        _sharpen(state, Q, rival, drift)
        rival = objection(state.slacks, chosen)
        attempts += 1
    return rival < 0


@step
def _leave_trail(state: HomotopyState, trail: Trail, row: int, load: float, tau: float) -> None:
    """Keep the law at the point where its slacks were proved. With a perfect fit, that is their slope."""
    trail.loads[row, 0], trail.loads[row, 1] = load, tau
    for i in range(state.tally[COUNT]):
        trail.z[row, state.support[i]] = load * state.z[0, i] + tau * state.z[1, i]
    pushed, c, constants, slopes = trail.pushed[row], state.c, state.u[0], state.u[1]
    for j in range(len(c)):
        pushed[j] = load * (c[j] - constants[j]) - tau * slopes[j]
    for column in range(3):
        trail.residuals[row, column] = load * state.residuals[0, column] + tau * state.residuals[1, column]


@kernel(work=lambda state, *_: 5 * len(state.c))
def mark_point(state: HomotopyState, trail: Trail, tau: float) -> None:
    """Fill a trail of one row, once `holds_at` has proved the state's own slacks at τ."""
    _leave_trail(state, trail, 0, 1.0, tau)


@kernel(work=lambda state, *_: len(state.factor) * _step_work(state))
def advance(state: HomotopyState, Q: FloatArray, saturation: int, log: FloatArray, trail: Trail) -> int:
    """Take steps, with a line of the log for each knot, and return the reason for stopping.

    With `saturation` entries in the support the fit is perfect at τ = 0.
    """
    work = 0.0
    state.tally[LOGGED] = 0
    while state.tally[LOGGED] < len(log) and work < _WORK_A_CALL:
        count = state.tally[COUNT]
        work += (count + 20) * len(state.c)
        _duals(Q, state.support, state.z, state.c, state.u, count)
        drift = _measure(state)
        if not drift < MOST_DRIFT:
            return DOUBT
        if count == saturation and not _duals_hold_to_the_end(state, Q, drift):
            return DOUBT
        chosen = first_root(state.slacks)
        if not _is_next(state, Q, chosen, drift):
            return DOUBT
        if len(trail.loads):
            root, radius = root_of(state.slacks, chosen) if chosen >= 0 else (0.0, 0.0)
            load, tau = (0.0, 1.0) if count == saturation else (1.0, root - radius)
            _leave_trail(state, trail, state.tally[LOGGED], load, tau)
        if chosen < 0:
            return END
        entry = entry_of(chosen)
        line = log[state.tally[LOGGED]]
        line[KNOT], line[RADIUS] = root_of(state.slacks, chosen)
        sign_before = state.pattern[entry]
        _flip(state, Q, chosen)
        line[ENTRY] = entry
        line[CHANGE] = state.pattern[entry] - sign_before
        state.tally[LOGGED] += 1
    return PAUSED
