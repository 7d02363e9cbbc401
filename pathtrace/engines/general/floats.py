"""The float step of a general program with a definite Q: the facets of cells, and what lies beyond them.

All is computed in balls, so each answer is proved, or else is doubt.
"""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, IntArray
from pathtrace.certify.balls import Ball
from pathtrace.engines.general.facets import judge_rows
from pathtrace.engines.general.float_laws import DualForm, RoundedLaws, assign, chosen, first_places, paired
from pathtrace.enumeration.verdicts import DOUBT, NO, YES
from pathtrace.programs.active_sets import ActiveSets
from pathtrace.programs.slacks import entry_of, side_of

# Past so many rows, dense floats are no quicker than sparse integers.
_MOST_ROWS = 200


class RoundedFacets(NamedTuple):
    """Facet k of a batch is where slack slacks[k] of the cell owners[k] vanishes. That slack is sides[k] @ (1, v)."""

    doubts: BoolArray
    """For each cell, whether any of its slacks is in doubt. None of its facets is then listed."""
    owners: IntArray
    slacks: IntArray
    sides: Ball
    is_flip: BoolArray
    """Whether changing the state of the slack's row alone is proved to leave an active set."""


class FloatCells:
    def __init__(self, sets: ActiveSets) -> None:
        self._sets, self._form = sets, DualForm(sets)

    @staticmethod
    def suit(sets: ActiveSets) -> bool:
        """Q must be definite. Where regions are formulas, naming one takes its exact law anyway."""
        return sets.program.signed is not None and 0 < len(sets.first) <= _MOST_ROWS and not sets.flat.size

    def facets(self, states: IntArray) -> RoundedFacets:
        """The facets of active sets that are known to have cells.

        Q is definite, so a tight row can always be released. Another can be made tight if it is independent of those
        that are, which a positive Schur complement proves.
        """
        with np.errstate(all="ignore"):
            laws = self._form.laws(states)
        items = np.arange(len(states))[:, None]
        numbers = first_places(laws.is_used)
        slacks = _or_one(laws.slacks[items, numbers], laws.is_used[items, numbers])
        verdicts = _judged(slacks)
        doubts = (verdicts == DOUBT).any(axis=1)
        owners, places = np.nonzero((verdicts == YES) & ~doubts[:, None])
        rows = entry_of(numbers[owners, places])
        least_remainders, _ = laws.remainders[owners, rows].ends
        is_flip = (states[owners, rows] == 0) | (least_remainders > 0)
        return RoundedFacets(doubts, owners, numbers[owners, places], slacks[owners, places], is_flip)

    def partners(self, states: IntArray, slacks: IntArray) -> list[IntArray | None]:
        """For facets at which a row that depends on the tight ones becomes tight: the slacks that give way to it.

        Each facet is given by a row of states and a slack. It gets one partner for each cell that it faces, or None
        if floats leave that in doubt, or if it is a wall.

        At a point v of the facet, x stays as it is, but the dual may slide by any τ ≥ 0. Slack j then has the value
        sⱼ(v) − τ · rateⱼ, and the first to reach 0 gives way. So j is a partner just if it is first on a part of the
        facet that has interior. That is when it carries a facet of the polytope of all (v, τ) with v on the
        hyperplane and no slack negative. A slack that τ would raise is held at its value for τ = 0, so that v stays
        within the cell's facet.

        Floats cannot prove that a row is dependent. But it must be, if as many rows are tight as x has entries.
        """
        items = np.arange(len(states))
        with np.errstate(all="ignore"):
            laws = self._form.laws(states)
            facets = laws.slacks[items, slacks]
            rates = _rates(laws, slacks)
            values, is_used = self._once_tight(laws, slacks)
            falls = rates.positive_part().arranged(lambda part: part * is_used)
            verdicts = _judged(_lifted(_or_one(values, is_used), falls, facets))[:, : is_used.shape[1]]
        least_rates, most_rates = rates.ends
        stops = is_used & (least_rates > 0)
        may_stop = is_used & ~stops & (most_rates >= 0) & (rates.radius != 0)
        is_in_doubt = (may_stop | (stops & (verdicts == DOUBT))).any(axis=1)
        is_dependent = (states == 0).sum(axis=1) == self._sets.Q.shape[0]
        is_partner = stops & (verdicts == YES)
        is_proved = is_dependent & ~is_in_doubt & is_partner.any(axis=1)
        return [np.flatnonzero(row) if proved else None for row, proved in zip(is_partner, is_proved, strict=True)]

    def _once_tight(self, laws: RoundedLaws, slacks: IntArray) -> tuple[Ball, BoolArray]:
        """All slacks at τ = 0, and which are in use, once the row of one slack in each active set is tight.

        That row's dual starts at one slope, and may slide all the way to the other. So the slack on the other side
        takes the place of the given one.
        """
        items, rows, others = np.arange(len(slacks)), entry_of(slacks), slacks ^ 1
        values, is_used = laws.slacks.arranged(np.copy), laws.is_used.copy()
        assign(values, (items, others), self._form.upper[rows] - self._form.lower[rows])
        is_used[items, slacks] = False
        is_used[items, others] = ~self._sets.infinite.ravel()[others]
        return values, is_used


def _rates(laws: RoundedLaws, slacks: IntArray) -> Ball:
    """How fast each slack falls as the dual of the given slack's row leaves its slope, with Dᵀu kept as it is.

    That dual moves by −side. The row is a combination of the tight ones, whose duals so move by side times its shares.
    Slack 2k is upperₖ − uₖ, and falls as fast as uₖ rises. Slack 2k + 1 does the opposite.
    """
    items, rows, sides = np.arange(len(slacks)), entry_of(slacks), side_of(slacks)
    shares = laws.shares[items, :, rows]
    moves = Ball(*np.zeros((2, len(slacks), laws.is_used.shape[1] // 2)))
    assign(moves, (items[:, None], laws.tight), Ball(shares.centre * sides[:, None], shares.radius))
    assign(moves, (items, rows), Ball(-1.0 * sides, np.zeros(len(sides))))
    return paired(moves, -moves).arranged(lambda part: part.reshape(len(slacks), -1))


def _or_one(slacks: Ball, is_used: BoolArray) -> Ball:
    """The slacks, with the constant 1 for those that are not in use."""
    one = np.eye(1, slacks.centre.shape[-1])
    return chosen(is_used[..., None], slacks, Ball(one, 0 * one))


def _judged(slacks: Ball) -> IntArray:
    """The verdicts of `judge_rows`. A slack that is positive on the whole cube needs no linear program."""
    with np.errstate(all="ignore"):
        least_on_cube, _ = (slacks[..., :1] - (-slacks[..., 1:]).positive_part().sum()).ends
    may_cut = ~(least_on_cube[..., 0] > 0)
    items, places = np.arange(len(may_cut))[:, None], first_places(may_cut)
    verdicts = np.full(may_cut.shape, NO, dtype=np.int8)
    verdicts[items, places] = judge_rows(slacks[items, places])
    return verdicts


def _lifted(slacks: Ball, rates: Ball, facets: Ball) -> Ball:
    """Rows for the polytopes of (v, τ) that `partners` describes, one for each facet, within the unit cube.

    On a facet's hyperplane, its steepest coordinate follows from the others. That coordinate is eliminated from every
    slack, and τ takes its place. Two more rows come last, which keep the eliminated coordinate between 0 and 1.
    """
    count, _, width = slacks.centre.shape
    items = np.arange(count)
    steepest = 1 + np.abs(facets.centre[:, 1:]).argmax(axis=1)
    limits = np.zeros((count, 2, width))
    limits[items, 0, steepest] = 1
    limits[items, 1, steepest] = -1
    limits[:, 1, 0] = 1
    rows = slacks.beside(Ball.of(limits))

    # Each row is multiplied by the pivot's size, and loses a multiple of the facet, which is 0 on the hyperplane.
    pivot = facets[items, steepest][:, None, None]
    sign = Ball.of(np.sign(pivot.centre))
    pivot_size = (pivot * sign)[..., 0]
    lifted = (rows * pivot - rows[items, :, steepest][..., None] * facets[:, None]) * sign

    # Some slack has vanished by τ = reach, wherever v is. So twice that is a unit of τ that keeps all in the cube.
    least_rates, _ = rates.ends
    reach = np.where(least_rates > 0, slacks.size.sum(axis=-1) / least_rates, np.inf).min(axis=1, keepdims=True)
    slopes = (rates * Ball.of(-2 * reach)).arranged(lambda part: np.pad(part, [(0, 0), (0, 2)]))
    assign(lifted, (items, slice(None), steepest), slopes * pivot_size)

    least_pivot_size, _ = pivot_size[:, 0].ends
    lifted.radius[~(least_pivot_size > 0)] = np.nan
    return lifted
