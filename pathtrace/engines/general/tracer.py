"""Covering a domain with the cells of a general program's bases.

Along a line, each cell starts where the last one ended. In more dimensions, every facet of every cell is covered
from outside, so the union of the cells has no rim but the walls of the domain and of its feasible part.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import pairwise

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.engines.general import pivots
from pathtrace.engines.general.cover import Cover
from pathtrace.engines.general.infeasibility import explained
from pathtrace.engines.general.log import CellLog
from pathtrace.engines.general.pivots import Infeasible, optimal_basis
from pathtrace.engines.general.uniqueness import require_unique
from pathtrace.enumeration.mosaic import Tesserae
from pathtrace.enumeration.records import Run
from pathtrace.errors import NowhereFeasibleError
from pathtrace.programs.bases import IDLE, Bases
from pathtrace.programs.general import GeneralProgram


def trace_general(program: GeneralProgram, run: Run) -> Tesserae:
    """The cells of a program, and the regions that they make up."""
    with _saying_the_miss(program):
        bases = consistent_bases(program)
        log = CellLog(bases, run)
        if program.dimension == 1:
            return _trace_line(bases, log)
        return Cover(pivots.with_ties_broken(bases), log).spread()


@contextmanager
def _saying_the_miss(program: GeneralProgram) -> Iterator[None]:
    try:
        yield
    except NowhereFeasibleError as error:
        raise explained(error, program, solve_general) from None


def solve_general(program: GeneralProgram) -> tuple[Array, Array]:
    """x and a dual for a program of no dimensions, as `Fraction`s."""
    with _saying_the_miss(program):
        bases, point = consistent_bases(program), np.ones((1, 1), dtype=object)
        try:
            states = pivots.basis_at(bases, point)
        except Infeasible:
            raise pivots.nowhere_feasible(bases) from None
    u, u_unit = bases.dual(bases.law(states))
    if program.norm is None:
        require_unique(bases, states)
    elif not bases.is_isolated(states):
        states = pivots.basis_at(bases := bases.among_minimisers(states), point)
    x, x_unit = bases.primal(bases.law(states))
    return x[:, 0] * Fraction(1, x_unit), u[:, 0] * Fraction(1, u_unit)


def first_departure(program: GeneralProgram) -> Fraction:
    """How far along a line, as a share of its length, Dx − e stays 0."""
    line = Bases(program)
    states, start, _ = _first_feasible(line)
    for found, end in pivots.stretches(line, states, start, Fraction(1)):
        if (line.law(found).r[: len(program.D)] != 0).any():
            break
        start = end
    return start


def consistent_bases(program: GeneralProgram) -> Bases:
    """The bases of a program whose equalities agree with each other."""
    bases = Bases(program)
    implied = (bases.first == IDLE) & bases.infinite.all(axis=1)
    if implied.any() and (bases.law(bases.first).r[implied] != 0).any():
        raise pivots.nowhere_feasible(bases, "its equalities contradict each other")
    return bases


def _trace_line(bases: Bases, log: CellLog) -> Tesserae:
    """Walk from the end at which the first basis is nearer to optimal."""
    mirrored = bases.with_loads(bases.loads.times(np.array([[1, 0], [1, -1]], dtype=object)))
    backwards = _violations(mirrored) < _violations(bases)
    walker = mirrored if backwards else bases
    states, start, entry = _first_feasible(walker)
    ends, exit_ = [start], None

    def span(pieces: int) -> tuple[Fraction, Fraction]:
        (lo,), (hi,) = bases.program.lo, bases.program.hi
        return (hi - ends[-1] * (hi - lo), hi) if backwards else (lo, lo + ends[-1] * (hi - lo))

    log.run.span = span
    try:
        for stage, found, before, end in _minimisers(walker, states, start):
            log.cell(found, stage, float(end), before)
            ends.append(end)
    except Infeasible as proof:
        exit_ = proof
    if backwards:
        log.reverse()
        ends, entry, exit_ = [1 - end for end in reversed(ends)], exit_, entry
    first, last, knots, contacts = int(ends[0] == 0), len(ends) - 2, [end for end in ends if 0 < end < 1], []
    for cell, (left, right) in enumerate(pairwise(ends)):
        if left > 0:
            contacts.append((cell, cell - first, 1, log.wall(entry) if entry and not cell else cell - 1))
        if right < 1:
            contacts.append((cell, cell + 1 - first, -1, log.wall(exit_) if exit_ and cell == last else cell + 1))
    planes = np.array([(-knot.numerator, knot.denominator) for knot in knots], dtype=object).reshape(-1, 2)
    return log.tesserae(lambda: planes, np.array(contacts, dtype=np.int64).reshape(-1, 4))


def _violations(line: Bases) -> int:
    start = line.with_loads(line.loads.times(np.ones((1, 1), dtype=object)))
    return int((start.law(pivots.first_guess(start)).slacks < 0).sum())


def _first_feasible(line: Bases) -> tuple[Array, Fraction, Infeasible | None]:
    """Where a line becomes feasible, a basis there, and the proof that it is infeasible before."""
    start, entry, states = Fraction(0), None, pivots.nearly_optimal(line, np.array([1, 0], dtype=object))
    while True:
        try:
            return optimal_basis(line, states, pivots.just_after(start)), start, entry
        except Infeasible as proof:
            constant, slope = proof.row
            if constant + slope <= 0 or slope <= 0:
                raise pivots.nowhere_feasible(line) from None
            start, entry = Fraction(-constant, slope), proof


def _minimisers(line: Bases, states: Array, start: Fraction) -> Iterator[tuple[Bases, Array, Array | None, Fraction]]:
    """Each basis that gives θ in turn, with its program, the basis before it if there is one, and its end."""
    for first, end in pivots.stretches(line, states, start, Fraction(1)):
        if line.program.norm is None or line.is_isolated(first):
            yield line, first, None if line.program.norm is None else first, end
        else:
            second = line.among_minimisers(first)
            for found, position in pivots.stretches(second, second.first, start, end):
                yield second, found, first, position
        start = end
