"""What the walk asks of an engine. A *node* is a pattern, followed by any bytes that the engine needs."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.algebraic import Root
from pathtrace.arithmetic.arrays import IntArray
from pathtrace.enumeration.verdicts import DOUBT


class Crossing(NamedTuple):
    """A boundary that the exact step found: a slack that vanishes on it, and the pattern, or whole node, beyond."""

    slack: int
    beyond: IntArray
    line: Root | None = None


class Explorer(ABC):
    """A float step that may be in doubt, and an exact step. Nodes with the same pattern are parts of one region."""

    size: int  # of a pattern
    batch: int = 1  # how many nodes to judge at once

    @abstractmethod
    def seeds(self, exact: bool) -> IntArray:
        """Nodes from which all others can be reached."""

    def judge(self, nodes: IntArray) -> tuple[IntArray, IntArray]:
        """A verdict on each slack, and whether each node is a region. Without a float step, all is in doubt."""
        return np.full((len(nodes), 2 * self.size), DOUBT, np.int8), np.full(len(nodes), DOUBT, np.int8)

    @abstractmethod
    def settle(self, node: IntArray, slacks: IntArray) -> list[Crossing] | None:
        """The boundaries on the given slacks, exactly; None if the node is not a region."""
