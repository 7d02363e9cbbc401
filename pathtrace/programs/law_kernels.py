"""The slacks of patterns in floats, with error bounds.

With ρ = ρ₀ + hx, the solution is a power series in x, of which each term is −h K diag(ridge) times the last, where
K inverts the support's block at ρ₀. At fixed ρ, h = 0 and one term is all of it.

The block is first scaled to a unit diagonal, and is then called M. The errors are bounded afterwards, from residuals,
so they hold however inaccurate K is. Section 4 of docs/error-analysis.md has the lemmas.
"""

from typing import NamedTuple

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
    matrix: FloatArray  # M
    inverse: FloatArray  # K
    norms: FloatArray  # square roots of the whole diagonal
    scales: FloatArray  # their reciprocals on the support
    spreads: FloatArray  # bounds on the 1-norms of the rows of M⁻¹
    gains: FloatArray  # see `_bound_gains`
    right: FloatArray
    z: FloatArray
    u: FloatArray
    work: FloatArray


def room_for(size: int, widest: int) -> SupportBlock:
    """For a form of this size, and supports of up to `widest` entries."""
    support, places = np.empty((2, size), int)
    matrix, inverse = np.empty((2, widest, widest))
    vectors = np.empty((8, size))
    return SupportBlock(support, places, np.arange(size), matrix, inverse, *vectors)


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
    """target += Σ factors[i] · rows[places[i]], over so many rows and columns."""
    target[:width] += factors[:count] @ rows.take(places[:count], axis=0)[:, :width]


@summation
def _apply(matrix: FloatArray, x: FloatArray, order: IntArray, count: int, target: FloatArray) -> None:
    """target = x @ matrix, in the first `count` rows and columns."""
    for j in range(count):
        target[j] = 0.0
    _combine(target, x, matrix, order, count, count)


@summation
def _add(target: FloatArray, factor: float, row: FloatArray, count: int) -> None:
    for j in range(count):
        target[j] += factor * row[j]


@step
def _invert(matrix: FloatArray, inverse: FloatArray, order: IntArray, count: int, v: FloatArray) -> None:
    """Grow the inverse by one row and column at a time. The `pivot` is the Schur complement of the new diagonal 1."""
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
    """Bound the row sums of the true inverse in `spreads`, and return K's defect, or NaN if that is too large.

    This is Lemma 4.1. The defect bounds the 1-norm of each row of I − MK, for the true M, whose entries are within
    `relative` of the computed ones. A NaN spreads to every bound that is made from it.
    """
    total, defect = 0.0, 0.0
    for i in range(count):
        _apply(block.inverse, block.matrix[i], block.order, count, block.work)
        block.work[i] -= 1.0
        block.spreads[i] = _norm(block.inverse[i], count)
        total += block.spreads[i]
        defect = max(defect, _norm(block.work, count))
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
            block.support[count] = j
            block.places[count] = data.slots[j]
            block.scales[count] = 1.0 / block.norms[j]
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
    matrix, order = block.matrix, block.order
    right, z, work = block.right, block.z, block.work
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
    """Fill slacks[slack, power], for the weights w and `load` times c. A load of 1 also fills `values`.

    Each term of z solves Mz = right. The first right side is load · c − pattern · w, and each later one is −h · ridge
    times the last term. Returns a bound on the residual as computed, and the sum of the magnitudes in z. By Lemma 4.4
    that residual is the sum of the terms' own, and of the first right side that is left out.
    """
    support, scales = block.support, block.scales
    right, z, u = block.right, block.z, block.u
    residual, mass = 0.0, load
    for i in range(count):
        right[i] = (load * data.c[support[i]] - pattern[support[i]] * w[support[i]]) * scales[i]
    for power in range(slacks.shape[1]):
        first = 1.0 if power == 0 else 0.0  # c, w and the unused slacks do not depend on x
        residual += _solve(block, count, power == 0)
        mass += _norm(z, count)
        # From here z holds minus the term, without its scaling, so that u = c − Qz is a sum.
        for i in range(count):
            z[i] *= -scales[i]
        for j in range(len(w)):
            u[j] = first * load * data.c[j]
        _combine(u, z, data.rows, block.places, count, len(w))
        # Write every entry's slacks as if it were off the support, and then write over those of the support.
        for j in range(len(w)):
            plus, minus = slacks_of(j)
            slacks[plus, power] = first * w[j] - u[j]
            slacks[minus, power] = first * load if data.positive else first * w[j] + u[j]
        for i in range(count):
            j = support[i]
            used, unused = slacks_of(j)
            u[j] = -z[i]  # as `values` wants it
            right[i] = half * data.ridge[j] * z[i] * scales[i]
            slacks[used, power] = first * load if data.free[j] else pattern[j] * u[j]
            slacks[unused, power] = first * load
        if first * load:
            for j in range(len(w)):
                values[j] = u[j]
    tail = 0.0
    for i in range(count):
        tail = max(tail, abs(right[i]))
    return bounds.series_residual(residual, tail), mass


@step
def _bound_gains(
    data: KernelForm, block: SupportBlock, count: int, defect: float, contraction: float, relative: float
) -> None:
    """For each entry, how much a residual with entries at most 1 can move z on the support, or u off it.

    This is Lemma 4.3. One bound in the energy norm serves every entry, all over a slab. At fixed ρ, where the
    contraction is 0, a row of the inverse gives a better one for z, and at the cost of one product for a dual too.
    """
    gains = block.gains
    total = _norm(block.spreads, count)
    energy = bounds.energy_gain(total, contraction) if contraction < bounds.MOST_DEFECT else np.nan
    sharpen = contraction == 0 and energy > _CRUDE
    i = 0  # the next entry of the support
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


@step
def _bound_slacks(
    data: KernelForm,
    block: SupportBlock,
    pattern: IntArray,
    w: FloatArray,
    residual: float,
    relative: float,
    mass: float,
    errors: FloatArray,
) -> None:
    """Fill errors[slack] for one column: the true residual times the entry's gain, and for a dual its own rounding."""
    for j in range(len(w)):
        bound = residual * block.gains[j]
        plus, minus = slacks_of(j)
        if pattern[j] != 0 or data.free[j]:
            # A free entry's slack is a constant. The product keeps a NaN, which tells that the block has failed.
            errors[plus] = 0 * bound if data.free[j] else bound
            errors[minus] = 0.0
        else:
            errors[plus] = dual_error(bound, relative, mass, block.norms[j], w[j])
            errors[minus] = 0.0 if data.positive else errors[plus]


def _expansion_work(
    data: KernelForm,
    patterns: IntArray,
    rhos: FloatArray,
    halves: FloatArray,
    weights: FloatArray,
    block: SupportBlock,
    series: SlackSeries,
) -> int:
    """Each pattern's block is inverted, and each term of each slack is a sum over the support."""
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
        # The largest row sums of M⁻¹, and of the scaled ridge times it (Lemma 4.2).
        condition, stiffness = 0.0, 0.0
        for i in range(count):
            condition = max(condition, block.spreads[i])
            stiffness = max(stiffness, data.ridge[support[i]] * (scales[i] * scales[i]) * block.spreads[i])
        series.conditions[item] = condition + 0 * defect  # NaN with the defect, which `max` would drop
        contraction = 0.0 if half == 0 else bounds.contraction(half, rho, stiffness)
        _bound_gains(data, block, count, defect, contraction, relative)
        for column in range(series.slacks.shape[2]):
            w = weights[item % len(weights), column]
            load = 1.0 if column == 0 else 0.0
            slacks, errors = series.slacks[item, :, column], series.errors[item, :, column]
            residual, mass = _expand_column(data, block, count, pattern, w, load, half, slacks, series.values[item])
            residual = residual_error(residual, relative, mass)
            _bound_slacks(data, block, pattern, w, residual, relative, mass, errors)
