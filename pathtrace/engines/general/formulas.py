"""A formula's fingerprint: one fixed combination of θ's coefficients. Formulas with distinct ones are distinct."""

from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray
from pathtrace.arithmetic.lanes import pad
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.certify.balls import Ball
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.rounded_sets import RoundedSets


class FormulaProbe:
    """For a rounded program whose loads are the program's times `columns`."""

    def __init__(self, program: GeneralProgram, rounded: RoundedSets, columns: BigIntArray) -> None:
        self._rounded, self._columns = rounded, columns
        entries = program.shown if program.signed is None else 0
        self.weights = pad(np.random.default_rng(0).uniform(0.5, 1, (entries, len(columns))))
        """What the kernels multiply θ by, a row for each entry. There are none unless regions are formulas."""

    @cached_property
    def _on_theta(self) -> Quotient:
        return Quotient.of(self._columns) @ self._rounded.weights_on_x(self.weights.T[: len(self._columns)])

    def __call__(self, theta: Quotient) -> Ball:
        """The same number for an exact θ, which has a row on (1, v) for each entry."""
        return Ball.around((theta.arranged(np.transpose) * self._on_theta).arranged(np.ravel).sum())
