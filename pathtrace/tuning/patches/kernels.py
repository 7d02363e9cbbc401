"""A lower bound on a patch's loss within a box.

The loss is convex in v, so it lies above its tangent. That tangent and the slacks are polynomials in x, and Taylor's
theorem puts each within a second-order remainder of an affine function. What is left is a linear program. The dual
simplex method proposes multipliers, and the bound is their Lagrangian's least value over the box. It holds for any
multipliers that are not negative, so no pivot has to be accurate.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.compiling import kernel, step
from pathtrace.arithmetic.horner import horner
from pathtrace.certify.tuning import half_width, lagrangian_error, tangent_error, tilt_error

# These steer the simplex method, which the bound does not trust: the least violation to repair, and the least pivot.
_VIOLATION, _PIVOT = 2.0**-40, 2.0**-30


class PatchArrays(NamedTuple):
    """The fields of `Patches` that a bound needs, with each patch's loss and its noise."""

    lows: FloatArray
    highs: FloatArray
    starts: IntArray
    counts: IntArray
    slacks: FloatArray
    errors: FloatArray
    losses: FloatArray
    noise: FloatArray


class BoundRoom(NamedTuple):
    """The arrays in which `bound` works. Its linear program is in δ, where the point is centre + half · δ."""

    centre: FloatArray
    half: FloatArray
    top: FloatArray  # the box's upper corner
    touch: FloatArray  # where the tangent touches the loss
    tangent: FloatArray  # its terms
    series: FloatArray
    cost: FloatArray
    rows: FloatArray  # rows 2i and 2i + 1 are the box's, 1 + δᵢ and 1 − δᵢ, and the slacks follow
    active: IntArray
    edges: FloatArray
    vectors: FloatArray


@cache
def _box_rows(size: int) -> FloatArray:
    rows = np.zeros((2 * size, size + 1))
    rows[:, 0] = 1
    rows[np.arange(2 * size), np.arange(2 * size) // 2 + 1] = [1, -1] * size
    return rows


def room_for(size: int, terms: int, slacks: int) -> BoundRoom:
    rows = np.empty((2 * size + slacks, size + 1))
    rows[: 2 * size] = _box_rows(size)
    centre, half, top, touch = np.empty((4, size))
    return BoundRoom(
        centre=centre,
        half=half,
        top=top,
        touch=touch,
        tangent=np.empty((size, terms)),
        series=np.empty(terms),
        cost=np.empty(size + 1),
        rows=rows,
        active=np.empty(size + 1, np.int64),
        edges=np.empty((size, size)),
        vectors=np.zeros((4, size + 1)),
    )


@step
def _taylor(terms: FloatArray, x: float) -> tuple[float, float, float, float]:
    """A polynomial's value and slope at x, and bounds on its first two derivatives over [−1, 1]."""
    value, slope = horner(terms, x)
    steep = bend = 0.0
    for power in range(1, len(terms)):
        steep += power * abs(terms[power])
        bend += power * (power - 1) * abs(terms[power])
    return value, slope, steep, bend


@step
def _linearise(terms: FloatArray, centre: FloatArray, half: FloatArray, row: FloatArray, work: FloatArray) -> float:
    """Put the value and the gradient at the centre in `row`, and return the remainder over centre ± half."""
    size, count = terms.shape
    x, reach = centre[size - 1], half[size - 1]
    remainder = 0.0
    for power in range(count):
        work[power] = terms[0, power]
    for c in range(1, size):
        for power in range(count):
            work[power] += centre[c - 1] * terms[c, power]
        row[c], _, steep, _ = _taylor(terms[c], x)
        remainder += half[c - 1] * reach * steep
    row[0], row[size], _, bend = _taylor(work[:count], x)
    return remainder + 0.5 * bend * reach * reach


@step
def _tangent(loss: FloatArray, point: FloatArray, terms: FloatArray) -> None:
    """The polynomial that is affine in v and touches the loss, for every x, at the point's v."""
    for power in range(loss.shape[2]):
        value = 0.0
        for c in range(len(loss)):
            pull = loss[c, 0, power]
            for e in range(1, len(loss)):
                pull += loss[c, e, power] * point[e - 1]
            terms[c, power] = 2 * pull
            value += pull * (point[c - 1] if c else 1.0)
        terms[0, power] -= value


@step
def _at(values: FloatArray, point: FloatArray) -> float:
    total = values[0]
    for c in range(1, len(values)):
        total += values[c] * point[c - 1]
    return total


@step
def _lagrangian(cost: FloatArray, rows: FloatArray, active: IntArray, multipliers: FloatArray) -> float:
    """A lower bound on cost @ (1, δ) where rows @ (1, δ) ≥ 0 and |δ| ≤ 1."""
    total, size = 0.0, 0.0
    for c in range(len(cost)):
        term = cost[c]
        size += abs(term)
        for i in range(len(active)):
            pull = max(multipliers[i], 0.0) * rows[active[i], c]
            term -= pull
            size += abs(pull)
        total += -abs(term) if c else term
    return total - lagrangian_error(size, len(cost))


@step
def _most_violated(rows: FloatArray, count: int, vertex: FloatArray) -> tuple[int, float]:
    """The row that cuts deepest into the box beyond the vertex, and its value there; −1 if none does."""
    worst, height, depth = -1, 0.0, -_VIOLATION
    for r in range(count):
        value = _at(rows[r], vertex)
        size = 0.0
        for c in range(1, rows.shape[1]):
            size += abs(rows[r, c])
        if value < depth * size:
            worst, height, depth = r, value, value / size
    return worst, height


@step
def _least_cost(
    cost: FloatArray, rows: FloatArray, count: int, active: IntArray, edges: FloatArray, work: FloatArray
) -> float:
    """Bound the least cost over the first `count` rows, which start with the box's. Infinite if they have no point.

    edges[i] raises row active[i] by 1, and leaves the other active rows at 0.
    """
    size = len(edges)
    vertex, multipliers, rises, nothing = work[0], work[1], work[2], work[3]
    for i in range(size):  # start at the box's best corner
        sign = 1.0 if cost[i + 1] >= 0 else -1.0
        for c in range(size):
            edges[i, c] = sign if c == i else 0.0
        active[i] = 2 * i + (sign < 0)
        vertex[i] = -sign
        multipliers[i] = abs(cost[i + 1])
    for _ in range(4 * size + 4):
        entering, height = _most_violated(rows, count, vertex)
        if entering < 0:
            break
        leaving, ratio = -1, np.inf
        for i in range(size):
            rises[i] = _at(rows[entering], edges[i]) - rows[entering, 0]
            if rises[i] > -_PIVOT * height and multipliers[i] < ratio * rises[i]:
                leaving, ratio = i, multipliers[i] / rises[i]
        if leaving < 0:  # no edge repairs the row, so it and the active rows may prove that there is no point
            for i in range(size):
                rises[i] = -rises[i]
            active[size], rises[size] = entering, 1.0
            if _lagrangian(nothing, rows, active, rises) > 0:
                return np.inf
            break
        for c in range(size):
            edge = edges[leaving, c] / rises[leaving]
            vertex[c] -= height * edge
            for i in range(size):
                edges[i, c] = edge if i == leaving else edges[i, c] - rises[i] * edge
        for i in range(size):
            multipliers[i] = ratio if i == leaving else max(multipliers[i] - ratio * rises[i], 0.0)
        active[leaving] = entering
    return _lagrangian(cost, rows, active[:size], multipliers)


@kernel(work=lambda patches, items, lows, *_: 1000 * lows.size)
def bound(
    patches: PatchArrays,
    items: IntArray,
    lows: FloatArray,
    highs: FloatArray,
    touches: FloatArray,
    tilts: FloatArray,
    pivots: FloatArray,
    bounds: FloatArray,
    tangents: FloatArray,
    room: BoundRoom,
) -> None:
    """For each item, bound the true loss less tilt @ (point − pivot) from below, over its patch within its box.

    The loss is replaced by its tangent at `touches`, or at the centre if there are none. The tangent's value and
    gradient at the centre go in `tangents`, followed by its remainder and its error.
    """
    size = lows.shape[1]
    own_lows, own_highs, starts, counts, slacks, errors, losses, noise = patches
    centre, half, top, touch, terms, series, cost, rows, active, edges, vectors = room
    for item in range(len(items)):
        patch = items[item]
        # The part of the box that the patch's own box holds.
        for c in range(size):
            low = max(lows[item, c], own_lows[patch, c])
            top[c] = min(highs[item, c], own_highs[patch, c])
            centre[c] = (low + top[c]) / 2
            half[c] = half_width(low, centre[c], top[c])
            touch[c] = touches[item, c] if len(touches) else centre[c]

        # Affine functions above the slacks. One that is positive all over the box is left out.
        count = 2 * size
        for s in range(starts[patch], starts[patch] + counts[patch]):
            row = rows[count]
            remainder = _linearise(slacks[s], centre, half, row, series)
            row[0] += remainder + _at(errors[s], top)
            swing = 0.0
            for c in range(size):
                row[c + 1] *= half[c]
                swing += abs(row[c + 1])
            count += row[0] < swing

        # An affine function below the tilted loss.
        _tangent(losses[patch], touch, terms)
        tangent = tangents[item]
        remainder = tangent[size + 1] = _linearise(terms, centre, half, tangent, series)
        error = tangent[size + 2] = tangent_error(noise[patch], touch, top)
        shift = tilted = 0.0
        for c in range(size):
            tilt = tilts[item, c]
            offset = centre[c] - pivots[item, c]
            cost[c + 1] = (tangent[c + 1] - tilt) * half[c]
            shift += tilt * offset
            tilted += abs(tilt) * (half[c] + abs(offset))
        cost[0] = tangent[0] - remainder - error - shift - tilt_error(tilted, size)

        bounds[item] = _least_cost(cost, rows, count, active, edges, vectors)


@kernel(work=lambda terms, errors, items, *_: 5 * len(items) * terms[:1].size)
def linearise(
    terms: FloatArray,
    errors: FloatArray,
    items: IntArray,
    centres: FloatArray,
    halves: FloatArray,
    out: FloatArray,
    work: FloatArray,
) -> None:
    """For each of an item's polynomials: its value and gradient at the centre, and then its error over the box."""
    size = centres.shape[1]
    for item in range(len(items)):
        for k in range(terms.shape[1]):
            row, error = out[item, k], errors[items[item], k]
            row[size + 1] = _linearise(terms[items[item], k], centres[item], halves[item], row, work) + error[0]
            for c in range(1, size):
                row[size + 1] += error[c] * (centres[item, c - 1] + halves[item, c - 1])
