"""What the engines return, and what they are told about a run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.algebraic import Root
from pathtrace.arithmetic.arrays import BigIntArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.rationals import nearest_float
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import rounding_error
from pathtrace.errors import LOCAL, BudgetError, Option
from pathtrace.progress import Report


@dataclass
class Run:
    """The options of one trace, and its tally of steps and of steps that floats could not decide."""

    exact: bool = False
    max_regions: float = np.inf
    n_jobs: int = 1
    report: Report = lambda regions, done: None
    steps: int = 0
    fallbacks: int = 0
    span: Callable[[int], tuple[Fraction, Fraction]] | None = None
    """Along a line, the ends of a part that has at most so many pieces, once more than those have been found."""

    def found(self, regions: int, done: float) -> None:
        """Note that so many regions are certain, with about this fraction of the work done."""
        if regions > self.max_regions:
            raise BudgetError(
                f"T_path is at least {regions:,}, and the limit is {self.max_regions:,} regions: raise ",
                Option("max_regions", "--max-regions"),
                ", get only the counts from ",
                Option("pathtrace.count", "pathtrace count"),
                ", or trace a smaller domain, such as ",
                Option("a slice or problem.ray()", "a --slice of a box, or the path of --uniform or --l1-ratio"),
                ". Tuning needs no map with ",
                LOCAL,
                count=regions,
                limit=self.max_regions,
            )
        self.report(regions, done)


class ExactRows:
    """Rows of integers, each found when it is first wanted. That may take an exact solve, and counting needs none."""

    def __init__(self, count: int, width: int, find: Callable[[int], Sequence[int]]) -> None:
        self._count, self._width, self._find = count, width, cache(find)

    @classmethod
    def of(cls, rows: BigIntArray) -> "ExactRows":
        return cls(len(rows), rows.shape[1], lambda index: rows[index].tolist())

    def __len__(self) -> int:
        return self._count

    def at(self, indices: IntArray | Sequence[int]) -> BigIntArray:
        return np.array([self._find(int(index)) for index in indices], dtype=object).reshape(len(indices), self._width)

    @cached_property
    def whole(self) -> BigIntArray:
        return self.at(range(self._count))

    def __reduce__(self) -> tuple[Callable[[BigIntArray], "ExactRows"], tuple[BigIntArray]]:
        return ExactRows.of, (self.whole,)


class Change(NamedTuple):
    """An entry, and a cell with the pattern in which that entry is not 0."""

    entry: int
    cell: int
    pattern: IntArray


@dataclass(frozen=True, eq=False)
class Path:
    """The cells of a one-dimensional domain, in order of t.

    Knot i ends cell i. It lies within radii[i] of anchor + knots[i], where the anchor is the end near which knots
    crowd. It adds changes[s] to the pattern's entries[s], for starts[i] ≤ s < starts[i + 1].
    """

    first: IntArray
    starts: IntArray
    entries: IntArray
    changes: IntArray
    anchor: Fraction
    knots: FloatArray
    radii: FloatArray
    regions: IntArray | None = None
    """The region of each cell. None if each cell is a region."""
    signs: IntArray | None = None
    """The signs of each region. None if they are its pattern."""
    exact_knots: dict[int, Fraction] = field(default_factory=dict)
    """Those that are known exactly, as values of t. Knot −1 is where the first cell starts, and the last cell ends at
    one more. Those two are the domain's ends unless they are given."""
    walls: ExactRows | None = None
    """For each of the outer ends that is short of the domain's, multipliers that prove the rest infeasible."""

    @classmethod
    def through(
        cls, patterns: IntArray, anchor: Fraction, exact_knots: dict[int, Fraction], rounded: Ball | None = None
    ) -> "Path":
        """The path with a cell for each pattern. `rounded` has the knots less the anchor, where they are not exact."""
        steps = np.diff(patterns, axis=0)
        owners, entries = np.nonzero(steps)
        starts = np.searchsorted(owners, np.arange(len(patterns)))
        knots, radii = (
            np.full((2, len(steps)), np.nan) if rounded is None else np.array([rounded.centre, rounded.radius])
        )
        inner = [knot for knot in exact_knots if 0 <= knot < len(steps)]
        knots[inner] = [nearest_float(exact_knots[knot] - anchor) for knot in inner]
        radii[inner] = rounding_error(knots[inner], 1)
        return cls(patterns[0], starts, entries, steps[owners, entries], anchor, knots, radii, exact_knots=exact_knots)

    def pattern(self, cell: int) -> IntArray:
        stop = self.starts[cell]
        return (self.first + np.bincount(self.entries[:stop], self.changes[:stop], len(self.first))).astype(np.int8)

    def runs_of_patterns(self, length: int) -> Iterator[IntArray]:
        """The patterns of all the cells, so many at a time."""
        pattern, count = self.first, len(self.starts)
        for first in range(0, count, length):
            starts = self.starts[first : first + length + 1]
            events = slice(starts[0], starts[-1])
            steps = np.zeros((len(starts), len(pattern)), dtype=np.int8)
            steps[0] = pattern
            steps[np.repeat(np.arange(1, len(starts)), np.diff(starts)), self.entries[events]] = self.changes[events]
            patterns = steps.cumsum(axis=0, dtype=np.int8)
            yield patterns[:length]
            pattern = patterns[-1]

    def change(self, knot: int) -> Change:
        """The first entry that changes at a knot, on a side where it is not 0."""
        entry = int(self.entries[self.starts[knot]])
        before = self.pattern(knot)
        return Change(entry, knot, before) if before[entry] else Change(entry, knot + 1, self.pattern(knot + 1))

    def support_sizes(self) -> IntArray:
        """The number of signs that are not 0, for each cell."""
        after = values_after(self.first, self.entries, self.changes)
        growth = abs(after) - abs(after - self.changes)
        return np.count_nonzero(self.first) + np.append(0, np.cumsum(growth))[self.starts]

    def span(self, pieces: int, lo: Fraction, hi: Fraction, *, from_lo: bool) -> tuple[Fraction, Fraction]:
        """From one end of lo ≤ t ≤ hi to just short of the knot that follows so many pieces."""
        index = pieces - 1 if from_lo else -pieces
        knot, radius = self.anchor + Fraction(self.knots[index]), 2 * Fraction(self.radii[index])
        return (lo, max(lo, knot - radius)) if from_lo else (min(hi, knot + radius), hi)

    def mirrored(self) -> "Path":
        """The same pieces, with t reflected in the anchor."""
        return replace(
            self,
            first=self.pattern(len(self.knots)),
            starts=self.starts[-1] - self.starts[::-1],
            entries=self.entries[::-1],
            changes=-self.changes[::-1],
            knots=-self.knots[::-1],
            radii=self.radii[::-1],
        )


def values_after(first: IntArray, entries: IntArray, changes: IntArray) -> IntArray:
    """For each change to a pattern in turn, the value that it leaves its entry with."""
    order = np.argsort(entries, kind="stable")
    by_entry = entries[order]
    totals = np.append(0, np.cumsum(changes[order], dtype=int))
    before_entry = totals[np.searchsorted(by_entry, by_entry)]
    values = np.empty(len(order), dtype=int)
    values[order] = first[by_entry] + totals[1:] - before_entry
    return values


class PathLog:
    """A path in the making."""

    def __init__(self, first: IntArray) -> None:
        self.first = first.copy()
        self.counts: list[int] = []
        self.entries: list[int] = []
        self.changes: list[int] = []
        self.knots: list[float] = []
        self.radii: list[float] = []

    def add(self, knot: float, radius: float, before: IntArray, after: IntArray) -> None:
        entries = np.flatnonzero(before != after)
        self.extend([knot], [radius], [len(entries)], entries.tolist(), (after - before)[entries].tolist())

    def extend(
        self, knots: list[float], radii: list[float], counts: list[int], entries: list[int], changes: list[int]
    ) -> None:
        self.knots += knots
        self.radii += radii
        self.counts += counts
        self.entries += entries
        self.changes += changes

    def path(self, anchor: Fraction, regions: IntArray | None = None) -> Path:
        events = np.cumsum([0, *self.counts]), np.array(self.entries, dtype=int), np.array(self.changes, dtype=np.int8)
        return Path(self.first, *events, anchor, np.array(self.knots), np.array(self.radii), regions)

    def descent(self, anchor: Fraction, falls: bool) -> Path:
        """The path whose knots were logged as distances from the anchor, which is its last end if it `falls`."""
        path = self.path(anchor)
        path = replace(path, knots=-path.knots)
        return path if falls else path.mirrored()


@dataclass(frozen=True, eq=False)
class Planes:
    """The hyperplanes that carry contacts."""

    rows: ExactRows
    """For each label, a row on (1, v), for v in the unit cube of the domain."""
    find_sides: Callable[[], IntArray]

    @cached_property
    def sides(self) -> IntArray:
        """For each contact, the sign of its hyperplane's row on its first cell."""
        return self.find_sides()

    def __reduce__(self) -> tuple[type["Planes"], tuple[ExactRows, Callable[[], IntArray]]]:
        return Planes, (self.rows, self.sides.copy)


class Surfaces(NamedTuple):
    """What a record of a rational program states, because finding it again would take a search."""

    factors: IntArray
    """For each contact, the place of its equation among the factors across which its slack changes sign."""
    near: FloatArray
    """For each contact, about a t on it. Only pictures use these."""
    inside: RationalArray
    """For each cell, a t strictly inside."""


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells of a domain in two or more dimensions, and their contacts. Each contact is listed once."""

    patterns: IntArray
    """A row for each cell."""
    pairs: IntArray
    """The two cells of each contact. A second cell of −1 − k stands for the infeasible side of wall k."""
    slacks: IntArray
    """For each contact, a slack of its first cell that vanishes on it. Empty in a record that has `planes`."""
    labels: IntArray | None = None
    """The hyperplane or curve of each contact, numbered from 0. None if all are distinct."""
    lines: dict[int, Root] = field(default_factory=dict)
    """The contacts that lie on a line ρ = const, each with that constant."""
    spans: FloatArray | None = None
    """In the elastic net's plane, two values of ρ between which each cell lies."""
    regions: IntArray | None = None
    """The region of each cell. None if each cell is a region."""
    signs: IntArray | None = None
    """The signs of each region. None if they are its pattern."""
    planes: Planes | None = None
    """The contacts' hyperplanes, in a record that states them. Otherwise they follow from the slacks."""
    walls: ExactRows | None = None
    """For each wall, multipliers of the rows of D that prove its far side infeasible."""
    surfaces: Surfaces | None = None

    def sided_contacts(self) -> IntArray:
        """Each contact as each of its cells sees it: sorted rows (cell, label, sign of the plane on it, other cell)."""
        assert self.planes is not None and self.labels is not None
        first, second = self.pairs.T
        forward = np.column_stack([first, self.labels, self.planes.sides, second])
        backward = np.column_stack([second, self.labels, -self.planes.sides, first])
        rows = np.vstack([forward, backward[second >= 0]])
        return rows[np.lexsort(rows.T[::-1])]


@dataclass(frozen=True, eq=False)
class GroupMap:
    """What a numerical search of a group lasso found. It proves nothing, and has no cells."""

    patterns: IntArray
    """For each region, 1 for each active group."""
    points: FloatArray
    """A t inside each region."""
    pairs: IntArray
    breaks: FloatArray
    """On a segment, the t at which each piece starts, and at which the last one stops."""
    pieces: IntArray
    """On a segment, the region of each piece."""
    lines: list[FloatArray]
    """In a plane, polylines in t."""
    owners: IntArray
    """Line i outlines region owners[i]. If that is negative, group ~owners[i] turns on along it."""


Record = Path | Cells | GroupMap


class Counted(NamedTuple):
    """Regions, adjacent pairs, and boundaries: a number that only one pair has, and the names of the others."""

    regions: int
    pairs: int
    unnamed: int
    names: IntArray
