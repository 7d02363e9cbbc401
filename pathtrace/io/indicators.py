"""Text columns as columns of 0 and 1, coded as R's `model.matrix` codes them."""

import logging
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.errors import EXCLUDE, InputError, listing
from pathtrace.io.fields import Column
from pathtrace.io.names import distinct
from pathtrace.limits import MAX_COLUMNS

_log = logging.getLogger(__name__)


class Categories(NamedTuple):
    """The `levels` of a text column in sorted order, and those of them that are `coded` by an indicator."""

    levels: list[str]
    coded: list[str]


@dataclass(frozen=True)
class Coding:
    """The names of a table's columns, and the categories of each. A column of numbers has None."""

    sources: list[str]
    categories: list[Categories | None]

    @classmethod
    def of(cls, sources: list[str], columns: list[Column], *, has_intercept: bool) -> Self:
        """The first level is the baseline. Without an intercept, the first text column has none."""
        found: list[Categories | None] = []
        has_constant = has_intercept
        for name, column in zip(sources, columns, strict=True):
            categories = _categories(name, column, has_baseline=has_constant) if column.dtype == object else None
            found.append(categories)
            if categories is not None and categories.coded:
                has_constant = True
        coding = cls(sources, found)
        if sources and not coding.origins:
            raise InputError(f"no column is left for A, since each of {listing(sources)} holds just one text")
        return coding

    @property
    def names(self) -> list[str]:
        """A column of the table keeps its name. An indicator whose name is taken gets a number after it."""
        pairs = list(zip(self.sources, self.categories, strict=True))
        numeric = [name for name, own in pairs if own is None]
        wanted = [f"{name}={level}" for name, own in pairs if own is not None for level in own.coded]
        indicators = iter(distinct(numeric + wanted)[len(numeric) :])
        names: list[str] = []
        for name, own in pairs:
            names += [name] if own is None else islice(indicators, len(own.coded))
        return names

    @property
    def origins(self) -> list[str]:
        """The table's column behind each coded one."""
        origins: list[str] = []
        for name, own in zip(self.sources, self.categories, strict=True):
            origins += [name] * (1 if own is None else len(own.coded))
        return origins

    def matrix(self, columns: list[Column]) -> FloatArray:
        pairs = zip(self.sources, self.categories, columns, strict=True)
        blocks = [column if own is None else _indicators(name, column, own) for name, own, column in pairs]
        return np.column_stack(blocks).astype(float)


def _categories(name: str, column: Column, *, has_baseline: bool) -> Categories:
    levels = _levels(name, column)
    first = levels[0][:40]
    if len(levels) == 1:
        _log.info(f"{name!r} holds just {first!r}, and so predicts nothing: it is left out")
        return Categories(levels, [])
    coded = levels[1:] if has_baseline else levels
    baseline = f", against the baseline {first!r}" if has_baseline else ""
    _log.info(f"{name!r} is text: it becomes an indicator column for {listing(coded)}{baseline}")
    return Categories(levels, coded)


def _levels(name: str, column: Column) -> list[str]:
    levels = sorted(set(column.tolist()))
    all_differ = 1 < len(levels) == len(column)
    if all_differ or len(levels) > max(10, min(len(column) // 2, MAX_COLUMNS)):
        fault = f"holds {len(levels):,} different texts in {len(column):,} rows, such as {levels[0][:40]!r}"
        raise InputError(f"column {name!r} {fault}, and so looks like labels: ", EXCLUDE, " it")
    if len({level.casefold() for level in levels}) < len(levels):
        _log.info(f"{name!r} has levels that differ only in their case, and those are kept apart")
    return levels


def _indicators(name: str, column: Column, categories: Categories) -> FloatArray:
    unknown = sorted(set(column.tolist()) - set(categories.levels))
    if unknown and categories.coded:
        raise InputError(f"column {name!r} holds {listing(unknown)}, which the training data do not have")
    return (column[:, None] == np.array(categories.coded, dtype=object)).astype(float)
