"""A command's help page. Typer writes it, but for the list of flags.

Typer's plain page puts all flags under one heading. Its rich page has headings, but shows Python's types and takes
twice as long to print.
"""

from collections import defaultdict
from typing import TYPE_CHECKING

from typer.core import TyperArgument, TyperCommand, TyperOption

if TYPE_CHECKING:
    from typer._click import Context, HelpFormatter


class SectionedCommand(TyperCommand):
    def format_options(self, ctx: "Context", formatter: "HelpFormatter") -> None:
        sections = defaultdict(list)
        for one in self.get_params(ctx):
            if isinstance(one, TyperArgument):
                sections["Arguments"].append((one.metavar or str(one.name), one.help or ""))
            elif isinstance(one, TyperOption):
                sections[one.rich_help_panel or "Options"].append(_row(one))
        sections["Options"] = sections.pop("Options")  # so that it comes last
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows, col_max=24)


def _row(option: TyperOption) -> tuple[str, str]:
    [flag] = option.opts
    text = option.help or ""
    if option.is_flag:
        return flag, text
    if option.required:
        text += " Required."
    elif option.default is not None:
        text += f" By default {option.default}."
    return f"{flag} {option.metavar}", text
