"""Where a table's header is, and what separates its fields.

The user names a column, so nothing need be guessed: the header is the row that holds that name and has numbers below
it, and the separator is the one under which it does.
"""

import csv
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from pathtrace.errors import NAMES, SEPARATOR, InputError, listing
from pathtrace.limits import MAX_COLUMNS

if TYPE_CHECKING:
    from _csv import Reader

# In order of preference. A comma comes late because it is also a decimal mark, and a space stands for any white space.
SEPARATORS = ("\t", ";", ",", "|", " ")

_LOOKS_NUMERIC = re.compile(r"[-+−]?[.,]?\d[-+\d.,'’\seE]*")
# What pandas and readr call a column that had no name when they read it.
_NO_NAME = re.compile(r"|Unnamed: \d+|\.\.\.\d+")


@dataclass(frozen=True)
class Header:
    """`names` has one entry for each field of a row, empty where the header gives none."""

    separator: str
    names: list[str]
    first_row: int  # the number of lines above the data, the header among them
    titles: int  # how many of those, the header apart, are not blank
    widest: int  # the most fields in any of the first rows


class _Candidate(NamedTuple):
    """A row that holds the wanted name, when the lines are split at this separator."""

    separator: str
    row: int
    has_numbers_below: bool


def find_header(lines: list[str], column: str, *, separator: str | None, names: list[str] | None) -> Header:
    """The header of the table that starts with these lines and has this column. `names` stands in for a header."""
    separator = separator or _declared_separator(lines)
    splits = {option: _split(lines, option) for option in ([separator] if separator else SEPARATORS)}
    if not any(any(map(any, rows)) for rows in splits.values()):
        raise InputError("the file is empty")
    if names is not None:
        return _without_header(splits, names)
    candidates = [_row_with(column, rows, option) for option, rows in splits.items()]
    best = max(filter(None, candidates), key=lambda candidate: candidate.has_numbers_below, default=None)
    if best is None:
        raise _no_header(splits, column)
    rows = splits[best.separator]
    names = _names(rows[best.row])
    if _has_row_labels(rows[best.row :], lines[best.row :], best.separator):
        names = ["", *names]
    return _header(best.separator, names, rows, first_row=best.row + 1, titles=sum(map(any, rows[: best.row])))


def matches(names: Sequence[str], wanted: str) -> list[int]:
    """The places of a name: as it is written or, if it is nowhere so, in any case."""
    exact = [place for place, name in enumerate(names) if name == wanted]
    return exact or [place for place, name in enumerate(names) if name and _folded(name) == _folded(wanted)]


def position(names: Sequence[str], wanted: str) -> int:
    """The place of the one column with this name."""
    places = matches(names, wanted)
    if not places:
        raise InputError(f"there is no column {wanted!r}: the columns are {listing(names)}")
    if len(places) > 1:
        where = " and ".join(str(place + 1) for place in places[:2])
        raise InputError(f"columns {where} are both named {wanted!r}: rename one of them")
    return places[0]


def positions(names: Sequence[str], wanted: Iterable[str]) -> list[int]:
    return [position(names, name) for name in wanted]


def records(lines: Iterable[str], separator: str, *, keep_quotes: bool = False) -> "Reader":
    """A `csv.reader` of lines that have their line ends."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, quotechar=None if keep_quotes else '"')


def _declared_separator(lines: list[str]) -> str | None:
    """Excel declares it in a first line such as sep=;"""
    declaration = re.fullmatch(r"sep=(.)\s*", lines[0]) if lines else None
    return None if declaration is None else declaration[1]


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _split(lines: list[str], separator: str) -> list[list[str]]:
    """One row for each line. A row whose quoted fields span several lines stands at the last of them."""
    reader = records((line + "\n" for line in lines), separator)
    rows: list[list[str]] = []
    with suppress(csv.Error):  # a field is enormous, as a wide table's rows are under the wrong separator
        for row in reader:
            rows += [[]] * (reader.line_num - len(rows) - 1)
            rows.append([" ".join(field.splitlines()).strip() for field in row])
    return rows


def _filled(row: list[str]) -> list[str]:
    """The row without the empty fields at its end."""
    return row[: max((place + 1 for place, field in enumerate(row) if field), default=0)]


def _names(row: list[str]) -> list[str]:
    names = _filled(row)
    if len(names) > 1 and names[0].startswith("# "):  # numpy.savetxt writes its header as a comment
        names[0] = names[0][2:]
    return ["" if _NO_NAME.fullmatch(name) else name for name in names]


def _row_with(column: str, rows: list[list[str]], separator: str) -> _Candidate | None:
    """The last row above the numbers that holds the name. A title may hold it too."""
    header = None
    place = 0
    for index, row in enumerate(rows):
        # Row labels without a name move the column one place to the right.
        if header is not None and any(map(_LOOKS_NUMERIC.fullmatch, row[place : place + 2])):
            return _Candidate(separator, header, has_numbers_below=True)
        places = matches(_names(row), column)
        if places:
            header, place = index, places[0]
    return None if header is None else _Candidate(separator, header, has_numbers_below=False)


def _has_row_labels(rows: list[list[str]], lines: list[str], separator: str) -> bool:
    """Whether rows open with a label that has no field in the header, as R's `write.table` leaves them."""
    widths = {len(_filled(row)) for row in rows[1:] if any(row)}
    quoted = all(line.startswith('"') for line in lines if line.strip())
    return widths == {len(_filled(rows[0])) + 1} and (quoted or separator == "\t")


def _without_header(splits: dict[str, list[list[str]]], names: list[str]) -> Header:
    for separator, rows in splits.items():
        if len(_filled(next(filter(any, rows), []))) == len(names):
            return _header(separator, names, rows, first_row=0, titles=0)
    raise InputError(NAMES, f" gives {len(names)} names, but the first row has another number of cells")


def _header(separator: str, names: list[str], rows: list[list[str]], first_row: int, titles: int) -> Header:
    widest = max([len(names), *map(len, rows[first_row:])])
    if widest > MAX_COLUMNS:
        raise InputError(f"the table has {widest:,} columns, and the limit is {MAX_COLUMNS:,}")
    return Header(separator, names, first_row, titles, widest)


def _no_header(splits: dict[str, list[list[str]]], column: str) -> InputError:
    header = _likeliest_header(splits)
    if all(_LOOKS_NUMERIC.fullmatch(field) for field in header if field):
        return InputError(f"no header row holds {column!r}: if the table has none, name its columns with ", NAMES)
    fault = f"there is no column {column!r}: the columns are {listing(header)}"
    if len(header) == 1:
        return InputError(f"{fault} (if these are several, give their separator with ", SEPARATOR, ")")
    return InputError(fault)


def _likeliest_header(splits: dict[str, list[list[str]]]) -> list[str]:
    """The first row that is as wide as the middle one, under the first separator that splits that."""
    tables = [[_filled(row) for row in rows if any(row)] for rows in splits.values()]
    tables = [rows for rows in tables if rows]
    rows = next((rows for rows in tables if _middle_width(rows) > 1), tables[0])
    return next(row for row in rows if len(row) >= _middle_width(rows))


def _middle_width(rows: list[list[str]]) -> int:
    return len(rows[len(rows) // 2])
