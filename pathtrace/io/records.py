"""The engines' records, as the arrays of a file. docs/files.md defines them.

An exact record holds only statements that the verifier can prove: patterns, which pairs of regions meet on which
boundary, and where knots and lines α₂ = const lie. What else a geometry needs is derived on loading, so the engines
can change while the format does not.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq_poly

from pathtrace.arithmetic.algebraic import Root, rational, roots
from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import exact_array, nearest_float
from pathtrace.certify.knots import stored_radius
from pathtrace.engines.continuation.tracer import GroupAtlas
from pathtrace.enumeration.records import Cells, Path
from pathtrace.errors import InputError
from pathtrace.frames.frame import Frame
from pathtrace.geometry.groups import ActiveGroups
from pathtrace.geometry.pieces import Pieces
from pathtrace.geometry.tiles import Tiles
from pathtrace.io.archive import Archive
from pathtrace.io.arrays import Damage
from pathtrace.programs.slacks import slacks_of

# A stored knot is known to this fraction of its size, so that a wide radius cannot excuse a wrong one.
_WIDEST_RADIUS = Fraction(1, 2**20)
_PAIRS_AT_ONCE = 2**16


class Codec(NamedTuple):
    """`pack` gives a geometry's record as named arrays and entries of the header. `unpack` checks and rebuilds it."""

    pack: Callable[[Any], dict[str, Any]]
    unpack: Callable[[Archive, Frame], Any]


def _path_arrays(geometry: Pieces) -> dict[str, Any]:
    path, anchor = geometry.record, "lo" if geometry.origin == geometry.frame.lo[0] else "hi"
    knots, radii = path.knots.astype(float), stored_radius(path.knots, path.radii)
    for knot in np.flatnonzero(~(np.isfinite(radii) & (radii <= _widest_radii(knots)))).tolist():
        knots[knot] = float(geometry.exact_knot(knot).minus(geometry.origin))
        radii[knot] = math.ulp(knots[knot])
    if not np.isfinite(knots).all():
        raise InputError("a knot is beyond the range of floats: trace a Segment, whose t runs from 0 to 1")
    at = np.repeat(np.arange(len(knots), dtype=np.int32), np.diff(path.starts))
    changes = np.stack([at, path.entries, path.changes], axis=1, dtype=np.int32)
    first = path.first[: geometry.problem.pattern_size].astype(np.int8)
    return {"anchor": anchor, "first": first, "changes": changes, "knots": knots, "radii": radii}


def _widest_radii(sizes: Array) -> Array:
    return np.maximum(float(_WIDEST_RADIUS) * np.abs(sizes), math.ulp(0))


def _cell_arrays(geometry: Tiles) -> dict[str, Array]:
    cells, size = geometry.record, geometry.problem.pattern_size
    arrays = {"patterns": cells.patterns[:, :size], "pairs": np.sort(cells.pairs, axis=1).astype(np.int32, copy=False)}
    if cells.labels is not None:
        arrays["boundaries"] = cells.labels.astype(np.int32)
    if lines := {row if cells.labels is None else cells.labels[row]: line for row, line in cells.lines.items()}:
        length = max(line.polynomial.degree() for line in lines.values()) + 1
        rows = [[line.lo, line.hi, *(line.polynomial[power] for power in range(length))] for line in lines.values()]
        arrays |= {"lines": np.array(list(lines), dtype=np.int32), "levels": np.array(rows, dtype=object)}
    return arrays


def _path(archive: Archive, frame: Frame) -> Path:
    size, anchor = frame.problem.pattern_size, archive.choice("anchor", {"lo": frame.lo[0], "hi": frame.hi[0]})
    first, knots = _patterns(archive, "first", (size,), frame), archive.array("knots", "floats", (None,))
    radii = archive.array("radii", "floats", knots.shape)
    widest = _widest_radii(knots)
    if archive.field("version", int) == 1:
        widest = np.maximum(widest, nearest_float(_WIDEST_RADIUS * (frame.hi[0] - frame.lo[0])))
    _require(np.isfinite(knots) & (radii >= 0) & (radii <= widest), "a knot or its radius is not valid")
    at, entries, changes = archive.array("changes", "indices", (None, 3)).T
    _require(_is_index(at, len(knots)) & _is_index(entries, size), "a change is outside the path")
    _require(at[1:] >= at[:-1], "the changes are out of order")
    _require(_is_sign(_signs_after(first, entries, changes)), "a change leads to something other than a sign")
    events = np.searchsorted(at, np.arange(len(knots) + 1)), entries.astype(int), changes.astype(np.int8)
    return Path(first, *events, anchor, knots.copy(), radii.copy())


def _signs_after(first: Array, entries: Array, changes: Array) -> Array:
    """The value of an entry after each of its changes, entry by entry."""
    order = np.argsort(entries, kind="stable")
    entries, totals = entries[order], np.concatenate([[0], np.cumsum(changes[order])])
    return first[entries] + totals[1:] - totals[np.searchsorted(entries, entries)]


def _recurring_path(archive: Archive, frame: Frame) -> Path:
    path, seen = _path(archive, frame), dict[bytes, int]()
    regions = [seen.setdefault(path.pattern(piece).tobytes(), len(seen)) for piece in range(len(path.knots) + 1)]
    return replace(path, regions=np.array(regions))


def _pairs(archive: Archive, region_count: int) -> Array:
    pairs = archive.array("pairs", "indices", (None, 2))
    _require(region_count > 0, "it has no regions")
    _require(_is_index(pairs, region_count), "a pair names a region that is not there")
    _require(pairs[:, 0] < pairs[:, 1], "a pair is not in increasing order")
    return pairs


def _cells(archive: Archive, frame: Frame) -> Cells:
    patterns = _patterns(archive, "patterns", (None, frame.problem.pattern_size), frame)
    pairs = _pairs(archive, len(patterns))
    labels = None
    if "boundaries" in archive and len(pairs):
        labels = archive.array("boundaries", "indices", (len(pairs),))
        _require((used := np.unique(labels)) == np.arange(len(used)), "the boundaries are not numbered from 0")
    return Cells(patterns, *_contacts(patterns, pairs), labels)


def _contacts(patterns: Array, pairs: Array) -> tuple[Array, Array]:
    """Put first in each pair a region with a sign that the other lacks. That entry's slack vanishes between them."""
    pairs, slacks = pairs.copy(), np.empty(len(pairs), dtype=np.int32)
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        batch = pairs[start : start + _PAIRS_AT_ONCE]
        first, second = patterns[batch[:, 0]], patterns[batch[:, 1]]
        entries = np.argmax(first != second, axis=1)
        backwards = first[np.arange(len(batch)), entries] == 0
        batch[backwards], slacks[start : start + len(batch)] = batch[backwards, ::-1], slacks_of(entries)[0]
    return pairs, slacks


def _cells_and_lines(archive: Archive, frame: Frame) -> Cells:
    cells = _cells(archive, frame)
    if "lines" not in archive:
        return cells
    labels = np.arange(len(cells.pairs)) if cells.labels is None else cells.labels
    boundaries = archive.array("lines", "indices", (None,))
    levels = archive.array("levels", "numbers", (len(boundaries), None))
    _require(4 <= levels.shape[1] <= frame.program.form.size + 3, "the polynomial of a line has an impossible degree")
    _require(np.isin(boundaries, labels), "a line is not among the boundaries")
    lines = dict(zip(boundaries.tolist(), map(_level, exact_array(levels, "levels")), strict=True))
    return replace(cells, lines={row: lines[label] for row, label in enumerate(labels.tolist()) if label in lines})


def _level(row: Array) -> Root:
    lo, hi, *coefficients = map(rational, row)
    found = roots(fmpq_poly(coefficients).numer(), lo, hi) if lo <= hi else []
    _require(len(found) == 1, "the interval of a line does not isolate a root")
    return found[0]


def _group_arrays(geometry: ActiveGroups) -> dict[str, Array]:
    atlas = geometry.record
    lengths, corners = list(map(len, atlas.lines)), np.concatenate([np.zeros((0, 2)), *atlas.lines])
    indices = {"pairs": atlas.pairs, "pieces": atlas.pieces, "owners": atlas.owners, "lengths": lengths}
    arrays = {"patterns": atlas.patterns, "points": atlas.points, "breaks": atlas.breaks, "corners": corners}
    return arrays | {name: np.asarray(values, dtype=np.int32) for name, values in indices.items()}


def _groups(archive: Archive, frame: Frame) -> GroupAtlas:
    patterns = archive.array("patterns", "signs", (None, frame.size))
    points, pairs = archive.array("points", "floats", (len(patterns), frame.dimension)), _pairs(archive, len(patterns))
    breaks, owners = archive.array("breaks", "floats", (None,)), archive.array("owners", "indices", (None,))
    pieces = archive.array("pieces", "indices", (max(len(breaks) - 1, 1) if frame.dimension == 1 else 0,))
    lengths = archive.array("lengths", "indices", owners.shape)
    corners = archive.array("corners", "floats", (int(lengths.sum()), 2))
    _require(_is_index(patterns, 2), "patterns holds something other than 0 and 1")
    _require(_is_index(pieces, len(patterns)), "a piece names a region that is not there")
    _require(lengths > 0, "a line has no corners")
    _require(np.isfinite(np.concatenate([points.ravel(), breaks, corners.ravel()])), "a place is not finite")
    return GroupAtlas(patterns, points, pairs, breaks, pieces, np.split(corners, np.cumsum(lengths))[:-1], owners)


def _patterns(archive: Archive, name: str, shape: tuple[int | None, ...], frame: Frame) -> Array:
    """Patterns, with zeros for the entries that the engines' form adds."""
    patterns = archive.array(name, "signs", shape)
    _require(_is_sign(patterns), f"{name} holds something other than signs")
    padded = np.zeros((*patterns.shape[:-1], frame.program.form.size), dtype=np.int8)
    padded[..., : patterns.shape[-1]] = patterns
    return padded


def _is_sign(values: Array) -> Array:
    return (values >= -1) & (values <= 1)


def _is_index(values: Array, count: int) -> Array:
    return (values >= 0) & (values < count)


def _require(conditions: Any, otherwise: str) -> None:
    if not np.all(conditions):
        raise Damage(otherwise)


PATH, RECURRING_PATH = Codec(_path_arrays, _path), Codec(_path_arrays, _recurring_path)
CELLS, CELLS_AND_LINES = Codec(_cell_arrays, _cells), Codec(_cell_arrays, _cells_and_lines)
GROUPS = Codec(_group_arrays, _groups)
