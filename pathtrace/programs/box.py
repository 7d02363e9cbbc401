"""A form whose weights and ridge are affine in coordinates t, with lo ≤ t ≤ hi."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, ExactArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.rationals import fractions
from pathtrace.certify.forms import cancels
from pathtrace.certify.model import guarded
from pathtrace.programs.base import Program
from pathtrace.programs.form import Form
from pathtrace.programs.structures import Structure


@dataclass(frozen=True, eq=False)
class BoxProgram(Program):
    """w = (1, t) @ weights and ρ = (1, t) @ rho, in exact numbers. A single column of weights is common to all."""

    form: Form
    weights: RationalArray
    rho: RationalArray
    lo: RationalArray
    hi: RationalArray
    pinned: BoolArray | bool = False
    """The entries that are 0 wherever their sign in the pattern is 0, even if they have no weight."""
    held: BoolArray | bool = False
    """The entries that the data hold at 0 throughout, as standardising holds a constant column."""
    signed: int | None = None
    """How many entries of a pattern are a region's signs. The others are free. None is all."""
    exact_theta: Callable[[BigIntArray], tuple[BigIntArray, int]] = lambda z: (z, 1)
    """From rows of z to θ, with a denominator."""

    @property
    def is_curved(self) -> bool:
        """Whether the ridge varies, so that the solution is rational in t and not affine."""
        return any(self.rho[1:])

    @property
    def structure(self) -> Structure | None:
        """The form's structure, if the program is a line of one common weight."""
        return self.form.structure if self.dimension == 1 == self.weights.shape[1] else None

    @property
    def lighter_end(self) -> Fraction:
        return (self.hi if self.weights[1].sum() + self.rho[1] < 0 else self.lo)[0]

    @cached_property
    def free(self) -> BoolArray:
        """The entries that every pattern solves for, since nothing holds them at 0."""
        has_weight = self.form.penalised & (self.weights != 0).any(axis=0)
        return ~(has_weight | self.form.positive | self.pinned)

    def pinning(self, entries: BoolArray | bool) -> "BoxProgram":
        """The same program, with these entries pinned too. True stands for all."""
        return replace(self, pinned=self.pinned | entries)

    def support(self, pattern: IntArray) -> IntArray:
        """The entries that the pattern solves for."""
        return np.flatnonzero((pattern != 0) | self.free)

    def rounded_weights(self, weights: ExactArray) -> FloatArray:
        """Rows of weights in the units of the rounded form, each within `penalty_error` or NaN."""
        return guarded(guarded(weights) * self.form.rounded.profile)

    @cached_property
    def _penalties(self) -> tuple[RationalArray, FloatArray]:
        exact = np.column_stack([self.weights, self.rho])
        return exact, guarded(exact)

    def rounded_at(self, points: ExactArray, load: ArrayLike = 1) -> tuple[FloatArray, FloatArray]:
        """The rounded weights and ρ at each point, or with a load of 0 along each direction.

        Each is within `penalty_error`, because any cancellation is resolved exactly.
        """
        exact, rounded = self._penalties
        loads = np.broadcast_to(load, len(points))
        coordinates = np.column_stack([loads, guarded(points)])
        values = coordinates @ rounded
        for item in np.flatnonzero(cancels(np.abs(coordinates) @ np.abs(rounded), values).any(axis=1)):
            values[item] = guarded(np.append(int(loads[item]), fractions(points[item])) @ exact)
        return self.rounded_weights(values[:, :-1]), guarded(values[:, -1])

    def along(self, point: Iterable[object], direction: Iterable[object], length: Fraction | int = 1) -> "BoxProgram":
        """The program at point + τ · direction, for 0 ≤ τ ≤ length."""
        line = fractions(np.array([[1, *point], [0, *direction]], dtype=object))
        return BoxProgram(self.form, line @ self.weights, line @ self.rho, fractions([0]), fractions([length]))

    def at_rest(self) -> "BoxProgram":
        """For a program of no dimensions, a line along which it stays as it is. The engines need one dimension."""
        weights, rho = np.vstack([self.weights, 0 * self.weights]), np.append(self.rho, 0 * self.rho)
        return replace(self, weights=weights, rho=rho, lo=fractions([0]), hi=fractions([1]))

    def inward(self, point: RationalArray) -> RationalArray:
        """Homogeneous rows p₀, p₁, … such that p₀ + εp₁ + ε²p₂ + … is inside the domain and on no boundary."""
        inwards = [Fraction(-1 if t == hi else 1) for t, hi in zip(point, self.hi, strict=True)]
        steps = np.diag([Fraction(1), *inwards])
        steps[0, 1:] = point
        return steps
