"""The numerical map of a group lasso, as the arrays of a file."""

from dataclasses import dataclass

import numpy as np

from pathtrace.enumeration.records import GroupMap
from pathtrace.geometry.base import Geometry
from pathtrace.io.archive import Archive, Entries
from pathtrace.io.codec import Codec, is_index, read_pairs, require
from pathtrace.programs.groups import GroupProgram


@dataclass
class GroupCodec(Codec):
    program: GroupProgram

    def pack(self, geometry: Geometry) -> Entries:
        found = geometry.record
        assert isinstance(found, GroupMap)
        return {
            "patterns": found.patterns,
            "points": found.points,
            "breaks": found.breaks,
            "corners": np.concatenate([np.zeros((0, 2)), *found.lines]),
            "pairs": found.pairs.astype(np.int32),
            "pieces": found.pieces.astype(np.int32),
            "owners": found.owners.astype(np.int32),
            "lengths": np.array(list(map(len, found.lines)), dtype=np.int32),
        }

    def unpack(self, archive: Archive) -> GroupMap:
        dimension = self.program.dimension
        patterns = archive.array("patterns", "signs", (None, self.program.weights.shape[1]))
        points = archive.array("points", "floats", (len(patterns), dimension))
        pairs = read_pairs(archive, len(patterns))
        breaks = archive.array("breaks", "floats", (None,))
        owners = archive.array("owners", "indices", (None,))
        pieces = archive.array("pieces", "indices", (max(len(breaks) - 1, 1) if dimension == 1 else 0,))
        lengths = archive.array("lengths", "indices", owners.shape)
        corners = archive.array("corners", "floats", (int(lengths.sum()), 2))
        require(is_index(patterns, 2), "patterns holds something other than 0 and 1")
        require(is_index(pieces, len(patterns)), "a piece names a region that is not there")
        require(lengths > 0, "a line has no corners")
        require(np.isfinite(np.concatenate([points.ravel(), breaks, corners.ravel()])), "a place is not finite")
        lines = np.split(corners, np.cumsum(lengths))[:-1]
        return GroupMap(patterns, points, pairs, breaks, pieces, lines, owners)
