"""The one style of every figure: a journal's serif type, and colours that colour-blind readers can tell apart.

Draw inside `with paper():`, or `with styled():` on a `new_figure()`. Matplotlib's own settings are left as found.
"""

import math
import unicodedata
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from pathtrace.errors import InputError
from pathtrace.plotting.tikz import tikz

# Widths, in inches, of a column and of a page of a two-column paper.
COLUMN_WIDTH = 3.25
PAGE_WIDTH = 6.75
_SIZES = {"column": (COLUMN_WIDTH, 2.8), "page": (PAGE_WIDTH, 3.2)}
_SCREEN = (5.2, 3.9)

INK = "#222222"
GREY = "#999999"
# Okabe and Ito's colours for lines, less the yellow, which is faint on white.
LINES = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", INK)
# Even steps of lightness, which survive greyscale and colour blindness. The darkest still carries a black label.
FILLS = ("#FCF5CC", "#C0E3F0", "#EDBBB0", "#88BF9F", "#BE9150", "#6485B8")
SEQUENTIAL = "viridis"

# Without their dates, the same figure is the same file.
_METADATA: dict[str, dict[str, Any]] = {".png": {}, ".pdf": {"CreationDate": None}, ".svg": {"Date": None}}

_TRUETYPE: dict[Any, Any] = {"pdf.fonttype": 42, "ps.fonttype": 42}  # publishers refuse Type 3 fonts

_SETTINGS: dict[Any, Any] = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "font.size": 9,
    "mathtext.fontset": "stix",
    "text.usetex": False,
    "text.color": INK,
    "axes.edgecolor": INK,
    "axes.labelcolor": INK,
    "axes.labelsize": 10,
    "axes.titlesize": 10,
    "axes.linewidth": 0.6,
    "axes.grid": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.use_mathtext": True,
    "axes.prop_cycle": mpl.rcsetup.cycler(color=LINES),
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "image.cmap": SEQUENTIAL,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 300,
    **_TRUETYPE,
    "svg.hashsalt": "pathtrace",
    "agg.path.chunksize": 20_000,
    **{f"{axis}tick.color": INK for axis in "xy"},
    **{f"{axis}tick.{kind}.width": width for axis in "xy" for kind, width in (("major", 0.6), ("minor", 0.4))},
    **{f"{axis}tick.{kind}.size": size for axis in "xy" for kind, size in (("major", 3.0), ("minor", 1.6))},
}


@dataclass(frozen=True)
class Display:
    """A drawing on `ax`. Each kind of drawing adds its artists."""

    ax: Axes

    @property
    def figure(self) -> Figure:
        return self.ax.figure.figure


def styled(ax: Axes | None = None) -> AbstractContextManager[None]:
    """A context in which matplotlib draws in this style. Given axes keep their font, so that a figure has only one."""
    if ax is None:
        return mpl.rc_context(_SETTINGS)
    font = ax.xaxis.label.get_fontproperties()
    return mpl.rc_context(
        _SETTINGS | {"font.family": font.get_family(), "mathtext.fontset": font.get_math_fontfamily()}
    )


def paper(
    width: Literal["column", "page"] | float = "column", height: float | None = None
) -> AbstractContextManager[None]:
    """A context in which new figures, pyplot's too, have pathtrace's style and the size at which they will be printed.

    `width` is "column" (3.25 inches), "page" (6.75) or a number of inches. `height` is in inches.
    """
    if not ((isinstance(width, str) and width in _SIZES) or _is_length(width)):
        raise InputError(f"width must be 'column', 'page' or a positive number of inches, not {width!r}")
    if not (height is None or _is_length(height)):
        raise InputError(f"height must be a positive number of inches, not {height!r}")
    across, usual = _SIZES[width] if isinstance(width, str) else (width, 0.75 * width)
    return mpl.rc_context(_SETTINGS | {"figure.figsize": (across, height or usual)})


def _is_length(value: object) -> bool:
    return isinstance(value, Real) and 0 < float(value) < math.inf


def new_figure(width: float = _SCREEN[0], height: float = _SCREEN[1]) -> Figure:
    """An empty figure, in inches, that needs no display and that pyplot does not keep."""
    with styled():
        return Figure(figsize=(width, height))


def axes_or_new(ax: Axes | None) -> Axes:
    """The caller's axes, or those of a new pyplot figure. From now on that figure's `savefig` embeds TrueType."""
    if ax is None:
        from matplotlib import pyplot

        chosen = list(mpl.rcParams["figure.figsize"]) != list(mpl.rcParamsDefault["figure.figsize"])
        with styled():
            ax = pyplot.figure(figsize=None if chosen else _SCREEN).add_subplot()
    # Matplotlib reads the kind of font from its global settings as it saves, long after `styled` has restored them.
    figure = ax.figure.figure
    vars(figure).setdefault("savefig", partial(_savefig, figure))
    return ax


def _savefig(figure: Figure, fname: Any, **options: Any) -> None:
    # PdfPages embeds its fonts only when it is closed, and text that was encoded for another kind would be garbled.
    with mpl.rc_context({} if isinstance(fname, PdfPages) else _TRUETYPE):
        type(figure).savefig(figure, fname, **options)


def check_format(path: str | PathLike[str]) -> str:
    """The suffix of a figure's file, which must be that of TikZ, PNG, PDF or SVG."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".tex", *_METADATA):
        raise InputError(f"cannot write a figure to {path}: its name must end in .tex, .png, .pdf or .svg")
    return suffix


def save(figure: Figure, path: str | PathLike[str]) -> None:
    """Write a figure as TikZ (.tex), PNG, PDF or SVG, as its file's name says."""
    suffix = check_format(path)
    with styled():
        if suffix == ".tex":
            Path(path).write_text(tikz(figure), encoding="utf-8")
        else:
            figure.savefig(Path(path), metadata=_METADATA[suffix])


def plain(text: str) -> str:
    """A user's text, such as a column's name, in the form that matplotlib shows letter for letter on one line."""
    return "".join(" " if unicodedata.category(letter) == "Cc" else letter for letter in text).replace("$", r"\$")
