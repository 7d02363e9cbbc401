"""From a partition to the plain arrays that `pathtrace.plotting` draws."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes

from pathtrace.arithmetic.arrays import ExactArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.rationals import floats, fractions, nearest_float
from pathtrace.errors import InputError
from pathtrace.frames.frame import Frame
from pathtrace.plotting.maps import Distinct, Field, Fill, MapDisplay, Plane, WholeNumbers, draw_map
from pathtrace.plotting.paths import NAMED, Curves, PathDisplay, draw_path, stops
from pathtrace.plotting.scales import Kind, Scale
from pathtrace.plotting.style import INK, plain, styled
from pathtrace.problems.losses import SQUARED, Loss
from pathtrace.results.regions import Boundary, Region
from pathtrace.results.solution import SolutionMap

# A function of rows of t.
_Query = Callable[[RationalArray], FloatArray]

_COLORS = ("pattern", "support", "loss", None)
_LONGEST_PATTERN = 12
_MOST_LABELS = 3_000
_MOST_EQUATIONS = 30
_MOST_TERMS = 10
_LONGEST_NAME = 28
_MOST_CURVES = 1_000
_WORK = 2**30
_ENTRIES_AT_ONCE = 2**22


def draw(
    part: SolutionMap,
    ax: Axes | None = None,
    color: str | None = "pattern",
    labels: bool = False,
    *,
    equations: bool = False,
    dual: bool = False,
    names: Sequence[str] | None = None,
    scale: Kind = "auto",
    loss: Loss = SQUARED,
) -> MapDisplay | PathDisplay:
    """Draw the map of a partition of a plane, or the path along a line."""
    check_options(part.dimension, color, equations=equations, dual=dual)
    if labels and len(part) > _MOST_LABELS:
        raise InputError(f"{len(part):,} regions are too many to label: trace a smaller domain")
    drawn = (
        _draw_plane(part, ax, _fill(part, color, loss), labels, equations, scale)
        if part.dimension == 2
        else _draw_line(SampledPath(part, scale), ax, color, labels, dual, names, loss)
    )
    if part.numerical:
        with styled(drawn.ax):
            drawn.ax.set_title("numerical", loc="right", fontsize=8, style="italic")
    return drawn


def mark_alpha(part: SolutionMap, ax: Axes, alpha: ExactArray) -> None:
    """Rule a line across a path's plot, where it passes an alpha."""
    abscissa, (t,) = _abscissa(part), part.frame.place(alpha, None)[0].exact(0)
    ax.axvline(nearest_float(abscissa.base + abscissa.slope * t), color=INK, linewidth=0.9, linestyle="--")


def check_options(dimension: int, color: str | None, *, equations: bool, dual: bool) -> None:
    """Refuse what cannot be drawn for a domain of this dimension."""
    if color not in _COLORS:
        raise InputError(f"color must be 'pattern', 'support', 'loss' or None, not {color!r}")
    if dimension > 2:
        raise InputError(f"a domain of {dimension} dimensions cannot be drawn: trace a pt.Slice of two directions")
    if dual and (dimension == 2 or color in ("support", "loss")):
        raise InputError("the dual is drawn along a path, in place of the coefficients, the support or the loss")
    if equations and dimension == 1:
        raise InputError("equations are for the boundaries of a map, and this is a path")


def _draw_plane(
    part: SolutionMap, ax: Axes | None, fill: Fill, labels: bool, equations: bool, scale: Kind
) -> MapDisplay:
    plane = Plane(
        floats(part.frame.lo).tolist(),
        floats(part.frame.hi).tolist(),
        [region.polygons() for region in part.regions],
        [boundary.points() for boundary in part.boundaries],
        axis_labels(part.frame, with_symbols=equations),
    )
    return draw_map(
        ax,
        plane,
        fill,
        labels=[_label(region) for region in part.regions] if labels else None,
        equations=_equations(part) if equations else None,
        scale=scale,
    )


def _fill(part: SolutionMap, color: str | None, loss: Loss) -> Fill:
    if color == "pattern":
        return Distinct([region.neighbors for region in part.regions])
    if color == "support":
        return WholeNumbers(
            [int(np.count_nonzero(region.signs)) for region in part.regions], part.problem.notation.support
        )
    return Field(partial(part.where_feasible, partial(part.value_of, loss)), loss.label) if color == "loss" else None


def _label(region: Region) -> str:
    """A short pattern in full, and otherwise the region's index."""
    if len(region.signs) > _LONGEST_PATTERN:
        return str(region.index)
    signs = ["0+−"[sign] for sign in region.signs]
    return f"({', '.join(signs)})" if len(signs) <= 3 else " ".join(signs)


def _equations(part: SolutionMap) -> list[str]:
    if len(part.boundaries) > _MOST_EQUATIONS:
        raise InputError(
            f"{len(part.boundaries):,} boundaries are too many to show with their equations (the most is "
            f"{_MOST_EQUATIONS}): trace a smaller domain"
        )
    renaming = dict(zip(part.frame.names, _symbols(part.frame), strict=True))
    return [re.sub(r"t_\{[12]\}", lambda name: renaming[name[0]], _equation(boundary)) for boundary in part.boundaries]


def _equation(boundary: Boundary) -> str:
    if len(boundary.polynomial) > _MOST_TERMS:
        return f"a curve of degree {max(map(sum, boundary.polynomial))}"
    return f"${boundary.latex(digits=3)}$"


def axis_labels(frame: Frame, *, with_symbols: bool = False) -> tuple[str, str]:
    """For a plane. A name that the user gave is followed by its symbol only where equations need that."""
    labels = []
    for weight, symbol in zip(_weights_of(frame), _symbols(frame), strict=True):
        name = None if weight is None else _given_name(frame, weight)
        labels.append(f"${symbol}$" if name is None else f"{name} (${symbol}$)" if with_symbols else name)
    return labels[0], labels[1]


def _symbols(frame: Frame) -> list[str]:
    pairs = zip(_weights_of(frame), frame.names, strict=True)
    return [own if weight is None else rf"\alpha_{{{weight + 1}}}" for weight, own in pairs]


def _weights_of(frame: Frame) -> list[int | None]:
    """For each coordinate, the weight that it is, if it is one."""
    origin, directions = frame.alphas[0], frame.alphas[1:]
    found = []
    for direction in directions:
        weights = np.flatnonzero((direction == 1) & (origin == 0) & (np.count_nonzero(directions, axis=0) == 1))
        found.append(int(weights[0]) if len(weights) == 1 == np.count_nonzero(direction) else None)
    return found


def _given_name(frame: Frame, weight: int) -> str | None:
    names = frame.problem.alpha_names
    return plain(names[weight]) if names and names[weight] else None


@dataclass(frozen=True)
class _Abscissa:
    """What a path is drawn against: x = base + slope · t."""

    name: str
    base: Fraction
    slope: Fraction

    def t(self, x: FloatArray) -> RationalArray:
        return (fractions(x)[:, None] - self.base) / self.slope


def _abscissa(part: SolutionMap) -> _Abscissa:
    """The weight that varies, or that all share, and failing that t itself."""
    alphas = part.frame.alphas
    varying = np.flatnonzero(alphas[1])
    k = varying[0]
    if not part.problem.has_common_weight and part.problem.alpha_size == 2:
        ends = floats(alphas[0] + np.outer(np.concatenate([part.frame.lo, part.frame.hi]), alphas[1]))
        return _Abscissa(rf"$\alpha_{k + 1}$   ({_other_weight(ends, k)})", *alphas[:, k])
    if np.all(alphas == alphas[:, :1]):
        name = _given_name(part.frame, 0) if part.frame.size == 1 else None
        return _Abscissa(name or r"$\alpha$", *alphas[:, 0])
    if len(varying) == 1:
        return _Abscissa(_given_name(part.frame, k) or rf"$\alpha_{{{k + 1}}}$", *alphas[:, k])
    return _Abscissa("$t$", Fraction(0), Fraction(1))


def _other_weight(ends: FloatArray, k: int) -> str:
    """How the elastic net's other weight goes along with weight `k`."""
    name, (first, last) = rf"$\alpha_{2 - k}$", ends[:, 1 - k]
    if first == last:
        return f"{name} = {first:.4g}"
    if np.all(ends == 0, axis=1).any():
        return rf"{name} = {ends[:, 1].max() / ends[:, 0].max():.4g}$\,\alpha_1$"
    return f"{name} from {first:.4g} to {last:.4g}"


class SampledPath:
    """A partition of a line, as functions of x.

    A ray's last knots may be too near t = 1 for floats, so t is only ever held as a fraction or as an offset from the
    path's own origin.
    """

    def __init__(self, part: SolutionMap, kind: Kind) -> None:
        self.part, self.abscissa = part, _abscissa(part)
        base, slope, pieces = self.abscissa.base, self.abscissa.slope, part.geometry.path
        self.knots = nearest_float(base + slope * pieces.origin) + nearest_float(slope) * pieces.offsets
        self.start, self.end = (nearest_float(base + slope * t) for t in pieces.extent)
        self.scale = Scale.fitting(min(self.start, self.end), max(self.start, self.end), self.knots, kind)
        self.size = part.problem.theta_size
        x = stops(self.scale, self.knots, int(np.clip(_WORK // max(part.problem.query_cost, 1), 64, 300)))
        self.x = x if self.start < self.end else x[::-1]

    def sample(self, function: _Query, x: FloatArray) -> FloatArray:
        """A function of rows of t at these x, a few at a time, since each needs a whole θ."""
        return self.at(function, np.clip(self.abscissa.t(x), *np.array(self.part.geometry.path.extent)))

    def at(self, function: _Query, t: RationalArray) -> FloatArray:
        batches = np.array_split(t, min(len(t), 1 + len(t) * self.size // _ENTRIES_AT_ONCE))
        return np.concatenate([function(batch) for batch in batches])

    def broken(self, function: _Query, name: str) -> Curves:
        """A function of θ along the path. Where θ jumps, the curves stop and start again."""
        x, values = self.x, self.sample(function, self.x).reshape(len(self.x), -1)
        if jumps := self.part.geometry.path.jumps:
            sides = np.array(jumps)
            apart = np.searchsorted(sides.ravel(), t := self.abscissa.t(x)[:, 0]) % 2 == 0
            x, values = x[apart], values[apart]
            limits = self.at(function, sides.reshape(-1, 1)).reshape(len(sides), 2, -1)
            places = np.repeat(np.searchsorted(t[apart], sides[:, 0]), 3)
            x = np.insert(x, places, np.repeat(floats(self.abscissa.base + self.abscissa.slope * sides[:, 0]), 3))
            values = np.insert(values, places, np.insert(limits, 1, np.nan, axis=1).reshape(len(places), -1), axis=0)
        return self.curves(x, values, name)

    def curves(self, x: FloatArray, values: FloatArray, name: str) -> Curves:
        return Curves(x, values.reshape(len(x), -1), self.knots, self.scale, (self.abscissa.name, name))

    def loss(self, loss: Loss) -> Curves:
        return self.broken(lambda t: self.part.value_of(loss, t=t), loss.label)

    def support(self) -> Curves:
        steps = np.repeat(self.support_sizes((self.x[:-1] + self.x[1:]) / 2), 2)
        return self.curves(np.repeat(self.x, 2)[1:-1], steps, self.part.problem.notation.support)

    def support_sizes(self, x: FloatArray) -> FloatArray:
        regions = self.sample(lambda t: np.asarray(self.part.locate(t=t)), x).tolist()
        sizes = {index: np.count_nonzero(self.part.regions[index].signs) for index in set(regions)}
        return np.array([sizes[index] for index in regions], dtype=float)

    def coefficients(self, columns: IntArray) -> Curves:
        problem = self.part.problem
        return self.broken(lambda t: problem.curves(self.part.theta(t=t))[:, columns], problem.notation.curves)

    def dual(self, columns: IntArray) -> Curves:
        """Each entry over its bound. Where an end of the path has a bound of 0, its value is taken just inside."""
        x = np.concatenate([[self.x[:2].mean()], self.x[1:-1], [self.x[-2:].mean()]])
        values = self.sample(lambda t: self._tightness(t)[:, columns], x)
        return self.curves(self.x, values, self.part.problem.notation.tightness)

    def _tightness(self, t: RationalArray) -> FloatArray:
        origin = self.part.geometry.path.origin
        dual, bounds = self.part.problem.tightness(self.part.dual(t=t), self.part.frame.alpha_at(t - origin, origin))
        return dual / np.where(bounds > 0, bounds, np.inf)

    def pieces(self) -> list[tuple[float, float, str]]:
        spans = pairwise([self.start, *self.knots, self.end])
        return [(*span, _label(region)) for span, (_, region) in zip(spans, self.part.pieces, strict=True)]


def _draw_line(
    line: SampledPath,
    ax: Axes | None,
    color: str | None,
    labels: bool,
    dual: bool,
    names: Sequence[str] | None,
    loss: Loss,
) -> PathDisplay:
    pieces, problem = line.pieces() if labels else [], line.part.problem
    if color in ("loss", "support"):
        return draw_path(ax, line.loss(loss) if color == "loss" else line.support(), pieces=pieces)
    notation = problem.notation
    size = problem.pattern_size if dual else len(notation.curve_names or range(line.size))
    ordered = notation.is_ordered and size > NAMED
    columns = np.linspace(0, size - 1, min(size, _MOST_CURVES) if ordered else size).round().astype(int)
    curves = line.dual(columns) if dual else line.coefficients(columns)
    if len(columns) < size:
        curves = replace(curves, names=(curves.names[0], f"{curves.names[1]}  ({len(columns):,} of {size:,})"))
    if ordered and color:
        return draw_path(ax, curves, color="position", positions=columns + 1, pieces=pieces)
    # The user's names are those of A's columns.
    names = notation.curve_names or (names if notation.dual_is_by_column or not dual else None)
    entries = None if ordered else _entry_names(size, names, "u" if dual else r"\theta")
    return draw_path(ax, curves, color="name" if color else None, names=entries, pieces=pieces)


def _entry_names(size: int, names: Sequence[str] | None, symbol: str) -> list[str]:
    if names is None:
        return [f"${symbol}_{{{j + 1}}}$" for j in range(size)]
    if len(names) != size:
        raise InputError(f"there are {size} coefficients, but {len(names)} names")
    return [plain(name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…") for name in map(str, names)]
