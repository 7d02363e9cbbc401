"""From a table's cells to columns of numbers and of text."""

import re
import unicodedata
from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.errors import InputError
from pathtrace.io import numerals
from pathtrace.io.table_headers import Header, matches

# How R, pandas, databases and spreadsheets write a missing value.
_MISSING = frozenset(["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"])
# An accented letter has two spellings in Unicode, which are the same text.
_composed: Any = np.frompyfunc(partial(unicodedata.normalize, "NFC"), 1, 1)
_is_missing: Any = np.frompyfunc(_MISSING.__contains__, 1, 1)
_strip: Any = np.frompyfunc(str.strip, 1, 1)
# An amount with a unit, a date, a time or a spreadsheet's error. Those are seldom meant as categories.
_NO_CATEGORY = re.compile(r"\W*\d[\d\W]*(?:\s[^\W\d]{1,4}|[kKM])?|\d+-\d+-\d+[T ].*|#[A-Z/0]+[!?]|[-+]?[iI]nf(inity)?")


class ColumnReader:
    """Takes the rows block by block. Which columns are text is settled by the first block."""

    def __init__(
        self,
        header: Header,
        places: list[int],
        text: Collection[int],
        either: Collection[int],
        decimal: str | None,
        keeps_gaps: bool,
    ) -> None:
        self._header, self._places, self._decimal, self._keeps_gaps = header, places, decimal, keeps_gaps
        self._is_text, self._may_be_text = (np.isin(places, list(chosen)) for chosen in (text, either))
        self._blocks: list[tuple[Array, Array, Array]] = []
        self._numbers: _Numbers | None = None
        self.count = 0

    def add(self, rows: Array, block: Array) -> None:
        cells = _strip(block[:, self._places])
        gaps = _is_missing(cells).astype(bool)
        if self._numbers is None:
            for k in np.flatnonzero(self._may_be_text):
                self._is_text[k] |= _holds_categories(cells[~gaps[:, k], k])
            names = [self._header.names[place] for place in np.compress(~self._is_text, self._places)]
            self._numbers = _Numbers(names, self._header.separator, self._decimal)
        self._numbers.add(rows, np.where(gaps, "0", cells)[:, ~self._is_text])
        if gaps.any() and not self._keeps_gaps:
            raise self._gap(rows, block, gaps)
        self._blocks.append((rows, _composed(cells[:, self._is_text]), gaps))
        self.count += len(rows)

    def columns(self) -> tuple[list[Array], Array, Array]:
        """The columns, the rows' numbers, and the gaps. A missing number is NaN."""
        if self._numbers is None:
            raise InputError("the table has no rows of data")
        rows, text, gaps = map(np.concatenate, zip(*self._blocks, strict=True))
        numbers, words = iter(np.where(gaps[:, ~self._is_text], np.nan, self._numbers.values()).T), iter(text.T)
        return [next(words if is_text else numbers) for is_text in self._is_text], rows, gaps

    def _gap(self, rows: Array, block: Array, gaps: Array) -> InputError:
        (row, k), names = np.argwhere(gaps)[0], self._header.names
        label, text = block[row, 0].strip(), block[row, self._places[k]].strip()
        named = f" ({label[:40]!r})" if label and 0 not in self._places else ""
        fault = f"holds {text!r}" if text else "is empty"
        return InputError(
            f"row {rows[row]}{named}, column {names[self._places[k]]!r} {fault}: fill it in, or leave out the rows "
            "with missing values by --drop-missing"
        )


def _holds_categories(cells: Array) -> bool:
    distinct = np.array(list(set(cells.tolist())), dtype=object)
    if any(np.isfinite(numerals.parse(distinct, mark)).any() for mark in ".,"):
        return False
    return not all(map(_NO_CATEGORY.fullmatch, distinct))


class _Numbers:
    """ColumnReader read under each decimal mark that fits all of them so far."""

    def __init__(self, names: list[str], separator: str, decimal: str | None) -> None:
        self._names = names
        self._blocks: dict[str, list[Array]] = {mark: [] for mark in decimal or ".,"}
        # 1.234 is taken at its word, but for the semicolons that come with decimal commas.
        self._doubted = ",." if separator == ";" else ","
        self._doubt: str | None = None

    def add(self, rows: Array, cells: Array) -> None:
        readings = self._readings(cells)
        faults = {mark: np.argwhere(np.isnan(values)) for mark, values in readings.items()}
        fitting = {mark: values for mark, values in readings.items() if not len(faults[mark])}
        if not fitting:
            nowhere = np.argwhere(np.all(np.isnan(list(readings.values())), axis=0))
            raise self._unreadable(rows, cells, *(nowhere if len(nowhere) else min(faults.values(), key=len))[0])
        if len(fitting) == 2 and self._doubt is None:
            differing = np.argwhere(fitting["."] != fitting[","])
            if len(differing):
                self._doubt = self._describe(rows, cells, *differing[0])
        self._blocks = {mark: [*self._blocks[mark], values] for mark, values in fitting.items()}

    def values(self) -> Array:
        if len(self._blocks) == 2 and self._doubt:
            raise InputError(
                f"{self._doubt}, in which the mark may be a decimal one or may group thousands: "
                "pass --decimal . or --decimal ,"
            )
        return np.concatenate(next(iter(self._blocks.values())))

    def _readings(self, cells: Array) -> dict[str, Array]:
        text = "".join(cells.ravel().tolist())
        if len(self._blocks) == 2 and not any(mark in text for mark in self._doubted):
            values = numerals.parse(cells, ".")
            return dict.fromkeys("." if "." in text else ".,", values)
        return {mark: numerals.parse(cells, mark) for mark in self._blocks}

    def _describe(self, rows: Array, cells: Array, row: int, place: int) -> str:
        text = cells[row, place].strip()
        return f"row {rows[row]}, column {self._names[place]!r} " + (f"holds {text[:40]!r}" if text else "is empty")

    def _unreadable(self, rows: Array, cells: Array, row: int, place: int) -> InputError:
        fault, cell = self._describe(rows, cells, row, place), cells[row, place : place + 1]
        if any(matches([name], text.strip()) for name, text in zip(self._names, cells[row], strict=True)):
            advice = f"remove it or, if all above it is a title, pass --skip-rows {rows[row] - 1}"
            return InputError(f"{fault}, in what looks like a second header: {advice}")
        if any(np.isfinite(numerals.parse(cell, mark)[0]) for mark in ".,"):
            return InputError(f"{fault}, whose decimal mark is not that of --decimal or of the other cells")
        advice = "mend it, --exclude a column that is no predictor, or name a column of codes in --categorical"
        return InputError(f"{fault}, which is not a finite number: {advice}")
