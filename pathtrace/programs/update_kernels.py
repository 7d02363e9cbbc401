"""The kernels of `updates.py`."""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.arithmetic.compiling import kernel, step, summation
from pathtrace.programs.slacks import slacks_of


class SlabData(NamedTuple):
    Q: FloatArray
    c: FloatArray
    ridge: FloatArray
    weights: FloatArray
    rhos: FloatArray
    halves: FloatArray
    free: BoolArray
    positive: bool


class Inverses(NamedTuple):
    """For each slab, the inverse of the last block, whose counts[slab] rows are those of its `members`."""

    matrices: FloatArray
    members: IntArray
    is_member: BoolArray
    counts: IntArray
    removals: IntArray
    work: FloatArray


def inverses(slabs: int, size: int) -> Inverses:
    members, is_member = np.empty((slabs, size), dtype=int), np.zeros((slabs, size), dtype=bool)
    counts, removals = np.zeros((2, slabs), dtype=int)
    return Inverses(np.empty((slabs, size, size)), members, is_member, counts, removals, np.empty((4, size)))


@summation
def _times(K: FloatArray, count: int, a: FloatArray, b: FloatArray, Ka: FloatArray, Kb: FloatArray) -> None:
    """Two products with a symmetric matrix, in one pass over it, four rows at a time."""
    for j in range(count):
        Ka[j] = Kb[j] = 0.0
    for i in range(0, count - 3, 4):
        p, q, r, s = K[i], K[i + 1], K[i + 2], K[i + 3]
        a0, a1, a2, a3, b0, b1, b2, b3 = a[i], a[i + 1], a[i + 2], a[i + 3], b[i], b[i + 1], b[i + 2], b[i + 3]
        for j in range(count):
            pj, qj, rj, sj = p[j], q[j], r[j], s[j]
            Ka[j] += a0 * pj + a1 * qj + a2 * rj + a3 * sj
            Kb[j] += b0 * pj + b1 * qj + b2 * rj + b3 * sj
    for i in range(count - count % 4, count):
        p, a0, b0 = K[i], a[i], b[i]
        for j in range(count):
            Ka[j] += a0 * p[j]
            Kb[j] += b0 * p[j]


@summation
def _add_square(K: FloatArray, count: int, v: FloatArray, factor: float) -> None:
    for i in range(count):
        row, scale = K[i], factor * v[i]
        for j in range(count):
            row[j] += scale * v[j]


@step
def _remove(K: FloatArray, members: IntArray, count: int, place: int, v: FloatArray) -> None:
    """The last member takes the place of the one that goes."""
    for i in range(count):
        v[i] = K[place, i]
    _add_square(K, count, v, -1.0 / v[place])
    members[place] = members[count - 1]
    for i in range(count):
        K[place, i] = K[count - 1, i]
    for i in range(count):
        K[i, place] = K[i, count - 1]


@step
def _border(K: FloatArray, members: IntArray, count: int, row: FloatArray, pivot: float, work: FloatArray) -> None:
    column, v = work[0], work[1]
    for i in range(count):
        column[i] = row[members[i]]
    _times(K, count, column, column, v, work[2])
    for i in range(count):
        pivot -= v[i] * column[i]
    _add_square(K, count, v, 1.0 / pivot)
    for i in range(count):
        K[i, count] = K[count, i] = -v[i] / pivot
    K[count, count] = 1.0 / pivot


@step
def _move(data: SlabData, state: Inverses, slab: int, pattern: IntArray) -> int:
    """Bring a slab's inverse to a pattern. Removals cost accuracy, so after many it starts afresh."""
    K, members, is_member, count = state.matrices[slab], state.members[slab], state.is_member[slab], state.counts[slab]
    if state.removals[slab] > 4 * count or (count and not K[0, 0] > 0):
        count = state.removals[slab] = 0
        for j in range(len(pattern)):
            is_member[j] = False
    for place in range(count - 1, -1, -1):
        if pattern[members[place]] == 0 and not data.free[members[place]]:
            is_member[members[place]] = False
            _remove(K, members, count, place, state.work[0])
            count, state.removals[slab] = count - 1, state.removals[slab] + 1
    for j in range(len(pattern)):
        if (pattern[j] != 0 or data.free[j]) and not is_member[j]:
            _border(K, members, count, data.Q[j], data.Q[j, j] + data.rhos[slab] * data.ridge[j], state.work)
            members[count], is_member[j], count = j, True, count + 1
    state.counts[slab] = count
    return count


@kernel(work=lambda data, state, patterns, slabs, y: y.size * len(data.c))
def propose(data: SlabData, state: Inverses, patterns: IntArray, slabs: IntArray, y: FloatArray) -> None:
    """Fill y[pattern, column, power, entry] on each support."""
    a, b, Ka, Kb = state.work[0], state.work[1], state.work[2], state.work[3]
    for item in range(len(patterns)):
        pattern, slab = patterns[item], slabs[item]
        count, members = _move(data, state, slab, pattern), state.members[slab]
        for i in range(count):
            j = members[i]
            a[i], b[i] = data.c[j] - pattern[j] * data.weights[0, j], -pattern[j] * data.weights[1, j]
        for power in range(y.shape[2]):
            _times(state.matrices[slab], count, a, b, Ka, Kb)
            for i in range(count):
                j = members[i]
                y[item, 0, power, j], y[item, 1, power, j] = Ka[i], Kb[i]
                a[i], b[i] = -data.halves[slab] * data.ridge[j] * Ka[i], -data.halves[slab] * data.ridge[j] * Kb[i]


@kernel(work=lambda data, patterns, slabs, y, *_: 5 * y.size)
def assemble(
    data: SlabData,
    patterns: IntArray,
    slabs: IntArray,
    y: FloatArray,
    pushed: FloatArray,
    slacks: FloatArray,
    sizes: FloatArray,
    excess: FloatArray,
) -> None:
    """From y and Qy: the slacks, and on the support the sums of the sizes of the terms of y and of its excess."""
    for item in range(len(patterns)):
        rho, half = data.rhos[slabs[item]], data.halves[slabs[item]]
        for j in range(patterns.shape[1]):
            sign, (plus, minus) = patterns[item, j], slacks_of(j)
            for column in range(2):
                load, weight, last, size, total = 1.0 - column, data.weights[column, j], 0.0, 0.0, 0.0
                for power in range(y.shape[2]):
                    u, term = load * data.c[j] - pushed[item, column, power, j], y[item, column, power, j]
                    if sign != 0 or data.free[j]:
                        total += abs((u - sign * weight) - (rho * term + half * last) * data.ridge[j])
                        size, last, first, second = size + abs(term), term, load if data.free[j] else sign * term, load
                    else:
                        first, second = weight - u, load if data.positive else weight + u
                    slacks[item, plus, column, power], slacks[item, minus, column, power] = first, second
                    load = weight = 0.0
                sizes[item, column, j], excess[item, column, j] = size, total + abs(half * last * data.ridge[j])
