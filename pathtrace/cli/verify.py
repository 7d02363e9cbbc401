"""`pathtrace verify`: an exact proof of a saved partition."""

from pathlib import Path
from typing import Annotated

import typer

import pathtrace as pt
from pathtrace.cli import output
from pathtrace.cli.flags import JsonFlag
from pathtrace.cli.presenters import presenter_of
from pathtrace.errors import VerificationError


def command(
    file: Annotated[Path, typer.Argument(help="A partition that trace --save wrote.")], json: JsonFlag = False
) -> None:
    """Prove a saved partition and its counts in exact arithmetic, from the data that it holds."""
    part = pt.load(file)
    try:
        part.verify()
    except VerificationError as error:
        if json:
            output.print_json({"verified": False, "reason": str(error)})
        raise error.within(f"{file} is not a true partition: ") from None
    presenter = presenter_of(part.problem)
    if json:
        output.print_json(presenter.summary(part, part.bound()) | {"verified": True})
    else:
        presenter.show(part, part.bound(), verified=True)
