"""How an engine's record becomes the entries of a file, and the checks that all codecs make on loading."""

from abc import ABC, abstractmethod

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, IntArray
from pathtrace.enumeration.records import Record
from pathtrace.geometry.base import Geometry
from pathtrace.io.archive import Archive, Entries
from pathtrace.io.arrays import Damage


class Codec(ABC):
    """For the records of one program. docs/files.md defines the entries."""

    @abstractmethod
    def pack(self, geometry: Geometry) -> Entries:
        """The geometry's record, as named arrays and entries of the header."""

    @abstractmethod
    def unpack(self, archive: Archive) -> Record:
        """The record again. It raises `Damage` unless the entries are well formed, but does not prove them true."""


def require(conditions: BoolArray | np.bool_ | bool, otherwise: str) -> None:
    if not np.all(conditions):
        raise Damage(otherwise)


def is_sign(values: IntArray) -> BoolArray:
    return (values >= -1) & (values <= 1)


def is_index(values: IntArray, count: int) -> BoolArray:
    return (values >= 0) & (values < count)


def read_pairs(archive: Archive, region_count: int) -> IntArray:
    """The pairs of adjacent regions."""
    pairs = archive.array("pairs", "indices", (None, 2))
    require(region_count > 0, "it has no regions")
    require(is_index(pairs, region_count), "a pair names a region that is not there")
    require(pairs[:, 0] < pairs[:, 1], "a pair is not in increasing order")
    return pairs
