"""The exceptions that pathtrace raises."""


class PathtraceError(Exception):
    """The base of every error that pathtrace raises."""


class InputError(PathtraceError, ValueError):
    """The data, a domain, an option or a file cannot be used. The message names the cause."""


class BudgetError(PathtraceError):
    """The partition has more regions than `max_regions`. `count` is a lower bound on T_path."""

    def __init__(self, message: str, count: int) -> None:
        super().__init__(message, count)
        self.count = count

    def __str__(self) -> str:
        return str(self.args[0])


class VerificationError(PathtraceError):
    """A claimed partition is wrong. The message says where."""
