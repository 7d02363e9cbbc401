"""The flags that say how a partition is drawn, and the plane in which one of more dimensions is shown."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
import typer

import pathtrace as pt
from pathtrace.arithmetic.arrays import ExactArray, FloatArray
from pathtrace.arithmetic.rationals import floats, fractions
from pathtrace.cli import output
from pathtrace.cli.flags import LossChoice, numbers, slice_option
from pathtrace.cli.presenters import presenter_of
from pathtrace.domains import Box, Domain, Segment, Slice, dimension_of, plane_of, without_held
from pathtrace.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


Colouring = Literal["pattern", "support", "loss", "none"]


@contextmanager
def writing(path: Path, width: float = 5.2, height: float = 3.9, what: str = "the figure") -> Iterator["Figure"]:
    """An empty figure in the project's style, which is then written."""
    from pathtrace.plotting.style import new_figure, save, styled

    with styled():
        figure = new_figure(width, height)
        yield figure
        save(figure, path)
    output.note(f"Wrote {what} to {path}")


_figure_option = partial(typer.Option, rich_help_panel="Figure")


@dataclass(frozen=True)
class Cut:
    """A plane of a larger domain, and the words that say which."""

    domain: Slice
    description: str


@dataclass(frozen=True)
class FigureFlags:
    """How a map or a path looks."""

    color: Annotated[
        Colouring, _figure_option("--color", metavar="BY", help="pattern, support, loss, or none for line art.")
    ] = "pattern"
    labels: Annotated[bool, _figure_option("--labels", help="Write each region's pattern or index in it.")] = False
    equations: Annotated[
        bool, _figure_option("--equations", help="Number a map's boundaries, and list their equations.")
    ] = False
    dual: Annotated[bool, _figure_option("--dual", help="Draw a path's dual in place of its coefficients.")] = False
    scale: Annotated[
        Literal["auto", "linear", "log"],
        _figure_option("--scale", metavar="KIND", help="The weights' axes: auto, linear or log."),
    ] = "auto"

    def check(self, path: Path, problem: "pt.Problem", dimension: int, loss: LossChoice) -> None:
        """Refuse, before any long work, a figure that could not be drawn."""
        from pathtrace.plotting.style import check_format
        from pathtrace.results.display import check_options

        check_format(path)
        check_options(min(dimension, 2), self._color, equations=self.equations, dual=self.dual)
        if self.equations:
            presenter_of(problem).check_equations()
        if self.color == "loss" and loss != "objective" and problem.arguments.get("b_val") is None:
            raise InputError("--color loss needs validation data: trace with --validation FILE")

    def write(
        self,
        path: Path,
        part: "pt.Partition",
        cut: Cut | None,
        loss: LossChoice,
        clip: float | None,
        mark: FloatArray | None = None,
    ) -> None:
        """Draw a partition under its counts, and write the figure. A path may `mark` an alpha."""
        from pathtrace.results.display import mark_alpha

        title = presenter_of(part.problem).figure_title(part)
        shown = f"the slice with {cut.description} ({len(part):,} regions)" if cut else "the figure"
        with writing(path, 5.2, 4.4 if part.dimension == 2 else 3.6, shown) as figure:
            ax = figure.add_subplot()
            ax.set_title(title if cut is None else f"Slice with {cut.description}:  {title}", y=1)
            part.plot(
                ax,
                self._color,
                self.labels,
                equations=self.equations,
                dual=self.dual,
                scale=self.scale,
                loss=loss,
                clip=clip,
            )
            if mark is not None:
                mark_alpha(part, ax, mark)

    @property
    def _color(self) -> str | None:
        return None if self.color == "none" else self.color


@dataclass(frozen=True)
class CutFlags:
    """Which plane of a domain of more than two dimensions."""

    axes: Annotated[str, slice_option("--axes", metavar="I,J", help="The two weights that vary.")] = "1,2"
    through: Annotated[
        str | None,
        slice_option("--through", metavar="POINT", help="Where the others stay: one number, or one for each weight."),
    ] = None

    def cut(self, problem: "pt.Problem", domain: Domain) -> Cut:
        """The plane of a box or a slice in which two of its coordinates vary."""
        domain = without_held(domain)
        assert not isinstance(domain, Segment)
        size = dimension_of(domain, problem.alpha_size)
        lo, hi = (fractions(np.broadcast_to(end, size)) for end in (domain.lo, domain.hi))
        axes = self._axes(size)
        held = np.setdiff1d(np.arange(size), axes)
        point = self._point(size) if self.through is not None else _default_point(problem, domain, lo, hi)
        if np.any((point < lo)[held] | (point > hi)[held]):
            raise InputError(f"--through {self.through} is outside the domain")
        values = np.unique(point[held])
        where = "the given point" if self.through else "their middles"
        if len(values) == 1:
            where = f"{values[0]:.6g}"
        others = "weights" if isinstance(domain, Box) else "coordinates"
        return Cut(plane_of(domain, point, axes), f"the other {others} at {where}")

    def _axes(self, size: int) -> list[int]:
        axes = numbers(self.axes, "--axes")
        if len(axes) != 2 or axes[0] == axes[1] or not all(axis.is_integer() and 1 <= axis <= size for axis in axes):
            raise InputError(f"--axes takes two different whole numbers from 1 to {size}, not {self.axes!r}")
        return [int(axis) - 1 for axis in axes]

    def _point(self, size: int) -> FloatArray:
        values = numbers(self.through or "", "--through")
        if len(values) not in (1, size):
            raise InputError(f"--through takes one number or {size}, but has {len(values)}")
        return np.resize(values, size)


def _default_point(problem: "pt.Problem", domain: Box | Slice, lo: ExactArray, hi: ExactArray) -> FloatArray:
    """A tenth of the weight that gives the null model leaves much to see. Out of range, the middle has to do."""
    try:
        weight = float(f"{float(problem.alpha_max) / 10:.2g}")
    except InputError:  # there is no null model
        weight = np.nan
    is_inside = isinstance(domain, Box) & np.less(lo, weight) & np.less(weight, hi)
    return np.where(is_inside, weight, (floats(lo) + floats(hi)) / 2)
