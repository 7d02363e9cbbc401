"""NumPy's files: the header of an array, and a user's .npz or .json file of a problem's arguments."""

import json
import math
import zipfile
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import IO, NamedTuple

import numpy as np
from numpy.lib import format as npy

from pathtrace import limits
from pathtrace.arithmetic.rationals import Data
from pathtrace.errors import InputError, listing
from pathtrace.io.paths import reading


class Damage(Exception):
    """A file breaks its format. Its reader turns this into an `InputError` that names the file."""


class ArrayHeader(NamedTuple):
    shape: tuple[int, ...]
    is_by_columns: bool
    dtype: np.dtype[np.generic]


def array_header(file: IO[bytes], name: str) -> ArrayHeader:
    """What an .npy file says of its array. The file is left at the first entry."""
    try:
        read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        return ArrayHeader(*read(file))
    except (ValueError, TypeError, SyntaxError, TokenError, RecursionError):
        raise Damage(f"{name} is not an array") from None


def read_arrays(path: Path, needed: Sequence[str], optional: Sequence[str]) -> dict[str, Data]:
    """The arrays of an .npz file, which must have these names."""
    with reading(path):
        try:
            with zipfile.ZipFile(path) as archive:
                _check_sizes(archive)
            with np.load(path, allow_pickle=False) as loaded:
                arrays = dict(loaded)
        except InputError:
            raise
        except (Damage, zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError) as error:
            raise InputError(f"this is not a readable .npz file of numbers ({error})") from None
        _require_names(arrays, needed, optional, f"np.savez(file, {', '.join(f'{name}=...' for name in needed)})")
        names = arrays.get("names")
        if names is not None and (names.dtype.kind != "U" or names.shape != arrays.get("A", names).shape[1:]):
            raise InputError("names must hold one string for each column of A")
    return arrays


def read_json(path: Path, needed: Sequence[str], optional: Sequence[str]) -> dict[str, Data]:
    """The same from a JSON object, whose arrays are nested lists."""
    with reading(path):
        try:
            arrays = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
        except InputError:
            raise
        except (ValueError, RecursionError) as error:
            raise InputError(f"this is not a readable JSON file ({error})") from None
        example = "{" + ", ".join(f'"{name}": [...]' for name in needed) + "}"
        _require_names(arrays if isinstance(arrays, dict) else {}, needed, optional, example)
    return arrays


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    counts = Counter(name for name, _ in pairs)
    repeated = [name for name, count in counts.items() if count > 1]
    if repeated:
        raise InputError(f"{listing(repeated)} is given twice")
    return dict(pairs)


def _require_names(arrays: Mapping[str, object], needed: Sequence[str], optional: Sequence[str], example: str) -> None:
    if not set(needed) <= arrays.keys() <= {*needed, *optional}:
        named = listing(list(arrays)) or "nothing"
        raise InputError(f"the arrays are named {named}: save them as {example}, with any of {', '.join(optional)}")


def _check_sizes(archive: zipfile.ZipFile) -> None:
    """Go by the arrays' headers, so that nothing is allocated first."""
    total = 0
    for member in archive.namelist():
        name = member.removesuffix(".npy")
        with archive.open(member) as file:
            shape, _, dtype = array_header(file, name)
        total += math.prod(shape) * max(dtype.itemsize, 8)
        if total > limits.MAX_FILE_BYTES:
            raise InputError(f"the arrays take more than {limits.MAX_FILE_BYTES:,} bytes, which is the limit")
        check_shape(name, shape, is_signal="A.npy" not in archive.namelist())


def check_shape(name: str, shape: tuple[int, ...], *, is_signal: bool) -> None:
    """Refuse one of a problem's arrays that is past the limits."""
    if len(shape) == 2 and shape[1] > limits.MAX_COLUMNS:
        raise InputError(f"{name} has {shape[1]:,} columns, more than the limit of {limits.MAX_COLUMNS:,}")
    if is_signal and math.prod(shape[:1]) > limits.MAX_SIGNAL_POINTS:
        raise InputError(f"{name} has {shape[0]:,} points, more than the limit of {limits.MAX_SIGNAL_POINTS:,}")
