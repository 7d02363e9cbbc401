"""One pattern's series in FLINT's balls of many bits, rounded last.

This lies between floats and integers. It settles what only the rounding errors of an ill-conditioned block left in
doubt, in a second where the exact law of 200 entries takes half a minute.
"""

from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat, ctx
from numpy.typing import NDArray

from pathtrace.arithmetic.algebraic import rational
from pathtrace.arithmetic.arrays import BigIntArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.matrices import to_flint
from pathtrace.certify import queries
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import guarded, rounding_error, upward
from pathtrace.programs.blocks import ScaledBlock
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.law_kernels import SlackSeries
from pathtrace.programs.slabs import Slab

_BITS = 192
# Below so many entries, the exact law costs little more.
_FEWEST_ENTRIES = 16

_ArbArray = NDArray[np.object_]


class _Series(NamedTuple):
    """In the units of the rounded form. The axes are the entry, then the two columns, and then the power of x."""

    values: Ball
    """z on the support, and the dual off it."""
    limits: Ball
    """The weight that bounds each dual."""
    residual: Ball
    """What the terms leave of the support's equations, which has no axis of powers."""


def is_worthwhile(program: BoxProgram) -> bool:
    return program.is_curved and program.form.size >= _FEWEST_ENTRIES


def series(program: BoxProgram, pattern: IntArray, slab: Slab, weights: RationalArray, terms: int) -> SlackSeries:
    """In the units of the rounded form, with a column for each of two values of the one weight. The first has the load.

    docs/error-analysis.md proves its errors, under "The precise step". A slack's error has two parts: the radii of its
    own terms, and what the residual can move it by. The second is taken at the slab's least ρ, where the block is
    nearest to singular.
    """
    form, support = program.form.rounded, program.support(pattern)
    values, limits, residual = _in_balls(program, pattern, slab, weights, terms)
    with np.errstate(all="ignore"):
        lowest = float(guarded(slab[0]))
        condition = np.array(ScaledBlock(program, support, lowest).condition)
        norms = np.sqrt(form.diagonal + lowest * form.ridge)
        length = queries.residual_length(residual.size.T / norms[support])
        sizes = values * Ball.of(pattern[:, None, None])
        size_errors = queries.primal_radius(length, condition, norms[:, None], _own_error(sizes))
        duals = [limits - values] if program.form.positive else [limits - values, limits + values]
        dual_norms = np.sqrt(form.diagonal)[:, None]
        dual_errors = [queries.dual_radius(length, condition, dual_norms, _own_error(dual)) for dual in duals]

    # Each entry has two slacks, and one that it does not use is the constant 1.
    count = len(pattern)
    slacks = np.zeros((count, 2, 2, terms))
    slacks[:, :, 0, 0] = 1
    errors = np.zeros((count, 2, 2))
    is_signed = pattern != 0
    slacks[is_signed, 0] = sizes.centre[is_signed]
    errors[is_signed, 0] = size_errors[is_signed]
    is_outside = ~(is_signed | program.free)
    for side, (dual, error) in enumerate(zip(duals, dual_errors, strict=True)):
        slacks[is_outside, side] = dual.centre[is_outside]
        errors[is_outside, side] = error[is_outside]
    return SlackSeries(slacks.reshape(1, 2 * count, 2, -1), errors.reshape(1, 2 * count, 2), np.zeros(0), np.zeros(0))


def _in_balls(program: BoxProgram, pattern: IntArray, slab: Slab, weights: RationalArray, terms: int) -> _Series:
    """With M the support's block in the middle of the slab, M z₀ is the load, and M zₖ = −half · ridge · zₖ₋₁."""
    exact, form, support = program.form.exact, program.form.rounded, program.support(pattern)
    with ctx.workprec(_BITS):
        middle, half = (arb(rational(value / 2)) for value in (slab[1] + slab[0], slab[1] - slab[0]))
        rows = exact.rows(support)
        columns = _matrix(rows.T)
        ridge = _matrix(np.diag(exact.ridge[support]))
        block = _matrix(rows[:, support]) + ridge * middle
        inverse = block.solve(_matrix(np.eye(len(support), dtype=int)), nonstop=True)

        w = [arb(rational(weight)) for weight in weights]
        loads = _matrix(np.column_stack([exact.c, -pattern * exact.profile])[support])
        right = loads * arb_mat([[1, 0], w])
        values = np.zeros((len(pattern), 2, terms), dtype=object)
        values[:, 0, 0] = exact.c
        for power in range(terms):
            z = inverse * right
            values[..., power] -= _entries(columns * z)
            values[support, :, power] = _entries(z)
            right = ridge * z * -half

        exponents = form.exponents.tolist()
        dual_units = np.array([arb(2) ** (-e - form.level) / exact.unit for e in exponents])
        units = np.where((pattern != 0) | program.free, [arb(2) ** (e - form.level) for e in exponents], dual_units)
        limits = np.zeros(values.shape, dtype=object)
        limits[..., 0] = np.outer(exact.profile * dual_units, w)
        return _Series(
            values=_rounded(values * units[:, None, None]),
            limits=_rounded(limits),
            residual=_rounded(_entries(right) * dual_units[support, None]),
        )


def _own_error(series: Ball) -> FloatArray:
    """How far a series is from its centre for |x| ≤ 1."""
    return upward(series.radius.sum(axis=-1))


def _matrix(entries: BigIntArray | IntArray) -> arb_mat:
    return arb_mat(to_flint(entries))


def _entries(matrix: arb_mat) -> _ArbArray:
    return np.array(matrix.entries(), dtype=object).reshape(matrix.nrows(), matrix.ncols())


def _rounded(values: _ArbArray) -> Ball:
    """A centre that would not be moderate is moved to 0, and the radius holds it."""
    balls = [arb(value) for value in values.ravel()]
    centre, radius = (np.array(list(map(float, map(part, balls)))).reshape(values.shape) for part in (arb.mid, arb.rad))
    kept = np.nan_to_num(guarded(centre))
    return Ball(kept, upward(radius + np.abs(centre - kept)) + rounding_error(centre, 2))
