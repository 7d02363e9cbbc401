"""Series for many patterns of the plane, at O(d²) operations each.

The patterns that follow each other in a slab differ in a few entries, so the inverse of a block is updated and not
formed again. Nothing about it is trusted. The series that it proposes are put back into their equations, and the least
eigenvalue of the whole matrix, which no block's is below, turns what is left into error bounds (Lemma 9.5).
"""

import threading
from collections.abc import Sequence
from fractions import Fraction
from functools import cache

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.certify import queries
from pathtrace.certify.forms import penalty_error
from pathtrace.certify.model import guarded
from pathtrace.programs import update_kernels
from pathtrace.programs.blocks import ScaledBlock
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.law_kernels import SlackSeries

# Below so many entries, a fresh inverse costs no more, and gives sharper bounds.
LEAST_SIZE = 32
_JACOBI_STEPS = 6


class UpdatedLaws:
    """For slabs given by the middle and the half-width of ρ, exactly, and for a row of weights for each column."""

    def __init__(self, program: BoxProgram, slabs: Sequence[tuple[Fraction, Fraction]], weights: FloatArray) -> None:
        self.program, self.form, self._local = program, program.form.rounded, threading.local()
        self._Q, self._roots = self.form.whole(), np.sqrt(self.form.diagonal)
        self._rho, self._half, self._least = guarded(
            np.array([(mid, half, mid - half) for mid, half in slabs])
        ).T.copy()
        # The second column is brought near 1, where the error that is allowed for c is small beside it.
        self._shift = int(np.frexp(np.nan_to_num(np.abs(weights[1])).max())[1])
        self._weights = guarded(np.ldexp(np.broadcast_to(weights, (2, program.form.size)), [[0], [-self._shift]]))
        everything = np.arange(program.form.size)
        self._condition = cache(lambda slab: ScaledBlock(program, everything, self._least[slab]).condition)

    def series(self, patterns: IntArray, slabs: IntArray, terms: int) -> SlackSeries:
        """As `float_laws.expand` gives them, but for the values and the conditions."""
        if not hasattr(self._local, "inverses"):
            self._local.inverses = update_kernels.inverses(len(self._rho), self.program.form.size)
        data, patterns = self._data(), np.ascontiguousarray(patterns)
        y = np.zeros((len(patterns), 2, terms, patterns.shape[1]))
        update_kernels.propose(data, self._local.inverses, patterns, slabs, y)
        return self._bounded(patterns, slabs, y)

    def at_large_ridge(self, patterns: IntArray) -> SlackSeries:
        """One term, on a first slab of no width whose ridge so outweighs Q that Jacobi's iteration solves all."""
        inside, y = ((patterns != 0) | self.program.free)[:, None], np.zeros((len(patterns), 2, patterns.shape[1]))
        right = self.form.c * np.array([[1], [0]]) - patterns[:, None] * self._weights
        factors, rest = (
            inside / (self.form.diagonal + self._rho[0] * self.form.ridge),
            self._Q - np.diag(self._Q.diagonal()),
        )
        for _ in range(_JACOBI_STEPS):
            y = (right - (y.reshape(-1, len(rest)) @ rest).reshape(y.shape)) * factors
        return self._bounded(np.ascontiguousarray(patterns), np.zeros(len(patterns), dtype=int), y[:, :, None])

    def _data(self) -> update_kernels.SlabData:
        form, program = self.form, self.program
        return update_kernels.SlabData(
            self._Q, form.c, form.ridge, self._weights, self._rho, self._half, program.free, program.form.positive
        )

    def _bounded(self, patterns: IntArray, slabs: IntArray, y: FloatArray) -> SlackSeries:
        (count, _, terms, size), form = y.shape, self.form
        slacks, (sizes, excess) = np.empty((count, 2 * size, 2, terms)), np.zeros((2, count, 2, size))
        with np.errstate(all="ignore"):
            pushed = (y.reshape(-1, size) @ self._Q).reshape(y.shape)
            update_kernels.assemble(self._data(), patterns, slabs, y, pushed, slacks, sizes, excess)
            inside, rho = (
                np.repeat((patterns != 0) | self.program.free, 2, axis=0),
                (self._rho + self._half)[slabs, None, None],
            )
            penalties, sizes = (
                (rho * form.ridge * sizes + np.abs(self._weights)).reshape(-1, size),
                sizes.reshape(-1, size),
            )
            radius = queries.excess_radius(self._roots, sizes, penalties, form.error, penalty_error(2))
            norms = np.sqrt(form.diagonal + np.repeat(self._least[slabs], 2)[:, None] * form.ridge)
            length = queries.residual_length(np.where(inside, (excess.reshape(-1, size) + radius) / norms, 0))[:, None]
            conditions = np.repeat([self._condition(slab) for slab in slabs.tolist()], 2)[:, None]
            primal = queries.primal_radius(length, conditions, norms, np.zeros(1)) * ~self.program.free
            dual = queries.dual_radius(length, conditions, self._roots, radius)
            errors = np.stack([np.where(inside, primal, dual), dual * ~(inside | self.program.form.positive)], axis=-1)
        errors = np.ascontiguousarray(errors.reshape(count, 2, 2 * size).transpose(0, 2, 1))
        if self._shift:
            scale = guarded(2.0 ** min(self._shift, 1000))
            slacks[:, :, 1] *= scale
            errors[:, :, 1] *= scale
        return SlackSeries(slacks, errors, np.zeros(0), np.zeros(0))
