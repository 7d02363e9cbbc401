"""The exceptions that pathtrace raises.

A message is a sequence of parts: text, and the facts that Python and the command line call by different names.

>>> error = InputError(Columns([0, 2]), " are twins: pass ", Option("min_norm=True", "--min-norm"))
>>> str(error)
'columns [0, 2] are twins: pass min_norm=True'
>>> error.names = ["age", "dose", "years"]
>>> error.worded(as_flags=True)
"columns 'age', 'years' are twins: pass --min-norm"
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Generic, Self, TypeVar

Traced = TypeVar("Traced")
"""The class of partitions, which this lowest layer cannot name."""


@dataclass(frozen=True)
class Columns:
    """Columns of A, numbered from 0."""

    indices: Sequence[int]


@dataclass(frozen=True)
class Option:
    """Something that the user chooses, as it is written in Python and on the command line."""

    python: str
    flag: str


class PathtraceError(Exception):
    """The base of every error that pathtrace raises. `names` are those of A's columns, where they are known."""

    names: Sequence[str] | None = None

    def __init__(self, *parts: str | Columns | Option) -> None:
        super().__init__(*parts)

    def __str__(self) -> str:
        return self.worded()

    @property
    def columns(self) -> list[int]:
        """The columns of A that the message speaks of."""
        return [int(index) for part in self.args if isinstance(part, Columns) for index in part.indices]

    @property
    def options(self) -> list[Option]:
        """The options that the message speaks of."""
        return [part for part in self.args if isinstance(part, Option)]

    def worded(self, *, as_flags: bool = False) -> str:
        """The message, for a user of Python or of the command line."""
        return "".join(self._word(part, as_flags) for part in self.args)

    def _word(self, part: object, as_flags: bool) -> str:
        if isinstance(part, Option):
            return part.flag if as_flags else part.python
        if not isinstance(part, Columns):
            return str(part)
        if self.names is None:
            return f"columns {[int(index) for index in part.indices]}"
        return f"columns {listing([self.names[index] for index in part.indices])}"

    def within(self, context: str) -> Self:
        """The same error, with these words before its message."""
        self.args = (context, *self.args)
        return self


class InputError(PathtraceError, ValueError):
    """The data, a domain, an option or a file cannot be used. The message names the cause."""


class NotUniqueError(InputError):
    """There are several minimisers."""


class NowhereFeasibleError(InputError):
    """A program has no feasible point, but for a set of parameters without interior."""


class BudgetError(PathtraceError, Generic[Traced]):
    """The work is past the `limit` that the caller set. `count` is a lower bound on T_path."""

    retrace: Callable[[], Traced] | None = None

    def __init__(self, *parts: str | Option, count: int = 0, limit: float | None = None) -> None:
        super().__init__(*parts)
        self.count = count
        self.limit = limit

    @cached_property
    def partition(self) -> Traced | None:
        """For a path, the part within the limit, as the partition of a shorter segment. Otherwise None."""
        return None if self.retrace is None else self.retrace()


class VerificationError(PathtraceError):
    """A claimed partition is wrong. The message says where."""


MIN_NORM = Option("min_norm=True", "--min-norm")
LEAST_SQUARES = Option('method="least-squares"', "--method least-squares")
LOCAL = Option('tune(..., method="local")', "tune --method local")
RAY = Option("problem.ray()", "--uniform")
SLICE = Option("a Slice", "--slice")

# What the readers of tables may advise.
CATEGORICAL = Option("categorical", "--categorical")
DECIMAL = Option("decimal", "--decimal")
DROP_MISSING = Option("keeps_gaps", "--drop-missing")
ENCODING = Option("encoding", "--encoding")
EXCLUDE = Option("exclude", "--exclude")
NAMES = Option("names", "--names")
SEPARATOR = Option("sep", "--sep")
SKIP_BLANK_ROWS = Option("skip_blank_rows", "--skip-blank-rows")
SKIP_ROWS = Option("skip_rows", "--skip-rows")


@contextmanager
def naming(names: Sequence[str] | None) -> Iterator[None]:
    """Let errors call the columns of A by these names."""
    try:
        yield
    except PathtraceError as error:
        error.names = error.names or names
        raise


def listing(names: Sequence[str], limit: int = 12) -> str:
    """Names for a message, of which only the first few are spelled out."""
    names = [name for name in names if name]
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(repr(name[:40]) for name in names[:limit]) + more


class InfeasiblePointError(InputError):
    """A query at coordinates t where the program is infeasible. Only a frame can say which alpha that is."""

    def __init__(self, t: tuple[Fraction, ...]) -> None:
        super().__init__("the program is infeasible there")
        self.t = t
