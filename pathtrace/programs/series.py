"""The solution and the slacks of patterns as polynomials Σ terms[c, n] v_c xⁿ, with v₀ = 1, worked out in floats.

Each is within errors @ (1, v) of the truth over its slab.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray, RationalArray
from pathtrace.certify.model import guarded
from pathtrace.certify.tuning import folding_error
from pathtrace.programs import precise
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.float_laws import expand
from pathtrace.programs.updates import LEAST_SIZE, UpdatedLaws


class Polynomials(NamedTuple):
    """terms[pattern, entry, c, n] and errors[pattern, entry, c]."""

    terms: FloatArray
    errors: FloatArray

    def subset(self, patterns: IntArray | BoolArray) -> "Polynomials":
        return Polynomials(self.terms[patterns], self.errors[patterns])

    @property
    def are_finite(self) -> BoolArray:
        """For each pattern, whether floats gave errors for all its entries."""
        return np.isfinite(self.errors.sum(axis=(1, 2)))


class SeriesLaws(NamedTuple):
    """z in the problem's units, and positive multiples of the slacks."""

    z: Polynomials
    slacks: Polynomials


class SlabPenalties(NamedTuple):
    """The weights and the ridge on each slab, with a row for each of 1, v and x."""

    weights: RationalArray
    rho: RationalArray
    rounded_rho: FloatArray


class FloatSeries:
    """One program's laws, where the weights move with v alone."""

    is_precise = False
    """Whether they are worked out in balls of many bits. That takes far longer, and is for curved programs alone."""

    def __init__(self, program: BoxProgram, penalties: SlabPenalties, terms: int) -> None:
        self.program = program
        self.penalties = penalties
        self.terms = terms
        self.pinned = program.pinning(True)

    def laws(self, patterns: IntArray, slabs: IntArray) -> SeriesLaws:
        """Each pattern's law on its slab.

        On the support, an entry's first slack is its size. So z is read from the slacks, and for that a free entry is
        taken for a positive one of weight 0. Its first slack then bounds no region, and gives way to its unused second.
        """
        free = self.program.free
        signs = np.where(free, np.int8(1), patterns)
        terms, errors = self.slacks(signs, slabs)
        units = signs * units_of(self.program)
        z = Polynomials(terms[:, ::2] * units[..., None, None], errors[:, ::2] * np.abs(units)[..., None])
        firsts = 2 * np.flatnonzero(free)
        terms[:, firsts] = terms[:, firsts + 1]
        return SeriesLaws(z, Polynomials(terms, errors))

    def slacks(self, signs: IntArray, slabs: IntArray) -> Polynomials:
        """The slacks of the program in which every entry is pinned."""
        return self.expanded(signs, slabs, self.penalties.weights[0, :-1])

    def expanded(self, signs: IntArray, slabs: IntArray, weights: RationalArray) -> Polynomials:
        """From a fresh inverse, with a column for each row of weights."""
        if self.is_precise:
            return self._in_balls(signs, slabs, np.broadcast_to(weights[..., 0], (len(signs), 2)))
        rho = guarded(self.penalties.rounded_rho[slabs])
        found = expand(self.pinned, signs, self.program.rounded_weights(weights), rho[:, 0], rho[:, -1], self.terms)
        return Polynomials(found.slacks, found.errors)

    def _in_balls(self, signs: IntArray, slabs: IntArray, weights: RationalArray) -> Polynomials:
        ends = [(rho[0] - abs(rho[-1]), rho[0] + abs(rho[-1])) for rho in self.penalties.rho[slabs]]
        found = [precise.series(self.pinned, *each, self.terms) for each in zip(signs, ends, weights, strict=True)]
        return Polynomials(np.vstack([one.slacks for one in found]), np.vstack([one.errors for one in found]))


class CurveSeries(FloatSeries):
    """Along a segment the weight moves with x. So the column of its slope is multiplied by x, which adds one term."""

    def slacks(self, signs: IntArray, slabs: IntArray) -> Polynomials:
        series = self.expanded(signs, slabs, self.penalties.weights[slabs])
        terms = np.zeros((*series.terms.shape[:2], 1, self.terms + 1))
        terms[:, :, 0, :-1] = series.terms[:, :, 0]
        terms[:, :, 0, 1:] += series.terms[:, :, 1]
        return Polynomials(terms, folding_error(series.terms, series.errors)[..., None])


class PlaneSeries(FloatSeries):
    """In the plane, a support beyond the rank of Q is as ill-conditioned as the whole, so updates lose it little."""

    def slacks(self, signs: IntArray, slabs: IntArray) -> Polynomials:
        is_wide = np.count_nonzero(signs, axis=1) > max(self.program.form.rank, LEAST_SIZE)
        if self.is_precise or not is_wide.all():
            return super().slacks(signs, slabs)
        found = self._updated.series(signs, slabs, self.terms)
        return Polynomials(found.slacks, found.errors)

    @cached_property
    def _updated(self) -> UpdatedLaws:
        weights = self.program.rounded_weights(self.penalties.weights[0, :-1])
        return UpdatedLaws(self.pinned, [(rho[0], rho[-1]) for rho in self.penalties.rho], weights)


def units_of(program: BoxProgram) -> FloatArray:
    """The powers of two that take z from the rounded form's units to the problem's; NaN where they are extreme."""
    form = program.form.rounded
    return guarded(np.ldexp(1.0, np.clip(form.level - form.exponents, -1000, 1000)))
