"""The walk over the graph of patterns, which every domain of two or more dimensions shares.

An explorer judges each slack of each node in floats, and settles the doubtful ones exactly. The walk visits the
patterns beyond, and gives each contact to a sink once, from the side with the smaller support.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, IntArray
from pathtrace.certify import shadow
from pathtrace.enumeration.explorer import Crossing, Explorer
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


class _Judged(NamedTuple):
    """What the float step found for a batch of nodes."""

    nodes: IntArray
    verdicts: IntArray
    exists: IntArray
    exchanges: dict[int, list[Crossing]]
    """For some nodes, by their places in the batch, the contacts on the slacks that were judged an EXCHANGE."""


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
        for judged in in_order(self._judge, self._batches(), self._run.n_jobs):
            self._visit(judged)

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

    def _judge(self, nodes: IntArray) -> _Judged:
        explorer = self._explorer
        verdicts, exists = Explorer.judge(explorer, nodes) if self._run.exact else explorer.judge(nodes)
        exchanges: dict[int, list[Crossing]] = defaultdict(list)
        items, slacks = np.divmod(np.flatnonzero(verdicts == EXCHANGE), verdicts.shape[1])
        if len(items):
            found = explorer.exchange(nodes[items], slacks)
            for item, slack, crossings in zip(items.tolist(), slacks.tolist(), found, strict=True):
                if crossings is None:
                    verdicts[item, slack] = DOUBT
                else:
                    exchanges[item] += crossings
        return _Judged(nodes, verdicts, exists, dict(exchanges))

    def _visit(self, judged: _Judged) -> None:
        """Settle what floats left in doubt, enter the nodes beyond, and give the batch to the sink."""
        nodes, verdicts, exists, exchanges = judged
        check_floats(self._explorer, nodes, verdicts, exists, exchanges)
        crossings = [(item, crossing) for item, found in exchanges.items() for crossing in found]
        for item in in_doubt(verdicts, exists):
            settled = self._explorer.settle(nodes[item], np.flatnonzero(verdicts[item] == DOUBT))
            exists[item] = NO if settled is None else YES
            crossings += [(item, crossing) for crossing in settled or []]
            self._run.fallbacks += not self._run.exact
        contacts = self._cross(nodes, crossings)
        contacts.append(Contacts(*self._nodes.spread(self._finished, verdicts, exists)))
        self._sink.take(nodes, exists == YES, contacts)
        self._run.steps += len(nodes)
        self._finished += len(nodes)
        self._run.found(self._count_regions(nodes, exists == YES), self._finished / len(self._nodes))

    def _cross(self, nodes: IntArray, crossings: list[tuple[int, Crossing]]) -> list[Contacts]:
        """Enter the nodes beyond some crossings. Returns the contacts that are reported from this side."""
        if not crossings:
            return []
        size = self._explorer.size
        beyond = [np.append(crossing.beyond, nodes[item, len(crossing.beyond) :]) for item, crossing in crossings]
        others = self._nodes.add(np.array(beyond))
        return [
            Contacts(np.array([item]), _as_slacks(crossing.slack), others[k : k + 1], crossing.line, crossing.wall)
            for k, (item, crossing) in enumerate(crossings)
            if crossing.wall is not None or _rank(nodes[item, :size]) < _rank(crossing.beyond[:size])
        ]

    def _count_regions(self, nodes: IntArray, has_interior: BoolArray) -> int:
        """How many regions are certain, once a batch has been visited."""
        if (count := self._explorer.count_regions(nodes[has_interior])) is not None:
            return count
        if self._nodes.width == self._patterns.width:
            return self._nodes.marked
        self._patterns.add(nodes[has_interior, : self._patterns.width])
        return len(self._patterns)


def in_doubt(verdicts: IntArray, exists: IntArray) -> list[int]:
    """The nodes that need the exact step."""
    return np.union1d(np.flatnonzero(verdicts == DOUBT) // verdicts.shape[1], np.flatnonzero(exists == DOUBT)).tolist()


def _as_slacks(slack: int) -> IntArray:
    """Slacks take 16 bits where those are enough, because a box may have a hundred million contacts."""
    return np.array([slack], np.uint16 if slack < 2**16 else np.uint32)


def _rank(pattern: IntArray) -> tuple[int, bytes]:
    return int(np.count_nonzero(pattern)), pattern.tobytes()


def check_floats(
    explorer: Explorer,
    nodes: IntArray,
    verdicts: IntArray,
    exists: IntArray,
    exchanges: Mapping[int, list[Crossing]] | None = None,
) -> None:
    """In shadow mode, the exact step must find just the contacts that floats did, on the slacks that they decided."""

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
        return as_set(claimed + (exchanges or {}).get(item, [])) == as_set(true)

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
