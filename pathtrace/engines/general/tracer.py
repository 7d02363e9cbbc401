"""Solving a general program, at a point or over a domain."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pathtrace.arithmetic.arrays import RationalArray
from pathtrace.engines.general import pivots
from pathtrace.engines.general.explorer import explore_cells
from pathtrace.engines.general.infeasibility import explained
from pathtrace.engines.general.line import follow_line
from pathtrace.engines.general.starting import Starter
from pathtrace.engines.general.uniqueness import require_unique
from pathtrace.enumeration.records import Cells, Path, Run
from pathtrace.errors import NowhereFeasibleError
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.general_cells import GeneralCells


def trace_general_line(program: GeneralProgram, run: Run) -> Path:
    """The cells of a program that has one dimension."""
    with saying_the_miss(program):
        return follow_line(pivots.consistent_sets(program), run)


def trace_general_cells(program: GeneralProgram, run: Run) -> Cells:
    """The cells of a program that has two dimensions or more."""
    with saying_the_miss(program):
        return explore_cells(pivots.consistent_sets(program), run)


def solve_general(program: GeneralProgram) -> tuple[RationalArray, RationalArray]:
    """x and a dual for a program of no dimensions."""
    with saying_the_miss(program):
        cells = GeneralCells(pivots.consistent_sets(program))
        try:
            pattern = Starter(cells.sets).optimal_at(cells, np.ones((1, 1), dtype=object))
        except pivots.Infeasible:
            raise pivots.nowhere_feasible(cells.sets) from None
    if program.norm is None:
        require_unique(cells.sets, pattern)
    return cells.primal(pattern).fractions()[:, 0], cells.dual(pattern).fractions()[:, 0]


@contextmanager
def saying_the_miss(program: GeneralProgram) -> Iterator[None]:
    """Let the error for a program that is feasible nowhere say by how much."""
    try:
        yield
    except NowhereFeasibleError as error:
        raise explained(error, program, solve_general) from None
