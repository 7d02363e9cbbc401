"""Any column of a survey's tables, as the numbers that a fit or a plot takes."""

from collections.abc import Sequence
from numbers import Real

from pathtrace.errors import InputError
from pathtrace.experiments.rows import Row
from pathtrace.experiments.summary import COUNTS, summarise

# An instance over budget has two regions at least, and so a boundary.
_AT_LEAST_ONE = (*COUNTS, "adjacent_pairs")
# A larger number is shown as this one, which floats and axes can hold.
TALLEST = 10**300


def require_column(rows: Sequence[Row], name: str) -> None:
    if name in COUNTS:
        return
    lines = [row.fields() for row in rows] + summarise(rows)
    numeric = dict.fromkeys(key for line in lines for key, value in line.items() if isinstance(value, Real))
    if name in numeric:
        return
    if any(name in line for line in lines):
        raise InputError(f"the column {name} holds no number in this survey")
    raise InputError(f"count must be one of the columns {', '.join(numeric)}, not {name!r}")


def is_by_instance(rows: Sequence[Row], name: str) -> bool:
    """Whether a column has a value for each instance, and not one for each setting."""
    return any(name in row.fields() for row in rows)


def values_of(rows: Sequence[Row], name: str) -> list[float]:
    """For the rows of one setting: a value for each repeat in order, the one of the summary, or none at all."""
    if is_by_instance(rows, name):
        values = [row.fields()[name] for row in sorted(rows, key=lambda row: (row.seed, row.repeat))]
        values = [1 if value is None and name in _AT_LEAST_ONE else value for value in values]
    else:
        values = [summarise(rows)[0].get(name)]
    return [float(min(value, TALLEST)) for value in values if isinstance(value, int | float)]


def argument_of(row: Row, name: str) -> float:
    """The value in one row of an argument whose values are numbers."""
    value = row.fields()[name]
    assert isinstance(value, int | float)
    return value
