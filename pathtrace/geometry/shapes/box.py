"""What the shapes of the box form share. Each cell is a region, and the pattern at a point is found by pivots."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.engines.pointwise.solutions import optimal_batches, optimal_patterns
from pathtrace.enumeration.pattern_table import PatternTable
from pathtrace.enumeration.records import Cells
from pathtrace.errors import VerificationError
from pathtrace.geometry.shapes.base import Shapes
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.points import Batch, Points


class BoxShapes(Shapes):
    def __init__(self, program: BoxProgram, record: Cells) -> None:
        self.program, self.record = program, record

    @cached_property
    def _table(self) -> PatternTable:
        return PatternTable.of(self.record.patterns)

    def slack_on(self, contact: int) -> tuple[IntArray, int]:
        """A pattern, and one of its slacks that vanishes on a contact."""
        return self.record.patterns[self.record.pairs[contact, 0]], int(self.record.slacks[contact])

    def cells_at(self, points: Points) -> IntArray:
        cells = self._table.find(optimal_patterns(points))
        if (cells < 0).any():
            raise VerificationError("the optimal pattern at this alpha is not among the partition's regions")
        return cells

    def batches(self, points: Points) -> Iterable[Batch]:
        return optimal_batches(points)

    def polygons(self, cells: Sequence[int]) -> list[FloatArray]:
        return [polygon for cell in cells for polygon in self.outlines(cell)]

    def polylines(self, contacts: Sequence[int]) -> list[FloatArray]:
        lines = (line for contact in contacts for line in self.lines(contact))
        return list({line.tobytes(): line for line in lines}.values())

    @abstractmethod
    def outlines(self, cell: int) -> list[FloatArray]:
        """The polygons of one cell."""

    @abstractmethod
    def lines(self, contact: int) -> list[FloatArray]:
        """The polylines of one contact."""
