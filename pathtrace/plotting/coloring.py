"""Colouring a map so that neighbours differ.

Regions are coloured in smallest-last order (Matula and Beck, 1983), in which each has few neighbours that are already
coloured: at most five on a planar map, and perhaps more where regions have several parts.
"""

import heapq
from collections import Counter
from collections.abc import Sequence
from itertools import count

_PLANAR = 6


def distinct_colors(neighbors: Sequence[Sequence[int]]) -> list[int]:
    """A colour's number for each region, unlike those of its neighbours. The first six are used about equally."""
    colors = [-1] * len(neighbors)
    uses: Counter[int] = Counter()
    for region in _smallest_last(neighbors):
        taken = {colors[other] for other in neighbors[region]}
        free = [color for color in range(_PLANAR) if color not in taken]
        colors[region] = min(free, key=uses.__getitem__) if free else next(k for k in count() if k not in taken)
        uses[colors[region]] += 1
    return colors


def _smallest_last(neighbors: Sequence[Sequence[int]]) -> list[int]:
    degrees = {region: len(others) for region, others in enumerate(neighbors)}
    heap = sorted((degree, region) for region, degree in degrees.items())
    order = []
    while heap:
        _, region = heapq.heappop(heap)
        if degrees.pop(region, None) is None:
            continue
        order.append(region)
        for other in map(int, neighbors[region]):
            if other in degrees:
                degrees[other] -= 1
                heapq.heappush(heap, (degrees[other], other))
    return order[::-1]
