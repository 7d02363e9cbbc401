"""The flags that say how a partition is drawn, and the plane in which one of more dimensions is shown."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np

import pathtrace as pt
from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import floats
from pathtrace.cli import output
from pathtrace.cli.flags import Flag, numbers, refuse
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


@dataclass(frozen=True)
class Cut:
    """A plane of a larger domain, and the words that say which."""

    domain: Slice
    description: str


@dataclass(frozen=True)
class FigureFlags:
    """How a map or a path looks."""

    panel = "Figure"
    color: Annotated[Colouring, Flag("pattern, support, loss, or none for line art.", "BY")] = "pattern"
    labels: Annotated[bool, Flag("Write each region's pattern or index in it.")] = False
    equations: Annotated[bool, Flag("Number a map's boundaries, and list their equations.")] = False
    dual: Annotated[bool, Flag("Draw a path's dual in place of its coefficients.")] = False
    scale: Annotated[Literal["auto", "linear", "log"], Flag("The weights' axes: auto, linear or log.", "KIND")] = "auto"

    def check(self, path: Path, problem: "pt.Problem", dimension: int, loss: str) -> None:
        """Refuse, before any long work, a figure that could not be drawn."""
        from pathtrace.plotting.style import check_format
        from pathtrace.results.display import check_options

        check_format(path)
        check_options(min(dimension, 2), self._color, equations=self.equations, dual=self.dual)
        if problem.numerical:
            refuse(self, "equations", "needs an exact partition, and this problem's is numerical")
        if self.color == "loss" and loss != "objective" and problem.arguments.get("b_val") is None:
            raise InputError("--color loss needs validation data: trace with --validation FILE")

    def write(
        self,
        path: Path,
        part: "pt.Partition",
        cut: Cut | None,
        loss: Any,
        clip: float | None,
        mark: Array | None = None,
    ) -> None:
        """Draw a partition under its counts, and write the figure. A path may `mark` an alpha."""
        from pathtrace.results.display import mark_alpha

        title = f"{len(part):,} sets of active groups" if part.numerical else _counts(part)
        shown = f"the slice with {cut.description} ({len(part):,} regions)" if cut else "the figure"
        with writing(path, 5.2, 4.4 if part.dimension == 2 else 3.6, shown) as figure:
            ax = figure.add_subplot()
            ax.set_title(title if cut is None else f"Slice with {cut.description}:  {title}", y=1)
            looks: dict[str, Any] = {
                "equations": self.equations,
                "dual": self.dual,
                "scale": self.scale,
                "loss": loss,
                "clip": clip,
            }
            part.plot(ax, self._color, self.labels, **looks)
            if mark is not None:
                mark_alpha(part, ax, mark)

    @property
    def _color(self) -> str | None:
        return None if self.color == "none" else self.color


@dataclass(frozen=True)
class CutFlags:
    """Which plane of a domain of more than two dimensions."""

    panel = "Slices of more than two weights"
    axes: Annotated[str, Flag("The two weights that vary.", "I,J")] = "1,2"
    through: Annotated[str | None, Flag("Where the others stay: one number, or one for each weight.", "POINT")] = None

    def cut(self, problem: "pt.Problem", domain: Domain) -> Cut:
        """The plane of a box or a slice in which two of its coordinates vary."""
        domain = without_held(domain)
        assert not isinstance(domain, Segment)
        size = dimension_of(domain, problem.alpha_size)
        lo, hi = np.broadcast_to(domain.lo, size), np.broadcast_to(domain.hi, size)
        axes = self._axes(size)
        held = np.setdiff1d(np.arange(size), axes)
        point = self._point(size) if self.through is not None else _default_point(problem, domain, lo, hi)
        if np.any((point < lo)[held] | (point > hi)[held]):
            raise InputError(f"--through {self.through} is outside the domain")
        values = np.unique(point[held])
        where = f"{values[0]:.6g}" if len(values) == 1 else "the given point" if self.through else "their middles"
        others = "weights" if isinstance(domain, Box) else "coordinates"
        return Cut(plane_of(domain, point, axes), f"the other {others} at {where}")

    def _axes(self, size: int) -> list[int]:
        axes = numbers(self.axes, "--axes")
        if len(axes) != 2 or axes[0] == axes[1] or not all(axis.is_integer() and 1 <= axis <= size for axis in axes):
            raise InputError(f"--axes takes two different whole numbers from 1 to {size}, not {self.axes!r}")
        return [int(axis) - 1 for axis in axes]

    def _point(self, size: int) -> Array:
        values = numbers(self.through or "", "--through")
        if len(values) not in (1, size):
            raise InputError(f"--through takes one number or {size}, but has {len(values)}")
        return np.resize(values, size)


def _counts(part: "pt.Partition") -> str:
    counts = part.complexity()
    return rf"$T_\mathrm{{path}}$ = {counts.T_path:,},  $M_\mathrm{{path}}$ = {counts.M_path:,}"


def _default_point(problem: "pt.Problem", domain: Box | Slice, lo: Array, hi: Array) -> Array:
    """A tenth of the weight that gives the null model leaves much to see. Out of range, the middle has to do."""
    try:
        weight = float(f"{float(problem.alpha_max) / 10:.2g}")
    except InputError:  # there is no null model
        weight = np.nan
    return np.where(isinstance(domain, Box) & (lo < weight) & (weight < hi), weight, (floats(lo) + floats(hi)) / 2)
