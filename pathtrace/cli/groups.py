"""Groups of flags that commands share, which Typer does not have.

A group is a dataclass whose fields are annotated as Typer's parameters are. Under `grouped`, a command that takes such
a dataclass gets each field as a flag, and is called with the filled-in group. Each flag is named after its field.
"""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import is_dataclass
from typing import ParamSpec, Protocol

from pathtrace.errors import InputError

Parameters = ParamSpec("Parameters")


class FlatCommand(Protocol):
    def __call__(self, **flags: object) -> None: ...


def grouped(command: Callable[Parameters, None]) -> FlatCommand:
    """Spread each dataclass that the command takes into flags, also those within another."""

    def spread(**flags: object) -> None:
        _call(command, flags)

    parameters = list(_flags_of(command))
    functools.update_wrapper(spread, command)
    spread.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread


def _flags_of(function: Callable[..., object]) -> Iterator[inspect.Parameter]:
    for parameter in inspect.signature(function).parameters.values():
        if _is_group(parameter):
            yield from _flags_of(parameter.annotation)
        else:
            yield parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)


def _call(function: Callable[..., object], flags: Mapping[str, object]) -> object:
    arguments = {
        name: _call(parameter.annotation, flags) if _is_group(parameter) else flags[name]
        for name, parameter in inspect.signature(function).parameters.items()
    }
    return function(**arguments)


def _is_group(parameter: inspect.Parameter) -> bool:
    return is_dataclass(parameter.annotation)


def flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


def refuse(group: object, names: str | None, reason: str) -> None:
    """Refuse those of the named flags that were given, so that none is ever ignored. None names the whole group."""
    for name in vars(group) if names is None else names.split():
        if getattr(group, name) != getattr(type(group), name):
            raise InputError(f"{flag_name(name)} {reason}")
