"""The cells of a general program with a definite Q, in balls of floats.

Then x = −Q⁻¹(c + Dᵀu), so r = g − Hu for H = DQ⁻¹Dᵀ, and a basis needs just the block of H on its tight rows.
"""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import Array, BoolArray, IntArray
from pathtrace.arithmetic.rationals import ratios
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import rounding_error
from pathtrace.engines.polyhedra import kernels
from pathtrace.enumeration.verdicts import DOUBT, NO, YES
from pathtrace.programs.bases import IDLE, Bases

# Past so many rows, dense floats are no quicker than sparse integers.
_MOST_ROWS = 200


class Facets(NamedTuple):
    """Facet k of a batch is where slack places[k] of its basis owners[k] vanishes. That slack is sides[k] @ (1, v).

    Beyond a `plain` facet, the slack has changed places with its complement. `doubts` has an entry for each basis.
    """

    doubts: BoolArray
    owners: IntArray
    places: IntArray
    sides: Ball
    plain: BoolArray


class _Laws(NamedTuple):
    slacks: Ball
    is_used: BoolArray
    tight: IntArray
    shares: Ball  # of the tight rows in each row
    rests: Ball  # the part of each row's diagonal entry of H that those leave


class FloatCells:
    """Rows are scaled by powers of two, so that H has a diagonal near 1."""

    def __init__(self, bases: Bases) -> None:
        self.bases, width, (c, e, upper, lower) = bases, bases.dimension + 1, bases.loads
        D = bases.D.dense(range(len(e)))
        solved, unit = matrices.solve(bases.Q.dense(range(len(c))), np.hstack([D.T, c[:, :width]]))
        H, g = np.split(matrices.product(D, solved), [len(D)], axis=1)
        g, shifts = (
            -g - e[:, :width] * unit,
            np.array([(h.bit_length() - unit.bit_length()) // 2 for h in H.diagonal()])[:, None],
        )
        shifts[H.diagonal() == 0] = 0
        tables = (g, unit, -shifts), (upper[:, :width], 1, shifts), (lower[:, :width], 1, shifts)
        sizes = [
            max(map(abs, row)).bit_length() - below.bit_length() + shift
            for table, below, by in tables
            for row, shift in zip(table, by[:, 0].tolist(), strict=True)
            if any(row)
        ]
        level = max(sizes, default=0)
        self.H = _rounded(H, unit, -shifts - shifts.T)
        self.g, self.upper, self.lower = (_rounded(table, below, by - level) for table, below, by in tables)

    @staticmethod
    def suit(bases: Bases) -> bool:
        """Where regions are formulas, naming one takes its exact law anyway."""
        return bases.program.signed is not None and 0 < len(bases.first) <= _MOST_ROWS and not bases.flat.size

    def facets(self, states: IntArray) -> Facets:
        """For bases that are known to have cells."""
        with np.errstate(all="ignore"):
            laws = self._laws(states)
        # Used slacks go first, and the others are dropped or made constant.
        places = np.argsort(~laws.is_used, axis=1, kind="stable")[:, : max(1, laws.is_used.sum(axis=1).max())]
        items = np.arange(len(states))[:, None]
        slacks = _or_one(laws.slacks[items, places], laws.is_used[items, places])
        verdicts = _judged(slacks)
        doubts = (verdicts == DOUBT).any(axis=1)
        owners, slots = np.nonzero((verdicts == YES) & ~doubts[:, None])
        rows = places[owners, slots] // 2
        plain = (states[owners, rows] == 0) | (laws.rests[owners, rows].ends[0] > 0)
        return Facets(doubts, owners, places[owners, slots], slacks[owners, slots], plain)

    def partners(self, states: IntArray, places: IntArray) -> list[IntArray | None]:
        """For facets at which a dependent row is caught: the slacks that give way to it on some part, or None.

        The dual slides by τ ≥ 0 until a slack stops it. Those that ever do are the facets of a polytope in the
        hyperplane's coordinates and τ. A slack that τ would raise is held at its value for τ = 0.
        """
        items, rows, sides = np.arange(len(states)), places // 2, 1 - 2 * (places % 2)
        with np.errstate(all="ignore"):
            laws = self._laws(states)
            moves = np.zeros((2, *states.shape))
            shares = laws.shares[items, :, rows]
            for whole, part in zip(moves, (shares.centre, shares.radius), strict=True):
                np.put_along_axis(whole, laws.tight, part, axis=1)
            moves[0] *= sides[:, None]
            moves[0, items, rows], moves[1, items, rows] = -sides, 0
            rates = Ball(np.stack([moves[0], -moves[0]], axis=-1), np.stack([moves[1]] * 2, axis=-1))
            rates, slacks = rates.arranged(lambda values: values.reshape(len(states), -1)), laws.slacks
            facet, is_used = slacks[items, places], laws.is_used.copy()
            # The row's own dual may slide all the way to its other slope.
            span = self.upper[rows] - self.lower[rows]
            slacks.centre[items, places ^ 1], slacks.radius[items, places ^ 1] = span.centre, span.radius
            is_used[items, places], is_used[items, places ^ 1] = False, ~self.bases.infinite.ravel()[places ^ 1]
            verdicts = _judged(
                _lifted(_or_one(slacks, is_used), rates.positive_part().arranged(lambda one: one * is_used), facet)
            )[:, : is_used.shape[1]]
        lows, highs = rates.ends
        stops = is_used & (lows > 0)
        is_clear = ~(is_used & ~stops & (highs >= 0) & (rates.radius != 0)).any(axis=1) & ~(
            stops & (verdicts == DOUBT)
        ).any(axis=1)
        is_dependent = (states == 0).sum(axis=1) == self.bases.Q.shape[0]
        found = [np.flatnonzero(one) for one in stops & (verdicts == YES)]
        return [
            one if is_known and len(one) else None for one, is_known in zip(found, is_clear & is_dependent, strict=True)
        ]

    def _laws(self, states: IntArray) -> _Laws:
        is_tight, items, size = states == 0, np.arange(len(states))[:, None], states.shape[1]
        tight = np.argsort(~is_tight, axis=1, kind="stable")[:, : max(1, is_tight.sum(axis=1).max())]
        is_real = is_tight[items, tight][..., None]
        pulled = (states == 1)[..., None], ((states == -1) | (states == IDLE))[..., None]
        known = Ball(
            *(
                np.where(pulled[0], up, np.where(pulled[1], low, 0))
                for up, low in ((self.upper.centre, self.lower.centre), (self.upper.radius, self.lower.radius))
            )
        )
        free = self.g - self.H @ known
        rows = self.H[tight].arranged(lambda values: values * is_real)
        block = self.H[tight[:, :, None], tight[:, None]].arranged(
            lambda values: values * (is_real & is_real.transpose(0, 2, 1))
        )
        block = Ball(block.centre + ~is_real * np.eye(tight.shape[1]), block.radius)
        right = free[items, tight].arranged(lambda values: values * is_real)
        solved = block.solve(Ball(np.dstack([right.centre, rows.centre]), np.dstack([right.radius, rows.radius])))
        duals, shares = (
            solved[..., part].arranged(lambda values: np.where(is_real, values, 0))
            for part in (slice(-size), slice(-size, None))
        )
        columns = rows.arranged(lambda values: values.transpose(0, 2, 1))
        r = free - columns @ duals
        rests = (
            self.H.arranged(np.diagonal)
            - (columns * shares.arranged(lambda values: values.transpose(0, 2, 1))).sum()[..., 0]
        )
        centre, radius = np.stack([r.centre, -r.centre], axis=2), np.stack([r.radius] * 2, axis=2)
        for side, slack in enumerate((self.upper[tight] - duals, duals - self.lower[tight])):
            for whole, part in ((centre, slack.centre), (radius, slack.radius)):
                whole[items, tight, side] = np.where(is_real, part, whole[items, tight, side])
        is_used = (is_tight[..., None] & ~self.bases.infinite) | (states[..., None] == (1, -1))
        slacks = Ball(centre, radius).arranged(lambda values: values.reshape(len(states), 2 * size, -1))
        return _Laws(slacks, is_used.reshape(len(states), -1), tight, shares, rests)


def _rounded(numerators: Array, denominator: int, exponents: Array) -> Ball:
    centre = ratios(numerators, denominator, exponents)
    return Ball(centre, np.where(numerators == 0, 0.0, rounding_error(centre, 1)))


def _or_one(slacks: Ball, is_used: BoolArray) -> Ball:
    one = np.eye(1, slacks.centre.shape[-1])
    return Ball(np.where(is_used[..., None], slacks.centre, one), np.where(is_used[..., None], slacks.radius, 0))


def _judged(slacks: Ball) -> IntArray:
    """A slack that is positive on the whole cube is passed over."""
    items, width = np.arange(len(slacks.centre))[:, None], slacks.centre.shape[-1]
    with np.errstate(all="ignore"):
        lowest = slacks[..., :1] - (-slacks[..., 1:]).positive_part().sum()
    cuts = ~(lowest.ends[0][..., 0] > 0)
    chosen = np.argsort(~cuts, axis=1, kind="stable")[:, : max(1, cuts.sum(axis=1).max())]
    found, verdicts, kept = (
        np.empty(chosen.shape, dtype=np.int8),
        np.full(cuts.shape, NO, dtype=np.int8),
        slacks[items, chosen],
    )
    lp, exists = kernels.inequalities(chosen.shape[1], width - 1), np.empty(len(found), dtype=np.int8)
    kernels.judge_slice(lp, np.ascontiguousarray(kept.centre), np.ascontiguousarray(kept.radius), found, exists)
    verdicts[items, chosen] = found
    return verdicts


def _lifted(slacks: Ball, rates: Ball, facet: Ball) -> Ball:
    """The slacks less τ times their rates, where a facet vanishes, and the walls of the coordinate that τ replaces.

    τ is scaled so that the dual has been stopped before τ = 1.
    """
    count, _, width = slacks.centre.shape
    items, steepest = np.arange(count), 1 + np.abs(facet.centre[:, 1:]).argmax(axis=1)
    walls = np.zeros((count, 2, width))
    walls[items, 0, steepest], walls[items, 1, steepest], walls[:, 1, 0] = 1, -1, 1
    lows = rates.ends[0]
    reach = np.where(lows > 0, slacks.size.sum(axis=-1) / lows, np.inf).min(axis=1, keepdims=True)
    slides = (rates * Ball.of(-2 * reach)).arranged(lambda values: np.pad(values, [(0, 0), (0, 2)]))
    rows = slacks.beside(Ball.of(walls))
    pivot, sign = facet[items, steepest][:, None, None], Ball.of(np.sign(facet.centre[items, steepest])[:, None, None])
    lifted = (rows * pivot - rows[items, :, steepest][..., None] * facet[:, None]) * sign
    slides = slides * (pivot * sign)[..., 0]
    lifted.centre[items, :, steepest], lifted.radius[items, :, steepest] = slides.centre, slides.radius
    lifted.radius[~((pivot * sign).ends[0][:, 0, 0] > 0)] = np.nan
    return lifted
