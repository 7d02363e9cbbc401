"""What becomes of the regions that a search finds."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from pathtrace.arithmetic.algebraic import Root
from pathtrace.arithmetic.arrays import BoolArray, IntArray
from pathtrace.enumeration.pattern_table import PatternTable
from pathtrace.enumeration.records import Cells, Counted

# From patterns and the owners and slacks of contacts, to the contacts that need a name and those names.
Namer = Callable[[IntArray, IntArray, IntArray], tuple[IntArray, IntArray]]


class Contacts(NamedTuple):
    """Nodes, by their places in a batch, and their slacks that vanish on a boundary.

    A walk also gives the nodes beyond, by their places in the order of visits. The contacts on one line ρ = const
    come by themselves.
    """

    owners: IntArray
    slacks: IntArray
    others: IntArray | None = None
    line: Root | None = None


class Sink(Protocol):
    def take(self, nodes: IntArray, is_region: BoolArray, contacts: list[Contacts]) -> None:
        """Receive the next nodes, with the contacts in which they come first."""


class Storage:
    """The sink that keeps everything."""

    def __init__(self) -> None:
        self.nodes: list[IntArray] = []
        self.is_region: list[BoolArray] = []
        self.contacts: list[Contacts] = []
        self._visited = 0

    def take(self, nodes: IntArray, is_region: BoolArray, contacts: list[Contacts]) -> None:
        self.nodes.append(nodes[is_region])
        self.is_region.append(is_region)
        self.contacts += [group._replace(owners=self._visited + group.owners) for group in contacts]
        self._visited += len(nodes)

    def cells(self, size: int) -> tuple[Cells, IntArray]:
        """The cells in order of their patterns, and the cell of each stored node."""
        nodes, is_region = np.concatenate(self.nodes), np.concatenate(self.is_region)
        patterns, owners = sorted_patterns(nodes, size)
        numbers = np.zeros(len(is_region), dtype=np.int32)
        numbers[is_region] = owners
        pairs = np.concatenate([numbers[np.transpose([group.owners, group.others])] for group in self.contacts])
        slacks = np.concatenate([group.slacks for group in self.contacts])
        cells = Cells(patterns, pairs, slacks)
        if nodes.shape[1] > size or any(group.line is not None for group in self.contacts):
            cells = self._without_repeats(cells)
        return cells, owners

    def _without_repeats(self, cells: Cells) -> Cells:
        """Several nodes of one cell may report one contact. Two cells may also meet on several lines ρ = const."""
        lines = sorted({group.line for group in self.contacts if group.line is not None})
        line_of_group = [-1 if group.line is None else lines.index(group.line) for group in self.contacts]
        line_of_contact = np.repeat(line_of_group, [len(group.slacks) for group in self.contacts])
        kept = np.unique(np.column_stack([cells.pairs, line_of_contact]), axis=0, return_index=True)[1]
        levels = {contact: lines[line] for contact, line in enumerate(line_of_contact[kept].tolist()) if line >= 0}
        return replace(cells, pairs=cells.pairs[kept], slacks=cells.slacks[kept], lines=levels)


class Tally:
    """The sink that counts. Of the boundaries, it keeps only the names of those that several contacts may share."""

    def __init__(self, size: int, namer: Namer) -> None:
        self.regions = self.pairs = self.unnamed = 0
        self.names, self._namer = PatternTable(size), namer

    def take(self, nodes: IntArray, is_region: BoolArray, contacts: list[Contacts]) -> None:
        self.regions += int(np.count_nonzero(is_region))
        for group in contacts:
            _, names = self._namer(nodes, group.owners, group.slacks)
            self.add(Counted(0, len(group.slacks), len(group.slacks) - len(names), names))

    def add(self, counted: Counted) -> None:
        """Take in what another tally has found."""
        self.regions += counted.regions
        self.pairs += counted.pairs
        self.unnamed += counted.unnamed
        if len(counted.names):
            self.names.add(counted.names)

    def counted(self) -> Counted:
        return Counted(self.regions, self.pairs, self.unnamed, self.names.rows)


def sorted_patterns(nodes: IntArray, size: int) -> tuple[IntArray, IntArray]:
    """The distinct patterns, with − before 0 before +, and the place of each node's among them."""
    numbers: IntArray = np.arange(len(nodes))
    patterns = nodes
    if nodes.shape[1] > size:
        table = PatternTable(size)
        numbers = table.add(nodes[:, :size])
        patterns = table.rows
    # A state is from −1 to 2, and 31 digits in base 4 fill one integer.
    blocks = (patterns[:, start : start + 31] for start in range(0, max(size, 1), 31))
    words = [(block + 1) @ 4 ** np.arange(block.shape[1])[::-1] for block in blocks]
    order = np.argsort(words[0]) if len(words) == 1 else np.lexsort(words[::-1])
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return patterns[order], places[numbers]
