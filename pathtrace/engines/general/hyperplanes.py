"""Which contacts of a general program lie on one hyperplane.

Floats tell nearly all hyperplanes apart by their fingerprints (Lemma 7.3), and the few that they cannot are compared
exactly. A hyperplane's row is turned so as to be positive at the fingerprints' point.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, IntArray
from pathtrace.arithmetic.cubes import HalfSpace, negated
from pathtrace.arithmetic.rationals import integers
from pathtrace.certify.balls import Ball
from pathtrace.engines.general.facets import rounded_rows
from pathtrace.enumeration.coincidence import fingerprint_range, label_equal, overlapping
from pathtrace.enumeration.pattern_table import PatternTable
from pathtrace.enumeration.records import Cells, Planes


class SplitFacet(NamedTuple):
    """A cell, and the several cells that one of its facets faces."""

    states: IntArray
    beyond: list[IntArray]


class Fingerprints:
    """The values of facets' slacks at one point and along one direction. Threads may add to them in any order."""

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension
        probes = np.random.default_rng(0).uniform(0.5, 1, (dimension + 1, 2))
        probes[0] = 1.5, 0
        self._probes = Ball.of(probes)
        self._point, _ = integers(probes[:, 0])
        self._added: list[tuple[IntArray, IntArray, Ball]] = []

    def add(self, states: IntArray, slacks: IntArray, sides: Ball) -> None:
        """Some facets, each with the states of its cell, the number of its slack, and that slack on (1, v)."""
        with np.errstate(all="ignore"):
            self._added.append((states, slacks, sides @ self._probes))

    def of_contacts(self, cells: Cells, table: PatternTable, side_of: Callable[[int], HalfSpace]) -> Ball:
        """A row for each contact. One that floats did not find is rounded from its exact slack."""
        slack_count = 2 * cells.patterns.shape[1]
        # A facet is known by one integer, which is made of its cell and its slack.
        wanted = cells.pairs[:, 0].astype(int) * slack_count + cells.slacks
        keys = [table.find(states).astype(int) * slack_count + slacks for states, slacks, _ in self._added]
        values = [ball for _, _, ball in self._added]
        missing = np.flatnonzero(~np.isin(wanted, np.concatenate([[-1], *keys])))
        rows = np.array(list(map(side_of, missing.tolist())), dtype=object).reshape(-1, self.dimension + 1)
        with np.errstate(all="ignore"):
            values.append(rounded_rows(rows) @ self._probes)
        known = np.concatenate([*keys, wanted[missing]])
        order = np.argsort(known)
        places = order[np.searchsorted(known[order], wanted)]
        return Ball(np.vstack([ball.centre for ball in values]), np.vstack([ball.radius for ball in values]))[places]

    def turned(self, side: HalfSpace) -> HalfSpace:
        """The row or its negative, whichever is positive at the point. If neither is, the greater."""
        return max(side, negated(side), key=lambda row: (np.array(row, dtype=object) @ self._point, row))


def with_planes(
    cells: Cells, fingerprints: Fingerprints, split: list[SplitFacet], side_of: Callable[[IntArray, int], HalfSpace]
) -> Cells:
    """The record with its contacts' hyperplanes in place of their slacks. `side_of` gives a cell's slack exactly."""

    def side(contact: int) -> HalfSpace:
        return side_of(cells.patterns[cells.pairs[contact, 0]], int(cells.slacks[contact]))

    @cache
    def plane(contact: int) -> HalfSpace:
        return fingerprints.turned(side(contact))

    table = PatternTable.of(cells.patterns)
    values = fingerprints.of_contacts(cells, table, side)
    # Contacts that are known to share a hyperplane form a class, for which the first of them stands.
    _, firsts, class_of = np.unique(_classes(cells, table, split), return_index=True, return_inverse=True)
    with np.errstate(all="ignore"):
        at_point, along_direction = np.abs(values.centre[firsts]).T
        suspects = overlapping(*fingerprint_range(at_point, along_direction, values.radius[firsts].sum(axis=1)))
        below, above = values[:, 0].ends
    shared = label_equal(len(firsts), suspects, lambda place: plane(firsts[place]))
    labels = class_of if shared is None else shared[class_of]

    signs = np.where(below > 0, 1, -1)
    for contact in np.flatnonzero(~((below > 0) | (above < 0))).tolist():
        signs[contact] = 1 if plane(contact) == side(contact) else -1

    def rows() -> BigIntArray:
        _, leaders = np.unique(labels, return_index=True)
        return np.array(list(map(plane, leaders.tolist())), dtype=object).reshape(-1, fingerprints.dimension + 1)

    return replace(cells, slacks=cells.slacks[:0], labels=labels, planes=Planes(rows, signs))


def _classes(cells: Cells, table: PatternTable, split: list[SplitFacet]) -> IntArray:
    """A number for each contact, which is the same for those that a chain of split facets joins.

    The record lists a contact from either of its cells, so those of one facet need not have a slack in common.
    """
    count = len(cells.pairs)
    if not split:
        return np.arange(count)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    contact_of = {frozenset(pair): contact for contact, pair in enumerate(cells.pairs.tolist())}
    links: list[tuple[int, int]] = []
    for facet in split:
        cell, *others = table.find(np.array([facet.states, *facet.beyond])).tolist()
        links += pairwise(contact_of[frozenset((cell, other))] for other in others)
    graph = coo_array((np.ones(len(links)), np.transpose(links)), shape=(count, count))
    return connected_components(graph, directed=False)[1]
