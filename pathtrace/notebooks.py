"""Tables that notebooks show: as HTML, and as LaTeX when a notebook is made into a paper. Numbers are rounded."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from numbers import Integral
from typing import ClassVar

_DIGITS = Context(prec=4, Emax=10**9, Emin=-(10**9))
_WRITTEN_OUT = 10**12
_LATEX_ESCAPES = str.maketrans(
    {letter: f"\\{letter}" for letter in "#$%&_{}"}
    | {letter: f"${letter}$" for letter in "<>|"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "-": "-{}", "…": r"\dots{}"}
)


@dataclass(frozen=True)
class TextTable:
    """Rows of text and numbers, under a title."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def html(self) -> str:
        head = _html_row(self.header, "th")
        body = "".join(_html_row(row, "td") for row in self.rows)
        caption = f"<caption>{html.escape(self.title)}</caption>"
        return f'<table class="tex2jax_ignore">{caption}<thead>{head}</thead><tbody>{body}</tbody></table>'

    def latex(self) -> str:
        opening = r"\begin{tabular}{" + "l" * len(self.header) + "}"
        head = _latex_row(self.header) + r" \\ \hline"
        body = " \\\\\n".join(map(_latex_row, self.rows))
        return "\n".join([self.title.translate(_LATEX_ESCAPES), "", opening, head, body, r"\end{tabular}", ""])


class Tabulated:
    """Something that a notebook shows as tables: by default one, of the attributes that `meanings` explains."""

    meanings: ClassVar[dict[str, str]] = {}

    def tables(self) -> list[TextTable]:
        """What is shown. An attribute that is None is left out."""
        values = {name: getattr(self, name) for name in self.meanings}
        rows = [(name, value, self.meanings[name]) for name, value in values.items() if value is not None]
        title = getattr(self, "theorem", type(self).__name__)
        return [TextTable(title, ("name", "value", "meaning"), rows)]

    def _repr_html_(self) -> str:
        return "\n".join(table.html() for table in self.tables())

    def _repr_latex_(self) -> str:
        return "\n".join(table.latex() for table in self.tables())


def _html_row(row: Sequence[object], tag: str) -> str:
    entries = (f'<{tag} style="text-align: left">{html.escape(_rounded(value))}</{tag}>' for value in row)
    return f"<tr>{''.join(entries)}</tr>"


def _latex_row(row: Sequence[object]) -> str:
    """The empty group keeps a first [ or * from being read as part of the line break before it."""
    return "{}" + " & ".join(_rounded(value).translate(_LATEX_ESCAPES) for value in row)


def _rounded(value: object) -> str:
    """A count in full while it can be read, and any other number to four digits."""
    if isinstance(value, Integral):
        whole = int(value)
        if abs(whole) < _WRITTEN_OUT:
            return f"{whole:,}"
        shift = max(whole.bit_length() - 64, 0)  # converting all the digits of a huge number would be slow
        return f"{_DIGITS.multiply(whole >> shift, Context(Emax=_DIGITS.Emax).power(Decimal(2), shift)):e}"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
