"""The solution and the slacks of patterns as polynomials Σ terms[c, n] v_c xⁿ, with v₀ = 1.

Each is within errors @ (1, v) of the truth over its band. They come from the engines' floats.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.certify.model import guarded
from pathtrace.certify.tuning import folding_error
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.charts import Chart
from pathtrace.programs.float_laws import expand
from pathtrace.programs.updates import LEAST_SIZE, UpdatedLaws


class Polynomials(NamedTuple):
    """terms[pattern, entry, c, n] and errors[pattern, entry, c]."""

    terms: Array
    errors: Array


class Laws:
    """One instance's laws. `rounded` gives z in the problem's units, and positive multiples of the slacks."""

    def __init__(self, program: BoxProgram, chart: Chart) -> None:
        self.program, self.chart = program, chart
        self._on_curve = chart.is_curved and program.dimension == 1
        self._weights = chart.weights(program)[:, : None if self._on_curve else -1]
        self._pinned = program.pinning(True)

    @cached_property
    def _updated(self) -> UpdatedLaws:
        weights = self.program.rounded_weights(self._weights[0])
        return UpdatedLaws(self._pinned, [(rho[0], rho[-1]) for rho in self.chart.rho], weights)

    def _series(self, signs: Array, bands: Array) -> Polynomials:
        """A support beyond the rank of Q is as ill-conditioned as the whole, so updates lose it little."""
        weights = self.program.rounded_weights(self._weights[bands] if self._on_curve else self._weights[0])
        rho, terms = guarded(self.chart.rounded_rho[bands]), self.chart.terms
        is_wide = np.count_nonzero(signs, axis=1) > max(self.program.form.rank, LEAST_SIZE)
        if not (self.chart.is_curved and self.program.dimension == 2 and is_wide.all()):
            return Polynomials(*expand(self._pinned, signs, weights, rho[:, 0], rho[:, -1], terms)[:2])
        return Polynomials(*self._updated.series(signs, bands, terms)[:2])

    def rounded(self, patterns: Array, bands: Array) -> tuple[Polynomials, Polynomials]:
        # A free entry is a positive one of weight 0, whose slack is then its value.
        free = self.program.free
        signs = np.where(free, np.int8(1), patterns)
        slacks = self._series(signs, bands)
        terms, errors = _along_curve(slacks) if self._on_curve else slacks
        units = signs * units_of(self.program)
        z = Polynomials(terms[:, ::2] * units[..., None, None], errors[:, ::2] * np.abs(units)[..., None])
        terms[:, 2 * np.flatnonzero(free)] = terms[:, 2 * np.flatnonzero(free) + 1]
        return z, Polynomials(terms, errors)


def units_of(program: BoxProgram) -> Array:
    """The powers of two that take z from the rounded form's units to the problem's; NaN where they are extreme."""
    form = program.form.rounded
    return guarded(np.ldexp(1.0, np.clip(form.level - form.exponents, -1000, 1000)))


def _along_curve(series: Polynomials) -> Polynomials:
    """On a segment the weight moves with x, so the second column is multiplied by x."""
    terms = np.zeros((*series.terms.shape[:2], 1, series.terms.shape[-1] + 1))
    terms[:, :, 0, :-1] = series.terms[:, :, 0]
    terms[:, :, 0, 1:] += series.terms[:, :, 1]
    return Polynomials(terms, folding_error(*series)[..., None])
