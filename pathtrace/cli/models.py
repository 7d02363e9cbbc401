"""What the commands say and write of a chosen model."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

import pathtrace as pt
from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.cli import output
from pathtrace.cli.flags import file_option, model_option
from pathtrace.io.coefficients import write_coefficients
from pathtrace.io.names import distinct

if TYPE_CHECKING:
    from pathtrace.results.selection import Selection
    from pathtrace.segmentation.least_squares import ChosenCount

CoefficientsFlag = Annotated[
    Path | None, file_option("--coefficients", metavar="FILE", help="The chosen model, as a CSV table.")
]
SigmaFlag = Annotated[
    float | None,
    model_option("--sigma", metavar="S", help="The noise's standard deviation. By default it is estimated."),
]

_MOST_ROWS = 40


@dataclass(frozen=True)
class FittedModel:
    """Its fields are the keys that `--json` prints."""

    columns: tuple[str, ...] | None
    coefficients: FloatArray
    intercept: float

    @classmethod
    def of(cls, problem: "pt.Problem", theta: FloatArray) -> Self:
        return cls(problem.names, theta, float(problem.intercept_at(theta)))

    def show(self) -> None:
        count = len(self.coefficients)
        if self.columns is None and count > _MOST_ROWS:
            output.say(f"--coefficients FILE writes the {count:,} coefficients, and --json lists them.")
        else:
            output.table(self._rows(), header=("column", "coefficient"))

    def write(self, path: Path) -> None:
        write_coefficients(path, self._rows())
        output.note(f"Wrote the coefficients to {path}")

    def _rows(self) -> list[tuple[str, float]]:
        values = self.coefficients.tolist()
        names = self.columns or [f"theta{j + 1}" for j in range(len(values))]
        rows = list(zip(distinct(["(intercept)", *names]), [self.intercept, *values], strict=True))
        return rows if self.intercept else rows[1:]


def weight_rows(alpha: FloatArray, *, is_common: bool) -> list[output.ReportRow]:
    if is_common and len(set(alpha.tolist())) == 1:
        return [("alpha", float(alpha[0]), "every weight")]
    return [(f"alpha{k + 1}", value, "") for k, value in enumerate(alpha.tolist())]


def selection_fields(chosen: "Selection | ChosenCount", alpha: FloatArray | float | None) -> dict[str, object]:
    return {
        "criterion": chosen.criterion,
        "alpha": alpha,
        "value": chosen.value,
        "df": chosen.df,
        "sigma": chosen.sigma,
        "sigma_source": chosen.sigma_source,
    }


def selection_rows(chosen: "Selection | ChosenCount", where: str) -> list[output.ReportRow]:
    source = "given" if chosen.sigma_source == "given" else f"estimated from {chosen.sigma_source}"
    return [
        (chosen.criterion, chosen.value, where),
        ("df", chosen.df, "degrees of freedom"),
        ("sigma", chosen.sigma, source),
    ]
