"""Running an engine whose ridge varies on a program without its twin columns, and putting them back."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pathtrace.enumeration.records import Cells, Path, Run
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.slacks import entry_of, slacks_of
from pathtrace.programs.twins import Twins, twins_of


def merging_twins(engine: Callable[[BoxProgram, Run], Cells | Path], program: BoxProgram, run: Run) -> Cells | Path:
    """An exact run merges nothing, since floats propose the twins."""
    if run.exact or (twins := twins_of(program)) is None:
        return engine(program, run)
    record = engine(twins.program, run)
    if isinstance(record, Cells):
        return _whole_cells(record, twins)
    return _whole_path(record, twins)


def _whole_cells(cells: Cells, twins: Twins) -> Cells:
    """Each set's first column comes first, so the patterns stay in order."""
    entries = entry_of(cells.slacks)
    slacks = cells.slacks - slacks_of(entries)[0] + slacks_of(twins.leaders[entries])[0]
    return replace(
        cells, patterns=cells.patterns[:, twins.places] * twins.signs, slacks=slacks.astype(cells.slacks.dtype)
    )


def _whole_path(path: Path, twins: Twins) -> Path:
    events, entries = np.nonzero(path.entries[:, None] == twins.places)
    first, changes = path.first[twins.places] * twins.signs, path.changes[events] * twins.signs[entries]
    return replace(path, first=first, starts=np.searchsorted(events, path.starts), entries=entries, changes=changes)
