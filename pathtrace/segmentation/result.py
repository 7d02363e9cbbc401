"""A signal with its labels, and the result of cutting it."""

from collections.abc import Hashable, Sized
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.rationals import Data, exact_array, floats
from pathtrace.errors import InputError
from pathtrace.results.selection import Selection
from pathtrace.segmentation.least_squares import ChosenCount, segments_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pathtrace.plotting.style import Display


@dataclass(frozen=True, eq=False)
class ChangePoints:
    """A signal cut into runs of one level. `pathtrace.change_points` makes these.

    Attributes
    ----------
    table : DataFrame
        A row for each run: the labels of its `first` and `last` points, their number, the fitted `level`, and their
        plain `mean`. The level is the mean, unless the fused lasso's penalty has shrunk it.
    after : list
        The label of the last point before each change.
    alpha : float or None
        The fused lasso's weight. Least squares has none.
    fit : Series
        The level at each point, and NaN where the point is missing.
    selection : None, or what a criterion found
        With the criterion's `value`, and the `df` and the `sigma` that it used.
    """

    table: pd.DataFrame
    alpha: float | None
    signal: pd.Series = field(repr=False)
    fit: pd.Series = field(repr=False)
    selection: Selection | ChosenCount | None = field(repr=False)

    @property
    def after(self) -> list[Hashable]:
        return self.table["last"].iloc[:-1].tolist()

    def __len__(self) -> int:
        return len(self.table) - 1

    def __repr__(self) -> str:
        how = "by least squares" if self.alpha is None else f"at alpha = {self.alpha:.6g}"
        return f"{len(self):,} change point{'s' * (len(self) != 1)} {how}\n{self.table}"

    def _repr_html_(self) -> str:
        return self.table.to_html(max_rows=40)

    def plot(self, ax: "Axes | None" = None) -> "Display":
        """Draw the fit over the data."""
        from pathtrace.plotting.signals import draw_signal

        present = self.signal.notna().to_numpy()
        return draw_signal(
            ax, self.signal[present], np.cumsum(self.table["points"].to_numpy()), self.table["level"].to_numpy()
        )


class LabelledSignal:
    """A user's signal. `values` are exactly those of its points that are not missing."""

    def __init__(self, signal: Data, index: object) -> None:
        shape = _shape(signal)
        if shape is None or len(shape) != 1:
            found = "holds lists of different lengths" if shape is None else f"has shape {shape}"
            raise InputError(f"the signal must be a vector, but {found}")
        series = pd.Series(signal, dtype=None if hasattr(signal, "dtype") else object)
        self._series = series if index is None else series.set_axis(_labels(index, len(series)))
        self._present = series.notna().to_numpy()
        if self._present.sum() < 2:
            raise InputError("change points need at least two points that are not missing")
        filled = np.where(self._present, series.to_numpy(object), 0) if series.hasnans else series.to_numpy()
        self.values = exact_array(filled, "signal")[self._present]

    def cut(
        self,
        stops: IntArray,
        selection: Selection | ChosenCount | None,
        levels: FloatArray | None = None,
        alpha: float | None = None,
    ) -> ChangePoints:
        """The runs that end after so many points. Their levels are their means, unless they are given."""
        starts = np.append(0, stops[:-1])
        labels = self._series.index[self._present].to_flat_index()
        means = segments_of(self.values, stops).means()
        levels = means if levels is None else levels
        runs = {"first": labels[starts], "last": labels[stops - 1], "points": stops - starts}
        table = pd.DataFrame(runs | {"level": levels, "mean": means})
        fit = self._spread(np.repeat(levels, stops - starts))
        return ChangePoints(table, alpha, self._spread(floats(self.values)), fit, selection)

    def _spread(self, values: FloatArray) -> pd.Series:
        whole = np.full(len(self._present), np.nan)
        whole[self._present] = values
        return pd.Series(whole, self._series.index, name=self._series.name)


def _shape(signal: Any) -> tuple[int, ...] | None:
    try:
        return np.shape(signal)
    except ValueError:
        return None


def _labels(index: Any, count: int) -> pd.Index:
    is_list = isinstance(index, Sized) and pd.api.types.is_list_like(index, allow_sets=False)
    if not is_list or getattr(index, "ndim", 1) != 1:
        raise InputError(f"index must be a list with a label for each point, not {index!r:.60}")
    if len(index) != count:
        raise InputError(f"the signal has {count:,} points, but the index has {len(index):,} labels")
    return index if isinstance(index, pd.MultiIndex) else pd.Index(index)
