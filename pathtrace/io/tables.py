"""Reading columns of numbers and of text from tables as people save them. No cell is dropped, filled in or guessed."""

import csv
import logging
import re
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.errors import InputError
from pathtrace.io.cells import ColumnReader
from pathtrace.io.paths import reading
from pathtrace.io.table_headers import Header, find_header, records
from pathtrace.limits import MAX_FILE_BYTES

_log = logging.getLogger(__name__)
_HEAD_LINES = 200
_HEAD_CHARACTERS = 2**22
_CHUNK_CELLS = 2**18
_SUMMARY = re.compile(r"\s*((grand |sub)?totals?|sum|summe|gesamt|somme|mean|average)\s*:?\s*", re.IGNORECASE)
_strip: Any = np.frompyfunc(str.strip, 2, 1)


@dataclass(frozen=True)
class TableFormat:
    """What a table may leave open."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    names: str | None = None
    skip_rows: int = 0
    skip_blank_rows: bool = False

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes . or , but not {self.decimal!r}")
        if self.separator is not None and not re.fullmatch(r'[^"\r\n\x80-\U0010ffff]', self.separator):
            raise InputError(f"--sep takes one ASCII character, tab or space, but not {self.sep!r}")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise InputError(f"--encoding {self.encoding} names no known encoding") from None

    @property
    def separator(self) -> str | None:
        return None if self.sep is None else {"tab": "\t", r"\t": "\t", "space": " "}.get(self.sep, self.sep)


@dataclass(frozen=True)
class Choice:
    """The columns to read, by their places in the header.

    Those in `text` are read as text. Those in `either` are, if they hold no number. With `keeps_gaps`, a missing value
    is no error.
    """

    places: list[int]
    text: Collection[int] = ()
    either: Collection[int] = ()
    keeps_gaps: bool = False


@dataclass(frozen=True)
class Table:
    """The chosen columns, each of floats or of strings, with the rows' numbers in the file, and where the gaps are."""

    names: list[str]
    columns: list[Array]
    rows: Array
    gaps: Array

    @property
    def is_incomplete(self) -> Array:
        """Which rows have a gap."""
        return np.count_nonzero(self.gaps, axis=1) > 0


def read_table(
    path: Path, key: str, choose: Callable[[list[str]], Choice], form: TableFormat, max_rows: int | None = None
) -> Table:
    """The columns that `choose` picks from the header, which is the row that holds `key`."""
    with reading(path), _decoding():
        names = None if form.names is None else [name.strip() for name in form.names.split(",")]
        header = find_header(_head(path, form), key, separator=form.separator, names=names)
        header = replace(header, first_row=header.first_row + form.skip_rows)
        choice = choose(header.names)
        cells = ColumnReader(header, choice.places, choice.text, choice.either, form.decimal, choice.keeps_gaps)
        for rows, block in _filled_rows(path, header, form, choice.keeps_gaps):
            if max_rows is not None and cells.count + len(rows) > max_rows:
                raise InputError(f"the signal has more than {max_rows:,} points, which is the limit")
            cells.add(rows, block)
        table = Table([header.names[place] for place in choice.places], *cells.columns())
    if header.titles:
        _log.info(f"{path}: the header is row {header.first_row}; what is above it is left out")
    if not header.names[0]:
        _log.info(f"{path}: the first column has no name; it is taken as row labels, and left out")
    return table


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(
            "this is not text in the expected encoding. Save it as CSV in UTF-8, or name its encoding with "
            "--encoding (Windows programs write cp1252 or utf-16)"
        ) from None


def _head(path: Path, form: TableFormat) -> list[str]:
    with path.open(encoding=form.encoding) as file:
        _skip(file, form.skip_rows)
        text = file.read(_HEAD_CHARACTERS)
        lines = text.removeprefix("\ufeff").split("\n")
        # Those of UTF-16 and of binary files show at once. A later one is reported with its line.
        if "\0" in "".join(lines[:2]):
            raise UnicodeError
        if len(lines) > 1 and file.read(1):
            lines.pop()  # it was cut short
    return lines[:_HEAD_LINES]


def _skip(file: TextIO, count: int) -> None:
    deque(islice(file, count), maxlen=0)


def _chunks(path: Path, header: Header, encoding: str, keep_quotes: bool) -> Iterator[Array]:
    """The cells below the header, as strings, in rows of one width."""
    width, count = header.widest, header.first_row
    with path.open(encoding=encoding) as file, _cells_of_any_length():
        if file.read(1) != "\ufeff":
            file.seek(0)
        _skip(file, header.first_row)
        # A blank line at the end comes out as a row of its own, unless it falls inside a quotation.
        rows = records(chain(_text_lines(file, count), ["\n"]), header.separator, keep_quotes=keep_quotes)
        held = [next(rows)]
        while fresh := list(islice(rows, max(1, _CHUNK_CELLS // width))):
            chunk, held = held + fresh[:-1], fresh[-1:]
            if set(map(len, chunk)) != {width}:
                chunk = [_fitted(row, width, number) for number, row in enumerate(chunk, count + 1)]
            count += len(chunk)
            yield np.array(chunk, dtype=object)
    if any(held[0]):
        raise InputError(f"a quotation mark is opened in row {count + 1} and never closed")


@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    previous = csv.field_size_limit(MAX_FILE_BYTES - 1)
    try:
        yield
    finally:
        csv.field_size_limit(previous)


def _text_lines(file: TextIO, skipped: int) -> Iterator[str]:
    for number, line in enumerate(file, skipped + 1):
        if "\0" in line:
            raise InputError(f"line {number} holds a NUL byte, so the file is damaged or is not text")
        yield line


def _fitted(row: list[str], width: int, number: int) -> list[str]:
    """The row with empty cells added to its end, or taken from it."""
    if any(map(str.strip, row[width:])):
        raise InputError(f"row {number} has more cells than the header has names")
    return row[:width] + [""] * (width - len(row))


def _filled_rows(path: Path, header: Header, form: TableFormat, keeps_gaps: bool) -> Iterator[tuple[Array, Array]]:
    """The rows that are not blank, with their numbers in the file. A lone column's inner blank rows may be kept."""
    # A lone column writes a missing value as a blank row or as "", which can be told apart only with its quotes on.
    lone = len(header.names) == 1 and not form.skip_blank_rows
    keep_quotes = lone and header.separator == "\t"
    start, last_row, last_cells = header.first_row + 1, header.first_row, []
    for cells in _chunks(path, header, form.encoding, keep_quotes):
        filled = _strip(cells, None) != ""
        kept = filled.any(axis=1)
        rows, start = start + np.flatnonzero(kept), start + len(cells)
        if not len(rows):
            continue
        cells = _strip(cells[kept], '" ') if keep_quotes else cells[kept]
        _refuse_unnamed(rows, cells, filled[kept], header)
        if lone and keeps_gaps:
            whole = np.full((rows[-1] - last_row, cells.shape[1]), "", dtype=object)
            whole[rows - last_row - 1] = cells
            rows, cells = np.arange(last_row + 1, rows[-1] + 1), whole
        elif lone:
            _refuse_gaps(np.append(last_row, rows))
        last_row, last_cells = rows[-1], cells[-1].tolist()
        yield rows, cells
    if label := next(filter(_SUMMARY.fullmatch, last_cells), None):
        raise InputError(f"row {last_row} is labelled {label!r}: remove it, or rename it if it is an observation")


def _refuse_unnamed(rows: Array, cells: Array, filled: Array, header: Header) -> None:
    """Only row labels may go without a name. Anywhere else, the row's cells may have slipped."""
    unnamed = np.ones(cells.shape[1], dtype=bool)
    unnamed[[0, *(place for place, name in enumerate(header.names) if name)]] = False
    if len(strays := np.argwhere(filled & unnamed)):
        row, place = strays[0]
        advice = ", or, if commas are decimal marks, quote the numbers" if header.separator == "," else ""
        raise InputError(
            f"row {rows[row]} has {cells[row, place][:40]!r} in column {place + 1}, which the header does not name: "
            f"name that column{advice}"
        )


def _refuse_gaps(rows: Array) -> None:
    if len(gaps := np.flatnonzero(np.diff(rows) > 1)):
        raise InputError(
            f"row {rows[gaps[0]] + 1} is blank, which in a table of one column may be a missing value: "
            "fill it in, or pass --skip-blank-rows"
        )
