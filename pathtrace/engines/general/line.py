"""The cells of a general program along a line. Each starts where the last one ended.

A *position* runs from 0 to 1, from whichever end of the line the search starts at.
"""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.arithmetic.cubes import primitive
from pathtrace.engines.general import pivots
from pathtrace.engines.general.pivots import Infeasible
from pathtrace.engines.general.regions import Name, name_of, regions_of
from pathtrace.engines.general.uniqueness import require_unique
from pathtrace.enumeration.records import Path, Run
from pathtrace.programs.active_sets import ActiveSets
from pathtrace.programs.general import GeneralProgram


class _Entrance(NamedTuple):
    """The position at which a line becomes feasible, an active set there, and the proof that it is not before."""

    position: Fraction
    states: IntArray
    wall: Infeasible | None


class _Stretch(NamedTuple):
    """A cell, and the position at which it ends."""

    pattern: IntArray
    name: Name
    end: Fraction


def follow_line(sets: ActiveSets, run: Run) -> Path:
    """Walk from the end at which the first guess is nearer to optimal."""
    program = sets.program
    mirrored = sets.with_loads(sets.loads.times(pivots.MIRROR))
    is_backwards = _violations(mirrored) < _violations(sets)
    line = mirrored if is_backwards else sets
    in_order_of_t = slice(None, None, -1 if is_backwards else 1)
    start, stop = reversed(program.ends) if is_backwards else program.ends

    entrance = _entrance(line)
    stretches: list[_Stretch] = []
    names: set[Name] = set()
    last_wall = None

    def span(pieces: int) -> tuple[Fraction, Fraction]:
        reached = start + stretches[-1].end * (stop - start)
        return min(start, reached), max(start, reached)

    run.span = span
    try:
        for stretch in _stretches(line, entrance):
            names.add(stretch.name)
            run.steps += 1
            run.fallbacks += not run.exact
            run.found(len(names), float(stretch.end))
            stretches.append(stretch)
    except Infeasible as proof:
        last_wall = proof

    positions = np.array([entrance.position, *(stretch.end for stretch in stretches)], dtype=object)
    ends = (start + positions * (stop - start))[in_order_of_t]
    stretches = stretches[in_order_of_t]
    proofs = [wall for wall in [entrance.wall, last_wall][in_order_of_t] if wall is not None]
    walls = np.array([primitive(proof.multipliers[: len(program.D)]) for proof in proofs], dtype=object)
    regions, signs = regions_of(program, [stretch.name for stretch in stretches])
    path = Path.through(np.array([stretch.pattern for stretch in stretches]), ends, program.lighter_end)
    return replace(path, regions=regions, signs=signs, walls=walls if proofs else None)


def first_departure(program: GeneralProgram) -> Fraction:
    """The position up to which Dx − e stays 0."""
    line = ActiveSets(program)
    position, first, _ = _entrance(line)
    for states, end in pivots.cells_along(line, first, position, Fraction(1)):
        if (line.law(states).r[: len(program.D)] != 0).any():
            break
        position = end
    return position


def _violations(line: ActiveSets) -> int:
    """How many slacks of the first guess are negative at position 0."""
    start = line.with_loads(line.loads.times(np.ones((1, 1), dtype=object)))
    return int((start.law(pivots.first_guess(start)).slacks < 0).sum())


def _entrance(line: ActiveSets) -> _Entrance:
    """A proof of infeasibility holds up to the zero of its row, so the search goes on from there."""
    position, wall = Fraction(0), None
    guess = pivots.nearly_optimal(line, np.array([1, 0], dtype=object))
    while True:
        try:
            return _Entrance(position, pivots.optimal_set(line, guess, pivots.just_after(position)), wall)
        except Infeasible as proof:
            constant, slope = proof.row
            if constant + slope <= 0 or slope <= 0:
                raise pivots.nowhere_feasible(line) from None
            position, wall = Fraction(-constant, slope), proof


def _stretches(line: ActiveSets, entrance: _Entrance) -> Iterator[_Stretch]:
    """Each cell in turn. For the least norm, a pattern is two active sets: one picks the minimisers, and one θ."""
    program, start = line.program, entrance.position
    row_count = len(program.D)
    for states, end in pivots.cells_along(line, entrance.states, start, Fraction(1)):
        if program.norm is None:
            require_unique(line, states)
            yield _Stretch(states, name_of(program, line, states), end)
        elif line.is_isolated(states):
            yield _Stretch(np.append(states, states[:row_count]), name_of(program, line, states), end)
        else:
            second = line.among_minimisers(states)
            for least, position in pivots.cells_along(second, second.first, start, end):
                yield _Stretch(np.append(states, least[:row_count]), name_of(program, second, least), position)
        start = end
