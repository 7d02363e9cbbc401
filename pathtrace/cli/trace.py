"""`pathtrace trace`: the partition of a domain, its counts, and the bound that follows."""

from dataclasses import dataclass
from json import dumps
from pathlib import Path
from typing import Annotated, Literal

import pathtrace as pt
from pathtrace.cli import models, output, report
from pathtrace.cli.data import DataFlags
from pathtrace.cli.domain import DomainFlags
from pathtrace.cli.figures import CutFlags, FigureFlags
from pathtrace.cli.flags import ClipFlag, Flag, JsonFlag, LossFlag, refuse
from pathtrace.domains import Box, Domain, dimension_of
from pathtrace.errors import InputError
from pathtrace.io.paths import check_output, require_replaceable
from pathtrace.io.programs import LANGUAGES

_FILES = "Files to write"


@dataclass(frozen=True)
class TracerFlags:
    """How the tracing is done."""

    panel = "Tracing"
    exact: Annotated[bool, Flag("Use no floats in any decision.")] = False
    jobs: Annotated[int, Flag("The number of threads.", "N")] = 1
    max_regions: Annotated[int | None, Flag("Stop past this many regions.", "N", min=1)] = None

    def trace(self, problem: "pt.Problem", domain: Domain) -> "pt.Partition":
        return pt.trace(problem, domain, self.exact, self.max_regions, self.jobs, output.on_terminal())


def command(
    *,
    data: DataFlags,
    where: DomainFlags,
    slice: Annotated[bool, Flag("Trace only the slice of --axes and --through.", panel=CutFlags.panel)] = False,
    tracer: TracerFlags,
    verify: Annotated[bool, Flag("Prove the result in exact arithmetic.", panel=TracerFlags.panel)] = False,
    select: Annotated[
        Literal["aic", "bic", "cp"] | None, Flag("On a path, choose by aic, bic or cp.", "BY", panel="Choosing a model")
    ] = None,
    sigma: models.SigmaFlag = None,
    loss: LossFlag = "squared",
    clip: ClipFlag = None,
    plot: Annotated[Path | None, Flag("The map or the path, as .png, .pdf or .svg.", "FILE", panel=_FILES)] = None,
    save: Annotated[Path | None, Flag("The partition, for verify and plot.", "FILE", panel=_FILES)] = None,
    export: Annotated[
        Path | None, Flag("The solution as .c or .py code, or else the regions as JSON.", "FILE", panel=_FILES)
    ] = None,
    coefficients: models.CoefficientsFlag = None,
    figure: FigureFlags,
    plane: CutFlags,
    json: JsonFlag = False,
) -> None:
    """Trace the regions of a domain, count them, and bound the pseudo-dimension. On a path, also choose a model."""
    from pathtrace.problems.losses import loss_named

    check_output(plot, "--plot", *data.files)
    check_output(save, "--save", *data.files, plot)
    check_output(export, "--export", *data.files, plot, save)
    check_output(coefficients, "--coefficients", *data.files, plot, save, export)
    if select is None and (sigma is not None or coefficients is not None):
        raise InputError("--sigma and --coefficients are for the model that --select chooses")
    if save is not None:
        require_replaceable(save)
    if data.synthetic is None:
        refuse(data, "seed", "is for --synthetic: tracing draws nothing at random")
    loaded = data.load()
    problem = loaded.problem()
    if problem.numerical and (verify or export or tracer.exact):
        raise InputError(f"{loaded.recipe.title} is numerical, so it has no --exact, --verify or --export")
    if problem.numerical and (select or ((loss, clip) != ("squared", None) and plot is None)):
        raise InputError(f"{loaded.recipe.title} has no --select, and no bound for a --loss: use pathtrace tune")
    loss_named(loss, clip).structure(problem)
    domain = where.domain(problem) or (problem.ray() if select else _default_domain(problem, slice))
    dimension = dimension_of(domain, problem.alpha_size)
    if select and dimension != 1:
        raise InputError("--select chooses along a path: add --uniform or --l1-ratio")
    if dimension <= 2 and slice:
        raise InputError("--slice is for a box of more than two weights")
    cut = plane.cut(problem, domain) if dimension > 2 and (slice or plot) else None
    if cut is None:
        refuse(plane, None, "needs --slice or --plot" if dimension > 2 else "is for a box of more than two weights")
    if plot is None:
        refuse(figure, None, "needs --plot FILE")
    else:
        figure.check(plot, problem, dimension, loss)

    part = tracer.trace(problem, cut.domain if cut and slice else domain)
    bound = part.bound() if part.numerical else part.bound(loss=loss, clip=clip)
    # The counts come before any file is written, and also if the proof fails, so that nothing can lose them.
    verified, chosen, model = False, None, {}
    try:
        verified = verify and part.verify()
        chosen = part.select(select, sigma) if select else None
        model = models.fields(problem, chosen.theta) if chosen else {}
    finally:
        if json:
            tally = {"steps": part.steps, "fallbacks": part.fallbacks, "verified": verified}
            found = {"selection": models.selection_fields(chosen, chosen.alpha), **model} if chosen else {}
            output.print_json(report.summary(part, bound) | {"columns": loaded.names} | tally | found)
        else:
            report.show(part, verified, bound)
    if chosen and not json:
        output.say()
        models.show_selection(chosen, problem.has_common_weight)
        output.say()
        models.show(model)
    if save is not None:
        part.save(save)
        output.note(f"Wrote the partition to {save}")
    if coefficients is not None:
        models.write(coefficients, model)
    if export is not None:
        _export(part, export)
    if plot is not None:
        shown = tracer.trace(problem, cut.domain) if cut and not slice else part
        figure.write(plot, shown, cut, loss, clip, chosen.alpha if chosen else None)


def _default_domain(problem: "pt.Problem", only_slice: bool) -> Domain:
    if only_slice and problem.alpha_size > 2:
        return Box(0, 2 * problem.ray().start)
    return problem.default_domain()


def _export(part: "pt.Partition", path: Path) -> None:
    from pathtrace.results.json_export import export

    if path.suffix in LANGUAGES:
        part.export(path)
        output.note(f"Wrote the solution as code to {path}")
        return
    path.write_text(dumps(export(part)) + "\n", encoding="utf-8")
    output.note(f"Wrote the regions and boundaries to {path}")
