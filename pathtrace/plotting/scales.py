"""Axes that suit their data, and straight lines that stay true on them.

An axis that spans decades is logarithmic. If it starts at 0, it is linear up to a power of ten below its first feature
and logarithmic from there, so that nothing is cut off. On such axes a straight edge is a curve: `bend` adds points of
the edge itself until the chords between them cannot be told from it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, NullFormatter

from pathtrace.arithmetic.rationals import Array
from pathtrace.errors import InputError

Kind = Literal["auto", "linear", "log"]

_WIDE = 30  # the ratio of the ends from which an axis is logarithmic
_SAG = 1e-4  # how far a chord may be from its curve, as a share of the axes
_CHORD = 0.1  # and how long a slanted one may be, since its middle alone is tested


@dataclass(frozen=True)
class Scale:
    """An axis from `lo` to `hi`, which is linear up to `threshold` and logarithmic above it."""

    lo: float
    hi: float
    threshold: float = math.inf

    @classmethod
    def fitting(cls, lo: float, hi: float, features: Array, kind: Kind = "auto") -> "Scale":
        """The scale on which `features`, the places where something happens, are spread out."""
        if kind not in ("auto", "linear", "log"):
            raise InputError(f"scale must be 'auto', 'linear' or 'log', not {kind!r}")
        if kind == "log" and lo < 0:
            raise InputError(f"an axis that starts at {lo:g} cannot be logarithmic")
        if kind == "linear" or lo < 0:
            return cls(lo, hi)
        if lo > 0:
            return cls(lo, hi, lo if kind == "log" or hi >= _WIDE * lo else math.inf)
        inner = features[(features > 0) & (features < hi)]
        if kind == "auto" and (not len(inner) or hi < _WIDE * np.quantile(inner, 0.25)):
            return cls(lo, hi)
        # Among thousands of features, the very first would claim decades of the axis for themselves.
        first = np.quantile(inner, 0.01, method="lower") if len(inner) else hi / _WIDE
        return cls(lo, hi, 10.0 ** math.floor(math.log10(first)))

    def unit(self, values: Array) -> Array:
        """Where these values fall on the axis, from 0 at `lo` to 1 at `hi`."""
        lo, hi = self._stretch(np.array([self.lo, self.hi]))
        return (self._stretch(values) - lo) / (hi - lo)

    def value(self, units: Array) -> Array:
        """The inverse of `unit`."""
        lo, hi = self._stretch(np.array([self.lo, self.hi]))
        stretched = lo + (hi - lo) * units
        if self.threshold < self.hi:
            stretched = np.where(stretched < 0, 1 + stretched, 10.0**stretched) * self.threshold
        return np.clip(stretched, self.lo, self.hi)

    def grid(self, count: int) -> Array:
        """Values that are evenly spaced on the axis, with both ends."""
        return np.concatenate([[self.lo], self.value(np.linspace(0, 1, count)[1:-1]), [self.hi]])

    def apply(self, ax: Axes, axis: Literal["x", "y"]) -> None:
        """Give one axis of `ax` this scale and these limits."""
        set_scale, ticks = (ax.set_xscale, ax.xaxis) if axis == "x" else (ax.set_yscale, ax.yaxis)
        if self.threshold >= self.hi:
            set_scale("linear")
        elif self.lo > 0:
            set_scale("log")
        else:
            set_scale("symlog", linthresh=self.threshold, linscale=0.9)  # the linear part is as wide as a decade
            major, minor = self._ticks_from_zero()
            ticks.set(major_locator=FixedLocator(major), minor_locator=FixedLocator(minor))
            ticks.set_minor_formatter(NullFormatter())
        (ax.set_xlim if axis == "x" else ax.set_ylim)(self.lo, self.hi)

    def _ticks_from_zero(self) -> tuple[list[float], list[float]]:
        powers = [10.0**k for k in range(round(math.log10(self.threshold)), math.floor(math.log10(self.hi)) + 1)]
        stride = math.ceil(len(powers) / 8)
        minor = [power * digit for power in powers for digit in range(2, 10)] if stride == 1 else []
        return [0.0, *powers[stride - 1 :: stride]], minor

    def _stretch(self, values: Array) -> Array:
        if self.threshold >= self.hi:
            return values
        ratio = values / self.threshold
        return np.where(ratio < 1, ratio - 1, np.log10(np.maximum(ratio, 1)))


Scales = tuple[Scale, Scale]


def units(points: Array, scales: Scales) -> Array:
    """Where points of the plane fall in the unit square of the axes."""
    return np.column_stack([scale.unit(column) for scale, column in zip(scales, points.T, strict=True)])


def bend(lines: Sequence[Array], scales: Scales) -> list[Array]:
    """The same polylines, with enough points on each straight edge to draw it on these scales."""
    if not lines:
        return []
    points = np.concatenate(lines, dtype=float)
    owners = np.repeat(np.arange(len(lines)), [len(line) for line in lines])
    if any(scale.threshold < scale.hi for scale in scales):
        for _ in range(16):  # each round halves the chords, so that after these they are far shorter than `_SAG`
            edges, middles = _sagging(points, np.flatnonzero(owners[:-1] == owners[1:]), scales)
            if not len(edges):
                break
            points, owners = np.insert(points, edges + 1, middles, axis=0), np.insert(owners, edges + 1, owners[edges])
    return np.split(points, np.searchsorted(owners, np.arange(1, len(lines))))


def _sagging(points: Array, edges: Array, scales: Scales) -> tuple[Array, Array]:
    """Those of the edges that must be split, and the point of each that is half-way along it on the page."""
    seen = units(points, scales)
    chords = seen[edges + 1] - seen[edges]
    slanted = np.abs(chords).min(axis=1) > _SAG
    edges, chords = edges[slanted], chords[slanted]
    start, step = points[edges], points[edges + 1] - points[edges]
    halves = np.column_stack([scale.value(seen[edges, k] + chords[:, k] / 2) for k, scale in enumerate(scales)])
    share = np.take_along_axis((halves - start) / step, np.abs(chords).argmax(axis=1, keepdims=True), axis=1)
    middles = start + share * step
    offsets, lengths = units(middles, scales) - seen[edges], np.hypot(*chords.T)
    sag = np.abs(offsets[:, 0] * chords[:, 1] - offsets[:, 1] * chords[:, 0]) / lengths
    split = (sag > _SAG / 2) | (lengths > _CHORD)
    return edges[split], middles[split]
