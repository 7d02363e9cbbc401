"""The records of the box form, as the arrays of a file.

A file holds only statements that the verifier can prove: patterns, which pairs of regions meet on which boundary, and
where knots and lines α₂ = const lie. What else a geometry needs is derived on loading, so the engines can change while
the format does not.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from flint import fmpq_poly

from pathtrace.arithmetic.algebraic import Root, rational, roots
from pathtrace.arithmetic.arrays import ExactArray, FloatArray, IntArray
from pathtrace.arithmetic.rationals import exact_array, nearest_float
from pathtrace.certify.knots import stored_radius
from pathtrace.enumeration.records import Cells, Path, values_after
from pathtrace.errors import InputError
from pathtrace.geometry.base import Geometry
from pathtrace.io.archive import Archive, Entries
from pathtrace.io.codec import Codec, is_index, is_sign, read_pairs, require
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.slacks import slacks_of

# A stored knot is known to this fraction of its size, so that a wide radius cannot excuse a wrong one.
_WIDEST_RADIUS = Fraction(1, 2**20)
_PAIRS_AT_ONCE = 2**16


@dataclass
class _BoxCodec(Codec):
    """A file leaves out the free entries at the end of each pattern, which are always 0."""

    program: BoxProgram

    @property
    def _width(self) -> int:
        return self.program.form.size if self.program.signed is None else self.program.signed

    def _patterns(self, archive: Archive, name: str, rows: tuple[None, ...]) -> IntArray:
        patterns = archive.array(name, "signs", (*rows, self._width))
        require(is_sign(patterns), f"{name} holds something other than signs")
        padded = np.zeros((*patterns.shape[:-1], self.program.form.size), dtype=np.int8)
        padded[..., : self._width] = patterns
        return padded


class PathCodec(_BoxCodec):
    def pack(self, geometry: Geometry) -> Entries:
        path = geometry.record
        assert isinstance(path, Path)
        knots, radii = path.knots.astype(float), stored_radius(path.knots, path.radii)
        is_narrow = np.isfinite(radii) & (radii <= _widest_radii(knots))
        for knot in np.flatnonzero(~is_narrow).tolist():
            knots[knot] = float(geometry.path.exact_knot(knot).minus(path.anchor))
            radii[knot] = math.ulp(knots[knot])
        if not np.isfinite(knots).all():
            raise InputError("a knot is beyond the range of floats: trace a Segment, whose t runs from 0 to 1")
        owners = np.repeat(np.arange(len(knots), dtype=np.int32), np.diff(path.starts))
        return {
            "anchor": "lo" if path.anchor == self.program.lo[0] else "hi",
            "first": path.first[: self._width].astype(np.int8),
            "changes": np.stack([owners, path.entries, path.changes], axis=1, dtype=np.int32),
            "knots": knots,
            "radii": radii,
        }

    def unpack(self, archive: Archive) -> Path:
        lo, hi = self.program.ends
        anchor = archive.choice("anchor", {"lo": lo, "hi": hi})
        first = self._patterns(archive, "first", ())
        knots = archive.array("knots", "floats", (None,))
        radii = archive.array("radii", "floats", knots.shape)
        widest = _widest_radii(knots)
        if archive.field("version", int) == 1:
            widest = np.maximum(widest, nearest_float(_WIDEST_RADIUS * (hi - lo)))
        require(np.isfinite(knots) & (radii >= 0) & (radii <= widest), "a knot or its radius is not valid")
        owners, entries, changes = archive.array("changes", "indices", (None, 3)).T
        require(is_index(owners, len(knots)) & is_index(entries, self._width), "a change is outside the path")
        require(owners[1:] >= owners[:-1], "the changes are out of order")
        require(is_sign(values_after(first, entries, changes)), "a change leads to something other than a sign")
        starts = np.searchsorted(owners, np.arange(len(knots) + 1))
        return Path(first, starts, entries.astype(int), changes.astype(np.int8), anchor, knots.copy(), radii.copy())


def _widest_radii(knots: FloatArray) -> FloatArray:
    return np.maximum(float(_WIDEST_RADIUS) * np.abs(knots), math.ulp(0))


class RecurringPathCodec(PathCodec):
    """Where ρ varies, a pattern may come back. Its pieces are then one region."""

    def unpack(self, archive: Archive) -> Path:
        path = super().unpack(archive)
        seen: dict[bytes, int] = {}
        regions = [seen.setdefault(path.pattern(cell).tobytes(), len(seen)) for cell in range(len(path.knots) + 1)]
        return replace(path, regions=np.array(regions))


class CellCodec(_BoxCodec):
    def pack(self, geometry: Geometry) -> Entries:
        cells = geometry.record
        assert isinstance(cells, Cells)
        entries: Entries = {
            "patterns": cells.patterns[:, : self._width],
            "pairs": np.sort(cells.pairs, axis=1).astype(np.int32, copy=False),
        }
        if cells.labels is not None:
            entries["boundaries"] = cells.labels.astype(np.int32)
        return entries

    def unpack(self, archive: Archive) -> Cells:
        patterns = self._patterns(archive, "patterns", (None,))
        pairs = read_pairs(archive, len(patterns))
        labels = None
        if "boundaries" in archive and len(pairs):
            labels = archive.array("boundaries", "indices", (len(pairs),))
            used = np.unique(labels)
            require(used == np.arange(len(used)), "the boundaries are not numbered from 0")
        return Cells(patterns, *_contacts(patterns, pairs), labels)


def _contacts(patterns: IntArray, pairs: IntArray) -> tuple[IntArray, IntArray]:
    """Put first in each pair a region with a sign that the other lacks. That entry's slack vanishes between them."""
    pairs = pairs.copy()
    slacks = np.empty(len(pairs), dtype=np.int32)
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        batch = pairs[start : start + _PAIRS_AT_ONCE]
        first, second = patterns[batch[:, 0]], patterns[batch[:, 1]]
        entries = np.argmax(first != second, axis=1)
        is_backwards = first[np.arange(len(batch)), entries] == 0
        batch[is_backwards] = batch[is_backwards, ::-1]
        slacks[start : start + len(batch)] = slacks_of(entries)[0]
    return pairs, slacks


class PlaneCodec(CellCodec):
    """In the elastic net's plane, a boundary may be a line ρ = const, which its two patterns do not fix."""

    def pack(self, geometry: Geometry) -> Entries:
        cells, entries = geometry.record, super().pack(geometry)
        assert isinstance(cells, Cells)
        lines = {row if cells.labels is None else cells.labels[row]: line for row, line in cells.lines.items()}
        if lines:
            powers = range(max(line.polynomial.degree() for line in lines.values()) + 1)
            rows = [[line.lo, line.hi, *(line.polynomial[power] for power in powers)] for line in lines.values()]
            entries["lines"] = np.array(list(lines), dtype=np.int32)
            entries["levels"] = np.array(rows, dtype=object)
        return entries

    def unpack(self, archive: Archive) -> Cells:
        cells = super().unpack(archive)
        if "lines" not in archive:
            return cells
        labels = np.arange(len(cells.pairs)) if cells.labels is None else cells.labels
        boundaries = archive.array("lines", "indices", (None,))
        levels = archive.array("levels", "numbers", (len(boundaries), None))
        degree = levels.shape[1] - 3
        require(1 <= degree <= self.program.form.size, "the polynomial of a line has an impossible degree")
        require(np.isin(boundaries, labels), "a line is not among the boundaries")
        lines = dict(zip(boundaries.tolist(), map(_level, exact_array(levels, "levels")), strict=True))
        return replace(cells, lines={row: lines[label] for row, label in enumerate(labels.tolist()) if label in lines})


def _level(row: ExactArray) -> Root:
    lo, hi, *coefficients = map(rational, row)
    found = roots(fmpq_poly(coefficients).numer(), lo, hi) if lo <= hi else []
    require(len(found) == 1, "the interval of a line does not isolate a root")
    return found[0]
