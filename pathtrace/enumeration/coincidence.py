"""Which contacts lie on the same boundary.

A contact's slack is evaluated at a point (a) and along a direction (b). Equal boundaries have equal |a| / (|a| + |b|),
so contacts whose intervals for that number are disjoint are distinct. The rest are compared exactly.
"""

from collections.abc import Callable, Hashable
from functools import cache, partial

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.certify import shadow
from pathtrace.certify.fingerprints import fingerprint_error
from pathtrace.enumeration.records import Cells, Run
from pathtrace.enumeration.walk import in_order
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import laws_of
from pathtrace.programs.float_laws import batch_size, expand
from pathtrace.programs.law_kernels import SlackSeries

# Gives the slacks of patterns at one point and along one direction.
Probe = Callable[[IntArray], SlackSeries]


def label_boundaries(program: BoxProgram, cells: Cells, run: Run, first: Probe | None = None) -> IntArray | None:
    """Number the boundaries of the contacts from 0, or return None where they are all distinct."""
    count = len(cells.pairs)
    suspects = np.arange(count, dtype=np.int32)
    if not run.exact:
        probes: list[Probe] = [partial(_at_random, program, seed) for seed in (1, 2)]
        for probe in [first, *probes] if first else probes:  # another look clears those that met by chance
            suspects = suspects[overlapping(*_fingerprints(program, cells, suspects, probe, run))]
        suspects = np.union1d(suspects, np.array(list(cells.lines), dtype=int))
    return label_equal(count, suspects, Equations(program, cells).__getitem__)


def label_equal(count: int, suspects: IntArray, equation: Callable[[int], Hashable]) -> IntArray | None:
    """Number so many contacts from 0, alike where their equations are equal, or return None if all differ.

    Only the suspects can have an equation in common, so no other is worked out.
    """
    firsts: dict[Hashable, int] = {}
    leaders = [firsts.setdefault(equation(contact), contact) for contact in suspects.tolist()]
    distinct = count - len(suspects) + len(firsts)
    shadow.check("M_path", lambda: len(set(map(equation, range(count)))) == distinct)
    if distinct == count:
        return None
    labels = np.arange(count)
    labels[suspects] = leaders
    return np.unique(labels, return_inverse=True)[1]


class Equations:
    """The boundary of each contact, exactly and in one normal form."""

    def __init__(self, program: BoxProgram, cells: Cells) -> None:
        self.cells, self._laws = cells, cache(lambda: laws_of(program))

    def __getitem__(self, contact: int) -> Hashable:
        """A `Root` for a line ρ = const, and otherwise the boundary as the program's laws write it."""
        if contact in self.cells.lines:
            return self.cells.lines[contact]
        return self._laws().boundary(self.cells.patterns[self.cells.pairs[contact, 0]], self.cells.slacks[contact])


def _fingerprints(
    program: BoxProgram, cells: Cells, contacts: IntArray, probe: Probe, run: Run
) -> tuple[FloatArray, FloatArray]:
    lower, upper = np.empty((2, len(contacts)))
    if not len(contacts):
        return lower, upper
    batch = 4 * batch_size(program, 2)

    def measure(start: int) -> None:
        chosen = contacts[start : start + batch]
        owners, slacks = cells.pairs[chosen, 0], cells.slacks[chosen]
        # A cell's contacts follow each other, so its slacks are expanded once for all of them.
        is_new_owner = np.diff(owners, prepend=-1) != 0
        series = probe(cells.patterns[owners[is_new_owner]])
        flat = (np.cumsum(is_new_owner) - 1) * series.errors.shape[1] + slacks
        a, b = np.abs(np.take(series.slacks.reshape(-1, 2), flat, axis=0)).T
        errors = np.take(series.errors.reshape(-1, 2), flat, axis=0)
        lower[start : start + batch], upper[start : start + batch] = fingerprint_range(a, b, errors.sum(axis=1))

    list(in_order(measure, range(0, len(contacts), batch), run.n_jobs))
    return lower, upper


def fingerprint_range(a: FloatArray, b: FloatArray, error: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Floats around a / (a + b), for sizes whose errors add up to `error`."""
    with np.errstate(all="ignore"):
        known = a + b > 2 * error
        key = np.where(known, a / (a + b), 0.5)
        radius = np.where(known, fingerprint_error(a + b, error), 1.0)
    return key - radius, key + radius


def _at_random(program: BoxProgram, seed: int, patterns: IntArray) -> SlackSeries:
    """At a point and a direction of no special kind, at which the weights are about as large as the duals."""
    rng, form = np.random.default_rng(seed), program.form.rounded
    form.fetch(np.arange(program.form.size))
    weights, rhos = program.rounded_at(np.eye(program.dimension), 0)
    sizes = np.abs(weights).max(axis=1) + rhos * np.median(form.ridge) / 16
    points = np.nan_to_num(rng.uniform(0.01, 0.1, (2, program.dimension)) / sizes)
    weights, rhos = program.rounded_at(points, [1, 0])
    return expand(program, patterns, weights, rhos[0])


def overlapping(lower: FloatArray, upper: FloatArray) -> IntArray:
    """The intervals that meet another. Two sorted lists of ends find the crowded spots without sorting indices."""
    starts, ends = np.sort(lower), np.sort(upper)
    spots = starts[1:][starts[1:] <= ends[:-1]]
    del starts, ends
    if not len(spots):
        return np.zeros(0, dtype=int)
    return np.flatnonzero(np.append(spots, np.inf)[np.searchsorted(spots, lower)] <= upper)
