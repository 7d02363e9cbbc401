"""What goes into a kernel's machine code: the functions that it calls, their constants, and its records' fields."""

import hashlib
import inspect
from collections.abc import Iterator
from types import FunctionType, ModuleType


class Dependencies:
    """`bodies` has each of the package's functions that one of them reaches, with the function that is compiled for it.

    `digest` changes when they do.
    """

    def __init__(self, function: FunctionType) -> None:
        self.bodies = {function: function}
        facts: list[object] = []
        waiting = [function]
        while waiting:
            reached = waiting.pop()
            code = reached.__code__
            facts += [code.co_code, code.co_names, code.co_consts, reached.__defaults__]
            # The order of a named tuple's fields is compiled in.
            facts += [(kind, kind._fields) for kind in reached.__annotations__.values() if hasattr(kind, "_fields")]
            for value in _named_by(reached):
                if isinstance(value, int | float | tuple):
                    facts.append(value)
                elif isinstance(value, FunctionType) and _is_ours(value) and value not in self.bodies:
                    self.bodies[value] = getattr(value, "loop", value)
                    waiting.append(self.bodies[value])
        self.digest = hashlib.sha256(repr(facts).encode()).digest()


def _named_by(function: FunctionType) -> Iterator[object]:
    """The values of the global names in a function, and of the names that it may take from one of our modules."""
    names = function.__code__.co_names
    for name in names:
        value = function.__globals__.get(name)
        yield value
        if isinstance(value, ModuleType) and _is_ours(value):
            yield from (getattr(value, member, None) for member in names)


def _is_ours(value: ModuleType | FunctionType) -> bool:
    module = inspect.getmodule(value)
    return module is not None and module.__name__.startswith("pathtrace.")
