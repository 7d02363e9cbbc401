"""Banded systems in *double-double* numbers: sums of two floats, high + low, which carry about 32 digits.

The matrix of a trend filter has a condition near n^(2·order), which leaves no digit of a single float. The factor
and the solution here are only suggestions. What is proved rests on `subtract` alone (Lemma 11.2).
"""

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.compiling import fused_multiply_add, kernel, step

DoubleDouble = tuple[float, float]
HIGH, LOW, SIZE = range(3)


@step
def _two_sum(a: float, b: float) -> DoubleDouble:
    """The rounded sum, and exactly what it lost (Knuth)."""
    total = a + b
    added = total - a
    return total, (a - (total - added)) + (b - added)


@step
def _less_product(x: DoubleDouble, a: DoubleDouble, b: DoubleDouble) -> DoubleDouble:
    """x − ab. The low part gathers what the high part lost, and may grow beyond its last digit."""
    product, product_low = _product(a, b)
    high, lost = _two_sum(x[0], -product)
    return high, x[1] + (lost - product_low)


@step
def _product(a: DoubleDouble, b: DoubleDouble) -> DoubleDouble:
    """ab, but for the product of the low parts."""
    high = a[0] * b[0]
    lost = fused_multiply_add(a[0], b[0], -high)
    mixed = a[0] * b[1] + a[1] * b[0]
    return high, lost + mixed


@step
def _reciprocal(a: DoubleDouble) -> DoubleDouble:
    """The low part is one step of Newton's method."""
    high = 1.0 / a[0]
    return high, (fused_multiply_add(-high, a[0], 1.0) - high * a[1]) * high


@step
def _entry(values: FloatArray, index: int) -> DoubleDouble:
    return values[HIGH, index], values[LOW, index]


@kernel(work=lambda band, *_: 50 * band.size)
def subtract(band: FloatArray, load: FloatArray, x: FloatArray, out: FloatArray) -> None:
    """out = (load, 0) − band · x for both columns of x, which has a margin of zeros, and the SIZE of the terms."""
    for column in range(2):
        high, low, size = out[column, HIGH], out[column, LOW], out[column, SIZE]
        for i in range(len(high)):
            high[i], low[i] = (1 - column) * load[HIGH, i], (1 - column) * load[LOW, i]
            size[i] = abs(high[i])
        for k in range(band.shape[1]):
            a, a_low = band[HIGH, k], band[LOW, k]
            b, b_low = x[column, HIGH, k:], x[column, LOW, k:]
            for i in range(len(high)):
                high[i], low[i] = _less_product((high[i], low[i]), (a[i], a_low[i]), (b[i], b_low[i]))
                size[i] += abs(a[i] * b[i])
        for i in range(len(high)):
            high[i], low[i] = _two_sum(high[i], low[i])


@kernel(work=lambda band, *_: 20 * band.size)
def factorise(band: FloatArray, states: IntArray, first: int, lower: FloatArray, work: FloatArray) -> None:
    """L diag(d) Lᵀ of the inactive places, from the first on. Other places get zeros, which takes them out.

    lower[reach + i] holds 1/dᵢ, then L's entries (i, i − 1), (i, i − 2), …, and last dᵢ. While row i is made, work[k]
    holds its entry (i, i − k) of L diag(d).
    """
    reach = band.shape[1] // 2
    for i in range(first, len(states)):
        row = lower[reach + i]
        pivot = band[HIGH, reach, i], band[LOW, reach, i]
        if states[i] != 0:
            for k in range(reach + 2):
                row[HIGH, k] = row[LOW, k] = 0.0
            continue
        for k in range(reach, 0, -1):
            entry = band[HIGH, reach - k, i], band[LOW, reach - k, i]
            other = lower[reach + i - k]
            for further in range(reach, k, -1):
                entry = _less_product(entry, _entry(work, further), _entry(other, further - k))
            entry = _two_sum(entry[0], entry[1])
            factor = _product(entry, _entry(other, 0))
            work[HIGH, k], work[LOW, k] = entry
            row[HIGH, k], row[LOW, k] = factor
            pivot = _less_product(pivot, entry, factor)
        pivot = _two_sum(pivot[0], pivot[1])
        row[HIGH, reach + 1], row[LOW, reach + 1] = pivot
        row[HIGH, 0], row[LOW, 0] = _reciprocal(pivot)


@kernel(work=lambda lower, *_: 40 * lower.size)
def solve(lower: FloatArray, states: IntArray, right: FloatArray, x: FloatArray) -> None:
    """Put the solution for both columns into the inactive places of x. The other places stay as they are."""
    reach = lower.shape[2] - 2
    for i in range(len(states)):  # forward, through L
        if states[i] != 0:
            continue
        for column in range(2):
            value = _entry(right[column], i)
            for k in range(reach, 0, -1):
                value = _less_product(value, _entry(lower[reach + i], k), _entry(x[column], reach + i - k))
            x[column, HIGH, reach + i], x[column, LOW, reach + i] = _two_sum(value[0], value[1])
    for i in range(len(states) - 1, -1, -1):  # backward, through diag(d) Lᵀ
        if states[i] != 0:
            continue
        for column in range(2):
            value = _product(_entry(x[column], reach + i), _entry(lower[reach + i], 0))
            for k in range(reach, 0, -1):
                value = _less_product(value, _entry(lower[reach + i + k], k), _entry(x[column], reach + i + k))
            x[column, HIGH, reach + i], x[column, LOW, reach + i] = _two_sum(value[0], value[1])
