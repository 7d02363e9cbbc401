"""The counts of a problem over a domain, without its partition."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pathtrace import limits
from pathtrace.arithmetic.arrays import IntArray
from pathtrace.domains import Domain
from pathtrace.enumeration import reverse
from pathtrace.enumeration.counter import Counter
from pathtrace.enumeration.records import Counted, Run
from pathtrace.errors import BudgetError, InputError
from pathtrace.frames.frame import Frame
from pathtrace.frames.storage import digests_of
from pathtrace.io.checkpoints import Checkpoint
from pathtrace.methods import method_for
from pathtrace.problems.base import Problem
from pathtrace.progress import reporter
from pathtrace.results.solution import Complexity
from pathtrace.tracing import frame_of, traced, worker_count

# The steps that a worker takes in a round. Rounds start short, until there is work for all.
_FIRST_STEPS, _MOST_STEPS = 2**6, 2**18

Shards = Callable[[list[IntArray], int], list[tuple[Counted, IntArray]]]


class Totals(NamedTuple):
    """The counts, and the number of walls of the feasible part, which a bound adds to M_path."""

    complexity: Complexity
    wall_count: int = 0


def count(
    problem: Problem,
    domain: Domain | None = None,
    n_jobs: int = 1,
    progress: bool = False,
    checkpoint: str | PathLike[str] | None = None,
) -> Complexity:
    """What `trace(problem, domain).complexity()` gives, with no limit on the number of regions.

    A box with a weight for each independent row of D is counted in memory that does not grow with its regions. Any
    other domain is traced, and its partition dropped.

    Parameters
    ----------
    problem, domain
        As for `trace`.
    n_jobs : int
        Workers of joblib's backend, which may be a Dask cluster; −1 is all of them.
    progress : bool
        Show a progress bar.
    checkpoint : path, optional
        A file that is kept up to date as the count goes on. The same call resumes from it.

    Examples
    --------
    >>> from pathtrace import Box, FusedLasso
    >>> count(FusedLasso(None, [0, 3, 0]), Box(0, 4))
    Complexity(M_path=4, T_path=4, Delta_path=1, adjacent_pairs=4)
    """
    return totals(frame_of(problem, domain), n_jobs, progress, checkpoint).complexity


def totals(
    frame: Frame,
    n_jobs: int = 1,
    progress: bool = False,
    checkpoint: str | PathLike[str] | None = None,
    max_regions: float = np.inf,
) -> Totals:
    """The counts, or `BudgetError` past so many regions."""
    threads = worker_count(n_jobs)
    if frame.problem.numerical:
        raise InputError(f"a {type(frame.problem).__name__} is traced numerically, and so has no exact counts")
    saved = Checkpoint(None if checkpoint is None else Path(checkpoint), partial(digests_of, frame))
    if saved.result is None:
        with reporter(progress, "Counting", "regions") as report:
            found = _totals(frame, Run(False, max_regions, threads, report), n_jobs, saved)
        saved.finish([*astuple(found.complexity), found.wall_count])
        return found
    return Totals(Complexity(*saved.result[:-1]), saved.result[-1])


def _totals(frame: Frame, run: Run, n_jobs: int, saved: Checkpoint) -> Totals:
    if (counter := method_for(frame.program).counter) is None:
        part = traced(frame, run)
        return Totals(part.complexity(), part.geometry.wall_count)
    box = counter()
    found = (saved.progress is None and _by_walking(box, run)) or _by_shards(box, run, n_jobs, saved)
    return Totals(Complexity(found.unnamed + len(found.names), found.regions, 1, found.pairs))


def _by_walking(box: Counter, run: Run) -> Counted | None:
    """A low box may hold a tiny part of the tree that reverse search has to go through, so a walk is tried first."""
    if box.is_high:
        return None
    patience = limits.MAX_WALKED_PATTERNS if box.size <= limits.MAX_ORTHANT_WEIGHTS else np.inf
    try:
        return box.by_walking(Run(False, min(run.max_regions, patience), run.n_jobs, run.report))
    except BudgetError as error:
        run.found(error.count, 0)
        return None


def _by_shards(box: Counter, run: Run, n_jobs: int, saved: Checkpoint) -> Counted:
    """In each round, the stack is dealt out among the workers, and what they leave of it is gathered again."""
    tally, stack, steps = box.tally(), reverse.root(box.size), _FIRST_STEPS
    if saved.progress is not None:
        tally.add(saved.progress[0])
        stack = saved.progress[1]
    with _workers(box, n_jobs) as (hands, search):
        while len(stack):
            results = search([stack[hand::hands] for hand in range(min(hands, len(stack)))], steps)
            for counted, _ in results:
                tally.add(counted)
            stack, steps = reverse.gathered([left for _, left in results]), min(2 * steps, _MOST_STEPS)
            saved.update(tally.counted(), stack)
            run.found(tally.regions, tally.regions / (tally.regions + reverse.regions_below(stack) or 1))
    return tally.counted()


@contextmanager
def _workers(box: Counter, n_jobs: int) -> Iterator[tuple[int, Shards]]:
    from joblib import Parallel, delayed, effective_n_jobs

    with Parallel(n_jobs, batch_size=1, max_nbytes=None) as pool:
        yield effective_n_jobs(n_jobs), lambda stacks, steps: pool(delayed(box.shard)(one, steps) for one in stacks)
