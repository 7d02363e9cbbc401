"""The geometry of a domain in two or more dimensions."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.engines.pointwise.answers import answers
from pathtrace.engines.pointwise.solutions import optimal_batches, optimal_patterns
from pathtrace.enumeration.coincidence import Equations
from pathtrace.enumeration.pattern_table import PatternTable
from pathtrace.enumeration.records import Cells
from pathtrace.errors import VerificationError
from pathtrace.frames.frame import Frame
from pathtrace.geometry.base import Geometry
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.points import Points
from pathtrace.programs.solutions import Reader


class Tiles(Geometry):
    program: BoxProgram
    record: Cells

    def __init__(self, frame: Frame, cells: Cells) -> None:
        super().__init__(frame, cells)
        self.region_count = len(cells.patterns)
        self.boundary_count = len(cells.pairs) if cells.labels is None else int(cells.labels.max()) + 1
        self.equations = Equations(self.program, cells)

    def pattern(self, region: int) -> Array:
        return self.record.patterns[region]

    @cached_property
    def pairs(self) -> Array:
        return np.unique(self.record.pairs, axis=0) if self.record.lines else self.record.pairs

    @cached_property
    def _grouping(self) -> tuple[Array, Array]:
        """The contacts, boundary by boundary, and where each boundary starts. Boundaries go by their least pair."""
        cells = self.record
        levels = np.zeros(len(cells.pairs), dtype=np.int32)
        levels[sorted(cells.lines, key=cells.lines.__getitem__)] = 1 + np.arange(len(cells.lines))
        order = np.lexsort([levels, cells.pairs.max(axis=1, initial=0), cells.pairs.min(axis=1, initial=2**31 - 1)])
        if cells.labels is None:
            return order, np.arange(len(order) + 1)
        firsts = np.unique(cells.labels[order], return_index=True)[1][cells.labels[order]]
        grouped = np.argsort(firsts, kind="stable")
        return order[grouped], np.flatnonzero(np.diff(firsts[grouped], prepend=-1, append=-1))

    def contacts(self, boundary: int) -> Array:
        order, starts = self._grouping
        return order[starts[boundary] : starts[boundary + 1]]

    def pairs_on(self, boundary: int) -> Array:
        return self.record.pairs[self.contacts(boundary)]

    def polylines(self, boundary: int) -> list[Array]:
        if self.frame.dimension != 2:
            return super().polylines(boundary)
        lines = (line for contact in self.contacts(boundary).tolist() for line in self._contact_lines(contact))
        return list({line.tobytes(): line for line in lines}.values())

    @abstractmethod
    def _contact_lines(self, contact: int) -> list[Array]: ...

    @cached_property
    def table(self) -> PatternTable:
        table = PatternTable(self.program.form.size)
        table.add(self.record.patterns)
        return table

    def locate(self, points: Points) -> Array:
        regions = self.table.find(optimal_patterns(points))
        if (regions < 0).any():
            raise VerificationError("the optimal pattern at this alpha is not among the partition's regions")
        return regions

    def answer(self, points: Points, read: Reader, tolerance: float) -> Array:
        return answers(points, optimal_batches(points), read, tolerance)
