"""What is checked of a path before it is read or written, and writing a file whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pathtrace import limits
from pathtrace.errors import InputError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Refuse a file that is too large, and name the file in any error."""
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise InputError("this is not a regular file")
        if size > limits.MAX_FILE_BYTES:
            raise InputError(f"the file has {size:,} bytes, and the limit is {limits.MAX_FILE_BYTES:,}")
        yield
    except InputError as error:
        raise error.within(f"{path}: ") from None


def require_replaceable(path: Path) -> None:
    """Refuse a path at which `replacing` would fail, since that needs a second file in the same folder."""
    try_writing(_draft(path), f"cannot save to {path}: its folder cannot be written")


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is complete."""
    target = path.resolve()
    draft = _draft(path)
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _draft(path: Path) -> Path:
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"cannot save to {path}: it is not a regular file")
    if not target.parent.is_dir():
        raise InputError(f"cannot save to {path}: there is no folder {path.parent}")
    return target.with_name(f".pathtrace-{uuid.uuid4().hex}.tmp")


def try_writing(path: Path, fault: str) -> None:
    """Refuse, with these words, a file that cannot be written. Permissions say nothing of a read-only disk."""
    try:
        if path.exists():
            path.open("ab").close()
        else:
            path.touch(exist_ok=False)
            path.unlink()
    except OSError as error:
        raise InputError(f"{fault}: {error.strerror}") from None
