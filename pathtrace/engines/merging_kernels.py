"""The order in which the groups of a signal merge. The same code runs compiled on floats, and in Python on rationals.

Cut i lies before group i. The group between cuts l and r has the value (sum − λ (sign[l] − sign[r])) / size.
"""

import heapq
from collections.abc import Callable
from typing import Any

from numba.extending import overload, register_jitable

from pathtrace.arithmetic.compiling import kernel

NEVER = -1


def push(heap: Any, length: int, time: Any, cut: int) -> None:
    heapq.heappush(heap, (time, cut))


def pop(heap: Any, length: int) -> tuple[Any, int]:
    return heapq.heappop(heap)


@overload(push)
def _push_compiled(heap, length, time, cut):  # type: ignore[no-untyped-def]
    def implementation(heap, length, time, cut):  # type: ignore[no-untyped-def]
        _sift_up(heap, length, time, cut)

    return implementation


@overload(pop)
def _pop_compiled(heap, length):  # type: ignore[no-untyped-def]
    return lambda heap, length: _take_least(heap, length)


@register_jitable
def _sift_up(heap: Any, place: int, time: float, cut: float) -> None:
    """The compiled heap is an array of (time, cut), with four children a node, so that they share a cache line."""
    while place > 0 and heap[(place - 1) >> 2, 0] > time:
        parent = (place - 1) >> 2
        heap[place, 0], heap[place, 1], place = heap[parent, 0], heap[parent, 1], parent
    heap[place, 0], heap[place, 1] = time, cut


@register_jitable
def _take_least(heap: Any, length: int) -> tuple[float, int]:
    least, place = (heap[0, 0], int(heap[0, 1])), 0
    while 4 * place + 4 < length - 1:
        first = 4 * place + 1
        low, high = first + (heap[first + 1, 0] < heap[first, 0]), first + 2 + (heap[first + 3, 0] < heap[first + 2, 0])
        child = low + (high - low) * (heap[high, 0] < heap[low, 0])
        heap[place, 0], heap[place, 1], place = heap[child, 0], heap[child, 1], child
    child = 4 * place + 1
    if child < length - 1:
        for other in range(child + 1, length - 1):
            if heap[other, 0] < heap[child, 0]:
                child = other
        heap[place, 0], heap[place, 1], place = heap[child, 0], heap[child, 1], child
    _sift_up(heap, place, heap[length - 1, 0], heap[length - 1, 1])
    return least


@register_jitable
def meeting(left_sum: Any, right_sum: Any, left_size: Any, right_size: Any, before: Any, sign: Any, after: Any) -> Any:
    """(gap, rate): two neighbouring groups meet at λ = gap / rate, and the rate is never negative."""
    gap = (right_sum * left_size - left_sum * right_size) * sign
    return gap, (1 - before * sign) * right_size + (1 - after * sign) * left_size


@register_jitable
def _schedule(groups: Any, heap: Any, length: int, cut: int, now: Any) -> int:
    starts, signs, sums, left, right, times = groups
    before, after = left[cut], right[cut]
    sizes = starts[cut] - starts[before], starts[after] - starts[cut]
    gap, rate = meeting(sums[before], sums[cut], sizes[0], sizes[1], signs[before], signs[cut], signs[after])
    if rate == 0 and gap > 0:
        times[cut] = NEVER
        return length
    times[cut] = max(now, gap / rate) if rate else now
    push(heap, length, times[cut], cut)
    return length + 1


@register_jitable
def schedule_all(groups: Any, heap: Any, zero: Any) -> int:
    """Queue every cut, and return the heap's length."""
    length = 0
    for cut in range(1, len(groups[0]) - 1):
        length = _schedule(groups, heap, length, cut, zero)
    return length


@register_jitable
def merge(groups: Any, heap: Any, length: int, steps: int) -> int:
    """Close cuts in order of time. A closed cut keeps its time and its last neighbours. Returns the heap's length."""
    starts, _, sums, left, right, times = groups
    while length and steps:
        now, cut = pop(heap, length)
        length, steps = length - 1, steps - 1
        before, after = left[cut], right[cut]
        if times[cut] != now or right[before] != cut:
            continue
        sums[before] += sums[cut]
        right[before], left[after] = after, before
        if before > 0:
            length = _schedule(groups, heap, length, before, now)
        if after < len(starts) - 1:
            length = _schedule(groups, heap, length, after, now)
    return length


COMPILED: tuple[Callable[..., int], Callable[..., int]] = kernel(schedule_all), kernel(merge)
