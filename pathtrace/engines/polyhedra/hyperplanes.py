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
# A support or a carrier is written as a row with 1 at each of its entries, but with this at j.
_JOINING = 2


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
    entry = done.entries[level]
    before, after = done.tables[level], done.tables[level + 1]
    pivots = before[entry]
    prime = np.uint64(PRIME)
    for j in range(len(pattern)):
        if j < entry or pattern[j] == 0:
            row = before[j]
            factor = prime - row[entry]
            for i in range(len(row)):
                after[j, i] = (pivots[entry] * row[i] + factor * pivots[i]) % prime
            after[j, entry] = factor * done.scales[level] % prime
    done.scales[level + 1] = done.scales[level] * pivots[entry] % prime


@kernel(work=lambda done, patterns, owners, *_: len(owners) * done.tables[0].size)
def _screen(
    done: Eliminations, patterns: IntArray, owners: IntArray, entries: IntArray, lone: BoolArray, carriers: IntArray
) -> None:
    """Find the contacts that certainly have their hyperplane alone, and the likely carriers of the others.

    A number that is not 0 modulo the prime is not 0. Patterns that end alike share the levels for their ends.
    """
    size = patterns.shape[1]
    owner = -1
    depth = 0
    for contact in range(len(owners)):
        pattern = patterns[owners[contact]]
        if owners[contact] != owner:
            owner = owners[contact]
            reusable = depth
            depth = 0
            for entry in range(size - 1, -1, -1):
                if pattern[entry] != 0:
                    if depth >= reusable or done.entries[depth] != entry:
                        done.entries[depth] = entry
                        reusable = 0
                        _eliminate(done, depth, pattern)
                    depth += 1
        row = done.tables[depth, entries[contact]]
        zeros = 0
        for i in range(size + 1):
            zeros += row[i] == 0
        lone[contact] = zeros == 0
        if zeros:
            for i in range(size):
                carriers[contact, i] = pattern[i] != 0 and row[i] != 0
            carriers[contact, entries[contact]] = _JOINING


class _NonZeros(NamedTuple):
    """Which numbers are not 0, for one row v of an inverse, or for each of a stack."""

    carrier: BoolArray  # v
    outside: BoolArray  # Qv, outside the support
    constant: BoolArray  # vᵀc


class Hyperplanes:
    """The names of a form's hyperplanes. Each carrier is worked out exactly once."""

    def __init__(self, exact: ExactForm) -> None:
        self.size = len(exact.c)
        self._data = np.column_stack([exact.rows(np.arange(self.size)), exact.c])
        self._residues = (self._data // np.gcd.reduce(self._data, axis=None) % PRIME).astype(np.uint64)
        self._known: dict[bytes, _NonZeros] = {}

    def names(self, patterns: IntArray, owners: IntArray, slacks: IntArray) -> tuple[IntArray, IntArray]:
        """The contacts that may share their hyperplane, and a name for each, which is equal just if that is.

        Contact i lies on slacks[i] of patterns[owners[i]]. A name is the signs on the carrier, doubled at j.
        """
        slacks = slacks.astype(np.intp)
        lone, likely = self._screened(patterns, owners, entry_of(slacks))
        shared = np.flatnonzero(~lone)
        if not len(shared):
            return shared, likely[:0]
        sides = side_of(slacks[shared])
        names = patterns[owners[shared]]
        names[np.arange(len(shared)), entry_of(slacks[shared])] = _JOINING * sides
        found = self._confirmed(likely[shared], np.abs(names))
        names *= found.carrier
        # Where vᵀc = 0, opposite signs give the same hyperplane. Its name has the positive sign at j.
        names[~found.constant & (sides < 0)] *= -1
        return shared, names

    def _screened(self, patterns: IntArray, owners: IntArray, entries: IntArray) -> tuple[BoolArray, IntArray]:
        """Which contacts are certainly alone on their hyperplanes, and the carriers of the others modulo the prime."""
        size = self.size
        tables = np.empty((size + 1, size, size + 1), dtype=np.uint64)
        tables[0] = self._residues
        done = Eliminations(tables, np.ones(size + 1, dtype=np.uint64), np.empty(size, dtype=np.intp))
        lone = np.empty(len(entries), dtype=bool)
        likely = np.empty((len(entries), size), dtype=np.int8)
        _screen(done, np.ascontiguousarray(patterns), owners.astype(np.intp), entries, lone, likely)
        return lone, likely

    def _confirmed(self, likely: IntArray, supports: IntArray) -> _NonZeros:
        """The truth about each contact, given its likely carrier and its larger support.

        The v of a smaller support is also that of a larger one, if Qv = 0 on the entries between. So each distinct
        likely carrier is solved for, and a whole support only where the prime has hidden an entry.
        """
        distinct = PatternTable(self.size)
        numbers = distinct.add(likely)
        solved = [self._solved(carrier) for carrier in distinct.rows]
        found = _NonZeros(*(np.array(part)[numbers] for part in zip(*solved, strict=True)))
        for contact in np.flatnonzero((found.outside & (supports != 0)).any(axis=1)):
            found.carrier[contact], found.outside[contact], found.constant[contact] = self._solved(supports[contact])
        return found

    def _solved(self, support: IntArray) -> _NonZeros:
        """From row j of the inverse of Q on a support, in integers."""
        key = support.tobytes()
        if key not in self._known:
            inside = np.flatnonzero(support)
            unit_vector = (support[inside, None] == _JOINING).astype(int).astype(object)
            column, _ = matrices.solve(self._data[np.ix_(inside, inside)], unit_vector)
            v = column[:, 0]
            carrier = np.zeros(self.size, dtype=bool)
            carrier[inside] = v != 0
            products = v @ self._data[inside] != 0  # Qv, and lastly vᵀc
            self._known[key] = _NonZeros(carrier, products[:-1] & (support == 0), products[-1])
        return self._known[key]
