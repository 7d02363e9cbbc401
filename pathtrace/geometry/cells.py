"""The geometry of a domain in two or more dimensions: cells, and the contacts between them."""

from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray, RationalArray
from pathtrace.enumeration.records import Cells
from pathtrace.geometry.answers import Equation, Facets, Interval
from pathtrace.geometry.base import Geometry, Outlines
from pathtrace.geometry.laws.base import ExactRegionLaws
from pathtrace.geometry.shapes.base import Shapes
from pathtrace.programs.points import Points
from pathtrace.programs.solutions import Reader


class CellGeometry(Geometry, Outlines):
    """A boundary is a hyperplane or a curve that carries a contact between two regions."""

    laws: ExactRegionLaws
    record: Cells

    def __init__(self, laws: ExactRegionLaws, record: Cells) -> None:
        super().__init__(laws, len(record.patterns), record.regions, record.signs)
        self.record, self.walls = record, record.walls
        # The contacts that separate two regions, those regions, and their labels. Where each cell is a region, that is
        # all contacts, of which there may be too many to copy.
        self._separating: IntArray | None = None
        self._region_pairs, self._labels = record.pairs, record.labels
        self.boundary_count = len(record.pairs) if record.labels is None else int(record.labels.max(initial=-1)) + 1
        if record.regions is not None:
            assert record.labels is not None
            is_wall = record.pairs[:, 1] < 0
            regions = record.regions[record.pairs.clip(0)]
            self._separating = np.flatnonzero(~is_wall & (regions[:, 0] != regions[:, 1]))
            self._region_pairs = np.sort(regions[self._separating], axis=1)
            is_boundary = np.bincount(record.labels[self._separating]) > 0
            self._labels = (np.cumsum(is_boundary) - 1)[record.labels[self._separating]]
            self.boundary_count = int(is_boundary.sum())
            self.wall_count = int(np.count_nonzero(np.bincount(record.labels[is_wall])))

    @cached_property
    def _shapes(self) -> Shapes:
        return self.laws.shapes(self.record)

    # Cells

    def cell_pattern(self, cell: int) -> IntArray:
        return self.record.patterns[cell]

    def cell_interior(self, cell: int) -> RationalArray:
        return self._shapes.interior(cell)

    def facets(self, cell: int) -> Facets:
        return self._shapes.facets(cell)

    def cells_at(self, points: Points) -> IntArray:
        return self._shapes.cells_at(points)

    def answer(self, points: Points, read: Reader, tolerance: float) -> FloatArray:
        return self.laws.answer(points, self._shapes.batches(points), read, tolerance)

    def polygons(self, region: int) -> list[FloatArray]:
        cells = [region] if self.cell_regions is None else np.flatnonzero(self.cell_regions == region).tolist()
        return self._shapes.polygons(cells)

    # Boundaries

    @cached_property
    def pairs(self) -> IntArray:
        return self._distinct(self._region_pairs)

    def pairs_on(self, boundary: int) -> IntArray:
        pairs = self._region_pairs[self._places(boundary)]
        return pairs if self._separating is None else self._distinct(pairs)

    def _distinct(self, pairs: IntArray) -> IntArray:
        """Two regions have several contacts only if they have several cells, or meet on a line ρ = const."""
        if self._separating is None and not self.record.lines:
            return pairs
        codes = np.sort(pairs @ [self.region_count, 1])
        return np.column_stack(np.divmod(codes[np.diff(codes, prepend=-1) != 0], self.region_count))

    def equation(self, boundary: int) -> Equation:
        return self._shapes.equation(self._contacts(boundary)[0])

    def level(self, boundary: int) -> Interval | None:
        return self._shapes.level(self._contacts(boundary)[0])

    def polylines(self, boundary: int) -> list[FloatArray]:
        return self._shapes.polylines(self._contacts(boundary))

    def _contacts(self, boundary: int) -> list[int]:
        places = self._places(boundary)
        return (places if self._separating is None else self._separating[places]).tolist()

    def _places(self, boundary: int) -> IntArray:
        """A boundary's contacts, by their places among those that separate regions."""
        order, starts = self._grouping
        return order[starts[boundary] : starts[boundary + 1]]

    @cached_property
    def _grouping(self) -> tuple[IntArray, IntArray]:
        """Those places, boundary by boundary, and where each boundary starts.

        Boundaries go by their least pair of regions. Of those that one pair has, lines ρ = const come last, by ρ.
        """
        pairs, lines = self._region_pairs, self.record.lines
        line_ranks = np.zeros(len(pairs), dtype=np.int32)
        line_ranks[sorted(lines, key=lines.__getitem__)] = 1 + np.arange(len(lines))
        order = np.lexsort([line_ranks, pairs.max(axis=1, initial=0), pairs.min(axis=1, initial=2**31 - 1)])
        if self._labels is None:
            return order, np.arange(len(order) + 1)
        labels = self._labels[order]
        _, first_of_label = np.unique(labels, return_index=True)
        firsts = first_of_label[labels]
        grouped = np.argsort(firsts, kind="stable")
        return order[grouped], np.flatnonzero(np.diff(firsts[grouped], prepend=-1, append=-1))
