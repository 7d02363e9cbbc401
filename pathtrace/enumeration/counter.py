"""What `count` asks of an engine that can count regions without storing them."""

from typing import Protocol

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.enumeration.records import Counted, Run
from pathtrace.enumeration.sinks import Tally


class Counter(Protocol):
    """It must pickle, so that other processes can take shards."""

    size: int
    """The length of a pattern."""

    @property
    def is_high(self) -> bool:
        """Whether the tree of reverse search has just the regions of the domain. Otherwise it may have far more."""

    def tally(self) -> Tally:
        """An empty tally, to which shards can be added."""

    def by_walking(self, run: Run) -> Counted:
        """The counts, from a walk that keeps the patterns but nothing else."""

    def shard(self, stack: IntArray, steps: int) -> tuple[Counted, IntArray]:
        """The counts from so many steps of reverse search, and the stack that is left."""
