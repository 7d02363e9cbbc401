"""`pathtrace search`: a small integer instance with as many regions or boundaries as can be found."""

from typing import Annotated, Literal

import typer

from pathtrace import bounds
from pathtrace.cli import output
from pathtrace.cli.flags import JsonFlag
from pathtrace.cli.survey import SurveyedProblem


def command(
    problem: SurveyedProblem,
    *,
    d: Annotated[int, typer.Option("--d", metavar="D", help="The number of columns.")] = 5,
    m: Annotated[int | None, typer.Option("--m", metavar="M", help="The number of rows. By default d.")] = None,
    target: Annotated[
        Literal["M_path", "T_path"],
        typer.Option("--target", metavar="COUNT", help="The count to climb: M_path or T_path."),
    ] = "M_path",
    largest_entry: Annotated[
        int, typer.Option("--largest-entry", metavar="N", help="The largest size of an entry of A or b.")
    ] = 9,
    steps: Annotated[int, typer.Option("--steps", metavar="N", help="How many instances to trace.")] = 3000,
    seed: Annotated[int, typer.Option("--seed", metavar="N", help="The seed of the search.")] = 0,
    json: JsonFlag = False,
) -> None:
    """Search small integer data for an instance with extreme counts, and verify it in exact arithmetic."""
    from pathtrace.experiments.extremes import search
    from pathtrace.experiments.rows import describe

    found = search(problem, d, target=target, m=m, largest_entry=largest_entry, steps=steps, seed=seed)
    complexity = found.partition.complexity()
    ceilings = bounds.ceilings(problem, d)
    counts = {name: getattr(complexity, name) for name in bounds.Counts._fields}
    domain = describe(found.partition.domain if problem == "elastic-net" else None)
    if json:
        limits = {"paper": ceilings.paper, "sharp": ceilings.sharp}
        output.print_json({"A": found.A, "b": found.b, "domain": domain, **counts, **limits})
        return
    output.say(f"The best of {steps:,} instances, domain {domain}, verified in exact arithmetic")
    rows = zip(counts, counts.values(), ceilings.paper, ceilings.sharp, strict=True)
    output.table(rows, header=("", "found", "paper's ceiling", "proven ceiling"))
    output.say()
    lines = ([*row, "|", value] for row, value in zip(found.A, found.b, strict=True))
    output.table(lines, header=("A", *[""] * d, "b"))
