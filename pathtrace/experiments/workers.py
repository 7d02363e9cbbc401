"""Running jobs on this machine or on a Dask cluster. Rows come back as they finish, and jobs are drawn as needed."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from pathtrace.errors import InputError
from pathtrace.experiments.rows import Job, Measured, measure

if TYPE_CHECKING:
    from distributed import Client

_LEAST_IN_FLIGHT = 16


def on_joblib(jobs: Iterator[Job], n_jobs: int) -> Iterator[Measured]:
    """Rows from `n_jobs` workers, or from one a core for −1."""
    from joblib import Parallel, delayed

    # Batches would hold finished rows back from the journal.
    yield from Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(map(delayed(measure), jobs))


def connect(scheduler: str) -> "Client":
    """A client of the cluster at an address, whose workers must have pathtrace installed."""
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise InputError("work on a cluster needs Dask: install pathtrace[dask]") from None
    try:
        return Client(scheduler, set_as_default=False)
    except ValueError as error:
        raise InputError(f"{scheduler!r} is not the address of a Dask scheduler: {error}") from None


def on_dask(jobs: Iterator[Job], scheduler: str) -> Iterator[Measured]:
    """Rows from the cluster at an address."""
    with connect(scheduler) as client:
        from distributed import as_completed

        in_flight = max(_LEAST_IN_FLIGHT, 2 * sum(client.nthreads().values()))
        futures = (client.submit(measure, job, pure=False) for job in jobs)
        running = as_completed(list(islice(futures, in_flight)), loop=client.loop)
        for future in running:
            yield future.result()
            running.update(list(islice(futures, 1)))
