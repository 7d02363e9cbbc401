"""Banded systems in *pairs* of floats, high + low, which carry about 32 digits.

The matrix of a trend filter has a condition near n^(2·order), which leaves no digit of a single float. The factor
and the solution here are only suggestions. What is proved rests on `subtract` alone (Lemma 11.2).
"""

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.compiling import fused_multiply_add, kernel, step

Pair = tuple[float, float]
HIGH, LOW, SIZE = range(3)


@step
def _two_sum(a: float, b: float) -> Pair:
    total = a + b
    added = total - a
    return total, (a - (total - added)) + (b - added)


@step
def _less_product(x: Pair, a: Pair, b: Pair) -> Pair:
    """x − ab. The low part gathers what the high part lost, and may grow beyond its last digit."""
    product = a[0] * b[0]
    high, lost = _two_sum(x[0], -product)
    return high, x[1] + (lost - (fused_multiply_add(a[0], b[0], -product) + (a[0] * b[1] + a[1] * b[0])))


@step
def _product(a: Pair, b: Pair) -> Pair:
    high = a[0] * b[0]
    return high, fused_multiply_add(a[0], b[0], -high) + (a[0] * b[1] + a[1] * b[0])


@step
def _pair(values: FloatArray, index: int) -> Pair:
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
            a, a_low, b, b_low = band[HIGH, k], band[LOW, k], x[column, HIGH, k:], x[column, LOW, k:]
            for i in range(len(high)):
                high[i], low[i] = _less_product((high[i], low[i]), (a[i], a_low[i]), (b[i], b_low[i]))
                size[i] += abs(a[i] * b[i])
        for i in range(len(high)):
            high[i], low[i] = _two_sum(high[i], low[i])


@kernel(work=lambda band, *_: 20 * band.size)
def factorise(band: FloatArray, states: IntArray, first: int, lower: FloatArray, work: FloatArray) -> None:
    """L diag(d) Lᵀ of the idle places, from the first on. Other places get zeros, which takes them out.

    lower[reach + i] holds 1/dᵢ, then L's entries (i, i − 1), (i, i − 2), …, and last dᵢ.
    """
    reach = band.shape[1] // 2
    for i in range(first, len(states)):
        row, pivot = lower[reach + i], (band[HIGH, reach, i], band[LOW, reach, i])
        if states[i] != 0:
            for k in range(reach + 2):
                row[HIGH, k] = row[LOW, k] = 0.0
            continue
        for k in range(reach, 0, -1):
            entry, other = (band[HIGH, reach - k, i], band[LOW, reach - k, i]), lower[reach + i - k]
            for further in range(reach, k, -1):
                entry = _less_product(entry, _pair(work, further), _pair(other, further - k))
            work[HIGH, k], work[LOW, k] = entry = _two_sum(entry[0], entry[1])
            row[HIGH, k], row[LOW, k] = factor = _product(entry, _pair(other, 0))
            pivot = _less_product(pivot, entry, factor)
        row[HIGH, reach + 1], row[LOW, reach + 1] = pivot = _two_sum(pivot[0], pivot[1])
        row[HIGH, 0] = inverse = 1.0 / pivot[0]
        row[LOW, 0] = (fused_multiply_add(-inverse, pivot[0], 1.0) - inverse * pivot[1]) * inverse


@kernel(work=lambda lower, *_: 40 * lower.size)
def solve(lower: FloatArray, states: IntArray, right: FloatArray, x: FloatArray) -> None:
    """Put the solution for both columns into the idle places of x. The other places stay as they are."""
    reach = lower.shape[2] - 2
    for i in range(len(states)):
        for column in range(2 if states[i] == 0 else 0):
            value = _pair(right[column], i)
            for k in range(reach, 0, -1):
                value = _less_product(value, _pair(lower[reach + i], k), _pair(x[column], reach + i - k))
            x[column, HIGH, reach + i], x[column, LOW, reach + i] = _two_sum(value[0], value[1])
    for i in range(len(states) - 1, -1, -1):
        for column in range(2 if states[i] == 0 else 0):
            value = _product(_pair(x[column], reach + i), _pair(lower[reach + i], 0))
            for k in range(reach, 0, -1):
                value = _less_product(value, _pair(lower[reach + i + k], k), _pair(x[column], reach + i + k))
            x[column, HIGH, reach + i], x[column, LOW, reach + i] = _two_sum(value[0], value[1])
