"""Groups of flags that commands share, and the small languages of their values.

A group is a dataclass whose fields are annotated with a `Flag`. Under `@grouped`, a command that takes such a
dataclass gets each field as a flag, and is called with the filled-in group. A group's `panel` heads its flags' help.
"""

import dataclasses
import functools
import inspect
import math
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal, get_args

import typer

from pathtrace.errors import InputError


@dataclasses.dataclass(frozen=True)
class Flag:
    """The help of a flag, and the word that stands for its value. A bool is a switch, and has no such word."""

    help: str
    metavar: str | None = None
    min: float | None = None
    max: float | None = None
    panel: str | None = None


LossFlag = Annotated[
    Literal["squared", "absolute", "hinge", "zero-one", "objective"],
    Flag("squared, absolute, hinge, zero-one, or the training objective.", "LOSS", panel="Loss"),
]
ClipFlag = Annotated[float | None, Flag("Count no more than this of an instance's loss.", "H", panel="Loss")]
JsonFlag = Annotated[bool, Flag("Print one JSON object in place of the report.")]


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Spread each dataclass that the command takes into flags, also those within another."""

    @functools.wraps(command)
    def spread(**flags: Any) -> None:
        _call(command, flags)

    parameters = list(_flags_of(command))
    spread.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread


def _flags_of(function: Callable[..., Any]) -> Iterator[inspect.Parameter]:
    for parameter in inspect.signature(function).parameters.values():
        if _is_group(parameter):
            yield from _flags_of(parameter.annotation)
            continue
        kind, flag = get_args(parameter.annotation)
        if isinstance(flag, Flag):
            panel = flag.panel or getattr(function, "panel", None)
            settings: dict[str, Any] = {"help": flag.help, "metavar": flag.metavar, "min": flag.min, "max": flag.max}
            flag = typer.Option(flag_name(parameter.name), rich_help_panel=panel, **settings)
        yield parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY, annotation=Annotated[kind, flag])


def _call(function: Callable[..., Any], flags: dict[str, Any]) -> Any:
    parameters = inspect.signature(function).parameters.items()
    return function(**{name: _call(p.annotation, flags) if _is_group(p) else flags[name] for name, p in parameters})


def _is_group(parameter: inspect.Parameter) -> bool:
    return dataclasses.is_dataclass(parameter.annotation)


def flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


def refuse(group: object, names: str | None, reason: str) -> None:
    """Refuse those of the named flags that were given, so that none is ever ignored. None names the whole group."""
    for name in vars(group) if names is None else names.split():
        if getattr(group, name) != getattr(type(group), name):
            raise InputError(f"{flag_name(name)} {reason}")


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
