"""Which cells of a rational program make up one region, and which contacts lie on one boundary.

Fingerprints modulo a prime tell most of them apart. Exact laws are compared only where two fingerprints agree.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import numpy as np

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.programs.rational import RationalProgram
from pathtrace.programs.rational_cells import RationalCell

Item = TypeVar("Item")


class RegionNames:
    """Numbers the regions in the order in which their cells are given."""

    def __init__(self, program: RationalProgram) -> None:
        self._signed = program.central.signed
        self._firsts: dict[Hashable, list[RationalCell]] = defaultdict(list)
        self._numbers: dict[RationalCell, int] = {}
        self.signs: list[IntArray] = []

    def __len__(self) -> int:
        return len(self.signs)

    def of(self, cell: RationalCell) -> int:
        if cell not in self._numbers:
            signs = cell.signs()[: self._signed or 0]
            alike = self._firsts[cell.fingerprint() if self._signed is None else signs.tobytes()]
            same = (other for other in alike if self._signed is not None or other.law.theta == cell.law.theta)
            if (first := next(same, None)) is None:
                alike.append(cell)
                self.signs.append(signs)
            self._numbers[cell] = len(self.signs) - 1 if first is None else self._numbers[first]
        return self._numbers[cell]


def labelled(
    items: Sequence[Item], fingerprint: Callable[[Item], Hashable], name: Callable[[Item], Hashable]
) -> IntArray:
    """A number for each item, from 0 up, that is the same just for those with one name."""
    fingerprints = list(map(fingerprint, items))
    counts = Counter(fingerprints)
    numbers: dict[Hashable, int] = {}
    keys = ((one, name(item) if counts[one] > 1 else None) for item, one in zip(items, fingerprints, strict=True))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=int)
