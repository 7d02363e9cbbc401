"""`pathtrace tune`: the hyperparameters with the least validation loss, and the coefficients that they give."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

import numpy as np
import typer

import pathtrace as pt
from pathtrace.cli import figures, models, output, report
from pathtrace.cli.data import DataFlags, Dataset
from pathtrace.cli.destinations import check_output
from pathtrace.cli.domain import DomainFlags
from pathtrace.cli.flags import ClipFlag, JsonFlag, LossFlag, file_option
from pathtrace.cli.groups import refuse
from pathtrace.cli.presenters import presenter_of
from pathtrace.errors import InputError

if TYPE_CHECKING:
    from pathtrace.tuning.folds import Fold
    from pathtrace.tuning.result import Tuning

_FOLDS = 5
_LOCAL = "This result is local: it is where a descent ended, and a better alpha may exist."

_tuning_option = partial(typer.Option, rich_help_panel="Tuning")


class DescribedFolds(NamedTuple):
    folds: list["Fold"]
    description: str


@dataclass(frozen=True)
class InstanceFlags:
    """Which instances' losses are averaged."""

    folds: Annotated[
        int | None,
        _tuning_option("--folds", metavar="K", min=2, help=f"Cross-validate on K shuffled folds (default {_FOLDS})."),
    ] = None
    folds_column: Annotated[
        str | None,
        _tuning_option(
            "--folds-column", metavar="COLUMN", help="Your own folds: rows with one label are held out together."
        ),
    ] = None
    instances: Annotated[
        int | None,
        _tuning_option("--instances", metavar="N", min=1, help="With --synthetic: draw N instances (default 1)."),
    ] = None

    def make(self, data: DataFlags, loaded: Dataset, whole: "pt.Problem", *, needs_validation: bool) -> DescribedFolds:
        from pathtrace.tuning.folds import Fold, folds_of, labelled_splits, shuffled_splits

        if data.synthetic is not None:
            refuse(self, "folds", "needs a file: with --synthetic, use --instances")
            others = [replace(data, seed=data.seed + k).load().problem() for k in range(1, self.instances or 1)]
            folds = [Fold(problem, None) for problem in (whole, *others)]
            return DescribedFolds(folds, output.counted(len(folds), "synthetic instance"))
        refuse(self, "instances", "needs --synthetic")
        if loaded.arguments.get("b_val") is not None:
            refuse(self, "folds folds_column", "does not go with validation data")
            return DescribedFolds([Fold(whole, None)], "the validation data")
        if not needs_validation:
            refuse(self, "folds folds_column", "is for a validation loss")
            return DescribedFolds([Fold(whole, None)], "the training data")
        if not whole.is_penalised:
            raise InputError("the loss needs validation data: put A_val and b_val in the file")
        if loaded.arguments.get("A") is None:
            raise InputError("a signal has no rows to hold out: give a second measurement of it as validation data")
        if loaded.folds is None:
            splits = shuffled_splits(len(np.asarray(loaded.arguments["b"])), self.folds or _FOLDS, data.seed)
        else:
            refuse(self, "folds", "does not go with --folds-column")
            splits = labelled_splits(loaded.folds.tolist())
        return DescribedFolds(folds_of(whole, splits), f"{len(splits):,} folds")


def command(
    *,
    data: DataFlags,
    where: DomainFlags,
    which: InstanceFlags,
    method: Annotated[
        Literal["global", "local"],
        _tuning_option("--method", metavar="METHOD", help="global, or local to descend in many weights, with no map."),
    ] = "global",
    rule: Annotated[
        Literal["min", "1se"],
        _tuning_option(
            "--rule",
            metavar="RULE",
            help="min, or 1se for the largest weights within one standard error of the least loss.",
        ),
    ] = "min",
    tol: Annotated[float, _tuning_option("--tol", metavar="GAP", help="The relative gap to reach.")] = 1e-6,
    budget: Annotated[
        int | None,
        _tuning_option("--budget", metavar="N", min=1, help="Stop after bounding, or evaluating, the loss N times."),
    ] = None,
    jobs: Annotated[int, _tuning_option("--jobs", metavar="N", help="Threads to use, or -1 for all cores.")] = 1,
    loss: LossFlag = "squared",
    clip: ClipFlag = None,
    plot: Annotated[
        Path | None,
        file_option("--plot", metavar="FILE", help="The mean loss, or local weights, as .png, .pdf or .svg."),
    ] = None,
    coefficients: models.CoefficientsFlag = None,
    json: JsonFlag = False,
) -> None:
    """Find the hyperparameters with the least validation loss, with a bound on how much less it could be."""
    from pathtrace.problems.losses import loss_from
    from pathtrace.tuning.edges import better_outside
    from pathtrace.tuning.folds import instances_of
    from pathtrace.tuning.gathering import default_domain
    from pathtrace.tuning.jobs import using_jobs
    from pathtrace.tuning.minimising import check_options, minimise, minimise_locally

    check_options(tol, budget, rule, method)
    check_output(plot, "--plot", *data.files)
    check_output(coefficients, "--coefficients", *data.files, plot)
    chosen = loss_from(loss, clip)
    loaded = data.load(which.folds_column)
    whole = loaded.problem()
    folds, words = which.make(data, loaded, whole, needs_validation=loss != "objective")
    has_model = data.synthetic is None or len(folds) == 1
    if coefficients is not None and not has_model:
        raise InputError("--coefficients needs one set of data, and these instances have a model each")
    problems = [fold.problem for fold in folds]
    is_local = method == "local"
    with using_jobs(jobs, output.on_terminal()):
        instances = instances_of(folds, where.domain(*problems) or default_domain(problems, method), chosen, method)
        if plot is not None:
            _check_plot(plot, 1 if is_local else instances[0].frame.dimension)
        best = minimise_locally(instances, tol, budget) if is_local else minimise(instances, tol, budget, rule)
        outside = None if is_local else better_outside(best)

    model = models.FittedModel.of(whole, whole.solve(best.alpha)) if has_model else None
    if json:
        result = report.describe(whole, best.domain) | {"instances": len(folds), "rule": rule} | _fields(best, whole)
        output.print_json(result if model is None else result | vars(model))
    else:
        output.say(f"{whole!r} over {best.domain!r}, tuned on {words}")
        output.say()
        _show(best, whole)
        if model is not None:
            output.say()
            model.show()
    if outside:
        example = "--alpha1 and --alpha2, or use --standardize" if loaded.recipe.takes("alpha1") else "--alpha"
        output.note(f"warning: {outside}: widen the range with {example}")
    if model and coefficients is not None:
        model.write(coefficients)
    if plot is not None:
        with figures.writing(plot) as figure:
            ax = best.plot(figure.add_subplot()).ax
            if is_local:
                ax.set_title(f"Local search: loss {best.loss:.6g}", loc="left")
            else:
                title = "Least loss" if rule == "min" else "Within one standard error: loss"
                ax.set_title(f"{title} {best.loss:.6g}, at the star")


def _fields(best: "Tuning", problem: "pt.Problem") -> dict[str, object]:
    fields = {name: getattr(best, name) for name in ("alpha", "loss", "lower_bound", "gap", "converged")}
    fields["method"] = best.method
    fields |= {"numerical": True} if best.method == "local" else presenter_of(problem).json_label
    if best.minimum is not None:
        fields["standard_error"] = best.standard_error
        fields["minimum"] = {"alpha": best.minimum.alpha, "loss": best.minimum.loss}
    return fields


def _show(best: "Tuning", problem: "pt.Problem") -> None:
    presenter = presenter_of(problem)
    rows = models.weight_rows(best.alpha, is_common=problem.has_common_weight)
    rows.append(("loss", best.loss, f"mean {best.instances[0].loss.label}"))
    if best.minimum is not None:
        distinct_weights = list(dict.fromkeys(best.minimum.alpha.tolist()))
        rows.append(("least loss", best.minimum.loss, f"at alpha = {output.entry(distinct_weights)}"))
        rows.append(("standard_error", best.standard_error, "of the least loss"))
    is_local = best.method == "local"
    output.table(rows if is_local else rows + presenter.gap_rows(best))
    if not best.converged:
        output.say()
        output.say(_LOCAL if is_local else presenter.unconverged)


def _check_plot(path: Path, dimension: int) -> None:
    from pathtrace.plotting.style import check_format
    from pathtrace.tuning.display import require_drawable

    check_format(path)
    require_drawable(dimension)
