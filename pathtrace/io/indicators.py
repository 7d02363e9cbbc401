"""Text columns as columns of 0 and 1, coded as R's `model.matrix` codes them."""

import logging
from dataclasses import dataclass
from itertools import islice

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.errors import InputError, listing
from pathtrace.limits import MAX_COLUMNS
from pathtrace.problems.labels import distinct

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Coding:
    """For each column of a table: None if it holds numbers, and otherwise its levels, and those with an indicator."""

    sources: list[str]
    levels: list[tuple[list[str], list[str]] | None]

    @classmethod
    def of(cls, sources: list[str], columns: list[Array], *, has_intercept: bool) -> "Coding":
        """The first level in sorted order is the baseline. Without an intercept, the first text column has none."""
        found: list[tuple[list[str], list[str]] | None] = []
        for name, column in zip(sources, columns, strict=True):
            if column.dtype != object:
                found.append(None)
                continue
            levels = _levels(name, column)
            if len(levels) == 1:
                found.append((levels, []))
                _log.info(f"{name!r} holds just {levels[0][:40]!r}, and so predicts nothing: it is left out")
                continue
            has_baseline = has_intercept or any(own and own[1] for own in found)
            found.append((levels, levels[has_baseline:]))
            baseline = f", against the baseline {levels[0][:40]!r}" if has_baseline else ""
            _log.info(
                f"{name!r} is text: it becomes an indicator column for {listing(levels[has_baseline:])}{baseline}"
            )
        coding = cls(sources, found)
        if sources and not coding.origins:
            raise InputError(f"no column is left for A, since each of {listing(sources)} holds just one text")
        return coding

    @property
    def names(self) -> list[str]:
        """A column of the table keeps its name. An indicator whose name is taken gets a number after it."""
        pairs = list(zip(self.sources, self.levels, strict=True))
        numeric = [name for name, own in pairs if own is None]
        wanted = [f"{name}={level}" for name, own in pairs if own for level in own[1]]
        indicators = iter(distinct(numeric + wanted)[len(numeric) :])
        return [one for name, own in pairs for one in ([name] if own is None else islice(indicators, len(own[1])))]

    @property
    def origins(self) -> list[str]:
        """The table's column behind each coded one."""
        return [name for name, own in zip(self.sources, self.levels, strict=True) for _ in (own[1] if own else [name])]

    def matrix(self, columns: list[Array]) -> Array:
        blocks = []
        for name, own, column in zip(self.sources, self.levels, columns, strict=True):
            if own and own[1] and (unknown := sorted(set(column.tolist()) - set(own[0]))):
                raise InputError(f"column {name!r} holds {listing(unknown)}, which the training data do not have")
            blocks.append(column if own is None else column[:, None] == np.array(own[1], dtype=object))
        return np.column_stack(blocks).astype(float)


def _levels(name: str, column: Array) -> list[str]:
    levels = sorted(set(column.tolist()))
    if 1 < len(levels) == len(column) or len(levels) > max(10, min(len(column) // 2, MAX_COLUMNS)):
        raise InputError(
            f"column {name!r} holds {len(levels):,} different texts in {len(column):,} rows, such as "
            f"{levels[0][:40]!r}, and so looks like labels: --exclude it"
        )
    if len({level.casefold() for level in levels}) < len(levels):
        _log.info(f"{name!r} has levels that differ only in their case, and those are kept apart")
    return levels
