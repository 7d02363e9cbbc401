"""The slacks of many patterns in floats, with the error bounds of Lemma 4.4."""

import numpy as np
from numpy.typing import ArrayLike

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.certify.forms import penalty_error
from pathtrace.programs import law_kernels
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.law_kernels import SlackSeries


def expand(
    program: BoxProgram, patterns: IntArray, weights: FloatArray, rho: ArrayLike, half: ArrayLike = 0.0, terms: int = 1
) -> SlackSeries:
    """Expand about ρ = rho + half · x, for each row of `weights`, which may differ from pattern to pattern.

    The first row is a point, and the others are directions. Weights and ρ may be as rough as `rounded_at` makes them.
    """
    form = program.form.rounded
    count, size = patterns.shape
    if form.slots.min(initial=0) < 0:
        form.fetch(np.flatnonzero(patterns.any(axis=0) | program.free))
    weights = np.ascontiguousarray(weights).reshape(-1, *weights.shape[-2:])
    shape = count, 2 * size, weights.shape[1]
    series = SlackSeries(
        slacks=np.empty((*shape, terms)),
        errors=np.empty(shape),
        values=np.empty((count, size)),
        conditions=np.empty(count),
    )
    data = law_kernels.KernelForm(
        form.rows,
        form.slots,
        form.diagonal,
        form.c,
        form.ridge,
        error=float(form.error),
        penalty_error=penalty_error(program.dimension),
        free=program.free,
        positive=program.form.positive,
    )
    # In a small form, room for every entry is cheaper than counting the supports.
    widest = size if size <= 64 else np.count_nonzero(patterns, axis=1).max(initial=0) + np.count_nonzero(program.free)
    rhos, halves = np.full(count, rho, dtype=float), np.full(count, half, dtype=float)
    block = law_kernels.room_for(size, widest)
    law_kernels.expand(data, np.array(patterns, order="C"), rhos, halves, weights, block, series)
    return series


def batch_size(program: BoxProgram, numbers: int) -> int:
    """How many patterns to expand at once, at so many numbers a slack, to stay in the cache and answer promptly."""
    size = program.form.size
    return max(1, min(2**17 // (size * numbers), 2**28 // size**3))
