"""`pathtrace trace`: the partition of a domain, its counts, and the bound that follows."""

from dataclasses import dataclass
from functools import partial
from json import dumps
from pathlib import Path
from typing import Annotated, Literal

import typer

import pathtrace as pt
from pathtrace.cli import models, output
from pathtrace.cli.data import DataFlags
from pathtrace.cli.destinations import check_output
from pathtrace.cli.domain import DomainFlags
from pathtrace.cli.figures import CutFlags, FigureFlags
from pathtrace.cli.flags import ClipFlag, JsonFlag, LossFlag, file_option, model_option, slice_option
from pathtrace.cli.groups import refuse
from pathtrace.cli.presenters import presenter_of
from pathtrace.domains import Box, Domain, dimension_of
from pathtrace.errors import InputError
from pathtrace.io.paths import require_replaceable
from pathtrace.io.programs import LANGUAGES

_tracing_option = partial(typer.Option, rich_help_panel="Tracing")


@dataclass(frozen=True)
class TracerFlags:
    """How the tracing is done."""

    exact: Annotated[bool, _tracing_option("--exact", help="Use no floats in any decision.")] = False
    jobs: Annotated[int, _tracing_option("--jobs", metavar="N", help="The number of threads.")] = 1
    max_regions: Annotated[
        int | None, _tracing_option("--max-regions", metavar="N", min=1, help="Stop past this many regions.")
    ] = None

    def trace(self, problem: "pt.Problem", domain: Domain) -> "pt.Partition":
        return pt.trace(problem, domain, self.exact, self.max_regions, n_jobs=self.jobs, progress=output.on_terminal())


def command(
    *,
    data: DataFlags,
    where: DomainFlags,
    slice: Annotated[bool, slice_option("--slice", help="Trace only the slice of --axes and --through.")] = False,
    tracer: TracerFlags,
    verify: Annotated[bool, _tracing_option("--verify", help="Prove the result in exact arithmetic.")] = False,
    select: Annotated[
        Literal["aic", "bic", "cp"] | None,
        model_option("--select", metavar="BY", help="On a path, choose by aic, bic or cp."),
    ] = None,
    sigma: models.SigmaFlag = None,
    loss: LossFlag = "squared",
    clip: ClipFlag = None,
    plot: Annotated[
        Path | None, file_option("--plot", metavar="FILE", help="The map or the path, as .png, .pdf or .svg.")
    ] = None,
    save: Annotated[
        Path | None, file_option("--save", metavar="FILE", help="The partition, for verify and plot.")
    ] = None,
    export: Annotated[
        Path | None,
        file_option("--export", metavar="FILE", help="The solution as .c or .py code, or else the regions as JSON."),
    ] = None,
    coefficients: models.CoefficientsFlag = None,
    figure: FigureFlags,
    plane: CutFlags,
    json: JsonFlag = False,
) -> None:
    """Trace the regions of a domain, count them, and bound the pseudo-dimension. On a path, also choose a model."""
    from pathtrace.problems.losses import loss_from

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
    presenter = presenter_of(problem)
    bounds_own_loss = (loss != "squared" or clip is not None) and plot is None
    presenter.check_trace(
        loaded.recipe.title,
        needs_proof=verify or tracer.exact or export is not None,
        needs_formulas=select is not None or bounds_own_loss,
    )
    loss_from(loss, clip).structure(problem)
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
    bound = presenter.bound(part, loss, clip)
    # The counts come before any file is written, and also if the proof fails, so that nothing can lose them.
    verified = False
    chosen = model = None
    try:
        verified = verify and part.verify()
        if select:
            chosen = part.select(select, sigma)
            model = models.FittedModel.of(problem, chosen.theta)
    finally:
        if json:
            result = presenter.summary(part, bound)
            result |= {"columns": loaded.names, "steps": part.steps, "fallbacks": part.fallbacks, "verified": verified}
            if chosen and model:
                result |= {"selection": models.selection_fields(chosen, chosen.alpha), **vars(model)}
            output.print_json(result)
        else:
            presenter.show(part, bound, verified=verified)
    if chosen and model and not json:
        weights = models.weight_rows(chosen.alpha, is_common=problem.has_common_weight)
        output.say()
        output.table(weights + models.selection_rows(chosen, "the least on the path"))
        output.say()
        model.show()
    if save is not None:
        part.save(save)
        output.note(f"Wrote the partition to {save}")
    if model and coefficients is not None:
        model.write(coefficients)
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
