"""Counting the regions of a box without storing them.

Every optimal dual lies in the ball, for the norm of Q⁻¹, of which 0 and c are opposite poles. Above that ball no wall
holds a dual back, so raising the weights only takes entries out, and every region has an entry that can leave. That
gives reverse search its tree. A lower box is counted within the tree of one that is so high.
"""

import math
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import Array, BoolArray, IntArray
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
        self.size, self._exact = self.box.form.size, self.box.form.exact
        self._inner, self._hyperplanes = BoxExplorer(self.box), Hyperplanes(self._exact)

    def __reduce__(self) -> tuple[Any, ...]:
        exact = self._exact
        return _rebuilt, (
            exact.rows(np.arange(self.size)),
            exact.c,
            exact.profile,
            exact.unit,
            self.box.lo,
            self.box.hi,
        )

    @cached_property
    def _outer(self) -> BoxExplorer:
        exact = self._exact
        solved, scale = matrices.solve(exact.rows(np.arange(self.size)), exact.c[:, None])
        diameters = [math.isqrt(q * (exact.c @ solved[:, 0]) // scale) + 1 for q in exact.diagonal]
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
        walk(self._inner, tally := self.tally(), run)
        return tally.counted()

    def shard(self, stack: IntArray, steps: int) -> tuple[Counted, IntArray]:
        """The counts from so many steps of reverse search, and the stack that is left."""
        tally = self.tally()
        stack = reverse.search(self._outer, stack, tally if self.is_high else _Within(self._inner, tally), steps)
        return tally.counted(), stack


class _Within:
    """The sink that passes on only what lies in a smaller box."""

    def __init__(self, explorer: BoxExplorer, sink: Sink) -> None:
        self.explorer, self.sink = explorer, sink

    def take(self, nodes: IntArray, is_region: BoolArray, contacts: list[Contacts]) -> None:
        is_inside, inner_contacts, _ = reverse.joiners(self.explorer, patterns := nodes[is_region])
        self.sink.take(patterns, is_inside, [inner_contacts])


def _rebuilt(Q: Array, c: Array, profile: Array, unit: int, lo: Array, hi: Array) -> BoxCount:
    size = len(c)
    form = Form(lambda: dense_form(Q, c, profile, unit), lambda: None, np.ones(size, dtype=bool), size, definite=True)
    return BoxCount(BoxProgram(form, fractions(np.eye(size + 1, size, -1)), fractions(np.zeros(size + 1)), lo, hi))
