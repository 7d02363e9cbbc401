"""The `pathtrace` command: its subcommands, and how it ends."""

import atexit
import gc
import logging
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Annotated

import typer
from typer.core import TyperGroup

from pathtrace.cli import bound, changes, count, output, plot, search, survey, trace, tune, verify
from pathtrace.cli.groups import grouped
from pathtrace.cli.help import SectionedCommand
from pathtrace.errors import PathtraceError

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    subcommand_metavar="COMMAND",
    epilog="Each command has its own page, such as: pathtrace trace --help",
)
for module in (trace, tune, changes, count, verify, plot, bound, survey, search):
    name = module.__name__.removeprefix("pathtrace.cli.")
    app.command(name, cls=SectionedCommand, short_help=module.command.__doc__)(grouped(module.command))


@app.callback(invoke_without_command=True)
def _pathtrace(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version and stop.")] = False,
) -> None:
    """Exact solution paths of the elastic net, the fused lasso and quadratic programs: trace, count and tune them."""
    if version:
        from importlib import metadata

        output.say(f"pathtrace {metadata.version('pathtrace')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


@cache
def commands() -> TyperGroup:
    """The parser. Calling `app` itself would build it anew each time, which takes longer than a small command."""
    return typer.main.get_group(app)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status. What the user can mend is one line on standard error."""
    try:
        with _dying_on_interrupt(), _collecting_rarely(), _showing_notes():
            return commands()(arguments, prog_name="pathtrace", standalone_mode=False) or 0
    except typer.TyperException as error:
        output.complain(error.format_message())
        return error.exit_code
    except PathtraceError as error:
        output.complain(error.worded(as_flags=True))
    except OSError as error:
        output.complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        output.complain("out of memory: use a smaller problem, a smaller domain or a lower --max-regions")
    return 1


@contextmanager
def _dying_on_interrupt() -> Iterator[None]:
    """Leave Ctrl-C to the operating system, because Python's handler waits for a long call into C to return."""
    previous = signal.getsignal(signal.SIGINT)
    if previous is not signal.SIG_IGN:  # as in a shell's background job
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """Imports make many lasting objects. Searching them for garbage, also at exit, takes a fifth of a short run."""
    previous = gc.get_threshold()
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*previous)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        output.note(record.getMessage())


@contextmanager
def _showing_notes() -> Iterator[None]:
    """Pass on what the library logs, such as that it is compiling."""
    logger = logging.getLogger("pathtrace")
    handler = _Notes()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
