"""Arguments that label the same rows or columns, such as a DataFrame and a Series, are matched by name.

An array has no labels, and the default labels 0, 1, 2, ... name nothing, so both are matched by position. The one
exception is 0, 1, 2, ... against the same numbers in another order, where either reading could be meant.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeGuard, TypeVar

import numpy as np
from numpy.typing import NDArray

from pathtrace.arithmetic.arrays import ExactArray, FloatArray, IntArray
from pathtrace.arithmetic.rationals import require_dense_size
from pathtrace.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 6

_Values = TypeVar("_Values", FloatArray, IntArray, ExactArray)


class _Indexed(Protocol):
    index: Iterable[object]


class _Frame(Protocol):
    columns: Iterable[object]


@dataclass(frozen=True)
class Labels:
    """The labels along one axis of an argument, if it has any, and what to call them in a message."""

    subject: str
    names: "pd.Index | None" = None

    @classmethod
    def of(cls, names: Iterable[object], subject: str) -> "Labels":
        # Slow to import, and only needed by those who have labels.
        import pandas as pd

        return cls(subject, pd.Index(names, tupleize_cols=False))

    @property
    def is_positional(self) -> bool:
        return self.names is None or self.names.equals(Labels.of(range(len(self.names)), "").names)

    def otherwise(self, other: "Labels") -> "Labels":
        """These labels, or the others if those say more."""
        return other if other.names is not None and self.is_positional else self


def _is_indexed(values: object) -> TypeGuard[_Indexed]:
    """Frames are known by their interface, since several libraries make them, and none need be imported."""
    return hasattr(values, "iloc")


def _is_frame(values: object) -> TypeGuard[_Frame]:
    return hasattr(values, "dtypes") and len(getattr(values, "shape", ())) == 2


def rows(values: object, name: str) -> Labels:
    """The index of a Series or a DataFrame."""
    subject = f"the index of {name}"
    return Labels.of(values.index, subject) if _is_indexed(values) else Labels(subject)


def columns(values: object, name: str) -> Labels:
    """The column names of a data frame."""
    subject = f"the columns of {name}"
    return Labels.of(values.columns, subject) if _is_frame(values) else Labels(subject)


def aligned(array: _Values, given: Labels, wanted: Labels, *, axis: int = 0, may_differ: bool = False) -> _Values:
    """An array whose axis has the `given` labels, in the order of the `wanted` ones, of which there are as many.

    With `may_differ`, labels that are not a rearrangement of the wanted ones are matched by position.
    """
    if given.names is None or wanted.names is None or given.names.equals(wanted.names):
        return array
    ours, theirs = given.names.tolist(), wanted.names.tolist()
    places = {name: place for place, name in enumerate(ours)}
    is_rearranged = places.keys() == set(theirs)
    is_named = not (given.is_positional or wanted.is_positional)
    if not is_rearranged and (may_differ or not is_named):
        return array
    if not (is_rearranged and is_named and len(places) == len(ours)):
        first = next((place for place, name in enumerate(ours) if name != theirs[place]), 0)
        raise InputError(
            f"{given.subject} ({_listed(ours, first)}) and {wanted.subject} ({_listed(theirs, first)}) disagree: "
            "give them the same labels in the same order, or pass .to_numpy() to match them by position"
        )
    result = array.take([places[name] for name in theirs], axis=axis)
    result.flags.writeable = False
    return result


class Numbering(NamedTuple):
    """The distinct labels in order, which are numbers or strings, and the place of each given label among them."""

    labels: NDArray[np.generic]
    places: IntArray


def numbered(given: Iterable[object], name: str, count: int, noun: str, order: Labels) -> Numbering:
    """For one label each of so many rows or columns, which come in the given `order`."""
    index = rows(given, name)
    if isinstance(given, Mapping):
        index = Labels.of(list(given), f"the keys of {name}")
        given = list(given.values())
    require_dense_size(given, name)
    try:
        labels, places = np.unique(np.array(list(given), dtype=object), return_inverse=True)
    except TypeError:
        raise InputError(f"{name} must be a list of labels, either all numbers or all strings") from None
    if places.shape != (count,) or any(isinstance(label, list | tuple | np.ndarray) for label in labels):
        raise InputError(f"{name} needs one label for each of the {count} {noun}, such as [0, 0, 1], not {given!r:.60}")
    if any(label is None or label != label for label in labels):
        raise InputError(f"a label in {name} is missing")
    return Numbering(np.array(labels.tolist()), aligned(places, index, order))


def _listed(names: list[object], first: int) -> str:
    """A few names, among them the first that differs."""
    start = 0 if first < _SHOWN else first
    shown = [repr(name) for name in names[start : start + _SHOWN]]
    return ", ".join(["..."] * (start > 0) + shown + ["..."] * (start + _SHOWN < len(names)))
