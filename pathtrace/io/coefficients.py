"""A fitted model as a CSV file."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from pathtrace.io.names import distinct
from pathtrace.io.paths import replacing

# A spreadsheet takes a field that starts with one of these for a formula, even in quotes.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_coefficients(path: Path, rows: Sequence[tuple[str, float]]) -> None:
    """Names are quoted, and an apostrophe before one keeps a spreadsheet from running it."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(("column", "coefficient"))
    names = distinct([f"'{name}" if name.startswith(_FORMULA_STARTS) else name for name, _ in rows])
    writer.writerows(zip(names, (value for _, value in rows), strict=True))
    with replacing(path) as file:
        file.write(text.getvalue().encode())
