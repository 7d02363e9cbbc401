"""From a table's fields to columns of numbers and of text.

A column is text if the caller says so, or allows it and the column holds categories. Every other field must be a number
or a missing value, and one decimal mark must fit all the numbers of the table.
"""

import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.errors import CATEGORICAL, DECIMAL, DROP_MISSING, EXCLUDE, SKIP_ROWS, InputError
from pathtrace.io import numerals
from pathtrace.io.numerals import FieldArray
from pathtrace.io.table_headers import Header, matches

Column = FloatArray | FieldArray

# How R, pandas, databases and spreadsheets write a missing value.
_MISSING = frozenset(["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"])
# An amount with a unit, a date, a time or a spreadsheet's error. Those are seldom meant as categories.
_NO_CATEGORY = re.compile(r"\W*\d[\d\W]*(?:\s[^\W\d]{1,4}|[kKM])?|\d+-\d+-\d+[T ].*|#[A-Z/0]+[!?]|[-+]?[iI]nf(inity)?")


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


class ReadColumns(NamedTuple):
    """The chosen columns, the rows' numbers in the file, and which fields are missing. A missing number is NaN."""

    columns: list[Column]
    rows: IntArray
    gaps: BoolArray


class ColumnReader:
    """Takes the rows chunk by chunk. Which columns are text is settled by the first chunk."""

    def __init__(self, header: Header, choice: Choice, decimal: str | None) -> None:
        self._header = header
        self._choice = choice
        self._decimal = decimal
        self._is_text = np.isin(choice.places, list(choice.text))
        self._numbers: _Numbers | None = None
        self._rows: list[IntArray] = []
        self._texts: list[FieldArray] = []
        self._gaps: list[BoolArray] = []
        self.count = 0

    def add(self, rows: IntArray, chunk: FieldArray) -> None:
        """Take whole rows of the table, with their numbers in the file."""
        fields = mapped(str.strip, chunk[:, self._choice.places])
        gaps = mapped(_MISSING.__contains__, fields).astype(bool)
        if self._numbers is None:
            self._find_text_columns(fields, gaps)
            names = [self._header.names[place] for place in np.compress(~self._is_text, self._choice.places)]
            self._numbers = _Numbers(names, self._header.separator, self._decimal)
        self._numbers.add(rows, np.where(gaps, "0", fields)[:, ~self._is_text])
        if gaps.any() and not self._choice.keeps_gaps:
            raise self._gap_error(rows, chunk, gaps)
        self._rows.append(rows)
        # An accented letter has two spellings in Unicode, which are the same text.
        self._texts.append(mapped(partial(unicodedata.normalize, "NFC"), fields[:, self._is_text]))
        self._gaps.append(gaps)
        self.count += len(rows)

    def finish(self) -> ReadColumns:
        if self._numbers is None:
            raise InputError("the table has no rows of data")
        gaps = np.concatenate(self._gaps)
        numbers = iter(np.where(gaps[:, ~self._is_text], np.nan, self._numbers.values()).T)
        texts = iter(np.concatenate(self._texts).T)
        columns = [next(texts if is_text else numbers) for is_text in self._is_text]
        return ReadColumns(columns, np.concatenate(self._rows), gaps)

    def _find_text_columns(self, fields: FieldArray, gaps: BoolArray) -> None:
        for k in np.flatnonzero(np.isin(self._choice.places, list(self._choice.either))):
            self._is_text[k] |= _holds_categories(fields[~gaps[:, k], k])

    def _gap_error(self, rows: IntArray, chunk: FieldArray, gaps: BoolArray) -> InputError:
        row, k = np.argwhere(gaps)[0]
        place = self._choice.places[k]
        label = chunk[row, 0].strip()
        named = f" ({label[:40]!r})" if label and 0 not in self._choice.places else ""
        fault = f"row {rows[row]}{named}, column {self._header.names[place]!r} {_contents(chunk[row, place])}"
        return InputError(f"{fault}: fill it in, or leave out the rows with missing values by ", DROP_MISSING)


def mapped(function: Callable[[str], object], fields: FieldArray) -> FieldArray:
    """The function of each field."""
    return np.asarray(np.frompyfunc(function, 1, 1)(fields))


def _contents(field: str) -> str:
    text = field.strip()
    return f"holds {text[:40]!r}" if text else "is empty"


def _has_number(fields: FieldArray) -> bool:
    """Whether any field is a number, under either decimal mark."""
    return any(np.isfinite(numerals.parse(fields, mark)).any() for mark in ".,")


def _holds_categories(fields: FieldArray) -> bool:
    distinct = np.array(list(set(fields.tolist())), dtype=object)
    return not _has_number(distinct) and not all(map(_NO_CATEGORY.fullmatch, distinct))


class _Numbers:
    """The numerical columns, read under each decimal mark that fits all their fields so far.

    A mark is dropped at the first field that it cannot read. If both last to the end, they must give the same numbers.
    """

    def __init__(self, names: list[str], separator: str, decimal: str | None) -> None:
        self._names = names
        self._chunks: dict[str, list[FloatArray]] = {mark: [] for mark in decimal or ".,"}
        # 1.234 is taken at its word, but for the semicolons that come with decimal commas.
        self._doubted = ",." if separator == ";" else ","
        self._first_ambiguity: str | None = None

    def add(self, rows: IntArray, fields: FieldArray) -> None:
        readings = self._readings(fields)
        fitting = {mark: values for mark, values in readings.items() if not np.isnan(values).any()}
        if not fitting:
            row, place = _first_fault(list(readings.values()))
            raise self._unreadable(rows, fields, row, place)
        if len(fitting) == 2 and self._first_ambiguity is None:
            differing = np.argwhere(fitting["."] != fitting[","])
            if len(differing):
                row, place = differing[0]
                self._first_ambiguity = self._describe(rows, fields, row, place)
        self._chunks = {mark: [*self._chunks[mark], values] for mark, values in fitting.items()}

    def values(self) -> FloatArray:
        if len(self._chunks) == 2 and self._first_ambiguity:
            fault = f"{self._first_ambiguity}, in which the mark may be a decimal one or may group thousands"
            raise InputError(f"{fault}: pass ", DECIMAL, " . or ", DECIMAL, " ,")
        return np.concatenate(next(iter(self._chunks.values())))

    def _readings(self, fields: FieldArray) -> dict[str, FloatArray]:
        """The numbers under each mark that is still possible, with NaN where it does not fit."""
        text = "".join(fields.ravel().tolist())
        if len(self._chunks) < 2 or any(mark in text for mark in self._doubted):
            return {mark: numerals.parse(fields, mark) for mark in self._chunks}
        values = numerals.parse(fields, ".")
        return {".": values} if "." in text else {".": values, ",": values}

    def _describe(self, rows: IntArray, fields: FieldArray, row: int, place: int) -> str:
        return f"row {rows[row]}, column {self._names[place]!r} {_contents(fields[row, place])}"

    def _unreadable(self, rows: IntArray, fields: FieldArray, row: int, place: int) -> InputError:
        fault = self._describe(rows, fields, row, place)
        if any(matches([name], text.strip()) for name, text in zip(self._names, fields[row], strict=True)):
            advice = "remove it or, if all above it is a title, pass ", SKIP_ROWS, f" {rows[row] - 1}"
            return InputError(f"{fault}, in what looks like a second header: ", *advice)
        if _has_number(fields[row, place : place + 1]):
            return InputError(f"{fault}, whose decimal mark is not that of ", DECIMAL, " or of the other cells")
        ways = "mend it, ", EXCLUDE, " a column that is no predictor, or name a column of codes in ", CATEGORICAL
        return InputError(f"{fault}, which is not a finite number: ", *ways)


def _first_fault(readings: list[FloatArray]) -> IntArray:
    """The row and place of a field that no mark reads or, failing that, of one that the best mark does not."""
    failures = np.isnan(readings)
    hopeless = failures.all(axis=0)
    faults = hopeless if hopeless.any() else min(failures, key=np.count_nonzero)
    return np.argwhere(faults)[0]
