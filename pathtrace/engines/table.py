"""A hash table that numbers rows of bytes in order of arrival."""

import numpy as np

from pathtrace.arithmetic.compiling import kernel
from pathtrace.arithmetic.rationals import Array


@kernel
def _number(words: Array, buckets: Array, count: int, keys: Array, numbers: Array, insert: bool) -> int:
    mask, width = np.uint64(len(buckets) - 1), keys.shape[1]
    for item in range(len(keys)):
        code = np.uint64(0)
        for j in range(width):
            code = (code ^ keys[item, j]) * np.uint64(0x9E3779B97F4A7C15)
            code ^= code >> np.uint64(31)
        code = (code * np.uint64(0xD6E8FEB86659FD93)) >> np.uint64(32)
        while True:
            found, j = buckets[code & mask], 0
            while found >= 0 and j < width and words[found, j] == keys[item, j]:
                j += 1
            if found < 0 or j == width:
                break
            code += np.uint64(1)
        if found < 0 and insert:
            buckets[code & mask] = found = count
            for j in range(width):
                words[count, j] = keys[item, j]
            count += 1
        numbers[item] = found
    return count


class Table:
    """Distinct rows of `width` signed bytes."""

    def __init__(self, width: int) -> None:
        self.width, self.count = width, 0
        self._words = np.zeros((0, -(-width // 8)), dtype=np.uint64)
        self._buckets = np.full(1, -1, dtype=np.int32)

    @property
    def rows(self) -> Array:
        return self._words[: self.count].view(np.int8)[:, : self.width]

    def add(self, rows: Array) -> Array:
        """The number of each row, which is new if the row is."""
        if self.count + len(rows) > len(self._words):
            known, room = self._words[: self.count], 1 << max(10, (self.count + len(rows)).bit_length())
            self._words, self._buckets = np.empty((room, known.shape[1]), np.uint64), np.full(2 * room, -1, np.int32)
            _number(self._words, self._buckets, 0, known, np.empty(self.count, dtype=np.int32), True)
        return self._look_up(rows, insert=True)

    def find(self, rows: Array) -> Array:
        """The number of each row, or −1."""
        return self._look_up(rows, insert=False)

    def _look_up(self, rows: Array, *, insert: bool) -> Array:
        keys, numbers = np.zeros((len(rows), 8 * self._words.shape[1]), dtype=np.int8), np.empty(len(rows), np.int32)
        keys[:, : self.width] = rows
        self.count = _number(self._words, self._buckets, self.count, keys.view(np.uint64), numbers, insert)
        return numbers
