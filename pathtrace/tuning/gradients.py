"""The mean loss at single points, and its gradient. Both only steer."""

from collections.abc import Sequence

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.arithmetic.rationals import floats
from pathtrace.certify.balls import Ball
from pathtrace.certify.tuning import VAST
from pathtrace.errors import PathtraceError
from pathtrace.methods import tangents_of
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.routes.envelopes.envelope import envelope_of


class MeanLoss:
    """An instance that has fewer validation rows than others gets more, with shares of 0."""

    def __init__(self, instances: Sequence[Instance]) -> None:
        self._instances = instances
        self._tangents = [tangents_of(instance.program) for instance in instances]
        self._shares = np.zeros((len(instances), max(len(instance.shares) for instance in instances)))
        for shares, instance in zip(self._shares, instances, strict=True):
            shares[: len(instance.shares)] = floats(instance.shares)

    def __call__(self, t: FloatArray) -> tuple[float, FloatArray]:
        """The envelope on a box of no width is a tangent. The loss is infinite where some instance has no solution."""
        rows = np.zeros((*self._shares.shape, len(t) + 2))
        loads = Ball.of(np.eye(len(t) + 1, 1))
        for table, instance, tangents in zip(rows, self._instances, self._tangents, strict=True):
            try:
                theta = instance.problem.basis.theta(Ball.of(tangents(t)))
            except PathtraceError:
                return np.inf, 0 * t
            assert isinstance(theta, Ball)
            table[: len(instance.shares), :-1] = instance.loss.margins(instance.problem, theta, loads).centre.T
        found = envelope_of(self._instances[0].loss, rows, self._shares, np.zeros((len(rows), len(t))))
        if found.above.max() >= VAST:
            return np.inf, 0 * t
        return float(found.values.mean()), found.gradients.mean(axis=0)
