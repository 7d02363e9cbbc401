"""A survey's rows as a CSV file that only grows, one whole line at a time, so that a kill costs at most a torn line.

After the columns that every survey has comes one for each further option of the family. Its fields are JSON, which
keeps the text "1" apart from the number, and None apart from an option that was not given. The number of walls is
kept in the same way, in a column that the first journals do not have.
"""

import csv
import io
import json
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from pathtrace.errors import InputError
from pathtrace.experiments.rows import COLUMNS, WALLS, Row

_READERS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(COLUMNS, int),
    **dict.fromkeys(("family", "problem", "domain", "digest"), str),
    "noise": float,
    "complete": {"True": True, "False": False}.__getitem__,
}


class Journal:
    """A file that is ready for `append`: begun if it is new, and rid of a torn last line. It held these `rows`."""

    def __init__(self, path: Path, options: Sequence[str]) -> None:
        content = path.read_bytes() if path.exists() else b""
        header = _line([*COLUMNS, *options, WALLS])
        if not (header.startswith(content) or content.startswith(_line(COLUMNS).rstrip())):
            raise InputError(f"{path} does not hold the rows of a survey: choose another name")
        whole = content[: content.rfind(b"\n") + 1]
        names, *lines = csv.reader((whole or header).decode(errors="replace").splitlines())
        self.path, self.options = path, names[len(COLUMNS) :]
        missing = set(options) - set(self.options)
        if missing:
            raise InputError(f"{path} was begun by a survey without the option {min(missing)}: choose another file")
        self.rows = [self._parse(fields, number) for number, fields in enumerate(lines, start=2)]
        with path.open("ab") as file:
            file.truncate(len(whole))
            file.write(b"" if whole else header)

    def append(self, row: Row) -> None:
        """Add a row, and return once it is on the disk."""
        given = {name: json.dumps(value) for name, value in row.options}
        if row.M_walls is not None:
            given[WALLS] = str(row.M_walls)
        with self.path.open("ab") as file:
            file.write(_line([*(getattr(row, name) for name in COLUMNS), *map(given.get, self.options)]))
            file.flush()
            os.fsync(file.fileno())

    def _parse(self, fields: list[str], number: int) -> Row:
        usual, further = fields[: len(COLUMNS)], fields[len(COLUMNS) :]
        try:
            values = [read(field) if field else None for read, field in zip(_READERS.values(), usual, strict=True)]
            given = {name: field for name, field in zip(self.options, further, strict=True) if field}
            walls = int(given.pop(WALLS)) if WALLS in given else None
            options = tuple((name, json.loads(field)) for name, field in given.items())
            hash(options)  # which a list or an object in a field would not allow
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"line {number} of {self.path} is damaged: delete it, and that instance is traced again"
            ) from None
        return Row(*values, options=options, M_walls=walls)  # type: ignore[arg-type]


def _line(fields: Iterable[object]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(fields)
    return text.getvalue().encode()
