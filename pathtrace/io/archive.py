"""Files of plain data: an uncompressed ZIP archive of one JSON header and named `.npy` arrays.

docs/files.md defines the format. Nothing in a file is executed, and since nothing is compressed, no array can
be larger than the file. Rationals that are not floats are stored as text.
"""

import json
import math
import os
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Literal, TypeVar, overload

import numpy as np
from flint import fmpq, fmpz
from numpy.lib import format as npy
from numpy.typing import NDArray

from pathtrace import limits
from pathtrace.arithmetic.arrays import ExactArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.rationals import fraction
from pathtrace.errors import InputError
from pathtrace.io.arrays import Damage, array_header
from pathtrace.io.paths import replacing

FORMAT = "pathtrace partition"
VERSION = 2

Entries = dict[str, object]
"""What a file holds, by name: arrays, and values that JSON can hold."""

_Value = TypeVar("_Value")
Shape = tuple[int | None, ...]

_HEADER = "pathtrace.json"
_MAX_HEADER_BYTES = 2**24
_RATIONAL = re.compile(rb"(-?[0-9]+)(?:/(0*[1-9][0-9]*))?")
_TYPES = {"numbers": ("<f8", "|S"), "floats": ("<f8",), "indices": ("<i4",), "signs": ("|i1",)}


def write(path: str | os.PathLike[str], entries: Entries) -> None:
    """Write a file whole, or leave what was there before. Entries that are not arrays go into the header."""
    arrays = {name: value for name, value in entries.items() if isinstance(value, np.ndarray)}
    header = {name: value for name, value in entries.items() if name not in arrays}
    try:
        text = json.dumps({"format": FORMAT, "version": VERSION, **header, "arrays": list(arrays)}, indent=1)
    except TypeError as error:
        raise InputError(f"cannot save to {path}: labels must be numbers or strings: {error}") from None
    _require_size(f"the header of {path} would take", len(text), _MAX_HEADER_BYTES)
    with replacing(Path(path)) as file:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_HEADER), text)
            for name, array in arrays.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    npy.write_array(member, _portable(array), version=(1, 0), allow_pickle=False)
        _require_size(f"{path} would take", file.tell(), limits.MAX_FILE_BYTES)


def _portable(array: NDArray[np.generic]) -> NDArray[np.generic]:
    if array.dtype == object:
        # FLINT prints integers of any length, which Python refuses to do.
        texts = [str(fmpq(*fraction(entry).as_integer_ratio())) for entry in array.ravel()]
        return np.array(texts, dtype=bytes).reshape(array.shape)
    return np.asarray(array, dtype=array.dtype.newbyteorder("<"), order="C")


class Archive:
    """An open file. An array is read only once its type and shape have been checked."""

    def __init__(self, archive: zipfile.ZipFile, header: Entries) -> None:
        self._archive, self._header = archive, header
        # The index of a ZIP file has no checksum, so without this an optional array could vanish unnoticed.
        for name in self.field("arrays", list):
            if name not in self:
                raise Damage(f"{name} is missing")

    def __contains__(self, name: str) -> bool:
        return f"{name}.npy" in self._archive.namelist()

    def optional(self, name: str) -> object:
        """An entry of the header, or None."""
        return self._header.get(name)

    def field(self, name: str, kind: type[_Value]) -> _Value:
        """An entry of the header, which must be an instance of `kind`."""
        if not isinstance(value := self._header.get(name), kind):
            raise Damage(f"the header's {name!r} is missing or of the wrong type")
        return value

    def choice(self, name: str, choices: Mapping[str, _Value]) -> _Value:
        """What an entry of the header names among the choices."""
        if (chosen := self.field(name, str)) not in choices:
            raise Damage(f"its {name} is none of {', '.join(choices)}")
        return choices[chosen]

    def shape(self, name: str) -> tuple[int, ...]:
        """The shape of an array, without reading it."""
        with self._open(name) as (_, shape, _):
            return shape

    @overload
    def array(self, name: str, kind: Literal["indices", "signs"], shape: Shape | None = None) -> IntArray: ...
    @overload
    def array(self, name: str, kind: Literal["floats"], shape: Shape | None = None) -> FloatArray: ...
    @overload
    def array(self, name: str, kind: Literal["numbers"], shape: Shape | None = None) -> ExactArray: ...
    def array(self, name: str, kind: str, shape: Shape | None = None) -> IntArray | ExactArray:
        """An array of numbers, floats, indices or signs. In `shape`, None stands for any length."""
        with self._open(name) as (member, found, dtype):
            if not dtype.str.startswith(_TYPES[kind]):
                raise Damage(f"{name} should hold {kind}, not {dtype}")
            if shape is not None and not _fits(found, shape):
                raise Damage(f"{name} has shape {found}, which does not fit the rest")
            array = np.frombuffer(member.read(), dtype).reshape(found)
        return _rationals(array, name) if dtype.kind == "S" else array

    @contextmanager
    def _open(self, name: str) -> Iterator[tuple[IO[bytes], tuple[int, ...], np.dtype[Any]]]:
        if name not in self:
            raise Damage(f"{name} is missing")
        entry = self._archive.getinfo(f"{name}.npy")
        with self._archive.open(entry) as member:
            shape, by_columns, dtype = array_header(member, name)
            if by_columns or not dtype.itemsize or len(shape) > 2 or min(shape, default=0) < 0:
                raise Damage(f"{name} is not an array of the format")
            if math.prod(shape) * dtype.itemsize != entry.file_size - member.tell():
                raise Damage(f"{name} claims the shape {shape}, but holds {entry.file_size:,} bytes")
            yield member, shape, dtype


def _fits(found: tuple[int, ...], wanted: Shape) -> bool:
    return len(found) == len(wanted) and all(length in (None, got) for got, length in zip(found, wanted, strict=True))


def _rationals(texts: NDArray[np.bytes_], name: str) -> RationalArray:
    values = np.empty(texts.shape, dtype=object)
    for place, text in np.ndenumerate(texts):
        if not (match := _RATIONAL.fullmatch(text)):
            raise Damage(f"{name} holds text that is not a rational number")
        values[place] = fraction(fmpq(*(fmpz(part.decode()) for part in match.groups(b"1"))))
    return values


@contextmanager
def read(path: str | os.PathLike[str]) -> Iterator[Archive]:
    """Open a file. Whatever is found wrong with it, here or by the caller, is raised as an `InputError`."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        _require_size(f"{path} takes", size, limits.MAX_FILE_BYTES)
        start = file.read(30 + len(_HEADER))
        try:
            with _as_zip(file, start, path) as archive:
                header = _header(archive, path)
                _require_plain(archive, size)
                yield Archive(archive, header)
        except (Damage, zipfile.BadZipFile, EOFError, NotImplementedError, UnicodeError) as error:
            raise InputError(f"{path} is damaged: {str(error) or 'it ends too soon'}") from None


def _as_zip(file: IO[bytes], start: bytes, path: object) -> zipfile.ZipFile:
    if zipfile.is_zipfile(file):
        return zipfile.ZipFile(file)
    # The first member's name is at offset 30, and the index that makes a ZIP file readable is at the end.
    if start.startswith(b"PK") and _HEADER.encode().startswith(start[30:]):
        raise InputError(f"{path} is truncated: the end of the file is missing")
    raise _foreign(path) if start else InputError(f"{path} is empty")


def _require_plain(archive: zipfile.ZipFile, size: int) -> None:
    if (claimed := sum(entry.file_size for entry in archive.infolist())) > size:
        raise Damage(f"it claims to hold {claimed:,} bytes, but has only {size:,}")
    for entry in archive.infolist():
        _require_stored(entry)


def _require_stored(entry: zipfile.ZipInfo) -> None:
    if entry.compress_type != zipfile.ZIP_STORED or entry.flag_bits & 1:
        raise Damage(f"{entry.filename!r} is compressed or encrypted")
    if entry.compress_size != entry.file_size or not 0 <= entry.header_offset <= limits.MAX_FILE_BYTES:
        raise Damage(f"the index is wrong about {entry.filename!r}")


def _header(archive: zipfile.ZipFile, path: object) -> Entries:
    if _HEADER not in archive.namelist():
        raise _foreign(path)
    _require_size(f"the header of {path} takes", archive.getinfo(_HEADER).file_size, _MAX_HEADER_BYTES)
    _require_stored(archive.getinfo(_HEADER))
    try:
        header = json.loads(archive.read(_HEADER))
    except (ValueError, RecursionError):
        raise Damage("its header is not JSON") from None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise _foreign(path)
    if type(version := header.get("version")) is not int or version < 1:
        raise Damage("its header has no version")
    if version > VERSION:
        raise InputError(
            f"{path} is in version {version} of the format, and this is version {VERSION}: upgrade pathtrace"
        )
    return header


def _foreign(path: object) -> InputError:
    return InputError(f"{path} is not a saved partition: make one with part.save or pathtrace trace --save")


def _require_size(subject: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{subject} {size:,} bytes, more than the limit of {limit:,}")
