"""What the commands say and write of a chosen model."""

from pathlib import Path
from typing import Annotated, Any

import pathtrace as pt
from pathtrace.arithmetic.arrays import Array
from pathtrace.cli import output
from pathtrace.cli.flags import Flag
from pathtrace.io.coefficients import write_coefficients

CoefficientsFlag = Annotated[Path | None, Flag("The chosen model, as a CSV table.", "FILE", panel="Files to write")]
SigmaFlag = Annotated[
    float | None, Flag("The noise's standard deviation. By default it is estimated.", "S", panel="Choosing a model")
]

_MOST_ROWS = 40


def fields(problem: "pt.Problem", theta: Array) -> dict[str, Any]:
    return {"columns": problem.names, "coefficients": theta, "intercept": float(problem.intercept_at(theta))}


def weight_rows(alpha: Array, is_common: bool) -> list[tuple[str, float, str]]:
    if is_common and len(set(alpha.tolist())) == 1:
        return [("alpha", float(alpha[0]), "every weight")]
    return [(f"alpha{k + 1}", value, "") for k, value in enumerate(alpha.tolist())]


def selection_fields(chosen: Any, alpha: Array | float | None) -> dict[str, Any]:
    found = {name: getattr(chosen, name) for name in ("value", "df", "sigma", "sigma_source")}
    return {"criterion": chosen.criterion, "alpha": alpha} | found


def selection_rows(chosen: Any, where: str) -> list[tuple[str, float, str]]:
    source = "given" if chosen.sigma_source == "given" else f"estimated from {chosen.sigma_source}"
    return [
        (chosen.criterion, chosen.value, where),
        ("df", chosen.df, "degrees of freedom"),
        ("sigma", chosen.sigma, source),
    ]


def show_selection(chosen: Any, is_common: bool) -> None:
    output.table([*weight_rows(chosen.alpha, is_common), *selection_rows(chosen, "the least on the path")])


def _rows(model: dict[str, Any]) -> list[tuple[str, float]]:
    from pathtrace.problems.labels import distinct

    values = model["coefficients"].tolist()
    names = model["columns"] or [f"theta{j + 1}" for j in range(len(values))]
    rows = list(zip(distinct(["(intercept)", *names]), [model["intercept"], *values], strict=True))
    return rows if model["intercept"] else rows[1:]


def show(model: dict[str, Any]) -> None:
    if model["columns"] is None and (count := len(model["coefficients"])) > _MOST_ROWS:
        output.say(f"--coefficients FILE writes the {count:,} coefficients, and --json lists them.")
    else:
        output.table(_rows(model), header=("column", "coefficient"))


def write(path: Path, model: dict[str, Any]) -> None:
    write_coefficients(path, _rows(model))
    output.note(f"Wrote the coefficients to {path}")
