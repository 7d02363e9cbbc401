"""Work that is done for each instance: on threads, and with a progress bar.

The user's choice of both holds for a whole tuning and changes no result. So it is kept in a context, and the routes
need not pass it on.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import NamedTuple, TypeVar

from pathtrace.progress import reporter
from pathtrace.tracing import worker_count

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class JobOptions(NamedTuple):
    threads: int = 1
    progress: bool = False


_JOBS = ContextVar("jobs", default=JobOptions())  # noqa: B039, as a tuple cannot change


def current_jobs() -> JobOptions:
    return _JOBS.get()


@contextmanager
def using_jobs(n_jobs: int, progress: bool) -> Iterator[None]:
    token = _JOBS.set(JobOptions(worker_count(n_jobs), bool(progress)))
    try:
        yield
    finally:
        _JOBS.reset(token)


def for_each(work: Callable[[_Item], _Result], items: Sequence[_Item], doing: str) -> list[_Result]:
    """The results in order. Of several errors, the first item's is raised. The work has no threads or bar itself."""
    threads, progress = current_jobs()
    results: list[_Result] = []
    with reporter(progress, doing, f"of {len(items):,}") as report, using_jobs(1, progress=False):
        context, pool = copy_context(), ThreadPoolExecutor(threads)
        try:
            is_shared = threads > 1 and len(items) > 1
            for result in (
                pool.map(lambda item: context.copy().run(work, item), items) if is_shared else map(work, items)
            ):
                results.append(result)
                report(len(results), len(results) / len(items))
        finally:
            pool.shutdown(cancel_futures=True)
    return results
