"""Which contacts of a box lie on one hyperplane, decided in integers from their supports.

Entry j joins a support where Σ vᵢ(cᵢ − signᵢ wᵢ) = 0, for row j of the inverse of Q on the larger support F. Call the
entries with vᵢ ≠ 0 its *carrier*. Since Q is definite, the hyperplane tells the carrier, j, and the signs on the
carrier, up to a common factor −1 where vᵀc = 0. So those are its name. Another contact can have the same name only if
vᵀc, or v somewhere in F, or Qv somewhere outside F, is 0. Arithmetic modulo a prime rules that out for nearly all
contacts of generic data, and those need no name.
"""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import BoolArray, IntArray
from pathtrace.arithmetic.compiling import kernel, step
from pathtrace.enumeration.pattern_table import PatternTable
from pathtrace.programs.form import ExactForm
from pathtrace.programs.slacks import entry_of, side_of

# Twice its square fits in 64 bits.
PRIME = 2_147_483_629


class Eliminations(NamedTuple):
    """Level k has the first k entries of a support eliminated, modulo the prime and without division.

    Its row j, for j outside them, is a multiple of v on those entries, of Qv on the others, and lastly of vᵀc.
    """

    tables: IntArray
    scales: IntArray  # vⱼ, which is the same in each row of a level
    entries: IntArray


@step
def _eliminate(done: Eliminations, level: int, pattern: IntArray) -> None:
    """Make the next level. Entries are taken from the last to the first."""
    entry, before, after = done.entries[level], done.tables[level], done.tables[level + 1]
    pivots, prime = before[entry], np.uint64(PRIME)
    for j in range(len(pattern)):
        if j < entry or pattern[j] == 0:
            row, factor = before[j], prime - before[j, entry]
            for i in range(len(row)):
                after[j, i] = (pivots[entry] * row[i] + factor * pivots[i]) % prime
            after[j, entry] = factor * done.scales[level] % prime
    done.scales[level + 1] = done.scales[level] * pivots[entry] % prime


@kernel(work=lambda done, patterns, owners, *_: len(owners) * done.tables[0].size)
def _screen(
    done: Eliminations, patterns: IntArray, owners: IntArray, entries: IntArray, lone: BoolArray, carriers: IntArray
) -> None:
    """Find the contacts that certainly have their hyperplane alone, and the likely carriers of the others.

    A carrier is marked with 1, and with 2 at j. Patterns that end alike share the levels for their ends.
    """
    size, owner, depth = patterns.shape[1], -1, 0
    for contact in range(len(owners)):
        pattern = patterns[owners[contact]]
        if owners[contact] != owner:
            owner, known, depth = owners[contact], depth, 0
            for entry in range(size - 1, -1, -1):
                if pattern[entry] != 0:
                    if depth >= known or done.entries[depth] != entry:
                        done.entries[depth], known = entry, 0
                        _eliminate(done, depth, pattern)
                    depth += 1
        row, zeros = done.tables[depth, entries[contact]], 0
        for i in range(size + 1):
            zeros += row[i] == 0
        lone[contact] = zeros == 0
        if zeros:
            for i in range(size):
                carriers[contact, i] = pattern[i] != 0 and row[i] != 0
            carriers[contact, entries[contact]] = 2


class Hyperplanes:
    """The names of a form's hyperplanes. Each carrier is worked out exactly once."""

    def __init__(self, exact: ExactForm) -> None:
        self.size = len(exact.c)
        self._data = np.column_stack([exact.rows(np.arange(self.size)), exact.c])
        self._residues = (self._data // np.gcd.reduce(self._data, axis=None) % PRIME).astype(np.uint64)
        self._known: dict[bytes, BoolArray] = {}

    def names(self, patterns: IntArray, owners: IntArray, slacks: IntArray) -> tuple[IntArray, IntArray]:
        """The contacts that may share their hyperplane, and for each a row that is the same just if that is."""
        slacks, size = slacks.astype(np.intp), self.size
        tables = np.empty((size + 1, size, size + 1), dtype=np.uint64)
        tables[0] = self._residues
        done = Eliminations(tables, np.ones(size + 1, dtype=np.uint64), np.empty(size, dtype=np.intp))
        lone, likely = np.empty(len(slacks), dtype=bool), np.empty((len(slacks), size), dtype=np.int8)
        _screen(done, np.ascontiguousarray(patterns), owners.astype(np.intp), entry_of(slacks), lone, likely)
        shared = np.flatnonzero(~lone)
        if not len(shared):
            return shared, likely[:0]
        names, sides = patterns[owners[shared]], side_of(slacks[shared])
        names[np.arange(len(shared)), entry_of(slacks[shared])] = 2 * sides
        names *= (marks := self._carriers(likely[shared], names))[:, :size]
        names[marks[:, -1] & (sides < 0)] *= -1
        return shared, names

    def _carriers(self, likely: IntArray, supports: IntArray) -> BoolArray:
        """Each contact's true carrier, and lastly whether vᵀc = 0."""
        numbers = (distinct := PatternTable(self.size)).add(likely)
        rows = np.array([self._row(carrier) for carrier in distinct.rows])[numbers]
        # The row of a smaller support is also that of a larger one, if Qv = 0 on the entries between.
        for contact in np.flatnonzero((rows[:, 1, :-1] & (supports != 0)).any(axis=1)):
            rows[contact] = self._row(np.abs(supports[contact]))
        return rows[:, 0]

    def _row(self, support: IntArray) -> BoolArray:
        """For the entry marked 2: the carrier followed by whether vᵀc = 0, and where Qv ≠ 0 outside the support."""
        if (key := support.tobytes()) not in self._known:
            inside = np.flatnonzero(support)
            v = matrices.solve(self._data[np.ix_(inside, inside)], (support[inside, None] - 1).astype(object))[0][:, 0]
            pushed, row = v @ self._data[inside] != 0, np.zeros((2, self.size + 1), dtype=bool)
            row[0, inside], row[0, -1], row[1, :-1] = v != 0, not pushed[-1], pushed[:-1] & (support == 0)
            self._known[key] = row
        return self._known[key]
