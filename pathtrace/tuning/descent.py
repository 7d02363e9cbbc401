"""Tuning without a map: a quasi-Newton descent on the logarithms of the weights. It proves nothing about other α."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, RationalArray
from pathtrace.arithmetic.rationals import floats, fractions
from pathtrace.certify.balls import OF_NUMBER
from pathtrace.errors import InputError, PathtraceError
from pathtrace.frames.frame import Frame
from pathtrace.problems.losses import Loss, Objective
from pathtrace.tuning.gradients import MeanLoss
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.result import Found

EVALUATIONS = 250
# A coordinate moves linearly within this share of its start's distance from its lower end, or else of its whole range.
_OF_THE_START, _OF_THE_RANGE = 0.1, 1e-5
# A run ends once so many of its steps together have gained less than the tolerance.
_PATIENCE = 10
# How far aside a further run begins. After each run that gains less than the tolerance, the next of these is tried.
_ASIDES = 0.05, 0.005, 0.0005
_SHARES_BACK = 1, 1 / 2, 1 / 4, 1 / 8


def require_slope(loss: Loss) -> None:
    if isinstance(loss, Objective):
        raise InputError("the local method is for a validation loss, not the training objective")
    if loss.phi.degree == 0:
        raise InputError(f"the local method follows a slope, and the {loss.name} loss has none: try the hinge loss")


def solved_at(instances: Sequence[Instance], t: RationalArray) -> Found:
    """The mean loss at one point, with the accuracy of any query."""
    alpha = floats(instances[0].frame.exact_alpha(t))
    return Found(float(np.mean([instance.loss_at(alpha) for instance in instances])), alpha, t)


def descend(instances: Sequence[Instance], start: Found, tol: float, budget: float) -> Found:
    """The best point that is found, or the start unless that point is better by more than the error of a loss."""
    frame = instances[0].frame
    axes = _Logarithms(frame, start.t)
    runs = _Runs(MeanLoss(instances), axes, abs(start.loss) or 1, tol, budget)
    with np.errstate(all="ignore"):
        runs.run(axes.u(floats(start.t)))
    if not runs.records:
        warnings.warn("the local method found no gradient at its start, and stays there", stacklevel=4)
    for record in reversed(runs.records):
        with suppress(PathtraceError):  # as where a weight of 0 leaves θ undetermined
            found = solved_at(instances, np.clip(fractions(axes.t(record.u)), frame.lo, frame.hi))
            return found if found.loss + 2 * OF_NUMBER * abs(found.loss) < start.loss else start
    return start


class _Logarithms:
    """t = lo + unit · (eᵘ − 1), for u from 0 to `top`. A coordinate that can be negative has a large unit."""

    def __init__(self, frame: Frame, start: RationalArray) -> None:
        self._lo, self._hi, width = floats(frame.lo), floats(frame.hi), floats(frame.hi - frame.lo)
        distance = floats(start - frame.lo)
        near = np.where(distance > 0, _OF_THE_START * distance, _OF_THE_RANGE * width)
        self._unit = np.where(self._lo < 0, width, np.maximum(self._lo, near))
        self.top = self.u(self._hi)

    def u(self, t: FloatArray) -> FloatArray:
        return np.log1p((t - self._lo) / self._unit)

    def t(self, u: FloatArray) -> FloatArray:
        return np.where(u < self.top, np.minimum(self._lo + self._unit * np.expm1(u), self._hi), self._hi)

    def slopes(self, u: FloatArray) -> FloatArray:
        return self._unit * np.exp(u)


class _Spent(Exception):
    """No evaluation is left in the budget."""


class _Record(NamedTuple):
    """A loss that was less than all before it, in units of the scale. `is_flat` marks where its gradient is 0."""

    value: float
    u: FloatArray
    is_flat: BoolArray


class _Runs:
    """Runs of L-BFGS-B, which is for smooth functions. A run may stop on a kink, or overshoot onto a plateau.

    So each further run begins a little aside from the best point, with its flat coordinates moved back.
    """

    def __init__(self, loss: MeanLoss, axes: _Logarithms, scale: float, tol: float, budget: float) -> None:
        self._loss, self._axes, self._scale, self._tol, self._left = loss, axes, scale, tol, budget
        self.records: list[_Record] = []

    def run(self, start: FloatArray) -> None:
        rng, failures = np.random.default_rng(0), 0
        with suppress(_Spent):
            self._run_from(start)
            while self.records and failures < len(_ASIDES):
                best = self.records[-1]
                u = self._off_plateau(best, start) + _ASIDES[failures] * rng.standard_normal(len(start))
                self._run_from(u.clip(0, self._axes.top))
                failures = failures + 1 if self._is_small(best.value - self.records[-1].value) else 0

    def _off_plateau(self, best: _Record, start: FloatArray) -> FloatArray:
        way_back = best.is_flat * (start - best.u)
        if not way_back.any():
            return best.u
        return min((best.u + share * way_back for share in _SHARES_BACK), key=lambda u: self._evaluate(u)[0])

    def _run_from(self, u: FloatArray) -> None:
        values: list[float] = []

        def after_step(intermediate_result: OptimizeResult) -> None:
            values.append(intermediate_result.fun)
            if len(values) > _PATIENCE and self._is_small(values[-_PATIENCE - 1] - values[-1]):
                raise StopIteration

        limits, options = Bounds(0, self._axes.top), {"ftol": 0, "gtol": 0}
        minimize(self._evaluate, u, method="L-BFGS-B", jac=True, bounds=limits, callback=after_step, options=options)

    def _evaluate(self, u: FloatArray) -> tuple[float, FloatArray]:
        """A line search cannot use an infinite loss, but does retreat from one that is above its start."""
        if self._left < 1:
            raise _Spent
        self._left -= 1
        loss, gradient = self._loss(self._axes.t(u))
        value = loss / self._scale
        if value < (self.records[-1].value if self.records else np.inf):
            self.records.append(_Record(value, u.copy(), gradient == 0))
        if value == np.inf and self.records:
            value = self.records[0].value + 1
        return value, gradient * self._axes.slopes(u) / self._scale

    def _is_small(self, gain: float) -> bool:
        return gain <= self._tol * abs(self.records[-1].value)
