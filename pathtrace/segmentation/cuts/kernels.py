"""Lower bounds on the least cost of reaching each position, by functional pruning (Maidstone et al., 2017).

A *candidate* is a start s of the last segment. If that segment has the level μ, the cost at position t is the parabola

    entries[s] + price + Σ wᵢ(yᵢ − μ)², over s ≤ i < t.

All parabolas grow by the same term at each point. So where one is above another, it stays so for ever. A candidate is
kept only on the ranges of μ on which it may be the least, and on noisy data about log n such ranges are left.
"""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.compiling import kernel, step
from pathtrace.certify.segments import cost_error, level_error

# A row of candidates: its range of μ, its start, what it had cost there with its price, the sums of its segment, and
# then bounds on its parabola's least value.
LOW, HIGH, START, BASE, MASS, TOTAL, SQUARES, LEAST, MOST = range(9)
COLUMNS = 9
# A call returns after about so many updates of a row.
UPDATES_A_CALL = 100_000


class Forward(NamedTuple):
    """One pass along the points. It starts segments where `entries` is finite, and fills in `exits` and `parents`.

    exits[t] is a lower bound on entries[s] + price + the error from s to t, for every s, and parents[t] the s that
    gave it. If `exits` is `entries`, segments follow each other. `rests[t]` is a lower bound on the cost from t to
    the end, and no segmentation that costs more than `limit` is wanted.
    """

    points: FloatArray
    weights: FloatArray
    price: float
    entries: FloatArray
    exits: FloatArray
    parents: IntArray
    rests: FloatArray
    limit: float


@step
def _bounds(base: float, mass: float, total: float, squares: float, count: int) -> tuple[float, float]:
    """An interval that holds `base` plus a segment's squared error."""
    value = base + (squares - total * total / mass)
    error = cost_error(base, squares, count)
    return max(value - error, 0.0), value + error


@step
def _copy(target: FloatArray, source: FloatArray, low: float, high: float) -> None:
    for column in range(COLUMNS):
        target[column] = source[column]
    target[LOW], target[HIGH] = low, high


@step
def _begin(row: FloatArray, low: float, high: float, start: int, base: float) -> None:
    row[LOW], row[HIGH], row[START], row[BASE] = low, high, start, base
    row[MASS] = row[TOTAL] = row[SQUARES] = 0.0


@step
def _admit(forward: Forward, rows: FloatArray, count: int, position: int, kept: FloatArray) -> int:
    """Compare each row with the candidate that starts here, whose parabola is still a constant.

    A row keeps a range that holds all μ at which it is below that constant. The newcomer gets all μ, but for ranges on
    which some row certainly is. Returns the number of rows that are written to `kept`.
    """
    base = forward.entries[position] + forward.price
    written = 0
    covered = -1.0  # each μ up to here is the newcomer's already, or certainly some row's
    for index in range(count):
        row = rows[index]
        if row[LEAST] > base:
            continue
        length = position - int(row[START])
        mean = forward.points[int(row[START])] + row[TOTAL] / row[MASS]
        # The parabola is below `base` only within `outer` of its mean, and certainly so within `inner`.
        outer = np.sqrt((base - row[LEAST]) / row[MASS])
        error = level_error(mean, outer, row[SQUARES], row[MASS], length)
        low, high = max(row[LOW], mean - (outer + error)), min(row[HIGH], mean + (outer + error))
        if low > high:
            continue
        inner = np.sqrt(max(base - row[MOST], 0.0) / row[MASS]) - error
        sure_low, sure_high = max(low, mean - inner), min(high, mean + inner)
        if sure_low <= sure_high:
            if covered < sure_low:
                _begin(kept[written], covered, sure_low, position, base)
                written += 1
            covered = max(covered, sure_high)
        _copy(kept[written], row, low, high)
        written += 1
    if covered < 1.0:
        _begin(kept[written], covered, 1.0, position, base)
        written += 1
    return written


@step
def _extend(forward: Forward, rows: FloatArray, count: int, position: int, kept: FloatArray) -> int:
    """Add the point at a position to each row, and note the least cost after it.

    A row goes if every segmentation with it is past the limit. Returns the number of rows that are written to `kept`,
    which may be `rows` itself.
    """
    weight = forward.weights[position]
    stop = position + 1
    written = 0
    least, parent = np.inf, -1
    for index in range(count):
        row = rows[index]
        start = int(row[START])
        distance = forward.points[position] - forward.points[start]
        row[MASS] += weight
        row[TOTAL] += weight * distance
        row[SQUARES] += weight * distance * distance
        row[LEAST], row[MOST] = _bounds(row[BASE], row[MASS], row[TOTAL], row[SQUARES], stop - start)
        if row[LEAST] < least:
            least, parent = row[LEAST], start
        # A segment that goes on does not pay the price that the rest begins with.
        if row[LEAST] + forward.rests[stop] <= forward.limit + forward.price:
            _copy(kept[written], row, row[LOW], row[HIGH])
            written += 1
    forward.exits[stop], forward.parents[stop] = least, parent
    return written


def _advance_work(forward: Forward, rows: FloatArray, spare: FloatArray, count: int, position: int, last: int) -> int:
    return 30 * min(UPDATES_A_CALL, 8 * (len(forward.points) - position))


@kernel(work=_advance_work)
def advance(
    forward: Forward, rows: FloatArray, spare: FloatArray, count: int, position: int, last: int
) -> tuple[int, int, int]:
    """Go on from a position with so many rows, while there is room, and a row or an entry up to `last` is left.

    Returns the number of rows, the position reached, and the number of updates.
    """
    updates = 0
    while position < len(forward.points) and (count or position <= last):
        if 2 * count + 1 > len(rows) or updates > UPDATES_A_CALL:
            break
        if forward.entries[position] < np.inf:
            admitted = _admit(forward, rows, count, position, spare)
            count = _extend(forward, spare, admitted, position, rows)
        else:
            count = _extend(forward, rows, count, position, rows)
        position += 1
        updates += count + 1
    return count, position, updates


@kernel(work=lambda forward, floors, stop, after, first, starts, costs: 10 * min(stop - first, 1000))
def arrivals(
    forward: Forward, floors: FloatArray, stop: int, after: float, first: int, starts: IntArray, costs: FloatArray
) -> int:
    """The starts, from `first` on, of the segments up to `stop` that a segmentation within the limit may have.

    `after` is a lower bound on the cost from `stop` on, and `costs` gets that from each start on. `floors` are lower
    bounds on the least cost up to each position, with any number of segments. Cutting a segment never raises its error.
    So once a start is past the limit without the segment's price, all earlier ones are past it with the price.
    """
    mass, total, squares = 0.0, 0.0, 0.0
    found = 0
    for start in range(stop - 1, first - 1, -1):
        distance = forward.points[start] - forward.points[stop - 1]
        mass += forward.weights[start]
        total += forward.weights[start] * distance
        squares += forward.weights[start] * distance * distance
        cost, _ = _bounds(after + forward.price, mass, total, squares, stop - start)
        if floors[start] + cost > forward.limit + forward.price:
            break
        if forward.entries[start] + cost <= forward.limit:
            starts[found], costs[found] = start, cost
            found += 1
    return found
