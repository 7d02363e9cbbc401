"""Reading columns of numbers and of text from tables as people save them. No field is dropped, filled in or guessed."""

import csv
import logging
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, IntArray
from pathtrace.errors import DECIMAL, ENCODING, SEPARATOR, SKIP_BLANK_ROWS, InputError
from pathtrace.io.fields import Choice, Column, ColumnReader, mapped
from pathtrace.io.numerals import FieldArray
from pathtrace.io.paths import reading
from pathtrace.io.table_headers import Header, find_header, records
from pathtrace.limits import MAX_FILE_BYTES

_log = logging.getLogger(__name__)
_HEAD_LINES = 200
_HEAD_CHARACTERS = 2**22
_CHUNK_FIELDS = 2**18
_SUMMARY = re.compile(r"\s*((grand |sub)?totals?|sum|summe|gesamt|somme|mean|average)\s*:?\s*", re.IGNORECASE)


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
            raise InputError(DECIMAL, f" takes . or , but not {self.decimal!r}")
        if self.separator is not None and not re.fullmatch(r'[^"\r\n\x80-\U0010ffff]', self.separator):
            raise InputError(SEPARATOR, f" takes one ASCII character, tab or space, but not {self.sep!r}")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise InputError(ENCODING, f" {self.encoding} names no known encoding") from None

    @property
    def separator(self) -> str | None:
        return None if self.sep is None else {"tab": "\t", r"\t": "\t", "space": " "}.get(self.sep, self.sep)


@dataclass(frozen=True)
class Table:
    """The chosen columns, each of floats or of strings, with the rows' numbers in the file, and where the gaps are."""

    path: Path
    names: list[str]
    columns: list[Column]
    rows: IntArray
    gaps: BoolArray

    @property
    def is_complete(self) -> BoolArray:
        """Which rows have no gap."""
        return np.count_nonzero(self.gaps, axis=1) == 0


def read_table(
    path: Path, key: str, choose: Callable[[list[str]], Choice], form: TableFormat, max_rows: int | None = None
) -> Table:
    """The columns that `choose` picks from the header, which is the row that holds `key`."""
    with reading(path), _decoding():
        names = None if form.names is None else [name.strip() for name in form.names.split(",")]
        header = find_header(_head(path, form), key, separator=form.separator, names=names)
        header = replace(header, first_row=header.first_row + form.skip_rows)
        choice = choose(header.names)
        reader = ColumnReader(header, choice, form.decimal)
        for rows, chunk in _filled_rows(path, header, form, choice.keeps_gaps):
            if max_rows is not None and reader.count + len(rows) > max_rows:
                raise InputError(f"the signal has more than {max_rows:,} points, which is the limit")
            reader.add(rows, chunk)
        table = Table(path, [header.names[place] for place in choice.places], *reader.finish())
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
            "this is not text in the expected encoding. Save it as CSV in UTF-8, or name its encoding with ",
            ENCODING,
            " (Windows programs write cp1252 or utf-16)",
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


def _chunks(path: Path, header: Header, encoding: str, keep_quotes: bool) -> Iterator[FieldArray]:
    """The fields below the header, as strings, in rows of one width.

    A blank line is added to the file. It comes out as a row of its own, unless it falls inside a quotation. So the last
    row that was read is always held back, and the very last must be blank.
    """
    width = header.widest
    rows_done = header.first_row
    with path.open(encoding=encoding) as file, _fields_of_any_length():
        if file.read(1) != "\ufeff":
            file.seek(0)
        _skip(file, header.first_row)
        lines = chain(_text_lines(file, header.first_row), ["\n"])
        rows = records(lines, header.separator, keep_quotes=keep_quotes)
        held = next(rows)
        while fresh := list(islice(rows, max(1, _CHUNK_FIELDS // width))):
            chunk = [held, *fresh]
            held = chunk.pop()
            if set(map(len, chunk)) != {width}:
                chunk = [_fitted(row, width, number) for number, row in enumerate(chunk, rows_done + 1)]
            rows_done += len(chunk)
            yield np.array(chunk, dtype=object)
    if any(held):
        raise InputError(f"a quotation mark is opened in row {rows_done + 1} and never closed")


@contextmanager
def _fields_of_any_length() -> Iterator[None]:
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
    """The row with empty fields added to its end, or taken from it."""
    if any(map(str.strip, row[width:])):
        raise InputError(f"row {number} has more cells than the header has names")
    return row[:width] + [""] * (width - len(row))


def _filled_rows(
    path: Path, header: Header, form: TableFormat, keeps_gaps: bool
) -> Iterator[tuple[IntArray, FieldArray]]:
    """The rows that are not blank, with their numbers in the file.

    In a table of one column, a blank row above the last value is a missing value, and is kept or refused as one.
    """
    blank_is_gap = len(header.names) == 1 and not form.skip_blank_rows
    # Such a table may also write a missing value as "", which can be told from a blank row only with its quotes on.
    keep_quotes = blank_is_gap and header.separator == "\t"
    start = header.first_row + 1
    last_row = header.first_row
    last_fields: list[str] = []
    for chunk in _chunks(path, header, form.encoding, keep_quotes):
        filled = mapped(str.strip, chunk) != ""
        kept = filled.any(axis=1)
        rows: IntArray = start + np.flatnonzero(kept)
        start += len(chunk)
        if not len(rows):
            continue
        fields = mapped(lambda field: field.strip('" '), chunk[kept]) if keep_quotes else chunk[kept]
        _refuse_unnamed(rows, fields, filled[kept], header)
        if blank_is_gap and keeps_gaps:
            rows, fields = _with_blank_rows(rows, fields, last_row + 1)
        elif blank_is_gap:
            _refuse_blank_rows(np.append(last_row, rows))
        last_row = rows[-1]
        last_fields = fields[-1].tolist()
        yield rows, fields
    for label in last_fields:
        if _SUMMARY.fullmatch(label):
            raise InputError(f"row {last_row} is labelled {label!r}: remove it, or rename it if it is an observation")


def _with_blank_rows(rows: IntArray, fields: FieldArray, first: int) -> tuple[IntArray, FieldArray]:
    """All the rows from number `first` to the last of these, with empty fields in those that were blank."""
    every_row = np.arange(first, rows[-1] + 1)
    whole = np.full((len(every_row), fields.shape[1]), "", dtype=object)
    whole[rows - first] = fields
    return every_row, whole


def _refuse_unnamed(rows: IntArray, fields: FieldArray, filled: BoolArray, header: Header) -> None:
    """Only row labels may go without a name. Anywhere else, the row's fields may have slipped."""
    unnamed = np.ones(fields.shape[1], dtype=bool)
    unnamed[[0, *(place for place, name in enumerate(header.names) if name)]] = False
    strays = np.argwhere(filled & unnamed)
    if len(strays):
        row, place = strays[0]
        advice = ", or, if commas are decimal marks, quote the numbers" if header.separator == "," else ""
        raise InputError(
            f"row {rows[row]} has {fields[row, place][:40]!r} in column {place + 1}, which the header does not name: "
            f"name that column{advice}"
        )


def _refuse_blank_rows(rows: IntArray) -> None:
    gaps = np.flatnonzero(np.diff(rows) > 1)
    if len(gaps):
        raise InputError(
            f"row {rows[gaps[0]] + 1} is blank, which in a table of one column may be a missing value: "
            "fill it in, or pass ",
            SKIP_BLANK_ROWS,
        )
