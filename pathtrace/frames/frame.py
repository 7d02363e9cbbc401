"""A domain bound to a problem: the map between its coordinates t and the problem's alphas."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, FloatArray, RationalArray
from pathtrace.arithmetic.rationals import Data, exact_array, floats, fractions
from pathtrace.domains import Box, Domain, affine_map, extremes, without_held
from pathtrace.errors import InfeasiblePointError, InputError
from pathtrace.frames.allowances import Limits
from pathtrace.limits import MAX_LOCAL_WEIGHTS
from pathtrace.problems.base import Problem
from pathtrace.programs.points import Placement, Points


class Frame:
    """alpha = (1, t) @ alphas, for lo ≤ t ≤ hi, in `Fraction`s. A single column of alphas is a common weight."""

    def __init__(self, problem: Problem, domain: Domain, *, is_mapped: bool = True) -> None:
        """The limits on a map do not hold for a domain that is only visited at single points."""
        self.size = size = problem.alpha_size
        self.problem, self.domain, self.is_box = problem, domain, isinstance(without_held(domain), Box)
        if self.is_box and is_mapped:
            problem.require_box()
        elif self.is_box and size > MAX_LOCAL_WEIGHTS:
            raise InputError(f"a box of {size:,} weights is past the local method's limit of {MAX_LOCAL_WEIGHTS:,}")
        self.alphas, self.lo, self.hi = affine_map(domain, size)
        if is_mapped:
            problem.require_dimension(self.dimension)
        problem.require_signs(*extremes(self.alphas, self.lo, self.hi))
        self.program = problem.program(self.alphas, self.lo, self.hi)

    @property
    def dimension(self) -> int:
        return len(self.lo)

    @property
    def names(self) -> list[str]:
        """The coordinates, in LaTeX."""
        if isinstance(self.domain, Box):
            return [rf"\alpha_{{{k + 1}}}" for k in np.flatnonzero(self.alphas[1:].any(axis=0))]
        return ["t"] if self.dimension == 1 else [f"t_{{{k + 1}}}" for k in range(self.dimension)]

    def exact_alpha(self, t: RationalArray) -> RationalArray:
        return np.broadcast_to(np.append(1, t) @ self.alphas, self.size)

    def alpha_at(self, t: ExactArray, origin: Fraction | int = 0) -> FloatArray:
        """The alpha at origin + t, in floats, for each row."""
        start = floats(self._alpha(origin))
        return np.broadcast_to(start + floats(t) @ self._directions, (*np.shape(t)[:-1], self.size))

    def _alpha(self, origin: Fraction | int) -> RationalArray:
        return self.alphas[0] + origin * self.alphas[1] if origin else self.alphas[0]

    @cached_property
    def _directions(self) -> FloatArray:
        return floats(self.alphas[1:])

    @cached_property
    def _reach(self) -> RationalArray:
        """How large the terms of each weight get."""
        return abs(self.alphas[0]) + np.maximum(abs(self.lo), abs(self.hi)) @ abs(self.alphas[1:])

    @cached_property
    def alpha_limits(self) -> Limits:
        """Which alphas are within rounding of the domain."""
        return Limits(*self.from_alpha(), self.alphas, self.lo, self.hi, lambda: self._alpha_scales)

    @cached_property
    def _listed_limits(self) -> Limits:
        twice = [0, 0]
        return Limits(*self.from_alpha(), self.alphas[:, twice], self.lo, self.hi, lambda: self._alpha_scales[twice])

    @cached_property
    def _t_limits(self) -> Limits:
        identity = fractions(np.eye(self.dimension + 1))
        return Limits(list(range(self.dimension)), identity, identity[:, 1:], self.lo, self.hi, self._t_scales)

    @cached_property
    def _alpha_scales(self) -> RationalArray:
        """For a problem that has no scale of its own, the domain's has to do."""
        scales = self.problem.alpha_scales()
        return self._reach if scales is None else np.broadcast_to(scales, self.size)[: len(self._reach)]

    def _t_scales(self) -> RationalArray:
        return np.array([min(self._alpha_scales[row != 0] / abs(row[row != 0])) for row in self.alphas[1:]])

    def place(self, alpha: Data | None, t: Data | None) -> tuple[Points, bool]:
        """The points within the domain, exactly, and whether a single one was asked for.

        An alpha beside the domain keeps the weights that tell its coordinates best.
        """
        rows, single = self._given(alpha, t)
        self._require_inside(rows, "t" if alpha is None else "alpha")
        if alpha is None or self.is_box:
            return Points(self._own_placement, _clipped(rows, self.lo, self.hi)), single
        chosen = self._elimination[0]
        points = Points(self._alpha_placement, rows := rows[:, chosen])
        for item in np.flatnonzero(points.are_outside(self.lo, self.hi)).tolist():
            rows = rows if rows.dtype == object else fractions(rows)
            rows[item] = np.append(1, _clipped(points.exact(item), self.lo, self.hi)) @ self.alphas[:, chosen]
        return Points(self._alpha_placement, rows), single

    @contextmanager
    def saying_alpha(self) -> Iterator[None]:
        """Let the error for an infeasible point say its alpha. A geometry knows only the coordinates."""
        try:
            yield
        except InfeasiblePointError as error:
            alpha = floats(self.exact_alpha(np.array(error.t)))
            raise InputError(f"the program is infeasible at alpha = {alpha}") from None

    @cached_property
    def _own_placement(self) -> Placement:
        return Placement(self.program)

    @cached_property
    def _alpha_placement(self) -> Placement:
        return Placement(self.program, self.from_alpha()[1])

    def from_alpha(self) -> tuple[list[int], RationalArray]:
        """The weights that tell the coordinates best, and the matrix with (1, t) = (1, those weights) @ matrix."""
        chosen, inverse = self._elimination
        matrix = fractions(np.eye(self.dimension + 1))
        matrix[0, 1:], matrix[1:, 1:] = -self.alphas[0, chosen] @ inverse, inverse
        return chosen, matrix

    def _given(self, alpha: Data | None, t: Data | None) -> tuple[ExactArray, bool]:
        if (alpha is None) == (t is None):
            raise InputError("give either alpha or t")
        if alpha is None:
            assert t is not None
            return self._rows(exact_array(t, "t"), self.dimension, "t", scalars=self.dimension == 1)
        return self._alpha_rows(exact_array(alpha, "alpha"))

    def _require_inside(self, rows: ExactArray, name: str) -> None:
        """Refuse a row of "t" or "alpha" that is not within rounding of the domain."""
        if name == "t" or self.is_box:
            rows = rows[(rows != _clipped(rows, self.lo, self.hi)).any(axis=1)]
        if not len(rows):
            return
        # Along one common weight, a row may still list every weight. Its extremes then stand for all.
        is_listed = name == "alpha" and rows.shape[1] > self.alphas.shape[1]
        if is_listed:
            missed = self._listed_limits.missed_by(np.column_stack([rows.min(axis=1), rows.max(axis=1)]))
        else:
            missed = (self._t_limits if name == "t" else self.alpha_limits).missed_by(rows)
        if missed.any():
            row, hint = rows[missed.argmax()], ""
            if name == "alpha" and (row >= 0).all() and self.problem.is_null_at(row):
                hint = f". The null model holds there, as it does from alpha_max = {self.problem.alpha_max:.6g} up"
            raise InputError(f"{name} = {floats(row)} is outside the traced domain{hint}")

    def _alpha_rows(self, alpha: ExactArray) -> tuple[ExactArray, bool]:
        common = self.alphas.shape[1] == 1
        if alpha.ndim == 0 or alpha.shape[1:] == (1,) or (common and alpha.ndim == 1 and len(alpha) != self.size):
            self.problem.require_common_weight()
            rows = np.broadcast_to(alpha.reshape(-1, 1), (alpha.size, self.alphas.shape[1]))
            return np.asarray(rows), alpha.ndim == 0
        return self._rows(alpha, self.size, "alpha", scalars=False)

    @staticmethod
    def _rows(values: ExactArray, width: int, name: str, *, scalars: bool) -> tuple[ExactArray, bool]:
        if scalars and values.ndim < 2:
            return values.reshape(-1, 1), values.ndim == 0
        if values.ndim > 2 or values.shape[-1:] != (width,):
            raise InputError(f"{name} must have shape ({width},) or (n, {width}), not {values.shape}")
        return values.reshape(-1, width), values.ndim == 1

    @cached_property
    def _elimination(self) -> tuple[list[int], RationalArray]:
        """The weights that tell the coordinates best, and the matrix that takes their offsets from the origin to t."""
        reach = np.where(self._reach > 0, self._reach, 1)
        rows, inverse, chosen = self.alphas[1:].copy(), fractions(np.eye(self.dimension)), []
        for k in range(self.dimension):
            chosen.append(j := int(np.argmax(abs(rows[k]) / reach)))
            factors = rows[:, j] / rows[k, j]
            factors[k] = 1 - 1 / rows[k, j]
            rows, inverse = rows - np.outer(factors, rows[k]), inverse - np.outer(factors, inverse[k])
        return chosen, inverse


def _clipped(points: ExactArray, lo: RationalArray, hi: RationalArray) -> ExactArray:
    """The nearest points within exact limits. Floats stay floats unless a limit is not one and is reached."""
    if points.dtype != object:
        rounded = floats(lo), floats(hi)
        clipped = floats(np.clip(points, *rounded))
        if not (((clipped == rounded[0]) & (rounded[0] != lo)) | ((clipped == rounded[1]) & (rounded[1] != hi))).any():
            return clipped
        points = fractions(points)
    return np.minimum(np.maximum(points, lo), hi)
