"""The walk over the graph of patterns, which every domain of two or more dimensions shares.

An explorer judges each slack of each node in floats, and settles the doubtful ones exactly. The walk visits the
patterns beyond, and gives each contact to a sink once, from the side with the smaller support.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from pathtrace.arithmetic.algebraic import Root
from pathtrace.arithmetic.arrays import BoolArray, IntArray
from pathtrace.certify import shadow
from pathtrace.enumeration.explorer import Crossing, Crossings, Explorer, Findings
from pathtrace.enumeration.pattern_table import PatternTable
from pathtrace.enumeration.records import Cells, Run
from pathtrace.enumeration.sinks import Contacts, Sink, Storage
from pathtrace.enumeration.verdicts import DOUBT, EXCHANGE, NO, YES
from pathtrace.programs.slacks import flipped

Task = TypeVar("Task")
Result = TypeVar("Result")


def explore(explorer: Explorer, run: Run) -> Cells:
    """All cells, in order of their patterns, and all contacts."""
    storage = Storage()
    walk(explorer, storage, run)
    return storage.cells(explorer.size)[0]


def walk(explorer: Explorer, sink: Sink, run: Run) -> None:
    """Visit all that can be reached from the explorer's seeds."""
    _Walk(explorer, sink, run).finish()


class _Walk:
    """Nodes are numbered as they are met, and visited in that order. Only the float step runs on other threads."""

    def __init__(self, explorer: Explorer, sink: Sink, run: Run) -> None:
        self._explorer, self._sink, self._run = explorer, sink, run
        seeds = explorer.seeds(run.exact)
        self._nodes = PatternTable.of(seeds)
        self._patterns = PatternTable(explorer.size)
        self._finished = 0

    def finish(self) -> None:
        for findings in in_order(self._float_step, self._batches(), self._run.n_jobs):
            self._visit(findings)

    def _batches(self) -> Iterator[IntArray | None]:
        """A short batch waits for all before it. So the batches, and all that follows, do not depend on the threads."""
        size = 1 if self._run.exact else self._explorer.batch
        handed = 0
        while self._finished < len(self._nodes):
            if len(self._nodes) - handed < size and self._finished < handed:
                yield None
            else:
                nodes = self._nodes.rows[handed : handed + size].copy()
                handed += len(nodes)
                yield nodes

    def _float_step(self, nodes: IntArray) -> Findings:
        explorer = self._explorer
        return Findings(nodes, *Explorer.judge(explorer, nodes)) if self._run.exact else explorer.float_step(nodes)

    def _visit(self, findings: Findings) -> None:
        """Settle what floats left in doubt, enter the nodes beyond, and give the batch to the sink."""
        nodes, verdicts, exists = findings.nodes, findings.verdicts, findings.exists
        check_floats(self._explorer, findings)
        contacts = [self._cross(nodes, crossings) for crossings in findings.exchanges if len(crossings.owners)]
        by_line: dict[Root | None, list[tuple[int, int, IntArray]]] = defaultdict(list)
        for item in in_doubt(verdicts, exists):
            settled = self._explorer.settle(nodes[item], np.flatnonzero(verdicts[item] == DOUBT))
            exists[item] = NO if settled is None else YES
            for slack, beyond, line in settled or []:
                by_line[line].append((item, slack, np.append(beyond, nodes[item, len(beyond) :])))
            self._run.fallbacks += not self._run.exact
        for line, found in by_line.items():
            contacts.append(self._cross(nodes, Crossings(*map(np.array, zip(*found, strict=True))), line))
        contacts.append(Contacts(*self._nodes.spread(self._finished, verdicts, exists)))
        self._sink.take(nodes, exists == YES, contacts)
        self._run.steps += len(nodes)
        self._finished += len(nodes)
        self._run.found(self._count_regions(findings), self._finished / len(self._nodes))

    def _cross(self, nodes: IntArray, crossings: Crossings, line: Root | None = None) -> Contacts:
        """Enter the nodes beyond some crossings. Returns the contacts that are reported from this side."""
        size = self._explorer.size
        others = self._nodes.add(crossings.beyond)
        is_ours = _comes_first(nodes[crossings.owners, :size], crossings.beyond[:, :size])
        # Slacks take 16 bits where those are enough, because a box may have a hundred million contacts.
        slacks: IntArray = crossings.slacks.astype(np.uint16 if 2 * size <= 2**16 else np.uint32)
        return Contacts(crossings.owners[is_ours], slacks[is_ours], others[is_ours], line)

    def _count_regions(self, findings: Findings) -> int:
        """How many regions are certain, once a batch has been visited."""
        if (count := self._explorer.count_regions(findings)) is not None:
            return count
        if self._nodes.width == self._patterns.width:
            return self._nodes.marked
        self._patterns.add(findings.nodes[findings.exists == YES, : self._patterns.width])
        return len(self._patterns)


def in_doubt(verdicts: IntArray, exists: IntArray) -> list[int]:
    """The nodes that need the exact step."""
    return np.union1d(np.flatnonzero(verdicts == DOUBT) // verdicts.shape[1], np.flatnonzero(exists == DOUBT)).tolist()


def _comes_first(patterns: IntArray, others: IntArray) -> BoolArray:
    """Whether each pattern has the smaller support or, with the same, bytes that are not greater."""
    growth = np.count_nonzero(others, axis=1) - np.count_nonzero(patterns, axis=1)
    first_change = np.arange(len(patterns)), (patterns != others).argmax(axis=1)
    is_not_greater = patterns[first_change].view(np.uint8) <= others[first_change].view(np.uint8)
    return np.where(growth == 0, is_not_greater, growth > 0)


def check_floats(explorer: Explorer, findings: Findings) -> None:
    """In shadow mode, the exact step must find just the contacts that floats did, on the slacks that they decided."""
    nodes, verdicts, exists = findings.nodes, findings.verdicts, findings.exists

    def as_set(crossings: list[Crossing]) -> set[tuple[int, bytes]]:
        return {(crossing.slack, crossing.beyond[: explorer.size].tobytes()) for crossing in crossings}

    def agrees(item: int) -> bool:
        if exists[item] == DOUBT:
            return True
        true = explorer.settle(nodes[item], np.flatnonzero(verdicts[item] != DOUBT))
        if true is None or exists[item] == NO:
            return true is None and exists[item] == NO
        flips = np.flatnonzero(~np.isin(verdicts[item], (NO, DOUBT, EXCHANGE))).tolist()
        claimed = [Crossing(slack, flipped(nodes[item], slack)) for slack in flips]
        for owners, slacks, beyond in findings.exchanges:
            claimed += map(Crossing, slacks[owners == item].tolist(), beyond[owners == item])
        return as_set(claimed) == as_set(true)

    shadow.check("the boundaries of a region", lambda: all(map(agrees, range(len(nodes)))))


def in_order(function: Callable[[Task], Result], tasks: Iterable[Task | None], n_jobs: int) -> Iterator[Result]:
    """Map over a pool of threads. A task of None means that the next one waits for a result."""
    if n_jobs == 1:
        yield from (function(task) for task in tasks if task is not None)
        return
    running: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(n_jobs) as pool:
        for task in tasks:
            if task is not None:
                running.append(pool.submit(function, task))
            if task is None or len(running) > 2 * n_jobs:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
