"""Choosing a table's columns by name, and the flags that give them roles."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.cli.flags import numbers
from pathtrace.errors import InputError
from pathtrace.io.table_headers import matches, position, positions


def listed_places(values: list[str] | None, header: list[str]) -> list[int]:
    """The places of the columns that a flag names."""
    return positions(header, _items(values or [], header))


def _items(values: list[str], header: list[str]) -> list[str]:
    """Names from a flag that may be repeated. Commas separate them, unless the whole is one column's name."""
    lists = ([value] if matches(header, value) else value.split(",") for value in values)
    return [name.strip() for names in lists for name in names]


def named_groups(values: list[str], names: list[str] | None, origins: list[str] | None) -> list[str]:
    """Each column's label. One that no group lists is a group with the other indicators of its text, if any."""
    if names is None:
        raise InputError("these columns have no names: give --groups one label for each")
    labels: dict[int, str] = {}
    origins = origins or names
    for value in values:
        label, _, members = value.partition("=")
        for item in _items([members or label], names):
            for place in _members(item, names, origins):
                if labels.setdefault(place, label) != label:
                    raise InputError(f"--group puts {names[place]!r} in both {labels[place]!r} and {label!r}")
    for place, name in enumerate(origins):
        if place not in labels and name in labels.values():
            raise InputError(f"--group {name}= is the name of a column outside that group: choose another")
    return [labels.get(place, name) for place, name in enumerate(origins)]


def _members(item: str, names: list[str], origins: list[str]) -> list[int]:
    """The columns of A that come from the table's column of this name, or else have this name, or else fit it."""
    fitting = [place for place, name in enumerate(names) if "*" in item and fnmatchcase(name, item)]
    return matches(origins, item) or matches(names, item) or fitting or [position(names, item)]


def l1_weights_of(text: str, names: list[str] | None, origins: list[str] | None) -> list[float] | FloatArray:
    if "=" not in text:
        return numbers(text, "--l1-weights")
    if names is None:
        raise InputError("these columns have no names: give --l1-weights one number for each")
    weights = np.ones(len(names))
    for item in text.split(","):
        name, equals, value = item.rpartition("=")
        if not equals:
            raise InputError(f"--l1-weights takes numbers alone or NAME=NUMBER throughout, not {text!r}")
        [weight] = numbers(value, f"--l1-weights {name}=")
        weights[_weighted(name.strip(), names, origins or [])] = weight
    return weights


def _weighted(name: str, names: list[str], origins: Sequence[str]) -> list[int]:
    """The column of A with this name, or else all the indicators of the text column that has it."""
    indicators = [] if matches(names, name) else matches(origins, name)
    return indicators or [position(names, name)]
