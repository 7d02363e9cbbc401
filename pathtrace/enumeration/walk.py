"""The walk over the graph of patterns, which every domain of two or more dimensions shares.

An explorer judges each slack of each node in floats, and settles the doubtful ones exactly. The walk visits the
patterns beyond, and gives each contact to a sink once, from the side with the smaller support.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.certify import shadow
from pathtrace.enumeration.explorer import Explorer
from pathtrace.enumeration.pattern_table import PatternTable
from pathtrace.enumeration.records import Cells, Run
from pathtrace.enumeration.sinks import Contacts, Sink, Storage
from pathtrace.enumeration.verdicts import DOUBT, NO, YES
from pathtrace.programs.slacks import flipped

Task = TypeVar("Task")
Result = TypeVar("Result")


def explore(explorer: Explorer, run: Run) -> Cells:
    """All regions and contacts. They are sorted, so they do not depend on the order of the visits."""
    walk(explorer, storage := Storage(), run)
    return storage.cells(explorer.size)[0]


def walk(explorer: Explorer, sink: Sink, run: Run) -> None:
    """Visit all that can be reached from the explorer's seeds."""
    seeds, size, finished = explorer.seeds(run.exact), explorer.size, 0
    table, patterns = PatternTable(seeds.shape[1]), PatternTable(size)
    table.add(seeds)

    def batches() -> Iterator[IntArray | None]:
        handed = 0
        while finished < len(table):
            nodes = table.rows[handed : handed + (1 if run.exact else explorer.batch)].copy()
            handed += len(nodes)
            yield nodes if len(nodes) else None

    def judge(nodes: IntArray) -> tuple[IntArray, IntArray, IntArray]:
        return nodes, *(Explorer.judge(explorer, nodes) if run.exact else explorer.judge(nodes))

    for nodes, verdicts, exists in in_order(judge, batches(), run.n_jobs):
        check_floats(explorer, nodes, verdicts, exists)
        contacts = []
        for item in in_doubt(verdicts, exists):
            crossings = explorer.settle(nodes[item], np.flatnonzero(verdicts[item] == DOUBT))
            exists[item] = NO if crossings is None else YES
            run.fallbacks += not run.exact
            for slack, beyond, line in crossings or []:
                other = table.add(np.concatenate([beyond, nodes[item, len(beyond) :]])[None])
                if _rank(nodes[item, :size]) < _rank(beyond[:size]):
                    contacts.append(Contacts(np.array([item]), np.array([slack], np.uint16), other, line))
        sink.take(nodes, exists == YES, [*contacts, Contacts(*table.spread(finished, verdicts, exists))])
        run.steps += len(nodes)
        finished += len(nodes)
        if table.width > size:
            patterns.add(nodes[exists == YES, :size])
        run.found(len(patterns) if table.width > size else table.marked, finished / len(table))


def in_doubt(verdicts: IntArray, exists: IntArray) -> list[int]:
    """The nodes that need the exact step."""
    return np.union1d(np.flatnonzero(verdicts == DOUBT) // verdicts.shape[1], np.flatnonzero(exists == DOUBT)).tolist()


def _rank(pattern: IntArray) -> tuple[int, bytes]:
    return int(np.count_nonzero(pattern)), pattern.tobytes()


def check_floats(explorer: Explorer, nodes: IntArray, verdicts: IntArray, exists: IntArray) -> None:
    """In shadow mode, the exact step must find just the boundaries that floats did, on the slacks that they decided."""

    def agrees(node: IntArray, verdicts: IntArray, exists: int) -> bool:
        if exists == DOUBT:
            return True
        crossings = explorer.settle(node, np.flatnonzero(verdicts != DOUBT))
        if crossings is None or exists == NO:
            return crossings is None and exists == NO
        slacks = np.flatnonzero((verdicts != NO) & (verdicts != DOUBT)).tolist()
        claimed = {(slack, flipped(node[: explorer.size], slack).tobytes()) for slack in slacks}
        return claimed == {(crossing.slack, crossing.beyond[: explorer.size].tobytes()) for crossing in crossings}

    shadow.check("the boundaries of a region", lambda: all(map(agrees, nodes, verdicts, exists)))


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
