"""Finding room for text: inside regions, on boundaries, and at the ends of lines. Lengths here are in points."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import ScaledTranslation

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.plotting.style import INK

_SMALLEST = 5.5
_LEVEL, _TURNED = (0,), (90, 45, -45, 15, -15, 30, -30, 60, -60, 75, -75)
# The sizes and angles of a label, from the most legible down.
_CHOICES = ((7.5, _LEVEL), (6.5, _LEVEL), (7.5, _TURNED), (6.5, _TURNED), (_SMALLEST, _LEVEL), (_SMALLEST, _TURNED))
_TAG_RADIUS = 5.0


def settle(ax: Axes) -> None:
    """Lay the figure out, so that the axes have the size at which they will be seen."""
    ax.figure.figure.draw_without_rendering()


def width_of(text: str, size: float, *, math_text: bool = False) -> float:
    """The width of a line of text."""
    width, _, _ = text_to_path.get_text_width_height_descent(text, FontProperties(size=size), ismath=math_text)
    return width


def label_polygons(
    ax: Axes, polygons: Sequence[FloatArray], texts: Sequence[str], avoid: Sequence[Text] = ()
) -> list[Text]:
    """Write each text inside its polygon, smaller or turned if need be. A polygon with no room gets none."""
    turns = np.linspace(0, 2 * math.pi, 12)
    ring = _TAG_RADIUS * np.column_stack([np.cos(turns), np.sin(turns)])
    obstacles = np.concatenate([np.empty((0, 2)), *(ring + _on_page(ax, np.array([t.get_position()])) for t in avoid)])
    labels = []
    for polygon, text in zip(polygons, texts, strict=True):
        place = _room(_on_page(ax, polygon), obstacles, text)
        if place is not None:
            center, size, angle = place
            x, y = _in_data(ax, center)
            style = {"ha": "center", "va": "center_baseline", "rotation_mode": "anchor", "in_layout": False}
            labels.append(ax.text(x, y, text, None, size=size, rotation=angle, **style))
    return labels


def with_halo(labels: list[Text]) -> list[Text]:
    """The same labels, made legible on any colour."""
    for label in labels:
        label.set_bbox({"boxstyle": "round,pad=0.12", "facecolor": "white", "alpha": 0.75, "linewidth": 0})
    return labels


def tag_curves(ax: Axes, curves: Sequence[Sequence[FloatArray]]) -> list[Text]:
    """Number each curve, which may have several pieces, where it is furthest from the other curves and tags."""
    dotted = [np.concatenate([_dots(_on_page(ax, piece), 2.0) for piece in pieces]) for pieces in curves]
    frame = _dots(ax.bbox.corners()[[0, 1, 3, 2, 0]] * 72 / ax.figure.dpi, 2.0)
    centers: dict[int, FloatArray] = {}
    for index in np.argsort([len(dots) for dots in dotted], kind="stable").tolist():  # short curves have least choice
        clutter = np.concatenate([frame, *dotted[:index], *dotted[index + 1 :]])
        room = _distances(dotted[index], clutter)
        if centers:
            room = np.minimum(room, _distances(dotted[index], np.array(list(centers.values()))) - 2 * _TAG_RADIUS)
        centers[index] = dotted[index][room.argmax()]
    circle = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "edgecolor": INK, "linewidth": 0.4}
    return [
        ax.text(*_in_data(ax, centers[k]), str(k + 1), size=6.5, ha="center", va="center_baseline", bbox=circle)
        for k in range(len(curves))
    ]


def key_below(ax: Axes, entries: Sequence[str]) -> Legend:
    """List numbered lines of mathematics under the axes, in as many columns as fit."""
    settle(ax)
    lines = [f"({number})  {entry}" for number, entry in enumerate(entries, 1)]
    size = 7.5
    room = ax.bbox.width * 72 / ax.figure.dpi
    widest = max(width_of(line, size, math_text=True) for line in lines)
    lettered = ax.xaxis.get_tightbbox() or ax.bbox
    drop = (ax.bbox.y0 - lettered.y0) / ax.figure.dpi + 5 / 72
    below = ax.transAxes + ScaledTranslation(0, -drop, ax.figure.dpi_scale_trans)
    return ax.legend(
        [Line2D([], [], visible=False)] * len(lines),
        lines,
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=below,
        ncols=max(1, int((room + size) // (widest + size))),
        fontsize=size * min(1, room / widest),
        handlelength=0,
        handletextpad=0,
        columnspacing=1,
        labelspacing=0.3,
        borderpad=0,
        borderaxespad=0,
    )


def label_ends(ax: Axes, heights: FloatArray, texts: Sequence[str], colors: Sequence[str]) -> list[Text]:
    """Name the lines that end at these heights on the right edge, moving the names apart where they would collide."""
    size = 8.0
    bottom, top = ax.bbox.intervaly * 72 / ax.figure.dpi
    wanted = _on_page(ax, np.column_stack([np.full(len(heights), ax.get_xlim()[1]), heights]))[:, 1]
    places = spread(wanted, min(1.15 * size, (top - bottom) / max(len(wanted), 1)), bottom, top)
    return [
        ax.annotate(
            text,
            xy=(1, height),
            xycoords=("axes fraction", "data"),
            xytext=(10, shift),
            textcoords="offset points",
            size=size,
            color=color,
            va="center",
            bbox={"pad": 0.5, "visible": False},
            arrowprops={"arrowstyle": "-", "color": color, "lw": 0.4, "relpos": (0, 0.5), "shrinkA": 1, "shrinkB": 1},
        )
        for text, height, shift, color in zip(texts, heights, places - wanted, colors, strict=True)
    ]


def spread(wanted: FloatArray, gap: float, lo: float, hi: float) -> FloatArray:
    """The places in [lo, hi] nearest to `wanted` that keep its order and are `gap` apart, by pooling violators."""
    order = np.argsort(wanted, kind="stable")
    steps = gap * np.arange(len(wanted))
    pools: list[list[float]] = []
    for value in wanted[order] - steps:
        pools.append([value])
        while len(pools) > 1 and np.mean(pools[-2]) > np.mean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    levels = np.array([np.mean(pool) for pool in pools for _ in pool])
    return (np.clip(levels, lo, hi - gap * (len(wanted) - 1)) + steps)[np.argsort(order)]


def _room(outline: FloatArray, obstacles: FloatArray, text: str) -> tuple[FloatArray, float, int] | None:
    """The centre, size and angle with which the text best fits the outline, if it does."""
    x, y = outline.T
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    if area < 0.4 * len(text) * _SMALLEST**2:
        return None
    rim = _dots(np.vstack([outline, outline[:1]]), 2.0)
    centers = _inner_points(outline, rim)
    if not len(centers):
        return None
    offsets = np.concatenate([rim, obstacles])[None] - centers[:, None]
    unit_width = width_of(text, 10, math_text="$" in text) / 10
    for size, angles in _CHOICES:
        half = np.array([unit_width * size + 3, 0.75 * size + 2]) / 2
        clearances = np.array([_clearance(offsets, angle, half) for angle in angles])
        turn, best = np.unravel_index(clearances.argmax(), clearances.shape)
        if clearances[turn, best] > 0:
            return centers[best], size, angles[turn]
    return None


def _clearance(offsets: FloatArray, angle: int, half: FloatArray) -> FloatArray:
    """How far a turned rectangle at each centre is from the nearest offset. Central places count for more."""
    cosine, sine = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    along = offsets[..., 0] * cosine + offsets[..., 1] * sine
    across = offsets[..., 1] * cosine - offsets[..., 0] * sine
    gaps = np.maximum(np.abs(along) - half[0], np.abs(across) - half[1]).min(axis=1)
    return gaps / (1 + np.hypot(*offsets.mean(axis=1).T) / 200)


def _inner_points(outline: FloatArray, rim: FloatArray) -> FloatArray:
    """Points inside an outline: a lattice, and the middles of its level and upright chords, which find thin parts."""
    lo, hi = outline.min(axis=0), outline.max(axis=0)
    ticks = np.linspace(lo, hi, 13)[1:-1]
    points = [np.stack(np.meshgrid(*ticks.T), axis=-1).reshape(-1, 2)]
    for axis in (0, 1):
        for level in np.linspace(lo[axis], hi[axis], 27)[1:-1]:
            crossings = rim[np.flatnonzero(np.diff(rim[:, axis] > level))]
            crossings = crossings[np.argsort(crossings[:, 1 - axis])]
            points.append((crossings[:-1] + crossings[1:]) / 2)
    candidates = np.concatenate(points)
    return candidates[Path(outline).contains_points(candidates)]


def _dots(line: FloatArray, spacing: float) -> FloatArray:
    """Points along a polyline, evenly and at most `spacing` apart."""
    along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(line, axis=0).T))])
    stops = np.linspace(0, along[-1], math.ceil(along[-1] / spacing) + 1)
    return np.column_stack([np.interp(stops, along, column) for column in line.T])


def _distances(points: FloatArray, others: FloatArray) -> FloatArray:
    return np.linalg.norm(points[:, None] - others[None], axis=2).min(axis=1)


def _on_page(ax: Axes, points: FloatArray) -> FloatArray:
    return ax.transData.transform(points) * 72 / ax.figure.dpi


def _in_data(ax: Axes, point: FloatArray) -> tuple[float, float]:
    x, y = ax.transData.inverted().transform(point * ax.figure.dpi / 72)
    return x, y
