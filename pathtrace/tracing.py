"""Tracing a problem over a domain."""

import os
from functools import partial
from numbers import Integral
from typing import overload

from pathtrace.domains import Domain, Segment
from pathtrace.enumeration.records import Run
from pathtrace.errors import BudgetError, InputError, naming
from pathtrace.frames.frame import Frame
from pathtrace.methods import method_for
from pathtrace.problems.base import Problem
from pathtrace.problems.group_lasso import GroupLasso
from pathtrace.progress import reporter
from pathtrace.results.partition import NumericalPartition, Partition, partition_of


@overload
def trace(
    problem: GroupLasso,
    domain: Domain | None = None,
    exact: bool = False,
    max_regions: int | None = None,
    n_jobs: int = 1,
    progress: bool = False,
) -> NumericalPartition: ...
@overload
def trace(
    problem: Problem,
    domain: Domain | None = None,
    exact: bool = False,
    max_regions: int | None = None,
    n_jobs: int = 1,
    progress: bool = False,
) -> Partition: ...
def trace(
    problem: Problem,
    domain: Domain | None = None,
    exact: bool = False,
    max_regions: int | None = None,
    n_jobs: int = 1,
    progress: bool = False,
) -> Partition:
    """Trace θ*(α) over a domain.

    Parameters
    ----------
    problem : ElasticNet, FusedLasso, BoxQP, QP, GroupLasso, or what `from_cvxpy` returns
    domain : Box, Segment or Slice, optional
        By default a box: for the fused lasso one that meets every region of the orthant.
    exact : bool
        Use no floats in any decision. The result is the same, and takes longer.
    max_regions : int, optional
        Raise `BudgetError` past so many regions. The default protects memory. For a path, the error's
        `partition` is the part within the limit.
    n_jobs : int
        Threads, for two or more dimensions; −1 is one for each core. The result does not depend on it.
    progress : bool
        Show a progress bar.

    Returns
    -------
    Partition
        For a `GroupLasso`, a numerical map of its active groups.

    Examples
    --------
    >>> from pathtrace import Box, FusedLasso
    >>> trace(FusedLasso(None, [0, 3, 0]), Box(0, 4)).complexity()
    Complexity(M_path=4, T_path=4, Delta_path=1, adjacent_pairs=4)
    """
    if max_regions is not None and not max_regions >= 1:
        raise InputError(f"max_regions must be at least 1, not {max_regions}")
    threads = worker_count(n_jobs)
    return partition_over(frame_of(problem, domain), bool(exact), max_regions, threads, progress)


def partition_over(
    frame: Frame, exact: bool = False, max_regions: int | None = None, threads: int = 1, progress: bool = False
) -> Partition:
    """`trace`, for a problem that is bound to its domain already."""
    with reporter(progress, "Tracing", "regions") as report:
        run = Run(exact, max_regions or method_for(frame.program).budget, threads, report)
        try:
            return traced(frame, run)
        except BudgetError as error:
            ends = run.span(int(run.max_regions)) if run.span else None
            if ends and ends[0] < ends[1]:
                start, end = (frame.alphas[0] + t * frame.alphas[1] for t in ends)
                error.retrace = partial(trace, frame.problem, Segment(start.squeeze(), end.squeeze()), exact)
            raise


def traced(frame: Frame, run: Run) -> Partition:
    with naming(frame.problem.names):
        part = partition_of(frame, method_for(frame.program).engine(run))
    part.steps, part.fallbacks = run.steps, run.fallbacks
    return part


def frame_of(problem: Problem, domain: Domain | None, *, is_mapped: bool = True) -> Frame:
    if not isinstance(problem, Problem):
        raise InputError(f"cannot trace a {type(problem).__name__}: give a problem, such as an ElasticNet or a QP")
    with naming(problem.names):
        return Frame(problem, problem.default_domain() if domain is None else domain, is_mapped=is_mapped)


def worker_count(n_jobs: int) -> int:
    if not isinstance(n_jobs, Integral) or not (n_jobs >= 1 or n_jobs == -1):
        raise InputError(f"n_jobs must be a positive integer or -1, not {n_jobs}")
    return (os.cpu_count() or 1) if n_jobs == -1 else int(n_jobs)
