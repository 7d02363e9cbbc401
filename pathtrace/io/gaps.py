"""What becomes of the rows of a table that have a missing value. Each treatment logs what it did.

A row of a regression is left out. So is a point of a signal whose neighbours can be joined across it. A point of an
image or a graph must keep its place, and gets weight 0.
"""

import logging

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray
from pathtrace.errors import EXCLUDE, InputError, listing
from pathtrace.io.fields import Column
from pathtrace.io.tables import Table

_log = logging.getLogger(__name__)
_ROWS_NAMED = 12


def complete_rows(table: Table) -> list[Column]:
    """The columns, without the rows that have a gap."""
    is_complete = table.is_complete
    counts = table.gaps.sum(axis=0)
    if not is_complete.any():
        fault = f"every row has a missing value, and column {table.names[counts.argmax()]!r} has {counts.max():,}"
        raise InputError(f"{table.path}: {fault}: ", EXCLUDE, " it")
    lost = table.rows[~is_complete]
    if len(lost):
        where = listing([name for name, count in zip(table.names, counts, strict=True) if count])
        rows = ", ".join(map(str, lost[:_ROWS_NAMED])) + (", ..." if len(lost) > _ROWS_NAMED else "")
        _log.info(f"{table.path}: left out {len(lost):,} of {len(table.rows):,} rows for gaps in {where} (rows {rows})")
    return [column[is_complete] for column in table.columns]


def zero_filled(table: Table) -> list[Column]:
    """The columns, with 0 for each missing value. The caller gives those rows weight 0."""
    _note_weightless(table, table.is_complete)
    return [np.where(is_gap, 0.0, column) for column, is_gap in zip(table.columns, table.gaps.T, strict=True)]


def present_points(table: Table) -> BoolArray:
    """Which rows have a value, in a table of a signal and perhaps its labels. Each of those must have its label."""
    is_present = ~table.gaps[:, 0]
    unlabelled = table.rows[is_present & ~table.is_complete]
    if len(unlabelled):
        raise InputError(f"{table.path}: row {unlabelled[0]} has a value, but nothing in column {table.names[1]!r}")
    _note_weightless(table, is_present)
    return is_present


def _note_weightless(table: Table, is_present: BoolArray) -> None:
    if not is_present.all():
        _log.info(f"{table.path}: missing points have weight 0, and there are {np.count_nonzero(~is_present):,}")
