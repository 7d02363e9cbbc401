"""`pathtrace count`: the counts and the bound, with no region stored."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import pathtrace as pt
from pathtrace.cli import output, report
from pathtrace.cli.data import DataFlags
from pathtrace.cli.destinations import check_output
from pathtrace.cli.domain import DomainFlags
from pathtrace.cli.flags import JsonFlag
from pathtrace.cli.groups import refuse
from pathtrace.errors import InputError

_counting_option = partial(typer.Option, rich_help_panel="Counting")


def command(
    *,
    data: DataFlags,
    where: DomainFlags,
    jobs: Annotated[int, _counting_option("--jobs", metavar="N", help="Processes to use, or -1 for all cores.")] = 1,
    scheduler: Annotated[
        str | None, _counting_option("--scheduler", metavar="ADDRESS", help="A Dask scheduler to run on.")
    ] = None,
    checkpoint: Annotated[
        Path | None,
        _counting_option("--checkpoint", metavar="FILE", help="Keep the state here. A second run resumes from it."),
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Count the regions and boundaries of a domain that is too large to trace, and bound the pseudo-dimension."""
    from joblib import parallel_config

    from pathtrace.counting import totals
    from pathtrace.experiments.workers import connect
    from pathtrace.tracing import frame_of

    check_output(checkpoint, "--checkpoint", *data.files)
    if data.synthetic is None:
        refuse(data, "seed", "is for --synthetic: counting draws nothing at random")
    if scheduler is not None and jobs != 1:
        raise InputError("give --jobs or --scheduler, not both: a cluster brings its own workers")
    problem = data.load().problem()
    frame = frame_of(problem, where.domain(problem))
    with ExitStack() as stack:
        if scheduler is not None:
            client = stack.enter_context(connect(scheduler))
            stack.enter_context(parallel_config(backend="dask", client=client))
        counts, walls = totals(frame, jobs if scheduler is None else -1, output.on_terminal(), checkpoint)
    bound = pt.bounds.solution_path(frame.dimension, counts.M_path + walls, counts.T_path, counts.Delta_path)
    if json:
        fields = {"dimension": frame.dimension, **vars(counts)}
        fields["bound"] = report.bound_fields(bound) | {"covers": report.COVERS}
        output.print_json(report.describe(problem, frame.domain) | fields)
        return
    report.show_heading(problem, frame.domain)
    report.show_counts(counts, bound, frame.dimension)
