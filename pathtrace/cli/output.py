"""What the commands print. Results go to standard output, all else to standard error, and no text is read as markup."""

import json
import math
import sys
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import is_dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from pathtrace.bounds import Counts
from pathtrace.errors import PathtraceError

ReportRow = tuple[str, float | None, str]
"""A name, its value, and what that means."""


def say(text: str = "") -> None:
    """Print a line of the result."""
    print(_printable(text, sys.stdout.encoding))


def note(text: str) -> None:
    """Print a remark that is no part of the result."""
    print(_printable(text, sys.stderr.encoding), file=sys.stderr)


def complain(text: str) -> None:
    """Print an error, on one line."""
    note("error: " + " ".join(line.strip() for line in text.splitlines()))


def table(rows: Iterable[Sequence[object]], *, header: Sequence[str] | None = None) -> None:
    """Print aligned columns, with numbers to the right. Nothing is wrapped or cut, however narrow the terminal."""
    body = [list(row) for row in rows]
    shown = [row for row in [header, *body] if row]
    lines = [[_printable(entry(value), sys.stdout.encoding) for value in row] for row in shown]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    is_numeric = [any(isinstance(row[k], int | float) for row in body) for k in range(len(widths))]
    for line in lines:
        entries = zip(line, widths, is_numeric, strict=True)
        padded = [text.rjust(width) if right else text.ljust(width) for text, width, right in entries]
        say("  " + "  ".join(padded).rstrip())


def entry(value: object) -> str:
    """A value as a report shows it: integers in full, floats to six digits, and None as a dash."""
    value = _writable(value)
    if isinstance(value, list | tuple):
        return ", ".join(map(entry, value))
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "-" if value is None else str(value)


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def print_json(value: object) -> None:
    """Print strict JSON, in which arrays are lists, fractions are strings, and NaN and infinities are null."""
    print(json.dumps(_plain(value), indent=2, allow_nan=False), flush=True)


def on_terminal() -> bool:
    """Whether someone is watching standard error, so that a progress bar is of use."""
    return sys.stderr.isatty()


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    elif isinstance(value, Counts):
        value = value._asdict()
    elif is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {key: _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if isinstance(value, Fraction | Path):
        return str(value)
    return None if isinstance(value, float) and not math.isfinite(value) else _writable(value)


def _writable(value: object) -> object:
    """Integers past the range of floats become text such as 4.04e+2385, because JSON's readers cannot hold them."""
    if isinstance(value, int) and value.bit_length() > 1023:
        import mpmath

        return mpmath.nstr(mpmath.mpf(value), 15)
    return value


def _printable(text: str, encoding: str | None) -> str:
    """The text, with control characters and those that the stream cannot encode written as escapes."""
    text = "".join(ascii(letter)[1:-1] if unicodedata.category(letter) == "Cc" else letter for letter in text)
    return text.encode(encoding or "utf-8", "backslashreplace").decode(encoding or "utf-8")


@contextmanager
def noting_warnings() -> Iterator[None]:
    """Show each warning as a note, in the command's own words where it has them."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    for message in (warning.message for warning in caught):
        note(f"warning: {message.worded(as_flags=True) if isinstance(message, PathtraceError) else message}")
