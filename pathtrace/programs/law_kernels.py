"""The slacks of patterns in floats, with error bounds.

With ρ = ρ₀ + hx, the solution is a power series in x, of which each term is −h K diag(ridge) times the last, where
K inverts the support's block at ρ₀. At fixed ρ, h = 0 and one term is all of it.

The errors are bounded afterwards, from residuals, so they hold however inaccurate K is.
"""

from typing import Any, NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.arithmetic.compiling import compiled_as, kernel, step, summation
from pathtrace.certify import laws as bounds
from pathtrace.certify.residuals import dual_error, residual_error, term_error
from pathtrace.programs.slacks import slacks_of

# Past this gain, a sharper bound for each dual is worth its cost.
_CRUDE = 200


class KernelForm(NamedTuple):
    """The rounded form, with row j of Q in rows[slots[j]]."""

    rows: FloatArray
    slots: IntArray
    diagonal: FloatArray
    c: FloatArray
    ridge: FloatArray
    error: float
    penalty_error: float
    free: BoolArray
    positive: bool


class SlackSeries(NamedTuple):
    """slacks[pattern, slack, column, power], with errors[pattern, slack, column] that hold for |x| ≤ 1.

    Column 0 has the load c, and the others only their weights. `values` is z on the support and u off it, for
    column 0 at x = 0. `conditions` bounds the norm of M⁻¹.
    """

    slacks: FloatArray
    errors: FloatArray
    values: FloatArray
    conditions: FloatArray


class SupportBlock(NamedTuple):
    """Room for one pattern's support."""

    support: IntArray
    places: IntArray  # of the support's rows of Q
    order: IntArray  # 0, 1, 2, …
    matrix: FloatArray
    inverse: FloatArray
    norms: FloatArray  # square roots of the whole diagonal
    scales: FloatArray  # their reciprocals on the support
    spreads: FloatArray
    gains: FloatArray
    right: FloatArray
    z: FloatArray
    u: FloatArray
    work: FloatArray


def room_for(size: int, widest: int) -> SupportBlock:
    return SupportBlock(
        np.empty(size, int), np.empty(size, int), np.arange(size), *np.empty((2, widest, widest)), *np.empty((8, size))
    )


@summation
def _combine_by_fours(
    target: FloatArray, factors: FloatArray, rows: FloatArray, places: IntArray, count: int, width: int
) -> None:
    for i in range(0, count - 3, 4):
        p, q, r, s = rows[places[i]], rows[places[i + 1]], rows[places[i + 2]], rows[places[i + 3]]
        a, b, c, d = factors[i], factors[i + 1], factors[i + 2], factors[i + 3]
        for j in range(width):
            target[j] += a * p[j] + b * q[j] + c * r[j] + d * s[j]
    for i in range(count - count % 4, count):
        p, a = rows[places[i]], factors[i]
        for j in range(width):
            target[j] += a * p[j]


@compiled_as(_combine_by_fours)
def _combine(
    target: FloatArray, factors: FloatArray, rows: FloatArray, places: IntArray, count: int, width: int
) -> None:
    target[:width] += factors[:count] @ rows.take(places[:count], axis=0)[:, :width]


@summation
def _apply(matrix: FloatArray, x: FloatArray, order: IntArray, count: int, target: FloatArray) -> None:
    for j in range(count):
        target[j] = 0.0
    _combine(target, x, matrix, order, count, count)


@summation
def _add(target: FloatArray, factor: float, row: FloatArray, count: int) -> None:
    for j in range(count):
        target[j] += factor * row[j]


@step
def _invert(matrix: FloatArray, inverse: FloatArray, order: IntArray, count: int, v: FloatArray) -> None:
    """Border the inverse, one row and column at a time."""
    for k in range(count):
        _apply(inverse, matrix[k], order, k, v)
        pivot = 1.0
        for j in range(k):
            pivot -= v[j] * matrix[k, j]
        for i in range(k):
            factor = v[i] / pivot
            _add(inverse[i], factor, v, k)
            inverse[i, k] = inverse[k, i] = -factor
        inverse[k, k] = 1.0 / pivot


@summation
def _norm(x: FloatArray, count: int) -> float:
    total = 0.0
    for j in range(count):
        total += abs(x[j])
    return total


@step
def _bound_inverse(block: SupportBlock, count: int, relative: float) -> float:
    """Bound the row sums of the true inverse in `spreads`, and return K's defect, or NaN if that is too large."""
    total, defect = 0.0, 0.0
    for i in range(count):
        _apply(block.inverse, block.matrix[i], block.order, count, block.work)
        block.work[i] -= 1.0
        block.spreads[i] = _norm(block.inverse[i], count)
        total, defect = total + block.spreads[i], max(defect, _norm(block.work, count))
    defect = bounds.inverse_defect(defect, relative, total)
    if not defect < bounds.MOST_DEFECT:
        defect = np.nan
    for i in range(count):
        block.spreads[i] = bounds.inverse_row(block.spreads[i], defect)
    return defect


@step
def _gather(data: KernelForm, block: SupportBlock, pattern: IntArray, rho: float) -> int:
    """Set up the pattern's scaled block, and return its size."""
    count = 0
    for j in range(len(pattern)):
        block.norms[j] = np.sqrt(data.diagonal[j] + rho * data.ridge[j])
        if pattern[j] != 0 or data.free[j]:
            block.support[count], block.places[count], block.scales[count] = j, data.slots[j], 1.0 / block.norms[j]
            count += 1
    for i in range(count):
        row = data.rows[block.places[i]]
        for j in range(i):
            block.matrix[i, j] = block.matrix[j, i] = row[block.support[j]] * block.scales[i] * block.scales[j]
        block.matrix[i, i] = 1.0
    return count


@step
def _solve(block: SupportBlock, count: int, refine: bool) -> float:
    """z = K · right. Returns the largest entry of the residual."""
    matrix, order, right, z, work = block.matrix, block.order, block.right, block.z, block.work
    _apply(block.inverse, right, order, count, z)
    _apply(matrix, z, order, count, work)
    if refine:  # once is enough to make it as accurate as a factorisation would
        for i in range(count):
            work[i] = right[i] - work[i]
        _combine(z, work, block.inverse, order, count, count)
        _apply(matrix, z, order, count, work)
    largest = 0.0
    for i in range(count):
        largest = max(largest, abs(right[i] - work[i]))
    return largest


@step
def _expand_column(
    data: KernelForm,
    block: SupportBlock,
    count: int,
    pattern: IntArray,
    w: FloatArray,
    load: float,
    half: float,
    slacks: FloatArray,
    values: FloatArray,
) -> tuple[float, float]:
    """Fill slacks[slack, power]. Returns a bound on the residual as computed, and the sum of the magnitudes in z."""
    support, scales, right, z, u = block.support, block.scales, block.right, block.z, block.u
    residual, mass = 0.0, load
    for i in range(count):
        right[i] = (load * data.c[support[i]] - pattern[support[i]] * w[support[i]]) * scales[i]
    for power in range(slacks.shape[1]):
        first = 1.0 if power == 0 else 0.0
        residual += _solve(block, count, power == 0)
        mass += _norm(z, count)
        for i in range(count):
            z[i] *= -scales[i]
        for j in range(len(w)):
            u[j] = first * load * data.c[j]
        _combine(u, z, data.rows, block.places, count, len(w))
        for j in range(len(w)):
            plus, minus = slacks_of(j)
            slacks[plus, power] = first * w[j] - u[j]
            slacks[minus, power] = first * load if data.positive else first * w[j] + u[j]
        for i in range(count):
            j, (used, unused) = support[i], slacks_of(support[i])
            u[j], right[i] = -z[i], half * data.ridge[j] * z[i] * scales[i]
            slacks[used, power] = first * load if data.free[j] else pattern[j] * u[j]
            slacks[unused, power] = first * load
        for j in range(len(w) if first * load else 0):
            values[j] = u[j]
    tail = 0.0
    for i in range(count):
        tail = max(tail, abs(right[i]))
    return bounds.series_residual(residual, tail), mass


@step
def _bound_gains(
    data: KernelForm, block: SupportBlock, count: int, defect: float, contraction: float, relative: float
) -> None:
    """For each entry, how much a residual with entries at most 1 can move z on the support, or u off it."""
    gains, total = block.gains, _norm(block.spreads, count)
    energy = bounds.energy_gain(total, contraction) if contraction < bounds.MOST_DEFECT else np.nan
    sharpen, i = contraction == 0 and energy > _CRUDE, 0
    for j in range(len(gains)):
        gains[j] = energy * block.norms[j]
        if i < count and block.support[i] == j:
            reach = energy * np.sqrt(bounds.inverse_entry(block.inverse[i, i], defect, block.spreads[i]))
            gains[j] = (block.spreads[i] if contraction == 0 else reach) * block.scales[i]
            i += 1
        elif sharpen:
            for k in range(count):
                block.right[k] = data.rows[block.places[k], j] * block.scales[k]
            _apply(block.inverse, block.right, block.order, count, block.work)
            response = bounds.inverse_row(_norm(block.work, count), defect)
            gains[j] = bounds.dual_gain(response, relative, total, block.norms[j])


def _expansion_work(*arguments: Any) -> int:
    """Each pattern's block is inverted, and each term of each slack is a sum over the support."""
    _, patterns, *_, block, series = arguments
    widest = len(block.matrix)
    return len(patterns) * widest**3 + series.slacks.size * (widest + 2)


@kernel(work=_expansion_work)
def expand(
    data: KernelForm,
    patterns: IntArray,
    rhos: FloatArray,
    halves: FloatArray,
    weights: FloatArray,
    block: SupportBlock,
    series: SlackSeries,
) -> None:
    """Fill in the series of each pattern. `weights` has one item, or one for each pattern."""
    support, scales = block.support, block.scales
    for item in range(len(patterns)):
        pattern, rho, half = patterns[item], rhos[item], halves[item]
        count = _gather(data, block, pattern, rho)
        _invert(block.matrix, block.inverse, block.order, count, block.work)
        relative = term_error(data.error, data.penalty_error, count)
        defect = _bound_inverse(block, count, relative)
        condition, stiffness = 0.0, 0.0
        for i in range(count):
            condition = max(condition, block.spreads[i])
            stiffness = max(stiffness, data.ridge[support[i]] * (scales[i] * scales[i]) * block.spreads[i])
        series.conditions[item] = condition + 0 * defect
        contraction = 0.0 if half == 0 else bounds.contraction(half, rho, stiffness)
        _bound_gains(data, block, count, defect, contraction, relative)
        for column in range(series.slacks.shape[2]):
            w, load = weights[item % len(weights), column], 1.0 if column == 0 else 0.0
            slacks, errors = series.slacks[item, :, column], series.errors[item, :, column]
            residual, mass = _expand_column(data, block, count, pattern, w, load, half, slacks, series.values[item])
            residual = residual_error(residual, relative, mass)
            for j in range(len(w)):
                bound, (plus, minus) = residual * block.gains[j], slacks_of(j)
                if pattern[j] != 0 or data.free[j]:
                    errors[plus], errors[minus] = 0 * bound if data.free[j] else bound, 0.0
                else:
                    errors[plus] = dual_error(bound, relative, mass, block.norms[j], w[j])
                    errors[minus] = 0.0 if data.positive else errors[plus]
