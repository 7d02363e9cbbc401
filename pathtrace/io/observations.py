"""A table as the data of a fit, and a second table as its validation data."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.io import gaps
from pathtrace.io.fields import Choice, Column
from pathtrace.io.indicators import Coding
from pathtrace.io.table_headers import positions
from pathtrace.io.tables import Table, TableFormat, read_table
from pathtrace.limits import MAX_SIGNAL_POINTS


class HeldOut(NamedTuple):
    A: FloatArray | None
    b: Column


@dataclass(frozen=True)
class Observations:
    """The rows of a table that take part in a fit. A signal has no A.

    `folds` has the label of each row's fold. A signal that has lost points has the `positions` of the others.
    """

    table: Table
    coding: Coding
    A: FloatArray | None
    b: Column
    weights: Column | None
    folds: Column | None
    positions: IntArray | None

    @classmethod
    def of(cls, table: Table, *, has_weights: bool, has_folds: bool, has_intercept: bool, is_chain: bool) -> Self:
        """The table's columns are the predictors, the response, and then any weights and any folds.

        A signal `is_chain` if its points lie along a line, so that the neighbours of a missing one can be joined.
        """
        d = len(table.names) - 1 - has_weights - has_folds
        is_complete = table.is_complete
        lacks_points = d == 0 and not is_complete.all()
        keeps_places = lacks_points and not is_chain
        columns = gaps.zero_filled(table) if keeps_places else gaps.complete_rows(table)
        weights = columns[d + 1] if has_weights else None
        if keeps_places:
            weights = np.where(is_complete, 1.0 if weights is None else weights, 0.0)
        coding = Coding.of(table.names[:d], columns[:d], has_intercept=has_intercept)
        return cls(
            table,
            coding,
            A=coding.matrix(columns[:d]) if d else None,
            b=columns[d],
            weights=weights,
            folds=columns[-1] if has_folds else None,
            positions=np.flatnonzero(is_complete) if lacks_points and is_chain else None,
        )

    def read_validation(self, path: Path, response: str, form: TableFormat, *, drops_missing: bool) -> HeldOut:
        """The same columns of another table, coded in the same way.

        The second measurement of a signal may have no gaps of its own, and loses the points that the first has lost.
        """
        d = len(self.coding.sources)

        def choose(header: list[str]) -> Choice:
            places = positions(header, self.table.names[: d + 1])
            text = [place for place, column in zip(places, self.table.columns, strict=False) if column.dtype == object]
            return Choice(places, text, keeps_gaps=drops_missing and d > 0)

        table = read_table(path, response, choose, form, None if d else MAX_SIGNAL_POINTS)
        *predictors, b = gaps.complete_rows(table)
        if self.positions is not None and len(b) == len(self.table.rows):
            b = b[self.positions]
        return HeldOut(self.coding.matrix(predictors) if d else None, b)
