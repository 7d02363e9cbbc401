"""A hash table that numbers patterns in order of arrival, and the step that enters a pattern's neighbours."""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, IntArray
from pathtrace.arithmetic.compiling import kernel, step
from pathtrace.enumeration.verdicts import VISIT, YES
from pathtrace.programs.slacks import entry_of, sign_beyond


class _Slots(NamedTuple):
    words: IntArray  # the rows, eight bytes to a word
    buckets: IntArray  # a row's number, or −1. Their count is a power of two, and at most half are used.
    marks: BoolArray
    tally: IntArray


# What the tally counts.
_ROWS, _MARKED = range(2)


@step
def _number(store: _Slots, key: IntArray, insert: bool) -> int:
    """The number of a row, by linear probing from its hash. One that is absent is inserted, or else gives −1."""
    mask = np.uint64(len(store.buckets) - 1)
    code = np.uint64(0)
    for j in range(len(key)):
        code = (code ^ key[j]) * np.uint64(0x9E3779B97F4A7C15)
        code ^= code >> np.uint64(31)
    code = (code * np.uint64(0xD6E8FEB86659FD93)) >> np.uint64(32)
    while store.buckets[code & mask] >= 0:
        found = store.buckets[code & mask]
        differs = False
        for j in range(len(key)):
            differs |= store.words[found, j] != key[j]
        if not differs:
            return found
        code += np.uint64(1)
    if not insert:
        return -1
    fresh = store.tally[_ROWS]
    store.buckets[code & mask] = fresh
    for j in range(len(key)):
        store.words[fresh, j] = key[j]
    store.tally[_ROWS] += 1
    return fresh


@kernel(work=lambda store, keys, *_: 10 * keys.size)
def _look_up(store: _Slots, keys: IntArray, numbers: IntArray, insert: bool) -> None:
    for item in range(len(keys)):
        numbers[item] = _number(store, keys[item], insert)


@step
def _mark(store: _Slots, number: int) -> None:
    store.tally[_MARKED] += not store.marks[number]
    store.marks[number] = True


@kernel(work=lambda store, first, verdicts, *_: 10 * verdicts.size)
def _spread(
    store: _Slots, first: int, verdicts: IntArray, exists: IntArray, key: IntArray, pairs: IntArray, slacks: IntArray
) -> int:
    """As `PatternTable.spread`, with room for one row in `key`. Returns how many contacts it has listed."""
    signs = key.view(np.int8)
    count = 0
    for item in range(len(verdicts)):
        if exists[item] == YES:
            _mark(store, first + item)
        for j in range(len(key)):
            key[j] = store.words[first + item, j]
        for s in range(verdicts.shape[1]):
            verdict, sign = verdicts[item, s], signs[entry_of(s)]
            if verdict == YES or verdict == VISIT:  # noqa: SIM109
                signs[entry_of(s)] = sign_beyond(sign, s)
                other = _number(store, key, True)
                signs[entry_of(s)] = sign
                if verdict == YES:
                    _mark(store, other)
                if verdict == YES and sign == 0:
                    pairs[count, 0], pairs[count, 1] = item, other
                    slacks[count] = s
                    count += 1
    return count


class PatternTable:
    """Distinct rows of `width` signed bytes, each of which may be marked."""

    def __init__(self, width: int) -> None:
        self.width = width
        words = np.zeros((0, -(-width // 8)), dtype=np.uint64)
        self._store = _Slots(words, np.full(1, -1, dtype=np.int32), np.zeros(0, dtype=bool), np.zeros(2, dtype=int))

    @classmethod
    def of(cls, patterns: IntArray) -> "PatternTable":
        """The table that holds these rows. Distinct rows are numbered by their places."""
        table = cls(patterns.shape[1])
        table.add(patterns)
        return table

    def __len__(self) -> int:
        return int(self._store.tally[_ROWS])

    @property
    def rows(self) -> IntArray:
        return self._store.words[: len(self)].view(np.int8)[:, : self.width]

    @property
    def marks(self) -> BoolArray:
        return self._store.marks[: len(self)]

    @property
    def marked(self) -> int:
        return int(self._store.tally[_MARKED])

    def add(self, rows: IntArray) -> IntArray:
        """The number of each row, which is new if the row is."""
        self._reserve(len(rows))
        return self._numbers(rows, insert=True)

    def find(self, rows: IntArray) -> IntArray:
        """The number of each row, or −1."""
        return self._numbers(rows, insert=False)

    def spread(self, first: int, verdicts: IntArray, exists: IntArray) -> tuple[IntArray, IntArray, IntArray]:
        """Add the patterns beyond the YES and VISIT slacks of rows first, first + 1, …, and mark the certain regions.

        Returns the contacts at which an entry joins the support: their owners among those rows, slacks and far sides.
        """
        most = int(np.count_nonzero(verdicts))
        self._reserve(most)
        key = np.empty(self._store.words.shape[1], dtype=np.uint64)
        pairs, slacks = np.empty((most, 2), dtype=np.int32), np.empty(most, dtype=np.uint16)
        count = _spread(self._store, first, verdicts, exists, key, pairs, slacks)
        return pairs[:count, 0].copy(), slacks[:count].copy(), pairs[:count, 1].copy()

    def _reserve(self, more: int) -> None:
        """Make room for more rows. The old ones are entered again in order, and so keep their numbers."""
        old, count = self._store, len(self)
        if count + more > len(old.words):
            room = 1 << max(13, (count + more).bit_length())
            words = np.empty((room, old.words.shape[1]), dtype=np.uint64)
            marks = np.zeros(room, dtype=bool)
            marks[:count] = self.marks
            self._store = _Slots(words, np.full(2 * room, -1, dtype=np.int32), marks, np.array([0, self.marked]))
            _look_up(self._store, old.words[:count], np.empty(count, dtype=np.int32), True)

    def _numbers(self, rows: IntArray, *, insert: bool) -> IntArray:
        keys = np.zeros((len(rows), 8 * self._store.words.shape[1]), dtype=np.int8)
        keys[:, : self.width] = rows
        numbers = np.empty(len(rows), dtype=np.int32)
        _look_up(self._store, keys.view(np.uint64), numbers, insert)
        return numbers
