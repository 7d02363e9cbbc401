"""A slice of two or more dimensions at fixed ρ = 0, with Q positive definite."""

from dataclasses import replace
from functools import cached_property

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.engines.pointwise.solutions import patterns_at
from pathtrace.engines.polyhedra.facet_kernels import judge_polytopes
from pathtrace.engines.polyhedra.polytopes import Polytopes
from pathtrace.enumeration.coincidence import label_boundaries
from pathtrace.enumeration.explorer import Crossing, Explorer
from pathtrace.enumeration.records import Cells, Run
from pathtrace.enumeration.walk import explore
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.float_laws import batch_size, expand


def trace_slice(program: BoxProgram, run: Run) -> Cells:
    """The regions of a slice."""
    cells = explore(SliceExplorer(program), run)
    return replace(cells, labels=label_boundaries(program, cells, run))


class SliceExplorer(Explorer):
    """A node is a pattern. Its slacks are affine on the unit cube, and a linear program tells which are facets."""

    def __init__(self, program: BoxProgram) -> None:
        self.program = program
        self.size = program.form.size
        self.batch = min(512, batch_size(program, 2 * program.dimension + 2))

    @cached_property
    def _weights(self) -> FloatArray:
        return self.program.rounded_weights(self.program.cube @ self.program.weights)

    @cached_property
    def _polytopes(self) -> Polytopes:
        return Polytopes(self.program)

    def seeds(self, exact: bool) -> IntArray:
        return patterns_at(self.program, self.program.hi[None], exact=exact)

    def judge(self, nodes: IntArray) -> tuple[IntArray, IntArray]:
        series = expand(self.program, nodes, self._weights, 0.0)
        return judge_polytopes(series.slacks[..., 0], series.errors)

    def settle(self, node: IntArray, slacks: IntArray) -> list[Crossing] | None:
        return self._polytopes.crossings(node, slacks)
