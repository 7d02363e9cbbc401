"""Counting the regions of a box without storing them.

Every optimal dual lies in the ball, for the norm of Q⁻¹, of which 0 and c are opposite poles. Above that ball no wall
holds a dual back, so raising the weights only takes entries out, and every region has an entry that can leave. That
gives reverse search its tree. A lower box is counted within the tree of one that is so high.
"""

import math
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, IntArray, RationalArray
from pathtrace.arithmetic.rationals import fractions
from pathtrace.engines.polyhedra.boxes import BoxExplorer, penalised_part
from pathtrace.engines.polyhedra.hyperplanes import Hyperplanes
from pathtrace.enumeration import reverse
from pathtrace.enumeration.records import Counted, Run
from pathtrace.enumeration.sinks import Contacts, Sink, Tally
from pathtrace.enumeration.walk import walk
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.form import Form, dense_form


class BoxCount:
    """The two ways to count a box. It pickles, so that other processes can take shards."""

    def __init__(self, program: BoxProgram) -> None:
        self.box = penalised_part(program)
        self.size = self.box.form.size
        self._exact = self.box.form.exact
        self._inner = BoxExplorer(self.box)
        self._hyperplanes = Hyperplanes(self._exact)

    def __reduce__(self) -> tuple[object, ...]:
        exact = self._exact
        Q = exact.rows(np.arange(self.size))
        return _rebuilt, (Q, exact.c, exact.profile, exact.unit, self.box.lo, self.box.hi)

    @cached_property
    def _outer(self) -> BoxExplorer:
        """The explorer of a box that reaches above the ball, in which |uⱼ| ≤ (|cⱼ| + √(Qⱼⱼ cᵀQ⁻¹c))/2."""
        exact = self._exact
        solved, scale = matrices.solve(exact.rows(np.arange(self.size)), exact.c[:, None])
        energy = exact.c @ solved[:, 0]  # scale · cᵀQ⁻¹c
        diameters = [math.isqrt(q * energy // scale) + 1 for q in exact.diagonal]
        heights = (abs(exact.c) + np.array(diameters, dtype=object)) * Fraction(1, 2) / exact.profile
        # Twice the height keeps the walls well clear of the duals, where floats would be in doubt.
        return BoxExplorer(replace(self.box, hi=np.where(self.box.hi >= heights, self.box.hi, 2 * heights)))

    @property
    def is_high(self) -> bool:
        """Whether the tree has just the regions of the box."""
        return np.array_equal(self._outer.program.hi, self.box.hi)

    def tally(self) -> Tally:
        return Tally(self.size, self._hyperplanes.names)

    def by_walking(self, run: Run) -> Counted:
        """The counts, from a walk that keeps the patterns but nothing else."""
        tally = self.tally()
        walk(self._inner, tally, run)
        return tally.counted()

    def shard(self, stack: IntArray, steps: int) -> tuple[Counted, IntArray]:
        """The counts from so many steps of reverse search, and the stack that is left."""
        tally = self.tally()
        sink: Sink = tally if self.is_high else _Within(self._inner, tally)
        stack = reverse.search(self._outer, stack, sink, steps)
        return tally.counted(), stack


class _Within:
    """The sink that passes on only what lies in a smaller box."""

    def __init__(self, explorer: BoxExplorer, sink: Sink) -> None:
        self.explorer, self.sink = explorer, sink

    def take(self, nodes: IntArray, is_region: BoolArray, contacts: list[Contacts]) -> None:
        patterns = nodes[is_region]
        is_inside, inner_contacts, _ = reverse.joiners(self.explorer, patterns)
        self.sink.take(patterns, is_inside, [inner_contacts])


def _rebuilt(
    Q: BigIntArray, c: BigIntArray, profile: BigIntArray, unit: int, lo: RationalArray, hi: RationalArray
) -> BoxCount:
    size = len(c)
    form = Form(lambda: dense_form(Q, c, profile, unit), lambda: None, np.ones(size, dtype=bool), size, definite=True)
    own_weights = fractions(np.eye(size + 1, size, -1))
    no_ridge = fractions(np.zeros(size + 1))
    return BoxCount(BoxProgram(form, own_weights, no_ridge, lo, hi))
