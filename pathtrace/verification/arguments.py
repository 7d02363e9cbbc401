"""Reading the arguments of a problem's constructor, which are the raw data of a claim."""

from collections.abc import Mapping

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray

Arguments = Mapping[str, object]


def required(arguments: Arguments, name: str) -> ExactArray:
    """An array that every problem of this kind has."""
    return np.asarray(arguments[name])


def optional(arguments: Arguments, name: str) -> ExactArray | None:
    """An array that may be None, or be left out."""
    return None if arguments.get(name) is None else required(arguments, name)


def is_set(arguments: Arguments, name: str) -> bool:
    """Whether an option is on. One that is left out is off."""
    return bool(arguments.get(name))
