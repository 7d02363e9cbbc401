"""The float step of a general program in two or more dimensions: a cell's facets, and what lies beyond each."""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.arithmetic.compiling import kernel, step
from pathtrace.arithmetic.lanes import LANES, add_product, filled, load, padded, store, total
from pathtrace.certify.systems import entry_size, slide_ceiling, term_radius
from pathtrace.engines.general.footprint_kernels import ASSUMED, falls, find_footprint, find_rates, is_slide, may_fall
from pathtrace.engines.polyhedra.facet_kernels import NO_ROW, Polytope, add_row, clear, judge, polytope, verdict_on
from pathtrace.enumeration.verdicts import DOUBT, EXCHANGE, NO, YES
from pathtrace.programs.active_law_kernels import list_slacks, solve_columns, weigh_x
from pathtrace.programs.inverse_kernels import invert
from pathtrace.programs.slacks import entry_of
from pathtrace.programs.system_kernels import RoundedProgram, System, respond, work_of

# What stands for a contact's partner if its row changes alone, and if nothing gives way to it.
FLIP, WALL = -2, -1
# The rows of a table of contacts.
SLACK, PARTNER, IS_ASSUMED = range(3)


class Probes(NamedTuple):
    """Exact floats from 0 to 1, from which fingerprints are made."""

    points: FloatArray  # rows on which a slack's coefficients act
    weights: FloatArray  # a row for each entry of θ, if regions are formulas


class Room(NamedTuple):
    cell: Polytope
    slide: Polytope  # with one more coordinate, the length of a slide
    rows: IntArray  # for each slack that is listed, its row in one of those
    facets: IntArray  # the places in that list of the slacks that are facets
    lifted: FloatArray  # one row of balls for the slide
    rates: FloatArray
    is_touched: BoolArray


def room(entries: int, rows: int, dimension: int) -> Room:
    most = 2 * rows + 1
    return Room(
        cell=polytope(most, dimension),
        slide=polytope(most, dimension + 1),
        rows=np.empty(most, int),
        facets=np.empty(most, int),
        lifted=padded(2, dimension + 2),
        rates=np.empty((2, most)),
        is_touched=np.empty(entries, bool),
    )


class Output(NamedTuple):
    """One cell's share of what `judge_cells` writes."""

    verdicts: IntArray
    contacts: IntArray
    footprints: IntArray
    fingerprints: FloatArray


@step
def _find_facets(system: System, room: Room, count: int, verdicts: IntArray) -> int:
    """Judge each slack. Returns how many are facets, or −1 unless some point is proved to make all slacks positive."""
    clear(room.cell)
    for place in range(count):
        room.rows[place] = add_row(room.cell, system.slacks[0, place], system.slacks[1, place], True)
    if not judge(room.cell, NO_ROW):
        return -1
    found = 0
    for place in range(count):
        verdict = verdict_on(room.cell, room.rows[place])
        verdicts[system.numbers[place]], room.facets[found] = verdict, place
        found += int(verdict == YES)
    return found


@step
def _lift(program: RoundedProgram, system: System, room: Room, count: int, verdicts: IntArray) -> None:
    """Write the slacks as functions of v and of the slide's length τ, and ask about those that may fall.

    A slack that the slide raises is held at its value for τ = 0. The unit of τ is such that some slack has vanished by
    τ = 1, wherever v is.
    """
    slacks, rates, lifted, width = system.slacks, room.rates, room.lifted, program.width
    unit = np.inf
    for place in range(count):
        if falls(rates, place):
            size, radius = 0.0, 0.0
            for j in range(width):
                size, radius = size + abs(slacks[0, place, j]), radius + slacks[1, place, j]
            unit = min(unit, slide_ceiling(size, radius, rates[0, place], rates[1, place]))
    clear(room.slide)
    for place in range(count):
        is_asked, room.rows[place] = may_fall(rates, place), NO_ROW
        if is_asked or verdicts[system.numbers[place]] != NO:
            for start in range(0, width, LANES):
                store(lifted[0], start, load(slacks[0, place], start))
                store(lifted[1], start, load(slacks[1, place], start))
            lifted[0, width] = -max(rates[0, place], 0.0) * unit
            lifted[1, width] = term_radius(rates[0, place], rates[1, place], 1) * entry_size(unit) * is_asked
            room.rows[place] = add_row(room.slide, lifted[0], lifted[1], is_asked)


@step
def _find_partners(
    program: RoundedProgram, system: System, room: Room, own: int, count: int, verdicts: IntArray, partners: IntArray
) -> int:
    """List the slacks that give way in a slide from the facet in this place, or the WALL. Returns how many, or 0.

    A slack gives way just if it is the first to vanish at some v of the facet, and so is a facet of the slide.
    """
    candidates, certain, last = 0, 0, WALL
    for place in range(count):
        if may_fall(room.rates, place):
            candidates, last = candidates + 1, int(system.numbers[place])
            certain += int(falls(room.rates, place))
    if candidates > 0 and certain == 0:
        return 0
    if candidates <= 1:
        partners[0] = last
        return 1

    _lift(program, system, room, count, verdicts)
    judge(room.slide, room.rows[own])
    found = 0
    for place in range(count):
        verdict = verdict_on(room.slide, room.rows[place])
        if verdict != NO:
            if verdict == DOUBT or not falls(room.rates, place) or found == len(partners):
                return 0
            partners[found] = system.numbers[place]
            found += 1
    return found


@step
def _write_fingerprint(slacks: FloatArray, place: int, points: FloatArray, fingerprint: FloatArray) -> None:
    """Balls around a slack's value on each of the probes."""
    width, radius = points.shape[1], filled(0.0)
    for start in range(0, width, LANES):
        radius += term_radius(load(slacks[0, place], start), load(slacks[1, place], start), width)
    for probe in range(len(points)):
        centre = filled(0.0)
        for start in range(0, width, LANES):
            centre = add_product(centre, load(slacks[0, place], start), load(points[probe], start))
        fingerprint[0, probe], fingerprint[1, probe] = total(centre), total(radius)


@step
def _list_contacts(
    program: RoundedProgram, system: System, room: Room, k: int, place: int, count: int, out: Output, listed: int
) -> int:
    """Write the partners of a facet, after so many contacts. Returns how many there are, or 0 if that is in doubt.

    Unless k is −1, for a flip, the facet's response is in lane k.
    """
    slack, partners = int(system.numbers[place]), out.contacts[PARTNER, listed:]
    if not len(partners):
        return 0
    if k < 0:
        partners[0], out.contacts[IS_ASSUMED, listed] = FLIP, False
        return 1
    outcome = find_footprint(program, system, k, slack, out.footprints[listed], room.is_touched)
    if not is_slide(out.footprints[listed], len(system.fixers), slack):
        return 0
    longer = find_rates(program, system, k, slack, count, room.rates)
    found = _find_partners(program, system, room, place, longer, out.verdicts, partners)
    for contact in range(listed, listed + found):
        out.contacts[IS_ASSUMED, contact] = outcome == ASSUMED and contact == listed
    # A slide of x that nothing stops shows the program unbounded, which is for the exact step to say.
    return 0 if found and system.states[entry_of(slack)] == 0 and partners[0] == WALL else found


@step
def _cross_facets(
    program: RoundedProgram, system: System, room: Room, points: FloatArray, facet_count: int, count: int, out: Output
) -> int:
    """Find what lies beyond the facets, eight at a time. Returns the number of contacts that it lists."""
    listed = 0
    for first in range(0, facet_count, LANES):
        asked = min(LANES, facet_count - first)
        for k in range(asked):
            system.asked[k] = entry_of(int(system.numbers[room.facets[first + k]]))
        respond(program, system, asked)
        for k in range(asked):
            place, is_tight = room.facets[first + k], system.states[system.asked[k]] == 0
            is_flip = (is_tight and program.is_definite) or system.pivots[0, k] > system.pivots[1, k]
            if is_flip and not is_tight:
                continue
            found = _list_contacts(program, system, room, -1 if is_flip else k, place, count, out, listed)
            out.verdicts[system.numbers[place]] = DOUBT if not found else YES if is_flip else EXCHANGE
            for contact in range(listed, listed + found):
                out.contacts[SLACK, contact] = system.numbers[place]
                _write_fingerprint(system.slacks, place, points, out.fingerprints[contact])
            listed += found
    return listed


@kernel(
    work=lambda program, system, room, probes, states, *_: 10 * len(states) * work_of(program, system),
    batch=("states", "verdicts", "counts", "contacts", "footprints", "fingerprints", "formulas"),
)
def judge_cells(
    program: RoundedProgram,
    system: System,
    room: Room,
    probes: Probes,
    states: IntArray,
    verdicts: IntArray,
    counts: IntArray,
    contacts: IntArray,
    footprints: IntArray,
    fingerprints: FloatArray,
    formulas: FloatArray,
) -> None:
    """Judge active sets that are known to have cells. `verdicts` must hold NO.

    A cell gets a count of −1, and no verdicts, unless all of its slacks are proved positive at some point. Otherwise it
    gets so many contacts, each with a fingerprint, and with a footprint if that is ASSUMED. A flip is listed only from
    its tight side.
    """
    for item in range(len(states)):
        counts[item] = -1
        if not invert(program, system, states[item]):
            continue
        count = list_slacks(program, system)
        formulas[item, 0], formulas[item, 1] = 0.0, 0.0
        for start in range(0, program.width, LANES):
            solve_columns(program, system, start, count)
            weigh_x(system, probes.weights, start, formulas[item])
        facet_count = _find_facets(system, room, count, verdicts[item])
        if facet_count >= 0:
            out = Output(verdicts[item], contacts[item], footprints[item], fingerprints[item])
            counts[item] = _cross_facets(program, system, room, probes.points, facet_count, count, out)
