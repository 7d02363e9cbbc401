"""The slacks of a general program with a definite Q, in balls of floats, for many active sets at once.

Then x = −Q⁻¹(c + Dᵀu), so r = g − Hu for H = DQ⁻¹Dᵀ and g = −DQ⁻¹c − e. An active set needs just the block of H on
its tight rows Z. The first axis of every array is the active set.
"""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, IntArray
from pathtrace.arithmetic.rationals import ratios
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import rounding_error
from pathtrace.programs.active_sets import IDLE, ActiveSets


class RoundedLaws(NamedTuple):
    slacks: Ball
    """For each slack, a row on (1, v). It means nothing unless the slack is in use."""
    is_used: BoolArray
    tight: IntArray
    """The tight rows, followed by as many others as make the lengths equal."""
    shares: Ball
    """H_ZZ⁻¹ H_Z, with zeros for those others. A row that depends on Z is the sum of its column times the rows of Z."""
    remainders: Ball
    """For each row, the Schur complement Hᵢᵢ − H_iZ H_ZZ⁻¹ H_Zi. It is 0 just if the row depends on Z."""


class DualForm:
    """H, g and the slopes. Each row is scaled by a power of two, so that H has a diagonal near 1."""

    def __init__(self, sets: ActiveSets) -> None:
        self._sets = sets
        c, e, upper, lower = (table[:, : sets.dimension + 1] for table in sets.loads)
        D = sets.D.dense(range(len(e)))
        solved, unit = matrices.solve(sets.Q.dense(range(len(c))), np.hstack([D.T, c]))
        H, pull = np.split(matrices.product(D, solved), [len(D)], axis=1)
        g = -pull - e * unit

        # Row i of r is divided by 2^shiftᵢ, and uᵢ is multiplied by it. Both are then divided by 2^level.
        shifts = np.array([[(h.bit_length() - unit.bit_length()) // 2 if h else 0] for h in H.diagonal()])
        level = max(_sizes(g, unit, -shifts) + _sizes(upper, 1, shifts) + _sizes(lower, 1, shifts), default=0)
        self.H = _rounded(H, unit, -shifts - shifts.T)
        self.g = _rounded(g, unit, -shifts - level)
        self.upper = _rounded(upper, 1, shifts - level)
        self.lower = _rounded(lower, 1, shifts - level)

    def laws(self, states: IntArray) -> RoundedLaws:
        """Solve H_ZZ u_Z = (g − H u_known)_Z, where u_known has the slopes of the rows that are not tight."""
        items, row_count = np.arange(len(states))[:, None], states.shape[1]
        tight = first_places(states == 0)
        is_tight = (states == 0)[items, tight][..., None]

        at_upper, at_lower = (states == 1)[..., None], ((states == -1) | (states == IDLE))[..., None]
        known = chosen(at_upper, self.upper, _only(at_lower, self.lower))
        free_r = self.g - self.H @ known
        # The rows that only fill up the block are made rows of the identity, with nothing on the right.
        tight_H = _only(is_tight, self.H[tight])
        block = _only(is_tight & is_tight.transpose(0, 2, 1), self.H[tight[:, :, None], tight[:, None]])
        block = Ball(block.centre + ~is_tight * np.eye(tight.shape[1]), block.radius)
        right = _only(is_tight, free_r[items, tight])
        solved = block.solve(Ball(np.dstack([right.centre, tight_H.centre]), np.dstack([right.radius, tight_H.radius])))
        duals = _only(is_tight, solved[..., :-row_count])
        shares = _only(is_tight, solved[..., -row_count:])

        columns = _transposed(tight_H)
        r = free_r - columns @ duals
        remainders = self.H.arranged(np.diagonal) - (columns * _transposed(shares)).sum()[..., 0]

        slacks = paired(r, -r)
        dual_slacks = paired(self.upper[tight] - duals, duals - self.lower[tight])
        assign(slacks, (items, tight), chosen(is_tight[..., None], dual_slacks, slacks[items, tight]))
        by_number = slacks.arranged(lambda values: values.reshape(len(states), 2 * row_count, -1))
        is_used = self._sets.uses_slacks(states).reshape(len(states), -1)
        return RoundedLaws(by_number, is_used, tight, shares, remainders)


def first_places(wanted: BoolArray) -> IntArray:
    """For each row, the places that are wanted, followed by others, so that all rows have one length of at least 1."""
    return np.argsort(~wanted, axis=1, kind="stable")[:, : max(1, wanted.sum(axis=1).max())]


def chosen(condition: BoolArray, first: Ball, second: Ball) -> Ball:
    """`numpy.where`, for balls."""
    return Ball(np.where(condition, first.centre, second.centre), np.where(condition, first.radius, second.radius))


def paired(first: Ball, second: Ball) -> Ball:
    """The two slacks of each row, along a new third axis."""
    return Ball(np.stack([first.centre, second.centre], axis=2), np.stack([first.radius, second.radius], axis=2))


def assign(target: Ball, places: tuple[IntArray | slice, ...], values: Ball) -> None:
    target.centre[places] = values.centre
    target.radius[places] = values.radius


def _only(condition: BoolArray, values: Ball) -> Ball:
    """Exactly 0 where the condition fails."""
    return values.arranged(lambda part: np.where(condition, part, 0))


def _transposed(values: Ball) -> Ball:
    return values.arranged(lambda part: part.transpose(0, 2, 1))


def _sizes(numerators: BigIntArray, denominator: int, exponents: IntArray) -> list[int]:
    """About the binary logarithm of the largest entry of each row of `_rounded` that is not 0."""
    return [
        max(map(abs, row)).bit_length() - denominator.bit_length() + exponent
        for row, (exponent,) in zip(numerators, exponents.tolist(), strict=True)
        if any(row)
    ]


def _rounded(numerators: BigIntArray, denominator: int, exponents: IntArray) -> Ball:
    """numerators / denominator · 2^exponents. A 0 stays exact."""
    centre = ratios(numerators, denominator, exponents)
    return Ball(centre, np.where(numerators == 0, 0.0, rounding_error(centre, 1)))
