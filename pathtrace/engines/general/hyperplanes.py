"""Which contacts of a general program lie on one hyperplane.

Floats tell nearly all hyperplanes apart by their fingerprints (Lemma 7.3). Of the contacts that they cannot, those with
one footprint share a hyperplane (Lemma 13.6), and the few that are left are compared exactly. A hyperplane's row is
turned so as to be positive on the first of the fingerprints' probes.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.arithmetic.cubes import HalfSpace, negated
from pathtrace.arithmetic.rationals import integers
from pathtrace.certify import shadow
from pathtrace.certify.balls import Ball
from pathtrace.engines.general.facets import rounded_rows
from pathtrace.enumeration.coincidence import fingerprint_range, label_equal, overlapping
from pathtrace.enumeration.pattern_table import PatternTable
from pathtrace.enumeration.records import Cells, ExactRows, Planes

_FOOTPRINTS_AT_ONCE = 2**12

# From patterns and a slack of each, to the slacks' footprints and whether each is proved.
Footprints = Callable[[IntArray, IntArray], tuple[IntArray, BoolArray]]


class RoundedFacets(NamedTuple):
    """RoundedFacets that floats have found for a batch of cells."""

    patterns: IntArray
    owners: IntArray
    slacks: IntArray
    fingerprints: FloatArray
    """For each facet, the centres and then the radii of its slack's values on the probes."""


def probe_points(dimension: int) -> FloatArray:
    """Rows (w, wv) of no special kind. The first is a point, and the others are directions."""
    points = np.random.default_rng(0).uniform(0.5, 1, (3, dimension + 1))
    points[:, 0] = 1, 0, 0
    return points


class ContactPlanes:
    """Those of a record's contacts. `side_of` gives a cell's slack exactly."""

    def __init__(self, cells: Cells, dimension: int, side_of: Callable[[IntArray, int], HalfSpace]) -> None:
        self._cells, self._side_of = cells, side_of
        self._probes = probe_points(dimension)
        self._point, _ = integers(self._probes[0])
        self._plane = cache(self._turned)

    def _side(self, contact: int) -> HalfSpace:
        cells = self._cells
        return self._side_of(cells.patterns[cells.pairs[contact, 0]], int(cells.slacks[contact]))

    def _turned(self, contact: int) -> HalfSpace:
        """The contact's row or its negative, whichever is positive at the point. If neither is, the greater."""
        side = self._side(contact)
        return max(side, negated(side), key=lambda row: (np.array(row, dtype=object) @ self._point, row))

    def stated(self, facets: list[RoundedFacets], footprints: Footprints | None) -> Cells:
        """The record with the hyperplanes in place of the slacks."""
        values = self._fingerprints(facets)
        # Contacts that are known to share a hyperplane form a class, for which one of them stands.
        everything = np.arange(len(self._cells.pairs))
        leaders, suspects = everything.copy(), _crowded(values[:, :2] if footprints else values, everything)
        if footprints is not None and len(suspects):
            leaders[suspects] = self._leaders(suspects, footprints, values)
            shadow.check("a footprint", lambda: all(self._plane(k) == self._plane(leaders[k]) for k in suspects))
            suspects = _crowded(values, suspects[leaders[suspects] == suspects])
        is_leader = leaders == everything
        (standing,), class_of = is_leader.nonzero(), np.cumsum(is_leader) - 1
        shared = label_equal(len(standing), class_of[suspects], lambda place: self._plane(standing[place]))
        groups = class_of[leaders] if shared is None else shared[class_of[leaders]]
        # ContactPlanes are numbered by their first contacts.
        firsts = np.empty(groups.max(initial=-1) + 1, dtype=int)
        firsts[groups[::-1]] = everything[::-1]
        is_first = firsts[groups] == everything
        labels, (firsts,) = (np.cumsum(is_first) - 1)[firsts[groups]], is_first.nonzero()

        rows = ExactRows(len(firsts), len(self._point), lambda label: self._plane(firsts[label]))
        return replace(self._cells, slacks=everything[:0], labels=labels, planes=Planes(rows, self._signs(values).copy))

    def _fingerprints(self, facets: list[RoundedFacets]) -> Ball:
        """A row for each contact. One that floats did not find is rounded from its exact slack."""
        cells, table = self._cells, PatternTable.of(self._cells.patterns)
        # A facet is known by one integer, which is made of its cell and its slack. The contacts are in that order.
        slack_count = 2 * table.width
        wanted = cells.pairs[:, 0].astype(int) * slack_count + cells.slacks
        values = np.full((len(wanted), 2, len(self._probes)), np.nan)
        for batch in facets if len(wanted) else ():
            keys = table.find(batch.patterns).astype(int)[batch.owners] * slack_count + batch.slacks
            places = np.searchsorted(wanted, keys).clip(max=len(wanted) - 1)
            is_wanted = wanted[places] == keys
            values[places[is_wanted]] = batch.fingerprints[is_wanted]
        is_first = np.diff(wanted, prepend=-1) != 0
        (missing,) = np.nonzero(is_first & np.isnan(values[:, 0, 0]))
        rows = np.array(list(map(self._side, missing.tolist())), dtype=object).reshape(-1, len(self._point))
        with np.errstate(all="ignore"):
            rounded = rounded_rows(rows) @ Ball.of(self._probes.T)
        values[missing] = np.stack([rounded.centre, rounded.radius], axis=1)
        (repeats,) = np.nonzero(~is_first)
        values[repeats] = values[np.searchsorted(wanted, wanted[repeats])]
        return Ball(values[:, 0], values[:, 1])

    def _leaders(self, contacts: IntArray, footprints: Footprints, values: Ball) -> IntArray:
        """For each of these contacts, the one with the sharpest fingerprint among those that have its footprint."""
        cells, table = self._cells, None
        classes = -1 - np.arange(len(contacts))
        for start in range(0, len(contacts), _FOOTPRINTS_AT_ONCE):
            chosen = contacts[start : start + _FOOTPRINTS_AT_ONCE]
            found, is_proved = footprints(cells.patterns[cells.pairs[chosen, 0]], cells.slacks[chosen])
            table = PatternTable(found.shape[1]) if table is None else table
            classes[start + np.flatnonzero(is_proved)] = table.add(found[is_proved])
        with np.errstate(all="ignore"):
            sharpest_first = np.argsort(values.radius[contacts, 0] / np.abs(values.centre[contacts]).sum(axis=1))
        distinct, places = np.unique(classes[sharpest_first], return_index=True)
        return contacts[sharpest_first[places]][np.searchsorted(distinct, classes)]

    def _signs(self, values: Ball) -> IntArray:
        """For each contact, the sign of its hyperplane's row on its first cell."""
        at_point = values[:, 0]
        signs = np.where(at_point.centre > 0, 1, -1).astype(np.int8)
        for contact in np.flatnonzero(~(np.abs(at_point.centre) > at_point.radius)).tolist():
            signs[contact] = 1 if self._plane(contact) == self._side(contact) else -1
        return signs


def _crowded(values: Ball, contacts: IntArray) -> IntArray:
    """Those of these contacts whose fingerprints meet another's, for each two of the probes."""
    for pair in combinations(range(values.centre.shape[1]), 2):
        first, second = (values[contacts, probe] for probe in pair)
        ranges = fingerprint_range(np.abs(first.centre), np.abs(second.centre), first.radius + second.radius)
        contacts = contacts[overlapping(*ranges)]
    return contacts
