"""A box in which each coordinate is the weight of one entry, at ρ = 0 and with Q positive definite.

Its inequalities can be written in z with Q itself, so that no region needs a solve. Across each facet, one entry joins
or leaves the support.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, IntArray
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
    count = program.dimension
    form = program.form
    penalised = form.penalised[:count]
    reduced = Form(lambda: form.exact.without(~form.penalised), lambda: None, penalised, count, definite=True)
    return BoxProgram(reduced, program.weights[:, :count], program.rho, program.lo, program.hi)


def trace_box(program: BoxProgram, run: Run) -> Cells:
    """The regions of a box."""
    box = penalised_part(program)
    cells = explore(BoxExplorer(box), run)
    labels = _label_hyperplanes(box, cells, run)
    contacts = range(len(cells.pairs))
    boundaries = len(contacts) if labels is None else labels.max() + 1
    equations = Equations(box, cells)
    shadow.check("M_path", lambda: len({equations[contact] for contact in contacts}) == boundaries)
    patterns = np.pad(cells.patterns, ((0, 0), (0, program.form.size - box.form.size)))
    return replace(cells, patterns=patterns, labels=labels)


def _label_hyperplanes(box: BoxProgram, cells: Cells, run: Run) -> IntArray | None:
    """Number the boundaries of the contacts from 0, or return None where they are all distinct."""
    hyperplanes = Hyperplanes(box.form.exact)
    count = len(cells.pairs)

    def name(start: int) -> tuple[IntArray, IntArray]:
        chosen = slice(start, start + _CONTACTS_AT_ONCE)
        shared, names = hyperplanes.names(cells.patterns, cells.pairs[chosen, 0], cells.slacks[chosen])
        return start + shared, names

    table = PatternTable(box.form.size)
    labels = np.full(count, -1, dtype=np.int32)
    named = 0
    for contacts, names in in_order(name, range(0, count, _CONTACTS_AT_ONCE), run.n_jobs):
        labels[contacts] = table.add(names)
        named += len(contacts)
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
        self.program = program
        self.size = program.form.size
        self.batch = max(1, min(2048, 2**26 // self.size**3))

    @cached_property
    def _data(self) -> kernels.RoundedBox | None:
        """The box in floats, or None if they cannot hold it. The unpenalised minimiser bounds all the others."""
        form = self.program.form.rounded
        lo, hi = self.program.rounded_weights(guarded(np.array([self.program.lo, self.program.hi])))
        everything = np.ones((1, self.size), dtype=np.int8)
        series = expand(self.program, everything, np.zeros((1, self.size)), 0.0)
        errors = series.errors[0, FIRST, 0]
        reach = solution_reach(form.c, series.values[0], errors, series.conditions[0] / form.diagonal)
        return kernels.RoundedBox(form.whole(), form.c, lo, hi, reach) if np.isfinite([lo, hi, reach]).all() else None

    def seeds(self, exact: bool) -> IntArray:
        return patterns_at(self.program, self.program.hi[None], exact=exact)

    def judge(self, nodes: IntArray) -> tuple[IntArray, IntArray]:
        verdicts, exists = super().judge(nodes)
        if self._data is not None:
            lp = kernels.inequalities(self.size, self.size)
            kernels.judge_box(lp, self._data, np.ascontiguousarray(nodes), verdicts, exists)
        return verdicts, exists

    def settle(self, node: IntArray, slacks: IntArray) -> list[Crossing] | None:
        """The same questions in integers. A slack of the support only proposes a visit, as in floats."""
        pattern = node[: self.size]
        region = _ExactRegion(self.program, pattern)
        joined = int(node[self.size]) & 255 if len(node) > self.size else 0  # an unsigned byte
        earlier = np.count_nonzero(pattern[:joined])
        if not region.has_point() or any(region.can_leave(place) for place in range(earlier)):
            return None

        def leads_on(slack: int) -> bool:
            entry, side = entry_of(slack), side_of(slack)
            return side > 0 if pattern[entry] else region.can_join(entry, side)

        return [Crossing(slack, flipped(pattern, slack)) for slack in slacks.tolist() if leads_on(slack)]


class _ExactRegion:
    """A pattern's region of a box, as rows of integers that are positive on (1, x), where x is |z| on the support.

    A given z is optimal for some weights in the box just if its dual u = c − Qz has lo < sign · u < hi on the support,
    and |u| < hi off it.
    """

    def __init__(self, box: BoxProgram, pattern: IntArray) -> None:
        exact = box.form.exact
        support = np.flatnonzero(pattern)
        limits, unit = integers(np.array([box.lo, box.hi]))
        self._lo, self._hi = limits * exact.profile
        self._duals = np.column_stack([exact.c, -exact.rows(support).T * pattern[support].astype(object)]) * unit
        # The row 1 > 0 bounds the depth that the simplex method raises. Then row 1 + k says that xₖ > 0.
        rows = list(np.eye(len(support) + 1, dtype=object))
        rows += [self._above(j, int(pattern[j]), self._lo[j]) for j in support.tolist()]
        for j, sign in enumerate(pattern.tolist()):
            rows += [self._above(j, -side, -self._hi[j]) for side in ([sign] if sign else [1, -1])]
        self._rows = np.array(rows)

    def _above(self, entry: int, sign: int, level: int) -> BigIntArray:
        """The row that says sign · u > level, for one entry of u."""
        row = sign * self._duals[entry]
        row[0] -= level
        return row

    def has_point(self) -> bool:
        return interior_point(self._rows) is not None

    def can_leave(self, place: int) -> bool:
        """Whether the x in this place of the support can be 0, while all the other rows are positive."""
        others = np.delete(self._rows, 1 + place, axis=0)
        return interior_point(np.delete(others, 1 + place, axis=1)) is not None

    def can_join(self, entry: int, sign: int) -> bool:
        """Whether the dual of an entry off the support can reach a weight in the box, with this sign."""
        return interior_point(np.vstack([self._rows, self._above(entry, sign, self._lo[entry])])) is not None
