"""Solving a general program, at a point or over a domain."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import RationalArray
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.engines.general import pivots
from pathtrace.engines.general.explorer import explore_cells
from pathtrace.engines.general.infeasibility import explained
from pathtrace.engines.general.line import follow_line
from pathtrace.engines.general.uniqueness import require_unique
from pathtrace.enumeration.records import Cells, Path, Run
from pathtrace.errors import NowhereFeasibleError
from pathtrace.programs.general import GeneralProgram


def trace_general_line(program: GeneralProgram, run: Run) -> Path:
    """The cells of a program that has one dimension."""
    with _saying_the_miss(program):
        return follow_line(pivots.consistent_sets(program), run)


def trace_general_cells(program: GeneralProgram, run: Run) -> Cells:
    """The cells of a program that has two dimensions or more."""
    with _saying_the_miss(program):
        return explore_cells(pivots.with_ties_broken(pivots.consistent_sets(program)), run)


def solve_general(program: GeneralProgram) -> tuple[RationalArray, RationalArray]:
    """x and a dual for a program of no dimensions."""
    point = np.ones((1, 1), dtype=object)
    with _saying_the_miss(program):
        sets = pivots.consistent_sets(program)
        try:
            states = pivots.optimal_at(sets, point)
        except pivots.Infeasible:
            raise pivots.nowhere_feasible(sets) from None
    u = sets.dual(sets.law(states))
    if program.norm is None:
        require_unique(sets, states)
    elif not sets.is_isolated(states):
        sets = sets.among_minimisers(states)
        states = pivots.optimal_at(sets, point)
    return _constants(sets.primal(sets.law(states))), _constants(u)


def _constants(functions: Quotient) -> RationalArray:
    return functions.numerators[:, 0] * Fraction(1, functions.denominator)


@contextmanager
def _saying_the_miss(program: GeneralProgram) -> Iterator[None]:
    try:
        yield
    except NowhereFeasibleError as error:
        raise explained(error, program, solve_general) from None
