"""The slacks of patterns in floats, with error bounds.

With ρ = ρ₀ + hx, the solution is a power series in x, of which each term is −h K diag(ridge) times the last, where
K inverts the support's block at ρ₀. At fixed ρ, h = 0 and one term is all of it.

The bounds are proved afterwards, from residuals. Scale the block M to a unit diagonal. If ‖I − MK‖ ≤ η < 1, the
rows of M⁻¹ have 1-norms at most those of K over 1 − η. A residual with entries at most r then leaves an error of
at most ν = r √(Σ|M⁻¹|) in the norm of M, so of ν √(M⁻¹)ᵢᵢ in zᵢ, and of ν √Qⱼⱼ in uⱼ.
"""

import numpy as np

from pathtrace.arithmetic.compiling import kernel, summation
from pathtrace.arithmetic.rationals import Array
from pathtrace.arithmetic.rounding import UNIT

_TINY = 1e-200


@summation
def _dot(left: Array, right: Array, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += left[i] * right[i]
    return total


@summation
def _add_row(target: Array, factor: float, source: Array, count: int) -> None:
    for i in range(count):
        target[i] += factor * source[i]


@kernel
def bound_inverse(block: Array, inverse: Array, count: int, error: float, spreads: Array, work: Array) -> float:
    """Invert a block with unit diagonal. Bound the true inverse's row sums in `spreads`, and return η or NaN."""
    for i in range(count):
        for j in range(count):
            inverse[i, j] = block[i, j]
    for i in range(count):
        reciprocal = 1.0 / inverse[i, i]
        inverse[i, i] = 1.0
        for j in range(count):
            work[j] = inverse[i, j] * reciprocal
        for j in range(count):
            factor = inverse[j, i]
            inverse[j, i] = 0.0
            _add_row(inverse[j], -factor, work, count)
        for j in range(count):
            inverse[i, j] = work[j]
    total, defect = 0.0, 0.0
    for i in range(count):
        spread, row_defect = 0.0, 0.0
        for j in range(count):
            work[j] = 0.0
            spread += abs(inverse[i, j])
        work[i] = -1.0
        for j in range(count):
            _add_row(work, block[i, j], inverse[j], count)
        for j in range(count):
            row_defect += abs(work[j])
        spreads[i], total, defect = spread, total + spread, max(defect, row_defect)
    defect += (error + (count + 8) * UNIT) * total
    if not defect < 0.5:
        defect = np.nan
    for i in range(count):
        spreads[i] /= 1.0 - defect
    return defect


@kernel
def expand(
    rows: Array,
    slots: Array,
    diagonal: Array,
    c: Array,
    ridge: Array,
    error: float,
    free: Array,
    patterns: Array,
    rhos: Array,
    halves: Array,
    weights: Array,
    slacks: Array,
    errors: Array,
    values: Array,
    conditions: Array,
) -> None:
    """Fill slacks[item, slack, column, power], and errors[item, slack, column], which hold for |x| ≤ 1.

    Column 0 has the load c, and the others only their weights. `weights` has one item, or one for each pattern.
    `values` gets z on the support and u off it, for column 0 at x = 0, and `conditions` the norm of the inverse.
    """
    size, columns, terms = len(c), slacks.shape[2], slacks.shape[3]
    widest = 0
    for item in range(len(patterns)):
        count = 0
        for j in range(size):
            count += patterns[item, j] != 0 or free[j]
        widest = max(widest, count)
    block, inverse = np.empty((widest, widest)), np.empty((widest, widest))
    support, norms, scales, u = np.empty(size, np.int64), np.empty(size), np.empty(size), np.empty(size)
    spreads, work, right, z = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    for item in range(len(patterns)):
        pattern, rho, half = patterns[item], rhos[item], halves[item]
        count = 0
        for j in range(size):
            norms[j] = np.sqrt(diagonal[j] + rho * ridge[j])
            if pattern[j] != 0 or free[j]:
                support[count], scales[count] = j, 1.0 / norms[j]
                count += 1
        for i in range(count):
            slot = slots[support[i]]
            for j in range(count):
                block[i, j] = rows[slot, support[j]] * scales[i] * scales[j]
            block[i, i] = 1.0
        defect = bound_inverse(block, inverse, count, 2 * error + 8 * UNIT, spreads, work)
        total, condition, stiffness = defect * 0.0, defect * 0.0, 0.0
        for i in range(count):
            total += spreads[i]
            condition += max(spreads[i] - condition, 0.0)
            stiffness = max(stiffness, ridge[support[i]] * scales[i] ** 2)
        # Over the slab, the block stays above 1 − contraction times its value at ρ₀.
        contraction = 0.0 if half == 0 else 1.01 * abs(half) * min(1.0 / rho, stiffness * condition)
        amplifier = np.sqrt(total) / (1.0 - contraction) if contraction <= 0.5 else np.nan
        conditions[item], rounding = condition, 2 * error + (count + 2 * terms + 24) * UNIT
        for column in range(columns):
            w, load = weights[item % len(weights), column], 1.0 if column == 0 else 0.0
            residual, mass, heaviest = 0.0, load, 0.0
            for i in range(count):
                j = support[i]
                right[i] = (load * c[j] - pattern[j] * w[j]) * scales[i]
                heaviest += max(abs(w[j]) * scales[i] - heaviest, 0.0)
            for power in range(terms):
                for i in range(count):
                    z[i] = _dot(inverse[i], right, count)
                if power == 0:  # one refinement makes the leading term as good as a factorisation's
                    for i in range(count):
                        work[i] = right[i] - _dot(block[i], z, count)
                    for i in range(count):
                        z[i] += _dot(inverse[i], work, count)
                for j in range(size):
                    u[j] = load * c[j] if power == 0 else 0.0
                largest = 0.0
                for i in range(count):
                    largest = max(largest, abs(right[i] - _dot(block[i], z, count)))
                    mass += abs(z[i])
                    _add_row(u, -z[i] * scales[i], rows[slots[support[i]]], size)
                residual += largest
                for j in range(size):
                    weight = w[j] if power == 0 else 0.0
                    slacks[item, 2 * j, column, power] = weight - u[j]
                    slacks[item, 2 * j + 1, column, power] = weight + u[j]
                for i in range(count):
                    j, unused = support[i], load if power == 0 else 0.0
                    u[j] = z[i] * scales[i]
                    slacks[item, 2 * j, column, power] = unused if free[j] else pattern[j] * u[j]
                    slacks[item, 2 * j + 1, column, power] = unused
                    right[i] = -half * ridge[j] * u[j] * scales[i]
                if column == 0 and power == 0:
                    for j in range(size):
                        values[item, j] = u[j]
            tail = 0.0
            for i in range(count):
                tail = max(tail, abs(right[i]))
            energy = 1.01 * (residual + tail + rounding * (mass + heaviest)) * amplifier
            for j in range(size):
                bound = (energy + rounding * mass) * norms[j] + rounding * abs(w[j]) + _TINY
                errors[item, 2 * j, column] = errors[item, 2 * j + 1, column] = bound
            for i in range(count):
                j = support[i]
                bound = (energy * np.sqrt(inverse[i, i] + defect * spreads[i]) + rounding * mass) * scales[i] + _TINY
                errors[item, 2 * j, column] = 0.0 if free[j] else bound
                errors[item, 2 * j + 1, column] = 0.0
