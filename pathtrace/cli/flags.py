"""The flags and the headings that several commands have, and the small languages of flags' values."""

import math
from functools import partial
from typing import Annotated, Literal

import typer

from pathtrace.errors import InputError

data_option = partial(typer.Option, rich_help_panel="Data")
file_option = partial(typer.Option, rich_help_panel="Files to write")
model_option = partial(typer.Option, rich_help_panel="Choosing a model")
slice_option = partial(typer.Option, rich_help_panel="Slices of more than two weights")
_loss_option = partial(typer.Option, rich_help_panel="Loss")

# The library's own list would import the problems, and so slow down --help.
LossChoice = Literal["squared", "absolute", "hinge", "zero-one", "objective"]
LossFlag = Annotated[
    LossChoice,
    _loss_option("--loss", metavar="LOSS", help="squared, absolute, hinge, zero-one, or the training objective."),
]
ClipFlag = Annotated[
    float | None, _loss_option("--clip", metavar="H", help="Count no more than this of an instance's loss.")
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the report.")]


def numbers(text: str, flag: str, separator: str = ",") -> list[float]:
    """The finite numbers in a flag's value."""
    try:
        values = [float(item) for item in text.split(separator)]
    except ValueError:
        values = [math.nan]
    if not all(map(math.isfinite, values)):
        raise InputError(f"{flag} takes finite numbers separated by '{separator}', not {text!r}")
    return values


def interval(text: str, flag: str, *, signed: bool = False, may_hold: bool = False) -> tuple[float, float]:
    """The ends of a range of weights, written LO:HI. If it `may_hold` a weight, they can be equal."""
    if text.count(":") != 1:
        raise InputError(f"{flag} takes a range LO:HI, such as 0.01:10, not {text!r}")
    lo, hi = numbers(text, flag, ":")
    if lo < 0 and not signed:
        raise InputError(f"{flag} {text}: weights cannot be negative")
    if lo > hi or (lo == hi and not may_hold):
        raise InputError(f"{flag} {text} is empty: LO must be below HI")
    return lo, hi
