"""The float step of a general program in two or more dimensions, for a batch of cells."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, IntArray
from pathtrace.arithmetic.elimination import independent_rows
from pathtrace.arithmetic.lanes import pad
from pathtrace.certify.balls import Ball
from pathtrace.engines.general import cell_kernels
from pathtrace.engines.general.cell_kernels import FLIP, IS_ASSUMED, PARTNER, SLACK, WALL, Probes
from pathtrace.engines.general.footprint_kernels import ASSUMED, HOLDING, MOVING, PROVED, find_footprints
from pathtrace.engines.general.formulas import FormulaProbe
from pathtrace.engines.general.hyperplanes import RoundedFacets, probe_points
from pathtrace.enumeration.explorer import Crossings, Findings
from pathtrace.enumeration.verdicts import DOUBT, NO, YES
from pathtrace.programs.general_cells import GeneralCells
from pathtrace.programs.rounded_sets import RoundedSets
from pathtrace.programs.slacks import entry_of, sign_beyond

# A cell has room for so many contacts for each dimension. Any more are left to the exact step.
_CONTACTS = 32


@dataclass(kw_only=True)
class CellFindings(Findings):
    is_proved: BoolArray
    """For each cell, whether all of its slacks are proved positive at some point."""
    formulas: Ball
    facets: RoundedFacets


class FloatCells:
    def __init__(self, cells: GeneralCells, rounded: RoundedSets) -> None:
        self._cells, self._rounded = cells, rounded
        self._rows, self._entries = cells.sets.D.shape
        self._dimension = dimension = cells.sets.dimension
        self.probe = FormulaProbe(cells.program, rounded, np.eye(dimension + 1, dtype=object))
        self._probes = Probes(pad(probe_points(dimension)), self.probe.weights)
        self._is_singular = cache(self._check_singular)

    def examine(self, nodes: IntArray) -> CellFindings:
        count, room, states = len(nodes), _CONTACTS * self._dimension, self._cells.first(nodes).copy()
        own_verdicts, counts = np.full((count, 2 * self._rows), NO, np.int8), np.empty(count, np.int64)
        contacts = np.empty((count, 3, room), np.int32)
        footprints = np.empty((count, room, self._entries + self._rows), np.int8)
        fingerprints, formulas = np.empty((count, room, 2, len(self._probes.points))), np.empty((count, 2))
        rooms = self._rounded.system(), cell_kernels.room(self._entries, self._rows, self._dimension)
        given = self._rounded.program, *rooms, self._probes, states
        cell_kernels.judge_cells(*given, own_verdicts, counts, contacts, footprints, fingerprints, formulas)

        is_proved = counts >= 0
        verdicts = np.pad(own_verdicts, [(0, 0), (0, 2 * (nodes.shape[1] - self._rows))], constant_values=NO)
        verdicts[~is_proved] = DOUBT
        owners, places = np.nonzero(np.arange(room) < counts[:, None])
        slacks, partners = contacts[owners, SLACK, places], contacts[owners, PARTNER, places]
        (assumed,) = np.nonzero(contacts[owners, IS_ASSUMED, places])
        false = assumed[~self._hold(footprints[owners[assumed], places[assumed]])]
        verdicts[owners[false], slacks[false]] = DOUBT

        is_exchange = (partners != FLIP) & (verdicts[owners, slacks] != DOUBT)
        return CellFindings(
            nodes,
            verdicts,
            np.where(is_proved, YES, DOUBT).astype(np.int8),
            [_crossings(nodes, owners[is_exchange], slacks[is_exchange], partners[is_exchange])],
            is_proved=is_proved,
            formulas=Ball(*formulas.T),
            facets=RoundedFacets(nodes, owners, slacks, fingerprints[owners, places]),
        )

    def footprints(self, patterns: IntArray, slacks: IntArray) -> tuple[IntArray, BoolArray]:
        """The footprint of one slack of each pattern, and whether it is proved."""
        is_first_stage = slacks < 2 * self._rows
        footprints, outcomes = np.zeros((len(slacks), self._entries + self._rows), np.int8), np.empty(len(slacks), int)
        rooms = self._rounded.system(), np.empty(self._entries, bool)
        states = self._cells.first(patterns).copy()
        find_footprints(
            self._rounded.program, *rooms, states, slacks.astype(int) * is_first_stage, footprints, outcomes
        )
        is_proved = outcomes == PROVED
        is_proved[outcomes == ASSUMED] = self._hold(footprints[outcomes == ASSUMED])
        return footprints, is_proved & is_first_stage

    def _hold(self, footprints: IntArray) -> BoolArray:
        """Whether each of these ASSUMED footprints is the true one."""
        return np.array([self._is_singular(footprint.tobytes()) for footprint in footprints], dtype=bool)

    def _check_singular(self, key: bytes) -> bool:
        """It is a fact about Q and D alone, and so is shared by many cells."""
        sets = self._cells.sets
        in_x, by_row = np.split(np.frombuffer(key, dtype=np.int8), [self._entries])
        (moving,) = in_x.nonzero()
        vectors = sets.D.dense(np.flatnonzero(by_row == MOVING))
        if len(moving):
            vectors = np.hstack([sets.Q.dense(moving), sets.D.dense(np.flatnonzero(by_row == HOLDING))[:, moving].T])
        return len(independent_rows(vectors)) < len(vectors)


def _crossings(nodes: IntArray, owners: IntArray, slacks: IntArray, partners: IntArray) -> Crossings:
    """The nodes beyond, in which each slack and then its partner have changed their rows' states."""
    beyond = nodes[owners]
    (inner,) = np.nonzero(partners != WALL)
    for changing in slacks[inner], partners[inner]:
        beyond[inner, entry_of(changing)] = sign_beyond(beyond[inner, entry_of(changing)], changing)
    return Crossings(owners, slacks, beyond)
