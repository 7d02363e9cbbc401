"""What the walk asks of an engine. A *node* is a pattern, followed by any bytes that the engine needs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.algebraic import Root
from pathtrace.arithmetic.arrays import IntArray
from pathtrace.enumeration.verdicts import DOUBT


class Crossing(NamedTuple):
    """A contact of a node: a slack that vanishes on it, and the pattern, or whole node, beyond.

    Beyond a wall of the feasible part stands the node itself.
    """

    slack: int
    beyond: IntArray
    line: Root | None = None
    """The value of ρ, if the contact lies on a line ρ = const."""


class Crossings(NamedTuple):
    """Many of those, each with its node's place in a batch, and the whole node beyond."""

    owners: IntArray
    slacks: IntArray
    beyond: IntArray


@dataclass
class Findings:
    """What the float step found for a batch of nodes. The exact step then fills in what was in doubt."""

    nodes: IntArray
    verdicts: IntArray
    exists: IntArray
    exchanges: list[Crossings] = field(default_factory=list)
    """The contacts on the slacks that were judged an EXCHANGE."""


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

    def float_step(self, nodes: IntArray) -> Findings:
        """The whole float step, for an explorer that finds more than verdicts. Threads may call it at once."""
        return Findings(nodes, *self.judge(nodes))

    def count_regions(self, findings: Findings) -> int | None:
        """Take note of a batch that is settled, and say how many regions the nodes so far make up.

        None says that each pattern is a region.
        """
        return None

    @abstractmethod
    def settle(self, node: IntArray, slacks: IntArray) -> list[Crossing] | None:
        """The contacts on the given slacks, exactly; None if the node has no interior."""
