import math

import numpy as np
import pytest

from pathtrace.engines.continuation.path import GroupPath
from pathtrace.engines.continuation.plane import RESOLUTION, map_square


def area(region):
    return sum(x @ np.roll(y, -1) - y @ np.roll(x, -1) for x, y in (outline.T for outline in region.outlines)) / 2


def test_an_island_leaves_a_hole():
    def chord(level):
        if abs(level - 0.5) >= 0.3:
            return GroupPath((0.0, 1.0), ((0,),))
        half = math.sqrt(0.09 - (level - 0.5) ** 2)
        return GroupPath((0.0, 0.5 - half, 0.5 + half, 1.0), ((0,), (1,), (0,)))

    found = map_square(chord, chord)
    (sea, island), ((shore,),) = found.regions, found.boundaries
    assert np.hypot(*(shore - 0.5).T) == pytest.approx(0.3, abs=RESOLUTION)
    assert len(sea.outlines) == len(island.outlines) == 1
    assert area(island) == pytest.approx(math.pi * 0.09, abs=2 * RESOLUTION)
    assert area(sea) + area(island) == pytest.approx(1)


def test_columns_find_a_strip_between_the_rows():
    breaks, patterns = (0.0, 0.3001, 0.3002, 1.0), ((0,), (1,), (0,))
    regions = map_square(
        lambda y: GroupPath((0.0, 1.0), (patterns[np.searchsorted(breaks, y) - 1],)),
        lambda x: GroupPath(breaks, patterns),
    ).regions
    assert [(region.pattern, region.neighbors) for region in regions] == [((0,), {(1,)}), ((1,), {(0,)})]
    assert 0.3001 < regions[1].point[1] < 0.3002
