"""What the walk asks of an engine. A *node* is a pattern, followed by any bytes that the engine needs."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.algebraic import Root
from pathtrace.arithmetic.arrays import BigIntArray, IntArray
from pathtrace.enumeration.verdicts import DOUBT


class Crossing(NamedTuple):
    """A contact of a node: a slack that vanishes on it, and the pattern, or whole node, beyond."""

    slack: int
    beyond: IntArray
    line: Root | None = None
    """The value of ρ, if the contact lies on a line ρ = const."""
    wall: BigIntArray | None = None
    """Multipliers that prove the far side infeasible, if it is. `beyond` is then the node itself."""


class Explorer(ABC):
    """A float step that may be in doubt, and an exact step. Nodes with the same pattern are parts of one cell."""

    size: int  # of a pattern
    batch: int = 1  # how many nodes to judge at once

    @abstractmethod
    def seeds(self, exact: bool) -> IntArray:
        """Nodes from which all others can be reached."""

    def judge(self, nodes: IntArray) -> tuple[IntArray, IntArray]:
        """A verdict on each slack, and whether each node has interior. Without a float step, all is in doubt."""
        return np.full((len(nodes), 2 * self.size), DOUBT, np.int8), np.full(len(nodes), DOUBT, np.int8)

    def exchange(self, nodes: IntArray, slacks: IntArray) -> list[list[Crossing] | None]:
        """In floats, the contacts on one slack of each node, which was judged an EXCHANGE. None is doubt."""
        return [None] * len(nodes)

    def count_regions(self, nodes: IntArray) -> int | None:
        """Take note of more nodes that have interior, and say how many regions those so far make up.

        None says that each pattern is a region.
        """
        return None

    @abstractmethod
    def settle(self, node: IntArray, slacks: IntArray) -> list[Crossing] | None:
        """The contacts on the given slacks, exactly; None if the node has no interior."""
