"""The record of a general program, from that of the same program in the box form.

A pattern of the box form is then an active set, but for the signs of the rows, and each one has a formula of its own.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.arithmetic.cubes import HalfSpace, primitive
from pathtrace.enumeration.records import Cells, ExactRows, Path, Planes, Record
from pathtrace.programs.active_sets import ActiveSets
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.general_cells import GeneralCells
from pathtrace.programs.slacks import entry_of, side_of


def as_general(program: GeneralProgram, signs: IntArray, record: Record) -> Record:
    if isinstance(record, Path):
        return _as_general_path(signs, record)
    assert isinstance(record, Cells)
    return _as_general_cells(program, signs, record)


def _as_general_path(signs: IntArray, path: Path) -> Path:
    count = len(path.knots) + 1
    first, changes = path.first[: len(signs)] * signs, path.changes * signs[path.entries]
    return replace(path, first=first, changes=changes, regions=np.arange(count), signs=np.zeros((count, 0), np.int8))


def _as_general_cells(program: GeneralProgram, signs: IntArray, cells: Cells) -> Cells:
    patterns, count = cells.patterns[:, : len(signs)] * signs, len(cells.pairs)
    labels = np.arange(count) if cells.labels is None else cells.labels
    _, leaders = np.unique(labels, return_index=True)
    general = cache(lambda: GeneralCells(ActiveSets(program)))

    @cache
    def side(contact: int) -> HalfSpace:
        """The contact's slack. The general form numbers it by the side of its own row on which it lies."""
        pattern, slack = patterns[cells.pairs[contact, 0]], int(cells.slacks[contact])
        row = entry_of(slack)
        is_lower = (pattern[row] or side_of(slack) * signs[row]) < 0
        return primitive(general().slack(pattern, 2 * row + int(is_lower)))

    def sides() -> IntArray:
        found = np.ones(count, dtype=int)
        for contact in np.flatnonzero(leaders[labels] != np.arange(count)).tolist():
            found[contact] = 1 if side(contact) == side(int(leaders[labels[contact]])) else -1
        return found

    rows = ExactRows(len(leaders), program.dimension + 1, lambda label: side(int(leaders[label])))
    regions, no_signs = np.arange(len(patterns)), np.zeros((len(patterns), 0), np.int8)
    planes = Planes(rows, sides)
    return Cells(patterns, cells.pairs, cells.slacks[:0], labels, regions=regions, signs=no_signs, planes=planes)
