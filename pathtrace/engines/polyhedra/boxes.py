"""A box in which each coordinate is the weight of one entry, at ρ = 0 and with Q positive definite.

Its inequalities can be written in z with Q itself, so that no region needs a solve. Across each facet, one entry joins
or leaves the support.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import Array, IntArray
from pathtrace.arithmetic.rationals import integers
from pathtrace.arithmetic.simplex import interior_point
from pathtrace.certify import shadow
from pathtrace.certify.inequalities import solution_reach
from pathtrace.certify.model import guarded
from pathtrace.engines.pointwise.solutions import patterns_at
from pathtrace.engines.polyhedra import kernels
from pathtrace.engines.polyhedra.hyperplanes import Hyperplanes
from pathtrace.enumeration.coincidence import Equations
from pathtrace.enumeration.explorer import Crossing, Explorer
from pathtrace.enumeration.pattern_table import PatternTable
from pathtrace.enumeration.records import Cells, Run
from pathtrace.enumeration.walk import explore, in_order
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.float_laws import expand
from pathtrace.programs.form import Form
from pathtrace.programs.slacks import FIRST, entry_of, flipped, side_of

_CONTACTS_AT_ONCE = 2**15


def is_box(program: BoxProgram) -> bool:
    """Whether each coordinate is the weight of one penalised entry, and those entries come first."""
    own_weights = np.eye(program.dimension + 1, program.form.size, -1)
    return program.form.penalised.sum() == program.dimension and np.array_equal(program.weights, own_weights)


def penalised_part(program: BoxProgram) -> BoxProgram:
    """The same box, with the unpenalised entries minimised out."""
    count, form = program.dimension, program.form
    reduced = Form(lambda: form.exact.without(~form.penalised), lambda: None, form.penalised[:count], count, True)
    return BoxProgram(reduced, program.weights[:, :count], program.rho, program.lo, program.hi)


def trace_box(program: BoxProgram, run: Run) -> Cells:
    """The regions of a box."""
    box = penalised_part(program)
    cells = explore(BoxExplorer(box), run)
    labels = _label_hyperplanes(box, cells, run)
    count, equations = len(cells.pairs), Equations(box, cells)
    found = count if labels is None else labels.max() + 1
    shadow.check("M_path", lambda: len({equations[contact] for contact in range(count)}) == found)
    patterns = np.pad(cells.patterns, ((0, 0), (0, program.form.size - box.form.size)))
    return replace(cells, patterns=patterns, labels=labels)


def _label_hyperplanes(box: BoxProgram, cells: Cells, run: Run) -> IntArray | None:
    """Number the boundaries of the contacts from 0, or return None where they are all distinct."""
    hyperplanes, table, count = Hyperplanes(box.form.exact), PatternTable(box.form.size), len(cells.pairs)

    def name(start: int) -> tuple[IntArray, IntArray]:
        chosen = slice(start, start + _CONTACTS_AT_ONCE)
        shared, names = hyperplanes.names(cells.patterns, cells.pairs[chosen, 0], cells.slacks[chosen])
        return start + shared, names

    labels, named = np.full(count, -1, dtype=np.int32), 0
    for contacts, names in in_order(name, range(0, count, _CONTACTS_AT_ONCE), run.n_jobs):
        labels[contacts], named = table.add(names), named + len(contacts)
    if named == len(table):
        return None
    labels[labels < 0] = len(table) + np.arange(count - named)
    return labels


class BoxExplorer(Explorer):
    """A node is a pattern, or in a tree a pattern and then the entry that has just joined it.

    The parent of a region lies across the facet of its first entry that can leave. A node of a tree counts as a
    region only if it has come from its parent.
    """

    def __init__(self, program: BoxProgram) -> None:
        self.program, self.size = program, program.form.size
        self.batch = max(1, min(2048, 2**26 // self.size**3))

    @cached_property
    def _data(self) -> kernels.RoundedBox | None:
        form, everything = self.program.form.rounded, np.ones((1, self.size), dtype=np.int8)
        lo, hi = self.program.rounded_weights(guarded(np.array([self.program.lo, self.program.hi])))
        series = expand(self.program, everything, np.zeros((1, self.size)), 0.0)
        errors = series.errors[0, FIRST, 0]
        reach = solution_reach(form.c, series.values[0], errors, series.conditions[0] / form.diagonal)
        return kernels.RoundedBox(form.whole(), form.c, lo, hi, reach) if np.isfinite([lo, hi, reach]).all() else None

    def seeds(self, exact: bool) -> IntArray:
        return patterns_at(self.program, self.program.hi[None], exact=exact)

    def judge(self, nodes: IntArray) -> tuple[IntArray, IntArray]:
        verdicts, exists = super().judge(nodes)
        if self._data is not None:
            lp, nodes = kernels.inequalities(self.size, self.size), np.ascontiguousarray(nodes)
            kernels.judge_box(lp, self._data, nodes, verdicts, exists)
        return verdicts, exists

    def settle(self, node: IntArray, slacks: IntArray) -> list[Crossing] | None:
        """The same questions in integers. A slack of the support only proposes a visit, as in floats."""
        pattern, joined = node[: self.size], node[self.size :].view(np.uint8).sum()
        exact, support = self.program.form.exact, np.flatnonzero(pattern)
        (lo, hi), unit = integers(np.array([self.program.lo, self.program.hi]))
        duals = np.column_stack([exact.c, -exact.rows(support).T * pattern[support].astype(object)]) * unit
        one = np.eye(len(support) + 1, dtype=object)

        def above(entry: int, sign: int, level: int) -> Array:
            return sign * duals[entry] - level * exact.profile[entry] * one[0]

        rows = [*one, *(above(j, int(node[j]), lo[j]) for j in support.tolist())]
        rows += [above(j, -sign, -hi[j]) for j in range(self.size) for sign in ([int(node[j])] if node[j] else [1, -1])]

        def can_leave(place: int) -> bool:
            return interior_point(np.delete(np.delete(np.array(rows), place, axis=0), place, axis=1)) is not None

        def leads_on(slack: int) -> bool:
            j, side = entry_of(slack), side_of(slack)
            return side > 0 if node[j] else interior_point(np.array([*rows, above(j, side, lo[j])])) is not None

        if interior_point(np.array(rows)) is None or any(can_leave(1 + k) for k in range(sum(support < joined))):
            return None
        return [Crossing(slack, flipped(pattern, slack)) for slack in filter(leads_on, slacks.tolist())]
