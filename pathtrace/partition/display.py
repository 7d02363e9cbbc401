"""From a partition to the plain arrays that `pathtrace.plotting` draws."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pathtrace.arithmetic.rationals import Array, floats
from pathtrace.errors import InputError
from pathtrace.plotting.maps import Counts, Distinct, Field, Fill, MapDisplay, Plane, draw_map
from pathtrace.plotting.paths import NAMED, Curves, PathDisplay, draw_path, stops
from pathtrace.plotting.scales import Kind, Scale
from pathtrace.plotting.style import plain

_COLORS = ("pattern", "support", "loss", None)
_LONGEST_PATTERN = 12
_MOST_LABELS = 3_000
_MOST_EQUATIONS = 30
_MOST_TERMS = 10
_LONGEST_NAME = 28
_MOST_CURVES = 1_000
_ENTRIES_IN_ALL = 2**24
_ENTRIES_AT_ONCE = 2**22


def draw(
    part: Any,
    ax: Axes | None = None,
    color: str | None = "pattern",
    labels: bool = False,
    *,
    equations: bool = False,
    dual: bool = False,
    names: Sequence[str] | None = None,
    scale: Kind = "auto",
) -> MapDisplay | PathDisplay:
    """Draw the map of a partition of a plane, or the path along a line."""
    check_options(part.dimension, color, equations=equations, dual=dual)
    if labels and len(part) > _MOST_LABELS:
        raise InputError(f"{len(part):,} regions are too many to label: trace a smaller domain")
    if part.dimension == 2:
        return _draw_plane(part, ax, color, labels, equations, scale)
    return _draw_line(part, ax, color, labels, dual, names, scale)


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
    part: Any, ax: Axes | None, color: str | None, labels: bool, equations: bool, scale: Kind
) -> MapDisplay:
    x, y = _axis_names(part)
    plane = Plane(
        floats(part._frame.lo).tolist(),
        floats(part._frame.hi).tolist(),
        [region.polygons() for region in part.regions],
        [boundary.points() for boundary in part.boundaries],
        (x, y),
    )
    return draw_map(
        ax,
        plane,
        _fill(part, color),
        labels=[_label(region) for region in part.regions] if labels else None,
        equations=_equations(part) if equations else None,
        scale=scale,
    )


def _fill(part: Any, color: str | None) -> Fill:
    if color == "pattern":
        return Distinct([region.neighbors for region in part.regions])
    if color == "support":
        return Counts([int(np.count_nonzero(region.signs)) for region in part.regions], _support_name(part))
    return Field(lambda t: part.loss(t=t), "validation loss") if color == "loss" else None


def _support_name(part: Any) -> str:
    return "non-zero entries of " + (r"$D\theta$" if part.problem._kind == "fused_lasso" else r"$\theta$")


def _label(region: Any) -> str:
    """A short pattern in full, and otherwise the region's index."""
    if len(region.signs) > _LONGEST_PATTERN:
        return str(region.index)
    return "\u2009".join("0+−"[sign] for sign in region.signs)


def _equations(part: Any) -> list[str]:
    if len(part.boundaries) > _MOST_EQUATIONS:
        raise InputError(
            f"{len(part.boundaries):,} boundaries are too many to show with their equations (the most is "
            f"{_MOST_EQUATIONS}): trace a smaller domain"
        )
    return [_equation(boundary) for boundary in part.boundaries]


def _equation(boundary: Any) -> str:
    if len(boundary.polynomial) > _MOST_TERMS:
        return f"a curve of degree {max(map(sum, boundary.polynomial))}"
    return f"${boundary.latex(digits=3)}$"


def _geometry(part: Any) -> tuple[Array, Array]:
    """The α at t = 0, and its change with each coordinate of t."""
    alphas = part._frame.alpha_at(np.vstack([np.zeros(part.dimension), np.eye(part.dimension)]))
    return alphas[0], alphas[1:] - alphas[0]


def _axis_names(part: Any) -> list[str]:
    """A coordinate that is one of the weights goes by that weight's name."""
    origin, directions = _geometry(part)
    names = []
    for k, direction in enumerate(directions):
        weights = np.flatnonzero((direction == 1) & (origin == 0) & (np.count_nonzero(directions, axis=0) == 1))
        alone = len(weights) == 1 == np.count_nonzero(direction)
        names.append(rf"$\alpha_{{{weights[0] + 1}}}$" if alone else f"$t_{k + 1}$")
    return names


@dataclass(frozen=True)
class _Abscissa:
    """What a path is drawn against: an affine function of t, which goes from `ends[0]` to `ends[1]`."""

    name: str
    limits: Array
    ends: Array

    def of(self, t: Array) -> Array:
        share = (t - self.limits[0]) / (self.limits[1] - self.limits[0])
        return (1 - share) * self.ends[0] + share * self.ends[1]

    def t(self, x: Array) -> Array:
        share = (x - self.ends[0]) / (self.ends[1] - self.ends[0])
        return np.clip((1 - share) * self.limits[0] + share * self.limits[1], *self.limits)


def _abscissa(part: Any) -> _Abscissa:
    """The weight that varies, or that all share, and failing that t itself."""
    limits = floats(np.concatenate([part._frame.lo, part._frame.hi]))
    ends = part._frame.alpha_at(limits[:, None])
    varying = np.flatnonzero(ends[0] != ends[1])
    if part.problem._kind == "elastic_net" and len(varying):
        k = varying[0]
        return _Abscissa(rf"$\alpha_{k + 1}$   ({_other_weight(ends, k)})", limits, ends[:, k])
    if len(varying) and np.all(ends == ends[:, :1]):
        return _Abscissa(r"$\alpha$", limits, ends[:, 0])
    if len(varying) == 1:
        return _Abscissa(rf"$\alpha_{{{varying[0] + 1}}}$", limits, ends[:, varying[0]])
    return _Abscissa("$t$", limits, limits)


def _other_weight(ends: Array, k: int) -> str:
    """How the elastic net's other weight goes along with weight `k`."""
    name, (first, last) = rf"$\alpha_{2 - k}$", ends[:, 1 - k]
    if first == last:
        return f"{name} = {first:.4g}"
    if np.all(ends == 0, axis=1).any():
        return rf"{name} = {ends[:, 1].max() / ends[:, 0].max():.4g}$\,\alpha_1$"
    return f"{name} from {first:.4g} to {last:.4g}"


def _draw_line(
    part: Any, ax: Axes | None, color: str | None, labels: bool, dual: bool, names: Sequence[str] | None, kind: Kind
) -> PathDisplay:
    abscissa = _abscissa(part)
    knots = abscissa.of(floats(np.asarray(part.knots)))
    scale = Scale.fitting(float(abscissa.ends.min()), float(abscissa.ends.max()), knots, kind)
    pieces = [(*abscissa.of(floats(np.array(span))), _label(region)) for span, region in part.pieces] if labels else []
    query = part.dual if dual else part.theta
    size = query(t=abscissa.limits[:, None]).shape[1]
    x = stops(scale, knots, int(np.clip(_ENTRIES_IN_ALL // size, 30, 300)))
    x = x if abscissa.ends[0] < abscissa.ends[1] else x[::-1]

    def curves(x: Array, values: Array, name: str) -> Curves:
        return Curves(x, values, knots, scale, (abscissa.name, name))

    def sample(function: Callable[[Array], Array], x: Array) -> Array:
        batches = np.array_split(abscissa.t(x)[:, None], min(len(x), 1 + len(x) * size // _ENTRIES_AT_ONCE))
        return np.concatenate([function(t) for t in batches])

    if color == "loss":
        return draw_path(ax, curves(x, sample(lambda t: part.loss(t=t), x)[:, None], "validation loss"), pieces=pieces)
    if color == "support":
        sizes = sample(lambda t: _support_sizes(part, t), (x[:-1] + x[1:]) / 2)
        steps = curves(np.repeat(x, 2)[1:-1], np.repeat(sizes, 2)[:, None], _support_name(part))
        return draw_path(ax, steps, pieces=pieces)
    ordered = part.problem._kind != "elastic_net" and size > NAMED
    columns = np.linspace(0, size - 1, min(size, _MOST_CURVES) if ordered else size).round().astype(int)
    name = ("dual $u" if dual else r"coefficients $\theta") + ("_i$" if ordered else "$")
    name += f"  ({len(columns):,} of {size:,}, evenly spaced)" if len(columns) < size else ""
    shown = curves(x, sample(lambda t: query(t=t)[:, columns], x), name)
    if ordered and color:
        return draw_path(ax, shown, color="position", positions=columns + 1, pieces=pieces)
    entries = None if ordered else _entry_names(part, size, names, dual)
    return draw_path(ax, shown, color="name" if color else None, names=entries, pieces=pieces)


def _support_sizes(part: Any, t: Array) -> Array:
    return np.array([np.count_nonzero(part.regions[index].signs) for index in part.locate(t=t).tolist()])


def _entry_names(part: Any, size: int, names: Sequence[str] | None, dual: bool) -> list[str]:
    """The user's names are those of A's columns, which the fused lasso's dual does not have."""
    if names is None or (dual and part.problem._kind == "fused_lasso"):
        symbol = "u" if dual else r"\theta"
        return [f"${symbol}_{{{j + 1}}}$" for j in range(size)]
    if len(names) != size:
        raise InputError(f"there are {size} coefficients, but {len(names)} names")
    return [plain(name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…") for name in map(str, names)]
