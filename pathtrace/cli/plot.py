"""`pathtrace plot`: the figure of a saved partition."""

from pathlib import Path
from typing import Annotated

import typer

import pathtrace as pt
from pathtrace.cli import output
from pathtrace.cli.destinations import check_output
from pathtrace.cli.figures import CutFlags, FigureFlags
from pathtrace.cli.flags import ClipFlag, JsonFlag, LossFlag
from pathtrace.cli.groups import refuse
from pathtrace.cli.presenters import presenter_of


def command(
    *,
    file: Annotated[Path, typer.Argument(help="A partition that trace --save wrote.")],
    image: Annotated[
        Path | None, typer.Argument(help="The .png, .pdf or .svg file to write. By default, the file's name with .png.")
    ] = None,
    figure: FigureFlags,
    plane: CutFlags,
    loss: LossFlag = "squared",
    clip: ClipFlag = None,
    json: JsonFlag = False,
) -> None:
    """Draw a saved partition. For more than two dimensions, trace and draw a slice of it."""
    part = pt.load(file)
    image = image or file.with_suffix(".png")
    check_output(image, "the figure", file)
    figure.check(image, part.problem, part.dimension, loss)
    if part.dimension > 2:
        cut = plane.cut(part.problem, part.domain)
        figure.write(image, pt.trace(part.problem, cut.domain, progress=output.on_terminal()), cut, loss, clip)
    else:
        refuse(plane, None, "is for a partition of more than two dimensions")
        figure.write(image, part, None, loss, clip)
    if json:
        output.print_json(presenter_of(part.problem).summary(part, part.bound()) | {"figure": image})
