"""How an engine's record becomes the entries of a file, and the checks that all codecs make on loading."""

from abc import ABC, abstractmethod

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, IntArray
from pathtrace.arithmetic.rationals import integers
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


def are_all(indices: IntArray, count: int) -> bool:
    return np.array_equal(np.unique(indices), range(count))


def read_integers(archive: Archive, name: str, width: int) -> BigIntArray:
    values = archive.array(name, "numbers", (None, width))
    require(values.dtype == object, f"{name} should hold integers, as text")
    numerators, denominator = integers(values)
    require(denominator == 1, f"{name} should hold integers, as text")
    return numerators


def read_pairs(archive: Archive, region_count: int) -> IntArray:
    """The pairs of adjacent regions."""
    pairs = archive.array("pairs", "indices", (None, 2))
    require(region_count > 0, "it has no regions")
    require(is_index(pairs, region_count), "a pair names a region that is not there")
    require(pairs[:, 0] < pairs[:, 1], "a pair is not in increasing order")
    return pairs
