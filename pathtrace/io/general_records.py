"""The records of the general form, as the arrays of a file.

A file has the same arrays in every dimension. It lists each contact twice, once from each of its cells, and along a
line it states each knot as a hyperplane. The records do neither, so loading checks that the file's copies agree.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, IntArray, RationalArray
from pathtrace.enumeration.records import Cells, ExactRows, Path, Planes
from pathtrace.geometry.base import Geometry
from pathtrace.io.archive import Archive, Entries
from pathtrace.io.codec import Codec, are_all, is_index, is_sign, read_integers, require
from pathtrace.programs.active_sets import IDLE
from pathtrace.programs.general import GeneralProgram

_DISAGREEMENT = "the cells on the two sides of a contact disagree about it"


class _Stored(NamedTuple):
    """The arrays, by their names in a file."""

    states: IntArray
    patterns: IntArray
    planes: BigIntArray
    walls: BigIntArray
    regions: IntArray
    contacts: IntArray


@dataclass
class _GeneralCodec(Codec):
    program: GeneralProgram

    def _entries(self, record: Path | Cells, states: IntArray, planes: BigIntArray, contacts: IntArray) -> Entries:
        assert record.regions is not None and record.signs is not None
        walls = np.zeros((0, len(self.program.D)), dtype=object) if record.walls is None else record.walls.whole
        regions = record.regions.astype(np.int32)
        return _Stored(states, record.signs, planes, walls, regions, contacts.astype(np.int32))._asdict()

    def _stored(self, archive: Archive) -> _Stored:
        states = archive.array("states", "signs", (None, None))
        regions = archive.array("regions", "indices", (len(states),))
        contacts = archive.array("contacts", "indices", (None, 4))
        patterns = archive.array("patterns", "signs", (None, self.program.signed or 0))
        planes = read_integers(archive, "planes", self.program.dimension + 1)
        walls = read_integers(archive, "walls", len(self.program.D))

        cells, labels, signs, others = contacts.T
        is_alone = len(states) == 1 and not len(contacts)
        require(len(states) > 0, "it has no cells")
        require(is_sign(states) | (states == IDLE), "a state is not one of an active set")
        require(is_sign(patterns), "patterns holds something other than signs")
        require(are_all(regions, len(patterns)), "the cells' regions are not those that have patterns")
        require((planes[:, 1:] != 0).any(axis=1), "a plane has no direction")
        require(np.diff(cells) >= 0, "the contacts are out of order")
        require(is_alone or are_all(cells, len(states)), "a cell touches nothing")
        require(is_index(labels, len(planes)) & (abs(signs) == 1), "a contact names a plane that is not there")
        require((others >= -len(walls)) & (others < len(states)), "a contact names a cell or a wall that is not there")
        return _Stored(states, patterns, planes, walls, regions.astype(int), contacts.astype(int))


class GeneralCellCodec(_GeneralCodec):
    def pack(self, geometry: Geometry) -> Entries:
        cells = geometry.record
        assert isinstance(cells, Cells) and cells.planes is not None
        return self._entries(cells, cells.patterns, cells.planes.rows.whole, cells.sided_contacts())

    def unpack(self, archive: Archive) -> Cells:
        stored = self._stored(archive)
        contacts = np.unique(stored.contacts, axis=0)
        is_first_copy = (contacts[:, 3] < 0) | (contacts[:, 0] < contacts[:, 3])
        once = contacts[is_first_copy]
        cells = Cells(
            stored.states,
            pairs=once[:, [0, 3]],
            slacks=np.zeros(0, dtype=int),
            labels=once[:, 1],
            regions=stored.regions,
            signs=stored.patterns,
            planes=Planes(ExactRows.of(stored.planes), once[:, 2].copy),
            walls=ExactRows.of(stored.walls),
        )
        require(np.array_equal(cells.sided_contacts(), contacts), _DISAGREEMENT)
        return cells


class GeneralPathCodec(_GeneralCodec):
    def pack(self, geometry: Geometry) -> Entries:
        path = geometry.record
        assert isinstance(path, Path)
        states = np.array([path.pattern(cell) for cell in range(geometry.cell_count)])
        # A plane is the side of a cell that faces down the line, or the opposite of one that faces up it.
        labels: dict[tuple[int, ...], int] = {}
        contacts = []
        for cell in range(geometry.cell_count):
            for side, (other,) in zip(*geometry.facets(cell), strict=True):
                sign = 1 if side[1] > 0 else -1
                contacts.append([cell, labels.setdefault(tuple(sign * side), len(labels)), sign, other])
        planes = np.array(list(labels), dtype=object).reshape(-1, 2)
        return self._entries(path, states, planes, np.array(contacts).reshape(-1, 4))

    def unpack(self, archive: Archive) -> Path:
        stored = self._stored(archive)
        ends, walls = self._ends_and_walls(stored)
        path = Path.through(stored.states, self.program.lighter_end, dict(enumerate(ends, -1)))
        return replace(path, regions=stored.regions, signs=stored.patterns, walls=ExactRows.of(walls))

    def _ends_and_walls(self, stored: _Stored) -> tuple[RationalArray, BigIntArray]:
        """The t at which each cell starts and the last one stops, and the proofs for those of them that are walls."""
        count = len(stored.states)
        # End k lies between cells k − 1 and k. Each of them gives its place in the unit interval.
        places: dict[int, list[Fraction]] = {}
        walls: dict[int, int] = {}
        for cell, label, sign, other in stored.contacts.tolist():
            constant, slope = stored.planes[label] * sign
            end, neighbour = (cell, cell - 1) if slope > 0 else (cell + 1, cell + 1)
            places.setdefault(end, []).append(Fraction(-constant, slope))
            if end in (0, count):
                require(other < 0, "a cell at an end of the path has a contact beyond it")
                walls[end] = -1 - other
            else:
                require(other == neighbour, "a contact joins cells that do not follow each other")
        require(all(len(places.get(end, ())) == 2 for end in range(1, count)), _DISAGREEMENT)
        require(all(len(set(copies)) == 1 for copies in places.values()), _DISAGREEMENT)

        v = np.array([places.get(end, [Fraction(end > 0)])[0] for end in range(count + 1)])
        require(v[:-1] < v[1:], "the cells are out of order")
        require(all(0 < v[end] < 1 for end in walls), "a wall is outside the domain")
        require((v >= 0) & (v <= 1), "a cell is outside the domain")
        return self.program.from_cube(v), stored.walls[[walls[end] for end in sorted(walls)]]
