"""The order in which the groups of a signal merge, in floats or in integers.

Cut i lies before group i. The group between cuts l and r has the value (sum − λ (sign[l] − sign[r])) / size.
A sum or a time is a row of digits, the most significant first: one float, or any number of integers in base 2³².
Every integer digit but the first lies in [0, 2³²), so rows compare as words do.
"""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.compiling import kernel, step

# A cut's record: where its group starts, the sign of the step there, the open cuts beside it, the time at which it
# will close, and then the group's sum. They lie together, because cuts close in no order of place.
START, SIGN, LEFT, RIGHT, TIME = range(5)
DIGIT_BITS = 32

Digits = FloatArray | IntArray
"""A row of digits, or a table whose rows hold some."""
# For one cut, or for many at once.
Amount = TypeVar("Amount", int, NDArray[np.number])


@step
def meeting(
    left_sum: Amount, right_sum: Amount, left_size: Amount, right_size: Amount, signs: tuple[Amount, Amount, Amount]
) -> tuple[Amount, Amount]:
    """(gap, rate): two neighbouring groups meet at λ = gap / rate, and the rate is never negative.

    `signs` are those of the steps before, between and after the groups. Equate their two values, and multiply by both
    sizes and by the sign between them. The gap is linear in the sums, so it may be taken digit by digit.
    """
    before, sign, after = signs
    gap = (right_sum * left_size - left_sum * right_size) * sign
    rate = (1 - before * sign) * right_size + (1 - after * sign) * left_size
    return gap, rate


@step
def _digits(cuts: Digits) -> int:
    return 1 if isinstance(cuts[0, 0], float) else (cuts.shape[1] - TIME) // 2


@step
def _is_less(left: Digits, right: Digits, digits: int) -> bool:
    k = 0
    while k < digits - 1 and left[k] == right[k]:
        k += 1
    return left[k] < right[k]


@step
def _copy(target: Digits, source: Digits, count: int) -> None:
    for k in range(count):
        target[k] = source[k]


@step
def _carry(number: Digits, digits: int) -> None:
    """Bring every digit but the first into [0, 2³²)."""
    for k in range(digits - 1, 0, -1):
        carried = int(number[k]) >> DIGIT_BITS
        number[k] -= carried << DIGIT_BITS
        number[k - 1] += carried


@step
def _divide(number: Digits, digits: int, divisor: int) -> None:
    """Long division of a number that is not negative. Integers are rounded down."""
    if isinstance(number[0], float):
        number[0] /= divisor
        return
    rest = 0
    for k in range(digits):
        number[k], rest = divmod((rest << DIGIT_BITS) + number[k], divisor)


@step
def _sift_up(heap: Digits, place: int, time: Digits, cut: int, digits: int) -> None:
    """The heap's rows are (time, cut). A node has four children, so that they lie together in the cache."""
    while place > 0 and _is_less(time, heap[(place - 1) >> 2], digits):
        _copy(heap[place], heap[(place - 1) >> 2], digits + 1)
        place = (place - 1) >> 2
    _copy(heap[place], time, digits)
    heap[place, digits] = cut


@step
def _drop_least(heap: Digits, length: int, digits: int) -> None:
    """Move the hole at the top down to a leaf, by the least child each time, and sift the last row up from there."""
    place, last = 0, length - 1
    while 4 * place + 1 < last:
        first = 4 * place + 1
        if first + 3 < last:  # the least of four, by arithmetic, since a branch would be mispredicted
            low = first + _is_less(heap[first + 1], heap[first], digits)
            high = first + 2 + _is_less(heap[first + 3], heap[first + 2], digits)
            child = low + (high - low) * _is_less(heap[high], heap[low], digits)
        else:
            child = first
            for other in range(first + 1, last):
                child = other if _is_less(heap[other], heap[child], digits) else child
        _copy(heap[place], heap[child], digits + 1)
        place = child
    _sift_up(heap, place, heap[last], int(heap[last, digits]), digits)


@step
def _reschedule(cuts: Digits, cut: int, now: Digits, never: float) -> None:
    """Set the time at which the groups beside a cut meet, which is not before `now`.

    A cut whose gap does not shrink gets `never` as its first digit, unless the gap is 0 already.
    """
    digits = _digits(cuts)
    this = cuts[cut]
    before, after = cuts[int(this[LEFT])], cuts[int(this[RIGHT])]
    left_size, right_size = this[START] - before[START], after[START] - this[START]
    signs = before[SIGN], this[SIGN], after[SIGN]
    time, zero = this[TIME:], cuts[-1, TIME:]
    for k in range(digits):
        time[k], rate = meeting(before[TIME + digits + k], this[TIME + digits + k], left_size, right_size, signs)
    _carry(time, digits)
    if rate:
        _divide(time, digits, rate)
    elif _is_less(zero, time, digits):
        time[0] = never
    if _is_less(time, now, digits):
        _copy(time, now, digits)


@step
def _close(cuts: Digits, cut: int, digits: int) -> tuple[int, int]:
    """Add a cut's group to the one before it, and take the cut out of the list. Returns the open cuts beside it."""
    this = cuts[cut]
    before, after = int(this[LEFT]), int(this[RIGHT])
    total = cuts[before, TIME + digits :]
    for k in range(digits):
        total[k] += this[TIME + digits + k]
    _carry(total, digits)
    cuts[before, RIGHT] = after
    cuts[after, LEFT] = before
    this[START] = -1
    return before, after


@kernel(work=lambda cuts, never: 10 * cuts.size)
def schedule(cuts: Digits, never: float) -> None:
    """Give every inner cut its time. The last cut's time stays 0."""
    digits = _digits(cuts)
    for cut in range(len(cuts) - 1):
        _carry(cuts[cut, TIME + digits :], digits)
        if cut:
            _reschedule(cuts, cut, cuts[-1, TIME:], never)


@kernel(work=lambda cuts, *_: 50 * cuts.size)
def merge(cuts: Digits, due: IntArray, heap: Digits, length: int, times: Digits, closed: IntArray) -> tuple[int, int]:
    """Queue the cuts that are due, and close cuts in order of time while there is room to list them.

    `times` holds three first digits: the last to close now, the horizon up to which cuts are queued again, and never.
    Returns the heap's length and the number closed. A closed cut keeps its time and neighbours, and gets START = −1.
    """
    digits = _digits(cuts)
    limit, horizon, never = times[0], times[1], times[2]
    count = 0
    for cut in due:
        _sift_up(heap, length, cuts[cut, TIME:], cut, digits)
        length += 1
    while length and heap[0, 0] <= limit and count < len(closed):
        cut = int(heap[0, digits])
        now = cuts[cut, TIME:]
        # A row stays in the heap when its cut gets a new time. The cut may since have closed, or been put off.
        is_stale = cuts[cut, START] < 0 or _is_less(heap[0], now, digits)
        _drop_least(heap, length, digits)
        length -= 1
        if is_stale:
            continue
        before, after = _close(cuts, cut, digits)
        closed[count] = cut
        count += 1
        for neighbour in (before, after):
            if 0 < neighbour < len(cuts) - 1:
                _reschedule(cuts, neighbour, now, never)
                if cuts[neighbour, TIME] <= horizon:
                    _sift_up(heap, length, cuts[neighbour, TIME:], neighbour, digits)
                    length += 1
    return length, count
