"""What the engines return, and what they are told about a run."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.algebraic import Root
from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.errors import BudgetError, Option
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
                count=regions,
                limit=self.max_regions,
            )
        self.report(regions, done)


@dataclass(frozen=True, eq=False)
class Path:
    """The pieces of a one-dimensional domain, in order of t.

    Knot i lies within radii[i] of anchor + knots[i], where the anchor is the end near which knots crowd. It adds
    changes[s] to the pattern's entries[s], for starts[i] ≤ s < starts[i + 1]. `regions` names the region of each
    piece, and is None where no pattern recurs.
    """

    first: IntArray
    starts: IntArray
    entries: IntArray
    changes: IntArray
    anchor: Fraction
    knots: FloatArray
    radii: FloatArray
    regions: IntArray | None = None

    def pattern(self, piece: int) -> IntArray:
        stop = self.starts[piece]
        return (self.first + np.bincount(self.entries[:stop], self.changes[:stop], len(self.first))).astype(np.int8)

    def support_sizes(self) -> IntArray:
        """The number of signs that are not 0, for each piece."""
        order = np.argsort(self.entries, kind="stable")
        entries, changes = self.entries[order], self.changes[order].astype(int)
        totals = np.cumsum(changes)
        after = self.first[entries] + totals - (totals - changes)[np.searchsorted(entries, entries)]
        steps = np.empty_like(after)
        steps[order] = abs(after) - abs(after - changes)
        return np.count_nonzero(self.first) + np.append(0, np.cumsum(steps))[self.starts]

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
class Cells:
    """The regions of a domain in two or more dimensions, with their patterns in lexicographic order.

    A *contact* is a pair of regions together with one boundary that they share. Contact i lies where slacks[i] of
    region pairs[i, 0] vanishes: on the line ρ = lines[i] if there is such an entry, and otherwise on that slack's
    hyperplane or graph. `labels` numbers the contacts' boundaries from 0, and is None where all are distinct.
    In the elastic net's plane, region i lies between the values of ρ in spans[i].
    """

    patterns: IntArray
    pairs: IntArray
    slacks: IntArray
    labels: IntArray | None = None
    lines: dict[int, Root] = field(default_factory=dict)
    spans: FloatArray | None = None


class Counted(NamedTuple):
    """Regions, adjacent pairs, and boundaries: a number that only one pair has, and the names of the others."""

    regions: int
    pairs: int
    unnamed: int
    names: IntArray
