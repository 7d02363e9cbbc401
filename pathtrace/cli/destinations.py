"""The files that a command is told to write."""

import os
from pathlib import Path

from pathtrace.errors import InputError
from pathtrace.io.paths import try_writing


def check_output(path: Path | None, role: str, *others: Path | None) -> None:
    """Refuse, before any long work, a place where the result could not be written or would replace another file."""
    if path is None:
        return
    target = Path(os.path.realpath(path))
    if path.is_dir():
        raise InputError(f"{role} {path} is a folder: give a file's name")
    if not path.parent.is_dir():
        raise InputError(f"{role} {path}: there is no folder {path.parent}")
    if any(other is not None and target == Path(os.path.realpath(other)) for other in others):
        raise InputError(f"{role} {path} would overwrite another file of this command: choose another name")
    if path.is_file() or not path.exists():  # a pipe or a device is left alone
        try_writing(target, f"{role} {path} cannot be written")
