"""Good segmentations with a given number of segments, made from those with other numbers. None is proved the best."""

import heapq
from itertools import pairwise

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, IntArray
from pathtrace.segmentation.cuts.blocks import Blocks


def spliced(fewer: IntArray, more: IntArray, segments: int) -> IntArray:
    """Between the cuts that two segmentations share, follow one or the other, with at most so many segments in all.

    If both are the best at one price, so is the result. The stretches that add most are taken first, which
    leaves the small ones to make up the number.
    """
    shared = np.intersect1d(fewer, more)
    added = np.diff(np.searchsorted(more, shared)) - np.diff(np.searchsorted(fewer, shared))
    wanted = segments - (len(fewer) - 1)
    is_taken = np.zeros(len(added), dtype=bool)
    for stretch in np.argsort(-added, kind="stable").tolist():
        if 0 < added[stretch] <= wanted:
            is_taken[stretch] = True
            wanted -= added[stretch]

    def lies_in_taken(cuts: IntArray) -> BoolArray:
        return is_taken[np.searchsorted(shared, cuts[:-1], side="right") - 1]

    return np.sort(np.concatenate([fewer[:-1][~lies_in_taken(fewer)], more[:-1][lies_in_taken(more)], shared[-1:]]))


def split_until(blocks: Blocks, given: IntArray, segments: int) -> IntArray:
    """Add the one cut that gains most, again and again, until there are so many segments."""
    if len(given) - 1 == segments:
        return given
    sums = np.append(0, np.cumsum(blocks.rounded.points * blocks.weights))
    masses = blocks.masses.astype(float)
    cuts = given.tolist()
    splits: list[tuple[float, int, int, int]] = []  # a heap of each segment's best: −gain, start, cut, stop

    def offer(start: int, stop: int) -> None:
        if stop - start > 1:
            left, right = masses[start + 1 : stop] - masses[start], masses[stop] - masses[start + 1 : stop]
            step = (sums[start + 1 : stop] - sums[start]) / left - (sums[stop] - sums[start + 1 : stop]) / right
            gains = step**2 * left * right / (left + right)
            heapq.heappush(splits, (-gains.max(), start, start + 1 + int(gains.argmax()), stop))

    for start, stop in pairwise(given.tolist()):
        offer(start, stop)
    while len(cuts) - 1 < segments:
        _, start, cut, stop = heapq.heappop(splits)
        cuts.append(cut)
        offer(start, cut)
        offer(cut, stop)
    return np.sort(cuts)
