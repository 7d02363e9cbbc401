"""The records of a program with weights in its Hessian, as the arrays of a file."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.arithmetic.rationals import fractions
from pathtrace.enumeration.records import Cells, ExactRows, Path, Surfaces
from pathtrace.geometry.base import Geometry
from pathtrace.io.archive import Archive, Entries
from pathtrace.io.codec import Codec, are_all, is_index, is_sign, read_integers, require
from pathtrace.programs.active_sets import IDLE
from pathtrace.programs.rational import RationalProgram


@dataclass
class _RationalCodec(Codec):
    program: RationalProgram

    def _entries(self, record: Path | Cells, states: IntArray) -> Entries:
        assert record.regions is not None
        walls = np.zeros((0, len(self.program.central.D)), dtype=object) if record.walls is None else record.walls.whole
        return {"states": states, "patterns": record.signs, "regions": record.regions.astype(np.int32), "walls": walls}

    def _cells(self, archive: Archive) -> tuple[IntArray, IntArray, IntArray, ExactRows]:
        """Their states and regions, the regions' signs, and the walls."""
        states = archive.array("states", "signs", (None, None))
        regions = archive.array("regions", "indices", (len(states),))
        signs = archive.array("patterns", "signs", (None, self.program.central.signed or 0))
        require(len(states) > 0, "it has no cells")
        require(is_sign(states) | (states == IDLE), "a state is not one of an active set")
        require(is_sign(signs), "patterns holds something other than signs")
        require(are_all(regions, len(signs)), "the cells' regions are not those that have patterns")
        return (
            states,
            regions.astype(int),
            signs,
            ExactRows.of(read_integers(archive, "walls", len(self.program.central.D))),
        )


class RationalCellCodec(_RationalCodec):
    def pack(self, geometry: Geometry) -> Entries:
        cells = geometry.record
        assert isinstance(cells, Cells) and cells.surfaces is not None and cells.labels is not None
        contacts = np.column_stack([cells.pairs, cells.slacks, cells.surfaces.factors, cells.labels]).astype(np.int32)
        return self._entries(cells, cells.patterns) | {
            "contacts": contacts,
            "near": cells.surfaces.near,
            "inside": cells.surfaces.inside,
        }

    def unpack(self, archive: Archive) -> Cells:
        (states, regions, signs, walls), program = self._cells(archive), self.program
        contacts = archive.array("contacts", "indices", (None, 5)).astype(int)
        near = archive.array("near", "floats", (len(contacts), program.dimension))
        inside = archive.array("inside", "numbers", (len(states), program.dimension))
        cells, others, slacks, factors, labels = contacts.T
        require(is_index(cells, len(states)), "a contact names a cell that is not there")
        require((others >= -len(walls)) & (others < len(states)), "a contact names a cell or a wall that is not there")
        require(is_index(slacks, 2 * states.shape[1]) & (factors >= 0), "a contact names a slack that is not there")
        require(is_index(labels, len(contacts)), "a contact names a boundary that is not there")
        require((program.lo < inside) & (inside < program.hi), "a cell's point is not inside the domain")
        surfaces = Surfaces(factors, near, fractions(inside))
        return Cells(
            states, contacts[:, :2], slacks, labels, regions=regions, signs=signs, walls=walls, surfaces=surfaces
        )


class RationalPathCodec(_RationalCodec):
    def pack(self, geometry: Geometry) -> Entries:
        path = geometry.record
        assert isinstance(path, Path)
        states = np.array([path.pattern(cell) for cell in range(geometry.cell_count)])
        ends = fractions([path.anchor, *geometry.path.extent])
        return self._entries(path, states) | {"knots": path.knots, "radii": path.radii, "ends": ends}

    def unpack(self, archive: Archive) -> Path:
        (states, regions, signs, walls), (lo, hi) = self._cells(archive), self.program.ends
        knots, radii = (archive.array(name, "floats", (len(states) - 1,)) for name in ("knots", "radii"))
        anchor, start, stop = map(Fraction, fractions(archive.array("ends", "numbers", (3,))))
        require(anchor in (lo, hi) and lo <= start < stop <= hi, "an end is outside the domain")
        require(np.isfinite(knots) & (radii >= 0), "a knot is not a number")
        require(np.diff(knots) >= -(radii[:-1] + radii[1:]), "the knots are out of order")
        ends = {knot: t for knot, t, end in ((-1, start, lo), (len(knots), stop, hi)) if t != end}
        require(len(ends) == len(walls), "the walls are not those at which the path ends")
        path = Path.through(states, anchor, ends)
        return replace(path, knots=knots, radii=radii, regions=regions, signs=signs, walls=walls)
