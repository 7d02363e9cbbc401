"""`pathtrace bound`: one of the paper's results, evaluated on inputs written NAME=VALUE."""

import inspect
import math
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Annotated

import typer

from pathtrace import bounds
from pathtrace.cli import output
from pathtrace.cli.flags import JsonFlag
from pathtrace.errors import InputError

_RESULTS: dict[str, Callable[..., object]] = {
    "2.2": bounds.sample_size,
    "4.1": bounds.first_order,
    "goldberg-jerrum": bounds.goldberg_jerrum,
    "5.1": bounds.training_loss,
    "6.1": bounds.validation_loss,
    "7.2": bounds.solution_path,
    "8.1": bounds.group_lasso,
    "8.2": bounds.fused_lasso,
    "A.3": bounds.gj_algorithm,
    "F.2": bounds.elastic_net,
    "two-stage": bounds.two_stage,
    "denoising": bounds.denoising,
    "ceilings": bounds.ceilings,
    "excess-risk": bounds.excess_risk,
    "measured-gap": bounds.measured_gap,
}
_MEANINGS = {
    "order": "the expression inside O(.), with constant 1: not a bound",
    "pdim": "proven upper bound on the pseudo-dimension",
    "pdim_lower": "proven lower bound on the pseudo-dimension",
    "pdim_two_stage": "proven upper bound by the two-stage count, for a continuous loss",
    "N": "instances that provably suffice, for a loss in [0, H]",
    "excess_risk": "proven with probability 1 - delta, for a loss in [0, H]",
    "measured_gap": "proven bound on risk less mean loss, with probability 1 - delta, for a loss in [0, H]",
}
_POWER = re.compile(r"(?P<base>\d{1,6})\^(?P<exponent>\d{1,6})")


def command(
    result: Annotated[str | None, typer.Argument(help="Such as 7.2. Leave it out to list all of them.")] = None,
    inputs: Annotated[list[str] | None, typer.Argument(help="Such as p=2 T_path=3^20 dims=3,4.")] = None,
    json: JsonFlag = False,
) -> None:
    """Evaluate one of the paper's bounds: its order of growth and, where there is one, the proven number."""
    if result is None:
        _list_results(json)
        return
    function = _find(result)
    value = function(**_arguments(result, function, inputs or []))
    fields: dict[str, object] = {function.__name__: value} if isinstance(value, float | int) else dict(vars(value))
    if json:
        output.print_json(fields)
    elif isinstance(value, bounds.Ceilings):
        rows = zip(bounds.Counts._fields, value.paper, value.sharp, strict=True)
        output.table(rows, header=("", "as the paper states", "proven"))
    else:
        _report(fields)


def _list_results(json: bool) -> None:
    usages = {name: _usage(function) for name, function in _RESULTS.items()}
    if json:
        output.print_json(usages)
    else:
        output.table(usages.items(), header=("result", "inputs, each written NAME=VALUE"))


def _usage(function: Callable[..., object]) -> str:
    parameters = inspect.signature(function).parameters.values()
    return " ".join(each.name if each.default is each.empty else f"[{each.name}]" for each in parameters)


def _find(result: str) -> Callable[..., object]:
    for name, function in _RESULTS.items():
        if name.lower() == result.lower():
            return function
    raise InputError(f"there is no result {result!r}: choose from {', '.join(_RESULTS)}")


def _arguments(result: str, function: Callable[..., object], inputs: list[str]) -> dict[str, object]:
    arguments: dict[str, str] = {}
    for item in inputs:
        name, equals, text = item.partition("=")
        if not equals or name in arguments:
            raise InputError(f"write each input once, as NAME=VALUE, not {item!r}")
        arguments[name] = text
    try:
        inspect.signature(function).bind(**arguments)
    except TypeError:
        given = " ".join(arguments) or "nothing"
        raise InputError(f"{result} takes {_usage(function)}, but was given {given}") from None
    return {name: _value(name, text) for name, text in arguments.items()}


def _value(name: str, text: str) -> str | int | Fraction | list[Fraction]:
    if name == "problem":
        return text
    if name == "dims":
        return [_number(name, item) for item in text.split(",")]
    power = _POWER.fullmatch(text)
    if power and name.startswith(("M", "T", "Lambda", "Delta")):
        return int(power["base"]) ** int(power["exponent"])
    return _number(name, text)


def _number(name: str, text: str) -> Fraction:
    try:
        # Asking float first keeps an exponent such as 1e999999999 from being written out.
        if text.isdigit() or math.isfinite(float(text)):
            return Fraction(text) if float(text) else Fraction(0)
    except ValueError:
        pass
    raise InputError(f"{name} takes a number such as 12, 0.05 or 1e4, not {text!r}")


def _report(fields: dict[str, object]) -> None:
    if "theorem" in fields:
        output.say(str(fields.pop("theorem")))
    output.table((name, value, _MEANINGS[name]) for name, value in fields.items() if value is not None)
    if fields.get("pdim", 0) is None:
        output.say("The proof hides a constant, so this result gives no number that bounds the pseudo-dimension.")
