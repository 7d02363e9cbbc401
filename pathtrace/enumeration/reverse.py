"""Reverse search (Avis and Fukuda): a walk that keeps no table of the regions it has visited.

Each region but the null pattern's has one parent, with one entry fewer, which it can find by itself. The search goes
down that tree, depth first. All it holds is a stack of nodes: patterns, each followed by the entry that has just
joined it. The explorer refuses a node that has not come from its parent. Any part of the stack can be searched alone.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, IntArray
from pathtrace.certify import shadow
from pathtrace.enumeration.explorer import Explorer, Findings
from pathtrace.enumeration.sinks import Contacts, Sink
from pathtrace.enumeration.verdicts import CONTACT, DOUBT, NO, YES
from pathtrace.enumeration.walk import check_floats, in_doubt
from pathtrace.programs.slacks import entry_of, side_of

# The number of regions below a node grows by about this factor with the entry that joined it.
GROWTH = 2.4


def root(size: int) -> IntArray:
    """The stack at the start."""
    return np.zeros((1, size + 1), dtype=np.int8)


def regions_below(stack: IntArray) -> float:
    """A rough guess at how many regions are still to be found."""
    return float((GROWTH ** stack[:, -1].view(np.uint8)).sum())


def gathered(stacks: list[IntArray]) -> IntArray:
    """One stack of all these nodes. Those with the least below them are on top, which keeps it short."""
    stack = np.concatenate(stacks)
    return stack[np.argsort(~stack[:, -1].view(np.uint8), kind="stable")]


def search(explorer: Explorer, stack: IntArray, sink: Sink, steps: int) -> IntArray:
    """Visit up to so many nodes from the top of a stack, which is its end, and return the stack that is left."""
    while len(stack) and steps > 0:
        taken = min(explorer.batch, steps)
        stack, nodes = stack[:-taken], stack[-taken:]
        is_region, contacts, verdicts = joiners(explorer, nodes)
        sink.take(nodes[:, :-1], is_region, [contacts])
        children = _beyond(nodes, contacts, verdicts == YES)
        shadow.check("a parent", partial(_are_refused, explorer, nodes, contacts, verdicts == CONTACT))
        stack = np.concatenate([stack, children])
        steps -= len(nodes)
    return stack


class Joiners(NamedTuple):
    """Which nodes are regions, the facets across which an entry joins their supports, and the verdicts on those."""

    is_region: BoolArray
    contacts: Contacts
    verdicts: IntArray


def joiners(explorer: Explorer, nodes: IntArray) -> Joiners:
    """By the float step, and by the exact step for the slacks that it leaves in doubt."""
    verdicts, exists = explorer.judge(nodes)
    check_floats(explorer, Findings(nodes, verdicts, exists))
    for item in in_doubt(verdicts, exists):
        doubtful = np.flatnonzero(verdicts[item] == DOUBT)
        crossings = explorer.settle(nodes[item], doubtful)
        exists[item] = NO if crossings is None else YES
        verdicts[item, doubtful] = NO
        for crossing in crossings or []:
            if nodes[item, entry_of(crossing.slack)] == 0:
                verdicts[item, crossing.slack] = YES
    places = np.flatnonzero((verdicts == YES) | (verdicts == CONTACT))
    owners, slacks = np.divmod(places, verdicts.shape[1])
    return Joiners(exists == YES, Contacts(owners, slacks), verdicts.ravel()[places])


def _beyond(nodes: IntArray, contacts: Contacts, chosen: BoolArray) -> IntArray:
    """The nodes across the chosen contacts."""
    slacks = contacts.slacks[chosen]
    beyond = nodes[contacts.owners[chosen]]
    beyond[np.arange(len(beyond)), entry_of(slacks)] = side_of(slacks)
    beyond[:, -1] = entry_of(slacks)
    return beyond


def _are_refused(explorer: Explorer, nodes: IntArray, contacts: Contacts, chosen: BoolArray) -> bool:
    """Whether the exact step agrees that the nodes across these contacts have other parents."""
    return all(explorer.settle(node, np.arange(0)) is None for node in _beyond(nodes, contacts, chosen))
