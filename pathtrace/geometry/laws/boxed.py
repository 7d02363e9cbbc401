"""The laws of a general program that has a box form. That form answers the queries of a large one."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.arithmetic.numbers import Numbers
from pathtrace.geometry.laws.box import AffineBoxLaws
from pathtrace.geometry.laws.general import GeneralLaws
from pathtrace.programs.general import AsBox, GeneralProgram
from pathtrace.programs.general_solutions import GeneralSolution
from pathtrace.programs.points import Batch, Points
from pathtrace.programs.solutions import Reader, Solution


class BoxedLaws(GeneralLaws):
    def __init__(self, program: GeneralProgram, box: AsBox) -> None:
        super().__init__(program)
        self._box, self._box_laws = box, AffineBoxLaws(box.program)

    def answer(self, points: Points, batches: Iterable[Batch], read: Reader, tolerance: float) -> FloatArray:
        if self.are_quick:
            return super().answer(points, batches, read, tolerance)
        box = self._box
        unpenalised = [(0, 0), (0, box.program.form.size - len(box.signs))]
        in_box = ((items, np.pad(patterns * box.signs, unpenalised)) for items, patterns in batches)
        there = replace(points, placement=replace(points.placement, program=box.program))
        return self._box_laws.answer(there, in_box, lambda found: read(_FromBox(self.program, box, found)), tolerance)


class _FromBox(GeneralSolution):
    """The general program's x and least value, from the box form's solution."""

    def __init__(self, program: GeneralProgram, box: AsBox, solution: Solution) -> None:
        self._program, self._box, self._solution = program, box, solution
        self.of, self.rho = solution.of, solution.rho

    @cached_property
    def z(self) -> Numbers:
        return self._solution.theta(self._box.theta)

    @property
    def value(self) -> Numbers:
        """Since e is 0, it is the offset less ½xᵀQx."""
        program, of = self._program, self.of
        assert program.offset is not None
        return (of(program.offset[0, :1]) - ((self.z @ of(program.Q)) * self.z).sum()) * of([0.5])
