"""Names that must differ from each other, as the columns of a table do."""

from collections.abc import Sequence
from itertools import count


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with a number after each that an earlier one has taken: "a", "a (2)"."""
    taken = set(names)
    found: dict[str, None] = {}  # a set that keeps its order
    for name in names:
        if name in found:
            candidates = (f"{name} ({number})" for number in count(2))
            name = next(other for other in candidates if other not in taken)
            taken.add(name)
        found[name] = None
    return list(found)
