"""Tracing a rational program, and putting what the search has found into a record."""

from dataclasses import replace

import numpy as np

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.arithmetic.rationals import fractions
from pathtrace.certify import shadow
from pathtrace.engines.general.tracer import saying_the_miss
from pathtrace.engines.rational.line import LineTracer
from pathtrace.engines.rational.regions import labelled
from pathtrace.engines.rational.search import Contact, Search
from pathtrace.enumeration.records import Cells, ExactRows, Path, Run, Surfaces
from pathtrace.enumeration.sinks import sorted_patterns
from pathtrace.programs.rational import RationalProgram
from pathtrace.programs.rational_cells import RationalCell, RationalCells
from pathtrace.programs.rational_laws import Wall


def trace_rational_line(program: RationalProgram, run: Run) -> Path:
    """The cells of a program that has one dimension."""
    with saying_the_miss(program.central):
        return LineTracer(RationalCells(program), run).path()


def trace_rational_cells(program: RationalProgram, run: Run) -> Cells:
    """The cells of a program that has two dimensions or more."""
    cells = RationalCells(program)
    with saying_the_miss(program.central):
        search = Search(cells, run)
        search.finish()
    if not run.exact:
        shadow.check("the regions and their boundaries", lambda: _agrees(search, cells, run))
    return _record(search, len(program.central.D))


def _agrees(search: Search, cells: RationalCells, run: Run) -> bool:
    """Whether the exact step alone finds the same regions, and the same pairs of them on each boundary."""
    exact = Search(cells, replace(run, exact=True))
    exact.finish()

    def found(one: Search) -> tuple[set[int], set[object]]:
        contacts = {(frozenset(_regions(contact, search)), contact.equation()) for contact in one.contacts.values()}
        return set(map(search.names.of, one.points)), {contact for contact in contacts if len(contact[0]) > 1}

    return found(search) == found(exact)


def _regions(contact: Contact, search: Search) -> tuple[int, int]:
    """−1 stands for the infeasible side of a wall."""
    return search.names.of(contact.cell), -1 if isinstance(contact.beyond, Wall) else search.names.of(contact.beyond)


def _record(search: Search, row_count: int) -> Cells:
    """Cells are in order of their states, and regions in order of their signs, or else of their first cells."""
    cells = sorted(search.points, key=lambda cell: cell.states.tolist())
    numbers: dict[RationalCell | Wall, int] = {cell: number for number, cell in enumerate(cells)}
    found, signs = np.array(list(map(search.names.of, cells))), np.array(search.names.signs, dtype=np.int8)
    ranks = (
        sorted_patterns(signs, signs.shape[1])[1]
        if signs.size
        else np.argsort(np.argsort(np.unique(found, return_index=True)[1]))
    )

    contacts = [contact for contact in search.contacts.values() if len(set(_regions(contact, search))) > 1]
    walls = sorted({one.beyond for one in contacts if isinstance(one.beyond, Wall)}, key=lambda wall: wall.row.tolist())
    numbers |= {wall: -1 - number for number, wall in enumerate(walls)}
    contacts.sort(key=lambda one: (sorted([numbers[one.cell], numbers[one.beyond]]), one.fingerprint, one.component))
    labels = labelled(contacts, lambda one: one.fingerprint, Contact.equation)
    multipliers = np.array([wall.multipliers[:row_count] for wall in walls], dtype=object).reshape(
        len(walls), row_count
    )

    def column(values: list[int]) -> IntArray:
        return np.array(values, dtype=int)

    return Cells(
        patterns=np.array([cell.states for cell in cells]),
        pairs=column([numbers[cell] for one in contacts for cell in (one.cell, one.beyond)]).reshape(-1, 2),
        slacks=column([one.slack for one in contacts]),
        labels=labels,
        regions=ranks[found],
        signs=signs[np.argsort(ranks)],
        walls=ExactRows.of(multipliers),
        surfaces=Surfaces(
            factors=column(
                [one.cell.law.slacks[one.slack].turning.index(one.factor) if one.factor else 0 for one in contacts]
            ),
            near=np.array([one.near for one in contacts]).reshape(len(contacts), len(search.points[cells[0]])),
            inside=fractions(np.array([search.points[cell] for cell in cells], dtype=object)),
        ),
    )
