"""Which instances a survey draws: every combination of d and the family's options, so many times each."""

import inspect
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from numbers import Integral, Real
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from pathtrace.arithmetic.rationals import nearest_float
from pathtrace.bounds.arguments import count, real
from pathtrace.errors import InputError
from pathtrace.experiments.families import Family
from pathtrace.experiments.rows import COLUMNS, WALLS, Label, Plain

_REPEATS = 20
_TAKEN = {*COLUMNS, WALLS, "instances", "over_budget"} - {"m", "noise"}

_Choices = dict[Plain, object]


def plan(
    family: Family, d: object, options: Mapping[str, object], repeats: int | None, seed: int
) -> dict[Label, dict[str, object]]:
    """Each instance's label, with the keywords that `family.draw` gets for it, which are those that it takes."""
    repeats = (_REPEATS if family.is_random else 1) if repeats is None else count(repeats, "repeats")
    sweeps = {name: _sweep(values, name) for name, values in options.items() if _takes(family, name)}
    instances = {}
    for size in cast(Iterable[int], _sweep(d, "d")):
        usual: dict[str, _Choices] = {name: {value: value} for name, value in family.defaults(size).items()}
        choices = usual | sweeps
        for setting, repeat in product(product(*choices.values()), range(repeats)):
            shown = dict(zip(choices, setting, strict=True))
            keywords = {name: choices[name][value] for name, value in shown.items()}
            m = cast(int | None, shown.pop("m", None))
            noise = cast(float | None, shown.pop("noise", None))
            label = Label(family.name, seed, size, m, noise, repeat, options=tuple(sorted(shown.items())))
            instances[label] = keywords
    return instances


def require_options(families: Sequence[Family], options: Mapping[str, object]) -> None:
    for name in options:
        if name in _TAKEN:
            raise InputError(f"a survey's tables have a column {name} of their own: give the option another name")
        if not any(_takes(family, name) for family in families):
            raise InputError(f"the family {' or '.join(family.name for family in families)} has no option {name}")


def _takes(family: Family, option: str) -> bool:
    try:
        inspect.signature(family.draw).bind_partial(0, None, **{option: None})
    except TypeError:
        return False
    return True


def _sweep(values: object, name: str) -> _Choices:
    """The distinct values of an argument, by what the tables show for each. Numbers are in increasing order."""
    listed = list(values) if np.iterable(values) and not isinstance(values, str) else [values]
    if not listed:
        raise InputError(f"{name} needs at least one value")
    if name in ("d", "m", "noise"):
        listed = [_noise(value) if name == "noise" else count(value, name) for value in listed]
    if all(isinstance(value, Real) for value in listed):
        listed.sort()
    sweep: _Choices = {}
    for value in listed:
        shown = _shown(value)
        earlier = sweep.setdefault(shown, value)
        if earlier is not value and not np.array_equal(cast(ArrayLike, earlier), cast(ArrayLike, value)):
            raise InputError(f"two values of {name} would both be shown as {shown!r}: give them different names")
    return sweep


def _shown(value: object) -> Plain:
    """A plain value stands for itself, a function for its name, and anything else for its `repr`."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, Real) and not math.isnan(value):
        return int(value) if isinstance(value, Integral) else float(value)
    return getattr(value, "__name__", None) or repr(value)


def _noise(value: object) -> float:
    level = real(value, "noise")
    if level < 0:
        raise InputError(f"noise is a standard deviation, and cannot be {value}")
    return nearest_float(level)
