"""The order in which the groups of a signal merge, in floats or in integers.

Cut i lies before group i. The group between cuts l and r has the value (sum − λ (sign[l] − sign[r])) / size.
A sum or a time is a row of *digits*, the most significant first: one float, or any number of integers in base 2³².
Every integer digit but the first lies in [0, 2³²), so rows compare as words do.
"""

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.compiling import kernel, step

# A cut's record: where its group starts, the sign of the step there, the open cuts beside it, the time at which it
# will close, and then the group's sum. They lie together, because cuts close in no order of place.
START, SIGN, LEFT, RIGHT, TIME = range(5)
DIGIT_BITS = 32


@step
def meeting(left_sum: Array, right_sum: Array, left_size: Array, right_size: Array, signs: tuple) -> tuple:
    """(gap, rate): two neighbouring groups meet at λ = gap / rate, and the rate is never negative."""
    before, sign, after = signs
    gap = (right_sum * left_size - left_sum * right_size) * sign
    return gap, (1 - before * sign) * right_size + (1 - after * sign) * left_size


@step
def _digits(cuts: Array) -> int:
    return 1 if isinstance(cuts[0, 0], float) else (cuts.shape[1] - TIME) // 2


@step
def _is_less(left: Array, right: Array, digits: int) -> bool:
    k = 0
    while k < digits - 1 and left[k] == right[k]:
        k += 1
    return left[k] < right[k]


@step
def _copy(target: Array, source: Array, count: int) -> None:
    for k in range(count):
        target[k] = source[k]


@step
def _carry(number: Array, digits: int) -> None:
    for k in range(digits - 1, 0, -1):
        carried = int(number[k]) >> DIGIT_BITS
        number[k] -= carried << DIGIT_BITS
        number[k - 1] += carried


@step
def _divide(number: Array, digits: int, divisor: int) -> None:
    """Long division of a number that is not negative. Integers are rounded down."""
    if isinstance(number[0], float):
        number[0] /= divisor
        return
    rest = 0
    for k in range(digits):
        number[k], rest = divmod((rest << DIGIT_BITS) + number[k], divisor)


@step
def _sift_up(heap: Array, place: int, time: Array, cut: int, digits: int) -> None:
    """The heap's rows are (time, cut). A node has four children, so that they lie together in the cache."""
    while place > 0 and _is_less(time, heap[(place - 1) >> 2], digits):
        _copy(heap[place], heap[(place - 1) >> 2], digits + 1)
        place = (place - 1) >> 2
    _copy(heap[place], time, digits)
    heap[place, digits] = cut


@step
def _drop_least(heap: Array, length: int, digits: int) -> None:
    place, last = 0, length - 1
    while 4 * place + 1 < last:
        first = 4 * place + 1
        if first + 3 < last:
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
def _reschedule(cuts: Array, cut: int, now: Array, never: float) -> None:
    """A cut whose gap does not shrink gets `never` as its first digit, unless the gap is 0 already."""
    digits, this = _digits(cuts), cuts[cut]
    before, after, time = cuts[int(this[LEFT])], cuts[int(this[RIGHT])], this[TIME:]
    left, right, signs = (
        this[START] - before[START],
        after[START] - this[START],
        (before[SIGN], this[SIGN], after[SIGN]),
    )
    for k in range(digits):
        time[k], rate = meeting(before[TIME + digits + k], this[TIME + digits + k], left, right, signs)
    _carry(time, digits)
    if rate:
        _divide(time, digits, rate)
    elif _is_less(cuts[-1, TIME:], time, digits):
        time[0] = never
    if _is_less(time, now, digits):
        _copy(time, now, digits)


@kernel(work=lambda cuts, never: 10 * cuts.size)
def schedule(cuts: Array, never: float) -> None:
    """Give every inner cut its time. The last cut's time stays 0."""
    digits = _digits(cuts)
    for cut in range(len(cuts) - 1):
        _carry(cuts[cut, TIME + digits :], digits)
        if cut:
            _reschedule(cuts, cut, cuts[-1, TIME:], never)


@kernel(work=lambda cuts, *_: 50 * cuts.size)
def merge(cuts: Array, due: Array, heap: Array, length: int, times: Array, closed: Array) -> tuple[int, int]:
    """Queue the cuts that are due, and close cuts in order of time while there is room to list them.

    `times` holds three first digits: the last to close now, the horizon up to which cuts are queued again, and never.
    Returns the heap's length and the number closed. A closed cut keeps its time and neighbours, and gets START = −1.
    """
    digits, count, limit, horizon, never = _digits(cuts), 0, times[0], times[1], times[2]
    for cut in due:
        _sift_up(heap, length, cuts[cut, TIME:], cut, digits)
        length += 1
    while length and heap[0, 0] <= limit and count < len(closed):
        cut = int(heap[0, digits])
        this, now = cuts[cut], cuts[cut, TIME:]
        is_stale = this[START] < 0 or _is_less(heap[0], now, digits)
        _drop_least(heap, length, digits)
        length -= 1
        if is_stale:
            continue
        before, after = int(this[LEFT]), int(this[RIGHT])
        total = cuts[before, TIME + digits :]
        for k in range(digits):
            total[k] += this[TIME + digits + k]
        _carry(total, digits)
        cuts[before, RIGHT], cuts[after, LEFT], this[START] = after, before, -1
        closed[count], count = cut, count + 1
        for neighbour in (before, after):
            if 0 < neighbour < len(cuts) - 1:
                _reschedule(cuts, neighbour, now, never)
                if cuts[neighbour, TIME] <= horizon:
                    _sift_up(heap, length, cuts[neighbour, TIME:], neighbour, digits)
                    length += 1
    return length, count
