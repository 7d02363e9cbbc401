"""Which cells of a general program make up one region.

A cell's *name* is the signs of its r, or its formula for θ where the program asks for that. A region is all the cells
of one name. Where floats have proved a cell, none of its slacks vanishes on it, and θ is the only minimiser there.
"""

from abc import ABC, abstractmethod

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, IntArray
from pathtrace.arithmetic.cubes import primitive
from pathtrace.certify import shadow
from pathtrace.certify.balls import Ball
from pathtrace.engines.general.formulas import FormulaProbe
from pathtrace.engines.general.uniqueness import require_unique
from pathtrace.enumeration.coincidence import label_equal, overlapping
from pathtrace.enumeration.pattern_table import PatternTable
from pathtrace.enumeration.sinks import sorted_patterns
from pathtrace.programs.active_sets import IDLE
from pathtrace.programs.general_cells import GeneralCells


class Regions(ABC):
    """Takes cells as they are found, and knows them by their places in that order."""

    def __init__(self, cells: GeneralCells) -> None:
        self._cells = cells

    @staticmethod
    def of(cells: GeneralCells, probe: FormulaProbe | None) -> "Regions":
        """`probe` is that of the float step, if there is one."""
        return _FormulaRegions(cells, probe) if cells.program.signed is None else _SignedRegions(cells)

    def settle(self, pattern: IntArray) -> None:
        """Name a cell from its exact law. This comes before `add`, for each cell that floats have not proved."""
        if self._cells.program.norm is None:
            require_unique(self._cells.sets, pattern)
        self._name(pattern)

    @abstractmethod
    def _name(self, pattern: IntArray) -> object: ...

    @abstractmethod
    def add(self, patterns: IntArray, is_proved: BoolArray, formulas: Ball) -> None:
        """More cells, with the fingerprints of those that are proved."""

    @abstractmethod
    def count(self, limit: float) -> int:
        """How many regions there are so far. A count that is not above the limit may be too high."""

    @abstractmethod
    def _labels(self) -> IntArray:
        """For each cell, a number that is the same just for those of one region."""

    @abstractmethod
    def _signs(self, labels: IntArray) -> IntArray: ...

    def numbered(self, order: IntArray | slice, *, by_signs: bool = False) -> tuple[IntArray, IntArray]:
        """The region of each cell in this order, and the signs of each region. A formula has none.

        Regions are numbered by first appearance, or else in order of their signs if they have any.
        """
        labels, firsts, regions = np.unique(self._labels()[order], return_index=True, return_inverse=True)
        signs = self._signs(labels)
        ranks = sorted_patterns(signs, signs.shape[1])[1] if by_signs and signs.size else np.argsort(np.argsort(firsts))
        return ranks[regions], signs[np.argsort(ranks)]


class _SignedRegions(Regions):
    def __init__(self, cells: GeneralCells) -> None:
        super().__init__(cells)
        self._table = PatternTable(cells.program.signed or 0)
        self._settled: dict[bytes, IntArray] = {}
        self._added: list[IntArray] = []

    def _name(self, pattern: IntArray) -> IntArray:
        return self._settled.setdefault(pattern.tobytes(), self._cells.signs(pattern)[: self._table.width])

    def add(self, patterns: IntArray, is_proved: BoolArray, formulas: Ball) -> None:
        signs = (patterns * (patterns != IDLE))[:, : self._table.width]
        for item in np.flatnonzero(~is_proved).tolist():
            signs[item] = self._settled.pop(patterns[item].tobytes())
        shadow.check("the signs of a cell", lambda: np.array_equal(list(map(self._name, patterns)), signs))
        self._added.append(self._table.add(signs))

    def count(self, limit: float) -> int:
        return len(self._table)

    def _labels(self) -> IntArray:
        return np.concatenate(self._added)

    def _signs(self, labels: IntArray) -> IntArray:
        return self._table.rows[labels]


class _FormulaRegions(Regions):
    """Only formulas whose fingerprints meet are compared exactly."""

    def __init__(self, cells: GeneralCells, probe: FormulaProbe | None) -> None:
        super().__init__(cells)
        self._probe = probe
        self._patterns: list[IntArray] = []
        self._ends: list[np.ndarray] = []
        self._names: dict[bytes, tuple[tuple[int, ...], Ball]] = {}
        # How many cells were known to repeat an earlier one's name, when they were last all compared.
        self._repeats = 0

    def _name(self, pattern: IntArray) -> tuple[tuple[int, ...], Ball]:
        """The formula in lowest terms, and its fingerprint."""
        key = pattern.tobytes()
        if key not in self._names:
            theta = self._cells.primal(pattern)[: self._cells.program.shown]
            fingerprint = self._probe(theta) if self._probe else Ball(np.zeros(1), np.full(1, np.inf))
            self._names[key] = primitive(np.append(theta.numerators, theta.denominator)), fingerprint
        return self._names[key]

    def add(self, patterns: IntArray, is_proved: BoolArray, formulas: Ball) -> None:
        with np.errstate(all="ignore"):
            ends = np.array(formulas.ends)
            for item in np.flatnonzero(~is_proved).tolist():
                ends[:, item : item + 1] = self._name(patterns[item])[1].ends
        self._patterns += list(patterns)
        self._ends.append(ends)

    def count(self, limit: float) -> int:
        if len(self._patterns) - self._repeats > limit:
            self._repeats = len(self._patterns) - len(np.unique(self._labels()))
        return len(self._patterns) - self._repeats

    def _labels(self) -> IntArray:
        count, suspects = len(self._patterns), overlapping(*np.hstack(self._ends))
        labels = label_equal(count, suspects, lambda cell: self._name(self._patterns[cell])[0])
        return np.arange(count) if labels is None else labels

    def _signs(self, labels: IntArray) -> IntArray:
        return np.zeros((len(labels), 0), dtype=np.int8)
