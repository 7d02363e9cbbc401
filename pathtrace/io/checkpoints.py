"""The state of a count, as a JSON file that is replaced whole. docs/files.md describes it."""

import base64
import hashlib
import json
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.enumeration.records import Counted
from pathtrace.errors import InputError
from pathtrace.io.paths import reading, replacing, require_replaceable

_FORMAT, _VERSION = "pathtrace count", 1


class Checkpoint:
    """What the file held: the `progress` of a search, or the `result` of a finished one. No path keeps nothing."""

    def __init__(self, path: Path | None, digests: Callable[[], Iterator[str]]) -> None:
        """Each of the `digests` tells the problem and the domain from all others. The first is written."""
        self.progress: tuple[Counted, IntArray] | None = None
        self.result: list[int] | None = None
        self._path, self._digests = path, digests
        if path is not None:
            require_replaceable(path)
            self._head = {"format": _FORMAT, "version": _VERSION, "digest": next(digests())}
        if path is not None and path.exists() and path.stat().st_size:
            with reading(path):
                self._read(path.read_bytes())

    def update(self, counted: Counted, stack: IntArray) -> None:
        if self._path is not None:
            self._write(self._path, {"counts": counted[:3], "names": _packed(counted.names), "stack": _packed(stack)})

    def finish(self, result: list[int]) -> None:
        if self._path is not None:
            self._write(self._path, {"result": list(map(int, result))})

    def _write(self, path: Path, state: dict[str, object]) -> None:
        with replacing(path) as file:
            file.write(json.dumps(self._head | {"state": state, "checksum": _checksum(state)}).encode())

    def _read(self, content: bytes) -> None:
        try:
            saved = json.loads(content)
            is_ours, state = saved["format"] == _FORMAT, saved["state"]
        except (ValueError, KeyError, TypeError, RecursionError):
            is_ours = False
        if not is_ours:
            raise InputError("this is not the checkpoint of a count: choose another name")
        if saved.get("version") != _VERSION:
            raise InputError("this checkpoint is from a newer version of pathtrace")
        if saved.get("digest") not in self._digests():
            raise InputError("this is the checkpoint of another problem or another domain: choose another name")
        if saved.get("checksum") != _checksum(state):
            raise InputError("this checkpoint is damaged: delete it, and the count starts again")
        if "result" in state:
            self.result = state["result"]
        else:
            self.progress = Counted._make([*state["counts"], _unpacked(state["names"])]), _unpacked(state["stack"])


def _checksum(state: object) -> str:
    return hashlib.sha256(json.dumps(state).encode()).hexdigest()


def _packed(rows: IntArray) -> dict[str, Any]:
    return {"width": rows.shape[1], "rows": base64.b64encode(zlib.compress(rows.tobytes(), 1)).decode()}


def _unpacked(table: dict[str, Any]) -> IntArray:
    return np.frombuffer(zlib.decompress(base64.b64decode(table["rows"])), np.int8).reshape(-1, table["width"]).copy()
