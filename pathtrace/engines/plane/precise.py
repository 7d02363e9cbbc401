"""One pattern's series in FLINT's balls of many bits, rounded last.

This lies between floats and integers. It settles what only the rounding errors of an ill-conditioned block left in
doubt, in a second where the exact law of 200 entries takes half a minute.
"""

import numpy as np
from flint import arb, arb_mat, ctx

from pathtrace.arithmetic.algebraic import rational
from pathtrace.arithmetic.arrays import Array, IntArray
from pathtrace.arithmetic.matrices import to_flint
from pathtrace.certify import queries
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import guarded, rounding_error, upward
from pathtrace.engines.plane.arcs import Band
from pathtrace.programs.blocks import ScaledBlock
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.law_kernels import SlackSeries

_BITS, _TERMS = 192, 24


def precise_series(program: BoxProgram, pattern: IntArray, band: Band) -> SlackSeries:
    """In the units of the rounded form. docs/error-analysis.md proves its errors, under "The precise step"."""
    exact, form, support = program.form.exact, program.form.rounded, program.support(pattern)
    size, is_inside = len(pattern), (pattern != 0) | program.free
    with ctx.workprec(_BITS):
        middle, half = (arb(rational(value / 2)) for value in (band[1] + band[0], band[1] - band[0]))
        columns, ridge = arb_mat(to_flint(exact.rows(support).T)), arb_mat(to_flint(np.diag(exact.ridge[support])))
        block = arb_mat(to_flint(exact.rows(support)[:, support])) + ridge * middle
        inverse = block.solve(arb_mat(to_flint(np.eye(len(support), dtype=int))), nonstop=True)
        loads = np.column_stack([exact.c, -pattern * exact.profile])
        right, values = arb_mat(to_flint(loads[support])), np.zeros((size, 2, _TERMS), dtype=object)
        values[:, 0, 0] = exact.c
        for power in range(_TERMS):
            z = inverse * right
            values[..., power] -= _entries(columns * z)
            values[support, :, power], right = _entries(z), ridge * z * -half
        dual_units = np.array([arb(2) ** (-e - form.level) / exact.unit for e in form.exponents.tolist()])
        units = np.where(is_inside, [arb(2) ** (e - form.level) for e in form.exponents.tolist()], dual_units)
        found, left = _rounded(values * units[:, None, None]), _rounded(_entries(right) * dual_units[support, None])
        limits = _rounded(
            np.multiply.outer(exact.profile * dual_units, np.eye(2 * _TERMS, dtype=int)[_TERMS].reshape(2, -1))
        )
    with np.errstate(all="ignore"):
        lowest = float(guarded(band[0]))
        condition, norms = (
            np.array(ScaledBlock(program, support, lowest).condition),
            np.sqrt(form.diagonal + lowest * form.ridge),
        )
        length = queries.residual_length(left.size.T / norms[support])
        sides = [found * Ball.of(pattern[:, None, None]), limits - found, limits + found]
        own = [upward(side.radius.sum(axis=-1)) for side in sides]
        primal = queries.primal_radius(length, condition, norms[:, None], own[0])
        duals = [queries.dual_radius(length, condition, np.sqrt(form.diagonal)[:, None], radius) for radius in own[1:]]
    slacks, errors = np.zeros((size, 2, 2, _TERMS)), np.zeros((size, 2, 2))
    slacks[:, :, 0, 0] = 1
    slacks[pattern != 0, 0], errors[pattern != 0, 0] = sides[0].centre[pattern != 0], primal[pattern != 0]
    for side in range(1 if program.form.positive else 2):
        slacks[~is_inside, side], errors[~is_inside, side] = sides[1 + side].centre[~is_inside], duals[side][~is_inside]
    return SlackSeries(slacks.reshape(1, 2 * size, 2, -1), errors.reshape(1, 2 * size, 2), np.zeros(0), np.zeros(0))


def _entries(matrix: arb_mat) -> Array:
    return np.array(matrix.entries(), dtype=object).reshape(matrix.nrows(), matrix.ncols())


def _rounded(values: Array) -> Ball:
    """A centre that would not be moderate is moved to 0, and the radius holds it."""
    balls = [arb(value) for value in values.ravel()]
    centre, radius = (np.array(list(map(float, map(part, balls)))).reshape(values.shape) for part in (arb.mid, arb.rad))
    kept = np.nan_to_num(guarded(centre))
    return Ball(kept, upward(radius + np.abs(centre - kept)) + rounding_error(centre, 2))
