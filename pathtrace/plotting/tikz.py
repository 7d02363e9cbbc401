"""A figure as a TikZ picture, whose text LaTeX sets in the document's own font.

Matplotlib lays the figure out and hands each path and each text to a renderer. Its own PGF renderer would run LaTeX to
measure the text, which this one does not need.
"""

import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from typing import Literal

import numpy as np
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Transform
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.errors import InputError

# pdfLaTeX refuses these in text, or may take them from a Type 3 font. Its fonts for mathematics have them all.
_SIGNS = {"$": r"\$", "−": "-", "≤": r"\leq", "≥": r"\geq", "×": r"\times", "±": r"\pm", "°": r"^\circ", "µ": r"\mu"}
_GREEK = {
    letter: "\\" + unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_CAPITALS = {letter: _GREEK[letter.lower()].title() for letter in "ΓΔΘΛΞΠΣΦΨΩ"}
_ESCAPES = str.maketrans(
    {letter: f"\\{letter}" for letter in "#%&_{}"}
    | {letter: f"${letter}$" for letter in "+<>|"}
    | {letter: f"${command}$" for letter, command in (_SIGNS | _GREEK | _CAPITALS).items()}
    | {"-": "-{}", '"': r"\texttt{\char34}", "\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "…": r"\dots{}"}
)
_CAPS = {"butt": "butt", "round": "round", "projecting": "rect"}


def tikz(figure: Figure) -> str:
    """A tikzpicture of the figure's own size."""
    renderer = _Renderer(figure)
    figure.draw(renderer)
    lines = [
        r"\begin{tikzpicture}[x=1bp, y=1bp, line join=round, inner sep=0, font=\fontsize{10}{12}\selectfont]",
        rf"\useasboundingbox (0,0) rectangle {renderer.point(*figure.bbox.max)};",
    ]
    for clip, commands in groupby(renderer.commands, key=lambda command: command[0]):
        body = [text for _, text in commands]
        lines += [rf"\begin{{scope}}\clip {clip};", *body, r"\end{scope}"] if clip else body
    return "\n".join([*lines, r"\end{tikzpicture}%", ""])


class _Renderer(RendererBase):
    """Collects commands, each with the rectangle that clips it. Matplotlib's lengths are in pixels."""

    def __init__(self, figure: Figure) -> None:
        super().__init__()
        self.page, self.unit = figure.bbox, 72 / figure.dpi
        self.commands: list[tuple[str, str]] = []

    def point(self, x: float, y: float) -> str:
        return f"({x * self.unit:.2f},{y * self.unit:.2f})"

    def flipy(self) -> bool:
        return False

    def points_to_pixels(self, points: ArrayLike) -> FloatArray:
        return np.asarray(points) / self.unit

    def get_canvas_width_height(self) -> tuple[float, float]:
        return self.page.width, self.page.height

    def draw_image(self, *_: object, **__: object) -> None:
        raise InputError("a figure with an image or hatching cannot be written as TikZ: save it as PDF")

    def draw_path(
        self, gc: GraphicsContextBase, path: Path, transform: Transform, rgbFace: ColorType | None = None
    ) -> None:
        if gc.get_hatch():
            self.draw_image()
        options = [*_fill(gc, rgbFace), *_stroke(gc)]
        if not options:
            return
        outline = "\n  ".join(self._segments(path, transform, is_filled=rgbFace is not None))
        if outline:
            box = gc.get_clip_rectangle()
            clip = "" if box is None else f"{self.point(*box.min)} rectangle {self.point(*box.max)}"
            self.commands.append((clip, rf"\path[{', '.join(options)}] {outline};"))

    def _segments(self, path: Path, transform: Transform, *, is_filled: bool) -> Iterator[str]:
        start, page = np.zeros(2), (0, 0, self.page.width, self.page.height)
        # A line is cut at the page's edge, as TeX's lengths are limited.
        for points, code in path.iter_segments(transform, clip=None if is_filled else page):
            *controls, end = points.reshape(-1, 2)
            if code == Path.MOVETO:
                yield self.point(*end)
            elif code in (Path.LINETO, Path.CLOSEPOLY):
                yield f"-- {self.point(*end) if code == Path.LINETO else 'cycle'}"
            else:
                if code == Path.CURVE3:
                    controls = [(start + 2 * controls[0]) / 3, (end + 2 * controls[0]) / 3]
                yield f".. controls {self.point(*controls[0])} and {self.point(*controls[1])} .. {self.point(*end)}"
            start = end

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: bool | Literal["TeX"] = False,
        mtext: Text | None = None,
    ) -> None:
        """LaTeX's text has another width than matplotlib's, so it is placed by the end or middle that was aligned."""
        align = mtext.get_horizontalalignment() if mtext and not angle else "center"
        share, anchor = {"left": (0, "base west"), "center": (0.5, "base"), "right": (1, "base east")}[align]
        width, _, _ = self.get_text_width_height_descent(s, prop, ismath)
        shift = share * width
        turn = math.radians(angle)
        options = [f"anchor={anchor}", f"scale={prop.get_size_in_points() / 10:.3g}", f"rotate={angle:g}"]
        options += _paint("text", gc.get_rgb(), gc.get_rgb()[3])
        text = (r"\itshape " if prop.get_style() == "italic" else "") + _latex(s, bool(ismath))
        place = self.point(x + shift * math.cos(turn), y + shift * math.sin(turn))
        self.commands.append(("", rf"\node[{', '.join(options)}] at {place} {{{text}}};"))


def _fill(gc: GraphicsContextBase, face: ColorType | None) -> list[str]:
    """The options that fill a path, which are none if its face is clear."""
    if face is None:
        return []
    *_, own_opacity = to_rgba(face)
    opacity = gc.get_alpha() if gc.get_forced_alpha() else own_opacity
    return _paint("fill", face, opacity) if opacity else []


def _stroke(gc: GraphicsContextBase) -> list[str]:
    """The options that draw a path's line, which are none if that would not show."""
    *_, opacity = gc.get_rgb()
    if not (gc.get_linewidth() and opacity):
        return []
    options = _paint("draw", gc.get_rgb(), opacity)
    options += [f"line width={gc.get_linewidth():.2f}bp", f"line cap={_CAPS[gc.get_capstyle()]}"]
    _, dashes = gc.get_dashes()
    if dashes is not None:
        lengths = (f"{'off' if k % 2 else 'on'} {length:.2f}bp" for k, length in enumerate(np.ravel(dashes)))
        options.append(f"dash pattern={' '.join(lengths)}")
    return options


def _paint(role: str, color: ColorType, opacity: float) -> list[str]:
    red, green, blue = (round(255 * share) for share in to_rgba(color)[:3])
    paint = f"{role}={{rgb,255:red,{red};green,{green};blue,{blue}}}"
    return [paint] if opacity == 1 else [paint, f"{role} opacity={opacity:.3g}"]


def _latex(text: str, has_math: bool) -> str:
    """Mathematics passes through, and anything else is shown letter for letter."""
    if not has_math:
        return text.translate(_ESCAPES)
    return "".join(
        "$" + piece.replace(r"\mathdefault", "").replace("−", "-") + "$"
        if k % 2
        else _latex(piece.replace(r"\$", "$"), False)
        for k, piece in enumerate(re.split(r"(?<!\\)\$", text))
    )
