"""The segmentation of least cost at a given price."""

from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.segmentation.cuts.blocks import Blocks
from pathtrace.segmentation.cuts.passes import Backward, Effort, Tails, followed, new_forward, run


class Priced:
    """A signal's blocks at one price for each segment. `floors[t]` bounds the least cost up to t, in rounded units."""

    def __init__(self, blocks: Blocks, price: Fraction, effort: Effort) -> None:
        # At a price above the error of one segment, one segment is best. Floats may not hold a far higher price.
        self.price = min(price, 2 * blocks.error(np.array([0, len(blocks)])))
        self.blocks, self._effort = blocks, effort
        self.forward = new_forward(blocks.rounded.points, blocks.weights, blocks.rounded.price(self.price))
        run(self.forward, 0, len(blocks), effort)
        self.floors = self.forward.exits
        self.guess = followed(self.forward.parents, len(blocks), 0)
        """The cuts that floats take to be the best."""

    def cost(self, cuts: IntArray) -> Fraction:
        return self.blocks.error(cuts) + self.price * (len(cuts) - 1)

    def rests(self) -> FloatArray:
        """Bounds on the least cost from each position on."""
        mirrored = new_forward(self.forward.points[::-1].copy(), self.forward.weights[::-1].copy(), self.forward.price)
        run(mirrored, 0, len(self.blocks), self._effort)
        return mirrored.exits[::-1].copy()

    def best(self) -> IntArray:
        """The cuts of least cost, exactly. Of several segmentations, one with the fewest segments.

        The best costs no more than the guess, so the bounds rule out none of its segments at the guess's cost. Going
        back from the end, the best tail from each position is complete before any segment is put in front of it.
        """
        end = len(self.blocks)
        forward = self.forward._replace(limit=self.blocks.rounded.limit(self.cost(self.guess)))
        backward = Backward(self.blocks, self.price, self.floors, self._effort)
        tails = Tails.at_end(self.blocks)
        for stop in range(end, 0, -1):
            if stop in tails.best:
                backward.lengthen(forward, 0, stop, tails, tails)
        stops = np.zeros(end + 1, dtype=int)
        stops[list(tails.best)] = [tail.stop for tail in tails.best.values()]
        return followed(stops, 0, end)
