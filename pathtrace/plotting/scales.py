"""Axes that suit their data, and straight lines that stay true on them.

An axis that spans decades is logarithmic. If it starts at 0 it follows asinh, which is linear below the first feature
and logarithmic above, and has no corner that could be mistaken for a knot. On such axes a straight edge is a curve:
`bend` adds points of the edge itself until the chords between them cannot be told from it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, NullFormatter

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.errors import InputError

Kind = Literal["auto", "linear", "log"]

_WIDE = 30  # the ratio of the ends from which an axis is logarithmic
_CROWDED = 12  # or, from 0, the ratio of its end to the first quartile of its features
_LINEAR = 0.2  # with this unit for asinh, the stretch from 0 to the first decade is as wide as a decade
_SAG = 1e-4  # how far a chord may be from its curve, as a share of the axes
_CHORD = 0.1  # and how long a slanted one may be, since its middle alone is tested


@dataclass(frozen=True)
class Scale:
    """An axis from `lo` to `hi`. If `decade` is given, the axis is logarithmic from about there upwards."""

    lo: float
    hi: float
    decade: float | None = None

    @classmethod
    def fitting(cls, lo: float, hi: float, features: FloatArray, kind: Kind = "auto") -> "Scale":
        """The scale on which `features`, the places where something happens, are spread out."""
        if kind not in ("auto", "linear", "log"):
            raise InputError(f"scale must be 'auto', 'linear' or 'log', not {kind!r}")
        if kind == "log" and lo < 0:
            raise InputError(f"an axis that starts at {lo:g} cannot be logarithmic")
        if kind == "linear" or lo < 0:
            return cls(lo, hi)
        if lo > 0:
            return cls(lo, hi, lo if kind == "log" or hi >= _WIDE * lo else None)
        inner = features[(features > 0) & (features < hi)]
        if kind == "auto" and (not len(inner) or hi < _CROWDED * np.quantile(inner, 0.25)):
            return cls(lo, hi)
        # Among hundreds of features, the very first would claim decades of the axis for themselves.
        first = np.quantile(inner, 0.01, method="lower") if len(inner) else hi / _WIDE
        return cls(lo, hi, 10.0 ** math.floor(math.log10(min(3 * first, hi / 10))))

    def unit(self, values: FloatArray) -> FloatArray:
        """Where these values fall on the axis, from 0 at `lo` to 1 at `hi`."""
        lo, hi = self._stretch(np.array([self.lo, self.hi]))
        return (self._stretch(values) - lo) / (hi - lo)

    def value(self, units: FloatArray) -> FloatArray:
        """The inverse of `unit`."""
        lo, hi = self._stretch(np.array([self.lo, self.hi]))
        values = lo + (hi - lo) * units
        if self.decade is not None:
            values = np.exp(values) if self.lo > 0 else np.sinh(values) * self.decade * _LINEAR
        return np.clip(values, self.lo, self.hi)

    def grid(self, count: int) -> FloatArray:
        """Values that are evenly spaced on the axis, with both ends."""
        return np.concatenate([[self.lo], self.value(np.linspace(0, 1, count)[1:-1]), [self.hi]])

    def apply(self, ax: Axes, axis: Literal["x", "y"]) -> None:
        """Give one axis of `ax` this scale and these limits."""
        set_scale, ticks = (ax.set_xscale, ax.xaxis) if axis == "x" else (ax.set_yscale, ax.yaxis)
        if self.decade is None:
            set_scale("linear")
        elif self.lo == 0:
            set_scale("asinh", linear_width=self.decade * _LINEAR)
            major, minor = _ticks_from_zero(self.decade, self.hi)
            ticks.set(major_locator=FixedLocator(major), minor_locator=FixedLocator(minor))
        else:
            set_scale("log")
        if self.hi >= _WIDE * self.lo:  # then no minor tick has a label, and measuring the empty ones is slow
            ticks.set_minor_formatter(NullFormatter())
            ax.tick_params(axis, which="minor", labelbottom=False, labelleft=False)
        (ax.set_xlim if axis == "x" else ax.set_ylim)(self.lo, self.hi)

    def _stretch(self, values: FloatArray) -> FloatArray:
        if self.decade is None:
            return values
        return np.log(np.maximum(values, self.lo)) if self.lo > 0 else np.arcsinh(values / (self.decade * _LINEAR))


def _ticks_from_zero(decade: float, hi: float) -> tuple[list[float], list[float]]:
    powers = [10.0**k for k in range(round(math.log10(decade)), math.floor(math.log10(hi)) + 1)]
    stride = math.ceil(len(powers) / 8)
    minor = [power * digit for power in powers for digit in range(2, 10)] if stride == 1 else []
    return [0.0, *powers[stride - 1 :: stride]], minor


Scales = tuple[Scale, Scale]


def units(points: FloatArray, scales: Scales) -> FloatArray:
    """Where points of the plane fall in the unit square of the axes."""
    return np.column_stack([scale.unit(column) for scale, column in zip(scales, points.T, strict=True)])


def bend(lines: Sequence[FloatArray], scales: Scales) -> list[FloatArray]:
    """The same polylines, with enough points on each straight edge to draw it on these scales."""
    if not lines:
        return []
    points = np.concatenate(lines, dtype=float)
    owners = np.repeat(np.arange(len(lines)), [len(line) for line in lines])
    if any(scale.decade is not None for scale in scales):
        for _ in range(16):  # each round halves the chords, so that after these they are far shorter than `_SAG`
            edges, middles = _sagging(points, np.flatnonzero(owners[:-1] == owners[1:]), scales)
            if not len(edges):
                break
            points = np.insert(points, edges + 1, middles, axis=0)
            owners = np.insert(owners, edges + 1, owners[edges])
    return np.split(points, np.searchsorted(owners, np.arange(1, len(lines))))


def _sagging(points: FloatArray, edges: IntArray, scales: Scales) -> tuple[IntArray, FloatArray]:
    """Those of the edges that must be split, and the point of each that is half-way along it on the page."""
    seen = units(points, scales)
    chords = seen[edges + 1] - seen[edges]
    slanted = np.abs(chords).min(axis=1) > _SAG
    edges, chords = edges[slanted], chords[slanted]
    start, step = points[edges], points[edges + 1] - points[edges]
    halves = np.column_stack([scale.value(seen[edges, k] + chords[:, k] / 2) for k, scale in enumerate(scales)])
    longer_axis = np.abs(chords).argmax(axis=1, keepdims=True)
    share = np.take_along_axis((halves - start) / step, longer_axis, axis=1)
    middles = start + share * step
    offsets = units(middles, scales) - seen[edges]
    lengths = np.hypot(*chords.T)
    sag = np.abs(offsets[:, 0] * chords[:, 1] - offsets[:, 1] * chords[:, 0]) / lengths
    split = (sag > _SAG / 2) | (lengths > _CHORD)
    return edges[split], middles[split]
