"""`pathtrace survey`: the counts of a seeded family of instances, as a table and a plot."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from pathtrace.cli import figures, flags, output
from pathtrace.cli.destinations import check_output
from pathtrace.cli.flags import JsonFlag
from pathtrace.domains import Box
from pathtrace.errors import InputError

# A line of a survey's summary. The type of an entry depends on its column.
_Line = Mapping[str, Any]

SurveyedProblem = Annotated[Literal["elastic-net", "fused-lasso"], typer.Argument(help="elastic-net or fused-lasso.")]

_SIZES = {"elastic-net": "2,4,8,12,16,24,32", "fused-lasso": "3:10"}
_WORST_CASE_SIZES = "2:7"
_LONGEST_RANGE = 10_000


def command(
    problem: SurveyedProblem,
    *,
    family: Annotated[
        str,
        typer.Option(
            "--family",
            metavar="NAME",
            help="gaussian, correlated, worst-case, wide (elastic net) or signal (fused lasso).",
        ),
    ] = "gaussian",
    d: Annotated[
        str | None, typer.Option("--d", metavar="SIZES", help="Numbers of columns, such as 3:10 or 5,10,20.")
    ] = None,
    m: Annotated[
        str | None, typer.Option("--m", metavar="SIZES", help="Numbers of rows. By default m grows with d.")
    ] = None,
    noise: Annotated[
        str | None, typer.Option("--noise", metavar="S,...", help="Standard deviations, such as 0.1,1. By default 1.")
    ] = None,
    repeats: Annotated[
        int | None, typer.Option("--repeats", metavar="N", help="Instances at each setting. By default 20.")
    ] = None,
    seed: Annotated[int, typer.Option("--seed", metavar="N", help="The seed of the instances.")] = 0,
    alpha: Annotated[
        str | None,
        typer.Option(
            "--alpha",
            metavar="LO:HI",
            help="The range of every weight. By default 0.001:10, or the fused lasso's whole orthant.",
        ),
    ] = None,
    max_regions: Annotated[
        int, typer.Option("--max-regions", metavar="N", help="Past this, an instance is kept as a lower bound.")
    ] = 200_000,
    jobs: Annotated[int, typer.Option("--jobs", metavar="N", help="Processes to use, or -1 for all cores.")] = 1,
    scheduler: Annotated[
        str | None, typer.Option("--scheduler", metavar="ADDRESS", help="A Dask scheduler to run on.")
    ] = None,
    rows: Annotated[
        Path | None,
        typer.Option("--rows", metavar="FILE", help="A CSV file for the rows. A second run resumes from it."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option("--plot", metavar="FILE", help="PNG, PDF or SVG. By default survey-PROBLEM.png.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Count regions and boundaries over a family of synthetic instances, beside the paper's ceilings."""
    from pathtrace.experiments.summary import summarise
    from pathtrace.experiments.surveys import survey
    from pathtrace.plotting.style import PAGE_WIDTH, check_format

    plot = plot or Path(f"survey-{problem}.png")
    check_format(plot)
    check_output(rows, "--rows")
    check_output(plot, "--plot", rows)
    usual_sizes = _WORST_CASE_SIZES if family == "worst-case" else _SIZES[problem]
    result = survey(
        f"{problem}:{family}",
        _sizes(usual_sizes if d is None else d, "--d"),
        repeats,
        None if alpha is None else Box(*flags.interval(alpha, "--alpha")),
        seed,
        m=None if m is None else _sizes(m, "--m"),
        noise=None if noise is None else flags.numbers(noise, "--noise"),
        max_regions=max_regions,
        n_jobs=jobs,
        scheduler=scheduler,
        path=rows,
        progress=output.on_terminal(),
    )
    records = summarise(result.records)
    if json:
        output.print_json({"summary": records, "rows": [row.fields() for row in result.records], "plot": plot})
    else:
        _report(records, seed)
    first = result.records[0]
    with figures.writing(plot, PAGE_WIDTH, 3.0) as figure:
        for ax, count in zip(figure.subplots(1, 2), ("T_path", "M_path"), strict=True):
            result.plot(ax, count=count)
        figure.suptitle(f"{first.family}, domain {first.domain}", fontsize=10)


def _sizes(text: str, flag: str) -> list[int]:
    sizes: list[int] = []
    for item in text.split(","):
        ends = [end.strip() for end in item.split(":")]
        whole = len(ends) <= 2 and all(end.isdecimal() and len(end) < 10 for end in ends)
        if not whole or not 0 <= int(ends[-1]) - int(ends[0]) < _LONGEST_RANGE:
            raise InputError(f"{flag} takes whole numbers and rising ranges, such as 5,10,20 or 3:10, not {text!r}")
        sizes += range(int(ends[0]), int(ends[-1]) + 1)
    return sizes


def _report(records: Sequence[_Line], seed: int) -> None:
    first = records[0]
    output.say(f"{first['family']}, seed {seed}, domain {first['domain']}; instances a line: {first['instances']}")
    setting = [name for name in ("d", "m", "noise") if first[name] is not None]
    for count in ("T_path", "M_path"):
        output.say()
        output.say(count)
        lines = ([*(record[name] for name in setting), *_spread(record, count)] for record in records)
        output.table(lines, header=(*setting, "median", "5%", "95%", "max", "paper's ceiling", "proven ceiling"))
    if first["problem"] == "fused-lasso":
        output.say("The paper's ceiling on M_path is false: pathtrace search fused-lasso finds an instance above it.")
    output.say()
    output.say("Delta_path and Theorem 7.2")
    header = ("Delta_path", "paper's", "proven", "order", "on paper's", "pdim", "on ceilings")
    output.table(
        ([*(record[name] for name in setting), *_bounds(record)] for record in records), header=(*setting, *header)
    )
    output.say()
    output.say("order has constant 1 and is not a bound. pdim is proven, but only for instances with counts no larger")
    output.say("than the largest on its line; on the proven ceilings it covers every instance.")
    over = sum(record["over_budget"] for record in records)
    if over:
        output.say(f"Instances over --max-regions: {over}. The figures marked >= are lower bounds.")


def _spread(record: _Line, count: str) -> list[object]:
    measured = [_marked(record, f"{count}_{key}") for key in ("median", "low", "high", "max")]
    return [*measured, _ceiling(record[f"{count}_paper"]), _ceiling(record[f"{count}_sharp"])]


def _bounds(record: _Line) -> list[object]:
    orders = [record[name] and round(record[name], 1) for name in ("order_measured", "order_paper")]
    degrees = [_marked(record, "Delta_path_max"), record["Delta_path_paper"], record["Delta_path_sharp"]]
    return [*degrees, *orders, record["pdim_measured"], record["pdim_sharp"]]


def _marked(record: _Line, name: str) -> float | str:
    value = int(record[name]) if record[name] == int(record[name]) else record[name]
    return f">= {output.entry(value)}" if record["over_budget"] else value


def _ceiling(value: int) -> float:
    return float(value) if 10**9 <= value < 2**1023 else value
